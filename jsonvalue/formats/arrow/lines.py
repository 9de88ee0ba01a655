"""The fast lane: pyarrow's own JSON reader, for lines that it provably reads as we do.

It builds no Python values, and is about three times as fast as the general lane.
"""

from __future__ import annotations

import re
from typing import Any

from jsonvalue.formats.arrow.building import MOST_CELLS
from jsonvalue.formats.arrow.columns import Column, Layout
from jsonvalue.formats.arrow.extra import pa, pc, pj
from jsonvalue.formats.arrow.leaves import EXACT_INTEGERS, parse_moments
from jsonvalue.options import ReaderOptions
from jsonvalue.speedups.guards import Declined, has_overlong_number

# Deeper than any layout, so that a record that fits one is within the limit.
_ENOUGH_DEPTH = 32
# The bits of -0.0, as an int64.
_MINUS_ZERO = -(2**63)

# `-0` is the integer 0 to us, and so 0.0 in a column of floats. pyarrow makes it -0.0.
has_integer_minus_zero = re.compile(rb"-0\s*[,\]}]").search


def has_lane(layout: Layout, reader: ReaderOptions) -> bool:
    columns = list(layout.record.walk())
    return (
        layout.suffices
        and not layout.wrapped
        and reader.engine == "auto"
        and reader.max_depth >= _ENOUGH_DEPTH
        and not any(column.kind in ("json", "map", "decimal") or column.wire for column in columns)
    )


def read_lines(layout: Layout, text: bytes, reader: ReaderOptions) -> Any:
    """Return the lines as one batch, or raise Declined.

    pyarrow itself refuses an unknown or repeated key, and a value of another kind.
    """
    record = layout.record
    rows = _count_objects(text)
    cells = rows * sum(1 for _ in record.walk())
    if cells > MOST_CELLS or len(text) > reader.max_record_bytes or has_overlong_number(text):
        raise Declined
    schema = pa.schema(list(record.field(as_text=True).type))
    try:
        table = pj.read_json(
            pa.BufferReader(text),
            pj.ReadOptions(use_threads=False, block_size=len(text) + 1),
            pj.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        # Some releases pass invalid UTF-8 and lone surrogates through.
        table.validate(full=True)
    except pa.ArrowException:
        raise Declined from None
    if table.num_rows != rows:
        raise Declined
    (batch,) = table.combine_chunks().to_batches()
    schema = layout.schema()
    columns = _finish_all(record, list(schema), batch.columns, 0)
    if any(map(_has_minus_zero, columns)) and has_integer_minus_zero(text):
        raise Declined
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _count_objects(text: bytes) -> int:
    """Count the lines, if each runs from a `{` to a `}`.

    JSON has a line break between `}` and `{` only at its top level. So if pyarrow finds as many
    values as there are lines, each line is exactly one of them.
    """
    ending = b"\r\n" if text.endswith(b"\r\n") else b"\n"
    is_ended = text.endswith(b"}" + ending)
    breaks = text.count(b"\n") - is_ended
    if not (text.startswith(b"{") and (is_ended or text.endswith(b"}"))):
        raise Declined
    if text.count(b"}%b{" % ending) != breaks:
        raise Declined
    return breaks + 1


def _has_minus_zero(values: Any) -> bool:
    if pa.types.is_struct(values.type):
        return any(map(_has_minus_zero, values.flatten()))
    if pa.types.is_list(values.type):
        return _has_minus_zero(values.values)
    if values.type != pa.float64():
        return False
    return bool(pc.min(values.view(pa.int64())).as_py() == _MINUS_ZERO)


def _finish_all(struct: Column, fields: list[Any], arrays: list[Any], nulls: int) -> list[Any]:
    parts = zip(struct.children, fields, arrays, strict=True)
    return [_finish(column, field.type, values, nulls) for column, field, values in parts]


def _finish(column: Column, type_: Any, values: Any, nulls_above: int) -> Any:
    """Check what pyarrow does not, and turn text into dates and timestamps."""
    nulls = values.null_count
    if column.required and nulls > nulls_above:
        raise Declined
    if column.kind == "float" and nulls < len(values):
        # This also keeps out NaN and infinities, which have spellings that are not ours.
        if pc.is_nan(values).true_count or pc.max(pc.abs(values)).as_py() >= EXACT_INTEGERS:
            raise Declined
    elif column.kind in ("date", "datetime"):
        values = parse_moments(column, type_, values)
        if values is None:
            raise Declined
    elif column.kind == "struct":
        fields = list(type_)
        children = _finish_all(column, fields, values.flatten(), nulls)
        mask = values.is_null() if nulls else None
        return pa.StructArray.from_arrays(children, fields=fields, mask=mask)
    elif column.kind == "list":
        items = _finish(column.children[0], type_.value_type, values.values, 0)
        mask = values.is_null() if nulls else None
        return pa.ListArray.from_arrays(values.offsets, items, type_, mask=mask)
    return values
