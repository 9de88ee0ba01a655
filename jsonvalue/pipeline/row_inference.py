"""Inferring the type of a job's rows, or of the values at some paths in them, in a pass."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from jsonvalue.advice import Advice, Option
from jsonvalue.formats.base import RecordType
from jsonvalue.formats.registry import reader_class
from jsonvalue.formats.runs import Run, TextRun
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.pipeline.job_state import OpenJob
from jsonvalue.pipeline.reshaping.conversions import converted_hint
from jsonvalue.pipeline.reshaping.operations import Path, hints_after, hints_below
from jsonvalue.pipeline.task import Job, Task
from jsonvalue.schema.hint_paths import AnyDepth
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.infer.evidence import Evidence, column_stats, evidence_under
from jsonvalue.schema.infer.inference import infer_row_schema, infer_schema
from jsonvalue.schema.model import AnyType, Schema
from jsonvalue.value.navigate import select
from jsonvalue.value.tree import Tree

# Evidence keeps this many keys of an object. Past that, it may pool the rest as a mapping's.
_KEYS_ALWAYS_KEPT = 256
# A table with more keys than that gets a column for each only if this many cells hold, on average,
# at least one value.
MAX_CELLS_PER_VALUE = 16
# A lone record with this many keys is more likely an object keyed by id.
_KEYS_LIKE_IDS = 200
# These keep base64, and a cursor's text, from being taken for dates. `optional` tells them apart.
_STRING_HINTS = {"bytes": frozenset({"str"}), "text": frozenset({"str", "optional"})}

# It yields some of the values in a row, each after the path of its column.
FindValues = Callable[[Tree], Iterable[tuple[Path, Tree]]]


def infer_rows(job: OpenJob) -> tuple[RecordType, list[Hint]]:
    """Also return the hints of the strings that stand for bytes, which JSON cannot show."""
    runner = job.runner
    runner.prepare(reads_twice=True)
    asked = [converted_hint(hint) for hint in job.row_hints]
    if job.writing.columns:
        # `..name` may have matched only what has been renamed since.
        asked = [replace(h, may_be_absent=AnyDepth in map(type, h.steps)) for h in asked]
    implied = _implied_hints(job, asked)
    evidence = gather_evidence(job, [*asked, *implied])
    if not evidence.count:
        return _type_without_rows(job, asked), []
    # The classes of a Bag's records, or a stream's, are known only now that they have been read.
    if implied != (implied := _implied_hints(job, asked)):
        evidence = gather_evidence(job, [*asked, *implied])
    job.row_hints += tuple(hint for hint in implied if "datetime" in hint.words)
    row_type = row_type_of(_with_every_key(job, evidence), job.settings.reading)
    return row_type, [hint for hint in implied if hint.words == _STRING_HINTS["bytes"]]


def gather_evidence(job: OpenJob, hints: Sequence[Hint], variant: Job | None = None) -> Evidence:
    variant = exact_for(hints, variant or job.runner.job)
    return _merged(job.runner.early_pass(partial(_evidence_in, hints), variant), hints)


def final_evidence(job: OpenJob, hints: Sequence[Hint]) -> Evidence:
    """Gather it in the job's only pass, which reports bad records and misspelt names."""
    job.runner.job = exact_for(hints, job.runner.job)
    return _merged(job.runner.final_pass(partial(_evidence_in, hints), summarises=True), hints)


def _merged(parts: Iterator[Evidence], hints: Sequence[Hint]) -> Evidence:
    evidence = next(parts, None) or evidence_under(hints)
    for part in parts:
        evidence.merge(part)
    return evidence


def add_rows(evidence: Evidence, run: Run) -> None:
    if isinstance(run, TextRun):
        evidence.add(run.trees())
    else:
        evidence.add_run(run)


def row_type_of(evidence: Evidence, reading: ReadSettings) -> RecordType:
    schema = Schema(AnyType())
    if evidence.count:
        numbers = reading.options.numbers
        schema = infer_row_schema(evidence, infer_formats=reading.infer_formats, numbers=numbers)
    return RecordType(schema, column_stats(evidence), is_complete=True)


def infer_at_paths(job: OpenJob, find: FindValues) -> dict[Path, RecordType]:
    """Return the type of the values that `find` gives for each path, in the order first seen."""
    runner, reading = job.runner, job.settings.reading
    runner.prepare(reads_twice=True)
    hints = [replace(converted_hint(hint), may_be_absent=True) for hint in job.row_hints]
    found: dict[Path, Evidence] = {}
    for part in runner.early_pass(
        partial(_evidence_by_path, find, hints), exact_for(hints, runner.job)
    ):
        for path, evidence in part.items():
            if found.setdefault(path, evidence) is not evidence:
                found[path].merge(evidence)
    infer = partial(
        infer_schema, infer_formats=reading.infer_formats, numbers=reading.options.numbers
    )
    return {
        path: RecordType(infer(each), column_stats(each), True)
        if path
        else row_type_of(each, reading)
        for path, each in found.items()
    }


def values_at(paths: Sequence[Path], row: Tree) -> Iterator[tuple[Path, Tree]]:
    return ((path, value) for path in paths for value, _ in select(row, path, None))


def exact_for(hints: Sequence[Hint], job: Job) -> Job:
    """A hint for a Decimal needs exact fractions."""
    if not any("decimal" in hint.words for hint in hints):
        return job
    options = replace(job.reading.options, numbers="decimal")
    return replace(job, reading=replace(job.reading, options=options))


def _evidence_in(hints: Sequence[Hint], task: Task) -> Iterator[Evidence]:
    evidence = evidence_under(hints)
    for batch in task.rows():
        add_rows(evidence, batch.run)
    yield evidence


def _evidence_by_path(
    find: FindValues, hints: Sequence[Hint], task: Task
) -> Iterator[dict[Path, Evidence]]:
    found: dict[Path, Evidence] = {}
    for batch in task.rows():
        values: dict[Path, list[Tree]] = {}
        for row in batch.run.trees():
            for path, value in find(row):
                values.setdefault(path, []).append(value)
        for path, trees in values.items():
            if path not in found:
                found[path] = evidence_under([h for hint in hints for h in hints_below(hint, path)])
            found[path].add(trees)
    yield found


def implied_words(job: OpenJob) -> list[tuple[Path, str]]:
    """Return what the inputs know and their JSON does not show, by the paths in the records."""
    words = list(job.python_sources.words())
    if job.table_schemas:
        from jsonvalue.formats.arrow.declared import decimal_paths

        words += [(path, "decimal") for each in job.table_schemas for path in decimal_paths(each)]
    return list(dict.fromkeys(words))


def _implied_hints(job: OpenJob, asked: Sequence[Hint]) -> list[Hint]:
    writing = job.settings.writing
    if not writing or writing.to_format not in ("parquet", "arrow"):
        return []
    # With a `default`, bytes are whatever that makes of them.
    words = [
        each for each in implied_words(job) if each[1] != "bytes" or not writing.options.default
    ]
    hints = [
        Hint(path, _STRING_HINTS.get(word, frozenset({word})), may_be_absent=True)
        for path, word in words
    ]
    after = (moved for hint in hints for moved in hints_after(job.runner.job.operations, hint))
    return [hint for hint in after if not any(other.selects(hint.steps) for other in asked)]


def _with_every_key(job: OpenJob, evidence: Evidence) -> Evidence:
    """A very wide table needs a second pass. A very sparse one gets a note instead."""
    stats, notes = column_stats(evidence), job.runner.notes
    if not all(hint.steps for hint in evidence.hints):
        return evidence
    most_columns = (
        MAX_CELLS_PER_VALUE * stats.values().count // stats.count if stats.has_pooled_keys else 0
    )
    if most_columns > _KEYS_ALWAYS_KEPT:
        wide = gather_evidence(job, [*evidence.hints, Hint((), frozenset({"record"}))])
        if (
            len((all_keys := column_stats(wide)).keys) <= most_columns
            and not all_keys.has_pooled_keys
        ):
            evidence, stats = wide, all_keys
    if stats.count == 1 and len(stats.keys) >= _KEYS_LIKE_IDS:
        start = "there is one record, with many keys; if those are ids, "
        notes.append(Advice(start, Option("key_column", "id"), " gives a row for each member"))
    elif stats.has_pooled_keys:
        start = "the records have so many different keys that each is kept whole, in one column; "
        notes.append(Advice(start, Option("hints", {"$": "record"}), " gives every key a column"))
    return evidence


def _type_without_rows(job: OpenJob, hints: Sequence[Hint]) -> RecordType:
    """A reader of a folder of tables needs each to have the columns, even if it has no rows."""
    runner, whole = job.runner, job.runner.job
    unfiltered = tuple(each for each in whole.operations if not each.only_chooses)
    evidence = Evidence()
    if unfiltered != whole.operations or whole.limit == 0:
        limit = None if whole.limit is None else _KEYS_ALWAYS_KEPT
        # Records that are filtered out need not fit the hints.
        reading = replace(whole.reading, skips_bad_records=True)
        hints = [replace(hint, may_be_absent=True) for hint in hints]
        evidence = gather_evidence(job, hints, Job(reading, unfiltered, limit, whole.names_inputs))
    if not evidence.count:
        readers = (reader_class(one.format)(one, whole.reading) for one in runner.inputs)
        paths = [*job.python_sources.columns, *(p for each in readers for p in each.column_paths())]
        if paths:
            added = [(name,) for name in job.settings.reshaping.added_columns]
            paths = [*added, *paths, *((name,) for name in job.folder_kinds)]
        dropped = tuple(f"{name}." for name in job.settings.reshaping.drop)
        kept = [path for path in paths if not ".".join((*path, "")).startswith(dropped)]
        paths = list(job.writing.columns or kept)
        evidence = Evidence()
        evidence.add([_nulls_at(paths)] if paths else [])
    return row_type_of(evidence, job.settings.reading)


def _nulls_at(paths: Iterable[tuple[str, ...]]) -> Tree:
    row: dict[str, Any] = {}
    for *parents, last in filter(None, paths):
        holder = row
        for key in parents:
            holder[key] = holder.get(key) or {}
            holder = holder[key]
        holder.setdefault(last, None)
    return row
