"""Writing a feed as JSON or JSON Lines."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from jsonvalue.errors import JsonError, WriteError
from jsonvalue.formats.copying import Part, Run, TextSink, record_layout
from jsonvalue.formats.feed import Feed
from jsonvalue.formats.job import JSON_FORMATS
from jsonvalue.formats.pieces import Piece, may_be_wrapper
from jsonvalue.formats.wrappers import HEAD_SIZE, find_records_in_text
from jsonvalue.io.destinations import ByteSink, Destination, open_destination
from jsonvalue.options import WriterOptions
from jsonvalue.path import format_trail
from jsonvalue.reading.plan import read_plan
from jsonvalue.writing.layout import escape_text, line_break

# A record is held back up to this size, so that a flaw in it leaves no half of it behind.
_HELD = 4 * 1024 * 1024
# Says that the records are a sequence, even if there is one or none.
_SEQUENCE = Run(b"", 0)


def write(feed: Feed, out: Destination) -> None:
    lines = feed.job.to_format == "jsonl"
    writer = replace(feed.job.writer, indent=None) if lines else feed.job.writer
    several = len(feed.origins) > 1
    with open_destination(out) as sink:
        output = _Output(sink, writer, lines, whole_records=feed.on_error is not None)
        if lines or several:
            output.take(_SEQUENCE)
        for item in feed.map(partial(_copy, writer, lines, not (lines or several))):
            output.take(item)
            if feed.may_wait:
                sink.flush()
        output.finish()
    feed.result.records = output.records


def _copy(writer: WriterOptions, lines: bool, whole: bool, piece: Piece) -> Iterator[Run | Part]:
    if piece.origin.format not in JSON_FORMATS:
        yield from _from_trees(writer, lines, piece)
        return
    core = piece.core(TextSink(read_plan(piece.job.reader), writer, lines), whole=whole)
    outcome, head = piece.outcome, bytearray()
    is_searched = lines and may_be_wrapper(piece.job, piece.origin)
    for item in piece.read(core):
        if core.selector.many and not outcome.count:
            yield _SEQUENCE
        if type(item) is Run:
            outcome.count += item.records
            yield item
            continue
        for part in _in_memory(item):
            if is_searched and not outcome.count and len(head) < HEAD_SIZE:
                head += b"".join(part.texts)[: HEAD_SIZE - len(head)]
            yield part
        outcome.count += item.last
    if core.selector.many:
        yield _SEQUENCE
    elif core.top_level == "document" and (
        steps := find_records_in_text(head.decode(errors="ignore"))
    ):
        piece.note_wrapper(steps)


def _in_memory(part: Part) -> Iterator[Part]:
    """A stream of text can be read only once, and does not pickle."""
    if isinstance(part.texts, Iterator):
        yield Part((), first=part.first)
        yield from (Part([text]) for text in part.texts)
    else:
        yield part


def _from_trees(writer: WriterOptions, lines: bool, piece: Piece) -> Iterator[Run]:
    from jsonvalue.value.nodes import wrap
    from jsonvalue.writing.documents import serialize_bytes
    from jsonvalue.writing.plan import write_plan

    compact = replace(writer, indent=None, final_newline=False, escape="minimal")
    encode, plan = (
        write_plan(compact).fast.tree,
        write_plan(replace(writer, escape="minimal")),
    )
    separator, depth = record_layout(writer, lines)
    piece.keeps_spelling = True
    yield _SEQUENCE
    for batch in piece.batches(keep_raw=piece.on_error is not None):
        text, count = bytearray(), 0
        for index, tree in enumerate(batch.values):
            try:
                record = encode(tree, writer.max_depth) or serialize_bytes(wrap(tree), compact)
            except WriteError as error:
                trail = next(islice(batch.trails(), index, None))
                error.path = format_trail(trail) + error.path[1:]
                piece.reject(error, batch.raw(index))
                continue
            text += plan.restyle(record, depth) if plan.restyles else record
            text += separator
            count += 1
        if count:
            yield Run(bytes(text[: -len(separator)]), count)


class _Output:
    """Puts records in an array, on lines, or alone if the input turns out to be one value."""

    def __init__(
        self, sink: ByteSink, writer: WriterOptions, lines: bool, whole_records: bool
    ) -> None:
        self.records = 0
        self._sink = sink
        self._writer = writer
        self._lines = lines
        self._whole_records = whole_records
        self._newline = writer.newline.encode()
        self._break = line_break(writer, 1)
        self._is_sequence = False
        # The text of the current record that is not yet written, and whether some of it is.
        self._held = bytearray()
        self._started = self._complete = False

    def take(self, item: Run | Part) -> None:
        if isinstance(item, Run):
            self._become_sequence()
            if item.records:
                self._held.clear()
                self._write(self._lead(), item.text, self._newline if self._lines else b"")
                self.records += item.records
            return
        if item.first:
            if self._complete:
                self._become_sequence()
            # Anything still held belongs to a record that was rejected.
            self._held.clear()
        # A lone document is never rejected, and may be of any size.
        holds_all = self._whole_records and self._is_sequence
        for text in item.texts:
            if len(self._held) > _HELD and not holds_all:
                self._release(_whole_characters(self._held))
            self._held += text
        self._complete = item.last
        if item.last and self._is_sequence:
            self._end_record()

    def finish(self) -> None:
        if not self._is_sequence:
            self._end_record()
        elif not self._lines:
            self._write(line_break(self._writer, 0) + b"]" if self.records else b"[]")
        if self._writer.final_newline and not self._lines:
            self._write(self._newline)

    def _become_sequence(self) -> None:
        if self._is_sequence:
            return
        if self._started:
            raise JsonError(
                "another value follows a large one that was already written as the whole document",
                hint='framing="values" writes them all as an array',
            )
        self._is_sequence = True
        if self._complete:
            self._end_record()

    def _end_record(self) -> None:
        self._release(len(self._held), self._newline if self._lines else b"")
        self._started = self._complete = False
        self.records += 1

    def _release(self, size: int, end: bytes = b"") -> None:
        text = bytes(self._held[:size])
        del self._held[:size]
        if self._is_sequence and self._break:
            text = text.replace(b"\n", b"\n" + self._break.removeprefix(self._newline))
        self._write(b"" if self._started else self._lead(), text, end)
        self._started = True

    def _lead(self) -> bytes:
        if self._lines or not self._is_sequence:
            return b""
        return (b"," if self.records else b"[") + self._break

    def _write(self, *texts: bytes) -> None:
        self._sink.write(escape_text(b"".join(texts), self._writer))


def _whole_characters(text: bytearray) -> int:
    """Return the size of the text without its last character, which may be cut short."""
    size = len(text) - 1
    while text[size] & 0xC0 == 0x80:
        size -= 1
    return size
