"""Validation: finding each difference between data and a schema, and counting them by path.

`predicates` decides quickly whether a value fits. This module walks only the values that do not.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias

from jsonvalue.advice import joined
from jsonvalue.errors import UNKNOWN_KEY, JsonError
from jsonvalue.path import WILDCARD, Trail, format_trail
from jsonvalue.provider.messages import describe_type
from jsonvalue.provider.passing_hints import Remedy
from jsonvalue.provider.remedies import allowing_hint
from jsonvalue.reading.batches import Batch
from jsonvalue.schema.embedded import parse_embedded
from jsonvalue.schema.model import (
    ArrayOf,
    Embedded,
    Field,
    MapOf,
    Record,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
)
from jsonvalue.schema.queries import ANY, case_of, is_null, is_tag, member_for, show_tag, unmet_tag
from jsonvalue.schema.scalars import scalar_reader
from jsonvalue.value.tree import Tree, describe, describe_missing_key

if TYPE_CHECKING:
    from jsonvalue.provider.predicates import Predicate, Predicates

Kind: TypeAlias = Literal["missing", "type", "invalid", "drift"]
# What is expected in a field for which the samples gave no type.
UNTYPED = "no value, as in the samples"


@dataclass(frozen=True)
class Mismatch:
    """One difference between data and the types of a provider or a codec.

    Reading fails where `kind` is `"missing"` or `"type"`. `"drift"` can be read, and is only new:
    a key, a tag value or a null that the types do not have, or a value where the samples had none.
    `"invalid"` breaks another rule, such as a JSON Schema's `minimum` or a constraint of a class.
    """

    path: str
    kind: Kind
    expected: str
    actual: str

    def __str__(self) -> str:
        return f"{self.kind}: expected {self.expected}, found {self.actual} at {self.path}"


class Finding(NamedTuple):
    """A `Mismatch` before its text is formatted. For a missing key, `raw` is the parent object."""

    kind: Kind
    type: Type
    raw: Tree
    at: Trail
    # The trail from where the check began, with a wildcard for each index and mapping key.
    pattern: Any
    expected_text: str | None = None

    @property
    def expected(self) -> str:
        return self.expected_text or describe_type(self.type)

    def to_mismatch(self) -> Mismatch:
        actual = describe_missing_key(self.raw) if self.kind == "missing" else describe(self.raw)
        return Mismatch(format_trail(self.at), self.kind, self.expected, actual)


# A value that failed its predicate: its type, its tree, its trail and its pattern.
_Suspect: TypeAlias = tuple[Type, Tree, Trail, Any]


class Validator:
    _is_closed = False

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._predicates = cache(self._make_predicates)
        # Cached, because one new key sends every record of a file through `_check_members`.
        self._field_predicates = cache(self._make_field_predicates)

    def __reduce__(self) -> tuple[Any, ...]:
        return Validator, (self.schema,), {"_is_closed": self._is_closed}

    @cached_property
    def closed(self) -> Self:
        """A validator to which a key that the types lack is invalid, and not drift."""
        closed = copy(self)
        closed._is_closed = True
        return closed

    def predicate(self, type_: Type, *, drift: bool) -> Predicate:
        """Return a fast test. True proves that a tree has no findings; False proves nothing."""
        return self._predicates(drift).for_trees(type_)

    def text_predicate(self, type_: Type) -> Callable[[bytes], bool]:
        """Return the same test, without drift, for JSON text that is not very deep."""
        return self._predicates(False).for_text(type_)

    def _make_predicates(self, drift: bool) -> Predicates:
        # Imported late, so that a program which validates nothing does not wait for msgspec.
        from jsonvalue.provider.predicates import Predicates

        return Predicates(self.schema, drift or self._is_closed, drift)

    def fits(self, type_: Type, raw: Tree) -> bool:
        return next(self.findings(type_, raw, None, drift=False), None) is None

    def findings(self, type_: Type, raw: Tree, at: Trail, *, drift: bool) -> Iterator[Finding]:
        """Yield the findings in the order of the data; an object's missing keys come first."""
        if self.predicate(type_, drift=drift)(raw):
            return
        pending = [self._check_value(type_, raw, at, None, drift)]
        while pending:
            part = next(pending[-1], None)
            if part is None:
                pending.pop()
            elif not isinstance(part, Finding):
                pending.append(self._check_value(*part, drift))
            elif drift or part.kind != "drift":
                yield part

    def remedy(self, found: Finding) -> str:
        """Return the hint that would allow a value, as the command line spells it."""
        hint = "optional" if found.kind == "missing" else allowing_hint(found.type, found.raw)
        return hint if isinstance(hint, str) else hint.__name__

    def _check_value(
        self, type_: Type, raw: Tree, at: Trail, pattern: Any, drift: bool
    ) -> Iterator[_Suspect | Finding]:
        if is_null(type_, raw):
            return
        match member_for(type_, type(raw)):
            case Ref(name) if unmet := unmet_tag(self.schema, self.schema.record(name), raw):
                tag, expected = unmet
                kind: Kind = "type" if tag in raw else "missing"
                yield Finding(kind, expected, raw.get(tag, raw), (at, tag), (pattern, tag))
            case Ref(name):
                yield from self._check_members(
                    case_of(self.schema, name, raw), raw, at, pattern, drift
                )
            case ArrayOf(item) | MapOf(item):
                fits = self.predicate(item, drift=drift)
                for key, value in raw.items() if type(raw) is dict else enumerate(raw):
                    if not fits(value):
                        yield item, value, (at, key), (pattern, WILDCARD)
            case TupleOf(items) if len(items) == len(raw):
                for position, item in enumerate(items):
                    if not self.predicate(item, drift=drift)(raw[position]):
                        yield item, raw[position], (at, position), (pattern, position)
            case Embedded(inner):
                try:
                    contents = parse_embedded(raw)
                except ValueError:
                    yield Finding("type", type_, raw, at, pattern)
                else:
                    yield inner, contents, at, pattern
            case Scalar() as scalar:
                try:
                    scalar_reader(scalar)(raw)
                except ValueError:
                    yield Finding("type", type_, raw, at, pattern)
            case member if member != ANY:
                yield Finding("type", type_, raw, at, pattern)

    def _check_members(
        self, record: Record, raw: Tree, at: Trail, pattern: Any, drift: bool
    ) -> Iterator[_Suspect | Finding]:
        checks = self._field_predicates(record.name, drift)
        for known in record.fields:
            if not known.optional and known.key not in raw:
                yield Finding("missing", known.type, raw, (at, known.key), (pattern, known.key))
        for key, value in raw.items():
            if key == record.tag and record.cases and is_tag(value):
                tags = ", ".join(show_tag(tag, 40) for tag, _ in record.cases[:10])
                more = " and more" if len(record.cases) > 10 else ""
                yield Finding(
                    "drift", ANY, value, (at, key), (pattern, key), f"one of {tags}{more}"
                )
            if key not in checks:
                kind: Kind = "invalid" if self._is_closed else "drift"
                yield Finding(kind, ANY, value, (at, key), (pattern, key), UNKNOWN_KEY)
                continue
            field, fits = checks[key]
            if drift and field.untyped:
                yield from islice(_unseen_values(field.type, value, (at, key), (pattern, key)), 1)
            if fits(value):
                continue
            if value is None and field.optional:
                yield Finding("drift", field.type, value, (at, key), (pattern, key))
            else:
                yield field.type, value, (at, key), (pattern, key)

    def _make_field_predicates(self, name: str, drift: bool) -> dict[str, tuple[Field, Predicate]]:
        fields = self.schema.record(name).fields
        return {field.key: (field, self.predicate(field.type, drift=drift)) for field in fields}


def _unseen_values(type_: Type, raw: Tree, at: Trail, pattern: Any) -> Iterator[Finding]:
    """Yield the values in a field that the samples showed only as null or as empty."""
    match member_for(type_, type(raw)):
        case ArrayOf(item) | MapOf(item):
            for key, value in raw.items() if type(raw) is dict else enumerate(raw):
                yield from _unseen_values(item, value, (at, key), (pattern, WILDCARD))
        case TupleOf(items):
            for index, (item, value) in enumerate(zip(items, raw, strict=False)):
                yield from _unseen_values(item, value, (at, index), (pattern, index))
        case member if member == ANY and raw is not None:
            yield Finding("drift", ANY, raw, at, pattern, UNTYPED)


# Every record may have different unknown keys, and memory must not grow with them.
MAX_DRIFT_GROUPS = 1000


@dataclass
class MismatchGroup:
    """The findings of one kind at one path within a record: their count, and the first of them."""

    path: str
    kind: str
    expected: str
    first_path: str
    first_actual: str
    # The input that has the first finding, if there are several inputs.
    first_input: str | None = None
    count: int = 1


class MismatchReport:
    """Mismatches and drift in many records, grouped by path.

    It can be pickled. Merging the reports of a file's parts, in order, gives the report of the
    file.
    """

    def __init__(self) -> None:
        self.records = 0
        # Records with a finding other than drift, and lines that are not JSON.
        self.failed = 0
        # Drift beyond the first MAX_DRIFT_GROUPS groups.
        self.other_drift = 0
        self.remedies: set[Remedy] = set()
        self._groups: dict[tuple[str, str, str], MismatchGroup] = {}
        self._drift_groups = 0

    @property
    def groups(self) -> list[MismatchGroup]:
        """Mismatches before drift, and the commonest first."""
        return sorted(
            self._groups.values(), key=lambda g: (g.kind == "drift", -g.count, g.path, g.kind)
        )

    def add(self, validator: Validator, type_: Type, batch: Batch, within: str = "$") -> None:
        """`within` is the path that the groups' paths start from."""
        self.records += len(batch.values)
        fits = validator.predicate(type_, drift=True)
        for raw, at in zip(batch.values, batch.trails(), strict=True):
            if fits(raw):
                continue
            failed = False
            for found in validator.findings(type_, raw, at, drift=True):
                failed = failed or found.kind != "drift"
                key = (within + format_trail(found.pattern)[1:], found.kind, found.expected)
                if found.kind != "drift" and found.expected_text is None:
                    self.remedies.add(Remedy(key[0], found.type, validator.remedy(found)))
                if key in self._groups:
                    self._groups[key].count += 1
                else:
                    first = found.to_mismatch()
                    self.add_group(MismatchGroup(*key, first.path, first.actual))
            self.failed += failed

    def add_syntax_error(self, error: JsonError, raw: bytes) -> None:
        """Count a line that is not JSON. This is an `on_error` callback."""
        self.records += 1
        self.failed += 1
        where = error.path if error.line is None else f"line {error.line}"
        found = joined([error.reason, error.hint]) if error.hint else error.reason
        self.add_group(MismatchGroup("$", "syntax", "JSON", where, found))

    def merge(self, later: MismatchReport) -> None:
        self.records += later.records
        self.failed += later.failed
        self.other_drift += later.other_drift
        self.remedies |= later.remedies
        for group in later._groups.values():
            self.add_group(replace(group))

    def add_group(self, group: MismatchGroup) -> None:
        key = (group.path, group.kind, group.expected)
        if key in self._groups:
            self._groups[key].count += group.count
        elif group.kind == "drift" and self._drift_groups == MAX_DRIFT_GROUPS:
            self.other_drift += group.count
        else:
            self._groups[key] = group
            self._drift_groups += group.kind == "drift"
