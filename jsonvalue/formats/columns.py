"""What the table formats share in deriving columns from the type of a record.

`csv` and `arrow` each descend from `PathTypes.of_record`, and decide which paths become columns.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

from jsonvalue.schema.model import ArrayOf, MapOf, Nullable, Record, Ref, Schema, TupleOf, Type
from jsonvalue.schema.queries import cases_of, members_of

if TYPE_CHECKING:
    from jsonvalue.schema.infer.evidence import ColumnStats


@dataclass(frozen=True)
class PathTypes:
    """The types of the values at one path in the records, and the statistics of those values."""

    schema: Schema
    # Several, where the cases of a tagged union or the positions of a tuple share the path.
    declared: tuple[Type, ...]
    stats: ColumnStats | None
    # The record types that the path passes through.
    ancestors: frozenset[Ref] = frozenset()

    @classmethod
    def of_record(cls, schema: Schema, stats: ColumnStats | None) -> PathTypes:
        return cls(schema, (schema.root,), stats)

    @cached_property
    def alternatives(self) -> list[Type]:
        """The distinct types that a value other than null may have. Unions are expanded."""
        return list(dict.fromkeys(each for type_ in self.declared for each in members_of(type_)))

    @property
    def is_nullable(self) -> bool:
        """Whether a value may be null or absent."""
        return any(isinstance(type_, Nullable) for type_ in self.declared)

    @property
    def is_recursive(self) -> bool:
        """Whether a record type here contains itself, so that expanding it would never end."""
        return not self.ancestors.isdisjoint(self.alternatives)

    @cached_property
    def refs(self) -> list[Ref]:
        return [type_ for type_ in self.alternatives if isinstance(type_, Ref)]

    @cached_property
    def records(self) -> list[Record]:
        """The record types here, each followed by its cases if it is a tagged union."""
        found = []
        for ref in self.refs:
            base = self.schema.record(ref.name)
            found += [base, *cases_of(self.schema, base)]
        return found

    @cached_property
    def field_types(self) -> dict[str, list[Type]]:
        """The types under each key of `records`. A table stores an absent key as null."""
        found: dict[str, list[Type]] = {}
        for record in self.records:
            for field in record.fields:
                adds_null = field.optional and not isinstance(field.type, Nullable)
                type_ = Nullable(field.type) if adds_null else field.type
                # A union's base only covers its cases, which have all of its keys.
                found.setdefault(field.key, []).extend([] if record.cases else [type_])
        return found

    def field(self, key: str) -> PathTypes:
        """Descend to one key of the records here."""
        declared = tuple(self.field_types.get(key, ()))
        stats = self.stats and self.stats.field(key)
        return replace(
            self, declared=declared, stats=stats, ancestors=self.ancestors.union(self.refs)
        )

    def map_values(self) -> PathTypes:
        """Descend to the values of the mappings here."""
        declared = tuple(type_.value for type_ in self.alternatives if isinstance(type_, MapOf))
        return replace(self, declared=declared, stats=self.stats and self.stats.values())

    def elements(self) -> PathTypes:
        """Descend to the elements of the arrays here. Any other type counts as its own element."""
        declared: list[Type] = []
        for type_ in self.alternatives:
            if isinstance(type_, TupleOf):
                declared += type_.items
            else:
                declared.append(type_.item if isinstance(type_, ArrayOf) else type_)
        return replace(self, declared=tuple(declared), stats=self.stats and self.stats.elements())


def unused_name(name: str, taken: Container[str]) -> str:
    """Return `name`, or if that is taken, the first of `unused_names`."""
    if name not in taken:
        return name
    return next(unused_names(name, taken))


def unused_names(name: str, taken: Container[str]) -> Iterator[str]:
    """Yield `name_2`, `name_3` and so on, leaving out those that are taken."""
    return (other for number in count(2) if (other := f"{name}_{number}") not in taken)
