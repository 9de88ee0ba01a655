"""Choosing the writer, and so a table's columns: from a sample, a guess, or all of the rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError
from jsonvalue.formats.base import Encoded, FormatWriter, RecordType
from jsonvalue.formats.batch import Batch
from jsonvalue.formats.registry import writer_class
from jsonvalue.formats.settings import CSV_FORMATS, WriteSettings
from jsonvalue.path import WILDCARD, format_path
from jsonvalue.pipeline.job_state import OpenJob
from jsonvalue.pipeline.reshaping.conversions import converted_hint, converts
from jsonvalue.pipeline.reshaping.fitting import CheckTypes, DropNewKeys, KnownKeys
from jsonvalue.pipeline.reshaping.operations import Drop, Operation, Path
from jsonvalue.pipeline.reshaping.types import RowTypes
from jsonvalue.pipeline.row_inference import (
    add_rows,
    infer_at_paths,
    infer_rows,
    row_type_of,
    values_at,
)
from jsonvalue.pipeline.task import Task, Work
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.infer.evidence import Evidence, evidence_under
from jsonvalue.schema.model import Ref
from jsonvalue.schema.queries import members_of

if TYPE_CHECKING:
    from jsonvalue.pipeline.given_types import GivenTypes

# How much input a guess is made from. A shorter input needs no guess.
_BYTES_TO_GUESS = 1024 * 1024
# Records that vary this much would soon refute a guess, which takes long to make.
_MOST_PATHS_TO_GUESS = 2000


class WrongColumns(Exception):
    """A row needs other columns than those that were tried."""


class Trial(NamedTuple):
    """Columns that are probably right. If `work` raises no WrongColumns, they are."""

    writer: FormatWriter
    work: Work[Any]


def trial_writer(job: OpenJob) -> Trial | None:
    """Return what saves a pass: a guess from the first rows, or a sample that may have to grow."""
    to_csv = job.writing.to_format in CSV_FORMATS
    if job.row_type and job.settings.new_keys == "add" and not to_csv:
        job.runner.prepare(reads_twice=True)
        add_checks(job, writer := _writer(job, job.row_type))
        known = KnownKeys.of(_as_table(job, job.row_type))
        return Trial(writer, partial(Task.encoded, encode=partial(_or_grow, writer, known)))
    # A guess cannot show that later rows fit any other hint.
    are_checked = all(converts(h) and not h.words & {"decimal", "embedded"} for h in job.row_hints)
    if _is_typed(job) or not are_checked or job.runner.job.limit is not None or job.table_schemas:
        return None
    job.runner.prepare(reads_twice=True)
    if any(job.python_sources.words()) or not (evidence := _first_evidence(job)):
        return None
    try:
        writer = _writer(job, row_type_of(evidence, job.settings.reading))
    except JsonError:
        # A hint may name what only later rows have.
        return None
    work = partial(Task.encoded, encode=partial(_or_guess_again, writer))
    return Trial(writer, work) if writer.checks_guess else None


def final_writer(job: OpenJob) -> FormatWriter:
    """Make any pass that is needed to be sure of the columns."""
    row_type, to_format = job.row_type, job.writing.to_format
    grows = job.settings.new_keys == "add" and writer_class(to_format).is_table
    if row_type and grows and to_format in CSV_FORMATS:
        old: Any = _writer(job, row_type)
        add_checks(job, old)
        return _grown_csv(job, old.column_paths)
    if row_type and grows:
        if job.settings.provider is not None or row_type.table is None:
            add_checks(job, None)
        return _writer(job, _grown(job, _as_table(job, row_type)))
    if row_type and job.has_sample:
        add_checks(job, writer := _writer(job, row_type))
        return writer
    if row_type and _is_typed(job):
        return _writer(job, _with_hints(job, row_type) if job.row_hints else row_type)
    row_type, of_bytes = infer_rows(job)
    if of_bytes:
        from jsonvalue.formats.arrow import pa

        paths = (path for path, _ in _columns_of(job, row_type))
        binary = {path: pa.binary() for path in paths if any(h.selects(path) for h in of_bytes)}
        row_type = _with_columns(job, row_type, binary)[0]
    return _writer(job, row_type)


def sample_row_type(job: OpenJob, given: GivenTypes, operations: Iterable[Operation]) -> RecordType:
    """Return the columns of the sample tables, then those of other samples, widened by hints."""
    from jsonvalue.formats.arrow.columns import TableType, type_name
    from jsonvalue.formats.arrow.declared import declared_type

    assert given.rows
    types = RowTypes(given.rows)
    for operation in operations if not job.writing.columns else ():
        if isinstance(operation, Drop):
            operation.retype(types)
    schemas = [_schema_of(job, types.record_type())]
    if given.records and job.row_type:
        schemas.append(_schema_of(job, job.row_type))
    hints = [converted_hint(hint) for hint in job.row_hints]
    row_type = declared_type(schemas, hints, job.runner.notes)
    for hint in hints if job.settings.new_keys != "add" else ():
        if not KnownKeys.of(row_type).has(hint):
            raise hint.conflict("the table has no column there")
    old = dict(TableType(schemas[0]).columns())
    for steps, field in TableType(row_type.table).columns() if hints else ():
        if steps in old and old[steps].type != field.type and any(h.selects(steps) for h in hints):
            was, now = type_name(old[steps].type), type_name(field.type)
            job.runner.notes.append(f"the column {format_path(steps)} was {was}, and is now {now}")
    return row_type


def _is_typed(job: OpenJob) -> bool:
    """CSV spreads a mapping or a JSON column over its keys, which only the rows show."""
    return bool(job.row_type and (job.has_sample or job.writing.to_format not in CSV_FORMATS))


def _writer(job: OpenJob, row_type: RecordType) -> FormatWriter:
    return writer_class(job.writing.to_format)(job.writing, row_type)


def add_checks(job: OpenJob, writer: FormatWriter | None) -> None:
    """Add to the job's operations what holds the rows to the sample, where the writer does not."""
    assert job.row_type
    runner, new_keys, schema = job.runner, job.settings.new_keys, job.row_type.schema
    operations = [op for op in runner.job.operations if not isinstance(op, CheckTypes)]
    if new_keys == "drop":
        operations.append(DropNewKeys(KnownKeys.of(job.row_type)))
    if not (writer and writer.checks_types):
        from jsonvalue.provider.validation import Validator

        operations.append(CheckTypes(Validator(schema), schema.root, new_keys == "error"))
    runner.job = replace(runner.job, operations=tuple(operations))


def _first_evidence(job: OpenJob) -> Evidence | None:
    runner, done = job.runner, 0
    evidence = evidence_under(list(map(converted_hint, job.row_hints)))
    reading = replace(runner.job.reading, batch_size=_BYTES_TO_GUESS // 4)
    if sum(whole.size or 0 for whole in runner.inputs) < _BYTES_TO_GUESS // 8:
        return None
    task = runner.preview(replace(runner.job, reading=reading))
    with closing(task.rows()) as batches, suppress(JsonError):
        for batch in batches:
            add_rows(evidence, batch.run)
            records = batch.origins.records.run
            done += sum(len(records.text(place)) for place in range(len(records)))
            if done >= _BYTES_TO_GUESS:
                return evidence if evidence.path_count() <= _MOST_PATHS_TO_GUESS else None
    return None


def _or_guess_again(writer: FormatWriter, batch: Batch) -> Encoded:
    if (encoded := writer.encode(batch)).rejected:
        raise WrongColumns
    return encoded


def _or_grow(writer: FormatWriter, known: KnownKeys, batch: Batch) -> Encoded:
    encoded = writer.encode(batch)
    if any(any(known.new_values(batch.run.tree(each.row))) for each in encoded.rejected):
        raise WrongColumns
    return encoded


def _schema_of(job: OpenJob, row_type: RecordType) -> Any:
    writer: Any = writer_class("arrow")(WriteSettings(options=job.writing.options), row_type)
    return writer.schema


def _columns_of(job: OpenJob, row_type: RecordType) -> Iterable[tuple[Path, Any]]:
    """Return the path and the `pyarrow.Field` of every column, nested ones too."""
    from jsonvalue.formats.arrow.columns import TableType

    return TableType(_schema_of(job, row_type)).columns()


def _declared(
    job: OpenJob, schema: Any, like: RecordType, hints: Sequence[Hint] = ()
) -> RecordType:
    from jsonvalue.formats.arrow.declared import declared_type

    # Only its hint tells a column of times in UTC to take those of other zones.
    zones = [hint for hint in map(converted_hint, job.row_hints) if "datetime" in hint.words]
    return declared_type([schema], hints or zones, job.runner.notes)._replace(carried=like.carried)


def _as_table(job: OpenJob, row_type: RecordType) -> RecordType:
    """Return the type of the columns that Parquet would have."""
    return _declared(job, _schema_of(job, row_type), row_type)


def _with_columns(
    job: OpenJob, row_type: RecordType, columns: dict[Path, Any], hints: Sequence[Hint] = ()
) -> tuple[RecordType, list[str]]:
    from jsonvalue.formats.arrow.declared import with_columns

    schema, changes = with_columns(_schema_of(job, row_type), columns)
    return _declared(job, schema, row_type, hints), changes


def _with_hints(job: OpenJob, declared: RecordType) -> RecordType:
    """Change the hinted columns of a table as input. What its text holds has to be inferred."""
    known, hints = KnownKeys.of(declared), [converted_hint(hint) for hint in job.row_hints]
    for hint in hints:
        if not known.has(hint):
            raise hint.conflict("the table has no column there")
    parsing = [
        hint
        for hint in job.row_hints
        if hint.date_format or hint.words & {"embedded", "datetime", "decimal"}
    ]
    paths = [
        steps
        for steps, field in _columns_of(job, declared)
        if "string" in str(field.type).partition("<")[0] or "json" in str(field.type)
        if any(hint.selects(steps) for hint in parsing)
    ]
    found = infer_at_paths(job, partial(values_at, paths)) if paths else {}
    # Inference has chosen the scale of each decimal that it found.
    others = [h for h in hints if "decimal" not in h.words or not any(map(h.selects, found))]
    return _with_columns(job, declared, found, others)[0]


def _grown(job: OpenJob, table: RecordType) -> RecordType:
    """Add a column for each new key, and give a type to each column of nulls that has a value."""
    from jsonvalue.formats.arrow import pa

    found: dict[Path, Any] = infer_at_paths(job, partial(_new_values, KnownKeys.of(table)))
    # DuckDB 2.0 cannot read old and new files together if a struct with null rows gains a struct.
    as_json = [
        path
        for path, new in found.items()
        if len(path) > 1 and WILDCARD not in path and "record" not in new.stats.hinted
        if all(isinstance(each, Ref) for each in members_of(new.schema.root))
    ]
    grown, changes = _with_columns(job, table, found | dict.fromkeys(as_json, pa.json_()))
    job.runner.notes += changes
    for name in map(format_path, as_json):
        start = f"{name} is kept as JSON, so that DuckDB can read it beside older files; "
        job.runner.notes.append(Advice(start, Option("hints", {name: "record"}), " gives a struct"))
    return grown


def _new_values(known: KnownKeys, row: Any) -> Iterator[tuple[Path, Any]]:
    return ((path, value) for path, _, value, _ in known.new_values(row))


def _grown_csv(job: OpenJob, old: Sequence[tuple[str, ...]]) -> FormatWriter:
    """CSV has no types to keep, but the old columns stay first, even if they are empty today."""
    from jsonvalue.formats.csv.conventions import name_of

    row_type, _ = infer_rows(job)
    today: Any = _writer(job, row_type)
    new = [path for path in today.column_paths if path not in old]
    job.runner.notes += [f"the column {name_of(path)} is new" for path in new]
    job.writing = replace(job.writing, columns=(*old, *new))
    return _writer(job, row_type)
