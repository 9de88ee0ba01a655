"""The push reader for records: it chooses the framing, and the frames that find the records."""

from __future__ import annotations

from typing import Literal

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, LimitError, ParseError, WriteError
from jsonvalue.io.raw_errors import RawError
from jsonvalue.io.sources import StreamInfo
from jsonvalue.path import JsonPath
from jsonvalue.reading.batches import OnError
from jsonvalue.reading.buffer import InputBuffer
from jsonvalue.reading.delimited import LineReader, SequenceReader, looks_like_lines
from jsonvalue.reading.dialect import RECORD_SEPARATOR, WHITESPACE
from jsonvalue.reading.event_reader import EventReader, EventRules
from jsonvalue.reading.frames import NO_LIMIT
from jsonvalue.reading.path_frames import NamedEventRoot, PathRoot, PlainRoot, RecordsFrame
from jsonvalue.reading.push import CHUNK_SIZE, EMPTY_INPUT, PushReader, TextReader
from jsonvalue.reading.selection import RecordSelector
from jsonvalue.reading.server_events import ServerEventReader
from jsonvalue.reading.sinks import RecordSink

# What the input turned out to be: one array, several values, or one other value.
TopLevel = Literal["array", "values", "document"]

# A broken first line is noticed by this line at the latest.
_FEW_LINES = 3
_OPENING_SIZE = 200


class RecordPushReader(PushReader):
    """Its results are whatever its sink makes of the records."""

    def __init__(
        self,
        sink: RecordSink,
        stream: StreamInfo,
        at: JsonPath | None = None,
        *,
        framing: str | None = None,
        entries: bool = False,
        on_error: OnError | None = None,
        keep_raw: bool = False,
        null_is_empty: bool = False,
        whole: bool = False,
        yields_rejects: bool = False,
    ) -> None:
        """`framing` overrules that of the options.

        `entries` takes the members of an object as the records, so that each trail ends in a key.
        Of server-sent events without `at`, it takes the events, and the key is the event's name.

        `whole` makes a top-level array one record, and lifts the limit on a record's size.
        `yields_rejects` gives each bad record as a `Reject` among the results, in place of a call.
        """
        super().__init__(sink.plan, stream, sink.out, sink.lazy, on_error)
        options = sink.plan.options
        self.selector = RecordSelector(sink, at, entries, keep_raw, null_is_empty)
        self.framing = framing or options.framing
        self._names_events = entries and at is None and self.framing == "sse"
        # The start of the text, for notes on what it looks like.
        self.opening = b""
        self._head = bytearray()
        self._rejects = yields_rejects or bool(on_error)
        self._whole = whole and not self.selector.path
        self._rules = EventRules(options.max_record_bytes, sink.builds_values, separators=True)
        self._root: RecordsFrame | None = None

    @property
    def top_level(self) -> TopLevel:
        if self.framing != "auto":
            return "values"
        if isinstance(self._root, PlainRoot):
            return self._root.top_level
        return (
            "values"
            if isinstance(self._reader, EventReader) and self._reader.values > 1
            else "document"
        )

    @property
    def is_finished(self) -> bool:
        # A file or a pipe may hold several responses, but a server may keep its connection open.
        reader, stream = self._reader, self._stream
        is_live = not (stream.never_blocks or stream.is_pipe)
        return is_live and isinstance(reader, ServerEventReader) and reader.is_done

    def _read(self, data: bytes, never_blocks: bool, final: bool) -> None:
        self.opening += data[: _OPENING_SIZE - len(self.opening)]
        if self._reader is None:
            self._head += data
            if not self._choose_framing(self._head, final):
                return
            data, self._head = bytes(self._head), bytearray()
            self._reader = self._new_reader()
        reader = self._reader
        try:
            reader.feed(data, never_blocks=never_blocks, final=final)
        except (ParseError, LimitError, WriteError) as error:
            if not isinstance(reader, EventReader):
                raise
            if not (reader.values and reader.one_per_line and self.top_level != "array"):
                error.hint = error.hint or self._advice(reader, error)
                raise
            self._resume_as_lines(reader, final)
        if final:
            if self.framing == "auto" and isinstance(reader, EventReader) and not reader.values:
                raise reader.locate(RawError(EMPTY_INPUT, len(reader.buffer.data), truncated=True))
            if not self._stream.is_partial:
                self.selector.progress.finish()

    def _choose_framing(self, head: bytearray, final: bool) -> bool:
        """Return False if more of the input must be seen."""
        if self.framing in ("lines", "sse"):
            return True
        first = head.lstrip(WHITESPACE)[:1]
        if first == RECORD_SEPARATOR:
            self.framing, self._rules = "values", self._rules._replace(is_sequence=True)
        if self._stream.says_lines() and self.framing == "auto":
            is_lines = looks_like_lines(head, final)
            self.framing = "lines" if is_lines else "auto"
            return is_lines is not None
        return bool(first) or final or len(head) > CHUNK_SIZE

    def _new_reader(self) -> TextReader:
        selector, rules, auto = self.selector, self._rules, self.framing == "auto"
        selector.many = selector.many or not auto
        if self._names_events:
            self._root = NamedEventRoot(selector, None, False)
        elif selector.path or selector.entries:
            self._root = PathRoot(selector)
        else:
            self._root = PlainRoot(selector, split_array=auto and not self._whole)
        if self.framing == "lines":
            return LineReader(self._root, self._new_buffer(), rules, self._rejects)
        if self.framing == "sse":
            return ServerEventReader(self._root, self._new_buffer(), rules, self._rejects)
        if rules.is_sequence and self._rejects and isinstance(self._root, PlainRoot):
            return SequenceReader(self._root, self._new_buffer(), rules)
        if auto and (self._whole or not (selector.path or selector.sink.holds_records)):
            rules = rules._replace(max_record_bytes=NO_LIMIT)
        resumes = auto and self._rejects and isinstance(self._root, PlainRoot)
        return EventReader(self._root, self._new_buffer(), rules._replace(resumes=resumes))

    def _advice(self, reader: EventReader, error: JsonError) -> str | None:
        """Advise on JSON Lines read without line framing, where errors show some lines late."""
        if self.framing != "auto" or self.top_level == "array":
            return None
        if self._rejects and (reader.values or (error.line or 0) <= _FEW_LINES):
            return Advice(
                "if the input is JSON Lines, ",
                Option("framing", "lines"),
                " reads on at the next line",
            )
        if reader.values and reader.record_line not in (None, error.line):
            return f"this record starts on line {reader.record_line}"
        return None

    def _resume_as_lines(self, reader: EventReader, final: bool) -> None:
        """Input that has so far had one value a line is JSON Lines, whatever its name says."""
        assert self._root
        start, rest = reader.unread()
        self._root.count = reader.values
        self.framing, self.selector.many = "lines", True
        self._reader = LineReader(
            self._root, InputBuffer(start, reader.buffer.codec), self._rules, True
        )
        self._reader.feed(rest, final=final)
