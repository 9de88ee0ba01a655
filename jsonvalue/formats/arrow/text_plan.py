"""The plan by which the accelerator writes Arrow arrays as JSON text, as `decoder` would."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import MAX_DEPTH, extension_of, unique_keys
from jsonvalue.formats.arrow.temporal import nanoseconds_per_count, timestamp_spelling
from jsonvalue.writing.layout import encode_string

# The width of each type's offsets.
_STRINGS = {pa.string(): 4, pa.large_string(): 8}
_LISTS = {pa.ListType: 4, pa.LargeListType: 8}


class TextColumn(NamedTuple):
    # One of the names in arrow_text.c.
    kind: str
    # The bytes in one value, or in one offset.
    width: int = 0
    label: bytes = b""
    children: tuple[TextColumn, ...] = ()
    per_second: int = 1
    separator: str = "T"
    fraction_digits: int = 0
    suffix: bytes = b""


# For a `large_binary` array of JSON texts that need no check.
COPIED = TextColumn("copied", 8)
_SCALARS = {
    pa.null(): TextColumn("null"),
    pa.bool_(): TextColumn("bool"),
    pa.float64(): TextColumn("float"),
    pa.date32(): TextColumn("date", 4),
    **{type_: TextColumn("string", width) for type_, width in _STRINGS.items()},
}


class _NoPlan(Exception):
    pass


def text_column(field: Any) -> TextColumn | None:
    """Return None if the field has a type that only `ArrowDecoder` reads."""
    with suppress(_NoPlan):
        return _column(field, 1)
    return None


def object_of(keys: Sequence[str], columns: Sequence[TextColumn]) -> TextColumn:
    members = zip(keys, columns, strict=True)
    labelled = (column._replace(label=encode_string(key) + b":") for key, column in members)
    return TextColumn("struct", children=tuple(labelled))


def _column(field: Any, depth: int) -> TextColumn:
    type_, types = field.type, pa.types
    if depth > MAX_DEPTH:
        raise _NoPlan
    if extension := extension_of(field):
        if extension.name != "arrow.json" or extension.storage.type not in _STRINGS:
            raise _NoPlan
        return TextColumn("json", _STRINGS[extension.storage.type])
    if isinstance(type_, pa.StructType):
        return object_of(unique_keys(type_.names), [_column(each, depth + 1) for each in type_])
    if isinstance(type_, pa.MapType):
        key, item = _column(type_.key_field, depth + 2), _column(type_.item_field, depth + 2)
        if key.kind != "string":
            raise _NoPlan
        return TextColumn("map", 4, children=(TextColumn("struct", children=(key, item)),))
    if type(type_) in _LISTS:
        items = _column(type_.value_field, depth + 1)
        return TextColumn("list", _LISTS[type(type_)], children=(items,))
    if types.is_integer(type_):
        kind = "signed" if types.is_signed_integer(type_) else "unsigned"
        return TextColumn(kind, type_.byte_width)
    if types.is_timestamp(type_):
        separator, digits, suffix, zone = timestamp_spelling(field)
        if zone is not None or digits > 9:
            raise _NoPlan
        per_second = 10**9 // nanoseconds_per_count(type_)
        return TextColumn("timestamp", 8, b"", (), per_second, separator, digits, suffix.encode())
    if type_ not in _SCALARS:
        raise _NoPlan
    return _SCALARS[type_]
