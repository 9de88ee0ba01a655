"""Reads the user's samples into evidence, streaming those that are files or other sources.

A large file that is one object around one long array is streamed too. No path is given for that
array, so `find_large_array` looks at where the parser is after the first megabytes.
"""

from __future__ import annotations

import dataclasses
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple, cast

from jsonvalue.errors import JsonError, LimitError
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.raw_errors import TransportError
from jsonvalue.io.sources import Source, SourceReader, is_source
from jsonvalue.options import ReaderOptions
from jsonvalue.path import WILDCARD, JsonPath, Step, format_path, parse_path
from jsonvalue.reading.batches import Batch
from jsonvalue.reading.plan import read_plan
from jsonvalue.reading.record_push import RecordPushReader
from jsonvalue.reading.records import Batches
from jsonvalue.reading.sinks import TreeSink
from jsonvalue.schema import naming
from jsonvalue.schema.hints import Hints
from jsonvalue.schema.infer.evidence import Evidence
from jsonvalue.schema.infer.sample_folders import is_inline_json, with_folders_listed
from jsonvalue.schema.infer.stats import MAX_TUPLE_LENGTH
from jsonvalue.value.from_python import tree_from_python
from jsonvalue.value.navigate import select
from jsonvalue.value.tree import Tree, Wrapper

# A root array is kept as the sample up to about this much text.
_KEPT_BYTES = 4 * 1024 * 1024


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


# A document that was streamed, of which nothing is kept.
_NOT_KEPT = _SampleStart([None], False, False)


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
    with _numbering_errors(samples, 0):
        first = first_nonempty = _add_sample(collector, samples[0], at, exact, may_stream=True)
    for index in range(1, len(samples)):
        with _numbering_errors(samples, index):
            # Only the first sample can be read again.
            start = _add_sample(
                collector, samples[index], at, exact, may_stream=bool(first_nonempty.leading)
            )
        first_nonempty = first_nonempty if first_nonempty.leading else start
    evidence = collector.finish(at)
    if first.is_array and not collector.is_records:
        return Samples(False, samples[0], first.leading, first.whole, exact, evidence)
    whole = first_nonempty is not _NOT_KEPT
    return Samples(
        collector.is_records, samples[0], first_nonempty.leading[0], whole, exact, evidence
    )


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
    name = naming.pascal_case(naming.singular(keys[-1])) if keys else ""
    return name if naming.is_class_name(name) else None


@contextmanager
def _numbering_errors(samples: Sequence[object], index: int) -> Iterator[None]:
    """Put the sample's number in any error, if there are several samples."""
    try:
        yield
    except JsonError as error:
        if len(samples) > 1:
            error.reason = f"sample {index + 1}: {error.reason}"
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
        if may_stream and collector.read_large_document(cast(Source, sample), reader):
            return _NOT_KEPT
        keep = 0 if collector.is_records else _KEPT_BYTES // reader.buffer_size
        with closing(Batches(cast(Source, sample), at, reader)) as batches:
            leading, whole = collector.read(batches, lambda: batches.top_level, keep)
            return _SampleStart(leading, whole, batches.top_level == "array")
    tree = tree_from_python(sample)
    if collector.is_records:
        records = _records_at(tree, parse_path(at or ()))
        collector.values.add(records)
        return _SampleStart(records, True, False)
    is_array = type(tree) is list
    (collector.arrays if is_array else collector.values).add([tree])
    return _SampleStart(tree if is_array else [tree], True, is_array)


def _records_at(tree: Tree, steps: tuple[Step, ...]) -> list[Tree]:
    """Find in a tree the records that a reader would find in its text."""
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
        self.values = Evidence(hints)
        self.arrays = Evidence(hints)
        self._hints = hints

    def read(
        self, batches: Iterable[Batch], layout: Callable[[], str], keep: int = 0
    ) -> tuple[list[Tree], bool]:
        """Add one input. Return its leading records, and whether those are all of them.

        For a root array, `keep` batches are returned. `layout` need only be right after the last
        batch.
        """
        leading: list[Tree] = []
        streamed = None
        for number, batch in enumerate(batches):
            if streamed is not None:
                streamed.add(batch.values)
                continue
            leading += batch.values
            # Do not stream a short array, since it may be a tuple.
            if len(leading) > MAX_TUPLE_LENGTH and (number >= keep or layout() != "array"):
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

    def read_large_document(
        self, source: Source, reader: ReaderOptions, on_progress: OnProgress = None
    ) -> bool:
        """Stream a large object around one long array as a sample. Return False for any other."""
        keys = None if self.is_records else find_large_array(source, reader)
        if keys is None:
            return False
        sample, elements = Evidence(self._hints), Evidence(self._hints)
        document = stream_large_array(
            source, keys, reader, lambda b: elements.add(b.values), on_progress
        )
        # A short array may be a tuple.
        if document is None or elements.count <= MAX_TUPLE_LENGTH:
            return False
        sample.add([document])
        if not sample.fill_array(keys, elements):
            return False
        self.values.merge(sample)
        return True

    def merge(self, other: SampleCollector) -> None:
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


KeyPath = tuple[str, ...]
OnProgress = Callable[[int], object] | None

_LARGE_FILE_BYTES = 8 * 1024 * 1024
_HEAD_BYTES = 2 * 1024 * 1024
_COMPRESSION_RATIO = 8


def find_large_array(source: Source, reader: ReaderOptions) -> KeyPath | None:
    """Return the keys of the long array, if the source is a large file that is mostly that."""
    if reader.framing != "auto" or reader.duplicate_keys != "last":
        return None
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return None
    size = os.path.getsize(source)
    # On some systems, reopening /dev/stdin or /dev/fd/N shares the original's position.
    if size * _COMPRESSION_RATIO < _LARGE_FILE_BYTES or os.path.abspath(source).startswith("/dev/"):
        return None
    with open(source, "rb") as file:
        ratio = _COMPRESSION_RATIO if is_compressed(file.read(16)) else 1
    if size * ratio < _LARGE_FILE_BYTES:
        return None
    steps = parse_path(_path_after(source, reader, _HEAD_BYTES // ratio))
    keys = cast(KeyPath, tuple(takewhile(lambda step: isinstance(step, str), steps)))
    return keys if 0 < len(keys) < len(steps) else None


def _path_after(source: Source, reader: ReaderOptions, size: int) -> str:
    """Return the parser's path after `size` bytes, or `$` if a whole record came before that."""
    file = SourceReader(source, reader)
    head = RecordPushReader(TreeSink(read_plan(reader)), file.info())
    try:
        with file.opened() as chunks:
            for chunk in chunks:
                if any(head.feed(chunk)):
                    break
                size -= len(chunk)
                if size <= 0:
                    any(head.abort(TransportError("the head ends")))
                    break
    except JsonError as stop:
        return stop.path
    return "$"


def stream_large_array(
    source: Source,
    keys: KeyPath,
    reader: ReaderOptions,
    take: Callable[[Batch], object],
    on_progress: OnProgress,
) -> Tree | None:
    """Pass the array's elements to `take`, and return the document with that array empty.

    Return None if the rest of the document is large too, or if the keys match more than one array.
    """
    before: list[str] | None = None
    count = 0
    with closing(Batches(source, keys, reader, on_progress=on_progress)) as batches:
        for batch in batches:
            if cast(Any, next(batch.trails()))[1] != count:
                return None
            if before is None:
                if (found := _envelope_and_parent(batches, keys)) is None:
                    return None
                before = list(found[1])
            count += len(batch.values)
            take(batch)
        found = _envelope_and_parent(batches, keys)
        if before is None or found is None or batches.top_level != "document":
            return None
    document, parent = found
    if list(parent)[: len(before)] != before or keys[-1] in parent:
        return None
    # Put the array back at its position among the keys, which sets the order of the fields.
    after = {key: parent.pop(key) for key in list(parent)[len(before) :]}
    parent |= {keys[-1]: [], **after}
    return document


def _envelope_and_parent(batches: Batches, keys: KeyPath) -> tuple[Tree, dict[str, Tree]] | None:
    """Return the document read so far without the array, and the array's parent object."""
    try:
        document = parent = batches.reader.selector.envelope.snapshot()
    except LimitError:
        return None
    for key in keys[:-1]:
        parent = parent.get(key) if type(parent) is dict else None
    return (document, parent) if type(parent) is dict else None
