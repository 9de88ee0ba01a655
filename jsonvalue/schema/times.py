"""Date-times and durations in the spellings that APIs use besides ISO 8601.

Each function raises ValueError rather than round, unless it is told to `truncate`.
"""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

from jsonvalue.value.scalars import (
    Number,
    cut_to_microseconds,
    exact_decimal,
    parse_timedelta,
    to_json_scalar,
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

_match_dotnet_date = re.compile(r"/Date\((-?\d{1,15})([+-]\d\d[0-5]\d)?\)/", re.ASCII).fullmatch

_UNIT_NANOSECONDS = {"h": 3600 * 10**9, "ms": 10**6, "m": 60 * 10**9, "s": 10**9, "ns": 1}
_UNIT_NANOSECONDS |= dict.fromkeys(("us", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s"), 1000)
_AMOUNT = r"\d{1,20}(?:\.\d{1,20})?"
_AMOUNT_WITH_UNIT = rf"({_AMOUNT})({'|'.join(_UNIT_NANOSECONDS)})"
# The wire forms of a duration as text, other than ISO 8601. A text may match more than one.
DURATION_SPELLINGS = {
    "clock": r"[+-]?[\d.]+:[\d:.]+",
    "seconds": rf"[+-]?{_AMOUNT}s",
    "units": rf"[+-]?(?:{_AMOUNT_WITH_UNIT})+",
}
_has_units = re.compile(DURATION_SPELLINGS["units"], re.ASCII).fullmatch

_LEAP_SECOND = re.compile(r"(?<![\d+-])(\d\d:\d\d):60(?:\.\d+)?", re.ASCII)


def truncated(text: str) -> str:
    """Drop the digits past a microsecond. A leap second becomes the last microsecond before it."""
    return _LEAP_SECOND.sub(r"\1:59.999999", cut_to_microseconds(text))


def truncated_iso(text: str) -> str:
    """Respell any RFC 3339 date-time or time as one that Python reads."""
    return truncated(text.upper()) if text.isascii() else text


def span_of(number: Number, unit: int, truncate: bool = False) -> timedelta:
    """Return the duration of a number of units, each of `unit` nanoseconds."""
    if type(number) is int:
        return _span(number * unit, truncate)
    exact = exact_decimal(number)
    # A Fraction of 1e999999999 would take all the memory there is.
    if not exact.is_finite() or (exact and abs(exact.adjusted()) > 30):
        raise ValueError("out of range")
    return _span(Fraction(exact) * unit, truncate)


def _span(nanoseconds: int | Fraction, truncate: bool) -> timedelta:
    microseconds, rest = divmod(-nanoseconds if nanoseconds < 0 else nanoseconds, 1000)
    if rest and not truncate:
        raise ValueError("finer than a microsecond")
    try:
        return (-microseconds if nanoseconds < 0 else microseconds) * _MICROSECOND
    except OverflowError:
        raise ValueError("out of range") from None


def count_of(span: timedelta, unit: int) -> int | Decimal:
    """Return a duration as a number of units. `unit` is a power of ten nanoseconds."""
    microseconds = timedelta.__floordiv__(span, _MICROSECOND)
    whole, rest = divmod(microseconds * 1000, unit)
    return Decimal(f"{microseconds}e-{len(str(unit // 1000)) - 1}") if rest else whole


def after_epoch(span: timedelta) -> datetime:
    try:
        return _EPOCH + span
    except OverflowError:
        raise ValueError("out of range") from None


def since_epoch(moment: datetime) -> timedelta:
    if moment.utcoffset() is None:
        raise ValueError("a date-time without an offset has no epoch time")
    return moment - _EPOCH


def parse_dotnet_date(text: str) -> datetime:
    """Read `/Date(1714979289000+0200)/`. The milliseconds count in UTC, whatever the offset."""
    match = _match_dotnet_date(text)
    if not match:
        raise ValueError(text)
    moment, offset = after_epoch(span_of(int(match[1]), 10**6)), match[2]
    if not offset:
        return moment
    shift = timedelta(hours=int(offset[:3]), minutes=int(offset[0] + offset[3:]))
    try:
        return moment.astimezone(timezone(shift))
    except OverflowError:
        raise ValueError("out of range") from None


def format_dotnet_date(moment: datetime, always_offset: bool) -> str:
    offset = moment.strftime("%z") if always_offset or moment.utcoffset() else ""
    return f"/Date({count_of(since_epoch(moment), 10**6)}{offset})/"


def parse_duration(text: str, truncate: bool = False) -> timedelta:
    """Read `PT1H30M`, .NET's `1.02:03:04`, Protocol Buffers' `3.5s` or Go's `1h30m`."""
    if not _has_units(text):
        return parse_timedelta(cut_to_microseconds(text) if truncate else text)
    parts = re.findall(_AMOUNT_WITH_UNIT, text)
    nanoseconds = sum(Fraction(amount) * _UNIT_NANOSECONDS[unit] for amount, unit in parts)
    return _span(-nanoseconds if text[0] == "-" else nanoseconds, truncate)


def format_duration(span: timedelta, spelling: str | None) -> str:
    """Write a duration in one of `DURATION_SPELLINGS`, or else in ISO 8601."""
    if spelling is None:
        iso: str = to_json_scalar(span)
        return iso
    sign, span = "-" if span < timedelta(0) else "", abs(span)
    minutes, seconds = divmod(span.seconds, 60)
    hours, minutes = divmod(minutes, 60)
    fraction = f".{span.microseconds:06}".rstrip("0").rstrip(".")
    if spelling == "clock":
        days = f"{span.days}." if span.days else ""
        return f"{sign}{days}{hours:02}:{minutes:02}:{seconds:02}{fraction}"
    if spelling == "seconds":
        return f"{sign}{span.days * 86400 + span.seconds}{fraction}s"
    hours += span.days * 24
    larger = f"{hours}h{minutes}m" if hours else f"{minutes}m" if minutes else ""
    return f"{sign}{larger}{seconds}{fraction}s"
