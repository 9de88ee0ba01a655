"""Finding every place where a tree differs from a schema."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from jsonvalue.path import WILDCARD, Trail, format_trail, quote
from jsonvalue.provider.complaints import expectation
from jsonvalue.provider.fits import Fits, Fitting
from jsonvalue.provider.places import ANY, case_of, member_for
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

    def worded(self) -> Mismatch:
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

    def fits(self, shape: Type, *, drift: bool) -> Fits:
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
        if self.fits(shape, drift=drift)(raw):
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
                fits = self.fits(item, drift=drift)
                for key, value in raw.items() if type(raw) is dict else enumerate(raw):
                    if not fits(value):
                        yield item, value, (at, key), (pattern, WILDCARD)
            case TupleOf(items) if len(items) == len(raw):
                for place, item in enumerate(items):
                    if not self.fits(item, drift=drift)(raw[place]):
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
                field.key: (field, self.fits(field.type, drift=drift)) for field in record.fields
            }
        return self._checks[record.name, drift]
