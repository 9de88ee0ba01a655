"""Server-sent events, in which the `data` of each event is a record."""

from __future__ import annotations

import re

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, LimitError, ParseError, WriteError
from jsonvalue.io.raw_errors import RawError, too_large
from jsonvalue.path import quote
from jsonvalue.reading.buffer import InputBuffer
from jsonvalue.reading.delimited import reject_or_raise
from jsonvalue.reading.event_reader import EventReader, EventRules
from jsonvalue.reading.path_frames import NamedEventRoot, RecordsFrame
from jsonvalue.speedups.framing import LINES

_find_line_end = re.compile(rb"\r\n?|\n").search
# A comment has no name, and a field may have no colon.
_match_field = re.compile(rb"([A-Za-z][\w-]*)?(?:: ?|\Z)").match
_KNOWN_FIELDS = (None, b"data", b"event", b"id", b"retry")
# Data that is missing, or that more digits may have followed.
_may_be_cut = re.compile(rb"\s*(?:-?[0-9][-+.eE0-9]*)?").fullmatch
_DONE = b"[DONE]"
# Some servers keep a connection alive with such an event, whose data is a time or a word.
_KEEP_ALIVES = (b"ping", b"keepalive", b"keep-alive", b"heartbeat")
_NO_LINES_HINT = (
    "pass the response's bytes, since iter_lines() drops the line breaks that end events"
)
_NAMES_HINT = Advice(
    "iter_entries and ", Option("key_column", ...), " give each event with its name"
)


class ServerEventReader:
    """The buffer's `pos` is the start of the current event, which is kept until it ends."""

    def __init__(
        self, root: RecordsFrame, buffer: InputBuffer, rules: EventRules, rejects: bool
    ) -> None:
        self.buffer = buffer
        self._last_was_done = self._has_lines = False
        self._root = root
        self._rejects = rejects
        self._rules = rules._replace(
            one_value=RawError("another value follows in the event's data"), subject="the event"
        )
        # These count from the start of the event: its next line, and how far that is searched.
        self._line = self._searched = 0
        self._data_spans: list[tuple[int, int]] = []
        self._name = b""
        # The first field that the format does not define. Without data, such an event is prose.
        self._unknown_span: tuple[int, int] | None = None
        self._after_return = False

    @property
    def is_done(self) -> bool:
        """Whether `[DONE]` has closed the stream, and no other event has begun."""
        return self._last_was_done and not self.buffer.data[self.buffer.pos :].strip()

    def feed(self, data: bytes, *, never_blocks: bool = False, final: bool = False) -> None:
        buffer = self.buffer
        buffer.compact()
        buffer.data += data
        if self._after_return and data.startswith(b"\n"):
            # The rest of a line ending that two chunks share.
            self._line = self._searched = self._line + 1
        self._after_return = data.endswith(b"\r") if data else self._after_return
        while found := _find_line_end(buffer.data, buffer.pos + self._searched):
            self._has_lines = True
            self._take_line(*found.span())
        self._searched = len(buffer.data) - buffer.pos
        self._check_size(self._searched)
        if final:
            # A saved stream may lack the last blank line, and even the last line break.
            if self._searched > self._line:
                self._take_unfinished_line()
            self._end_event(len(buffer.data), is_last=True)

    def locate(self, error: RawError) -> JsonError:
        return error.located(self.buffer.position(len(self.buffer.data)), "$")

    def _check_size(self, size: int) -> None:
        if size > (limit := self._rules.max_record_bytes):
            raise too_large(limit, "an event").located(self.buffer.position(self.buffer.pos), "$")

    def _take_line(self, end: int, next_line: int) -> None:
        buffer = self.buffer
        event, start = buffer.pos, buffer.pos + self._line
        self._line = self._searched = next_line - event
        self._check_size(end - event)
        field = _match_field(buffer.data, start, end)
        if start == end or (field is None and buffer.data[start:end].isspace()):
            return self._end_event(next_line, is_last=False)
        if field is None:
            raise self._not_a_field(start, end)
        if field[1] == b"data":
            self._data_spans.append((field.end() - event, end - event))
        elif field[1] == b"event":
            self._name = buffer.text(field.end(), end)
        elif field[1] not in _KNOWN_FIELDS:
            self._unknown_span = self._unknown_span or (start - event, end - event)
        if not (self._data_spans or self._name or self._unknown_span):
            # Comments may come for ever without a blank line.
            buffer.pos, self._line, self._searched = next_line, 0, 0

    def _take_unfinished_line(self) -> None:
        buffer, end = self.buffer, len(self.buffer.data)
        line = buffer.text(buffer.pos + self._line, end)
        if not self._has_lines and not line.startswith(b"data:") and b"data:" in line:
            raise self.locate(RawError("the events have no line breaks", hint=_NO_LINES_HINT))
        self._take_line(end, end)
        if line.startswith((b"data:", b"event:")) and _may_be_cut(self._data()):
            raise self.locate(RawError("the input ends inside an event", truncated=True))

    def _data(self) -> bytes:
        text, event = self.buffer.text, self.buffer.pos
        return b"\n".join(text(event + start, event + end) for start, end in self._data_spans)

    def _not_a_field(self, start: int, end: int) -> JsonError:
        line = self.buffer.text(start, min(end, start + 200))
        found = quote(line.decode(errors="replace"), 40)
        hint = Advice("if the input is plain JSON, leave out ", Option("framing", "sse"))
        error = RawError(f'expected a field of an event, such as "data:", found {found}', hint=hint)
        return error.located(self.buffer.position(start), "$")

    def _end_event(self, end: int, is_last: bool) -> None:
        buffer, root, event = self.buffer, self._root, self.buffer.pos
        data = self._data()
        if self._unknown_span and not self._data_spans:
            raise self._not_a_field(*(event + place for place in self._unknown_span))
        if self._data_spans:
            self._last_was_done = data.strip() == _DONE
        if isinstance(root, NamedEventRoot):
            root.name = self._name.decode(errors="replace") or "message"
        if self._name == b"error" and not isinstance(root, NamedEventRoot):
            buffer.stop_rereading()
            reason = f"the server sent an error event, {quote(data.decode(errors='replace'), 200)}"
            error = RawError(reason, hint=_NAMES_HINT, kind=JsonError)
            located = error.located(buffer.position(event), "$")
            root.sink.out.append(reject_or_raise(located, data, self._rejects, is_last))
        elif data.strip() not in (b"", _DONE):
            run = None
            if len(self._data_spans) == 1:
                line = bytearray(data + b"\n")
                run, _, _ = root.scan(line, 0, LINES, self._rules.max_record_bytes)
            if run is None:
                self._read_slowly(data, is_last)
            else:
                root.take_run(run)
        # Reading slowly may have moved the event in the buffer.
        buffer.pos, self._line, self._searched = buffer.pos + end - event, 0, 0
        self._data_spans, self._name, self._unknown_span = [], b"", None

    def _read_slowly(self, data: bytes, is_last: bool) -> None:
        """Read the event with all but its data blanked out, so that an error has its true place."""
        buffer, root, out = self.buffer, self._root, self._root.sink.out
        buffer.stop_rereading()
        buffer.compact()
        text = bytearray(re.sub(rb"[^\r\n]", b" ", buffer.text(0, self._data_spans[-1][1])))
        for start, end in self._data_spans:
            text[start:end] = buffer.data[start:end]
        reader = EventReader(root, InputBuffer(buffer.position(0), buffer.codec), self._rules)
        delivered, count = len(out), root.count
        try:
            reader.feed(bytes(text), final=True)
        except (ParseError, LimitError, WriteError) as error:
            del out[delivered:]
            root.count = count
            if not self._has_lines and b"data:" in data:
                error.hint = _NO_LINES_HINT
            if self._name.lower() not in _KEEP_ALIVES:
                out.append(reject_or_raise(error, data, self._rejects, is_last))
