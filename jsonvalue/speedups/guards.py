"""Quick searches of JSON text for what orjson, msgspec, pydantic or stdlib json would get wrong.

A false alarm, such as digits inside a string, only costs the fast path.
"""

from __future__ import annotations

import re
import sys
from itertools import accumulate
from typing import Any

from jsonvalue.options import MAX_DIGITS

# Digits and the minus sign become "0", so that one substring search finds any long number.
_NUMERALS = bytes(48 if byte in b"-0123456789" else 32 for byte in range(256))
# Every integer of up to 19 characters fits orjson, so ids and nanosecond times raise no alarm.
_LONG_NUMBER = b"0" * 20
# A number's digits come in at most three runs: whole part, fraction and exponent.
_OVERLONG = b"0" * (MAX_DIGITS // 3)
# Digits after a letter, a point or a quote belong to a fraction, an exponent or a string.
_integer = re.compile(rb"(?<![\w.+\"-])-?[0-9]++(?![0-9.eE])").match
# Digits become "0", an exponent's mark "e", what may follow a number " ", and all else "x".
_FLOAT_MARKS = dict(zip(b"0123456789eE,]} \t\r\n", b"0000000000ee       ", strict=True))
_FLOAT_PARTS = bytes(_FLOAT_MARKS.get(byte, ord("x")) for byte in range(256))
_find_long_exponent = re.compile(rb"e0000*+(?![ex])").search
# Digits become "0". pydantic takes a decimal comma, and msgspec a duration in lower case.
_TIME_PARTS = bytes.maketrans(b"123456789,s", b"000000000.S")
# A digit, a colon, a decimal mark or an S, written as an escape.
_find_escaped_time_part = re.compile(rb"(?i)\\u00(?:3[0-9a]|2[ce]|[57]3)").search
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'[]{}"')
_DEPTH_CHANGES = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
# With a recursion limit above this, stdlib's scanner could overflow the C stack.
_SAFE_RECURSION = 10_000


class Declined(Exception):
    """A fast path cannot vouch for this input, and leaves it to the general one."""


def has_wide_number(data: bytes) -> bool:
    """Say whether the text may hold an integer that orjson would round, or an overlong number."""
    marks = data.translate(_NUMERALS)
    end = len(marks)
    # rfind is several times as fast as find on this pattern.
    while (hit := marks.rfind(_LONG_NUMBER, 0, end)) >= 0:
        end = marks.rfind(b" ", 0, hit) + 1
        number = _integer(data, end)
        if hit + len(_LONG_NUMBER) - end >= len(_OVERLONG) or (
            number and (len(number[0]) > 20 or not -(2**63) <= int(number[0]) < 2**64)
        ):
            return True
    return False


def may_have_fine_time(data: bytes) -> bool:
    """Say whether the text may hold a time or a duration with more than six decimals."""
    marks = data.translate(_TIME_PARTS)
    # rfind is twice as fast as `in` on these patterns.
    return (
        marks.rfind(b"0:00.0000000") >= 0
        or marks.rfind(b"0000000S") >= 0
        or (b"\\" in data and bool(_find_escaped_time_part(data)))
    )


def has_overlong_number(data: bytes) -> bool:
    """Say whether the text may hold a number of more digits than the limit."""
    # A look at every 64th byte clears most texts.
    return (
        len(data) > MAX_DIGITS
        and _OVERLONG[::65] in data[::64].translate(_NUMERALS)
        and _OVERLONG in data.translate(_NUMERALS)
    )


def has_huge_float(data: bytes) -> bool:
    """Say whether the text may hold a number that is too large, or too long, for a float."""
    marks = data.translate(_FLOAT_PARTS, b"+")
    return bool(_find_long_exponent(marks)) or marks.rfind(b"0" * 100) >= 0


def is_deeper(data: bytes, limit: int) -> bool:
    """Say whether more than `limit` containers are nested in JSON text, or in its start."""
    if data.count(b"[") + data.count(b"{") <= limit:
        return False
    outline = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    brackets = b"".join(outline.replace(b'""', b"").split(b'"')[::2])
    changes = memoryview(brackets.translate(_DEPTH_CHANGES)).cast("b")
    return max(accumulate(changes), default=0) > limit


def may_overflow_stack(data: bytes) -> bool:
    return sys.getrecursionlimit() > _SAFE_RECURSION and is_deeper(data, _SAFE_RECURSION)


def check_limits(data: bytes) -> None:
    """Decline what stdlib json would wrongly take, or crash on."""
    if has_overlong_number(data) or may_overflow_stack(data):
        raise Declined


def unique_members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise Declined
    return members
