"""The scan without the accelerator: stdlib's scanner says where each value ends."""

from __future__ import annotations

import codecs
import json
import re
import sys
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from jsonvalue.options import MAX_DIGITS
from jsonvalue.path import Key
from jsonvalue.speedups import guards
from jsonvalue.speedups.guards import Declined

# It returns the value that starts at an index, and its end.
ReadValue = Callable[[str, int], tuple[Any, int]]

# framing.py explains these.
ELEMENTS, MEMBERS, VALUES, ONE_LINE_VALUES, LINES = range(5)

_ORJSON_DEPTH = 1024
# Each scan decodes what it looks at, so it looks further only for a member that is larger.
_WINDOW = 64 * 1024
# A member is built before its end is known, in up to twenty times the memory of its text.
_LARGEST_MEMBER = 512 * 1024
_FAILURES = (Declined, StopIteration, ValueError, ArithmeticError, RecursionError)

_SPACE = r"[ \t\r\n]*+"
_space = re.compile(_SPACE).match
_colon = re.compile(f"{_SPACE}:{_SPACE}").match
_line_end = re.compile(r"[ \t\r]*+\n").match
# What stands before the first member of a run, and before each later one.
_IN_CONTAINER = _space, re.compile(f"{_SPACE},{_SPACE}").match
_AT_TOP_LEVEL = (re.compile(r"[ \t\r\n\x1e]*+").match,) * 2
_LEADS = {
    ELEMENTS: _IN_CONTAINER,
    MEMBERS: _IN_CONTAINER,
    VALUES: _AT_TOP_LEVEL,
    ONE_LINE_VALUES: _AT_TOP_LEVEL,
    LINES: (re.compile(r"[ \t\r]*+\x1e?").match,) * 2,
}


class Run:
    """Neighbouring members of one container, or neighbouring top-level values."""

    def __init__(self, text: str) -> None:
        self.source = text
        self.values: list[Any] = []
        self.spans: list[tuple[int, int]] = []
        self.names: list[str] = []
        # Where the run ends in `source`.
        self.end = 0

    def __len__(self) -> int:
        return len(self.values)

    def keys(self) -> list[str]:
        return self.names

    def trees(self) -> list[Any]:
        return self.values

    def records(self) -> list[Any]:
        """Return what a node or a view is made from. The accelerator gives each its own index."""
        return self.values

    def tree(self, place: int, /) -> Any:
        return self.values[place]

    def text(self, place: int, /) -> bytes:
        start, end = self.spans[place]
        return self.source[start:end].encode()

    def as_container(self) -> bytes:
        if self.names:
            return b"{%b}" % self.source.encode()
        return b"[%b]" % b",".join(map(self.text, range(len(self))))


class Scanner:
    """Reads what is clean JSON under one set of options. It keeps no state between calls.

    `loads` is orjson's. `read_number` reads any number's text as the options say.
    """

    def __init__(
        self,
        *,
        max_depth: int,
        allow_nan: bool,
        unique_keys: bool,
        exact_fractions: bool,
        loads: Callable[[Any], Any],
        decimal: type[Decimal],
        read_number: Callable[[str], Any],
        non_finite: Mapping[str, float],
    ) -> None:
        self._max_depth = max_depth
        self._allow_nan = allow_nan
        self._unique_keys = unique_keys
        self._exact_fractions = exact_fractions
        self._read_number = read_number
        self._non_finite = non_finite
        suits_orjson = not (unique_keys or exact_fractions) and max_depth >= _ORJSON_DEPTH
        self._loads = loads if suits_orjson else None

    def load(self, data: object, /) -> Any:
        """Read the one value in bytes or a str, or return NotImplemented.

        This gives a tree. The accelerator's `load` gives an index, and its `load_tree` a tree.
        """
        try:
            encoded = data.encode() if type(data) is str else data
            if type(encoded) is not bytes:
                return NotImplemented
            if self._loads and not guards.has_wide_number(encoded):
                try:
                    return self._loads(data)
                except ValueError:
                    pass
            if guards.may_overflow_stack(encoded):
                return NotImplemented
            text = encoded.decode().strip(" \t\r\n")
            tree, end = self._value_reader(encoded, self._allow_nan, self._unique_keys)(text, 0)
        except _FAILURES:
            return NotImplemented
        is_sound = end == len(text) and not guards.is_deeper(encoded, self._max_depth)
        return tree if is_sound else NotImplemented

    load_tree = load

    def scan(
        self,
        data: bytearray,
        start: int,
        framing: int,
        depth: int,
        max_size: int,
        allow_nan: bool = True,
        unique_keys: bool = False,
        seen_keys: set[str] | None = None,
        stop: Key | None = None,
    ) -> tuple[Run | None, int, bool]:
        """Take the whole, clean members from `start` on, which are `depth` containers deep.

        It stops before a member of more than `max_size` bytes, before a key that is `stop` or is in
        `seen_keys` (to which it adds), and after `stop` members if that is a number. `allow_nan`
        and `unique_keys` can only tighten the options.

        Return the run if there is one, where it ends, and whether the next member is cut off by
        the end of `data`.
        """
        allow_nan, unique_keys = self._allow_nan and allow_nan, self._unique_keys or unique_keys
        depth_left = self._max_depth - depth
        for end in (start + _WINDOW, start + _LARGEST_MEMBER):
            window = bytes(data[start:end])
            if guards.may_overflow_stack(window):
                return None, start, False
            text, is_valid = _decoded(window)
            run, read = Run(text), self._value_reader(window, allow_nan, unique_keys)
            try:
                _take_members(run, read, framing, depth_left, max_size, seen_keys, stop)
                is_cut = False
            except _FAILURES as failure:
                is_cut = is_valid and _is_cut_off(failure, text)
            if run or not is_cut or end >= len(data):
                break
        run.source = text[: run.end]
        size = run.end if text.isascii() else len(run.source.encode())
        return run or None, start + size, is_cut and end >= len(data)

    def _value_reader(self, data: bytes, allow_nan: bool, unique_keys: bool) -> ReadValue:
        float_is_right = not (self._exact_fractions or guards.has_huge_float(data))
        # int() refuses what is past our own limit on digits, unless the application changed that.
        is_bounded = 0 < sys.get_int_max_str_digits() <= MAX_DIGITS
        decoder: Any = json.JSONDecoder(
            parse_float=None if float_is_right else self._read_number,
            parse_int=None if is_bounded else self._read_number,
            parse_constant=self._non_finite.__getitem__ if allow_nan else _decline,
            object_pairs_hook=guards.unique_members if unique_keys else None,
        )
        read: ReadValue = decoder.scan_once
        return read


def _decline(text: str) -> None:
    raise Declined


def _decoded(window: bytes) -> tuple[str, bool]:
    """Return the text up to any byte that is not UTF-8, and whether there is none."""
    try:
        return codecs.utf_8_decode(window, "strict", False)[0], True
    except UnicodeDecodeError as error:
        return window[: error.start].decode(), False


def _is_cut_off(failure: BaseException, text: str) -> bool:
    if isinstance(failure, json.JSONDecodeError):
        return failure.pos >= len(text) or failure.msg.startswith("Unterminated string")
    return isinstance(failure, StopIteration) and failure.value >= len(text)


def _take_members(
    run: Run,
    read: ReadValue,
    framing: int,
    depth_left: int,
    max_size: int,
    seen_keys: set[str] | None,
    stop: Key | None,
) -> None:
    text, values, spans = run.source, run.values, run.spans
    lead, later_lead = _LEADS[framing]
    # A shorter member is surely within both limits.
    small = min(max_size // 4, 2 * depth_left)
    while len(values) != stop and (match := lead(text, run.end)):
        start = match.end()
        if framing == LINES and text.startswith("\n", start) and "\x1e" not in match[0]:
            if start - run.end > max_size:
                return
            run.end = start + 1
            continue
        if start == len(text):
            return
        if framing == MEMBERS:
            if text[start] != '"':
                return
            key, end = read(text, start)
            if not (match := _colon(text, end)) or key == stop or key in (seen_keys or ()):
                return
            start = match.end()
        tree, end = read(text, start)
        if end - start > small:
            encoded = text[start:end].encode()
            if len(encoded) > max_size or guards.is_deeper(encoded, depth_left):
                return
        after: int | None = end
        if framing >= ONE_LINE_VALUES or text[start] not in '[{"':
            after = _end_of_member(run, framing, start, end, max_size)
        if after is None:
            return
        if framing == MEMBERS:
            run.names.append(key)
            if seen_keys is not None:
                seen_keys.add(key)
        values.append(tree)
        spans.append((start, end))
        run.end, lead = after, later_lead


def _end_of_member(run: Run, framing: int, start: int, end: int, max_size: int) -> int | None:
    """Return None unless what follows a value shows that it is whole, and is framed rightly."""
    text = run.source
    if framing < ONE_LINE_VALUES:
        followers = " \t\r\n" if framing == VALUES else " \t\r\n,]}"
        return end if end < len(text) and text[end] in followers else None
    if text.find("\n", start, end) >= 0:
        return None
    if framing == ONE_LINE_VALUES:
        return end if text[start] in "[{" or _line_end(text, end) else None
    if not (match := _line_end(text, end)):
        return None
    after = match.end()
    is_short = after - run.end < max_size // 4 or len(text[run.end : after].encode()) <= max_size
    return after if is_short else None
