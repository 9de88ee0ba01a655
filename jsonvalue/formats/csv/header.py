"""From a header row to the shape of records: a key for every column, and dotted names nested."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import repeat
from operator import setitem
from typing import Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import LimitError
from jsonvalue.formats.columns import unused_names
from jsonvalue.formats.csv.cells import text_of, unguarded
from jsonvalue.formats.csv.names import Keys, keys_of
from jsonvalue.formats.csv.source import Row
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.raw_errors import RawError
from jsonvalue.path import quote
from jsonvalue.value.tree import Tree


class Header:
    def __init__(
        self,
        row: Row,
        filled: list[bool],
        all_quoted: bool,
        settings: ReadSettings,
        notes: list[str],
    ) -> None:
        """`filled` says which columns have anything in them."""
        self.paths = paths = _paths(row, filled, all_quoted, settings, notes)
        self.depth = max(map(len, paths.values()))
        # Each object's members: a column's number, or the keys of another object. Outermost first.
        self._objects: dict[Keys, dict[str, int | Keys]] = {(): {}}
        self._filled: set[Keys] = set()
        for number, keys in paths.items():
            for depth in range(1, len(keys)):
                self._objects.setdefault(keys[:depth], {})
                self._objects[keys[: depth - 1]][keys[depth - 1]] = keys[:depth]
                if filled[number]:
                    self._filled.add(keys[:depth])
            self._objects[keys[:-1]][keys[-1]] = number

    def nest(self, columns: list[list[Tree]]) -> list[Tree]:
        built: dict[int | Keys, list[Any]] = dict(enumerate(columns))
        for keys, members in reversed(self._objects.items()):
            parts = list(map(built.__getitem__, members.values()))
            # Filling copies column by column is twice as fast as making each object from pairs.
            blank = dict.fromkeys(members)
            objects: list[Any] = list(map(dict.copy, repeat(blank, len(parts[0]))))
            for key, part in zip(members, parts, strict=True):
                deque(map(setitem, objects, repeat(key), part), maxlen=0)
            # Where other rows have the object, a row of empty cells most likely had none.
            if keys in self._filled and all(None in part for part in parts):
                objects = [None if found == blank else found for found in objects]
            built[keys] = objects
        return built[()]


def _paths(
    row: Row, filled: list[bool], all_quoted: bool, settings: ReadSettings, notes: list[str]
) -> dict[int, Keys]:
    """Give each column keys of its own. One with no name and no cells is left out."""
    if not settings.header:
        return {number: (f"column_{number + 1}",) for number in range(len(row.cells))}
    wishes: dict[int, Keys] = {}
    nameless = set()
    for number, cell in enumerate(row.cells):
        name = text_of(cell)
        if name or (cell == '""' and (not all_quoted or len(row.cells) == 1)):
            wishes[number] = keys_of(unguarded(name) if settings.formula_guard else name)
            if len(wishes[number]) > settings.options.max_depth:
                flaw = RawError(
                    "a name has more parts than may be nested",
                    hint=Advice("raise ", Option("max_depth"), " to read it"),
                    kind=LimitError,
                )
                flaw.index = row.start_of(number)
                raise row.error(flaw, "$")
        elif filled[number] or not (wishes or number + 1 < len(row.cells)):
            wishes[number] = (f"column_{number + 1}",)
            nameless.add(number)
    leaves = set(wishes.values())
    wishes = {number: _beside(keys, leaves) for number, keys in wishes.items()}
    taken: dict[Keys, set[str]] = {}
    for keys in wishes.values():
        for depth, key in enumerate(keys):
            taken.setdefault(keys[:depth], set()).add(key)
    parents, given = set(taken), set()
    # Each name counts on from its last number, or thousands of repeats take quadratic time.
    spares: dict[Keys, Iterator[str]] = {}
    paths = {}
    for number, keys in wishes.items():
        if keys in given or keys in parents:
            siblings = taken[keys[:-1]]
            key = next(spares.setdefault(keys, unused_names(keys[-1], siblings)))
            siblings.add(key)
            notes.append(f"the repeated name {quote(keys[-1], 40)} became {quote(key, 50)}")
            keys = (*keys[:-1], key)
        elif number in nameless:
            notes.append(f"a column with no name became {quote(keys[0])}")
        given.add(keys)
        paths[number] = keys
    return paths


def _beside(keys: Keys, leaves: set[Keys]) -> Keys:
    """`cost.tax` cannot go inside a column `cost`, so it stays one key beside it."""
    for depth in range(1, len(keys)):
        if keys[:depth] in leaves:
            return (*keys[: depth - 1], ".".join(keys[depth - 1 :]))
    return keys
