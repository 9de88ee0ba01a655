"""Building record batches of any `pyarrow.Schema` from records, and rejecting what does not fit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import Steps, TableType
from jsonvalue.formats.arrow.converters import ColumnCompiler
from jsonvalue.formats.arrow.encodings import with_layout
from jsonvalue.options import WriterOptions
from jsonvalue.path import Trail
from jsonvalue.speedups import ACCELERATED
from jsonvalue.writing.plan import write_plan

if TYPE_CHECKING or ACCELERATED:
    from jsonvalue.speedups._native import ArrayBuilder, Document, Plan

# A batch ends after about this much JSON text.
_TEXT_PER_BATCH = 4 * 1024 * 1024
# Rows times columns. A sparse table takes memory for every cell, however short its records are.
_MAX_BATCH_CELLS = 4_000_000


class _ExportedArray(NamedTuple):
    """Offers an array's buffers to pyarrow as some type, by Arrow's PyCapsule interface."""

    type_: Any
    capsule: object

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.type_.__arrow_c_schema__(), self.capsule


class TableBuilder:
    """Takes runs of records, and gives `pyarrow.RecordBatch`es, which may span several runs."""

    def __init__(
        self,
        table: TableType,
        options: WriterOptions,
        *,
        is_guess: bool = False,
        drops_new_keys: bool = False,
    ) -> None:
        """`is_guess` refuses a record that would have made inference choose other columns."""
        # How often each key without a column was left out, by its path.
        self.dropped: Counter[Steps] = Counter()
        self._table, self._wrapped = table, table.wrapped
        self._new_keys: list[Steps] = []
        # The text in a JSON column is compact, whatever the other options say.
        options = WriterOptions(non_finite=options.non_finite, max_depth=options.max_depth)
        new_keys = self._new_keys
        on_new_key = (lambda steps, key: new_keys.append((*steps, key))) if drops_new_keys else None
        compiler = ColumnCompiler(table, options, is_guess, on_new_key)
        self._root = compiler.column(table.root)
        self._max_rows = max(_MAX_BATCH_CELLS // compiler.count, 1)
        self._batches: list[Any] = []
        # What the accelerator holds: its arrays, their rows, and the size of the rows' text.
        self._rows = self._text_size = 0
        if ACCELERATED:
            plan = Plan(self._root.plan)
            self._arrays = ArrayBuilder(plan, write_plan(options).copier, options.max_depth)

    def add(self, run: Any, trail_of: Callable[[int], Trail]) -> dict[int, JsonError]:
        """Add the records that fit. Return the error for each of the others, by its place."""
        errors: dict[int, JsonError] = {}
        start, rows = 0, []
        # A record that the accelerator declines is nearly always a bad one.
        while ACCELERATED and isinstance(run, Document) and start < len(run) and not rows:
            if (start := self._add_indexed(run, start)) < len(run):
                rows = self._convert(run.tree(start), start, trail_of, errors)
                start += 1
        if start < len(run):
            for place, tree in enumerate(run.trees()[start:], start):
                rows += self._convert(tree, place, trail_of, errors)
        for start in range(0, len(rows), self._max_rows):
            self._end_indexed()
            plain = pa.array(rows[start : start + self._max_rows], self._root.plain)
            self._add_batch(plain.__arrow_c_array__()[1])
        return errors

    def take(self, final: bool = False) -> list[Any]:
        """Return the batches that are complete. With `final`, they have every record so far."""
        if final:
            self._end_indexed()
        batches, self._batches = self._batches, []
        return batches

    def _convert(
        self, tree: Any, place: int, trail_of: Callable[[int], Trail], errors: dict[int, JsonError]
    ) -> list[Any]:
        """Return the record's row in a list, or nothing if it is added to `errors`."""
        try:
            row = self._root.convert(tree, trail_of(place))
        except JsonError as error:
            errors[place] = error.with_traceback(None)
            self._new_keys.clear()
            return []
        self._count_new_keys(len(self._new_keys))
        return [row]

    def _add_indexed(self, run: Document, start: int) -> int:
        """Return the place of the first record that the accelerator declines, or the run's end."""
        stop = start
        while start == stop < len(run):
            stop = min(len(run), start + self._max_rows - self._rows)
            end, text_size, new_keys = self._arrays.add(run, start, stop)
            self._count_new_keys(new_keys)
            self._rows += end - start
            self._text_size += text_size
            if self._rows == self._max_rows or self._text_size >= _TEXT_PER_BATCH:
                self._end_indexed()
            start = end
        return start

    def _count_new_keys(self, count: int) -> None:
        """Count the first of the keys that were met. The rest were in a declined record."""
        if self._new_keys:
            self.dropped.update(self._new_keys[:count])
            self._new_keys.clear()

    def _end_indexed(self) -> None:
        if self._rows:
            self._rows = self._text_size = 0
            self._add_batch(self._arrays.finish())

    def _add_batch(self, capsule: object) -> None:
        root = self._root
        records = with_layout(pa.array(_ExportedArray(root.simple, capsule)), root.field.type)
        if self._wrapped:
            self._batches.append(pa.RecordBatch.from_arrays([records], schema=self._table.schema))
        else:
            batch = pa.RecordBatch.from_struct_array(records)
            self._batches.append(batch.replace_schema_metadata(self._table.schema.metadata))
