"""The first pass over a file: the kinds of cell in each column, and where workers can start."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError
from jsonvalue.formats.csv.body import Block, read_body
from jsonvalue.formats.csv.cells import ANY_KIND, EMPTY, JSON, NUMBER, TEXT, UNAMBIGUOUS, kind_of
from jsonvalue.formats.csv.conventions import (
    SPACES,
    character_finder,
    is_scalar,
    special_characters,
    text_of,
)
from jsonvalue.formats.csv.rows import Row, RowReader
from jsonvalue.formats.csv.sniffing import Dialect
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.raw_errors import Position
from jsonvalue.path import quote

# The least distance, in bytes, between the places at which a span may start.
_START_SPACING = 256 * 1024
# More than any message shows of a cell.
_EXAMPLE_SIZE = 100

is_total = re.compile(r"(?i)(?:grand |sub)?totals?:?|sum(?:me)?:?|gesamt:?").fullmatch
_is_code_or_date = re.compile(r"\+?[0-9][-+0-9 ./:TZ]*").fullmatch
_find_lines = re.compile(r"[^\r\n]+").findall


class Example(NamedTuple):
    line: int
    text: str


@dataclass(slots=True)
class CellStats:
    """The kinds of cell seen in one column."""

    unquoted: int = 0
    quoted: int = 0
    # Whether some number, boolean or empty text has quotes that none of its characters needs.
    has_needless_quotes: bool = False
    # Whether it has varied text in its first rows, and not just a word such as NA among numbers.
    is_mostly_text: bool = False
    # The first cell of each kind that a message may be about.
    examples: dict[int, Example] = field(default_factory=dict)

    @property
    def kinds(self) -> int:
        """The kinds of the cells that are not empty, quoted or not."""
        return (self.unquoted | self.quoted) & ~EMPTY

    def example(self, kinds: int) -> Example:
        return min(example for kind, example in self.examples.items() if kind & kinds)


class Survey(NamedTuple):
    dialect: Dialect
    stats: list[CellStats]
    # Rows at which reading may start, each with the number of records before it.
    starts: list[tuple[Position, int]]
    # The offset of a last row of totals, which is left out.
    end: int | None
    notes: list[str]


class Surveyor:
    def __init__(self, dialect: Dialect, sample: list[Row], settings: ReadSettings) -> None:
        """`sample` has the first rows below the header."""
        self._dialect, self._settings = dialect, settings
        width = self._width = len(dialect.header.cells)
        self._sample = [row.cells for row in sample if len(row.cells) >= width]
        self._stats = [CellStats() for _ in range(width)]
        self._needs_quotes = character_finder(special_characters(dialect.delimiter, width))
        # For each column, the kinds of unquoted and of quoted cell that would change nothing.
        # The first is ANY_KIND once the column is settled as text.
        self._known = memoryview(bytearray(4 * width)).cast("H")
        # Notes by their subject.
        self._notes: dict[str, str] = {}

    def run(self, rows: RowReader, stops_at: tuple[type[JsonError], int | None] | None) -> Survey:
        """`stops_at` is as in `Partition`."""
        dialect, starts, totals = self._dialect, [(rows.lines.position, 0)], None
        try:
            totals = self._add_rows(rows, starts)
        except JsonError as error:
            if (type(error), error.offset) != stops_at:
                raise
        end = self._leave_out_totals(totals) if totals else None
        notes = [*dialect.notes, *self._note_on_header(), *sorted(self._notes.values())]
        return Survey(dialect, self._stats, starts, end, notes)

    def _add_rows(self, rows: RowReader, starts: list[tuple[Position, int]]) -> Row | None:
        """Add to `starts` too. If the last row looks like totals, return it and do not add it."""
        settings, lines = self._settings, rows.lines
        count, totals = 0, None

        def kernel(block: tuple[Any, ...]) -> tuple[int, int, int, bytes]:
            from jsonvalue.speedups._native import csv_survey

            return csv_survey(block, self._known, self._add_cell, lines.line)

        for found in read_body(rows, self._dialect, settings, kernel):
            if totals and (isinstance(found, Block) or found.error or any(found.cells)):
                self._add_row(totals)
                totals = None
            if isinstance(found, Row) and found.error:
                if not settings.skips_bad_records:
                    raise found.locate(found.error, f"$[{count}]")
                continue
            count += found.rows if isinstance(found, Block) else 1
            if isinstance(found, Row) and settings.header and _is_totals(found):
                totals = found
            elif isinstance(found, Row):
                self._add_row(found)
            # A span must not start among rows that share a search for a closing quote.
            is_far = lines.offset >= starts[-1][0].offset + _START_SPACING
            if is_far and not totals and lines.line > rows.lookahead.line:
                starts.append((lines.position, count))
        return totals

    def _add_row(self, row: Row) -> None:
        if not any(row.cells) and '"' not in row.text:
            note = f"a row of only delimiters, as on line {row.line}, is a record of nulls"
            self._notes.setdefault("nulls", note)
        for index, cell in enumerate(row.cells):
            self._add_cell(index, cell, row.line)

    def _add_cell(self, index: int, cell: str, line: int) -> None:
        if not (bare := cell.strip(SPACES)) or bare in self._dialect.nulls:
            return
        stats, text, is_quoted = self._stats[index], text_of(cell), cell[0] == '"'
        if is_quoted and ("\n" in text or "\r" in text) and self._looks_like_rows(cell, index):
            note = Advice(
                f"a quoted cell in the row on line {line} takes in lines that look like rows; ",
                Option("quoting", False),
                " reads quotes as plain text",
            )
            self._notes.setdefault("quotes", note)
        if self._known[2 * index] == ANY_KIND:
            return
        kind = kind_of(text, self._settings.options.allow_nan)
        if kind == TEXT and not stats.kinds & TEXT:
            stats.is_mostly_text = self._is_mostly_text(index)
        is_first = kind not in stats.examples or line < stats.examples[kind].line
        if is_first and (is_quoted or kind != UNAMBIGUOUS):
            stats.examples[kind] = Example(line, text.strip(SPACES)[:_EXAMPLE_SIZE])
        if is_quoted:
            stats.quoted |= kind
            stats.has_needless_quotes |= not (kind & (TEXT | JSON) or self._needs_quotes(text))
        else:
            stats.unquoted |= kind
        if stats.unquoted & TEXT and stats.is_mostly_text:
            self._known[2 * index] = ANY_KIND
        else:
            self._known[2 * index] = stats.unquoted
            # A later number may have needless quotes, where the first had a comma.
            self._known[2 * index + 1] = stats.quoted & ~(
                0 if stats.has_needless_quotes else NUMBER
            )

    def _is_mostly_text(self, index: int) -> bool:
        texts = {text_of(cells[index]) for cells in self._sample} - self._dialect.nulls - {""}
        numbers = sum(map(bool, map(is_scalar, texts)))
        return len(texts) - numbers > max(numbers, 1)

    def _looks_like_rows(self, cell: str, index: int) -> bool:
        """Say whether a cell with line breaks may be several rows, joined by two stray quotes."""
        delimiter, width = self._dialect.delimiter, self._width
        # Text with tabs and line breaks is rare, and tab-separated files without quoting are not.
        if delimiter == "\t":
            return width == 1 or "\t" in cell
        if width == 1 or delimiter not in cell:
            return False
        first, *middle, last = (line.count(delimiter) for line in _find_lines(cell))
        return (first, last) == (width - 1 - index, index) and set(middle) <= {width - 1}

    def _leave_out_totals(self, row: Row) -> int | None:
        """Return the row's offset if its label stands in a column of numbers, and so is no data."""
        index, label = next((n, text_of(cell)) for n, cell in enumerate(row.cells) if text_of(cell))
        stats, dialect = self._stats[index], self._dialect
        # Our writer quotes the name of a column in which it mixes text with numbers.
        may_mix = dialect.header.cells[index][:1] == '"' and not dialect.quotes_all
        is_data = may_mix or not stats.kinds or stats.kinds & ~NUMBER
        if is_data:
            self._add_row(row)
        self._notes["totals"] = (
            f"the last row, {quote(label, 40)} on line {row.line}, looks like totals, and was "
            + ("read as a record" if is_data else "left out")
        )
        return None if is_data else row.start.offset

    def _note_on_header(self) -> list[str]:
        """Note a header that looks like data, unless more columns of values are named by words."""
        header, values, words = self._dialect.header, [], 0
        for name, stats in zip(map(text_of, header.cells), self._stats, strict=True):
            if is_scalar(name) or _is_code_or_date(name):
                values.append(name)
            elif name and stats.kinds and not stats.kinds & TEXT:
                words += 1
        if not (self._settings.header and values) or len(values) < words:
            return []
        taken = f"line {header.line} was taken for the header, though it has values such as "
        option = Option("header", False)
        return [Advice(f"{taken}{quote(values[0], 40)}; ", option, " reads it as a record")]


def _is_totals(row: Row) -> bool:
    texts = filter(None, map(text_of, row.cells))
    if not is_total(next(texts, "")):
        return False
    rest = list(texts)
    return bool(rest) and all(map(is_scalar, rest))
