"""Neighbouring records in three forms that offer the same operations.

`IndexedRows` are the accelerator's, `TextRows` stand in for those where the spelling must be kept,
and `ValueRows` are trees from any format.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, repeat
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.formats.csv.conventions import Keys
from jsonvalue.pipeline.reshaping.picks import Steps, Template
from jsonvalue.pipeline.reshaping.text import ShadowedKey, join, split
from jsonvalue.reading.documents import load_checked
from jsonvalue.reading.plan import ReadPlan
from jsonvalue.value.tree import Tree
from jsonvalue.writing.fast_encoder import encode_plain_tree
from jsonvalue.writing.layout import encode_string

if TYPE_CHECKING:
    from jsonvalue.speedups._native import Document

# What `kinds_at` says of a record.
ABSENT, NULL, SCALAR, ARRAY, OBJECT = b"-ns[{"

MISSING = ...
_KINDS = {type(MISSING): ABSENT, type(None): NULL, list: ARRAY, dict: OBJECT}
_KINDS_OF_TEXT = {NULL: NULL, ARRAY: ARRAY, OBJECT: OBJECT}
# What a row of trees is taken to weigh. Rows share all but the objects around their element.
_ROW_SIZE = 256


class Exploded(NamedTuple):
    rows: Rows
    # For each row: the place of its record, and that of its element if it has one.
    places: Sequence[int]
    elements: Sequence[int | None]


class Rows(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def trees(self) -> list[Tree]: ...

    @abstractmethod
    def kinds_at(self, steps: Steps) -> bytes:
        """Return a byte for each record: ABSENT, NULL, SCALAR, ARRAY or OBJECT."""

    @abstractmethod
    def take(self, places: Sequence[int]) -> Rows:
        """Return the records at these places, which are in ascending order."""

    @abstractmethod
    def with_members(
        self, keys: Sequence[str], values: Sequence[Sequence[Tree]], at_end: bool = False
    ) -> Rows:
        """Add members, unless MISSING, to each record. One that is no object goes under `value`."""

    @abstractmethod
    def project(self, template: Template, fills_absent: bool = False) -> Rows:
        """Build an object from each record. What a record lacks is left out, or else is null."""

    @abstractmethod
    def explode(self, keys: Keys, objects_too: bool, size: int) -> Iterator[Exploded]:
        """Yield a row for each element at `keys`, about `size` bytes at a time.

        A member of an object becomes {"key": ..., "value": ...}, and an empty container null.
        """

    def text(self, place: int) -> bytes:
        """Return a record as JSON input spelled it. Trees have no text."""
        return b""


class ValueRows(Rows):
    def __init__(self, values: list[Any]) -> None:
        self._values = values

    def __len__(self) -> int:
        return len(self._values)

    def _like(self, values: list[Any]) -> Rows:
        return ValueRows(values)

    def _opened(self, values: list[Any]) -> list[Any]:
        """Return the values with each container as a dict or a list."""
        return values

    def trees(self) -> list[Tree]:
        return self._values

    def values_at(self, steps: Steps) -> list[Any]:
        values = self._values
        for step in steps:
            opened = self._opened(values)
            if isinstance(step, str):
                values = [v.get(step, MISSING) if type(v) is dict else MISSING for v in opened]
            else:
                values = [
                    v[step] if type(v) is list and -len(v) <= step < len(v) else MISSING
                    for v in opened
                ]
        return values

    def kinds_at(self, steps: Steps) -> bytes:
        return bytes(map(_KINDS.get, map(type, self.values_at(steps)), repeat(SCALAR)))

    def take(self, places: Sequence[int]) -> Rows:
        return self._like(list(map(self._values.__getitem__, places)))

    def with_members(
        self, keys: Sequence[str], values: Sequence[Sequence[Tree]], at_end: bool = False
    ) -> Rows:
        rows = []
        for new, old in zip(values, self._values, strict=True):
            added = {key: one for key, one in zip(keys, new, strict=True) if one is not MISSING}
            own = old if type(old) is dict else {"value": old}
            rows.append(own | added if at_end else added | own)
        return ValueRows(rows)

    def project(self, template: Template, fills_absent: bool = False) -> Rows:
        return self._like(self._objects(template, fills_absent))

    def _objects(self, template: Template, fills_absent: bool) -> list[Any]:
        keys, columns, has_gaps = [slot.key for slot in template], [], False
        for slot in template:
            if slot.source is None:
                column = [inner or MISSING for inner in self._objects(slot.inner, fills_absent)]
            else:
                column = self.values_at(slot.source)
            if MISSING in column:
                has_gaps = not fills_absent
                column = column if has_gaps else [None if v is MISSING else v for v in column]
            columns.append(column)
        rows = map(zip, repeat(keys), zip(*columns, strict=True))
        if has_gaps:
            return [{key: value for key, value in row if value is not MISSING} for row in rows]
        return list(map(dict, rows))

    def explode(self, keys: Keys, objects_too: bool, size: int) -> Iterator[Exploded]:
        rows = self._each_row(keys, objects_too)
        while some := list(islice(rows, self._rows_in(size))):
            values, places, elements = zip(*some, strict=True)
            yield Exploded(self._like(list(values)), places, elements)

    def _rows_in(self, size: int) -> int:
        return size // _ROW_SIZE

    def _each_row(self, keys: Keys, objects_too: bool) -> Iterator[tuple[Any, int, int | None]]:
        for place, record in enumerate(self._values):
            parents: list[tuple[Any, str]] = []
            (found,) = self._opened([record])
            for key in keys:
                parents.insert(0, (found, key))
                (found,) = self._opened([found.get(key) if type(found) is dict else None])
            if type(found) is dict and objects_too:
                merged = {k.key if type(k) is ShadowedKey else k: v for k, v in found.items()}
                found = [{"key": key, "value": value} for key, value in merged.items()]
            if type(found) is not list:
                yield record, place, None
                continue
            for element, row in enumerate(found) if found else [(None, None)]:
                for parent, key in parents:
                    row = {**parent, key: row}
                yield row, place, element


class TextRows(ValueRows):
    """Its values are JSON texts, or dicts that hold such values."""

    def __init__(self, values: list[Any], plan: ReadPlan) -> None:
        super().__init__(values)
        self._plan = plan
        # Each path goes through the records again, and rows share their containers.
        self._split: Callable[[bytes], Any] = lru_cache(maxsize=None)(split)

    def _like(self, values: list[Any]) -> Rows:
        return TextRows(values, self._plan)

    def _opened(self, values: list[Any]) -> list[Any]:
        return [self._split(value) if type(value) is bytes else value for value in values]

    def text(self, place: int) -> bytes:
        return join(self._values[place])

    def trees(self) -> list[Tree]:
        return [load_checked(self._plan, join(value), False) for value in self._values]

    def kinds_at(self, steps: Steps) -> bytes:
        return bytes(
            _KINDS_OF_TEXT.get(v[0], SCALAR) if type(v) is bytes else _KINDS.get(type(v), SCALAR)
            for v in self.values_at(steps)
        )

    def with_members(
        self, keys: Sequence[str], values: Sequence[Sequence[Tree]], at_end: bool = False
    ) -> Rows:
        return _with_members(self, keys, values, at_end, self._plan)

    def _rows_in(self, size: int) -> int:
        largest = max(len(join(value)) for value in self._values)
        return max(size // max(largest, _ROW_SIZE), 1)


class IndexedRows(Rows):
    def __init__(self, run: Document, plan: ReadPlan) -> None:
        self.run = run
        self._plan = plan

    def __len__(self) -> int:
        return len(self.run)

    def text(self, place: int) -> bytes:
        return self.run.text(place)

    def trees(self) -> list[Tree]:
        return self.run.trees()

    def kinds_at(self, steps: Steps) -> bytes:
        return self.run.kinds_at(steps)

    def take(self, places: Sequence[int]) -> Rows:
        return IndexedRows(self.run.take(tuple(places)), self._plan)

    def with_members(
        self, keys: Sequence[str], values: Sequence[Sequence[Tree]], at_end: bool = False
    ) -> Rows:
        return _with_members(self, keys, values, at_end, self._plan)

    def project(self, template: Template, fills_absent: bool = False) -> Rows:
        run = self.run.project(template, fills_absent)
        if run is NotImplemented:
            texts = list(map(self.text, range(len(self))))
            return TextRows(texts, self._plan).project(template, fills_absent)
        return IndexedRows(run, self._plan)

    def explode(self, keys: Keys, objects_too: bool, size: int) -> Iterator[Exploded]:
        start = 0, 0
        while start[0] < len(self):
            run, places, elements, start = self.run.explode(keys, objects_too, start, size)
            yield Exploded(IndexedRows(run, self._plan), places, elements)


def rows_of_texts(texts: list[bytes], plan: ReadPlan) -> Rows:
    """The texts are valid JSON, without comments."""
    run = plan.indexes and plan.index_elements(b"[%b]" % b",".join(texts), len(texts))
    return IndexedRows(run, plan) if run else TextRows(texts, plan)


def _with_members(
    rows: Rows, keys: Sequence[str], values: Sequence[Sequence[Tree]], at_end: bool, plan: ReadPlan
) -> Rows:
    labels, texts = [encode_string(key) + b":" for key in keys], []
    for place, new in enumerate(values):
        pairs = zip(labels, new, strict=True)
        members = [label + _scalar_text(value) for label, value in pairs if value is not MISSING]
        old = rows.text(place)
        if rest := old[1:-1].strip() if old[0] == OBJECT else b'"value":' + old:
            members.insert(0 if at_end else len(members), rest)
        texts.append(b"{%b}" % b",".join(members))
    return rows_of_texts(texts, plan)


def _scalar_text(value: Tree) -> bytes:
    return encode_string(value) if type(value) is str else encode_plain_tree(value)
