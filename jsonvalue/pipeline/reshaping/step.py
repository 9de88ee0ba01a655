"""The step itself: one partition's records, through where, explode, columns and limit."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from jsonvalue.errors import JsonError
from jsonvalue.formats.base import FormatReader
from jsonvalue.formats.csv.conventions import Keys
from jsonvalue.formats.settings import JSON_FORMATS, Format, ReadSettings, ReshapeSettings
from jsonvalue.path import Trail, format_trail
from jsonvalue.pipeline.reshaping.picks import Pick, Steps, template_keeping, template_of
from jsonvalue.pipeline.reshaping.records import SourceBatch, TracedRows, read_records
from jsonvalue.pipeline.reshaping.resolver import PART_SIZE, NameResolver, as_objects
from jsonvalue.pipeline.reshaping.row_reader import RowReader, row_and_steps
from jsonvalue.pipeline.reshaping.rows import ARRAY, OBJECT, Exploded
from jsonvalue.reading.batches import Trails
from jsonvalue.reading.plan import read_plan

if TYPE_CHECKING:
    from jsonvalue.pipeline.reshaping.conversions import Conversion

T = TypeVar("T")
_Work = Callable[[FormatReader], Iterable[T]]
# It is given an error, its record's place in the batch, and the path in that record.
_Reject = Callable[[JsonError, int, Steps], object]


class ReshapeStep:
    """It is pickled for workers, so what it learns in a pass is lost unless there are none."""

    def __init__(
        self, settings: ReshapeSettings, resolver: NameResolver, to_format: Format | None
    ) -> None:
        self.settings = settings
        self.resolver = resolver
        self.has_writer = to_format is not None
        self.is_table = to_format not in (None, *JSON_FORMATS)
        # What the consumer of the rows is told. Its types and hints are those of the rows.
        self.row_settings = ReadSettings()
        self.conversions: list[Conversion] = []
        # The paths of the hints that those come from.
        self.converting_hints: set[str] = set()
        # Whether some names were not in the first records, so that the passes still look for them.
        self.is_resolving = False
        self.rows_left: int | None = settings.limit

    @property
    def stops_early(self) -> bool:
        return self.settings.limit is not None

    @property
    def needs_one_process(self) -> bool:
        return self.stops_early or self.is_resolving

    @property
    def is_done(self) -> bool:
        return self.rows_left == 0

    def around(self, work: _Work[T], is_final: bool) -> _Work[T]:
        """Start a pass."""
        self.rows_left = self.settings.limit
        return partial(_run, self, work, is_final)

    def rows_of(self, part: TracedRows) -> Iterator[TracedRows]:
        """Explode records, and pick their columns."""
        picks, stages = self.resolver.picks, self.resolver.stages
        if not picks:
            yield from self._exploded(part, 0)
            return
        if stages:
            part = self._without_unpicked(part)
        template = template_of(picks)
        for rows, origin in self._exploded(part, 0):
            rows = as_objects(rows) if self.resolver.has_value_column else rows
            self.resolver.check_meanings(rows)
            yield TracedRows(
                rows.project(template, self.is_table), partial(_unpicked, origin, picks)
            )

    def _without_unpicked(self, part: TracedRows) -> TracedRows:
        """Leave out early what each row would only carry along."""
        resolver = self.resolver
        paths = [pick.source for column in resolver.columns for pick in column.picks]
        keys = [path[0] if path else None for path in (*paths, *resolver.targets)]
        are_objects = part.rows.kinds_at(()).count(OBJECT) == len(part.rows)
        if None in keys or not are_objects:
            return part
        template = template_keeping((key,) for key in keys if type(key) is str)
        return part._replace(rows=part.rows.project(template))

    def _exploded(self, part: TracedRows, level: int) -> Iterator[TracedRows]:
        for keys in self.resolver.stages[level:]:
            level += 1
            kinds, objects_too = part.rows.kinds_at(keys), self.resolver.explodes_objects(keys)
            if ARRAY in kinds or (objects_too and OBJECT in kinds):
                for made in part.rows.explode(keys, objects_too, PART_SIZE):
                    origin = partial(_unexploded, part, keys, kinds, made)
                    yield from self._exploded(TracedRows(made.rows, origin), level)
                return
        yield part


def _unpicked(
    origin: Callable[[int, Steps], tuple[int, Steps]],
    picks: tuple[Pick, ...],
    place: int,
    steps: Steps,
) -> tuple[int, Steps]:
    for source, target in picks:
        if steps[: len(target)] == target:
            return origin(place, (*source, *steps[len(target) :]))
    return origin(place, steps)


def _unexploded(
    part: TracedRows, keys: Keys, kinds: bytes, made: Exploded, row: int, steps: Steps
) -> tuple[int, Steps]:
    place, element, rest = made.places[row], made.elements[row], steps[len(keys) :]
    if element is not None and steps[: len(keys)] == keys:
        if kinds[place] == ARRAY:
            steps = (*keys, element, *rest)
        else:
            (entry,) = made.rows.take([row]).trees()
            for key in keys:
                entry = entry[key]
            steps = (*keys, entry["key"], *rest[1:])
    return part.origin(place, steps)


def _ignore(error: JsonError, place: int, steps: Steps) -> None:
    pass


def _run(step: ReshapeStep, work: _Work[T], is_final: bool, source: FormatReader) -> Iterator[T]:
    return _PartitionRun(step, work, is_final, source).results()


class _PartitionRun:
    def __init__(
        self, step: ReshapeStep, work: _Work[T], is_final: bool, source: FormatReader
    ) -> None:
        self._step, self._work, self._source = step, work, source
        # A record is rejected whole, so none of its rows may go out before all have been tried.
        self._tries_first = bool(is_final and source.on_error and step.resolver.stages)
        self._records: SourceBatch | None = None
        self._keeps_spelling = False
        self._places_matching = None
        if step.settings.where is not None:
            from jsonvalue.pipeline.reshaping.where import compile_where

            self._places_matching = compile_where(step.settings.where).places

    def results(self) -> Iterator[T]:
        reader = self._reader(self._parts, self._reject)
        try:
            yield from self._work(reader)  # type: ignore[misc]
        except JsonError as error:
            if found := reader.locate(error):
                self._name_record(error, *found)
            raise

    def _reader(
        self,
        parts: Callable[[bool], Iterator[TracedRows]],
        reject: _Reject,
    ) -> RowReader:
        step, asked = self._step, self._step.settings
        is_sequence = bool(asked.explode) or (asked.where, asked.limit) != (None, None)
        trails = None if step.has_writer else self._record_trails
        return RowReader(self._source, step.row_settings, parts, reject, is_sequence, trails)

    def _record_trails(self, part: TracedRows) -> Trails:
        assert self._records
        of_records = self._records.trails

        def trails() -> Iterator[Trail]:
            found = list(of_records())
            return (found[part.origin(row, ())[0]] for row in range(len(part.rows)))

        return trails

    def _name_record(self, error: JsonError, place: int, steps: Steps) -> None:
        assert self._records
        error.path = format_trail(self._records.trail(place, steps))

    def _reject(self, error: JsonError, place: int, steps: Steps) -> None:
        assert self._records
        self._name_record(error, place, steps)
        self._source.summary.kept -= 1
        self._source.reject(error, self._records.raw(place) if self._source.on_error else b"")

    def _parts(self, keep_spelling: bool) -> Iterator[TracedRows]:
        step, self._keeps_spelling = self._step, keep_spelling
        if step.is_done:
            return
        with closing(read_records(self._source, step.settings, keep_spelling)) as batches:
            for self._records in batches:
                part = self._records.part
                if step.is_resolving:
                    step.resolver.observe(part.rows)
                if self._places_matching:
                    part = part.take(self._places_matching(part.rows))
                if len(part.rows):
                    yield from self._accepted(part)
                if step.is_done:
                    return

    def _accepted(self, records: TracedRows) -> Iterator[TracedRows]:
        """Yield the records' rows, and count the records that gave any."""
        step, count = self._step, len(records.rows)
        failures = self._failures(records) if self._tries_first else {}
        for place, (error, steps) in failures.items():
            self._reject(error, place, steps)
        for part in self._limited(records, _ignore if self._tries_first else self._reject):
            if step.is_done:
                last, _ = part.origin(len(part.rows) - 1, ())
                count = sum(records.origin(place, ())[0] <= last for place in range(count))
            if failures:
                rows = range(len(part.rows))
                part = part.take([row for row in rows if part.origin(row, ())[0] not in failures])
            if len(part.rows):
                yield part
        self._source.summary.kept += count

    def _limited(self, records: TracedRows, reject: _Reject) -> Iterator[TracedRows]:
        step = self._step
        for part in step.rows_of(records):
            if step.rows_left is not None:
                part = part.take(range(min(step.rows_left, len(part.rows))))
                step.rows_left -= len(part.rows)
            if step.conversions:
                part = self._converted(part, reject)
            if len(part.rows):
                yield part
            if step.is_done:
                return

    def _converted(self, part: TracedRows, reject: _Reject) -> TracedRows:
        from jsonvalue.pipeline.reshaping.conversions import convert_rows

        plan = read_plan(self._source.settings.options)
        rows, errors, met = convert_rows(
            part.rows, self._step.conversions, plan, self._keeps_spelling
        )
        self._source.summary.hints_met |= met
        for row, error in errors.items():
            reject(error, *part.origin(row, row_and_steps(error)[1]))
        return TracedRows(rows, part.origin).take(
            [row for row in range(len(rows)) if row not in errors]
        )

    def _failures(self, records: TracedRows) -> dict[int, tuple[JsonError, Steps]]:
        """Do the work on some records, only to learn which of them it rejects."""
        failures: dict[int, tuple[JsonError, Steps]] = {}
        rows_left = self._step.rows_left

        def reject(error: JsonError, place: int, steps: Steps) -> None:
            failures.setdefault(place, (error, steps))

        reader = self._reader(lambda keep_spelling: self._limited(records, reject), reject)
        deque(self._work(reader), 0)
        self._step.rows_left = rows_left
        return failures
