"""The fast path from JSON Lines to Arrow, on which pyarrow parses the text itself.

It builds no Python values, and is about three times as fast as `BatchBuilder`. It declines any
text that pyarrow might read differently from our own reader. If only a few lines of a span are
the cause, only those go to the fallback, which is our reader and `BatchBuilder`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow import pa, pc, pj
from jsonvalue.formats.arrow.batch_builder import (
    MAX_BATCH_CELLS,
    MAX_EXACT_INTEGER,
    parse_iso_dates,
)
from jsonvalue.formats.arrow.columns import ArrowColumn, ArrowLayout
from jsonvalue.formats.base import FormatReader, renumbered
from jsonvalue.formats.json.reader import JsonReader
from jsonvalue.options import ReaderOptions
from jsonvalue.reading.plan import parse_plain_tree
from jsonvalue.speedups.guards import Declined, has_overlong_number

# Reads a partition as trees, and yields them as record batches.
BuildBatches = Callable[[FormatReader], Iterator[Any]]

# No layout is this deep, so a record that fits one is within any `max_depth` from here up.
_MIN_DEPTH_LIMIT = 32
# If more than one line in this many needs the fallback, it is quicker to use it for all.
_LINES_PER_FALLBACK = 16
_OBJECT_ENDS = (b"}", b"}\r")
# The bits of -0.0, as an int64.
_MINUS_ZERO = -(2**63)

# We read `-0` as the integer 0, and so as 0.0 in a column of floats. pyarrow reads it as -0.0.
_has_integer_minus_zero = re.compile(rb"-0\s*[,\]}]").search


def has_fast_path(layout: ArrowLayout, options: ReaderOptions) -> bool:
    """Say whether pyarrow's JSON reader can fill these columns and make every check itself."""
    return (
        not layout.needs_validation
        and not layout.wrapped
        and options.engine == "auto"
        and options.max_depth >= _MIN_DEPTH_LIMIT
        and not any(
            column.kind in ("json", "map", "decimal") or column.parse_as
            for column in layout.root.walk()
        )
    )


def read_span(
    layout: ArrowLayout, reader: FormatReader, text: bytes, fallback: BuildBatches
) -> Any:
    """Return `text`, the reader's span of JSON Lines, as one record batch.

    Return None if the caller should use the fallback for all of it. Nothing has then been rejected.
    """
    options = reader.settings.options
    with suppress(Declined):
        batch = _parse_lines(layout, text, options)
        reader.summary.count = batch.num_rows
        return batch
    lines = text.removesuffix(b"\n").split(b"\n")
    last_tried: list[int] = []
    for suspects in _suspect_lines(lines, reader):
        if suspects == last_tried:
            continue
        last_tried, skipped = suspects, set(suspects)
        # Blank lines do not count, because they need no fallback.
        if sum(1 for at in suspects if lines[at].strip()) * _LINES_PER_FALLBACK > len(lines):
            break
        others = [line for at, line in enumerate(lines) if at not in skipped]
        try:
            batch = _parse_lines(layout, b"\n".join([*others, b""]), options)
        except Declined:
            continue
        return _insert_skipped_lines(batch, reader, lines, suspects, fallback)
    return None


def _parse_lines(layout: ArrowLayout, text: bytes, options: ReaderOptions) -> Any:
    """Parse the lines with pyarrow into one record batch, or raise Declined.

    pyarrow itself refuses an unknown or repeated key, and a value of the wrong JSON type.
    """
    root = layout.root
    rows = _count_object_lines(text)
    cells = rows * sum(1 for _ in root.walk())
    if cells > MAX_BATCH_CELLS or len(text) > options.max_record_bytes or has_overlong_number(text):
        raise Declined
    schema = pa.schema(list(root.field(dates_as_text=True).type))
    try:
        table = pj.read_json(
            pa.BufferReader(text),
            pj.ReadOptions(use_threads=False, block_size=len(text) + 1),
            pj.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        # Some releases of pyarrow let invalid UTF-8 and lone surrogates through.
        table.validate(full=True)
    except pa.ArrowException:
        raise Declined from None
    if table.num_rows != rows:
        raise Declined
    (batch,) = table.combine_chunks().to_batches()
    schema = layout.schema()
    arrays = _finish_fields(root, list(schema), batch.columns, 0)
    if any(map(_has_minus_zero, arrays)) and _has_integer_minus_zero(text):
        raise Declined
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def _count_object_lines(text: bytes) -> int:
    """Count the lines, or raise Declined unless each starts with `{` and ends with `}`.

    In JSON, a line break between `}` and `{` can only be at the top level. So if pyarrow finds as
    many values as there are lines, each line is exactly one value.
    """
    newline = b"\r\n" if text.endswith(b"\r\n") else b"\n"
    has_final_newline = text.endswith(b"}" + newline)
    breaks = text.count(b"\n") - has_final_newline
    if not (text.startswith(b"{") and (has_final_newline or text.endswith(b"}"))):
        raise Declined
    if text.count(b"}%b{" % newline) != breaks:
        raise Declined
    return breaks + 1


def _has_minus_zero(array: Any) -> bool:
    if pa.types.is_struct(array.type):
        return any(map(_has_minus_zero, array.flatten()))
    if pa.types.is_list(array.type):
        return _has_minus_zero(array.values)
    if array.type != pa.float64():
        return False
    return bool(pc.min(array.view(pa.int64())).as_py() == _MINUS_ZERO)


def _finish_fields(
    struct: ArrowColumn, fields: list[Any], arrays: list[Any], nulls: int
) -> list[Any]:
    parts = zip(struct.children, fields, arrays, strict=True)
    return [_finish_array(column, field.type, array, nulls) for column, field, array in parts]


def _finish_array(column: ArrowColumn, type_: Any, array: Any, parent_nulls: int) -> Any:
    """Make the checks that pyarrow does not, and convert text to dates and timestamps."""
    nulls = array.null_count
    # Where a struct is null, so is each of its fields, even a required one.
    if column.required and nulls > parent_nulls:
        raise Declined
    if column.kind == "float" and nulls < len(array):
        # A large value may be a rounded integer, and pyarrow accepts `Inf` and `-NaN`; we do not.
        if pc.is_nan(array).true_count or pc.max(pc.abs(array)).as_py() >= MAX_EXACT_INTEGER:
            raise Declined
    elif column.kind in ("date", "datetime"):
        array = parse_iso_dates(column, type_, array)
        if array is None:
            raise Declined
    elif column.kind == "struct":
        fields = list(type_)
        children = _finish_fields(column, fields, array.flatten(), nulls)
        mask = array.is_null() if nulls else None
        return pa.StructArray.from_arrays(children, fields=fields, mask=mask)
    elif column.kind == "list":
        items = _finish_array(column.children[0], type_.value_type, array.values, 0)
        mask = array.is_null() if nulls else None
        return pa.ListArray.from_arrays(array.offsets, items, type_, mask=mask)
    return array


def _suspect_lines(lines: list[bytes], reader: FormatReader) -> Iterator[list[int]]:
    """Yield the indexes of the lines that may have been declined, after each of three tests.

    The cheapest test comes first. A wrong answer costs only time, since the fast path and the
    fallback both check their input.
    """
    found = {
        at for at, line in enumerate(lines) if line[:1] != b"{" or not line.endswith(_OBJECT_ENDS)
    }
    yield sorted(found)
    fits = None
    if schema := reader.settings.schema:
        from jsonvalue.provider.validation import Validator

        fits = Validator(schema).predicate(schema.root, drift=True)
    for at, line in enumerate(lines):
        try:
            # Unlike our own reader, this refuses lone surrogates, as the fast path does.
            record = parse_plain_tree(line)
        except ValueError:
            found.add(at)
        else:
            if fits and not fits(record):
                found.add(at)
    yield sorted(found)
    yield sorted(found.union(at for at, line in enumerate(lines) if _has_integer_minus_zero(line)))


def _insert_skipped_lines(
    batch: Any, reader: FormatReader, lines: list[bytes], skipped: list[int], fallback: BuildBatches
) -> Any:
    """Read the `skipped` lines by the fallback, and insert their records into `batch` in order."""
    assert isinstance(reader, JsonReader)
    start, end = reader.line_span
    # These leave out the line feeds, so line number `at` starts at `offsets[at] + at`.
    offsets = list(accumulate(map(len, lines), initial=start))
    parts, rows_used, records_added = [], 0, 0
    for skipped_before, at in enumerate(skipped):
        if not lines[at].strip(b" \t\r"):
            continue
        rows_before = at - skipped_before
        span = offsets[at] + at, min(offsets[at + 1] + at + 1, end)
        built, count = _read_line(reader, span, at, rows_before + records_added, fallback)
        records_added += count
        if built:
            parts += [batch.slice(rows_used, rows_before - rows_used), *built]
            rows_used = rows_before
    reader.summary.count = batch.num_rows + records_added
    return pa.concat_batches([*parts, batch.slice(rows_used)]) if parts else batch


def _read_line(
    reader: FormatReader,
    span: tuple[int, int],
    lines_before: int,
    records_before: int,
    fallback: BuildBatches,
) -> tuple[list[Any], int]:
    """Return one line's record batches and its number of records.

    The line and the record index in an error count from the start of the span of `reader`.
    """
    relocated: list[JsonError] = []

    def relocate(error: JsonError) -> JsonError:
        # `on_error` may raise the error that it was given, which must not be shifted twice.
        if not any(error is other for other in relocated):
            relocated.append(error)
            if error.line is None:
                error.path = renumbered(error.path, records_before)
            else:
                error.line += lines_before
        return error

    def reject(error: JsonError, raw: bytes) -> None:
        reader.reject(relocate(error), raw)

    partition = reader.partition._replace(span=span)
    line_reader = JsonReader(partition, reader.settings, reject if reader.on_error else None)
    try:
        return list(fallback(line_reader)), line_reader.summary.count
    except JsonError as error:
        relocate(error)
        raise
