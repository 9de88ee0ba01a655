"""The rows below a CSV file's header, in blocks that are read column by column."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property

from jsonvalue.advice import Advice, Option, joined
from jsonvalue.formats.base import FormatReader
from jsonvalue.formats.csv.cells import INSIDE_QUOTES, SPACES, quoted
from jsonvalue.formats.csv.rows import read_rows
from jsonvalue.formats.csv.sniffing import Start, is_empty
from jsonvalue.formats.csv.source import Lines, Row, open_lines, open_lines_at
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.raw_errors import Position, RawError

# In either lane, a block ends with the row that takes it past this many characters.
_BLOCK_SIZE = 64 * 1024

# They stand for a cell in quotes, and for a delimiter outside quotes.
_QUOTED, _CUT = _STAND_INS = "\0\1"
_inner_break = re.compile(r"[\r\n][^\r\n]").search


class Block:
    """Neighbouring rows that are sound, and as wide as the header."""

    def __init__(
        self,
        columns: Sequence[Sequence[str]],
        rows: Iterable[Row],
        start: Position,
        spans_lines: bool,
    ) -> None:
        self.start = start
        self.columns = columns
        self.size = len(columns[0])
        # Whether a cell has a line break in it.
        self.spans_lines = spans_lines
        self.may_start_span = True
        self._rows = rows

    @cached_property
    def rows(self) -> list[Row]:
        """The fast lane makes these only for a message."""
        return list(self._rows)


def block_of(rows: list[Row]) -> Block:
    columns = list(zip(*[row.cells for row in rows], strict=True))
    spans_lines = any(_inner_break(row.text) for row in rows)
    return Block(columns, rows, rows[0].start, spans_lines)


def with_nulls(block: Block, start: Start, texts: Sequence[str]) -> Block:
    """Empty the cells that stand for null. Quotes mark text, unless every cell has them."""
    if not texts:
        return block
    nulls = {text.strip(SPACES) for text in texts if text[:1] != '"'}
    if start.quotes_all:
        nulls.update(map(quoted, texts))
    # A copy, which shares the rows, so that a reject keeps its text.
    emptied = copy(block)
    emptied.columns = [
        ["" if cell.strip(SPACES) in nulls else cell for cell in cells] for cells in block.columns
    ]
    return emptied


def read_blocks(
    reader: FormatReader, start: Start, watch: Callable[[int], object]
) -> Iterator[Block | Row]:
    """Yield blocks, and each bad row alone."""
    with open_lines(reader.path, reader.settings.options, watch) as lines:
        if start.last_skipped:
            rows = read_rows(lines, start.delimiter, reader.settings.quoting)
            next((row for row in rows if row.line >= start.last_skipped), None)
        yield from _blocks(lines, start, reader.settings)


def read_span_blocks(
    reader: FormatReader, start: Start, first: Position, end: int
) -> Iterator[Block | Row]:
    """Yield what `read_blocks` does from one block up to the offset of another."""
    # The lines go on past the end, as far as the search for a closing quote may.
    with open_lines_at(reader.path, reader.settings.options, first) as lines:
        for block in _blocks(lines, start, reader.settings):
            if isinstance(block, Block) and block.start.offset >= end:
                return
            yield block


def row_at(reader: FormatReader, start: Start, line: int) -> Row:
    """Read again the row that starts on a line, for an error."""
    with open_lines(reader.path, reader.settings.options) as lines:
        rows = read_rows(lines, start.delimiter, reader.settings.quoting)
        return next(row for row in rows if row.line >= line)


def _blocks(lines: Lines, start: Start, settings: ReadSettings) -> Iterator[Block | Row]:
    body = _squared_rows(
        read_rows(lines, start.delimiter, settings.quoting), start.header, settings
    )
    next_try = 0
    while True:
        if settings.options.engine == "auto" and lines.offset >= next_try:
            while block := _regular_block(lines, start, settings.quoting):
                yield block
            next_try = lines.offset + _BLOCK_SIZE
        sound, bad = _row_by_row(body)
        if sound:
            block = block_of(sound)
            block.may_start_span = block.start.offset >= lines.shared_until
            yield block
        if bad:
            yield bad
        elif not sound:
            return


def _row_by_row(rows: Iterator[Row]) -> tuple[list[Row], Row | None]:
    """Return the rows of a block, and the bad row that ended it, if one did."""
    sound: list[Row] = []
    size = 0
    for row in rows:
        if row.flaw:
            return sound, row
        sound.append(row)
        if (size := size + len(row.text)) > _BLOCK_SIZE:
            break
    return sound, None


def _squared_rows(rows: Iterator[Row], header: Row, settings: ReadSettings) -> Iterator[Row]:
    width = len(header.cells)
    # A record of nulls is written so, since a row with nothing in it is passed over.
    nulls = ['""'] * width if width > 1 else None
    for row in rows:
        cells = row.cells
        if not (cells and cells[0].strip(SPACES)) and is_empty(row):
            continue
        if cells == nulls:
            cells[:] = [""] * width
        yield row if len(cells) == width or row.flaw else _squared(row, header, settings)


def _squared(row: Row, header: Row, settings: ReadSettings) -> Row:
    """Make a row as wide as the header if that loses nothing, or else give it a flaw."""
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
    return row._replace(flaw=RawError(reason, row.start_of(width), hint=hint))


def _regular_block(lines: Lines, start: Start, quoting: bool) -> Block | None:
    """The fast lane: it cuts a whole block in a few passes, with no step of Python for a row."""
    ahead = lines.peek(2 * _BLOCK_SIZE)
    end = ahead.find("\n", _BLOCK_SIZE) + 1
    quotes = ahead.count('"', 0, end) if quoting else 0
    while end and quotes % 2:
        before, end = end, ahead.find("\n", end) + 1
        quotes += ahead.count('"', before, end)
    text = ahead[:end]
    columns = _columns_of(text, start.delimiter, len(start.header.cells), quoting) if text else None
    if columns is None or (taken := lines.take(text)) is None:
        return None
    rows, spans_lines = (
        read_rows(taken, start.delimiter, quoting),
        text.count("\n") > len(columns[0]),
    )
    block = Block(columns, rows, taken.position, spans_lines)
    block.may_start_span = block.start.offset >= lines.shared_until
    return block


def _columns_of(text: str, delimiter: str, width: int, quoting: bool) -> list[list[str]] | None:
    """Return None unless every row is quoted as RFC 4180 says, is not empty, and has this width."""
    if any(mark in text or mark == delimiter for mark in _STAND_INS):
        return None
    if "\r" in text and text.count("\r") != text.count("\r\n"):
        return None
    mark = re.escape(delimiter)
    opening = f'"(?<![^{mark}\n]")'
    parts = re.split(f'({opening}{INSIDE_QUOTES}")(?=[{mark}\r\n])', text) if quoting else [text]
    outside = _QUOTED.join(parts[::2]).replace(delimiter, _CUT)
    if '"' in outside and (quoting or re.search(opening, text)):
        return None
    # Each row's end becomes a cell, so that its place shows the row's width.
    parts[::2] = outside.replace("\r", "").replace("\n", f"{_CUT}\n{_CUT}").split(_QUOTED)
    cells = "".join(parts).split(_CUT)[:-1]
    rows, stride = outside.count("\n"), width + 1
    if len(cells) != rows * stride or cells[width::stride].count("\n") != rows:
        return None
    columns = [cells[number::stride] for number in range(width)]
    if '""' in columns[0] or not all(map(str.strip, columns[0])):
        joined = map("".join, zip(*columns, strict=True))
        if not all(row.strip('"').strip() for row in joined):
            return None
    return columns
