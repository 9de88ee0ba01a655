"""Runs: neighbouring JSON values as text. `TextRun` stands in for the accelerator's `Document`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from jsonvalue.formats.json_text import join, key_of, split, text_at
from jsonvalue.options import ReaderOptions
from jsonvalue.path import Key
from jsonvalue.reading.documents import load_checked
from jsonvalue.reading.plan import ReadPlan, read_plan
from jsonvalue.value.tree import Tree

if TYPE_CHECKING:
    from jsonvalue.speedups._native import Document

Run: TypeAlias = "Document | TextRun"

# What `kinds_at` says of a value.
ABSENT, NULL, SCALAR, ARRAY, OBJECT = b"-ns[{"
# Templates and explosions follow a path by recursion.
MAX_STEPS = 100


class Slot(NamedTuple):
    """A member of a new object: either the value at `source`, or an object of `inner`."""

    key: str
    key_text: bytes
    source: tuple[Key, ...] | None
    inner: Template


Template: TypeAlias = tuple[Slot, ...]


@lru_cache(maxsize=16)
def run_plan(options: ReaderOptions) -> ReadPlan:
    """Return the plan for text that a reader has accepted under these options, or has made."""
    # Operations may put a record further down.
    depth = options.max_depth + MAX_STEPS
    return read_plan(ReaderOptions(numbers=options.numbers, engine=options.engine, max_depth=depth))


def run_of(texts: list[bytes], plan: ReadPlan) -> Run:
    """The texts are valid JSON, with no comments and no space around them. `plan`: `run_plan`."""
    run = plan.indexes and plan.index_elements(b"[%b]" % b",".join(texts), len(texts))
    return run or TextRun(texts, plan)


def run_of_array(array: bytes, count: int, plan: ReadPlan) -> Run:
    """Do the same for the `count` elements of an array."""
    return (plan.indexes and plan.index_elements(array, count)) or TextRun(split(array), plan)


def texts_of(run: Run) -> list[bytes]:
    return list(map(run.text, range(len(run))))


class TextRun:
    """It has the methods of `Document` that the pipeline uses. Nothing is respelled."""

    def __init__(self, texts: list[bytes], plan: ReadPlan, trees: list[Tree] | None = None) -> None:
        self._texts, self._plan, self._trees = texts, plan, trees
        # Each path goes through the values again, and exploded rows share their containers.
        self._split = cache(split)

    def __len__(self) -> int:
        return len(self._texts)

    def text(self, place: int, /) -> bytes:
        return self._texts[place]

    def tree(self, place: int, /) -> Tree:
        return self.trees()[place]

    def trees(self) -> list[Tree]:
        """They are shared, and must not be changed."""
        if self._trees is None:
            self._trees = [load_checked(self._plan, text, False) for text in self._texts]
        return self._trees

    def kinds_at(self, steps: tuple[Key, ...], /) -> bytes:
        """Return a byte for each value: ABSENT, NULL, SCALAR, ARRAY or OBJECT."""
        found = (text_at(text, steps, self._split) for text in self._texts)
        return bytes(ABSENT if not t else t[0] if t[0] in b"n[{" else SCALAR for t in found)

    def take(self, places: tuple[int, ...], /) -> TextRun:
        """Return the values at these places, which ascend."""
        trees = self._trees and [self._trees[place] for place in places]
        return TextRun([self._texts[place] for place in places], self._plan, trees)

    def project(self, template: Template, fills_absent: bool, /) -> TextRun:
        """Build an object from each value. What a value lacks is left out, or else is null."""

        def build(text: bytes, slots: Template) -> bytes:
            members = []
            for _, key, source, inner in slots:
                found = build(text, inner) if source is None else text_at(text, source, self._split)
                if fills_absent or (found and (source is not None or found != b"{}")):
                    members.append(b"%b:%b" % (key, found or b"null"))
            return b"{%b}" % b",".join(members)

        return TextRun([build(text, template) for text in self._texts], self._plan)

    def explode(
        self, keys: tuple[str, ...], objects_too: bool, start: tuple[int, int], size: int, /
    ) -> tuple[TextRun, list[int], list[int | None], tuple[int, int]]:
        """Return about `size` bytes of rows, one for each element at `keys`.

        `start` is a value's place and a row of that value. After the rows come the places of their
        values, those of their elements, and the next `start`. A member of an object becomes
        {"key": ..., "value": ...}, and an empty container null.
        """
        texts: list[bytes] = []
        places: list[int] = []
        elements: list[int | None] = []
        first, skipped = start
        for place in range(first, len(self)):
            for element, row in self._rows_of(self._texts[place], keys, objects_too, skipped):
                if size <= 0:
                    return TextRun(texts, self._plan), places, elements, (place, element or 0)
                texts.append(row)
                places.append(place)
                elements.append(element)
                size -= len(row)
            skipped = 0
        return TextRun(texts, self._plan), places, elements, (len(self), 0)

    def _rows_of(
        self, text: bytes, keys: Sequence[str], objects_too: bool, first: int
    ) -> Iterator[tuple[int | None, bytes]]:
        parents: list[tuple[Any, str]] = []
        found = self._split(text)
        for key in keys:
            parents.insert(0, (found, key))
            found = self._split(found.get(key)) if type(found) is dict else None
        if type(found) is dict and objects_too:
            merged = {key_of(key): value for key, value in found.items()}
            found = [{"key": key, "value": value} for key, value in merged.items()]
        if type(found) is not list:
            yield None, text
            return
        for element, row in enumerate(found[first:], first) if found else [(None, None)]:
            for parent, key in parents:
                row = {**parent, key: row}
            yield element, join(row)
