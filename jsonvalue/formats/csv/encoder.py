"""Writing the JSON text of a row as a line of CSV. csv_rows.c does the same from the index."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import Any

from jsonvalue.errors import JsonError, WriteError
from jsonvalue.formats.csv.columns import CsvColumn, CsvLayout
from jsonvalue.formats.csv.conventions import (
    Keys,
    character_finder,
    is_code,
    is_json,
    is_scalar,
    name_needs_quotes,
    needs_guard,
    quoted,
    special_characters,
)
from jsonvalue.formats.json_text import join, key_of, split
from jsonvalue.formats.settings import WriteSettings
from jsonvalue.io.encoding import is_encodable
from jsonvalue.io.files import input_changed
from jsonvalue.path import Key, quote
from jsonvalue.reading.dialect import NON_FINITE, STRING
from jsonvalue.value.tree import too_deep
from jsonvalue.writing.formatter import Formatter
from jsonvalue.writing.layout import encode_string, escape_text
from jsonvalue.writing.scalars import scalar_text

_respell_strings = re.compile(STRING).sub


class UnwritableRow(Exception):
    def __init__(self, steps: tuple[Key, ...], error: JsonError) -> None:
        self.steps, self.error = steps, error


class CsvEncoder:
    def __init__(self, layout: CsvLayout, settings: WriteSettings) -> None:
        self._layout, self._formula_guard = layout, settings.formula_guard
        self.options = replace(settings.options, indent=None)
        self.delimiter = settings.delimiter or ("\t" if settings.to_format == "tsv" else ",")
        self.special = special_characters(self.delimiter, len(layout.columns))
        self._needs_quotes = character_finder(self.special)
        self._formatter = Formatter(self.options)

    def header(self) -> tuple[bytes, int]:
        """Like `row`, for the names of the columns."""
        cells, guarded = [], 0
        for column in self._layout.columns:
            name = column.name
            if self._formula_guard and needs_guard(name):
                name, guarded = "'" + name, guarded + 1
            is_quoted = column.is_mixed or name_needs_quotes(name, self.delimiter)
            cells.append(quoted(name) if is_quoted else name)
        return self._line(cells) if cells else b"", guarded

    def row(self, text: bytes) -> tuple[bytes, int]:
        """Return a line and the number of its cells that the formula guard changed."""
        values, cells, guarded = self._flattened(text), [], 0
        for column in self._layout.columns:
            cell, is_guarded = self._cell(column, self._value_at(column.keys, values))
            cells.append(cell)
            guarded += is_guarded
        # Readers skip an empty row, which would lose the record.
        return self._line(cells if any(cells) else ['""'] * len(cells)), guarded

    def text_cell(self, text: str, is_mixed: bool) -> tuple[str, bool]:
        """Return the cell for a string, and whether it got the formula guard."""
        is_guarded = self._formula_guard and needs_guard(text)
        text = "'" * is_guarded + text
        would_be_misread = is_mixed or not text or text != text.strip() or is_scalar(text)
        return quoted(text) if would_be_misread or self._needs_quotes(text) else text, is_guarded

    def _line(self, cells: list[str]) -> bytes:
        return (self.delimiter.join(cells) + self.options.newline).encode()

    def _flattened(self, text: bytes) -> dict[Keys, bytes]:
        """Return the values by their paths. Raise if any of them has no column to go to."""
        values: dict[Keys, bytes] = {(): text}
        for keys, known in self._layout.objects.items():
            value = values.get(keys, b"null")
            if value.startswith(b"{"):
                del values[keys]
                for key, member in _members(value).items():
                    if not is_encodable(key):
                        raise UnwritableRow((*keys, key), _lone_surrogate("key"))
                    if key not in known:
                        reason = f"{input_changed().reason}: the key {quote(key, 40)} is new"
                        raise UnwritableRow(keys, JsonError(reason))
                    values[(*keys, key)] = member
            elif value != b"null" and (keys or not self._layout.has_other_rows):
                raise UnwritableRow(keys, input_changed())
        return values

    def _value_at(self, keys: Keys, values: dict[Keys, bytes]) -> bytes:
        """A column that was picked may be a key inside a value that is not flattened."""
        depth = next((n for n in range(len(keys), 0, -1) if keys[:n] in values), 0)
        value = values.get(keys[:depth], b"null")
        for key in keys[depth:]:
            value = _members(value).get(key, b"null") if value.startswith(b"{") else b"null"
        return value

    def _cell(self, column: CsvColumn, value: bytes) -> tuple[str, bool]:
        if value == b"null":
            return "", False
        is_text = value.startswith(b'"')
        if not (column.takes_text if is_text else column.takes_others):
            raise UnwritableRow(column.keys, input_changed())
        if is_text:
            if not is_encodable(text := json.loads(value)):
                raise UnwritableRow(column.keys, _lone_surrogate("text"))
            return self.text_cell(text, column.is_mixed)
        if value in NON_FINITE or value[0] in b"[{":
            value = self._formatted(value, column.keys)
        text = "" if value == b"null" else value.decode()
        if is_code(text):
            # With a sign in its exponent, it is read back as a number.
            text = text.replace("e", "e+").replace("E", "E+")
        return quoted(text) if self._needs_quotes(text) else text, False

    def _formatted(self, value: bytes, keys: Keys) -> bytes:
        # A cell with a repeated key would be read back as text.
        if value not in NON_FINITE and not is_json(value.decode()):
            try:
                value = join(_without_repeats(value))
            except RecursionError:
                raise UnwritableRow(keys, too_deep("write as CSV")) from None
        if self.options.non_finite == "error":
            self._refuse_non_finite(value, keys)
        value = self._formatter.format(value, 0)
        if b"\\" in value:
            value = _respell_strings(lambda string: encode_string(json.loads(string[0])), value)
        return escape_text(value, self.options)

    def _refuse_non_finite(self, text: bytes, keys: Keys) -> None:
        pending: list[tuple[tuple[Key, ...], bytes]] = [(keys, text)]
        while pending:
            steps, value = pending.pop()
            if value in NON_FINITE:
                try:
                    scalar_text(NON_FINITE[value], None, self.options)
                except WriteError as error:
                    raise UnwritableRow(steps, error) from None
            if value[0] in b"[{" and (b"NaN" in value or b"Infinity" in value):
                members = _members(value).items() if value[0] in b"{" else enumerate(split(value))
                pending += reversed([((*steps, key), member) for key, member in members])


def _members(text: bytes) -> dict[str, bytes]:
    """A repeated key has its first place and its last value."""
    return {key_of(key): value for key, value in split(text).items()}


def _without_repeats(text: bytes) -> Any:
    if text.startswith(b"{"):
        return {key: _without_repeats(value) for key, value in _members(text).items()}
    return list(map(_without_repeats, split(text))) if text.startswith(b"[") else text


def _lone_surrogate(what: str) -> WriteError:
    reason = f"the {what} has a lone surrogate, which CSV cannot hold"
    return WriteError(reason, hint="JSON output keeps it as an escape")
