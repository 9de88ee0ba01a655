"""Reading Parquet, and Arrow IPC files and streams, a few rows at a time."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, LimitError
from jsonvalue.formats.arrow.columns import is_wrapped
from jsonvalue.formats.arrow.extra import pa, pc, pq
from jsonvalue.formats.arrow.pandas_metadata import PandasMetadata
from jsonvalue.formats.arrow.values import Decoder, Unreadable, variant_error
from jsonvalue.formats.base import FormatReader
from jsonvalue.formats.rejecting import reject_each
from jsonvalue.io.compression import Decompressor, is_compressed
from jsonvalue.io.files import temporary_path
from jsonvalue.io.raw_errors import TransportError
from jsonvalue.options import WriterOptions
from jsonvalue.path import Trail, format_trail, printable
from jsonvalue.reading.batches import Batch
from jsonvalue.value.tree import Tree

_CHUNK = 64 * 1024
# Rows are decoded about this many bytes at a time, and become trees in smaller steps.
_READ_BYTES = 1024 * 1024
_TREE_BYTES = 128 * 1024
_MOST_ROWS = 2048
_MOST_MICROSECONDS = 2**63 // 1000 - 1
_COARSE = "INT96 timestamps were read to the microsecond, as some lie outside the years 1678-2261"
_NAMES = {"parquet": "Parquet", "arrow": "Arrow"}
_REJECTS = WriterOptions(non_finite="literal", default=lambda value: value.stored)


class _Table(NamedTuple):
    schema: Any
    # Each with the part of the file that has been read, from 0 to 1.
    batches: Iterator[tuple[Any, float]]
    leaf_types: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # The number of rows, where it is known without reading them.
    rows: int | None = None


class ArrowReader(FormatReader):
    def _batches(self, keep_raw: bool, keep_spelling: bool) -> Iterator[Batch]:
        return _read_batches(self)


def _read_batches(source: FormatReader) -> Iterator[Batch]:
    source.summary.top_level = "array"
    name = _NAMES[source.partition.format]
    with ExitStack() as stack:
        path = stack.enter_context(_unpacked(source.path, source.settings.options.max_record_bytes))
        file = stack.enter_context(pa.OSFile(path))
        with _damage_reported(name, None):
            table = _open(file, name)
            decoder = Decoder(source.settings.options, iter(table.leaf_types))
            pandas = PandasMetadata(table.schema, lambda: table.rows or _count_rows(path, name))
            wrapped = is_wrapped(table.schema.metadata, pandas.fields)
            objects = decoder.objects(pandas.fields)
        source.summary.note = "; ".join([*table.notes, *pandas.notes, *decoder.notes]) or None
        slices = _slices(source, table.batches)
        count = 0
        while True:
            with _damage_reported(name, (None, count)):
                rows = next(slices, None)
                if rows is None:
                    return
                decoder.flawed = False
                values = objects(pandas.columns(rows, count), rows.num_rows)
            if wrapped:
                values = [value for row in values for value in row.values()]
            batch = Batch(values, partial(_trails, count, len(values)), partial(_raw, values))
            count += len(values)
            yield from reject_each(source, batch, _flaw) if decoder.flawed else (batch,)


@contextmanager
def _unpacked(path: str, max_record_bytes: int) -> Iterator[str]:
    """These formats are read from their end, so a compressed file is first unpacked.

    Not by `bz2.open` or `lzma.open`: they stop in silence at padding, and set no limit on memory.
    """
    with open(path, "rb") as file:
        if not is_compressed(file.peek(16)):
            yield path
            return
        with temporary_path() as plain_path:
            unpacker = Decompressor(_CHUNK, max_record_bytes)
            try:
                with open(plain_path, "wb") as plain:
                    while chunk := file.read(_CHUNK):
                        plain.writelines(unpacker.feed(chunk))
                    plain.writelines(unpacker.feed(b"", final=True))
            except TransportError as interruption:
                kind = LimitError if interruption.kind is LimitError else JsonError
                raise kind(interruption.reason, hint=interruption.hint) from None
            yield plain_path


@contextmanager
def _damage_reported(name: str, at: Trail) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        # pyarrow raises OSError for bad data too, but without a number.
        if getattr(error, "errno", None):
            raise
        cause = printable(" ".join(str(error).split())[:200])
        reason = f"the {name} file is damaged or cut short ({cause})"
        if isinstance(error, pa.ArrowNotImplementedError):
            reason = f"the {name} file holds something that pyarrow cannot read ({cause})"
        raise JsonError(reason, format_trail(at)) from None


def _open(file: Any, name: str) -> _Table:
    head = file.read(8)
    file.seek(0)
    if head.startswith((b"PAR1", b"PARE")):
        return _parquet(file)
    if head.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(file)
        total = reader.num_record_batches
        return _Table(reader.schema, ((reader.get_batch(n), (n + 1) / total) for n in range(total)))
    if head.startswith(b"\xff\xff\xff\xff"):
        return _stream(file)
    if not head:
        raise JsonError(f"expected {name}, found an empty file")
    if head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"["):
        raise JsonError(
            f"expected {name}, found JSON", hint=Advice(Option("from_format", "json"), " reads it")
        )
    raise JsonError(f"the input does not start as {name} does")


def _count_rows(path: str, name: str) -> int:
    with pa.OSFile(path) as file:
        return sum(batch.num_rows for batch, _ in _open(file, name).batches)


def _parquet(file: Any) -> _Table:
    opened = partial(
        pq.ParquetFile,
        file,
        pre_buffer=False,
        buffer_size=_CHUNK,
        arrow_extensions_enabled=True,
        page_checksum_verification=True,
    )
    parquet = opened(coerce_int96_timestamp_unit="us")
    metadata, notes = parquet.metadata, []
    # pyarrow gives a VARIANT as a struct of bytes, and names its type only in this text.
    if variant := re.search(r"group field_id=\S+ (.*) \(Variant\b.*\) \{\n", str(parquet.schema)):
        raise variant_error(variant[1])
    groups = range(metadata.num_row_groups)
    # Some writers leave the footer's own count at 0.
    rows = metadata.num_rows or sum(metadata.row_group(number).num_rows for number in groups)
    leaves = list(map(parquet.schema.column, range(metadata.num_columns)))
    if old := [number for number, leaf in enumerate(leaves) if leaf.physical_type == "INT96"]:
        # In nanoseconds, a year such as 9999 would wrap around without a word.
        times = parquet.reader.iter_batches(_CHUNK, groups, old, use_threads=False)
        if all(_fits_nanoseconds(column) for batch in times for column in batch.columns):
            parquet = opened(coerce_int96_timestamp_unit="ns")
        else:
            notes.append(_COARSE)

    def batches() -> Iterator[tuple[Any, float]]:
        done = 0
        for number in groups:
            group = metadata.row_group(number)
            size = _rows_in(_READ_BYTES, group.num_rows, group.total_byte_size)
            for batch in parquet.iter_batches(size, [number], use_threads=False):
                done += batch.num_rows
                yield batch, done / max(rows, 1)
        if done != rows:
            raise pa.ArrowInvalid(f"it has {done:,} of its {rows:,} rows")

    leaf_types = tuple(leaf.converted_type for leaf in leaves)
    return _Table(parquet.schema_arrow, batches(), leaf_types, tuple(notes), rows)


def _fits_nanoseconds(array: Any) -> bool:
    if isinstance(array, pa.ExtensionArray):
        return _fits_nanoseconds(array.storage)
    if pa.types.is_struct(array.type):
        return all(map(_fits_nanoseconds, array.flatten()))
    if pa.types.is_nested(array.type):
        return _fits_nanoseconds(array.values)
    ends = pc.min_max(array.view(pa.int64())).as_py().values()
    return all(abs(end or 0) <= _MOST_MICROSECONDS for end in ends)


def _stream(file: Any) -> _Table:
    reader, size = pa.ipc.open_stream(file), file.size()

    def batches() -> Iterator[tuple[Any, float]]:
        for batch in reader:
            yield batch, file.tell() / size
        if file.tell() < size:
            raise pa.ArrowInvalid("more data follows the end of the stream")

    return _Table(reader.schema, batches())


def _slices(source: FormatReader, batches: Iterator[tuple[Any, float]]) -> Iterator[Any]:
    size = os.path.getsize(source.path)
    for batch, part in batches:
        # Without this, a damaged offset would be followed out of its buffer.
        batch.validate(full=True)
        step = _rows_in(_TREE_BYTES, batch.num_rows, batch.get_total_buffer_size())
        for start in range(0, batch.num_rows, step):
            yield batch.slice(start, step)
        source.on_progress(int(size * min(part, 1)))


def _rows_in(budget: int, rows: int, size: int) -> int:
    return max(min(budget * rows // max(size, 1), _MOST_ROWS), 1)


def _trails(start: int, length: int) -> Iterator[Trail]:
    return zip(repeat(None), range(start, start + length))


def _raw(values: list[Tree], index: int) -> bytes:
    from jsonvalue.writing.documents import serialize_bytes

    return serialize_bytes(values[index], _REJECTS)


def _flaw(record: Tree, at: Trail) -> JsonError | None:
    pending = [(record, at)]
    while pending:
        value, at = pending.pop()
        if type(value) is Unreadable:
            return JsonError(value.reason, format_trail(at))
        if type(value) in (dict, list):
            members = value.items() if type(value) is dict else enumerate(value)
            pending += reversed([(item, (at, key)) for key, item in members])
    return None


READER = ArrowReader
