"""The fast path to CSV, on which the accelerator writes indexed records straight to rows."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from jsonvalue.formats.csv.columns import CsvLayout
from jsonvalue.formats.csv.conventions import Keys, special_characters
from jsonvalue.formats.csv.encoder import CsvEncoder, EncodedRows
from jsonvalue.formats.plans import PlanColumn, PlanKind
from jsonvalue.options import WriterOptions
from jsonvalue.speedups import ACCELERATED
from jsonvalue.writing.layout import new_copier

if TYPE_CHECKING or ACCELERATED:
    from jsonvalue.speedups._native import Document, Plan


def has_row_plan(layout: CsvLayout, delimiter: str) -> bool:
    """Say whether the delimiter is one byte, and each column is a member of a flattened object."""
    paths = [column.keys for column in layout.columns]
    return (
        ACCELERATED
        and "\0" < delimiter < "\x80"
        and 0 < len(paths) == len(set(paths))
        and all(not keys or keys[-1] in layout.objects.get(keys[:-1], ()) for keys in paths)
    )


class RowPlan:
    """Gives the same text as `CsvEncoder`, which it asks about any cell with unusual text."""

    def __init__(self, layout: CsvLayout, encoder: CsvEncoder, options: WriterOptions) -> None:
        places = {column.keys: place for place, column in enumerate(layout.columns)}

        def column_at(keys: Keys) -> PlanColumn:
            place = places.get(keys, -1)
            mixed = place >= 0 and layout.columns[place].mixed
            members = tuple(column_at((*keys, key)) for key in layout.objects.get(keys, ()))
            # JSON stands for a mixed column, in which text is always quoted.
            kind = PlanKind.STRUCT if members else PlanKind.JSON if mixed else PlanKind.TEXT
            name = keys[-1] if keys else ""
            return PlanColumn(kind, name, members, place, convert=partial(encoder.text_cell, mixed))

        self._plan = Plan(column_at(()))
        self._style = (
            new_copier(replace(options, indent=None), None),
            encoder.delimiter.encode(),
            special_characters(encoder.delimiter, len(places)).encode(),
            options.escape,
        )

    def take(self, run: Document, start: int, stop: int) -> Generator[EncodedRows, None, int]:
        text, end, guarded = self._plan.csv_rows(run, start, stop, *self._style)
        if end > start:
            yield EncodedRows(text, end - start, guarded)
        return end
