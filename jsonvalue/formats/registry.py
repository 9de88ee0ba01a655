"""The formats: their names, their suffixes, and their readers and writers."""

from __future__ import annotations

from importlib import import_module
from typing import NamedTuple

from jsonvalue.formats.base import FormatReader, FormatWriter
from jsonvalue.formats.settings import Format
from jsonvalue.io.names import format_suffix


class _Entry(NamedTuple):
    # Its modules `reader` and `writer` are imported on first use, and have READER and WRITER.
    package: str
    suffixes: tuple[str, ...]


_FORMATS: dict[Format, _Entry] = {
    "json": _Entry("json", (".json",)),
    "jsonl": _Entry("json", (".jsonl", ".ndjson")),
    "csv": _Entry("csv", (".csv",)),
    "tsv": _Entry("csv", (".tsv", ".tab")),
    "parquet": _Entry("arrow", (".parquet", ".pq")),
    "arrow": _Entry("arrow", (".arrow", ".arrows", ".feather", ".ipc")),
}
FORMATS = tuple(_FORMATS)
SUFFIXES = tuple(suffix for entry in _FORMATS.values() for suffix in entry.suffixes)


def reader_class(name: Format) -> type[FormatReader]:
    found: type[FormatReader] = import_module(
        f"{__package__}.{_FORMATS[name].package}.reader"
    ).READER
    return found


def writer_class(name: Format) -> type[FormatWriter]:
    found: type[FormatWriter] = import_module(
        f"{__package__}.{_FORMATS[name].package}.writer"
    ).WRITER
    return found


def named_format(file: object) -> Format | None:
    suffix = format_suffix(file)
    return next((name for name, entry in _FORMATS.items() if suffix in entry.suffixes), None)


def format_of(file: object) -> Format:
    """Tell a source's or destination's format by its name. Any unknown suffix is JSON."""
    return named_format(file) or "json"
