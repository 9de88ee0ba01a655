"""Reading CSV and TSV: one pass for the types of the columns, and one for the records."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from itertools import pairwise, repeat
from typing import NamedTuple

from jsonvalue.advice import Advice, Option, joined
from jsonvalue.errors import JsonError, LimitError
from jsonvalue.formats.base import FormatReader, Partition
from jsonvalue.formats.csv.blocks import Block, block_of, read_blocks, read_span_blocks, with_nulls
from jsonvalue.formats.csv.cells import special_characters
from jsonvalue.formats.csv.column_types import EMPTY, Tally
from jsonvalue.formats.csv.doubts import note_on_header, note_on_quotes
from jsonvalue.formats.csv.header import Header
from jsonvalue.formats.csv.sniffing import Start, sniff
from jsonvalue.formats.csv.source import Row
from jsonvalue.formats.csv.values import ColumnReader
from jsonvalue.formats.csv.verdicts import Judge
from jsonvalue.io.raw_errors import Position, RawError
from jsonvalue.path import quote
from jsonvalue.reading.batches import Batch
from jsonvalue.value.tree import Tree, deeper_than

_NOTES_SHOWN = 4
_is_blank = frozenset(("", '""')).issuperset


class Findings(NamedTuple):
    """What the first pass over a file found, and where a piece of it has its first row."""

    start: Start
    tallies: list[Tally]
    doubts: list[str]
    first: Position


class CsvReader(FormatReader):
    splits_by_reading = True

    def _batches(self, keep_raw: bool, keep_spelling: bool) -> Iterator[Batch]:
        if self.partition.span:
            start, tallies, doubts, first = self.partition.context
            blocks = read_span_blocks(self, start, first, self.partition.span[1])
        elif start := sniff(self):
            size, advance = os.path.getsize(self.path), self.on_progress
            tallies, doubts, _ = _tally(self, start, lambda read: advance(read // 2), size)
            blocks = read_blocks(self, start, lambda read: advance((size + read) // 2))
        else:
            return
        yield from _batches(self, start, tallies, doubts, blocks, keep_spelling)

    def split(self, size: int) -> list[Partition]:
        """Make the pass that types the columns, so that each span can be read without one."""
        start = sniff(self) if self._plain_head() else None
        if start is None:
            return [self.partition]
        tallies, doubts, firsts = _tally(self, start, self.on_progress, size)
        ends = [*(first.offset for first in firsts[1:]), os.path.getsize(self.path)]
        return [
            self.partition._replace(span=span, context=Findings(start, tallies, doubts, first))
            for span, first in zip(pairwise([0, *ends]), firsts, strict=False)
        ] or [self.partition]


def _batches(
    table: FormatReader,
    start: Start,
    tallies: list[Tally],
    doubts: list[str],
    blocks: Iterator[Block | Row],
    keep_spelling: bool,
) -> Iterator[Batch]:
    settings, notes = table.settings, _on_titles(start) + doubts
    judge = Judge(table, start, tallies, keep_spelling)
    kinds = [(tally.bare | tally.quoted) & ~EMPTY for tally in tallies]
    header = Header(start.header, list(map(bool, kinds)), judge.all_quoted, settings, notes)
    wishes = _wishes(table, header)
    readers = [judge.reader(tally, wishes.get(tally.number)) for tally in tallies]
    notes += judge.notes()
    more = [f"and {len(notes) - _NOTES_SHOWN} more"] * (len(notes) > _NOTES_SHOWN)
    table.summary.note = joined(notes[:_NOTES_SHOWN] + more) or None
    count = 0

    def batches(block: Block) -> Iterator[Batch]:
        nonlocal count
        records = _records(
            with_nulls(block, start, settings.null), readers, header, settings.options.max_depth
        )
        if records is not None:
            places = range(count, count := count + block.size)
            yield Batch(records, lambda: zip(repeat(None), places), lambda at: block.rows[at].raw)
        elif block.size > 1:
            for row in block.rows:
                yield from batches(block_of([row]))
        else:
            (row,) = block.rows
            flaw = RawError(
                "a cell is nested too deeply",
                hint=Advice("raise ", Option("max_depth"), " to read it"),
                kind=LimitError,
            )
            table.reject(row.error(flaw, f"$[{count}]"), row.raw)

    for block in blocks:
        if isinstance(block, Row):
            table.reject(_error(block, count), block.raw)
        elif not (judge.all_quoted and any(map(_is_blank, zip(*block.columns, strict=True)))):
            yield from batches(block)
        elif rows := [row for row in block.rows if not _is_blank(row.cells)]:
            yield from batches(block_of(rows))


def _wishes(table: FormatReader, header: Header) -> dict[int, bool]:
    if table.settings.schema is None and not table.settings.hints:
        return {}
    # Late, since CSV to JSON needs nothing of inference.
    from jsonvalue.formats.csv.wishes import check_columns_exist, wants_text

    if table.settings.hints_name_columns:
        check_columns_exist(table.settings, header.paths)
    return wants_text(table.settings, header.paths)


def _on_titles(start: Start) -> list[str]:
    if not start.titles:
        return []
    title = quote(start.titles[0].text.strip().strip(start.delimiter), 40)
    more = len(start.titles) - 1
    rest = f", with {more} more row{'s' * (more > 1)}" if more else ""
    line = start.header.line
    return [f"the header is on line {line}; {title} above it was taken for a title{rest}"]


def _tally(
    table: FormatReader, start: Start, watch: Callable[[int], object], span_size: int
) -> tuple[list[Tally], list[str], list[Position]]:
    """Return the tallies, notes, and places about a span apart where reading can start again."""
    width = len(start.header.cells)
    special = special_characters(start.delimiter, width)
    tallies = [Tally(number, special, table.settings) for number in range(width)]
    count, on_quotes = 0, None
    firsts: list[Position] = []
    for block in read_blocks(table, start, watch):
        if not firsts or (
            isinstance(block, Block)
            and block.may_start_span
            and block.start.offset >= firsts[-1].offset + span_size
        ):
            firsts.append(block.start)
        if isinstance(block, Block):
            count += block.size
            block = with_nulls(block, start, table.settings.null)
            on_quotes = on_quotes or note_on_quotes(block, start.delimiter)
            for tally in tallies:
                tally.add(block)
        elif table.on_error is None:
            raise _error(block, count)
    on_header = note_on_header(start, tallies) if table.settings.header else None
    return tallies, list(filter(None, (on_header, on_quotes))), firsts


def _error(row: Row, count: int) -> JsonError:
    assert row.flaw
    return row.error(row.flaw, f"$[{count}]")


def _records(
    block: Block, readers: list[ColumnReader], header: Header, limit: int
) -> list[Tree] | None:
    """Return None if a cell's JSON is nested deeper than the limit."""
    try:
        pairs = zip(readers, block.columns, strict=True)
        records = header.nest([read(cells) for read, cells in pairs])
    except RecursionError:
        return None
    # Each level takes two brackets, so short cells need no check.
    longest = max(max(map(len, cells)) for cells in block.columns)
    may_be_deep = header.depth + longest // 2 > limit
    return None if may_be_deep and deeper_than(records, limit + 1) else records


READER = CsvReader
