"""Writing JSON and JSON Lines."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, WriteError
from jsonvalue.formats.base import Encoded, FormatWriter, RecordType
from jsonvalue.formats.batch import Batch, RejectedRow
from jsonvalue.formats.json.copying import RecordPart
from jsonvalue.formats.runs import TextRun, texts_of
from jsonvalue.formats.settings import WriteSettings
from jsonvalue.io.destinations import ByteSink, Destination
from jsonvalue.options import WriterOptions
from jsonvalue.path import trail_keys
from jsonvalue.value.navigate import walk_tree
from jsonvalue.value.tree import NonFinite
from jsonvalue.writing.formatter import Formatter
from jsonvalue.writing.layout import escape_text, line_break
from jsonvalue.writing.scalars import scalar_text

# A record is held back up to this size, so that an error in it leaves no half of it behind.
_HELD = 4 * 1024 * 1024
_may_hold_non_finite = re.compile(b"NaN|Infinity").search


class WholeRecords(NamedTuple):
    """Whole records with their separators, laid out as lines or as elements of an array."""

    text: bytes


# Says that the records are a sequence, even if there is one or none.
SEQUENCE = WholeRecords(b"")


class JsonWriter(FormatWriter):
    is_table = False

    def __init__(self, settings: WriteSettings, row_type: RecordType | None) -> None:
        super().__init__(settings, row_type)
        self._lines = lines = settings.to_format == "jsonl"
        self.options = options = (
            replace(settings.options, indent=None) if lines else settings.options
        )
        self.may_be_document = not (lines or settings.is_sequence)
        # What stands between two records, and how many containers are around them.
        self._separator = options.newline.encode() if lines else b"," + line_break(options, 1)
        self._depth = 0 if lines else 1

    def __reduce__(self) -> tuple[type[JsonWriter], tuple[WriteSettings, None]]:
        return JsonWriter, (self.settings, None)

    @cached_property
    def _formatter(self) -> Formatter:
        return Formatter(self.options)

    def encode(self, batch: Batch) -> Encoded:
        run, formatter = batch.run, self._formatter
        # A lone record may turn out to be the whole document, which is indented differently.
        is_lone = self.may_be_document and len(run) == 1
        if not (is_lone or isinstance(run, TextRun)):
            text = formatter.join(run, self._separator, self._depth)
            if text is not NotImplemented:
                return Encoded(WholeRecords(text))
        texts, rejected = [], []
        for row, text in enumerate(texts_of(run)):
            if _may_hold_non_finite(text) and (refused := self._refusal(batch, row)):
                rejected.append(refused)
            else:
                texts.append(formatter.format(text, 0 if is_lone else self._depth))
        if not texts:
            return Encoded(None, rejected)
        if is_lone:
            return Encoded(RecordPart(texts, first=True, last=True))
        return Encoded(WholeRecords(self._separator.join(texts)), rejected)

    def _refusal(self, batch: Batch, row: int) -> RejectedRow | None:
        for value, trail in walk_tree(batch.run.tree(row), None):
            try:
                if type(value) is NonFinite:
                    scalar_text(value, trail, self.options)
            except WriteError as error:
                return RejectedRow(row, tuple(trail_keys(trail)), error)
        return None

    def write(
        self, outputs: Iterable[WholeRecords | RecordPart], sink: ByteSink, out: Destination
    ) -> int:
        output = _Output(sink, self.options, self._lines, self.settings.skips_bad_records)
        if not self.may_be_document:
            output.take(SEQUENCE)
        for item in outputs:
            output.take(item)
        output.finish()
        return 0


class _Output:
    """Puts records in an array, on lines, or alone if the input turns out to be one value."""

    def __init__(
        self, sink: ByteSink, writer: WriterOptions, lines: bool, skips_bad_records: bool
    ) -> None:
        self._is_empty = True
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
            if item.text:
                self._held.clear()
                self._write(self._lead(), item.text, self._newline if self._lines else b"")
                self._is_empty = False
            return
        if item.first:
            if self._complete or item.in_sequence:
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
            self._write(b"[]" if self._is_empty else line_break(self._writer, 0) + b"]")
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
        self._is_empty = False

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
        return (b"[" if self._is_empty else b",") + self._break

    def _write(self, *texts: bytes) -> None:
        self._sink.write(escape_text(b"".join(texts), self._writer))


def _whole_characters(text: bytearray) -> int:
    """Return the size of the text without its last character, which may be cut short."""
    size = len(text) - 1
    while text[size] & 0xC0 == 0x80:
        size -= 1
    return size


WRITER = JsonWriter
