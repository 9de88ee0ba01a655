"""All that generated modules import, apart from the package's public names. Only they use it.

Users keep those modules, so nothing here may change its meaning. A new need gets a `v2`.
"""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias

from jsonvalue.options import ReaderOptions
from jsonvalue.path import JsonPath
from jsonvalue.provider.binding import Binding
from jsonvalue.provider.core import Provider
from jsonvalue.provider.envelope import TypedRecords
from jsonvalue.provider.settings import settings_from
from jsonvalue.provider.views import View
from jsonvalue.schema import model
from jsonvalue.value.nodes import JsonValue

# What a constructor takes for a nested object, besides a view.
Members: TypeAlias = Mapping[str, object] | JsonValue

if TYPE_CHECKING:
    from msgspec import field

    from jsonvalue.io.sources import Source
    from jsonvalue.provider.async_envelope import AsyncTypedRecords
    from jsonvalue.provider.structs import Float, Struct
    from jsonvalue.reading.asynchronous import AsyncRecords, AsyncSource
    from jsonvalue.reading.batches import OnError
    from jsonvalue.reading.records import Records

    # With their real signatures, pyright takes minutes over the schema of a large module.
    AnyType: Any
    ArrayOf: Any
    Embedded: Any
    Field: Any
    MapOf: Any
    Nullable: Any
    Record: Any
    Ref: Any
    Scalar: Any
    Schema: Any
    TupleOf: Any
    UnionOf: Any
else:
    from jsonvalue.schema.model import (
        AnyType,
        ArrayOf,
        Embedded,
        Field,
        MapOf,
        Nullable,
        Record,
        Ref,
        Scalar,
        Schema,
        TupleOf,
        UnionOf,
    )

    # Loaded on first use: a module of views needs neither msgspec nor asyncio.
    _LAZY_NAMES = {
        "msgspec": ("field",),
        "jsonvalue.provider.async_envelope": ("AsyncTypedRecords",),
        "jsonvalue.provider.structs": ("Float", "Struct"),
        "jsonvalue.reading.asynchronous": ("AsyncRecords", "AsyncSource"),
        "jsonvalue.reading.records": ("OnError", "Records"),
        "jsonvalue.io.sources": ("Source",),
    }

    def __getattr__(name: str) -> object:
        for module, names in _LAZY_NAMES.items():
            if name in names:
                found = globals()[name] = getattr(import_module(module), name)
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def bind_views(
    module: Mapping[str, Any],
    schema: model.Schema,
    *,
    inferred: bool = True,
    is_records: bool = False,
    at: str | None = None,
    reader: ReaderOptions | None = None,
    roots: Mapping[str, Mapping[str, Any]] | None = None,
) -> Provider[Any]:
    """Give the module's View classes their accessors, and return their provider."""
    binding = Binding(schema, inferred, module)
    return Provider(binding, settings_from(is_records, at, reader, roots))


def bind_structs(
    module: Mapping[str, Any],
    schema: model.Schema,
    *,
    inferred: bool = True,
    is_records: bool = False,
    at: str | None = None,
    reader: ReaderOptions | None = None,
    roots: Mapping[str, Mapping[str, Any]] | None = None,
) -> Provider[Any]:
    """Return the provider of the module's Struct classes."""
    from jsonvalue.provider.structs import StructBinding, StructProvider

    settings = settings_from(is_records, at, reader, roots)
    return StructProvider(StructBinding(schema, inferred, module), settings)


__all__ = [
    "AnyType",
    "ArrayOf",
    "AsyncRecords",
    "AsyncSource",
    "AsyncTypedRecords",
    "Embedded",
    "Field",
    "Float",
    "JsonPath",
    "MapOf",
    "Members",
    "Nullable",
    "OnError",
    "ReaderOptions",
    "Record",
    "Records",
    "Ref",
    "Scalar",
    "Schema",
    "Source",
    "Struct",
    "TupleOf",
    "TypedRecords",
    "UnionOf",
    "View",
    "bind_structs",
    "bind_views",
    "field",
]
