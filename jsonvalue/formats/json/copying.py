"""Copying a record piece by piece, so that a document of any size takes no memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import WriteError
from jsonvalue.io.raw_errors import RawError
from jsonvalue.options import WriterOptions
from jsonvalue.path import Trail
from jsonvalue.reading import dialect
from jsonvalue.reading.batches import Trails
from jsonvalue.reading.frames import NO_LIMIT, Frame, Run, Scanned
from jsonvalue.reading.plan import ReadPlan
from jsonvalue.reading.sinks import RecordSink
from jsonvalue.value.tree import Tree
from jsonvalue.writing.formatter import Formatter
from jsonvalue.writing.layout import encode_string, line_break

_SORT_IN_MEMORY = 4 * 1024 * 1024
_COPY_SIZE = 64 * 1024

# It takes pieces of text. An iterator of them is read only when the consumer is ready.
Write = Callable[[Iterable[bytes]], object]


class RecordPart(NamedTuple):
    """Some of one record, laid out as if it were the whole document."""

    texts: Iterable[bytes]
    first: bool = False
    last: bool = False
    # Whether the records are already known to be a sequence, and not one document.
    in_sequence: bool = False

    @property
    def text(self) -> bytes:
        return b"".join(self.texts)


class CopyingSink(RecordSink):
    """It puts out RecordParts for whatever the scan does not take whole."""

    builds_values = False

    def __init__(
        self, plan: ReadPlan, writer: WriterOptions, batch_of: Callable[[Run, Trails], object]
    ) -> None:
        super().__init__(plan)
        self.writer = writer
        self.takes_runs = plan.fast
        self.takes_nan = writer.non_finite != "error"
        self._batch_of = batch_of

    @cached_property
    def formatter(self) -> Formatter:
        return Formatter(self.writer)

    def take_run(self, run: Run, trails: Trails) -> None:
        self.out.append(self._batch_of(run, trails))

    def take_scalar(self, text: bytes, value: Tree, trail: Trail) -> None:
        self.out.append(RecordPart([self.spell(text, value)], first=True, last=True))

    def spell(self, text: bytes, value: Tree) -> bytes:
        """Return a key or a scalar as it is to be written."""
        if text in dialect.NON_FINITE and self.writer.non_finite != "literal":
            if self.writer.non_finite == "null":
                return b"null"
            raise RawError(
                f"{text.decode()} cannot be written as JSON",
                hint=Advice(
                    Option("non_finite", "null"),
                    " or ",
                    Option("non_finite", "literal"),
                    " writes it",
                ),
                kind=WriteError,
            )
        # Sorting respells the escapes in whole records, so it must in these too.
        return encode_string(value) if self.writer.sort_keys and type(value) is str else text

    def open(self, parent: Frame, is_object: bool, trail: Trail) -> Frame:
        self.out.append(RecordPart((), first=True))
        return _copy_frame(
            self, parent, is_object, 0, lambda texts: self.out.append(RecordPart(texts))
        )


def _copy_frame(
    sink: CopyingSink, parent: Frame, is_object: bool, level: int, write: Write
) -> Frame:
    is_held = is_object and (sink.writer.sort_keys or sink.writer.omit_null)
    kind = _HeldFrame if is_held else _CopyFrame
    return kind(sink, parent, is_object, level, write)


class _CopyFrame(Frame):
    """Writes each member as it comes. `level` is its depth within its record."""

    def __init__(
        self,
        sink: CopyingSink,
        parent: Frame,
        is_object: bool,
        level: int,
        write: Write,
    ) -> None:
        super().__init__(sink.plan, parent, is_object)
        self._sink = sink
        self._level = level
        self._out = self._write = write
        self._break = line_break(sink.writer, level + 1)
        self._colon = b":" if sink.writer.indent is None else b": "
        self._label = b""
        self._is_empty = True
        write([self.brackets[:1]])

    def take_key(self, text: bytes, key: str) -> None:
        self.key = key
        self._label = self._sink.spell(text, key) + self._colon

    def scan(self, data: bytearray, start: int, framing: int, max_record_bytes: int) -> Scanned:
        if not self._sink.takes_runs:
            return None, start, False
        return self.plan.scanner.scan(
            data, start, framing, self.depth, NO_LIMIT, self._sink.takes_nan, seen_keys=self.seen
        )

    def take_run(self, run: Run) -> None:
        self._write([self._comma(), self._sink.formatter.members(run, self._level)])

    def take_scalar(self, text: bytes, value: Tree) -> None:
        self._member(self._sink.spell(text, value))

    def open(self, is_object: bool) -> Frame:
        self._member(b"")
        return _copy_frame(self._sink, self, is_object, self._level + 1, self._write)

    def close(self, text: bytes) -> None:
        last_break = b"" if self._is_empty else line_break(self._sink.writer, self._level)
        self._out([last_break, self.brackets[1:]])
        if self._level == 0:
            self._sink.out.append(RecordPart((), last=True))

    def _member(self, text: bytes) -> None:
        self._write([self._comma(), self._break, self._label, text])

    def _comma(self) -> bytes:
        was_empty, self._is_empty = self._is_empty, False
        return b"" if was_empty else b","


class _HeldFrame(_CopyFrame):
    """Holds an object's members in a temporary file until it closes. Only keys stay in memory.

    Sorting needs that, and so does `omit_null`, since a null overrules a repeated key's values.
    """

    def __init__(self, *arguments: Any) -> None:
        import tempfile

        super().__init__(*arguments)
        self._spool = tempfile.SpooledTemporaryFile(_SORT_IN_MEMORY)  # noqa: SIM115
        self._write = self._hold
        self._starts: list[tuple[Any, int]] = []

    def take_key(self, text: bytes, key: str) -> None:
        self.key, self._label = key, encode_string(key) + self._colon

    def take_run(self, run: Run) -> None:
        for place, key in enumerate(run.keys()):
            self.take_key(b"", key)
            self._member(self._sink.formatter.format(run.text(place), self._level + 1))

    def _member(self, text: bytes) -> None:
        self._starts.append((self.key, self._spool.tell()))
        if not (text == b"null" and self._sink.writer.omit_null):
            self._write([self._break, self._label, text])

    def _hold(self, texts: Iterable[bytes]) -> None:
        # Not writelines, which moves to disk only after it has taken them all.
        for text in texts:
            self._spool.write(text)

    def close(self, text: bytes) -> None:
        bounds = pairwise([*self._starts, ("", self._spool.tell())])
        spans = [(key, (start, end)) for (key, start), (_, end) in bounds]
        if self._sink.writer.omit_null:
            spans = [
                (key, (start, end)) for key, (start, end) in dict(spans).items() if end > start
            ]
        self._is_empty = not spans
        self._out(self._held_text(sorted(spans) if self._sink.writer.sort_keys else spans))
        super().close(text)

    def _held_text(self, spans: list[tuple[Any, tuple[int, int]]]) -> Iterator[bytes]:
        with self._spool as spool:
            for number, (_, (start, end)) in enumerate(spans):
                spool.seek(start)
                lead = b"," if number else b""
                for at in range(start, end, _COPY_SIZE):
                    yield lead + spool.read(min(_COPY_SIZE, end - at))
                    lead = b""
