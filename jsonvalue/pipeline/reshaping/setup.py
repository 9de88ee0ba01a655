"""Giving a pipeline its step: what the user's names mean, and the types and hints of the rows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice

from jsonvalue.errors import JsonError
from jsonvalue.formats.base import FormatReader, RecordType
from jsonvalue.formats.csv.conventions import Keys
from jsonvalue.formats.json.wrappers import find_records, wrapper_note
from jsonvalue.formats.settings import (
    CSV_FORMATS,
    Format,
    ReshapeSettings,
)
from jsonvalue.io.files import StoredFile
from jsonvalue.path import format_path, quote
from jsonvalue.pipeline.reshaping.missing import columns_in, no_such_column, nothing_to_explode
from jsonvalue.pipeline.reshaping.picks import leading_keys, parse_column
from jsonvalue.pipeline.reshaping.records import read_records
from jsonvalue.pipeline.reshaping.resolver import LateArray, NameResolver, explode_keys
from jsonvalue.pipeline.reshaping.step import ReshapeStep
from jsonvalue.pipeline.runner import Pipeline
from jsonvalue.value.tree import Tree

# Names are resolved from at least this many records, in case a later one gives a better meaning.
_FEWEST_OBSERVED = 1000
_RECORDS_FOR_ADVICE = 100


def reshape(
    pipeline: Pipeline,
    asked: ReshapeSettings,
    to_format: Format | None = None,
    record_type: RecordType | None = None,
) -> tuple[ReshapeStep, RecordType | None]:
    """Make the pipeline's passes read rows. Return their type, if that of the records is given.

    Without `to_format`, the rows are for no writer, and hints convert nothing.
    """
    settings = pipeline.settings
    columns = [parse_column(name, to_format in CSV_FORMATS) for name in asked.columns or ()]
    resolver = NameResolver([explode_keys(path) for path in asked.explode], columns)
    step = pipeline.step = ReshapeStep(asked, resolver, to_format)
    step.row_settings = settings
    pipeline.input_settings = replace(settings, needed=_needed_paths(step))
    if settings.hints and (columns or asked.added_columns or pipeline.has_folder_columns):
        _restate_input_hints(pipeline, resolver)
    if record_type is None or record_type.layout:
        pipeline.prepare(reads_twice=record_type is None and step.is_table)
        _resolve_names(pipeline, step, may_lack=record_type is not None)
    if record_type is not None:
        from jsonvalue.pipeline.reshaping.given_types import rows_of_given_type

        record_type = rows_of_given_type(pipeline, step, record_type, to_format)
    if settings.hints and to_format:
        _take_hints(step, to_format, pipeline.notes)
    pipeline.settings = step.row_settings
    if asked == ReshapeSettings() and not (step.conversions or pipeline.has_folder_columns):
        pipeline.step = None
    return step, record_type


def finish(pipeline: Pipeline, step: ReshapeStep) -> None:
    """After the last pass, report each name that matched nothing."""
    if step.is_resolving:
        resolver, notes = step.resolver, pipeline.notes
        for column in resolver.missing_columns():
            notes.append(f"no record that was read has the column {quote(column.name, 60)}")
        for keys in resolver.missing_targets():
            notes.append(f"no record that was read has an array at {format_path(keys)}")
    asked, total = step.settings, pipeline.total
    if asked.where is not None and asked.limit != 0 and total.count and not total.kept:
        pipeline.notes.append(
            "no record matched the filter; a missing key, or a number that is quoted on only one "
            "side, makes a comparison false"
        )
    # For a table, inference has checked the hints.
    if not step.is_table and pipeline.total.kept:
        for path in sorted(step.converting_hints - pipeline.total.hints_met):
            pipeline.notes.append(f"the hint for {path} has no effect: no record has that value")


def _take_hints(step: ReshapeStep, to_format: Format, notes: list[str]) -> None:
    from jsonvalue.pipeline.reshaping.conversions import (
        conversion_of_hint,
        converted_hint,
        converts,
    )
    from jsonvalue.pipeline.reshaping.row_hints import as_mapping, hints_for_rows
    from jsonvalue.schema.hints import parse_hints

    to_arrow = to_format in ("parquet", "arrow")
    hints = list(hints_for_rows(parse_hints(step.row_settings.hints), step.resolver, notes))
    converting = [hint for hint in hints if converts(hint, to_arrow)]
    step.conversions = [conversion_of_hint(hint, to_arrow) for hint in converting]
    step.converting_hints = {hint.path for hint in converting}
    restated = as_mapping(converted_hint(hint, to_arrow) for hint in hints)
    step.row_settings = replace(step.row_settings, hints=restated)


def _needed_paths(step: ReshapeStep) -> tuple[Keys, ...] | None:
    resolver = step.resolver
    paths = [leading_keys(pick.source) for column in resolver.columns for pick in column.picks]
    paths += [*resolver.targets, *((name,) for name in step.settings.added_columns)]
    if step.settings.where is not None:
        from jsonvalue.pipeline.reshaping.where import compile_where

        paths += compile_where(step.settings.where).paths
    return tuple(paths) if resolver.columns and all(paths) else None


def _restate_input_hints(pipeline: Pipeline, resolver: NameResolver) -> None:
    from jsonvalue.pipeline.reshaping.row_hints import as_mapping, hints_for_input
    from jsonvalue.schema.hints import parse_hints

    settings = pipeline.input_settings
    hints = as_mapping(hints_for_input(parse_hints(settings.hints), resolver))
    pipeline.input_settings = replace(settings, hints=hints, hints_name_columns=False)


def _resolve_names(pipeline: Pipeline, step: ReshapeStep, may_lack: bool) -> None:
    """Read records until the names are found. `may_lack` is for columns that a sample gives."""
    resolver = step.resolver
    if not (resolver.columns or resolver.targets):
        return
    while True:
        try:
            is_whole = _observe(pipeline, step)
            break
        except LateArray:
            resolver.restart()
        except JsonError:
            # The pass that follows reports it, after the records before it.
            is_whole = False
            break
    resolver.choose_picks()
    step.is_resolving = not (is_whole or resolver.is_complete)
    if is_whole and resolver.records and not may_lack:
        for keys in resolver.missing_targets():
            arrays = (path for path, is_array in _first_columns(pipeline, resolver) if is_array)
            raise _with_path_note(pipeline, nothing_to_explode(keys, arrays))
        for column in resolver.missing_columns():
            paths = (path for path, _ in _first_columns(pipeline, resolver))
            raise _with_path_note(pipeline, no_such_column(column, paths))


def _observe(pipeline: Pipeline, step: ReshapeStep) -> bool:
    """Show records to the resolver. Say whether it saw all the records."""
    resolver, limit = step.resolver, step.settings.limit
    most = None if limit is None else max(limit, _FEWEST_OBSERVED)
    if not all(isinstance(each.whole.source, StoredFile | bytes) for each in pipeline.inputs):
        # The next records of a stream may be a long time coming.
        most = 1
    reading = partial(read_records, settings=step.settings, keep_spelling=False)
    with closing(pipeline.preview(reading)) as batches:
        for records in batches:
            resolver.observe(records.part.rows)
            enough = _FEWEST_OBSERVED if resolver.is_complete else None
            if any(count and resolver.records >= count for count in (most, enough)):
                return False
    return True


def _first_columns(pipeline: Pipeline, resolver: NameResolver) -> list[tuple[Keys, bool]]:
    """Return what the first records have, for advice. That includes the columns not picked."""
    pipeline.input_settings = replace(pipeline.input_settings, needed=None)
    with closing(pipeline.preview(_records_in)) as records:
        trees = list(islice(records, _RECORDS_FOR_ADVICE))
    return [column for tree in trees for column in columns_in(tree, resolver.stages)]


def _with_path_note(pipeline: Pipeline, error: JsonError) -> JsonError:
    """If the input is one object around its records, that is the likely cause."""
    with closing(pipeline.preview(_records_in)) as records:
        trees = list(islice(records, 2))
    if pipeline.settings.at is None and len(trees) == 1 and (steps := find_records(trees[0])):
        error.add_note(wrapper_note(steps))
    return error


def _records_in(reader: FormatReader) -> Iterator[Tree]:
    for batch in reader.batches():
        yield from batch.values
