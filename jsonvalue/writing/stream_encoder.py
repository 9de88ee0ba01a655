"""The general lane: a walk that writes any value, in pieces, at any depth.

It hands whatever it can to the fast lane: a small container whole, a long one in runs of items,
an iterator record by record. It does no input or output, so every variant shares it.
"""

from __future__ import annotations

import enum
from collections.abc import AsyncIterable, AsyncIterator, Generator, Iterable, Iterator
from itertools import count, islice
from time import monotonic
from typing import Any, Final, TypeAlias

from jsonvalue.errors import LimitError
from jsonvalue.path import Key, Trail, format_trail
from jsonvalue.speedups import count_fitting
from jsonvalue.value.from_python import circular_reference, with_text_keys
from jsonvalue.value.nodes import read_node
from jsonvalue.value.tree import CONTAINERS, SCALARS, Wrapper
from jsonvalue.writing.buffer import OutputBuffer
from jsonvalue.writing.conversions import contents_of
from jsonvalue.writing.layout import escape_text, line_break
from jsonvalue.writing.leaves import resolve, scalar_text
from jsonvalue.writing.plan import WritePlan

_FIRST_RUN = 64
# orjson sets aside about 250 bytes for each element of a list.
_LONGEST_RUN = 2048


class Signal(enum.Enum):
    CHUNK_DUE = enum.auto()
    END = enum.auto()


CHUNK_DUE: Final = Signal.CHUNK_DUE
END: Final = Signal.END


class AwaitItem:
    """Asks the driver to await the next item of `source`, and to leave it, or END, in `item`."""

    __slots__ = ("item", "source")

    def __init__(self, source: AsyncIterator[object]) -> None:
        self.source = source
        self.item: object = END


# A container's steps. It yields a child's steps to have them run, which keeps Python's stack flat.
Steps: TypeAlias = Generator["Steps | Signal | AwaitItem", None, None]


class StreamEncoder:
    def __init__(self, plan: WritePlan, *, awaits: bool = False) -> None:
        self.buffer = OutputBuffer(plan.options)
        self._plan = plan
        self._options = plan.options
        self._awaits = awaits
        self._parents: set[int] = set()

    def run(self, value: object, at: Trail = None, depth: int = 0) -> Iterator[Signal | AwaitItem]:
        """Write `value` into the buffer, pausing when a chunk is due or an item must be awaited."""
        steps = self._place(b"", value, at, depth, False)
        stack = [steps] if steps else []
        while stack:
            for step in stack[-1]:
                if step is CHUNK_DUE or type(step) is AwaitItem:
                    yield step
                else:
                    stack.append(step)  # type: ignore[arg-type]
                    break
            else:
                stack.pop()

    def _place(
        self,
        lead: bytes,
        value: Any,
        at: Trail,
        depth: int,
        trusted: bool,
        omit_null: bool = False,
    ) -> Steps | None:
        """Write `lead` and the value, or return the steps that will write the value."""
        options = self._options
        source, form = (value, value) if trusted else resolve(value, at, options, self._awaits)
        if isinstance(form, Wrapper) and not form._is_indexed:
            form, trusted = form._raw, True
        data = self.buffer.data
        if type(form) in SCALARS:
            text = scalar_text(form, at, options)
            if not (omit_null and text == b"null"):
                data += lead + text
            return None
        if id(value) in self._parents:
            raise circular_reference(at)
        if depth >= options.max_depth:
            raise LimitError(
                f"the value is nested more than {options.max_depth:,} levels deep",
                format_trail(at),
                hint="raise max_depth to allow it",
            )
        data += lead
        counts_records = options.flush_every and not depth
        is_object = type(form) is dict
        if isinstance(form, Wrapper):
            is_object = form._tree_type is dict
            if counts_records and not is_object:
                contents = self._records(form._read_as(read_node), at, depth)
            else:
                contents = self._copies(form, at, depth)
        elif is_object:
            contents = self._runs(form if trusted else with_text_keys(form, at), at, depth, trusted)
        elif self._awaits and isinstance(form, AsyncIterable):
            contents = self._records(AwaitItem(aiter(form)), at, depth)
        elif counts_records or (type(form) is not list and isinstance(source, Iterator)):
            contents = self._records(form, at, depth)
        else:
            contents = self._runs(form, at, depth, trusted)
        return self._enclose(value, b"{}" if is_object else b"[]", contents, depth)

    def _enclose(self, value: object, brackets: bytes, contents: Steps, depth: int) -> Steps:
        buffer = self.buffer
        self._parents.add(id(value))
        buffer.data += brackets[:1]
        start = buffer.total
        yield contents
        if buffer.total > start:
            buffer.data += line_break(self._options, depth)
        buffer.data += brackets[1:]
        self._parents.remove(id(value))

    def _copies(self, container: Wrapper, at: Trail, depth: int) -> Steps:
        """Write an indexed container in the pieces that the copier gives."""
        buffer, options = self.buffer, self._options
        start, depth_left = buffer.total, options.max_depth - depth - 1
        for piece in self._plan.copier.pieces(
            container, read_node, depth + 1, depth_left, buffer.limit
        ):
            if isinstance(piece, tuple):
                yield self._singly([piece], start, False, at, depth, False)
                continue
            if buffer.total > start:
                buffer.data += b","
            buffer.data += escape_text(piece, options)
            if len(buffer.data) >= buffer.limit:
                yield CHUNK_DUE

    def _runs(self, container: Any, at: Trail, depth: int, trusted: bool) -> Steps:
        """Write what is in memory in runs of items, each of about the buffer's size."""
        buffer = self.buffer
        start = buffer.total
        is_object = type(container) is dict
        # An object's values are fetched late: a generator before them may still be setting them.
        rest = iter(sorted(container) if is_object and self._options.sort_keys else container)
        waiting: list[Any] = []
        length, done = _FIRST_RUN, 0
        while True:
            if type(container) is list:
                waiting = container[done : done + length]
            else:
                waiting += islice(rest, max(length - len(waiting), 0))
            if not waiting:
                return
            ahead = ((key, container[key]) for key in waiting) if is_object else waiting
            fitting = count_fitting(ahead, buffer.limit, contents_of)
            items = waiting[: fitting or 1]
            run = {key: container[key] for key in items} if is_object else items
            if not (fitting and self._write_run(run, buffer.total > start, depth, trusted)):
                pairs = ((key, container[key]) for key in items) if is_object else None
                yield self._singly(
                    pairs or enumerate(items, done), start, fitting > 1, at, depth, trusted
                )
            elif len(buffer.data) >= buffer.limit:
                yield CHUNK_DUE
            del waiting[: len(items)]
            done += len(items)
            length = min(2 * fitting + _FIRST_RUN, _LONGEST_RUN)

    def _write_run(self, run: object, follows: bool, depth: int, trusted: bool) -> bool:
        """Write the items of a small container, if the fast lane takes them."""
        plan = self._plan
        room = self._options.max_depth - depth
        text = (plan.engine.tree if trusted else plan.engine.encode)(run, room)
        if text is None:
            return False
        if plan.restyles:
            text = plan.restyle(text, depth)
        # omit_null may have left nothing between the brackets.
        if len(text) > 2:
            data = self.buffer.data
            if follows:
                data += b","
            closing = len(line_break(self._options, depth)) + 1
            data += memoryview(text)[1:-closing]
        return True

    def _singly(
        self,
        pairs: Iterable[tuple[Key, object]],
        start: int,
        small: bool,
        at: Trail,
        depth: int,
        trusted: bool,
    ) -> Steps:
        """Write members or elements one by one. `start` is where their container's text began."""
        plan, buffer, options = self._plan, self.buffer, self._options
        for key, item in pairs:
            lead = self._lead(buffer.total > start, depth)
            if isinstance(key, str):
                lead += scalar_text(key, at, options) + plan.colon
            omit_null = options.omit_null and isinstance(key, str)
            if small and type(item) in CONTAINERS and (text := plan.encode(item, depth + 1)):
                buffer.data += lead + text
            elif steps := self._place(lead, item, (at, key), depth + 1, trusted, omit_null):
                yield steps
            if len(buffer.data) >= buffer.limit:
                yield CHUNK_DUE

    def _records(self, source: Iterable[object] | AwaitItem, at: Trail, depth: int) -> Steps:
        """Write each record before asking for the next, which may be the same dict, changed."""
        plan, buffer = self._plan, self.buffer
        data, limit = buffer.data, buffer.limit
        encode, depth_left = plan.encoder_at(depth + 1), self._options.max_depth - depth - 1
        lead, comma = self._lead(False, depth), self._lead(True, depth)
        pull = source if isinstance(source, AwaitItem) else None
        # Records are written whole only while they prove small.
        small = False
        for number, record in enumerate(count() if isinstance(source, AwaitItem) else source, 1):
            if pull:
                yield pull
                record = pull.item
                if record is END:
                    return
            if small and (text := encode(record, depth_left)):
                data += comma
                data += text
                if len(data) < limit and monotonic() < buffer.deadline:
                    continue
                small = len(text) < limit
            else:
                before = buffer.total
                if steps := self._place(lead, record, (at, number - 1), depth + 1, False):
                    yield steps
                lead = comma
                small = buffer.total - before < limit
            if buffer.end_record(number):
                yield CHUNK_DUE

    def _lead(self, follows: bool, depth: int) -> bytes:
        return (b"," if follows else b"") + line_break(self._options, depth + 1)


def chunks(plan: WritePlan, value: object, at: Trail = None, depth: int = 0) -> Iterator[bytes]:
    """Yield the text of `value`. Only a document, which has no trail, gets the final newline."""
    walk = StreamEncoder(plan)
    buffer = walk.buffer
    for _ in walk.run(value, at, depth):
        if buffer.data:
            yield buffer.take()
        buffer.mark_sent()
    if at is None:
        buffer.data += plan.ending
    yield buffer.take()
