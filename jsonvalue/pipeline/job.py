"""Setting up a job: its inputs, its operations, and the type of its rows if that is given."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from jsonvalue.formats.base import Partition
from jsonvalue.formats.registry import reader_class, writer_class
from jsonvalue.formats.settings import JSON_FORMATS, ReadSettings, ReshapeSettings, WriteSettings
from jsonvalue.io.files import Snapshot, StoredFile
from jsonvalue.io.names import FORMATS
from jsonvalue.options import ReaderOptions
from jsonvalue.path import WILDCARD, parse_path
from jsonvalue.pipeline.bad_files import set_aside_bad_files
from jsonvalue.pipeline.finding import InputFile, find_files
from jsonvalue.pipeline.inputs import name_input
from jsonvalue.pipeline.job_state import OpenJob
from jsonvalue.pipeline.python_records import PythonSources, Sources
from jsonvalue.pipeline.runner import Executor, Progress, Runner
from jsonvalue.pipeline.task import Job, Task
from jsonvalue.pipeline.usage import JobSettings, check_formats


@contextmanager
def open_job(
    sources: Sources,
    settings: JobSettings,
    *,
    outputs: Iterable[object] = (),
    progress: Progress | None = None,
    executor: Executor | None = None,
    storage_options: dict[str, Any] | None = None,
) -> Iterator[OpenJob]:
    """No folder or pattern takes in one of `outputs`. Leaving removes all temporary files."""
    reading, writing = _reading_for(settings), settings.writing or WriteSettings()
    given = None
    if settings.provider is not None or settings.samples or reading.hints:
        # Each late import here keeps the inference code from loading for a plain copy.
        from jsonvalue.pipeline.given_types import read_given_types

        reading, given = read_given_types(settings, reading)
    python_sources = PythonSources(settings, settings.on_error)
    found = find_files(
        python_sources.inputs_in(sources), reading, outputs, storage_options=storage_options
    )
    with found.cleanup:
        if executor:
            found.files[:] = map(executor.shareable, found.files)
        check_formats([file.format for file in found.files], settings)
        if found.are_several:
            reading = replace(reading, on_wrapper="allow")
        runner = Runner(
            Job(reading, names_inputs=found.are_several),
            [],
            found.cleanup,
            on_error=settings.on_error,
            progress=progress,
            jobs=settings.jobs,
            executor=executor,
        )
        runner.notes += [*found.notes, *(given.notes if given else ())]
        # Python records have been through `default` by now, and it may not pickle.
        writing = replace(writing, options=replace(writing.options, default=None))
        job = OpenJob(settings, runner, python_sources, writing)
        _add_inputs(job, found.files)
        _survey_tables(runner)
        asked = settings.reshaping
        if asked != ReshapeSettings() or given or job.folder_kinds or job.table_schemas:
            from jsonvalue.pipeline.planning import plan_operations

            plan_operations(job, given)
        is_sequence = (
            found.are_several or asked.explode or (asked.where, asked.limit) != (None, None)
        )
        job.writing = replace(job.writing, is_sequence=bool(is_sequence or job.bad_files))
        if job.bad_files:
            # What is left of a cut document is its records, and the last may be half of one.
            job.writing = replace(job.writing, skips_bad_records=True)
        yield job


def _reading_for(settings: JobSettings) -> ReadSettings:
    reading, writing, asked = settings.reading, settings.writing, settings.reshaping
    if asked.key_column is not None and reading.options.framing == "sse" and reading.at is None:
        reading = replace(reading, names_events=True)
    elif asked.key_column is not None and WILDCARD not in (steps := parse_path(reading.at or ())):
        # A key column says that the records are an object's members, so `at` need not.
        reading = replace(reading, at=(*steps, WILDCARD))  # type: ignore[arg-type]
    # Importing these reports a missing extra before any input is read.
    if reading.from_format in FORMATS:
        reader_class(reading.from_format)
    if not writing or writing.to_format not in FORMATS:
        return reading
    kind = writer_class(writing.to_format)
    if reading.options.buffer_size == ReaderOptions.buffer_size:
        reading = replace(reading, options=replace(reading.options, buffer_size=kind.batch_size))
    if reading.at is None and not asked.explode and writing.to_format != "json":
        may_refuse = kind.is_table and not asked.columns
        reading = replace(reading, on_wrapper="refuse_large" if may_refuse else "note")
    return replace(reading, batch_size=kind.batch_size)


def _add_inputs(job: OpenJob, files: list[InputFile]) -> None:
    runner = job.runner
    members: dict[Any, Any] = {(): ()}
    if any(file.folders for file in files):
        from jsonvalue.pipeline.partition_columns import folder_columns

        job.folder_kinds, members = folder_columns(files, runner.job.reading)

    def whole(file: InputFile) -> Partition:
        if file.failure:
            name_input(file.failure, file.name if runner.job.names_inputs else "")
            raise file.failure
        snapshot = Snapshot(file.source) if isinstance(file.source, StoredFile) else None
        columns = members[file.folders]
        return Partition(
            file.source, file.format, file.name, file.size, None, None, columns, None, snapshot
        )

    if runner.job.reading.skip_bad_files:
        job.bad_files = set_aside_bad_files(runner, files, whole)
    else:
        runner.inputs = list(map(whole, files))
    runner.prepare(reads_twice=False)


def _survey_tables(runner: Runner) -> None:
    """Learn what each table's reader must know first, such as the types of CSV columns."""
    tables = [n for n, whole in enumerate(runner.inputs) if whole.format not in JSON_FORMATS]
    if not tables:
        return
    surveys = dict(zip(tables, runner.early_pass(_surveys, may_split=False), strict=True))
    for kind in {reader_class(runner.inputs[number].format) for number in tables}:
        own = [number for number in tables if reader_class(runner.inputs[number].format) is kind]
        contexts = kind.share([surveys[number] for number in own], runner.job.reading)
        for number, context in zip(own, contexts, strict=True):
            runner.inputs[number] = runner.inputs[number]._replace(context=context)


def _surveys(task: Task) -> Iterator[Any]:
    for whole in task.partitions:
        if whole.format not in JSON_FORMATS:
            with task.opened(whole) as reader:
                survey = reader.survey()
            yield survey
