"""Opening Parquet files, and Arrow IPC files and streams."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, LimitError
from jsonvalue.formats.arrow import pa, pq
from jsonvalue.formats.arrow.columns import as_extension, children_of, is_wrapped, map_children
from jsonvalue.formats.arrow.decoder import INTERVAL, variant_error
from jsonvalue.formats.arrow.projection import Paths, leaf_count, needed_leaves
from jsonvalue.io.compression import Decompressor, is_compressed
from jsonvalue.io.files import temporary_path
from jsonvalue.io.raw_errors import TransportError
from jsonvalue.path import Trail, format_trail, printable

_CHUNK_SIZE = 64 * 1024
# Parquet does not say how large its values are once decoded, so a row group starts with few rows.
_FIRST_ROWS = 1024
# Each batch takes some time for every column, however few rows it has.
_LEAST_BYTES_PER_COLUMN = 4096
_MAX_ROWS = 64 * 1024
# The largest timestamp in microseconds that also fits an int64 in nanoseconds.
_MAX_MICROSECONDS = 2**63 // 1000 - 1
_INT96_NOTE = (
    "INT96 timestamps were read to the microsecond, as some lie outside the years 1678-2261"
)


class OpenTable(NamedTuple):
    schema: Any
    # Each record batch, with the fraction of the file that has been read.
    batches: Iterator[tuple[Any, float]]
    # Whether the batches are the file's own bytes, of which pyarrow has checked little.
    is_unchecked: bool = False
    notes: tuple[str, ...] = ()
    # The number of rows, where it is known without reading them.
    rows: int | None = None


@contextmanager
def decompressed(path: str, max_record_bytes: int) -> Iterator[str]:
    """Yield the path of the file, or of a decompressed copy, since reading needs to seek.

    `bz2.open` and `lzma.open` would not do: they stop silently at padding, and do not limit memory.
    """
    with open(path, "rb") as file:
        if not is_compressed(file.peek(16)):
            yield path
            return
        with temporary_path() as plain_path:
            decompressor = Decompressor(_CHUNK_SIZE, max_record_bytes)
            try:
                with open(plain_path, "wb") as plain:
                    chunks = iter(partial(file.read, _CHUNK_SIZE), b"")
                    plain.writelines(decompressor.decompress_all(chunks))
            except TransportError as error:
                kind = LimitError if error.kind is LimitError else JsonError
                raise kind(error.reason, hint=error.hint) from None
            yield plain_path


@contextmanager
def translating_errors(name: str, at: Trail) -> Iterator[None]:
    """Raise pyarrow's errors about the file's content as JsonErrors."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        # pyarrow raises OSError for bad data too, but without an errno.
        if getattr(error, "errno", None):
            raise
        cause = printable(" ".join(str(error).split())[:200])
        reason = f"the {name} file is damaged or cut short ({cause})"
        if isinstance(error, pa.ArrowNotImplementedError):
            reason = f"the {name} file holds something that pyarrow cannot read ({cause})"
        raise JsonError(reason, format_trail(at)) from None


def open_table(file: Any, name: str, needed: Paths | None, batch_size: int) -> OpenTable:
    """Tell the format by the file's first bytes. `name` is the expected format, for messages.

    Parquet gives only the columns that are `needed`, about `batch_size` bytes at a time.
    """
    head = file.read(8)
    file.seek(0)
    if head.startswith((b"PAR1", b"PARE")):
        return _open_parquet(file, needed, batch_size)
    if head.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(file)
        total = reader.num_record_batches
        batches = ((reader.get_batch(n), (n + 1) / total) for n in range(total))
        return OpenTable(reader.schema, batches, is_unchecked=True)
    if head.startswith(b"\xff\xff\xff\xff"):
        return _open_stream(file)
    if not head:
        raise JsonError(f"expected {name}, found an empty file")
    if head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"["):
        raise JsonError(
            f"expected {name}, found JSON", hint=Advice(Option("from_format", "json"), " reads it")
        )
    raise JsonError(f"the input does not start as {name} does")


def count_rows(path: str, name: str) -> int:
    with pa.OSFile(path) as file:
        return sum(batch.num_rows for batch, _ in open_table(file, name, (), _CHUNK_SIZE).batches)


def _open_parquet(file: Any, needed: Paths | None, batch_size: int) -> OpenTable:
    open_parquet = partial(
        pq.ParquetFile,
        file,
        pre_buffer=False,
        buffer_size=_CHUNK_SIZE,
        arrow_extensions_enabled=True,
        page_checksum_verification=True,
    )
    parquet = open_parquet(coerce_int96_timestamp_unit="us")
    metadata, notes = parquet.metadata, []
    # pyarrow gives a VARIANT as a struct of bytes, and names its type only in the printed schema.
    if variant := re.search(r"group field_id=\S+ (.*) \(Variant\b.*\) \{\n", str(parquet.schema)):
        raise variant_error(variant[1])
    groups = range(metadata.num_row_groups)
    # Some writers leave the row count in the footer at 0.
    rows = metadata.num_rows or sum(metadata.row_group(number).num_rows for number in groups)
    columns = list(map(parquet.schema.column, range(metadata.num_columns)))
    schema, leaves = parquet.schema_arrow, list(range(len(columns)))
    is_narrowed = needed is not None and not is_wrapped(schema) and len(schema)
    if is_narrowed:
        leaves = needed_leaves(schema, needed or ())
    if int96 := [number for number in leaves if columns[number].physical_type == "INT96"]:
        # In nanoseconds, a year such as 9999 would overflow silently.
        times = parquet.reader.iter_batches(_CHUNK_SIZE, groups, int96, use_threads=False)
        if all(_fits_nanoseconds(column) for batch in times for column in batch.columns):
            parquet = open_parquet(coerce_int96_timestamp_unit="ns")
        else:
            notes.append(_INT96_NOTE)

    batch_size = max(batch_size, _LEAST_BYTES_PER_COLUMN * len(leaves))

    def batches() -> Iterator[tuple[Any, float]]:
        rows_read = 0
        for number in groups:
            group = metadata.row_group(number)
            stored = group.total_byte_size
            if is_narrowed:
                stored = sum(group.column(leaf).total_uncompressed_size for leaf in leaves)
            most = rows_in(batch_size, group.num_rows, stored)
            size = min(most, _FIRST_ROWS)
            for batch in parquet.reader.iter_batches(size, [number], leaves, use_threads=False):
                rows_read += batch.num_rows
                size = rows_in(batch_size, batch.num_rows, batch.get_total_buffer_size())
                parquet.reader.set_batch_size(min(size, most))
                yield batch, rows_read / max(rows, 1)
        if rows_read != rows:
            raise pa.ArrowInvalid(f"it has {rows_read:,} of its {rows:,} rows")

    schema = parquet.schema_arrow
    if is_narrowed:
        empty = parquet.reader.read_row_groups([], column_indices=leaves, use_threads=False)
        schema = pa.schema(empty.schema, schema.metadata)
    are_intervals = [columns[leaf].converted_type == "INTERVAL" for leaf in leaves]
    if any(are_intervals):
        flags = iter(are_intervals)
        schema = pa.schema([_marking_intervals(field, flags) for field in schema], schema.metadata)
    return OpenTable(schema, batches(), notes=tuple(notes), rows=rows)


def _marking_intervals(field: Any, are_intervals: Iterator[bool]) -> Any:
    """pyarrow gives an INTERVAL as plain bytes. There is a flag for each primitive column."""
    if isinstance(field.type, pa.MapType):
        key = _marking_intervals(field.type.key_field, are_intervals)
        field = field.with_type(pa.map_(key, field.type.item_field, field.type.keys_sorted))
    if children_of(field):
        return map_children(field, lambda _, child: _marking_intervals(child, are_intervals))
    flags = [next(are_intervals) for _ in range(leaf_count(field.type))]
    return as_extension(field, INTERVAL, {}) if flags == [True] else field


def _fits_nanoseconds(array: Any) -> bool:
    if isinstance(array, pa.ExtensionArray):
        return _fits_nanoseconds(array.storage)
    if pa.types.is_struct(array.type):
        return all(map(_fits_nanoseconds, array.flatten()))
    if pa.types.is_nested(array.type):
        return _fits_nanoseconds(array.values)
    import pyarrow.compute as pc

    extremes = pc.min_max(array.view(pa.int64())).as_py().values()
    return all(abs(extreme or 0) <= _MAX_MICROSECONDS for extreme in extremes)


def _open_stream(file: Any) -> OpenTable:
    reader, size = pa.ipc.open_stream(file), file.size()

    def batches() -> Iterator[tuple[Any, float]]:
        for batch in reader:
            yield batch, file.tell() / size
        if file.tell() < size:
            raise pa.ArrowInvalid("more data follows the end of the stream")

    return OpenTable(reader.schema, batches(), is_unchecked=True)


def rows_in(budget: int, rows: int, size: int) -> int:
    """Return how many rows take about `budget` bytes, if `rows` of them take `size`."""
    return max(min(budget * rows // max(size, 1), _MAX_ROWS), 1)
