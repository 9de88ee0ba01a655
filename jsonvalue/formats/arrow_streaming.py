"""`to_arrow`: records as a stream of Arrow batches."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from jsonvalue.formats.conversion import check_settings
from jsonvalue.formats.feed import Feed
from jsonvalue.formats.job import Format, Job, format_of, null_texts
from jsonvalue.io.sources import Source
from jsonvalue.options import ReaderOptions
from jsonvalue.path import JsonPath
from jsonvalue.reading.batches import OnError

if TYPE_CHECKING:
    from jsonvalue.provider import Provider
    from jsonvalue.schema.hints import Hints


def to_arrow(
    source: Source | list[Source] | tuple[Source, ...],
    at: JsonPath | None = None,
    provider: Provider[Any] | None = None,
    *,
    from_format: Format | None = None,
    reader: ReaderOptions | None = None,
    on_error: OnError | None = None,
    hints: Hints | None = None,
    infer_formats: bool = True,
    delimiter: str | None = None,
    decimal_mark: Literal[".", ","] | None = None,
    pad_rows: bool = False,
    header: bool = True,
    null: str | Sequence[str] = (),
    quoting: bool = True,
) -> Any:
    """Return the records of a source, or of a list of them, as a `pyarrow.RecordBatchReader`.

    The columns come from a pass over all records, made now, unless a provider gives their types.
    """
    from jsonvalue.formats.arrow_extra import pa
    from jsonvalue.formats.survey import with_provider

    sources = source if isinstance(source, list | tuple) else [source]
    job = Job(
        from_format=from_format,
        to_format="arrow",
        at=at,
        reader=reader or ReaderOptions(),
        hints=hints,
        infer_formats=infer_formats,
        delimiter=delimiter,
        decimal_mark=decimal_mark,
        pad_rows=pad_rows,
        header=header,
        null=null_texts(null),
        quoting=quoting,
    )
    check_settings(job, [from_format or format_of(one) for one in sources], provider is not None)
    if provider is not None:
        job = with_provider(job, provider)
    stream = _schema_then_batches(Feed(sources, job, on_error=on_error))
    return pa.RecordBatchReader.from_batches(next(stream), stream)


def _schema_then_batches(feed: Feed) -> Iterator[Any]:
    """One generator, so that the feed's temporary files go even if no batch is ever read."""
    from jsonvalue.formats import arrow_batches
    from jsonvalue.formats.arrow_building import Misfit
    from jsonvalue.formats.arrow_choosing import amended_layout, guess_layout, surveyed_layout
    from jsonvalue.formats.arrow_lines import has_lane

    with feed:
        guess = guess_layout(feed)
        # On the fast lane, to try a guess is quicker than to infer.
        if guess and has_lane(guess.layout, feed.job.reader) and feed.origins[0].format == "jsonl":
            try:
                trial = partial(arrow_batches.batches_that_fit, guess.layout)
                deque(feed.map(trial, final=False), 0)
                layout = guess.layout
            except Misfit:
                layout = None
            layout = layout or amended_layout(feed, guess)
        else:
            layout = surveyed_layout(feed)
        yield layout.schema()
        yield from feed.map(partial(arrow_batches.batches_in, layout))
