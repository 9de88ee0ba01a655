"""The fast path to Arrow, on which the accelerator fills arrays straight from indexed records."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.batch_builder import BatchBuilder
from jsonvalue.formats.arrow.columns import ArrowColumn, ArrowLayout
from jsonvalue.formats.base import FormatReader
from jsonvalue.formats.plans import PlanColumn, PlanKind, run_plan
from jsonvalue.reading.batches import Batch
from jsonvalue.speedups import ACCELERATED
from jsonvalue.writing.plan import write_plan

if TYPE_CHECKING or ACCELERATED:
    from jsonvalue.speedups._native import ArrayBuilder, Document, Plan

# A batch ends after about this much JSON text.
_TEXT_PER_BATCH = 4 * 1024 * 1024
_KINDS = {
    "null": PlanKind.NULL,
    "bool": PlanKind.BOOL,
    "int": PlanKind.INT,
    "float": PlanKind.FLOAT,
    "str": PlanKind.TEXT,
    "date": PlanKind.DATE,
    "datetime": PlanKind.NAIVE_TIMESTAMP,
    "json": PlanKind.JSON,
    "list": PlanKind.LIST,
    "map": PlanKind.MAP,
    "struct": PlanKind.STRUCT,
}


def has_array_plan(layout: ArrowLayout) -> bool:
    columns = layout.root.walk()
    return ACCELERATED and all(each.kind in _KINDS and not each.parse_as for each in columns)


def _plan_column(column: ArrowColumn) -> PlanColumn:
    kind, children = _KINDS[column.kind], tuple(map(_plan_column, column.children))
    if column.utc:
        kind = PlanKind.OFFSET_TIMESTAMP if column.converts_offsets else PlanKind.UTC_TIMESTAMP
    if kind == PlanKind.MAP:
        children = (PlanColumn(PlanKind.STRUCT, "", (PlanColumn(PlanKind.TEXT), *children)),)
    return PlanColumn(kind, column.name, children, required=column.required)


class _ExportedArray(NamedTuple):
    """Offers the accelerator's array to pyarrow, by Arrow's PyCapsule interface."""

    field: Any
    capsule: object

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.field.__arrow_c_schema__(), self.capsule


class ArrayPlan:
    """Gives the same rows as a `BatchBuilder`, for a layout that `has_array_plan` accepts."""

    def __init__(self, layout: ArrowLayout, builder: BatchBuilder) -> None:
        self._arguments = layout, builder
        root = layout.root if layout.wrapped else replace(layout.root, required=True)
        options = builder.json_options
        self._new_arrays = partial(
            ArrayBuilder, Plan(_plan_column(root)), write_plan(options).copier, options.max_depth
        )
        self._builder = builder
        # Maps and columns of JSON text take values that the types may forbid.
        self._validates = layout.needs_validation or any(
            column.kind in ("json", "map") for column in root.walk()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return ArrayPlan, self._arguments

    def batches(
        self, reader: FormatReader, fallback: Callable[[Batch], Iterator[Any]]
    ) -> Iterator[Any]:
        """Yield `pyarrow.RecordBatch`es. `fallback` builds or rejects what the plan declines."""
        arrays, builder = self._new_arrays(), self._builder
        rows = text_size = 0

        def flush() -> Iterator[Any]:
            nonlocal rows, text_size
            if rows:
                rows = text_size = 0
                yield builder.batch_of(pa.array(_ExportedArray(builder.root_type, arrays.finish())))

        def take(run: Document, start: int, stop: int) -> Generator[Any, None, int]:
            nonlocal rows, text_size
            while start < stop:
                limit = min(stop, start + builder.max_rows - rows)
                end, size = arrays.add(run, start, limit)
                rows, text_size, start = rows + end - start, text_size + size, end
                if rows == builder.max_rows or text_size >= _TEXT_PER_BATCH:
                    yield from flush()
                if end < limit:
                    break
            return start

        def fall_back(batch: Batch) -> Iterator[Any]:
            for built in fallback(batch):
                yield from flush()
                yield built

        yield from run_plan(reader, take, fall_back, validates=self._validates)
        yield from flush()
