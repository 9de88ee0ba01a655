"""Tests of sample values against the hints about scalars. Their results are more flags.

Every test runs at every path, since which paths a hint covers is known only after inference.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from itertools import product
from typing import Any

from jsonvalue.options import MAX_DIGITS
from jsonvalue.schema import times
from jsonvalue.schema.embedded import parse_embedded
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.flags import BOOL, FIRST_HINT_BIT, NUMBER, STRING, all_match
from jsonvalue.schema.model import Scalar
from jsonvalue.schema.scalars import TIME_UNITS, json_type, scalar_reader
from jsonvalue.value.scalars import exact_int
from jsonvalue.value.tree import Tree

# Some string, other than an empty one, is not JSON. It is tested only for an "embedded" hint.
NOT_JSON = 1 << FIRST_HINT_BIT
EMPTY_STRING = 1 << FIRST_HINT_BIT + 1
_FIRST_CHECK_BIT = FIRST_HINT_BIT + 2

_NOT_TOO_LONG = rf"(?=.{{1,{MAX_DIGITS}}}\n)"
_QUOTED_INT = rf"{_NOT_TOO_LONG}[+-]?\d+"
_QUOTED_NUMBER = rf"{_NOT_TOO_LONG}[+-]?(?:\d++\.?\d*|\.\d+)(?:[eE][+-]?\d{{1,9}})?"
_OF_JSON_TYPE = {"boolean": BOOL, "integer": NUMBER, "number": NUMBER, "string": STRING}

ColumnCheck = Callable[[Sequence[Any]], bool]
# What is tested, the kinds of value that it is tested on, and how.
_Check = tuple[Hashable, int, ColumnCheck]


class HintChecks:
    """Each test has a flag that is set where a value fails it.

    "empty_is_null" and "truncate" change what passes, and which formats strings have. So each
    combination of the two that the hints use has its own copy of the flags, in higher bits.
    """

    def __init__(self, hints: Sequence[Hint]) -> None:
        words = {word for hint in hints for word in hint.words}
        self._embedded, self._exact = "embedded" in words, "decimal" in words
        self.checks = list(_checks_for(hints, truncate=False))
        self._truncating = list(_checks_for(hints, truncate=True)) if "truncate" in words else []
        self._bits = {check[:2]: 1 << n for n, check in enumerate(self.checks, _FIRST_CHECK_BIT)}
        self._width = _FIRST_CHECK_BIT + len(self.checks)
        modes = product({False, "empty_is_null" in words}, {False, "truncate" in words})
        self._shifts = {mode: n * self._width for n, mode in enumerate(sorted(modes))}
        self.is_needed = bool(self.checks) or len(self._shifts) > 1
        # Whether the hints only test values, and neither change them nor look inside them.
        self.only_tests = len(self._shifts) == 1 and not self._embedded

    def bits_for(self, kind: int) -> int:
        """Return the flags of the tests that apply to a kind of value."""
        return sum(bit for (_, kinds), bit in self._bits.items() if kinds & kind)

    def run(self, kind: int, column: Sequence[Any], known: int) -> int:
        """Return the flags of a column of one kind, leaving out some that are `known` already."""
        found = 0
        for (skips_empty, truncate), shift in self._shifts.items():
            values, own = column, known >> shift
            if skips_empty and kind == STRING and not (values := list(filter(None, column))):
                continue
            if shift and kind == STRING:
                found |= (STRING | _format_flags(values, own, truncate)) << shift
            for name, kinds, check in self._truncating if truncate else self.checks:
                bit = self._bits[name, kinds]
                if kinds & kind and not own & bit and not check(values):
                    found |= bit << shift
        return found

    def contents(self, strings: Sequence[str], known: int) -> tuple[int, list[Tree]]:
        """Under an "embedded" hint, return more flags, and the JSON that the strings hold."""
        if not self._embedded or known & NOT_JSON:
            return 0, []
        try:
            trees = [parse_embedded(text, exact=self._exact) for text in strings if text]
        except ValueError:
            return NOT_JSON, []
        return EMPTY_STRING if len(trees) < len(strings) else 0, trees

    def seen_under(self, words: Collection[str], seen: int) -> int:
        """Return the flags as they are for a hint of these words."""
        shift = self._shifts.get(("empty_is_null" in words, "truncate" in words))
        if not shift:
            return seen
        copied = STRING | flags.FORMAT_FLAGS | sum(self._bits.values())
        return seen & ~copied | seen >> shift & copied

    def failed(self, name: Hashable, kinds: int, seen: int) -> bool:
        return bool(seen & self._bits.get((name, kinds), 0))


def kinds_of(scalar: Scalar) -> int:
    """Return the flags for the kind of JSON that a scalar is written as."""
    return _OF_JSON_TYPE[json_type(scalar)]


def _format_flags(column: Sequence[str], known: int, truncate: bool) -> int:
    if known & flags.NO_FORMAT == flags.NO_FORMAT:
        return 0
    return flags.of_strings(list(map(times.truncated_iso, column)) if truncate else column, known)


def _checks_for(hints: Sequence[Hint], truncate: bool) -> Iterator[_Check]:
    def reads(kind: Any, wire: str | None = None) -> ColumnCheck:
        return partial(_all_parse, scalar_reader(Scalar(kind, wire, truncate=truncate)))

    words = {word for hint in hints for word in hint.words}
    if "int" in words:
        yield "int", STRING, partial(all_match, _QUOTED_INT)
        yield "int", NUMBER, _all_whole
    if "float" in words:
        yield "float", STRING, _all_quoted_floats
    if "decimal" in words:
        yield "decimal", STRING, partial(all_match, _QUOTED_NUMBER)
    if "time" in words:
        yield "time", STRING, reads("time")
    if words & {"datetime", "dotnet_date"}:
        yield "dotnet_date", STRING, reads("datetime", "dotnet_date")
        yield "dotnet_offset", STRING, partial(all_match, r"/Date\(-?\d+[+-]\d+\)/")
    if "timedelta" in words:
        yield "timedelta", STRING, reads("timedelta")
        for spelling, pattern in times.DURATION_SPELLINGS.items():
            yield spelling, STRING, partial(all_match, pattern)
    for word in sorted(words & TIME_UNITS.keys()):
        check = reads(TIME_UNITS[word].kind, f"quoted_{word}")
        if truncate or TIME_UNITS[word].nanoseconds >= 1000:
            check = partial(_all_counts, check)
        yield word, NUMBER, check
        yield word, STRING, check
    for date_format in sorted({hint.date_format for hint in hints if hint.date_format}):
        yield date_format, STRING, reads("datetime", date_format)
    # Sorted, so that the same hints at other paths give the same flags.
    for scalar in sorted({one for h in hints if h.choices for one in h.choices.scalars}, key=repr):
        yield scalar, kinds_of(scalar), partial(_all_parse, scalar_reader(scalar))


def _all_parse(parse: Callable[[Any], object], column: Sequence[Any]) -> bool:
    try:
        for value in column:
            parse(value)
    except ValueError:
        return False
    return True


def _all_whole(column: Sequence[Any]) -> bool:
    return type(column[0]) is int or _all_parse(exact_int, column)


def _all_quoted_floats(column: Sequence[str]) -> bool:
    return all_match(_QUOTED_NUMBER, column) and flags.fit_floats(map(Decimal, column))


def _all_counts(check: ColumnCheck, column: Sequence[Any]) -> bool:
    # An integer that cannot be finer than a microsecond fails only by its range.
    return check((min(column), max(column)) if type(column[0]) is int else column)
