"""Reading CSV and TSV: one pass for the types of the columns, and one for the records."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from jsonvalue.advice import Advice, Option, joined
from jsonvalue.errors import JsonError, LimitError
from jsonvalue.formats.base import FormatReader, Partition
from jsonvalue.formats.csv.blocks import (
    RowBlock,
    block_of,
    read_blocks,
    read_span_blocks,
    with_nulls,
)
from jsonvalue.formats.csv.column_types import TEXT, CellStats, ColumnTypeResolver, add_block
from jsonvalue.formats.csv.conventions import is_scalar, special_characters, text_of
from jsonvalue.formats.csv.line_reader import CsvRow
from jsonvalue.formats.csv.records import ColumnParser, CsvRecordBuilder
from jsonvalue.formats.csv.sniffing import SniffResult, sniff
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.raw_errors import Position, RawError
from jsonvalue.path import quote
from jsonvalue.reading.batches import Batch, IndexedBatch, row_trails
from jsonvalue.reading.plan import read_plan
from jsonvalue.value.tree import Tree, deeper_than

_NOTES_SHOWN = 4
# The plan for nested columns is made by recursion.
_DEEPEST_INDEXED = 32
_is_blank = frozenset(("", '""')).issuperset

_is_code_or_date = re.compile(r"\+?[0-9][-+0-9 ./:TZ]*").fullmatch
_find_lines = re.compile(r"[^\r\n]+").findall


class FirstPass(NamedTuple):
    """What the first pass over a whole file found. The reader of each span gets a copy."""

    sniffed: SniffResult
    all_stats: list[CellStats]
    notes: list[str]


class CsvReader(FormatReader):
    splits_by_reading = True

    def _batches(self, keep_raw: bool, keep_spelling: bool) -> Iterator[Batch]:
        return self._read(keep_spelling, may_index=False)

    def _indexed_batches(
        self, keep_raw: bool, keep_spelling: bool
    ) -> Iterator[Batch | IndexedBatch]:
        options = self.settings.options
        return self._read(keep_spelling, read_plan(options).indexes and options.numbers == "float")

    def _read(self, keep_spelling: bool, may_index: bool) -> Iterator[Any]:
        path, settings = self.path, self.settings
        if span := self.partition.span:
            first_pass, first_row = self.partition.context
            blocks = read_span_blocks(path, settings, first_pass.sniffed, first_row, span[1])
        elif sniffed := self._sniff():
            # Each of the two passes counts for half of the progress.
            size, advance = os.path.getsize(path), self.on_progress
            first_pass, _ = self._first_pass(sniffed, lambda read: advance(read // 2), size)
            blocks = read_blocks(path, settings, sniffed, lambda read: advance((size + read) // 2))
        else:
            return
        yield from self._second_pass(first_pass, blocks, keep_spelling, may_index)

    def split(self, size: int) -> list[Partition]:
        """Make the first pass here, so that the reader of each span needs only the second."""
        sniffed = self._sniff() if self._plain_head() else None
        if sniffed is None:
            return [self.partition]
        first_pass, first_rows = self._first_pass(sniffed, self.on_progress, size)
        ends = [*(row.offset for row in first_rows[1:]), os.path.getsize(self.path)]
        return [
            self.partition._replace(span=span, context=(first_pass, first_row))
            for span, first_row in zip(pairwise([0, *ends]), first_rows, strict=False)
        ] or [self.partition]

    def _sniff(self) -> SniffResult | None:
        default_delimiter = "\t" if self.partition.format == "tsv" else ","
        return sniff(self.path, self.settings, default_delimiter, self.on_error is not None)

    def _first_pass(
        self, sniffed: SniffResult, on_progress: Callable[[int], object], span_size: int
    ) -> tuple[FirstPass, list[Position]]:
        """Also return the positions, about `span_size` bytes apart, at which spans can start."""
        settings, width = self.settings, len(sniffed.header.cells)
        special = special_characters(sniffed.delimiter, width)
        all_stats = [CellStats(index, special, settings) for index in range(width)]
        count, quotes_note = 0, None
        first_rows: list[Position] = []
        for block in read_blocks(self.path, settings, sniffed, on_progress):
            if not first_rows or (
                isinstance(block, RowBlock)
                and block.may_start_span
                and block.start.offset >= first_rows[-1].offset + span_size
            ):
                first_rows.append(block.start)
            if isinstance(block, RowBlock):
                count += block.size
                block = with_nulls(block, sniffed, settings.null)
                quotes_note = quotes_note or _note_on_quotes(block, sniffed.delimiter)
                add_block(all_stats, block)
            elif self.on_error is None:
                raise _row_error(block, count)
        header_note = _note_on_header(sniffed, all_stats) if settings.header else None
        notes = list(filter(None, (header_note, quotes_note)))
        return FirstPass(sniffed, all_stats, notes), first_rows

    def _second_pass(
        self,
        first_pass: FirstPass,
        blocks: Iterator[RowBlock | CsvRow],
        keep_spelling: bool,
        may_index: bool,
    ) -> Iterator[Batch | IndexedBatch]:
        settings, sniffed, all_stats = self.settings, first_pass.sniffed, first_pass.all_stats
        notes = _note_on_titles(sniffed) + first_pass.notes
        resolver = ColumnTypeResolver(self.path, settings, sniffed, all_stats, keep_spelling)
        filled = [bool(stats.kinds) for stats in all_stats]
        builder = CsvRecordBuilder(sniffed.header, filled, resolver.all_quoted, settings, notes)
        requested = _requested_types(settings, builder)
        kept = settings.needed and builder.keep_only({path[0] for path in settings.needed})
        parsers: list[ColumnParser] = [
            list
            if kept and stats.index not in kept
            else resolver.parser_for(stats, requested.get(stats.index))
            for stats in all_stats
        ]
        indexer = None
        if may_index and not settings.null and builder.depth <= _DEEPEST_INDEXED:
            from jsonvalue.formats.csv.indexing import RowIndexer

            plain = resolver.plain_parsers()
            indexer = RowIndexer(
                builder, parsers, plain, read_plan(settings.options), keep_spelling
            )
        notes += resolver.notes()
        more = [f"and {len(notes) - _NOTES_SHOWN} more"] * (len(notes) > _NOTES_SHOWN)
        self.summary.note = joined(notes[:_NOTES_SHOWN] + more) or None
        count, max_depth = 0, settings.options.max_depth

        def batches(block: RowBlock) -> Iterator[Batch | IndexedBatch]:
            nonlocal count
            if indexer and (run := indexer.index(block)):
                trails, count = row_trails(count, block.size), count + block.size
                yield IndexedBatch(run, trails, lambda at: block.rows[at].raw)
                return
            records = _build_records(
                with_nulls(block, sniffed, settings.null), parsers, builder, max_depth
            )
            if records is not None:
                trails, count = row_trails(count, block.size), count + block.size
                yield Batch(records, trails, lambda at: block.rows[at].raw)
            elif block.size > 1:
                # Some row is nested too deeply. Find it, and keep the others.
                for row in block.rows:
                    yield from batches(block_of([row]))
            else:
                (row,) = block.rows
                error = RawError(
                    "a cell is nested too deeply",
                    hint=Advice("raise ", Option("max_depth"), " to read it"),
                    kind=LimitError,
                )
                self.reject(row.locate(error, f"$[{count}]"), row.raw)

        for block in blocks:
            if isinstance(block, CsvRow):
                self.reject(_row_error(block, count), block.raw)
            elif block.text or not (
                resolver.all_quoted and any(map(_is_blank, zip(*block.columns, strict=True)))
            ):
                yield from batches(block)
            # In a file that quotes every cell, a row of "" is an empty row, and is skipped.
            elif rows := [row for row in block.rows if not _is_blank(row.cells)]:
                yield from batches(block_of(rows))


def _requested_types(settings: ReadSettings, builder: CsvRecordBuilder) -> dict[int, bool]:
    if settings.schema is None and not settings.hints:
        return {}
    # Imported here, so that CSV to JSON starts without loading the inference code.
    from jsonvalue.formats.csv.requested_types import check_columns_exist, requested_as_text

    if settings.hints_name_columns:
        check_columns_exist(settings, builder.paths)
    return requested_as_text(settings, builder.paths)


def _note_on_titles(sniffed: SniffResult) -> list[str]:
    if not sniffed.titles:
        return []
    title = quote(sniffed.titles[0].text.strip().strip(sniffed.delimiter), 40)
    more = len(sniffed.titles) - 1
    rest = f", with {more} more row{'s' * (more > 1)}" if more else ""
    line = sniffed.header.line
    return [f"the header is on line {line}; {title} above it was taken for a title{rest}"]


def _row_error(row: CsvRow, count: int) -> JsonError:
    assert row.error
    return row.locate(row.error, f"$[{count}]")


def _build_records(
    block: RowBlock, parsers: list[ColumnParser], builder: CsvRecordBuilder, max_depth: int
) -> list[Tree] | None:
    """Return None if a cell's JSON is nested deeper than the limit."""
    try:
        pairs = zip(parsers, block.columns, strict=True)
        records = builder.build([parse(cells) for parse, cells in pairs])
    except RecursionError:
        return None
    # Each level takes two brackets, so short cells need no check.
    longest = max(max(map(len, cells)) for cells in block.columns)
    may_be_deep = builder.depth + longest // 2 > max_depth
    return None if may_be_deep and deeper_than(records, max_depth + 1) else records


def _note_on_header(sniffed: SniffResult, all_stats: list[CellStats]) -> str | None:
    """Note a header that looks like data, unless more columns of values are named by words."""
    values, words = [], 0
    for cell, stats in zip(sniffed.header.cells, all_stats, strict=True):
        name, kinds = text_of(cell), stats.kinds
        if is_scalar(name) or _is_code_or_date(name):
            values.append(name)
        elif name and kinds and not kinds & TEXT:
            words += 1
    if not values or len(values) < words:
        return None
    return Advice(
        f"line {sniffed.header.line} was taken for the header, though it has values such as "
        f"{quote(values[0], 40)}; ",
        Option("header", False),
        " reads it as a record",
    )


def _note_on_quotes(block: RowBlock, delimiter: str) -> str | None:
    """Note a cell that may be several rows, joined by two stray quotes."""
    if not block.has_multiline_cell or (block.text and not _may_hide_rows(*block.text)):
        return None
    width = len(block.columns)
    for index, cells in enumerate(block.columns):
        for cell in cells:
            if ("\n" in cell or "\r" in cell) and _looks_like_rows(cell, index, width, delimiter):
                return Advice(
                    f"a quoted cell in the row on line {block.rows[cells.index(cell)].line} "
                    "takes in lines that look like rows; ",
                    Option("quoting", False),
                    " reads quotes as plain text",
                )
    return None


def _may_hide_rows(data: bytes, delimiter: bytes, width: int) -> bool:
    """A quick test on the text of a block, which is slow to split into cells."""
    fewest = min(width - 1, 1) if delimiter == b"\t" else width - 1
    cells = data.replace(b'""', b"").split(b'"')[1::2]
    return any(c.count(delimiter) >= fewest for c in cells if b"\n" in c or b"\r" in c)


def _looks_like_rows(cell: str, index: int, width: int, delimiter: str) -> bool:
    # Text with both tabs and line breaks is rare, and tab-separated files without quoting are not.
    if delimiter == "\t":
        return width == 1 or "\t" in cell
    if width == 1 or delimiter not in cell:
        return False
    first, *middle, last = (line.count(delimiter) for line in _find_lines(cell))
    return (first, last) == (width - 1 - index, index) and set(middle) <= {width - 1}


READER = CsvReader
