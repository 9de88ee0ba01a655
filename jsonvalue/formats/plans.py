"""Plans: a table's columns as a tree that the accelerator runs over indexed records."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from jsonvalue.formats.base import FormatReader
from jsonvalue.formats.rejecting import fitting_parts, misfits_in
from jsonvalue.reading.batches import Batch, IndexedBatch

if TYPE_CHECKING:
    from jsonvalue.speedups._native import Document

T = TypeVar("T")

# If a plan declines more than one record in this many, the fallback is quicker for all the rest.
_RECORDS_PER_DECLINE = 16


class PlanKind(StrEnum):
    """plan.c looks these up by name."""

    NULL = auto()
    BOOL = auto()
    INT = auto()
    FLOAT = auto()
    DATE = auto()
    NAIVE_TIMESTAMP = auto()
    UTC_TIMESTAMP = auto()
    OFFSET_TIMESTAMP = auto()
    # Whatever `convert` returns.
    BYTES = auto()
    TEXT = auto()
    JSON = auto()
    LIST = auto()
    MAP = auto()
    STRUCT = auto()
    # It is laid out as a struct, and declines every value but null.
    UNION = auto()


class PlanColumn(NamedTuple):
    kind: PlanKind
    name: str = ""
    # A struct's fields, a list's element, or the struct of a map's key and value.
    children: tuple[PlanColumn, ...] = ()
    # Its place in a row of cells, if it has one.
    place: int = -1
    # Whether a record with no value here is declined.
    required: bool = False
    # It is called for the values that the accelerator leaves to Python. For an Arrow struct, it
    # is told of each unknown key, which is then passed over.
    convert: Callable[[Any], Any] | None = None
    # For Arrow: the bytes in a scalar, or 0 if that varies; a list's length, or -1 if that varies.
    width: int = 0


def run_plan(
    reader: FormatReader,
    take: Callable[[Document, int, int], Generator[T, None, int]],
    fallback: Callable[[Batch], Iterator[T]],
    *,
    validates: bool = True,
    keep_spelling: bool = False,
) -> Iterator[T]:
    """Yield what `take` makes of a reader's records, and `fallback` of the rest, in order.

    `take` is given a run and a range in it, and returns the place of the record that it stopped at.
    `validates=False` says that it declines whatever is not of the type in the reader's settings.
    """

    def fall_back(batch: Batch) -> Iterator[T]:
        for part in fitting_parts(reader, batch):
            yield from fallback(part)

    for batch in reader.indexed_batches(reader.on_error is not None, keep_spelling):
        if not isinstance(batch, IndexedBatch):
            yield from fall_back(batch)
            continue
        start, size, declines = 0, len(batch.run), 0
        misfits = iter(misfits_in(reader, batch) if validates else ())
        stop = next(misfits, size)
        while start < size:
            if start < stop:
                start = yield from take(batch.run, start, stop)
            if start < size:
                end = size if declines * _RECORDS_PER_DECLINE > size else start + 1
                yield from fall_back(batch.part(start, end))
                start, declines = end, declines + 1
                stop = stop if start <= stop else next(misfits, size)
