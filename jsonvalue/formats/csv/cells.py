"""The kinds of cell, and the JSON text of a cell in a column of a given type."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from jsonvalue.formats.csv.conventions import (
    BOOLEANS,
    NUMBER_PATTERNS,
    SPACES,
    is_code,
    is_json,
    text_of,
    unguarded,
)
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.reading.dialect import has_too_many_digits
from jsonvalue.speedups.guards import is_deeper
from jsonvalue.value.tree import NON_FINITE
from jsonvalue.writing.layout import encode_string

# The kinds of cell, as bit flags. The accelerator knows the first six.
TEXT = 1 << 0
EMPTY = 1 << 1
JSON = 1 << 2
# The same under either decimal mark: 12, true.
UNAMBIGUOUS = 1 << 3
# A number only with a decimal point: 1.5, 1,234.5.
POINT = 1 << 4
# A fraction with a decimal point, and thousands with a decimal comma: 1.234.
MAYBE_POINT = 1 << 5
# The same two for the comma: 1,5 and 1.234,5; 1,234.
COMMA = 1 << 6
MAYBE_COMMA = 1 << 7
# Grouped digits, which may as well be a list or a phone number: 1,234,567; 1.234.567; 1 234.
COMMA_GROUPS = 1 << 8
POINT_GROUPS = 1 << 9
SPACED_GROUPS = 1 << 10
# A number that is likelier a part number: 30E417.
CODE = 1 << 11

MAYBE_TEXT = COMMA_GROUPS | POINT_GROUPS | SPACED_GROUPS | CODE
NUMBER = UNAMBIGUOUS | POINT | COMMA | MAYBE_POINT | MAYBE_COMMA | MAYBE_TEXT
ANY_KIND = TEXT | EMPTY | JSON | NUMBER
# For each decimal mark, the kinds of cell that are not values with it.
RULES_OUT = {".": TEXT | COMMA | POINT_GROUPS, ",": TEXT | POINT | COMMA_GROUPS}

_with_point = re.compile(NUMBER_PATTERNS["."]).fullmatch
_with_comma = re.compile(NUMBER_PATTERNS[","]).fullmatch
_remove_grouping = {mark: re.compile(f"[^-+0-9eE{mark}]").sub for mark in ".,"}
# How exports keep Excel from dropping leading zeros: ="0012345".
_excel_text = re.compile(r'="([^"]*)"').fullmatch


def kind_of(text: str, allow_nan: bool) -> int:
    if not text:
        return EMPTY
    if text[0] in "[{":
        return JSON if is_json(text, allow_nan) else TEXT
    if text in BOOLEANS or (allow_nan and text in NON_FINITE):
        return UNAMBIGUOUS
    point, comma = _with_point(text), _with_comma(text)
    if not (point or comma) or has_too_many_digits(text):
        return TEXT
    if not comma:
        return POINT if "." in text else COMMA_GROUPS
    if not point:
        return COMMA if "," in text else POINT_GROUPS
    if "." in text or "," in text:
        return MAYBE_POINT if "." in text else MAYBE_COMMA
    if " " in text:
        return SPACED_GROUPS
    return CODE if is_code(text) else UNAMBIGUOUS


class ColumnType(NamedTuple):
    """The kinds of cell that are read as values, without quotes and with them. The rest is text.

    The value of an EMPTY cell is null.
    """

    unquoted: int = 0
    quoted: int = 0
    decimal_mark: str = "."
    # Whether the spaces around unquoted text are padding.
    trims: bool = False


def cell_reader(
    type_: ColumnType, nulls: frozenset[str], max_depth: int, settings: ReadSettings
) -> Callable[[str], bytes]:
    """Return a function from a cell to its JSON text, which is empty if that is too deep."""

    def read(cell: str) -> bytes:
        if not cell or cell.strip(SPACES) in nulls:
            return b"null"
        text, is_quoted = text_of(cell), cell[0] == '"'
        values = type_.quoted if is_quoted else type_.unquoted
        kind = values and values & kind_of(text, settings.options.allow_nan)
        if not kind:
            text = text if is_quoted or type_.trims else cell
            if settings.formula_guard:
                text = found[1] if (found := _excel_text(text)) else unguarded(text)
            return encode_string(text)
        if kind == JSON:
            return b"" if is_deeper(text.encode(), max_depth) else text.encode()
        return b"null" if kind == EMPTY else _scalar_json(text, type_.decimal_mark).encode()

    return read


def _scalar_json(text: str, mark: str) -> str:
    if text in BOOLEANS:
        return text.lower()
    if text in NON_FINITE:
        return text
    number = _remove_grouping[mark]("", text.replace("\u2212", "-")).replace(",", ".")
    return number.replace(".", "0.") if number.startswith((".", "-.")) else number
