"""The types that the user gives: a provider, JSON samples, or tables as samples."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from jsonvalue.advice import Advice, Option, SettingsError
from jsonvalue.errors import JsonError
from jsonvalue.formats.base import Partition, RecordType
from jsonvalue.formats.registry import reader_class
from jsonvalue.formats.settings import CSV_FORMATS, ReadSettings
from jsonvalue.io.names import format_of
from jsonvalue.options import ReaderOptions
from jsonvalue.path import WILDCARD, JsonPath, PointerKey, parse_path, settle_pointer
from jsonvalue.pipeline.inputs import name_input
from jsonvalue.pipeline.reshaping.conversions import converted_hint
from jsonvalue.pipeline.reshaping.names import (
    Column,
    Pick,
    parse_column,
    template_keeping,
    template_of,
)
from jsonvalue.pipeline.reshaping.operations import hints_below
from jsonvalue.pipeline.reshaping.types import RowTypes
from jsonvalue.pipeline.usage import JobSettings
from jsonvalue.schema.hints import Hint, Hints, parse_hints
from jsonvalue.schema.infer.evidence import ColumnStats, column_stats
from jsonvalue.schema.model import Schema

if TYPE_CHECKING:
    from jsonvalue.provider import Provider


@dataclass
class GivenTypes:
    hints: tuple[Hint, ...]
    # A provider describes the records, as they are before any operation.
    provider: Provider[Any] | None = None
    records: RecordType | None = None
    # The hints that its samples were given, with their paths in a record.
    sample_hints: Sequence[Hint] = ()
    # Tables describe the rows.
    tables: RecordType | None = None
    # Those of their columns that are picked.
    rows: RecordType | None = None
    notes: list[str] = field(default_factory=list)


def read_given_types(
    settings: JobSettings, reading: ReadSettings
) -> tuple[ReadSettings, GivenTypes]:
    """Also return the settings for reading records of those types."""
    given = GivenTypes(parse_hints(reading.hints), settings.provider)
    to_csv = settings.writing is not None and settings.writing.to_format in CSV_FORMATS
    columns = [parse_column(name, to_csv) for name in settings.reshaping.columns or ()]
    reading = replace(reading, hints=as_mapping(_hints_for_input(given.hints, columns)) or None)
    tables = [sample for sample in settings.samples if is_table(sample)]
    if len(tables) < len(settings.samples):
        from jsonvalue.provider import Provider

        if given.provider is not None:
            raise SettingsError("give either a provider or a JSON sample")
        given.provider = Provider.from_sample(
            *(sample for sample in settings.samples if not is_table(sample)),
            at=reading.at,
            hints=settings.reading.hints,
            infer_formats=reading.infer_formats,
            reader=settings.reading.options,
        )
    elif given.provider is not None and given.hints and not tables:
        raise JsonError("a provider's types are fixed", hint="give the hints to from_sample")
    if tables:
        reading = _read_tables(given, tables, reading, columns, settings.new_keys == "add")
    if given.provider is not None:
        reading = _read_provider(given, given.provider, reading, settings.reading.options)
    return reading, given


def is_table(sample: object) -> bool:
    return hasattr(sample, "__arrow_c_schema__") or format_of(sample) in ("parquet", "arrow")


def as_mapping(hints: Iterable[Hint]) -> Hints:
    found: dict[Any, list[Any]] = {}
    for hint in hints:
        found.setdefault(hint.steps, []).extend(hint.texts)
    return found


def _hints_for_input(hints: Iterable[Hint], columns: Sequence[Column]) -> Iterator[Hint]:
    """Yield them as a reader needs them, which knows no new names."""
    picks = [pick for column in columns for pick in column.picks if not pick.query]
    for hint in hints:
        steps = hint.steps
        moved = [(*old, *steps[len(new) :]) for old, new, _ in picks if steps[: len(new)] == new]
        yield from (replace(hint, steps=each) for each in moved or [steps])


def _read_provider(
    given: GivenTypes, provider: Provider[Any], reading: ReadSettings, asked: ReaderOptions
) -> ReadSettings:
    from jsonvalue.provider.core import Provider, reader_options_of, typed_path

    if not isinstance(provider, Provider):
        raise TypeError(f"provider must be a Provider, not {type(provider).__name__}")
    path, own = typed_path(provider, reading.at), reader_options_of(provider)
    options = reading.options
    if asked == ReaderOptions():
        options = replace(own, buffer_size=options.buffer_size)
    if own.numbers == "decimal":
        options = replace(options, numbers="decimal")
    schema = Schema(path.type, provider.schema.records)
    stats, given.sample_hints = _sample_stats(provider, path.at)
    given.records, given.hints = RecordType(schema, stats, is_complete=False), ()
    return replace(
        reading,
        schema=schema,
        at=path.at,
        null_is_empty=path.nullable,
        options=options,
        on_wrapper=reading.on_wrapper if path.at is None else "allow",
    )


def _sample_stats(
    provider: Provider[Any], at: JsonPath | None
) -> tuple[ColumnStats | None, Sequence[Hint]]:
    """Return the statistics of the records in a provider's samples, and the hints for them."""
    from jsonvalue.provider.core import settings_of

    known = settings_of(provider)
    if known.evidence is None:
        return None, ()
    stats = column_stats(known.evidence)
    if known.is_records:
        return stats, known.evidence.hints
    steps = list(settle_pointer(parse_path(at or ()), stats.keys.__contains__))
    for place, step in enumerate(steps):
        if type(step) is PointerKey:
            steps[place] = step = step.step_in(bool(stats.arrays))
        if isinstance(step, str):
            stats = stats.field(step)
        else:
            stats = stats.elements() if stats.arrays else stats.values()
    if stats.arrays and steps[-1:] != [WILDCARD]:
        stats, steps = stats.elements(), [*steps, WILDCARD]
    return stats, [rest for hint in known.evidence.hints for rest in hints_below(hint, steps)]


def _read_tables(
    given: GivenTypes,
    tables: Sequence[Any],
    reading: ReadSettings,
    columns: Sequence[Column],
    may_grow: bool,
) -> ReadSettings:
    from jsonvalue.formats.arrow.declared import declared_type

    if not reading.infer_formats and given.provider is None:
        raise SettingsError(
            Advice(Option("infer_formats", False), " cannot change a table's types")
        )
    given.tables = given.rows = declared_type(schemas_of(tables), [], given.notes)
    types, picks = RowTypes(given.rows), []
    for column in columns:
        pick = next((each for each in column.picks if types.at(each.target, by_name=True)), None)
        if pick or types.at(column.usual.target):
            picks.append(pick if pick and pick.target != column.usual.target else column.usual)
        elif not may_grow:
            raise column.not_found(path for path, _ in types.columns())
    if columns:
        types.project(template_keeping(pick.target for pick in picks))
        given.rows = types.record_type()
    # The CSV reader must know which columns are text, and by their old names.
    hints = [converted_hint(hint) for hint in given.hints]
    as_read = RowTypes(
        declared_type([given.rows.table], [h for h in hints if "str" in h.words], [])
    )
    if columns:
        old_names = [pick for pick in picks if not pick.query and int not in map(type, pick.source)]
        as_read.project(template_of(tuple(Pick(new, old) for old, new, _ in old_names)))  # type: ignore[arg-type]
    return replace(reading, schema=as_read.record_type().schema)


def schemas_of(tables: Sequence[Any]) -> list[Any]:
    """Only the schemas are read, and no rows."""
    return [schema for table in tables for schema in _schemas_in(table)]


def _schemas_in(table: Any) -> list[Any]:
    from jsonvalue.formats.arrow import pa
    from jsonvalue.pipeline.finding import find_files
    from jsonvalue.pipeline.inputs import local_copy

    if hasattr(table, "__arrow_c_schema__"):
        return [pa.schema(table)]
    reading = ReadSettings()
    found, schemas = find_files([table], reading), []
    with found.cleanup:
        for file in found.files:
            try:
                whole = local_copy(
                    Partition(file.source, file.format), reading, True, found.cleanup
                )
                schemas.append(reader_class(file.format)(whole, reading).survey())
            except JsonError as error:
                name_input(error, file.name)
                raise
    return schemas
