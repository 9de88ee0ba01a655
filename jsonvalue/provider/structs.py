"""The msgspec target at run time, with the workarounds for msgspec's decoder.

The fast path is msgspec's own decoder, used only where it cannot round a value. Whatever it refuses
goes to the fallback, which parses a tree and builds Structs from it under the rules of views.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from functools import cache, cached_property, partial, reduce
from graphlib import CycleError, TopologicalSorter
from types import GenericAlias
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, TypeAlias, TypeVar

import msgspec

from jsonvalue.options import ReaderOptions
from jsonvalue.path import Trail, format_trail
from jsonvalue.provider.binding import Binding, binding_in
from jsonvalue.provider.codegen.annotations import msgspec_takes_key
from jsonvalue.provider.core import Provider
from jsonvalue.provider.encoding import encode
from jsonvalue.provider.roots import Selection
from jsonvalue.provider.settings import ProviderSettings
from jsonvalue.provider.views import Read
from jsonvalue.schema.model import (
    ArrayOf,
    Embedded,
    MapOf,
    Nullable,
    Record,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
    UnionOf,
)
from jsonvalue.schema.queries import ANY, cases_of, is_null, member_for, refs_in, walk_schema
from jsonvalue.schema.scalars import CLOCK_KINDS, SCALARS
from jsonvalue.speedups.guards import is_deeper, may_have_fine_time
from jsonvalue.value.absent import ABSENT
from jsonvalue.value.nodes import JsonObject, JsonValue, wrap
from jsonvalue.value.tree import SAFE_DEPTH, Tree, too_deep
from jsonvalue.writing.orjson_gate import encode_plain_tree

if TYPE_CHECKING:
    from jsonvalue.classes.specs import TypeSpec
    from jsonvalue.reading.batches import Batch
    from jsonvalue.reading.records import Expand

T = TypeVar("T", covariant=True)

# From 2**53 on, msgspec would round an integer to make a float of it.
Float: TypeAlias = Annotated[float, msgspec.Meta(gt=-(2**53), lt=2**53)]

_DECODE_ERRORS = (msgspec.DecodeError, ValueError, ArithmeticError, RecursionError)


class Struct(msgspec.Struct):
    """The base of generated Structs."""

    _binding: ClassVar[StructBinding]
    _record: ClassVar[Record]
    _type: ClassVar[Ref]

    @property
    def json_value(self) -> JsonObject:
        """The fields under their own keys and in their wire forms, checked, for writing."""
        try:
            return wrap(encode(self._binding, self._type, self, None)).as_object()
        except RecursionError:
            raise too_deep("write") from None

    @classmethod
    def _writing_spec(cls) -> TypeSpec:
        return cls._binding.writing_specs[cls._record.name]

    def _members_by_key(self) -> dict[str, Any]:
        """For `encode`. An optional field that is None is absent."""
        members = ((field, getattr(self, field.name)) for field in self._record.fields)
        return {f.key: value for f, value in members if value is not None or not f.optional}


class StructBinding(Binding):
    """The binding of a generated module of Structs. `build` is the fallback."""

    def __init__(self, schema: Schema, inferred: bool, module: Mapping[str, Any]) -> None:
        super().__init__(schema, inferred, module)
        self.module = module
        # A Struct holds whatever times it was loaded with, and they must be written again.
        self.needs_zones = False

    def __reduce__(self) -> tuple[Any, ...]:
        return binding_in, (self._module_name,)

    @cached_property
    def writing_specs(self) -> Mapping[str, TypeSpec]:
        from jsonvalue.provider.struct_specs import struct_specs

        return struct_specs(self.schema, self.module, self.encode)

    def _prepare_class(self, view_class: Any, record: Record) -> Any:
        view_class._binding, view_class._record, view_class._type = self, record, Ref(record.name)
        return view_class

    def read_checked(self, type_: Type, raw: Tree, at: Trail) -> Any:
        self.check(type_, raw, at)
        return self.build(type_, raw, at)

    def build(self, type_: Type, raw: Tree, at: Trail) -> Any:
        try:
            return self._build(type_, raw, at)
        except RecursionError:
            raise too_deep("read", format_trail(at)) from None

    def _build(self, type_: Type, raw: Tree, at: Trail) -> Any:
        built: Any
        match member_for(type_, type(raw)):
            case Ref(name):
                record = self.record_of(name, raw, at)
                struct, built = self.module[record.name], {}
                for field in record.fields:
                    value, trail = raw.get(field.key), (at, field.key)
                    if value is None and field.optional:
                        continue
                    if field.key not in raw:
                        raise self.missing(field.type, raw, trail)
                    if field.key != struct.__struct_config__.tag_field:
                        built[field.name] = self._build(field.type, value, trail)
                return struct(**built)
            case Embedded(inner) if not is_null(type_, raw):
                return self._build(inner, self.contents(type_, raw, at), at)
            case ArrayOf(item):
                built = []
                for index, value in enumerate(raw):
                    built.append(self._build(item, value, (at, index)))
                return built
            case MapOf(item):
                built = {}
                for key, value in raw.items():
                    built[key] = self._build(item, value, (at, key))
                return built
            case TupleOf(items) if len(items) == len(raw):
                return tuple(map(self._build, items, raw, [(at, n) for n in range(len(raw))]))
        return self.read(type_, raw, at)


class StructProvider(Provider[T]):
    """A provider whose results are eager Structs, and so are always validated."""

    _binding: StructBinding
    _is_lazy = False

    def __init__(
        self, binding: StructBinding, settings: ProviderSettings, selection: Selection | None = None
    ) -> None:
        super().__init__(binding, settings, selection)
        self._decoder = cache(self._make_decoder)
        self._msgspec_decodes = _msgspec_decodes(binding, self.schema)
        self._has_times = any(
            isinstance(type_, Scalar) and type_.kind in CLOCK_KINDS
            for type_ in walk_schema(self.schema)
        )
        self._is_unbounded = _has_unbounded_depth(self.schema)
        options, default = self._options, ReaderOptions()
        # msgspec reads strict UTF-8, keeps the last of a repeated key, and has no lower limits.
        self._can_decode_text = (
            options.encoding in (None, "utf-8")
            and (options.duplicate_keys, options.engine) == (default.duplicate_keys, default.engine)
            and options.max_depth >= default.max_depth
            and not self._is_closed
        )

    def load(self, data: object, *, validate: bool = False) -> T:
        decode = self._decoder(self.schema.root)
        if decode and self._can_decode_text and type(data) in (bytes, str):
            try:
                value: T = decode(data)
                return value
            except _DECODE_ERRORS:
                pass
        return super().load(data)

    def _reader(self, type_: Type) -> Read:
        def read(raw: Tree, at: Trail) -> Any:
            built = self._from_tree(type_, raw)
            return self._binding.build(type_, raw, at) if built is ABSENT else built

        return read

    def _batch_reader(self, type_: Type) -> Expand[Any]:
        one_by_one, array = super()._batch_reader(type_), ArrayOf(type_)

        def expand(batch: Batch) -> Iterable[Any]:
            built: Iterable[Any] = self._from_tree(array, batch.values)
            return built if isinstance(built, list) else one_by_one(batch)

        return expand

    def _from_tree(self, type_: Type, raw: Tree) -> Any:
        """Decode a tree by the fast path. Return ABSENT if that declines."""
        decode = self._decoder(type_)
        try:
            # Encoding and decoding in C is faster than building Structs in Python.
            return decode(encode_plain_tree(raw)) if decode else ABSENT
        except (TypeError, *_DECODE_ERRORS):
            return ABSENT

    def _make_decoder(self, type_: Type) -> Callable[[Any], Any] | None:
        if not self._msgspec_decodes:
            return None
        exact = self._options.numbers == "decimal"
        try:
            decoder = msgspec.json.Decoder(
                self._python_type(type_),
                dec_hook=lambda kind, value: wrap(value),
                float_hook=Decimal if exact else None,
            )
        except (NameError, RecursionError, TypeError):
            # msgspec looks for annotations in sys.modules, and follows them by recursion. It also
            # refuses some unions, which the Python path reads.
            return None
        needs_guard = self._is_unbounded or self._has_times
        return partial(self._decode_guarded, decoder.decode) if needs_guard else decoder.decode

    def _decode_guarded(self, decode: Callable[[bytes], Any], text: str | bytes) -> Any:
        data = text.encode() if isinstance(text, str) else text
        if self._is_unbounded and is_deeper(data, SAFE_DEPTH):
            raise ValueError("msgspec would overflow a thread's small stack")
        if self._has_times and may_have_fine_time(data):
            raise ValueError("msgspec would round a time of more than six decimals")
        return decode(data)

    def _python_type(self, type_: Type) -> Any:
        match type_:
            case Nullable(inner):
                return self._python_type(inner) | None
            case UnionOf(members):
                return reduce(operator.or_, map(self._python_type, members))
            case ArrayOf(item):
                return GenericAlias(list, self._python_type(item))
            case MapOf(value):
                return GenericAlias(dict, (str, self._python_type(value)))
            case TupleOf(items):
                return GenericAlias(tuple, tuple(map(self._python_type, items)))
            case Ref(name):
                cases = cases_of(self.schema, self.schema.record(name))
                names = [case.name for case in cases] or [name]
                return reduce(operator.or_, map(self._binding.module.__getitem__, names))
            case Scalar(_, _, tuple(choices)):
                return Literal[choices]
            case Scalar(kind):
                return Float if kind == "float" else SCALARS[kind].python_type
        return JsonValue


def _has_unbounded_depth(schema: Schema) -> bool:
    """Say whether the types take data of any depth: they are recursive, or leave a part untyped."""
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for record in schema.records:
        inside = (name for field in record.fields for name in refs_in(field.type))
        sorter.add(record.name, *inside, *(case for _, case in record.cases))
    try:
        sorter.prepare()
    except CycleError:
        return True
    return ANY in walk_schema(schema)


def _msgspec_decodes(binding: StructBinding, schema: Schema) -> bool:
    """Say whether msgspec can decode these types by itself."""
    if schema.roots:
        return False
    for record in schema.records:
        cases = [binding.module[case] for _, case in record.cases]
        # A Struct that is not in a union of several is decoded even if its tag is absent.
        if len(cases) == 1 or any(case.__struct_config__.tag is None for case in cases):
            return False
        if not all(msgspec_takes_key(field.key) for field in record.fields):
            return False
    return all(
        schema.record(type_.name).base is None
        if isinstance(type_, Ref)
        else _msgspec_decodes_type(type_)
        for type_ in walk_schema(schema)
    )


def _msgspec_decodes_type(type_: Type) -> bool:
    match type_:
        case Scalar(kind, wire, choices):
            listed = choices is None or (
                kind in ("str", "int", "bool")
                and all(type(c) is str or (isinstance(c, int) and abs(c) < 2**63) for c in choices)
            )
            # msgspec rounds a duration, and would need the enum class in place of its values.
            return wire in (None, "z") and listed and kind != "timedelta" and not type_.enum
        case Embedded() | Nullable(_, True):
            return False
        case UnionOf(members):
            kinds = {member.kind for member in members if isinstance(member, Scalar)}
            # Beside a tuple, msgspec mixes up a float's bounds with its own pointers, and crashes.
            if "float" in kinds and any(isinstance(member, TupleOf) for member in members):
                return False
            # msgspec reads a Decimal from a string too, and so cannot tell it from one.
            return "decimal" not in kinds
    return True
