"""Dividing inputs into tasks for workers, and numbering a span's errors as in its whole file."""

from __future__ import annotations

import re
from collections.abc import Sequence

from jsonvalue.errors import JsonError
from jsonvalue.formats.base import Partition
from jsonvalue.formats.registry import reader_class
from jsonvalue.formats.settings import CSV_FORMATS, JSON_FORMATS
from jsonvalue.io.files import StoredFile
from jsonvalue.io.names import COMPRESSION_SUFFIXES
from jsonvalue.pipeline.inputs import name_input
from jsonvalue.pipeline.task import Job, Tally
from jsonvalue.reading.selection import PathProgress

Tasks = Sequence[Sequence[Partition]]

# About how much input a worker takes at a time.
TASK_SIZE = 2 * 1024 * 1024
# About how much larger a compressed file is once unpacked, and what opening any file is worth.
_COMPRESSION_RATIO = 5
_FILE_COST = 2048


def split_inputs(
    job: Job,
    inputs: Sequence[Partition],
    size: int | None,
    may_split: bool,
    *,
    packs: bool = True,
    on_cluster: bool = False,
) -> Tasks:
    """Cut large files into spans, and pack small ones together, at about `size` bytes."""
    if job.limit is not None:
        return [inputs]
    tasks: list[list[Partition]] = []
    room = -1
    for whole in inputs:
        # A cluster's block size is the user's, and counts only bytes.
        parts, weight = [whole], weight_of(whole) - _FILE_COST * on_cluster
        if size and may_split and (whole.size or 0) > size and _can_split(whole, on_cluster):
            parts = reader_class(whole.format)(whole, job.reading).split(size)
        if packs and not parts[0].span and weight <= room:
            tasks[-1].append(whole)
            room -= weight
        else:
            tasks += ([part] for part in parts)
            room = size - weight if size and not parts[0].span else -1
    return tasks


def as_it_stands(job: Job, whole: Partition) -> Partition:
    """Leave out the lines that are added to a large file meanwhile, as workers do."""
    size = whole.size or 0
    if whole.format in JSON_FORMATS and size > TASK_SIZE and _can_split(whole, False):
        (whole,) = reader_class(whole.format)(whole, job.reading).split(size)
    return whole


def _can_split(whole: Partition, on_cluster: bool) -> bool:
    if whole.stops_at or not isinstance(whole.source, StoredFile):
        return False
    return whole.source.is_cheap or (on_cluster and whole.format in JSON_FORMATS)


class SpanPosition:
    """How far a JSON Lines file has been read, to turn a span's numbering into the file's."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._span: Partition | None = None
        self._restart()

    def _restart(self) -> None:
        # How many records came before the current span.
        self.records = 0
        self._path_progress: PathProgress | None = None
        self._offset = self._line_feeds = 0

    def move_to(self, partition: Partition) -> None:
        if not (partition.span and partition.span[0]):
            self.finish()
            self._restart()
        self._span = partition if partition.span and partition.format not in CSV_FORMATS else None

    def advance(self, tally: Tally) -> None:
        self.records += tally.read
        progress = tally.summary.path_progress
        if self._path_progress and progress:
            self._path_progress.merge(progress)
        self._path_progress = self._path_progress or progress

    def finish(self) -> None:
        """Raise if `at` matched nothing in any span."""
        try:
            if self._path_progress:
                self._path_progress.finish()
        except JsonError as error:
            name_input(error, self._span.name if self._span and self._job.names_inputs else "")
            raise

    def renumbered(self, path: str) -> str:
        """A worker cannot know how many records came before its span, and numbers them from 0."""
        if not self._span or self._job.reading.at is not None:
            return path
        return re.sub(r"^\$\[(\d+)\]", lambda index: f"$[{int(index[1]) + self.records}]", path)

    def corrected(self, error: JsonError) -> JsonError:
        start = self._span.span[0] if self._span and self._span.span else 0
        if self._span and start and error.line is not None:
            # Counted only now: a clean file never needs it. The span's first line follows the
            # first line feed from the byte before the span on.
            chunks = self._span.source.read_range(self._offset, start - 1, 1024 * 1024)
            self._line_feeds += sum(chunk.count(b"\n") for chunk in chunks)
            self._offset = start - 1
            error.line += self._line_feeds + 1
        else:
            error.path = self.renumbered(error.path)
        return error


def weight_of(whole: Partition) -> int:
    """Return about how many bytes of plain text take as long to read."""
    is_compressed = whole.name.lower().endswith(COMPRESSION_SUFFIXES)
    return (whole.size or 0) * (_COMPRESSION_RATIO if is_compressed else 1) + _FILE_COST
