"""`convert`: from any format to any other."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from operator import methodcaller
from typing import TYPE_CHECKING, Any, Literal

from jsonvalue.errors import JsonError
from jsonvalue.formats.base import FormatWriter
from jsonvalue.formats.json.writer import SEQUENCE, JsonWriter
from jsonvalue.formats.registry import writer_class
from jsonvalue.formats.settings import JSON_FORMATS, Format, ParquetCodec
from jsonvalue.io.destinations import ByteSink, Destination
from jsonvalue.io.files import is_file, open_temporary, temporary_path
from jsonvalue.io.guards import output_format
from jsonvalue.io.sources import Source
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import JsonPath
from jsonvalue.pipeline.bad_files import BadFile
from jsonvalue.pipeline.job import open_job
from jsonvalue.pipeline.job_state import OpenJob
from jsonvalue.pipeline.python_records import Sources
from jsonvalue.pipeline.runner import Progress
from jsonvalue.pipeline.task import Task, Work
from jsonvalue.pipeline.usage import JobSettings, NewKeys, job_settings
from jsonvalue.reading.batches import OnError

if TYPE_CHECKING:
    from jsonvalue.provider import Provider
    from jsonvalue.schema.hints import Hints

_CHUNK_SIZE = 1024 * 1024


@dataclass
class ConvertResult:
    """What `convert` did."""

    # Records written. A whole document counts as one, and so does a record of several rows.
    records: int = 0
    rejected: int = 0
    # CSV cells that were given an apostrophe, so that a spreadsheet does not run them.
    guarded: int = 0
    # Advice on the input, which the command prints.
    notes: list[str] = field(default_factory=list)
    # What `skip_bad_files` went on past.
    bad_files: list[BadFile] = field(default_factory=list)
    # What those records became: more, if `explode` was given.
    rows: int = field(default=0, compare=False, repr=False)

    def __setstate__(self, state: dict[str, object]) -> None:
        # An older pickle lacks the newer fields.
        vars(self).update(vars(ConvertResult()), **state)


def convert(
    src: Sources,
    dst: Destination,
    *,
    from_format: Format | None = None,
    to_format: Format | None = None,
    at: JsonPath | None = None,
    reader: ReaderOptions | None = None,
    writer: WriterOptions | None = None,
    on_error: OnError | None = None,
    skip_bad_files: bool = False,
    provider: Provider[Any] | None = None,
    sample: Source | Sequence[Source] | Any = None,
    new_keys: NewKeys = "error",
    hints: Hints | None = None,
    infer_formats: bool = True,
    key_column: str | None = None,
    file_column: str | None = None,
    where: str | None = None,
    drop: Sequence[str] | None = None,
    explode: JsonPath | list[JsonPath] | None = None,
    columns: Sequence[str] | None = None,
    limit: int | None = None,
    delimiter: str | None = None,
    decimal_mark: Literal[".", ","] | None = None,
    pad_rows: bool = False,
    header: bool = True,
    null: str | Sequence[str] = (),
    quoting: bool = True,
    excel: bool = False,
    formula_guard: bool = True,
    compression: ParquetCodec | None = None,
    jobs: int = 1,
) -> ConvertResult:
    """Convert one source, or a list of them, to one output. Formats go by suffix unless named.

    A source may also be a folder, a glob pattern, an archive, Python records, a data frame or a
    database cursor. `sample` gives the columns: a JSON, Parquet or Arrow file, a `pyarrow.Schema`,
    or a list of those.
    A named output is replaced only on success, so it may be the input too.
    """
    keywords: dict[str, Any] = dict(locals(), to_format=output_format(dst, to_format))
    del keywords["src"], keywords["dst"]
    return run(src, dst, job_settings(**keywords))


def run(
    sources: Sources,
    out: Destination,
    settings: JobSettings,
    *,
    progress: Progress | None = None,
    rejects: Destination | None = None,
) -> ConvertResult:
    """`rejects` is where `on_error` writes, so that it is not taken for an input."""
    result, on_error = ConvertResult(), settings.on_error

    def count_reject(error: JsonError, raw: bytes) -> None:
        assert on_error
        result.rejected += 1
        on_error(error, raw)

    settings = replace(settings, on_error=on_error and count_reject)
    with open_job(sources, settings, outputs=(out, rejects), progress=progress) as job:
        write = _write_json if job.writing.to_format in JSON_FORMATS else _write_table
        result.guarded = write(job, out)
    result.records, result.rows = job.runner.tally.kept, job.runner.tally.rows
    result.notes, result.bad_files = job.runner.notes, job.bad_files
    return result


def _write_json(job: OpenJob, out: Destination) -> int:
    runner, writer = job.runner, JsonWriter(job.writing, None)
    if job.has_sample:
        from jsonvalue.pipeline.table_columns import add_checks

        add_checks(job, writer)
    read = None
    is_json = all(whole.format in JSON_FORMATS for whole in runner.inputs)
    if is_json and not runner.job.operations and runner.job.limit is None:
        # No record need be held whole, so a document may be of any size.
        read = methodcaller("copy", writer.options, writer.may_be_document)

    def outputs(sink: ByteSink) -> Iterator[Any]:
        yield from _outputs(job, partial(Task.encoded, encode=writer.encode, read=read), sink)
        if runner.tally.summary.is_sequence or not runner.tally.rows:
            yield SEQUENCE

    with writer.open(out, job.writing) as sink:
        return writer.write(outputs(sink), sink, out)


def _write_table(job: OpenJob, out: Destination) -> int:
    # Imported late, since JSON output needs nothing of inference.
    from jsonvalue.pipeline.table_columns import WrongColumns, final_writer, trial_writer

    kind = writer_class(job.writing.to_format)
    if trial := trial_writer(job):
        with (
            suppress(WrongColumns),
            _held_output(kind, job, out) as sink,
            _held_rejects(job.runner.on_error) as on_error,
        ):
            guarded = trial.writer.write(job.runner.final_pass(trial.work, on_error), sink, out)
            job.runner.notes += trial.writer.notes
            return guarded
    # Opened first, so that an output that cannot be written is known before a long pass.
    with kind.open(out, job.writing) as sink:
        writer = final_writer(job)
        job.runner.notes += writer.notes
        return writer.write(
            _outputs(job, partial(Task.encoded, encode=writer.encode), sink), sink, out
        )


def _outputs(job: OpenJob, work: Work[Any], sink: ByteSink) -> Iterator[Any]:
    """Make the last pass. What has been written is flushed before waiting for more input."""
    may_block = any(whole.size is None for whole in job.runner.inputs)
    for output in job.runner.final_pass(work):
        yield output
        if may_block:
            sink.flush()


@contextmanager
def _held_output(kind: type[FormatWriter], job: OpenJob, out: Destination) -> Iterator[ByteSink]:
    """Open an output that receives nothing unless the block succeeds, even if it is a pipe."""
    if isinstance(out, str | os.PathLike) and (is_file(out) or not os.path.exists(out)):
        with kind.open(out, job.writing) as sink:
            yield sink
        return
    with temporary_path() as path:
        with open_temporary(path) as spool:
            yield spool
        with open(path, "rb") as held, kind.open(out, job.writing) as sink:
            while chunk := held.read(_CHUNK_SIZE):
                sink.write(chunk)


@contextmanager
def _held_rejects(report: OnError | None) -> Iterator[OnError | None]:
    """Report rejects when the pass ends, unless its columns were wrong: the next one finds them."""
    if report is None:
        yield None
        return
    import pickle
    import tempfile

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
