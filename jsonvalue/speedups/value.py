"""The bases of nodes and views without the accelerator, where a value always holds a tree.

With the accelerator it may hold a place in an index instead. `_raw` and `_at` are then worked out
when they are asked for, at some cost, and the methods here are the cheap way to reach a member.
Or it may be an edited container, which holds `_parts`: a dict or list in which the members that
were not edited are still indexed nodes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from itertools import count, repeat
from typing import Any, NoReturn, TypeVar

from jsonvalue.path import Trail

T = TypeVar("T")


class Value:
    """A tree and its trail. Each `read` is a function of those two."""

    __slots__ = ("_at", "_raw")

    _raw: Any
    _at: Trail
    # Whether this is an array or an object that is read from an index.
    _is_indexed = False
    # For an indexed container of many members, a number that every node of it has.
    _wide_id = None
    # The compact text of an indexed value, unless it holds NaN.
    _text = None
    # Whether the fractions in that text are read as Decimals.
    _reads_decimals = False

    @property
    def _parts(self) -> Any:
        """The tree, or the parts of an edited container. Its nodes are not built."""
        return self._raw

    def _fill(self, parts: Any, at: Trail, original: object = None, /) -> None:
        """Give a new value its contents. With the accelerator, it keeps `original` alive."""
        if hasattr(self, "_at"):
            raise TypeError("a value cannot be changed")
        self._raw, self._at = parts, at

    @property
    def _tree_type(self) -> type:
        return type(self._raw)

    def _child(self, read: Callable[[Any, Trail], Any], key: object, /) -> Any:
        """Read the member at a key or an index, or return NotImplemented if there is none."""
        raw = self._raw
        if type(raw) is dict and isinstance(key, str) and key in raw:
            return read(raw[key], (self._at, key))
        if type(raw) is list and isinstance(key, int) and -len(raw) <= key < len(raw):
            return read(raw[key], (self._at, key % len(raw)))
        return NotImplemented

    def _child_count(self) -> int:
        return len(self._raw)

    def _child_keys(self) -> Mapping[str, Any]:
        """Return a dict with an object's keys, whatever its values. It must not be changed."""
        keys: Mapping[str, Any] = self._raw
        return keys

    def _children(self, read: Callable[[Any, Trail], T], /) -> Iterator[T]:
        """Read each element of an array."""
        return map(read, self._raw, zip(repeat(self._at), count()))

    def _has_key(self, key: object, /) -> bool:
        return key in self._raw

    def _read_as(self, read: Callable[[Any, Trail], T], /) -> T:
        return read(self._raw, self._at)

    def _open(self, read: Callable[[Any, Trail], Any], /) -> Any:
        """Return `_parts`. Of an indexed container, only the outermost level is built."""
        return self._raw


class Array(Value):
    __slots__ = ()

    _item_reader: Any

    def __iter__(self) -> Iterator[Any]:
        return self._children(self._item_reader)


class RecordBase(Value):
    """An object whose class has fields. Its `_no_attribute` words the error for any other name."""

    __slots__ = ()

    def __getattr__(self, name: str) -> NoReturn:
        if name == "_at":
            # `_fill` asks this of each new view, and needs no advice.
            raise AttributeError(name)
        raise AttributeError(object.__getattribute__(self, "_no_attribute")(name))
