"""Reading the rows below the header in blocks, each of which holds its cells column by column.

The fast path splits a whole block of well-formed rows at once. The fallback reads row by row.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from jsonvalue.advice import Advice, Option, joined
from jsonvalue.formats.csv.conventions import INSIDE_QUOTES, SPACES, quoted
from jsonvalue.formats.csv.line_reader import CsvLineReader, CsvRow, open_lines, open_lines_at
from jsonvalue.formats.csv.rows import read_rows
from jsonvalue.formats.csv.sniffing import SniffResult, is_empty
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.raw_errors import Position, RawError
from jsonvalue.speedups import ACCELERATED

if TYPE_CHECKING or ACCELERATED:
    from jsonvalue.speedups._native import csv_count_rows

# On both paths, a block ends with the row that takes it past this many characters.
_BLOCK_SIZE = 64 * 1024

# Placeholders for a quoted cell, and for a delimiter outside quotes.
_QUOTED_CELL, _DELIMITER = _PLACEHOLDERS = "\0\1"
_has_inner_line_break = re.compile(r"[\r\n][^\r\n]").search


class RowBlock:
    """Consecutive rows that have no errors and are as wide as the header."""

    def __init__(
        self,
        size: int,
        rows: Iterable[CsvRow],
        position: Position,
        has_multiline_cell: bool,
        may_start_span: bool,
    ) -> None:
        self.start = position
        self.size = size
        # The rows as the accelerator takes them, if it has checked them.
        self.text: tuple[bytes, bytes, int] | None = None
        # Whether a cell has a line break in it.
        self.has_multiline_cell = has_multiline_cell
        # Whether a worker that starts reading here gets the same rows at no extra cost.
        self.may_start_span = may_start_span
        # Copies of the block share the list, since `rows` can be read only once.
        self._rows: Callable[[], list[CsvRow]] = cache(partial(list, rows))

    @property
    def rows(self) -> list[CsvRow]:
        """The fast path builds these only if an error or a note needs them."""
        return self._rows()

    @cached_property
    def columns(self) -> Sequence[Sequence[str]]:
        if self.text:
            data, delimiter, width = self.text
            if columns := _split_columns(data.decode(), delimiter.decode(), width, quoting=True):
                return columns
        return list(zip(*[row.cells for row in self.rows], strict=True))


def block_of(rows: list[CsvRow], may_start_span: bool = False) -> RowBlock:
    has_multiline_cell = any(_has_inner_line_break(row.text) for row in rows)
    return RowBlock(len(rows), rows, rows[0].start, has_multiline_cell, may_start_span)


def with_nulls(block: RowBlock, sniffed: SniffResult, texts: Sequence[str]) -> RowBlock:
    """Empty the cells that equal one of the texts. Quoted cells count only if all are quoted."""
    if not texts:
        return block
    nulls = {text.strip(SPACES) for text in texts if text[:1] != '"'}
    if sniffed.quotes_all:
        nulls.update(map(quoted, texts))
    # The copy shares the original rows, so that a rejected row keeps its text.
    emptied = copy(block)
    emptied.text = None
    emptied.columns = [
        ["" if cell.strip(SPACES) in nulls else cell for cell in cells] for cells in block.columns
    ]
    return emptied


def read_blocks(
    path: str, settings: ReadSettings, sniffed: SniffResult, on_progress: Callable[[int], object]
) -> Iterator[RowBlock | CsvRow]:
    """Yield the blocks of the whole file, and between them each row that has an error."""
    with open_lines(path, settings.options, on_progress) as lines:
        if sniffed.skip_through_line:
            rows = read_rows(lines, sniffed.delimiter, settings.quoting)
            next((row for row in rows if row.line >= sniffed.skip_through_line), None)
        yield from _blocks(lines, sniffed, settings)


def read_span_blocks(
    path: str, settings: ReadSettings, sniffed: SniffResult, first: Position, end: int
) -> Iterator[RowBlock | CsvRow]:
    """Like `read_blocks`, from the block at `first` up to the block at the offset `end`."""
    # The lines do not stop at `end`, since the search for a closing quote may go past it.
    with open_lines_at(path, settings.options, first) as lines:
        for block in _blocks(lines, sniffed, settings):
            if isinstance(block, RowBlock) and block.start.offset >= end:
                return
            yield block


def row_at(path: str, settings: ReadSettings, sniffed: SniffResult, line: int) -> CsvRow:
    """Read the row that starts on a line again, to locate an error in it."""
    with open_lines(path, settings.options) as lines:
        rows = read_rows(lines, sniffed.delimiter, settings.quoting)
        return next(row for row in rows if row.line >= line)


def _blocks(
    lines: CsvLineReader, sniffed: SniffResult, settings: ReadSettings
) -> Iterator[RowBlock | CsvRow]:
    body = _fitted_rows(
        read_rows(lines, sniffed.delimiter, settings.quoting), sniffed.header, settings
    )
    retry_fast_path_at = 0
    while True:
        if settings.options.engine == "auto" and lines.offset >= retry_fast_path_at:
            while block := _split_block(lines, sniffed, settings.quoting):
                yield block
            retry_fast_path_at = lines.offset + _BLOCK_SIZE
        good, bad = _next_rows(body)
        if good:
            yield block_of(good, lines.may_start_span(good[0].offset))
        if bad:
            yield bad
        elif not good:
            return


def _next_rows(rows: Iterator[CsvRow]) -> tuple[list[CsvRow], CsvRow | None]:
    """Return the rows for one block, and the bad row that cut it short, if any."""
    good: list[CsvRow] = []
    size = 0
    for row in rows:
        if row.error:
            return good, row
        good.append(row)
        if (size := size + len(row.text)) > _BLOCK_SIZE:
            break
    return good, None


def _fitted_rows(
    rows: Iterator[CsvRow], header: CsvRow, settings: ReadSettings
) -> Iterator[CsvRow]:
    """Skip empty rows, and give each other row the header's width or an error."""
    width = len(header.cells)
    # The writer puts "" in every cell of a record of nulls, since empty rows are skipped.
    nulls = ['""'] * width if width > 1 else None
    for row in rows:
        cells = row.cells
        if not (cells and cells[0].strip(SPACES)) and is_empty(row):
            continue
        if cells == nulls:
            cells[:] = [""] * width
        yield row if len(cells) == width or row.error else _fit_to_header(row, header, settings)


def _fit_to_header(row: CsvRow, header: CsvRow, settings: ReadSettings) -> CsvRow:
    """Pad or trim a row to the header's width where that is allowed, or else give it an error."""
    cells, width = row.cells, len(header.cells)
    is_short = len(cells) < width
    if (
        settings.pad_rows
        if is_short
        else all(cell.strip(SPACES) in ("", '""') for cell in cells[width:])
    ):
        return row._replace(cells=(cells + [""] * width)[:width])
    found = f"{len(cells)} cell{'s' * (len(cells) > 1)}"
    if row.text.strip() == "```":
        hint = "this looks like a Markdown code fence; take out the lines with ```"
    elif is_short:
        hint = Advice(
            "if only its last cells are left out, ", Option("pad_rows", True), " reads them as null"
        )
        if settings.quoting and any(cell[:1] == '"' for cell in cells):
            hint = joined(
                [
                    hint,
                    Advice(
                        "if the file does not quote its cells, ",
                        Option("quoting", False),
                        " reads it",
                    ),
                ]
            )
    else:
        hint = Advice(
            "a cell that holds the delimiter needs quotes; if that is wrong, set ",
            Option("delimiter", ...),
        )
        if settings.header and row.line == header.line + 1:
            hint = joined([hint, f"if line {header.line} is a title, leave an empty line below it"])
    reason = (
        f"a row has {found} where the {'header' if settings.header else 'first row'} has {width}"
    )
    return row._replace(error=RawError(reason, row.cell_index(width), hint=hint))


def _split_block(lines: CsvLineReader, sniffed: SniffResult, quoting: bool) -> RowBlock | None:
    """The fast path: split a block in a few passes over its text, with no Python loop over rows."""
    ahead = lines.peek(2 * _BLOCK_SIZE)
    end = ahead.find("\n", _BLOCK_SIZE) + 1
    if not end and len(ahead) < 2 * _BLOCK_SIZE and ahead.endswith("\n"):
        end = len(ahead)
    quotes = ahead.count('"', 0, end) if quoting else 0
    while end and quotes % 2:
        before, end = end, ahead.find("\n", end) + 1
        quotes += ahead.count('"', before, end)
    text, delimiter, width = ahead[:end], sniffed.delimiter, len(sniffed.header.cells)
    checked = columns = None
    size: int = NotImplemented
    if ACCELERATED and text and quoting and delimiter.isascii():
        # `consume` refuses the bytes that this lets through.
        checked = text.encode(errors="surrogateescape"), delimiter.encode(), width
        size = csv_count_rows(checked)
    if size is NotImplemented:
        if not (columns := _split_columns(text, delimiter, width, quoting) if text else None):
            return None
        checked, size = None, len(columns[0])
    if (block_lines := lines.consume(text)) is None:
        return None
    rows = read_rows(block_lines, delimiter, quoting)
    may_start_span = lines.may_start_span(block_lines.offset)
    has_multiline_cell = lines.line_number - block_lines.line_number > size
    block = RowBlock(size, rows, block_lines.position, has_multiline_cell, may_start_span)
    block.text = checked
    if columns:
        block.columns = columns
    return block


def _split_columns(text: str, delimiter: str, width: int, quoting: bool) -> list[list[str]] | None:
    """Return None unless every row is quoted as RFC 4180 says, is not empty, and has this width."""
    if any(sep in text or sep == delimiter for sep in _PLACEHOLDERS):
        return None
    if "\r" in text and text.count("\r") != text.count("\r\n"):
        return None
    sep = re.escape(delimiter)
    opening = f'"(?<![^{sep}\n]")'
    parts = re.split(f'({opening}{INSIDE_QUOTES}")(?=[{sep}\r\n])', text) if quoting else [text]
    outside = _QUOTED_CELL.join(parts[::2]).replace(delimiter, _DELIMITER)
    if '"' in outside and (quoting or re.search(opening, text)):
        return None
    # Each line feed becomes a cell of its own, whose index then shows the row's width.
    parts[::2] = (
        outside.replace("\r", "").replace("\n", f"{_DELIMITER}\n{_DELIMITER}").split(_QUOTED_CELL)
    )
    cells = "".join(parts).split(_DELIMITER)[:-1]
    rows, stride = outside.count("\n"), width + 1
    if len(cells) != rows * stride or cells[width::stride].count("\n") != rows:
        return None
    columns = [cells[number::stride] for number in range(width)]
    if '""' in columns[0] or not all(map(str.strip, columns[0])):
        row_texts = map("".join, zip(*columns, strict=True))
        if not all(row.strip('"').strip() for row in row_texts):
            return None
    return columns
