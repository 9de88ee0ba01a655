"""`convert`: from any format to any other."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from jsonvalue.errors import JsonError
from jsonvalue.formats.base import RecordType, Written
from jsonvalue.formats.registry import FORMATS, reader_class, writer_class
from jsonvalue.formats.settings import (
    CSV_FORMATS,
    Format,
    ParquetCodec,
    ReadSettings,
    ReshapeSettings,
    WriteSettings,
)
from jsonvalue.io.destinations import ByteSink, Destination
from jsonvalue.io.guards import output_format
from jsonvalue.io.sources import Source
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import JsonPath
from jsonvalue.pipeline.bad_files import BadFile, set_aside_bad_files
from jsonvalue.pipeline.finding import find_inputs
from jsonvalue.pipeline.python_records import Sources, sources_in
from jsonvalue.pipeline.reshaping.entry import may_reshape, reading_for_keys
from jsonvalue.pipeline.runner import Pipeline, Progress
from jsonvalue.pipeline.usage import (
    check_hints,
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
    sample: Source | None = None,
    hints: Hints | None = None,
    infer_formats: bool = True,
    key_column: str | None = None,
    file_column: str | None = None,
    where: str | None = None,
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

    A source may also be a folder, a glob pattern, an archive, or an iterator of Python records.
    `sample` is a Parquet or Arrow file whose columns the output is to have.
    A named output is replaced only on success, so it may be the input too.
    """
    reshaping = reshape_settings(key_column, file_column, where, explode, columns, limit)
    check_jobs(jobs)
    if writer is None and isinstance(reader, ReaderOptions):
        writer = WriterOptions(max_depth=reader.max_depth)
    if not (on_error is None or callable(on_error)):
        raise TypeError(f"on_error must be a function of (error, raw_bytes), not {on_error!r}")
    reading = ReadSettings(
        from_format=from_format,
        options=reader or ReaderOptions(),
        at=at,
        skip_bad_files=skip_bad_files,
        hints=hints,
        infer_formats=infer_formats,
        delimiter=delimiter,
        decimal_mark=decimal_mark,
        pad_rows=pad_rows,
        header=header,
        null=null_texts(null),
        quoting=quoting,
        formula_guard=formula_guard,
    )
    writing = WriteSettings(
        to_format=output_format(dst, to_format),
        options=writer or WriterOptions(),
        delimiter=delimiter,
        excel=excel,
        compression=compression,
        formula_guard=formula_guard,
    )
    sources = sources_in(src)
    return run(
        sources,
        dst,
        reading,
        writing,
        reshaping,
        provider=provider,
        sample=sample,
        on_error=on_error,
        jobs=jobs,
    )


def run(
    sources: Sequence[object],
    out: Destination,
    reading: ReadSettings,
    writing: WriteSettings,
    reshaping: ReshapeSettings,
    *,
    provider: Provider[Any] | None = None,
    sample: Source | None = None,
    on_error: OnError | None = None,
    jobs: int | None = 1,
    progress: Progress | None = None,
    on_early_note: Callable[[str], object] | None = None,
    rejects: Destination | None = None,
) -> ConvertResult:
    """`rejects` is where `on_error` writes, so that it is not taken for an input."""
    result = ConvertResult()

    def reject(error: JsonError, raw: bytes) -> None:
        assert on_error
        result.rejected += 1
        on_error(error, raw)

    check_options(reading, writing)
    reading = reading_for_keys(reading, reshaping)
    # Importing these reports a missing extra before any input is read.
    if reading.from_format in FORMATS:
        reader_class(reading.from_format)
    if writing.to_format in FORMATS:
        writer_class(writing.to_format)
    inputs = find_inputs(sources, reading, (out, rejects), writing.options, on_error and reject)
    check_settings(inputs.formats, reading, writing, provider is not None or sample is not None)
    check_hints(inputs.formats, reading, writing.to_format)
    for name in set(inputs.formats):
        reader_class(name)
    is_table = writer_class(writing.to_format).is_table
    reading, record_type = _reading_for(writing, reading, is_table), None
    if is_table:
        # Imported late, since JSON output needs nothing of inference.
        from jsonvalue.pipeline.record_types import with_types

        reading, record_type = with_types(reading, provider)
        if sample is not None:
            from jsonvalue.pipeline.table_sample import with_table_sample

            reading, record_type = with_table_sample(reading, sample, inputs.notes)
    is_whole = reading.at is None and not reshaping.explode
    reading = replace(reading, notes_lone_object=is_whole and writing.to_format != "json")
    writing = replace(
        writing,
        # `default` has nothing to do here, and may not pickle.
        options=replace(writing.options, default=None),
        several_inputs=inputs.are_several,
        skips_bad_records=on_error is not None,
    )
    with Pipeline(
        inputs,
        reading,
        jobs=jobs,
        on_error=on_error and reject,
        progress=progress,
        on_early_note=on_early_note,
    ) as pipeline:
        result.bad_files = set_aside_bad_files(pipeline)
        if result.bad_files:
            # What is left of a cut document is its records, and the last may be half of one.
            writing = replace(writing, several_inputs=True, skips_bad_records=True)
        step = None
        if may_reshape(pipeline, reshaping):
            from jsonvalue.pipeline.reshaping.setup import finish, reshape

            step, record_type = reshape(pipeline, reshaping, writing.to_format, record_type)
            writing = replace(writing, columns=tuple(pick.target for pick in step.resolver.picks))
        result.records, result.guarded = _write(pipeline, writing, record_type, out)
        if step and pipeline.step:
            finish(pipeline, step)
            result.rows, result.records = result.records, pipeline.total.kept
        else:
            result.rows = result.records
    result.notes = pipeline.notes
    return result


def _reading_for(writing: WriteSettings, reading: ReadSettings, is_table: bool) -> ReadSettings:
    depth = min(reading.options.max_depth, writing.options.max_depth)
    # With CSV as the output, the one `delimiter` keyword is the output's.
    to_csv = writing.to_format in CSV_FORMATS
    return replace(
        reading,
        options=replace(reading.options, max_depth=depth),
        hints_name_columns=not is_table,
        delimiter=None if to_csv else reading.delimiter,
        can_set_delimiter=not to_csv,
    )


def _write(
    pipeline: Pipeline, settings: WriteSettings, record_type: RecordType | None, out: Destination
) -> Written:
    kind, guess = writer_class(settings.to_format), None
    if settings.to_format in ("parquet", "arrow"):
        from jsonvalue.pipeline import arrow_passes

        guess = arrow_passes.guess_columns(pipeline, settings)
        if guess and (written := arrow_passes.write_with_guess(pipeline, guess, out)):
            return written
    # Opened first, so that an output that cannot be written is known before a long pass.
    with kind.open(out, settings) as sink:
        if guess:
            record_type = arrow_passes.infer_after_wrong_guess(pipeline, guess)
        elif kind.is_table and record_type is None:
            from jsonvalue.pipeline.record_types import schema_pass

            record_type = schema_pass(pipeline)
        writer = kind(settings, pipeline.settings, record_type)
        pipeline.notes += writer.notes
        encoded = pipeline.final_pass(writer.encode)
        return writer.write(_flushing(encoded, sink) if pipeline.may_block else encoded, sink, out)


def _flushing(encoded: Iterator[Any], sink: ByteSink) -> Iterator[Any]:
    """Flush what has been written before waiting for more input."""
    for item in encoded:
        yield item
        sink.flush()
