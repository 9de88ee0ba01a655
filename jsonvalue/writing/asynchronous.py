"""Writing from asynchronous iterables, and to destinations that are awaited."""

from __future__ import annotations

import inspect
import io
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AsyncExitStack, aclosing, suppress
from typing import Any, TypeVar

from jsonvalue.io.destinations import Destination, is_name, unencodable
from jsonvalue.io.guards import open_json_output
from jsonvalue.io.threads import call_to_completion, under_asyncio
from jsonvalue.options import WriterOptions
from jsonvalue.writing.buffer import OutputBuffer
from jsonvalue.writing.stream_encoder import END, AwaitItem, Pauses, encoder_for

T = TypeVar("T")


def aiter_chunks(
    value: object, options: WriterOptions | None = None
) -> AsyncGenerator[bytes, None]:
    """Like `iter_chunks`, and an asynchronous iterable anywhere in `value` is an array."""
    return _chunks(*encoder_for(None, value, options, awaits=True))


async def aserialize_stream(
    out: Destination, value: object, options: WriterOptions | None = None
) -> int:
    """Like `serialize_stream`, and an asynchronous iterable anywhere in `value` is an array.

    `out` may also have a `write` that is awaited, or a `drain`. No record is taken while it waits.
    """
    buffer, pauses = encoder_for(out, value, options, awaits=True)
    async with AsyncExitStack() as stack:
        sink = await _open(out, stack)
        chunks = await stack.enter_async_context(aclosing(_chunks(buffer, pauses)))
        try:
            async for chunk in chunks:
                await sink.write(chunk, buffer.wants_flush)
        except Exception:
            if buffer.data:
                with suppress(Exception):
                    await sink.write(buffer.take(), True)
            raise
        if not buffer.wants_flush:
            await sink.write(b"", True)
    return buffer.taken


async def _chunks(buffer: OutputBuffer, pauses: Pauses) -> AsyncGenerator[bytes, None]:
    asyncio = sys.modules["asyncio"] if under_asyncio() else None
    unfinished: list[AwaitItem] = []
    try:
        for step in pauses:
            if type(step) is AwaitItem:
                if not unfinished or unfinished[-1] is not step:
                    unfinished.append(step)
                step.item = await anext(step.source, END)
                if step.item is END:
                    unfinished.pop()
                continue
            if buffer.data:
                yield buffer.take()
            # Encoding data in memory never awaits, so give other tasks a turn.
            if asyncio:
                await asyncio.sleep(0)
            buffer.mark_sent()
    finally:
        # Unlike a plain generator, an async one cannot clean up when it is merely dropped.
        for awaited in reversed(unfinished):
            if inspect.isasyncgen(awaited.source):
                await awaited.source.aclose()
    yield buffer.take()


async def _open(out: Destination, stack: AsyncExitStack) -> _ThreadedSink | _AsyncSink:
    if not (is_name(out) or isinstance(out, io.IOBase)):
        if not hasattr(out, "write"):
            raise TypeError(f"out must be a file name or have write(), not {type(out).__name__}")
        return _AsyncSink(out)
    destination = open_json_output(out)
    sink = _ThreadedSink(None, may_block=not isinstance(out, io.BytesIO | io.StringIO))

    def enter() -> None:
        sink.sink = destination.__enter__()
        # From the thread itself, so that a cancellation during the wait cannot skip it.
        stack.push_async_exit(lambda *failure: sink.call(destination.__exit__, *failure))

    await sink.call(enter)
    return sink


class _ThreadedSink:
    """A name or an ordinary file, written from a thread so that the event loop goes on."""

    def __init__(self, sink: Any, may_block: bool) -> None:
        self.sink = sink
        self._may_block = may_block

    async def write(self, chunk: bytes, flush: bool) -> None:
        await self.call(self._write, chunk, flush)

    def _write(self, chunk: bytes, flush: bool) -> None:
        self.sink.write(chunk)
        if flush:
            self.sink.flush()

    async def call(self, function: Callable[..., T], *args: Any) -> T:
        if not self._may_block:
            return function(*args)
        # A cancelled task must not close the file while the thread is writing to it.
        return await call_to_completion(function, *args)


class _AsyncSink:
    """Any other object with `write`. Whatever its methods return is awaited, if it can be."""

    def __init__(self, out: Any) -> None:
        self._out = out
        self._takes_text: bool | None = None

    async def write(self, chunk: bytes, flush: bool) -> None:
        out = self._out
        while chunk:
            taken = await self._write_bytes_or_text(chunk)
            if type(taken) is not int or self._takes_text:
                break
            if taken <= 0:
                raise OSError("the file object took none of the bytes")
            chunk = chunk[taken:]
        # Where write itself waits, as in aiohttp, drain is a deprecated leftover.
        if hasattr(out, "drain") and not inspect.iscoroutinefunction(out.write):
            await _maybe_await(out.drain())
        elif flush and hasattr(out, "flush"):
            await _maybe_await(out.flush())

    async def _write_bytes_or_text(self, chunk: bytes) -> object:
        if not self._takes_text:
            try:
                taken = await _maybe_await(self._out.write(chunk))
            except TypeError:
                if self._takes_text is False:
                    raise
                self._takes_text = True
            else:
                self._takes_text = False
                return taken
        try:
            return await _maybe_await(self._out.write(chunk.decode()))
        except UnicodeEncodeError as error:
            raise unencodable(error) from None


async def _maybe_await(result: Awaitable[object] | object) -> object:
    return await result if inspect.isawaitable(result) else result
