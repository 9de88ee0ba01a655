"""Deciding the type of each column from the kinds of its cells."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.formats.csv import cells
from jsonvalue.formats.csv.cells import (
    ANY_KIND,
    COMMA,
    EMPTY,
    JSON,
    MAYBE_COMMA,
    MAYBE_POINT,
    NUMBER,
    POINT,
    RULES_OUT,
    TEXT,
    ColumnType,
)
from jsonvalue.formats.csv.conventions import SPACES, Keys, name_needs_quotes, text_of, unquoted
from jsonvalue.formats.csv.header import column_paths
from jsonvalue.formats.csv.survey import Survey, is_total
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.path import quote

EITHER_DECIMAL_MARK = Advice(Option("decimal_mark", ","), " or ", Option("decimal_mark", "."))
# Text that may stand for a missing value: NA, n/a, -, \N.
_may_mean_null = re.compile(r"[^\d\x00-\x1f]{1,12}").fullmatch


class Column(NamedTuple):
    # Its place in a row.
    number: int
    type: ColumnType
    # Whether any of its cells is not empty.
    is_filled: bool


class Ambiguity(NamedTuple):
    """A cell that cannot be read without knowing the decimal mark."""

    line: int
    column: int
    reason: str


class TypeChooser:
    """Chooses the types of one file's columns, and notes the choices that were unclear."""

    def __init__(
        self,
        survey: Survey,
        settings: ReadSettings,
        requested: Callable[[tuple[Keys, ...]], dict[Keys, bool]],
    ) -> None:
        """`requested` says of some paths that they must be all text, or that they have none."""
        self._settings, self._stats = settings, survey.stats
        self._delimiter, header = survey.dialect.delimiter, survey.dialect.header.cells
        # Only a real header's quotes and spaces say something about its columns.
        self._names = header if settings.header else [""] * len(header)
        self._name_has_needless_quotes = [
            cell[:1] == '"' and not name_needs_quotes(unquoted(cell), self._delimiter)
            for cell in header
        ]
        # In a file that quotes every cell, quotes do not mark a cell as text. Our writer quotes
        # every cell for another reason: where each column mixes text with arrays or objects.
        self._all_quoted = (
            settings.quoting
            and (survey.dialect.quotes_all or not settings.null)
            and any(self._name_has_needless_quotes)
            and all(cell[:1] in '"' for cell in header)
            and not any(stats.unquoted for stats in self._stats)
            and not all(stats.kinds & JSON and stats.kinds & ~JSON for stats in self._stats)
        )
        # Spaces beside every delimiter of the header show that spaces around cells are padding.
        trims = (
            any(cell != cell.strip(SPACES) for cell in self._names)
            and len(header) > 1
            and all(left.endswith(" ") or right[:1] in " " for left, right in pairwise(header))
        )
        self._text = ColumnType(EMPTY * trims, EMPTY * self._all_quoted, trims=trims)
        kinds = list(map(self._deciding_kinds, range(len(header))))
        # The decimal marks that some column shows beyond doubt.
        self._proven_marks = {
            mark
            for mark, proof in ((".", POINT), (",", COMMA))
            if any(seen & proof and not seen & RULES_OUT[mark] for seen in kinds)
        }
        self._changes: list[str] = []
        self._advice: list[str] = []
        self.ambiguity: Ambiguity | None = None
        paths: Mapping[int, Keys]
        if settings.header:
            # Only a column with no name depends on whether it is filled.
            pairs = zip(header, self._stats, strict=True)
            filled = tuple(bool(text_of(name) or stats.kinds) for name, stats in pairs)
            guard = settings.formula_guard
            paths, renamed = column_paths(tuple(header), filled, self._all_quoted, guard)
            self._changes += renamed
        else:
            paths = {index: (f"column_{index + 1}",) for index in range(len(header))}
        self._requested = requested(tuple(paths.values()))
        self.columns: dict[Keys, Column] = {}
        for index, keys in paths.items():
            type_ = self._type(index, kinds[index], self._requested.get(keys))
            self.columns[keys] = Column(index, type_, bool(self._stats[index].kinds))

    @property
    def notes(self) -> list[str]:
        """Changes come before advice, since only the first few are shown."""
        return list(dict.fromkeys(self._changes + self._advice))

    def text_paths(self) -> list[Keys]:
        """Return the columns that have cells, all of which are read as text."""
        return [k for k, each in self.columns.items() if each.is_filled and not self._values(each)]

    def keep_as_text(self, paths: set[Keys]) -> None:
        """`paths` has the `text_paths` of all the files that are read together."""
        for keys, column in self.columns.items():
            if keys not in paths or keys in self._requested or column.type == self._text:
                continue
            index = column.number
            if not (self._quotes_mark_text(index) and self._stats[index].quoted & ~JSON):
                if self._values(column):
                    note = f"the column {self._name(index)} is text, as it is in another file"
                    self._changes.append(note)
                self.columns[keys] = column._replace(type=self._text)

    def _values(self, column: Column) -> int:
        """Return the kinds of its cells that are read as values."""
        type_, stats = column.type, self._stats[column.number]
        return type_.unquoted & stats.unquoted | type_.quoted & stats.quoted & ~EMPTY

    def _type(self, index: int, kinds: int, wants_text: bool | None) -> ColumnType:
        if wants_text:
            return self._text
        stats = self._stats[index]
        kinds = kinds if wants_text is None else stats.kinds & ~TEXT
        mark = self._settings.decimal_mark or self._decimal_mark(index, kinds)
        if mark is None:
            return self._text
        values = ANY_KIND & ~RULES_OUT[mark]
        if wants_text is not None:
            # An n/a then fails only its own row. The survey skips most of a column of text, so a
            # number that depends on the decimal mark must not be taken on trust.
            if not self._settings.decimal_mark:
                values &= kinds | EMPTY | JSON | cells.UNAMBIGUOUS | POINT
            return ColumnType(values, values, mark, self._text.trims)
        if kinds & RULES_OUT[mark]:
            self._note_odd_cell(index, RULES_OUT[mark])
            return self._text
        if not self._quotes_mark_text(index):
            return ColumnType(values, values, mark)
        if self._quoted_only_for_commas(index):
            self._note_kept_as_text(index, stats.quoted)
        # In a table of one column, "" is also our record of nulls. It is taken for that, unless it
        # is the text for which the name was quoted.
        has_null_rows = len(self._names) == 1 and stats.kinds & JSON | stats.unquoted
        is_null = bool(has_null_rows and stats.quoted & ~(JSON | EMPTY))
        return ColumnType(values, JSON | EMPTY * is_null, mark)

    def _quotes_mark_text(self, index: int) -> bool:
        """A quoted name says that the column mixes text, which is quoted, with other values."""
        if self._names[index][:1] != '"' or self._all_quoted or not self._settings.quoting:
            return False
        return not (self._settings.decimal_mark and self._quoted_only_for_commas(index))

    def _quoted_only_for_commas(self, index: int) -> bool:
        """Say whether the quotes may be there just for numbers such as 1,234.50."""
        stats = self._stats[index]
        needless = self._name_has_needless_quotes[index] or stats.has_needless_quotes
        return bool(stats.quoted) and not (needless or stats.quoted & ~NUMBER)

    def _deciding_kinds(self, index: int) -> int:
        """Return the kinds of the cells that decide the column's type."""
        stats = self._stats[index]
        if self._quotes_mark_text(index):
            return stats.unquoted
        may_be_values = self._all_quoted or stats.unquoted or stats.kinds & JSON
        return TEXT if stats.has_needless_quotes and not may_be_values else stats.kinds

    def _decimal_mark(self, index: int, kinds: int) -> str | None:
        """Choose the decimal mark. None keeps the column as text, since it may not be numbers."""
        stats = self._stats[index]
        if kinds & RULES_OUT["."] and kinds & RULES_OUT[","]:
            return "."
        doubtful = kinds & cells.MAYBE_TEXT
        if kinds & (MAYBE_POINT | MAYBE_COMMA) or (stats.quoted and self._quotes_mark_text(index)):
            doubtful &= ~cells.CODE
        if doubtful and not kinds & (POINT | COMMA):
            self._note_kept_as_text(index, doubtful)
            return None
        if self._delimiter == "," or len(self._names) == 1:
            # Any comma needs quotes here, so those of "1,5" do not tell text from a number.
            if not kinds & POINT and kinds & (COMMA | MAYBE_COMMA):
                self._note_kept_as_text(index, COMMA | MAYBE_COMMA)
            elif kinds & NUMBER and not (stats.unquoted or self._all_quoted):
                self._note_kept_as_text(index, NUMBER)
            else:
                return "."
            return None
        if kinds & COMMA and self._delimiter != ";":
            read, option = "decimal commas were read as numbers; ", Option("decimal_mark", ".")
            self._changes.append(Advice(read, option, " keeps such cells as text"))
        if kinds & (POINT | COMMA) or not kinds & (MAYBE_POINT | MAYBE_COMMA):
            return "," if kinds & COMMA else "."
        if len(self._proven_marks) == 1:
            return min(self._proven_marks)
        if self._proven_marks or kinds & MAYBE_COMMA or self._delimiter == ";":
            line, text = stats.example(MAYBE_POINT | MAYBE_COMMA)
            reason = f"{quote(text, 40)} under {self._name(index)} may be a fraction or thousands"
            self.ambiguity = self.ambiguity or Ambiguity(line, index, reason)
        return "."

    def _note_kept_as_text(self, index: int, kinds: int) -> None:
        _, text = self._stats[index].example(kinds)
        kept = f"cells such as {quote(text, 40)} under {self._name(index)} were kept as text; "
        self._advice.append(Advice(kept, EITHER_DECIMAL_MARK, " reads them as numbers"))

    def _note_odd_cell(self, index: int, kinds: int) -> None:
        stats = self._stats[index]
        # Quoted numbers, and codes with leading zeros, are meant to be text and need no note.
        if stats.is_mostly_text or not stats.unquoted & NUMBER:
            return
        line, text = stats.example(kinds)
        if re.fullmatch('0[0-9]+|=".*"', text):
            return
        note = f"the column {self._name(index)} is text, since {quote(text, 40)} on line {line} "
        if is_total(text):
            note += "seems to start a row of totals; remove such rows"
        elif _may_mean_null(text):
            note += "is unlike its other cells; "
            note = Advice(note, Option("null", text), " reads it as null")
        else:
            note += "is unlike its other cells"
        self._advice.append(note)

    def _name(self, index: int) -> str:
        name = unquoted(self._names[index]).strip(SPACES)
        return quote(name or f"column_{index + 1}", 40)
