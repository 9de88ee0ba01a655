"""Statistics for each path in the samples, and the collector that fills them in.

Values are processed as columns, one path at a time, so that most loops run in C. Objects are
grouped by their label, which is the values of their likely tag keys, to find tagged unions later.

To bound memory, three details are dropped once a count of distinct things passes its limit: the
positions in arrays, the labels of objects, and their keys. Such a count only grows, so the result
does not depend on the order of the samples.
"""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from operator import itemgetter
from typing import Any, TypeAlias

from jsonvalue.schema.hints import Hint
from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.flags import ARRAY, DECIMAL, INT, NO_FORMAT, NULL, OBJECT, STRING
from jsonvalue.schema.infer.hint_checks import HintChecks
from jsonvalue.schema.model import Tag
from jsonvalue.schema.naming import is_data_key, tag_rank
from jsonvalue.schema.usage import Lengths, widened
from jsonvalue.value.tree import CONTAINERS, Tree

# The likely tags of an object, as pairs of key and value.
TagLabel: TypeAlias = tuple[tuple[str, Tag], ...]
ValueColumn: TypeAlias = Sequence[Tree]
Objects: TypeAlias = Sequence[dict[str, Tree]]
ColumnsByKey: TypeAlias = Mapping[str, ValueColumn]


MAX_LABEL_SIZE = 3
VARIABLE_LENGTH = -1
MAX_TUPLE_LENGTH = 20
MAX_LABELS = 256
MAX_KEYS = 4096
MAX_HINTED_KEYS = 65_536

_MAX_DATA_KEYS = 256
MAX_TAG_LENGTH = 100
_INTEGER_TAG_LIMIT = 10**9
_TAG_TYPES = frozenset((str, int))
EXAMPLE_LENGTH = 80
_SCALARS = flags.BOOL | flags.NUMBER | STRING


@dataclasses.dataclass(slots=True, eq=False, repr=False)
class PathStats:
    """What was seen at one path in the samples.

    `count` is the number of values, and `arrays` the number that were arrays. While all arrays have
    the same short `length`, `elements` has stats for each position; after that it has one for all.
    `first_seen` orders the fields of an object. `array_lengths` and `object_lengths` are the least
    and the most members that one had. Under an "embedded" hint, `contents` has the stats of the
    JSON that the strings hold. `varies` says that some scalar differs from the `example`.

    `values`, and `parts` (other stats to merge in), are pending until `StatsCollector` collects
    them.
    """

    # The accelerator passes these in order, up to `objects`.
    first_seen: int = 0
    count: int = 0
    flags: int = 0
    example: Tree = None
    varies: bool = False
    arrays: int = 0
    length: int = 0
    label_size: int = MAX_LABEL_SIZE
    array_lengths: Lengths = None
    object_lengths: Lengths = None
    elements: Sequence[PathStats] = ()
    objects: dict[TagLabel, ObjectStats] | None = None
    contents: PathStats | None = None
    values: ValueColumn | None = None
    parts: list[PathStats] | None = None

    def add_values(self, values: ValueColumn) -> None:
        self.values = values if self.values is None else [*self.values, *values]

    def add_part(self, part: PathStats) -> None:
        if self.parts is None:
            self.parts = []
        self.parts.append(part)

    def children(self) -> list[PathStats]:
        found = list(self.elements)
        for object_stats in self.objects.values() if self.objects else ():
            found += object_stats.children()
        return found if self.contents is None else [*found, self.contents]


@dataclasses.dataclass(slots=True, eq=False, repr=False)
class ObjectStats:
    """The objects with one label. If they have too many keys, `pooled` replaces `fields`."""

    # How many objects there were, and how many of their keys look like data.
    count: int = 0
    data_keys: int = 0
    fields: dict[str, PathStats] = dataclasses.field(default_factory=dict)
    pooled: PathStats | None = None

    def children(self) -> Collection[PathStats]:
        return self.fields.values() if self.pooled is None else (self.pooled,)

    def pool_keys(self) -> PathStats:
        if self.pooled is None:
            self.pooled = combined_stats(self.fields.values())
            self.fields = {}
        return self.pooled


def combined_stats(parts: Iterable[PathStats]) -> PathStats:
    """Return new stats that will be the sum of these, once they are collected."""
    return PathStats(parts=list(parts))


def one_array(elements: Sequence[PathStats], length: int, size: int) -> PathStats:
    """Return the stats of a single array of `size` elements."""
    sizes = size, size
    return PathStats(0, 1, ARRAY, arrays=1, length=length, array_lengths=sizes, elements=elements)


class StatsCollector:
    """Collects one batch of samples into stats. Their keys are numbered from `key_counter`."""

    def __init__(
        self, hints: Sequence[Hint], trees: Sequence[Tree] = (), key_counter: int = 0
    ) -> None:
        self.hint_checks = HintChecks(hints)
        self.key_counter = key_counter
        self.tags = {hint.tag for hint in hints if hint.tag is not None}
        has_record_hint = any("record" in hint.words for hint in hints)
        self.max_labels = MAX_LABELS
        self.max_keys = MAX_HINTED_KEYS if has_record_hint else MAX_KEYS
        self.max_data_keys = MAX_HINTED_KEYS if has_record_hint else _MAX_DATA_KEYS
        self._trees = trees
        self._positions: dict[int, int] = {}

    def collect_all(self, root: PathStats) -> None:
        """Collect what is pending at a path and at every path under it."""
        pending = [root]
        while pending:
            stats = pending.pop()
            self.collect_level(stats)
            if stats.flags & (ARRAY | OBJECT) or stats.contents:
                pending += [child for child in stats.children() if child.values or child.parts]

    def collect_level(self, stats: PathStats) -> None:
        """Collect what is pending at one path. Nested values become pending at its children."""
        values = stats.values
        if stats.parts:
            values = [*self._merge_parts(stats), *(values or ())]
        stats.values = stats.parts = None
        if values:
            self._collect_values(stats, values)

    def _merge_parts(self, stats: PathStats) -> list[Tree]:
        """Merge the parts in without changing them, and return their pending values."""
        values: list[Tree] = []
        pending = list(reversed(stats.parts or ()))
        while pending:
            part = pending.pop()
            if part.parts:
                pending += reversed(part.parts)
            if part.values:
                values += part.values
            if not part.count:
                continue
            stats.count += part.count
            stats.flags |= part.flags
            stats.varies |= part.varies or examples_differ(stats.example, part.example)
            if stats.example is None:
                stats.example = part.example
            if part.contents:
                stats.contents = stats.contents or PathStats()
                stats.contents.add_part(part.contents)
            if part.arrays:
                stats.array_lengths = widened(stats.array_lengths, part.array_lengths)
                _note_length(stats, part.length, part.arrays)
                targets = (
                    repeat(stats.elements[0]) if stats.length == VARIABLE_LENGTH else stats.elements
                )
                for target, element in zip(targets, part.elements, strict=False):
                    target.add_part(element)
            if part.objects:
                stats.object_lengths = widened(stats.object_lengths, part.object_lengths)
                self._shorten_labels(stats, part.objects, part.label_size)
                for label, object_stats in part.objects.items():
                    self._merge_objects(_stats_for_label(stats, label), object_stats)
        return values

    def _collect_values(self, stats: PathStats, values: ValueColumn) -> None:
        stats.count += len(values)
        for kind, column in split_by_kind(values):
            stats.flags |= kind
            if kind == OBJECT:
                self._collect_objects(stats, column)
            elif kind == ARRAY:
                _collect_arrays(stats, column)
            elif kind != NULL:
                self._collect_scalars(stats, kind, column)
        if stats.flags & _SCALARS and not stats.varies:
            examples = _examples_in(values)
            if stats.example is None:
                stats.example = next(examples, None)
            stats.varies = any(examples_differ(stats.example, other) for other in examples)

    def _collect_scalars(self, stats: PathStats, kind: int, column: ValueColumn) -> None:
        if kind == STRING:
            if stats.flags & NO_FORMAT != NO_FORMAT:
                stats.flags |= flags.of_strings(column, stats.flags)
            self._collect_contents(stats, column)
        elif kind == INT:
            stats.flags |= flags.of_integers(column)
        elif kind == DECIMAL:
            stats.flags |= flags.of_decimals(column)
        if self.hint_checks.is_needed:
            stats.flags |= self.hint_checks.run(kind, column, stats.flags)

    def _collect_contents(self, stats: PathStats, strings: Sequence[str]) -> None:
        found, trees = self.hint_checks.contents(strings, stats.flags)
        stats.flags |= found
        if trees:
            stats.contents = stats.contents or PathStats()
            stats.contents.add_values(trees)
            # Kept alive, since their objects are numbered by id.
            self._trees = [*self._trees, trees]
            if self._positions:
                positions, self.key_counter = number_in_text_order(trees, self.key_counter)
                self._positions |= positions

    def _collect_objects(self, stats: PathStats, objects: Objects) -> None:
        lengths = set(map(len, objects))
        stats.object_lengths = widened(stats.object_lengths, (min(lengths), max(lengths)))
        columns = split_by_key(objects)
        groups = split_by_label(objects, columns, self.tags, MAX_LABEL_SIZE)
        size = self._shorten_labels(stats, groups, MAX_LABEL_SIZE)
        if len(groups) > 1 and any(len(label) > size for label in groups):
            groups = split_by_label(objects, columns, self.tags, size)
        for label, group in groups.items():
            object_stats = _stats_for_label(stats, label)
            own = columns if len(groups) == 1 else split_by_key(group)
            object_stats.count += len(group)
            new = self._new_keys(object_stats, own)
            if object_stats.pooled is not None:
                object_stats.pooled.add_values(list(chain.from_iterable(map(dict.values, group))))
                continue
            if new:
                self._add_fields(object_stats, new, group)
            fields = object_stats.fields
            for key, column in own.items():
                fields[key].add_values(column)

    def _shorten_labels(self, stats: PathStats, labels: Collection[TagLabel], size: int) -> int:
        """Shorten a path's labels until the new ones fit the limit too. Return their length."""
        by_label = stats.objects or {}
        size = min(size, stats.label_size)
        if len(by_label) + len(labels) > self.max_labels:
            while len({label[:size] for label in chain(by_label, labels)}) > self.max_labels:
                size -= 1
        if size < stats.label_size:
            stats.label_size, stats.objects = size, None
            for label, object_stats in by_label.items():
                self._merge_objects(_stats_for_label(stats, label), object_stats)
        return size

    def _new_keys(self, object_stats: ObjectStats, keys: Collection[str]) -> list[str]:
        """Return the keys not seen before. If there are now too many, pool all the keys."""
        fields = object_stats.fields
        if object_stats.pooled is not None:
            return []
        new = [key for key in keys if key not in fields]
        total = len(fields) + len(new)
        if new and total > self.max_data_keys:
            # Testing keys is slow, so start only once there are enough to pass the limit.
            unchecked = new if len(fields) > self.max_data_keys else chain(fields, new)
            if total <= self.max_keys:
                object_stats.data_keys += sum(1 for _ in filter(is_data_key, unchecked))
            if total > self.max_keys or object_stats.data_keys > self.max_data_keys:
                object_stats.pool_keys()
        return new

    def _merge_objects(self, object_stats: ObjectStats, other: ObjectStats) -> None:
        object_stats.count += other.count
        self._new_keys(object_stats, other.fields)
        if object_stats.pooled is not None or other.pooled is not None:
            for part in other.children():
                object_stats.pool_keys().add_part(part)
            return
        for key, part in other.fields.items():
            field = object_stats.fields.get(key)
            if field is None:
                field = object_stats.fields[key] = PathStats(part.first_seen)
            elif part.first_seen < field.first_seen:
                field.first_seen = part.first_seen
            field.add_part(part)

    def _add_fields(self, object_stats: ObjectStats, keys: list[str], objects: Objects) -> None:
        """Add stats for new keys, each numbered by where it first appears in the text."""
        if not self._positions:
            # Splitting into columns loses the order of the objects in the text.
            self._positions, self.key_counter = number_in_text_order(self._trees, self.key_counter)
        positions = self._positions
        missing = set(keys)
        for item in sorted(objects, key=lambda item: positions[id(item)]):
            if missing.isdisjoint(item):
                continue
            for first, key in enumerate(item, positions[id(item)]):
                if key in missing:
                    missing.remove(key)
                    object_stats.fields[key] = PathStats(first)
            if not missing:
                return


def _stats_for_label(stats: PathStats, label: TagLabel) -> ObjectStats:
    if stats.objects is None:
        stats.objects = {}
    label = label[: stats.label_size]
    object_stats = stats.objects.get(label)
    if object_stats is None:
        object_stats = stats.objects[label] = ObjectStats()
    return object_stats


def _collect_arrays(stats: PathStats, arrays: Sequence[list[Tree]]) -> None:
    lengths = set(map(len, arrays))
    least, most = min(lengths), max(lengths)
    stats.array_lengths = widened(stats.array_lengths, (least, most))
    _note_length(stats, most if least == most <= MAX_TUPLE_LENGTH else VARIABLE_LENGTH, len(arrays))
    if stats.length == VARIABLE_LENGTH:
        stats.elements[0].add_values(list(chain.from_iterable(arrays)))
    else:
        for index, element in enumerate(stats.elements):
            element.add_values(list(map(itemgetter(index), arrays)))


def _note_length(stats: PathStats, length: int, arrays: int) -> None:
    if not stats.arrays:
        stats.length = length
        stats.elements = [PathStats() for _ in range(1 if length == VARIABLE_LENGTH else length)]
    elif stats.length not in (length, VARIABLE_LENGTH):
        stats.length = VARIABLE_LENGTH
        stats.elements = [combined_stats(stats.elements)]
    stats.arrays += arrays


def split_by_kind(values: ValueColumn) -> list[tuple[int, ValueColumn]]:
    """Split values by Python type. Each column comes with the flag for its type."""
    types = set(map(type, values))
    return [
        (flags.OF_TYPE[one], values if len(types) == 1 else [v for v in values if type(v) is one])
        for one in types
    ]


def split_by_key(objects: Objects) -> ColumnsByKey:
    """Return the column of values under each key."""
    columns: dict[str, list[Tree]] = defaultdict(list)
    for item in objects:
        for key, value in item.items():
            columns[key].append(value)
    return columns


def split_by_label(
    objects: Objects, columns: ColumnsByKey, hinted: set[str], size: int
) -> Mapping[TagLabel, Objects]:
    """Group objects by the values of their `size` likeliest tag keys, `hinted` keys first.

    Strings come before integers, which may be ids: a label is shortened from its end.
    """
    keys = [*filter(tag_rank, columns)]
    if hinted:
        keys = [*{*keys, *hinted.intersection(columns)}]
    keys = [key for key in keys if not _TAG_TYPES.isdisjoint(map(type, columns[key]))]
    if not keys:
        return {(): objects}
    keys.sort(key=lambda key: (key not in hinted, tag_rank(key), key))
    tags = [
        [
            tag
            if (type(tag) is str and len(tag) <= MAX_TAG_LENGTH)
            or (type(tag) is int and abs(tag) < _INTEGER_TAG_LIMIT)
            else None
            for tag in map(dict.get, objects, repeat(key))
        ]
        for key in keys
    ]
    groups: dict[TagLabel, list[Tree]] = {}
    by_row: dict[tuple[Any, ...], list[Tree]] = {}
    for row, item in zip(zip(*tags, strict=True), objects, strict=True):
        group = by_row.get(row)
        if group is None:
            label = [pair for pair in zip(keys, row, strict=True) if pair[1] is not None]
            label.sort(key=lambda pair: (pair[0] not in hinted, type(pair[1]) is int))
            group = by_row[row] = groups.setdefault(tuple(label[:size]), [])
        group.append(item)
    return groups


def number_in_text_order(trees: Sequence[Tree], key_counter: int) -> tuple[dict[int, int], int]:
    """Map each object's id to the number of its first key. Also return the next free number."""
    positions: dict[int, int] = {}
    pending = [tree for tree in reversed(trees) if type(tree) in CONTAINERS]
    while pending:
        inside = pending.pop()
        if type(inside) is dict:
            positions.setdefault(id(inside), key_counter)
            key_counter += len(inside)
            inside = inside.values()
        for item in reversed(inside):
            if type(item) in CONTAINERS:
                pending.append(item)
    return positions, key_counter


def _examples_in(values: ValueColumn) -> Iterator[Tree]:
    for value in values:
        if value is not None and value != "" and type(value) not in CONTAINERS:
            yield value[:EXAMPLE_LENGTH] if type(value) is str else value


def examples_differ(one: Tree, other: Tree) -> bool:
    """Say whether two paths' examples differ. None is no example, and one NaN is like another."""
    return one != other and one is not None and other is not None and (one == one or other == other)
