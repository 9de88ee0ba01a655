"""The push core under every reader: chunks go in, and what the sink makes of them comes out."""

from __future__ import annotations

from typing import Literal

from jsonvalue.errors import JsonError, LimitError, ParseError, WriteError
from jsonvalue.io.raw_errors import RawError
from jsonvalue.path import JsonPath
from jsonvalue.reading.batches import OnError
from jsonvalue.reading.buffer import InputBuffer
from jsonvalue.reading.delimited import LineReader, SequenceReader, looks_like_lines
from jsonvalue.reading.dialect import RECORD_SEPARATOR, WHITESPACE
from jsonvalue.reading.event_reader import EventReader, EventRules
from jsonvalue.reading.frames import NO_LIMIT
from jsonvalue.reading.path_frames import PathRoot, PlainRoot
from jsonvalue.reading.push import CHUNK_SIZE, EMPTY_INPUT, PushReader
from jsonvalue.reading.selection import RecordSelector
from jsonvalue.reading.sinks import RecordSink

TopLevel = Literal["array", "values", "document"]

# A broken first line is noticed by this line at the latest.
_FEW_LINES = 3


class RecordPushReader(PushReader):
    """Chooses the framing, and finds the records."""

    def __init__(
        self,
        sink: RecordSink,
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
        self.selection = RecordSelector(sink, at, entries, keep_raw)
        # False where the chunks are only a stretch of a file, in which the path need not match.
        self.ends_source = True
        self.framing = options.framing
        self._head = bytearray()
        self._whole = whole and not self.selection.path
        self._rules = EventRules(options.max_record_bytes, sink.builds_values, separators=True)
        self._root: PlainRoot | PathRoot | None = None

    @property
    def layout(self) -> TopLevel:
        if self.framing != "auto":
            return "values"
        if isinstance(self._root, PlainRoot):
            return self._root.layout
        return (
            "values"
            if isinstance(self._reader, EventReader) and self._reader.values > 1
            else "document"
        )

    def _read(self, data: bytes, patient: bool, final: bool) -> None:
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
            if not isinstance(reader, EventReader):
                raise
            if not (reader.values and reader.one_per_line and self.layout != "array"):
                error.hint = error.hint or self._advice(reader, error)
                raise
            self._resume_as_lines(reader, final)
        if final:
            if self.framing == "auto" and isinstance(reader, EventReader) and not reader.values:
                raise reader.place(RawError(EMPTY_INPUT, len(reader.buffer.data), truncated=True))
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
        return bool(first) or final or len(head) > CHUNK_SIZE

    def _new_reader(self) -> EventReader | LineReader | SequenceReader:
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
        return EventReader(self._root, self._new_buffer(), rules._replace(resumes=resumes))

    def _advice(self, walker: EventReader, error: JsonError) -> str | None:
        """Help with JSON Lines that has no telling name, where a flaw shows only lines later."""
        if self.framing != "auto" or self.layout == "array":
            return None
        if self._on_error and (walker.values or (error.line or 0) <= _FEW_LINES):
            return 'if the input is JSON Lines, framing="lines" reads on at the next line'
        if walker.values and walker.record_line not in (None, error.line):
            return f"this record starts on line {walker.record_line}"
        return None

    def _resume_as_lines(self, walker: EventReader, final: bool) -> None:
        """Input that has so far had one value a line is JSON Lines, whatever its name says."""
        assert self._root
        start, rest = walker.unread()
        self._root.count = walker.values
        self.framing, self.selection.many = "lines", True
        self._reader = LineReader(
            self._root, InputBuffer(start, walker.buffer.codec), self._rules, True
        )
        self._reader.feed(rest, final=final)
