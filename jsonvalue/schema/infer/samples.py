"""From the samples that a user names to a schema, streaming over those that are sources."""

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
from jsonvalue.schema.infer.inference import Optional, check_options, infer_schema
from jsonvalue.schema.infer.stats import MAX_TUPLE
from jsonvalue.schema.model import Schema
from jsonvalue.value.from_python import tree_from_python
from jsonvalue.value.navigate import select
from jsonvalue.value.tree import Tree, Wrapper

# A root array is kept as the sample up to about this much text.
_KEPT_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True)
class Sampled:
    """`first` is the first sample or record. Unless `first_is_whole`, it was too large to keep."""

    schema: Schema
    is_records: bool
    first: Tree
    first_is_whole: bool
    reader: ReaderOptions
    evidence: Evidence


class _Taken(NamedTuple):
    leading: list[Tree]
    whole: bool
    is_array: bool


# A document that was streamed, of which nothing is kept.
_BULK = _Taken([None], False, False)


def sample_schema(
    samples: Sequence[object],
    *,
    at: JsonPath | None = None,
    sample_is_list: bool = False,
    root_name: str | None = None,
    hints: Hints | None = None,
    infer_formats: bool = True,
    optional: Optional = "inferred",
    reader: ReaderOptions | None = None,
) -> Sampled:
    """Infer from samples: sources, inline text, nodes or plain data."""
    if not samples:
        raise TypeError("at least one sample is needed")
    check_options(root_name, optional)
    if not isinstance(reader, ReaderOptions | None):
        raise TypeError(f"reader must be a ReaderOptions, not {type(reader).__name__}")
    reader = reader or ReaderOptions()
    gathered = SampleCollector(hints, at is not None or sample_is_list)
    exact = reader_for_hints(reader, gathered.values)
    with _naming(samples, 0):
        first = filled = _take(gathered, samples[0], at, exact, may_drop=True)
    for index in range(1, len(samples)):
        with _naming(samples, index):
            # Only the first sample can be read again.
            taken = _take(gathered, samples[index], at, exact, may_drop=bool(filled.leading))
        filled = filled if filled.leading else taken
    evidence = gathered.finish(at)
    schema = infer_schema(
        evidence,
        root_name=root_name or record_class_name(at),
        infer_formats=infer_formats,
        optional=optional,
        numbers=reader.numbers,
    )
    if first.is_array and not gathered.is_records:
        return Sampled(schema, False, first.leading, first.whole, exact, evidence)
    whole = filled is not _BULK
    return Sampled(schema, gathered.is_records, filled.leading[0], whole, exact, evidence)


def reader_for_hints(reader: ReaderOptions, evidence: Evidence) -> ReaderOptions:
    """A Decimal hint needs a reader that never goes through a float."""
    if any("decimal" in hint.words for hint in evidence.hints):
        return dataclasses.replace(reader, numbers="decimal")
    return reader


def is_read(data: object) -> bool:
    """Tell a source from a value. A view may have a field called `read`, as a file has a method."""
    return not isinstance(data, Wrapper) and is_source(data)


def record_class_name(at: JsonPath | None) -> str | None:
    """The records at `$.orders` are of the class Order."""
    keys = [step for step in parse_path(at or ()) if isinstance(step, str)]
    name = naming.pascal(naming.singular(keys[-1])) if keys else ""
    return name if naming.is_class_name(name) else None


@contextmanager
def _naming(samples: Sequence[object], index: int) -> Iterator[None]:
    try:
        yield
    except JsonError as error:
        if len(samples) > 1:
            error.reason = f"sample {index + 1}: {error.reason}"
        raise


def _take(
    gathered: SampleCollector,
    sample: object,
    at: JsonPath | None,
    reader: ReaderOptions,
    *,
    may_drop: bool,
) -> _Taken:
    if isinstance(sample, str) and sample.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
        sample = io.StringIO(sample)
    if is_read(sample):
        if may_drop and gathered.read_large_document(cast(Source, sample), reader):
            return _BULK
        keep = 0 if gathered.is_records else _KEPT_BYTES // reader.buffer_size
        with closing(Batches(cast(Source, sample), at, reader)) as batches:
            leading, whole = gathered.read(batches, lambda: batches.layout, keep)
            return _Taken(leading, whole, batches.layout == "array")
    tree = tree_from_python(sample)
    if gathered.is_records:
        records = _records_at(tree, parse_path(at or ()))
        gathered.values.add(records)
        return _Taken(records, True, False)
    is_array = type(tree) is list
    (gathered.arrays if is_array else gathered.values).add([tree])
    return _Taken(tree if is_array else [tree], True, is_array)


def _records_at(tree: Tree, steps: tuple[Step, ...]) -> list[Tree]:
    """Find in a tree the records that a reader would find in its text."""
    found = select(tree, steps, None, must_match=True)
    if steps and steps[-1] is WILDCARD:
        return [value for value, _ in found]
    return [item for value, _ in found for item in (value if type(value) is list else [value])]


class SampleCollector:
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

    def read_large_document(
        self, source: Source, reader: ReaderOptions, watch: Watch = None
    ) -> bool:
        """Take a large object around one long array as a sample, or say that this is not one."""
        keys = None if self.is_records else find_large_array(source, reader)
        if keys is None:
            return False
        sample, elements = Evidence(self._hints), Evidence(self._hints)
        document = stream_large_array(source, keys, reader, lambda b: elements.add(b.values), watch)
        # A short array may be a tuple.
        if document is None or elements.count <= MAX_TUPLE:
            return False
        sample.add([document])
        if not sample.fill(keys, elements):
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


Keys = tuple[str, ...]
Watch = Callable[[int], object] | None

_LARGE = 8 * 1024 * 1024
_HEAD = 2 * 1024 * 1024
_COMPRESSION_RATIO = 8


def find_large_array(source: Source, reader: ReaderOptions) -> Keys | None:
    """Return the keys that lead to the long array, if the source is such a file."""
    if reader.framing != "auto" or reader.duplicate_keys != "last":
        return None
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return None
    size = os.path.getsize(source)
    # On some systems, to open a descriptor's name again is to share its position.
    if size * _COMPRESSION_RATIO < _LARGE or os.path.abspath(source).startswith("/dev/"):
        return None
    with open(source, "rb") as file:
        ratio = _COMPRESSION_RATIO if is_compressed(file.read(16)) else 1
    if size * ratio < _LARGE:
        return None
    steps = parse_path(_path_after(source, reader, _HEAD // ratio))
    keys = cast(Keys, tuple(takewhile(lambda step: isinstance(step, str), steps)))
    return keys if 0 < len(keys) < len(steps) else None


def _path_after(source: Source, reader: ReaderOptions, size: int) -> str:
    """Return where the reader stands after so many bytes, or `$` once it has a whole record."""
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
    source: Source, keys: Keys, reader: ReaderOptions, take: Callable[[Batch], object], watch: Watch
) -> Tree | None:
    """Hand the array's elements to `take`, and return the document with that array empty.

    Return None if the rest is large too, or the keys lead to more than this array.
    """
    before: list[str] | None = None
    count = 0
    with closing(Batches(source, keys, reader, on_progress=watch)) as batches:
        for batch in batches:
            if cast(Any, next(batch.trails()))[1] != count:
                return None
            if before is None:
                if (found := _holder(batches, keys)) is None:
                    return None
                before = list(found[1])
            count += len(batch.values)
            take(batch)
        found = _holder(batches, keys)
        if before is None or found is None or batches.layout != "document":
            return None
    document, holder = found
    if list(holder)[: len(before)] != before or keys[-1] in holder:
        return None
    # The array goes back to its place, which is its field's place in a class.
    after = {key: holder.pop(key) for key in list(holder)[len(before) :]}
    holder |= {keys[-1]: [], **after}
    return document


def _holder(batches: Batches, keys: Keys) -> tuple[Tree, dict[str, Tree]] | None:
    """Return what has been read around the array, and the object in it that held the array."""
    try:
        document = holder = batches.reader.selector.envelope.snapshot()
    except LimitError:
        return None
    for key in keys[:-1]:
        holder = holder.get(key) if type(holder) is dict else None
    return (document, holder) if type(holder) is dict else None
