"""Turning records into Arrow batches, column by column. What does not fit is refused."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from itertools import accumulate, chain, repeat
from types import NoneType
from typing import Any

from jsonvalue.errors import JsonError, ShapeError, WriteError
from jsonvalue.formats.arrow.columns import Column, Layout
from jsonvalue.formats.arrow.extra import pa
from jsonvalue.formats.arrow.leaves import cell, cell_writer, expectation, json_text, leaf_array
from jsonvalue.formats.csv.names import is_encodable
from jsonvalue.formats.rejecting import FROM_ALL_RECORDS
from jsonvalue.options import WriterOptions
from jsonvalue.path import Trail, format_trail, quote
from jsonvalue.value.tree import Tree, describe

# A sparse table takes memory for every cell, however short its records are.
MOST_CELLS = 4_000_000

_CONTAINERS: dict[str, type] = {"struct": dict, "map": dict, "list": list}
_CHANGED = "the input changed while it was being read"
# Our writer escapes no surrogate but a lone one.
_escapes_surrogate = re.compile(rb"(?<!\\)(?:\\\\)*\\ud[89a-f]", re.IGNORECASE).search


class Misfit(Exception):
    """Some record does not fit the columns. `Builder.flaw` says which, where and why."""


class Builder:
    def __init__(self, layout: Layout, options: WriterOptions, is_inferred: bool) -> None:
        self.schema = layout.schema()
        self._layout = layout
        self._type = layout.record.field().type
        self._most_rows = max(MOST_CELLS // sum(1 for _ in layout.record.walk()), 1)
        self._writer = cell_writer(options)
        self._hint = _CHANGED if is_inferred else FROM_ALL_RECORDS

    def batches(self, records: list[Tree]) -> Iterator[Any]:
        for start in range(0, len(records), self._most_rows):
            rows = records[start : start + self._most_rows]
            try:
                built = self._array(self._layout.record, self._type, rows)
            except (ValueError, OverflowError) as error:
                raise Misfit from error
            if built.null_count and not self._layout.wrapped:
                raise Misfit
            columns = [built] if self._layout.wrapped else built.flatten()
            yield pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def _array(self, column: Column, type_: Any, values: list[Tree]) -> Any:
        if column.kind == "json":
            return self._json_array(values)
        container = _CONTAINERS.get(column.kind)
        if container is None:
            return leaf_array(column, type_, values)
        kinds = set(map(type, values))
        if not kinds <= {container, NoneType}:
            raise Misfit
        mask = None
        if NoneType in kinds:
            mask = pa.array([value is None for value in values], pa.bool_())
            empty = container()
            values = [empty if value is None else value for value in values]
        if column.kind == "struct":
            fields = list(type_)
            children = self._fields(column, fields, values)
            return pa.StructArray.from_arrays(children, fields=fields, mask=mask)
        ends = array("i", accumulate(map(len, values), initial=0))
        offsets = pa.Array.from_buffers(pa.int32(), len(ends), [None, pa.py_buffer(ends)])
        inside = list(chain.from_iterable(values))
        if column.kind == "list":
            items = self._array(column.children[0], type_.value_type, inside)
            return pa.ListArray.from_arrays(offsets, items, type_, mask=mask)
        members = list(chain.from_iterable(map(dict.values, values)))
        items = self._array(column.children[0], type_.item_type, members)
        keys = pa.array(inside, pa.string())
        return pa.MapArray.from_arrays(offsets, keys, items, type_, mask=mask)

    def _fields(self, column: Column, fields: list[Any], objects: list[Tree]) -> list[Any]:
        keys = set(chain.from_iterable(objects))
        if not keys <= {child.name for child in column.children}:
            raise Misfit
        return [
            self._array(child, field.type, list(map(dict.get, objects, repeat(child.name))))
            if child.name in keys
            else pa.nulls(len(objects), field.type)
            for child, field in zip(column.children, fields, strict=True)
        ]

    def _json_array(self, values: list[Tree]) -> Any:
        texts = [None if value is None else json_text(value, self._writer) for value in values]
        joined = b"\n".join(filter(None, texts))
        if b"\\ud" in joined.lower() and _escapes_surrogate(joined):
            raise Misfit
        return pa.ExtensionArray.from_storage(pa.json_(), pa.array(texts, pa.string()))

    def flaw(self, record: Tree, at: Trail) -> JsonError | None:
        """Return the error for the first value of a record that does not fit, if there is one."""
        if record is None and not self._layout.wrapped:
            return ShapeError("an object", "null", format_trail(at), hint=self._hint)
        return next(self._flaws(self._layout.record, record, at), None)

    def _flaws(self, column: Column, value: Tree, at: Trail) -> Iterator[JsonError]:
        if value is None:
            return
        if column.kind == "json" or type(value) is str:
            yield from _surrogates(value, at)
        if column.kind == "json":
            try:
                json_text(value, self._writer)
            except JsonError as error:
                error.path = format_trail(at) + error.path[1:]
                yield error
        elif type(value) is _CONTAINERS.get(column.kind):
            yield from self._flaws_inside(column, value, at)
        else:
            try:
                cell(column, value)
            except ValueError:
                found = describe(value)
                yield ShapeError(expectation(column), found, format_trail(at), hint=self._hint)

    def _flaws_inside(self, column: Column, value: Tree, at: Trail) -> Iterator[JsonError]:
        fields = {child.name: child for child in column.children}
        members: Any = value.items() if type(value) is dict else enumerate(value)
        for key, item in members:
            yield from _surrogates(key, (at, key))
            child = fields.get(key) if column.kind == "struct" else column.children[0]
            if child is None:
                found, path = f"the key {quote(key, 40)}", format_trail((at, key))
                yield ShapeError("only known keys", found, path, hint=self._hint)
            else:
                yield from self._flaws(child, item, (at, key))


def _surrogates(tree: Tree, at: Trail) -> Iterator[JsonError]:
    pending = [(tree, at)]
    while pending:
        value, at = pending.pop()
        if type(value) is dict:
            for key, item in reversed(value.items()):
                pending += [(item, (at, key)), (key, (at, key))]
        elif type(value) is list:
            pending += [(value[index], (at, index)) for index in reversed(range(len(value)))]
        elif type(value) is str and not is_encodable(value):
            reason = "the text has a lone surrogate, which Parquet and Arrow cannot hold"
            yield WriteError(reason, format_trail(at), hint="JSON can, as an escape")
