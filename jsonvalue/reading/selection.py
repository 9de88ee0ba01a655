"""Selecting records by a path, inside the runs of values that the scan gives."""

from __future__ import annotations

from typing import Any

from jsonvalue.errors import JsonError, PathNotFoundError, ShapeError
from jsonvalue.path import (
    WILDCARD,
    JsonPath,
    Step,
    Trail,
    format_path,
    format_trail,
    literal_key,
    parse_path,
    pointer_hint,
    settle_pointer,
)
from jsonvalue.reading.batches import Batch
from jsonvalue.reading.envelope import TAKEN, Envelope
from jsonvalue.reading.frames import Run
from jsonvalue.reading.sinks import RecordSink
from jsonvalue.value.navigate import matching_keys
from jsonvalue.value.tree import CONTAINERS, Tree, describe

# A longer path is followed only by frames, which need no recursion.
_MOST_STEPS_IN_RUNS = 100


class RecordSelector:
    """The state of one path in one stream, which its frames share.

    A value at the end of the path is a target. The records are its members, or the target itself.
    """

    def __init__(
        self,
        sink: RecordSink,
        at: JsonPath | None,
        entries: bool,
        keep_raw: bool,
        null_is_empty: bool,
    ) -> None:
        self.sink = sink
        self.entries = entries
        # Whether a null where the array should be counts as no records, and not as one.
        self.null_is_empty = null_is_empty
        self.envelope = Envelope(wanted=sink.builds_values)
        self.uses_index = sink.plan.indexes and not entries
        self._keep_raw = keep_raw
        self._follow(() if at is None else parse_path(at))
        self._records: list[Tree] = []
        self._trails: list[Trail] = []

    def _follow(self, path: tuple[Step, ...]) -> None:
        if any(isinstance(step, int) and step < 0 for step in path):
            raise JsonError("a stream cannot count from the end of an array", format_path(path))
        self.path = path
        self.members_only = self.entries or path[-1:] == (WILDCARD,)
        self.steps = path[:-1] if path[-1:] == (WILDCARD,) else path
        # Whether the records are known to be a sequence, and not one lone value.
        self.many = WILDCARD in path
        # Whether the path has ended at an array, whose elements were taken as the records.
        self.met_array = False
        self.progress = PathProgress(path)
        # For a JSON Pointer, the key at the root that would be meant in its place.
        self.literal_key = literal_key(path)
        # Without an index the path is followed through trees, which have no text to give. What a
        # pointer means depends on each container, so only frames follow it.
        self.takes_runs = (
            len(self.steps) <= _MOST_STEPS_IN_RUNS
            and (self.uses_index or (self.sink.builds_values and not self._keep_raw))
            and self.literal_key is None
        )

    def follow_literal_key(self) -> None:
        """Stop reading the path as a pointer, since the root has a key that is spelled like it."""
        literal = settle_pointer(self.path, lambda key: True)
        if self.progress.matched:
            raise JsonError(
                "the path is both a JSON Pointer to earlier records and the name of this key",
                format_path(literal),
                hint=f"write {format_path(self.path)} or {format_path(literal)}",
            )
        self._follow(literal)

    def take_run(self, run: Run, trails: tuple[Trail, ...], level: int, kept: int) -> list[Tree]:
        """Emit the records inside members that match `level` steps.

        Return what is left of the last `kept` members once their records are taken out.
        """
        first = 0
        if self.uses_index:
            steps = tuple(None if step is WILDCARD else step for step in self.steps[level:])
            records, places, met_array = run.select(
                steps, trails, self.members_only, self.null_is_empty
            )
            self.many, self.met_array = self.many or met_array, self.met_array or met_array
            if places:
                self.sink.take_run(records, places.__iter__)
            # Until the path has matched, every dead end is noted.
            first = len(run) - kept if places or self.progress.matched else 0
            self.progress.matched = self.progress.matched or bool(places)
        trees = map(run.tree, range(first, len(run))) if first else run.trees()
        self._records, self._trails = [], []
        try:
            remainders = [
                self._visit(t, level, at) for t, at in zip(trees, trails[first:], strict=True)
            ]
        finally:
            if self._records and not self.uses_index:
                self.sink.out.append(Batch(self._records, self._trails.__iter__, _no_text))
        return remainders[len(remainders) - kept :]

    def _visit(self, tree: Tree, level: int, at: Trail) -> Tree:
        """Take the records out of a tree, and return what is left."""
        if level == len(self.steps):
            return self._visit_target(tree, at)
        keys = list(matching_keys(tree, self.steps[level]))
        if not keys:
            self.progress.note_dead_end(level, tree, at)
        for key in keys:
            tree[key] = self._visit(tree[key], level + 1, (at, key))
        if type(tree) is dict:
            for key in keys:
                if tree[key] is TAKEN:
                    del tree[key]
        elif keys:
            left = [self.remainder(item, level) for item in tree]
            return [item for item in left if item is not TAKEN]
        return tree

    def remainder(self, item: Tree, level: int) -> Tree:
        """In the envelope, an element taken by its index becomes null, so others keep theirs."""
        return None if item is TAKEN and self.steps[level] is not WILDCARD else item

    def _visit_target(self, tree: Tree, at: Trail) -> Tree:
        if type(tree) is list and not self.entries:
            self.many = self.met_array = True
            self._records += tree
            self._trails += [(at, index) for index in range(len(tree))]
        elif type(tree) is dict and self.members_only:
            self._records += tree.values()
            self._trails += [(at, key) for key in tree]
        elif self.members_only or (tree is None and self.null_is_empty):
            self.note_wrong_target(tree, at)
            return tree
        else:
            self._records.append(tree)
            self._trails.append(at)
        self.progress.matched = True
        return TAKEN

    def note_wrong_target(self, tree: Any, at: Trail) -> None:
        if tree is None and self.null_is_empty:
            self.progress.matched = True
        elif self.entries:
            raise ShapeError("an object", describe_briefly(tree), format_trail(at))
        else:
            self.progress.note_dead_end(len(self.steps), tree, at)


def _no_text(index: int) -> bytes:
    return b""


class PathProgress:
    """How far a path has got in a stream, so that an error can say why it matched nothing."""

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
            self._miss = level, describe_briefly(tree), at

    def merge(self, later: PathProgress) -> None:
        self.matched = self.matched or later.matched
        self._miss = max(self._miss, later._miss, key=lambda miss: miss[0])
        self._deepest_empty = max(self._deepest_empty, later._deepest_empty)

    def finish(self) -> None:
        """Raise if the path matched nothing. A wildcard that meets an empty array is no error."""
        level, found, at = self._miss
        if not self.matched and level > self._deepest_empty:
            step = self._path[level]
            raise PathNotFoundError(
                f"{format_trail(at)} is {found}, so the path matches nothing",
                format_trail(at if step is WILDCARD else (at, step)),
                hint=pointer_hint(step),
            )


def describe_briefly(tree: Any) -> str:
    """Describe a value without an array's length, which a stream does not keep."""
    return "an array" if type(tree) is list else describe(tree)
