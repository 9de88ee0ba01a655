"""Reading records from async sources."""

from __future__ import annotations

import inspect
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Iterator
from contextlib import ExitStack, aclosing
from typing import Any, Generic, Literal, Protocol, Self, TypeAlias, TypeVar, overload

from jsonvalue.io.names import LINES_SUFFIXES, suffix_of
from jsonvalue.io.sources import Source, SourceReader, StreamInfo
from jsonvalue.io.threads import WorkerThread
from jsonvalue.options import ReaderOptions
from jsonvalue.path import JsonPath
from jsonvalue.reading.batches import Batch, OnError
from jsonvalue.reading.plan import read_plan
from jsonvalue.reading.push import Chunk
from jsonvalue.reading.record_push import RecordPushReader
from jsonvalue.reading.records import Expand, as_nodes, as_plain, envelope_of
from jsonvalue.reading.sinks import TreeSink
from jsonvalue.value.nodes import Json

T = TypeVar("T")


class AsyncReadable(Protocol):
    def read(self, size: int, /) -> Awaitable[bytes | str]: ...


AsyncSource: TypeAlias = AsyncReadable | AsyncIterable[bytes | str] | Source


class AsyncBatches:
    """An async source's records in batches. It can be iterated once."""

    def __init__(
        self,
        source: AsyncSource,
        at: JsonPath | None = None,
        options: ReaderOptions | None = None,
        *,
        on_error: OnError | None = None,
        keep_raw: bool = False,
        plain: bool = False,
        lazy: bool = False,
        null_is_empty: bool = False,
    ) -> None:
        plan = read_plan(options, plain)
        chunks, stream = _open(source, plan.options)
        self.reader = RecordPushReader(
            TreeSink(plan, lazy),
            stream,
            at,
            on_error=on_error,
            keep_raw=keep_raw,
            null_is_empty=null_is_empty,
        )
        self._batches = self._read(chunks)

    def __aiter__(self) -> AsyncIterator[Batch]:
        return self._batches

    async def aclose(self) -> None:
        await self._batches.aclose()

    async def _read(self, chunks: AsyncGenerator[Chunk, None]) -> AsyncGenerator[Batch, None]:
        async with aclosing(chunks):
            final = False
            while not final:
                if self.reader.is_finished:
                    for batch in self.reader.finish():
                        yield batch
                    return
                try:
                    batches = self.reader.feed(await anext(chunks))
                except StopAsyncIteration:
                    batches, final = self.reader.feed(b"", final=True), True
                except Exception as error:
                    batches = self.reader.abort(error)
                for batch in batches:
                    yield batch


def _open(source: Any, options: ReaderOptions) -> tuple[AsyncGenerator[Chunk, None], StreamInfo]:
    stream = StreamInfo(options.encoding, says_lines=lambda: suffix_of(source) in LINES_SUFFIXES)
    # `read` comes first: iterating a stream reader waits for whole lines.
    if inspect.iscoroutinefunction(getattr(source, "read", None)):
        return _read_chunks(source, options.buffer_size), stream
    if isinstance(source, AsyncIterable):
        return (chunk async for chunk in source), stream
    blocking = SourceReader(source, options)
    # The file belongs to the other thread, so this one must not read it again.
    return _chunks_in_thread(blocking), blocking.info()._replace(reread=None)


async def _read_chunks(reader: AsyncReadable, size: int) -> AsyncGenerator[Chunk, None]:
    while chunk := await reader.read(size):
        yield chunk


async def _chunks_in_thread(source: SourceReader) -> AsyncGenerator[Chunk, None]:
    """Read a file or a URL in a thread, which closes it after any read that is still blocked."""
    thread, stack = WorkerThread(), ExitStack()
    try:
        chunks = stack.enter_context(source.opened())
        while (chunk := await thread.call(next, chunks, None)) is not None:
            yield chunk
    finally:
        thread.close(cleanup=stack.close)


class AsyncRecords(Generic[T]):
    """An async iterator of records."""

    def __init__(self, batches: AsyncBatches, expand: Expand[T]) -> None:
        self._batches = batches
        self._expand = expand
        self._ready: Iterator[T] = iter(())
        self._cut_off = False

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        while True:
            for record in self._ready:
                return record
            if self._cut_off:
                raise RuntimeError("reading was cancelled, and cannot go on; records may remain")
            try:
                self._ready = iter(self._expand(await anext(aiter(self._batches))))
            except BaseException as error:
                # Cancelling ends a generator, and after a timeout that would pass for the end.
                self._cut_off = not isinstance(error, Exception)
                raise

    @property
    def envelope(self) -> Json:
        """The document without its records, as far as it has been read."""
        return envelope_of(self._batches.reader)

    async def aclose(self) -> None:
        """Stop reading the source."""
        self._ready = iter(())
        await self._batches.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self.aclose()


@overload
def aiter_records(
    source: AsyncSource,
    at: JsonPath | None = None,
    options: ReaderOptions | None = None,
    *,
    plain: Literal[False] = False,
    on_error: OnError | None = None,
) -> AsyncRecords[Json]: ...
@overload
def aiter_records(
    source: AsyncSource,
    at: JsonPath | None = None,
    options: ReaderOptions | None = None,
    *,
    plain: bool,
    on_error: OnError | None = None,
) -> AsyncRecords[Any]: ...
def aiter_records(
    source: AsyncSource,
    at: JsonPath | None = None,
    options: ReaderOptions | None = None,
    *,
    plain: bool = False,
    on_error: OnError | None = None,
) -> AsyncRecords[Any]:
    """`iter_records` for an async reader, an async iterable of chunks, or any other source."""
    batches = AsyncBatches(source, at, options, on_error=on_error, plain=plain, lazy=not plain)
    return AsyncRecords(batches, as_plain if plain else as_nodes)
