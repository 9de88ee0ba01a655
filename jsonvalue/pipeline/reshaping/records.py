"""A reader's records as rows, with the columns that their keys, file and folders add."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError
from jsonvalue.formats.base import FormatReader, Partition
from jsonvalue.formats.settings import JSON_FORMATS, ReshapeSettings
from jsonvalue.path import WILDCARD, Step, Trail, format_trail, parse_path, quote, trail_keys
from jsonvalue.pipeline.reshaping.picks import Steps
from jsonvalue.pipeline.reshaping.rows import (
    ABSENT,
    MISSING,
    OBJECT,
    IndexedRows,
    Rows,
    ValueRows,
    rows_of_texts,
)
from jsonvalue.pipeline.reshaping.text import plain_text
from jsonvalue.reading.batches import IndexedBatch, RawText, Trails
from jsonvalue.reading.plan import ReadPlan, read_plan
from jsonvalue.value.navigate import trail_after

# Given a row's place and a path in the row, it gives the record's place and the path in that.
SourceLookup = Callable[[int, Steps], tuple[int, Steps]]


class TracedRows(NamedTuple):
    """Rows, and how to find what each was made from in its batch."""

    rows: Rows
    origin: SourceLookup = lambda place, steps: (place, steps)

    def take(self, places: Sequence[int]) -> TracedRows:
        if len(places) == len(self.rows):
            return self
        return TracedRows(
            self.rows.take(places), lambda place, steps: self.origin(places[place], steps)
        )


class SourceBatch(NamedTuple):
    """One of a reader's batches."""

    part: TracedRows
    trails: Trails
    raw: RawText

    def trail(self, place: int, steps: Steps) -> Trail:
        return trail_after(next(islice(self.trails(), place, None)), steps)


def read_records(
    reader: FormatReader, settings: ReshapeSettings, keep_spelling: bool
) -> Generator[SourceBatch, None, None]:
    plan, is_json = read_plan(reader.settings.options), reader.partition.format in JSON_FORMATS
    adds_columns = settings.key_column is not None or settings.file_column is not None
    for batch in reader.indexed_batches(reader.on_error is not None, keep_spelling):
        if isinstance(batch, IndexedBatch):
            records = SourceBatch(TracedRows(IndexedRows(batch.run, plan)), batch.trails, batch.raw)
        elif is_json and keep_spelling:
            texts = [_as_plain_text(batch.raw(at), plan) for at in range(len(batch.values))]
            records = SourceBatch(TracedRows(rows_of_texts(texts, plan)), batch.trails, batch.raw)
        else:
            records = SourceBatch(TracedRows(ValueRows(batch.values)), batch.trails, batch.raw)
        for each in _with_added_columns(records, reader, settings) if adds_columns else [records]:
            if reader.partition.folder_columns:
                each = each._replace(part=_with_folder_columns(each.part, reader.partition))
            if len(each.part.rows):
                yield each


def _as_plain_text(text: bytes, plan: ReadPlan) -> bytes:
    options = plan.options
    is_lax = options.allow_comments or options.allow_trailing_commas
    return plain_text(text, plan) if is_lax or options.duplicate_keys == "first" else text


def _with_added_columns(
    records: SourceBatch, reader: FormatReader, settings: ReshapeSettings
) -> Iterator[SourceBatch]:
    """Each bad record is rejected after those before it have gone out, which may reach a limit."""
    part, count = records.part, len(records.part.rows)
    columns: dict[str, list[str | None]] = {}
    errors: dict[int, JsonError] = {}
    if settings.key_column is not None:
        path = parse_path(reader.settings.at or ())
        columns[settings.key_column] = keys = list(map(partial(_key_in, path), records.trails()))
        for place in (place for place, key in enumerate(keys) if key is None):
            errors[place] = JsonError(
                "the record has no key, since the path's last * matched an array's element",
                format_trail(records.trail(place, ())),
                hint=Advice(Option("key_column"), " is for an object keyed by id"),
            )
    if settings.file_column is not None:
        columns[settings.file_column] = [reader.partition.name] * count
    are_objects = part.rows.kinds_at(())
    for name in columns:
        kinds = part.rows.kinds_at((name,))
        if kinds.count(ABSENT) < count or name == "value":
            option = Option("key_column" if name == settings.key_column else "file_column")
            for place, kind in enumerate(kinds):
                if kind != ABSENT or (name == "value" and are_objects[place] != OBJECT):
                    errors[place] = JsonError(
                        f"the record already has the column {quote(name, 40)}",
                        format_trail(records.trail(place, ())),
                        hint=Advice("give ", option, " another name"),
                    )
    rows = part.rows.with_members(list(columns), list(zip(*columns.values(), strict=True)))
    whole, start = _as_members(part, rows), 0
    for end in (*sorted(errors), count):
        yield records._replace(part=whole.take(range(start, end)))
        if end < count:
            reader.reject(errors[end], records.raw(end) if reader.on_error else b"")
        start = end + 1


def _with_folder_columns(part: TracedRows, partition: Partition) -> TracedRows:
    """A record that has such a member keeps its own, as when DuckDB writes both."""
    keys = [key for key, _ in partition.folder_columns]
    columns = [
        [value if kind == ABSENT else MISSING for kind in part.rows.kinds_at((key,))]
        for key, value in partition.folder_columns
    ]
    rows = part.rows.with_members(keys, list(zip(*columns, strict=True)), at_end=True)
    return _as_members(part, rows)


def _as_members(part: TracedRows, rows: Rows) -> TracedRows:
    """`rows` came from `with_members`, which put each record that is no object under a key."""
    kinds = part.rows.kinds_at(())

    def origin(place: int, steps: Steps) -> tuple[int, Steps]:
        return part.origin(place, steps if kinds[place] == OBJECT else steps[1:])

    return TracedRows(rows, origin)


def _key_in(path: tuple[Step, ...], trail: Trail) -> str | None:
    """Return the key that the last wildcard of the path matched in an object."""
    if trail and path[-1] is WILDCARD and type(trail[1]) is str:
        return trail[1]
    keys = trail_keys(trail)
    # The trail may end with the record's place in an array, which the path need not name.
    for found in (keys[-len(path) :], keys[-len(path) - 1 : -1]):
        pairs = list(zip(path, found, strict=False))
        if len(pairs) == len(path) and all(step in (WILDCARD, key) for step, key in pairs):
            matched = [key for step, key in pairs if step is WILDCARD and type(key) is str]
            if matched:
                return matched[-1]
    return None
