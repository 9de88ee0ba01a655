"""Python's scalar types as JSON: parsers, formatters, and `SCALAR_TYPES`, the table of them.

Each parser raises ValueError unless the Python type can hold the value exactly.
"""

from __future__ import annotations

import binascii
import math
import re
import sys
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from types import NoneType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from jsonvalue.options import MAX_DIGITS

if TYPE_CHECKING:
    from uuid import UUID

Number = int | float | Decimal

_NUMERAL = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,9})?"
_is_numeral = re.compile(_NUMERAL, re.ASCII).fullmatch

DATE = r"\d{4}-\d\d-\d\d"
# Digits past the sixth must be zeros, since fromisoformat would drop them silently.
TIME = r"(?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d{1,6}0*)?)?(?:Z|[+-]\d\d(?::?[0-5]\d(?::[0-5]\d)?)?)?"
DATETIME = f"{DATE}[T ]{TIME}"
UUID_TEXT = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

_is_date = re.compile(DATE, re.ASCII).fullmatch
_is_time = re.compile(TIME, re.ASCII).fullmatch
_is_datetime = re.compile(DATETIME, re.ASCII).fullmatch
_is_uuid = re.compile(UUID_TEXT).fullmatch

_AMOUNT = r"(\d{1,20}(?:\.\d{1,20})?)"
_ISO_DURATION = (
    rf"([+-]?)P(?=.)(?:{_AMOUNT}W)?(?:{_AMOUNT}D)?"
    rf"(?:T(?=.)(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?"
)
_CLOCK_DURATION = r"([+-]?)()(?:(\d{1,9})\.)?(\d{1,9}):([0-5]\d):([0-5]\d(?:\.\d{1,20})?)"
# By the number of the group, in both patterns.
_UNIT_SECONDS = tuple(enumerate((7 * 86400, 86400, 3600, 60, 1), 2))
_PAST_MICROSECONDS = re.compile(r"(\.[0-9]{6})[0-9]++(?![WDHM])")
_FROM_URL_SAFE = str.maketrans("-_", "+/")
_MAX_EXPONENT = sys.float_info.max_10_exp

TOO_FINE = "it is finer than a microsecond, which Python cannot hold"


def exact_int(number: Number) -> int:
    if type(number) is int:
        return number
    if isinstance(number, float):
        # From 2**53 on, the float may already have been rounded from the integer in the text.
        whole = number.is_integer() and abs(number) < 2**53
    elif isinstance(number, Decimal):
        # Building 1e4299 would take thousands of times as long as reading its six characters.
        is_short = number.adjusted() <= _MAX_EXPONENT or number.as_tuple().exponent == 0
        whole = is_short and number == number.to_integral_value()
    else:
        whole = True
    if not whole:
        raise ValueError("not a whole number")
    return int(number)


def exact_float(number: Number) -> float:
    """A fraction takes the nearest double; an integer must fit one exactly."""
    if type(number) is float:
        return number
    try:
        result = float(number)
    except OverflowError:
        raise ValueError("too large for a float") from None
    if isinstance(number, int) and result != number:
        raise ValueError("too many digits for a float")
    if isinstance(number, Decimal) and (math.isinf(result) or (number and not result)):
        raise ValueError("out of a float's range")
    return result


def float_or_int(number: Number) -> float:
    """Like `exact_float`, but an integer that no float holds exactly stays an int."""
    try:
        return exact_float(number)
    except ValueError:
        if type(number) is not int:
            raise
        return number


def exact_decimal(number: Number) -> Decimal:
    """A float gives its shortest spelling: 0.1, not the 55 digits of the double."""
    return Decimal(repr(number) if isinstance(number, float) else number)


def unquote(text: str) -> int | Decimal:
    """Read a number that was sent as a string."""
    if len(text) > MAX_DIGITS or not _is_numeral(text):
        raise ValueError("not a number")
    number = Decimal(text)
    return int(number) if text.lstrip("+-").isdigit() else number


def parse_date(text: str) -> date:
    if not _is_date(text):
        raise ValueError(text)
    return date.fromisoformat(text)


def parse_time(text: str) -> time:
    if not _is_time(text):
        raise ValueError(text)
    return time.fromisoformat(text)


def parse_datetime(text: str) -> datetime:
    if not _is_datetime(text):
        raise ValueError(text)
    return datetime.fromisoformat(text)


def parse_uuid(text: str) -> UUID:
    import uuid

    if not _is_uuid(text):
        raise ValueError(text)
    return uuid.UUID(text)


@cache
def _matcher(pattern: str) -> Callable[[str], re.Match[str] | None]:
    return re.compile(pattern, re.ASCII).fullmatch


def parse_timedelta(text: str) -> timedelta:
    """Read `P1DT2H` or `1.02:00:00`. Years and months have no fixed length, and are refused."""
    if not (match := _matcher(_CLOCK_DURATION if ":" in text else _ISO_DURATION)(text)):
        raise ValueError(text)
    scaled = 0
    for group, unit in _UNIT_SECONDS:
        if amount := match[group]:
            # An amount has at most 20 decimals, so this counts exactly, in 10**-20 seconds.
            whole, _, decimals = amount.partition(".")
            scaled += int(whole + decimals) * unit * 10 ** (20 - len(decimals))
    micros, finer = divmod(scaled, 10**14)
    if finer:
        raise ValueError(text)
    try:
        return timedelta(0, 0, -micros if match[1] == "-" else micros)
    except OverflowError:
        raise ValueError(text) from None


def _parse_base64(text: str) -> bytes:
    padded = text.translate(_FROM_URL_SAFE) + "=" * (-len(text) % 4)
    return binascii.a2b_base64(padded, strict_mode=True)


def cut_to_microseconds(text: str) -> str:
    """Drop the decimals of a second past the sixth. Those of a day or an hour stay."""
    return _PAST_MICROSECONDS.sub(r"\1", text)


def is_too_fine(raw: object, parse: Callable[[str], object]) -> bool:
    """Say whether `parse`, which refused `raw`, did so only for its digits past the microsecond."""
    if not isinstance(raw, str):
        return False
    cut = cut_to_microseconds(raw)
    if cut == raw:
        return False
    try:
        parse(cut)
    except ValueError:
        return False
    return True


def is_nat_type(cls: type) -> bool:
    """Recognise pandas' "not a time", which derives from datetime and means null."""
    return cls.__name__ == "NaTType" and issubclass(cls, datetime)


def is_uuid_type(cls: type) -> bool:
    # Importing uuid is slow, and no UUID can exist unless it has been imported.
    return "uuid" in sys.modules and issubclass(cls, sys.modules["uuid"].UUID)


def _unchanged(value: Any) -> Any:
    return value


def _plain_decimal(number: Decimal) -> Decimal | float:
    return Decimal(number) if number.is_finite() else math.nan if number.is_nan() else float(number)


def _format_base64(data: bytes) -> str:
    return binascii.b2a_base64(bytes(data), newline=False).decode()


def _format_iso(moment: date | time) -> str | None:
    """Write ISO 8601, with the nanoseconds that a subclass may hold. NaT gives None."""
    if is_nat_type(type(moment)):
        return None
    # pandas counts them from the microsecond, and Google's clients from the second.
    nanos = getattr(moment, "nanosecond", 0)
    if not (isinstance(moment, datetime | time) and isinstance(nanos, int) and nanos % 1000):
        return moment.isoformat()
    base: Any = datetime if isinstance(moment, datetime) else time
    head, _, tail = base.isoformat(moment, timespec="microseconds").partition(".")
    return f"{head}.{tail[:6]}{nanos % 1000:03}{tail[6:]}"


def _format_timedelta(span: timedelta) -> str:
    return format_nanoseconds(_nanoseconds_in(span))


def format_nanoseconds(total: int) -> str:
    """Write nanoseconds as an ISO 8601 duration in days and seconds."""
    whole, nanos = divmod(abs(total), 10**9)
    days, seconds = divmod(whole, 86400)
    digits = f"{seconds}.{nanos:09}".rstrip("0").rstrip(".")
    clock = f"T{digits}S" if digits != "0" or not days else ""
    return f"{'-' if total < 0 else ''}P{f'{days}D' if days else ''}{clock}"


def _nanoseconds_in(span: timedelta) -> int:
    nanos = getattr(span, "nanoseconds", None)
    if isinstance(nanos, int):
        # pandas' own fields, which also reach past the range of the base class's.
        return ((span.days * 86400 + span.seconds) * 10**6 + span.microseconds) * 1000 + nanos
    # The base class's arithmetic, since a subclass may give `seconds` another meaning.
    return timedelta.__floordiv__(span, timedelta.resolution) * 1000


class ScalarType(NamedTuple):
    """How one Python type is read from a JSON scalar, and written as one."""

    # What errors call it, as in "expected an integer".
    label: str
    # "same" is a type that JSON has itself. The last three are strings in JSON.
    form: Literal["same", "number", "temporal", "text", "base64"]
    read: Callable[[Any], Any]
    # Returns a JSON scalar of an exact type, even for an instance of a subclass.
    write: Callable[[Any], Any]
    # Whether generated code may leave a value of exactly this type for the writer.
    orjson_writes: bool = False


# A subclass comes before its base. str, int and float are written by the base class's own method,
# because a subclass may override it.
SCALAR_TYPES: dict[type, ScalarType] = {
    str: ScalarType("a string", "same", _unchanged, str.__str__, orjson_writes=True),
    bool: ScalarType("true or false", "same", _unchanged, _unchanged, orjson_writes=True),
    int: ScalarType("an integer", "number", exact_int, int.__int__, orjson_writes=True),
    float: ScalarType("a number", "number", float_or_int, float.__float__, orjson_writes=True),
    Decimal: ScalarType("a decimal number", "number", exact_decimal, _plain_decimal),
    datetime: ScalarType(
        "a date-time", "temporal", parse_datetime, _format_iso, orjson_writes=True
    ),
    date: ScalarType("a date", "temporal", parse_date, _format_iso, orjson_writes=True),
    time: ScalarType("a time", "temporal", parse_time, _format_iso),
    timedelta: ScalarType("a duration", "temporal", parse_timedelta, _format_timedelta),
    NoneType: ScalarType("null", "same", _unchanged, _unchanged, orjson_writes=True),
    bytes: ScalarType("bytes as base64", "base64", _parse_base64, _format_base64),
    bytearray: ScalarType(
        "bytes as base64", "base64", lambda text: bytearray(_parse_base64(text)), _format_base64
    ),
}
# Outside the table, so that uuid need not be imported.
_UUID = ScalarType("a UUID", "text", parse_uuid, str, orjson_writes=True)

# The types that are written wherever they appear. Bytes are written only where they are declared.
SCALAR_CLASSES = tuple(cls for cls, scalar in SCALAR_TYPES.items() if scalar.form != "base64")
_WRITERS = {cls: SCALAR_TYPES[cls].write for cls in SCALAR_CLASSES}


def scalar_type(cls: type) -> ScalarType | None:
    """Return the entry for exactly this class, if it is a scalar type."""
    if is_uuid_type(cls) and cls.__module__ == "uuid":
        return _UUID
    return SCALAR_TYPES.get(cls)


def to_json_scalar(value: object) -> Any:
    """Convert an instance of one of `SCALAR_CLASSES`."""
    write = _WRITERS.get(type(value)) or next(
        write for cls, write in _WRITERS.items() if isinstance(value, cls)
    )
    return write(value)
