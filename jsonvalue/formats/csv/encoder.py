"""Encoding records as CSV rows. It goes column by column, so that loops over cells run in C."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, filterfalse, repeat
from operator import itemgetter
from types import NoneType
from typing import Any, NamedTuple

from jsonvalue.errors import JsonError, WriteError
from jsonvalue.formats.csv.columns import CsvLayout
from jsonvalue.formats.csv.conventions import (
    FORMULA_STARTS,
    MAYBE_SCALAR,
    Keys,
    character_finder,
    is_scalar,
    name_needs_quotes,
    needs_guard,
    quoted,
    special_characters,
)
from jsonvalue.formats.settings import WriteSettings
from jsonvalue.io.encoding import is_encodable
from jsonvalue.options import WriterOptions
from jsonvalue.path import Trail, format_trail, quote
from jsonvalue.value.navigate import select
from jsonvalue.value.tree import CONTAINERS, Tree
from jsonvalue.writing.fast_encoder import RawJson, encode_plain_tree, encode_plain_trees
from jsonvalue.writing.layout import drop_nulls, encode_string, escape_text
from jsonvalue.writing.scalars import non_finite_error, scalar_text

_NO_MEMBERS: dict[str, Tree] = {}
_SURROGATE = "has a lone surrogate, which CSV cannot hold"
_SURROGATE_HINT = "JSON output keeps it as an escape"
_INPUT_CHANGED = "the input changed while it was being read"
# Searches texts that are joined by line feeds for one that may need a formula guard, or quotes for
# a reason other than its special characters.
_may_need_guard_or_quotes = re.compile(
    rf"\n(?:(?<=\s\n)|[\s{re.escape(FORMULA_STARTS)}'\[{{\0]|(?:{MAYBE_SCALAR})\n)"
).search


class EncodedRows(NamedTuple):
    text: bytes
    records: int
    # The cells that were given an apostrophe by the formula guard.
    guarded: int


class UnwritableRecord(Exception):
    """Some record of a batch cannot be written. `CsvEncoder.find_error` tells which, and why."""


class CsvEncoder:
    def __init__(self, layout: CsvLayout, settings: WriteSettings) -> None:
        self._layout = layout
        self._options, self._formula_guard = settings.options, settings.formula_guard
        self.delimiter = settings.delimiter or ("\t" if settings.to_format == "tsv" else ",")
        special = special_characters(self.delimiter, len(layout.columns))
        self._needs_quotes = character_finder(special)
        self._special = special.replace("\n", "")
        self._guarded = 0

    def header(self) -> EncodedRows:
        self._guarded, cells = 0, []
        for name, _, mixed in self._layout.columns:
            if self._formula_guard and needs_guard(name):
                name, self._guarded = "'" + name, self._guarded + 1
            cells.append(quoted(name) if mixed or name_needs_quotes(name, self.delimiter) else name)
        line = self.delimiter.join(cells) + self._options.newline if cells else ""
        return EncodedRows(line.encode(), 0, self._guarded)

    def find_error(self, record: Tree, trail: Trail) -> JsonError | None:
        """Return the reason why a record cannot be written, if there is one."""
        layout = self._layout
        for keys, known in layout.objects.items():
            for found, at in select(record, keys, trail):
                if type(found) is dict and not known.issuperset(found):
                    return _unknown_key(next(filterfalse(known.__contains__, found)), at)
                if keys and found is not None and type(found) is not dict:
                    return JsonError(_INPUT_CHANGED, format_trail(at))
        for column in layout.columns:
            for found, at in select(record, column.keys, trail):
                if not column.keys and type(found) is dict and layout.objects:
                    continue
                if type(found) is str and not is_encodable(found):
                    return WriteError(
                        f"the text {_SURROGATE}", format_trail(at), hint=_SURROGATE_HINT
                    )
                if self._options.non_finite == "error" and (
                    error := non_finite_error(self._options, found, at)
                ):
                    return error
        return None

    def encode(self, rows: list[Tree]) -> EncodedRows:
        self._guarded = 0
        newline, delimiter, width = (
            self._options.newline,
            self.delimiter,
            len(self._layout.columns),
        )
        try:
            columns = [
                self._cells(values, column.mixed)
                for values, column in zip(
                    self._column_values(rows), self._layout.columns, strict=True
                )
            ]
            lines = list(map(delimiter.join, zip(*columns, strict=True)))
            # Readers skip an empty row, which would lose the record.
            if (empty_row := delimiter * (width - 1)) in lines:
                nulls = delimiter.join(['""'] * width)
                lines = [nulls if line == empty_row else line for line in lines]
            return EncodedRows((newline.join(lines) + newline).encode(), len(rows), self._guarded)
        except (UnicodeEncodeError, WriteError):
            raise UnwritableRecord from None

    def _column_values(self, rows: list[Tree]) -> Iterator[Sequence[Tree]]:
        layout = self._layout
        found: dict[Keys, Sequence[Tree]] = {(): rows}
        for keys, known in layout.objects.items():
            members = _split_by_key(found[keys], known, allows_non_objects=not keys)
            found.update(zip([(*keys, key) for key in known], members, strict=True))
        for _, keys, _ in layout.columns:
            if not keys and layout.objects:
                yield [None if type(row) is dict else row for row in rows]
                continue
            depth = len(keys)
            while keys[:depth] not in found:
                depth -= 1
            values = found[keys[:depth]]
            for key in keys[depth:]:
                values = _members(_objects(values), key)
            yield values

    def _cells(self, values: Sequence[Tree], mixed: bool) -> Iterable[str]:
        kinds = set(map(type, values))
        if kinds <= {str, NoneType}:
            return self._text_cells(values, mixed)
        if str not in kinds:
            return self._json_cells(values, kinds)
        texts = iter(self._text_cells([value for value in values if type(value) is str], mixed))
        others = iter(self._json_cells([v for v in values if type(v) is not str], kinds))
        return [next(texts if type(value) is str else others) for value in values]

    def _text_cells(self, values: Sequence[Any], mixed: bool) -> Iterable[str]:
        distinct = set(values)
        cells: dict[str | None, str] = {None: ""} if None in distinct else {}
        distinct.discard(None)
        # A few searches of the whole column are faster than several of each cell.
        joined = "\n".join(["", *distinct, ""])
        if mixed or joined.count("\n") > len(distinct) + 1 or _may_need_guard_or_quotes(joined):
            cells |= self._guard_and_quote(distinct, values, mixed)
        elif any(map(joined.__contains__, self._special)):
            cells |= {text: quoted(text) for text in filter(self._needs_quotes, distinct)}
        return map(cells.get, values, values) if cells else values

    def _guard_and_quote(
        self, distinct: set[str], values: Sequence[Any], mixed: bool
    ) -> dict[Any, str]:
        guarded = set(filter(needs_guard, distinct)) if self._formula_guard else set()
        if guarded:
            self._guarded += sum(map(guarded.__contains__, values))
        return {text: self._quote("'" * (text in guarded) + text, mixed) for text in distinct}

    def text_cell(self, mixed: bool, text: str) -> tuple[str, bool]:
        """Return the cell for one string, and whether it got the formula guard."""
        is_guarded = self._formula_guard and needs_guard(text)
        return self._quote("'" * is_guarded + text, mixed), is_guarded

    def _quote(self, cell: str, mixed: bool) -> str:
        would_be_misread = not cell or cell != cell.strip() or is_scalar(cell)
        return quoted(cell) if mixed or would_be_misread or self._needs_quotes(cell) else cell

    def _json_cells(self, values: Sequence[Tree], kinds: set[type]) -> list[str]:
        """Write numbers, booleans, arrays and objects as their JSON text."""
        if kinds.isdisjoint(CONTAINERS):
            # One call for the whole column.
            return _json_lines([values], self._options)[1:-1].replace("null", "").split(",")
        texts = _json_lines(values, self._options).replace('"', '""').split("\n")
        needs_quotes = self._needs_quotes
        return [
            f'"{text}"' if '"' in text or needs_quotes(text) else "" if text == "null" else text
            for text in texts
        ]


def _unknown_key(key: str, at: Trail) -> JsonError:
    if is_encodable(key):
        return JsonError(f"{_INPUT_CHANGED}: the key {quote(key, 40)} is new", format_trail(at))
    return WriteError(f"the key {_SURROGATE}", format_trail((at, key)), hint=_SURROGATE_HINT)


def _split_by_key(
    values: Sequence[Tree], known: frozenset[str], allows_non_objects: bool
) -> Iterable[Sequence[Tree]]:
    """Return a column of members for each known key. Raise if any data would be left out."""
    # The usual case, in which every value is an object with just these keys.
    with suppress(TypeError, KeyError):
        if len(known) > 1 and sum(map(len, values)) == len(known) * len(values):
            return zip(*map(itemgetter(*known), values), strict=True)
    if not (allows_non_objects or set(map(type, values)) <= {dict, NoneType}):
        raise UnwritableRecord
    objects = _objects(values)
    if not known.issuperset(chain.from_iterable(objects)):
        raise UnwritableRecord
    return [_members(objects, key) for key in known]


def _members(objects: list[dict[str, Tree]], key: str) -> list[Tree]:
    return list(map(dict.get, objects, repeat(key)))


def _objects(values: Sequence[Tree]) -> list[dict[str, Tree]]:
    return [value if type(value) is dict else _NO_MEMBERS for value in values]


def _json_lines(trees: Sequence[Tree], options: WriterOptions) -> str:
    """Return trees as compact JSON, with line feeds between them. Numbers may be `RawJson`."""
    try:
        text = b"\n".join(encode_plain_trees(trees, options.sort_keys))
    except TypeError:
        text = b"\n".join(b"".join(_json_tokens(tree, options)) for tree in trees)
    if options.omit_null:
        text = drop_nulls(text)
    return escape_text(text, options).decode()


def _json_tokens(tree: Tree, options: WriterOptions) -> Iterator[bytes]:
    """The fallback, for big integers, decimals, NaN, lone surrogates and deep nesting."""
    pending = [tree]
    while pending:
        item = pending.pop()
        kind = type(item)
        if kind is bytes:
            yield item
        elif kind is RawJson:
            yield b"%b" % encode_plain_tree(item)
        elif kind is list or kind is tuple:
            inner = [part for element in item for part in (b",", element)]
            pending += reversed([b"[", *inner[1:], b"]"])
        elif kind is dict:
            keys = sorted(item) if options.sort_keys else item
            inner = [part for key in keys for part in (b",", encode_string(key) + b":", item[key])]
            pending += reversed([b"{", *inner[1:], b"}"])
        else:
            yield scalar_text(item, None, options)
