"""Building Arrow record batches from trees, column by column.

Nothing is rounded or dropped. Building only detects that some value does not fit its column;
`BatchBuilder.find_error` then searches one record at a time for the path and the reason.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from datetime import UTC, datetime, time
from decimal import Context, Decimal
from itertools import accumulate, chain, repeat
from types import NoneType
from typing import Any

from jsonvalue.errors import JsonError, ShapeError, WriteError
from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import (
    COLUMN_KINDS,
    DECIMAL_PRECISION,
    ArrowColumn,
    ArrowLayout,
)
from jsonvalue.formats.rejecting import FROM_ALL_RECORDS
from jsonvalue.io.encoding import is_encodable
from jsonvalue.options import WriterOptions
from jsonvalue.path import Trail, format_trail, quote
from jsonvalue.schema.scalars import NUMBER_KINDS, SCALARS, scalar_reader
from jsonvalue.value.navigate import walk_tree
from jsonvalue.value.nodes import wrap
from jsonvalue.value.scalars import Number, exact_decimal, exact_float, exact_int
from jsonvalue.value.tree import NUMBERS, Tree, describe

# Rows times columns. A sparse table takes memory for every cell, however short its records are.
_MAX_BATCH_CELLS = 4_000_000
# A double holds every integer up to this one.
_MAX_EXACT_INTEGER = 2**53

_INPUT_CHANGED = "the input changed while it was being read"
# Our serializer escapes only lone surrogates, so any escaped one in its output is lone.
_has_escaped_surrogate = re.compile(rb"(?<!\\)(?:\\\\)*\\ud[89a-f]", re.IGNORECASE).search
# The common ISO forms, on which Arrow's parser and Python's agree. Python has no year 0.
_DATE = r"^(?:[1-9]\d{3}|0[1-9]\d\d)-\d\d-\d\d"
_DATETIME = _DATE + r"[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?"
# With no traps, `quantize` gives NaN for a number that is too long.
_DECIMAL_CONTEXT = Context(prec=DECIMAL_PRECISION, traps=[])


class ColumnMismatch(Exception):
    """Some record does not fit the columns. `BatchBuilder.find_error` says where and why."""


class BatchBuilder:
    def __init__(self, layout: ArrowLayout, options: WriterOptions, saw_all_records: bool) -> None:
        """`saw_all_records` says that the layout was inferred from the records to be built."""
        self._schema = layout.schema()
        self._layout = layout
        self.root_type = layout.root.field().type
        self.max_rows = max(_MAX_BATCH_CELLS // sum(1 for _ in layout.root.walk()), 1)
        # The text in a JSON column is compact, whatever the other options say.
        self.json_options = WriterOptions(
            non_finite=options.non_finite, max_depth=options.max_depth
        )
        self._hint = _INPUT_CHANGED if saw_all_records else FROM_ALL_RECORDS

    def batches(self, records: list[Tree]) -> Iterator[Any]:
        """Yield the records as `pyarrow.RecordBatch`es, or raise ColumnMismatch."""
        for start in range(0, len(records), self.max_rows):
            rows = records[start : start + self.max_rows]
            try:
                built = self._array(self._layout.root, self.root_type, rows)
            except (ValueError, OverflowError) as error:
                raise ColumnMismatch from error
            if built.null_count and not self._layout.wrapped:
                raise ColumnMismatch
            yield self.batch_of(built)

    def batch_of(self, records: Any) -> Any:
        """Turn an array of `root_type` into a `pyarrow.RecordBatch`."""
        columns = [records] if self._layout.wrapped else records.flatten()
        return pa.RecordBatch.from_arrays(columns, schema=self._schema)

    def _array(self, column: ArrowColumn, type_: Any, values: list[Tree]) -> Any:
        if column.kind == "json":
            return self._json_array(values)
        container = COLUMN_KINDS[column.kind].container
        if container is None:
            return _scalar_array(column, type_, values)
        value_types = set(map(type, values))
        if not value_types <= {container, NoneType}:
            raise ColumnMismatch
        mask = None
        if NoneType in value_types:
            mask = pa.array([value is None for value in values], pa.bool_())
            empty = container()
            values = [empty if value is None else value for value in values]
        if column.kind == "struct":
            fields = list(type_)
            children = self._field_arrays(column, fields, values)
            return pa.StructArray.from_arrays(children, fields=fields, mask=mask)
        ends = array("i", accumulate(map(len, values), initial=0))
        offsets = pa.Array.from_buffers(pa.int32(), len(ends), [None, pa.py_buffer(ends)])
        elements_or_keys = list(chain.from_iterable(values))
        if column.kind == "list":
            items = self._array(column.children[0], type_.value_type, elements_or_keys)
            return pa.ListArray.from_arrays(offsets, items, type_, mask=mask)
        map_values = list(chain.from_iterable(map(dict.values, values)))
        items = self._array(column.children[0], type_.item_type, map_values)
        keys = pa.array(elements_or_keys, pa.string())
        return pa.MapArray.from_arrays(offsets, keys, items, type_, mask=mask)

    def _field_arrays(
        self, struct: ArrowColumn, fields: list[Any], objects: list[Tree]
    ) -> list[Any]:
        keys = set(chain.from_iterable(objects))
        if not keys <= {child.name for child in struct.children}:
            raise ColumnMismatch
        return [
            self._array(child, field.type, list(map(dict.get, objects, repeat(child.name))))
            if child.name in keys
            else pa.nulls(len(objects), field.type)
            for child, field in zip(struct.children, fields, strict=True)
        ]

    def _json_array(self, values: list[Tree]) -> Any:
        texts = [None if value is None else self._json_text(value) for value in values]
        joined = b"\n".join(filter(None, texts))
        if b"\\ud" in joined.lower() and _has_escaped_surrogate(joined):
            raise ColumnMismatch
        return pa.ExtensionArray.from_storage(pa.json_(), pa.array(texts, pa.string()))

    def _json_text(self, value: Tree) -> bytes:
        from jsonvalue.writing.documents import serialize_bytes

        return serialize_bytes(wrap(value), self.json_options)

    def find_error(self, record: Tree, at: Trail) -> JsonError | None:
        """Return the error for the first value of a record that does not fit, if there is one."""
        if record is None and not self._layout.wrapped:
            return ShapeError("an object", "null", format_trail(at), hint=self._hint)
        return next(self._errors(self._layout.root, record, at), None)

    def _errors(self, column: ArrowColumn, value: Tree, at: Trail) -> Iterator[JsonError]:
        if value is None:
            return
        if column.kind == "json" or type(value) is str:
            yield from _surrogate_errors(value, at)
        if column.kind == "json":
            try:
                self._json_text(value)
            except JsonError as error:
                error.path = format_trail(at) + error.path[1:]
                yield error
        elif type(value) is COLUMN_KINDS[column.kind].container:
            yield from self._member_errors(column, value, at)
        else:
            try:
                _convert_scalar(column, value)
            except ValueError:
                found = describe(value)
                yield ShapeError(column.describe(), found, format_trail(at), hint=self._hint)

    def _member_errors(self, column: ArrowColumn, value: Tree, at: Trail) -> Iterator[JsonError]:
        fields = {child.name: child for child in column.children}
        members: Any = value.items() if type(value) is dict else enumerate(value)
        for key, item in members:
            yield from _surrogate_errors(key, (at, key))
            child = fields.get(key) if column.kind == "struct" else column.children[0]
            if child is None:
                found, path = f"the key {quote(key, 40)}", format_trail((at, key))
                yield ShapeError("only known keys", found, path, hint=self._hint)
            else:
                yield from self._errors(child, item, (at, key))


def _surrogate_errors(tree: Tree, at: Trail) -> Iterator[JsonError]:
    """Yield an error for each key or string in a tree that has a lone surrogate."""
    for value, trail in walk_tree(tree, at):
        key = trail[1] if trail and trail is not at else None
        if any(type(text) is str and not is_encodable(text) for text in (key, value)):
            reason = "the text has a lone surrogate, which Parquet and Arrow cannot hold"
            yield WriteError(reason, format_trail(trail), hint="JSON output keeps it as an escape")


def _scalar_array(column: ArrowColumn, type_: Any, values: list[Tree]) -> Any:
    """Convert the values one by one only if pyarrow cannot take them all at once."""
    value_types = set(map(type, values))
    if column.parse_as is None:
        if value_types <= COLUMN_KINDS[column.kind].native_types:
            return pa.array(values, type_)
        if column.kind in ("date", "datetime") and value_types <= {str, NoneType}:
            dates = _parse_iso_dates(column, type_, pa.array(values, pa.string()))
            if dates is not None:
                return dates
    converted = [None if value is None else _convert_scalar(column, value) for value in values]
    return pa.array(converted, type_)


def _parse_iso_dates(column: ArrowColumn, type_: Any, texts: Any) -> Any:
    """Parse a string array of dates or date-times, or return None if any is in an uncommon form."""
    zone = r"(?:Z|\+00:00)$" if column.utc else "$"
    if column.converts_offsets:
        zone = r"(?:Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)$"
    pattern = _DATE + "$" if column.kind == "date" else _DATETIME + zone
    import pyarrow.compute as pc

    if pc.match_substring_regex(texts, pattern).false_count:
        return None
    try:
        return texts.cast(type_)
    except pa.ArrowInvalid:
        return None


def _convert_scalar(column: ArrowColumn, value: Tree) -> Any:
    """Convert a value other than null to what pyarrow takes for its column, or raise ValueError."""
    kind = column.kind
    if column.parse_as is not None:
        value = scalar_reader(column.parse_as)(value)
        if kind in ("date", "datetime"):
            return value
        if kind == "time":
            return _check_zone(column, value)
        if kind == "uuid":
            return value.bytes
    if kind == "datetime" and type(value) is str:
        return _check_zone(column, SCALARS[kind].parse(value))
    if kind == "date" and type(value) is str:
        return SCALARS[kind].parse(value)
    if kind in NUMBER_KINDS and type(value) in NUMBERS:
        return _convert_number(column, value)
    if type(value) not in COLUMN_KINDS[kind].native_types:
        raise ValueError("the wrong JSON type")
    return value


def _check_zone(column: ArrowColumn, value: datetime | time) -> datetime | time:
    is_converted = column.converts_offsets and value.tzinfo is not None
    if not is_converted and value.tzinfo != (UTC if column.utc else None):
        raise ValueError("not in the column's zone")
    return value


def _convert_number(column: ArrowColumn, value: Any) -> Number:
    if column.kind == "decimal":
        exact = exact_decimal(value)
        scaled = exact.quantize(Decimal(1).scaleb(-column.scale), context=_DECIMAL_CONTEXT)
        if scaled != exact:
            raise ValueError("too many digits")
        return scaled
    if column.kind == "float":
        if type(value) is int and abs(value) > _MAX_EXACT_INTEGER:
            raise ValueError("too many digits")
        return exact_float(value)
    if type(value) is not int and not column.accepts_whole_floats:
        raise ValueError("not written as an integer")
    integer = exact_int(value)
    if not -(2**63) <= integer < 2**63:
        raise ValueError("out of range")
    return integer
