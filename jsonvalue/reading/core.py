"""The push core under every reader: chunks go in, and what the sink makes of them comes out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from typing import Any, Literal

from jsonvalue.errors import JsonError, LimitError, ParseError, WriteError
from jsonvalue.path import JsonPath
from jsonvalue.reading.batch import OnError, Reject
from jsonvalue.reading.buffer import Buffer, Reread
from jsonvalue.reading.compression import Unpacker
from jsonvalue.reading.dialect import RECORD_SEPARATOR, WHITESPACE
from jsonvalue.reading.encoding import Transcoder
from jsonvalue.reading.flaws import Flaw, Interrupted, Position
from jsonvalue.reading.frames import NO_LIMIT
from jsonvalue.reading.lines import LineReader, looks_like_lines
from jsonvalue.reading.plan import Plan
from jsonvalue.reading.seekers import PathRoot, PlainRoot
from jsonvalue.reading.selection import Selection
from jsonvalue.reading.sequences import SequenceReader
from jsonvalue.reading.sinks import Sink
from jsonvalue.reading.sources import LINES_SUFFIXES, Input
from jsonvalue.reading.walker import Rules, Walker

Chunk = bytes | str
Layout = Literal["array", "values", "document"]

# The most that is read at a time. Such a run stays in the cache, and its records are gone before
# the garbage collector comes to look at them.
WINDOW = 32 * 1024
EMPTY = "the input is empty: it holds no JSON value"
# A broken first line is noticed by this line at the latest.
_FEW_LINES = 3
_OPENING_SIZE = 200


class Core(ABC):
    """Unpacks and decodes chunks for a reader. Each method yields results, and then any error."""

    def __init__(self, plan: Plan, out: list[Any], on_error: OnError | None = None) -> None:
        if not (on_error is None or callable(on_error)):
            raise TypeError(f"on_error must be a function of (error, raw_bytes), not {on_error!r}")
        self.plan = plan
        # True where the next chunk never keeps us waiting, as from a regular file.
        self.patient = False
        # Whether the source's name says JSON Lines. Its first line has the last word.
        self.named_lines = False
        self._source: Input | None = None
        # Where the first chunk stands in its file.
        self.start = Position(0, 1, 1)
        self.reread: Reread | None = None
        self.transcoder = Transcoder(plan.options.encoding)
        self._size = min(plan.options.buffer_size, WINDOW)
        self.unpacker: Unpacker | None = Unpacker(self._size, plan.options.max_record_bytes)
        self._out = out
        self._on_error = on_error
        self._reader: Walker | LineReader | SequenceReader | None = None

    @abstractmethod
    def _read(self, data: bytes, patient: bool, final: bool) -> None: ...

    def attach(self, source: Input) -> None:
        """Take what a source knows about itself."""
        self._source, self.patient = source, source.patient
        self.named_lines = source.suffix in LINES_SUFFIXES
        self.transcoder = Transcoder(source.encoding)
        self.reread = source.reread if source.can_reread else None

    def pull(self, source: Input) -> Generator[Any, None, None]:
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
        except Interrupted as interruption:
            yield from self.abort(interruption)

    def abort(self, error: Exception) -> Iterator[Any]:
        """Yield the records that arrived before the source failed, and raise its failure."""
        if self._reader is not None:
            yield from self._deliver(b"", False, False)
        if not isinstance(error, Interrupted):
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

    def _new_buffer(self) -> Buffer:
        start = self.start._replace(offset=self.start.offset + self.transcoder.mark_size)
        codec = self.transcoder.codec or "utf-8"
        as_stored = codec == "utf-8" and not (self.unpacker and self.unpacker.name)
        return Buffer(start, codec, self.reread if as_stored else None)


class RecordCore(Core):
    """Chooses the framing, and finds the records."""

    def __init__(
        self,
        sink: Sink,
        at: JsonPath | None = None,
        *,
        entries: bool = False,
        on_error: OnError | None = None,
        keep_raw: bool = False,
        whole: bool = False,
    ) -> None:
        """`whole` makes a top-level array one record, and lifts the limit on a record's size."""
        super().__init__(sink.plan, sink.out, on_error)
        options = sink.plan.options
        self.selection = Selection(sink, at, entries, keep_raw)
        # False where the chunks are only a stretch of a file, in which the path need not match.
        self.ends_source = True
        self.framing = options.framing
        # The start of the text, for notes on what it looks like.
        self.opening = b""
        self._head = bytearray()
        self._whole = whole and not self.selection.path
        self._rules = Rules(options.max_record_bytes, sink.builds_values, separators=True)
        self._root: PlainRoot | PathRoot | None = None

    @property
    def layout(self) -> Layout:
        if self.framing != "auto":
            return "values"
        if isinstance(self._root, PlainRoot):
            return self._root.layout
        return (
            "values" if isinstance(self._reader, Walker) and self._reader.values > 1 else "document"
        )

    def _read(self, data: bytes, patient: bool, final: bool) -> None:
        self.opening += data[: _OPENING_SIZE - len(self.opening)]
        if self._reader is None:
            self._head += data
            if not self._choose_framing(self._head, final):
                return
            data, self._head = bytes(self._head), bytearray()
            self._reader = self._new_reader()
        reader = self._reader
        try:
            reader.feed(data, patient=patient, final=final)
        except (ParseError, LimitError, WriteError) as error:
            if not isinstance(reader, Walker):
                raise
            if not (reader.values and reader.one_per_line and self.layout != "array"):
                error.hint = error.hint or self._advice(reader, error)
                raise
            self._resume_as_lines(reader, final)
        if final:
            if self.framing == "auto" and isinstance(reader, Walker) and not reader.values:
                raise reader.place(Flaw(EMPTY, len(reader.buffer.data), truncated=True))
            if self.ends_source:
                self.selection.search.finish()

    def _choose_framing(self, head: bytearray, final: bool) -> bool:
        """Return False if more of the input must be seen."""
        if self.framing == "lines":
            return True
        first = head.lstrip(WHITESPACE)[:1]
        if first == RECORD_SEPARATOR:
            self.framing, self._rules = "values", self._rules._replace(is_sequence=True)
        served_as_lines = self._source is not None and self._source.served_as_lines
        if (self.named_lines or served_as_lines) and self.framing == "auto":
            is_lines = looks_like_lines(head, final)
            self.framing = "lines" if is_lines else "auto"
            return is_lines is not None
        return bool(first) or final or len(head) > WINDOW

    def _new_reader(self) -> Walker | LineReader | SequenceReader:
        selection, rules, auto = self.selection, self._rules, self.framing == "auto"
        selection.many = selection.many or not auto
        if selection.path or selection.entries:
            self._root = PathRoot(selection)
        else:
            self._root = PlainRoot(selection, split_array=auto and not self._whole)
        if self.framing == "lines":
            return LineReader(self._root, self._new_buffer(), rules, bool(self._on_error))
        if rules.is_sequence and self._on_error and isinstance(self._root, PlainRoot):
            return SequenceReader(self._root, self._new_buffer(), rules)
        if auto and self._whole:
            rules = rules._replace(max_record_bytes=NO_LIMIT)
        resumes = auto and bool(self._on_error) and isinstance(self._root, PlainRoot)
        return Walker(self._root, self._new_buffer(), rules._replace(resumes=resumes))

    def _advice(self, walker: Walker, error: JsonError) -> str | None:
        """Help with JSON Lines that has no telling name, where a flaw shows only lines later."""
        if self.framing != "auto" or self.layout == "array":
            return None
        if self._on_error and (walker.values or (error.line or 0) <= _FEW_LINES):
            return 'if the input is JSON Lines, framing="lines" reads on at the next line'
        if walker.values and walker.record_line not in (None, error.line):
            return f"this record starts on line {walker.record_line}"
        return None

    def _resume_as_lines(self, walker: Walker, final: bool) -> None:
        """Input that has so far had one value a line is JSON Lines, whatever its name says."""
        assert self._root
        start, rest = walker.unread()
        self._root.count = walker.values
        self.framing, self.selection.many = "lines", True
        self._reader = LineReader(self._root, Buffer(start, walker.buffer.codec), self._rules, True)
        self._reader.feed(rest, final=final)
