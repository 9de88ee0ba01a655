"""The base classes of typed views: objects, arrays, tuples and mappings.

`Binding` makes a subclass for each type. Members start with an underscore so that they cannot clash
with the user's fields.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import islice
from operator import index as as_index
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, dataclass_transform, overload

from jsonvalue.errors import PathNotFoundError, ShapeError
from jsonvalue.path import Key, Trail, format_trail, trail_keys
from jsonvalue.provider.messages import did_you_mean, no_field_message
from jsonvalue.schema.model import Nullable, Record, Ref, Schema, Type
from jsonvalue.speedups import Array, RecordBase
from jsonvalue.value.from_python import key_text
from jsonvalue.value.navigate import step_error
from jsonvalue.value.nodes import Json, JsonArray, JsonObject, read_node
from jsonvalue.value.scalars import is_uuid_type
from jsonvalue.value.tree import (
    SAFE_DEPTH,
    Tree,
    TypedWrapper,
    Wrapper,
    deeper_than,
    equal,
    hash_of,
    list_keys,
    slice_of,
    too_deep,
)

if TYPE_CHECKING:
    from inspect import Signature

    from jsonvalue.provider.validation import Validator

_REPR_DEPTH = 3
_REPR_ITEMS = 6
_REPR_FIELDS = 20
_REPR_TEXT = 80
_MAX_SUGGESTION_KEYS = 2000
# Export methods of other libraries' models. Asking for one gets advice on what to use.
_EXPORT_METHODS = ("as_dict", "dict", "json", "model_dump", "to_dict", "to_json", "to_python")
_COPY_METHODS = ("copy", "model_copy", "replace", "set", "update")


# Reads a tree, or a value in the accelerator's index, as one type.
Read = Callable[[Tree, Trail], Any]


class ViewBinding(Protocol):
    """What views, accessors and constructors need of `binding.Binding`, which imports them."""

    schema: Schema
    needs_zones: bool

    @property
    def validator(self) -> Validator: ...
    def class_of(self, type_: Type) -> Any: ...
    def reader(self, type_: Type) -> Read: ...
    def read(self, type_: Type, raw: Tree, at: Trail) -> Any: ...
    def check(self, type_: Type, raw: Tree, at: Trail) -> None: ...
    def missing(self, type_: Type, parent: Tree, at: Trail) -> ShapeError: ...
    def check_node(self, type_: Type, node: Wrapper) -> None: ...
    def record_of(self, name: str, raw: Tree, at: Trail) -> Record: ...
    def signature(self, record: Record) -> Signature: ...
    def replace(self, view: TypedView, /, **fields: object) -> Any: ...
    def encode(self, type_: Type, value: object, at: Trail) -> Tree: ...
    def restore(self, type_: Type, raw: Tree, keys: Sequence[Key]) -> Any: ...


class TypedView(TypedWrapper):
    """A JSON value that is read as `_type`, which is a type of the schema in `_binding`."""

    __slots__ = ()

    _binding: ClassVar[ViewBinding]
    _type: ClassVar[Type]

    @property
    def _widest_type(self) -> Type:
        """The type that a changed copy may have, which for a case is that of its union."""
        return self._type

    def _with_node(self, changed: Wrapper) -> Any:
        self._binding.check_node(self._widest_type, changed)
        return changed._read_as(self._binding.reader(self._widest_type))

    def __hash__(self) -> int:
        return hash_of(self._raw)

    def __repr__(self) -> str:
        return self._show(_REPR_DEPTH)

    def __reduce__(self) -> tuple[Any, ...]:
        if deeper_than(self._raw, SAFE_DEPTH):
            raise too_deep("pickle", format_trail(self._at))
        return self._binding.restore, (self._type, self._raw, trail_keys(self._at))

    def _places(self) -> Iterable[tuple[Any, Key, Type]]:
        """Give the name, the key and the type of each member to print."""
        raise NotImplementedError

    def _printed(self) -> Iterator[tuple[Any, object]]:
        """Yield each member's name and value, or what stands there if that cannot be read."""
        for name, key, type_ in self._places():
            try:
                yield name, self._child(self._binding.reader(type_), key)
            except ShapeError as error:
                yield name, _Remark(f"<{error.actual}>")

    def _show(self, depth: int) -> str:
        raise NotImplementedError

    def _show_members(self, depth: int, limit: int, label: Callable[[Any], str]) -> str:
        members = islice(self._printed(), limit if depth else 0)
        shown = [label(name) + _show_value(value, depth - 1) for name, value in members]
        return _join_shown(shown, self._child_count())

    def _unfolded(self) -> object:
        """Return a collection as a list, tuple or dict, which IPython and rich can print."""
        return self

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython's hook for printing over several lines."""
        printer.pretty(self._unfolded())

    def __rich_repr__(self) -> Iterator[tuple[str | None, object]]:
        yield None, self._unfolded()


class _ViewMeta(type):
    """Gives each view class empty slots, so that setting a misspelt field is an error."""

    def __new__(mcs, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> _ViewMeta:
        return super().__new__(mcs, name, bases, {"__slots__": (), **members})

    if not TYPE_CHECKING:

        @property
        def __signature__(cls) -> Signature | None:
            """The constructor's signature, unless a user's subclass has its own constructor."""
            return cls._binding.signature(cls._record) if "_record" in vars(cls) else None


@dataclass_transform(kw_only_default=True, frozen_default=True, eq_default=False)
class View(TypedView, RecordBase, metaclass=_ViewMeta):
    """A JSON object with a typed, read-only attribute for each field."""

    _record: ClassVar[Record]
    # A `constructors.Setters`.
    _setters: ClassVar[Any]

    # Without this, Python would iterate by calling __getitem__ with 0, 1, 2.
    __iter__: ClassVar[None] = None

    def __init__(self, /, **fields: object) -> None:
        raise TypeError("the classes of views come from a provider")

    def __replace__(self, /, *args: Any, **fields: Any) -> Self:
        """The hook of `copy.replace`. A generated class declares its fields for type checkers."""
        changed: Self = self._binding.replace(self, *args, **fields)
        return changed

    @property
    def json_value(self) -> JsonObject:
        """The whole object, with any fields that the type lacks."""
        return self._read_as(read_node).as_object()

    @property
    def _widest_type(self) -> Type:
        return self._type if self._record.base is None else Ref(self._record.base)

    def __getitem__(self, key: str) -> Json:
        return self.json_value[key]

    def __contains__(self, key: object) -> bool:
        return self._has_key(key)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, View):
            return NotImplemented
        return self._record.name == other._record.name and equal(self, other)

    __hash__ = TypedView.__hash__

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: Any) -> Any:
        from jsonvalue.provider.pydantic_fields import core_schema_of

        return core_schema_of(cls, handler) if hasattr(cls, "_type") else handler(source)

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
        if name in _EXPORT_METHODS:
            return f"{message}; json_value.to_python() gives plain data, and serialize() gives text"
        if name in _COPY_METHODS:
            return f"{message}; replace(view, ...) makes a changed copy"
        renamed = [field.name for field in fields if field.key == name]
        if renamed:
            return message + did_you_mean(renamed[0], renamed)
        return no_field_message(type(self).__name__, name, self.__dir__())

    def _places(self) -> Iterable[tuple[Any, Key, Type]]:
        for field in self._record.fields:
            if self._has_key(field.key):
                lacks_null = field.optional and not isinstance(field.type, Nullable)
                yield field.name, field.key, Nullable(field.type) if lacks_null else field.type

    def _show(self, depth: int) -> str:
        members = self._show_members(depth, _REPR_FIELDS, "{}=".format) if depth else "..."
        return f"{type(self).__name__}({members})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        with printer.group(4, f"{type(self).__name__}(", ")"):
            for position, (name, value) in enumerate(self.__rich_repr__()):
                printer.text("," if position else "")
                printer.breakable(" " if position else "")
                printer.text(f"{name}=" if name else "")
                printer.pretty(value)

    def __rich_repr__(self) -> Iterator[tuple[str | None, object]]:
        present = [(name, _unfold(value)) for name, value in self._printed()]
        yield from present
        if unknown := self._child_count() - len(present):
            yield None, _Remark(f"...{unknown} more")


class _Remark(str):
    """Text that stands in for a value, and is printed without quotes."""

    __repr__ = str.__str__


def _unfold(value: object) -> object:
    return value._unfolded() if isinstance(value, TypedView) else value


def _show_value(value: object, depth: int) -> str:
    if isinstance(value, TypedView):
        return value._show(depth)
    if isinstance(value, tuple):
        shown = [_show_value(item, depth) for item in value[:_REPR_ITEMS]]
        return f"({_join_shown(shown, len(value))})"
    text = repr(value)
    return (
        text if len(text) <= _REPR_TEXT or isinstance(value, _Remark) else f"{text[:_REPR_TEXT]}..."
    )


def _join_shown(shown: list[str], total: int) -> str:
    return ", ".join(shown if len(shown) == total else [*shown, f"...{total - len(shown)} more"])


class ArrayView(TypedView, Array, Sequence[Any]):
    """A JSON array whose elements are typed as they are read."""

    __slots__ = ()

    _item: ClassVar[Type]
    _item_reader: Read

    def __init__(self) -> None:
        raise TypeError("a typed array comes from a provider")

    @property
    def json_value(self) -> JsonArray:
        return self._read_as(read_node).as_array()

    def __len__(self) -> int:
        return self._child_count()

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return _Slice(self, range(len(self))[index])
        element = self._child(self._item_reader, as_index(index))
        if element is NotImplemented:
            raise step_error(self._outline(), index, self._at)
        return element

    def __eq__(self, other: object) -> bool:
        if isinstance(other, ArrayView):
            return equal(self, other)
        return list(self) == other if isinstance(other, list) else NotImplemented

    __hash__ = TypedView.__hash__

    # There is no __radd__: with it, `a_list += view` would stop changing the list in place.
    def __add__(self, other: Sequence[Any]) -> Sequence[Any]:
        """Return a sequence of this type. Elements of any other type are checked."""
        if not isinstance(other, ArrayView | JsonArray | list | tuple):
            return NotImplemented
        binding = self._binding
        if isinstance(other, ArrayView) and (other._binding, other._type) == (binding, self._type):
            added = other._raw
        else:
            numbered = enumerate(other, len(self))
            added = [binding.encode(self._item, item, (None, index)) for index, item in numbered]
        joined: Sequence[Any] = binding.read(self._type, [*self._raw, *added], None)
        return joined

    def _places(self) -> Iterable[tuple[Any, Key, Type]]:
        return ((None, index, self._item) for index in range(len(self)))

    def _show(self, depth: int) -> str:
        return f"[{self._show_members(depth, _REPR_ITEMS, lambda _: '')}]"

    def _unfolded(self) -> Sequence[object]:
        return [_unfold(value) for _, value in self._printed()]


class _Slice(ArrayView):
    """Part of an array. Its elements keep the paths that they have in the whole."""

    __slots__ = ("_binding", "_indexes", "_item", "_type", "_whole")

    def __init__(self, whole: ArrayView, indexes: range) -> None:
        self._whole, self._indexes = whole, indexes
        self._fill(slice_of(whole, indexes), None)
        for name in ("_binding", "_item", "_type"):
            setattr(self, name, getattr(whole, name))

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return _Slice(self._whole, self._indexes[index])
        return self._whole[self._indexes[index]]

    def __iter__(self) -> Iterator[Any]:
        return map(self._whole.__getitem__, self._indexes)


class TupleView(ArrayView):
    """Used in place of a `tuple` whose items would lose their wire form, such as a `Z` suffix."""

    __slots__ = ()

    _items: ClassVar[tuple[Type, ...]]

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        if not -len(self._items) <= index < len(self._items):
            raise step_error(self._outline(), index, self._at)
        return self._child(self._binding.reader(self._items[index]), as_index(index))

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self._items)))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, TupleView | tuple):
            return tuple(self) == tuple(other)
        return NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __add__(self, other: Sequence[Any]) -> Sequence[Any]:
        return (*self, *other) if isinstance(other, TupleView | tuple) else NotImplemented

    def _places(self) -> Iterable[tuple[Any, Key, Type]]:
        return ((None, index, item) for index, item in enumerate(self._items))

    def _show(self, depth: int) -> str:
        return f"({super()._show(depth)[1:-1]})"

    def _unfolded(self) -> Sequence[object]:
        return tuple(super()._unfolded())


class MapView(TypedView, Mapping[str, Any]):
    """A JSON object whose keys are data, and whose values are typed as they are read."""

    __slots__ = ()

    _item: ClassVar[Type]
    _item_reader: Read

    def __init__(self) -> None:
        raise TypeError("a typed mapping comes from a provider")

    @property
    def json_value(self) -> JsonObject:
        return self._read_as(read_node).as_object()

    def __len__(self) -> int:
        return self._child_count()

    def __iter__(self) -> Iterator[str]:
        return iter(self._child_keys())

    def __contains__(self, key: object) -> bool:
        return self._has_key(key) or self._has_key(_as_key(key))

    def __getitem__(self, key: str) -> Any:
        value = self._child(self._item_reader, key)
        if value is not NotImplemented:
            return value
        if isinstance(key, str):
            raise step_error(self._outline(), key, self._at)
        if (text := _as_key(key)) is not None:
            return self[text]
        reason = f"the keys are strings, and {key!r} is not one"
        raise PathNotFoundError(reason, format_trail(self._at))

    def get(self, key: str, default: Any = None) -> Any:
        if key not in self:
            return default
        return self[key]

    # Inference may take a record for a mapping, so attribute access works on both.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            return self[self._key_for_attribute(name)]

    def _key_for_attribute(self, name: str) -> str:
        """Return the one key that a record would have given this attribute."""
        from jsonvalue.schema.naming import field_name

        if name.startswith("_"):
            raise AttributeError(f"a typed mapping has no attribute {name!r}")
        if self._has_key(name):
            return name
        keys: list[str] = [key for key in self if field_name(key) == name]
        if len(keys) == 1:
            return keys[0]
        subject = f"the mapping at {format_trail(self._at)}"
        if keys:
            raise AttributeError(f"{subject} has {list_keys(keys)} for {name!r}; index it by one")
        close = did_you_mean(name, map(field_name, islice(self, _MAX_SUGGESTION_KEYS)))
        raise AttributeError(f"{subject} has no key for {name!r}{close}")

    def __eq__(self, other: object) -> bool:
        if isinstance(other, MapView):
            return equal(self, other)
        return dict(self.items()) == other if isinstance(other, dict) else NotImplemented

    __hash__ = TypedView.__hash__

    def _places(self) -> Iterable[tuple[Any, Key, Type]]:
        return ((key, key, self._item) for key in self)

    def _show(self, depth: int) -> str:
        members = self._show_members(depth, _REPR_ITEMS, lambda key: f"{_show_value(key, 0)}: ")
        return f"{{{members}}}"

    def _unfolded(self) -> object:
        return {key: _unfold(value) for key, value in self._printed()}


def _as_key(value: object) -> str | None:
    """Return the key for an int, a date or a UUID, which JSON can only have as text in a key."""
    kind = type(value)
    return key_text(value, None) if kind in (int, date) or is_uuid_type(kind) else None
