"""What every format's reader and writer do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from jsonvalue.formats.batch import Batch, RejectedRow
from jsonvalue.formats.settings import Format, ReadSettings, WriteSettings
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.destinations import ByteSink, Destination, open_destination
from jsonvalue.io.encoding import choose_codec
from jsonvalue.io.files import LocalFile, StoredFile
from jsonvalue.io.sources import OnProgress
from jsonvalue.reading.batches import Reject
from jsonvalue.reading.record_push import TopLevel
from jsonvalue.reading.selection import PathProgress

if TYPE_CHECKING:
    from jsonvalue.errors import JsonError
    from jsonvalue.io.files import Snapshot
    from jsonvalue.schema.infer.evidence import ColumnStats
    from jsonvalue.schema.model import Schema

_HEAD_SIZE = 64 * 1024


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


@dataclass
class ReadSummary:
    """What reading a partition found out."""

    top_level: TopLevel = "values"
    # Whether the records are known, so far, to be a sequence and not one lone value.
    is_sequence: bool = True
    # Whether the records are the elements of an array, at `at` or at the top level.
    met_array: bool = False
    # For a span: how far `at` matched in it. Only the whole file can show that it matches nothing.
    path_progress: PathProgress | None = None
    notes: list[str] = field(default_factory=list)


class FormatReader(ABC):
    """Reads one partition, once."""

    # Whether it needs a local file and a `survey` of it, as a table does.
    is_table: ClassVar[bool] = True

    def __init__(
        self,
        partition: Partition,
        settings: ReadSettings,
        on_progress: OnProgress = lambda position: None,
    ) -> None:
        self.partition = partition
        self.settings = settings
        self.on_progress = on_progress
        self.summary = ReadSummary()

    @abstractmethod
    def batches(self) -> Iterator[Batch | Reject]:
        """Yield the partition's records, and in their places those that cannot be read."""

    def survey(self) -> Any:
        """Return what must be known of a whole table before its records. It must pickle."""
        return None

    @classmethod
    def share(cls, surveys: Sequence[Any], settings: ReadSettings) -> list[Any]:
        """Return each input's `context`, from the surveys of all the inputs of this class."""
        return list(surveys)

    def split(self, size: int) -> list[Partition]:
        """Cut a whole input into parts of about `size` bytes, or return it as it is."""
        return [self.partition]

    def column_paths(self) -> list[tuple[str, ...]]:
        """Return the columns that a table has even without any rows."""
        return []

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
    """The type of one record or row, from which a table gets its columns."""

    schema: Schema
    # What the records, or a provider's samples, showed beyond their type.
    stats: ColumnStats | None
    # Whether both come from all of the records, and not from samples or a JSON Schema.
    is_complete: bool
    # The `pyarrow.Schema` that they come from, before any operation, if there is one.
    table: Any = None
    # The columns that are not in the rows' JSON, each with its name in `Records.table`.
    carried: Mapping[str, str] | Literal["all"] = {}


class Encoded(NamedTuple):
    # All the rows that were not rejected, in a form that `write` takes. None if there are none.
    output: Any
    rejected: Sequence[RejectedRow] = ()


class FormatWriter(ABC):
    """Writes one output, in two steps: `encode` each batch, and `write` the results in order.

    `encode` keeps no rows between calls. It may run in a worker process, so the writer and the
    results must pickle.
    """

    # Whether it needs the type of the rows before it can write any.
    is_table: ClassVar[bool] = True
    # The size of batch that suits it, in bytes.
    batch_size: ClassVar[int] = 64 * 1024

    # Whether `encode` rejects every row that is not of a given type, so that nothing else need.
    checks_types = False
    # Whether it rejects every row for which inference would have chosen other columns. If so, the
    # columns can be guessed from the first rows.
    checks_guess = False

    def __init__(self, settings: WriteSettings, row_type: RecordType | None) -> None:
        self.settings = settings
        self.notes: list[str] = []

    @staticmethod
    def open(out: Destination, settings: WriteSettings) -> AbstractContextManager[ByteSink]:
        return open_destination(out)

    @abstractmethod
    def encode(self, batch: Batch) -> Encoded: ...

    @abstractmethod
    def write(self, outputs: Iterable[Any], sink: ByteSink, out: Destination) -> int:
        """Return how many CSV cells were guarded, so that a spreadsheet does not run them.

        `sink` is `out`, opened. The name of `out` may choose among variants of the format.
        """
