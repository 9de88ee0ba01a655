"""What every format's reader and writer do."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

from jsonvalue.errors import JsonError
from jsonvalue.formats.settings import Format, ReadSettings, WriteSettings
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.destinations import ByteSink, Destination, open_destination
from jsonvalue.io.encoding import choose_codec
from jsonvalue.io.files import LocalFile, StoredFile
from jsonvalue.io.recording import RecordedStream
from jsonvalue.io.sources import OnProgress, Source
from jsonvalue.reading.batches import Batch, IndexedBatch, OnError
from jsonvalue.reading.record_push import TopLevel
from jsonvalue.reading.selection import PathProgress

if TYPE_CHECKING:
    from jsonvalue.schema.infer.evidence import ColumnStats
    from jsonvalue.schema.model import Schema

_HEAD_SIZE = 64 * 1024

AnyBatch = TypeVar("AnyBatch", bound=Batch | IndexedBatch)


class Partition(NamedTuple):
    """A whole input, or a part of a file that can be read by itself."""

    source: Source | StoredFile | RecordedStream
    format: Format
    # Whether the format was told from the name, so that the content may overrule it.
    by_name: bool = True
    # The part has the records that start between these offsets. It numbers them from zero.
    span: tuple[int, int] | None = None
    # What the reader learnt from the whole file when it split it, such as the columns' types.
    context: Any = None
    # The members that its `key=value` folders give to each record.
    folder_columns: tuple[tuple[str, Any], ...] = ()
    # The class and the offset of an error at which reading ends quietly, in a file known to be bad.
    stops_at: tuple[type[JsonError], int | None] | None = None
    # The input's path, its URL without secrets, `archive.zip/member`, or "input 2".
    name: str = ""


@dataclass
class ReadSummary:
    """What reading a partition found out."""

    # Records read, whether or not they were rejected afterwards.
    count: int = 0
    top_level: TopLevel = "values"
    # Whether the records are known, so far, to be a sequence and not one lone value.
    is_sequence: bool = True
    # Whether the records are the elements of an array, at `at` or at the top level.
    met_array: bool = False
    # For a span: how far `at` matched in it. Only the whole file can show that it matches nothing.
    path_progress: PathProgress | None = None
    note: str | None = None
    # From reshaping: how many records gave rows, and the paths of the hints that met a value.
    kept: int = 0
    hints_met: frozenset[str] = frozenset()


class FormatReader(ABC):
    """Reads one partition, once."""

    # Whether its source must be a local file, because it seeks or reads twice.
    needs_file: ClassVar[bool] = True
    # Whether `split` reads the whole file.
    splits_by_reading: ClassVar[bool] = False
    # Whether a span's errors count lines from the start of the span, and not of the file.
    restarts_line_numbers: ClassVar[bool] = False

    def __init__(
        self,
        partition: Partition,
        settings: ReadSettings,
        on_error: OnError | None = None,
        on_progress: OnProgress = lambda position: None,
    ) -> None:
        self.partition = partition
        self.settings = settings
        # With a handler, the CSV reader gives the rows before a bad one.
        is_bad_table = partition.stops_at is not None and self.needs_file
        self.on_error = on_error or (raise_error if is_bad_table else None)
        self.on_progress = on_progress
        self.summary = ReadSummary()

    @abstractmethod
    def _batches(self, keep_raw: bool, keep_spelling: bool) -> Iterator[Batch]:
        """Yield the partition's records, and pass bad ones to `reject`."""

    def _indexed_batches(
        self, keep_raw: bool, keep_spelling: bool
    ) -> Iterator[Batch | IndexedBatch]:
        return self._batches(keep_raw, keep_spelling)

    def batches(self, keep_raw: bool = False, keep_spelling: bool = False) -> Iterator[Batch]:
        """Yield the records as trees. With `keep_raw`, each batch can give their source text.

        `keep_spelling` is for writers of text. JSON batches then have their source text, and CSV
        batches have a Decimal wherever a float would be written differently.
        """
        return self.counted(self._batches(keep_raw or keep_spelling, keep_spelling))

    def counted(self, batches: Iterator[AnyBatch]) -> Iterator[AnyBatch]:
        self.summary.count = 0
        with self._ending_at_known_error():
            for batch in batches:
                self.summary.count += len(batch.values if isinstance(batch, Batch) else batch.run)
                yield batch

    @contextmanager
    def _ending_at_known_error(self) -> Iterator[None]:
        try:
            yield
        except JsonError as error:
            if (type(error), error.offset) != self.partition.stops_at:
                raise

    def indexed_batches(
        self, keep_raw: bool = False, keep_spelling: bool = False
    ) -> Iterator[Batch | IndexedBatch]:
        """Like `batches`, but records that the accelerator has indexed are left in the index."""
        return self.counted(self._indexed_batches(keep_raw or keep_spelling, keep_spelling))

    def split(self, size: int) -> list[Partition]:
        """Cut a whole input into parts of about `size` bytes, or return it as it is."""
        return [self.partition]

    def lone_json_source(self) -> Source | None:
        """Return the source, if the partition is all of it and may be one JSON document."""
        partition = self.partition
        if partition.format != "json" or partition.span or partition.stops_at:
            return None
        if isinstance(partition.source, RecordedStream):
            return None
        return self._whole_source()

    def _whole_source(self) -> Source:
        source = self.partition.source
        if isinstance(source, LocalFile):
            return source.path
        assert not isinstance(source, RecordedStream)
        size = self.settings.options.buffer_size
        return source.chunks(size) if isinstance(source, StoredFile) else source

    def reject(self, error: JsonError, raw: bytes) -> None:
        """Skip a bad record, or raise its error if there is no `on_error`."""
        if self.on_error is None:
            raise error
        self.on_error(error, raw)

    @property
    def path(self) -> str:
        """The local file that holds the partition. It may be compressed."""
        assert isinstance(self.partition.source, LocalFile)
        return self.partition.source.path

    def _plain_head(self) -> bytes:
        """Return the start of the input, or nothing unless it is a file of uncompressed UTF-8."""
        if not isinstance(source := self.partition.source, StoredFile):
            return b""
        with source.open() as file:
            head = file.read(_HEAD_SIZE)
        codec, _ = choose_codec(head, self.settings.options.encoding)
        return head if codec == "utf-8" and not is_compressed(head) else b""


class RecordType(NamedTuple):
    """The type of one record, from which a table gets its columns."""

    schema: Schema
    # What the records, or a provider's samples, showed beyond their type.
    stats: ColumnStats | None
    # Whether both come from all of the records, and not from samples or a JSON Schema.
    is_complete: bool
    # The `ArrowLayout` of a table that was given as the sample.
    layout: Any = None


class Written(NamedTuple):
    records: int
    # CSV cells that were given an apostrophe, so that a spreadsheet does not run them.
    guarded: int = 0


class FormatWriter(ABC):
    """Writes one output, in two steps: `encode` each partition, and `write` the results in order.

    `encode` may run in a worker process, so the writer and the results must pickle.
    """

    # Whether it needs the type of the records before it can write any.
    is_table: ClassVar[bool] = True

    def __init__(
        self, settings: WriteSettings, reading: ReadSettings, record_type: RecordType | None
    ) -> None:
        self.settings = settings
        self.notes: list[str] = []

    @staticmethod
    def open(out: Destination, settings: WriteSettings) -> AbstractContextManager[ByteSink]:
        return open_destination(out)

    @abstractmethod
    def encode(self, reader: FormatReader) -> Iterable[Any]:
        """Yield a partition's records, in pieces that `write` takes."""

    @abstractmethod
    def write(self, encoded: Iterable[Any], sink: ByteSink, out: Destination) -> Written:
        """`sink` is `out`, opened. The name of `out` may choose among variants of the format."""


def raise_error(error: JsonError, raw: bytes) -> None:
    raise error


def renumbered(path: str, records_before: int) -> str:
    """Turn a path that counts records from a span's start into one that counts from the file's."""
    return re.sub(r"^\$\[(\d+)\]", lambda index: f"$[{int(index[1]) + records_before}]", path)
