"""Writing CSV and TSV."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain

from jsonvalue.formats.base import FormatReader, FormatWriter, RecordType, Written
from jsonvalue.formats.csv.columns import kinds_at, plan_columns
from jsonvalue.formats.csv.lines import Lines, Table, Unwritable
from jsonvalue.formats.csv.spelling import read_quickly, respelled
from jsonvalue.formats.rejecting import fitting_batches, reject_each
from jsonvalue.formats.settings import JSON_FORMATS, ReadSettings, WriteSettings, ignored_hint
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.destinations import ByteSink, Destination
from jsonvalue.io.encoding import BYTE_ORDER_MARK, choose_codec
from jsonvalue.schema.hints import parse_hints
from jsonvalue.schema.infer import flags
from jsonvalue.schema.model import Schema
from jsonvalue.schema.scalars import NUMBER_KINDS

# Bytes of input in one step: few enough that its records stay in the processor's cache.
_STEP = 32 * 1024


class CsvWriter(FormatWriter):
    def __init__(
        self, settings: WriteSettings, reading: ReadSettings, record_type: RecordType | None
    ) -> None:
        super().__init__(settings, reading, record_type)
        assert record_type
        _refuse_number_hints(reading, record_type.schema)
        self._layout = plan_columns(record_type, settings.explode, settings.columns)

    def encode(self, reader: FormatReader) -> Iterator[Lines]:
        table = Table(self._layout, self.settings)
        if (quick := _quick_lines(table, reader)) is not None:
            yield from quick
            return
        for batch in fitting_batches(reader, keep_spelling=True):
            if reader.partition.format in JSON_FORMATS:
                batch = batch._replace(values=respelled(batch, reader.settings.options))
            try:
                yield from table.lines(batch.values)
            except Unwritable:
                for sound in reject_each(reader, batch, table.flaw):
                    yield from table.lines(sound.values)

    def write(self, encoded: Iterable[Lines], sink: ByteSink, out: Destination) -> Written:
        header = Table(self._layout, self.settings).header()
        if self.settings.excel or _is_mistakable(header.text):
            sink.write(BYTE_ORDER_MARK)
        records = guarded = 0
        for lines in chain([header], encoded):
            sink.write(lines.text)
            records += lines.records
            guarded += lines.guarded
        return Written(records, guarded)


def _refuse_number_hints(settings: ReadSettings, schema: Schema) -> None:
    """A hint may say that text is a number, but the cell would be written as text all the same."""
    for hint in parse_hints(settings.hints):
        keys = tuple(step for step in hint.steps if isinstance(step, str))
        is_number = hint.words & {*NUMBER_KINDS} and "str" not in hint.words
        if is_number and keys == hint.steps and kinds_at(schema, keys) & flags.STRING:
            raise ignored_hint(hint.path)


def _is_mistakable(header: bytes) -> bool:
    """Without a byte order mark, a first name such as "a\\0" would be read back as UTF-16."""
    return is_compressed(header) or choose_codec(header, None)[0] != "utf-8"


def _quick_lines(table: Table, reader: FormatReader) -> list[Lines] | None:
    """The fast lane, for lines that the first pass has vouched for: it parses them only once."""
    settings = reader.settings
    if (
        settings.schema is not None
        or reader.on_error is not None
        or (text := reader.json_lines()) is None
    ):
        return None
    found: list[Lines] = []
    start = size = 0
    while start < len(text):
        end = text.find(b"\n", start + _STEP) + 1 or len(text)
        records = read_quickly(text[start:end], settings.options)
        if records is None:
            return None
        try:
            for lines in table.lines(records) if records else ():
                # Nothing is handed on until the span is done, and exploding can multiply it.
                if (size := size + len(lines.text)) > 16 * len(text):
                    return None
                found.append(lines)
        except Unwritable:
            return None
        start = end
    reader.summary.count = sum(lines.records for lines in found)
    return found


WRITER = CsvWriter
