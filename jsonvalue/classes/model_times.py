"""Keeping pydantic and msgspec from rounding a time that is finer than a microsecond.

Neither says which strings it read as times, and a `str` member must keep every digit. So the text
is decoded again, with other microseconds in each string that may have been rounded. If a time in
that result has those microseconds, the string was read as a time.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, time, timedelta
from itertools import cycle
from typing import Any

from jsonvalue.path import Trail
from jsonvalue.speedups.guards import may_have_fine_time
from jsonvalue.value.handover import values_in
from jsonvalue.value.navigate import walk_tree
from jsonvalue.value.tree import Tree

_MICROSECONDS_PER_SECOND = 10**6
# The seconds of a clock or a duration. The groups are the first six decimals, and the rest.
_fine_seconds = re.compile(
    rb"(?i)(?:\d:\d\d|[THM]\d{1,20}+)[.,](\d{6})(0*+[1-9]\d*+)(?![WDHM])"
).finditer


class TimeTooFine(ValueError):
    def __init__(self, text: bytes, offset: int) -> None:
        self._matches_before = sum(found.start() < offset for found in _fine_seconds(text))

    def locate(self, raw: Tree, at: Trail, encode: Callable[[Tree], bytes]) -> tuple[Tree, Trail]:
        """Return the string or key with that time, given that the text was `encode(raw)`."""
        matches = 0
        for value, trail in walk_tree(raw, at):
            key = trail[1] if trail and trail is not at else None
            for part in (key, value):
                if type(part) is str:
                    # An escape can match too: the t of a tab looks like the T of a duration.
                    matches += len([*_fine_seconds(encode(part))])
                    if matches > self._matches_before:
                        return part, trail
        return raw, at


def decode_with_exact_times(decode: Callable[[bytes], Any], truncates: bool, text: bytes) -> Any:
    """Raise TimeTooFine, or truncate. No character of a time in `text` may be a JSON escape."""
    result = decode(text)
    if not (may_have_fine_time(text) and (fine := [*_fine_seconds(text)])):
        return result
    found = _microseconds_in(result)
    # A time was rounded either down or up.
    suspects = [
        each
        for each in fine
        if {int(each[1]), (int(each[1]) + 1) % _MICROSECONDS_PER_SECOND} & found
    ]
    if not suspects or not (rounded := _read_as_times(decode, text, suspects, found)):
        return result
    if not truncates:
        raise TimeTooFine(text, rounded[0].start())
    return decode(_with_microseconds(text, {each: int(each[1]) for each in rounded}))


def _read_as_times(
    decode: Callable[[bytes], Any], text: bytes, suspects: list[re.Match[bytes]], taken: set[int]
) -> list[re.Match[bytes]]:
    unused = cycle(number for number in range(_MICROSECONDS_PER_SECOND) if number not in taken)
    markers = {each: next(unused, 0) for each in suspects}
    try:
        found = _microseconds_in(decode(_with_microseconds(text, markers)))
    except ValueError:
        # The class's own checks refused the changed times, so no suspect can be ruled out.
        return suspects
    return [each for each in suspects if markers[each] in found]


def _microseconds_in(value: object) -> set[int]:
    parts = values_in(value)
    parts += [key for part in parts if isinstance(part, dict) for key in part]
    return {
        abs(part).microseconds if isinstance(part, timedelta) else part.microsecond
        for part in parts
        if isinstance(part, datetime | time | timedelta)
    }


def _with_microseconds(text: bytes, microseconds: dict[re.Match[bytes], int]) -> bytes:
    """Pad with zeros, so that a string still fits its length and its pattern."""
    changed = bytearray(text)
    for found, number in microseconds.items():
        changed[found.start(1) : found.end()] = b"%06d" % number + b"0" * len(found[2])
    return bytes(changed)
