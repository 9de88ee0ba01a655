"""A task: some neighbouring partitions, taken batch by batch from their reader to a writer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from jsonvalue.errors import JsonError
from jsonvalue.formats.base import Encoded, FormatReader, Partition, ReadSummary
from jsonvalue.formats.batch import Batch, Records, Steps
from jsonvalue.formats.registry import reader_class
from jsonvalue.formats.runs import run_plan
from jsonvalue.formats.settings import JSON_FORMATS, ReadSettings
from jsonvalue.io.files import LocalFile, StoredFile
from jsonvalue.path import Trail, format_trail
from jsonvalue.pipeline.inputs import name_input, spooled
from jsonvalue.pipeline.joining import Joined, join_small_batches
from jsonvalue.pipeline.reshaping.operations import Context, Element, Explode, Operation
from jsonvalue.reading.batches import OnError, Reject

T = TypeVar("T")
Encode = Callable[[Batch], Encoded]
Read = Callable[[Any], Iterator[Any]]


@dataclass(frozen=True)
class Job:
    """What is done to any partition. It pickles, so that workers and Dask run the same job."""

    reading: ReadSettings
    operations: tuple[Operation, ...] = ()
    # The most rows. A job with a limit runs as one task.
    limit: int | None = None
    # Whether errors name their input, since there are several.
    names_inputs: bool = False
    # Whether the inputs are read again, and so must not even grow.
    reads_twice: bool = False

    def check_unchanged(self, partition: Partition) -> None:
        if partition.snapshot:
            read_twice = self.reads_twice or partition.format not in JSON_FORMATS
            try:
                partition.snapshot.check(read_twice=read_twice, reopened=bool(partition.span))
            except JsonError as error:
                name_input(error, partition.name if self.names_inputs else "")
                raise


@dataclass
class Tally:
    """What a task, or a whole pass, counted and found."""

    # Records read; those of them that gave rows; and those rows.
    read: int = 0
    kept: int = 0
    rows: int = 0
    # These two are explained in `Context`.
    met: set[Any] = field(default_factory=set)
    dropped: Counter[str] = field(default_factory=Counter)
    notes: dict[str, None] = field(default_factory=dict)
    # What the reader of the latest partition found.
    summary: ReadSummary = field(default_factory=ReadSummary)

    def add(self, later: Tally) -> None:
        self.read += later.read
        self.kept += later.kept
        self.rows += later.rows
        self.met |= later.met
        self.dropped += later.dropped
        self.notes |= later.notes
        self.summary = later.summary


class _Fault(NamedTuple):
    error: JsonError
    # The path in the record, in which an `Element` may stand for a key.
    steps: Steps


class Task:
    def __init__(
        self,
        job: Job,
        partitions: Sequence[Partition],
        on_error: OnError,
        on_progress: Callable[[int, int], object] | None = None,
    ) -> None:
        """`on_error` is called only if the job skips bad records.

        `on_progress` is told the bytes and the records so far.
        """
        self.job, self.partitions, self.on_error = job, partitions, on_error
        self.tally = tally = Tally()
        self._on_progress, self._bytes_done = on_progress, 0
        self._skips = job.reading.skips_bad_records
        self._rows_left = job.limit
        self._explodes = any(isinstance(each, Explode) for each in job.operations)
        # The first fault of each bad record in the current batch, by the record's place.
        self._faults: dict[int, _Fault] = {}
        self._contexts = [
            Context(
                run_plan(job.reading.options), partial(self._reject, done), tally.met, tally.dropped
            )
            for done in range(len(job.operations))
        ]

    def rows(self, partitions: Sequence[Partition] | None = None) -> Generator[Batch, None, None]:
        """Yield the rows, for work that only looks at them."""
        return self.encoded(lambda batch: Encoded(batch), partitions=partitions)

    def encoded(
        self,
        encode: Encode,
        read: Read | None = None,
        partitions: Sequence[Partition] | None = None,
    ) -> Generator[Any, None, None]:
        """Yield what `encode` makes of each batch of rows. `read` is as for `items`."""
        partitions = partitions or self.partitions
        if self._rows_left == 0:
            return
        reading = self.job.reading
        # Waiting for more of a stream would hold back rows that someone may be watching for.
        may_wait = reading.batch_size > ReadSettings.batch_size and self._rows_left is None
        joins = may_wait or all(partition.size is not None for partition in partitions)
        joined_size = reading.batch_size if joins else 0
        items = (item for partition in partitions for item in self.items(partition, read))
        with closing(items):
            for joined in join_small_batches(items, reading, joined_size):
                if type(joined) is not Joined:
                    # Part of a record that is being copied.
                    self.tally.read += joined.last
                    self.tally.kept = self.tally.rows = self.tally.read
                    yield joined
                    continue
                yield from self._process(joined, encode)
                if self._rows_left == 0:
                    return

    def items(self, partition: Partition, read: Read | None = None) -> Iterator[Any]:
        """Yield a reader's batches and rejects, or what `read` gives for that reader."""
        with self.opened(partition) as reader:
            can_check = partition.snapshot and partition.source.is_cheap
            for item in read(reader) if read else reader.batches():
                # Before it is handed on, since a stream cannot take a wrong record back.
                if can_check:
                    self.job.check_unchanged(partition)
                if type(item) is Reject:
                    if not self._skips:
                        raise item.error
                    self._name_input(item.error, partition)
                yield item

    @contextmanager
    def opened(self, partition: Partition) -> Iterator[FormatReader]:
        """Give a reader. Its errors will name the input, and its notes are kept."""
        kind, settings, local = reader_class(partition.format), self.job.reading, partition
        self.tally.summary = summary = ReadSummary()
        with ExitStack() as stack:
            try:
                if kind.is_table and partition.stops_at:
                    settings = replace(settings, skips_bad_records=True)
                if kind.is_table and _needs_copy(partition.source):
                    # Copies of many remote files would fill the disk, so each is made when needed.
                    path, _ = stack.enter_context(spooled(partition.source, settings.options))
                    local = partition._replace(source=LocalFile(path))
                reader = kind(local, settings, self._show_progress)
                reader.summary = summary
                try:
                    yield reader
                except Exception:
                    # If the input has changed, that is the cause.
                    self.job.check_unchanged(partition)
                    raise
                self.job.check_unchanged(partition)
            except JsonError as error:
                if (type(error), error.offset) != partition.stops_at:
                    self._name_input(error, partition)
                    raise
            finally:
                self.tally.notes.update(dict.fromkeys(summary.notes))
        self._bytes_done += partition.size or 0
        self._show_progress(0)

    def _show_progress(self, position: int) -> None:
        if self._on_progress:
            self._on_progress(self._bytes_done + position, self.tally.read)

    def _name_input(self, error: JsonError, partition: Partition) -> None:
        if self.job.names_inputs:
            name_input(error, partition.name)

    def _process(self, joined: Joined, encode: Encode) -> Iterator[Any]:
        """Yield the output for one batch, and then report its bad records in order."""
        batch, unreadable = joined
        self._faults = {}
        faults, last = self._faults, -1
        count = len(batch.run) if batch else 0
        self.tally.read += count
        if batch:
            last = yield from self._outputs(batch, encode)
        if self._rows_left == 0:
            # What follows the last row was not asked for.
            faults = {place: fault for place, fault in faults.items() if place <= last}
            unreadable = [(place, reject) for place, reject in unreadable if place <= last]
        bad = (self._located(batch.origins.records, faults)) if batch and faults else ()
        for _, reject in sorted(chain(unreadable, bad), key=lambda each: each[0]):
            if not self._skips:
                raise reject.error
            self.on_error(*reject)

    def _outputs(self, batch: Batch, encode: Encode) -> Generator[Any, None, int]:
        """Return the place of the last record that gave rows."""
        faults, tally, last, counted = self._faults, self.tally, -1, -1
        pieces: Iterable[tuple[Batch, Encoded]] = self._encode_each(batch, encode)
        if self._skips and self._explodes:
            # A record is rejected whole, so none of its rows may go out before all have been tried.
            pieces = list(pieces)
        for piece, (output, rejected) in pieces:
            places = piece.origins.places
            last = places[-1]
            if faults:
                end = last + 1 if self._skips else min(faults)
                good = [row for row, at in enumerate(places) if at not in faults and at < end]
                if len(good) + len(rejected) != len(places):
                    output = encode(piece.take(good)).output if good else None
                places = [places[row] for row in good]
            if places:
                tally.rows += len(places)
                tally.kept += len(set(places) - {counted}) if self._explodes else len(places)
                counted = places[-1]
                yield output
            if faults and not self._skips and last >= min(faults):
                break
        return last

    def _encode_each(self, batch: Batch, encode: Encode) -> Iterator[tuple[Batch, Encoded]]:
        wanted, given = self._rows_left, list[int]()
        for whole in self._reshaped(batch, 0):
            start, end = 0, len(whole.run)
            while start < end:
                stop = min(end, start + (self._rows_left or end))
                piece, start = whole.take(range(start, stop)), stop
                encoded = encode(piece)
                for rejected in encoded.rejected:
                    self._reject(len(self.job.operations), piece, *rejected)
                if wanted is not None:
                    # The rows of a bad record do not count towards the limit.
                    given = [at for at in (*given, *piece.origins.places) if at not in self._faults]
                    self._rows_left = wanted - len(given)
                yield piece, encoded
                if self._rows_left == 0:
                    return

    def _reshaped(self, batch: Batch, done: int) -> Iterator[Batch]:
        """Apply the operations after the first `done`."""
        if done == len(self.job.operations):
            yield batch
            return
        for piece in self.job.operations[done].apply(batch, self._contexts[done]):
            if len(piece.run):
                yield from self._reshaped(piece, done + 1)

    def _reject(self, done: int, batch: Batch, row: int, steps: Steps, error: JsonError) -> None:
        """Note a fault in a row that has been through `done` operations."""
        elements = [each[row] for each in batch.origins.elements]
        for operation in reversed(self.job.operations[:done]):
            steps = operation.path_before(steps, elements)
        self._faults.setdefault(batch.origins.places[row], _Fault(error, steps))

    def _located(self, records: Records, faults: dict[int, _Fault]) -> Iterator[tuple[int, Reject]]:
        trails = list(records.trails())
        for place, (error, steps) in faults.items():
            error.path = format_trail(_trail_in_input(records, place, trails[place], steps))
            self._name_input(error, records.partitions[place])
            yield place, Reject(error, records.raw(place) if self._skips else b"")


def _needs_copy(source: object) -> bool:
    return isinstance(source, StoredFile) and not isinstance(source, LocalFile)


def _trail_in_input(records: Records, place: int, trail: Trail, steps: Steps) -> Trail:
    """Undo what only rows have: `value` around a record, and `key` and `value` for a member."""
    is_plain = "value" not in steps and Element not in map(type, steps)
    tree: Any = None if is_plain else records.run.tree(place)
    pending = list(steps)
    while pending:
        step = pending.pop(0)
        if type(step) is Element and type(tree) is dict:
            step = list(tree)[min(step, len(tree) - 1)]
            del pending[:1]
        elif step == "value" and type(tree) is not dict and (tree is not None or len(steps) == 1):
            continue
        trail = trail, int(step) if type(step) is Element else step
        try:
            tree = tree[step] if type(tree) in (dict, list) else None
        except (LookupError, TypeError):
            tree = None
    return trail


# What a pass does with each task. It and its results must pickle.
Work = Callable[[Task], Iterable[T]]


class TaskEnd(NamedTuple):
    tally: Tally
    failure: Exception | None


def run_task(
    job: Job, work: Work[Any], partitions: Sequence[Partition], save: Callable[[Any], object]
) -> None:
    """Run a task in another process, and save its results, its rejects and a `TaskEnd`."""
    task = Task(job, partitions, lambda error, raw: save(Reject(error, raw)))
    failure = None
    try:
        for result in work(task):
            save(result)
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            # A failure to save, such as a full disk, may have left half a result.
            raise
        failure = error
    save(TaskEnd(task.tally, failure))
