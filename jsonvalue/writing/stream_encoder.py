"""The streaming encoder: writes any value, in pieces, at any depth, and words every error.

It hands all that it can to the fast path: a small container whole, a long one in runs of items, an
iterator record by record. It does no I/O, so blocking, asynchronous and web output all share it.
"""

from __future__ import annotations

import enum
from collections.abc import AsyncIterable, AsyncIterator, Generator, Iterable, Iterator
from itertools import count, islice
from time import monotonic
from typing import Any, Final, TypeAlias

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import LimitError
from jsonvalue.io.names import named_format
from jsonvalue.options import WriterOptions
from jsonvalue.path import Key, Trail, format_trail
from jsonvalue.speedups import count_fitting
from jsonvalue.value.from_python import circular_reference, resolve, with_text_keys
from jsonvalue.value.nodes import read_node
from jsonvalue.value.tree import CONTAINERS, SCALARS, Wrapper
from jsonvalue.writing.buffer import OutputBuffer
from jsonvalue.writing.conversions import contents_of
from jsonvalue.writing.layout import escape_text, line_break
from jsonvalue.writing.plan import WritePlan, write_plan
from jsonvalue.writing.scalars import scalar_text

_FIRST_RUN = 64
# orjson sets aside about 250 bytes for each element of a list.
_LONGEST_RUN = 2048
# The depth of the sequence of JSON Lines, which is no container: its records are at depth 0.
_NO_CONTAINER = -1
_LEVELS_ALWAYS_RETRIED = 8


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
# What the caller of the encoder sees.
Pauses: TypeAlias = Generator[Signal | AwaitItem, None, None]


def _run(steps: Steps) -> Pauses:
    stack = [steps]
    while stack:
        for step in stack[-1]:
            if step is CHUNK_DUE or type(step) is AwaitItem:
                yield step
            else:
                stack.append(step)  # type: ignore[arg-type]
                break
        else:
            stack.pop()


class StreamEncoder:
    """Writes into `buffer`. Its caller empties that at each CHUNK_DUE.

    In its methods, `is_tree` marks loaded data, which needs no conversion. `depth` is the number of
    containers around the value at hand.
    """

    def __init__(self, plan: WritePlan, *, awaits: bool = False, whole_lines: bool = False) -> None:
        """`awaits` allows async iterables. With `whole_lines`, no chunk ends inside a line."""
        self.buffer = OutputBuffer(plan.options)
        self._plan = plan
        self._options = plan.options
        self._awaits = awaits
        self._whole_lines = whole_lines
        # The ids of the open containers, to catch a cycle.
        self._parents: set[int] = set()
        # How many of the open containers the fast path has declined.
        self._declined = 0

    def write(self, value: object, at: Trail = None, depth: int = 0) -> Pauses:
        """Write a value. Only a document, which has no trail, gets the final newline."""
        if steps := self._write_value(b"", value, at, depth, False):
            yield from _run(steps)
        if at is None:
            self.buffer.data += self._plan.ending

    def write_lines(self, records: Iterable[object] | AwaitItem) -> Pauses:
        return _run(self._records(records, None, _NO_CONTAINER))

    def write_as_lines(self, value: object) -> Pauses:
        """Write each element of an array on a line, and any other value on one line."""
        form = resolve(value, None, self._options, self._awaits)[1]
        if isinstance(form, Wrapper):
            form = form._children(read_node) if form._tree_type is list else [form]
        elif isinstance(form, AsyncIterable):
            form = AwaitItem(aiter(form))
        elif type(form) is dict or type(form) in SCALARS:
            # It may hold an iterator of any length.
            self._whole_lines, form = False, [form]
        yield from self.write_lines(form)

    def _write_value(
        self,
        separator: bytes,
        value: Any,
        at: Trail,
        depth: int,
        is_tree: bool,
        omit_null: bool = False,
    ) -> Steps | None:
        """Write `separator` and the value, or return the steps that will write the value."""
        options = self._options
        source, form = (value, value) if is_tree else resolve(value, at, options, self._awaits)
        if isinstance(form, Wrapper) and not form._is_indexed:
            form, is_tree = form._parts, True
        data = self.buffer.data
        if type(form) in SCALARS:
            text = scalar_text(form, at, options)
            if not (omit_null and text == b"null"):
                data += separator + text
            return None
        if id(value) in self._parents:
            raise circular_reference(at)
        if depth >= options.max_depth:
            raise LimitError(
                f"the value is nested more than {options.max_depth:,} levels deep",
                format_trail(at),
                hint=Advice("raise ", Option("max_depth"), " to allow it"),
            )
        data += separator
        counts_records = options.flush_every and not depth
        is_object = type(form) is dict
        if isinstance(form, Wrapper):
            is_object = form._tree_type is dict
            if counts_records and not is_object:
                contents = self._records(form._read_as(read_node), at, depth)
            else:
                contents = self._copies(form, at, depth)
        elif is_object:
            contents = self._runs(form if is_tree else with_text_keys(form, at), at, depth, is_tree)
        elif self._awaits and isinstance(form, AsyncIterable):
            contents = self._records(AwaitItem(aiter(form)), at, depth)
        elif counts_records or (type(form) is not list and isinstance(source, Iterator)):
            contents = self._records(form, at, depth)
        else:
            contents = self._runs(form, at, depth, is_tree)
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
                yield self._one_by_one([piece], start, False, at, depth, False)
                continue
            if buffer.total > start:
                buffer.data += b","
            buffer.data += escape_text(piece, options)
            if len(buffer.data) >= buffer.limit:
                yield CHUNK_DUE

    def _runs(self, container: Any, at: Trail, depth: int, is_tree: bool) -> Steps:
        """Write what is in memory in runs of items, each of about the buffer's size."""
        buffer = self.buffer
        start = buffer.total
        is_object = type(container) is dict
        # An object's values are fetched late: a generator before them may still be setting them.
        rest = iter(sorted(container) if is_object and self._options.sort_keys else container)
        waiting: list[Any] = []
        length, done = _FIRST_RUN, 0
        # Retrying at every level of a deep value that was declined would take quadratic time.
        tries_fast_path = self._declined < _LEVELS_ALWAYS_RETRIED or self._declined.bit_count() == 1
        while True:
            if type(container) is list:
                waiting = container[done : done + length]
            else:
                waiting += islice(rest, max(length - len(waiting), 0))
            if not waiting:
                return
            ahead = ((key, container[key]) for key in waiting) if is_object else waiting
            fitting = count_fitting(ahead, buffer.limit, contents_of) if tries_fast_path else 0
            items = waiting[: fitting or 1]
            run = {key: container[key] for key in items} if is_object else items
            if not (fitting and self._write_run(run, buffer.total > start, depth)):
                pairs = ((key, container[key]) for key in items) if is_object else None
                is_declined = fitting > 0 or not tries_fast_path
                self._declined += is_declined
                yield self._one_by_one(
                    pairs or enumerate(items, done), start, fitting > 1, at, depth, is_tree
                )
                self._declined -= is_declined
            elif len(buffer.data) >= buffer.limit:
                yield CHUNK_DUE
            del waiting[: len(items)]
            done += len(items)
            length = min(2 * fitting + _FIRST_RUN, _LONGEST_RUN)

    def _write_run(self, run: object, follows: bool, depth: int) -> bool:
        """Write the items of a small container, if the fast path takes them."""
        plan = self._plan
        depth_left = self._options.max_depth - depth
        text = plan.fast.encode(run, depth_left)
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

    def _one_by_one(
        self,
        pairs: Iterable[tuple[Key, object]],
        start: int,
        small: bool,
        at: Trail,
        depth: int,
        is_tree: bool,
    ) -> Steps:
        """Write members or elements one by one. `start` is where their container's text began."""
        plan, buffer, options = self._plan, self.buffer, self._options
        for key, item in pairs:
            separator = self._separator(buffer.total > start, depth)
            if isinstance(key, str):
                separator += scalar_text(key, at, options) + plan.colon
            omit_null = options.omit_null and isinstance(key, str)
            if small and type(item) in CONTAINERS and (text := plan.encode(item, depth + 1)):
                buffer.data += separator + text
            elif steps := self._write_value(
                separator, item, (at, key), depth + 1, is_tree, omit_null
            ):
                yield steps
            if len(buffer.data) >= buffer.limit:
                yield CHUNK_DUE

    def _records(self, source: Iterable[object] | AwaitItem, at: Trail, depth: int) -> Steps:
        """Write the elements of an array, or lines.

        Each record is written before the next is asked for, which may be the same dict, changed.
        """
        plan, buffer, whole_lines = self._plan, self.buffer, self._whole_lines
        data, limit = buffer.data, buffer.limit
        encode, depth_left = plan.encoder_at(depth + 1), self._options.max_depth - depth - 1
        if depth == _NO_CONTAINER:
            separator, comma, newline = b"", b"", plan.newline
        else:
            separator, comma, newline = (
                self._separator(False, depth),
                self._separator(True, depth),
                b"",
            )
        awaited = source if isinstance(source, AwaitItem) else None
        # Records go to the fast path whole only while they prove small.
        small = whole_lines
        for number, record in enumerate(count() if isinstance(source, AwaitItem) else source, 1):
            if awaited:
                yield awaited
                record = awaited.item
                if record is END:
                    return
            if small and (text := encode(record, depth_left)):
                # Python handles no signal between these, so Ctrl-C cannot leave half a line.
                data += comma
                data += text
                data += newline
                if len(data) < limit and monotonic() < buffer.deadline:
                    continue
                small = whole_lines or len(text) < limit
            elif whole_lines:
                data += encode_slowly(plan, record, (at, number - 1)) + newline
            else:
                before = buffer.total
                if steps := self._write_value(
                    separator, record, (at, number - 1), depth + 1, False
                ):
                    yield steps
                data += newline
                separator = comma
                small = buffer.total - before < limit
            if buffer.end_record(number):
                yield CHUNK_DUE

    def _separator(self, follows: bool, depth: int) -> bytes:
        return (b"," if follows else b"") + line_break(self._options, depth + 1)


def encoder_for(
    out: object, value: object, options: WriterOptions | None, awaits: bool = False
) -> tuple[OutputBuffer, Pauses]:
    """Start on a document, or on JSON Lines if that is what the destination's name says."""
    if named_format(out) != "jsonl":
        encoder = StreamEncoder(write_plan(options), awaits=awaits)
        return encoder.buffer, encoder.write(value)
    encoder = StreamEncoder(write_plan(options).for_lines, awaits=awaits, whole_lines=not awaits)
    return encoder.buffer, encoder.write_as_lines(value)


def chunks(plan: WritePlan, value: object, at: Trail = None, depth: int = 0) -> Iterator[bytes]:
    encoder = StreamEncoder(plan)
    buffer = encoder.buffer
    for _ in encoder.write(value, at, depth):
        if buffer.data:
            yield buffer.take()
        buffer.mark_sent()
    yield buffer.take()


def encode_slowly(plan: WritePlan, value: object, at: Trail = None, depth: int = 0) -> bytes:
    """Return the text of a value that the fast path has declined, or raise its error."""
    return b"".join(chunks(plan, value, at, depth))
