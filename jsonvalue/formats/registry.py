"""Finding each format's reader and writer, which are imported on first use."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from jsonvalue.formats.base import FormatReader, FormatWriter
from jsonvalue.io.names import Format

# Each package has the modules `reader` and `writer`, with READER and WRITER.
_PACKAGES: dict[Format, str] = {
    "json": "json",
    "jsonl": "json",
    "csv": "csv",
    "tsv": "csv",
    "parquet": "arrow",
    "arrow": "arrow",
}


@cache
def reader_class(name: Format) -> type[FormatReader]:
    found: type[FormatReader] = import_module(f"{__package__}.{_PACKAGES[name]}.reader").READER
    return found


def writer_class(name: Format) -> type[FormatWriter]:
    found: type[FormatWriter] = import_module(f"{__package__}.{_PACKAGES[name]}.writer").WRITER
    return found
