"""The base class of typed views, and what typed containers share with it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

from jsonvalue.errors import ShapeError
from jsonvalue.path import Key, Trail, format_trail
from jsonvalue.provider.complaints import no_field, suggestion
from jsonvalue.provider.places import keys_of, needs_decimals
from jsonvalue.schema.model import Nullable, Record, Type
from jsonvalue.speedups import Record as RecordBase
from jsonvalue.value.nodes import Json, JsonObject, read_node
from jsonvalue.value.tree import (
    SAFE_DEPTH,
    Tree,
    TypedWrapper,
    deeper_than,
    equal,
    hash_of,
    too_deep,
)

if TYPE_CHECKING:
    from jsonvalue.provider.binding import Binding

_REPR_DEPTH = 3
REPR_ITEMS = 6
_REPR_FIELDS = 20
_REPR_TEXT = 80
# What other libraries call the ways out of a model.
_EXPORTS = ("as_dict", "dict", "json", "model_dump", "to_dict", "to_json", "to_python")


class Typed(TypedWrapper):
    """A tree, read as the type `_shape` of the schema in `_binding`."""

    __slots__ = ()

    _binding: ClassVar[Binding]
    _shape: ClassVar[Type]

    @classmethod
    def _checked(cls, raw: Tree, at: Trail) -> Self:
        cls._binding.check(cls._shape, raw, at)
        view: Self = cls._binding.read(cls._shape, raw, at)
        return view

    @classmethod
    def _needs_decimals(cls) -> bool:
        return needs_decimals(cls._binding.schema)

    def __hash__(self) -> int:
        return hash_of(self._raw)

    def __repr__(self) -> str:
        return self._show(_REPR_DEPTH)

    def __reduce__(self) -> tuple[Any, ...]:
        if deeper_than(self._raw, SAFE_DEPTH):
            raise too_deep("pickle", format_trail(self._at))
        return self._binding.restore, (self._shape, self._raw, keys_of(self._at))

    def _show(self, depth: int) -> str:
        raise NotImplementedError


class _Slotted(type):
    """Gives each view class empty slots, so that setting a misspelt field is an error."""

    def __new__(mcs, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> _Slotted:
        return super().__new__(mcs, name, bases, {"__slots__": (), **members})


@dataclass_transform(kw_only_default=True, frozen_default=True, eq_default=False)
class View(Typed, RecordBase, metaclass=_Slotted):
    """A JSON object with a typed, read-only attribute for each field."""

    _record: ClassVar[Record]

    # Without this, Python would iterate by calling __getitem__ with 0, 1, 2.
    __iter__: ClassVar[None] = None

    def __init__(self, /, **fields: object) -> None:
        if hasattr(self, "_raw"):
            raise TypeError("a view cannot be changed; use replace()")
        from jsonvalue.provider.building import construct

        self._raw, self._at = construct(self._binding, self._record, fields), None

    @property
    def json_value(self) -> JsonObject:
        """The whole object, with any fields that the type lacks."""
        return self._read_as(read_node).as_object()

    def __getitem__(self, key: str) -> Json:
        return self.json_value[key]

    def __contains__(self, key: object) -> bool:
        return self._has_key(key)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, View):
            return NotImplemented
        return self._record.name == other._record.name and equal(self._raw, other._raw)

    __hash__ = Typed.__hash__

    def __dir__(self) -> list[str]:
        return [*(field.name for field in self._record.fields), "json_value"]

    def _no_attribute(self, name: str) -> str:
        message = f"{type(self).__name__} has no field {name!r}"
        if name.startswith("_"):
            return message
        fields = self._record.fields
        if self._has_key(name) and all(field.key != name for field in fields):
            return f"{message}; this object has that key, which [{name!r}] reads"
        if name in ("items", "keys", "values", "get"):
            return f'{message}; json_value is a mapping, and the hint "map" makes a typed one'
        if name in _EXPORTS:
            return f"{message}; json_value.to_python() gives plain data, and serialize() gives text"
        renamed = [field.name for field in fields if field.key == name]
        if renamed:
            return message + suggestion(renamed[0], renamed)
        return no_field(type(self).__name__, name, self.__dir__())

    def _show(self, depth: int) -> str:
        name, fields = type(self).__name__, self._record.fields
        if not depth:
            return f"{name}(...)"
        present = [field for field in fields if self._has_key(field.key)]
        shown = [
            f"{field.name}={show_part(self, field.key, field.type, depth, field.optional)}"
            for field in present[:_REPR_FIELDS]
        ]
        return f"{name}({joined(shown, self._child_count())})"


def show_part(owner: Typed, key: Key, shape: Type, depth: int, optional: bool = False) -> str:
    if optional and not isinstance(shape, Nullable):
        shape = Nullable(shape)
    try:
        value = owner._child(owner._binding.reader(shape), key)
    except ShapeError as error:
        return f"<{error.actual}>"
    return show_value(value, depth - 1)


def show_value(value: object, depth: int) -> str:
    if isinstance(value, Typed):
        return value._show(depth)
    if isinstance(value, tuple):
        shown = [show_value(item, depth) for item in value[:REPR_ITEMS]]
        return f"({joined(shown, len(value))})"
    text = repr(value)
    return text if len(text) <= _REPR_TEXT else f"{text[:_REPR_TEXT]}..."


def joined(shown: list[str], total: int) -> str:
    return ", ".join(shown if len(shown) == total else [*shown, f"...{total - len(shown)} more"])
