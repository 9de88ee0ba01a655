"""Finds which record of a new schema stands where each record of an old one stood."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import product

from jsonvalue.schema.model import ArrayOf, Record, Ref, Schema, TupleOf, Type
from jsonvalue.schema.queries import cases_of, members_of, parts_of

# The name of a record in the old schema, and of one in the new.
Pair = tuple[str, str]


def successors(old: Schema, new: Schema) -> dict[str, str]:
    """Map old records' names to new records' names, the outermost first.

    Records are paired by their place under a root, and those that are left over by name. If several
    stand where one did, its namesake succeeds it, or else the outermost.
    """
    new_roots = dict(new.roots)
    roots = [(old.root, new.root)]
    roots += [(type_, new_roots[name]) for name, type_ in old.roots if name in new_roots]
    pairs: dict[Pair, None] = {}
    _add_pairs(old, new, pairs, (pair for types in roots for pair in _pairs_in(*types)))
    old_left = {record.name for record in old.records} - {name for name, _ in pairs}
    new_paired = {name for _, name in pairs}
    for record in new.records:
        if record.name in old_left and record.name not in new_paired:
            added = _add_pairs(old, new, pairs, [(record.name, record.name)])
            old_left -= {name for name, _ in added}
            new_paired |= {name for _, name in added}
    found: dict[str, str] = {}
    for before, after in pairs:
        found.setdefault(before, before if (before, before) in pairs else after)
    return found


def _add_pairs(
    old: Schema, new: Schema, pairs: dict[Pair, None], start: Iterable[Pair]
) -> list[Pair]:
    """Add pairs, and all that lie within them, breadth first. Return those that were added."""
    pending, added = deque(start), []
    while pending:
        pair = pending.popleft()
        if pair in pairs:
            continue
        pairs[pair] = None
        added.append(pair)
        before, after = old.record(pair[0]), new.record(pair[1])
        holders = [(before, after)]
        if before.base and after.base:
            pending.append((before.base, after.base))
        if before.tag == after.tag:
            cases = dict(after.cases)
            pending += ((case, cases[tag]) for tag, case in before.cases if tag in cases)
        else:
            # A field may have moved into a case, or out of one.
            holders = list(product(family_of(old, before), family_of(new, after)))
        for one, other in holders:
            types = {field.key: field.type for field in other.fields}
            for field in one.fields:
                if field.key in types:
                    pending += _pairs_in(field.type, types[field.key])
    return added


def family_of(schema: Schema, record: Record) -> list[Record]:
    """Return a record and its cases."""
    return [record, *cases_of(schema, record)]


def _pairs_in(old: Type, new: Type) -> Iterator[Pair]:
    for before, after in product(members_of(old), members_of(new)):
        inner: Iterable[tuple[Type, Type]] = ()
        if isinstance(before, Ref) and isinstance(after, Ref):
            yield before.name, after.name
        elif type(before) is type(after):
            inner = zip(parts_of(before), parts_of(after), strict=False)
        elif {type(before), type(after)} == {ArrayOf, TupleOf}:
            inner = product(parts_of(before), parts_of(after))
        for types in inner:
            yield from _pairs_in(*types)
