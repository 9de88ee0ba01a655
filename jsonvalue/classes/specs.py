"""Specs: how to read, or how to write, the values of one Python type.

Reading goes from a tree to objects. Writing goes from objects to plain data, which is a tree that
may also hold dates, UUIDs and, for `Any`, whatever was there. The writer checks it like any data.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from types import NoneType
from typing import Any, NamedTuple, TypeAlias

from jsonvalue.errors import ShapeError, WriteError
from jsonvalue.options import Naming
from jsonvalue.path import Trail, format_trail, printable
from jsonvalue.value.scalars import TOO_FINE, is_too_fine
from jsonvalue.value.tree import SCALARS, describe

Convert: TypeAlias = Callable[[Any, Trail], Any]
AcceptsClass: TypeAlias = Callable[[type], bool]

TOO_FINE_HINT = f"{TOO_FINE}; set truncate_times, or declare it as str"


class RawMismatch(NamedTuple):
    """The fields of a `Mismatch`, and what a class or a library said about it."""

    path: str
    kind: str
    expected: str
    actual: str
    hint: str | None = None


@dataclass(frozen=True, kw_only=True)
class ConversionRules:
    """Everything that a spec depends on, besides the type."""

    reading: bool
    naming: Naming | None = None
    omit_null: bool = False
    case_insensitive: bool = False
    numbers_from_strings: bool = False
    truncate_times: bool = False
    refuses_unknown_keys: bool = False
    # A Decimal member made the parser read every fraction as a Decimal, so members of type
    # `Any` or `JsonValue` need theirs turned back into floats.
    restores_floats: bool = False
    # For `serialize`, which takes any dataclass: an unsupported annotation counts as `Any`, and
    # no iterator is consumed, because the value may be written again by the fallback.
    lenient: bool = False
    # For web routes: a subclass's own members and a TypedDict's other keys are left out, and no
    # iterator is consumed, because a value that does not fit is tried again.
    declared_only: bool = False
    # Given the spec of an `Iterable[X]` or the like, returns the spec of an iterator in its place.
    stream_spec: Callable[[ArraySpec], LeafSpec] | None = None


@dataclass(eq=False)
class TypeSpec:
    """The base of all specs.

    `label` names the type in errors, as in "expected an integer". `accepts` says whether an input
    value of a given class can be of this type.
    """

    label: str
    accepts: AcceptsClass

    def mismatch(self, value: Any, at: Trail, hint: str | None = None) -> ShapeError:
        cls = type(value)
        if cls in SCALARS or cls is list or (cls is dict and {*map(type, value)} <= {str}):
            actual = describe(value)
        else:
            actual = f"a value of type {printable(cls.__name__)}"
        if hint is None and any(_is_too_fine(case, value) for case in cases_of(self)):
            hint = TOO_FINE_HINT
        return ShapeError(self.label, actual, format_trail(at), hint=hint)

    def children(self) -> list[TypeSpec]:
        return []


@dataclass(eq=False)
class LeafSpec(TypeSpec):
    """A type that one function converts. `function` raises ValueError for a wrong value."""

    function: Convert
    # Generated code handles a value of exactly this class without a call: it looks the value up
    # in `table` if there is one, and otherwise leaves it as it is.
    fast_type: type | None = None
    table: Mapping[Any, Any] | None = None
    # From the input's class. In a union, the case with the lowest rank is tried first.
    rank: Callable[[type], float] = lambda cls: 1
    # The JSON of each value that an enum or a Literal allows.
    choices: list[Any] | None = None
    needs_decimals: bool = False
    # Whether the value can be written only with its annotation at hand, as bytes can.
    needs_annotation: bool = False
    # Whether it is a date, a time or a duration.
    is_temporal: bool = False
    # A class such as `date`, if the accelerator may read it from a string without a call.
    text_class: type | None = None
    # Reads the value's JSON text, which spares the accelerator a tree. It may give NotImplemented.
    from_text: Callable[[bytes], Any] | None = None
    # A class of nodes or views whose instances the accelerator may write without a call.
    node_class: type | None = None
    # If set, the accelerator writes only date-times in UTC, and with this in place of `+00:00`.
    utc_suffix: bytes | None = None
    # For a generated Struct, returns the spec by which the accelerator writes it.
    planned_as: Callable[[], TypeSpec] | None = None
    # The type without its constraints, if it has any.
    unconstrained: LeafSpec | None = None
    # Gives all that is wrong with a value that has parts, such as a view.
    mismatches: Callable[[Any, Trail], Iterable[RawMismatch]] | None = None

    def convert(self, value: Any, at: Trail) -> Any:
        try:
            if self.accepts(type(value)):
                return self.function(value, at)
        except ValueError as error:
            if isinstance(error, ShapeError | WriteError):
                raise
        raise self.mismatch(value, at)

    def can_convert(self, value: Any) -> bool:
        try:
            self.convert(value, None)
        except ShapeError:
            return False
        return True


@dataclass(eq=False)
class ArraySpec(TypeSpec):
    """A list, a set or the like. `build` makes the collection from a list."""

    build: Callable[[list[Any]], Any]
    # Set once this spec is registered, because the item's type may refer back to it.
    item: TypeSpec = field(init=False)

    def children(self) -> list[TypeSpec]:
        return [self.item]


@dataclass(eq=False)
class TupleSpec(TypeSpec):
    """A tuple of fixed length, or a NamedTuple. Items past `min_length` have defaults."""

    cls: type
    min_length: int
    items: list[TypeSpec] = field(default_factory=list)

    def children(self) -> list[TypeSpec]:
        return self.items


@dataclass(eq=False)
class MapSpec(TypeSpec):
    """A dict or another mapping. `build` makes it from a dict."""

    build: Callable[[dict[Any, Any]], Any]
    key: LeafSpec
    # Set once this spec is registered, because the item's type may refer back to it.
    item: TypeSpec = field(init=False)

    def children(self) -> list[TypeSpec]:
        return [self.key, self.item]


@dataclass(eq=False)
class MemberSpec:
    """A member of a record. If it is absent and has no `make_default`, it is left out."""

    name: str
    key: str
    spec: TypeSpec
    required: bool = True
    make_default: Callable[[], Any] | None = None
    # The constructor's parameter, where that is not the member's name.
    alias: str | None = None
    # The value, such as `ABSENT`, for which the key is left out. None means that there is none.
    absent: object = None
    # When writing, takes the value from the instance, where reading the attribute will not do.
    get: Callable[[Any], Any] | None = None

    @property
    def parameter(self) -> str:
        return self.alias or self.name


@dataclass(eq=False)
class RecordSpec(TypeSpec):
    """A class with named members, which is an object in JSON."""

    cls: type
    rules: ConversionRules
    members: list[MemberSpec] = field(default_factory=list)
    # The members by what the input calls them: the JSON key when reading, the name when writing.
    by_input_key: dict[str, MemberSpec] = field(default_factory=dict)
    # The members by case-folded key. It is empty unless `case_insensitive` is set.
    by_folded_key: dict[str, MemberSpec] = field(default_factory=dict)
    # When writing, the names of the members that are marked `Omit`. They are not in `members`.
    omitted: set[str] = field(default_factory=set)

    def children(self) -> list[TypeSpec]:
        return [member.spec for member in self.members]


@dataclass(eq=False)
class DataclassSpec(RecordSpec):
    """A dataclass or an attrs class.

    Each member is passed to it by position or by keyword, or is set later.
    """

    type_arguments: tuple[TypeSpec, ...] = ()
    positional: list[MemberSpec] = field(default_factory=list)
    by_keyword: list[MemberSpec] = field(default_factory=list)
    set_later: list[MemberSpec] = field(default_factory=list)


@dataclass(eq=False)
class TypedDictSpec(RecordSpec):
    """A TypedDict. `extra` converts the values of keys that it does not declare."""

    extra: LeafSpec = field(kw_only=True)


@dataclass(eq=False)
class UnionSpec(TypeSpec):
    """A union. `choose` returns the index of the case that a value belongs to."""

    cases: list[TypeSpec]
    choose: Callable[[Any, Trail], int] = field(init=False)

    def children(self) -> list[TypeSpec]:
        return self.cases


@dataclass(eq=False)
class ConverterSpec(TypeSpec):
    """A `Converter`. `function` runs after `wire` when reading, and before it when writing."""

    wire: TypeSpec
    function: Callable[[Any], Any]
    rules: ConversionRules

    def children(self) -> list[TypeSpec]:
        return [self.wire]


@dataclass(eq=False)
class ConstrainedSpec(ConverterSpec):
    """A type with constraints, which `function` checks. `length_checks` also work on raw JSON."""

    length_checks: tuple[Callable[[Any], bool], ...]


def cases_of(spec: TypeSpec) -> list[TypeSpec]:
    return spec.cases if isinstance(spec, UnionSpec) else [spec]


def _is_too_fine(spec: TypeSpec, value: Any) -> bool:
    if not (isinstance(spec, LeafSpec) and spec.is_temporal and spec.accepts(type(value))):
        return False
    return is_too_fine(value, lambda text: spec.function(text, None))


def is_nullable(spec: TypeSpec) -> bool:
    """Say whether `None` is a value of this type."""
    return any(
        isinstance(c, LeafSpec) and c.fast_type in (NoneType, object) for c in cases_of(spec)
    )


def optional_case(union: UnionSpec) -> TypeSpec | None:
    """Return X if the union is `X | None`."""
    others = [c for c in union.cases if not (isinstance(c, LeafSpec) and c.fast_type is NoneType)]
    return others[0] if len(others) == 1 else None


def unchanged_classes(spec: TypeSpec) -> set[type]:
    """Return the classes whose values are of this type as they are, and so need no call."""
    if isinstance(spec, UnionSpec) and (case := optional_case(spec)):
        return {NoneType, *unchanged_classes(case)}
    cls = spec.fast_type if isinstance(spec, LeafSpec) and spec.table is None else None
    if cls is None or issubclass(cls, enum.Enum):
        return set()
    return {str, int, bool, NoneType} if cls is object else {cls}


def with_article(name: str) -> str:
    return f"an {name}" if name[:1].lower() in tuple("aeio") else f"a {name}"


def reachable(
    root: TypeSpec, children: Callable[[Any], list[TypeSpec]] | None = None
) -> Iterator[TypeSpec]:
    """Yield `root` and each spec under it once, even if the types are recursive."""
    seen, pending = {root}, [root]
    while pending:
        spec = pending.pop()
        yield spec
        inner = children(spec) if children else spec.children()
        unseen = [child for child in dict.fromkeys(inner) if child not in seen]
        seen.update(unseen)
        pending += unseen
