"""Whether the cases of a union can be told apart in JSON."""

from __future__ import annotations

from decimal import Decimal
from itertools import combinations
from types import NoneType
from typing import Any

from jsonvalue.classes.leaves import ANYTHING
from jsonvalue.classes.shapes import (
    Constrained,
    Instance,
    Keyed,
    Leaf,
    Member,
    OneOf,
    Record,
    Rules,
    Shape,
    TupleOf,
    cases_of,
    is_nullable,
)
from jsonvalue.value.tree import equal

# How many levels are looked at. Without a bound, a recursive union could take exponential time.
SIGHT = 4
_JSON = (dict, list, str, int, float, Decimal, bool, NoneType)


def refuse_lookalikes(union: OneOf, place: str, rules: Rules) -> None:
    """Raise if a value of one case would be read back as another class."""
    cases = [case.wire if isinstance(case, Constrained) else case for case in union.cases]
    # A record behind a constraint takes no part in the choice by tags and keys.
    hidden = [part for case in cases if case not in union.cases for part in cases_of(case)]
    has_rival = sum(not isinstance(case, Leaf) for case in cases) > 1
    if has_rival and any(isinstance(part, Record) for part in hidden):
        raise TypeError(f"{place}a constraint on a class belongs on the whole union")
    for left, right in combinations(cases if rules.reading else (), 2):
        if _alike(left, right) or _alike(right, left):
            raise TypeError(
                f"{place}{_name(left)} and {_name(right)} look the same in JSON; "
                "a Literal member in each, or a Converter, would tell them apart"
            )


def _name(shape: Shape) -> str:
    return getattr(getattr(shape, "kind", None), "__name__", shape.label)


def _alike(left: Shape, right: Shape) -> bool:
    if isinstance(left, Instance) and isinstance(right, Record) and left.kind is not right.kind:
        keys = _always(left) | _always(right)
        either_could_write = keys <= _keyed(left).keys() & _keyed(right).keys()
        return either_could_write and not _differ_in_a_member(left, right, keys, SIGHT)
    if isinstance(left, TupleOf) and isinstance(right, TupleOf) and left.kind is not right.kind:
        pairs = list(zip(left.items, right.items, strict=False))
        return len(left.items) == len(right.items) and not any(distinct(*p) for p in pairs)
    if isinstance(left, Leaf) and isinstance(right, Leaf):
        if left.choices and right.choices:
            results = [(case.table or {}).items() for case in (left, right)]
            return any(
                a == b and x is not y and x != y for a, x in results[0] for b, y in results[1]
            )
        # Most words are valid base64.
        return left.respells and right.admits(str) and right.rank(str) < ANYTHING
    return False


def distinct(left: Any, right: Any, sight: int = SIGHT - 1) -> bool:
    """Say whether what one of them writes never fits the other."""
    if isinstance(left, OneOf) or isinstance(right, OneOf):
        union, other = (left, right) if isinstance(left, OneOf) else (right, left)
        return all(distinct(case, other, sight) for case in union.cases)
    if isinstance(left, Record) and isinstance(right, Record):
        if _needs_more(left, right) and _needs_more(right, left):
            return True
        return sight > 0 and _differ_in_a_member(left, right, _always(left) & _always(right), sight)
    if getattr(left, "choices", None) and getattr(right, "choices", None):
        return not any(equal(one, other) for one in left.choices for other in right.choices)
    return not any(left.admits(kind) and right.admits(kind) for kind in _JSON)


def _differ_in_a_member(left: Record, right: Record, keys: set[str], sight: int) -> bool:
    lefts, rights = _keyed(left), _keyed(right)
    return any(distinct(lefts[key].shape, rights[key].shape, sight - 1) for key in keys)


def _needs_more(record: Record, other: Record) -> bool:
    return any(m.required and key not in _keyed(other) for key, m in _keyed(record).items())


def _keyed(record: Record) -> dict[str, Member]:
    return record.folded or record.sought


def _always(record: Record) -> set[str]:
    """Return the keys that are written whatever the values are."""
    return {key for key, member in _keyed(record).items() if is_always_written(record, member)}


def is_always_written(record: Record, member: Member) -> bool:
    if record.rules.omit_null and is_nullable(member.shape):
        return False
    return not isinstance(record, Keyed) or member.required or member.fill is not None
