"""Reading CSV and TSV: one pass for the types of the columns, and one for the records."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from itertools import pairwise, repeat
from typing import NamedTuple

from jsonvalue.errors import JsonError, LimitError
from jsonvalue.formats.csv_blocks import Block, block_of, read_blocks, read_span_blocks, with_nulls
from jsonvalue.formats.csv_cells import special_characters
from jsonvalue.formats.csv_doubts import note_on_header, note_on_quotes
from jsonvalue.formats.csv_header import Header
from jsonvalue.formats.csv_sniffing import Start, sniff
from jsonvalue.formats.csv_source import Row
from jsonvalue.formats.csv_typing import EMPTY, Tally
from jsonvalue.formats.csv_values import ColumnReader
from jsonvalue.formats.csv_verdicts import Judge
from jsonvalue.formats.pieces import SPAN_SIZE, Piece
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


def find_spans(piece: Piece) -> dict[tuple[int, int], Findings]:
    """Make the first pass over a plain UTF-8 file, and cut it into spans for any number more."""
    start = sniff(piece)
    if start is None:
        return {}
    tallies, doubts, firsts = _tally(piece, start, piece.advance)
    ends = [*(first.offset for first in firsts[1:]), os.path.getsize(piece.path)]
    spans = zip(pairwise([0, *ends]), firsts, strict=False)
    return {span: Findings(start, tallies, doubts, first) for span, first in spans}


def read_batches(piece: Piece) -> Iterator[Batch]:
    if piece.findings and piece.span:
        start, tallies, doubts, first = piece.findings
        blocks = read_span_blocks(piece, start, first, piece.span[1])
        yield from _batches(piece, start, tallies, doubts, blocks)
    elif found := sniff(piece):
        size = os.path.getsize(piece.path)
        tallies, doubts, _ = _tally(piece, found, lambda read: piece.advance(read // 2))
        blocks = read_blocks(piece, found, lambda read: piece.advance((size + read) // 2))
        yield from _batches(piece, found, tallies, doubts, blocks)


def _batches(
    piece: Piece,
    start: Start,
    tallies: list[Tally],
    doubts: list[str],
    blocks: Iterator[Block | Row],
) -> Iterator[Batch]:
    job, notes = piece.job, _on_titles(start) + doubts
    judge = Judge(piece, start, tallies)
    kinds = [(tally.bare | tally.quoted) & ~EMPTY for tally in tallies]
    header = Header(start.header, list(map(bool, kinds)), judge.all_quoted, job, notes)
    wishes = _wishes(piece, header)
    readers = [judge.reader(tally, wishes.get(tally.number)) for tally in tallies]
    notes += judge.notes()
    more = [f"and {len(notes) - _NOTES_SHOWN} more"] * (len(notes) > _NOTES_SHOWN)
    piece.outcome.note = "; ".join(notes[:_NOTES_SHOWN] + more) or None
    count = 0

    def batches(block: Block) -> Iterator[Batch]:
        nonlocal count
        records = _records(
            with_nulls(block, start, job.null), readers, header, job.reader.max_depth
        )
        if records is not None:
            places = range(count, count := count + block.size)
            yield Batch(records, lambda: zip(repeat(None), places), lambda at: block.rows[at].raw)
        elif block.size > 1:
            for row in block.rows:
                yield from batches(block_of([row]))
        else:
            (row,) = block.rows
            flaw = RawError("a cell is nested too deeply", hint="see max_depth", kind=LimitError)
            piece.reject(row.error(flaw, f"$[{count}]"), row.raw)

    for block in blocks:
        if isinstance(block, Row):
            piece.reject(_error(block, count), block.raw)
        elif not (judge.all_quoted and any(map(_is_blank, zip(*block.columns, strict=True)))):
            yield from batches(block)
        elif rows := [row for row in block.rows if not _is_blank(row.cells)]:
            yield from batches(block_of(rows))


def _wishes(piece: Piece, header: Header) -> dict[int, bool]:
    if piece.job.schema is None and not piece.job.hints:
        return {}
    # Late, since CSV to JSON needs nothing of inference.
    from jsonvalue.formats.csv_wishes import check_columns_exist, wants_text

    if piece.job.hints_name_columns:
        check_columns_exist(piece.job, header.paths)
    return wants_text(piece.job, header.paths)


def _on_titles(start: Start) -> list[str]:
    if not start.titles:
        return []
    title = quote(start.titles[0].text.strip().strip(start.delimiter), 40)
    more = len(start.titles) - 1
    rest = f", with {more} more row{'s' * (more > 1)}" if more else ""
    line = start.header.line
    return [f"the header is on line {line}; {title} above it was taken for a title{rest}"]


def _tally(
    piece: Piece, start: Start, watch: Callable[[int], object]
) -> tuple[list[Tally], list[str], list[Position]]:
    """Return the tallies, notes, and places about a span apart where reading can start again."""
    width = len(start.header.cells)
    special = special_characters(start.delimiter, width)
    tallies = [Tally(number, special, piece.job) for number in range(width)]
    count, on_quotes = 0, None
    firsts: list[Position] = []
    for block in read_blocks(piece, start, watch):
        if not firsts or (
            isinstance(block, Block)
            and block.may_start_span
            and block.start.offset >= firsts[-1].offset + SPAN_SIZE
        ):
            firsts.append(block.start)
        if isinstance(block, Block):
            count += block.size
            block = with_nulls(block, start, piece.job.null)
            on_quotes = on_quotes or note_on_quotes(block, start.delimiter)
            for tally in tallies:
                tally.add(block)
        elif piece.on_error is None:
            raise _error(block, count)
    on_header = note_on_header(start, tallies) if piece.job.header else None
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
