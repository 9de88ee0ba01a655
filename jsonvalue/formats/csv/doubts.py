"""Notes on CSV files that may have been meant otherwise. They name a flag, and change nothing."""

from __future__ import annotations

import re

from jsonvalue.advice import Advice, Option
from jsonvalue.formats.csv.blocks import Block
from jsonvalue.formats.csv.cells import is_scalar, text_of
from jsonvalue.formats.csv.column_types import EMPTY, TEXT, Tally
from jsonvalue.formats.csv.sniffing import Start
from jsonvalue.path import quote

_is_code_or_date = re.compile(r"\+?[0-9][-+0-9 ./:TZ]*").fullmatch
_lines = re.compile(r"[^\r\n]+").findall


def note_on_header(start: Start, tallies: list[Tally]) -> str | None:
    """A header with values in it may be data, unless more columns of values have words as names."""
    values, words = [], 0
    for cell, tally in zip(start.header.cells, tallies, strict=True):
        name, kinds = text_of(cell), (tally.bare | tally.quoted) & ~EMPTY
        if is_scalar(name) or _is_code_or_date(name):
            values.append(name)
        elif name and kinds and not kinds & TEXT:
            words += 1
    if not values or len(values) < words:
        return None
    return Advice(
        f"line {start.header.line} was taken for the header, though it has values such as "
        f"{quote(values[0], 40)}; ",
        Option("header", False),
        " reads it as a record",
    )


def note_on_quotes(block: Block, delimiter: str) -> str | None:
    """Two stray quotes make one cell of all the rows between them."""
    width = len(block.columns)
    for number, cells in enumerate(block.columns if block.spans_lines else ()):
        for cell in cells:
            if ("\n" in cell or "\r" in cell) and _holds_rows(cell, number, width, delimiter):
                return Advice(
                    f"a quoted cell in the row on line {block.rows[cells.index(cell)].line} "
                    "takes in lines that look like rows; ",
                    Option("quoting", False),
                    " reads quotes as plain text",
                )
    return None


def _holds_rows(cell: str, number: int, width: int, delimiter: str) -> bool:
    # Text with both tabs and line breaks is rare, and tab-separated files without quoting are not.
    if delimiter == "\t":
        return width == 1 or "\t" in cell
    if width == 1 or delimiter not in cell:
        return False
    first, *middle, last = (line.count(delimiter) for line in _lines(cell))
    return (first, last) == (width - 1 - number, number) and set(middle) <= {width - 1}
