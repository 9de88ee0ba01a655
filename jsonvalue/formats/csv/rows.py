"""Splitting the lines of a CSV file into rows and cells.

The csv module is not used: it cannot say which cells were quoted or where an error is, and its
limit on a cell's size is global to the process.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, Literal

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import LimitError
from jsonvalue.formats.csv.conventions import INSIDE_QUOTES, quoted
from jsonvalue.formats.csv.line_reader import CsvLineReader, CsvRow, row_too_large
from jsonvalue.io.raw_errors import RawError

_inside_quotes = re.compile(INSIDE_QUOTES).match
# Before a row keeps more lines than this, a lookahead checks that its quotes close.
_LINES_BEFORE_LOOKAHEAD = 16

_QUOTING_HINT = Advice(
    'a quote inside a quoted cell is written twice: ""; if the file does not quote its cells, ',
    Option("quoting", False),
    " reads it",
)


def read_rows(lines: CsvLineReader, delimiter: str, quoting: bool) -> Iterator[CsvRow]:
    return (_quoted_rows if quoting else _unquoted_rows)(lines, delimiter)


def _unquoted_rows(lines: CsvLineReader, delimiter: str) -> Iterator[CsvRow]:
    for line in lines:
        if line.error:
            yield line
            continue
        cells = line.text.rstrip("\r\n").split(delimiter)
        # Later code takes a leading quote to mean a quoted cell, so quote such cells properly.
        yield line._replace(cells=[quoted(cell) if cell[:1] == '"' else cell for cell in cells])


def _quoted_rows(lines: CsvLineReader, delimiter: str) -> Iterator[CsvRow]:
    scanner = _RowScanner(lines, delimiter)
    sep, new = re.escape(delimiter), tuple.__new__
    pad = "" if delimiter == " " else " *+"
    cell = f'"{INSIDE_QUOTES}"|(?!{pad}")[^{sep}]*+'
    # If no cell matches, `.+` takes the rest of the line as "", which the length check detects.
    find_cells = re.compile(f"({cell}){sep}|.+", re.DOTALL).findall
    for line in lines:
        _, text, number, offset, codec, error = line
        body = text.rstrip("\r\n")
        cells = find_cells(body + delimiter) if '"' in body else body.split(delimiter)
        if error or ('"' in body and len(delimiter.join(cells)) != len(body)):
            yield scanner.scan(line)
        else:
            # Twice as fast as calling the class.
            yield new(CsvRow, (cells, text, number, offset, codec, None))


class _RowScanner:
    """Reads the rows that span lines, have spaces around quotes, or have an error."""

    def __init__(self, lines: CsvLineReader, delimiter: str) -> None:
        self._lines = lines
        self._delimiter = delimiter
        self._limit = lines.limit
        self._open_quote_index = 0
        self._lookahead = _QuoteLookahead(lines, delimiter)
        self._will_close = False
        sep, pad = re.escape(delimiter), "" if delimiter == " " else " *+"
        self._opening = re.compile(f'{pad}"').match
        self._closing = re.compile(f'"{pad}(?=[{sep}\r\n]|\\Z)').match
        self._unquoted = re.compile(f"[^{sep}\r\n]*+").match

    def scan(self, first: CsvRow) -> CsvRow:
        if first.error and first.error.kind is LimitError:
            return first
        lines, self._will_close = [first], False
        try:
            cells = self._cells(lines)
        except RawError as error:
            # A stray quote swallowed the lines after it, which may be good rows.
            self._lines.push_back(lines[1:])
            return first._replace(error=first.error or error)
        row = first._replace(text="".join(line.text for line in lines))
        before = 0
        for line in lines:
            if line.error:
                line.error.index = before + (line.error.index or 0)
                return row._replace(error=line.error)
            before += len(line.text)
        return row._replace(cells=cells)

    def _cells(self, lines: list[CsvRow]) -> list[str]:
        cells, index = [], 0
        while True:
            opening = self._opening(lines[-1].text, index)
            found = opening and self._quoted_cell(lines, opening.end() - 1)
            if found:
                cell, index = found
            else:
                plain: Any = self._unquoted(lines[-1].text, index)
                cell, index = quoted(plain[0]) if opening else plain[0], plain.end()
            cells.append(cell)
            if lines[-1].text[index : index + 1] != self._delimiter:
                return cells
            index += 1

    def _quoted_cell(self, lines: list[CsvRow], start: int) -> tuple[str, int] | None:
        """Return a quoted cell and its end index in its last line, or None if it is unquoted.

        Any further lines that the cell spans are appended to `lines`.
        """
        text, parts = lines[-1].text, []
        # Errors point at the quote that the row's first line left open.
        quote_index = self._open_quote_index = start if len(lines) == 1 else self._open_quote_index
        index = start + 1
        while (end := _inside_quotes(text, index).end()) == len(text):  # type: ignore[union-attr]
            parts.append(text[start:])
            if not self._will_close and (
                len(lines) >= _LINES_BEFORE_LOOKAHEAD or self._lookahead.has_passed(lines[-1])
            ):
                self._lookahead.check(lines[0], lines[-1], quote_index)
                self._will_close = True
            line = next(self._lines, None)
            if line is None:
                raise _never_closed(quote_index)
            lines.append(line)
            if _min_end_offset(line, self._limit) - lines[0].offset > self._limit:
                raise row_too_large(self._limit, quote_index)
            text, start, index = line.text, 0, 0
        if closing := self._closing(text, end):
            return "".join([*parts, text[start : end + 1]]), closing.end()
        if len(lines) > 1:
            raise _closed_badly(quote_index, lines[-1].line)
        # Many programs write tab-separated text with no quoting at all.
        if self._delimiter == "\t" and "\t" not in text[start:end]:
            return None
        raise RawError("text follows the quote that closes a cell", end + 1, hint=_QUOTING_HINT)


def _never_closed(index: int) -> RawError:
    reason = "the quote that opens this cell is never closed"
    return RawError(reason, index, hint=_QUOTING_HINT, truncated=True)


def _closed_badly(index: int, line: int) -> RawError:
    reason = f"the quote that opens this cell is left open until line {line}"
    return RawError(reason, index, hint=_QUOTING_HINT)


def _min_end_offset(line: CsvRow, limit: int) -> int:
    """Return a lower bound for the end offset of a row that includes this line."""
    is_truncated = line.error is not None and line.error.kind is LimitError
    return line.offset + (limit + 1 if is_truncated else len(line.text.rstrip("\r\n")))


class _QuoteLookahead:
    """Finds where a row with an open quote ends, without keeping its lines in memory.

    It has a second reader of the file, which only moves forward. Every line of a row but the first
    starts inside quotes, so all rows that reach a given line end in the same place. One search
    therefore serves them all, and any number of stray quotes take linear time.
    """

    def __init__(self, lines: CsvLineReader, delimiter: str) -> None:
        self._main = lines
        self._lines: CsvLineReader | None = None
        # The last line examined, its end offset, and the state of a row that includes it.
        self._line = self._end = 0
        self._state: Literal["open", "closed", "malformed", "unclosed"] = "open"
        sep, pad = re.escape(delimiter), "" if delimiter == " " else " *+"
        cell = f'(?:{pad}"{INSIDE_QUOTES}"{pad}|(?!{pad}")[^{sep}\r\n]*+)'
        reopened = f'"{pad}{sep}(?:{cell}{sep})*+{pad}"{INSIDE_QUOTES}'
        self._stays_open = re.compile(f"{INSIDE_QUOTES}(?:{reopened})?").fullmatch
        self._closes = re.compile(f'{INSIDE_QUOTES}"{pad}(?:{sep}{cell})*+[\r\n]*').fullmatch

    def has_passed(self, line: CsvRow) -> bool:
        return line.line < self._line

    def check(self, first: CsvRow, last: CsvRow, quote_index: int) -> None:
        """Raise the error, if any, of a row that is still inside quotes after the line `last`."""
        limit = self._main.limit
        if self.has_passed(last):
            self._main.note_shared_search(self._end)
        elif not self._start_after(last):
            return
        while self._state == "open" and self._end - first.offset <= limit:
            self._step()
        if self._end - first.offset > limit:
            raise row_too_large(limit, quote_index)
        if self._state == "unclosed":
            raise _never_closed(quote_index)
        if self._state == "malformed":
            raise _closed_badly(quote_index, self._line)

    def _start_after(self, last: CsvRow) -> bool:
        if self._main.reopen is None:
            return False
        lines = self._lines = self._lines or self._main.reopen()
        while lines.line_number <= last.line:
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
        self._line, self._end = line.line, _min_end_offset(line, self._main.limit)
        if not self._stays_open(line.text):
            self._state = "closed" if self._closes(line.text) else "malformed"
