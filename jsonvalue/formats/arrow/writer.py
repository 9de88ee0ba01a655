"""Writing Parquet and Arrow IPC."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow import pa, pq
from jsonvalue.formats.arrow.builder import TableBuilder
from jsonvalue.formats.arrow.encodings import with_growing_dictionaries
from jsonvalue.formats.arrow.schema_to_columns import choose_table
from jsonvalue.formats.base import Encoded, FormatWriter, RecordType
from jsonvalue.formats.batch import Batch, RejectedRow
from jsonvalue.formats.settings import SettingsError, WriteSettings
from jsonvalue.io.destinations import ByteSink, Destination, is_name, open_destination
from jsonvalue.io.names import format_suffix

# Measured as Arrow data. A row group is held in memory whole, so this bounds the memory used.
_ROW_GROUP_BYTES = 16 * 1024 * 1024
_BUFFER_SIZE = 256 * 1024
_GROWING_DICTIONARIES = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
_PARQUET_CODECS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
# An IPC message header with no body. It ends a failed stream, which would otherwise look complete.
_TRUNCATED_MESSAGE = b"\xff\xff\xff\xff\x08\x00\x00\x00"


class _Batches(list[Any]):
    """Pickled as an IPC stream, which for a wide table is ten times as fast as pyarrow's way."""

    def __reduce__(self) -> tuple[Any, ...]:
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, self[0].schema) as writer:
            for batch in self:
                writer.write_batch(batch)
        return _read_batches, (stream.getvalue(),)


def _read_batches(stream: Any) -> _Batches:
    return _Batches(pa.ipc.open_stream(stream))


class ArrowWriter(FormatWriter):
    """Each output is a list of `pyarrow.RecordBatch`es of `schema`."""

    batch_size = 2 * 1024 * 1024

    def __init__(self, settings: WriteSettings, row_type: RecordType | None) -> None:
        super().__init__(settings, row_type)
        assert row_type
        self._table, self.notes, self.checks_types = choose_table(row_type)
        self.schema, self.checks_guess = self._table.schema, self._table.checks_guess
        carried = row_type.carried
        self._carried: Mapping[str, str] = (
            {name: name for name in self.schema.names} if carried == "all" else carried
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_builder"}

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

    def encode(self, batch: Batch) -> Encoded:
        if not self._carried:
            batches, rejected = self._build(batch)
            return Encoded(_Batches(batches) or None, rejected)
        from jsonvalue.formats.arrow.carried import carried_arrays, carried_table

        source, options = carried_table(batch.origins), self.settings.options
        arrays, rejected = carried_arrays(source, self._table, self._carried, options)
        if len(self._carried) < len(self.schema) and not rejected:
            batches, rejected = self._build(batch)
            for built in [] if rejected else [pa.concat_batches(batches)]:
                arrays.update(zip(built.schema.names, built.columns, strict=True))
        if not rejected:
            columns = [arrays[name] for name in self.schema.names]
            return Encoded(_Batches([pa.RecordBatch.from_arrays(columns, schema=self.schema)]))
        rows = sorted(set(range(len(batch.run))) - {each.row for each in rejected})
        output, more = self.encode(batch.take(rows)) if rows else Encoded(None)
        more = [each._replace(row=rows[each.row]) for each in more]
        return Encoded(output, sorted([*rejected, *more]))

    def write(self, outputs: Iterable[Any], sink: ByteSink, out: Destination) -> int:
        variant = "stream" if format_suffix(out) == ".arrows" else "file"
        variant = "parquet" if self.settings.to_format == "parquet" else variant
        codec = self.settings.compression or _parquet_codec(out)
        _write_table(sink, variant, self.schema, chain.from_iterable(outputs), codec)
        return 0

    def _build(self, batch: Batch) -> tuple[list[Any], list[RejectedRow]]:
        is_from_table = batch.origins.records.partitions[0].format in ("parquet", "arrow")
        return self._builder.build(batch.run, is_from_table)

    @cached_property
    def _builder(self) -> TableBuilder:
        fields = [field for field in self.schema if field.name not in self._carried]
        table = replace(self._table, schema=pa.schema(fields, self.schema.metadata))
        return TableBuilder(table, self.settings.options)


def _group_by_size(batches: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """Group consecutive batches, so that each group takes about `size` bytes in memory."""
    group: list[Any] = []
    group_size = 0
    for batch in batches:
        group.append(batch)
        # Columns of the null type have no buffers, so count at least 8 bytes for each row.
        group_size += max(batch.nbytes, 8 * batch.num_rows)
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
) -> None:
    """Write "parquet", an IPC "file" or an IPC "stream"."""
    file = _AbortableFile(sink)
    # Parquet's writer makes several small writes for each page, and each would call Python.
    buffered = pa.BufferedOutputStream(pa.PythonFile(file, "w"), _BUFFER_SIZE)
    if variant == "parquet":
        writer = _parquet_writer(buffered, schema, codec)
    elif variant == "file":
        writer = pa.ipc.new_file(file, schema, options=_GROWING_DICTIONARIES)
    else:
        writer = pa.ipc.new_stream(file, schema)
    if variant != "stream":
        batches = with_growing_dictionaries(batches, schema, 16 if variant == "parquet" else 64)
    rows = 0
    try:
        for group in _group_by_size(batches, _ROW_GROUP_BYTES if variant == "parquet" else 0):
            table = pa.Table.from_batches(group, schema)
            writer.write_table(table)
            buffered.flush()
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
    buffered.close()


def _parquet_writer(file: Any, schema: Any, codec: str | None) -> Any:
    try:
        return pq.ParquetWriter(
            file, schema, compression=codec or "snappy", write_page_checksum=True
        )
    except pa.ArrowNotImplementedError as error:
        advice = Advice(Option("to_format", "arrow"), " holds every type")
        raise JsonError(f"Parquet cannot hold a column ({error})", hint=advice) from None


class _AbortableFile:
    """The minimal file object that pyarrow writes to. Once aborted, it discards all data."""

    closed = False

    def __init__(self, sink: ByteSink) -> None:
        self._sink = sink
        self._aborted = False

    def flush(self) -> None:
        """The sink is for its opener to flush and close."""

    close = flush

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
