"""Gathering evidence from several inputs, before it is known what counts as a sample."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from jsonvalue.errors import JsonError
from jsonvalue.io.sources import Source
from jsonvalue.options import ReaderOptions
from jsonvalue.path import JsonPath, format_path, parse_path
from jsonvalue.reading.batches import Batch
from jsonvalue.schema.bulk import Watch, find_bulk, read_around
from jsonvalue.schema.evidence import Evidence
from jsonvalue.schema.hints import Hints
from jsonvalue.schema.places import MAX_TUPLE
from jsonvalue.value.tree import Tree


class Gathered:
    """A root array is one sample, unless some input makes this a matter of records. Picklable."""

    def __init__(self, hints: Hints | None, is_records: bool) -> None:
        self.is_records = is_records
        self.values = Evidence(hints)
        self.arrays = Evidence(hints)
        self._hints = hints

    def read(
        self, batches: Iterable[Batch], layout: Callable[[], str], keep: int = 0
    ) -> tuple[list[Tree], bool]:
        """Take one input. Return its leading records, and whether those are all.

        Of a root array, `keep` batches are returned. `layout` need not be right until the end.
        """
        leading: list[Tree] = []
        streamed = None
        for number, batch in enumerate(batches):
            if streamed is not None:
                streamed.add(batch.values)
                continue
            leading += batch.values
            # A short array waits, since it may be a tuple.
            if len(leading) > MAX_TUPLE and (number >= keep or layout() != "array"):
                streamed = Evidence(self._hints)
                streamed.add(leading)
        self.is_records = self.is_records or layout() == "values"
        is_array = layout() == "array" and not self.is_records
        if streamed is None:
            (self.arrays if is_array else self.values).add([leading] if is_array else leading)
        elif is_array:
            self.arrays.merge(streamed.as_array())
        elif self.values.count:
            self.values.merge(streamed)
        else:
            self.values = streamed
        return leading, streamed is None

    def read_bulk(self, source: Source, reader: ReaderOptions, watch: Watch = None) -> bool:
        """Take a large object around one long array as a sample, or say that this is not one."""
        keys = None if self.is_records else find_bulk(source, reader)
        if keys is None:
            return False
        sample, elements = Evidence(self._hints), Evidence(self._hints)
        document = read_around(source, keys, reader, lambda b: elements.add(b.values), watch)
        # A short array may be a tuple.
        if document is None or elements.count <= MAX_TUPLE:
            return False
        sample.add([document])
        if not sample.fill(keys, elements):
            return False
        self.values.merge(sample)
        return True

    def merge(self, other: Gathered) -> None:
        self.is_records = self.is_records or other.is_records
        self.values.merge(other.values)
        self.arrays.merge(other.arrays)

    def finish(self, at: JsonPath | None) -> Evidence:
        evidence = self.values
        evidence.merge(self.arrays.elements() if self.is_records else self.arrays)
        if not evidence.count:
            path = format_path(parse_path(at or ()))
            raise JsonError("the sample has no records to infer from", path)
        return evidence
