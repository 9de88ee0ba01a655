"""The reader that hands rows to a format's writer, or to inference."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from jsonvalue.errors import JsonError
from jsonvalue.formats.base import FormatReader
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.path import parse_path
from jsonvalue.pipeline.reshaping.picks import Steps
from jsonvalue.pipeline.reshaping.records import TracedRows
from jsonvalue.pipeline.reshaping.rows import IndexedRows
from jsonvalue.reading.batches import Batch, IndexedBatch, Trails, row_trails


class RowReader(FormatReader):
    """Its trails number the rows of each batch from zero. `reject` finds the record behind one."""

    def __init__(
        self,
        source: FormatReader,
        settings: ReadSettings,
        parts: Callable[[bool], Iterator[TracedRows]],
        reject_record: Callable[[JsonError, int, Steps], object],
        is_sequence: bool,
        own_trails: Callable[[TracedRows], Trails] | None = None,
    ) -> None:
        """`parts` is told whether to keep the spelling. Without `is_sequence`, the source says.

        `own_trails` gives rows the trails of their records, for a consumer that only reports.
        """
        super().__init__(source.partition, settings, source.on_error)
        self._source, self._parts, self._reject_record = source, parts, reject_record
        self._is_sequence, self._own_trails = is_sequence, own_trails
        # The rows that the consumer has in hand.
        self._part: TracedRows | None = None

    def _batches(self, keep_raw: bool, keep_spelling: bool) -> Iterator[Batch]:
        for batch in self._indexed_batches(keep_raw, keep_spelling):
            yield batch.part(0, len(batch.run)) if isinstance(batch, IndexedBatch) else batch

    def _indexed_batches(
        self, keep_raw: bool, keep_spelling: bool
    ) -> Iterator[Batch | IndexedBatch]:
        for part in self._parts(keep_spelling):
            rows, self._part = part.rows, part
            self._summarize()
            trails = self._own_trails(part) if self._own_trails else row_trails(0, len(rows))
            if isinstance(rows, IndexedRows):
                yield IndexedBatch(rows.run, trails)
            else:
                yield Batch(rows.trees(), trails, rows.text)
            self._part = None
        self._summarize()

    def _summarize(self) -> None:
        source, summary = self._source.summary, self.summary
        summary.is_sequence = self._is_sequence or source.is_sequence
        summary.met_array = source.met_array
        is_lone = source.top_level == "document" and self._is_sequence
        summary.top_level = "values" if is_lone else source.top_level

    def lone_json_source(self) -> None:
        return None

    def reject(self, error: JsonError, raw: bytes) -> None:
        found = self.locate(error)
        assert found
        # What the handler raises is no longer about a row.
        part, self._part = self._part, None
        self._reject_record(error, *found)
        self._part = part

    def locate(self, error: JsonError) -> tuple[int, Steps] | None:
        """For an error in a row, return its record's place and the path in that record."""
        if self._part is None or self._own_trails:
            return None
        row, steps = row_and_steps(error)
        return None if row is None else self._part.origin(row, steps)


def row_and_steps(error: JsonError) -> tuple[int | None, Steps]:
    """Split the path of an error in a batch of rows."""
    row, *steps = parse_path(error.path) or [None]
    keys = tuple(step for step in steps if isinstance(step, str | int))
    return row if isinstance(row, int) else None, keys
