"""JSON text sequences (RFC 7464): after a broken value, reading goes on at the next separator."""

from __future__ import annotations

from jsonvalue.errors import JsonError, LimitError, ParseError, WriteError
from jsonvalue.reading.batch import Reject
from jsonvalue.reading.buffer import Buffer
from jsonvalue.reading.dialect import RECORD_SEPARATOR, WHITESPACE
from jsonvalue.reading.flaws import Flaw
from jsonvalue.reading.seekers import PlainRoot
from jsonvalue.reading.walker import Rules, Walker


class SequenceReader:
    def __init__(self, root: PlainRoot, buffer: Buffer, rules: Rules) -> None:
        self.buffer = buffer
        self._root = root
        self._rules = rules._replace(resumes=True)
        self._walker = Walker(root, buffer, self._rules)
        self._records_before = 0
        # While the rest of a broken value is passed over: its error, and its text so far.
        self._error: JsonError | None = None
        self._rejected = bytearray()

    def feed(self, data: bytes, *, patient: bool = False, final: bool = False) -> None:
        while True:
            if self._error is None:
                try:
                    return self._walker.feed(data, patient=patient, final=final)
                except (ParseError, LimitError, WriteError) as error:
                    if isinstance(error, ParseError) and error.truncated:
                        raise
                    self._error = error
                    start, data = self._walker.unread()
                    self.buffer = Buffer(start, self.buffer.codec)
            broken, separator, rest = data.partition(RECORD_SEPARATOR)
            self._pass_over(broken)
            if not (separator or final):
                return
            self._reject(self._error)
            data = separator + rest

    def place(self, flaw: Flaw) -> JsonError:
        if self._error is None:
            return self._walker.place(flaw)
        return flaw.placed(self.buffer.position(0), "$")

    def _pass_over(self, text: bytes) -> None:
        self._rejected += text[: self._rules.max_record_bytes - len(self._rejected)]
        self.buffer.data += text
        self.buffer.pos = len(text)
        self.buffer.settle()

    def _reject(self, error: JsonError) -> None:
        self._root.sink.out.append(Reject(error, bytes(self._rejected).rstrip(WHITESPACE)))
        self._root.count = self._records_before = self._records_before + self._walker.values
        self._walker = Walker(self._root, self.buffer, self._rules)
        self._error, self._rejected = None, bytearray()
