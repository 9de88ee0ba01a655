"""Choosing the Parquet columns that hold some paths, so that the others are never read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import extension_of

Paths = Sequence[tuple[str, ...]]


def needed_leaves(schema: Any, paths: Paths) -> list[int]:
    """Return the numbers of the primitive columns to read. One at least, which counts the rows."""
    marks = list(_marks(list(schema), paths))
    return [number for number, is_needed in enumerate(marks) if is_needed] or list(
        range(leaf_count(schema.field(0).type))
    )


def _marks(fields: list[Any], paths: Paths) -> Iterator[bool]:
    # A repeated name becomes another, which a path may have.
    takes_all = len({field.name for field in fields}) < len(fields)
    for field in fields:
        inner = [path[1:] for path in paths if path[0] == field.name]
        is_struct = isinstance(field.type, pa.StructType) and not extension_of(field)
        if is_struct and inner and all(inner) and not takes_all:
            yield from _marks(list(field.type), inner)
        else:
            yield from [takes_all or bool(inner)] * leaf_count(field.type)


def leaf_count(type_: Any) -> int:
    if isinstance(type_, pa.BaseExtensionType):
        return leaf_count(type_.storage_type)
    return sum(leaf_count(type_.field(n).type) for n in range(type_.num_fields)) or 1
