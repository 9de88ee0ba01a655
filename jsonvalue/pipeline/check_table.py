"""Checking files against a table's columns, by converting them and keeping only the rejects."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import UNKNOWN_KEY, JsonError, ShapeError
from jsonvalue.formats.base import FormatWriter
from jsonvalue.path import WILDCARD, format_path, parse_path
from jsonvalue.pipeline.job import open_job
from jsonvalue.pipeline.job_state import OpenJob
from jsonvalue.pipeline.python_records import Sources
from jsonvalue.pipeline.reshaping.fitting import DropNewKeys, KnownKeys
from jsonvalue.pipeline.runner import Progress
from jsonvalue.pipeline.table_columns import final_writer
from jsonvalue.pipeline.task import Task
from jsonvalue.pipeline.usage import JobSettings
from jsonvalue.provider.passing_hints import PassingHints
from jsonvalue.provider.validation import MAX_DRIFT_GROUPS, MismatchGroup, MismatchReport
from jsonvalue.schema.hints import parse_hints


def check_table(
    sources: Sources, settings: JobSettings, progress: Progress | None
) -> tuple[MismatchReport, PassingHints | None, OpenJob]:
    """A record fails if `convert` would reject it. Also return the hints that the errors advise."""
    report, advised = MismatchReport(), dict[str, str]()
    on_unreadable = settings.on_error or report.add_syntax_error

    def on_error(error: JsonError, raw: bytes) -> None:
        if error.line is not None and not isinstance(error, ShapeError):
            on_unreadable(error, raw)
            return
        report.records += 1
        report.failed += 1
        advised.update(_hints_in(error.hint))
        _add_group(report, error, job)

    reading = replace(settings.reading, skips_bad_records=True)
    # New columns need not be typed, only counted.
    grows, new_keys = settings.new_keys == "add", settings.new_keys.replace("add", "error")
    settings = replace(settings, reading=reading, on_error=on_error, new_keys=new_keys)  # type: ignore[arg-type]
    with open_job(sources, settings, progress=progress) as job:
        runner, writer = job.runner, final_writer(job)
        if grows and job.row_type:
            counting = DropNewKeys(KnownKeys.of(job.row_type), drops_first_values=True)
            runner.job = replace(runner.job, operations=(*runner.job.operations, counting))
        for _ in runner.final_pass(partial(_encode_and_forget, writer)):
            pass
    report.records += runner.tally.kept
    for path, count in runner.tally.dropped.items():
        report.add_group(
            MismatchGroup(path or "$", "drift", UNKNOWN_KEY, path, "a value", count=count)
        )
    runner.notes = [note for note in runner.notes if not str(note).startswith("new_keys=")]
    if not advised:
        return report, None, job
    given = {hint.path: list(map(str, hint.texts)) for hint in parse_hints(settings.reading.hints)}
    hints = given | {path: [word] for path, word in advised.items()}
    return report, PassingHints(hints, is_complete=True), job


def _encode_and_forget(writer: FormatWriter, task: Task) -> Iterator[None]:
    return (None for _ in task.encoded(writer.encode))


def _add_group(report: MismatchReport, error: JsonError, job: OpenJob) -> None:
    steps = [WILDCARD if type(step) is int else step for step in parse_path(error.path)]
    # The path starts with that of the records, and their index.
    inside = steps[len(parse_path(job.runner.job.reading.at or ())) :]
    path = format_path(inside[inside[:1] == [WILDCARD] :])
    expected, actual = "a value that can be written", error.reason
    name = error.reason.partition(": ")[0] if job.runner.job.names_inputs else None
    if isinstance(error, ShapeError):
        expected, actual = error.expected, error.actual
    known = len(report.groups) < MAX_DRIFT_GROUPS
    report.add_group(
        MismatchGroup(path if known else "$", "type", expected, error.path, actual, name)
    )


def _hints_in(advice: object) -> Iterator[tuple[str, str]]:
    if isinstance(advice, Option) and advice.name == "hints" and isinstance(advice.value, dict):
        yield from (
            (path, str(getattr(word, "__name__", word))) for path, word in advice.value.items()
        )
    for part in advice.parts if isinstance(advice, Advice) else ():
        yield from _hints_in(part)
