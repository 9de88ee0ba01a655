"""Arrow's dates, times and durations as ISO text, to the nanosecond."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Any

from jsonvalue.formats.arrow.columns import SPELLING_KEY
from jsonvalue.formats.arrow.extra import pa

_SECOND = 10**9
_DAY = 86_400 * _SECOND
_NANOSECONDS = {"s": _SECOND, "ms": 10**6, "us": 10**3, "ns": 1}
_EPOCH = datetime(1970, 1, 1)
_EPOCH_IN_UTC = _EPOCH.replace(tzinfo=UTC)
_read_spelling = re.compile(
    rb"0000-00-00([T ])00:00(?::00(?:\.(0+))?)?(Z|[+-]00(?::?00){0,2})?"
).fullmatch


def speller_of(field: Any) -> Callable[[int], str]:
    """Return the function from a stored integer to its text. It may raise OverflowError."""
    type_ = field.type
    if pa.types.is_date(type_):
        per_day = 1 if type_ == pa.date32() else 86_400_000
        return lambda count: (date(1970, 1, 1) + timedelta(count // per_day)).isoformat()
    unit = _NANOSECONDS[type_.unit]
    if pa.types.is_duration(type_):
        return lambda count: _duration(count * unit)
    if pa.types.is_time(type_):
        return lambda count: _clock(count * unit)
    spelling = _read_spelling((field.metadata or {}).get(SPELLING_KEY, b""))
    separator, zeros, utc = [part.decode() for part in spelling.groups(b"")] if spelling else "T00"
    digits = len(zeros) if spelling else 0
    zone = _zone(type_.tz)
    suffix = "" if type_.tz is None else utc if spelling and utc else "Z"

    def spell(count: int) -> str:
        seconds, rest = divmod(count * unit, _SECOND)
        if zone is None:
            text = (_EPOCH + timedelta(0, seconds)).isoformat(separator)
            return text + _fraction(rest, digits) + suffix
        text = (_EPOCH_IN_UTC + timedelta(0, seconds)).astimezone(zone).isoformat(separator)
        return text[:19] + _fraction(rest, digits) + text[19:]

    return spell


def interval_text(months: int, days: int, nanoseconds: int) -> str:
    """Each part has a sign of its own, since a month is no fixed number of days."""
    return f"P{months}M{days}DT{'-' if nanoseconds < 0 else ''}{_seconds(abs(nanoseconds))}S"


@lru_cache
def _zone(name: str | None) -> tzinfo | None:
    """Return None for UTC, and for a zone that is unknown here: the instant is still right."""
    if name in (None, "UTC", "Etc/UTC", "+00:00", "Z"):
        return None
    from zoneinfo import ZoneInfo

    try:
        if name[0] in "+-":
            return datetime.fromisoformat(f"2000-01-01T00:00{name}").tzinfo
        return ZoneInfo(name)
    except (ValueError, LookupError, OSError):
        return None


def _fraction(nanoseconds: int, digits: int = 0) -> str:
    """Give `digits` digits if they are enough, or else three, six or nine."""
    if not nanoseconds:
        return "." + "0" * digits if digits else ""
    text = f"{nanoseconds:09}".rstrip("0")
    return "." + text.ljust(digits if len(text) <= digits else -(-len(text) // 3) * 3, "0")


def _clock(nanoseconds: int) -> str:
    seconds, rest = divmod(nanoseconds, _SECOND)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{_fraction(rest)}"


def _seconds(nanoseconds: int) -> str:
    return f"{nanoseconds // _SECOND}.{nanoseconds % _SECOND:09}".rstrip("0").rstrip(".")


def _duration(nanoseconds: int) -> str:
    days, rest = divmod(abs(nanoseconds), _DAY)
    clock = f"T{_seconds(rest)}S" if rest or not days else ""
    return f"{'-' if nanoseconds < 0 else ''}P{f'{days}D' if days else ''}{clock}"
