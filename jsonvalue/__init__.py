"""Typed access to JSON of any size, inferred from samples: fast, streamed and exact."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from jsonvalue.errors import (
    JsonError,
    LimitError,
    ParseError,
    PathNotFoundError,
    ShapeError,
    SourceError,
    WriteError,
)
from jsonvalue.moved import register_old_modules as _register_old_modules
from jsonvalue.options import ReaderOptions, WriterOptions

__version__ = "0.1.0"

_register_old_modules()

# Loaded on first use, so that the command starts with only the layers that it needs.
_HOMES = {
    "speedups": "ACCELERATED",
    "value.nodes": "Json JsonArray JsonBool JsonNull JsonNumber JsonObject JsonString JsonValue",
    "value.patches": "diff merge_patch patch",
    "reading.documents": "deserialize deserialize_bytes deserialize_stream",
    "reading.records": "RecordReader iter_entries iter_records",
    "reading.asynchronous": "aiter_records",
    "writing.documents": "iter_chunks serialize serialize_bytes serialize_stream",
    "writing.records": "RecordWriter serialize_lines",
    "writing.asynchronous": "aiter_chunks aserialize_stream",
    "provider": "Mismatch Provider replace",
    "value.absent": "ABSENT Absent",
    "value.from_python": "to_python",
    "codec": "Codec",
    "classes.markers": "Converter Rename",
    "value.omission": "Omit",
    "pipeline.convert": "ConvertResult convert",
    "pipeline.to_arrow": "to_arrow",
}

if TYPE_CHECKING:
    from jsonvalue.classes.markers import Converter, Rename
    from jsonvalue.codec import Codec
    from jsonvalue.pipeline.convert import ConvertResult, convert
    from jsonvalue.pipeline.to_arrow import to_arrow
    from jsonvalue.provider import Mismatch, Provider, replace
    from jsonvalue.reading.asynchronous import aiter_records
    from jsonvalue.reading.documents import deserialize, deserialize_bytes, deserialize_stream
    from jsonvalue.reading.records import RecordReader, iter_entries, iter_records
    from jsonvalue.speedups import ACCELERATED
    from jsonvalue.value.absent import ABSENT, Absent
    from jsonvalue.value.from_python import to_python
    from jsonvalue.value.nodes import (
        Json,
        JsonArray,
        JsonBool,
        JsonNull,
        JsonNumber,
        JsonObject,
        JsonString,
        JsonValue,
    )
    from jsonvalue.value.omission import Omit
    from jsonvalue.value.patches import diff, merge_patch, patch
    from jsonvalue.writing.asynchronous import aiter_chunks, aserialize_stream
    from jsonvalue.writing.documents import (
        iter_chunks,
        serialize,
        serialize_bytes,
        serialize_stream,
    )
    from jsonvalue.writing.records import RecordWriter, serialize_lines
else:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                found = globals()[name] = getattr(_import_module(f"jsonvalue.{home}"), name)
                return found
        raise AttributeError(f"module 'jsonvalue' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "ABSENT",
    "ACCELERATED",
    "Absent",
    "Codec",
    "ConvertResult",
    "Converter",
    "Json",
    "JsonArray",
    "JsonBool",
    "JsonError",
    "JsonNull",
    "JsonNumber",
    "JsonObject",
    "JsonString",
    "JsonValue",
    "LimitError",
    "Mismatch",
    "Omit",
    "ParseError",
    "PathNotFoundError",
    "Provider",
    "ReaderOptions",
    "RecordReader",
    "RecordWriter",
    "Rename",
    "ShapeError",
    "SourceError",
    "WriteError",
    "WriterOptions",
    "aiter_chunks",
    "aiter_records",
    "aserialize_stream",
    "convert",
    "deserialize",
    "deserialize_bytes",
    "deserialize_stream",
    "diff",
    "iter_chunks",
    "iter_entries",
    "iter_records",
    "merge_patch",
    "patch",
    "replace",
    "serialize",
    "serialize_bytes",
    "serialize_lines",
    "serialize_stream",
    "to_arrow",
    "to_python",
]
