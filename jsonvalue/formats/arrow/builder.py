"""Building record batches of any `pyarrow.Schema` from JSON, and rejecting what does not fit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import TableType
from jsonvalue.formats.arrow.converters import ColumnCompiler, Misfit
from jsonvalue.formats.arrow.encodings import with_layout
from jsonvalue.formats.batch import RejectedRow
from jsonvalue.formats.plans import declined_rows
from jsonvalue.formats.runs import Run, run_of, run_plan, texts_of
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import trail_keys
from jsonvalue.speedups import ACCELERATED
from jsonvalue.writing.plan import write_plan

if TYPE_CHECKING or ACCELERATED:
    from jsonvalue.speedups._native import ArrayBuilder, Document, Plan

# Rows times columns. A sparse table takes memory for every cell, however short its records are.
_MAX_BATCH_CELLS = 4_000_000


class _ExportedArray(NamedTuple):
    """Offers an array's buffers to pyarrow as some type, by Arrow's PyCapsule interface."""

    type_: Any
    capsule: object

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.type_.__arrow_c_schema__(), self.capsule


class TableBuilder:
    def __init__(self, table: TableType, options: WriterOptions) -> None:
        self._schema, self._wrapped = table.schema, table.wrapped
        # The text in a JSON column is compact, whatever the other options say.
        self._options = WriterOptions(non_finite=options.non_finite, max_depth=options.max_depth)
        compiler = ColumnCompiler(table, self._options)
        self._root = compiler.column(table.root)
        self._max_rows = max(_MAX_BATCH_CELLS // compiler.count, 1)
        self._has_decimals, self._has_json = compiler.has_decimals, compiler.has_json
        self._plan = Plan(self._root.plan) if ACCELERATED else None

    def build(self, run: Run, from_table: bool = False) -> tuple[list[Any], list[RejectedRow]]:
        """Return the rows that fit as `pyarrow.RecordBatch`es, and the errors of the others.

        In a run that was made `from_table`, the numbers in a JSON column keep every digit.
        """
        if self._has_decimals or (from_table and self._has_json):
            exact = ReaderOptions(numbers="decimal", max_depth=self._options.max_depth)
            run = run_of(texts_of(run), run_plan(exact))
        batches: list[Any] = []
        rejected: list[RejectedRow] = []
        for start in range(0, len(run), self._max_rows):
            parts = self._parts(run, range(start, len(run))[: self._max_rows], rejected)
            batches += [pa.concat_batches(parts)] if len(parts) > 1 else parts
        return batches, rejected

    def _parts(self, run: Run, places: range, rejected: list[RejectedRow]) -> list[Any]:
        """The rows alternate between the accelerator's arrays and a list, and stay in order."""
        parts: list[Any] = []
        rows: list[Any] = []
        plan, options = self._plan, self._options
        arrays = plan and ArrayBuilder(plan, write_plan(options).copier, options.max_depth)

        def end_rows() -> None:
            if rows:
                parts.append(self._batch(pa.array(rows, self._root.plain).__arrow_c_array__()[1]))
                rows.clear()

        def end_arrays() -> None:
            if arrays and (capsule := arrays.finish()):
                parts.append(self._batch(capsule))

        def take(run: Document, start: int, stop: int) -> int:
            end = arrays.add(run, start, stop) if arrays else start
            if end > start:
                end_rows()
            return end

        for place in declined_rows(run, take, places):
            try:
                row = self._root.convert(run.tree(place), None)
            except Misfit as misfit:
                rejected.append(RejectedRow(place, tuple(trail_keys(misfit.at)), misfit.error))
            else:
                end_arrays()
                rows.append(row)
        end_rows()
        end_arrays()
        return parts

    def _batch(self, capsule: object) -> Any:
        root = self._root
        records = with_layout(pa.array(_ExportedArray(root.simple, capsule)), root.field.type)
        if self._wrapped:
            return pa.RecordBatch.from_arrays([records], schema=self._schema)
        batch = pa.RecordBatch.from_struct_array(records)
        return batch.replace_schema_metadata(self._schema.metadata)
