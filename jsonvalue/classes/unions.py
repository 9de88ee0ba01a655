"""Which case of a union a value is. The choice is made once, before anything is built."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import combinations, repeat
from types import NoneType
from typing import Any, TypeAlias

from jsonvalue.classes.leaves import CHOICE, EXACT, WIDER
from jsonvalue.classes.lookalikes import SIGHT, distinct, is_always_written
from jsonvalue.classes.shapes import (
    ArrayOf,
    Constrained,
    Custom,
    Instance,
    Keyed,
    Leaf,
    MapOf,
    OneOf,
    Record,
    Rules,
    Shape,
    TupleOf,
    optional_case,
)
from jsonvalue.classes.steps import UNSET, applied, folded
from jsonvalue.errors import ShapeError
from jsonvalue.path import Trail, format_trail
from jsonvalue.value.tree import describe_missing_key

Choose: TypeAlias = Callable[[Any, Trail], int]


class Chooser:
    def __init__(self, union: OneOf, rules: Rules) -> None:
        self._union, self._reading = union, rules.reading
        # Worked out at the first value of each class, when the cases are all described.
        self._way: Callable[[type], Any] = lru_cache(maxsize=256)(self._way_for)

    def choose(self, value: Any, at: Trail) -> int:
        way = self._way(type(value))
        return way if type(way) is int else way(value, at)

    def _way_for(self, kind: type) -> int | Choose:
        cases = self._union.cases
        if kind is not NoneType and (only := optional_case(self._union)):
            return cases.index(only)
        places = [place for place, case in enumerate(cases) if case.admits(kind)]
        places.sort(key=lambda place: self._rank(cases[place], kind))
        # Two cases of one class differ in their type arguments.
        exact = [place for place in places if getattr(cases[place], "kind", None) is kind]
        if len(places) == 1 or (kind is not tuple and places and exact == places[:1]):
            return places[0]
        if not places or not all(_is_object(cases[place]) for place in places):
            return partial(self._by_fit, places)
        tag = _tag([cases[place] for place in places])
        return self._way_by_tag(places, *tag) if tag else self._way_by_keys(places)

    def _way_by_tag(self, places: list[int], key: str, choices: list[list[Any]]) -> Choose:
        table = {
            choice: place for place, own in zip(places, choices, strict=True) for choice in own
        }

        def by_tag(value: Any, at: Trail) -> int:
            found = value.get(key)
            if type(found) in (str, int) and found in table:
                return table[found]
            return self._by_fit(places, value, at, key)

        return by_tag

    def _way_by_keys(self, places: list[int]) -> Choose:
        """A value with just the keys of one record is that record, if no other knows them all."""
        cases: list[Any] = self._union.cases
        known = {place: {*map(str.casefold, cases[place].sought)} for place in places}
        table = {
            frozenset(cases[place].sought): place
            for place in places
            if sum(known[place] <= keys for keys in known.values()) == 1
            and not any(_is_tag(member.shape) for member in cases[place].members)
        }

        def by_keys(value: Any, at: Trail) -> int:
            place = table.get(frozenset(value))
            return self._by_fit(places, value, at) if place is None else place

        return by_keys

    def _rank(self, case: Shape, kind: type) -> float:
        if isinstance(case, Constrained):
            return self._rank(case.wire, kind)
        if isinstance(case, Custom):
            return self._rank(case.wire, kind) - 0.1 if self._reading else CHOICE
        if isinstance(case, Leaf):
            return case.rank(kind)
        if not self._reading and isinstance(case, Instance | TupleOf):
            # The nearest base class first.
            lineage = kind.__mro__
            return lineage.index(case.kind) / len(lineage) if case.kind in lineage else WIDER
        if isinstance(case, ArrayOf) and case.build in (set, frozenset):
            return WIDER + 0.5
        return EXACT if isinstance(case, Record | TupleOf) else WIDER

    def _by_fit(self, places: list[int], value: Any, at: Trail, tag: str | None = None) -> int:
        """Of records, only those that would drop the fewest keys can win, even if others fit."""
        cases = self._union.cases
        gaps = {place: _gap(cases[place], value, at) for place in places}
        fewest = min((gap[0] for gap in gaps.values() if gap), default=0)
        records = [place for place, gap in gaps.items() if gap and gap[0] == fewest]
        records.sort(key=lambda place: gaps[place] or ())
        others = [place for place in places if not _is_object(cases[place])]
        for place in [*others, *records] if fewest else [*records, *others]:
            if self._fits(cases[place], value, SIGHT):
                return place
        if tag is not None and not records:
            self._blame_tag([cases[place] for place in places], tag, value, at)
        # Converting the likeliest case says more exactly what is wrong.
        likely = records or [place for place in places if not isinstance(cases[place], Leaf)]
        if not likely:
            raise self._union.mismatch(value, at)
        return min(likely, key=lambda place: not _tags_match(cases[place], value, at))

    def _blame_tag(self, cases: list[Any], tag: str, value: Any, at: Trail) -> None:
        if any(_tags_match(case, value, at, tag) for case in cases):
            return
        label = " or ".join(case.sought[tag].shape.label for case in cases)
        members, place = _members(cases[0], value, at), (at, cases[0].sought[tag].key)
        if tag in members:
            raise Shape(label, cases[0].admits).mismatch(members[tag], place)
        raise ShapeError(label, describe_missing_key([*map(str, value)]), format_trail(place))

    def _fits(self, shape: Shape, value: Any, sight: int) -> bool:
        if isinstance(shape, Leaf):
            return _takes(shape, value)
        if isinstance(shape, OneOf):
            return any(self._fits(case, value, sight) for case in shape.cases)
        if isinstance(shape, Constrained):
            sizes = () if isinstance(shape.wire, Custom) else shape.sizes
            return self._fits(shape.wire, value, sight) and all(holds(value) for holds in sizes)
        if isinstance(shape, Custom) and self._reading:
            return self._fits(shape.wire, value, sight) and _converter_takes(shape, value)
        if not shape.admits(type(value)):
            return False
        if isinstance(shape, TupleOf) and not shape.least <= len(value) <= len(shape.items):
            return False
        if _is_object(shape) and _gap(shape, value, None) is None:
            return False
        return not sight or all(self._fits(*pair, sight - 1) for pair in _contents(shape, value))


def _takes(leaf: Leaf, value: Any) -> bool:
    try:
        leaf.convert(value, None)
    except ShapeError:
        return False
    return True


def _converter_takes(custom: Custom, value: Any) -> bool:
    """A converter of scalars is asked. To ask any other would be to build its whole value."""
    try:
        if isinstance(custom.wire, Leaf):
            applied(custom, custom.wire.convert(value, None), None)
    except ShapeError:
        return False
    return True


def _is_object(shape: Shape) -> bool:
    """Say whether this is a record whose values come as dicts."""
    return isinstance(shape, Keyed) or (isinstance(shape, Instance) and shape.rules.reading)


def _members(record: Any, value: Any, at: Trail) -> Any:
    return folded(record, value, at) if record.folded else value


def _contents(shape: Any, value: Any) -> Iterator[tuple[Shape, Any]]:
    if isinstance(shape, ArrayOf) and not isinstance(value, Iterator):
        yield from zip(repeat(shape.item), value)
    elif isinstance(shape, TupleOf):
        yield from zip(shape.items, value, strict=False)
    elif isinstance(shape, MapOf):
        yield from zip(repeat(shape.key), value)
        yield from zip(repeat(shape.item), value.values())
    elif _is_object(shape):
        found = _members(shape, value, None)
        yield from ((m.shape, found[key]) for key, m in shape.sought.items() if key in found)
    elif isinstance(shape, Instance):
        yield from ((m.shape, getattr(value, m.name, UNSET)) for m in shape.members)


def _gap(shape: Any, value: Any, at: Trail) -> tuple[int, int, int] | None:
    """If the value can be this record, count how far it is from what the record would write.

    That is its unknown keys, the absent ones that are always written, and all the absent ones.
    """
    if not _is_object(shape) or not _tags_match(shape, value, at):
        return None
    found = _members(shape, value, at)
    absent = [member for key, member in shape.sought.items() if key not in found]
    if any(member.required for member in absent):
        return None
    unknown = len(found) - len(shape.sought) + len(absent)
    return unknown, sum(is_always_written(shape, member) for member in absent), len(absent)


def _is_tag(shape: Shape) -> bool:
    return isinstance(shape, Leaf) and len(shape.choices or ()) == 1


def _tags_match(shape: Any, value: Any, at: Trail, needed: str | None = None) -> bool:
    if not _is_object(shape):
        return True
    found = _members(shape, value, at)
    if needed is not None:
        return needed in found and _takes(shape.sought[needed].shape, found[needed])
    return all(
        _takes(member.shape, found[key])
        for key, member in shape.sought.items()
        if key in found and _is_tag(member.shape)
    )


def _tag(cases: list[Any]) -> tuple[str, list[list[Any]]] | None:
    """Find a member that all the records have, with choices that no two of them share."""
    for key in cases[0].sought:
        shapes = [case.sought[key].shape if key in case.sought else None for case in cases]
        if all(isinstance(shape, Leaf) and shape.choices for shape in shapes):
            tables = [list(shape.table) for shape in shapes]  # type: ignore[union-attr]
            if all(distinct(*pair) for pair in combinations(shapes, 2)):
                return key, tables
    return None
