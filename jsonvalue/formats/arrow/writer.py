"""Writing Parquet and Arrow IPC."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any

from jsonvalue.formats.arrow.building import Builder, Misfit
from jsonvalue.formats.arrow.extra import pa, pq
from jsonvalue.formats.arrow.hints import hint_notes
from jsonvalue.formats.arrow.layout import layout_of
from jsonvalue.formats.arrow.lines import has_lane
from jsonvalue.formats.arrow.spans import Build, read_span
from jsonvalue.formats.base import FormatReader, FormatWriter, RecordType, Written
from jsonvalue.formats.rejecting import fitting_batches, reject_each
from jsonvalue.formats.settings import ReadSettings, WriteSettings
from jsonvalue.io.atomic import atomic_write
from jsonvalue.io.destinations import ByteSink, Destination, is_name, open_destination
from jsonvalue.io.files import is_file
from jsonvalue.io.names import format_suffix
from jsonvalue.schema.hints import parse_hints

_BATCH_BYTES = 1024 * 1024
# Of Arrow data in memory. It bounds the memory of a conversion.
_ROW_GROUP_BYTES = 16 * 1024 * 1024
_PARQUET_CODECS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
# The start of an IPC message whose body never comes. A stream that merely stops looks complete.
_BROKEN_OFF = b"\xff\xff\xff\xff\x08\x00\x00\x00"


class ArrowWriter(FormatWriter):
    def __init__(
        self, settings: WriteSettings, reading: ReadSettings, record_type: RecordType | None
    ) -> None:
        super().__init__(settings, reading, record_type)
        assert record_type
        schema, stats, self._is_inferred = record_type
        self.layout = layout_of(schema, stats, complete=self._is_inferred)
        self.notes += hint_notes(self.layout, parse_hints(reading.hints))

    @staticmethod
    def open(out: Destination, settings: WriteSettings) -> AbstractContextManager[ByteSink]:
        """Other programs read Parquet whose pages are compressed, but not a compressed file."""
        if not (settings.to_format == "parquet" and is_name(out) and _parquet_codec(out)):
            return open_destination(out)
        if not os.path.exists(out):
            return atomic_write(os.fspath(out), None)
        return atomic_write(os.fspath(out), os.stat(out)) if is_file(out) else open(out, "wb")

    def encode(self, reader: FormatReader) -> Iterator[Any]:
        """Yield Arrow batches, and reject each record that the columns cannot hold."""
        return self._batches(reader, partial(_build_or_reject, self._builder()))

    def encode_strictly(self, reader: FormatReader) -> Iterator[Any]:
        """Yield Arrow batches, and raise Misfit at a record that the columns cannot hold."""
        return self._batches(reader, partial(_build, self._builder()))

    def write(self, encoded: Iterable[Any], sink: ByteSink, out: Destination) -> Written:
        form = "stream" if format_suffix(out) == ".arrows" else "file"
        form = "parquet" if self.settings.to_format == "parquet" else form
        return Written(_write_table(sink, form, self.layout.schema(), encoded, _parquet_codec(out)))

    def _builder(self) -> Builder:
        return Builder(self.layout, self.settings.options, self._is_inferred)

    def _batches(self, reader: FormatReader, build: Build) -> Iterator[Any]:
        # Arrow reads a fraction as a double, whatever `numbers` says; but then so does the column.
        text = reader.json_lines() if has_lane(self.layout, reader.settings.options) else None
        batch = read_span(self.layout, reader, text, build) if text else None
        if batch is None:
            yield from map(pa.concat_batches, _gathered(build(reader), _BATCH_BYTES))
        else:
            yield batch


def _build(builder: Builder, reader: FormatReader) -> Iterator[Any]:
    for batch in reader.batches():
        yield from builder.batches(batch.values)


def _build_or_reject(builder: Builder, reader: FormatReader) -> Iterator[Any]:
    for batch in fitting_batches(reader):
        done = 0
        try:
            for part in builder.batches(batch.values):
                done += part.num_rows
                yield part
        except Misfit:
            for sound in reject_each(reader, batch, builder.flaw, done):
                yield from builder.batches(sound.values)


def _gathered(batches: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """Yield runs of batches that each reach about `size` bytes in memory."""
    run: list[Any] = []
    held = 0
    for batch in batches:
        run.append(batch)
        # A column of nothing but null has rows and no bytes.
        held += max(batch.get_total_buffer_size(), 8 * batch.num_rows)
        if held >= size:
            yield run
            run, held = [], 0
    if run:
        yield run


def _parquet_codec(out: Destination) -> str | None:
    """Return the codec of Parquet's own that a name such as x.parquet.zst asks for."""
    return _PARQUET_CODECS.get(os.path.splitext(out)[1].lower()) if is_name(out) else None


def _write_table(
    sink: ByteSink, form: str, schema: Any, batches: Iterable[Any], codec: str | None
) -> int:
    """Write "parquet", an IPC "file" or an IPC "stream", and return the number of rows."""
    outlet = _Outlet(sink)
    if form == "parquet":
        writer = pq.ParquetWriter(
            outlet, schema, compression=codec or "snappy", write_page_checksum=True
        )
    else:
        writer = (pa.ipc.new_file if form == "file" else pa.ipc.new_stream)(outlet, schema)
    rows = 0
    try:
        for run in _gathered(batches, _ROW_GROUP_BYTES if form == "parquet" else 0):
            table = pa.Table.from_batches(run, schema)
            writer.write_table(table)
            rows += table.num_rows
            del table, run[:]
    except BaseException:
        # pyarrow's writers add their footer even when they are only collected.
        outlet.shut = True
        with suppress(Exception):
            writer.close()
        if form == "stream" and rows:
            with suppress(OSError):
                sink.write(_BROKEN_OFF)
        raise
    writer.close()
    return rows


class _Outlet:
    """The little of a file that pyarrow needs. Once it is shut, it drops what it is given."""

    closed = False

    def __init__(self, sink: ByteSink) -> None:
        self.shut = False
        self._sink = sink

    def write(self, data: Any) -> None:
        if self.shut:
            return
        self.shut = True
        self._sink.write(bytes(data))
        self.shut = False


WRITER = ArrowWriter
