"""The type of a CSV column, which all of its cells decide together."""

from __future__ import annotations

import re
from itertools import filterfalse
from typing import NamedTuple

from jsonvalue.formats.csv import cells as csv_cells
from jsonvalue.formats.csv.blocks import Block
from jsonvalue.formats.csv.cells import BOOLEANS, NUMBERS, SPACES, is_integer, unquoted
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.options import MAX_DIGITS
from jsonvalue.value.tree import NON_FINITE

# What a cell may be, as bits.
TEXT = 1 << 0
EMPTY = 1 << 1
JSON = 1 << 2
# The same under either decimal mark: 12, true.
PLAIN = 1 << 3
# A fraction under this mark, and no number under the other: 1.5 and 1,234.5; 1,5 and 1.234,5.
POINT = 1 << 4
COMMA = 1 << 5
# A fraction under this mark, and thousands under the other: 1.234; 1,234.
MAYBE_POINT = 1 << 6
MAYBE_COMMA = 1 << 7
# Grouped digits, which may as well be a list or a phone number: 1,234,567; 1.234.567; 1 234.
COMMA_GROUPS = 1 << 8
POINT_GROUPS = 1 << 9
SPACED_GROUPS = 1 << 10

GROUPS = COMMA_GROUPS | POINT_GROUPS | SPACED_GROUPS
NUMBER = PLAIN | POINT | COMMA | MAYBE_POINT | MAYBE_COMMA | GROUPS
RULES_OUT = {".": TEXT | COMMA | POINT_GROUPS, ",": TEXT | POINT | COMMA_GROUPS}

_with_point = re.compile(NUMBERS["."]).fullmatch
_with_comma = re.compile(NUMBERS[","]).fullmatch
# The commonest cells of two kinds. Three digits after a point may be thousands.
_USUAL_NUMBERS = {
    PLAIN: is_integer,
    POINT: re.compile(r"-?(?:0|[1-9][0-9]{0,17})\.(?:[0-9]{1,2}|[0-9]{4,24})").fullmatch,
}
_QUOTED_JSON = ('"[', '"{')
# More than any message shows of a cell.
_EXAMPLE_SIZE = 100


class Example(NamedTuple):
    """Not the whole row: every span of a long file takes a copy to its worker."""

    line: int
    text: str


def kind_of(text: str, allow_nan: bool) -> int:
    if is_integer(text):
        return PLAIN
    if not text:
        return EMPTY
    if text[0] in "[{":
        return JSON if csv_cells.is_json(text) else TEXT
    if text in BOOLEANS or (allow_nan and text in NON_FINITE):
        return PLAIN
    point, comma = _with_point(text), _with_comma(text)
    if not (point or comma) or (len(text) > MAX_DIGITS and _digits(text) > MAX_DIGITS):
        return TEXT
    if not comma:
        return POINT if "." in text else COMMA_GROUPS
    if not point:
        return COMMA if "," in text else POINT_GROUPS
    if "." in text or "," in text:
        return MAYBE_POINT if "." in text else MAYBE_COMMA
    return SPACED_GROUPS if " " in text else PLAIN


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))


class Tally:
    """The kinds of cell in one column."""

    def __init__(self, number: int, special: str, settings: ReadSettings) -> None:
        self.number = number
        self.bare = self.quoted = 0
        self.needless_quotes = False
        # For messages: the first cell of each kind, and how far numbers outnumber text.
        self.examples: dict[int, Example] = {}
        self.lead = 0
        self._needs_quotes = csv_cells.finder(special)
        self._allow_nan = settings.options.allow_nan
        # Given types may ask for the numbers among text, and then their decimal mark counts.
        self._may_stop = settings.schema is None
        self._is_fast = settings.options.engine == "auto"

    def add(self, block: Block) -> None:
        # Once it is plain that the column is text, there is nothing more to learn.
        if self.bare & TEXT and self.lead < 0 and self._may_stop:
            return
        cells = block.columns[self.number]
        distinct = list(dict.fromkeys(cells))
        for cell in self._sift(distinct) if self._is_fast else distinct:
            if cell[:1] == '"':
                text = unquoted(cell)
                kind = kind_of(text, self._allow_nan)
                self.quoted |= kind
                if kind != JSON and not self.needless_quotes:
                    self.needless_quotes = not self._needs_quotes(text)
            elif text := cell.strip(SPACES):
                kind = kind_of(text, self._allow_nan)
                self.bare |= kind
            else:
                continue
            self.lead += -1 if kind == TEXT else bool(kind & NUMBER)
            if kind not in self.examples:
                line = block.rows[cells.index(cell)].line
                self.examples[kind] = Example(line, text.strip(SPACES)[:_EXAMPLE_SIZE])

    def _sift(self, cells: list[str]) -> list[str]:
        """The fast lane: count in bulk the cells of kinds already seen, and return the others."""
        for kind, is_usual in _USUAL_NUMBERS.items():
            if self.bare & kind:
                others = list(filterfalse(is_usual, cells))
                self.lead += len(cells) - len(others)
                cells = others
        if self.quoted & JSON:
            texts = [unquoted(cell) for cell in cells if cell[:2] in _QUOTED_JSON]
            if csv_cells.read_canonical(texts):
                return [cell for cell in cells if cell[:2] not in _QUOTED_JSON]
        return cells

    def example(self, kinds: int) -> Example:
        return next(example for kind, example in self.examples.items() if kind & kinds)
