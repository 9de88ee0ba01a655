"""Finding where a CSV row with an open quote ends, without holding the lines on the way."""

from __future__ import annotations

import re
from typing import Literal

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import LimitError
from jsonvalue.formats.csv.cells import INSIDE_QUOTES
from jsonvalue.formats.csv.source import Lines, Row, too_large
from jsonvalue.io.raw_errors import RawError

QUOTING_HINT = Advice(
    'a quote inside a quoted cell is written twice: ""; if the file does not quote its cells, ',
    Option("quoting", False),
    " reads it",
)


def never_closed(index: int) -> RawError:
    reason = "the quote that opens this cell is never closed"
    return RawError(reason, index, hint=QUOTING_HINT, truncated=True)


def left_open(index: int, line: int) -> RawError:
    reason = f"the quote that opens this cell is left open until line {line}"
    return RawError(reason, index, hint=QUOTING_HINT)


def end_of(line: Row, limit: int) -> int:
    """Return an offset that a row which takes in this line reaches at least."""
    is_cut = line.flaw is not None and line.flaw.kind is LimitError
    return line.offset + (limit + 1 if is_cut else len(line.text.rstrip("\r\n")))


class Lookahead:
    """A second reader of the file, which only moves forward.

    Each later line of a row starts inside quotes, so all rows that run into a line end alike.
    One search thus answers for all of them, and any number of stray quotes take linear time.
    """

    def __init__(self, lines: Lines, delimiter: str) -> None:
        self._main = lines
        self._lines: Lines | None = None
        # The last line that was looked at, its end, and what it does to a row that runs into it.
        self._line = self._end = 0
        self._state: Literal["open", "closed", "flawed", "unclosed"] = "open"
        mark, pad = re.escape(delimiter), "" if delimiter == " " else " *+"
        cell = f'(?:{pad}"{INSIDE_QUOTES}"{pad}|(?!{pad}")[^{mark}\r\n]*+)'
        reopened = f'"{pad}{mark}(?:{cell}{mark})*+{pad}"{INSIDE_QUOTES}'
        self._stays_open = re.compile(f"{INSIDE_QUOTES}(?:{reopened})?").fullmatch
        self._closes = re.compile(f'{INSIDE_QUOTES}"{pad}(?:{mark}{cell})*+[\r\n]*').fullmatch

    def has_passed(self, line: Row) -> bool:
        return line.line < self._line

    def check(self, first: Row, last: Row, blame: int) -> None:
        """Raise the flaw, if it has one, of a row that is still inside quotes after `last`."""
        limit = self._main.limit
        if self.has_passed(last):
            self._main.shared_until = self._end
        elif not self._start_after(last):
            return
        while self._state == "open" and self._end - first.offset <= limit:
            self._step()
        if self._end - first.offset > limit:
            raise too_large(limit, blame)
        if self._state == "unclosed":
            raise never_closed(blame)
        if self._state == "flawed":
            raise left_open(blame, self._line)

    def _start_after(self, last: Row) -> bool:
        if self._main.reopen is None:
            return False
        lines = self._lines = self._lines or self._main.reopen()
        while lines.number <= last.line:
            # No character takes more than four bytes.
            lines.skip((last.offset - lines.offset) // 4)
            if next(lines, None) is None:
                break
        self._line, self._end, self._state = last.line, last.offset, "open"
        return True

    def _step(self) -> None:
        assert self._lines is not None
        self._lines.skip(until='"')
        line = next(self._lines, None)
        if line is None:
            self._state = "unclosed"
            return
        self._line, self._end = line.line, end_of(line, self._main.limit)
        if not self._stays_open(line.text):
            self._state = "closed" if self._closes(line.text) else "flawed"
