"""Skipping bad files. A first pass finds where each fails, and every later pass stops there."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from jsonvalue.errors import JsonError, LimitError, SourceError, without_hint
from jsonvalue.formats.base import FormatReader, raise_error
from jsonvalue.formats.json.reader import JsonReader
from jsonvalue.formats.registry import reader_class
from jsonvalue.io.compression import DamagedData, Decompressor
from jsonvalue.io.files import StoredFile
from jsonvalue.io.names import is_url
from jsonvalue.io.raw_errors import TransportError
from jsonvalue.options import ReaderOptions
from jsonvalue.path import printable
from jsonvalue.pipeline.finding import InputFile
from jsonvalue.pipeline.inputs import Input
from jsonvalue.pipeline.runner import Pipeline
from jsonvalue.reading.plan import read_plan
from jsonvalue.reading.sinks import TreeSink

_CHUNK_SIZE = 1024 * 1024


@dataclass(frozen=True)
class BadFile:
    """An input that was skipped from `error` on. The `kept` records before that were read."""

    name: str
    error: JsonError
    kept: int

    def __str__(self) -> str:
        kept = f"{self.kept:,} record{' was' if self.kept == 1 else 's were'} kept"
        return printable(f"{self.name}: {without_hint(self.error)}; {kept}")


def failure_before_reading(file: InputFile) -> JsonError | None:
    """Say why a file can give no record at all. A stream is not touched."""
    if file.failure:
        return file.failure
    try:
        if isinstance(file.source, StoredFile):
            next(file.source.chunks(1), None)
        elif isinstance(file.source, str) and not is_url(file.source):
            os.stat(file.source)
    except JsonError as error:
        return error
    except (FileNotFoundError, PermissionError) as error:
        return SourceError(str(error.strerror))
    return SourceError("the file is empty") if file.size == 0 else None


def bad_file(
    name: str, source: object, error: JsonError, kept: int, options: ReaderOptions
) -> BadFile:
    """Judge a file that failed after `kept` records. If a checksum fails, none can be trusted."""
    if kept and isinstance(source, StoredFile):
        decompressor = Decompressor(_CHUNK_SIZE, options.max_record_bytes)
        try:
            deque(decompressor.decompress_all(source.chunks(_CHUNK_SIZE)), maxlen=0)
        except DamagedData as damage:
            return BadFile(name, JsonError(damage.reason), 0)
        except (TransportError, SourceError):
            pass  # The data is cut, and right as far as it goes.
        except JsonError as damage:
            return BadFile(name, damage, 0)
    return BadFile(name, error, kept)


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
        options = pipeline.settings.options
        found[input_] = bad_file(input_.name, input_.whole.source, error, kept, options)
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
    pipeline.notes += [f"skipped {bad}" for bad in bad_files]


def _failure_before_reading(pipeline: Pipeline, input_: Input) -> JsonError | None:
    source = input_.whole.source
    file = InputFile(input_.name, source, input_.size, input_.whole.format, (), input_.failure)
    if (failure := failure_before_reading(file)) or isinstance(source, StoredFile):
        return failure
    try:
        pipeline.copy(input_)
    except JsonError as error:
        return error
    return _failure_before_reading(pipeline, input_)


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
