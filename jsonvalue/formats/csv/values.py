"""From the cells of a CSV column to its values, once its type is known."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial

import orjson

from jsonvalue.formats.csv import cells as csv_cells
from jsonvalue.formats.csv.cells import BOOLEANS, SPACES, is_integer, text_of, unguarded, unquoted
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.reading import dialect
from jsonvalue.value.tree import NON_FINITE, Tree

CellReader = Callable[[str], Tree]
ColumnReader = Callable[[Sequence[str]], list[Tree]]

_is_usual = re.compile(r"-?[0-9]++(?:\.[0-9]++)?").fullmatch
_ungrouped = {mark: partial(re.compile(f"[^-+0-9eE{mark}]").sub, "") for mark in ".,"}


def each_cell(read: CellReader) -> ColumnReader:
    """The general lane. A cell that often repeats is read once."""

    def read_column(cells: Sequence[str]) -> list[Tree]:
        distinct = set(cells)
        if len(distinct) * 2 > len(cells):
            return list(map(read, cells))
        return list(map({cell: read(cell) for cell in distinct}.__getitem__, cells))

    return read_column


def text_column(settings: ReadSettings, empty: str | None, trim: bool) -> ColumnReader:
    general = each_cell(text_reader(settings, empty, trim))

    def read_column(cells: Sequence[str]) -> list[Tree]:
        # With no quotes to take off and no guard to undo, a cell is its own value.
        text = "\n" + "\n".join(cells)
        if '"' in text or ("'" in text and "\n'" in text):
            return general(cells)
        return list(cells) if all(cells) else [cell or None for cell in cells]

    return general if trim or settings.options.engine != "auto" else read_column


def value_column(
    settings: ReadSettings, keep_spelling: bool, mark: str, quotes_mark_text: bool
) -> ColumnReader:
    general, reader = (
        each_cell(value_reader(settings, keep_spelling, mark, quotes_mark_text)),
        settings.options,
    )

    def read_column(cells: Sequence[str]) -> list[Tree]:
        # Most cells are spelled as orjson would spell them, and then it reads them all.
        texts = list(map(unquoted, cells)) if '"' in "".join(cells) else cells
        trees = csv_cells.read_canonical(texts if all(texts) else [t or "null" for t in texts])
        return general(cells) if trees is None else trees

    takes_floats = keep_spelling or reader.numbers == "float"
    is_fast = reader.engine == "auto" and mark == "." and takes_floats and not quotes_mark_text
    return read_column if is_fast else general


def text_reader(settings: ReadSettings, empty: str | None, trim: bool) -> CellReader:
    """`empty` is what a cell of two quotes stands for."""
    unguard = unguarded if settings.formula_guard else str

    def read(cell: str) -> str | None:
        if cell[:1] == '"':
            return unguard(unquoted(cell)) or empty
        return unguard(cell.strip(SPACES) if trim else cell) or None

    return read


def value_reader(
    settings: ReadSettings, to_text: bool, mark: str, quotes_mark_text: bool
) -> CellReader:
    exact = settings.options.numbers == "decimal"
    fraction = _spelled if to_text else dialect.read_decimal if exact else dialect.read_float
    read_json, read_text = csv_cells.json_decoder(fraction), text_reader(settings, "", trim=False)
    words = {**BOOLEANS, **NON_FINITE, "": None}

    def read(cell: str) -> Tree:
        if is_integer(cell):
            return int(cell)
        if mark == "." and _is_usual(cell) and "." in cell:
            return fraction(cell)
        text = text_of(cell)
        if quotes_mark_text and cell[:1] == '"' and not csv_cells.is_json(text):
            return read_text(cell)
        if text in words:
            return words[text]
        if text[0] in "[{":
            trees = csv_cells.read_canonical([text]) if to_text or not exact else None
            return read_json(text) if trees is None else trees[0]
        text = _ungrouped[mark](text.replace("\u2212", "-")).replace(",", ".")
        if text.lstrip("-").isdigit() and not (to_text and text == "-0"):
            return dialect.read_integer(text)
        return fraction(text)

    return read


def _spelled(text: str) -> float | Decimal:
    """Keep every digit for an output that is text. A float is faster, where it is written alike."""
    number = float(text)
    return number if orjson.dumps(number).decode() == text else dialect.read_decimal(text)
