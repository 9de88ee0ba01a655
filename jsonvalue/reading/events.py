"""ijson's push parser, and the text that it can be trusted with.

Left to itself, ijson crashes on very long integers, garbles lone surrogates, takes a form feed for
a space, and needs quadratic time for a string that comes in pieces. So it is given only whole
tokens that match the patterns here. They check no grammar: that is ijson's job.
"""

from __future__ import annotations

import math
import re
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any

import ijson

from jsonvalue.speedups.guards import Declined
from jsonvalue.speedups.scan import ReadValue, Scanner

Event = tuple[str, Any]

# The empty alternatives are for Python before 3.11.5, as dialect.py explains.
_TEXT = r'[^"\\\x00-\x1f]*+'
_SAFE_ESCAPE = r"\\(?:[^u]|u(?![dD][89a-fA-F])|u[dD][89abAB]\w\w\\u[dD][c-fC-F])"
SAFE_STRING = f'"{_TEXT}(?:{_SAFE_ESCAPE}{_TEXT}|)*+"'
# ijson's pure-Python backend would take 1.e2, so a point must have digits after it.
SAFE_WORD = r"(?:-?[0-9]{1,300}+(?:\.[0-9]{1,300}+)?(?:[eE][-+]?[0-9]{1,8})?|true|false|null)"
# A word is whole only if something else follows it.
SAFE_TOKEN = rf"{SAFE_STRING}|{SAFE_WORD}(?=[^-+.\w])"

# ijson raises UnicodeDecodeError for some bytes that are not UTF-8.
FAILURES = (ijson.JSONError, ValueError)


class Parser:
    """`send` adds the events of the tokens in some text to `events`, or raises one of FAILURES.

    A number gives its event only once something follows it. Its fraction is a Decimal, since with
    `use_float` ijson refuses wide integers and follows the process's locale.
    """

    def __init__(self, multiple_values: bool = False) -> None:
        self.events: list[Event] = ijson.sendable_list()
        self._coroutine = ijson.basic_parse_coro(self.events, multiple_values=multiple_values)
        self.send = self._coroutine.send

    def __del__(self) -> None:
        # Dropped inside a value, ijson's pure-Python backend would print its complaint. There is
        # no coroutine if `__init__` was interrupted.
        with suppress(AttributeError, *FAILURES):
            self._coroutine.close()


def nearest_float(fraction: Decimal) -> float | Decimal:
    """A number past a double's range stays a Decimal."""
    number = float(fraction)
    return fraction if math.isinf(number) else number


_scalar = re.compile(SAFE_TOKEN, re.ASCII).match
# A container can end only at a closing bracket, so each piece runs up to one.
_up_to_closer = re.compile(rf"(?:[ \t\r\n:,\[{{]++|{SAFE_TOKEN}|)*+([\]}}])?", re.ASCII).match
_is_unfinished = re.compile(r'(?:"[^"\n]*+|[-+.\w]*+)\Z', re.ASCII).match


class EventScanner(Scanner):
    """The scan under `engine="ijson"`: it builds whole values from ijson's events."""

    def load(self, data: object, /) -> Any:
        return NotImplemented

    load_tree = load

    def _value_reader(self, data: bytes, allow_nan: bool, unique_keys: bool) -> ReadValue:
        parser = Parser(multiple_values=True)
        return partial(_read_value, parser, self._exact_fractions, unique_keys)


def _read_value(
    parser: Parser, exact_fractions: bool, unique_keys: bool, text: str, start: int
) -> tuple[Any, int]:
    events, send = parser.events, parser.send
    is_container = text.startswith(("[", "{"), start)
    result: list[Any] = []
    # The innermost open container, with its current key if it is an object; and those around it.
    container: Any = result
    key = None
    outer = []
    while True:
        match = (_up_to_closer if is_container else _scalar)(text, start)
        if not match or (is_container and not match.lastindex):
            stop = match.end() if match else start
            raise StopIteration(len(text) if _is_unfinished(text, stop) else stop)
        events.clear()
        try:
            send(match[0].encode() if is_container else match[0].encode() + b" ")
        except FAILURES:
            raise Declined from None
        start = match.end()
        for event, value in events:
            if event == "map_key":
                if unique_keys and value in container:
                    raise Declined
                key = value
                continue
            if value is None:
                if event == "start_map" or event == "start_array":
                    outer.append((container, key))
                    container, key = {} if event == "start_map" else [], None
                    continue
                if event != "null":
                    value = container
                    container, key = outer.pop()
            elif type(value) is Decimal and not exact_fractions:
                value = nearest_float(value)
            if key is None:
                container.append(value)
            else:
                container[key] = value
        if not outer:
            # ijson reads some words that are not JSON, such as 01, as several numbers.
            if len(result) != 1:
                raise Declined
            return result[0], start
