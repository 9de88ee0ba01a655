"""The column that a hint asks for in the place of a given one, and the hint that a value needs."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import (
    DECIMAL_PRECISION,
    DEFAULT_SCALE,
    TEXT_TYPES,
    is_json,
)
from jsonvalue.formats.arrow.scalars import scalar_encoder
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.scalars import EPOCHS, TIME_UNITS, kind_of_format
from jsonvalue.value.scalars import unquote
from jsonvalue.value.tree import NUMBERS, Tree

_UNITS = ("s", "ms", "us", "ns")
_PLAIN_TYPES = {"bool": pa.bool_(), "int": pa.int64(), "float": pa.float64(), "uuid": pa.uuid()}


def hinted_field(field: Any, hint: Hint) -> Any:
    """Return the field itself if it is of the hinted kind, and as wide as inference makes it."""
    words = set(hint.words)
    if hint.date_format:
        words.add(kind_of_format(hint.date_format))
    if words & {"optional", "empty_is_null"}:
        field = field.with_nullable(True)
    if "json" in words:
        return field if is_json(field) else pa.field(field.name, pa.json_())
    type_ = _hinted_type(field.type, words, hint.date_format)
    return field if type_ == field.type else pa.field(field.name, type_, field.nullable)


def _hinted_type(type_: Any, words: Collection[str], date_format: str | None) -> Any:
    types = pa.types
    kinds = {TIME_UNITS[word].kind if word in TIME_UNITS else word for word in words}
    if kinds & {"datetime", "dotnet_date"}:
        return _hinted_timestamp(type_, words, date_format)
    if "date" in kinds:
        return type_ if types.is_date(type_) else pa.date32()
    if "time" in kinds:
        return type_ if types.is_time64(type_) else pa.time64("us")
    if "timedelta" in kinds and types.is_duration(type_):
        return type_
    if kinds & {"str", "timedelta"}:
        return type_ if type_ in TEXT_TYPES else pa.string()
    if "decimal" in kinds:
        is_wide = types.is_decimal(type_) and (
            type_.precision >= DECIMAL_PRECISION
            or type_.scale > DEFAULT_SCALE
            or type_.precision - type_.scale > DECIMAL_PRECISION - DEFAULT_SCALE
        )
        return type_ if is_wide else pa.decimal128(DECIMAL_PRECISION, DEFAULT_SCALE)
    return next((plain for word, plain in _PLAIN_TYPES.items() if word in kinds), type_)


def _hinted_timestamp(type_: Any, words: Collection[str], date_format: str | None) -> Any:
    epoch = next((word for word in EPOCHS if word in words), None)
    unit = epoch.removeprefix("epoch_") if epoch else "us"
    if not pa.types.is_timestamp(type_):
        type_ = pa.timestamp("us", "UTC")
    zone = type_.tz
    if date_format and "%z" not in date_format.lower():
        zone = None
    elif date_format or epoch or "dotnet_date" in words:
        zone = zone or "UTC"
    return pa.timestamp(max(unit, type_.unit, key=_UNITS.index), zone)


def hint_for(field: Any, value: Tree) -> str:
    """Return the hint that makes a column hold a value that it refused, with the least change."""
    type_, types = field.type, pa.types
    type_ = type_.value_type if types.is_dictionary(type_) else type_
    words: tuple[str, ...] = ()
    if types.is_decimal(type_):
        words = ("Decimal", "float")
    elif types.is_integer(type_):
        words = ("int", "float", "Decimal")
    elif types.is_floating(type_):
        words = ("float", "Decimal")
    elif types.is_timestamp(type_):
        words = ("datetime",)
    elif types.is_time(type_):
        words = ("time",)
    holds_numbers = bool(words) and not types.is_temporal(type_)
    for word in words:
        hinted = hinted_field(field, Hint((), frozenset({word.lower()})))
        encode = scalar_encoder(hinted, converts_offsets=True)
        with suppress(ValueError):
            if encode and encode(unquote(value) if holds_numbers and type(value) is str else value):
                return word
    holds_text = not (holds_numbers or types.is_boolean(type_) or types.is_nested(type_))
    is_text = type(value) is str or (type(value) in NUMBERS and type_ in TEXT_TYPES)
    return "str" if holds_text and is_text else "json"
