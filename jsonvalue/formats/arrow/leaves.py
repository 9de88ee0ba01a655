"""Columns of scalars and of JSON text. Nothing here rounds: it raises ValueError."""

from __future__ import annotations

from datetime import UTC, datetime, time
from decimal import Context, Decimal
from types import NoneType
from typing import Any

from jsonvalue.formats.arrow.columns import DECIMAL_DIGITS, Column
from jsonvalue.formats.arrow.extra import pa, pc
from jsonvalue.options import WriterOptions
from jsonvalue.value import scalars
from jsonvalue.value.nodes import wrap
from jsonvalue.value.tree import NUMBERS, NonFinite, Tree

EXACT_INTEGERS = 2**53

# The types that go into an array as they are. pyarrow refuses an integer that it would round.
_READY: dict[str, set[type]] = {
    "null": {NoneType},
    "bool": {NoneType, bool},
    "int": {NoneType, int},
    "float": {NoneType, int, float, NonFinite},
    "str": {NoneType, str},
}
_EXPECTED = {
    "null": "null",
    "bool": "a boolean",
    "int": "an integer that fits 64 bits",
    "float": "a number that fits a double",
    "str": "a string",
    "date": "an ISO date",
    "time": "a time with no zone",
    "uuid": "a UUID",
    "list": "an array",
    "map": "an object",
    "struct": "an object",
}

# The usual spellings, on which Arrow's parser and Python's agree. Python has no year 0.
_DATE = r"^(?:[1-9]\d{3}|0[1-9]\d\d)-\d\d-\d\d"
_DATETIME = _DATE + r"[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?"
_EXACTLY = Context(prec=DECIMAL_DIGITS, traps=[])


def expectation(column: Column) -> str:
    if column.converts_offsets:
        return "a date-time with a zone"
    if column.kind == "datetime":
        return "a date-time in UTC" if column.utc else "a date-time with no zone"
    if column.kind == "decimal":
        return f"a number that fits decimal({DECIMAL_DIGITS}, {column.scale})"
    return _EXPECTED[column.kind]


def leaf_array(column: Column, type_: Any, values: list[Tree]) -> Any:
    kinds = set(map(type, values))
    if column.wire is None:
        if kinds <= _READY.get(column.kind, {NoneType}):
            return pa.array(values, type_)
        if column.kind in ("date", "datetime") and kinds <= _READY["str"]:
            moments = parse_moments(column, type_, pa.array(values, pa.string()))
            if moments is not None:
                return moments
    return pa.array([None if value is None else cell(column, value) for value in values], type_)


def parse_moments(column: Column, type_: Any, texts: Any) -> Any:
    """Convert an array of dates or date-times at once, or return None if any is unusual."""
    zone = r"(?:Z|\+00:00)$" if column.utc else "$"
    if column.converts_offsets:
        zone = r"(?:Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)$"
    pattern = _DATE + "$" if column.kind == "date" else _DATETIME + zone
    if pc.match_substring_regex(texts, pattern).false_count:
        return None
    try:
        return texts.cast(type_)
    except pa.ArrowInvalid:
        return None


def cell(column: Column, value: Tree) -> Any:
    """Return a value other than null as pyarrow takes it for this column."""
    kind = column.kind
    if column.wire is not None:
        from jsonvalue.schema.scalars import scalar_reader

        value = scalar_reader(column.wire)(value)
        if kind in ("date", "datetime"):
            return value
        if kind == "time":
            return _in_zone(value, column)
        if kind == "uuid":
            return value.bytes
    if kind == "datetime" and type(value) is str:
        return _in_zone(scalars.parse_datetime(value), column)
    if kind == "date" and type(value) is str:
        return scalars.parse_date(value)
    if kind in ("int", "float", "decimal") and type(value) in NUMBERS:
        return _number(column, value)
    if type(value) not in _READY.get(kind, ()):
        raise ValueError("another kind of JSON")
    return value


def _in_zone(moment: datetime | time, column: Column) -> datetime | time:
    is_converted = column.converts_offsets and moment.tzinfo is not None
    if not is_converted and moment.tzinfo != (UTC if column.utc else None):
        raise ValueError("another zone")
    return moment


def _number(column: Column, value: Any) -> scalars.Number:
    if column.kind == "decimal":
        exact = scalars.exact_decimal(value)
        scaled = exact.quantize(Decimal(1).scaleb(-column.scale), context=_EXACTLY)
        if scaled != exact:
            raise ValueError("too many digits")
        return scaled
    if column.kind == "float":
        if type(value) is int and abs(value) > EXACT_INTEGERS:
            raise ValueError("too many digits")
        return scalars.exact_float(value)
    if type(value) is not int and not column.takes_whole_fractions:
        raise ValueError("a fraction")
    whole = scalars.exact_int(value)
    if not -(2**63) <= whole < 2**63:
        raise ValueError("out of range")
    return whole


def cell_writer(writer: WriterOptions) -> WriterOptions:
    """Return the options for the text in a JSON column."""
    return WriterOptions(non_finite=writer.non_finite, max_depth=writer.max_depth)


def json_text(value: Tree, writer: WriterOptions) -> bytes:
    from jsonvalue.writing.documents import serialize_bytes

    return serialize_bytes(wrap(value), writer)
