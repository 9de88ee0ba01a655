"""Reading Parquet, Arrow IPC and streams of record batches, a few rows at a time."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, lru_cache, partial
from typing import Any

from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import (
    BINARY_TYPES,
    Steps,
    TableType,
    as_extension,
    extension_of,
    is_wrapped,
    map_columns,
    unique_keys,
)
from jsonvalue.formats.arrow.decoder import INTERVAL, UTF8, renaming_notes
from jsonvalue.formats.arrow.files import (
    OpenTable,
    count_rows,
    decompressed,
    open_table,
    rows_in,
    translating_errors,
)
from jsonvalue.formats.arrow.pandas_metadata import PandasMetadata
from jsonvalue.formats.arrow.projection import Paths, leaf_count
from jsonvalue.formats.arrow.rows import RowEncoder
from jsonvalue.formats.base import FormatReader
from jsonvalue.formats.batch import Batch, RejectedRow
from jsonvalue.formats.runs import Run, run_of, run_plan
from jsonvalue.options import ReaderOptions
from jsonvalue.path import format_path
from jsonvalue.reading.batches import Reject, row_trails
from jsonvalue.schema.hints import Hint, parse_hints

# In bytes of Arrow data. Each batch costs some time for every column, however few rows it has.
_SMALLEST_BATCH = 512 * 1024
_LARGEST_BATCH = 8 * 1024 * 1024
# A dictionary's values and a struct's keys are stored once, but are in the JSON of every row.
_MAX_JSON_ROWS = 2048
_JSON_BYTES_PER_CELL = 4
_FORMAT_NAMES = {"parquet": "Parquet", "arrow": "Arrow"}


class ArrowReader(FormatReader):
    def survey(self) -> Any:
        """Return the `pyarrow.Schema` of the records."""
        with self._open(None) as (_, pandas), self._translating_errors(None):
            fields = [map_columns(each, _interval_as_text) for each in _renamed(pandas.fields)]
            schema = pa.schema(fields, pandas.metadata)
            is_wrapped(schema)
            return schema

    def column_paths(self) -> list[tuple[str, ...]]:
        paths: Any = (steps for steps, _ in TableType(self.partition.context).columns())
        return [steps for steps in paths if steps and all(type(step) is str for step in steps)]

    def batches(self) -> Iterator[Batch | Reject]:
        self.summary.top_level = "array"
        needed, carried = self.settings.needed, self.settings.carried
        is_whole = needed is None or carried == "all"
        paths = None if is_whole else [*(needed or ()), *((name,) for name in carried)]
        with self._open(paths) as (table, pandas):
            fields, hints = _renamed(pandas.fields), parse_hints(self.settings.hints)
            schema = _with_hinted_text(pa.schema(fields, table.schema.metadata), hints)
            names, wrapped = schema.names, is_wrapped(schema)
            as_json = names
            if needed is not None and not (needed and wrapped):
                first_keys = {path[0] for path in needed}
                as_json = [name for name in names if name in first_keys]
            kept = names if carried == "all" else [name for name in names if name in carried]
            options = self.settings.options
            encoder = RowEncoder(list(map(schema.field, as_json)), options, wrapped)
            # A rejected record shows all that was read of it.
            whole = cache(partial(RowEncoder, list(schema), options, wrapped))
            self.summary.notes += [*table.notes, *renaming_notes(pandas.fields), *encoder.notes]
            self.summary.notes += pandas.notes if as_json else []
            count = 0
            for rows in self._slices(table, pandas, schema, as_json):
                with self._translating_errors(count):
                    parts = list(encoder.runs(rows.select(as_json))) if as_json else None
                for start, part in parts or [(0, _empty_objects(rows.num_rows, options))]:
                    text_of = partial(_text_of, whole, rows, start)
                    if isinstance(part, RejectedRow):
                        part.error.path = format_path((count + start, *part.steps))
                        yield Reject(part.error, text_of(0))
                        continue
                    trails = row_trails(count + start, len(part))
                    raw = None if needed is None else text_of
                    beside = rows.select(kept).slice(start, len(part)) if carried else None
                    yield Batch.of(part, self.partition, trails, raw, beside)
                count += rows.num_rows

    def _slices(
        self, table: OpenTable, pandas: PandasMetadata, schema: Any, as_json: list[str]
    ) -> Iterator[Any]:
        """Yield the rows as record batches of the schema, each of about the size of a batch."""
        cells = sum(leaf_count(schema.field(name).type) for name in as_json)
        count = 0
        while True:
            with self._translating_errors(count):
                if (stored := next(table.batches, None)) is None:
                    return pandas.check_index(count)
                batch, fraction_read = stored
                if batch.num_columns:
                    batch = pa.RecordBatch.from_arrays(pandas.arrays(batch, count), schema=schema)
                # Without this, a damaged offset or text could make a reader leave its buffer.
                (batch if table.is_unchecked else batch.select(as_json)).validate(full=True)
                size = batch.select(as_json).nbytes + _JSON_BYTES_PER_CELL * cells * batch.num_rows
            step = min(
                rows_in(_LARGEST_BATCH, batch.num_rows, batch.nbytes),
                rows_in(self._batch_size, batch.num_rows, size),
            )
            step = min(step, _MAX_JSON_ROWS) if as_json else step
            for start in range(0, batch.num_rows, step):
                yield batch.slice(start, step)
            count += batch.num_rows
            if not self._is_stream:
                self.on_progress(int(os.path.getsize(self.path) * min(fraction_read, 1)))

    @contextmanager
    def _open(self, paths: Paths | None) -> Iterator[tuple[OpenTable, PandasMetadata]]:
        if self._is_stream:
            stream = self.partition.source
            table = OpenTable(stream.schema, ((batch, 0.0) for batch in stream))
            yield table, PandasMetadata(table.schema, None)
            return
        name, limit = _FORMAT_NAMES[self.partition.format], self.settings.options.max_record_bytes
        with decompressed(self.path, limit) as path, pa.OSFile(path) as file:
            with self._translating_errors(None):
                table = open_table(file, name, paths, self._batch_size)
                pandas = PandasMetadata(table.schema, lambda: table.rows or count_rows(path, name))
            yield table, pandas

    def _translating_errors(self, row: int | None) -> Any:
        if self._is_stream:
            return nullcontext()
        at = None if row is None else (None, row)
        return translating_errors(_FORMAT_NAMES[self.partition.format], at)

    @property
    def _is_stream(self) -> bool:
        return isinstance(self.partition.source, pa.RecordBatchReader)

    @property
    def _batch_size(self) -> int:
        return max(self.settings.batch_size, _SMALLEST_BATCH)


def _renamed(fields: list[Any]) -> list[Any]:
    keys = unique_keys([field.name for field in fields])
    return [field.with_name(key) for field, key in zip(fields, keys, strict=True)]


def _text_of(encoder: Any, rows: Any, start: int, place: int) -> bytes:
    text: bytes = encoder().text(rows.slice(start + place, 1))
    return text


@lru_cache(maxsize=4)
def _empty_objects(count: int, options: ReaderOptions) -> Run:
    return run_of([b"{}"] * count, run_plan(options))


def _interval_as_text(steps: Steps, field: Any) -> Any:
    """pyarrow cannot write Parquet's INTERVAL, and its bytes alone would mean nothing."""
    if (extension := extension_of(field)) and extension.name == INTERVAL:
        return extension.storage.with_type(pa.string())
    return field


def _with_hinted_text(schema: Any, hints: Sequence[Hint]) -> Any:
    """Mark the binary columns that the hint `str` says are text."""

    def marked(steps: Steps, field: Any) -> Any:
        type_ = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        is_binary = type_ in BINARY_TYPES or pa.types.is_fixed_size_binary(type_)
        is_text = is_binary and not extension_of(field) and any(h.selects(steps) for h in for_text)
        return as_extension(field, UTF8, {}) if is_text else field

    if not (for_text := [hint for hint in hints if "str" in hint.words]):
        return schema
    table = TableType(schema)
    root = map_columns(table.root, marked)
    return pa.schema([root] if table.wrapped else root.type, schema.metadata)


READER = ArrowReader
