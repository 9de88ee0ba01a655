"""Choosing a job's operations from its settings, and following types and hints through them."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from jsonvalue.advice import SettingsError
from jsonvalue.errors import PathNotFoundError
from jsonvalue.formats.csv.conventions import name_of
from jsonvalue.formats.registry import reader_class
from jsonvalue.formats.runs import Run
from jsonvalue.formats.settings import CSV_FORMATS, JSON_FORMATS
from jsonvalue.io.files import StoredFile
from jsonvalue.path import parse_path, quote
from jsonvalue.pipeline.inputs import is_arrow_stream
from jsonvalue.pipeline.reshaping.added_columns import AddColumn, AddFolderColumns
from jsonvalue.pipeline.reshaping.names import (
    Keys,
    Pick,
    column_advice,
    dropped_paths,
    explode_keys,
    parse_column,
)
from jsonvalue.pipeline.reshaping.operations import (
    Drop,
    ExpectMembers,
    Operation,
    Path,
    Project,
    hints_after,
)
from jsonvalue.pipeline.reshaping.resolve import (
    FEWEST_OBSERVED,
    FirstRecords,
    Names,
    is_settled_by,
    resolve,
)
from jsonvalue.pipeline.runner import Runner

if TYPE_CHECKING:
    from jsonvalue.pipeline.given_types import GivenTypes
    from jsonvalue.pipeline.job_state import OpenJob
    from jsonvalue.pipeline.reshaping.types import RowTypes


def plan_operations(job: OpenJob, given: GivenTypes | None) -> None:
    """Give the job its operations, in the order in which they act. A new one is added here."""
    runner, asked, writing = job.runner, job.settings.reshaping, job.settings.writing
    runner.job = replace(runner.job, limit=asked.limit)
    to_format = writing.to_format if writing else "json"
    names = Names(
        [explode_keys(path) for path in asked.explode],
        [parse_column(name, to_format in CSV_FORMATS) for name in asked.columns or ()],
        to_table=to_format not in JSON_FORMATS,
    )
    types = _record_types(job, given) if writing else None
    adding = _adding(job)
    for operation in adding if types else ():
        operation.retype(types)  # type: ignore[arg-type]
    choosing, dropping = _choosing(job, given, types, names)
    for operation in dropping if types else ():
        operation.retype(types)  # type: ignore[arg-type]
    shaping = _shaping(job, given, types, names, adding)
    operations = [*adding, *choosing, *dropping, *shaping]
    needed = _needed(operations) if names.columns else None
    if given and given.provider is not None and writing:
        operations[len(adding) + len(choosing) : 0] = _checking_rules(job, given, needed)
    picks = [pick for each in shaping if isinstance(each, Project) for pick in each.picks]
    job.writing = replace(job.writing, columns=tuple(pick.target for pick in picks))
    job.row_type = types.record_type() if types else None
    if given and writing:
        operations += _converting(job, given, operations, names.to_table)
    elif given and runner.job.reading.skips_bad_records:
        operations += _checking_hints(job, given, operations)
    runner.job = replace(
        runner.job,
        reading=replace(runner.job.reading, needed=needed),
        operations=tuple(operations),
    )
    if job.row_type and not job.has_sample and to_format in ("parquet", "arrow"):
        _carry_columns(job)
    if job.table_schemas and runner.job.reading.skips_bad_records and runner.job.operations:
        # A record that is rejected is handed over whole.
        runner.job = replace(runner.job, reading=replace(runner.job.reading, needed=None))


def _record_types(job: OpenJob, given: GivenTypes | None) -> RowTypes | None:
    """Return the type that a provider gives to the records, or that tables as input declare."""
    schemas, known = job.table_schemas, given and given.records
    if not known and len(schemas) == len(job.runner.inputs):
        from jsonvalue.formats.arrow.declared import declared_type

        # A hint may be what gives a column one type in all the tables.
        known = declared_type(schemas, [], [] if given and given.hints else job.runner.notes)
    if not known:
        return None
    from jsonvalue.pipeline.reshaping.types import RowTypes

    return RowTypes(known)


def _adding(job: OpenJob) -> list[Operation]:
    asked, operations = job.settings.reshaping, list[Operation]()
    if asked.file_column is not None:
        operations.append(AddColumn(asked.file_column))
    if asked.key_column is not None:
        operations.append(AddColumn(asked.key_column, parse_path(job.runner.job.reading.at or "*")))
    # A table that has a column of that name keeps it, as when DuckDB writes both.
    schemas = job.table_schemas if len(job.table_schemas) == len(job.runner.inputs) else []
    kinds = [
        (key, kind)
        for key, kind in job.folder_kinds.items()
        if not (schemas and all(key in schema.names for schema in schemas))
    ]
    return [*operations, AddFolderColumns(tuple(kinds))] if kinds else operations


def _choosing(
    job: OpenJob, given: GivenTypes | None, types: RowTypes | None, names: Names
) -> tuple[list[Operation], list[Operation]]:
    """Return the operations that choose records, and those that drop members."""
    asked, choosing = job.settings.reshaping, list[Operation]()

    def is_known(path: Path) -> bool:
        return bool(types and types.has(path)) or _is_in_sample_table(path, given, names)

    paths = [(path, name) for name in asked.drop for path in dropped_paths(name)]
    for path, name in paths:
        if _is_embedded(path, given):
            raise SettingsError(
                f"cannot drop {quote(name, 60)}, which is inside a string until it is converted; "
                "drop it in a second conversion"
            )
    sure = {name for path, name in paths if is_known(path)}
    if unsure := [(path, name) for path, name in paths if name not in sure]:
        choosing.append(ExpectMembers(unsure))
    if asked.where is not None:
        from jsonvalue.pipeline.reshaping.where import plan_filter

        hints = (*given.hints, *given.sample_hints) if given else ()
        choosing.append(plan_filter(asked.where, is_known, hints, names.columns))
    return choosing, [Drop(paths)] if paths else []


def _is_in_sample_table(path: Path, given: GivenTypes | None, names: Names) -> bool:
    """A table describes rows. It shows that a record may have a path only if nothing moves that."""
    if not (given and given.tables) or _is_embedded(path, given):
        return False
    from jsonvalue.pipeline.reshaping.types import RowTypes

    picks = [column.usual for column in names.columns]
    is_renamed = any(new != old and new[:1] == path[:1] for old, new, _ in picks)
    is_exploded = any(path[: len(keys)] == keys != path for keys in names.stages if keys)
    is_moved = is_renamed or is_exploded or () in names.targets
    return not is_moved and RowTypes(given.tables).has(path)


def _is_embedded(path: Path, given: GivenTypes | None) -> bool:
    """Say whether a path leads into JSON that is still a string when it is looked for."""
    hints = (*given.hints, *given.sample_hints) if given else ()
    embedding = [hint for hint in hints if "embedded" in hint.words]
    return any(hint.selects(path[:n]) for hint in embedding for n in range(len(path)))


def _shaping(
    job: OpenJob,
    given: GivenTypes | None,
    types: RowTypes | None,
    names: Names,
    adding: list[Operation],
) -> list[Operation]:
    """Return the operations that explode and pick."""
    runner, limit = job.runner, job.settings.reshaping.limit
    if not (names.targets or names.columns):
        return []
    is_stream = any(is_arrow_stream(whole.source) for whole in runner.inputs)
    has_table_sample = bool(given and given.rows)
    if types and given and given.records:
        return resolve(names, types)
    if types and not has_table_sample and (is_stream or is_settled_by(names, types)):
        return resolve(names, types)
    if is_stream or (names.to_table and not has_table_sample):
        runner.prepare(reads_twice=True)
    most = None if limit is None else max(limit, FEWEST_OBSERVED)
    if not all(isinstance(whole.source, StoredFile | bytes) for whole in runner.inputs):
        # The next records of a stream may be a long time coming.
        most = 1
    read = partial(_first_rows, runner, adding)
    may_be_wrapper = runner.job.reading.at is None and not runner.job.names_inputs
    sources = [column.usual.source for column in names.columns]
    may_lack = has_table_sample and not any(_is_embedded(each, given) for each in sources)
    operations = resolve(names, FirstRecords(read, most, may_lack, may_be_wrapper))
    for operation in operations if types else ():
        operation.retype(types)  # type: ignore[arg-type]
    return operations


def _first_rows(
    runner: Runner,
    adding: list[Operation],
    more: Sequence[Operation],
    needed: Sequence[Keys] | None,
) -> Generator[tuple[Run, int, set[Any]], None, None]:
    paths = _needed(adding, needed) if needed else None
    reading = replace(runner.job.reading, needed=paths, on_wrapper="allow")
    task = runner.preview(
        replace(runner.job, reading=reading, operations=(*adding, *more), limit=None)
    )
    with closing(task.rows()) as batches:
        for batch in batches:
            yield batch.run, task.tally.read, task.tally.met


def _needed(operations: Iterable[Operation], more: Iterable[Keys] = ()) -> tuple[Keys, ...] | None:
    paths = [*more, *(path for operation in operations for path in operation.reads)]
    return tuple(dict.fromkeys(paths)) if all(paths) else None


def _checking_rules(
    job: OpenJob, given: GivenTypes, used: Sequence[Keys] | None
) -> list[Operation]:
    from jsonvalue.pipeline.reshaping.fitting import CheckRules
    from jsonvalue.pipeline.reshaping.types import RowTypes
    from jsonvalue.provider.core import validator_of
    from jsonvalue.provider.full_validation import FullValidator
    from jsonvalue.provider.rule_checks import document_check, for_records

    assert given.provider is not None and given.records
    if document_check(given.provider) is None:
        return []
    whole = validator_of(given.provider, full=True)
    assert isinstance(whole, FullValidator)
    each = for_records(whole, given.provider.schema.root, parse_path(job.settings.reading.at or ()))
    added = {*job.settings.reshaping.added_columns, *job.folder_kinds}
    added -= set(RowTypes(given.records).keys_at(()))
    return [CheckRules(each, given.records.schema.root, frozenset(added), used)]


def _converting(
    job: OpenJob, given: GivenTypes, operations: list[Operation], to_table: bool
) -> list[Operation]:
    """Return the operations that convert values, and set the hints and the type of their rows."""
    from jsonvalue.pipeline.reshaping.conversions import Convert, TypeConverter, conversion_of_hint

    converting: list[Operation] = []
    if given.records and job.row_type:
        converter = TypeConverter(job.row_type.schema)
        if converter.changes_any:
            converting.append(Convert(converter.conversion()))
            job.row_type = job.row_type._replace(schema=converter.converted)
    # A provider keeps the numbers that `str` was given for, and a column of text cannot.
    as_text = [hint for hint in given.sample_hints if hint.words - {"optional"} == {"str"}]
    # A table that grows is built from its columns alone, which do not say that zones may differ.
    is_growing = job.settings.new_keys == "add"
    in_utc = [hint for hint in given.sample_hints if is_growing and hint.words == {"datetime"}]
    for hint in (*given.hints, *as_text, *in_utc):
        if not (after := hints_after(operations, hint)) and hint in given.hints:
            note = f"the hint for {hint.path} has no effect, since no column has that value"
            job.runner.notes.append(note)
        job.row_hints += tuple(after)
    is_expected = not (to_table or job.has_sample)
    if is_expected:
        _check_hints_name_columns(job)
    for hint in job.row_hints:
        if conversion := conversion_of_hint(hint):
            converting.append(Convert(conversion, hint, is_expected))
    if given.rows:
        from jsonvalue.pipeline.table_columns import sample_row_type

        job.row_type = sample_row_type(job, given, operations)
    return converting


def _checking_hints(
    job: OpenJob, given: GivenTypes, operations: list[Operation]
) -> list[Operation]:
    """Inference takes values as they are spelled, but passes over what `convert` would reject."""
    from jsonvalue.pipeline.reshaping.conversions import Convert, conversion_of_hint

    # Without `at`, the `[*]` of `$[*].n` may be the array of records, and not one in a record.
    at = job.runner.job.reading.at
    in_records = [h for h in given.hints if at or (h.steps and isinstance(h.steps[0], str))]
    hints = [after for hint in in_records for after in hints_after(operations, hint)]
    return [Convert(c, hint, checks_only=True) for hint in hints if (c := conversion_of_hint(hint))]


def _check_hints_name_columns(job: OpenJob) -> None:
    """A header shows at once that a hint is misspelt. For a table, inference would."""
    inputs, reading = job.runner.inputs, job.runner.job.reading
    if not all(whole.format in CSV_FORMATS for whole in inputs):
        return
    paths = [p for one in inputs for p in reader_class(one.format)(one, reading).column_paths()]
    paths += [(name,) for name in (*job.settings.reshaping.added_columns, *job.folder_kinds)]
    for hint in job.row_hints if paths and not job.writing.columns else ():
        if not any(hint.selects(path) or hint.steps[: len(path)] == path for path in paths):
            advice = column_advice(name_of(tuple(map(str, hint.steps))), paths)
            raise PathNotFoundError("a hint names no column", hint.path, hint=advice)


def _carry_columns(job: OpenJob) -> None:
    """Take the columns that no operation changes straight from the input, and not through JSON."""
    from jsonvalue.pipeline.reshaping.types import RowTypes

    assert job.row_type
    runner, operations = job.runner, list(job.runner.job.operations)
    carried: Any = "all"
    needed = _needed(operations)
    if job.row_hints or not all(each.only_chooses for each in operations):
        carried, built = {}, []
        for name in RowTypes(job.row_type).keys_at(()):
            source: str | None = None if any(any(h.below(name)) for h in job.row_hints) else name
            for operation in reversed(operations):
                source = source and operation.column_before(source)
            if source:
                carried[name] = source
            else:
                built.append((name,))
        if not carried or job.row_type.table.names == ["value"]:
            return
        for place, each in enumerate(operations):
            if isinstance(each, Project):
                picks = tuple(pick for pick in each.picks if pick.target[0] not in carried)
                operations[place] = Project(picks, fills_absent=True)
        is_projected = any(isinstance(each, Project) for each in operations)
        needed = _needed(operations, () if is_projected else built)
        operations.append(Project(tuple(Pick(name, name) for name in built), fills_absent=True))
    sources = carried if carried == "all" else tuple(dict.fromkeys(carried.values()))
    reading = replace(runner.job.reading, needed=needed, carried=sources)
    runner.job = replace(runner.job, reading=reading, operations=tuple(operations))
    job.row_type = job.row_type._replace(carried=carried)
