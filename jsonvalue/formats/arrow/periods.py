"""pandas periods as text. A period is stored as a count of its unit from the start of 1970."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import partial

_EPOCH = datetime(1970, 1, 1)
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
# Other names for units, most of them from before pandas 2.2.
_ALIASES = {"A": "Y", "YE": "Y", "QE": "Q", "ME": "M", "H": "h", "T": "min", "S": "s"}
_ALIASES |= {"L": "ms", "U": "us", "N": "ns"}
_FRACTION_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def period_speller(frequency: str) -> Callable[[int], str] | None:
    """Return the function that spells a period as pandas does, or None for an unknown frequency.

    The function raises OverflowError outside the years 1 to 9999.
    """
    # A multiple, as in `2M`, is the period's length. The count is still of single units.
    match = re.fullmatch(r"\d*([A-Za-z]+)(?:-([A-Z]{3}))?", frequency)
    if match is None:
        return None
    unit, anchor = _ALIASES.get(match[1], match[1]), match[2] or "SUN"
    if unit == "W":
        return partial(_week, _WEEKDAYS.index(anchor)) if anchor in _WEEKDAYS else None
    if unit in _FRACTION_DIGITS:
        return partial(_second, _FRACTION_DIGITS[unit])
    return _SPELLERS.get(unit)


def _year(count: int) -> str:
    if not date.min.year <= 1970 + count <= date.max.year:
        raise OverflowError
    return f"{1970 + count:04}"


def _day(count: int) -> str:
    return (_EPOCH + timedelta(count)).date().isoformat()


def _week(last_weekday: int, count: int) -> str:
    # Week 0 of those that end on a Sunday ended four days before 1970.
    end = 7 * count - 4 + last_weekday
    return f"{_day(end - 6)}/{_day(end)}"


def _business_day(count: int) -> str:
    # The first day of 1970 was a Thursday, three days after a Monday.
    weeks, weekday = divmod(count + 3, 5)
    return _day(7 * weeks + weekday - 3)


def _minute(count: int) -> str:
    return (_EPOCH + timedelta(minutes=count)).isoformat(" ", "minutes")


def _second(digits: int, count: int) -> str:
    seconds, rest = divmod(count, 10**digits)
    text = (_EPOCH + timedelta(seconds=seconds)).isoformat(" ")
    return f"{text}.{rest:0{digits}}" if digits else text


_SPELLERS: dict[str, Callable[[int], str]] = {
    "Y": _year,
    "Q": lambda count: f"{_year(count // 4)}Q{count % 4 + 1}",
    "M": lambda count: f"{_year(count // 12)}-{count % 12 + 1:02}",
    "D": _day,
    "B": _business_day,
    "h": lambda count: _minute(60 * count),
    "min": _minute,
}
