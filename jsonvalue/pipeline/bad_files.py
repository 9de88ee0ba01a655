"""Skipping bad files. A first pass finds where each fails, and every later pass stops there."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from jsonvalue.errors import JsonError, LimitError, SourceError, without_hint
from jsonvalue.formats.base import FormatReader, raise_error
from jsonvalue.formats.json.reader import JsonReader
from jsonvalue.formats.registry import reader_class
from jsonvalue.io.files import StoredFile
from jsonvalue.path import printable
from jsonvalue.pipeline.inputs import Input
from jsonvalue.pipeline.runner import Pipeline
from jsonvalue.reading.plan import read_plan
from jsonvalue.reading.sinks import TreeSink


@dataclass(frozen=True)
class BadFile:
    """An input that was skipped from `error` on. The `kept` records before that were read."""

    name: str
    error: JsonError
    kept: int

    def __str__(self) -> str:
        kept = f"{self.kept:,} record{' was' if self.kept == 1 else 's were'} kept"
        return printable(f"{self.name}: {without_hint(self.error)}; {kept}")


def set_aside_bad_files(pipeline: Pipeline) -> list[BadFile]:
    """Drop each input that gives nothing but an error, and cut short the others that fail."""
    if not pipeline.settings.skip_bad_files:
        return []
    inputs, notes = pipeline.inputs, list(pipeline.notes)
    found: dict[Input, BadFile] = {}
    for input_ in inputs:
        if error := _failure_before_reading(pipeline, input_):
            found[input_] = BadFile(input_.name, error, 0)
    pipeline.inputs = [input_ for input_ in inputs if input_ not in found]
    for kept, error in pipeline.unsplit_pass(_first_failure) if pipeline.inputs else ():
        assert pipeline.task
        input_ = pipeline.task.input
        found[input_] = BadFile(input_.name, error, kept)
        input_.whole = input_.whole._replace(stops_at=(type(error), error.offset))
    pipeline.notes = notes
    pipeline.inputs = [one for one in inputs if one not in found or found[one].kept]
    bad_files = [found[input_] for input_ in inputs if input_ in found]
    if not pipeline.inputs:
        # A mistake such as a wrong path must not replace the output with an empty one.
        first = bad_files[0]
        every = "every input is bad, such as " if len(inputs) > 1 else ""
        first.error.reason = f"{every}{first.name}: {first.error.reason}"
        raise first.error
    return bad_files


def note_bad_files(pipeline: Pipeline) -> None:
    """Set them aside, and name each in the pipeline's notes."""
    bad_files = set_aside_bad_files(pipeline)
    pipeline.notes += [f"skipped {bad_file}" for bad_file in bad_files]


def _failure_before_reading(pipeline: Pipeline, input_: Input) -> JsonError | None:
    try:
        if input_.failure:
            return input_.failure
        if isinstance(input_.whole.source, StoredFile):
            next(input_.whole.source.chunks(1), None)
        else:
            pipeline.copy(input_)
    except JsonError as error:
        return error
    except (FileNotFoundError, PermissionError) as error:
        return SourceError(str(error.strerror))
    return SourceError("the file is empty") if input_.size == 0 else None


def _first_failure(given: FormatReader) -> Iterator[tuple[int, JsonError]]:
    """Yield the number of records before a file's first error, and that error, if it has one."""
    kind = reader_class(given.partition.format)
    # With a handler, the CSV reader gives the rows before a bad one. Without, it gives none.
    on_error = given.on_error or (raise_error if kind.needs_file else None)
    reader = kind(given.partition, given.settings, on_error, given.on_progress)
    count = 0
    try:
        if isinstance(reader, JsonReader):
            batches = reader.read(TreeSink(read_plan(reader.settings.options), lazy=True))
        else:
            batches = reader.batches()
        for batch in batches:
            count += len(batch.values)
    except LimitError:
        # The file may be sound. A later pass raises this again, if it needs whole records.
        return
    except JsonError as error:
        yield count, error
