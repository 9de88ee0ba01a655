"""A walk for servers: it says when it is about to touch an iterator, and which ones it has begun.

A server can then encode what is in memory at once, move to a thread before an iterator can block,
and close the iterators when a client leaves.
"""

from __future__ import annotations

from collections.abc import AsyncIterable, Generator, Iterable, Iterator
from itertools import count
from time import monotonic
from typing import Any

from jsonvalue.path import Trail
from jsonvalue.speedups import count_fitting
from jsonvalue.value.from_python import IN_MEMORY
from jsonvalue.value.tree import Wrapper
from jsonvalue.writing.conversions import contents_of
from jsonvalue.writing.plan import WritePlan
from jsonvalue.writing.records import as_records
from jsonvalue.writing.stream_encoder import CHUNK_DUE, END, AwaitItem, Signal, Steps, StreamEncoder


def short_text(plan: WritePlan, value: object) -> bytes | None:
    """Return the text of a small value, for which a walk would be most of the work."""
    size = plan.options.buffer_size
    text = plan.whole(value) if count_fitting((value,), size, contents_of) else None
    return text if text and len(text) <= size else None


class ResponseEncoder(StreamEncoder):
    """Writes one document, or with `lines` one line for each record."""

    def __init__(self, plan: WritePlan, value: object, lines: bool) -> None:
        super().__init__(plan.for_lines if lines else plan, awaits=True)
        # Iterators and Pulls that are begun and not finished, the outermost first.
        self.unfinished: list[object] = []
        # How many of those are not asynchronous. While there is one, `advance` may block.
        self.blocking = 0
        self.met_iterator = False
        self._announcing = False
        self._steps = self._lines(value) if lines else self._document(value)

    def advance(self) -> Signal | AwaitItem | None:
        """Write up to a chunk that is due, a Pull or the END. None means an iterator is next."""
        step = next(self._steps, END)
        if self._announcing:
            self._announcing = False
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

    def _document(self, value: object) -> Generator[Signal | AwaitItem, None, None]:
        yield from self.run(value)
        self.buffer.data += self._plan.ending

    def _records(self, source: Iterable[object] | AwaitItem, at: Trail, depth: int) -> Steps:
        steps = super()._records(source, at, depth)
        # With flush_every, a top-level list or tuple comes this way too.
        return steps if isinstance(source, (Wrapper, *IN_MEMORY)) else self._watch(source, steps)

    def _watch(self, source: object, steps: Iterator[Any]) -> Generator[Any, None, None]:
        blocks = type(source) is not AwaitItem
        self.met_iterator = True
        self.unfinished.append(source)
        self.blocking += blocks
        # Inside one iterator that blocks, the next is no news.
        if self.blocking <= blocks:
            self._announcing = True
            yield CHUNK_DUE
        yield from steps
        self.blocking -= blocks
        self.unfinished.pop()

    def _lines(self, records: Any) -> Generator[Signal | AwaitItem, None, None]:
        if isinstance(records, AsyncIterable):
            pull = AwaitItem(aiter(records))
            return self._watch(pull, self._each_line(pull))
        steps = self._each_line(as_records(records))
        return steps if isinstance(records, (Wrapper, *IN_MEMORY)) else self._watch(records, steps)

    def _each_line(
        self, source: Iterable[object] | AwaitItem
    ) -> Generator[Signal | AwaitItem, None, None]:
        plan, buffer = self._plan, self.buffer
        data, limit, newline = buffer.data, buffer.limit, plan.newline
        encode, depth_left = plan.encoder_at(0), plan.options.max_depth
        pull = source if isinstance(source, AwaitItem) else None
        # Records are written whole only while they prove small.
        small = False
        for index, record in enumerate(count() if isinstance(source, AwaitItem) else source):
            if pull:
                yield pull
                record = pull.item
                if record is END:
                    return
            if small and (text := encode(record, depth_left)):
                data += text
                data += newline
                if len(data) < limit and monotonic() < buffer.deadline:
                    continue
                small = len(text) < limit
            else:
                before = buffer.total
                yield from self.run(record, (None, index))
                data += newline
                small = buffer.total - before < limit
            if buffer.end_record(index + 1):
                yield CHUNK_DUE
