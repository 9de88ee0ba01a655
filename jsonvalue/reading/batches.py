"""Batches: records as the reader delivers them, a few at a time, with their paths."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from operator import is_not
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.errors import JsonError, ShapeError
from jsonvalue.path import Trail
from jsonvalue.value.tree import Tree

if TYPE_CHECKING:
    from jsonvalue.speedups._native import Document

OnError = Callable[[JsonError, bytes], object]
Trails = Callable[[], Iterator[Trail]]
RawText = Callable[[int], bytes]

_REJECTED = object()


class Batch(NamedTuple):
    """Neighbouring records. It is never empty."""

    # Trees, unless the reader was told to be lazy: see `ReadPlan`.
    values: list[Tree]
    # Yields each record's path. Top-level values are numbered as if they were an array.
    trails: Trails
    # Gives the source text of `values[index]`, if the reader was told to keep it.
    raw: RawText


class IndexedBatch(NamedTuple):
    """Neighbouring records in the accelerator's index, of which no tree has been built."""

    run: Document
    trails: Trails


class Reject(NamedTuple):
    """A line that could not be read, delivered in order among the batches."""

    error: JsonError
    raw: bytes


def row_trails(start: int, length: int) -> Trails:
    """Return the trails of rows that are numbered from `start`."""
    return lambda: zip(repeat(None), range(start, start + length))


def each_record(
    read: Callable[[Tree, Trail], Any], on_error: OnError | None, batch: Batch
) -> Iterator[Any]:
    """Read each record as a type. One of the wrong shape goes to `on_error`, if there is one."""
    # Not a generator, which would drop the rest of its batch after raising for one record.
    if on_error is None:
        return map(read, batch.values, batch.trails())

    def attempt(index: int, raw: Tree, at: Trail) -> Any:
        try:
            return read(raw, at)
        except ShapeError as error:
            on_error(error, batch.raw(index))
            return _REJECTED

    attempts = map(attempt, range(len(batch.values)), batch.values, batch.trails())
    return filter(partial(is_not, _REJECTED), attempts)
