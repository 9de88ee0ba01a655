"""Running a pass in worker processes, and replaying their results in order."""

from __future__ import annotations

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from itertools import chain, cycle, islice
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from jsonvalue.errors import JsonError
from jsonvalue.formats.base import FormatReader, Partition
from jsonvalue.formats.registry import reader_class
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.files import temporary_path

T = TypeVar("T")
Tag = TypeVar("Tag")
_Work = Callable[[FormatReader], Iterable[T]]

# Partitions that each worker may have in hand, so that it never waits for its next.
_AHEAD = 3
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM)

# Set in each worker as it starts, so that it is not sent again with every partition.
_work: _Work[object]
_settings: ReadSettings


def run_in_workers(
    work: _Work[T],
    settings: ReadSettings,
    tasks: Iterator[tuple[Tag, Partition]],
    jobs: int,
    rejects: bool,
) -> Generator[tuple[Tag, _Work[T]], None, None]:
    """Yield each partition's tag, with a function that replays what `work` did in a worker.

    Call that function with a reader of the partition, before asking for the next.
    Results wait in temporary files, so neither a large one nor a slow consumer takes memory.
    """
    first = list(islice(tasks, jobs))
    tasks, jobs = chain(first, tasks), len(first)
    # Forking saves importing everything again, but is safe only in a process of one thread.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    method = "fork" if can_fork else "spawn"
    with ExitStack() as files, _pool(work, settings, jobs, method) as pool:
        if pool is None:
            yield from ((tag, work) for tag, _ in tasks)
            return
        paths = cycle(files.enter_context(temporary_path()) for _ in range(jobs * _AHEAD))
        waiting: deque[tuple[Tag, _Work[T]]] = deque()
        for (tag, partition), path in zip(tasks, paths, strict=False):
            # Only the name is sent: a pool hangs if a worker dies half-way through a long message.
            with open(path, "wb") as task:
                pickle.dump(partition, task)
            with _death_reported(), _signals_held() if can_fork else nullcontext():
                future = pool.submit(_run_and_save, path, rejects)
            waiting.append((tag, partial(_replay, future, path)))
            if len(waiting) == jobs * _AHEAD:
                yield waiting.popleft()
        yield from waiting


@contextmanager
def _pool(
    work: object, settings: ReadSettings, jobs: int, method: str
) -> Iterator[ProcessPoolExecutor | None]:
    """Give a pool whose workers stop at once on leaving, or None if there can be no workers."""
    context = multiprocessing.get_context(method)
    stop_receiver, stop_sender = context.Pipe(duplex=False)
    with stop_receiver, stop_sender:
        pool = None
        # A daemon, such as a worker of multiprocessing.Pool, may have no children.
        if not multiprocessing.current_process().daemon:
            # Some sandboxes have no semaphores.
            with suppress(NotImplementedError, OSError):
                pool = ProcessPoolExecutor(
                    jobs, context, _start_worker, (work, settings, stop_receiver)
                )
        with pool or nullcontext():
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


def _start_worker(work: Any, settings: ReadSettings, stop: Connection) -> None:
    global _work, _settings
    _work, _settings = work, settings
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


def _run_and_save(path: str, rejects: bool) -> None:
    """Replace the partition in a file with the results and rejects of the work on it."""
    with open(path, "r+b") as file:
        partition: Partition = pickle.load(file)
        file.seek(0)
        file.truncate()
        save = partial(pickle.dump, file=file, protocol=5)

        def reject(error: JsonError, raw: bytes) -> None:
            save(("reject", (error, raw)))

        reader = reader_class(partition.format)(partition, _settings, reject if rejects else None)
        failure = None
        try:
            for result in _work(reader):
                save(("result", result))
        except (OSError, MemoryError):
            # A failure to save, such as a full disk, may have left half a result.
            raise
        except Exception as error:
            failure = error
        save(("end", (reader.summary, failure)))


def _replay(future: Future[None], path: str, reader: FormatReader) -> Iterator[Any]:
    with _death_reported():
        future.result()
    with open(path, "rb") as results:
        while (event := pickle.load(results))[0] != "end":
            if event[0] == "reject":
                reader.reject(*event[1])
            else:
                yield event[1]
    reader.summary, failure = event[1]
    if failure is not None:
        raise failure
