"""The thread that async code makes its blocking calls in."""

import asyncio
import threading

import pytest

from jsonvalue.io.threads import WorkerThread, call_to_completion


def test_cleanup_runs_in_the_same_thread_after_a_cancelled_call_has_ended():
    started, released, cleaned, log = threading.Event(), threading.Event(), threading.Event(), []

    def block():
        started.set()
        released.wait(30)
        log.append(("call", threading.get_ident()))

    def cleanup():
        log.append(("cleanup", threading.get_ident()))
        cleaned.set()

    async def main():
        thread = WorkerThread()
        task = asyncio.create_task(thread.call(block))
        await asyncio.to_thread(started.wait, 30)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        thread.close(cleanup)

    asyncio.run(main())
    assert log == []
    released.set()
    assert cleaned.wait(30)
    assert log == [("call", log[0][1]), ("cleanup", log[0][1])]


def test_a_call_to_completion_delays_cancellation_until_it_returns():
    started, released = threading.Event(), threading.Event()

    def block():
        started.set()
        released.wait(30)

    async def main():
        task = asyncio.create_task(call_to_completion(block))
        await asyncio.to_thread(started.wait, 30)
        task.cancel()
        done, _ = await asyncio.wait([task], timeout=0.05)
        released.set()
        assert not done
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
