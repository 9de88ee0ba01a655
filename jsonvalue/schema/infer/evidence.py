"""Evidence: a summary of any number of samples, from which types are inferred."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from jsonvalue.errors import JsonError
from jsonvalue.path import WILDCARD, Step
from jsonvalue.schema.hints import Hint, Hints, parse_hints
from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.flags import ARRAY
from jsonvalue.schema.infer.stats import VARIED, Intake, Place, Shape, union_of
from jsonvalue.value.tree import Tree

# Samples wait until their columns are long enough to be worth a step, within these bounds.
_VALUES_PER_STEP = 64
_MAX_WAITING_WEIGHT = 100_000
_MAX_WAITING_CALLS = 16


class Evidence:
    """What samples show. Merged in any order and grouping, it gives the same types.

    Merged in the order of the samples, it also gives the fields in the order first seen.
    """

    def __init__(self, hints: Hints | None = None) -> None:
        self.hints = parse_hints(hints)
        self._root = Place()
        self._clock = 0
        self._waiting: list[Tree] = []
        self._calls = 0
        # A lone document waits for inference, which takes in only the places that it keeps.
        self._quota = 2

    @property
    def count(self) -> int:
        """The number of samples."""
        return self._root.count + len(self._waiting)

    def add(self, trees: list[Tree]) -> None:
        """Take each tree as one sample. The trees may be kept a while, and must not be changed."""
        self._waiting += trees
        self._calls += 1
        if len(self._waiting) >= self._quota or self._calls >= _MAX_WAITING_CALLS:
            self._flush()

    def merge(self, other: Evidence) -> None:
        """Take in the samples of `other`, as if they came after these."""
        if other.hints != self.hints:
            raise JsonError("evidence that was gathered under other hints cannot be merged")
        if not other._root.count:
            if other._waiting:
                self.add(other._waiting)
            return
        self._flush()
        other._flush()
        theirs = other._copy_of([other._root])._root
        for place in _walk(theirs):
            place.first += self._clock
        self._clock += other._clock
        if self._root.count:
            self._root.include(theirs)
            Intake(self.hints).drain(self._root)
        else:
            self._root = theirs

    def as_array(self) -> Evidence:
        """Return the evidence of one array of no fixed length that holds these samples."""
        self._flush()
        array = Place()
        array.count, array.arrays, array.flags, array.length = 1, 1, ARRAY, VARIED
        array.elements = [self._root]
        return self._copy_of([array])

    def elements(self) -> Evidence:
        """Return the evidence in which the elements of these arrays are the samples."""
        self._flush()
        return self._copy_of(self._root.elements)

    def fill(self, keys: Sequence[str], elements: Evidence) -> bool:
        """Put samples into the empty array under `keys` of the one sample here, if it was kept."""
        self._flush()
        elements._flush()
        place = self._root
        for key in keys:
            (shape,) = (place.shapes or {}).values()
            if key not in shape.fields:
                return False
            place = shape.fields[key]
        place.length, place.elements = VARIED, [elements._root]
        self._clock = max(self._clock, elements._clock)
        return True

    def _copy_of(self, parts: Sequence[Place]) -> Evidence:
        copy = Evidence()
        copy.hints, copy._clock, copy._root = self.hints, self._clock, union_of(parts)
        Intake(self.hints).drain(copy._root)
        return copy

    def reading(self) -> tuple[Place, Intake]:
        """Return a copy of the root that is yet to be settled, and what settles it."""
        if self._root.count:
            self._flush()
        root = union_of([self._root])
        root.give(list(self._waiting))
        return root, Intake(self.hints, list(self._waiting), self._clock)

    def _flush(self) -> None:
        trees, self._waiting, self._calls = self._waiting, [], 0
        if not trees:
            return
        intake = Intake(self.hints, trees, self._clock)
        self._root.give(trees)
        intake.drain(self._root)
        self._clock = intake.clock
        wanted = min(intake.steps * _VALUES_PER_STEP, _MAX_WAITING_WEIGHT)
        self._quota = len(trees) * wanted // intake.weight

    def __getstate__(self) -> tuple[Any, ...]:
        # Flat, because pickle recurses and a sample may be a thousand levels deep.
        self._flush()
        return self.hints, self._clock, [_row(place) for place in _walk(self._root)]

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Evidence.__init__(self)
        self.hints, self._clock, rows = state
        places = [self._root]
        for place, row in zip(places, rows, strict=False):
            _restore(place, row)
            places += place.children()


def _walk(root: Place) -> list[Place]:
    places = [root]
    for place in places:
        places += place.children()
    return places


def _row(place: Place) -> tuple[Any, ...]:
    shapes = [
        (label, shape.count, shape.data_keys, None if shape.rest else list(shape.fields))
        for label, shape in (place.shapes or {}).items()
    ]
    scalars = place.first, place.count, place.flags, place.example
    return *scalars, place.arrays, place.length, place.label_size, shapes


def _restore(place: Place, row: tuple[Any, ...]) -> None:
    place.first, place.count, place.flags, place.example = row[:4]
    place.arrays, place.length, place.label_size, shapes = row[4:]
    place.elements = [Place() for _ in range(1 if place.length == VARIED else place.length)]
    place.shapes = {} if shapes else None
    for label, count, data_keys, keys in shapes:
        shape = Shape()
        shape.count, shape.data_keys = count, data_keys
        if keys is None:
            shape.rest = Place()
        else:
            shape.fields = {key: Place() for key in keys}
        place.shapes[label] = shape  # type: ignore[index]


def column_stats(evidence: Evidence) -> ColumnStats:
    """Return the facts about the samples themselves. Walk down from there beside the types."""
    return ColumnStats(*evidence.reading(), evidence.hints)


class ColumnStats:
    """A place that holds no value has a `count` of 0, and nothing is true of it."""

    def __init__(self, place: Place, intake: Intake, hints: Sequence[Hint]) -> None:
        """The paths of `hints` start at this place."""
        intake.settle(place)
        self._place, self._intake = place, intake
        self._hints = hints
        # The types that hints name here: a type alone does not tell if it was asked for.
        self.hinted = {word for hint in hints if not hint.steps for word in hint.words}
        seen = place.flags
        self.count = place.count
        self.example = place.example
        self.blank = not seen & flags.KINDS
        self.arrays = bool(seen & flags.ARRAY)
        self.scale = flags.scale_of(seen)
        self.floats = bool(seen & flags.FLOAT)
        self.decimals = bool(seen & flags.DECIMAL)
        self.past_2_53 = bool(seen & flags.PAST_2_53)
        self.past_int64 = bool(seen & flags.PAST_INT64)
        # Zones mean something only where every string is a date-time, or every one a time.
        if seen & flags.NOT_DATETIME and seen & flags.NOT_TIME:
            seen = 0
        self.naive = bool(seen & flags.NAIVE)
        self.utc = bool(seen & flags.UTC)
        self.offsets = bool(seen & flags.OFFSET)

    @property
    def keys(self) -> list[str]:
        """The keys of the objects here, in the order first seen. Empty if they were too many."""
        firsts: dict[str, int] = {}
        for shape in self._shapes:
            for key, field in shape.fields.items():
                firsts[key] = min(field.first, firsts.get(key, field.first))
        return sorted(firsts, key=firsts.__getitem__)

    def field(self, key: str) -> ColumnStats:
        found = (shape.fields.get(key, shape.rest) for shape in self._shapes)
        return self._of([place for place in found if place is not None], key)

    def values(self) -> ColumnStats:
        """The values under every key."""
        return self._of([place for shape in self._shapes for place in shape.children()])

    def elements(self, index: int | None = None) -> ColumnStats:
        """Every element of the arrays here, or those at one position of a tuple."""
        elements = list(self._place.elements)
        if index is None or self._place.length == VARIED:
            return self._of(elements)
        return self._of(elements[index : index + 1])

    @cached_property
    def _shapes(self) -> list[Shape]:
        return list((self._place.shapes or {}).values())

    def _of(self, places: list[Place], step: Step = WILDCARD) -> ColumnStats:
        below = [hint for hint in self._hints if hint.steps[:1] in ((step,), (WILDCARD,))]
        hints = [replace(hint, steps=hint.steps[1:]) for hint in below]
        return ColumnStats(union_of(places), self._intake, hints)
