"""The base classes of typed arrays, tuples and mappings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import islice
from operator import index as as_index
from typing import TYPE_CHECKING, Any, ClassVar, overload

from jsonvalue.errors import PathNotFoundError
from jsonvalue.path import format_trail
from jsonvalue.provider.accessors import Read
from jsonvalue.provider.complaints import suggestion
from jsonvalue.provider.views import REPR_ITEMS, Typed, joined, show_part, show_value
from jsonvalue.schema.model import Type
from jsonvalue.speedups import Array
from jsonvalue.value.from_python import is_uuid_type, key_text
from jsonvalue.value.navigate import step_error
from jsonvalue.value.nodes import JsonArray, JsonObject, read_node
from jsonvalue.value.tree import equal, list_keys, slice_of

_KEYS_COMPARED = 2000


class ArrayView(Typed, Array, Sequence[Any]):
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
            return equal(self._raw, other._raw)
        return list(self) == other if isinstance(other, list) else NotImplemented

    __hash__ = Typed.__hash__

    def _type_at(self, index: int) -> Type:
        return self._item

    def _show(self, depth: int) -> str:
        places = range(min(len(self), REPR_ITEMS if depth else 0))
        shown = [show_part(self, place, self._type_at(place), depth) for place in places]
        return f"[{joined(shown, len(self))}]"


class _Slice(ArrayView):
    """Part of an array. Its elements keep the paths that they have in the whole."""

    __slots__ = ("_binding", "_indexes", "_item", "_shape", "_whole")

    def __init__(self, whole: ArrayView, indexes: range) -> None:
        self._whole, self._indexes = whole, indexes
        self._raw, self._at = slice_of(whole, indexes), None
        for name in ("_binding", "_item", "_shape"):
            setattr(self, name, getattr(whole, name))

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return _Slice(self._whole, self._indexes[index])
        return self._whole[self._indexes[index]]

    def __iter__(self) -> Iterator[Any]:
        return map(self._whole.__getitem__, self._indexes)


class TupleView(ArrayView):
    """Stands in for a tuple where a real one would forget how its values are spelled."""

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

    def _type_at(self, index: int) -> Type:
        return self._items[index]

    def _show(self, depth: int) -> str:
        return f"({super()._show(depth)[1:-1]})"


class MapView(Typed, Mapping[str, Any]):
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

    # Whether an object is a record or a mapping is a guess, and its reader need not know which won.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            return self[self._key_named(name)]

    def _key_named(self, name: str) -> str:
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
        close = suggestion(name, map(field_name, islice(self, _KEYS_COMPARED)))
        raise AttributeError(f"{subject} has no key for {name!r}{close}")

    def __eq__(self, other: object) -> bool:
        if isinstance(other, MapView):
            return equal(self._raw, other._raw)
        return dict(self.items()) == other if isinstance(other, dict) else NotImplemented

    __hash__ = Typed.__hash__

    def _show(self, depth: int) -> str:
        keys = islice(self, REPR_ITEMS if depth else 0)
        shown = [f"{show_value(key, 0)}: {show_part(self, key, self._item, depth)}" for key in keys]
        return f"{{{joined(shown, len(self))}}}"


def _as_key(value: object) -> str | None:
    """Spell an id or a date, which is typed in a field and is text where it is a key."""
    kind = type(value)
    return key_text(value, None) if kind in (int, date) or is_uuid_type(kind) else None
