"""Reading CSV and TSV: one pass for the types of the columns, and one for the records."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from jsonvalue.advice import Advice, joined
from jsonvalue.errors import JsonError
from jsonvalue.formats.base import FormatReader
from jsonvalue.formats.batch import Batch, Partition
from jsonvalue.formats.csv.body import Block, read_body
from jsonvalue.formats.csv.column_types import EITHER_DECIMAL_MARK, Ambiguity, Column, TypeChooser
from jsonvalue.formats.csv.conventions import Keys
from jsonvalue.formats.csv.lines import CsvFile, Lines, lines_at
from jsonvalue.formats.csv.records import RecordTemplate, too_deep
from jsonvalue.formats.csv.requested_types import requested_as_text
from jsonvalue.formats.csv.rows import Row, RowReader
from jsonvalue.formats.csv.sniffing import Dialect, sniff
from jsonvalue.formats.csv.survey import Survey, Surveyor
from jsonvalue.formats.runs import run_of, run_of_array, run_plan
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.raw_errors import START, Position, RawError
from jsonvalue.reading.batches import Reject, row_trails

_NOTES_SHOWN = 4


class Table(NamedTuple):
    """All that the second pass needs. It is a partition's context."""

    dialect: Dialect
    columns: dict[Keys, Column]
    # As in `Survey`. A span has only its own start.
    starts: list[tuple[Position, int]]
    end: int | None
    notes: list[str]
    ambiguity: Ambiguity | None


class CsvReader(FormatReader):
    def survey(self) -> Survey | None:
        """Return None for a file with no header."""
        settings, file = self.settings, CsvFile(self.path, self.settings.options)
        sniffed = sniff(file, settings, "\t" if self.partition.format == "tsv" else ",")
        if sniffed is None:
            return None
        dialect, sample = sniffed
        with RowReader(file.lines(self.on_progress), dialect.delimiter, settings.quoting) as rows:
            return Surveyor(dialect, sample, settings).run(rows, self.partition.stops_at)

    @classmethod
    def share(cls, surveys: Sequence[Survey | None], settings: ReadSettings) -> list[Table | None]:
        """A column that is text in one file is text in all, as if they were one file."""
        requested = cache(partial(requested_as_text, settings))
        choosers = {n: TypeChooser(s, settings, requested) for n, s in enumerate(surveys) if s}
        if len(choosers) > 1:
            any_text = {keys for chooser in choosers.values() for keys in chooser.text_paths()}
            for chooser in choosers.values():
                chooser.keep_as_text(any_text)

        def table(survey: Survey, chooser: TypeChooser) -> Table:
            dialect, _, starts, end, notes = survey
            notes = notes + chooser.notes
            return Table(dialect, chooser.columns, starts, end, notes, chooser.ambiguity)

        return [survey and table(survey, choosers.pop(n)) for n, survey in enumerate(surveys)]

    def column_paths(self) -> list[Keys]:
        return list(self.partition.context.columns) if self.partition.context else []

    def split(self, size: int) -> list[Partition]:
        table: Table | None = self.partition.context
        if table is None or table.ambiguity or not self._plain_head():
            return [self.partition]
        starts = table.starts[:1]
        for start in table.starts:
            if start[0].offset >= starts[-1][0].offset + size:
                starts.append(start)
        offsets = [0, *(at.offset for at, _ in starts[1:]), os.path.getsize(self.path)]
        return [
            self.partition._replace(span=(first, end), context=table._replace(starts=[start]))
            for first, end, start in zip(offsets, offsets[1:], starts, strict=False)
        ]

    def batches(self) -> Iterator[Batch | Reject]:
        table: Table | None = self.partition.context
        if table is None:
            return
        settings, span, dialect = self.settings, self.partition.span, table.dialect
        self._check(table)
        if table.notes:
            hidden = len(table.notes) - _NOTES_SHOWN
            more = [f"and {hidden} more"] * (hidden > 0)
            self.summary.notes.append(joined(table.notes[:_NOTES_SHOWN] + more))
        start, count = table.starts[0]
        if span:
            lines = lines_at(self.path, start, settings.options.max_record_bytes)
            end: int | None = min(span[1], table.end or span[1])
        else:
            lines, end = CsvFile(self.path, settings.options).lines(self.on_progress), table.end
        template = RecordTemplate(_needed(table.columns, settings), dialect.nulls, settings)
        with RowReader(lines, dialect.delimiter, settings.quoting) as rows:
            body = read_body(rows, dialect, settings, template.fill_block, end)
            for found in _grouped(map(template.filled, body), settings.batch_size):
                if isinstance(found, list):
                    batch = self._batch(found, count, dialect)
                    count += len(batch.run)
                    yield batch
                elif found.error:
                    error = found.locate(found.error, f"$[{count}]")
                    yield Reject(error, found.data.rstrip(b"\r\n"))

    def _check(self, table: Table) -> None:
        """Raise what `share` could not, since it is not about one input."""
        settings, header = self.settings, table.dialect.header
        for keys, column in table.columns.items():
            if len(keys) > settings.options.max_depth:
                reason = "a name has more parts than may be nested"
                raise header.locate(too_deep(reason, header.cell_index(column.number)))
        if table.ambiguity:
            line, number, reason = table.ambiguity
            lines = CsvFile(self.path, settings.options).lines()
            with RowReader(lines, table.dialect.delimiter, settings.quoting) as rows:
                lines.skip_to(line)
                row = next(rows)
            hint = Advice("name the mark with ", EITHER_DECIMAL_MARK)
            raise row.locate(RawError(reason, row.cell_index(number), hint=hint))

    def _batch(self, blocks: list[Block], first: int, dialect: Dialect) -> Batch:
        settings, size = self.settings, sum(block.rows for block in blocks)
        texts, plan = [block.output for block in blocks], run_plan(settings.options)
        if size == len(texts):
            run = run_of(texts, plan)
        else:
            run = run_of_array(b"[%b]" % b",".join(texts), size, plan)
        sources = [(block.data, block.rows) for block in blocks]

        @cache
        def raw_rows() -> list[bytes]:
            return [row for source in sources for row in _raw_rows(*source, dialect, settings)]

        return Batch.of(run, self.partition, row_trails(first, size), lambda at: raw_rows()[at])


def _raw_rows(data: bytes, count: int, dialect: Dialect, settings: ReadSettings) -> list[bytes]:
    if len(lines := data.splitlines()) == count:
        return lines
    cursor = Lines([data].__iter__, START, "utf-8", len(data))
    rows = RowReader(cursor, dialect.delimiter, settings.quoting)
    return [row.data.rstrip(b"\r\n") for row in rows]


def _needed(columns: dict[Keys, Column], settings: ReadSettings) -> dict[Keys, Column]:
    if settings.needed is None or () in settings.needed:
        return columns
    first_keys = {keys[0] for keys in settings.needed}
    return {keys: column for keys, column in columns.items() if keys[0] in first_keys}


def _grouped(body: Iterator[Block | Row], batch_size: int) -> Iterator[list[Block] | Row]:
    """Gather neighbouring blocks, up to a bad row or the size of a batch."""
    blocks: list[Block] = []
    size = 0
    try:
        for found in body:
            if isinstance(found, Block):
                blocks.append(found)
                size += max(len(found.output), len(found.data))
            if blocks and (size >= batch_size or isinstance(found, Row)):
                yield blocks
                blocks, size = [], 0
            if isinstance(found, Row):
                yield found
    except JsonError:
        # The rows before a cut in compressed data are still good.
        yield from [blocks] if blocks else []
        raise
    yield from [blocks] if blocks else []


READER = CsvReader
