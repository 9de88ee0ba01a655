"""What deserves a look in inferred types, each with a hint that would settle it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from jsonvalue.path import WILDCARD, Step
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.model import AnyType, ArrayOf, MapOf, Record, Ref, Schema, TupleOf, Type
from jsonvalue.schema.queries import ANY, cases_of, members_of, parts_of, refs_in, types_at

Steps = tuple[Step, ...]

_MANY_CLASSES = 50
_MANY_BRANCHES = 10


class Doubt(NamedTuple):
    steps: Steps
    hint: str
    reason: str


@dataclass
class _Place:
    """The outermost place of a class, and how many classes are first met there or below."""

    record: Record
    steps: Steps
    classes: int = 0
    inside: list[_Place] = field(default_factory=list)


def find_doubts(schema: Schema, root: Type, hints: Sequence[Hint], seen: set[str]) -> list[Doubt]:
    """Return the paths that make many classes, and then the fields that the samples left untyped.

    The classes in `seen` are passed over, and the others are added to it.
    """
    places: list[_Place] = []
    untyped: dict[Steps, str] = {}

    def enter(type_: Type, at: Steps, is_untyped: bool) -> Iterator[_Place]:
        for steps, leaf, holder in _leaves(type_, at):
            if isinstance(leaf, Ref) and leaf.name not in seen:
                seen.add(leaf.name)
                yield _Place(schema.record(leaf.name), steps)
            elif isinstance(leaf, AnyType) and is_untyped:
                untyped.setdefault(steps, f"the samples have only {holder}")

    places += enter(root, (), False)
    for place in places:
        # The base of a union only covers its cases.
        for record in cases_of(schema, place.record) or [place.record]:
            for own in record.fields:
                place.inside += enter(own.type, (*place.steps, own.key), own.untyped)
        places += place.inside
    for place in reversed(places):
        place.classes = 1 + len(place.record.cases) + sum(one.classes for one in place.inside)
    doubts = [
        Doubt(place.steps, hint, f"it makes {place.classes:,} classes")
        for place in places
        if (hint := _hint_for_fewer(place)) and not any(own.selects(place.steps) for own in hints)
    ]
    from_root = Schema(root, schema.records)
    return doubts + [
        Doubt(steps, "str", reason)
        for steps, reason in untyped.items()
        # A hint reaches all the cases of a union, and others may have values there.
        if all(members_of(type_) == (ANY,) for type_ in types_at(from_root, steps))
    ]


def _leaves(type_: Type, steps: Steps, holder: str = "null") -> Iterator[tuple[Steps, Type, str]]:
    """Yield the innermost types, with their paths and what stands there if they have no value."""
    if not parts_of(type_):
        yield steps, type_, holder
    for position, part in enumerate(parts_of(type_)):
        if isinstance(type_, ArrayOf | MapOf):
            empty = "[]" if isinstance(type_, ArrayOf) else "{}"
            yield from _leaves(part, (*steps, WILDCARD), empty)
        else:
            yield from _leaves(part, (*steps, position) if isinstance(type_, TupleOf) else steps)


def _hint_for_fewer(place: _Place) -> str | None:
    """Return a hint, if a class's own cases or fields are what makes many classes."""
    record = place.record
    if place.classes < _MANY_CLASSES or any(
        one.classes * 2 > place.classes for one in place.inside
    ):
        return None
    if record.cases:
        return "record" if record.in_doubt else None
    if len(place.inside) < _MANY_BRANCHES:
        return None
    if sum(any(refs_in(own.type)) for own in record.fields) * 4 >= len(record.fields) * 3:
        return "map"
    return "JsonValue" if place.steps else None
