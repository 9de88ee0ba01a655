"""The base of every reader: chunks are pushed in, and results come out.

It does no I/O, so blocking, asynchronous and push-it-yourself reading all share it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from typing import Any, Protocol

from jsonvalue.errors import JsonError
from jsonvalue.io.compression import Decompressor
from jsonvalue.io.encoding import Transcoder
from jsonvalue.io.raw_errors import RawError, TransportError
from jsonvalue.io.sources import SourceReader, StreamInfo
from jsonvalue.reading.batches import OnError, Reject
from jsonvalue.reading.buffer import InputBuffer
from jsonvalue.reading.plan import ReadPlan

Chunk = bytes | str

# The most that is parsed at a time. This much fits in the CPU's cache, and its records are freed
# before the garbage collector looks at them.
CHUNK_SIZE = 32 * 1024
# Text that stays in an index makes no objects, so longer runs save calls. Past this size, their
# memory comes fresh from the system each time, which costs more.
_INDEXED_CHUNK_SIZE = 64 * 1024
EMPTY_INPUT = "the input is empty: it holds no JSON value"


class TextReader(Protocol):
    """What parses the UTF-8: an EventReader, or a reader of delimited records around one."""

    buffer: InputBuffer

    def feed(self, data: bytes, *, never_blocks: bool = False, final: bool = False) -> None: ...
    def locate(self, error: RawError) -> JsonError: ...


class PushReader(ABC):
    """Decompresses and decodes chunks for `_read`, which puts its results in `out`.

    Each method yields the results so far, and only then raises any error.
    """

    def __init__(
        self,
        plan: ReadPlan,
        stream: StreamInfo,
        out: list[Any],
        lazy: bool,
        on_error: OnError | None = None,
    ) -> None:
        if not (on_error is None or callable(on_error)):
            raise TypeError(f"on_error must be a function of (error, raw_bytes), not {on_error!r}")
        self._plan = plan
        self._stream = stream
        self._transcoder = Transcoder(stream.encoding)
        usual = _INDEXED_CHUNK_SIZE if lazy and plan.indexes else CHUNK_SIZE
        self._size = min(plan.options.buffer_size, stream.chunk_size or usual)
        self._decompressor = None
        if stream.may_be_compressed:
            self._decompressor = Decompressor(self._size, plan.options.max_record_bytes)
        self._out = out
        self._on_error = on_error
        self._reader: TextReader | None = None

    @abstractmethod
    def _read(self, data: bytes, never_blocks: bool, final: bool) -> None: ...

    @property
    def is_finished(self) -> bool:
        """Whether the text has marked its own end, so that the source need not be waited for."""
        return False

    def read_source(self, source: SourceReader) -> Generator[Any, None, None]:
        with source.opened() as chunks:
            yield from self.read_all(chunks)

    def read_all(self, chunks: Iterable[Chunk]) -> Iterator[Any]:
        chunks = iter(chunks)
        while not self.is_finished:
            try:
                chunk = next(chunks, None)
            except Exception as error:
                yield from self.abort(error)
            if chunk is None:
                break
            yield from self.feed(chunk)
        yield from self.finish()

    def finish(self) -> Iterator[Any]:
        if self.is_finished:
            # The rest was never asked for, so compression and encoding may stop halfway.
            return self._deliver(b"", False, True)
        return self.feed(b"", final=True)

    def feed(self, chunk: Chunk, final: bool = False) -> Iterator[Any]:
        try:
            for piece in self._pieces(chunk, final):
                for data in self._transcoder.feed(piece):
                    yield from self._deliver(data, self._stream.never_blocks, False)
            if final:
                for data in self._transcoder.feed(b"", final=True):
                    yield from self._deliver(data, self._stream.never_blocks, False)
                yield from self._deliver(b"", False, True)
        except TransportError as error:
            yield from self.abort(error)

    def abort(self, error: Exception) -> Iterator[Any]:
        """Yield the records that arrived before the source failed, and raise its failure."""
        if self._reader is not None:
            yield from self._deliver(b"", False, False)
        if not isinstance(error, TransportError):
            raise error
        if self._reader is None:
            raise error.located(self._stream.start, "$") from None
        error.index = len(self._reader.buffer.data)
        raise self._reader.locate(error) from None

    def _pieces(self, chunk: Chunk, final: bool) -> Iterable[Chunk]:
        if isinstance(chunk, bytearray | memoryview):
            chunk = bytes(chunk)
        if not isinstance(chunk, bytes | str):
            raise TypeError(f"a chunk is bytes or text, not {type(chunk).__name__}")
        if self._decompressor and isinstance(chunk, bytes):
            return self._decompressor.feed(chunk, final)
        size = self._size
        return (chunk[start : start + size] for start in range(0, len(chunk), size))

    def _deliver(self, data: bytes, never_blocks: bool, final: bool) -> Iterator[Any]:
        failure = None
        try:
            self._read(data, never_blocks, final)
        except JsonError as error:
            failure = error
        ready = self._out[:]
        self._out.clear()
        for item in ready:
            if self._on_error and type(item) is Reject:
                self._on_error(*item)
            else:
                yield item
        if failure is not None:
            raise failure

    @property
    def _is_compressed(self) -> bool:
        return bool(self._decompressor and self._decompressor.name)

    def _new_buffer(self) -> InputBuffer:
        start = self._stream.start
        start = start._replace(offset=start.offset + self._transcoder.mark_size)
        codec = self._transcoder.codec or "utf-8"
        as_stored = codec == "utf-8" and not self._is_compressed
        return InputBuffer(start, codec, self._stream.reread if as_stored else None)
