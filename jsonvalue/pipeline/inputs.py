"""The inputs of a job: copying those that cannot be read twice, and locating errors in them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from jsonvalue.errors import JsonError
from jsonvalue.formats.base import FormatReader, Partition, ReadSummary, renumbered
from jsonvalue.formats.settings import Format
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.encoding import BYTE_ORDER_MARK, choose_codec, is_utf8
from jsonvalue.io.files import LocalFile, Snapshot, StoredFile, temporary_path
from jsonvalue.io.raw_errors import Position, TransportError
from jsonvalue.io.recording import RecordedStream
from jsonvalue.io.sources import Source, SourceReader
from jsonvalue.options import ReaderOptions
from jsonvalue.reading.buffer import position_after
from jsonvalue.reading.selection import PathProgress

# Up to this far past the limit, a row is left to the CSV reader, whose error says more.
_LEEWAY = 1024 * 1024
_CHUNK_SIZE = 1024 * 1024

T = TypeVar("T")


@dataclass(eq=False)
class Input:
    whole: Partition
    # In bytes, if that is known.
    size: int | None
    # Its name in messages, where there are several inputs.
    label: str | None = None
    # Why it cannot be read, as for the rest of a cut archive.
    failure: JsonError | None = None
    # These two are set when it is first read.
    snapshot: Snapshot | None = None
    partitions: list[Partition] | None = None

    @property
    def name(self) -> str:
        return self.whole.name


class Inputs(NamedTuple):
    """What `finding.find_inputs` found."""

    items: list[Input]
    # A folder or an archive counts as several, even if it holds one file.
    are_several: bool
    notes: list[str]
    # It removes what was downloaded or unpacked.
    cleanup: ExitStack

    @property
    def formats(self) -> list[Format]:
        return [input_.whole.format for input_ in self.items]


class InputPosition:
    """How far one input has been read, to turn a span's own numbering into the file's."""

    def __init__(self, label: str | None, records: int = 0) -> None:
        self.label = label
        # How many records came before the current partition.
        self.records = records
        self._path_progress: PathProgress | None = None
        self._offset = self._line_feeds = 0
        self._corrected: JsonError | None = None

    def advance(self, summary: ReadSummary) -> None:
        self.records += summary.count
        if self._path_progress and summary.path_progress:
            self._path_progress.merge(summary.path_progress)
        self._path_progress = self._path_progress or summary.path_progress

    def finish(self) -> None:
        """Raise if `at` matched nothing in any span."""
        try:
            if self._path_progress:
                self._path_progress.finish()
        except JsonError as error:
            self.add_label(error)
            raise

    def correct(self, error: JsonError, reader: FormatReader) -> None:
        # A callback may raise the very error that it was given.
        if error is self._corrected:
            return
        self._corrected = error
        self.add_label(error)
        source, span = reader.partition.source, reader.partition.span
        if not (span and span[0] and isinstance(source, StoredFile)):
            return
        if reader.restarts_line_numbers and error.line is not None:
            # Counted only now: a clean file never needs it. The span's first line follows the
            # first line feed from the byte before the span on.
            chunks = source.read_range(self._offset, span[0] - 1, 1024 * 1024)
            self._line_feeds += sum(chunk.count(b"\n") for chunk in chunks)
            self._offset = span[0] - 1
            error.line += self._line_feeds + 1
        elif reader.settings.at is None:
            error.path = renumbered(error.path, self.records)

    def add_label(self, error: JsonError) -> None:
        if self.label and not error.reason.startswith(f"{self.label} "):
            error.reason = f"{self.label}: {error.reason}"


def stored_chunks(source: Source | StoredFile, options: ReaderOptions) -> Iterator[bytes]:
    if isinstance(source, StoredFile):
        yield from source.chunks(_CHUNK_SIZE)
    else:
        with spooled(source, options) as (path, _):
            yield from LocalFile(path).chunks(_CHUNK_SIZE)


def on_local_file(work: Callable[[FormatReader], Iterable[T]], reader: FormatReader) -> Iterator[T]:
    """Run `work`, on a copy if the reader needs a local file. It goes before the next is made."""
    partition = reader.partition
    if not reader.needs_file or isinstance(partition.source, LocalFile):
        yield from work(reader)
        return
    assert not isinstance(partition.source, RecordedStream)
    with spooled(partition.source, reader.settings.options) as (path, _):
        reader.partition = partition._replace(source=LocalFile(path))
        yield from work(reader)


@contextmanager
def spooled(
    source: Source | StoredFile, options: ReaderOptions, limit_rows: bool = False
) -> Iterator[tuple[str, bool]]:
    """Give the path of a file that holds the source as it is stored; text becomes UTF-8.

    With it comes whether a server called the source JSON Lines.
    `limit_rows` refuses a line of CSV that is too large without waiting for its end.
    """
    names_codec = options.encoding is not None and not is_utf8(options.encoding)
    source = source.chunks(_CHUNK_SIZE) if isinstance(source, StoredFile) else source
    original = SourceReader(source, options, as_text=True)
    with temporary_path() as path:
        end, line_start = Position(0, 1, 1), 0
        with open(path, "wb") as copy, original.opened() as chunks:
            try:
                for chunk in chunks:
                    data = chunk.encode(errors="surrogatepass") if isinstance(chunk, str) else chunk
                    if names_codec and isinstance(chunk, str) and not end.offset:
                        # The mark keeps text from being decoded a second time.
                        data = data and BYTE_ORDER_MARK + data.removeprefix(BYTE_ORDER_MARK)
                    copy.write(data)
                    if not end.offset and data:
                        limit_rows = limit_rows and not names_codec and _is_plain(bytes(data[:16]))
                    if limit_rows and (last := max(map(bytes(data).rfind, b"\r\n"))) >= 0:
                        line_start = end.offset + last + 1
                    end = position_after(end, data)
                    if limit_rows and end.offset - line_start > options.max_record_bytes + _LEEWAY:
                        from jsonvalue.formats.csv.line_reader import row_too_large

                        error = row_too_large(options.max_record_bytes, 0)
                        raise error.located(Position(line_start, end.line, 1), "$")
            except TransportError as interruption:
                raise interruption.located(end, "$") from None
        yield path, original.served_as_lines


def _is_plain(head: bytes) -> bool:
    return not is_compressed(head) and choose_codec(head, None)[0] == "utf-8"
