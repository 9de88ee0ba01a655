"""The pipeline: passes over a job's inputs, in order, by one process or by several."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, Protocol, Self, TypeVar

from jsonvalue.errors import JsonError
from jsonvalue.formats.base import FormatReader, Partition, ReadSummary
from jsonvalue.formats.json.reader import JsonReader
from jsonvalue.formats.json.wrappers import HEAD_SIZE, find_records_in_text, wrapper_note
from jsonvalue.formats.registry import reader_class
from jsonvalue.formats.settings import CSV_FORMATS, JSON_FORMATS, ReadSettings
from jsonvalue.io.files import LocalFile, Snapshot, StoredFile
from jsonvalue.io.recording import RecordedStream
from jsonvalue.io.sources import read_head
from jsonvalue.pipeline.inputs import Input, InputPosition, Inputs, on_local_file, spooled
from jsonvalue.reading.batches import OnError
from jsonvalue.speedups import ACCELERATED

T = TypeVar("T")
# What a pass does with each partition. It and its results must pickle.
Work = Callable[[FormatReader], Iterable[T]]

SPAN_SIZE = 2 * 1024 * 1024
# From this size on, workers save more time than they take to start.
_LARGE = 16 * 1024 * 1024
# The same for a pass that only summarises, which the accelerator does faster than workers report.
_LARGE_TO_SUMMARISE = 128 * 1024 * 1024 if ACCELERATED else _LARGE
_MOST_JOBS = 8
_LONG_SPAN_SIZE = 64 * 1024 * 1024


class Progress(Protocol):
    def start_pass(self, total: int | None, final: bool) -> None:
        """`total` is the size of the inputs in bytes, if it is known."""

    def update(self, done: int, records: int) -> None: ...


class PipelineStep(Protocol):
    """What stands between the format's reader and the work of a pass: see `reshaping`."""

    @property
    def stops_early(self) -> bool:
        """Whether a pass may end before its input does."""

    @property
    def needs_one_process(self) -> bool: ...

    @property
    def is_done(self) -> bool:
        """Whether the current pass needs no more input."""

    def around(self, work: Work[T], is_final: bool) -> Work[T]:
        """Start a pass."""


class Task(NamedTuple):
    """A partition, with its input and its number in a pass."""

    number: int
    input: Input
    partition: Partition


class Pipeline:
    """Makes passes over inputs. As a context manager, it removes its temporary copies."""

    def __init__(
        self,
        inputs: Inputs,
        settings: ReadSettings,
        *,
        jobs: int | None = 1,
        on_error: OnError | None = None,
        progress: Progress | None = None,
        on_early_note: Callable[[str], object] | None = None,
    ) -> None:
        """`jobs=None` uses up to eight cores if the inputs are large.

        `on_early_note` is given the notes that should not wait for the end of a long job.
        """
        # A step makes these differ: the first is for the work, and the second for the readers.
        self.settings = self.input_settings = settings
        self.step: PipelineStep | None = None
        # The sum of the counts in the summaries of the latest pass.
        self.total = ReadSummary()
        self.on_error = on_error
        self.inputs = inputs.items
        self.notes = inputs.notes
        # The task whose results are being yielded, and how far into its input that is.
        self.task: Task | None = None
        self.position = InputPosition(None)
        # Whether a read can block, so that the output so far should be flushed first.
        self.may_block = any(input_.size is None for input_ in self.inputs)
        self.has_folder_columns = any(input_.whole.folder_columns for input_ in self.inputs)
        self._jobs = jobs
        self._progress = progress
        self._on_early_note = on_early_note
        self._reads_twice = False
        self._copies, self._last_pass = inputs.cleanup, ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        with self._copies:
            self._last_pass.close()

    def final_pass(
        self, work: Work[T], on_error: OnError | None = None, *, long_spans: bool = False
    ) -> Iterator[T]:
        """Yield the results of `work`, in order. An `on_error` here replaces the pipeline's own.

        `long_spans` is for work that gives one summary of a partition, which is slow to merge.
        """
        self.prepare(reads_twice=False)
        for input_ in self.inputs:
            if isinstance(input_.whole.source, RecordedStream):
                input_.whole.source.is_recording = self._reads_twice
        return self._pass(work, slice(None), on_error or self.on_error, long_spans, is_final=True)

    def early_pass(
        self, work: Work[T], tasks: slice = slice(None), *, long_spans: bool = False
    ) -> Iterator[T]:
        """Make a pass that is not the last. With `on_error`, it skips bad records unreported."""
        self.prepare(reads_twice=True)
        return self._pass(work, tasks, self.on_error and _ignore, long_spans, is_final=False)

    def preview(self, work: Work[T]) -> Generator[T, None, None]:
        """Start a pass that is given up soon. It has no step, workers, notes or progress."""
        self.prepare(reads_twice=False)
        for input_ in self.inputs:
            self._record(input_)
        for task in self.tasks():
            kind = reader_class(task.partition.format)
            reader = kind(task.partition, self.input_settings, self.on_error and _ignore)
            yield from on_local_file(work, reader)

    def unsplit_pass(self, work: Work[T]) -> Iterator[T]:
        """Make an early pass in which no input is split."""
        for input_ in self.inputs:
            input_.partitions = [input_.whole]
        yield from self.early_pass(work)
        for input_ in self.inputs:
            input_.partitions = None

    def prepare(self, reads_twice: bool) -> None:
        """Copy each stream to a temporary file, if it will be read twice or its reader needs one.

        After `reads_twice`, no input may change.
        """
        self._reads_twice = self._reads_twice or reads_twice
        for input_ in self.inputs:
            source, format_, *_ = input_.whole
            # Copies of many stored files would fill the disk, so those are opened again.
            may_copy = len(self.inputs) == 1 or not isinstance(source, StoredFile)
            needs_file = reads_twice or reader_class(format_).needs_file
            try:
                if input_.failure:
                    raise input_.failure
                if needs_file and self.step and self.step.stops_early:
                    self._record(input_)
                is_ready = isinstance(input_.whole.source, LocalFile | RecordedStream)
                if needs_file and may_copy and not is_ready:
                    self.copy(input_)
            except JsonError as error:
                InputPosition(input_.label).add_label(error)
                raise
        self._note_long_lone_object()

    def copy(self, input_: Input) -> None:
        """Read an input from a temporary copy from now on."""
        source, format_, by_name, *_ = input_.whole
        assert not isinstance(source, RecordedStream)
        limit_rows = format_ in CSV_FORMATS and self.on_error is None
        copy = spooled(source, self.settings.options, limit_rows)
        path, is_lines = self._copies.enter_context(copy)
        if is_lines and by_name and format_ == "json":
            format_ = "jsonl"
        input_.whole = input_.whole._replace(source=LocalFile(path), format=format_)
        input_.size = os.path.getsize(path)
        input_.snapshot = input_.partitions = None

    def _record(self, input_: Input) -> None:
        """Let the start of a stream of JSON be read again."""
        whole = input_.whole
        if whole.format in JSON_FORMATS and not isinstance(
            whole.source, StoredFile | RecordedStream
        ):
            source = JsonReader(whole, self.input_settings).source_reader()
            input_.whole = whole._replace(source=RecordedStream(source, self._copies))

    def tasks(self) -> Iterator[Task]:
        pairs = ((input_, part) for input_ in self.inputs for part in self._partitions(input_))
        return (Task(number, *pair) for number, pair in enumerate(pairs))

    def _partitions(self, input_: Input) -> list[Partition]:
        """Split an input once, for all passes."""
        whole = input_.whole
        if not isinstance(whole.source, StoredFile):
            return [whole]
        input_.snapshot = input_.snapshot or Snapshot(whole.source)
        if input_.partitions is None:
            with self._unchanged(input_, whole):
                input_.partitions = self._split(input_)
        return input_.partitions

    def _split(self, input_: Input) -> list[Partition]:
        kind, progress = reader_class(input_.whole.format), self._progress
        source = input_.whole.source
        is_copied = kind.needs_file and not isinstance(source, LocalFile)
        if is_copied or not _is_cheap(source) or input_.whole.stops_at:
            return [input_.whole]
        if kind.splits_by_reading:
            # Several inputs already give the workers enough to share.
            if len(self.inputs) > 1 or (input_.size or 0) <= SPAN_SIZE:
                return [input_.whole]
            if progress:
                progress.start_pass(input_.size, final=False)

        def on_progress(read: int) -> None:
            if progress:
                progress.update(read, 0)

        reader = kind(input_.whole, self.input_settings, self.on_error and _ignore, on_progress)
        return reader.split(SPAN_SIZE)

    def _pass(
        self,
        work: Work[T],
        numbers: slice,
        on_error: OnError | None,
        long_spans: bool,
        is_final: bool,
    ) -> Iterator[T]:
        tasks: Iterator[Task] = islice(self.tasks(), numbers.start, numbers.stop)
        size = sum(input_.size or 0 for input_ in self.inputs)
        is_json = all(input_.whole.format in JSON_FORMATS for input_ in self.inputs)
        is_large = size >= (_LARGE_TO_SUMMARISE if long_spans and is_json else _LARGE)
        jobs = self._jobs or (min(_cores(), _MOST_JOBS) if is_large else 1)
        if long_spans:
            share = size // jobs + SPAN_SIZE
            tasks = _joined(tasks, min(share, _LONG_SPAN_SIZE))
        first = list(islice(tasks, 2))
        tasks = chain(first, tasks)
        if self._progress:
            sizes = [input_.size for input_ in self.inputs]
            total = None if None in sizes else sum(filter(None, sizes))
            self._progress.start_pass(total, is_final)
        work = partial(on_local_file, self.step.around(work, is_final) if self.step else work)
        steps: Generator[tuple[Task, Work[T]], None, None] = ((task, work) for task in tasks)
        sources = (input_.whole.source for input_ in self.inputs)
        are_files = all(isinstance(source, StoredFile) and source.is_shared for source in sources)
        may_share = are_files and not (self.step and self.step.needs_one_process)
        if jobs > 1 and len(first) > 1 and may_share:
            from jsonvalue.pipeline.workers import run_in_workers

            partitions = ((task, task.partition) for task in tasks)
            steps = run_in_workers(work, self.input_settings, partitions, jobs, bool(on_error))
        # The workers of a pass that was given up must not compete with this one.
        self._last_pass.close()
        self._last_pass.enter_context(closing(steps))
        return self._results(steps, on_error)

    def _results(
        self, steps: Iterator[tuple[Task, Work[T]]], on_error: OnError | None
    ) -> Iterator[T]:
        done = 0
        self.task, self.position, self.total = None, InputPosition(None), ReadSummary()
        total = self.total
        for task, work in steps:
            if self.task is None or task.input is not self.task.input:
                self.position.finish()
                self.position = InputPosition(task.input.label)
            self.task, span = task, task.partition.span
            reader = self._reader(task, on_error, done, total.count)
            try:
                with self._unchanged(task.input, task.partition):
                    for result in work(reader):
                        # Before it is handed on, since a stream cannot take a wrong record back.
                        if _is_cheap(task.partition.source):
                            self._check_unchanged(task.input, task.partition)
                        yield result
            except JsonError as error:
                self.position.correct(error, reader)
                raise
            self.position.advance(reader.summary)
            done += span[1] - span[0] if span else task.input.size or 0
            total.count += reader.summary.count
            total.kept += reader.summary.kept
            total.hints_met |= reader.summary.hints_met
            if self._progress:
                self._progress.update(done, total.count)
            if reader.summary.note and reader.summary.note not in self.notes:
                self.notes.append(reader.summary.note)
            if self.step and self.step.is_done:
                return
        self.position.finish()

    def _reader(
        self, task: Task, on_error: OnError | None, done: int, records: int
    ) -> FormatReader:
        """`done` and `records` are the bytes and the records of the pass so far."""

        def reject(error: JsonError, raw: bytes) -> None:
            assert on_error
            if _is_cheap(task.partition.source):
                self._check_unchanged(task.input, task.partition)
            self.position.correct(error, reader)
            on_error(error, raw)

        def on_progress(read: int) -> None:
            if self._progress:
                self._progress.update(done + read, records + reader.summary.count)

        handler = on_error if on_error in (None, _ignore) else reject
        kind = reader_class(task.partition.format)
        reader = kind(task.partition, self.input_settings, handler, on_progress)
        return reader

    def _check_unchanged(self, input_: Input, partition: Partition) -> None:
        if input_.snapshot:
            read_twice = self._reads_twice or reader_class(partition.format).needs_file
            input_.snapshot.check(read_twice=read_twice, reopened=bool(partition.span))

    @contextmanager
    def _unchanged(self, input_: Input, partition: Partition) -> Iterator[None]:
        """If the input has changed, report that in place of any failure in reading it."""
        try:
            yield
        except Exception:
            self._check_unchanged(input_, partition)
            raise
        self._check_unchanged(input_, partition)

    def _note_long_lone_object(self) -> None:
        """Say at once if the first input is a long object around the records that were meant."""
        notify, self._on_early_note = self._on_early_note, None
        source, format_, *_ = self.inputs[0].whole
        # A compressed file of an eighth of HEAD_SIZE may still unpack to all of it.
        is_large = (self.inputs[0].size or 0) > HEAD_SIZE // 8
        is_wanted = self.settings.notes_lone_object and format_ == "json"
        if notify and is_large and is_wanted and isinstance(source, LocalFile):
            head = read_head(source.path, self.settings.options, HEAD_SIZE) or ""
            if len(head) == HEAD_SIZE and (steps := find_records_in_text(head)):
                notify(wrapper_note(steps))


def _joined(tasks: Iterable[Task], size: int) -> Iterator[Task]:
    """Join neighbouring spans, up to `size` bytes."""
    held = None
    for task in tasks:
        span, before = task.partition.span, held and held.partition.span
        if held and before and span and task.input is held.input and span[1] - before[0] <= size:
            held = held._replace(partition=held.partition._replace(span=(before[0], span[1])))
            continue
        if held:
            yield held
        held = task if span else None
        if held is None:
            yield task
    if held:
        yield held


def _is_cheap(source: object) -> bool:
    return isinstance(source, StoredFile) and source.is_cheap


def _ignore(error: JsonError, raw: bytes) -> None:
    pass


def _cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1
