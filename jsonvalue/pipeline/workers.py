"""Running a pass's tasks in worker processes on this machine."""

from __future__ import annotations

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from itertools import cycle
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from jsonvalue.formats.base import Partition
from jsonvalue.io.files import open_temporary, temporary_path
from jsonvalue.pipeline.finding import InputFile
from jsonvalue.pipeline.splitting import TASK_SIZE, Tasks, split_inputs, weight_of
from jsonvalue.pipeline.task import Job, TaskEnd, Work, run_task

# Tasks that each worker may have in hand, so that it never waits for its next.
_AHEAD = 3
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM)

# Set in each worker as it starts, so that they are not sent again with every task.
_job: Job
_work: Work[object]


class LocalWorkers(NamedTuple):
    jobs: int

    def shareable(self, file: InputFile) -> InputFile:
        return file

    def tasks(self, job: Job, inputs: Sequence[Partition], size: int, may_split: bool) -> Tasks:
        # A daemon, such as a worker of multiprocessing.Pool, may have no children.
        if multiprocessing.current_process().daemon or not _has_semaphores():
            return [inputs]
        share = sum(map(weight_of, inputs)) // self.jobs + 1
        return split_inputs(job, inputs, max(min(size, share), TASK_SIZE), may_split)

    def run(self, job: Job, work: Work[Any], tasks: Tasks) -> Generator[Iterable[Any], None, None]:
        """Results wait in temporary files, so no large one and no slow consumer takes memory."""
        jobs = min(self.jobs, len(tasks))
        # Forking saves importing everything again, but is safe only in a process of one thread.
        can_fork = sys.platform == "linux" and threading.active_count() == 1
        with ExitStack() as files, _pool(job, work, jobs, "fork" if can_fork else "spawn") as pool:
            paths = cycle(files.enter_context(temporary_path()) for _ in range(jobs * _AHEAD))
            waiting: deque[Iterable[Any]] = deque()
            for partitions, path in zip(tasks, paths, strict=False):
                # Only the name is sent: a pool hangs if a worker dies half-way through a message.
                with open_temporary(path) as file:
                    pickle.dump(partitions, file)
                with _death_reported(), _signals_held() if can_fork else nullcontext():
                    waiting.append(_saved(pool.submit(_run_and_save, path), path))
                if len(waiting) == jobs * _AHEAD:
                    yield waiting.popleft()
            yield from waiting


def _has_semaphores() -> bool:
    """Some sandboxes have none."""
    with suppress(ImportError, OSError):
        return bool(multiprocessing.get_context("fork" if os.name == "posix" else None).Lock())
    return False


@contextmanager
def _pool(job: Job, work: object, jobs: int, method: str) -> Iterator[ProcessPoolExecutor]:
    """Give a pool whose workers stop at once on leaving."""
    context = multiprocessing.get_context(method)
    stop_receiver, stop_sender = context.Pipe(duplex=False)
    arguments = job, work, stop_receiver
    with stop_receiver, stop_sender, ProcessPoolExecutor(jobs, context, _start, arguments) as pool:
        try:
            yield pool
        finally:
            stop_sender.send_bytes(b"")


@contextmanager
def _signals_held() -> Iterator[None]:
    """A forked worker has our handlers until it sets its own, and would print a traceback."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _death_reported() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor:
        raise ChildProcessError("a worker process died, perhaps for want of memory") from None


def _start(job: Job, work: Any, stop: Connection) -> None:
    global _job, _work
    _job, _work = job, work
    # The parent alone answers Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform == "linux":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDING_SIGNALS)
    threading.Thread(target=_exit_with_parent, args=(stop,), daemon=True).start()


def _exit_with_parent(stop: Connection) -> None:
    """The pool itself neither interrupts a task nor notices that its owner was killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([stop, parent.sentinel])
    os._exit(0)


def _run_and_save(path: str) -> None:
    """Replace the partitions in a file with the results and rejects of the work on them."""
    with open(path, "rb") as file:
        partitions = pickle.load(file)
    with open_temporary(path) as file:
        run_task(_job, _work, partitions, partial(pickle.dump, file=file, protocol=5))


def _saved(future: Future[None], path: str) -> Iterator[Any]:
    with _death_reported():
        future.result()
    with open(path, "rb") as results:
        while type(event := pickle.load(results)) is not TaskEnd:
            yield event
    yield event
