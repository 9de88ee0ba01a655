"""A Parquet or Arrow file as the sample. Its columns become the output's; its rows are not read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow.reader import ArrowReader
from jsonvalue.formats.arrow.stored_columns import changed_columns, stored_record_type
from jsonvalue.formats.base import FormatReader, RecordType
from jsonvalue.formats.settings import ReadSettings, SettingsError
from jsonvalue.io.sources import Source
from jsonvalue.path import printable
from jsonvalue.pipeline.finding import find_inputs
from jsonvalue.pipeline.inputs import InputPosition, on_local_file
from jsonvalue.schema.hints import parse_hints


def with_table_sample(
    settings: ReadSettings, sample: Source, notes: list[str]
) -> tuple[ReadSettings, RecordType]:
    """Return the settings for reading records that fill the sample's columns, and their type."""
    if settings.schema is not None:
        raise SettingsError("give either a provider or a sample")
    if not settings.infer_formats:
        raise SettingsError(
            Advice(Option("infer_formats", False), " cannot change a table's types")
        )
    found = find_inputs([sample], ReadSettings())
    with found.cleanup:
        if found.are_several or found.formats[0] not in ("parquet", "arrow"):
            raise SettingsError("the sample must be one Parquet or Arrow file, named as one")
        table = found.items[0]
        try:
            [stored] = on_local_file(_stored_schema, ArrowReader(table.whole, ReadSettings()))
            record_type = stored_record_type(stored, parse_hints(settings.hints))
        except JsonError as error:
            InputPosition(table.name).add_label(error)
            raise
    assert record_type.layout
    if changed := changed_columns(stored, record_type.layout):
        notes.append(printable(f"some types of {table.name} are not written: {', '.join(changed)}"))
    options = settings.options
    if any(column.kind == "decimal" for column in record_type.layout.root.walk()):
        options = replace(options, numbers="decimal")
    return replace(settings, schema=record_type.schema, options=options, hints=None), record_type


def _stored_schema(reader: FormatReader) -> Iterator[Any]:
    assert isinstance(reader, ArrowReader)
    yield reader.stored_schema()
