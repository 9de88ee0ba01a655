"""Reading records one by one: from a source, or from chunks that the caller pushes."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar, cast, overload

from jsonvalue.errors import JsonError
from jsonvalue.io.sources import OnProgress, Source, SourceReader, StreamInfo
from jsonvalue.options import ReaderOptions
from jsonvalue.path import JsonPath
from jsonvalue.reading.batches import Batch, OnError
from jsonvalue.reading.plan import read_plan
from jsonvalue.reading.record_push import RecordPushReader, TopLevel
from jsonvalue.reading.sinks import TreeSink
from jsonvalue.value.nodes import Json, read_node, wrap

T = TypeVar("T")
Expand = Callable[[Batch], Iterable[T]]


class Batches:
    """A source's records in batches. It can be iterated once."""

    def __init__(
        self,
        source: Source,
        at: JsonPath | None = None,
        options: ReaderOptions | None = None,
        *,
        on_error: OnError | None = None,
        keep_raw: bool = False,
        entries: bool = False,
        plain: bool = False,
        lazy: bool = False,
        null_is_empty: bool = False,
        on_progress: OnProgress | None = None,
    ) -> None:
        plan = read_plan(options, plain)
        chunks = SourceReader(source, plan.options, on_progress=on_progress)
        self.reader = RecordPushReader(
            TreeSink(plan, lazy),
            chunks.info(),
            at,
            entries=entries,
            on_error=on_error,
            keep_raw=keep_raw,
            null_is_empty=null_is_empty,
        )
        self._batches: Generator[Batch, None, None] = self.reader.read_source(chunks)

    def __iter__(self) -> Iterator[Batch]:
        return self._batches

    @property
    def top_level(self) -> TopLevel:
        return self.reader.top_level

    def close(self) -> None:
        self._batches.close()


def envelope_of(reader: RecordPushReader) -> Json:
    return wrap(reader.selector.envelope.snapshot())


# A subclass of chain, because its __next__ costs a tiny record no Python frame.
class Records(chain, Generic[T]):  # type: ignore[type-arg]
    """An iterator of records. It closes a file that it opened at the end, or on `close`."""

    _batches: Batches
    # If a second thread calls `next`, it gets an error, and chain drops this iterator while the
    # first thread is using it. Without a reference of our own, that would crash.
    _runs: Iterator[Iterable[T]]

    if TYPE_CHECKING:

        def __next__(self) -> T: ...

    @property
    def envelope(self) -> Json:
        """The document without its records, as far as it has been read."""
        return envelope_of(self._batches.reader)

    def close(self) -> None:
        """Stop reading the source."""
        self._batches.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def records_of(
    batches: Batches, expand: Expand[T], kind: type[Records[Any]] = Records
) -> Records[T]:
    runs = map(expand, batches)
    records = cast(Records[T], kind.from_iterable(runs))
    records._batches, records._runs = batches, runs
    return records


def as_nodes(batch: Batch) -> Iterator[Json]:
    return map(read_node, batch.values, batch.trails())


as_plain: Expand[Any] = attrgetter("values")


@overload
def iter_records(
    source: Source,
    at: JsonPath | None = None,
    options: ReaderOptions | None = None,
    *,
    plain: Literal[False] = False,
    on_error: OnError | None = None,
) -> Records[Json]: ...
@overload
def iter_records(
    source: Source,
    at: JsonPath | None = None,
    options: ReaderOptions | None = None,
    *,
    plain: bool,
    on_error: OnError | None = None,
) -> Records[Any]: ...
def iter_records(
    source: Source,
    at: JsonPath | None = None,
    options: ReaderOptions | None = None,
    *,
    plain: bool = False,
    on_error: OnError | None = None,
) -> Records[Any]:
    """Yield the records at a path, in constant memory. `plain` yields dicts and lists.

    `on_error(error, raw_bytes)` is called for each broken line of JSON Lines, and reading goes on.
    """
    batches = Batches(source, at, options, on_error=on_error, plain=plain, lazy=not plain)
    return records_of(batches, as_plain if plain else as_nodes)


@overload
def iter_entries(
    source: Source,
    at: JsonPath | None = None,
    options: ReaderOptions | None = None,
    *,
    plain: Literal[False] = False,
) -> Records[tuple[str, Json]]: ...
@overload
def iter_entries(
    source: Source, at: JsonPath | None = None, options: ReaderOptions | None = None, *, plain: bool
) -> Records[tuple[str, Any]]: ...
def iter_entries(
    source: Source,
    at: JsonPath | None = None,
    options: ReaderOptions | None = None,
    *,
    plain: bool = False,
) -> Records[tuple[str, Any]]:
    """Yield the (key, value) pairs of the object at a path, in constant memory.

    Of server-sent events, with no path, it yields the name and the data of each.
    """

    def as_entries(batch: Batch) -> Iterator[tuple[str, Any]]:
        keys = [cast(Any, trail)[1] for trail in batch.trails()]
        return zip(keys, as_plain(batch) if plain else as_nodes(batch), strict=True)

    batches = Batches(source, at, options, entries=True, plain=plain, lazy=not plain)
    return records_of(batches, as_entries)


class RecordReader:
    """Reads records from chunks that the caller pushes.

    A chunk with an error in it returns the records before it, and the next call raises the error.
    """

    def __init__(
        self,
        at: JsonPath | None = None,
        options: ReaderOptions | None = None,
        *,
        plain: bool = False,
        on_error: OnError | None = None,
    ) -> None:
        plan = read_plan(options, plain)
        sink, stream = TreeSink(plan, lazy=not plain), StreamInfo(plan.options.encoding)
        self._reader = RecordPushReader(sink, stream, at, on_error=on_error)
        self._expand = as_plain if plain else as_nodes
        self._failure: BaseException | None = None
        self._closed = False

    @property
    def envelope(self) -> Json:
        """The document without its records, as far as it has been read."""
        return envelope_of(self._reader)

    def feed(self, chunk: bytes | bytearray | memoryview | str) -> list[Any]:
        """Return the records that this chunk completes."""
        if self._closed and not self._failure:
            raise ValueError("the reader is closed")
        return self._collect(cast(bytes, chunk), final=False)

    def close(self) -> list[Any]:
        """Say that the input has ended, and return the last records. Raise if it ended early."""
        was_closed, self._closed = self._closed, True
        return [] if was_closed and not self._failure else self._collect(b"", final=True)

    def _collect(self, chunk: bytes, final: bool) -> list[Any]:
        records: list[Any] = []
        if self._failure is None:
            try:
                for batch in self._reader.feed(chunk, final):
                    records += self._expand(batch)
            except JsonError as error:
                self._failure = error
            except BaseException as error:
                # Some of this chunk is lost, as when on_error raises, so reading cannot go on.
                self._failure = error
                raise
        if self._failure is not None and (final or not records):
            raise self._failure
        return records
