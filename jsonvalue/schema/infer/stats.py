"""The tree that evidence is kept in, and the one step that fills a level of it.

Values arrive as columns, so most of the work is done by C loops. Three things are given up to bound
memory: the positions of arrays, the labels of objects, and their keys. Each goes when a count of
distinct things passes a limit. Such a count only grows, so the order of arrival cannot matter.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, repeat
from operator import countOf, itemgetter
from types import NoneType
from typing import Any, TypeAlias

from jsonvalue.schema.hints import Hint
from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.flags import ARRAY, DECIMAL, INT, NULL, OBJECT, PLAIN_TEXT, STRING
from jsonvalue.schema.naming import is_data, tag_rank
from jsonvalue.value.tree import CONTAINERS, Tree

VARIED = -1
MAX_TUPLE = 20
MAX_LABELS = 256
MAX_KEYS = 4096
MAX_HINTED_KEYS = 65_536

_MAX_DATA_KEYS = 256


class Place:
    """All that was seen at one place in the samples.

    `values` and `parts` (other places) wait to be taken in by `Intake.settle`. While every array
    has one short `length`, `elements` has a place for each position; after that it has one for all.
    `first` orders the fields of an object as they were first seen.
    """

    __slots__ = (
        "arrays",
        "count",
        "elements",
        "example",
        "first",
        "flags",
        "label_size",
        "length",
        "parts",
        "shapes",
        "values",
    )

    def __init__(self, first: int = 0) -> None:
        self.first = first
        self.count = self.flags = self.arrays = self.length = 0
        self.label_size = LONGEST_LABEL
        self.example: Tree = None
        self.elements: Sequence[Place] = ()
        self.shapes: dict[Label, Shape] | None = None
        self.values: Column | None = None
        self.parts: list[Place] | None = None

    def give(self, values: Column) -> None:
        self.values = values if self.values is None else [*self.values, *values]

    def include(self, part: Place) -> None:
        if self.parts is None:
            self.parts = []
        self.parts.append(part)

    def children(self) -> list[Place]:
        found = list(self.elements)
        for shape in self.shapes.values() if self.shapes else ():
            found += shape.children()
        return found


class Shape:
    """The objects of one label. If they have too many keys, `rest` stands for all the values."""

    __slots__ = ("count", "data_keys", "fields", "rest")

    def __init__(self) -> None:
        self.count = self.data_keys = 0
        self.fields: dict[str, Place] = {}
        self.rest: Place | None = None

    def children(self) -> Collection[Place]:
        return self.fields.values() if self.rest is None else (self.rest,)

    def forget_keys(self) -> Place:
        if self.rest is None:
            self.rest = union_of(self.fields.values())
            self.fields = {}
        return self.rest


def union_of(parts: Iterable[Place]) -> Place:
    """Return a new place that will hold what these hold, once it is settled."""
    place = Place()
    place.parts = list(parts)
    return place


class Intake:
    """Takes one run of samples into places. `clock` is where the order of their keys starts."""

    def __init__(self, hints: Sequence[Hint], trees: Sequence[Tree] = (), clock: int = 0) -> None:
        self.claims = flags.Claims(hints)
        self.clock = clock
        # How many places were settled, and roughly how much memory their values took.
        self.steps = self.weight = 0
        self._tags = {hint.tag for hint in hints if hint.tag is not None}
        wide = any("record" in hint.words for hint in hints)
        self._max_keys = MAX_HINTED_KEYS if wide else MAX_KEYS
        self._max_data_keys = MAX_HINTED_KEYS if wide else _MAX_DATA_KEYS
        self._trees = trees
        self._positions: dict[int, int] = {}

    def drain(self, root: Place) -> None:
        """Settle a place and everything under it."""
        pending = [root]
        while pending:
            place = pending.pop()
            self.settle(place)
            if place.flags & (ARRAY | OBJECT):
                pending += [child for child in place.children() if child.values or child.parts]

    def settle(self, place: Place) -> None:
        """Take in what waits at a place, and leave what lies deeper waiting at its children."""
        values = place.values
        if place.parts:
            values = [*self._take_parts(place), *(values or ())]
        place.values = place.parts = None
        if values:
            self._take_values(place, values)

    def _take_parts(self, place: Place) -> list[Tree]:
        """Merge the parts, which are only read. Return the values that wait in them."""
        values: list[Tree] = []
        pending = list(reversed(place.parts or ()))
        while pending:
            part = pending.pop()
            if part.parts:
                pending += reversed(part.parts)
            if part.values:
                values += part.values
            if not part.count:
                continue
            place.count += part.count
            place.flags |= part.flags
            if place.example is None:
                place.example = part.example
            if part.arrays:
                _take_length(place, part.length, part.arrays)
                targets = repeat(place.elements[0]) if place.length == VARIED else place.elements
                for target, element in zip(targets, part.elements, strict=False):
                    target.include(element)
            if part.shapes:
                self._fit_labels(place, part.shapes, part.label_size)
                for label, shape in part.shapes.items():
                    self._merge_shape(_shape_of(place, label), shape)
        return values

    def _take_values(self, place: Place, values: Column) -> None:
        place.count += len(values)
        self.steps += 1
        self.weight += len(values)
        for kind, column in by_kind(values):
            place.flags |= kind
            if kind == OBJECT:
                self._take_objects(place, column)
            elif kind == ARRAY:
                _take_arrays(place, column)
            elif kind != NULL:
                self._take_scalars(place, kind, column)
                if place.example is None:
                    place.example = example_of(values)

    def _take_scalars(self, place: Place, kind: int, column: Column) -> None:
        if kind == STRING:
            self.weight += len(column[0]) * len(column) >> 6
            if place.flags & PLAIN_TEXT != PLAIN_TEXT:
                place.flags |= flags.of_strings(column, place.flags)
        elif kind == INT:
            place.flags |= flags.of_integers(column)
        elif kind == DECIMAL:
            place.flags |= flags.of_decimals(column)
        if self.claims.checks:
            place.flags |= self.claims.test(kind, column, place.flags)

    def _take_objects(self, place: Place, objects: Objects) -> None:
        columns = by_key(objects)
        groups = by_label(objects, columns, self._tags, LONGEST_LABEL)
        size = self._fit_labels(place, groups, LONGEST_LABEL)
        if len(groups) > 1 and any(len(label) > size for label in groups):
            groups = by_label(objects, columns, self._tags, size)
        for label, group in groups.items():
            shape = _shape_of(place, label)
            own = columns if len(groups) == 1 else by_key(group)
            shape.count += len(group)
            new = self._admit(shape, own)
            if shape.rest is not None:
                shape.rest.give(list(chain.from_iterable(map(dict.values, group))))
                continue
            if new:
                self._add_fields(shape, new, group)
            fields = shape.fields
            for key, column in own.items():
                fields[key].give(column)

    def _fit_labels(self, place: Place, labels: Collection[Label], size: int) -> int:
        """Shorten a place's labels until these too have room. Return the length that is kept."""
        shapes = place.shapes or {}
        size = min(size, place.label_size)
        if len(shapes) + len(labels) > MAX_LABELS:
            while len({label[:size] for label in chain(shapes, labels)}) > MAX_LABELS:
                size -= 1
        if size < place.label_size:
            place.label_size, place.shapes = size, None
            for label, shape in shapes.items():
                self._merge_shape(_shape_of(place, label), shape)
        return size

    def _admit(self, shape: Shape, keys: Collection[str]) -> list[str]:
        """Return the keys that are new to a shape. If they are too many, it forgets its keys."""
        fields = shape.fields
        if shape.rest is not None:
            return []
        new = [key for key in keys if key not in fields]
        total = len(fields) + len(new)
        if new and total > self._max_data_keys:
            # Keys are looked at only from the moment when there are enough to matter.
            unseen = new if len(fields) > self._max_data_keys else chain(fields, new)
            if total <= self._max_keys:
                shape.data_keys += sum(1 for _ in filter(is_data, unseen))
            if total > self._max_keys or shape.data_keys > self._max_data_keys:
                shape.forget_keys()
        return new

    def _merge_shape(self, shape: Shape, other: Shape) -> None:
        shape.count += other.count
        self._admit(shape, other.fields)
        if shape.rest is not None or other.rest is not None:
            for part in other.children():
                shape.forget_keys().include(part)
            return
        for key, part in other.fields.items():
            field = shape.fields.get(key)
            if field is None:
                field = shape.fields[key] = Place(part.first)
            elif part.first < field.first:
                field.first = part.first
            field.include(part)

    def _add_fields(self, shape: Shape, keys: list[str], objects: Objects) -> None:
        if not self._positions:
            # Columns do not tell which of two objects came first.
            self._positions, self.clock = number_objects(self._trees, self.clock)
        positions = self._positions
        missing = set(keys)
        for item in sorted(objects, key=lambda item: positions[id(item)]):
            if missing.isdisjoint(item):
                continue
            for first, key in enumerate(item, positions[id(item)]):
                if key in missing:
                    missing.remove(key)
                    shape.fields[key] = Place(first)
            if not missing:
                return


def _shape_of(place: Place, label: Label) -> Shape:
    if place.shapes is None:
        place.shapes = {}
    label = label[: place.label_size]
    shape = place.shapes.get(label)
    if shape is None:
        shape = place.shapes[label] = Shape()
    return shape


def _take_arrays(place: Place, arrays: Sequence[list[Tree]]) -> None:
    length = VARIED
    if place.length != VARIED and len(lengths := set(map(len, arrays))) == 1:
        length = lengths.pop()
    _take_length(place, length if length <= MAX_TUPLE else VARIED, len(arrays))
    if place.length == VARIED:
        place.elements[0].give(list(chain.from_iterable(arrays)))
    else:
        for index, element in enumerate(place.elements):
            element.give(list(map(itemgetter(index), arrays)))


def _take_length(place: Place, length: int, arrays: int) -> None:
    if not place.arrays:
        place.length = length
        place.elements = [Place() for _ in range(1 if length == VARIED else length)]
    elif place.length not in (length, VARIED):
        place.length = VARIED
        place.elements = [union_of(place.elements)]
    place.arrays += arrays


# The likely tags of an object, as pairs of key and value.
Label: TypeAlias = tuple[tuple[str, str], ...]
Column: TypeAlias = Sequence[Tree]
Objects: TypeAlias = Sequence[dict[str, Tree]]
Columns: TypeAlias = Mapping[str, Column]

LONGEST_LABEL = 3

_MAX_TAG_LENGTH = 100
_EXAMPLE_LENGTH = 80
_LONG_TEXT = 200


def by_kind(values: Column) -> list[tuple[int, Column]]:
    first = type(values[0])
    if first is str and len(values[0]) < _LONG_TEXT:
        # Joining is the quickest way to learn that all are strings.
        try:
            "".join(values)
        except TypeError:
            pass
        else:
            return [(STRING, values)]
    elif countOf(map(type, values), first) == len(values):
        return [(flags.OF_TYPE[first], values)]
    types = set(map(type, values))
    if len(types) == 2 and NoneType in types:
        (only,) = types - {NoneType}
        return [(NULL, ()), (flags.OF_TYPE[only], [v for v in values if v is not None])]
    return [(flags.OF_TYPE[one], [v for v in values if type(v) is one]) for one in types]


def by_key(objects: Objects) -> Columns:
    keys = objects[0]
    if len(keys) > 1 and len(objects) > 1 and sum(map(len, objects)) == len(keys) * len(objects):
        # If each object has the first one's keys, the total leaves room for no other.
        try:
            rows = map(itemgetter(*keys), objects)
            return dict(zip(keys, zip(*rows, strict=False), strict=False))
        except KeyError:
            pass
    columns: dict[str, list[Tree]] = defaultdict(list)
    for item in objects:
        for key, value in item.items():
            columns[key].append(value)
    return columns


def by_label(
    objects: Objects, columns: Columns, hinted: set[str], size: int
) -> Mapping[Label, Objects]:
    """Group objects by their likeliest tags, `size` at most. The `hinted` keys go first."""
    keys = [*filter(tag_rank, columns)]
    if hinted:
        keys = [*{*keys, *hinted.intersection(columns)}]
    keys = [key for key in keys if str in map(type, columns[key])]
    if not keys:
        return {(): objects}
    keys.sort(key=lambda key: (key not in hinted, tag_rank(key), key))
    size = min(size, LONGEST_LABEL if hinted else LONGEST_LABEL - 1)
    tags = [
        [
            tag if type(tag) is str and len(tag) <= _MAX_TAG_LENGTH else None
            for tag in map(dict.get, objects, repeat(key))
        ]
        for key in keys
    ]
    groups: dict[Label, list[Tree]] = {}
    by_row: dict[tuple[Any, ...], list[Tree]] = {}
    for row, item in zip(zip(*tags, strict=True), objects, strict=True):
        group = by_row.get(row)
        if group is None:
            label = [pair for pair in zip(keys, row, strict=True) if pair[1] is not None]
            group = by_row[row] = groups.setdefault(tuple(label[:size]), [])
        group.append(item)
    return groups


def number_objects(trees: Sequence[Tree], clock: int) -> tuple[dict[int, int], int]:
    """Number the objects in the order of the text, by id, with a tick for each of their keys."""
    positions: dict[int, int] = {}
    pending = [tree for tree in reversed(trees) if type(tree) in CONTAINERS]
    while pending:
        inside = pending.pop()
        if type(inside) is dict:
            positions.setdefault(id(inside), clock)
            clock += len(inside)
            inside = inside.values()
        for item in reversed(inside):
            if type(item) in CONTAINERS:
                pending.append(item)
    return positions, clock


def example_of(values: Column) -> Tree:
    for value in values:
        if value is not None and value != "" and type(value) not in CONTAINERS:
            return value[:_EXAMPLE_LENGTH] if type(value) is str else value
    return None
