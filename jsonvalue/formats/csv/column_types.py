"""Deciding the type of each column from all of its cells.

The first pass over a file fills a `CellStats` for each column. `ColumnTypeResolver` then chooses
each column's parser.
"""

from __future__ import annotations

import re
from functools import cache, partial
from itertools import filterfalse, pairwise
from typing import NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.formats.csv.blocks import RowBlock, row_at
from jsonvalue.formats.csv.conventions import (
    BOOLEANS,
    NUMBER_PATTERNS,
    SPACES,
    character_finder,
    is_integer,
    is_json,
    name_needs_quotes,
    parse_if_canonical,
    text_of,
    unquoted,
)
from jsonvalue.formats.csv.records import (
    ColumnParser,
    cell_by_cell,
    text_cell_parser,
    text_column_parser,
    value_cell_parser,
    value_column_parser,
)
from jsonvalue.formats.csv.sniffing import SniffResult
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.raw_errors import RawError
from jsonvalue.options import MAX_DIGITS
from jsonvalue.path import quote
from jsonvalue.value.tree import NON_FINITE, Tree

# The kinds of cell, as bit flags.
TEXT = 1 << 0
EMPTY = 1 << 1
JSON = 1 << 2
# The same under either decimal mark: 12, true.
UNAMBIGUOUS = 1 << 3
# A number only with this decimal mark: 1.5 and 1,234.5; 1,5 and 1.234,5.
POINT = 1 << 4
COMMA = 1 << 5
# A fraction with this decimal mark, and thousands with the other: 1.234; 1,234.
MAYBE_POINT = 1 << 6
MAYBE_COMMA = 1 << 7
# Grouped digits, which may as well be a list or a phone number: 1,234,567; 1.234.567; 1 234.
COMMA_GROUPS = 1 << 8
POINT_GROUPS = 1 << 9
SPACED_GROUPS = 1 << 10

GROUPS = COMMA_GROUPS | POINT_GROUPS | SPACED_GROUPS
NUMBER = UNAMBIGUOUS | POINT | COMMA | MAYBE_POINT | MAYBE_COMMA | GROUPS
# For each decimal mark, the kinds of cell that cannot be parsed as values with it.
RULES_OUT = {".": TEXT | COMMA | POINT_GROUPS, ",": TEXT | POINT | COMMA_GROUPS}

_with_point = re.compile(NUMBER_PATTERNS["."]).fullmatch
_with_comma = re.compile(NUMBER_PATTERNS[","]).fullmatch
# Quick tests for the commonest numbers. Exactly three digits after a point may be thousands.
_COMMON_NUMBERS = {
    UNAMBIGUOUS: is_integer,
    POINT: re.compile(r"-?(?:0|[1-9][0-9]{0,17})\.(?:[0-9]{1,2}|[0-9]{4,24})").fullmatch,
}
_QUOTED_JSON = ('"[', '"{')
# More than any message shows of a cell.
_EXAMPLE_SIZE = 100

_DECIMAL_MARK_HINT = Advice(
    "name the mark with ", Option("decimal_mark", ","), " or ", Option("decimal_mark", ".")
)
# Text that may stand for a missing value: NA, n/a, -, \N.
_may_mean_null = re.compile(r"[^\d\x00-\x1f]{1,12}").fullmatch


class ExampleCell(NamedTuple):
    """A cell to show in a message. Its row is not kept, since this is pickled for every span."""

    line: int
    text: str


def kind_of(text: str, allow_nan: bool) -> int:
    if is_integer(text):
        return UNAMBIGUOUS
    if not text:
        return EMPTY
    if text[0] in "[{":
        return JSON if is_json(text) else TEXT
    if text in BOOLEANS or (allow_nan and text in NON_FINITE):
        return UNAMBIGUOUS
    point, comma = _with_point(text), _with_comma(text)
    if not (point or comma) or (len(text) > MAX_DIGITS and _count_digits(text) > MAX_DIGITS):
        return TEXT
    if not comma:
        return POINT if "." in text else COMMA_GROUPS
    if not point:
        return COMMA if "," in text else POINT_GROUPS
    if "." in text or "," in text:
        return MAYBE_POINT if "." in text else MAYBE_COMMA
    return SPACED_GROUPS if " " in text else UNAMBIGUOUS


def _count_digits(text: str) -> int:
    return sum(map(str.isdigit, text))


class CellStats:
    """The kinds of cell seen in one column."""

    def __init__(self, index: int, special: str, settings: ReadSettings) -> None:
        self.index = index
        # The kinds seen without quotes, and with them.
        self.unquoted = self.quoted = 0
        # Whether some cell has quotes though none of its characters needs them.
        self.has_needless_quotes = False
        # The first cell of each kind.
        self.examples: dict[int, ExampleCell] = {}
        # Numbers minus texts. While it is not negative, a text cell is worth a note.
        self.number_surplus = 0
        self._needs_quotes = character_finder(special)
        self._allow_nan = settings.options.allow_nan
        # A schema may ask for the numbers in a column of text, so their decimal mark is needed.
        self._may_stop_early = settings.schema is None
        self._is_fast = settings.options.engine == "auto"

    @property
    def kinds(self) -> int:
        """The kinds of the cells that are not empty, quoted or not."""
        return (self.unquoted | self.quoted) & ~EMPTY

    @property
    def is_settled(self) -> bool:
        """More cells cannot change the type of a column that is already mostly text."""
        return bool(self.unquoted & TEXT) and self.number_surplus < 0 and self._may_stop_early

    def add(self, block: RowBlock) -> None:
        distinct = list(dict.fromkeys(block.columns[self.index]))
        self.add_cells(block, self._skip_known_kinds(distinct) if self._is_fast else distinct)

    def add_cells(self, block: RowBlock, distinct: list[str]) -> None:
        for cell in distinct:
            if cell[:1] == '"':
                text = unquoted(cell)
                kind = kind_of(text, self._allow_nan)
                self.quoted |= kind
                if kind != JSON and not self.has_needless_quotes:
                    self.has_needless_quotes = not self._needs_quotes(text)
            elif text := cell.strip(SPACES):
                kind = kind_of(text, self._allow_nan)
                self.unquoted |= kind
            else:
                continue
            self.number_surplus += -1 if kind == TEXT else bool(kind & NUMBER)
            if kind not in self.examples:
                line = block.rows[block.columns[self.index].index(cell)].line
                self.examples[kind] = ExampleCell(line, text.strip(SPACES)[:_EXAMPLE_SIZE])

    def _skip_known_kinds(self, cells: list[str]) -> list[str]:
        """The fast path: count in bulk the cells of kinds already seen, and return the others."""
        for kind, is_common in _COMMON_NUMBERS.items():
            if self.unquoted & kind:
                others = list(filterfalse(is_common, cells))
                self.number_surplus += len(cells) - len(others)
                cells = others
        if self.quoted & JSON:
            texts = [unquoted(cell) for cell in cells if cell[:2] in _QUOTED_JSON]
            if parse_if_canonical(texts):
                return [cell for cell in cells if cell[:2] not in _QUOTED_JSON]
        return cells

    def example(self, kinds: int) -> ExampleCell:
        return next(example for kind, example in self.examples.items() if kind & kinds)


def add_block(all_stats: list[CellStats], block: RowBlock) -> None:
    if block.text is None:
        for stats in all_stats:
            if not stats.is_settled:
                stats.add(block)
        return
    from jsonvalue.speedups._native import csv_new_cells

    known = bytes(each.unquoted & (UNAMBIGUOUS | POINT) | each.quoted & JSON for each in all_stats)
    lists: tuple[list[str] | None, ...] = tuple(None if s.is_settled else [] for s in all_stats)
    skipped = csv_new_cells(block.text, known, lists)
    for stats, cells, numbers in zip(all_stats, lists, skipped, strict=True):
        stats.number_surplus += numbers
        if cells:
            stats.add_cells(block, cells)


class ColumnTypeResolver:
    """Chooses the parser for each column, and collects notes on the choices that were unclear."""

    def __init__(
        self,
        path: str,
        settings: ReadSettings,
        sniffed: SniffResult,
        all_stats: list[CellStats],
        keep_spelling: bool,
    ) -> None:
        self._keep_spelling = keep_spelling
        self._path, self._settings, self._sniffed = path, settings, sniffed
        self._read_decimal_commas = False
        self._advice: dict[str, None] = {}
        self._delimiter = sniffed.delimiter
        header = sniffed.header.cells
        # Only a real header's quotes and spaces say something about its columns.
        self._header = header if settings.header else [""] * len(header)
        self._name_has_needless_quotes = [
            cell[:1] == '"' and not name_needs_quotes(unquoted(cell), sniffed.delimiter)
            for cell in header
        ]
        # In a file that quotes every cell, quotes do not mark a cell as text.
        self.all_quoted = (
            settings.quoting
            and (sniffed.quotes_all or not settings.null)
            and any(self._name_has_needless_quotes)
            and all(cell[:1] in '"' for cell in header)
            and not any(stats.unquoted for stats in all_stats)
        )
        self._empty_value = None if self.all_quoted else ""
        # Spaces beside every delimiter of the header show that spaces around cells are padding.
        self._trim = (
            any(cell != cell.strip(SPACES) for cell in self._header)
            and len(header) > 1
            and all(left.endswith(" ") or right[:1] in " " for left, right in pairwise(header))
        )
        kinds = [self._deciding_kinds(stats) for stats in all_stats]
        # Columns of one type share a parser, since a table may have many thousands.
        self._as_text = text_column_parser(self._settings, self._empty_value, self._trim)
        self._as_values = cache(partial(value_column_parser, settings, keep_spelling))
        # The decimal marks that some column shows beyond doubt.
        self._proven_marks = {
            mark
            for mark, proof in ((".", POINT), (",", COMMA))
            if any(seen & proof and not seen & RULES_OUT[mark] for seen in kinds)
        }

    def parser_for(self, stats: CellStats, wants_text: bool | None) -> ColumnParser:
        """`wants_text` is what a hint or the schema asks of the column, or None if neither does."""
        if wants_text:
            return self._as_text
        if wants_text is not None:
            return self._per_cell_parser(stats) or self._as_text
        kinds = self._deciding_kinds(stats)
        mark = self._settings.decimal_mark or self._decimal_mark(stats, kinds)
        if mark and not kinds & RULES_OUT[mark]:
            quotes_mark_text = self._quotes_mark_text(stats)
            if quotes_mark_text and self._quoted_only_for_commas(stats):
                self._note_kept_as_text(stats, stats.quoted)
            return self._as_values(mark, quotes_mark_text)
        if mark and stats.number_surplus >= 0 and stats.kinds & RULES_OUT[mark]:
            self._note_odd_cell(stats, RULES_OUT[mark])
        return self._as_text

    def plain_parsers(self) -> tuple[ColumnParser | None, ColumnParser]:
        """Return the parser of text, unless it trims, and that of values as JSON spells them."""
        return None if self._trim else self._as_text, self._as_values(".", False)

    def notes(self) -> list[str]:
        """Return the notes. Changes come before advice, since only the first few are shown."""
        changed = Advice(
            "decimal commas were read as numbers; ",
            Option("decimal_mark", "."),
            " keeps such cells as text",
        )
        return [changed] * self._read_decimal_commas + list(self._advice)

    def _per_cell_parser(self, stats: CellStats) -> ColumnParser | None:
        """For a column whose schema allows no text, so that an `n/a` fails only its own row."""
        kinds = stats.kinds & ~TEXT
        mark = self._settings.decimal_mark or self._decimal_mark(stats, kinds)
        if mark is None:
            return None
        as_text = text_cell_parser(self._settings, self._empty_value, self._trim)
        as_value = value_cell_parser(self._settings, self._keep_spelling, mark, False)
        allow_nan = self._settings.options.allow_nan

        def parse(cell: str) -> Tree:
            is_text = kind_of(text_of(cell), allow_nan) & RULES_OUT[mark]
            return as_text(cell) if is_text else as_value(cell)

        return cell_by_cell(parse)

    def _quotes_mark_text(self, stats: CellStats) -> bool:
        """A quoted name says that the column mixes text, which is quoted, with other values."""
        if self._header[stats.index][:1] != '"' or self.all_quoted or not self._settings.quoting:
            return False
        return not (self._settings.decimal_mark and self._quoted_only_for_commas(stats))

    def _quoted_only_for_commas(self, stats: CellStats) -> bool:
        """Say whether the quotes may be there just for numbers such as 1,234.50."""
        needless = self._name_has_needless_quotes[stats.index] or stats.has_needless_quotes
        return bool(stats.quoted) and not (needless or stats.quoted & ~NUMBER)

    def _deciding_kinds(self, stats: CellStats) -> int:
        """Return the kinds of the cells that decide the column's type."""
        if self._quotes_mark_text(stats):
            return stats.unquoted
        kinds = stats.kinds
        if stats.has_needless_quotes and not (self.all_quoted or stats.unquoted or kinds & JSON):
            return TEXT
        return kinds

    def _decimal_mark(self, stats: CellStats, kinds: int) -> str | None:
        """Choose the decimal mark. None keeps the column as text, since it may not be numbers."""
        if kinds & RULES_OUT["."] and kinds & RULES_OUT[","]:
            return "."
        if not kinds & (POINT | COMMA) and kinds & GROUPS:
            self._note_kept_as_text(stats, GROUPS)
            return None
        if self._delimiter == "," or len(self._header) == 1:
            return self._decimal_mark_if_commas_are_quoted(stats, kinds)
        if kinds & COMMA and self._delimiter != ";":
            self._read_decimal_commas = True
        if kinds & (POINT | COMMA) or not kinds & (MAYBE_POINT | MAYBE_COMMA):
            return "," if kinds & COMMA else "."
        if len(self._proven_marks) == 1:
            return min(self._proven_marks)
        if not (self._proven_marks or kinds & MAYBE_COMMA or self._delimiter == ";"):
            return "."
        line, text = stats.example(MAYBE_POINT | MAYBE_COMMA)
        row = row_at(self._path, self._settings, self._sniffed, line)
        reason = f"{quote(text, 40)} under {self._name_of(stats)} may be a fraction or thousands"
        raise row.locate(
            RawError(reason, row.cell_index(stats.index), hint=_DECIMAL_MARK_HINT), "$"
        )

    def _decimal_mark_if_commas_are_quoted(self, stats: CellStats, kinds: int) -> str | None:
        """Where any comma needs quotes, the quotes of "1,5" do not tell text from a number."""
        if kinds & (COMMA | MAYBE_COMMA) and not kinds & POINT:
            self._note_kept_as_text(stats, COMMA | MAYBE_COMMA)
        elif kinds & NUMBER and not (stats.unquoted or self.all_quoted):
            self._note_kept_as_text(stats, NUMBER)
        else:
            return "."
        return None

    def _note_kept_as_text(self, stats: CellStats, kinds: int) -> None:
        _, text = stats.example(kinds)
        self._advise(
            f"cells such as {quote(text, 40)} under {self._name_of(stats)} were kept as text; ",
            Option("decimal_mark", ","),
            " or ",
            Option("decimal_mark", "."),
            " reads them as numbers",
        )

    def _note_odd_cell(self, stats: CellStats, kinds: int) -> None:
        line, text = stats.example(kinds)
        # Quoted numbers, and codes with leading zeros, are meant to be text and need no note.
        if stats.unquoted & NUMBER and not re.fullmatch("0[0-9]+", text):
            remedy = (
                Advice("; ", Option("null", text), " reads it as null")
                if _may_mean_null(text)
                else ""
            )
            self._advise(
                f"the column {self._name_of(stats)} is text, since {quote(text, 40)} "
                f"on line {line} is unlike its other cells",
                remedy,
            )

    def _advise(self, *parts: str | Option) -> None:
        self._advice[Advice(*parts)] = None

    def _name_of(self, stats: CellStats) -> str:
        name = unquoted(self._header[stats.index]).strip(SPACES)
        return quote(name or f"column_{stats.index + 1}", 40)
