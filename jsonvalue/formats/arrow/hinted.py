"""The column that a hint asks for in the place of a given one, and the hint that a value needs."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from typing import Any

from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import (
    DECIMAL_PRECISION,
    DEFAULT_SCALE,
    NANOSECONDS_HINT,
    TEXT_TYPES,
    is_json,
)
from jsonvalue.formats.arrow.scalars import scalar_encoder
from jsonvalue.value.scalars import exact_decimal, unquote
from jsonvalue.value.tree import NUMBERS, Tree

_PLAIN_TYPES = {"bool": pa.bool_(), "int": pa.int64(), "float": pa.float64(), "uuid": pa.uuid()}
# For each kind of column, the hints to try in turn.
_WIDER_HINTS = {
    pa.types.is_decimal: ("Decimal", "float"),
    pa.types.is_integer: ("int", "float", "Decimal"),
    pa.types.is_floating: ("float", "Decimal"),
    pa.types.is_timestamp: ("datetime",),
    pa.types.is_time: ("time",),
}


def hinted_field(field: Any, words: Collection[str]) -> Any:
    """The hint's `words` are for values that are converted already, so they have no epoch."""
    if "optional" in words:
        field = field.with_nullable(True)
    is_mixed = "str" in words and not _PLAIN_TYPES.keys().isdisjoint(words)
    if "json" in words or is_mixed:
        return field if is_json(field) else pa.field(field.name, pa.json_())
    type_ = _hinted_type(field.type, words)
    return field if type_ == field.type else pa.field(field.name, type_, field.nullable)


def _hinted_type(type_: Any, words: Collection[str]) -> Any:
    types = pa.types
    if "datetime" in words:
        type_ = type_ if types.is_timestamp(type_) else pa.timestamp("us", "UTC")
        return pa.timestamp("ns", type_.tz) if NANOSECONDS_HINT in words else type_
    if "date" in words:
        return type_ if types.is_date(type_) else pa.date32()
    if "time" in words:
        return type_ if types.is_time64(type_) else pa.time64("us")
    if "timedelta" in words and types.is_duration(type_):
        return type_
    if "str" in words or "timedelta" in words:
        return type_ if type_ in TEXT_TYPES else pa.string()
    if "decimal" in words:
        is_wide = types.is_decimal(type_) and (
            type_.precision >= DECIMAL_PRECISION
            or type_.scale > DEFAULT_SCALE
            or type_.precision - type_.scale > DECIMAL_PRECISION - DEFAULT_SCALE
        )
        return type_ if is_wide else pa.decimal128(DECIMAL_PRECISION, DEFAULT_SCALE)
    return next((plain for word, plain in _PLAIN_TYPES.items() if word in words), type_)


def hint_for(field: Any, value: Tree) -> str:
    """Return the hint that makes a column hold a value that it refused, with the least change."""
    type_, types = field.type, pa.types
    type_ = type_.value_type if types.is_dictionary(type_) else type_
    words = next((words for is_kind, words in _WIDER_HINTS.items() if is_kind(type_)), ())
    holds_numbers = bool(words) and not types.is_temporal(type_)
    for word in words:
        if word == "float" and type(value) is Decimal and exact_decimal(float(value)) != value:
            continue
        hinted = hinted_field(field, [word.lower()])
        encode = scalar_encoder(hinted, converts_offsets=True)
        with suppress(ValueError):
            if encode and encode(unquote(value) if holds_numbers and type(value) is str else value):
                return word
    holds_text = not (holds_numbers or types.is_boolean(type_) or types.is_nested(type_))
    is_text = type(value) is str or (type(value) in NUMBERS and type_ in TEXT_TYPES)
    return "str" if holds_text and is_text else "json"
