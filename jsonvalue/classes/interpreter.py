"""Converting values by following a spec, without generating code.

`Interpreter` is `Codec`'s reflect mode. The generated mode differs from it only for dataclasses.
`members_of` is the fallback for a dataclass that `serialize` or `JsonValue.of` meets.
"""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Iterator, Mapping, ValuesView
from functools import lru_cache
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
    optional_case,
    reachable,
    unchanged_classes,
)
from jsonvalue.classes.subclasses import subclass_spec
from jsonvalue.errors import JsonError, ShapeError
from jsonvalue.options import Naming
from jsonvalue.path import Trail, format_trail
from jsonvalue.value.from_python import ARRAY_LIKE, colliding_keys, key_text
from jsonvalue.value.tree import Wrapper, too_deep

# `members_of` converts a longer array while it is written, to avoid a copy.
_MAX_COPIED_ITEMS = 64


class Interpreter(dict[TypeSpec, Convert]):
    """The converter of each spec, made at its first use, since types may be recursive.

    The converters use no comprehensions, which would take another stack frame for every level.
    """

    def __init__(self, root: TypeSpec, rules: ConversionRules) -> None:
        self._root, self._reading = root, rules.reading

    @property
    def convert(self) -> Convert:
        return self[self._root]

    def __missing__(self, spec: TypeSpec) -> Convert:
        return self.setdefault(spec, self._converter(spec))

    def _converter(self, spec: TypeSpec) -> Convert:
        match spec:
            case LeafSpec():
                return spec.convert
            case DataclassSpec():
                return self._reader(spec) if self._reading else self._writer(spec)
            case TypedDictSpec():
                return self._typed_dict(spec)
            case ArraySpec():
                return self._array(spec)
            case TupleSpec():
                return self._tuple(spec)
            case MapSpec():
                return self._map(spec)
            case UnionSpec() if case := optional_case(spec):
                return lambda value, at: None if value is None else self[case](value, at)
            case UnionSpec():
                return lambda value, at: self[spec.cases[spec.choose(value, at)]](value, at)
            case ConverterSpec(wire=wire) if self._reading:
                return lambda value, at: runtime.apply_converter(spec, self[wire](value, at), at)
            case ConverterSpec(wire=wire):
                return lambda value, at: self[wire](runtime.apply_converter(spec, value, at), at)
        raise AssertionError(spec)

    def _array(self, spec: ArraySpec) -> Convert:
        unchanged, is_list = unchanged_classes(spec.item), spec.build is list

        def convert(value: Any, at: Trail) -> Any:
            items = value if type(value) is list else runtime.as_list(spec, value, at)
            for item in items:
                if type(item) not in unchanged:
                    break
            else:
                return runtime.build_collection(spec, items, at) if self._reading else items
            convert_item, result = self[spec.item], []
            for index, item in enumerate(items):
                result.append(item if type(item) in unchanged else convert_item(item, (at, index)))
            return result if is_list else runtime.build_collection(spec, result, at)

        return convert

    def _tuple(self, spec: TupleSpec) -> Convert:
        unchanged = list(map(unchanged_classes, spec.items))
        usual: Any = list if self._reading else spec.cls

        def convert(value: Any, at: Trail) -> Any:
            is_usual = type(value) is usual
            items = list(value) if is_usual else runtime.as_list(spec, value, at)
            if not spec.min_length <= len(items) <= len(unchanged):
                raise spec.mismatch(items, at)
            for index, item in enumerate(items):
                if type(item) not in unchanged[index]:
                    items[index] = self[spec.items[index]](item, (at, index))
            return runtime.build_tuple(spec, items, at) if self._reading else items

        return convert

    def _map(self, spec: MapSpec) -> Convert:
        unchanged, text_keys = unchanged_classes(spec.item), unchanged_classes(spec.key) & {str}

        def convert(value: Any, at: Trail) -> Any:
            texts: dict[Any, str] = {}
            if type(value) is dict and text_keys.issuperset(map(type, value)):
                result = value.copy()
            else:
                result, texts = runtime.with_converted_keys(spec, value, at, self._reading)
            for key, item in result.items():
                if type(item) not in unchanged:
                    result[key] = self[spec.item](item, (at, texts[key] if texts else key))
            return spec.build(result)

        return convert

    def _typed_dict(self, spec: TypedDictSpec) -> Convert:
        members = [(m, unchanged_classes(m.spec)) for m in spec.members]
        keeps_keys = all(member.name == member.key for member in spec.members)

        def convert(value: Any, at: Trail) -> Any:
            if keeps_keys and type(value) is dict and value.keys() == spec.by_input_key.keys():
                result = value.copy()
            else:
                result = runtime.rename_keys(spec, value, at)
            for member, unchanged in members:
                key = member.name if self._reading else member.key
                if key not in result:
                    if member.make_default:
                        result[key] = member.make_default()
                elif type(result[key]) not in unchanged:
                    result[key] = self[member.spec](result[key], (at, member.key))
            return result

        return convert

    def _reader(self, spec: DataclassSpec) -> Convert:
        def read(value: Any, at: Trail) -> Any:
            found, values = runtime.record_input(spec, value, at), {}
            for member in spec.members:
                if member.key in found:
                    values[member] = self[member.spec](found[member.key], (at, member.key))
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

        return read

    def _writer(self, spec: DataclassSpec) -> Convert:
        def write(value: Any, at: Trail) -> Any:
            own: TypeSpec = spec
            converters = self
            if type(value) is not spec.cls:
                own = subclass_spec(spec, value, at)
                converters = interpreted(own, spec.rules)
            if not isinstance(own, DataclassSpec):
                return converters.convert(value, at)
            result = runtime.written_members(own, value, at)
            for member in own.members:
                if (key := member.key) in result:
                    result[key] = converters[member.spec](result[key], (at, key))
            return result

        return write


interpreted = lru_cache(maxsize=1024)(Interpreter)


def _apply_to_members(spec: DataclassSpec, value: Any, at: Trail) -> dict[str, Any]:
    result = runtime.written_members(spec, value, at)
    for member in spec.members:
        if member.key in result:
            result[member.key] = _apply_annotation(
                member.spec, result[member.key], (at, member.key)
            )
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
        return _apply_to_members(spec, value, at)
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
            return _apply_to_members(spec, value, at)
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
