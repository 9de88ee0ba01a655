"""Cutting a CSV file into rows and cells.

Not the csv module: it cannot say which cells were quoted or where a flaw is, and its limit on a
cell's size belongs to the whole process.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from jsonvalue.errors import LimitError
from jsonvalue.formats.csv.cells import INSIDE_QUOTES, quoted
from jsonvalue.formats.csv.lookahead import QUOTING_HINT, Lookahead, end_of, left_open, never_closed
from jsonvalue.formats.csv.source import Lines, Row, too_large
from jsonvalue.io.raw_errors import RawError

_inside_quotes = re.compile(INSIDE_QUOTES).match
# A row takes in more lines than this only once its quotes are known to close.
_LINES_ON_TRUST = 16


def read_rows(lines: Lines, delimiter: str, quoting: bool) -> Iterator[Row]:
    return (_quoted_rows if quoting else _unquoted_rows)(lines, delimiter)


def _unquoted_rows(lines: Lines, delimiter: str) -> Iterator[Row]:
    for line in lines:
        if line.flaw:
            yield line
            continue
        cells = line.text.rstrip("\r\n").split(delimiter)
        # From here on, a cell that starts with a quote is taken for a quoted one.
        yield line._replace(cells=[quoted(cell) if cell[:1] == '"' else cell for cell in cells])


def _quoted_rows(lines: Lines, delimiter: str) -> Iterator[Row]:
    scanner = _Scanner(lines, delimiter)
    mark, new = re.escape(delimiter), tuple.__new__
    pad = "" if delimiter == " " else " *+"
    cell = f'"{INSIDE_QUOTES}"|(?!{pad}")[^{mark}]*+'
    # Where no cell fits, the rest of the line is taken for an empty one, and the sizes disagree.
    find_cells = re.compile(f"({cell}){mark}|.+", re.DOTALL).findall
    for line in lines:
        _, text, number, offset, codec, flaw = line
        body = text.rstrip("\r\n")
        cells = find_cells(body + delimiter) if '"' in body else body.split(delimiter)
        if flaw or ('"' in body and len(delimiter.join(cells)) != len(body)):
            yield scanner.scan(line)
        else:
            # Twice as fast as calling the class.
            yield new(Row, (cells, text, number, offset, codec, None))


class _Scanner:
    """Reads the rows that span lines, have spaces around quotes, or have a flaw."""

    def __init__(self, lines: Lines, delimiter: str) -> None:
        self._lines = lines
        self._delimiter = delimiter
        self._limit = lines.limit
        self._left_open = 0
        self._lookahead = Lookahead(lines, delimiter)
        self._will_close = False
        mark, pad = re.escape(delimiter), "" if delimiter == " " else " *+"
        self._opening = re.compile(f'{pad}"').match
        self._closing = re.compile(f'"{pad}(?=[{mark}\r\n]|\\Z)').match
        self._bare = re.compile(f"[^{mark}\r\n]*+").match

    def scan(self, first: Row) -> Row:
        if first.flaw and first.flaw.kind is LimitError:
            return first
        lines, self._will_close = [first], False
        try:
            cells = self._cells(lines)
        except RawError as flaw:
            # A stray quote swallowed the lines after it, which may be sound rows.
            self._lines.again.extendleft(reversed(lines[1:]))
            return first._replace(flaw=first.flaw or flaw)
        row = first._replace(text="".join(line.text for line in lines))
        before = 0
        for line in lines:
            if line.flaw:
                line.flaw.index = before + (line.flaw.index or 0)
                return row._replace(flaw=line.flaw)
            before += len(line.text)
        return row._replace(cells=cells)

    def _cells(self, lines: list[Row]) -> list[str]:
        cells, index = [], 0
        while True:
            opening = self._opening(lines[-1].text, index)
            found = opening and self._quoted(lines, opening.end() - 1)
            if found:
                cell, index = found
            else:
                bare: Any = self._bare(lines[-1].text, index)
                cell, index = quoted(bare[0]) if opening else bare[0], bare.end()
            cells.append(cell)
            if lines[-1].text[index : index + 1] != self._delimiter:
                return cells
            index += 1

    def _quoted(self, lines: list[Row], start: int) -> tuple[str, int] | None:
        """Return a cell, and its end in the last of the lines, which this adds to."""
        text, parts = lines[-1].text, []
        # A flaw is blamed on the first line, where the first quote left open is.
        blame = self._left_open = start if len(lines) == 1 else self._left_open
        index = start + 1
        while (end := _inside_quotes(text, index).end()) == len(text):  # type: ignore[union-attr]
            parts.append(text[start:])
            if not self._will_close and (
                len(lines) >= _LINES_ON_TRUST or self._lookahead.has_passed(lines[-1])
            ):
                self._lookahead.check(lines[0], lines[-1], blame)
                self._will_close = True
            line = next(self._lines, None)
            if line is None:
                raise never_closed(blame)
            lines.append(line)
            if end_of(line, self._limit) - lines[0].offset > self._limit:
                raise too_large(self._limit, blame)
            text, start, index = line.text, 0, 0
        if closing := self._closing(text, end):
            return "".join([*parts, text[start : end + 1]]), closing.end()
        if len(lines) > 1:
            raise left_open(blame, lines[-1].line)
        # Many programs write tab-separated text with no quoting at all.
        if self._delimiter == "\t" and "\t" not in text[start:end]:
            return None
        raise RawError("text follows the quote that closes a cell", end + 1, hint=QUOTING_HINT)
