"""The rows below the header. The accelerator takes those that it can, and Python the others."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from jsonvalue.advice import Advice, Option, joined
from jsonvalue.formats.csv.conventions import SPACES, unquoted
from jsonvalue.formats.csv.rows import Row, RowReader
from jsonvalue.formats.csv.sniffing import Dialect, is_blank
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.raw_errors import RawError
from jsonvalue.reading.plan import read_plan

# A function of the accelerator. It is given a block, as `_native.pyi` describes one, and returns
# the index that it reached, the number of rows and of line breaks before that, and its output.
Kernel = Callable[[tuple[Any, ...]], tuple[int, int, int, bytes]]


class Block(NamedTuple):
    """Good rows, and what a pass made of them."""

    data: bytes
    rows: int
    output: bytes


def read_body(
    rows: RowReader,
    dialect: Dialect,
    settings: ReadSettings,
    kernel: Kernel,
    end: int | None = None,
) -> Iterator[Block | Row]:
    """Yield the rows that start before the offset `end`. A good one has the header's width."""
    lines, width, end = rows.lines, len(dialect.header.cells), sys.maxsize if end is None else end
    has_kernel = read_plan(settings.options).indexes and "\0" < dialect.delimiter < "\x80"
    nulls = tuple(unquoted(cell).encode(errors="replace") for cell in dialect.nulls)
    style = dialect.delimiter.encode(), settings.quoting, width, nulls
    lines.skip_to(dialect.first_line)
    while lines.offset < end:
        lines.skip_to(rows.resume_at)
        if has_kernel:
            data, start, stop = lines.peek_block()
            # In another encoding the offsets differ, but then only the last row is left out.
            room = end - lines.offset if lines.codec == "utf-8" else stop
            stop = min(stop, start + min(lines.limit, room))
            reached, count, line_breaks, output = kernel((data, start, stop, *style))
            if count:
                block = Block(data[start:reached], count, output)
                lines.advance(block.data, line_breaks)
                yield block
                continue
        if (row := next(rows, None)) is None or row.start.offset >= end:
            return
        # Delimiters alone are a record of nulls, if there are as many as the header has.
        if not is_blank(row) or (width > 1 and row.cells == [""] * width):
            yield _fitted(row, dialect, settings)


def _fitted(row: Row, dialect: Dialect, settings: ReadSettings) -> Row:
    """Pad or trim a row to the header's width where that is allowed, or else give it an error."""
    cells, width = row.cells, len(dialect.header.cells)
    # This is how our writer marks a record of nulls.
    if width > 1 and cells == ['""'] * width:
        return row._replace(cells=[""] * width)
    is_spare = all(cell.strip(SPACES) in ("", '""') for cell in cells[width:])
    if not row.error and (is_spare if len(cells) >= width else settings.pad_rows):
        return row._replace(cells=(cells + [""] * width)[:width])
    found = f"{len(cells)} cell{'s' * (len(cells) > 1)}"
    header = "header" if settings.header else "first row"
    error = row.error or RawError(
        f"a row has {found} where the {header} has {width}",
        row.cell_index(width),
        hint=_width_hint(row, dialect, settings),
    )
    if settings.quoting and '\\"' in row.text and error.hint and "quote" in error.hint:
        error.hint = (
            'this row seems to use backslash escapes, such as \\"; '
            'save the file with each quote inside a cell written twice: ""'
        )
    return row._replace(error=error)


def _width_hint(row: Row, dialect: Dialect, settings: ReadSettings) -> str:
    header = dialect.header
    if row.text.strip() == "```":
        return "this looks like a Markdown code fence; take out the lines with ```"
    if header.line < row.line <= dialect.other_header:
        return (
            f"if the header is on line {dialect.other_header}, remove the lines above the header, "
            "or leave an empty line below them"
        )
    hints: list[str] = []
    if len(row.cells) < len(header.cells):
        pad_rows, quoting = Option("pad_rows", True), Option("quoting", False)
        hints += [Advice("if only its last cells are left out, ", pad_rows, " reads them as null")]
        if settings.quoting and any(cell[:1] == '"' for cell in row.cells):
            hints += [Advice("if the file does not quote its cells, ", quoting, " reads it")]
    else:
        needs_quotes = "a cell that holds the delimiter needs quotes; if that is wrong, set "
        hints += [Advice(needs_quotes, Option("delimiter", ...))]
        if settings.header and row.line == header.line + 1:
            hints += [f"if line {header.line} is a title, leave an empty line below it"]
    return joined(hints)
