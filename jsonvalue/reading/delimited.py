"""Records between separators, where reading can go on after a broken one."""

from __future__ import annotations

import re

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, LimitError, ParseError, WriteError
from jsonvalue.io.raw_errors import RawError, too_large
from jsonvalue.reading.batches import Reject
from jsonvalue.reading.buffer import InputBuffer
from jsonvalue.reading.dialect import RECORD_SEPARATOR, WHITESPACE
from jsonvalue.reading.event_reader import EventReader, EventRules
from jsonvalue.reading.path_frames import PlainRoot, RecordsFrame
from jsonvalue.speedups.framing import LINES

_SNIFFED = 64 * 1024
_FIRST_LINE = rb"(?s)\s*+(?://[^\r\n]*+\s*+)*+([^\r\n]*+)(\n|\r\n|\r(?=.))?"
_OPENS_DOCUMENT = rb"[\[{\s]+|\[.*[,\[{]\s*|\{.*[\[{]\s*|/\*(?!.*\*/).*"
_TWO_RECORDS = rb"[\[{].*[\]}]\s*\n[\[{]"


def looks_like_lines(head: bytes | bytearray, final: bool) -> bool | None:
    """Say whether a file that is named as JSON Lines starts like it. None asks for more."""
    match = re.match(_FIRST_LINE, head)
    assert match
    if match[1].startswith(RECORD_SEPARATOR):
        return False
    is_all = final or len(head) > _SNIFFED
    if match[2] is None:
        return True if is_all else None
    if match[2] == b"\r" or not re.fullmatch(_OPENS_DOCUMENT, match[1]):
        return match[2] != b"\r"
    # It may still be a record that was cut short, if whole records follow it.
    if not is_all and head.count(b"\n", match.end()) < 2:
        return None
    return bool(re.match(_TWO_RECORDS, head[match.end() :]))


def reject_or_raise(error: JsonError, raw: bytes, rejects: bool, is_last: bool) -> Reject:
    """Only the last record can show that the input was cut, and that error is never rejected."""
    if isinstance(error, ParseError) and error.truncated:
        if is_last:
            raise error
        error.truncated = False
    if not rejects:
        raise error
    # Their frames would keep a whole reader alive for each bad record.
    error.__context__ = error.__traceback__ = None
    return Reject(error, raw)


class LineReader:
    """JSON Lines. Each line is read alone, so an error has the number of the broken line."""

    def __init__(
        self, root: RecordsFrame, buffer: InputBuffer, rules: EventRules, rejects: bool
    ) -> None:
        self.buffer = buffer
        self._root = root
        self._out = root.sink.out
        self._rejects = rejects
        self._limit = rules.max_record_bytes
        self._rules = rules._replace(
            one_value=RawError(
                "another value follows on the line",
                hint=Advice(Option("framing", "values"), " reads both"),
            )
        )
        # Whether the rest of an overlong, rejected line is being passed over.
        self._skipping = False

    def feed(self, data: bytes, *, never_blocks: bool = False, final: bool = False) -> None:
        buffer = self.buffer
        buffer.compact()
        searched = len(buffer.data)
        buffer.data += data
        if self._skipping:
            line_end = buffer.data.find(b"\n")
            self._skipping = line_end < 0
            buffer.pos = len(buffer.data) if self._skipping else line_end + 1
        end = buffer.data.rfind(b"\n", searched) + 1
        if end > buffer.pos:
            self._take_lines(end)
        rest = len(buffer.data) - buffer.pos
        # One more, for a carriage return whose line feed is still to come.
        if rest > self._limit + 1 or (rest and final):
            self._skipping = not final
            self._take_line(len(buffer.data), last=final)

    def locate(self, error: RawError) -> JsonError:
        return error.located(self.buffer.position(len(self.buffer.data)), "$")

    def _take_lines(self, end: int) -> None:
        buffer, root = self.buffer, self._root
        end += buffer.base_offset
        while buffer.base_offset + buffer.pos < end:
            run, stop, _ = root.scan(buffer.data, buffer.pos, LINES, self._limit)
            if run is not None:
                root.take_run(run)
            if stop > buffer.pos:
                buffer.pos = stop
            else:
                self._take_line(buffer.data.find(b"\n", buffer.pos) + 1, last=False)

    def _take_line(self, end: int, last: bool) -> None:
        """Give the event reader a line that the scan does not take."""
        buffer = self.buffer
        line = buffer.text(buffer.pos, end).removesuffix(b"\n").removesuffix(b"\r")
        size = end - buffer.pos
        buffer.stop_rereading()
        buffer.compact()
        start, buffer.pos = buffer.position(0), size
        delivered, count = len(self._out), self._root.count
        try:
            if len(line) > self._limit:
                line = line[: self._limit]
                raise too_large(self._limit, "a line").located(start, "$")
            rules = self._rules if last else self._rules._replace(subject="the line")
            EventReader(self._root, InputBuffer(start, buffer.codec), rules).feed(line, final=True)
        except (ParseError, LimitError, WriteError) as error:
            del self._out[delivered:]
            self._root.count = count
            self._out.append(reject_or_raise(error, line, self._rejects, last))


class SequenceReader:
    """JSON text sequences (RFC 7464), in which the character RS starts each record."""

    def __init__(self, root: PlainRoot, buffer: InputBuffer, rules: EventRules) -> None:
        self.buffer = buffer
        self._root = root
        self._rules = rules._replace(resumes=True)
        self._event_reader = EventReader(root, buffer, self._rules)
        self._records_before = 0
        # While the rest of a broken value is passed over: its error, and its text so far.
        self._error: JsonError | None = None
        self._rejected = bytearray()

    def feed(self, data: bytes, *, never_blocks: bool = False, final: bool = False) -> None:
        while True:
            if self._error is None:
                try:
                    return self._event_reader.feed(data, never_blocks=never_blocks, final=final)
                except (ParseError, LimitError, WriteError) as error:
                    if isinstance(error, ParseError) and error.truncated:
                        raise
                    self._error = error
                    start, data = self._event_reader.unread()
                    self.buffer = InputBuffer(start, self.buffer.codec)
            broken, separator, rest = data.partition(RECORD_SEPARATOR)
            self._pass_over(broken)
            if not (separator or final):
                return
            self._reject(self._error)
            data = separator + rest

    def locate(self, error: RawError) -> JsonError:
        if self._error is None:
            return self._event_reader.locate(error)
        return error.located(self.buffer.position(0), "$")

    def _pass_over(self, text: bytes) -> None:
        self._rejected += text[: self._rules.max_record_bytes - len(self._rejected)]
        self.buffer.data += text
        self.buffer.pos = len(text)
        self.buffer.compact()

    def _reject(self, error: JsonError) -> None:
        self._root.sink.out.append(Reject(error, bytes(self._rejected).rstrip(WHITESPACE)))
        self._root.count = self._records_before = self._records_before + self._event_reader.values
        self._event_reader = EventReader(self._root, self.buffer, self._rules)
        self._error, self._rejected = None, bytearray()
