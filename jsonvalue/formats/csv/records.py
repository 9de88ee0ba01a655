"""The second pass over a file, which writes each row as the JSON text of a record."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import LimitError
from jsonvalue.formats.csv.body import Block
from jsonvalue.formats.csv.cells import ColumnType, cell_reader
from jsonvalue.formats.csv.column_types import Column
from jsonvalue.formats.csv.conventions import Keys
from jsonvalue.formats.csv.rows import Row
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.raw_errors import RawError
from jsonvalue.writing.layout import encode_string

_CELLS_REMEMBERED = 256
# In the place of a column: nothing; the start and the end of an object that is null if all of its
# cells are. csv_blocks.c has the same numbers.
_NOTHING, _OPEN, _CLOSE = -1, -2, -3


class _Part(NamedTuple):
    """A record's template is a flat list of these: some fixed text, and then a cell's JSON."""

    text: bytes
    column: int = _NOTHING
    type: ColumnType = ColumnType()
    read: Callable[[str], bytes] | None = None


def too_deep(what: str, index: int) -> RawError:
    hint = Advice("raise ", Option("max_depth"), " to read it")
    return RawError(what, index, hint=hint, kind=LimitError)


class RecordTemplate:
    def __init__(
        self, columns: Mapping[Keys, Column], nulls: frozenset[str], settings: ReadSettings
    ) -> None:
        # Columns of one type share a reader, since a table may have many thousands.
        @cache
        def reader(type_: ColumnType, depth: int) -> Callable[[str], bytes]:
            read = cell_reader(type_, nulls, settings.options.max_depth - depth, settings)
            return lru_cache(_CELLS_REMEMBERED)(read)

        self._parts = tuple(_parts(columns, reader))
        self._max_cell_depth = settings.options.max_depth - max(map(len, columns), default=0)

    def filled(self, row: Block | Row) -> Block | Row:
        """Turn a good row into a block of one record, unless a cell of it is nested too deeply."""
        if isinstance(row, Block) or row.error:
            return row
        texts: list[bytes] = []
        # For each open object that may be null: its place in `texts`, and the values before it.
        opened: list[tuple[int, int]] = []
        values = 0
        for text, column, _, read in self._parts:
            texts.append(text)
            if read:
                if not (value := read(row.cells[column])):
                    error = too_deep("a cell is nested too deeply", row.cell_index(column))
                    return row._replace(error=error)
                texts.append(value)
                values += value != b"null"
            elif column == _OPEN:
                opened.append((len(texts), values))
            elif column == _CLOSE:
                start, values_before = opened.pop()
                if values == values_before:
                    texts[start:] = [b"null"]
        return Block(row.data, 1, b"".join(texts))

    def fill_block(self, block: tuple[Any, ...]) -> tuple[int, int, int, bytes]:
        """Have the accelerator do the same for many rows, with commas between them."""
        from jsonvalue.speedups._native import csv_as_json

        return csv_as_json(block, self._parts, self._max_cell_depth)


def _parts(
    columns: Mapping[Keys, Column], reader: Callable[[ColumnType, int], Callable[[str], bytes]]
) -> Iterator[_Part]:
    root: dict[str, Any] = {}
    for keys, column in columns.items():
        members = root
        for key in keys[:-1]:
            members = members.setdefault(key, {})
        members[keys[-1]] = column
    # If some rows fill an object, a row that leaves it empty most likely had null.
    filled = [keys for keys, column in columns.items() if column.is_filled]
    nullable = {keys[:depth] for keys in filled for depth in range(1, len(keys))}

    # Not by recursion, since a name may have a thousand parts.
    pending: list[tuple[Keys, Iterator[tuple[str, Any]]]] = [((), iter(root.items()))]
    is_first = True
    while pending:
        path, rest = pending[-1]
        if (found := next(rest, None)) is None:
            pending.pop()
            yield _Part(b"{}" if is_first else b"}", _CLOSE if path in nullable else _NOTHING)
            continue
        key, member = found
        keys, label = (*path, key), (b"{" if is_first else b",") + encode_string(key) + b":"
        if is_first := not isinstance(member, Column):
            yield _Part(label, _OPEN if keys in nullable else _NOTHING)
            pending.append((keys, iter(member.items())))
        else:
            yield _Part(label, member.number, member.type, reader(member.type, len(keys)))
