"""`to_arrow`: records as a stream of Arrow batches."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

from jsonvalue.formats.settings import Format
from jsonvalue.io.sources import Source
from jsonvalue.options import ReaderOptions
from jsonvalue.path import JsonPath
from jsonvalue.pipeline.job import open_job
from jsonvalue.pipeline.python_records import Sources
from jsonvalue.pipeline.table_columns import final_writer
from jsonvalue.pipeline.task import Task
from jsonvalue.pipeline.usage import JobSettings, NewKeys, job_settings
from jsonvalue.reading.batches import OnError

if TYPE_CHECKING:
    from jsonvalue.provider import Provider
    from jsonvalue.schema.hints import Hints


def to_arrow(
    source: Sources,
    at: JsonPath | None = None,
    provider: Provider[Any] | None = None,
    *,
    from_format: Format | None = None,
    reader: ReaderOptions | None = None,
    on_error: OnError | None = None,
    skip_bad_files: bool = False,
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
    jobs: int = 1,
    delimiter: str | None = None,
    decimal_mark: Literal[".", ","] | None = None,
    pad_rows: bool = False,
    header: bool = True,
    null: str | Sequence[str] = (),
    quoting: bool = True,
) -> Any:
    """Return the records of a source, or of a list of them, as a `pyarrow.RecordBatchReader`.

    Unless a provider or a `sample` table gives the columns, this call first reads all records.
    Each note that `convert` would give is a warning.
    """
    keywords = dict(locals())
    from jsonvalue.formats.arrow import pa

    stream = _schema_then_batches(keywords.pop("source"), job_settings("arrow", **keywords))
    return pa.RecordBatchReader.from_batches(next(stream), stream)


def _schema_then_batches(source: Sources, settings: JobSettings) -> Iterator[Any]:
    """Yield the Arrow schema, and then the record batches.

    Taking the schema starts the generator, so its temporary files are removed when it is
    collected, even if no batch is ever read.
    """
    with open_job(source, settings) as job:
        writer: Any = final_writer(job)
        runner = job.runner
        # A reader's notes are known by now if the rows have been read to infer their type.
        said = list(
            dict.fromkeys([*runner.notes, *job.bad_files, *writer.notes, *runner.tally.notes])
        )
        for note in said:
            warnings.warn(str(note), stacklevel=3)
        yield writer.schema
        yield from chain.from_iterable(
            runner.final_pass(partial(Task.encoded, encode=writer.encode))
        )
        for note in runner.notes:
            if note not in said:
                warnings.warn(note, stacklevel=2)
