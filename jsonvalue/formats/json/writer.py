"""Writing JSON and JSON Lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, repeat

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, WriteError
from jsonvalue.formats.base import FormatReader, FormatWriter, RecordType, Written
from jsonvalue.formats.json.copying import RecordPart, TextSink, WholeRecords, record_layout
from jsonvalue.formats.json.reader import JsonReader
from jsonvalue.formats.json.wrappers import HEAD_SIZE, find_records_in_text, wrapper_note
from jsonvalue.formats.rejecting import reject_each
from jsonvalue.formats.settings import JSON_FORMATS, ReadSettings, WriteSettings
from jsonvalue.io.destinations import ByteSink, Destination
from jsonvalue.options import WriterOptions
from jsonvalue.path import format_trail
from jsonvalue.reading.batches import Batch, IndexedBatch
from jsonvalue.reading.plan import read_plan
from jsonvalue.writing.formatter import Formatter
from jsonvalue.writing.layout import escape_text, line_break
from jsonvalue.writing.scalars import non_finite_error

# A record is held back up to this size, so that an error in it leaves no half of it behind.
_HELD = 4 * 1024 * 1024
# Says that the records are a sequence, even if there is one or none.
_SEQUENCE = WholeRecords(b"", 0)
_may_hold_non_finite = re.compile(b"NaN|Infinity").search


class JsonWriter(FormatWriter):
    is_table = False

    def __init__(
        self, settings: WriteSettings, reading: ReadSettings, record_type: RecordType | None
    ) -> None:
        super().__init__(settings, reading, record_type)
        self._lines = settings.to_format == "jsonl"
        self._options = replace(settings.options, indent=None) if self._lines else settings.options
        self._may_be_document = not (self._lines or settings.several_inputs)

    def encode(self, reader: FormatReader) -> Iterator[WholeRecords | RecordPart]:
        if isinstance(reader, JsonReader):
            return self._copy(reader)
        return _from_batches(self._options, self._lines, reader)

    def write(
        self, encoded: Iterable[WholeRecords | RecordPart], sink: ByteSink, out: Destination
    ) -> Written:
        output = _Output(sink, self._options, self._lines, self.settings.skips_bad_records)
        if not self._may_be_document:
            output.take(_SEQUENCE)
        for item in encoded:
            output.take(item)
        output.finish()
        return Written(output.records)

    def _copy(self, reader: JsonReader) -> Iterator[WholeRecords | RecordPart]:
        sink = TextSink(read_plan(reader.settings.options), self._options, self._lines)
        summary, head = reader.summary, bytearray()
        for item in reader.read(sink, whole=self._may_be_document):
            if summary.is_sequence and not summary.count:
                yield _SEQUENCE
            if type(item) is WholeRecords:
                summary.count += item.records
                yield item
                continue
            for part in _in_memory(item):
                if (
                    reader.settings.notes_lone_object
                    and not summary.count
                    and len(head) < HEAD_SIZE
                ):
                    head += b"".join(part.texts)[: HEAD_SIZE - len(head)]
                yield part
            summary.count += item.last
        if summary.is_sequence:
            yield _SEQUENCE
        elif summary.top_level == "document" and (
            steps := find_records_in_text(head.decode(errors="ignore"))
        ):
            summary.note = wrapper_note(steps)


def _in_memory(part: RecordPart) -> Iterator[RecordPart]:
    """Split a part whose texts are an iterator into parts that hold lists, which pickle."""
    if isinstance(part.texts, Iterator):
        yield RecordPart((), first=part.first)
        yield from (RecordPart([text]) for text in part.texts)
    else:
        yield part


def _from_batches(
    writer: WriterOptions, lines: bool, reader: FormatReader
) -> Iterator[WholeRecords | RecordPart]:
    """Write a table's records, or those that have been reshaped."""
    formatter, (separator, depth) = Formatter(writer), record_layout(writer, lines)
    is_json = reader.partition.format in JSON_FORMATS
    texts_of = (
        partial(_copied_texts, writer, formatter) if is_json else partial(_encoded_trees, writer)
    )
    if not is_json:
        yield _SEQUENCE
    for batch in reader.indexed_batches(keep_spelling=True):
        is_sequence = reader.summary.is_sequence
        if isinstance(batch, IndexedBatch):
            text = formatter.join(batch.run, separator, depth) if is_sequence else NotImplemented
            if text is not NotImplemented:
                yield WholeRecords(text, len(batch.run))
                continue
            batch = batch.part(0, len(batch.run))
        texts = texts_of(reader, batch, depth if is_sequence else 0)
        if not is_sequence:
            yield from (RecordPart([text], first=True, last=True) for text in texts)
        elif texts:
            yield WholeRecords(separator.join(texts), len(texts))
    if reader.summary.is_sequence:
        yield _SEQUENCE


def _copied_texts(
    writer: WriterOptions, formatter: Formatter, reader: FormatReader, batch: Batch, depth: int
) -> list[bytes]:
    texts = list(map(batch.raw, range(len(batch.values))))
    if writer.non_finite == "error" and any(map(_may_hold_non_finite, texts)):
        parts = reject_each(reader, batch, partial(non_finite_error, writer))
        texts = [part.raw(at) for part in parts for at in range(len(part.values))]
    return list(map(formatter.format, texts, repeat(depth)))


def _encoded_trees(
    writer: WriterOptions, reader: FormatReader, batch: Batch, depth: int
) -> list[bytes]:
    from jsonvalue.value.nodes import wrap
    from jsonvalue.writing.documents import serialize_bytes
    from jsonvalue.writing.plan import write_plan

    compact = replace(writer, indent=None, final_newline=False, escape="minimal")
    encode, plan = (
        write_plan(compact).fast.tree,
        write_plan(replace(writer, escape="minimal")),
    )
    texts = []
    for index, tree in enumerate(batch.values):
        try:
            record = encode(tree, writer.max_depth) or serialize_bytes(wrap(tree), compact)
        except WriteError as error:
            trail = next(islice(batch.trails(), index, None))
            error.path = format_trail(trail) + error.path[1:]
            reader.reject(error, batch.raw(index))
            continue
        texts.append(plan.restyle(record, depth) if plan.restyles else record)
    return texts


class _Output:
    """Puts records in an array, on lines, or alone if the input turns out to be one value."""

    def __init__(
        self, sink: ByteSink, writer: WriterOptions, lines: bool, skips_bad_records: bool
    ) -> None:
        self.records = 0
        self._sink = sink
        self._writer = writer
        self._lines = lines
        self._skips_bad_records = skips_bad_records
        self._newline = writer.newline.encode()
        self._break = line_break(writer, 1)
        self._is_sequence = False
        # The text of the current record that is not yet written, and whether some of it is.
        self._held = bytearray()
        self._started = self._complete = False

    def take(self, item: WholeRecords | RecordPart) -> None:
        if isinstance(item, WholeRecords):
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
        holds_all = self._skips_bad_records and self._is_sequence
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
                hint=Advice(Option("framing", "values"), " writes them all as an array"),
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


WRITER = JsonWriter
