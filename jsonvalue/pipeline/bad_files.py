"""Skipping bad files. A first pass finds where each fails, and every later pass stops there."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from jsonvalue.errors import JsonError, LimitError, SourceError, without_hint
from jsonvalue.formats.base import Partition
from jsonvalue.formats.batch import Batch
from jsonvalue.io.compression import DamagedData, Decompressor
from jsonvalue.io.files import StoredFile
from jsonvalue.io.names import is_url
from jsonvalue.io.raw_errors import TransportError
from jsonvalue.options import ReaderOptions
from jsonvalue.path import printable
from jsonvalue.pipeline.finding import InputFile
from jsonvalue.pipeline.runner import Runner
from jsonvalue.pipeline.task import Job, Task
from jsonvalue.reading.batches import Reject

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


def set_aside_bad_files(
    runner: Runner, files: Sequence[InputFile], partition_of: Callable[[InputFile], Partition]
) -> list[BadFile]:
    """Give the runner the inputs that have any records, and cut short those that fail later."""
    reading = replace(runner.job.reading, on_wrapper="allow")
    found: dict[InputFile, BadFile] = {}
    readable: dict[InputFile, Partition] = {}
    for file in files:
        if (error := failure_before_reading(file)) is None:
            try:
                readable[file] = runner.readable_twice(partition_of(file))
                error = SourceError("the file is empty") if readable[file].size == 0 else None
            except JsonError as failure:
                error = failure
        if error:
            found[file] = BadFile(file.name, error, 0)
            readable.pop(file, None)
    runner.inputs = list(readable.values())
    runner.prepare(reads_twice=True)
    failures = runner.early_pass(_first_failures, Job(reading), may_split=False) if readable else ()
    for (file, whole), (kept, error) in zip(list(readable.items()), failures, strict=True):
        if error:
            found[file] = bad_file(file.name, whole.source, error, kept, reading.options)
            readable[file] = whole._replace(stops_at=(type(error), error.offset))
    runner.inputs = [one for file, one in readable.items() if file not in found or found[file].kept]
    bad_files = [found[file] for file in files if file in found]
    if not runner.inputs:
        # A mistake such as a wrong path must not replace the output with an empty one.
        first = bad_files[0]
        every = "every input is bad, such as " if len(files) > 1 else ""
        first.error.reason = f"{every}{first.name}: {first.error.reason}"
        raise first.error
    return bad_files


def _first_failures(task: Task) -> Iterator[tuple[int, JsonError | None]]:
    """Yield for each input the number of records before its first error, and that error."""
    skips = task.job.reading.skips_bad_records
    for whole in task.partitions:
        count, failure = 0, None
        with task.opened(whole) as reader:
            try:
                if reader.is_table:
                    # So the survey passes over a bad row, and the rows before that are read.
                    reader.settings = replace(reader.settings, skips_bad_records=True)
                    (context,) = reader.share([reader.survey()], reader.settings)
                    reader.partition = reader.partition._replace(context=context)
                for item in reader.batches():
                    if type(item) is Batch:
                        count += len(item.run)
                    elif type(item) is Reject and not skips:
                        raise item.error
            except LimitError:
                # The file may be sound. A later pass raises this again, if it needs whole records.
                pass
            except JsonError as error:
                failure = error
        yield count, failure
