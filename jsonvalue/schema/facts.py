"""Facts about one place in the samples that its type does not tell, for those who store it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from jsonvalue.path import WILDCARD, Step
from jsonvalue.schema import traits
from jsonvalue.schema.evidence import Evidence
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.places import VARIED, Intake, Place, Shape, union_of


def facts_of(evidence: Evidence) -> Facts:
    """Return the facts about the samples themselves. Walk down from there beside the types."""
    return Facts(*evidence.reading(), evidence.hints)


class Facts:
    """A place that holds no value has a `count` of 0, and nothing is true of it."""

    def __init__(self, place: Place, intake: Intake, hints: Sequence[Hint]) -> None:
        """The paths of `hints` start at this place."""
        intake.settle(place)
        self._place, self._intake = place, intake
        self._hints = hints
        # The types that hints name here: a type alone does not tell if it was asked for.
        self.hinted = {word for hint in hints if not hint.steps for word in hint.words}
        seen = place.traits
        self.count = place.count
        self.example = place.example
        self.blank = not seen & traits.KINDS
        self.arrays = bool(seen & traits.ARRAY)
        self.scale = traits.scale_of(seen)
        self.floats = bool(seen & traits.FLOAT)
        self.decimals = bool(seen & traits.DECIMAL)
        self.past_2_53 = bool(seen & traits.PAST_2_53)
        self.past_int64 = bool(seen & traits.PAST_INT64)
        # Zones mean something only where every string is a date-time, or every one a time.
        if seen & traits.NOT_DATETIME and seen & traits.NOT_TIME:
            seen = 0
        self.naive = bool(seen & traits.NAIVE)
        self.utc = bool(seen & traits.UTC)
        self.offsets = bool(seen & traits.OFFSET)

    @property
    def keys(self) -> list[str]:
        """The keys of the objects here, in the order first seen. Empty if they were too many."""
        firsts: dict[str, int] = {}
        for shape in self._shapes:
            for key, field in shape.fields.items():
                firsts[key] = min(field.first, firsts.get(key, field.first))
        return sorted(firsts, key=firsts.__getitem__)

    def field(self, key: str) -> Facts:
        found = (shape.fields.get(key, shape.rest) for shape in self._shapes)
        return self._of([place for place in found if place is not None], key)

    def values(self) -> Facts:
        """The values under every key."""
        return self._of([place for shape in self._shapes for place in shape.children()])

    def elements(self, index: int | None = None) -> Facts:
        """Every element of the arrays here, or those at one position of a tuple."""
        elements = list(self._place.elements)
        if index is None or self._place.length == VARIED:
            return self._of(elements)
        return self._of(elements[index : index + 1])

    @cached_property
    def _shapes(self) -> list[Shape]:
        return list((self._place.shapes or {}).values())

    def _of(self, places: list[Place], step: Step = WILDCARD) -> Facts:
        below = [hint for hint in self._hints if hint.steps[:1] in ((step,), (WILDCARD,))]
        hints = [replace(hint, steps=hint.steps[1:]) for hint in below]
        return Facts(union_of(places), self._intake, hints)
