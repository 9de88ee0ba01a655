"""The paths in the samples that hold records, which a reader could take as its `at`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from jsonvalue.path import WILDCARD, Step
from jsonvalue.schema.infer.evidence import ColumnStats, Evidence, column_stats
from jsonvalue.schema.model import ArrayOf, MapOf, Ref, Schema, TupleOf, Type
from jsonvalue.schema.queries import cases_of, members_of, parts_of, walk_type

Steps = tuple[Step, ...]


class RecordPath(NamedTuple):
    steps: Steps
    records: int
    # The type of one record.
    type: Type


def record_paths(schema: Schema, evidence: Evidence, root: Steps = ()) -> list[RecordPath]:
    """Return the arrays and mappings of objects, the most records first.

    `root` is the path of the samples in their input. A class is not followed inside itself.
    """
    found: dict[Steps, RecordPath] = {}
    holding = _classes_that_hold_records(schema)
    pending: list[tuple[Steps, Type, ColumnStats, tuple[str, ...]]] = [
        (root, schema.root, column_stats(evidence), ())
    ]
    for steps, type_, stats, around in pending:
        for member in members_of(type_) if stats.count else ():
            if isinstance(member, ArrayOf | MapOf):
                is_array = isinstance(member, ArrayOf)
                item, inner = parts_of(member)[0], stats.elements() if is_array else stats.values()
                # A path that ends in a key or an index gives the elements of an array there.
                is_short = is_array and steps and steps[-1] is not WILDCARD
                at = steps if is_short else (*steps, WILDCARD)
                if inner.count and _is_object(item):
                    found.setdefault(at, RecordPath(at, inner.count, item))
                pending.append(((*steps, WILDCARD), item, inner, around))
            elif isinstance(member, TupleOf):
                items = enumerate(member.items)
                pending += [((*steps, n), item, stats.elements(n), around) for n, item in items]
            elif isinstance(member, Ref) and member.name in holding and member.name not in around:
                pending += [
                    ((*steps, key), own, stats.field(key), (*around, member.name))
                    for key, own in _fields(schema, member.name)
                    if _holds_records(own, holding)
                ]
    return sorted(found.values(), key=lambda path: -path.records)


def _is_object(type_: Type) -> bool:
    return any(isinstance(member, Ref | MapOf) for member in members_of(type_))


def _fields(schema: Schema, name: str) -> Iterator[tuple[str, Type]]:
    """Yield the keys and types of a class, or of its cases, each pair once."""
    record = schema.record(name)
    records = cases_of(schema, record) or [record]
    return iter(dict.fromkeys((field.key, field.type) for one in records for field in one.fields))


def _holds_records(type_: Type, holding: set[str]) -> bool:
    return any(
        part.name in holding
        if isinstance(part, Ref)
        else isinstance(part, ArrayOf | MapOf) and _is_object(*parts_of(part))
        for part in walk_type(type_)
    )


def _classes_that_hold_records(schema: Schema) -> set[str]:
    """Find them first, since following every path through the statistics is slow."""
    holding: set[str] = set()
    size = None
    while size != len(holding):
        size = len(holding)
        for name in (record.name for record in reversed(schema.records)):
            if name in holding or any(_holds_records(t, holding) for _, t in _fields(schema, name)):
                holding.add(name)
    return holding
