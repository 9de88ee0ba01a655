"""The fast path from Arrow, on which the accelerator writes rows as JSON text and indexes that."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import extension_of
from jsonvalue.formats.arrow.temporal import timestamp_spelling
from jsonvalue.writing.layout import encode_string

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# The width of each type's offsets.
_STRINGS = {pa.string(): 4, pa.large_string(): 8}
_LISTS = {pa.ListType: 4, pa.LargeListType: 8}


class _Kind(IntEnum):
    """These match `TextKind` in arrow_text.c."""

    NULL = 0
    BOOL = 1
    SIGNED = 2
    UNSIGNED = 3
    FLOAT = 4
    STRING = 5
    JSON = 6
    DATE = 7
    TIMESTAMP = 8
    LIST = 9
    MAP = 10
    STRUCT = 11


class TextColumn(NamedTuple):
    kind: _Kind
    # The bytes in one value, or in one offset.
    width: int = 0
    label: bytes = b""
    children: tuple[TextColumn, ...] = ()
    per_second: int = 1
    separator: str = "T"
    fraction_digits: int = 0
    suffix: bytes = b""


class _NoPlan(Exception):
    pass


def text_plan(fields: list[Any]) -> TextColumn | None:
    """Return None if any column has a type that only `ArrowDecoder` reads."""
    try:
        return TextColumn(_Kind.STRUCT, children=tuple(_members(fields)))
    except _NoPlan:
        return None


def _members(fields: list[Any]) -> Iterator[TextColumn]:
    if len({field.name for field in fields}) < len(fields):
        raise _NoPlan
    for field in fields:
        yield _column(field)._replace(label=encode_string(field.name) + b":")


def _column(field: Any) -> TextColumn:
    type_, types = field.type, pa.types
    if extension := extension_of(field):
        if extension.name != "arrow.json" or extension.storage.type not in _STRINGS:
            raise _NoPlan
        return TextColumn(_Kind.JSON, _STRINGS[extension.storage.type])
    if isinstance(type_, pa.StructType):
        return TextColumn(_Kind.STRUCT, children=tuple(_members(list(type_))))
    if isinstance(type_, pa.MapType):
        key, item = _column(type_.key_field), _column(type_.item_field)
        if key.kind != _Kind.STRING:
            raise _NoPlan
        return TextColumn(_Kind.MAP, 4, children=(TextColumn(_Kind.STRUCT, children=(key, item)),))
    if type(type_) in _LISTS:
        return TextColumn(_Kind.LIST, _LISTS[type(type_)], children=(_column(type_.value_field),))
    if types.is_integer(type_):
        kind = _Kind.SIGNED if types.is_signed_integer(type_) else _Kind.UNSIGNED
        return TextColumn(kind, type_.byte_width)
    if types.is_timestamp(type_):
        separator, digits, suffix, zone = timestamp_spelling(field)
        if zone is not None or digits > 9:
            raise _NoPlan
        per_second = _PER_SECOND[type_.unit]
        return TextColumn(
            _Kind.TIMESTAMP, 8, b"", (), per_second, separator, digits, suffix.encode()
        )
    if types.is_string(type_) or types.is_large_string(type_):
        return TextColumn(_Kind.STRING, _STRINGS[type_])
    for test, column in (
        (types.is_null, TextColumn(_Kind.NULL)),
        (types.is_boolean, TextColumn(_Kind.BOOL)),
        (types.is_float64, TextColumn(_Kind.FLOAT)),
        (types.is_date32, TextColumn(_Kind.DATE, 4)),
    ):
        if test(type_):
            return column
    raise _NoPlan
