"""Bit flags for the kinds, ranges and formats in a column of values. Merge columns by OR.

Pickled `Evidence` stores these bits, so their positions must not change.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from operator import attrgetter
from typing import Any

from jsonvalue.schema.model import Scalar, ScalarKind
from jsonvalue.schema.scalars import CLOCK_KINDS
from jsonvalue.value import scalars
from jsonvalue.value.tree import NonFinite

NULL = 1 << 0
BOOL = 1 << 1
INT = 1 << 2
FLOAT = 1 << 3
DECIMAL = 1 << 4
STRING = 1 << 5
ARRAY = 1 << 6
OBJECT = 1 << 7

PAST_2_53 = 1 << 8
PAST_INT64 = 1 << 9
PAST_FLOAT = 1 << 10

# Some string is not of the format.
NOT_DATE = 1 << 11
NOT_DATETIME = 1 << 12
NOT_TIME = 1 << 13
NOT_UUID = 1 << 14

# Some date-time or time has this zone.
NAIVE = 1 << 15
UTC = 1 << 16
OFFSET = 1 << 17
ZULU = 1 << 18

# Some Decimal has this many digits after its point: a bit for each count, and one for too many.
_FIRST_SCALE_BIT = 19
_MAX_SCALE = 18
FIRST_HINT_BIT = _FIRST_SCALE_BIT + _MAX_SCALE + 2

NUMBER = INT | FLOAT | DECIMAL
ANY_KIND = BOOL | NUMBER | STRING | ARRAY | OBJECT
JSON_KINDS = (BOOL, NUMBER, STRING, ARRAY, OBJECT)
NO_FORMAT = NOT_DATE | NOT_DATETIME | NOT_TIME | NOT_UUID
FORMAT_FLAGS = NO_FORMAT | NAIVE | UTC | OFFSET | ZULU
NOT_OF_FORMAT: dict[ScalarKind, int] = {
    "datetime": NOT_DATETIME,
    "date": NOT_DATE,
    "time": NOT_TIME,
    "uuid": NOT_UUID,
}
OF_TYPE: dict[type, int] = {
    type(None): NULL,
    bool: BOOL,
    int: INT,
    float: FLOAT,
    NonFinite: FLOAT,
    Decimal: DECIMAL,
    str: STRING,
    list: ARRAY,
    dict: OBJECT,
}

# "09:00-17:00" is opening hours far more often than nine o'clock at an offset of 17 hours.
_TIME = rf"(?!\d\d:\d\d[+-]|.*[+-]\d\d:\d\d:|.*-(?:1[3-9]|2)){scalars.TIME}"
_FORMATS: list[tuple[int, str, Callable[[str], Any] | None]] = [
    (NOT_DATETIME, scalars.DATETIME, datetime.fromisoformat),
    (NOT_DATE, scalars.DATE, date.fromisoformat),
    (NOT_UUID, scalars.UUID_TEXT, None),
    (NOT_TIME, _TIME, time.fromisoformat),
]


def json_kinds(flags: int) -> int:
    """Keep only the flags for JSON kinds other than null. Any number sets all of NUMBER."""
    return flags & ANY_KIND | (NUMBER if flags & NUMBER else 0)


def describe_kinds(flags: int) -> str:
    names = {BOOL: "booleans", NUMBER: "numbers", STRING: "strings", ARRAY: "arrays"}
    found = [name for bit, name in (names | {OBJECT: "objects"}).items() if flags & bit]
    return " and ".join(found) or "only null"


def of_integers(column: Sequence[int]) -> int:
    low, high = min(column), max(column)
    if low >= -(2**53) and high <= 2**53:
        return 0
    return PAST_2_53 if low >= -(2**63) and high < 2**63 else PAST_2_53 | PAST_INT64


def of_decimals(column: Sequence[Decimal]) -> int:
    scale = max(0, -min(int(number.as_tuple().exponent) for number in column))
    if scale <= _MAX_SCALE and max(map(Decimal.adjusted, filter(None, column)), default=0) < 20:
        return 1 << _FIRST_SCALE_BIT + scale
    return 1 << _FIRST_SCALE_BIT + _MAX_SCALE + 1 | (0 if fit_floats(column) else PAST_FLOAT)


def scale_of(flags: int) -> int | None:
    """Return the most digits after a Decimal's point. None: over 18, or over 20 before it."""
    bits = flags % (1 << FIRST_HINT_BIT) >> _FIRST_SCALE_BIT
    scale = max(bits.bit_length() - 1, 0)
    return scale if scale <= _MAX_SCALE else None


def fit_floats(numbers: Iterable[Decimal]) -> bool:
    return all(0 < abs(float(number)) < math.inf for number in numbers if number)


def of_strings(column: Sequence[str], known: int) -> int:
    """Return the format flags, testing only those that `known` has not ruled out."""
    for bit, pattern, parse in _FORMATS:
        if known & bit:
            continue
        if not all_match(pattern, column):
            continue
        try:
            parsed = list(map(parse, column)) if parse else []
        except ValueError:
            break
        zones = _zone_flags(parsed, column) if bit in (NOT_DATETIME, NOT_TIME) else 0
        return NO_FORMAT & ~bit | zones
    return NO_FORMAT


def _zone_flags(moments: list[Any], column: Sequence[str]) -> int:
    flags = ZULU if "Z" in "".join(column) else 0
    for zone in set(map(attrgetter("tzinfo"), moments)):
        flags |= NAIVE if zone is None else OFFSET if zone.utcoffset(None) else UTC
    return flags


@lru_cache
def _lines_matcher(pattern: str) -> Callable[[str], object]:
    return re.compile(f"(?:{pattern}\n)*+", re.ASCII).fullmatch


def all_match(pattern: str, column: Sequence[str]) -> bool:
    matches = _lines_matcher(pattern)
    if not matches(column[0] + "\n"):
        return False
    # One match over the whole column is about three times as fast as one for each string.
    text = "\n".join(column) + "\n"
    return text.count("\n") == len(column) and bool(matches(text))


def format_scalar(kind: ScalarKind, seen: int) -> Scalar:
    """Return the type of ISO strings of one kind, in the form that their flags show."""
    if kind not in CLOCK_KINDS:
        return Scalar(kind)
    return Scalar(kind, "z" if seen & ZULU else None, naive=bool(seen & NAIVE))
