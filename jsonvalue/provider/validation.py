"""Finding every place where a tree differs from a schema."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from jsonvalue.errors import JsonError
from jsonvalue.path import WILDCARD, Trail, format_trail, quote
from jsonvalue.provider.messages import expectation
from jsonvalue.provider.predicates import Fits, Fitting
from jsonvalue.reading.batches import Batch
from jsonvalue.schema.model import (
    ArrayOf,
    Field,
    MapOf,
    Nullable,
    Record,
    Ref,
    Schema,
    TupleOf,
    Type,
)
from jsonvalue.schema.queries import ANY, case_of, member_for
from jsonvalue.value.tree import Tree, describe, describe_missing_key

Kind: TypeAlias = Literal["missing", "type", "drift"]


@dataclass(frozen=True)
class Mismatch:
    """One difference between data and a provider's types.

    Reading fails where `kind` is `"missing"` or `"type"`. `"drift"` can be read, and is only new:
    a key, a tag value or a null that the types do not have.
    """

    path: str
    kind: Kind
    expected: str
    actual: str

    def __str__(self) -> str:
        return f"{self.kind}: expected {self.expected}, found {self.actual} at {self.path}"


class Finding(NamedTuple):
    """A mismatch not yet put into words. Where a key is missing, `raw` is the object."""

    kind: Kind
    shape: Type
    raw: Tree
    at: Trail
    # Like `at`, from where the check began, with a wildcard for each index and data key.
    pattern: Any
    wanted: str | None = None

    @property
    def expected(self) -> str:
        return self.wanted or expectation(self.shape)

    def to_mismatch(self) -> Mismatch:
        actual = describe_missing_key(self.raw) if self.kind == "missing" else describe(self.raw)
        return Mismatch(format_trail(self.at), self.kind, self.expected, actual)


# A part that may not fit: its type, its tree, its trail and its pattern.
_Part: TypeAlias = tuple[Type, Tree, Trail, Any]


class Validator:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._fittings = (Fitting(schema, False), Fitting(schema, True))
        self._checks: dict[tuple[str, bool], dict[str, tuple[Field, Fits]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Validator, (self.schema,)

    def predicate(self, shape: Type, *, drift: bool) -> Fits:
        """Return the fast test for having no findings. False may also mean very deep."""
        generated = self._fittings[drift].function(shape)

        def fits(raw: Tree) -> bool:
            try:
                return generated(raw)
            except RecursionError:
                return False

        return fits

    def findings(self, shape: Type, raw: Tree, at: Trail, *, drift: bool) -> Iterator[Finding]:
        """Yield the findings in the order of the data; an object's missing keys come first."""
        if self.predicate(shape, drift=drift)(raw):
            return
        pending = [self._parts(shape, raw, at, None, drift)]
        while pending:
            part = next(pending[-1], None)
            if part is None:
                pending.pop()
            elif not isinstance(part, Finding):
                pending.append(self._parts(*part, drift))
            elif drift or part.kind != "drift":
                yield part

    def _parts(
        self, shape: Type, raw: Tree, at: Trail, pattern: Any, drift: bool
    ) -> Iterator[_Part | Finding]:
        match member_for(shape, type(raw)):
            case Ref(name):
                yield from self._members(case_of(self.schema, name, raw), raw, at, pattern, drift)
            case ArrayOf(item) | MapOf(item):
                fits = self.predicate(item, drift=drift)
                for key, value in raw.items() if type(raw) is dict else enumerate(raw):
                    if not fits(value):
                        yield item, value, (at, key), (pattern, WILDCARD)
            case TupleOf(items) if len(items) == len(raw):
                for place, item in enumerate(items):
                    if not self.predicate(item, drift=drift)(raw[place]):
                        yield item, raw[place], (at, place), (pattern, place)
            case member if member != ANY and not (raw is None and isinstance(shape, Nullable)):
                yield Finding("type", shape, raw, at, pattern)

    def _members(
        self, record: Record, raw: Tree, at: Trail, pattern: Any, drift: bool
    ) -> Iterator[_Part | Finding]:
        checks = self._checks_of(record, drift)
        for known in record.fields:
            if not known.optional and known.key not in raw:
                yield Finding("missing", known.type, raw, (at, known.key), (pattern, known.key))
        for key, value in raw.items():
            if key == record.tag and record.cases and type(value) is str:
                tags = ", ".join(quote(tag, 40) for tag, _ in record.cases[:10])
                more = " and more" if len(record.cases) > 10 else ""
                yield Finding(
                    "drift", ANY, value, (at, key), (pattern, key), f"one of {tags}{more}"
                )
            if key not in checks:
                yield Finding("drift", ANY, value, (at, key), (pattern, key), "no such key")
                continue
            field, fits = checks[key]
            if fits(value):
                continue
            if value is None and field.optional:
                yield Finding("drift", field.type, value, (at, key), (pattern, key))
            else:
                yield field.type, value, (at, key), (pattern, key)

    def _checks_of(self, record: Record, drift: bool) -> dict[str, tuple[Field, Fits]]:
        # Kept, because one new key makes every record of a file come this way.
        if (record.name, drift) not in self._checks:
            self._checks[record.name, drift] = {
                field.key: (field, self.predicate(field.type, drift=drift))
                for field in record.fields
            }
        return self._checks[record.name, drift]


# Unknown keys may never repeat, and memory must not grow with them.
MAX_DRIFT_GROUPS = 1000


@dataclass
class MismatchGroup:
    """Findings of one kind at one path within a record, and the first of them."""

    path: str
    kind: str
    expected: str
    first_path: str
    first_actual: str
    # Which of several inputs it is in.
    first_input: str | None = None
    count: int = 1


class MismatchReport:
    """It pickles, and the tallies of a file's parts merge, in order, to that of the whole."""

    def __init__(self) -> None:
        self.records = 0
        # Records with a finding other than drift, and lines that are not JSON.
        self.failed = 0
        # Drift that found no room for a group of its own.
        self.other_drift = 0
        self._groups: dict[tuple[str, str, str], MismatchGroup] = {}
        self._drift_groups = 0

    @property
    def groups(self) -> list[MismatchGroup]:
        """Mismatches before drift, and the commonest first."""
        return sorted(
            self._groups.values(), key=lambda g: (g.kind == "drift", -g.count, g.path, g.kind)
        )

    def add(self, validator: Validator, shape: Type, batch: Batch, within: str = "$") -> None:
        """`within` is the path that the groups' paths start from."""
        self.records += len(batch.values)
        fits = validator.predicate(shape, drift=True)
        for raw, at in zip(batch.values, batch.trails(), strict=True):
            if fits(raw):
                continue
            failed = False
            for found in validator.findings(shape, raw, at, drift=True):
                failed = failed or found.kind != "drift"
                key = (within + format_trail(found.pattern)[1:], found.kind, found.expected)
                if key in self._groups:
                    self._groups[key].count += 1
                else:
                    first = found.to_mismatch()
                    self._count(MismatchGroup(*key, first.path, first.actual))
            self.failed += failed

    def add_syntax_error(self, error: JsonError, raw: bytes) -> None:
        """Count a line that is not JSON. This is an `on_error` callback."""
        self.records += 1
        self.failed += 1
        place = error.path if error.line is None else f"line {error.line}"
        self._count(MismatchGroup("$", "syntax", "JSON", place, error.reason))

    def merge(self, later: MismatchReport) -> None:
        self.records += later.records
        self.failed += later.failed
        self.other_drift += later.other_drift
        for group in later._groups.values():
            self._count(replace(group))

    def _count(self, group: MismatchGroup) -> None:
        key = (group.path, group.kind, group.expected)
        if key in self._groups:
            self._groups[key].count += group.count
        elif group.kind == "drift" and self._drift_groups == MAX_DRIFT_GROUPS:
            self.other_drift += group.count
        else:
            self._groups[key] = group
            self._drift_groups += group.kind == "drift"
