"""`Batch`: neighbouring rows as JSON text, and where each of them came from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from jsonvalue.errors import JsonError
from jsonvalue.io.files import Snapshot
from jsonvalue.io.names import Format
from jsonvalue.path import Key
from jsonvalue.reading.batches import RawText, Trails

if TYPE_CHECKING:
    from jsonvalue.formats.runs import Run

# A path within a row or a record.
Steps: TypeAlias = tuple[Key, ...]


class Partition(NamedTuple):
    """A whole input, or a part of a file that can be read by itself."""

    # A StoredFile, a RecordedStream, a `pyarrow.RecordBatchReader`, or the caller's own source.
    source: Any
    format: Format
    # The input's path, its URL without secrets, `archive.zip/member`, or "input 2".
    name: str = ""
    # That of the whole input in bytes, if it is known.
    size: int | None = None
    # The part has the records that start between these offsets.
    span: tuple[int, int] | None = None
    # What `FormatReader.share` found in all the inputs, such as the types of CSV columns.
    context: Any = None
    # The members that its `key=value` folders give to each record: their keys, and their text.
    folder_columns: tuple[tuple[str, bytes], ...] = ()
    # The class and the offset of an error at which reading ends quietly, in a file known to be bad.
    stops_at: tuple[type[JsonError], int | None] | None = None
    # The file's version when the job began.
    snapshot: Snapshot | None = None


class Records(NamedTuple):
    """Records as a reader gave them, before any operation."""

    run: Run
    # Each record's partition.
    partitions: Sequence[Partition]
    # Yields each record's path in its input.
    trails: Trails
    # Gives a record as its input spelled it, for the file of rejects.
    raw: RawText
    # From Parquet or Arrow: a `pyarrow.RecordBatch` of the columns in `ReadSettings.carried`.
    table: Any = None


class Origins(NamedTuple):
    """Which record each row was made from."""

    records: Records
    # For each row, the place of its record. They never descend.
    places: Sequence[int]
    # For each path that was exploded, the place of each row's element, if it has one.
    elements: tuple[Sequence[int | None], ...] = ()

    def take(self, rows: Sequence[int]) -> Origins:
        places, *elements = ([each[row] for row in rows] for each in (self.places, *self.elements))
        return Origins(self.records, places, tuple(elements))  # type: ignore[arg-type]


class Batch(NamedTuple):
    """What readers give, operations change and writers take. No empty one is passed on."""

    run: Run
    origins: Origins

    @classmethod
    def of(
        cls,
        run: Run,
        partition: Partition,
        trails: Trails,
        raw: RawText | None = None,
        table: Any = None,
    ) -> Batch:
        """Make a reader's batch. Without `raw`, the run has the input's own text."""
        records = Records(run, [partition] * len(run), trails, raw or run.text, table)
        return cls(run, Origins(records, range(len(run))))

    def take(self, rows: Sequence[int]) -> Batch:
        """Keep the rows at these places, which ascend."""
        if len(rows) == len(self.run):
            return self
        return Batch(self.run.take(tuple(rows)), self.origins.take(rows))


class RejectedRow(NamedTuple):
    """A row that cannot be written. The runner finds its record, and sets the error's path."""

    row: int
    # Where in the row the fault is.
    steps: Steps
    error: JsonError
