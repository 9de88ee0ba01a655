"""Writing Parquet and Arrow IPC."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import cached_property, partial
from itertools import chain
from typing import Any

from jsonvalue.advice import Advice, Option
from jsonvalue.formats.arrow import pa, pq
from jsonvalue.formats.arrow.array_plan import ArrayPlan, has_array_plan
from jsonvalue.formats.arrow.batch_builder import BatchBuilder, ColumnMismatch
from jsonvalue.formats.arrow.columns import ArrowLayout
from jsonvalue.formats.arrow.schema_to_columns import choose_layout, unmet_hint_notes
from jsonvalue.formats.base import FormatReader, FormatWriter, RecordType, Written
from jsonvalue.formats.rejecting import fitting_batches, reject_each
from jsonvalue.formats.settings import ReadSettings, SettingsError, WriteSettings
from jsonvalue.io.destinations import ByteSink, Destination, is_name, open_destination
from jsonvalue.io.names import format_suffix
from jsonvalue.reading.batches import Batch
from jsonvalue.schema.hints import parse_hints

_BATCH_BYTES = 1024 * 1024
# Measured as Arrow data. A row group is held in memory whole, so this bounds the memory used.
_ROW_GROUP_BYTES = 16 * 1024 * 1024
_PARQUET_CODECS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
# An IPC message header with no body. It ends a failed stream, which would otherwise look complete.
_TRUNCATED_MESSAGE = b"\xff\xff\xff\xff\x08\x00\x00\x00"


class ArrowWriter(FormatWriter):
    def __init__(
        self, settings: WriteSettings, reading: ReadSettings, record_type: RecordType | None
    ) -> None:
        super().__init__(settings, reading, record_type)
        assert record_type
        self._saw_all_records = record_type.is_complete
        self.layout: ArrowLayout = record_type.layout or choose_layout(record_type)
        self.notes += unmet_hint_notes(self.layout, parse_hints(reading.hints))

    @staticmethod
    def open(out: Destination, settings: WriteSettings) -> AbstractContextManager[ByteSink]:
        """For a name like x.parquet.zst, the pages are compressed and the file as a whole is not.

        Other programs could not read it otherwise.
        """
        codec = _parquet_codec(out) if settings.to_format == "parquet" else None
        if codec and settings.compression not in (None, codec):
            given = Option("compression", settings.compression)
            raise SettingsError(Advice(given, f" contradicts the suffix, which says {codec}"))
        return open_destination(out, compress=not codec)

    def encode(self, reader: FormatReader) -> Iterator[Any]:
        """Yield Arrow batches, and reject each record that the columns cannot hold."""
        return self._batches(reader, partial(_build_or_reject, self._builder, reader))

    def encode_strictly(self, reader: FormatReader) -> Iterator[Any]:
        """Yield Arrow batches, and raise ColumnMismatch at a record that does not fit."""
        return self._batches(reader, lambda batch: self._builder.batches(batch.values))

    def write(self, encoded: Iterable[Any], sink: ByteSink, out: Destination) -> Written:
        variant = "stream" if format_suffix(out) == ".arrows" else "file"
        variant = "parquet" if self.settings.to_format == "parquet" else variant
        codec = self.settings.compression or _parquet_codec(out)
        return Written(_write_table(sink, variant, self.layout.schema(), encoded, codec))

    @cached_property
    def _builder(self) -> BatchBuilder:
        return BatchBuilder(self.layout, self.settings.options, self._saw_all_records)

    @cached_property
    def _plan(self) -> ArrayPlan | None:
        return ArrayPlan(self.layout, self._builder) if has_array_plan(self.layout) else None

    def _batches(
        self, reader: FormatReader, build: Callable[[Batch], Iterator[Any]]
    ) -> Iterator[Any]:
        if self._plan:
            batches = self._plan.batches(reader, build)
        else:
            batches = chain.from_iterable(map(build, fitting_batches(reader)))
        for group in _group_by_size(batches, _BATCH_BYTES):
            yield pa.concat_batches(group) if len(group) > 1 else group[0]


def _build_or_reject(builder: BatchBuilder, reader: FormatReader, batch: Batch) -> Iterator[Any]:
    rows_built = 0
    try:
        for part in builder.batches(batch.values):
            rows_built += part.num_rows
            yield part
    except ColumnMismatch:
        for accepted in reject_each(reader, batch, builder.find_error, rows_built):
            yield from builder.batches(accepted.values)


def _group_by_size(batches: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """Group consecutive batches, so that each group takes about `size` bytes in memory."""
    group: list[Any] = []
    group_size = 0
    for batch in batches:
        group.append(batch)
        # Columns of the null type have no buffers, so count at least 8 bytes for each row.
        group_size += max(batch.get_total_buffer_size(), 8 * batch.num_rows)
        if group_size >= size:
            yield group
            group, group_size = [], 0
    if group:
        yield group


def _parquet_codec(out: Destination) -> str | None:
    """Return the page compression that a name such as x.parquet.zst asks for."""
    return _PARQUET_CODECS.get(os.path.splitext(out)[1].lower()) if is_name(out) else None


def _write_table(
    sink: ByteSink, variant: str, schema: Any, batches: Iterable[Any], codec: str | None
) -> int:
    """Write "parquet", an IPC "file" or an IPC "stream", and return the number of rows."""
    file = _AbortableFile(sink)
    if variant == "parquet":
        writer = pq.ParquetWriter(
            file, schema, compression=codec or "snappy", write_page_checksum=True
        )
    else:
        writer = (pa.ipc.new_file if variant == "file" else pa.ipc.new_stream)(file, schema)
    rows = 0
    try:
        for group in _group_by_size(batches, _ROW_GROUP_BYTES if variant == "parquet" else 0):
            table = pa.Table.from_batches(group, schema)
            writer.write_table(table)
            rows += table.num_rows
            # Free this row group before the next one is built.
            del table, group[:]
    except BaseException:
        # pyarrow writes a footer on close, even from garbage collection. It must not arrive,
        # or the partial output would look complete.
        file.abort()
        with suppress(Exception):
            writer.close()
        if variant == "stream" and rows:
            with suppress(OSError):
                sink.write(_TRUNCATED_MESSAGE)
        raise
    writer.close()
    return rows


class _AbortableFile:
    """The minimal file object that pyarrow writes to. Once aborted, it discards all data."""

    closed = False

    def __init__(self, sink: ByteSink) -> None:
        self._sink = sink
        self._aborted = False

    def abort(self) -> None:
        self._aborted = True

    def write(self, data: Any) -> None:
        if self._aborted:
            return
        try:
            self._sink.write(bytes(data))
        except BaseException:
            self.abort()
            raise


WRITER = ArrowWriter
