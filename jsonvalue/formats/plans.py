"""Plans: a table's columns as a tree that the accelerator runs over indexed records."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.formats.runs import Run, TextRun

if TYPE_CHECKING:
    from jsonvalue.speedups._native import Document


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
    # It is called for the values that the accelerator leaves to Python.
    convert: Callable[[Any], Any] | None = None
    # For Arrow: the bytes in a scalar, or 0 if that varies; a list's length, or -1 if that varies.
    width: int = 0


def declined_rows(
    run: Run, take: Callable[[Document, int, int], int], places: range
) -> Iterator[int]:
    """Yield each of the places that is left to Python, once `take` has had all before it.

    `take` is given a run and a range in it, and returns the place of the row that it stopped at.
    """
    start, stop = places.start, places.stop
    while start < stop:
        if not isinstance(run, TextRun):
            start = take(run, start, stop)
        if start < stop:
            yield start
            start += 1
