"""Plans: a table's columns as a tree that the accelerator runs over indexed records."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum, auto
from typing import Any, NamedTuple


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
