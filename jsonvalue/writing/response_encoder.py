"""The encoder of web responses: it pauses before each iterator, and lists those it has begun.

A server can then encode what is in memory at once, move to a thread before an iterator can block,
and close the iterators when a client leaves.
"""

from __future__ import annotations

from collections.abc import AsyncIterable, Generator, Iterable, Iterator
from typing import Any

from jsonvalue.options import WriterOptions
from jsonvalue.path import Trail
from jsonvalue.speedups import count_fitting
from jsonvalue.value.from_python import IN_MEMORY
from jsonvalue.value.tree import Wrapper
from jsonvalue.writing.conversions import contents_of
from jsonvalue.writing.plan import WritePlan
from jsonvalue.writing.records import as_records
from jsonvalue.writing.stream_encoder import (
    CHUNK_DUE,
    END,
    AwaitItem,
    Pauses,
    Signal,
    Steps,
    StreamEncoder,
)

# Streaming a body has a fixed cost, which one of this size repays. A small buffer overrides it.
_ONE_PIECE = 1 << 20
_DEFAULT_BUFFER_SIZE = WriterOptions().buffer_size


def short_text(plan: WritePlan, value: object) -> bytes | None:
    """Return the text of a small value, for which making an encoder would be most of the work."""
    size = plan.options.buffer_size
    size = size if size < _DEFAULT_BUFFER_SIZE else max(size, _ONE_PIECE)
    text = None if plan.restyles else plan.fast.encode_short(value, plan.options.max_depth, size)
    if text is None:
        text = plan.whole(value) if count_fitting((value,), size, contents_of) else None
    elif text:
        text += plan.ending
    return text if text and len(text) <= size else None


class ResponseEncoder(StreamEncoder):
    """Writes one document, or with `lines` one line for each record."""

    def __init__(self, plan: WritePlan, value: object, lines: bool) -> None:
        super().__init__(plan.for_lines if lines else plan, awaits=True)
        # Iterators and AwaitItems that are begun and not finished, the outermost first.
        self.unfinished: list[object] = []
        # How many of those are not asynchronous. While there is one, `advance` may block.
        self.blocking = 0
        self.met_iterator = False
        self._before_iterator = False
        self._steps = self._lines(value) if lines else self.write(value)

    def advance(self) -> Signal | AwaitItem | None:
        """Write until the next pause, and return its cause. None means that an iterator is next."""
        step = next(self._steps, END)
        if self._before_iterator:
            self._before_iterator = False
            return None
        return step

    def whole(self) -> bytes | None:
        """Return all of the text, or stop at a full buffer or in front of the first iterator."""
        buffer = self.buffer
        while (step := self.advance()) is CHUNK_DUE and len(buffer.data) < buffer.limit:
            buffer.mark_sent()
        return buffer.take() if step is END else None

    def drop(self) -> None:
        """Let go of the value, so that a generator under a `map` or a `chain` is finalised."""
        self._steps.close()
        self.unfinished.clear()

    def _records(self, source: Iterable[object] | AwaitItem, at: Trail, depth: int) -> Steps:
        steps = super()._records(source, at, depth)
        # With flush_every, a top-level list or tuple comes this way too.
        return steps if isinstance(source, (Wrapper, *IN_MEMORY)) else self._track(source, steps)

    def _track(self, source: object, steps: Iterator[Any]) -> Generator[Any, None, None]:
        blocks = type(source) is not AwaitItem
        self.met_iterator = True
        self.unfinished.append(source)
        self.blocking += blocks
        # Inside a blocking iterator the server is already in a thread, and need not be told.
        if self.blocking <= blocks:
            self._before_iterator = True
            yield CHUNK_DUE
        yield from steps
        self.blocking -= blocks
        self.unfinished.pop()

    def _lines(self, records: object) -> Pauses:
        if isinstance(records, AsyncIterable):
            return self.write_lines(AwaitItem(aiter(records)))
        return self.write_lines(as_records(records))
