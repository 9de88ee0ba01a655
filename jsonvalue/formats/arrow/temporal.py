"""Between text and the integers that Arrow stores for times, durations and pandas periods.

Times are handled here, to the nanosecond, because Python's own types stop at microseconds.
"""

from __future__ import annotations

import re
import struct
from bisect import bisect_left
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache, partial
from typing import Any

from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import SPELLING_KEY
from jsonvalue.value.scalars import (
    format_nanoseconds,
    parse_date,
    parse_datetime,
    parse_time,
    parse_timedelta,
)

# In nanoseconds.
_SECOND = 10**9
_DAY = 86_400 * _SECOND
# The calendar repeats after 400 years.
_CYCLE = 146_097 * _DAY
_NANOSECONDS_PER_UNIT = {"s": _SECOND, "ms": 10**6, "us": 10**3, "ns": 1}
_EPOCH = datetime(1970, 1, 1)
_EPOCH_IN_UTC = _EPOCH.replace(tzinfo=UTC)
# Matches a stored spelling. The groups are the separator, the fraction and the UTC suffix.
_match_spelling = re.compile(
    rb"0000-00-00([T ])00:00(?::00(?:\.(0+))?)?(Z|[+-]00(?::?00){0,2})?"
).fullmatch
# The digits of a second that are past the microsecond, with the six before them.
_find_nanoseconds = re.compile(r"\.\d{6}(\d{1,3}0*)(?![\dWDHM])", re.ASCII).search
_match_expanded_year = re.compile(r"[+-]0\d{5}", re.ASCII).match
_match_interval = re.compile(r"P(-?\d+)M(-?\d+)DT(-?)(\d+(?:\.\d+)?S)", re.ASCII).fullmatch

_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
# Other names for the units of periods, most of them from before pandas 2.2.
_UNIT_ALIASES = {"A": "Y", "YE": "Y", "QE": "Q", "ME": "M", "H": "h", "T": "min", "S": "s"}
_UNIT_ALIASES |= {"L": "ms", "U": "us", "N": "ns"}


def nanoseconds_per_count(type_: Any) -> int:
    if pa.types.is_date(type_):
        return _DAY if type_ == pa.date32() else _NANOSECONDS_PER_UNIT["ms"]
    return _NANOSECONDS_PER_UNIT[type_.unit]


def temporal_formatter(field: Any) -> Callable[[int], str]:
    """Return the function that formats a field's integers as ISO text.

    The function raises OverflowError for a year of more than five digits.
    """
    type_ = field.type
    unit = nanoseconds_per_count(type_)
    if pa.types.is_date(type_):
        return partial(_in_any_year, lambda nanoseconds: _day_period(nanoseconds // _DAY), unit)
    if pa.types.is_duration(type_):
        return lambda count: format_nanoseconds(count * unit)
    if pa.types.is_time(type_):
        return lambda count: _format_time(count * unit)
    separator, digits, suffix, zone = timestamp_spelling(field)

    def format_timestamp(nanoseconds: int) -> str:
        seconds, rest = divmod(nanoseconds, _SECOND)
        if zone is None:
            text = (_EPOCH + timedelta(0, seconds)).isoformat(separator)
            return text + _format_fraction(rest, digits) + suffix
        text = (_EPOCH_IN_UTC + timedelta(0, seconds)).astimezone(zone).isoformat(separator)
        return text[:19] + _format_fraction(rest, digits) + text[19:]

    return partial(_in_any_year, format_timestamp, unit)


def _in_any_year(formatter: Callable[[int], str], unit: int, count: int) -> str:
    """Outside Python's years 1 to 9999, a year has a sign and six digits, as in JavaScript."""
    try:
        return formatter(count * unit)
    except OverflowError:
        cycles, rest = divmod(count * unit, _CYCLE)
    text = formatter(rest)
    year = int(text[:4]) + 400 * cycles
    # Databases store "infinity" as the largest count, which is no date.
    if abs(year) > 99_999:
        raise OverflowError
    return f"{year:+07}{text[4:]}"


def _split_cycles(text: str) -> tuple[str, int]:
    """Return a date in a year that Python has, and the nanoseconds from that to the real one."""
    if not (match := _match_expanded_year(text)):
        return text, 0
    cycles, year = divmod(int(match[0]) - 2000, 400)
    return f"{2000 + year}{text[7:]}", cycles * _CYCLE


def timestamp_spelling(field: Any) -> tuple[str, int, str, tzinfo | None]:
    """Return the separator, the least digits in a fraction, the suffix for UTC, and other zone."""
    spelling = _match_spelling((field.metadata or {}).get(SPELLING_KEY, b""))
    separator, zeros, utc = map(
        bytes.decode, spelling.groups(b"") if spelling else (b"T", b"", b"")
    )
    zone = field.type.tz
    return separator, len(zeros), "" if zone is None else utc or "Z", _find_zone(zone)


def format_interval(months: int, days: int, nanoseconds: int) -> str:
    """Each part keeps its own sign, since months cannot be converted to days."""
    whole, rest = divmod(abs(nanoseconds), _SECOND)
    seconds = f"{whole}.{rest:09}".rstrip("0").rstrip(".")
    return f"P{months}M{days}DT{'-' if nanoseconds < 0 else ''}{seconds}S"


@lru_cache
def _find_zone(name: str | None) -> tzinfo | None:
    """Return None for UTC. A zone that this system lacks is also shown as UTC."""
    if name in (None, "UTC", "Etc/UTC", "+00:00", "Z"):
        return None
    from zoneinfo import ZoneInfo

    try:
        if name[0] in "+-":
            return datetime.fromisoformat(f"2000-01-01T00:00{name}").tzinfo
        return ZoneInfo(name)
    except (ValueError, LookupError, OSError):
        return None


def _format_fraction(nanoseconds: int, digits: int = 0) -> str:
    """Format a fraction of a second with `digits` digits, or 3, 6 or 9 if it needs more."""
    if not nanoseconds:
        return "." + "0" * digits if digits else ""
    text = f"{nanoseconds:09}".rstrip("0")
    return "." + text.ljust(digits if len(text) <= digits else -(-len(text) // 3) * 3, "0")


def _format_time(nanoseconds: int) -> str:
    seconds, rest = divmod(nanoseconds, _SECOND)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{_format_fraction(rest)}"


def date_nanoseconds(text: str) -> int:
    text, shift = _split_cycles(text)
    return (parse_date(text) - _EPOCH.date()).days * _DAY + shift


def time_nanoseconds(text: str) -> int:
    text, rest = _split_nanoseconds(text)
    clock = parse_time(text)
    if clock.tzinfo is not None:
        raise ValueError("a time column holds no zone")
    return _in_nanoseconds(datetime.combine(_EPOCH, clock) - _EPOCH) + rest


def timestamp_nanoseconds(has_zone: bool, only_utc: bool, text: str) -> int:
    text, rest = _split_nanoseconds(text)
    text, shift = _split_cycles(text)
    moment = parse_datetime(text)
    if (moment.tzinfo is not None) != has_zone or (only_utc and moment.utcoffset()):
        raise ValueError("not in the column's zone")
    return _in_nanoseconds(moment - (_EPOCH_IN_UTC if has_zone else _EPOCH)) + rest + shift


def duration_nanoseconds(text: str) -> int:
    text, rest = _split_nanoseconds(text)
    return _in_nanoseconds(parse_timedelta(text)) + (-rest if text[0] == "-" else rest)


def pack_interval(text: str) -> bytes:
    """Return Arrow's months, days and nanoseconds for text from `format_interval`."""
    if not (match := _match_interval(text)):
        raise ValueError(text)
    nanoseconds = duration_nanoseconds(f"{match[3]}PT{match[4]}")
    try:
        return struct.pack("=iiq", int(match[1]), int(match[2]), nanoseconds)
    except struct.error:
        raise ValueError(text) from None


def _split_nanoseconds(text: str) -> tuple[str, int]:
    """Return the text to the microsecond, and the nanoseconds that follow that."""
    if not (match := _find_nanoseconds(text)):
        return text, 0
    return text[: match.start(1)] + text[match.end(1) :], int(match[1][:3].ljust(3, "0"))


def _in_nanoseconds(span: timedelta) -> int:
    return span // timedelta.resolution * 1000


def period_parser(frequency: str) -> Callable[[str], int] | None:
    """Return the inverse of `period_formatter`. It searches, as later periods have later text."""
    if (formatter := period_formatter(frequency)) is None:
        return None

    def text_of(count: int) -> str:
        try:
            return formatter(count)
        except OverflowError:
            return "" if count < 0 else "~"

    @lru_cache(maxsize=4096)
    def parse(text: str) -> int:
        counts = range(-(2**63), 0) if text < text_of(0) else range(2**63)
        # The length of a range must itself fit 63 bits.
        counts = counts[1:] if counts[0] else counts[:-1]
        count = counts[0] + bisect_left(counts, text, key=text_of)
        if text in ("", "~") or text_of(count) != text:
            raise ValueError(text)
        return count

    return parse


def period_formatter(frequency: str) -> Callable[[int], str] | None:
    """Return the function that formats a period as pandas does, or None for an unknown frequency.

    A period is stored as a count of its unit from the start of 1970. The function raises
    OverflowError outside the years 1 to 9999.
    """
    # A multiple, as in `2M`, is the period's length. The count is still of single units.
    match = re.fullmatch(r"\d*([A-Za-z]+)(?:-([A-Z]{3}))?", frequency)
    if match is None:
        return None
    unit, anchor = _UNIT_ALIASES.get(match[1], match[1]), match[2] or "SUN"
    if unit == "W":
        return partial(_week_period, _WEEKDAYS.index(anchor)) if anchor in _WEEKDAYS else None
    return _PERIOD_FORMATTERS.get(unit)


def _year_period(count: int) -> str:
    if not date.min.year <= 1970 + count <= date.max.year:
        raise OverflowError
    return f"{1970 + count:04}"


def _day_period(count: int) -> str:
    return (_EPOCH + timedelta(count)).date().isoformat()


def _week_period(last_weekday: int, count: int) -> str:
    # Week 0 of those that end on a Sunday ended four days before 1970.
    end = 7 * count - 4 + last_weekday
    return f"{_day_period(end - 6)}/{_day_period(end)}"


def _business_day_period(count: int) -> str:
    # The first day of 1970 was a Thursday, three days after a Monday.
    weeks, weekday = divmod(count + 3, 5)
    return _day_period(7 * weeks + weekday - 3)


def _clock_period(unit: int, length: int, count: int) -> str:
    seconds, rest = divmod(count * unit, _SECOND)
    return f"{_EPOCH + timedelta(0, seconds)}.{rest:09}"[:length]


_PERIOD_FORMATTERS: dict[str, Callable[[int], str]] = {
    "Y": _year_period,
    "Q": lambda count: f"{_year_period(count // 4)}Q{count % 4 + 1}",
    "M": lambda count: f"{_year_period(count // 12)}-{count % 12 + 1:02}",
    "D": _day_period,
    "B": _business_day_period,
    "h": partial(_clock_period, 3600 * _SECOND, 16),
    "min": partial(_clock_period, 60 * _SECOND, 16),
    "s": partial(_clock_period, _SECOND, 19),
    "ms": partial(_clock_period, 10**6, 23),
    "us": partial(_clock_period, 10**3, 26),
    "ns": partial(_clock_period, 1, 29),
}
