"""The feed: a job's inputs, passed over in order by one process or by several."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from jsonvalue.errors import JsonError
from jsonvalue.formats.job import CSV_FORMATS, JSON_FORMATS, ConvertResult, Job, format_of
from jsonvalue.formats.pieces import (
    SPAN_SIZE,
    Origin,
    Outcome,
    Piece,
    is_file,
    is_plain_table,
    may_be_wrapper,
    read_span,
    split,
)
from jsonvalue.formats.snapshots import Snapshot, local_version
from jsonvalue.formats.wrappers import HEAD_SIZE, find_records_in_text, wrapper_note
from jsonvalue.io.names import is_url
from jsonvalue.io.sources import Source, SourceReader
from jsonvalue.reading.batches import OnError
from jsonvalue.reading.selection import PathProgress

if TYPE_CHECKING:
    from jsonvalue.formats.csv_reading import Findings

T = TypeVar("T")
Work = Callable[[Piece], Iterable[T]]

# From this size on, workers repay their start.
_LARGE = 16 * 1024 * 1024
_MOST_JOBS = 8


class Progress(Protocol):
    def start_pass(self, total: int | None, final: bool) -> None:
        """`total` is the size of the inputs in bytes, if it is known."""

    def update(self, done: int, records: int) -> None: ...


class Feed:
    """Use it as a context manager: it removes the temporary copies that it makes."""

    def __init__(
        self,
        sources: Sequence[Source],
        job: Job,
        *,
        jobs: int | None = 1,
        on_error: OnError | None = None,
        progress: Progress | None = None,
        advise: Callable[[str], object] | None = None,
    ) -> None:
        """`jobs=None` uses every core if the inputs are large.

        `advise` is given the notes that should not wait for the end of a long job.
        """
        self.job = job
        self.result = ConvertResult()
        self.on_error = on_error
        # The piece whose results are being yielded, and how many records its input had before it.
        self.piece: Piece | None = None
        self.records_before = 0
        self._progress = progress
        self._advise = advise
        self._snapshots: dict[str, Snapshot] = {}
        self._reads_twice = False
        self._table: dict[tuple[int, int], Findings] = {}
        self._cleanup, self._last_pass = ExitStack(), ExitStack()
        self._sizes = [SourceReader(source, job.reader).size for source in sources]
        self.origins = [
            Origin(
                source,
                job.from_format or format_of(source),
                job.from_format is None,
                _label(source, number) if len(sources) > 1 else None,
            )
            for number, source in enumerate(sources, 1)
        ]
        large = sum(size or 0 for size in self._sizes) >= _LARGE
        self.jobs = jobs or (min(_cores(), _MOST_JOBS) if large else 1)
        # Whether a read can keep us waiting, so that what is ready should be flushed first.
        self.may_wait = None in self._sizes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        with self._cleanup:
            self._last_pass.close()

    def pieces(self) -> Iterator[Piece]:
        every: Iterable[Piece] = chain.from_iterable(map(self._split, self.origins))
        if self._table:
            every = (Piece(self.job, self.origins[0], *found) for found in self._table.items())
        for number, piece in enumerate(every):
            piece.number = number
            yield piece

    def _split(self, origin: Origin) -> Iterator[Piece]:
        self._take_snapshot(origin)
        return split(self.job, origin)

    def _take_snapshot(self, origin: Origin) -> None:
        if is_file(origin.source) and (path := Piece(self.job, origin).path) not in self._snapshots:
            self._snapshots[path] = Snapshot(partial(local_version, path))

    def _check_unchanged(self, piece: Piece) -> None:
        if isinstance(piece.origin.source, str | os.PathLike) and piece.path in self._snapshots:
            read_twice = self._reads_twice or piece.origin.format not in JSON_FORMATS
            self._snapshots[piece.path].check(read_twice=read_twice, reopened=bool(piece.span))

    @contextmanager
    def _unchanged(self, piece: Piece) -> Iterator[None]:
        """Where the input has changed, that is the cause of any failure in reading it."""
        try:
            yield
        except Exception:
            self._check_unchanged(piece)
            raise
        self._check_unchanged(piece)

    def map(self, work: Work[T], *, final: bool = True) -> Iterator[T]:
        """Make one pass: yield what `work` yields for each piece, in order.

        `work` and its results must pickle. A pass that is not `final` keeps pipes in temporary
        files for the next, and passes over rejects in silence, so that each is reported once.
        """
        self.spool(everything=not final)
        self._scan_table()
        if self._progress:
            total = None if None in self._sizes else sum(size or 0 for size in self._sizes)
            self._progress.start_pass(total, final)
        pieces = self.pieces()
        first = list(islice(pieces, 2))
        runs: Iterator[tuple[Piece, Work[T]]] = ((piece, work) for piece in chain(first, pieces))
        if self.jobs > 1 and len(first) > 1 and all(is_file(o.source) for o in self.origins):
            from jsonvalue.formats.workers import run_in_workers

            runs = run_in_workers(work, chain(first, pieces), self.jobs, self.on_error is not None)
        # The workers of a pass that was given up must not compete with this one.
        self._last_pass.close()
        self._last_pass.enter_context(closing(runs))  # type: ignore[type-var]
        return self._collect(runs, final)

    def _scan_table(self) -> None:
        """Type a lone, long CSV file once, so that every pass can share out its rows."""
        (origin, *others), size, progress = self.origins, self._sizes[0] or 0, self._progress
        if self._table or others or size <= SPAN_SIZE or not is_plain_table(self.job, origin):
            return
        from jsonvalue.formats.csv_reading import find_spans

        piece = Piece(self.job, origin)
        # The scan only asks whether bad rows may be passed over. The passes report them.
        piece.on_error = self.on_error
        if progress:
            progress.start_pass(size, final=False)
            piece.advance = lambda read: progress.update(read, 0)
        self._take_snapshot(origin)
        with self._unchanged(piece):
            self._table = find_spans(piece)

    def _collect(self, runs: Iterator[tuple[Piece, Work[T]]], final: bool) -> Iterator[T]:
        done = records = 0
        place, sizes, size = _Place(None), iter(self._sizes), 0
        for piece, work in runs:
            if not piece.span or piece.span[0] == 0:
                place.finish()
                place, size = _Place(piece.origin), next(sizes) or 0
            self.piece, self.records_before = piece, place.records
            self._connect(piece, place, final, done, records)
            try:
                with self._unchanged(piece):
                    for result in work(piece):
                        # Before it is handed on, since a stream cannot take a wrong record back.
                        self._check_unchanged(piece)
                        yield result
            except JsonError as error:
                place.correct(error, piece)
                raise
            place.passed(piece.outcome)
            done += piece.span[1] - piece.span[0] if piece.span else size
            records += piece.outcome.count
            if self._progress:
                self._progress.update(done, records)
            if piece.outcome.note and piece.outcome.note not in self.result.notes:
                self.result.notes.append(piece.outcome.note)
        place.finish()

    def _connect(self, piece: Piece, place: _Place, final: bool, done: int, records: int) -> None:
        on_error, progress = self.on_error, self._progress

        def reject(error: JsonError, raw: bytes) -> None:
            if final and on_error:
                self._check_unchanged(piece)
                place.correct(error, piece)
                self.result.rejected += 1
                on_error(error, raw)

        if on_error:
            piece.on_error = reject
        if progress:
            piece.advance = lambda read: progress.update(done + read, records + piece.outcome.count)

    def spool(self, everything: bool) -> None:
        """Copy to temporary files the inputs that cannot be read twice, but will be.

        `everything` announces more than one pass, between which no input may change.
        """
        self._reads_twice = self._reads_twice or everything
        for number, origin in enumerate(self.origins):
            if is_file(origin.source) or not (everything or origin.format not in JSON_FORMATS):
                continue
            from jsonvalue.formats.spooling import spooled

            limit_rows = origin.format in CSV_FORMATS and self.on_error is None
            copy = spooled(origin.source, self.job.reader, limit_rows)
            path, is_lines = self._cleanup.enter_context(copy)
            if is_lines and origin.by_name and origin.format == "json":
                origin = origin._replace(format="jsonl")
            self.origins[number] = origin._replace(source=path)
            self._sizes[number] = os.path.getsize(path)
        self._preview()

    def _preview(self) -> None:
        """Say at once if the first input is a long object around the records that were meant."""
        advise, origin, self._advise = self._advise, self.origins[0], None
        # An eighth, since it may be compressed.
        is_long = is_file(origin.source) and (self._sizes[0] or 0) > HEAD_SIZE // 8
        if not (
            advise and is_long and origin.format == "json" and may_be_wrapper(self.job, origin)
        ):
            return
        from jsonvalue.formats.csv_source import open_lines

        with open_lines(Piece(self.job, origin).path, self.job.reader) as lines:
            head = lines.peek(HEAD_SIZE)
        if len(head) == HEAD_SIZE and (steps := find_records_in_text(head)):
            advise(wrapper_note(steps))


class _Place:
    """How far one input has got, to turn a span's own numbering into the file's."""

    def __init__(self, origin: Origin | None) -> None:
        self.records = 0
        self._label = origin and origin.label
        self._search: PathProgress | None = None
        self._offset = self._lines = 0
        self._corrected: JsonError | None = None

    def passed(self, outcome: Outcome) -> None:
        self.records += outcome.count
        if self._search and outcome.search:
            self._search.merge(outcome.search)
        self._search = self._search or outcome.search

    def finish(self) -> None:
        try:
            if self._search:
                self._search.finish()
        except JsonError as error:
            self._name(error)
            raise

    def correct(self, error: JsonError, piece: Piece) -> None:
        # A callback may raise the very error that it was given.
        if error is self._corrected:
            return
        self._corrected = error
        self._name(error)
        if piece.span and not piece.findings and error.line is not None:
            # Counted only now: a clean file never needs it.
            chunks = read_span(piece.path, self._offset, piece.span[0], 1024 * 1024)
            self._lines += sum(chunk.count(b"\n") for chunk in chunks)
            self._offset = piece.span[0]
            error.line += self._lines
        elif piece.span and piece.job.at is None:
            error.path = renumbered(error.path, self.records)

    def _name(self, error: JsonError) -> None:
        if self._label:
            error.reason = f"{self._label}: {error.reason}"


def renumbered(path: str, records_before: int) -> str:
    """Turn a path that counts records from a span's start into one that counts from the file's."""
    return re.sub(r"^\$\[(\d+)\]", lambda index: f"$[{int(index[1]) + records_before}]", path)


def _label(source: Any, number: int) -> str:
    named = isinstance(source, str | os.PathLike) and not is_url(source)
    return os.fspath(source) if named else f"input {number}"


def _cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1
