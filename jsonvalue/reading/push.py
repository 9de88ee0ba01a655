"""The push core under every reader: chunks go in, and what the sink makes of them comes out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from jsonvalue.errors import JsonError
from jsonvalue.io.compression import Decompressor
from jsonvalue.io.encoding import Transcoder
from jsonvalue.io.names import LINES_SUFFIXES
from jsonvalue.io.raw_errors import Position, TransportError
from jsonvalue.io.sources import SourceReader
from jsonvalue.reading.batches import OnError, Reject
from jsonvalue.reading.buffer import InputBuffer, Reread
from jsonvalue.reading.delimited import LineReader, SequenceReader
from jsonvalue.reading.event_reader import EventReader
from jsonvalue.reading.plan import ReadPlan

Chunk = bytes | str

# The most that is read at a time. Such a run stays in the cache, and its records are gone before
# the garbage collector comes to look at them.
CHUNK_SIZE = 32 * 1024
EMPTY_INPUT = "the input is empty: it holds no JSON value"


class PushReader(ABC):
    """Unpacks and decodes chunks for a reader. Each method yields results, and then any error."""

    def __init__(self, plan: ReadPlan, out: list[Any], on_error: OnError | None = None) -> None:
        if not (on_error is None or callable(on_error)):
            raise TypeError(f"on_error must be a function of (error, raw_bytes), not {on_error!r}")
        self.plan = plan
        # True where the next chunk never keeps us waiting, as from a regular file.
        self.patient = False
        # Whether the source's name says JSON Lines. Its first line has the last word.
        self.named_lines = False
        self._source: SourceReader | None = None
        # Where the first chunk stands in its file.
        self.start = Position(0, 1, 1)
        self.reread: Reread | None = None
        self.transcoder = Transcoder(plan.options.encoding)
        self._size = min(plan.options.buffer_size, CHUNK_SIZE)
        self.unpacker: Decompressor | None = Decompressor(self._size, plan.options.max_record_bytes)
        self._out = out
        self._on_error = on_error
        self._reader: EventReader | LineReader | SequenceReader | None = None

    @abstractmethod
    def _read(self, data: bytes, patient: bool, final: bool) -> None: ...

    def attach(self, source: SourceReader) -> None:
        """Take what a source knows about itself."""
        self._source, self.patient = source, source.patient
        self.named_lines = source.suffix in LINES_SUFFIXES
        self.transcoder = Transcoder(source.encoding)
        self.reread = source.reread if source.can_reread else None

    def pull(self, source: SourceReader) -> Generator[Any, None, None]:
        self.attach(source)
        with source.opened() as chunks:
            yield from self.read_all(chunks)

    def read_all(self, chunks: Iterable[Chunk]) -> Iterator[Any]:
        chunks = iter(chunks)
        while True:
            try:
                chunk = next(chunks, None)
            except Exception as error:
                yield from self.abort(error)
            if chunk is None:
                break
            yield from self.feed(chunk)
        yield from self.feed(b"", final=True)

    def feed(self, chunk: Chunk, final: bool = False) -> Iterator[Any]:
        try:
            for piece in self._pieces(chunk, final):
                for data in self.transcoder.feed(piece):
                    yield from self._deliver(data, self.patient, False)
            if final:
                for data in self.transcoder.feed(b"", final=True):
                    yield from self._deliver(data, False, False)
                yield from self._deliver(b"", False, True)
        except TransportError as interruption:
            yield from self.abort(interruption)

    def abort(self, error: Exception) -> Iterator[Any]:
        """Yield the records that arrived before the source failed, and raise its failure."""
        if self._reader is not None:
            yield from self._deliver(b"", False, False)
        if not isinstance(error, TransportError):
            raise error
        if self._reader is None:
            raise error.placed(self.start, "$") from None
        error.index = len(self._reader.buffer.data)
        raise self._reader.place(error) from None

    def _pieces(self, chunk: Chunk, final: bool) -> Iterable[Chunk]:
        if isinstance(chunk, bytearray | memoryview):
            chunk = bytes(chunk)
        if not isinstance(chunk, bytes | str):
            raise TypeError(f"a chunk is bytes or text, not {type(chunk).__name__}")
        if self.unpacker and isinstance(chunk, bytes):
            return self.unpacker.feed(chunk, final)
        size = self._size
        return (chunk[start : start + size] for start in range(0, len(chunk), size))

    def _deliver(self, data: bytes, patient: bool, final: bool) -> Iterator[Any]:
        failure = None
        try:
            self._read(data, patient, final)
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

    def _new_buffer(self) -> InputBuffer:
        start = self.start._replace(offset=self.start.offset + self.transcoder.mark_size)
        codec = self.transcoder.codec or "utf-8"
        as_stored = codec == "utf-8" and not (self.unpacker and self.unpacker.name)
        return InputBuffer(start, codec, self.reread if as_stored else None)
