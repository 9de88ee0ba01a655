"""Converting values by following a spec, without generating code.

`interpreter` is `Codec`'s reflect mode, which the generated code must agree with. `members_of` is
the fallback for a dataclass that `serialize` or `JsonValue.of` meets.
"""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator, Mapping, ValuesView
from functools import lru_cache, partial
from itertools import count, repeat
from types import NoneType
from typing import Any, cast

from jsonvalue.classes import runtime
from jsonvalue.classes.introspection import describe_type
from jsonvalue.classes.specs import (
    ArraySpec,
    ConversionRules,
    Convert,
    ConverterSpec,
    DataclassSpec,
    LeafSpec,
    MapSpec,
    TupleSpec,
    TypedDictSpec,
    TypeSpec,
    UnionSpec,
    reachable,
)
from jsonvalue.classes.subclasses import subclass_spec
from jsonvalue.errors import JsonError, ShapeError
from jsonvalue.options import Naming
from jsonvalue.path import Trail, format_trail
from jsonvalue.value.from_python import ARRAY_LIKE, colliding_keys, key_text
from jsonvalue.value.tree import Wrapper, too_deep

# `members_of` converts a longer array while it is written, to avoid a copy.
_MAX_COPIED_ITEMS = 64


def interpreter(spec: TypeSpec, rules: ConversionRules) -> Convert:
    return partial(_convert, spec, reading=rules.reading)


# No comprehensions: each would use another stack frame for every level of nesting.
def _convert(spec: TypeSpec, value: Any, at: Trail, reading: bool = False) -> Any:
    if isinstance(spec, UnionSpec):
        spec = spec.cases[spec.choose(value, at)]
    if not reading and isinstance(spec, DataclassSpec) and type(value) is not spec.cls:
        spec = subclass_spec(spec, value, at)
    match spec:
        case LeafSpec():
            return spec.convert(value, at)
        case DataclassSpec() if reading:
            return _read_dataclass(spec, value, at)
        case DataclassSpec():
            return _write_dataclass(_convert, spec, value, at)
        case TypedDictSpec():
            result = runtime.rename_keys(spec, value, at)
            for member in spec.members:
                key = member.name if reading else member.key
                if key in result:
                    result[key] = _convert(member.spec, result[key], (at, member.key), reading)
                elif member.make_default:
                    result[key] = member.make_default()
            return result
        case ArraySpec():
            items = runtime.as_list(spec, value, at)
            for index, item in enumerate(items):
                items[index] = _convert(spec.item, item, (at, index), reading)
            return runtime.build_collection(spec, items, at)
        case TupleSpec():
            items = runtime.as_list(spec, value, at)
            for index, item in enumerate(items):
                items[index] = _convert(spec.items[index], item, (at, index), reading)
            return runtime.build_tuple(spec, items, at) if reading else items
        case MapSpec():
            result = {}
            for key, text, item in runtime.map_entries(spec, value, at, reading):
                result[key] = _convert(spec.item, item, (at, text), reading)
            return spec.build(result)
        case ConverterSpec() if reading:
            return runtime.apply_converter(spec, _convert(spec.wire, value, at, reading), at)
        case ConverterSpec():
            return _convert(spec.wire, runtime.apply_converter(spec, value, at), at, reading)
    raise AssertionError(spec)


def _read_dataclass(spec: DataclassSpec, value: Any, at: Trail) -> Any:
    found = runtime.record_input(spec, value, at)
    values = {}
    for member in spec.members:
        if member.key in found:
            values[member] = _convert(member.spec, found[member.key], (at, member.key), True)
        elif member.make_default:
            values[member] = member.make_default()
    try:
        instance = spec.cls(
            *[values[member] for member in spec.positional],
            **{member.parameter: values[member] for member in spec.by_keyword},
        )
        for member in spec.set_later:
            if member in values:
                object.__setattr__(instance, member.name, values[member])
    except runtime.REJECTIONS as error:
        raise runtime.rejection_error(spec, found, at, error) from error
    return instance


def _write_dataclass(
    write: Callable[[TypeSpec, Any, Trail], Any], spec: DataclassSpec, value: Any, at: Trail
) -> dict[str, Any]:
    result = {}
    for member, item in zip(spec.members, runtime.member_values(spec, value, at), strict=True):
        if item is None or item is not member.absent:
            result[member.key] = write(member.spec, item, (at, member.key))
    return result


@lru_cache(maxsize=1024)
def _lenient_spec(cls: type, naming: Naming | None) -> DataclassSpec:
    return cast(
        DataclassSpec,
        describe_type(cls, ConversionRules(reading=False, naming=naming, lenient=True)),
    )


def members_of(value: Any, at: Trail, naming: Naming | None) -> dict[str, Any]:
    """Return a dataclass's or an attrs class's members by key, for writers that take any value.

    An annotation is applied only where it changes the output: bytes, converters, and the keys of
    TypedDicts. Everything else, including a value of the wrong type, is left to the caller.
    """
    cls: Any = type(value)
    try:
        spec = _lenient_spec(cls, naming)
    except JsonError as error:
        error.path = format_trail(at)
        raise
    try:
        return _write_dataclass(_apply_annotation, spec, value, at)
    except RecursionError:
        raise too_deep("write", format_trail(at)) from None


@lru_cache(maxsize=4096)
def _needs_annotation(spec: TypeSpec) -> bool:
    """Say whether a value would be written differently without its annotation."""

    def children(child: TypeSpec) -> list[TypeSpec]:
        # A nested dataclass gets its own `members_of` call, which knows all but its type arguments.
        return list(child.type_arguments) if isinstance(child, DataclassSpec) else child.children()

    return any(
        isinstance(child, ConverterSpec)
        or (isinstance(child, LeafSpec) and child.needs_annotation)
        or (isinstance(child, TypedDictSpec) and bool(child.omitted))
        or (isinstance(child, TypedDictSpec) and any(m.name != m.key for m in child.members))
        for child in reachable(spec, children)
    )


def _apply_annotation(spec: TypeSpec, value: Any, at: Trail) -> Any:
    if not _needs_annotation(spec):
        return value
    if isinstance(spec, UnionSpec):
        return (
            _apply_annotation(case, value, at) if (case := _union_case(spec, value, at)) else value
        )
    if (
        isinstance(spec, DataclassSpec)
        and type(value) is not spec.cls
        and spec.accepts(type(value))
    ):
        spec = subclass_spec(spec, value, at)
    match spec:
        case ConverterSpec() if value is not None or spec.accepts(NoneType):
            return _apply_annotation(spec.wire, runtime.call_converter(spec, value, at), at)
        case LeafSpec() if spec.needs_annotation and spec.accepts(type(value)):
            return spec.convert(value, at)
        case DataclassSpec() if type(value) is spec.cls:
            return _write_dataclass(_apply_annotation, spec, value, at)
        case ArraySpec() if isinstance(value, AsyncIterable):
            return _apply_to_async_items(spec.item, value, at)
        case ArraySpec() if isinstance(value, ARRAY_LIKE):
            items = _LazyArray(spec.item, value, at)
            if isinstance(value, Iterator):
                return iter(items)
            return list(items) if len(items) <= _MAX_COPIED_ITEMS else items
        case TupleSpec() if spec.accepts(type(value)) and len(value) == len(spec.items):
            return list(map(_apply_annotation, spec.items, value, zip(repeat(at), count())))
        case MapSpec() | TypedDictSpec() if isinstance(value, Mapping) and not isinstance(
            value, Wrapper
        ):
            return _apply_to_mapping(spec, value, at)
    return value


class _LazyArray(ValuesView[Any]):
    """An array that is converted while it is written. Writers treat a view as data in memory."""

    def __init__(self, spec: TypeSpec, items: Any, at: Trail) -> None:
        super().__init__(items)
        self._spec, self._items, self._at = spec, items, at

    def __iter__(self) -> Iterator[Any]:
        return map(
            _apply_annotation, repeat(self._spec), self._items, zip(repeat(self._at), count())
        )


def _union_case(union: UnionSpec, value: Any, at: Trail) -> TypeSpec | None:
    try:
        return union.cases[union.choose(value, at)]
    except ShapeError:
        if isinstance(value, Mapping) and any(getattr(c, "omitted", None) for c in union.cases):
            raise
        # Array specs do not accept iterators, because generated code must not consume them.
        is_stream = isinstance(value, Iterator | AsyncIterable)
        return next((c for c in union.cases if is_stream and isinstance(c, ArraySpec)), None)


def _apply_to_mapping(
    spec: MapSpec | TypedDictSpec, value: Mapping[Any, Any], at: Trail
) -> dict[str, Any]:
    result = {}
    for given, item in value.items():
        if isinstance(spec, MapSpec):
            key = key_text(_apply_annotation(spec.key, given, at), at)
            item = _apply_annotation(spec.item, item, (at, key))
        elif given in spec.omitted:
            continue
        elif member := spec.by_input_key.get(given):
            key, item = member.key, _apply_annotation(member.spec, item, (at, member.key))
        else:
            key = key_text(given, at)
        if key in result:
            raise colliding_keys(key, at)
        result[key] = item
    return result


async def _apply_to_async_items(
    spec: TypeSpec, items: AsyncIterable[Any], at: Trail
) -> AsyncIterator[Any]:
    source, indexes = aiter(items), count()
    try:
        async for item in source:
            yield _apply_annotation(spec, item, (at, next(indexes)))
    finally:
        if hasattr(source, "aclose"):
            await source.aclose()
