"""Finding out from the records what the paths to explode and the names of columns mean."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError
from jsonvalue.formats.csv.conventions import Keys
from jsonvalue.path import WILDCARD, JsonPath, format_path, parse_path, quote
from jsonvalue.pipeline.reshaping.picks import MOST_STEPS, Column, Pick, check_targets
from jsonvalue.pipeline.reshaping.rows import ABSENT, ARRAY, NULL, OBJECT, Rows

# About how many bytes of rows are made at a time. One record may give any number of them.
PART_SIZE = 128 * 1024


class LateArray(JsonError):
    """An array came at a path whose objects had been taken for mappings."""


def explode_keys(path: JsonPath) -> Keys:
    steps = parse_path(path)
    twice = any(one is other is WILDCARD for one, other in pairwise(steps))
    if twice or any(type(step) is int for step in steps) or len(steps) > MOST_STEPS:
        hint = "name an array by its keys, as in orders[*].items"
        raise JsonError(
            "only the arrays under a key can be exploded", format_path(steps), hint=hint
        )
    return tuple(step for step in steps if isinstance(step, str))


class NameResolver:
    """Finds which path each column's name means, and what is at each path to explode.

    An object at a path to explode is a mapping, unless some record has elements there. It is then
    one element, as in data that was converted from XML. An empty array decides nothing, since PHP
    writes one for an empty mapping.
    """

    def __init__(self, targets: Sequence[Keys], columns: Sequence[Column]) -> None:
        self.targets = list(targets)
        # Arrays on the way to a target are exploded too, outermost first.
        self.stages = list(dict.fromkeys(k[:n] for k in targets for n in range(len(k) + 1)))
        self.columns = list(columns)
        # The stages at which some record has an array.
        self.arrays: set[Keys] = set()
        # What each column means. `choose_picks` sets it.
        self.picks: tuple[Pick, ...] = ()
        self.restart()

    def restart(self) -> None:
        """Forget all that may depend on what is a mapping."""
        self.records = 0
        self.mappings: set[Keys] = set()
        self._nulls: set[Keys] = set()
        # For each column, the best of its picks that any row has.
        self.found: list[Pick | None] = [None] * len(self.columns)

    def choose_picks(self) -> None:
        pairs = zip(self.found, self.columns, strict=True)
        self.picks = tuple(found or column.usual for found, column in pairs)
        check_targets(self.picks)

    def explodes_objects(self, keys: Keys) -> bool:
        return keys in self.targets and keys not in self.arrays

    @property
    def is_complete(self) -> bool:
        """Whether every column and every array to explode has been seen."""
        return all(self.found) and self.arrays.issuperset(self.targets)

    def missing_columns(self) -> list[Column]:
        return [each for each, found in zip(self.columns, self.found, strict=True) if not found]

    def missing_targets(self) -> list[Keys]:
        """A value that is always null may be an array that this input happens to lack."""
        seen = self.arrays | self.mappings | self._nulls
        return [keys for keys in self.targets if keys not in seen]

    def observe(self, rows: Rows) -> None:
        self.records += len(rows)
        self._observe(rows, 0)

    def _observe(self, rows: Rows, level: int) -> None:
        for keys in self.stages[level:]:
            level += 1
            kinds = rows.kinds_at(keys)
            self._note_kinds(keys, kinds, rows)
            objects_too = self.explodes_objects(keys)
            is_last = level == len(self.stages) and not self.columns
            if not is_last and (ARRAY in kinds or (objects_too and OBJECT in kinds)):
                for part in rows.explode(keys, objects_too, PART_SIZE):
                    self._observe(part.rows, level)
                return
        if self.has_value_column:
            rows = as_objects(rows)
        for number, column in enumerate(self.columns):
            better = _better(column, self.found[number], rows)
            if better and self.picks and better != self.picks[number]:
                raise _other_meaning(column, self.picks[number], better)
            self.found[number] = better or self.found[number]

    def _note_kinds(self, keys: Keys, kinds: bytes, rows: Rows) -> None:
        if ARRAY in kinds and keys not in self.arrays:
            pairs = zip(kinds, rows.kinds_at((*keys, 0)), strict=True)
            kinds = bytes(NULL if (one, first) == (ARRAY, ABSENT) else one for one, first in pairs)
        if NULL in kinds:
            self._nulls.add(keys)
        before, array, _ = kinds.partition(b"[")
        if OBJECT in before and self.explodes_objects(keys):
            self.mappings.add(keys)
        if array and keys not in self.arrays:
            self.arrays.add(keys)
            if keys in self.mappings:
                raise LateArray(
                    "an array came after an object that was exploded as a mapping",
                    format_path(keys),
                    hint="in a whole file, and not a stream, each such object is one element",
                )

    @property
    def has_value_column(self) -> bool:
        return any(column.usual.source == ("value",) for column in self.columns)

    def check_meanings(self, rows: Rows) -> None:
        """Raise if a name turns out to have a better meaning than the one that it was given."""
        for column, pick in zip(self.columns, self.picks, strict=True):
            if better := _better(column, pick, rows):
                raise _other_meaning(column, pick, better)


def _other_meaning(column: Column, taken: Pick, other: Pick) -> JsonError:
    return JsonError(
        f"the column {quote(column.name, 60)} was taken for {format_path(taken.source)}, "
        f"but a later record has {format_path(other.source)}",
        hint=Advice("give one of those paths to ", Option("columns")),
    )


def as_objects(rows: Rows) -> Rows:
    """Put each record that is no object under `value`, which is its column in a table."""
    if rows.kinds_at(()).count(OBJECT) == len(rows):
        return rows
    return rows.with_members((), [()] * len(rows))


def _better(column: Column, than: Pick | None, rows: Rows) -> Pick | None:
    for pick in column.picks:
        if pick == than:
            break
        if rows.kinds_at(pick.source).count(ABSENT) < len(rows):
            return pick
    return None
