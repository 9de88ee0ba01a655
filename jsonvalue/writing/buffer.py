"""The output buffer, and the rules for when it is flushed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING

from jsonvalue.options import WriterOptions

if TYPE_CHECKING:
    from jsonvalue.io.destinations import ByteSink

_FLUSH_SECONDS = 0.05


class OutputBuffer:
    __slots__ = ("_every", "_flush_due", "_interval", "data", "deadline", "limit", "taken")

    def __init__(self, options: WriterOptions) -> None:
        self.data = bytearray()
        self.limit = options.buffer_size
        self.taken = 0
        self._every = options.flush_every
        self._flush_due = False
        # Before the deadline, and under the limit, a loop need not call end_record. It starts in
        # the past, so that the first record is flushed at once.
        self.deadline = self._interval = -float("inf")

    @property
    def total(self) -> int:
        return self.taken + len(self.data)

    @property
    def wants_flush(self) -> bool:
        """Whether the destination should be flushed after the chunk that is due."""
        return self._every is None or self._flush_due

    def end_record(self, count: int) -> bool:
        """Say whether a chunk is due, now that an array's first `count` records are in."""
        if self._every is None:
            if monotonic() >= self.deadline:
                self._interval = _FLUSH_SECONDS
                return True
        elif not count % self._every:
            self._flush_due = True
            return True
        return len(self.data) >= self.limit

    def take(self) -> bytes:
        chunk = bytes(self.data)
        self.data.clear()
        self.taken += len(chunk)
        return chunk

    def mark_sent(self) -> None:
        # Timed from the end of the write, or a slow destination would get one record at a time.
        self.deadline = monotonic() + self._interval
        self._flush_due = False

    def send_all(self, pauses: Iterator[object], sink: ByteSink) -> None:
        """Send a chunk at each pause of the encoder that fills this buffer, and one at its end."""
        try:
            for _ in pauses:
                self.send(sink)
        except BaseException:
            self.salvage(sink)
            raise
        sink.write(self.take())

    def send(self, sink: ByteSink) -> None:
        sink.write(self.take())
        if self.wants_flush:
            sink.flush()
        self.mark_sent()

    def salvage(self, sink: ByteSink) -> None:
        """Pass on the records from before a failure, without hiding that failure."""
        if self.data:
            with suppress(Exception):
                sink.write(self.take())
                sink.flush()
