"""ijson's push parser, and the text that it can be trusted with.

Left to itself, ijson crashes on very long integers, garbles lone surrogates, takes a form feed for
a space, and needs quadratic time for a string that comes in pieces. So it is given only whole
tokens that match the patterns here. They check no grammar: that is ijson's job.
"""

from __future__ import annotations

import math
from contextlib import suppress
from decimal import Decimal
from typing import Any

import ijson

Event = tuple[str, Any]

_TEXT = r'[^"\\\x00-\x1f]*+'
_SAFE_ESCAPE = r"\\(?:[^u]|u(?![dD][89a-fA-F])|u[dD][89abAB]\w\w\\u[dD][c-fC-F])"
SAFE_STRING = f'"{_TEXT}(?:{_SAFE_ESCAPE}{_TEXT})*+"'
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

    def __init__(self) -> None:
        self.events: list[Event] = ijson.sendable_list()
        self._coroutine = ijson.basic_parse_coro(self.events)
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
