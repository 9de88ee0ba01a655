"""From records to lines of CSV, a column at a time: the loops over cells then run in C."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, filterfalse, islice, repeat
from operator import itemgetter
from types import NoneType
from typing import Any, NamedTuple

from jsonvalue.errors import JsonError, WriteError
from jsonvalue.formats.columns import is_encodable
from jsonvalue.formats.csv import cells as csv_cells
from jsonvalue.formats.csv.cells import (
    FORMULA_STARTS,
    LIKE_A_SCALAR,
    is_scalar,
    needs_guard,
    quoted,
)
from jsonvalue.formats.csv.columns import CsvLayout
from jsonvalue.formats.csv.names import Keys, name_needs_quotes
from jsonvalue.formats.csv.spelling import json_lines
from jsonvalue.formats.settings import WriteSettings
from jsonvalue.path import Trail, format_trail, quote
from jsonvalue.value.tree import CONTAINERS, NonFinite, Tree
from jsonvalue.writing.scalars import scalar_text

# An exploded record may give any number of rows, each with a copy of its other cells.
_ROWS_AT_ONCE = 512
_NO_MEMBERS: dict[str, Tree] = {}
_SURROGATE = "has a lone surrogate, which CSV cannot hold"
_AS_JSON = "JSON output keeps it as an escape"
_CHANGED = "the input changed while it was being read"
# In texts between line feeds, one that may need more than quotes for its special characters.
_suspect = re.compile(
    rf"\n(?:(?<=\s\n)|[\s{re.escape(FORMULA_STARTS)}'\[{{\0]|(?:{LIKE_A_SCALAR})\n)"
).search


class Lines(NamedTuple):
    text: bytes
    records: int
    guarded: int


class Unwritable(Exception):
    """Some record has no place in the table. `Table.flaw` says which, and why."""


class Table:
    def __init__(self, layout: CsvLayout, settings: WriteSettings) -> None:
        self._layout = layout
        self._writer, self._guards = settings.options, settings.formula_guard
        self._delimiter = settings.delimiter or ("\t" if settings.to_format == "tsv" else ",")
        special = csv_cells.special_characters(self._delimiter, len(layout.columns))
        self._needs_quotes = csv_cells.finder(special)
        self._special = special.replace("\n", "")
        self._guarded = 0

    def header(self) -> Lines:
        self._guarded, cells = 0, []
        for name, _, mixed in self._layout.columns:
            if self._guards and needs_guard(name):
                name, self._guarded = "'" + name, self._guarded + 1
            cells.append(
                quoted(name) if mixed or name_needs_quotes(name, self._delimiter) else name
            )
        line = self._delimiter.join(cells) + self._writer.newline if cells else ""
        return Lines(line.encode(), 0, self._guarded)

    def lines(self, records: list[Tree]) -> Iterator[Lines]:
        """Raises Unwritable before it yields anything."""
        if not self._layout.exploded:
            yield self._encode(records, len(records))
            return
        rows = self._exploded(records)
        first = list(islice(rows, _ROWS_AT_ONCE * 4))
        if len(first) == _ROWS_AT_ONCE * 4 and any(map(self.flaw, records, repeat(None))):
            raise Unwritable
        yield self._encode(first, len(records))
        while more := list(islice(rows, _ROWS_AT_ONCE)):
            yield self._encode(more, 0)

    def flaw(self, record: Tree, trail: Trail) -> JsonError | None:
        layout = self._layout
        for keys, known in layout.objects.items():
            for found, at in self._reach(record, trail, keys):
                if type(found) is dict and not known.issuperset(found):
                    return _unknown_key(next(filterfalse(known.__contains__, found)), at)
                if keys and found is not None and type(found) is not dict:
                    return JsonError(_CHANGED, format_trail(at))
        for column in layout.columns:
            for found, at in self._reach(record, trail, column.keys):
                if not column.keys and type(found) is dict and layout.objects:
                    continue
                if type(found) is str and not is_encodable(found):
                    return WriteError(f"the text {_SURROGATE}", format_trail(at), hint=_AS_JSON)
                if self._writer.non_finite == "error" and (error := self._non_finite(found, at)):
                    return error
        return None

    def _reach(self, record: Tree, trail: Trail, keys: Keys) -> list[tuple[Tree, Trail]]:
        """Return the values that a record has at these keys, one for each of its rows."""
        found = [(record, trail)]
        for depth in range(len(keys) + 1):
            if depth:
                key = keys[depth - 1]
                found = [(o[key], (at, key)) for o, at in found if type(o) is dict and key in o]
            if keys[:depth] in self._layout.exploded:
                found = [pair for value, at in found for pair in _elements(value, at)]
        return found

    def _non_finite(self, tree: Tree, trail: Trail) -> JsonError | None:
        pending = [(tree, trail)]
        while pending:
            item, at = pending.pop()
            if type(item) in CONTAINERS:
                members = item.items() if type(item) is dict else enumerate(item)
                pending += reversed([(member, (at, key)) for key, member in members])
            elif type(item) is NonFinite:
                try:
                    scalar_text(item, at, self._writer)
                except WriteError as error:
                    return error
        return None

    def _exploded(self, records: Iterable[Tree]) -> Iterator[Tree]:
        rows = iter(records)
        for keys in self._layout.exploded:
            rows = chain.from_iterable(map(_explode, rows, repeat(keys)))
        return rows

    def _encode(self, rows: list[Tree], records: int) -> Lines:
        self._guarded = 0
        newline, delimiter, width = self._writer.newline, self._delimiter, len(self._layout.columns)
        try:
            columns = [
                self._cells(values, column.mixed)
                for values, column in zip(self._values(rows), self._layout.columns, strict=True)
            ]
            lines = list(map(delimiter.join, zip(*columns, strict=True)))
            # Readers pass over a row with nothing in it, and the record would be lost.
            if (nothing := delimiter * (width - 1)) in lines:
                nulls = delimiter.join(['""'] * width)
                lines = [nulls if line == nothing else line for line in lines]
            return Lines((newline.join(lines) + newline).encode(), records, self._guarded)
        except (UnicodeEncodeError, WriteError):
            raise Unwritable from None

    def _values(self, rows: list[Tree]) -> Iterator[Sequence[Tree]]:
        layout = self._layout
        found: dict[Keys, Sequence[Tree]] = {(): rows}
        for keys, known in layout.objects.items():
            members = _by_key(found[keys], known, may_be_other=not keys)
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
            return self._texts(values, mixed)
        if str not in kinds:
            return self._literals(values, kinds)
        texts = iter(self._texts([value for value in values if type(value) is str], mixed))
        others = iter(self._literals([v for v in values if type(v) is not str], kinds))
        return [next(texts if type(value) is str else others) for value in values]

    def _texts(self, values: Sequence[Any], mixed: bool) -> Iterable[str]:
        distinct = set(values)
        cells: dict[str | None, str] = {None: ""} if None in distinct else {}
        distinct.discard(None)
        # A few searches of the whole column stand in for several of each cell.
        joined = "\n".join(["", *distinct, ""])
        if mixed or joined.count("\n") > len(distinct) + 1 or _suspect(joined):
            cells |= self._with_care(distinct, values, mixed)
        elif any(map(joined.__contains__, self._special)):
            cells |= {text: quoted(text) for text in filter(self._needs_quotes, distinct)}
        return map(cells.get, values, values) if cells else values

    def _with_care(self, distinct: set[str], values: Sequence[Any], mixed: bool) -> dict[Any, str]:
        guarded = set(filter(needs_guard, distinct)) if self._guards else set()
        if guarded:
            self._guarded += sum(map(guarded.__contains__, values))
        cells = {}
        for text in distinct:
            cell = "'" + text if text in guarded else text
            misleads = not cell or cell != cell.strip() or is_scalar(cell)
            cells[text] = quoted(cell) if mixed or misleads or self._needs_quotes(cell) else cell
        return cells

    def _literals(self, values: Sequence[Tree], kinds: set[type]) -> list[str]:
        """Numbers, booleans, arrays and objects are their JSON text."""
        if kinds.isdisjoint(CONTAINERS):
            # One call for the whole column.
            return json_lines([values], self._writer)[1:-1].replace("null", "").split(",")
        texts = json_lines(values, self._writer).replace('"', '""').split("\n")
        needs_quotes = self._needs_quotes
        return [
            f'"{text}"' if '"' in text or needs_quotes(text) else "" if text == "null" else text
            for text in texts
        ]


def _unknown_key(key: str, at: Trail) -> JsonError:
    if is_encodable(key):
        return JsonError(f"{_CHANGED}: the key {quote(key, 40)} is new", format_trail(at))
    return WriteError(f"the key {_SURROGATE}", format_trail((at, key)), hint=_AS_JSON)


def _by_key(
    values: Sequence[Tree], known: frozenset[str], may_be_other: bool
) -> Iterable[Sequence[Tree]]:
    """Return the members under each known key, and refuse a value that they do not cover."""
    # The usual case, in which every value is an object with just these keys.
    with suppress(TypeError, KeyError):
        if len(known) > 1 and sum(map(len, values)) == len(known) * len(values):
            return zip(*map(itemgetter(*known), values), strict=True)
    if not (may_be_other or set(map(type, values)) <= {dict, NoneType}):
        raise Unwritable
    objects = _objects(values)
    if not known.issuperset(chain.from_iterable(objects)):
        raise Unwritable
    return [_members(objects, key) for key in known]


def _members(objects: list[dict[str, Tree]], key: str) -> list[Tree]:
    return list(map(dict.get, objects, repeat(key)))


def _objects(values: Sequence[Tree]) -> list[dict[str, Tree]]:
    return [value if type(value) is dict else _NO_MEMBERS for value in values]


def _elements(value: Tree, at: Trail) -> list[tuple[Tree, Trail]]:
    if type(value) is not list:
        return [(value, at)]
    return [(element, (at, index)) for index, element in enumerate(value)]


def _explode(record: Tree, keys: Keys) -> Iterator[Tree]:
    """Yield a copy of the record for each element at the keys, and one if there is none."""
    holders, array = [], record
    for key in keys:
        holders.append((array, key))
        array = array.get(key) if type(array) is dict else None
    if type(array) is not list:
        yield record
        return
    holders.reverse()
    for row in array or (None,):
        for holder, key in holders:
            row = {**holder, key: row}
        yield row
