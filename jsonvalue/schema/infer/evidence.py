"""`Evidence`, a summary of any number of samples, and `ColumnStats`, a view of one path in it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from jsonvalue.errors import JsonError
from jsonvalue.path import WILDCARD, Step
from jsonvalue.schema.hints import Hint, Hints, parse_hints
from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.indexed import index_collector, run_of
from jsonvalue.schema.infer.stats import (
    VARIABLE_LENGTH,
    ObjectStats,
    PathStats,
    StatsCollector,
    combined_stats,
    one_array,
)
from jsonvalue.speedups import count_fitting
from jsonvalue.value.tree import Tree

if TYPE_CHECKING:
    from jsonvalue.speedups._native import Collector, Document

# Samples are kept as trees up to about this much text. Each path then gets a long column of values,
# and the keys of a mapping need no stats of their own.
_MAX_WAITING_BYTES = 8 * 1024 * 1024


class Evidence:
    """A summary of samples, from which types are inferred. It can be pickled and merged.

    Merging in any order gives the same types. Merging in the order of the samples also keeps the
    fields in the order first seen.
    """

    def __init__(self, hints: Hints | None = None) -> None:
        self.hints = parse_hints(hints)
        self._root = PathStats()
        self._key_counter = 0
        self._waiting: list[Tree] = []
        self._waiting_bytes = 0
        # What the accelerator holds until the next `flush`, and whether that began before `_root`.
        self._indexed: Collector | None = None
        self._indexed_count = 0
        self._indexed_first = self._is_declined = False

    @property
    def count(self) -> int:
        """The number of samples."""
        return self._root.count + len(self._waiting) + self._indexed_count

    def path_count(self) -> int:
        """How many paths it has stats for, which is what the time of inference goes by."""
        self.flush()
        return len(_breadth_first(self._root))

    def add(self, trees: list[Tree]) -> None:
        """Take each tree as one sample. The trees may be kept a while, and must not be changed."""
        self._waiting += trees
        self._waiting_bytes += _rough_size(trees)
        # A single document stays, since inference may need only some of its paths.
        if self._waiting_bytes > _MAX_WAITING_BYTES and len(self._waiting) > 1:
            self._flush_trees()

    def add_run(self, run: Document) -> None:
        """Take each member of an indexed run as one sample."""
        if not self._is_declined:
            self._flush_trees()
        if not self._collect_run(run):
            self.add(run.trees())

    def _collect_run(self, run: Document) -> bool:
        """Return False if the accelerator cannot collect under these hints."""
        if self._indexed is None and not self._is_declined:
            self._indexed, self._indexed_first = index_collector(self.hints), not self.count
            self._is_declined = self._indexed is None
        if self._indexed is not None:
            self._key_counter = self._indexed.add(run, self._key_counter)
            self._indexed_count += len(run)
        return not self._is_declined

    def add_stats(self, stats: PathStats) -> None:
        """Take over collected stats, whose keys are numbered as those of this evidence are."""
        if self._root.count:
            self._root.add_part(stats)
            StatsCollector(self.hints).collect_all(self._root)
        else:
            self._root = stats

    def adopt(self, other: Evidence, keys_before: int = 0) -> PathStats:
        """Use `other` up, and return its stats, with their keys numbered after those here.

        The first `keys_before` numbers are left for the keys of an object around the stats.
        """
        other.flush()
        offset = max(self._key_counter, keys_before)
        for stats in _breadth_first(other._root) if offset else ():
            stats.first_seen += offset
        self._key_counter = offset + other._key_counter
        return other._root

    def merge(self, other: Evidence) -> None:
        """Add the samples of `other`, as if they came after these."""
        if other.hints != self.hints:
            raise JsonError("evidence that was gathered under other hints cannot be merged")
        if other.count == len(other._waiting):
            if other._waiting:
                self.add(other._waiting)
            return
        self.absorb(other.copy())

    def absorb(self, other: Evidence) -> None:
        """Like `merge`, but it uses `other` up, and so copies nothing."""
        self.flush()
        self.add_stats(self.adopt(other))

    def copy(self) -> Evidence:
        self.flush()
        return self._copy_of([self._root])

    def as_array(self) -> Evidence:
        """Return the evidence of one array of no fixed length that holds these samples."""
        self.flush()
        return self._copy_of([one_array([self._root], VARIABLE_LENGTH, self.count)])

    def elements(self) -> Evidence:
        """Return the evidence in which the elements of these arrays are the samples."""
        self.flush()
        return self._copy_of(self._root.elements)

    def _copy_of(self, parts: Sequence[PathStats]) -> Evidence:
        copy = evidence_under(self.hints)
        copy._key_counter, copy._root = self._key_counter, combined_stats(parts)
        StatsCollector(self.hints).collect_all(copy._root)
        return copy

    def uncollected_copy(self) -> tuple[PathStats, StatsCollector]:
        """Return a copy of the root's stats, and a collector to fill it in one path at a time."""
        if self.count > len(self._waiting):
            self.flush()
        root = combined_stats([self._root])
        root.add_values(list(self._waiting))
        return root, StatsCollector(self.hints, list(self._waiting), self._key_counter)

    def flush(self) -> None:
        """Collect all that is buffered."""
        self._flush_trees()
        if self._indexed is not None:
            stats = self._indexed.export(PathStats, ObjectStats)
            self._indexed, self._indexed_count = None, 0
            if self._indexed_first:
                self._root, stats = stats, self._root
            self.add_stats(stats)

    def _flush_trees(self) -> None:
        trees, self._waiting, self._waiting_bytes = self._waiting, [], 0
        run = None if self._is_declined else run_of(trees)
        if not trees or (run and self._collect_run(run)):
            return
        collector = StatsCollector(self.hints, trees, self._key_counter)
        self._root.add_values(trees)
        collector.collect_all(self._root)
        self._key_counter = collector.key_counter

    def __getstate__(self) -> tuple[Any, ...]:
        # Flat, because pickle recurses and a sample may be a thousand levels deep.
        self.flush()
        return (
            self.hints,
            self._key_counter,
            [_to_row(stats) for stats in _breadth_first(self._root)],
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Evidence.__init__(self)
        self.hints, self._key_counter, rows = state
        all_stats = [self._root]
        for stats, row in zip(all_stats, rows, strict=False):
            _from_row(stats, row)
            all_stats += stats.children()


def evidence_under(hints: Sequence[Hint]) -> Evidence:
    """Return empty evidence for hints that have been parsed."""
    evidence = Evidence()
    evidence.hints = tuple(hints)
    return evidence


def _rough_size(trees: list[Tree]) -> int:
    size = 64 * len(trees)
    while size <= _MAX_WAITING_BYTES and count_fitting(trees, size, str) < len(trees):
        size *= 2
    return size


def _breadth_first(root: PathStats) -> list[PathStats]:
    all_stats = [root]
    for stats in all_stats:
        all_stats += stats.children()
    return all_stats


def _to_row(stats: PathStats) -> tuple[Any, ...]:
    objects = [
        (
            label,
            object_stats.count,
            object_stats.data_keys,
            None if object_stats.pooled else list(object_stats.fields),
        )
        for label, object_stats in (stats.objects or {}).items()
    ]
    scalars = stats.first_seen, stats.count, stats.flags, stats.example
    has_contents = stats.contents is not None
    added = has_contents, stats.array_lengths, stats.object_lengths, stats.varies
    return *scalars, stats.arrays, stats.length, stats.label_size, objects, *added


def _from_row(stats: PathStats, row: tuple[Any, ...]) -> None:
    stats.first_seen, stats.count, stats.flags, stats.example = row[:4]
    stats.arrays, stats.length, stats.label_size, objects = row[4:8]
    # Older pickles have shorter rows.
    has_contents, stats.array_lengths, stats.object_lengths = (*row, None, None, None)[8:11]
    stats.varies = row[11] if len(row) > 11 else True
    stats.contents = PathStats() if has_contents else None
    stats.elements = [
        PathStats() for _ in range(1 if stats.length == VARIABLE_LENGTH else stats.length)
    ]
    stats.objects = {} if objects else None
    for label, count, data_keys, keys in objects:
        fields = {key: PathStats() for key in keys or ()}
        pooled = PathStats() if keys is None else None
        stats.objects[label] = ObjectStats(count, data_keys, fields, pooled)  # type: ignore[index]


def column_stats(evidence: Evidence) -> ColumnStats:
    """Return the stats of the samples' root. Its methods lead to the paths below."""
    return ColumnStats(*evidence.uncollected_copy(), evidence.hints)


class ColumnStats:
    """What the values at one path show beyond their type, for choosing a table's columns.

    At a path without values, `count` is 0, `blank` is true and the other flags are false.
    """

    def __init__(self, stats: PathStats, collector: StatsCollector, hints: Sequence[Hint]) -> None:
        """The paths of `hints` are relative to this path."""
        collector.collect_level(stats)
        # The hints for this path, since a type does not show whether it was hinted or inferred.
        self.hinted = {word for hint in hints if not hint.steps for word in hint.words}
        self.count = stats.count
        if "embedded" in self.hinted:
            # A table has what the strings hold.
            stats = combined_stats(filter(None, [stats.contents]))
            collector.collect_level(stats)
        self._stats, self._collector = stats, collector
        self._hints = hints
        seen = collector.hint_checks.seen_under(self.hinted, stats.flags)
        self.example = stats.example
        self.blank = not seen & flags.ANY_KIND
        self.arrays = bool(seen & flags.ARRAY)
        self.scale = flags.scale_of(seen)
        self.floats = bool(seen & flags.FLOAT)
        self.decimals = bool(seen & flags.DECIMAL)
        self.past_2_53 = bool(seen & flags.PAST_2_53)
        self.past_int64 = bool(seen & flags.PAST_INT64)
        # The zone flags are valid only if every string is a date-time, or every one is a time.
        if seen & flags.NOT_DATETIME and seen & flags.NOT_TIME:
            seen = 0
        self.naive = bool(seen & flags.NAIVE)
        self.utc = bool(seen & flags.UTC)
        self.offsets = bool(seen & flags.OFFSET)

    @property
    def keys(self) -> list[str]:
        """The keys of the objects here, in the order first seen. Empty if they were too many."""
        firsts: dict[str, int] = {}
        for object_stats in self._object_stats:
            for key, field in object_stats.fields.items():
                firsts[key] = min(field.first_seen, firsts.get(key, field.first_seen))
        return sorted(firsts, key=firsts.__getitem__)

    @property
    def has_pooled_keys(self) -> bool:
        """Whether some objects had too many different keys to keep, so that `keys` lacks them."""
        return any(object_stats.pooled is not None for object_stats in self._object_stats)

    def field(self, key: str) -> ColumnStats:
        found = (
            object_stats.fields.get(key, object_stats.pooled) for object_stats in self._object_stats
        )
        return self._of([stats for stats in found if stats is not None], key)

    def values(self) -> ColumnStats:
        """The values under every key."""
        return self._of(
            [stats for object_stats in self._object_stats for stats in object_stats.children()]
        )

    def elements(self, index: int | None = None) -> ColumnStats:
        """Every element of the arrays here, or those at one position of a tuple."""
        elements = list(self._stats.elements)
        if index is None or self._stats.length == VARIABLE_LENGTH:
            return self._of(elements)
        return self._of(elements[index : index + 1])

    @cached_property
    def _object_stats(self) -> list[ObjectStats]:
        return list((self._stats.objects or {}).values())

    def _of(self, all_stats: list[PathStats], step: Step = WILDCARD) -> ColumnStats:
        hints = [rest for hint in self._hints for rest in hint.below(step)]
        return ColumnStats(combined_stats(all_stats), self._collector, hints)
