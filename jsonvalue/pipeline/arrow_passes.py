"""Writing Parquet or Arrow in one pass, by guessing the columns from the first records.

A record that would change the guessed columns raises Misfit. So if a pass under the guess reaches
the end, they are the columns that a pass over all records would have given.
"""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow.building import Misfit
from jsonvalue.formats.arrow.columns import Column
from jsonvalue.formats.arrow.writer import ArrowWriter
from jsonvalue.formats.base import RecordType, Written
from jsonvalue.formats.json.reader import JsonReader
from jsonvalue.formats.settings import JSON_FORMATS, WriteSettings
from jsonvalue.io.destinations import ByteSink, Destination
from jsonvalue.io.files import is_file
from jsonvalue.pipeline.record_types import evidence_pass, infer_record_type, schema_pass
from jsonvalue.pipeline.runner import Pipeline
from jsonvalue.reading.batches import Batch, OnError
from jsonvalue.schema.infer.evidence import Evidence

# How many of the reader's batches a guess is made from. A shorter input needs no guess.
_BATCHES_TO_GUESS = 16
# A reject cuts a batch short, so this many of those count as one.
_REJECTS_PER_BATCH = 4
_CHUNK = 1024 * 1024


class Guess(NamedTuple):
    writer: ArrowWriter
    evidence: Evidence


def guess_columns(pipeline: Pipeline, settings: WriteSettings) -> Guess | None:
    """Return None unless every change to the guessed columns would be noticed."""
    reading = pipeline.settings
    is_json = all(input_.whole.format in JSON_FORMATS for input_ in pipeline.inputs)
    if reading.schema or reading.hints or not is_json:
        return None
    pipeline.prepare(reads_twice=True)
    evidence = Evidence()
    batches = _counted_batches(pipeline)
    with closing(batches), suppress(JsonError):
        for number, batch in batches:
            evidence.add(batch.values)
            if number >= _BATCHES_TO_GUESS:
                writer = ArrowWriter(settings, reading, infer_record_type(evidence, reading))
                # JSON and map columns take new shapes without a Misfit, and decimals new scales.
                kinds = {column.kind for column in writer.layout.record.walk()}
                is_safe = kinds.isdisjoint(("json", "map", "decimal")) and not writer.layout.wrapped
                return Guess(writer, evidence) if is_safe else None
    return None


def _counted_batches(pipeline: Pipeline) -> Generator[tuple[float, Batch], None, None]:
    """Yield each batch with the number read so far. Rejects are left for a later pass to report."""
    number, step = 0.0, 1.0

    def pass_over(error: JsonError, raw: bytes) -> None:
        nonlocal step
        step = 1 / _REJECTS_PER_BATCH

    for task in pipeline.tasks():
        reader = JsonReader(task.partition, pipeline.settings, pipeline.on_error and pass_over)
        for batch in reader.batches():
            number, step = number + step, 1.0
            yield number, batch


def write_with_guess(pipeline: Pipeline, guess: Guess, out: Destination) -> Written | None:
    """Return None after a Misfit. Nothing has then been written, and no reject reported."""
    writer = guess.writer
    with (
        suppress(Misfit),
        _all_or_nothing(out, writer.settings) as sink,
        _held_back(pipeline.on_error) as on_error,
    ):
        return writer.write(pipeline.final_pass(writer.encode_strictly, on_error), sink, out)
    return None


def amended_type(pipeline: Pipeline, guess: Guess) -> RecordType:
    """Return the type of all records, after a pass under the guess has raised Misfit.

    The partitions that fitted had none of any new columns, so those need only the rest to be read.
    """
    fitted, reading = pipeline.task.number if pipeline.task else 0, pipeline.settings
    # Only a pass over everything can say which record an error is in.
    with suppress(JsonError):
        if fitted:
            rest = evidence_pass(pipeline, None, slice(fitted, None))
            guess.evidence.merge(rest)
            found = infer_record_type(guess.evidence, reading)
            layout = ArrowWriter(guess.writer.settings, reading, found).layout
            if not layout.wrapped and _only_adds(guess.writer.layout.record, layout.record):
                return found
            evidence = evidence_pass(pipeline, None, slice(fitted))
            evidence.merge(rest)
            return schema_pass(pipeline, evidence)
    return schema_pass(pipeline)


def _only_adds(old: Column, new: Column) -> bool:
    # Only at the top: further down, one more key can turn a struct into a map.
    return _only_fills(old, replace(new, children=new.children[: len(old.children)]))


def _only_fills(old: Column, new: Column) -> bool:
    """Say whether the columns are the same, but for any that had nothing in them."""
    if old.kind == "null":
        return old.name == new.name
    return (
        replace(old, children=()) == replace(new, children=())
        and len(old.children) == len(new.children)
        and all(map(_only_fills, old.children, new.children))
    )


@contextmanager
def _held_back(report: OnError | None) -> Iterator[OnError | None]:
    """Report a pass's rejects at its end. After a Misfit, the next pass finds them again."""
    if report is None:
        yield None
        return
    with tempfile.SpooledTemporaryFile(_CHUNK, prefix="jsonvalue-") as held:
        failure = None
        try:
            yield lambda error, raw: pickle.dump((error, raw), held)
        except JsonError as error:
            failure = error
        end = held.tell()
        held.seek(0)
        while held.tell() < end:
            report(*pickle.load(held))
    if failure is not None:
        raise failure


@contextmanager
def _all_or_nothing(out: Destination, settings: WriteSettings) -> Iterator[ByteSink]:
    """Open an output of which nothing is seen unless all goes well."""
    if isinstance(out, str | os.PathLike) and (is_file(out) or not os.path.exists(out)):
        with ArrowWriter.open(out, settings) as sink:
            yield sink
        return
    with tempfile.TemporaryFile(prefix="jsonvalue-") as draft:
        yield draft
        draft.seek(0)
        with ArrowWriter.open(out, settings) as sink:
            while chunk := draft.read(_CHUNK):
                sink.write(chunk)
