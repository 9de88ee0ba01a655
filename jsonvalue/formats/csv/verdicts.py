"""From the tallies of a file's columns to a reader for each, and notes on what was in doubt."""

from __future__ import annotations

import re
from functools import cache, partial
from itertools import pairwise

from jsonvalue.advice import Advice, Option
from jsonvalue.formats.base import FormatReader
from jsonvalue.formats.csv.blocks import row_at
from jsonvalue.formats.csv.cells import SPACES, text_of, unquoted
from jsonvalue.formats.csv.column_types import (
    COMMA,
    EMPTY,
    GROUPS,
    JSON,
    MAYBE_COMMA,
    MAYBE_POINT,
    NUMBER,
    POINT,
    RULES_OUT,
    TEXT,
    Tally,
    kind_of,
)
from jsonvalue.formats.csv.names import name_needs_quotes
from jsonvalue.formats.csv.sniffing import Start
from jsonvalue.formats.csv.values import (
    ColumnReader,
    each_cell,
    text_column,
    text_reader,
    value_column,
    value_reader,
)
from jsonvalue.io.raw_errors import RawError
from jsonvalue.path import quote
from jsonvalue.value.tree import Tree

_NAME_THE_MARK = Advice(
    "name the mark with ", Option("decimal_mark", ","), " or ", Option("decimal_mark", ".")
)
# What may stand for a missing value: NA, n/a, -, \N.
_is_word = re.compile(r"[^\d\x00-\x1f]{1,12}").fullmatch


class Judge:
    def __init__(
        self, reader: FormatReader, start: Start, tallies: list[Tally], keep_spelling: bool
    ) -> None:
        self._keep_spelling = keep_spelling
        self._reader, self._settings, self._start = reader, reader.settings, start
        self._read_decimal_commas = False
        self._advice: dict[str, None] = {}
        self._delimiter = start.delimiter
        header = start.header.cells
        # Only a real header's quotes and spaces say something about its columns.
        self._header = header if reader.settings.header else [""] * len(header)
        self._needless = [
            cell[:1] == '"' and not name_needs_quotes(unquoted(cell), start.delimiter)
            for cell in header
        ]
        # Where a program quotes everything, its quotes say nothing.
        self.all_quoted = (
            reader.settings.quoting
            and (start.quotes_all or not reader.settings.null)
            and any(self._needless)
            and all(cell[:1] in '"' for cell in header)
            and not any(tally.bare for tally in tallies)
        )
        self._empty = None if self.all_quoted else ""
        # Spaces around the names show that those around the cells are layout too.
        self._trim = (
            any(cell != cell.strip(SPACES) for cell in self._header)
            and len(header) > 1
            and all(left.endswith(" ") or right[:1] in " " for left, right in pairwise(header))
        )
        kinds = [self._deciding(tally) for tally in tallies]
        # Columns of one type share a reader, since a table may have many thousands.
        self._as_text = text_column(self._settings, self._empty, self._trim)
        self._as_values = cache(partial(value_column, reader.settings, keep_spelling))
        self._marks = {
            mark
            for mark, proof in ((".", POINT), (",", COMMA))
            if any(seen & proof and not seen & RULES_OUT[mark] for seen in kinds)
        }

    def reader(self, tally: Tally, wants_text: bool | None) -> ColumnReader:
        """`wants_text` is None unless a hint or a given type speaks of the column."""
        if wants_text:
            return self._as_text
        if wants_text is not None:
            return self._cell_by_cell(tally) or self._as_text
        kinds = self._deciding(tally)
        mark = self._settings.decimal_mark or self._mark(tally, kinds)
        if mark and not kinds & RULES_OUT[mark]:
            quotes_mark_text = self._quotes_mark_text(tally)
            if quotes_mark_text and self._only_for_commas(tally):
                self._keep(tally, tally.quoted)
            return self._as_values(mark, quotes_mark_text)
        if mark and tally.lead >= 0 and (tally.bare | tally.quoted) & RULES_OUT[mark]:
            self._note_odd_cell(tally, RULES_OUT[mark])
        return self._as_text

    def notes(self) -> list[str]:
        """What was changed comes before advice, since only the first few notes are shown."""
        changed = Advice(
            "decimal commas were read as numbers; ",
            Option("decimal_mark", "."),
            " keeps such cells as text",
        )
        return [changed] * self._read_decimal_commas + list(self._advice)

    def _cell_by_cell(self, tally: Tally) -> ColumnReader | None:
        """Where text does not fit, one `n/a` must cost its own row and not all of them."""
        kinds = (tally.bare | tally.quoted) & ~(EMPTY | TEXT)
        mark = self._settings.decimal_mark or self._mark(tally, kinds)
        if mark is None:
            return None
        as_text = text_reader(self._settings, self._empty, self._trim)
        as_value, allow_nan = (
            value_reader(self._settings, self._keep_spelling, mark, False),
            self._settings.options.allow_nan,
        )

        def read(cell: str) -> Tree:
            is_text = kind_of(text_of(cell), allow_nan) & RULES_OUT[mark]
            return as_text(cell) if is_text else as_value(cell)

        return each_cell(read)

    def _quotes_mark_text(self, tally: Tally) -> bool:
        """A quoted name says that the column mixes text, which is quoted, with other values."""
        if self._header[tally.number][:1] != '"' or self.all_quoted or not self._settings.quoting:
            return False
        return not (self._settings.decimal_mark and self._only_for_commas(tally))

    def _only_for_commas(self, tally: Tally) -> bool:
        """Say whether the quotes may be there just for numbers such as 1,234.50."""
        needless = self._needless[tally.number] or tally.needless_quotes
        return bool(tally.quoted) and not (needless or tally.quoted & ~NUMBER)

    def _deciding(self, tally: Tally) -> int:
        """Return the kinds of the cells that decide the column's type."""
        if self._quotes_mark_text(tally):
            return tally.bare
        kinds = (tally.bare | tally.quoted) & ~EMPTY
        if tally.needless_quotes and not (self.all_quoted or tally.bare or kinds & JSON):
            return TEXT
        return kinds

    def _mark(self, tally: Tally, kinds: int) -> str | None:
        """Choose the decimal mark, or None to keep as text what only may be numbers."""
        if kinds & RULES_OUT["."] and kinds & RULES_OUT[","]:
            return "."
        if not kinds & (POINT | COMMA) and kinds & GROUPS:
            self._keep(tally, GROUPS)
            return None
        if self._delimiter == "," or len(self._header) == 1:
            return self._mark_among_commas(tally, kinds)
        if kinds & COMMA and self._delimiter != ";":
            self._read_decimal_commas = True
        if kinds & (POINT | COMMA) or not kinds & (MAYBE_POINT | MAYBE_COMMA):
            return "," if kinds & COMMA else "."
        if len(self._marks) == 1:
            return min(self._marks)
        if not (self._marks or kinds & MAYBE_COMMA or self._delimiter == ";"):
            return "."
        line, text = tally.example(MAYBE_POINT | MAYBE_COMMA)
        row = row_at(self._reader, self._start, line)
        reason = f"{quote(text, 40)} under {self._name(tally)} may be a fraction or thousands"
        raise row.error(RawError(reason, row.start_of(tally.number), hint=_NAME_THE_MARK), "$")

    def _mark_among_commas(self, tally: Tally, kinds: int) -> str | None:
        """Where a comma needs quotes anyway, they cannot show that "1,5" is text."""
        if kinds & (COMMA | MAYBE_COMMA) and not kinds & POINT:
            self._keep(tally, COMMA | MAYBE_COMMA)
        elif kinds & NUMBER and not (tally.bare or self.all_quoted):
            self._keep(tally, NUMBER)
        else:
            return "."
        return None

    def _keep(self, tally: Tally, kinds: int) -> None:
        _, text = tally.example(kinds)
        self._advise(
            f"cells such as {quote(text, 40)} under {self._name(tally)} were kept as text; ",
            Option("decimal_mark", ","),
            " or ",
            Option("decimal_mark", "."),
            " reads them as numbers",
        )

    def _note_odd_cell(self, tally: Tally, kinds: int) -> None:
        line, text = tally.example(kinds)
        # Codes with leading zeros are text on purpose, as is all that quotes mark.
        if tally.bare & NUMBER and not re.fullmatch("0[0-9]+", text):
            remedy = (
                Advice("; ", Option("null", text), " reads it as null") if _is_word(text) else ""
            )
            self._advise(
                f"the column {self._name(tally)} is text, since {quote(text, 40)} "
                f"on line {line} is unlike its other cells",
                remedy,
            )

    def _advise(self, *parts: str | Option) -> None:
        self._advice[Advice(*parts)] = None

    def _name(self, tally: Tally) -> str:
        name = unquoted(self._header[tally.number]).strip(SPACES)
        return quote(name or f"column_{tally.number + 1}", 40)
