"""`to_arrow`: records as a stream of Arrow batches."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

from jsonvalue.formats.base import RecordType
from jsonvalue.formats.settings import Format, ReadSettings, ReshapeSettings, WriteSettings
from jsonvalue.io.sources import Source
from jsonvalue.options import ReaderOptions
from jsonvalue.path import JsonPath
from jsonvalue.pipeline.bad_files import set_aside_bad_files
from jsonvalue.pipeline.finding import find_inputs
from jsonvalue.pipeline.python_records import Sources, sources_in
from jsonvalue.pipeline.record_types import schema_pass, with_types
from jsonvalue.pipeline.reshaping.entry import may_reshape, reading_for_keys
from jsonvalue.pipeline.runner import Pipeline
from jsonvalue.pipeline.usage import (
    check_jobs,
    check_options,
    check_settings,
    null_texts,
    reshape_settings,
)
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
    sample: Source | None = None,
    hints: Hints | None = None,
    infer_formats: bool = True,
    key_column: str | None = None,
    file_column: str | None = None,
    where: str | None = None,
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
    It warns of each file that it skips or passes over.
    """
    from jsonvalue.formats.arrow import pa

    reading = ReadSettings(
        from_format=from_format,
        at=at,
        skip_bad_files=skip_bad_files,
        options=reader or ReaderOptions(),
        hints=hints,
        infer_formats=infer_formats,
        delimiter=delimiter,
        decimal_mark=decimal_mark,
        pad_rows=pad_rows,
        header=header,
        null=null_texts(null),
        quoting=quoting,
    )
    writing = WriteSettings(to_format="arrow")
    check_options(reading, writing)
    check_jobs(jobs)
    reshaping = reshape_settings(key_column, file_column, where, explode, columns, limit)
    reading = reading_for_keys(reading, reshaping)
    inputs = find_inputs(sources_in(source), reading, on_error=on_error)
    check_settings(inputs.formats, reading, writing, provider is not None)
    reading, record_type = with_types(reading, provider)
    if sample is not None:
        from jsonvalue.pipeline.table_sample import with_table_sample

        reading, record_type = with_table_sample(reading, sample, inputs.notes)
    pipeline = Pipeline(inputs, reading, jobs=jobs, on_error=on_error)
    stream = _schema_then_batches(pipeline, writing, reshaping, record_type)
    return pa.RecordBatchReader.from_batches(next(stream), stream)


def _schema_then_batches(
    pipeline: Pipeline,
    settings: WriteSettings,
    reshaping: ReshapeSettings,
    record_type: RecordType | None,
) -> Iterator[Any]:
    """Yield the Arrow schema, and then the record batches.

    Taking the schema starts the generator, so its temporary files are removed when it is
    collected, even if no batch is ever read.
    """
    from jsonvalue.formats.arrow.array_plan import has_array_plan
    from jsonvalue.formats.arrow.batch_builder import ColumnMismatch
    from jsonvalue.formats.arrow.writer import ArrowWriter
    from jsonvalue.pipeline.arrow_passes import guess_columns, infer_after_wrong_guess

    with pipeline:
        for said in (*pipeline.notes, *set_aside_bad_files(pipeline)):
            warnings.warn(str(said), stacklevel=3)
        if may_reshape(pipeline, reshaping):
            from jsonvalue.pipeline.reshaping.setup import reshape

            _, record_type = reshape(pipeline, reshaping, "arrow", record_type)
        reading, writer = pipeline.settings, None
        guess = guess_columns(pipeline, settings)
        # Where the accelerator fills the arrays, checking a guess is quicker than inferring.
        if guess and has_array_plan(guess.writer.layout):
            try:
                deque(pipeline.early_pass(guess.writer.encode_strictly), 0)
                writer = guess.writer
            except ColumnMismatch:
                pass
            record_type = None if writer else infer_after_wrong_guess(pipeline, guess)
        writer = writer or ArrowWriter(settings, reading, record_type or schema_pass(pipeline))
        yield writer.layout.schema()
        yield from pipeline.final_pass(writer.encode)
