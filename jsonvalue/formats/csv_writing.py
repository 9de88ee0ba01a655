"""Writing a feed as CSV or TSV."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain

from jsonvalue.formats.csv_columns import Layout, kinds_at, lay_out
from jsonvalue.formats.csv_lines import Lines, Table, Unwritable
from jsonvalue.formats.csv_spelling import read_quickly, respelled
from jsonvalue.formats.feed import Feed
from jsonvalue.formats.job import JSON_FORMATS, Job, unconverted
from jsonvalue.formats.pieces import Piece
from jsonvalue.formats.survey import fitting_batches, sift, survey
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.destinations import Destination, open_destination
from jsonvalue.io.encoding import BYTE_ORDER_MARK, choose_codec
from jsonvalue.schema.hints import parse_hints
from jsonvalue.schema.infer import flags
from jsonvalue.schema.model import Schema
from jsonvalue.schema.scalars import NUMBER_KINDS

# Bytes of input in one step: few enough that its records stay in the processor's cache.
_STEP = 32 * 1024


def write(feed: Feed, out: Destination) -> None:
    with open_destination(out) as sink:
        found = survey(feed)
        _refuse_number_hints(feed.job, found.schema)
        layout = lay_out(found, feed.job.explode, feed.job.columns)
        header = Table(layout, feed.job).header()
        if feed.job.excel or _is_mistakable(header.text):
            sink.write(BYTE_ORDER_MARK)
        for lines in chain([header], feed.map(partial(_lines_of, layout))):
            sink.write(lines.text)
            feed.result.records += lines.records
            feed.result.guarded += lines.guarded
            if feed.may_wait:
                sink.flush()


def _refuse_number_hints(job: Job, schema: Schema) -> None:
    """A hint may say that text is a number, but the cell would be written as text all the same."""
    for hint in parse_hints(job.hints):
        keys = tuple(step for step in hint.steps if isinstance(step, str))
        is_number = hint.words & {*NUMBER_KINDS} and "str" not in hint.words
        if is_number and keys == hint.steps and kinds_at(schema, keys) & flags.STRING:
            raise unconverted(hint.path)


def _is_mistakable(header: bytes) -> bool:
    """Without a byte order mark, a first name such as "a\\0" would be read back as UTF-16."""
    return is_compressed(header) or choose_codec(header, None)[0] != "utf-8"


def _lines_of(layout: Layout, piece: Piece) -> Iterator[Lines]:
    table = Table(layout, piece.job)
    if (quick := _quick_lines(table, piece)) is not None:
        yield from quick
        return
    piece.keeps_spelling = True
    for batch in fitting_batches(piece):
        if piece.origin.format in JSON_FORMATS:
            batch = batch._replace(values=respelled(batch, piece.job.reader))
        try:
            yield from table.lines(batch.values)
        except Unwritable:
            for sound in sift(piece, batch, table.flaw):
                yield from table.lines(sound.values)


def _quick_lines(table: Table, piece: Piece) -> list[Lines] | None:
    """The fast lane, for lines that the first pass has vouched for: it parses them only once."""
    job = piece.job
    if job.schema is not None or piece.on_error is not None or (text := piece.lines()) is None:
        return None
    found: list[Lines] = []
    start = size = 0
    while start < len(text):
        end = text.find(b"\n", start + _STEP) + 1 or len(text)
        records = read_quickly(text[start:end], job.reader)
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
    piece.outcome.count = sum(lines.records for lines in found)
    return found
