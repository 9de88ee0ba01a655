"""A dataclass one level at a time, for writers that take values whatever their annotations say.

A declared type counts here only where it changes how a value is written: bytes, converters, and
the keys of TypedDicts. A value that is not of its declared type is left as it is.
"""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Iterator, Mapping, ValuesView
from functools import lru_cache
from itertools import count, repeat
from types import NoneType
from typing import Any, cast

from jsonvalue.classes.describing import describe_type
from jsonvalue.classes.shapes import (
    ArrayOf,
    Custom,
    Instance,
    Keyed,
    Leaf,
    MapOf,
    OneOf,
    Rules,
    Shape,
    TupleOf,
    reachable,
)
from jsonvalue.classes.steps import attributes, call_converter
from jsonvalue.classes.subclasses import shape_of
from jsonvalue.errors import JsonError, ShapeError
from jsonvalue.options import Naming
from jsonvalue.path import Trail, format_trail
from jsonvalue.value.from_python import ARRAY_LIKE, colliding_keys, key_text
from jsonvalue.value.tree import Wrapper, too_deep

# A longer array is converted as it is written, and not copied first.
_SHORT = 64


@lru_cache(maxsize=1024)
def _description(kind: type, naming: Naming | None) -> Instance:
    return cast(Instance, describe_type(kind, Rules(reading=False, naming=naming, tentative=True)))


def members_of(value: Any, at: Trail, naming: Naming | None) -> dict[str, Any]:
    """Return the members of a dataclass under their keys."""
    kind: Any = type(value)
    try:
        shape = _description(kind, naming)
    except JsonError as error:
        error.path = format_trail(at)
        raise
    try:
        return _members(shape, value, at)
    except RecursionError:
        raise too_deep("write", format_trail(at)) from None


@lru_cache(maxsize=4096)
def _respells(shape: Shape) -> bool:
    """Say whether a value of this type is written otherwise than it would be without the type."""

    def parts(part: Shape) -> list[Shape]:
        # An instance finds its own class's description, which lacks only the type arguments.
        return list(part.arguments) if isinstance(part, Instance) else part.parts()

    return any(
        isinstance(part, Custom)
        or (isinstance(part, Leaf) and part.respells)
        or (isinstance(part, Keyed) and any(m.name != m.key for m in part.members))
        for part in reachable(shape, parts)
    )


def _members(shape: Instance, value: Any, at: Trail) -> dict[str, Any]:
    pairs = zip(shape.members, attributes(shape, value, at), strict=True)
    return {m.key: _respell(m.shape, item, (at, m.key)) for m, item in pairs}


def _respell(shape: Shape, value: Any, at: Trail) -> Any:
    if not _respells(shape):
        return value
    if isinstance(shape, OneOf):
        return _respell(case, value, at) if (case := _case(shape, value, at)) else value
    if isinstance(shape, Instance) and type(value) is not shape.kind and shape.admits(type(value)):
        shape = shape_of(shape, value, at)
    match shape:
        case Custom() if value is not None or shape.admits(NoneType):
            return _respell(shape.wire, call_converter(shape, value, at), at)
        case Leaf() if shape.respells and shape.admits(type(value)):
            return shape.convert(value, at)
        case Instance() if type(value) is shape.kind:
            return _members(shape, value, at)
        case ArrayOf() if isinstance(value, AsyncIterable):
            return _awaited(shape.item, value, at)
        case ArrayOf() if isinstance(value, ARRAY_LIKE):
            items = _Respelt(shape.item, value, at)
            if isinstance(value, Iterator):
                return iter(items)
            return list(items) if len(items) <= _SHORT else items
        case TupleOf() if shape.admits(type(value)) and len(value) == len(shape.items):
            return list(map(_respell, shape.items, value, zip(repeat(at), count())))
        case MapOf() | Keyed() if isinstance(value, Mapping) and not isinstance(value, Wrapper):
            return _entries(shape, value, at)
    return value


class _Respelt(ValuesView[Any]):
    """An array that is converted as it is written. To a writer, a view is data in memory."""

    def __init__(self, shape: Shape, items: Any, at: Trail) -> None:
        super().__init__(items)
        self._shape, self._items, self._at = shape, items, at

    def __iter__(self) -> Iterator[Any]:
        return map(_respell, repeat(self._shape), self._items, zip(repeat(self._at), count()))


def _case(union: OneOf, value: Any, at: Trail) -> Shape | None:
    try:
        return union.cases[union.choose(value, at)]
    except ShapeError:
        # No case admits an iterator, which generated code must leave alone.
        is_stream = isinstance(value, Iterator | AsyncIterable)
        return next((c for c in union.cases if is_stream and isinstance(c, ArrayOf)), None)


def _entries(shape: MapOf | Keyed, value: Mapping[Any, Any], at: Trail) -> dict[str, Any]:
    result = {}
    for given, item in value.items():
        if isinstance(shape, MapOf):
            key = key_text(_respell(shape.key, given, at), at)
            item = _respell(shape.item, item, (at, key))
        elif member := shape.sought.get(given):
            key, item = member.key, _respell(member.shape, item, (at, member.key))
        else:
            key = key_text(given, at)
        if key in result:
            raise colliding_keys(key, at)
        result[key] = item
    return result


async def _awaited(shape: Shape, items: AsyncIterable[Any], at: Trail) -> AsyncIterator[Any]:
    source, places = aiter(items), count()
    try:
        async for item in source:
            yield _respell(shape, item, (at, next(places)))
    finally:
        if hasattr(source, "aclose"):
            await source.aclose()
