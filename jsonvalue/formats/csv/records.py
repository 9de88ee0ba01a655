"""Turning cells into records: a parser for each type of column, and the nesting of columns."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Container, Iterator, Sequence
from decimal import Decimal
from functools import partial
from itertools import repeat
from operator import setitem
from typing import Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import LimitError
from jsonvalue.formats.columns import unused_names
from jsonvalue.formats.csv.conventions import (
    BOOLEANS,
    SPACES,
    Keys,
    is_integer,
    is_json,
    json_decoder,
    keys_of,
    parse_if_canonical,
    text_of,
    unguarded,
    unquoted,
)
from jsonvalue.formats.csv.line_reader import CsvRow
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.raw_errors import RawError
from jsonvalue.path import quote
from jsonvalue.reading import dialect
from jsonvalue.value.tree import NON_FINITE, Tree
from jsonvalue.writing.fast_encoder import dump_scalar

CellParser = Callable[[str], Tree]
ColumnParser = Callable[[Sequence[str]], list[Tree]]

_is_simple_number = re.compile(r"-?[0-9]++(?:\.[0-9]++)?").fullmatch
_remove_grouping = {mark: partial(re.compile(f"[^-+0-9eE{mark}]").sub, "") for mark in ".,"}


def cell_by_cell(parse: CellParser) -> ColumnParser:
    """The fallback, which parses cell by cell. If cells often repeat, each is parsed only once."""

    def parse_column(cells: Sequence[str]) -> list[Tree]:
        distinct = set(cells)
        if len(distinct) * 2 > len(cells):
            return list(map(parse, cells))
        return list(map({cell: parse(cell) for cell in distinct}.__getitem__, cells))

    return parse_column


def text_column_parser(settings: ReadSettings, empty: str | None, trim: bool) -> ColumnParser:
    fallback = cell_by_cell(text_cell_parser(settings, empty, trim))

    def parse_column(cells: Sequence[str]) -> list[Tree]:
        # With no quotes to take off and no guard to undo, a cell is its own value.
        text = "\n" + "\n".join(cells)
        if '"' in text or ("'" in text and "\n'" in text):
            return fallback(cells)
        return list(cells) if all(cells) else [cell or None for cell in cells]

    return fallback if trim or settings.options.engine != "auto" else parse_column


def value_column_parser(
    settings: ReadSettings, keep_spelling: bool, mark: str, quotes_mark_text: bool
) -> ColumnParser:
    fallback = cell_by_cell(value_cell_parser(settings, keep_spelling, mark, quotes_mark_text))
    options = settings.options

    def parse_column(cells: Sequence[str]) -> list[Tree]:
        # Most columns are written as orjson would write them, and then it can parse them whole.
        texts = list(map(unquoted, cells)) if '"' in "".join(cells) else cells
        trees = parse_if_canonical(texts if all(texts) else [t or "null" for t in texts])
        return fallback(cells) if trees is None else trees

    takes_floats = keep_spelling or options.numbers == "float"
    is_fast = options.engine == "auto" and mark == "." and takes_floats and not quotes_mark_text
    return parse_column if is_fast else fallback


def text_cell_parser(settings: ReadSettings, empty: str | None, trim: bool) -> CellParser:
    """`empty` is the value of a cell that is only a pair of quotes."""
    unguard = unguarded if settings.formula_guard else str

    def parse(cell: str) -> str | None:
        if cell[:1] == '"':
            return unguard(unquoted(cell)) or empty
        return unguard(cell.strip(SPACES) if trim else cell) or None

    return parse


def value_cell_parser(
    settings: ReadSettings, keep_spelling: bool, mark: str, quotes_mark_text: bool
) -> CellParser:
    """Return a parser of numbers with the decimal mark `mark`, booleans and JSON text."""
    exact = settings.options.numbers == "decimal"
    parse_number = dialect.read_decimal if exact else dialect.read_float
    parse_fraction = _parse_keeping_digits if keep_spelling else parse_number
    parse_json = json_decoder(parse_fraction)
    parse_text = text_cell_parser(settings, "", trim=False)
    words = {**BOOLEANS, **NON_FINITE, "": None}

    def parse(cell: str) -> Tree:
        if is_integer(cell):
            return int(cell)
        if mark == "." and _is_simple_number(cell) and "." in cell:
            return parse_fraction(cell)
        text = text_of(cell)
        if quotes_mark_text and cell[:1] == '"' and not is_json(text):
            return parse_text(cell)
        if text in words:
            return words[text]
        if text[0] in "[{":
            trees = parse_if_canonical([text]) if keep_spelling or not exact else None
            return parse_json(text) if trees is None else trees[0]
        text = _remove_grouping[mark](text.replace("\u2212", "-")).replace(",", ".")
        if text.lstrip("-").isdigit() and not (keep_spelling and text == "-0"):
            return dialect.read_integer(text)
        return parse_fraction(text)

    return parse


def _parse_keeping_digits(text: str) -> float | Decimal:
    """Return a float if it would be written as the same text, or else a slower Decimal."""
    number = float(text)
    return number if dump_scalar(number).decode() == text else dialect.read_decimal(text)


class CsvRecordBuilder:
    """Builds records from columns of values, nested as the header's dotted names say."""

    def __init__(
        self,
        row: CsvRow,
        filled: list[bool],
        all_quoted: bool,
        settings: ReadSettings,
        notes: list[str],
    ) -> None:
        """`filled` says which columns have a cell that is not empty. This adds to `notes`."""
        self.paths = paths = _column_paths(row, filled, all_quoted, settings, notes)
        self.depth = max(map(len, paths.values()))
        # For each object, outermost first, its members: a column's index or an object's path.
        self.objects: dict[Keys, dict[str, int | Keys]] = {(): {}}
        # The objects that have a filled column.
        self.filled: set[Keys] = set()
        for index, keys in paths.items():
            for depth in range(1, len(keys)):
                self.objects.setdefault(keys[:depth], {})
                self.objects[keys[: depth - 1]][keys[depth - 1]] = keys[:depth]
                if filled[index]:
                    self.filled.add(keys[:depth])
            self.objects[keys[:-1]][keys[-1]] = index

    def keep_only(self, keys: Container[str]) -> set[int]:
        """Build only these members of a record, if it has any. Return their columns."""
        if kept := {index for index, path in self.paths.items() if path[0] in keys}:
            root = {key: member for key, member in self.objects[()].items() if key in keys}
            inner = {path: own for path, own in self.objects.items() if path and path[0] in keys}
            self.objects = {(): root, **inner}
        return kept or set(self.paths)

    def build(self, columns: list[list[Tree]]) -> list[Tree]:
        built: dict[int | Keys, list[Any]] = dict(enumerate(columns))
        for keys, members in reversed(self.objects.items()):
            parts = list(map(built.__getitem__, members.values()))
            # Filling copies column by column is twice as fast as making each object from pairs.
            blank = dict.fromkeys(members)
            objects: list[Any] = list(map(dict.copy, repeat(blank, len(parts[0]))))
            for key, part in zip(members, parts, strict=True):
                deque(map(setitem, objects, repeat(key), part), maxlen=0)
            # If other rows fill this object, a row that leaves it empty most likely had null.
            if keys in self.filled and all(None in part for part in parts):
                objects = [None if found == blank else found for found in objects]
            built[keys] = objects
        return built[()]


def _column_paths(
    row: CsvRow, filled: list[bool], all_quoted: bool, settings: ReadSettings, notes: list[str]
) -> dict[int, Keys]:
    """Give each column a unique path of keys. An empty column with no name is left out."""
    if not settings.header:
        return {index: (f"column_{index + 1}",) for index in range(len(row.cells))}
    preferred: dict[int, Keys] = {}
    nameless = set()
    for index, cell in enumerate(row.cells):
        name = text_of(cell)
        if name or (cell == '""' and (not all_quoted or len(row.cells) == 1)):
            preferred[index] = keys_of(unguarded(name) if settings.formula_guard else name)
            if len(preferred[index]) > settings.options.max_depth:
                error = RawError(
                    "a name has more parts than may be nested",
                    row.cell_index(index),
                    hint=Advice("raise ", Option("max_depth"), " to read it"),
                    kind=LimitError,
                )
                raise row.locate(error, "$")
        elif filled[index] or not (preferred or index + 1 < len(row.cells)):
            preferred[index] = (f"column_{index + 1}",)
            nameless.add(index)
    leaves = set(preferred.values())
    preferred = {index: _avoid_nesting_in_leaf(keys, leaves) for index, keys in preferred.items()}
    taken: dict[Keys, set[str]] = {}
    for keys in preferred.values():
        for depth, key in enumerate(keys):
            taken.setdefault(keys[:depth], set()).add(key)
    parents, assigned = set(taken), set()
    # Each repeated name resumes its numbering, or thousands of repeats would take quadratic time.
    numbered_names: dict[Keys, Iterator[str]] = {}
    paths = {}
    for index, keys in preferred.items():
        if keys in assigned or keys in parents:
            siblings = taken[keys[:-1]]
            key = next(numbered_names.setdefault(keys, unused_names(keys[-1], siblings)))
            siblings.add(key)
            notes.append(f"the repeated name {quote(keys[-1], 40)} became {quote(key, 50)}")
            keys = (*keys[:-1], key)
        elif index in nameless:
            notes.append(f"a column with no name became {quote(keys[0])}")
        assigned.add(keys)
        paths[index] = keys
    return paths


def _avoid_nesting_in_leaf(keys: Keys, leaves: set[Keys]) -> Keys:
    """`cost.tax` cannot go inside a column `cost`, so it stays one key beside it."""
    for depth in range(1, len(keys)):
        if keys[:depth] in leaves:
            return (*keys[: depth - 1], ".".join(keys[depth - 1 :]))
    return keys
