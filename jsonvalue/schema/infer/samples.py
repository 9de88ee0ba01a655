"""Reads the user's samples into evidence, streaming those that are files or other sources."""

from __future__ import annotations

import dataclasses
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import NamedTuple, cast

from jsonvalue.errors import JsonError
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.sources import Source, SourceReader, is_source
from jsonvalue.options import ReaderOptions
from jsonvalue.path import WILDCARD, JsonPath, PointerKey, Step, format_path, is_index, parse_path
from jsonvalue.reading.batches import Batch, IndexedBatch
from jsonvalue.reading.plan import read_plan
from jsonvalue.reading.record_push import RecordPushReader
from jsonvalue.reading.sinks import IndexSink, TreeSink
from jsonvalue.schema import naming
from jsonvalue.schema.hints import Hints
from jsonvalue.schema.infer.evidence import Evidence
from jsonvalue.schema.infer.sample_folders import is_inline_json, with_folders_listed
from jsonvalue.schema.infer.stats import MAX_TUPLE_LENGTH
from jsonvalue.schema.infer.streaming import SampleSink, add_members, add_samples, short_array
from jsonvalue.value.from_python import tree_from_python
from jsonvalue.value.navigate import select, steps_in
from jsonvalue.value.tree import Tree, Wrapper

# A root array is kept as the sample up to about this much text.
_KEPT_BYTES = 4 * 1024 * 1024
_LARGE_FILE_BYTES = 8 * 1024 * 1024
# What a compressed file is taken to grow by.
COMPRESSION_RATIO = 8


@dataclass(frozen=True)
class Samples:
    """What was read of the samples of one root.

    `first` is the first sample or record. It is incomplete, having been too large to keep, unless
    `first_is_whole`. `reader` holds the options that the samples were read with.
    """

    is_records: bool
    first_source: object
    first: Tree
    first_is_whole: bool
    reader: ReaderOptions
    evidence: Evidence


class _SampleStart(NamedTuple):
    """The leading records of one sample, whether they are all, and whether it is an array."""

    leading: list[Tree]
    whole: bool
    is_array: bool


def read_samples(
    samples: Sequence[object],
    at: JsonPath | None,
    sample_is_list: bool,
    hints: Hints | None,
    reader: ReaderOptions | None,
) -> Samples:
    """Read sources, folders of them, inline text, nodes or plain data."""
    if not samples:
        raise TypeError("at least one sample is needed")
    samples = with_folders_listed(samples)
    if not isinstance(reader, ReaderOptions | None):
        raise TypeError(f"reader must be a ReaderOptions, not {type(reader).__name__}")
    reader = reader or ReaderOptions()
    collector = SampleCollector(hints, at is not None or sample_is_list)
    exact = reader_for_hints(reader, collector.values)
    with naming_errors("sample 1" if len(samples) > 1 else None):
        first = first_nonempty = _add_sample(collector, samples[0], at, exact, may_stream=True)
    for number, sample in enumerate(samples[1:], 2):
        with naming_errors(f"sample {number}"):
            # Only the first sample can be read again.
            may_stream = bool(first_nonempty.leading)
            start = _add_sample(collector, sample, at, exact, may_stream=may_stream)
        first_nonempty = first_nonempty if first_nonempty.leading else start
    evidence = collector.finish(at)
    if first.is_array and not collector.is_records:
        return Samples(False, samples[0], first.leading, first.whole, exact, evidence)
    record = first_nonempty.leading[0]
    whole = type(record) is not Evidence
    return Samples(collector.is_records, samples[0], record, whole, exact, evidence)


def reader_for_hints(reader: ReaderOptions, evidence: Evidence) -> ReaderOptions:
    """Return options that parse numbers as Decimals, if any hint asks for a Decimal."""
    if any("decimal" in hint.words for hint in evidence.hints):
        return dataclasses.replace(reader, numbers="decimal")
    return reader


def is_sample_source(data: object) -> bool:
    """Say whether a sample is a source. A view with a field called `read` is not a file."""
    return not isinstance(data, Wrapper) and is_source(data)


def record_class_name(at: JsonPath | None) -> str | None:
    """Return the class name for the records at a path: `$.orders` gives Order."""
    keys = [step for step in parse_path(at or ()) if isinstance(step, str)]
    keys = [key for key in keys if not (type(key) is PointerKey and is_index(key))]
    name = naming.pascal_case(naming.singular(keys[-1])) if keys else ""
    return name if naming.is_class_name(name) else None


@contextmanager
def naming_errors(place: str | None) -> Iterator[None]:
    """Put a place, such as "sample 2", before the reason of any error."""
    try:
        yield
    except JsonError as error:
        if place is not None:
            error.reason = f"{place}: {error.reason}"
        raise


def _add_sample(
    collector: SampleCollector,
    sample: object,
    at: JsonPath | None,
    reader: ReaderOptions,
    *,
    may_stream: bool,
) -> _SampleStart:
    if is_inline_json(sample):
        sample = io.StringIO(cast(str, sample))
    if is_sample_source(sample):
        keep = 0 if collector.is_records else _KEPT_BYTES // reader.buffer_size
        plan, chunks = read_plan(reader), SourceReader(cast(Source, sample), reader)
        sink: TreeSink = IndexSink(plan) if plan.indexes else TreeSink(plan)
        if may_stream and is_large_file(sample):
            sink = SampleSink(plan, collector.values.hints)
        records = RecordPushReader(sink, chunks.info(), at)
        with closing(records.read_source(chunks)) as batches:
            leading, whole = collector.read(batches, lambda: records.top_level, keep)
        return _SampleStart(leading, whole, records.top_level == "array")
    tree = tree_from_python(sample)
    if collector.is_records:
        found = _records_at(tree, parse_path(at or ()))
        collector.values.add(found)
        return _SampleStart(found, True, False)
    is_array = type(tree) is list
    (collector.arrays if is_array else collector.values).add([tree])
    return _SampleStart(tree if is_array else [tree], True, is_array)


def _records_at(tree: Tree, steps: tuple[Step, ...]) -> list[Tree]:
    """Find in a tree the records that a reader would find in its text."""
    steps = steps_in(tree, steps)
    found = select(tree, steps, None, must_match=True)
    if steps and steps[-1] is WILDCARD:
        return [value for value, _ in found]
    return [item for value, _ in found for item in (value if type(value) is list else [value])]


class SampleCollector:
    """Collects evidence from several inputs. It can be pickled and merged.

    A root array is one sample, unless any input turns out to be a stream of records: then each
    element is. Root arrays are therefore kept apart, in `arrays`, until `finish`.
    """

    def __init__(self, hints: Hints | None, is_records: bool) -> None:
        self.is_records = is_records
        # Whether any input's records are the elements of an array.
        self.met_array = False
        self.values = Evidence(hints)
        self.arrays = Evidence(hints)
        self._hints = hints

    def read(
        self, batches: Iterable[Batch | IndexedBatch], layout: Callable[[], str], keep: int = 0
    ) -> tuple[list[Tree], bool]:
        """Add one input. Return its leading records, and whether those are all of them.

        For a root array, `keep` batches are returned. `layout` need only be right after the last
        batch.
        """
        leading: list[Tree] = []
        streamed = None
        for number, batch in enumerate(batches):
            if streamed is not None:
                add_samples(streamed, batch)
                continue
            leading += batch.run.trees() if isinstance(batch, IndexedBatch) else batch.values
            # Do not stream a short array, since it may be a tuple.
            if len(leading) > MAX_TUPLE_LENGTH and (number >= keep or layout() != "array"):
                streamed = Evidence(self._hints)
                add_members(streamed, leading)
        self.is_records = self.is_records or layout() == "values"
        is_array = layout() == "array" and not self.is_records
        are_trees = Evidence not in map(type, leading)
        if streamed is None and not is_array:
            add_members(self.values, leading)
        elif streamed is None and are_trees:
            self.arrays.add([leading])
        elif streamed is None:
            self.arrays.merge(short_array(self.arrays.hints, leading))
        elif is_array:
            self.arrays.merge(streamed.as_array())
        elif self.values.count:
            self.values.merge(streamed)
        else:
            self.values = streamed
        return leading, streamed is None and are_trees

    def merge(self, other: SampleCollector) -> None:
        self.is_records = self.is_records or other.is_records
        self.met_array = self.met_array or other.met_array
        self.values.merge(other.values)
        self.arrays.merge(other.arrays)

    def finish(self, at: JsonPath | None) -> Evidence:
        evidence = self.values
        evidence.merge(self.arrays.elements() if self.is_records else self.arrays)
        if not evidence.count:
            path = format_path(parse_path(at or ()))
            raise JsonError("the sample has no records to infer from", path)
        return evidence


def is_large_file(source: object) -> bool:
    """Say whether a source is a file that can be read again, and is too large to hold."""
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return False
    size = os.path.getsize(source)
    # On some systems, reopening /dev/stdin or /dev/fd/N shares the original's position.
    if size * COMPRESSION_RATIO < _LARGE_FILE_BYTES or os.path.abspath(source).startswith("/dev/"):
        return False
    with open(source, "rb") as file:
        return size >= _LARGE_FILE_BYTES or is_compressed(file.read(16))
