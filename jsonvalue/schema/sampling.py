"""From the samples that a user names to a schema, streaming over those that are sources."""

from __future__ import annotations

import dataclasses
import io
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import NamedTuple, cast

from jsonvalue.errors import JsonError
from jsonvalue.io.sources import Source, is_source
from jsonvalue.options import ReaderOptions
from jsonvalue.path import WILDCARD, JsonPath, Step, parse_path
from jsonvalue.reading.records import Batches
from jsonvalue.schema import naming
from jsonvalue.schema.evidence import Evidence
from jsonvalue.schema.gathering import Gathered
from jsonvalue.schema.hints import Hints
from jsonvalue.schema.inference import Optional, check_options, infer_schema
from jsonvalue.schema.model import Schema
from jsonvalue.value.from_python import tree_from_python
from jsonvalue.value.navigate import select, step_error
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
    gathered = Gathered(hints, at is not None or sample_is_list)
    exact = exact_reader(reader, gathered.values)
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
        root_name=root_name or record_name(at),
        infer_formats=infer_formats,
        optional=optional,
        numbers=reader.numbers,
    )
    if first.is_array and not gathered.is_records:
        return Sampled(schema, False, first.leading, first.whole, exact, evidence)
    whole = filled is not _BULK
    return Sampled(schema, gathered.is_records, filled.leading[0], whole, exact, evidence)


def exact_reader(reader: ReaderOptions, evidence: Evidence) -> ReaderOptions:
    """A Decimal hint needs a reader that never goes through a float."""
    if any("decimal" in hint.words for hint in evidence.hints):
        return dataclasses.replace(reader, numbers="decimal")
    return reader


def is_read(data: object) -> bool:
    """Tell a source from a value. A view may have a field called `read`, as a file has a method."""
    return not isinstance(data, Wrapper) and is_source(data)


def record_name(at: JsonPath | None) -> str | None:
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
    gathered: Gathered,
    sample: object,
    at: JsonPath | None,
    reader: ReaderOptions,
    *,
    may_drop: bool,
) -> _Taken:
    if isinstance(sample, str) and sample.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
        sample = io.StringIO(sample)
    if is_read(sample):
        if may_drop and gathered.read_bulk(cast(Source, sample), reader):
            return _BULK
        keep = 0 if gathered.is_records else _KEPT_BYTES // reader.buffer_size
        with closing(Batches(cast(Source, sample), at, reader)) as batches:
            leading, whole = gathered.read(batches, lambda: batches.layout, keep)
            return _Taken(leading, whole, batches.layout == "array")
    tree = tree_from_python(sample)
    if gathered.is_records:
        records = _records(tree, parse_path(at or ()))
        gathered.values.add(records)
        return _Taken(records, True, False)
    is_array = type(tree) is list
    (gathered.arrays if is_array else gathered.values).add([tree])
    return _Taken(tree if is_array else [tree], True, is_array)


def _records(tree: Tree, steps: tuple[Step, ...]) -> list[Tree]:
    """Find in a tree the records that a reader would find in its text."""
    found = select(tree, (), None)
    for step in steps:
        parents = found
        found = [pair for parent, trail in parents for pair in select(parent, (step,), trail)]
        if parents and not found:
            if step is WILDCARD and any(type(parent) in (list, dict) for parent, _ in parents):
                return []
            raise step_error(parents[0][0], step, parents[0][1])
    if steps and steps[-1] is WILDCARD:
        return [value for value, _ in found]
    return [item for value, _ in found for item in (value if type(value) is list else [value])]
