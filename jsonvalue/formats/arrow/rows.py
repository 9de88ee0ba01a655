"""The rows of a record batch as runs of JSON text."""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.decoder import ArrowDecoder, UnreadableValue
from jsonvalue.formats.arrow.text_plan import COPIED, object_of, text_column
from jsonvalue.formats.batch import RejectedRow
from jsonvalue.formats.runs import MAX_STEPS, Run, run_of, run_of_array, run_plan
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import trail_keys
from jsonvalue.speedups import ACCELERATED
from jsonvalue.value.navigate import walk_tree
from jsonvalue.value.tree import Tree
from jsonvalue.writing.orjson_gate import encode_plain_tree
from jsonvalue.writing.plan import write_plan

if TYPE_CHECKING or ACCELERATED:
    from jsonvalue.speedups._native import arrow_as_json

_as_stored = attrgetter("stored")


class RowEncoder:
    def __init__(self, fields: list[Any], options: ReaderOptions, wrapped: bool = False) -> None:
        """The fields have different names. If `wrapped`, a row is the value of the only one."""
        self._names, self._wrapped = [field.name for field in fields], wrapped
        self._decoder = ArrowDecoder(options)
        self._decoders = list(map(self._decoder.field_decoder, fields))
        self.notes = self._decoder.notes
        self._run_plan = run_plan(options)
        depth = options.max_depth + MAX_STEPS
        self._write_plan = write_plan(
            WriterOptions(non_finite="literal", default=_as_stored, max_depth=depth)
        )
        self._columns = list(map(text_column, fields)) if self._run_plan.indexes else []

    def runs(self, batch: Any) -> Iterator[tuple[int, Run | RejectedRow]]:
        """Yield runs of rows, and each row with a value that has no JSON form, by their places."""
        if self._columns and (text := self._accelerated(batch)):
            yield 0, run_of_array(text, batch.num_rows, self._run_plan)
            return
        before, start = self._decoder.unreadable_count, 0
        trees = self._trees(batch)
        texts = list(map(self._encode, trees))
        for row, tree in enumerate(trees if self._decoder.unreadable_count > before else ()):
            for value, at in walk_tree(tree, None):
                if type(value) is UnreadableValue:
                    if start < row:
                        yield start, run_of(texts[start:row], self._run_plan)
                    yield row, RejectedRow(row, tuple(trail_keys(at)), JsonError(value.reason))
                    start = row + 1
                    break
        if start < len(texts):
            yield start, run_of(texts[start:], self._run_plan)

    def text(self, row: Any) -> bytes:
        """Return a batch of one row, with any value that has no JSON form as it is stored."""
        return self._encode(self._trees(row)[0])

    def _trees(self, batch: Any) -> list[Tree]:
        columns = [decode(each) for decode, each in zip(self._decoders, batch.columns, strict=True)]
        if self._wrapped:
            return columns[0]
        rows = zip(*columns, strict=True) if columns else [()] * batch.num_rows
        return [dict(zip(self._names, row, strict=True)) for row in rows]

    def _encode(self, tree: Tree) -> bytes:
        if text := self._write_plan.encode(tree, 0):
            return text
        from jsonvalue.writing.stream_encoder import encode_slowly

        return encode_slowly(self._write_plan, tree, None, 0)

    def _accelerated(self, batch: Any) -> bytes | None:
        """The accelerator is given the text of each column whose type it does not know."""
        before, arrays = self._decoder.unreadable_count, batch.columns
        for number, column in enumerate(self._columns):
            if column is None:
                texts = list(map(self._encode, self._decoders[number](arrays[number])))
                arrays[number] = pa.array(texts, pa.large_binary())
        if self._decoder.unreadable_count > before:
            return None
        columns = [column or COPIED for column in self._columns]
        plan = columns[0] if self._wrapped else object_of(self._names, columns)
        rows = arrays[0] if self._wrapped else pa.StructArray.from_arrays(arrays, self._names)
        text = arrow_as_json(plan, rows.__arrow_c_array__()[1], encode_plain_tree)
        return None if text is NotImplemented else text
