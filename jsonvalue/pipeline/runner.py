"""The runner: passes over a job's inputs, in order, by one process or by several."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from jsonvalue.advice import Advice, Option, Suggestion
from jsonvalue.errors import JsonError
from jsonvalue.formats.base import Partition
from jsonvalue.formats.settings import JSON_FORMATS
from jsonvalue.io.files import StoredFile
from jsonvalue.io.recording import RecordedStream
from jsonvalue.pipeline.finding import InputFile
from jsonvalue.pipeline.inputs import local_copy, name_input, recorded
from jsonvalue.pipeline.splitting import TASK_SIZE, SpanPosition, Tasks, as_it_stands, weight_of
from jsonvalue.pipeline.task import Job, Tally, Task, TaskEnd, Work
from jsonvalue.reading.batches import OnError, Reject
from jsonvalue.speedups import ACCELERATED

T = TypeVar("T")


# A summary is slow to merge, so a worker that makes one takes more input at a time.
_SUMMARY_TASK_SIZE = 64 * 1024 * 1024
# From this size on, workers save more time than they take to start. Quick work needs more.
_LARGE = 16 * 1024 * 1024
_MOST_JOBS = 8


class Progress(Protocol):
    def start_pass(self, total: int | None, final: bool) -> None:
        """`total` is the size of the inputs in bytes, if it is known."""

    def update(self, done: int, records: int) -> None: ...


class Executor(Protocol):
    """What runs tasks elsewhere: local workers, or a cluster."""

    def shareable(self, file: InputFile) -> InputFile:
        """Return an input as the workers can open it, or raise."""

    def tasks(self, job: Job, inputs: Sequence[Partition], size: int, may_split: bool) -> Tasks:
        """Divide the inputs. `size` is what suits this kind of work on one machine."""

    def run(self, job: Job, work: Work[Any], tasks: Tasks) -> Generator[Iterable[Any], None, None]:
        """Yield for each task, in order, what `run_task` gave to its `save`."""


class Runner:
    """It owns what goes beyond one task: the inputs' copies, rejects, notes and progress."""

    def __init__(
        self,
        job: Job,
        inputs: list[Partition],
        cleanup: ExitStack,
        *,
        on_error: OnError | None = None,
        progress: Progress | None = None,
        jobs: int | None = 1,
        executor: Executor | None = None,
    ) -> None:
        """`jobs=None` uses up to eight cores where that saves time."""
        self.job, self.inputs, self.on_error = job, inputs, on_error
        self.notes: list[str] = []
        # What the latest pass counted.
        self.tally = Tally()
        # Where in its file the task is whose results are being yielded.
        self.position = SpanPosition(job)
        self._cleanup, self._last_pass = cleanup, cleanup.enter_context(ExitStack())
        self._progress, self._jobs, self._executor = progress, jobs, executor

    def prepare(self, reads_twice: bool) -> None:
        """Make each stream readable again, if it will be read twice or its reader needs a file."""
        self.job = job = replace(self.job, reads_twice=self.job.reads_twice or reads_twice)
        for number, whole in enumerate(self.inputs):
            if reads_twice and job.limit is not None:
                self.inputs[number] = whole = recorded(whole, job.reading, self._cleanup)
            # Copies of many stored files would fill the disk, so those are opened again.
            is_alone = len(self.inputs) == 1 and not self._executor
            may_copy = is_alone or not isinstance(whole.source, StoredFile)
            if may_copy and not (
                isinstance(whole.source, RecordedStream) and job.limit is not None
            ):
                try:
                    self.inputs[number] = local_copy(whole, job.reading, reads_twice, self._cleanup)
                except JsonError as error:
                    name_input(error, whole.name if job.names_inputs else "")
                    raise

    def readable_twice(self, whole: Partition) -> Partition:
        is_stored = isinstance(whole.source, StoredFile)
        return whole if is_stored else local_copy(whole, self.job.reading, True, self._cleanup)

    def preview(self, job: Job) -> Task:
        """Return a task of all the inputs, to be given up soon. It reports nothing."""
        self.inputs = [recorded(whole, job.reading, self._cleanup) for whole in self.inputs]
        return Task(job, self.inputs, _ignore)

    def early_pass(
        self, work: Work[T], job: Job | None = None, *, may_split: bool = True
    ) -> Iterator[T]:
        """Make a pass that summarises. Bad records are left to the last pass to report."""
        return self._pass(work, job or self.job, _ignore, _SUMMARY_TASK_SIZE, may_split, False)

    def final_pass(
        self,
        work: Work[T],
        on_error: OnError | None = None,
        *,
        summarises: bool = False,
        may_split: bool = True,
    ) -> Iterator[T]:
        """Yield the results of `work`, and then deal with names that matched nothing.

        An `on_error` here replaces the runner's own.
        """
        for whole in self.inputs:
            if isinstance(whole.source, RecordedStream):
                whole.source.is_recording = self.job.reads_twice
        size = _SUMMARY_TASK_SIZE if summarises else TASK_SIZE
        on_error = on_error or self.on_error or _ignore
        yield from self._pass(work, self.job, on_error, size, may_split, True)
        self._conclude()

    def _conclude(self) -> None:
        job, tally = self.job, self.tally
        self.notes += [note for note in tally.notes if note not in self.notes]
        is_cut_short = job.limit is not None and tally.rows >= job.limit
        for operation in job.operations if tally.read else ():
            for unmet in operation.unmet(tally.met):
                if isinstance(unmet, JsonError) and not is_cut_short:
                    raise unmet
                if tally.rows or isinstance(unmet, Suggestion):
                    self.notes.append(unmet if isinstance(unmet, str) else unmet.reason)
        if tally.dropped:
            counts = [f"{path or 'others'} ({n:,})" for path, n in tally.dropped.most_common()]
            shown = ", ".join(counts[:20]) + f" and {len(counts) - 20:,} more" * (len(counts) > 20)
            total = tally.dropped.total()
            left_out = f" left out {total:,} value{'s' * (total > 1)}: {shown}"
            self.notes.append(Advice(Option("new_keys", "drop"), left_out))

    def _pass(
        self, work: Work[T], job: Job, on_error: OnError, size: int, may_split: bool, is_final: bool
    ) -> Iterator[T]:
        job = replace(job, reads_twice=self.job.reads_twice)
        # The workers of a pass that was given up must not compete with this one.
        self._last_pass.close()
        self.tally, self.position = Tally(), SpanPosition(job)
        if self._progress:
            sizes = [whole.size for whole in self.inputs]
            self._progress.start_pass(None if None in sizes else sum(filter(None, sizes)), is_final)
        executor = self._executor or self._local_workers(job)
        tasks = executor.tasks(job, self.inputs, size, may_split) if executor else []
        if executor and (self._executor or len(tasks) > 1):
            events = self._last_pass.enter_context(closing(executor.run(job, work, tasks)))
            return self._replay(tasks, events, on_error)
        task = Task(
            job,
            [as_it_stands(job, whole) for whole in self.inputs],
            on_error,
            self._progress.update if self._progress else None,
        )
        self.tally = task.tally
        return self._last_pass.enter_context(closing(result for result in work(task)))

    def _local_workers(self, job: Job) -> Executor | None:
        sources = (whole.source for whole in self.inputs)
        if self._jobs == 1 or job.limit is not None:
            return None
        if not all(isinstance(source, StoredFile) and source.is_shared for source in sources):
            return None
        jobs = self._jobs or min(_cores(), _MOST_JOBS)
        if jobs == 1 or not (self._jobs or self._is_worth_workers(job)):
            return None
        from jsonvalue.pipeline.workers import LocalWorkers

        return LocalWorkers(jobs)

    def _is_worth_workers(self, job: Job) -> bool:
        size = sum(map(weight_of, self.inputs))
        if not (ACCELERATED and all(operation.is_quick for operation in job.operations)):
            return size >= _LARGE
        # Handing a result back costs about as much as copying it.
        is_plain = size < 2 * sum(whole.size or 0 for whole in self.inputs)
        is_json = all(whole.format in JSON_FORMATS for whole in self.inputs)
        is_copy = (
            is_plain and is_json and not (job.operations or job.reads_twice or job.reading.schema)
        )
        return size >= 8 * _LARGE and not (is_copy or job.reading.carried)

    def _replay(
        self, tasks: Tasks, events: Iterable[Iterable[Any]], on_error: OnError
    ) -> Iterator[Any]:
        done, position = 0, self.position
        for partitions, saved in zip(tasks, events, strict=True):
            position.move_to(partitions[0])
            for event in saved:
                if partitions[0].span and partitions[0].source.is_cheap:
                    self.job.check_unchanged(partitions[0])
                if type(event) is Reject:
                    on_error(position.corrected(event.error), event.raw)
                elif type(event) is not TaskEnd:
                    yield event
                elif (failure := event.failure) is not None:
                    raise position.corrected(failure) if isinstance(failure, JsonError) else failure
                else:
                    position.advance(event.tally)
                    self.tally.add(event.tally)
            done += sum(_size_of(part) for part in partitions)
            if self._progress:
                self._progress.update(done, self.tally.read)
        position.finish()


def _size_of(part: Partition) -> int:
    return part.span[1] - part.span[0] if part.span else part.size or 0


def _ignore(error: JsonError, raw: bytes) -> None:
    pass


def _cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1
