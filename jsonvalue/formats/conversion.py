"""`convert`: from any format to any other."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from jsonvalue.formats.feed import Feed, Progress
from jsonvalue.formats.job import (
    CSV_FORMATS,
    FORMATS,
    JSON_FORMATS,
    ConvertResult,
    Format,
    Job,
    Misuse,
    check_csv_settings,
    format_of,
    null_texts,
    unconverted,
)
from jsonvalue.formats.outputs import refuse_to_replace_binary
from jsonvalue.io.destinations import Destination
from jsonvalue.io.sources import Source
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import JsonPath
from jsonvalue.reading.batches import OnError

if TYPE_CHECKING:
    from jsonvalue.provider import Provider
    from jsonvalue.schema.hints import Hints


def convert(
    src: Source | list[Source] | tuple[Source, ...],
    dst: Destination,
    *,
    from_format: Format | None = None,
    to_format: Format | None = None,
    at: JsonPath | None = None,
    reader: ReaderOptions | None = None,
    writer: WriterOptions | None = None,
    on_error: OnError | None = None,
    provider: Provider[Any] | None = None,
    hints: Hints | None = None,
    infer_formats: bool = True,
    columns: Sequence[str] | None = None,
    explode: JsonPath | None = None,
    delimiter: str | None = None,
    decimal_mark: Literal[".", ","] | None = None,
    pad_rows: bool = False,
    header: bool = True,
    null: str | Sequence[str] = (),
    quoting: bool = True,
    excel: bool = False,
    formula_guard: bool = True,
    jobs: int = 1,
) -> ConvertResult:
    """Convert one source, or a list of them, to one output. Formats go by suffix unless named.

    A named output is replaced only on success, so it may be the input too.
    """
    if isinstance(columns, str):
        raise TypeError("columns is a list of names, not one str")
    if type(jobs) is not int or jobs < 1:
        raise ValueError(f"jobs must be a whole number of 1 or more, not {jobs!r}")
    for name, given, kind in (("reader", reader, ReaderOptions), ("writer", writer, WriterOptions)):
        if not isinstance(given, kind | None):
            raise TypeError(f"{name} must be {kind.__name__}, not {type(given).__name__}")
    if not (on_error is None or callable(on_error)):
        raise TypeError(f"on_error must be a function of (error, raw_bytes), not {on_error!r}")
    if to_format is None:
        refuse_to_replace_binary(dst, 'to_format="json" replaces it with JSON')
    job = Job(
        from_format=from_format,
        to_format=to_format or format_of(dst),
        at=at,
        reader=reader or ReaderOptions(),
        writer=writer or WriterOptions(),
        hints=hints,
        infer_formats=infer_formats,
        columns=None if columns is None else tuple(columns),
        explode=explode,
        delimiter=delimiter,
        decimal_mark=decimal_mark,
        pad_rows=pad_rows,
        header=header,
        null=null_texts(null),
        quoting=quoting,
        excel=excel,
        formula_guard=formula_guard,
    )
    sources = src if isinstance(src, list | tuple) else [src]
    return run(sources, dst, job, provider=provider, on_error=on_error, jobs=jobs)


def run(
    sources: Sequence[Source],
    dst: Destination,
    job: Job,
    *,
    provider: Provider[Any] | None = None,
    on_error: OnError | None = None,
    jobs: int | None = 1,
    progress: Progress | None = None,
    advise: Callable[[str], object] | None = None,
) -> ConvertResult:
    inputs = [job.from_format or format_of(source) for source in sources]
    check_settings(job, inputs, provider is not None)
    check_hints(job.hints, inputs, job.to_format)
    if {"parquet", "arrow"} & {*inputs, job.to_format}:
        # A missing extra is reported before any input is read.
        import_module("jsonvalue.formats.arrow_extra")
    depth = min(job.reader.max_depth, job.writer.max_depth)
    # `default` has nothing to do here, and may not pickle.
    job = replace(
        job, reader=replace(job.reader, max_depth=depth), writer=replace(job.writer, default=None)
    )
    job = replace(job, hints_name_columns=job.to_format in JSON_FORMATS)
    if provider is not None:
        from jsonvalue.formats.survey import with_provider

        job = with_provider(job, provider)
    family = (
        "json"
        if job.to_format in JSON_FORMATS
        else "csv"
        if job.to_format in CSV_FORMATS
        else "arrow"
    )
    with Feed(sources, job, jobs=jobs, on_error=on_error, progress=progress, advise=advise) as feed:
        import_module(f"jsonvalue.formats.{family}_writing").write(feed, dst)
    return feed.result


def check_settings(job: Job, inputs: list[Format], has_provider: bool) -> None:
    """Refuse a setting that would have no effect, since its user expects one."""
    if not inputs:
        raise Misuse("there is no input to convert")
    for name in (*inputs, job.to_format):
        if name not in FORMATS:
            raise Misuse(f"the format must be one of {', '.join(FORMATS)}, not {name!r}")
    to_csv = job.to_format in CSV_FORMATS
    to_table = job.to_format not in JSON_FORMATS
    rules = [
        (job.at is not None, all(name in JSON_FORMATS for name in inputs), "at", "JSON input"),
        (has_provider, to_table, "a sample or a schema", "a table as output"),
        (job.columns is not None, to_csv, "columns", "CSV or TSV output"),
        (job.explode is not None, to_csv, "explode", "CSV or TSV output"),
        (job.excel, to_csv, "excel", "CSV or TSV output"),
    ]
    for is_given, applies, setting, need in rules:
        if is_given and not applies:
            raise Misuse(f"{setting} applies only to {need}")
    check_csv_settings(job, inputs)


def check_hints(hints: Hints | None, inputs: list[Format], output: Format) -> None:
    """Refuse a hint that would be ignored: only Parquet and Arrow output converts values."""
    if not hints or output not in (*JSON_FORMATS, *CSV_FORMATS):
        return
    from jsonvalue.schema.hints import parse_hints
    from jsonvalue.schema.scalars import EPOCHS

    from_csv = all(name in CSV_FORMATS for name in inputs)
    for hint in parse_hints(hints):
        if output in JSON_FORMATS:
            if not from_csv or hint.words - {"optional"} != {"str"} or hint.tag is not None:
                raise Misuse("a hint applies only to a table as output, or as str to CSV input")
        # On CSV input, a date format keeps a column of digits as text.
        elif not hint.words.isdisjoint(EPOCHS) or (hint.date_format and not from_csv):
            raise unconverted(hint.path)
