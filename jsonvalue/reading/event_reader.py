"""The event reader: follows ijson's events through the structure, and fills the frames.

Wherever whole members lie ahead, the scan (see `speedups/scan.py`) takes them in one run. All that
it declines goes to ijson, so every syntax error is found here.
"""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any, NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, LimitError
from jsonvalue.io.encoding import BYTE_ORDER_MARK
from jsonvalue.io.raw_errors import Position, RawError, too_large
from jsonvalue.path import Trail, format_trail, quote
from jsonvalue.reading import dialect
from jsonvalue.reading.buffer import InputBuffer
from jsonvalue.reading.diagnosis import number_prefix_hint, prefix_hint, unexpected
from jsonvalue.reading.events import FAILURES, Event, Parser, nearest_float
from jsonvalue.reading.filter import TokenFilter, could_go_on, stand_in_for
from jsonvalue.reading.frames import NO_LIMIT, Frame, skip_frame_for
from jsonvalue.speedups import framing

# The kind of the last token. A member may start after the first two.
_OPEN, _COMMA, _KEY, _COLON, _VALUE = range(5)
# Text that takes a parser from an opening bracket to each of those states. A comma is sent only
# with what follows it, since it may turn out to be a trailing one.
_IN_ARRAY = (b"", b"null", b"", b"", b"null")
_IN_OBJECT = (b"", b'"":null', b'""', b'"":', b'"":null')

_SEPARATORS = (dialect.RECORD_SEPARATOR, BYTE_ORDER_MARK)
_LONG_STRING = 1024 * 1024
# How far an error's hint looks to each side of the error.
_CONTEXT = 400
# A member that the scan declines is entered and scanned again. Scanning stops this many levels
# deeper than where the chunk began, so that no byte is scanned too often.
_SCANNED_LEVELS = 8
# A member that is cut off waits for more input, so that the scan can take it whole, until it is
# this many chunks long.
_CHUNKS_HELD = 16
_MOST_HELD = 1024 * 1024
# What may follow a value that has its line to itself. The group matches if that is still to come.
_LINE_ENDS = rb"[ \t]{0,64}+(?:(/?\Z)|[ \t\r\n]|/[/*])"
# The text of each event, in a piece that ijson has accepted.
_event_texts = re.compile(rb"%s|[\[\]{}]|[-+.\w]++" % dialect.STRING).finditer


class EventRules(NamedTuple):
    """What differs between reading a document, a stream of records and one line."""

    max_record_bytes: int = NO_LIMIT
    build_numbers: bool = True
    # Whether an RS or a byte order mark may stand before a top-level value.
    separators: bool = False
    # Whether the values are an RFC 7464 sequence, in which an RS starts each.
    is_sequence: bool = False
    # The error for a second top-level value, if only one is allowed.
    one_value: RawError | None = None
    # Whether the caller goes on after a broken top-level value, and so may call `unread`.
    resumes: bool = False
    # What an error calls the text that ends too early.
    subject: str = "the input"


class _OpenRecord(NamedTuple):
    position: Position
    trail: Trail
    depth: int
    # The offset in the UTF-8 stream at which the record becomes too large.
    limit: int


class EventReader:
    def __init__(self, root: Frame, buffer: InputBuffer, rules: EventRules) -> None:
        self.buffer = buffer
        # How many top-level values have ended.
        self.values = 0
        # Whether each so far had a line to itself. Tracked only if the rules say `resumes`.
        self.one_per_line = rules.resumes and not rules.is_sequence
        self._rules = rules
        self._options = root.plan.options
        self._frames = [root]
        # The frame that takes the current member: the innermost, unless a repeated key drops it.
        self._receiver = root
        self._last = _OPEN
        self._record: _OpenRecord | None = None
        self._filter = TokenFilter(buffer, root.plan, rules.subject)
        # It is made when it is needed, and is dropped after a failure or a top-level value.
        self._parser: Parser | None = None
        self._scan_depth = 0
        self._awaited_size = 0
        # Up to this offset in the stream, ijson gets one token at a time, to locate an error.
        self._retrace_until = 0

    def feed(self, data: bytes, *, never_blocks: bool = False, final: bool = False) -> None:
        """Parse more input. With `never_blocks`, finished records may wait for the next chunk."""
        self.buffer.compact()
        self.buffer.data += data
        if never_blocks and len(self.buffer.data) < self._awaited_size:
            return
        self._awaited_size, self._scan_depth = 0, len(self._frames) + _SCANNED_LEVELS
        try:
            self._parse_buffer(
                never_blocks, final, 0 if final else min(_CHUNKS_HELD * len(data), _MOST_HELD)
            )
            if final and len(self._frames) > 1:
                raise self._ends_early()
        except RawError as error:
            raise self.locate(error) from None

    def locate(self, error: RawError) -> JsonError:
        index = self._filter.start if error.index is None else error.index
        # Report the size limit before a bad byte in a string, so that the error does not depend on
        # the size of the chunks.
        scanned_to = self._filter.start + self._filter.scanned if self._filter.in_string else 0
        self._check_record_size(max(index, scanned_to))
        frame = self._frames[-1]
        in_member = self._last in ((_KEY, _COLON) if frame.is_object else (_OPEN, _COMMA))
        trail = frame.member_trail() if in_member else frame.trail
        return error.located(self.buffer.position(index), format_trail(trail))

    @property
    def record_line(self) -> int | None:
        """The line on which the open record starts."""
        return self._record.position.line if self._record else None

    def unread(self) -> tuple[Position, bytes]:
        """After a failure, return everything from the start of the top-level value that broke."""
        buffer = self.buffer
        if self._record:
            return self._record.position, buffer.stop_keeping() + buffer.data[buffer.pos :]
        start = self._filter.start
        return buffer.position(start), bytes(buffer.data[start:])

    def _parse_buffer(self, never_blocks: bool, final: bool, may_hold: int) -> None:
        buffer = self.buffer
        while True:
            if self._may_scan():
                is_cut = self._scan()
                left = len(buffer.data) - buffer.pos
                if (
                    is_cut
                    and left <= may_hold
                    and (never_blocks or not self._receiver.leads_to_records)
                ):
                    self._awaited_size = 2 * left
                    return
            # A top-level scalar has no comma or bracket to end its piece.
            in_steps = (
                len(self._frames) == 1 or buffer.base_offset + buffer.pos < self._retrace_until
            )
            if not in_steps and (piece := self._filter.next_safe_text()):
                self._read_piece(piece)
                continue
            token = self._filter.next_token(final)
            if token is None:
                return self._await_token()
            self._check_record_size(buffer.pos)
            if token and not self._read_token(token, final):
                return

    def _may_scan(self) -> bool:
        if self._last > _COMMA or self._filter.scanned or len(self._frames) > self._scan_depth:
            return False
        if len(self._frames) > 1:
            return True
        if self._rules.one_value:
            return False
        # The first top-level value may be the container of the records.
        is_object = self.buffer.data.startswith(b"{", self.buffer.pos)
        return self.values > 0 or (is_object and self._receiver.is_record(b"{"))

    def _scan(self) -> bool:
        """Give the frame the whole members ahead. Say whether it stands before a cut-off one."""
        frame, buffer = self._frames[-1], self.buffer
        if frame.depth:
            kind = framing.MEMBERS if frame.is_object else framing.ELEMENTS
        else:
            kind = framing.ONE_LINE_VALUES if self.one_per_line else framing.VALUES
        run, end, is_cut = frame.scan(buffer.data, buffer.pos, kind, self._rules.max_record_bytes)
        if run is None:
            return is_cut
        self._check_record_size(end)
        frame.take_run(run)
        buffer.pos = end
        if not frame.depth:
            self.values += len(run)
            return is_cut
        if self._last == _OPEN and self._parser:
            self._parser.send(_priming(frame, _VALUE) + b" ")
        self._last = _VALUE
        if isinstance(frame.key, int):
            frame.key += len(run) - 1
        return False

    def _parse(self, text: bytes) -> list[Event] | None:
        """Return ijson's events for the next whole tokens, or None if it refuses them."""
        frame = self._frames[-1]
        if self._last == _COMMA:
            if text != frame.brackets[1:]:
                text = b"," + text
            elif not self._options.allow_trailing_commas:
                raise RawError(
                    f"a comma before {text.decode()} is not JSON",
                    hint=Advice(Option("allow_trailing_commas", True), " reads it"),
                )
        parser = self._parser = self._parser or self._primed_parser()
        parser.events.clear()
        try:
            parser.send(text + b" ")
        except FAILURES:
            self._parser = None
            return None
        return parser.events

    def _primed_parser(self) -> Parser:
        """Return a parser that has the same containers open, and expects the same token next."""
        parser, (_, *frames) = Parser(), self._frames
        if frames:
            around = [frame.brackets[:1] + _priming(frame, _COLON) for frame in frames[:-1]]
            innermost = frames[-1].brackets[:1], _priming(frames[-1], self._last), b" "
            parser.send(b"".join((*around, *innermost)))
        return parser

    def _read_piece(self, piece: bytes) -> None:
        buffer, start = self.buffer, self._filter.start
        self._check_record_size(start + 1)
        events = self._parse(piece)
        if events is None:
            # ijson gives no position, so the piece is fed again in small steps.
            buffer.pos, self._retrace_until = start, buffer.base_offset + buffer.pos
            return
        tail = 0
        for (event, value), token in zip(events, _event_texts(piece), strict=True):
            self._filter.start, buffer.pos = start + token.start(), start + token.end()
            self._check_record_size(buffer.pos)
            self._take_event(event, value, token[0])
            tail = len(piece) - token.end()
        buffer.pos += tail
        if piece.rstrip().endswith(b":"):
            self._last = _COLON

    def _read_token(self, token: bytes, final: bool) -> bool:
        """Return False to leave the token until more has arrived."""
        frame, buffer = self._frames[-1], self.buffer
        if token == b"," and self._last == _VALUE:
            self._last = _COMMA
            if isinstance(frame.key, int):
                frame.key += 1
            return True
        if not frame.depth and token in _SEPARATORS and self._rules.separators:
            return True
        is_word = token[0] not in b'"[]{}:,'
        if (
            not frame.depth
            and token[0] not in b"[]{}:,"
            and not self._check_top_level_scalar(token, final)
        ):
            return False
        at_end = is_word and final and buffer.pos == len(buffer.data) and could_go_on(token)
        text = stand_in_for(token)
        events = self._parse(text) if text else None
        if events is None or (is_word and not events):
            at_end = at_end and self._expects_value()
            raise self._ends_early() if at_end else self._unexpected(token)
        if token == b":":
            self._last = _COLON
            return True
        ((event, value),) = events
        if text is not token:
            if event == "string":
                self._check_scalar_size(token)
            value = self._filter.rare_value(token, self._rules.build_numbers)
        if at_end and frame.depth:
            # The 12 of a cut-off [1, 12 may have been 123.
            raise self._ends_early()
        self._take_event(event, value, token, from_ijson=text is token)
        return True

    def _check_top_level_scalar(self, token: bytes, final: bool) -> bool:
        """Look past a top-level scalar, or return False to wait until that is possible.

        The 12 of the broken line `12:00 started` must not become a record.
        """
        buffer, start = self.buffer, self._filter.start
        follower = buffer.data[buffer.pos : buffer.pos + 1]
        is_cut = follower == dialect.RECORD_SEPARATOR or (self._rules.is_sequence and not follower)
        # Only a word waits for its follower. A stray character is wrong whatever comes next.
        is_word = token[:1].isalnum() or token.startswith(b"-")
        if is_cut and self._rules.separators and is_word:
            raise RawError(
                "a value that no whitespace follows may have been cut short", truncated=not follower
            )
        if not self.one_per_line:
            return True
        after = re.compile(_LINE_ENDS).match(buffer.data, buffer.pos)
        if after and after.lastindex and not final:
            buffer.pos = start
            return False
        if not after:
            if self.values and buffer.position(start).column == 1:
                # In smaller chunks, a long string would have met its limit by now.
                self._check_scalar_size(token)
                raise RawError("more text follows on the line")
            self.one_per_line = False
        return True

    def _take_event(self, event: str, value: Any, token: bytes, from_ijson: bool = True) -> None:
        if event == "map_key":
            return self._take_key(token, value)
        if event in ("end_map", "end_array"):
            return self._close()
        if self.values and self._rules.one_value and len(self._frames) == 1:
            raise self._second_value(self._rules.one_value)
        if event in ("start_map", "start_array"):
            return self._enter(token)
        self._check_scalar_size(token)
        if from_ijson and type(value) is Decimal and self._options.numbers == "float":
            value = nearest_float(value)
        self._receiver.take_scalar(token, value)
        self._end_value()

    def _take_key(self, text: bytes, key: str) -> None:
        frame = self._frames[-1]
        self._last = _KEY
        if frame.seen is None or key not in frame.seen:
            if frame.seen is not None:
                frame.seen.add(key)
            return frame.take_key(text, key)
        frame.key = key
        if self._options.duplicate_keys == "error":
            raise RawError(
                f"the key {quote(key, 40)} is repeated",
                hint=Advice(
                    Option("duplicate_keys", "last"),
                    " or ",
                    Option("duplicate_keys", "first"),
                    " picks one",
                ),
            )
        self._receiver = skip_frame_for(frame)

    def _enter(self, token: bytes) -> None:
        buffer, receiver = self.buffer, self._receiver
        if receiver.depth >= self._options.max_depth:
            raise RawError(
                f"the value is nested deeper than {self._options.max_depth:,} levels",
                hint=Advice("raise ", Option("max_depth"), " to read it"),
                kind=LimitError,
            )
        is_record = receiver.is_record(token)
        frame = receiver.open(token == b"{")
        if is_record:
            buffer.pos = self._filter.start
            buffer.compact()
            may_be_unread = self.one_per_line and self.values > 0
            if (
                frame.keeps_text
                or may_be_unread
                or (self._rules.resumes and self._rules.is_sequence)
            ):
                buffer.start_keeping()
            limit = buffer.base_offset + self._rules.max_record_bytes
            self._record = _OpenRecord(buffer.position(0), frame.trail, frame.depth, limit)
            buffer.pos = 1
        self._frames.append(frame)
        self._receiver, self._last = frame, _OPEN

    def _close(self) -> None:
        frame, text = self._frames.pop(), b""
        if self._record and self._record.depth == frame.depth:
            if self.one_per_line and frame.depth == 1:
                self.one_per_line = self.buffer.position(self.buffer.pos).line == self.record_line
            text, self._record = self.buffer.stop_keeping(), None
        frame.close(text)
        self._scan_depth = min(self._scan_depth, len(self._frames) + _SCANNED_LEVELS)
        self._end_value()

    def _end_value(self) -> None:
        self._receiver = self._frames[-1]
        if len(self._frames) > 1:
            self._last = _VALUE
        else:
            self._last, self._parser = _OPEN, None
            self.values += 1

    def _check_scalar_size(self, token: bytes) -> None:
        if len(token) > self._rules.max_record_bytes and self._receiver.is_record(token):
            raise too_large(self._rules.max_record_bytes)

    def _check_record_size(self, index: int) -> None:
        """Raise if the open record would be too large on reaching `index` in the buffer."""
        record, start = self._record, self._filter.start
        if self._filter.in_string and self._expects_value() and self._receiver.is_record(b'"'):
            if index - start <= self._rules.max_record_bytes:
                return
            record = _OpenRecord(self.buffer.position(start), self._receiver.member_trail(), 0, -1)
        if record and self.buffer.base_offset + index > record.limit:
            error = too_large(self._rules.max_record_bytes)
            raise error.located(record.position, format_trail(record.trail))

    def _await_token(self) -> None:
        text, limit = self._filter, self._rules.max_record_bytes
        self._check_record_size(text.start + text.scanned)
        is_value = text.in_string and self._expects_value()
        if is_value and text.scanned > _LONG_STRING and self._receiver.drop_long_string():
            text.drop_string()
        if text.scanned > max(limit, 2 * _LONG_STRING):
            raise too_large(limit, "a string or a comment")

    def _expects_value(self) -> bool:
        return self._last == _COLON if self._frames[-1].is_object else self._last <= _COMMA

    def _expected(self) -> str:
        frame = self._frames[-1]
        if frame.depth == 0 and self.values and self._rules.one_value:
            return "the end of the input"
        if self._expects_value():
            return "a value"
        if self._last == _VALUE:
            return f'"," or "{frame.brackets[1:].decode()}"'
        return '":"' if self._last == _KEY else "a key"

    def _unexpected(self, token: bytes) -> RawError:
        if token == dialect.RECORD_SEPARATOR and self._rules.is_sequence:
            return RawError("the record is cut short by the next record separator")
        start = self._filter.start
        at_start = len(self._frames) == 1 and not self.values
        ahead = self.buffer.text(start, start + _CONTEXT)
        hint = prefix_hint(*self._top_level_line(), self.buffer.position(start).line)
        return unexpected(token, ahead, self._expected(), at_start, hint)

    def _second_value(self, error: RawError) -> RawError:
        hint = number_prefix_hint(self._top_level_line()[0])
        return RawError(error.reason, hint=hint or error.hint)

    def _top_level_line(self) -> tuple[bytes, int]:
        """Return the text from the start of the current token's line, and the token's index in it.

        It is empty if the line starts inside a value, or if its start is no longer at hand.
        """
        buffer, token = self.buffer, self._filter.start
        start = buffer.data.rfind(b"\n", max(token - _CONTEXT, 0), token) + 1
        if not start and (token > _CONTEXT or buffer.position(0).column > 1):
            return b"", 0
        line = buffer.text(start, token + _CONTEXT)
        # A prefix such as [INFO] has been taken for the start of an array.
        is_top_level = len(self._frames) <= 1 + line.startswith(b"[")
        return (line, token - start) if is_top_level else (b"", 0)

    def _ends_early(self) -> RawError:
        frame = self._frames[-1]
        inside = "a value" if frame.depth == 0 else "an object" if frame.is_object else "an array"
        return RawError(
            f"{self._rules.subject} ends inside {inside}", len(self.buffer.data), truncated=True
        )


def _priming(frame: Frame, state: int) -> bytes:
    return (_IN_OBJECT if frame.is_object else _IN_ARRAY)[state]
