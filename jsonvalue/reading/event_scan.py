"""What stands in for the scan under `engine="ijson"`: whole values, built from ijson's events."""

from __future__ import annotations

import re
from decimal import Decimal
from functools import partial
from typing import Any

from jsonvalue.reading.events import FAILURES, SAFE_TOKEN, Parser, nearest_float
from jsonvalue.speedups.guards import Declined
from jsonvalue.speedups.scan import ReadValue, Scanner

_scalar = re.compile(SAFE_TOKEN, re.ASCII).match
# A container can end only at a closing bracket, so each piece runs up to one.
_up_to_closer = re.compile(rf"(?:[ \t\r\n:,\[{{]++|{SAFE_TOKEN}|)*+([\]}}])?", re.ASCII).match
_is_unfinished = re.compile(r'(?:"[^"\n]*+|[-+.\w]*+)\Z', re.ASCII).match


class EventScanner(Scanner):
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
