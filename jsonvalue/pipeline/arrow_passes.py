"""Writing Parquet or Arrow in one pass, by guessing the columns from the first records.

Any record that would change the guessed columns raises ColumnMismatch. So if writing reaches the
end, the columns are those that inference from all records would have chosen. If not, the output
is discarded, and the job starts again with inferred columns.
"""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from operator import methodcaller
from typing import NamedTuple

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow.batch_builder import ColumnMismatch
from jsonvalue.formats.arrow.columns import ArrowColumn
from jsonvalue.formats.arrow.writer import ArrowWriter
from jsonvalue.formats.base import RecordType, Written
from jsonvalue.formats.json.reader import JsonReader
from jsonvalue.formats.settings import JSON_FORMATS, WriteSettings
from jsonvalue.io.destinations import ByteSink, Destination
from jsonvalue.io.files import is_file
from jsonvalue.pipeline.record_types import evidence_pass, infer_record_type, schema_pass
from jsonvalue.pipeline.runner import Pipeline, Work
from jsonvalue.reading.batches import Batch, IndexedBatch, OnError
from jsonvalue.schema.infer.evidence import Evidence

# How many of the reader's batches a guess is made from. A shorter input needs no guess.
_BATCHES_TO_GUESS = 16
# A rejected record ends a batch early, so this many such batches count as one.
_REJECTS_PER_BATCH = 4
# Records that vary this much would soon refute a guess, which takes long to make.
_MOST_PATHS_TO_GUESS = 2000
_CHUNK_SIZE = 1024 * 1024


class ColumnGuess(NamedTuple):
    # A writer with the guessed columns.
    writer: ArrowWriter
    # What inference collected from the first records.
    evidence: Evidence


def guess_columns(pipeline: Pipeline, settings: WriteSettings) -> ColumnGuess | None:
    """Return None if no guess is needed, or if a wrong one could go unnoticed."""
    reading = pipeline.settings
    is_json = all(input_.whole.format in JSON_FORMATS for input_ in pipeline.inputs)
    if (
        reading.schema
        or reading.hints
        or not is_json
        or (pipeline.step and pipeline.step.needs_one_process)
    ):
        return None
    pipeline.prepare(reads_twice=True)
    evidence = Evidence()
    batches = _counted_batches(pipeline)
    with closing(batches), suppress(JsonError):
        for number, batch in batches:
            evidence.add_batch(batch)
            if number >= _BATCHES_TO_GUESS:
                if evidence.path_count() > _MOST_PATHS_TO_GUESS:
                    return None
                writer = ArrowWriter(settings, reading, infer_record_type(evidence, reading))
                # JSON, map and decimal columns accept values that would change the inferred type.
                kinds = {column.kind for column in writer.layout.root.walk()}
                is_safe = kinds.isdisjoint(("json", "map", "decimal")) and not writer.layout.wrapped
                return ColumnGuess(writer, evidence) if is_safe else None
    return None


def _counted_batches(
    pipeline: Pipeline,
) -> Generator[tuple[float, Batch | IndexedBatch], None, None]:
    """Yield each batch after the count of batches so far. A later pass reports the rejects."""
    number, step = 0.0, 1.0

    def on_reject(error: JsonError, raw: bytes) -> None:
        nonlocal step
        step = 1 / _REJECTS_PER_BATCH

    work: Work[Batch | IndexedBatch] = methodcaller("indexed_batches")
    work = pipeline.step.around(work, is_final=False) if pipeline.step else work
    for task in pipeline.tasks():
        reader = JsonReader(
            task.partition, pipeline.input_settings, pipeline.on_error and on_reject
        )
        for batch in work(reader):
            number, step = number + step, 1.0
            yield number, batch


def write_with_guess(pipeline: Pipeline, guess: ColumnGuess, out: Destination) -> Written | None:
    """Return None if the guess was wrong. Nothing has then been written, and no reject reported."""
    writer = guess.writer
    with (
        suppress(ColumnMismatch),
        _atomic_output(out, writer.settings) as sink,
        _deferred_rejects(pipeline.on_error) as on_error,
    ):
        return writer.write(pipeline.final_pass(writer.encode_strictly, on_error), sink, out)
    return None


def infer_after_wrong_guess(pipeline: Pipeline, guess: ColumnGuess) -> RecordType:
    """Return the type of all records, after a pass with the guessed columns raised ColumnMismatch.

    If the remaining partitions only add columns, those that fitted need not be read again,
    because they had no values for the new columns.
    """
    partitions_done, reading = pipeline.task.number if pipeline.task else 0, pipeline.settings
    # After an error, fall back to the full pass, since only that knows the record's index.
    with suppress(JsonError):
        if partitions_done:
            remaining = evidence_pass(pipeline, None, slice(partitions_done, None))
            guess.evidence.merge(remaining)
            found = infer_record_type(guess.evidence, reading)
            layout = ArrowWriter(guess.writer.settings, reading, found).layout
            if not layout.wrapped and _only_adds_columns(guess.writer.layout.root, layout.root):
                return found
            evidence = evidence_pass(pipeline, None, slice(partitions_done))
            evidence.merge(remaining)
            return schema_pass(pipeline, evidence)
    return schema_pass(pipeline)


def _only_adds_columns(old: ArrowColumn, new: ArrowColumn) -> bool:
    """Say whether `new` differs only by more top-level columns, or by types for null columns."""
    # A new nested key does not qualify, because it can turn a struct into a map.
    return _same_except_null_columns(old, replace(new, children=new.children[: len(old.children)]))


def _same_except_null_columns(old: ArrowColumn, new: ArrowColumn) -> bool:
    """Say whether the columns are the same, except where `old` has a column of only nulls."""
    if old.kind == "null":
        return old.name == new.name
    return (
        replace(old, children=()) == replace(new, children=())
        and len(old.children) == len(new.children)
        and all(map(_same_except_null_columns, old.children, new.children))
    )


@contextmanager
def _deferred_rejects(report: OnError | None) -> Iterator[OnError | None]:
    """Report rejects when the pass ends. Drop them on ColumnMismatch: the next pass finds them."""
    if report is None:
        yield None
        return
    with tempfile.SpooledTemporaryFile(_CHUNK_SIZE, prefix="jsonvalue-") as spool:
        failure = None
        try:
            yield lambda error, raw: pickle.dump((error, raw), spool)
        except JsonError as error:
            failure = error
        end = spool.tell()
        spool.seek(0)
        while spool.tell() < end:
            report(*pickle.load(spool))
    if failure is not None:
        raise failure


@contextmanager
def _atomic_output(out: Destination, settings: WriteSettings) -> Iterator[ByteSink]:
    """Open an output that receives nothing unless the block succeeds, even if it is a pipe."""
    if isinstance(out, str | os.PathLike) and (is_file(out) or not os.path.exists(out)):
        with ArrowWriter.open(out, settings) as sink:
            yield sink
        return
    with tempfile.TemporaryFile(prefix="jsonvalue-") as spool:
        yield spool
        spool.seek(0)
        with ArrowWriter.open(out, settings) as sink:
            while chunk := spool.read(_CHUNK_SIZE):
                sink.write(chunk)
