"""Reading Parquet, and Arrow IPC files and streams, a few rows at a time."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, LimitError
from jsonvalue.formats.arrow import pa, pq
from jsonvalue.formats.arrow.columns import is_wrapped
from jsonvalue.formats.arrow.decoder import ArrowDecoder, UnreadableValue, variant_error
from jsonvalue.formats.arrow.pandas_metadata import PandasMetadata
from jsonvalue.formats.arrow.projection import Paths, needed_leaves
from jsonvalue.formats.arrow.text_plan import TextColumn, text_plan
from jsonvalue.formats.base import FormatReader
from jsonvalue.formats.rejecting import reject_each
from jsonvalue.io.compression import Decompressor, is_compressed
from jsonvalue.io.files import temporary_path
from jsonvalue.io.raw_errors import TransportError
from jsonvalue.options import WriterOptions
from jsonvalue.path import Trail, format_trail, printable
from jsonvalue.reading.batches import Batch, IndexedBatch, row_trails
from jsonvalue.reading.plan import read_plan
from jsonvalue.value.navigate import walk_tree
from jsonvalue.value.tree import Tree
from jsonvalue.writing.fast_encoder import encode_plain_tree

if TYPE_CHECKING:
    from jsonvalue.speedups._native import Document

_CHUNK_SIZE = 64 * 1024
# About how much of a Parquet file is read into Arrow arrays at once.
_READ_BYTES = 1024 * 1024
# About how much Arrow data is converted to trees at once. Trees take far more memory.
_TREE_BYTES = 128 * 1024
_MAX_ROWS = 2048
# The largest timestamp in microseconds that also fits an int64 in nanoseconds.
_MAX_MICROSECONDS = 2**63 // 1000 - 1
_INT96_NOTE = (
    "INT96 timestamps were read to the microsecond, as some lie outside the years 1678-2261"
)
_FORMAT_NAMES = {"parquet": "Parquet", "arrow": "Arrow"}
# A rejected record shows each UnreadableValue as it was stored.
_REJECT_OPTIONS = WriterOptions(non_finite="literal", default=lambda value: value.stored)


class _OpenTable(NamedTuple):
    schema: Any
    # Each record batch, with the fraction of the file that has been read.
    batches: Iterator[tuple[Any, float]]
    # For Parquet, the type of each primitive column.
    parquet_types: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # The number of rows, where it is known without reading them.
    rows: int | None = None


class _Rows(NamedTuple):
    batch: Any
    start: int
    end: int
    # Gives the whole batch by Arrow's C data interface.
    exported: Callable[[], object]


class ArrowReader(FormatReader):
    def _batches(self, keep_raw: bool, keep_spelling: bool) -> Iterator[Batch]:
        return self._read(may_index=False)

    def _indexed_batches(
        self, keep_raw: bool, keep_spelling: bool
    ) -> Iterator[Batch | IndexedBatch]:
        options = self.settings.options
        # An index would make Decimals of a column of floats.
        return self._read(read_plan(options).indexes and options.numbers == "float")

    def _read(self, may_index: bool) -> Iterator[Any]:
        self.summary.top_level = "array"
        name, options = _FORMAT_NAMES[self.partition.format], self.settings.options
        with ExitStack() as stack:
            path = stack.enter_context(_decompressed(self.path, options.max_record_bytes))
            file = stack.enter_context(pa.OSFile(path))
            with _translating_errors(name, None):
                table = _open_table(file, name, self.settings.needed)
                decoder = ArrowDecoder(options, iter(table.parquet_types))
                pandas = PandasMetadata(table.schema, lambda: table.rows or _count_rows(path, name))
                wrapped = is_wrapped(table.schema.metadata, pandas.fields)
                decode_rows = decoder.object_decoder(pandas.fields)
            self.summary.note = "; ".join([*table.notes, *pandas.notes, *decoder.notes]) or None
            is_plain = not (wrapped or pandas.adds_index or "INTERVAL" in table.parquet_types)
            columns = text_plan(pandas.fields) if may_index and is_plain else None
            slices = self._slices(table)
            count = 0
            while True:
                unreadable_before = decoder.unreadable_count
                with _translating_errors(name, (None, count)):
                    if (found := next(slices, None)) is None:
                        return
                    run = columns and self._indexed(columns, found)
                    if not run:
                        rows = found.batch.slice(found.start, found.end - found.start)
                        values = decode_rows(pandas.arrays(rows, count), rows.num_rows)
                if run:
                    yield IndexedBatch(run, row_trails(count, len(run)))
                    count += len(run)
                    continue
                if wrapped:
                    values = [value for row in values for value in row.values()]
                trails = row_trails(count, len(values))
                batch = Batch(values, trails, partial(_reject_text, values))
                count += len(values)
                if decoder.unreadable_count > unreadable_before:
                    yield from reject_each(self, batch, _find_unreadable)
                else:
                    yield batch

    def _indexed(self, columns: TextColumn, rows: _Rows) -> Document | None:
        from jsonvalue.speedups._native import arrow_as_json

        text = arrow_as_json(columns, rows.exported(), rows.start, rows.end, encode_plain_tree)
        if text is NotImplemented:
            return None
        return read_plan(self.settings.options).index_elements(text, rows.end - rows.start)

    def stored_schema(self) -> Any:
        """Return the file's `pyarrow.Schema`."""
        name = _FORMAT_NAMES[self.partition.format]
        with (
            _decompressed(self.path, self.settings.options.max_record_bytes) as path,
            pa.OSFile(path) as file,
            _translating_errors(name, None),
        ):
            return _open_table(file, name).schema

    def _slices(self, table: _OpenTable) -> Iterator[_Rows]:
        """Yield the table's rows in slices small enough to convert to trees at once."""
        size = os.path.getsize(self.path)
        for batch, fraction_read in table.batches:
            # Without this, a damaged offset could make pyarrow read outside a buffer.
            batch.validate(full=True)
            step = _rows_in(_TREE_BYTES, batch.num_rows, batch.get_total_buffer_size())
            exported = cache(lambda batch=batch: batch.__arrow_c_array__()[1])
            for start in range(0, batch.num_rows, step):
                yield _Rows(batch, start, min(start + step, batch.num_rows), exported)
            self.on_progress(int(size * min(fraction_read, 1)))


@contextmanager
def _decompressed(path: str, max_record_bytes: int) -> Iterator[str]:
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
                    while chunk := file.read(_CHUNK_SIZE):
                        plain.writelines(decompressor.feed(chunk))
                    plain.writelines(decompressor.feed(b"", final=True))
            except TransportError as error:
                kind = LimitError if error.kind is LimitError else JsonError
                raise kind(error.reason, hint=error.hint) from None
            yield plain_path


@contextmanager
def _translating_errors(name: str, at: Trail) -> Iterator[None]:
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


def _open_table(file: Any, name: str, needed: Paths | None = None) -> _OpenTable:
    """Tell the format by the file's first bytes. `name` is the expected format, for messages."""
    head = file.read(8)
    file.seek(0)
    if head.startswith((b"PAR1", b"PARE")):
        return _open_parquet(file, needed)
    if head.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(file)
        total = reader.num_record_batches
        batches = ((reader.get_batch(n), (n + 1) / total) for n in range(total))
        return _narrowed(_OpenTable(reader.schema, batches), needed)
    if head.startswith(b"\xff\xff\xff\xff"):
        return _narrowed(_open_stream(file), needed)
    if not head:
        raise JsonError(f"expected {name}, found an empty file")
    if head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"["):
        raise JsonError(
            f"expected {name}, found JSON", hint=Advice(Option("from_format", "json"), " reads it")
        )
    raise JsonError(f"the input does not start as {name} does")


def _can_narrow(schema: Any, needed: Paths) -> bool:
    names = schema.names
    return 1 < len(names) == len(set(names)) and any(path[0] in names for path in needed)


def _narrowed(table: _OpenTable, needed: Paths | None) -> _OpenTable:
    if not (needed and _can_narrow(table.schema, needed)):
        return table
    names = {path[0] for path in needed}
    fields = [field for field in table.schema if field.name in names]
    kept = [field.name for field in fields]
    batches = ((batch.select(kept), fraction) for batch, fraction in table.batches)
    return _OpenTable(pa.schema(fields, table.schema.metadata), batches)


def _count_rows(path: str, name: str) -> int:
    with pa.OSFile(path) as file:
        return sum(batch.num_rows for batch, _ in _open_table(file, name).batches)


def _open_parquet(file: Any, needed: Paths | None) -> _OpenTable:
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
    is_narrowed = needed and not is_wrapped(schema.metadata, list(schema)) and len(schema)
    if needed and is_narrowed:
        leaves = needed_leaves(schema, needed)
    if int96 := [number for number in leaves if columns[number].physical_type == "INT96"]:
        # In nanoseconds, a year such as 9999 would overflow silently.
        times = parquet.reader.iter_batches(_CHUNK_SIZE, groups, int96, use_threads=False)
        if all(_fits_nanoseconds(column) for batch in times for column in batch.columns):
            parquet = open_parquet(coerce_int96_timestamp_unit="ns")
        else:
            notes.append(_INT96_NOTE)

    def batches() -> Iterator[tuple[Any, float]]:
        rows_read = 0
        for number in groups:
            group = metadata.row_group(number)
            stored = group.total_byte_size
            if is_narrowed:
                stored = sum(group.column(leaf).total_uncompressed_size for leaf in leaves)
            size = _rows_in(_READ_BYTES, group.num_rows, stored)
            for batch in parquet.reader.iter_batches(size, [number], leaves, use_threads=False):
                rows_read += batch.num_rows
                yield batch, rows_read / max(rows, 1)
        if rows_read != rows:
            raise pa.ArrowInvalid(f"it has {rows_read:,} of its {rows:,} rows")

    schema = parquet.schema_arrow
    if is_narrowed:
        empty = parquet.reader.read_row_groups([], column_indices=leaves, use_threads=False)
        schema = pa.schema(empty.schema, schema.metadata)
    parquet_types = tuple(columns[leaf].converted_type for leaf in leaves)
    return _OpenTable(schema, batches(), parquet_types, tuple(notes), rows)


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


def _open_stream(file: Any) -> _OpenTable:
    reader, size = pa.ipc.open_stream(file), file.size()

    def batches() -> Iterator[tuple[Any, float]]:
        for batch in reader:
            yield batch, file.tell() / size
        if file.tell() < size:
            raise pa.ArrowInvalid("more data follows the end of the stream")

    return _OpenTable(reader.schema, batches())


def _rows_in(budget: int, rows: int, size: int) -> int:
    """Return how many rows take about `budget` bytes, if `rows` of them take `size`."""
    return max(min(budget * rows // max(size, 1), _MAX_ROWS), 1)


def _reject_text(values: list[Tree], index: int) -> bytes:
    from jsonvalue.writing.documents import serialize_bytes

    return serialize_bytes(values[index], _REJECT_OPTIONS)


def _find_unreadable(record: Tree, at: Trail) -> JsonError | None:
    for value, trail in walk_tree(record, at):
        if type(value) is UnreadableValue:
            return JsonError(value.reason, format_trail(trail))
    return None


READER = ArrowReader
