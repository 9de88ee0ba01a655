"""Building record batches of any `pyarrow.Schema` from JSON, and rejecting what does not fit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import TableType
from jsonvalue.formats.arrow.converters import ColumnCompiler, Misfit
from jsonvalue.formats.arrow.encodings import with_layout
from jsonvalue.formats.batch import RejectedRow
from jsonvalue.formats.runs import Run, TextRun, run_of, run_plan, texts_of
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import trail_keys
from jsonvalue.speedups import ACCELERATED
from jsonvalue.writing.plan import write_plan

if TYPE_CHECKING or ACCELERATED:
    from jsonvalue.speedups._native import Plan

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
            if parts := self._parts(run, range(start, len(run))[: self._max_rows], rejected):
                batches.append(self._batch(pa.concat_arrays(parts) if parts[1:] else parts[0]))
        return batches, rejected

    def _parts(self, run: Run, places: range, rejected: list[RejectedRow]) -> list[Any]:
        """Return arrays of the rows that fit, in order. Python has those that the C declines."""
        built: Any = ()
        declined: Sequence[int] = places
        if self._plan and not isinstance(run, TextRun):
            style = write_plan(self._options).copier, self._options.max_depth
            capsule, declined = self._plan.build_arrays(run, places.start, places.stop, *style)
            built = self._imported(capsule)
        # By the number of built rows before them.
        converted: dict[int, list[Any]] = {}
        for number, place in enumerate(declined):
            try:
                row = self._root.convert(run.tree(place), None)
            except Misfit as misfit:
                rejected.append(RejectedRow(place, tuple(trail_keys(misfit.at)), misfit.error))
            else:
                converted.setdefault(place - places.start - number, []).append(row)
        parts, start = [], 0
        for end, rows in converted.items():
            _, capsule = pa.array(rows, self._root.plain).__arrow_c_array__()
            parts += [built[start:end], self._imported(capsule)]
            start = end
        return list(filter(len, [*parts, built[start:]]))

    def _imported(self, capsule: object) -> Any:
        return pa.array(_ExportedArray(self._root.simple, capsule))

    def _batch(self, array: Any) -> Any:
        records = with_layout(array, self._root.field.type)
        if self._wrapped:
            return pa.RecordBatch.from_arrays([records], schema=self._schema)
        batch = pa.RecordBatch.from_struct_array(records)
        return batch.replace_schema_metadata(self._schema.metadata)
