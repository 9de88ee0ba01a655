"""How far a path has got in a stream, so as to say why it matched nothing."""

from __future__ import annotations

from typing import Any

from jsonvalue.errors import PathNotFoundError
from jsonvalue.path import WILDCARD, Step, Trail, format_trail, pointer_hint
from jsonvalue.value.tree import CONTAINERS, describe


class Search:
    def __init__(self, path: tuple[Step, ...]) -> None:
        self.matched = False
        self._path = path
        # The first of the dead ends that lie furthest along the path.
        self._miss: tuple[int, str, Trail] = (-1, "", None)
        self._deepest_empty = -1

    def note_dead_end(self, level: int, tree: Any, at: Trail) -> None:
        """Note a value in which step number `level` finds nothing."""
        if self.matched:
            return
        if self._path[level] is WILDCARD and type(tree) in CONTAINERS:
            self._deepest_empty = max(self._deepest_empty, level)
        elif level > self._miss[0]:
            self._miss = level, sketch(tree), at

    def merge(self, later: Search) -> None:
        self.matched = self.matched or later.matched
        self._miss = max(self._miss, later._miss, key=lambda miss: miss[0])
        self._deepest_empty = max(self._deepest_empty, later._deepest_empty)

    def finish(self) -> None:
        """Raise if the path matched nothing. Running into an empty array is no fault of its own."""
        level, found, at = self._miss
        if not self.matched and level > self._deepest_empty:
            step = self._path[level]
            raise PathNotFoundError(
                f"{format_trail(at)} is {found}, so the path matches nothing",
                format_trail(at if step is WILDCARD else (at, step)),
                hint=pointer_hint(step),
            )


def sketch(tree: Any) -> str:
    """Describe a value, less what a container that was read piece by piece no longer knows."""
    return "an array" if type(tree) is list else describe(tree)
