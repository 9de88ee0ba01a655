"""Splitting the lines of a CSV file into rows and cells.

Neither the csv module nor pyarrow.csv says which cells were quoted, or where an error is.
"""

from __future__ import annotations

import re
from functools import cache
from typing import Any, Literal, NamedTuple, Self

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError
from jsonvalue.formats.csv.conventions import quoted
from jsonvalue.formats.csv.lines import Lines, count_line_breaks, row_too_large, stored_size
from jsonvalue.io.raw_errors import Position, RawError
from jsonvalue.reading.diagnosis import not_utf8

_find_undecoded_byte = re.compile("[\udc80-\udcff]").search
_QUOTING_HINT = Advice(
    'a quote inside a quoted cell is written twice: ""; if the file does not quote its cells, ',
    Option("quoting", False),
    " reads it",
)


class Row(NamedTuple):
    # A quoted cell still has its quotes.
    cells: list[str]
    text: str
    start: Position
    codec: str
    # Why the row is bad. Its cells are then not to be used.
    error: RawError | None = None

    @property
    def line(self) -> int:
        return self.start.line

    @property
    def data(self) -> bytes:
        return _encoded(self.text)

    def cell_index(self, number: int) -> int:
        """Return where a cell starts in `text`, or where the row ends if it has no such cell."""
        if number >= len(self.cells):
            return len(self.text.rstrip("\r\n"))
        index = 0
        for cell in self.cells[:number]:
            index = max(self.text.find(cell, index), index) + len(cell) + 1
        return index

    def locate(self, error: RawError, path: str = "$") -> JsonError:
        """Turn an error at an index into `text` into one with a position in the file."""
        before = self.text[: error.index or 0]
        offset = self.start.offset + stored_size(_encoded(before), self.codec)
        line = self.line + count_line_breaks(_encoded(before))
        column = len(before) - max(before.rfind("\n"), before.rfind("\r"))
        return error.located(Position(offset, line, column), path)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


class _Patterns(NamedTuple):
    # A cell, in the first group if it is quoted and otherwise in the second.
    cell: Any
    # A quoted cell as far as its closing quote, or to the end of the text.
    opened: Any
    # From inside quotes: as far as the quote that closes the row's last quoted cell.
    still_open: Any
    # From that quote to the end of the row.
    rest: Any


@cache
def _patterns(delimiter: str) -> _Patterns:
    sep, pad = re.escape(delimiter), "" if delimiter == " " else " *+"
    inside, plain, end = r'[^"]*+(?:""[^"]*+)*+', f'(?!{pad}")[^{sep}\r\n]*+', r"[\r\n]|\Z"
    return _Patterns(
        re.compile(f'{pad}("{inside}"){pad}(?={sep}|{end})|({plain})').match,
        re.compile(f'{pad}(?P<quote>"){inside}').match,
        re.compile(f'{inside}(?:"{pad}{sep}(?:{plain}{sep})*+{pad}"{inside})*+').match,
        re.compile(f'"{pad}(?:{sep}{plain})*+(?={end})').match,
    )


class _OpenQuote(Exception):
    """The text ends inside the quotes that open at `args[0]`."""


class RowReader:
    """Yields the row at a cursor, which others may move between rows."""

    def __init__(self, lines: Lines, delimiter: str, quoting: bool) -> None:
        self.lines = lines
        self._delimiter, self._quoting = delimiter, quoting
        self._patterns = _patterns(delimiter)
        self.lookahead = _Lookahead(lines, self._patterns)
        # The line at which the next row starts, where the last one was cut short at the limit.
        self.resume_at = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.lookahead.close()
        self.lines.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        lines = self.lines
        lines.skip_to(self.resume_at)
        start, passed, data = lines.position, lines.passed, lines.peek_line()
        if not data:
            raise StopIteration
        lines.advance(data)
        text, cells, error = _decoded(data), [], None
        if len(data.rstrip(b"\r\n")) > lines.limit:
            self.resume_at = start.line + 1
            return Row([], text, start, lines.codec, row_too_large(lines.limit, 0))
        try:
            try:
                cells = self._split(text)
            except _OpenQuote as opened:
                # If this raises, the next row starts on the next line: the quote may be a stray.
                text += self._lines_through(self.lookahead.last_line(passed, opened.args[0]))
                cells = self._split(text)
        except RawError as found:
            error = found
        if not text.isascii() and (byte := _find_undecoded_byte(text)):
            error = not_utf8(ord(byte[0]) - 0xDC00, byte.start())
        return Row(cells, text, start, lines.codec, error)

    def _lines_through(self, last: int) -> str:
        data = bytearray()
        while self.lines.line <= last and (line := self.lines.peek_line()):
            self.lines.advance(line)
            data += line
        return _decoded(bytes(data))

    def _split(self, text: str) -> list[str]:
        delimiter = self._delimiter
        if '"' not in text:
            return text.rstrip("\r\n").split(delimiter)
        if not self._quoting:
            # A leading quote always means a quoted cell from here on.
            cells = text.rstrip("\r\n").split(delimiter)
            return [quoted(cell) if cell[:1] == '"' else cell for cell in cells]
        cells, index = [], 0
        while True:
            if found := self._patterns.cell(text, index):
                cell, index = found[1] or found[2], found.end()
            else:
                cell, index = self._badly_quoted_cell(text, index)
            cells.append(cell)
            if not text.startswith(delimiter, index):
                return cells
            index += 1

    def _badly_quoted_cell(self, text: str, index: int) -> tuple[str, int]:
        opened = self._patterns.opened(text, index)
        if opened.end() == len(text):
            raise _OpenQuote(opened.start("quote"))
        # Many programs write tab-separated text with no quoting at all.
        if self._delimiter == "\t" and "\t" not in opened[0]:
            end = text.find("\t", index)
            cell = text[index:end] if end >= 0 else text[index:].rstrip("\r\n")
            return quoted(cell), index + len(cell)
        reason = "text follows the quote that closes a cell"
        raise RawError(reason, opened.end() + 1, hint=_QUOTING_HINT)


class _Lookahead:
    """Finds where a row with an open quote ends, without keeping its lines in memory.

    It has a second cursor. Every line of a row but the first starts inside quotes, so all rows that
    reach a given line end in the same place. One search serves them all, and so any number of stray
    quotes take linear time.
    """

    def __init__(self, lines: Lines, patterns: _Patterns) -> None:
        self._main, self._patterns = lines, patterns
        self._ahead: Lines | None = None
        # How far the search has come, as a line and as `Lines.passed`, and what it found there.
        self.line = self._end = 0
        self._state: Literal["open", "closed", "malformed", "unclosed"] = "open"

    def close(self) -> None:
        if self._ahead:
            self._ahead.close()

    def last_line(self, row_start: int, quote_index: int) -> int:
        """Return the last line of a row that is inside quotes at the main cursor, or raise."""
        main = self._main
        ahead = self._ahead = self._ahead or main.reopened()
        if main.passed >= self._end:
            ahead.catch_up(main)
            self.line, self._end, self._state = main.line, ahead.passed, "open"
        while self._state == "open" and self._end - row_start <= main.limit:
            self._search(ahead)
        if self._end - row_start > main.limit:
            raise row_too_large(main.limit, quote_index)
        if self._state == "closed":
            return self.line
        is_cut = self._state == "unclosed"
        fate = "never closed" if is_cut else f"left open until line {self.line}"
        reason = f"the quote that opens this cell is {fate}"
        raise RawError(reason, quote_index, hint=_QUOTING_HINT, truncated=is_cut)

    def _search(self, ahead: Lines) -> None:
        """Pass over the lines that have no quote, and examine the next."""
        data, start, stop = ahead.peek_block()
        if (quote := data.find(b'"', start, stop)) >= 0:
            stop = max(data.rfind(mark, start, quote) for mark in b"\r\n") + 1
        ahead.advance(data[start:stop])
        line = ahead.peek_line()
        self.line, self._end = ahead.line, ahead.passed + len(line.rstrip(b"\r\n"))
        ahead.advance(line)
        text = _decoded(line)
        if not text:
            self._state = "unclosed"
        elif (index := self._patterns.still_open(text).end()) < len(text):
            self._state = "closed" if self._patterns.rest(text, index) else "malformed"
