"""For each Arrow type that is not nested, how a JSON value becomes the bytes that Arrow stores.

This is `decoder` in reverse. Nothing is rounded: an encoder raises ValueError instead.
"""

from __future__ import annotations

import struct
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import Context, Decimal
from functools import partial
from typing import Any

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow import pa, temporal
from jsonvalue.formats.arrow.columns import BINARY_TYPES, TEXT_TYPES, extension_of
from jsonvalue.formats.plans import PlanKind
from jsonvalue.path import quote
from jsonvalue.value.scalars import SCALAR_TYPES, exact_decimal, exact_float, exact_int, parse_uuid
from jsonvalue.value.tree import NUMBERS, Tree

_TEXT = (str,)
# A double holds every integer up to this one.
_MAX_EXACT_INTEGER = 2**53
_pack_double = struct.Struct("=d").pack
_parse_base64 = SCALAR_TYPES[bytes].read


@dataclass(frozen=True, slots=True)
class ScalarEncoder:
    # How error messages call a value that fits.
    description: str
    # The types in a tree that `encode` takes.
    takes: Collection[object]
    # It returns bytes, or a boolean for a column of booleans.
    encode: Callable[[Any], Any]
    # The number of those bytes, or 0 if it varies.
    width: int = 0
    # What the accelerator does by itself with a value in its usual form.
    kind: PlanKind = PlanKind.BYTES

    def __call__(self, value: Tree) -> Any:
        if type(value) not in self.takes:
            raise ValueError("the wrong JSON type")
        try:
            return self.encode(value)
        except OverflowError:
            raise ValueError("out of range") from None


def scalar_encoder(
    field: Any, *, converts_offsets: bool = False, takes_whole_floats: bool = True
) -> ScalarEncoder | None:
    """Return None for a nested type, and for an extension type that is read as it is stored."""
    type_, types = field.type, pa.types
    if extension := extension_of(field):
        return _extension_encoder(*extension)
    if type_ in TEXT_TYPES:
        return ScalarEncoder("a string", _TEXT, str.encode, 0, PlanKind.TEXT)
    if types.is_integer(type_):
        signed, width = types.is_signed_integer(type_), type_.byte_width
        description = f"an integer that fits {8 * width} bits{'' if signed else ', not below 0'}"
        kind = PlanKind.INT if signed and width == 8 else PlanKind.BYTES
        takes = NUMBERS if takes_whole_floats else (int,)
        return ScalarEncoder(description, takes, _as_integer(exact_int, width, signed), width, kind)
    if types.is_float64(type_):
        return ScalarEncoder("a number that fits a double", NUMBERS, _double, 8, PlanKind.FLOAT)
    if types.is_floating(type_):
        description = f"a number that fits a {type_.bit_width}-bit float"
        encode: Callable[[Any], bytes] = _float32 if types.is_float32(type_) else _float16
        return ScalarEncoder(description, NUMBERS, encode, type_.byte_width)
    if types.is_boolean(type_):
        return ScalarEncoder("a boolean", (bool,), bool, 0, PlanKind.BOOL)
    if types.is_null(type_):
        return ScalarEncoder("null", (), bool, 0, PlanKind.NULL)
    if types.is_decimal(type_):
        description = f"a number that fits decimal({type_.precision}, {type_.scale})"
        encode = _as_integer(_unscaler(type_.precision, type_.scale), type_.byte_width)
        return ScalarEncoder(description, NUMBERS, encode, type_.byte_width)
    if type_ in BINARY_TYPES:
        return ScalarEncoder("bytes as base64", _TEXT, _parse_base64)
    if types.is_fixed_size_binary(type_):
        width = type_.byte_width
        return ScalarEncoder(f"{width} bytes as base64", _TEXT, partial(_fixed_bytes, width), width)
    if types.is_temporal(type_):
        return _temporal_encoder(field, converts_offsets)
    return None


def _temporal_encoder(field: Any, converts_offsets: bool) -> ScalarEncoder:
    type_, types, kind = field.type, pa.types, PlanKind.BYTES
    if type_ == pa.month_day_nano_interval():
        return ScalarEncoder("an interval such as P1M2DT3S", _TEXT, temporal.pack_interval, 16)
    if types.is_interval(type_):
        raise JsonError(f"the column {quote(field.name, 40)} is of a type with no JSON form")
    parse: Callable[[str], int]
    if types.is_date(type_):
        description, parse = "an ISO date", temporal.date_nanoseconds
        kind = PlanKind.DATE if types.is_date32(type_) else kind
    elif types.is_time(type_):
        description, parse = "a time with no zone", temporal.time_nanoseconds
    elif types.is_duration(type_):
        description, parse = "an ISO duration", temporal.duration_nanoseconds
    else:
        description, kind = "a date-time with a zone", PlanKind.OFFSET_TIMESTAMP
        if type_.tz is None:
            description, kind = "a date-time with no zone", PlanKind.NAIVE_TIMESTAMP
        elif type_.tz == "UTC" and not converts_offsets:
            description, kind = "a date-time in UTC", PlanKind.UTC_TIMESTAMP
        parse = partial(
            temporal.timestamp_nanoseconds, type_.tz is not None, kind == PlanKind.UTC_TIMESTAMP
        )
        kind = kind if type_.unit == "us" else PlanKind.BYTES
    count = partial(_whole_units, parse, temporal.nanoseconds_per_count(type_))
    width = type_.byte_width
    return ScalarEncoder(description, _TEXT, _as_integer(count, width), width, kind)


def _extension_encoder(name: str, parameters: dict[str, Any], storage: Any) -> ScalarEncoder | None:
    if name == "arrow.uuid" and storage.type == pa.binary(16):
        return ScalarEncoder("a UUID", _TEXT, lambda text: parse_uuid(text).bytes, 16)
    if name == "arrow.bool8":
        return ScalarEncoder("a boolean", (bool,), _as_integer(int, 1), 1)
    if name == "pandas.period" and storage.type == pa.int64():
        frequency = str(parameters.get("freq"))
        if parse := temporal.period_parser(frequency):
            description = f"a period of the frequency {quote(frequency, 20)}"
            return ScalarEncoder(description, _TEXT, _as_integer(parse, 8), 8)
    return None


def _as_integer(
    convert: Callable[[Any], int], width: int, signed: bool = True
) -> Callable[[Any], bytes]:
    return lambda value: convert(value).to_bytes(width, sys.byteorder, signed=signed)


def _whole_units(parse: Callable[[str], int], unit: int, text: str) -> int:
    count, rest = divmod(parse(text), unit)
    if rest:
        raise ValueError("finer than the column's unit")
    return count


def _fixed_bytes(width: int, text: str) -> bytes:
    data: bytes = _parse_base64(text)
    if len(data) != width:
        raise ValueError("the wrong length")
    return data


def _unscaler(precision: int, scale: int) -> Callable[[Any], int]:
    # With no traps, `quantize` gives NaN for a number that is too long.
    context, unit = Context(prec=precision, traps=[]), Decimal(f"1e{-scale}")

    def unscaled(number: Any) -> int:
        exact = exact_decimal(number)
        rounded = exact.quantize(unit, context=context)
        if rounded != exact:
            raise ValueError("too many digits")
        return int(rounded.scaleb(scale, context))

    return unscaled


def _double(number: Any) -> bytes:
    if type(number) is int and abs(number) > _MAX_EXACT_INTEGER:
        raise ValueError("too many digits")
    return _pack_double(exact_float(number))


def _float32(number: Any) -> bytes:
    """A fraction fits if the nearest float32 agrees with it to its last digit, as for 0.1."""
    double = exact_float(number)
    data = struct.pack("=f", double)
    [stored], exact = struct.unpack("=f", data), exact_decimal(double).normalize(Context(prec=17))
    if exact.is_finite() and stored != double:
        last_digit = 10.0 ** int(exact.as_tuple().exponent)
        if type(number) is int or abs(stored - double) >= last_digit:
            raise ValueError("too many digits")
    return data


def _float16(number: Any) -> bytes:
    double = exact_float(number)
    data = struct.pack("=e", double)
    if abs(struct.unpack("=e", data)[0] - double) > 0:
        raise ValueError("too many digits")
    return data
