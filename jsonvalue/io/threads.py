"""Making blocking calls in another thread, so that an event loop or a writer can go on.

asyncio and concurrent.futures are imported late, because they are slow to load.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from threading import Thread
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

T = TypeVar("T")


class BackgroundCall(Generic[T]):
    """A call in a thread that ends with it.

    An executor would have to be shut down, and refuses work once the main thread has ended.
    """

    def __init__(self, function: Callable[..., T], *args: Any) -> None:
        self._failure: BaseException | None = None
        self._thread = Thread(target=self._run, args=(function, *args), name="jsonvalue")
        try:
            self._thread.start()
        except RuntimeError:
            # No thread can start while Python exits, or past the system's limit.
            self._run(function, *args)

    def result(self) -> T:
        if self._thread.ident is not None:
            self._thread.join()
        if self._failure:
            raise self._failure
        return self._result

    def _run(self, function: Callable[..., T], *args: Any) -> None:
        try:
            self._result = function(*args)
        except BaseException as error:
            self._failure = error


def under_asyncio() -> bool:
    """Say whether asyncio runs the current task, and not another event loop such as trio."""
    if asyncio := sys.modules.get("asyncio"):
        with suppress(RuntimeError):
            return asyncio.current_task() is not None
    return False


async def call_to_completion(function: Callable[..., T], *args: Any) -> T:
    """Make a call in asyncio's shared pool. If the task is cancelled, wait for the call first.

    For a few short calls this is cheaper than starting a `WorkerThread`. Under another event
    loop, the call is made directly.
    """
    if not under_asyncio():
        return function(*args)
    import asyncio

    call = asyncio.get_running_loop().run_in_executor(None, function, *args)
    try:
        return await asyncio.shield(call)
    except asyncio.CancelledError:
        with suppress(Exception):
            await asyncio.shield(call)
        raise


class WorkerThread:
    """One thread that runs calls in order, with its creator's context variables.

    It starts at the first call. A shared pool would move a generator between threads, which
    sqlite3 forbids, and a few blocked calls would leave no thread for other tasks.
    """

    def __init__(self) -> None:
        self._context = copy_context()
        self._executor: ThreadPoolExecutor | None = None
        self._last_call: Future[Any] | None = None

    async def call(self, function: Callable[..., T], *args: Any) -> T:
        """If the task is cancelled, return at once. A call that has started keeps running."""
        future = self._submit(function, *args)
        if under_asyncio():
            import asyncio

            return await asyncio.wrap_future(future)
        import anyio.to_thread

        return await anyio.to_thread.run_sync(future.result, limiter=anyio.CapacityLimiter(1))

    async def wait_until_idle(self) -> None:
        """Wait for a call that is still running because its task was cancelled."""
        if self._last_call is not None and not self._last_call.done():
            await self.call(lambda: None)

    def close(self, cleanup: Callable[[], object] | None = None) -> None:
        """Let the thread end after its pending calls and `cleanup`, without waiting for it."""
        if cleanup is not None:
            self._submit(cleanup)
        self._last_call = None
        if self._executor is not None:
            self._executor.shutdown(wait=False)

    def _submit(self, function: Callable[..., T], *args: Any) -> Future[T]:
        if self._executor is None:
            from concurrent.futures import ThreadPoolExecutor

            self._executor = ThreadPoolExecutor(1, "jsonvalue")
        self._last_call = future = self._executor.submit(self._context.run, function, *args)
        return future
