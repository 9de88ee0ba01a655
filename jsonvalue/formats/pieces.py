"""Pieces: the stretches of input that one process reads in one go."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.errors import JsonError
from jsonvalue.formats.job import CSV_FORMATS, JSON_FORMATS, Format, Job
from jsonvalue.formats.wrappers import find_records, wrapper_note
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.encoding import BYTE_ORDER_MARK, choose_codec
from jsonvalue.io.raw_errors import Position
from jsonvalue.io.sources import Source, SourceReader, StreamInfo
from jsonvalue.path import Step
from jsonvalue.reading.batches import Batch, OnError
from jsonvalue.reading.delimited import looks_like_lines
from jsonvalue.reading.diagnosis import number_prefix_hint
from jsonvalue.reading.plan import read_plan
from jsonvalue.reading.push import CHUNK_SIZE
from jsonvalue.reading.record_push import RecordPushReader, TopLevel
from jsonvalue.reading.selection import PathProgress
from jsonvalue.reading.sinks import RecordSink, TreeSink

if TYPE_CHECKING:
    from jsonvalue.formats.csv_reading import Findings

SPAN_SIZE = 2 * 1024 * 1024
_HEAD_SIZE = 64 * 1024


class Origin(NamedTuple):
    """One input of a job."""

    source: Source
    format: Format
    # Whether only its name says JSON Lines, so that its first line may say otherwise.
    by_name: bool
    # For messages, where there are several inputs.
    label: str | None


class Outcome:
    """What reading a piece found out, for the process that collects the results."""

    # Records read, whether or not they were rejected afterwards.
    count = 0
    layout: TopLevel = "values"
    search: PathProgress | None = None
    note: str | None = None


class Piece:
    """A whole input, or a span of whole lines of a JSON Lines file or of whole rows of a CSV file.

    A span numbers its records, and lines of JSON, from its own start. The feed corrects the errors
    that come out of it.
    """

    def __init__(
        self,
        job: Job,
        origin: Origin,
        span: tuple[int, int] | None = None,
        findings: Findings | None = None,
    ) -> None:
        self.job = job
        self.origin = origin
        self.span = span
        # For a span of CSV, whose types the whole file decides.
        self.findings = findings
        self.outcome = Outcome()
        # Set by the feed: how many pieces come before it in a pass.
        self.number = 0
        # Set by work that writes numbers as text. JSON batches then have each record's own text,
        # and CSV batches have a Decimal wherever a float would be written differently.
        self.keeps_spelling = False
        # Set by the feed. Call it for a record that cannot be used; if it is None, raise instead.
        self.on_error: OnError | None = None
        # Set by the feed. It takes the number of the source's bytes that have been read.
        self.advance: Callable[[int], object] = _ignore

    def reject(self, error: JsonError, raw: bytes) -> None:
        """Set a record aside, or raise its error if the job takes no rejects."""
        if self.on_error is None:
            raise error
        self.on_error(error, raw)

    def batches(self, keep_raw: bool = False) -> Iterator[Batch]:
        """Yield the records as trees, whatever the format."""
        keep_raw = keep_raw or self.keeps_spelling
        if self.origin.format in JSON_FORMATS:
            batches = self.read(self.core(TreeSink(read_plan(self.job.reader)), keep_raw=keep_raw))
        else:
            module = "csv_reading" if self.origin.format in CSV_FORMATS else "arrow_reading"
            batches = import_module(f"jsonvalue.formats.{module}").read_batches(self)
        self.outcome.count = 0
        wrapped = None
        for batch in batches:
            if not self.outcome.count and may_be_wrapper(self.job, self.origin):
                wrapped = find_records(batch.values[0])
            self.outcome.count += len(batch.values)
            yield batch
        if wrapped is not None and self.outcome.layout == "document":
            self.note_wrapper(wrapped)

    def note_wrapper(self, steps: Iterable[Step]) -> None:
        self.outcome.note = wrapper_note(steps)

    def lines(self) -> bytes | None:
        """Return the unchecked text of a span in which each line that is not blank is a record.

        Whoever uses it in place of `batches` sets `outcome.count`.
        """
        if (
            self.span is None
            or self.findings
            or self.job.at is not None
            or self.span[1] - self.span[0] > 4 * SPAN_SIZE
        ):
            return None
        return b"".join(read_span(self.path, *self.span, 4 * SPAN_SIZE))

    @property
    def path(self) -> str:
        """The regular file that holds a span or a table. It may be compressed."""
        assert isinstance(self.origin.source, str | os.PathLike)
        return os.fspath(self.origin.source)

    def core(
        self, sink: RecordSink, *, keep_raw: bool = False, whole: bool = False
    ) -> RecordPushReader:
        by_flag = self.origin.format == "jsonl" and not self.origin.by_name
        is_lines = self.span or (by_flag and self.job.reader.framing == "auto")
        if self.span:
            stream = StreamInfo(
                "utf-8",
                may_be_compressed=False,
                start=Position(self.span[0], 1, 1),
                is_partial=True,
                reread=partial(read_span, self.path, size=SPAN_SIZE),
            )
        else:
            self._source = SourceReader(
                self.origin.source,
                self.job.reader,
                is_lines=self.origin.format == "jsonl" or (None if self.origin.by_name else False),
                on_progress=self.advance,
            )
            stream = self._source.info()
        return RecordPushReader(
            sink,
            stream,
            self.job.at,
            framing="lines" if is_lines else None,
            on_error=self.on_error,
            keep_raw=keep_raw,
            null_is_empty=self.job.null_is_empty,
            whole=whole,
        )

    def read(self, core: RecordPushReader) -> Iterator[Any]:
        """Drive a core over this piece of JSON."""
        if self.span:
            yield from core.read_all(read_span(self.path, *self.span, CHUNK_SIZE))
            self.outcome.search = core.selector.progress
        else:
            yield from core.read_source(self._source)
            is_unframed = core.framing == "auto" and self.job.at is None
            if is_unframed and (hint := number_prefix_hint(core.opening.lstrip())):
                self.outcome.note = f"a line gives more than one record, since {hint}"
        self.outcome.layout = core.top_level


def _ignore(position: int) -> None:
    pass


def may_be_wrapper(job: Job, origin: Origin) -> bool:
    """Say whether a lone object in this input would become one record, perhaps by mistake."""
    is_whole = job.at is None and job.explode is None
    return is_whole and origin.format in JSON_FORMATS and job.to_format != "json"


def read_span(path: str, start: int, end: int, size: int) -> Generator[bytes, None, None]:
    with open(path, "rb", buffering=0) as file:
        file.seek(start)
        while start < end:
            chunk = file.read(min(size, end - start))
            if not chunk:
                raise JsonError("the file became shorter while it was being read")
            start += len(chunk)
            yield chunk


def split(job: Job, origin: Origin) -> Iterator[Piece]:
    """Cut a plain UTF-8 file of JSON Lines into spans. Any other input is one piece."""
    if not _is_plain_lines(job, origin):
        yield Piece(job, origin)
        return
    with open(Piece(job, origin).path, "rb") as file:
        start, size = 0, os.fstat(file.fileno()).st_size
        while start < size:
            file.seek(min(start + SPAN_SIZE, size))
            while (rest := file.readline(_HEAD_SIZE)) and not rest.endswith(b"\n"):
                pass
            end = min(file.tell(), size)
            yield Piece(job, origin, (start, end))
            start = end


def is_file(source: Source) -> bool:
    """Say whether a source is a regular file that any process can open again."""
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return False
    # Such names mean another file in another process, unless they have a process's number.
    return not re.match(r"/dev/std|/dev/fd/|/proc/(?![0-9]+/fd/)", os.path.abspath(source))


def _is_plain_lines(job: Job, origin: Origin) -> bool:
    framing = job.reader.framing
    by_format = origin.format == "jsonl" and framing == "auto"
    if not (by_format or (origin.format in JSON_FORMATS and framing == "lines")):
        return False
    head = _plain_head(job, origin)
    return bool(head) and (
        not (by_format and origin.by_name)
        or bool(looks_like_lines(head.removeprefix(BYTE_ORDER_MARK), final=True))
    )


def is_plain_table(job: Job, origin: Origin) -> bool:
    return origin.format in CSV_FORMATS and bool(_plain_head(job, origin))


def _plain_head(job: Job, origin: Origin) -> bytes:
    """Return the start of an input, or nothing unless it is a file of uncompressed UTF-8."""
    if not is_file(origin.source):
        return b""
    with open(Piece(job, origin).path, "rb") as file:
        head = file.read(_HEAD_SIZE)
    is_plain = not is_compressed(head) and choose_codec(head, job.reader.encoding)[0] == "utf-8"
    return head if is_plain else b""
