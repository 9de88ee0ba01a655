"""The columns of an Arrow table, and the metadata that says how to convert them back to JSON.

The metadata is a stored format, described in docs/parquet.md. Every release must read the
metadata of all earlier ones.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from types import NoneType
from typing import Any, Literal, NamedTuple, TypeAlias

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow import pa
from jsonvalue.schema.model import Scalar, ScalarKind
from jsonvalue.schema.scalars import SCALARS
from jsonvalue.value.tree import NonFinite

DECIMAL_PRECISION = 38
# The key of a timestamp field's metadata that holds `ArrowColumn.spelling`.
SPELLING_KEY = b"jsonvalue.spelling"

_METADATA_KEY = b"jsonvalue"
_METADATA_VERSION = 1
# The name of the only column of a wrapped table.
_WRAPPER_NAME = "value"

ColumnKind: TypeAlias = ScalarKind | Literal["null", "json", "list", "map", "struct"]


class ColumnKindSpec(NamedTuple):
    # None where the type has parameters, which `ArrowColumn.field` fills in.
    arrow_type: Any
    # How error messages call a value that fits.
    description: str
    # The types in a tree that pyarrow takes without conversion. It refuses to round an integer.
    native_types: frozenset[type] = frozenset((NoneType,))
    # The type in a tree that a nested column holds.
    container: type | None = None


def _or_null(*types: type) -> frozenset[type]:
    return frozenset((NoneType, *types))


COLUMN_KINDS: dict[ColumnKind, ColumnKindSpec] = {
    "null": ColumnKindSpec(pa.null(), "null"),
    "bool": ColumnKindSpec(pa.bool_(), SCALARS["bool"].description, _or_null(bool)),
    "int": ColumnKindSpec(pa.int64(), "an integer that fits 64 bits", _or_null(int)),
    "float": ColumnKindSpec(
        pa.float64(), "a number that fits a double", _or_null(int, float, NonFinite)
    ),
    "decimal": ColumnKindSpec(None, SCALARS["decimal"].description),
    "str": ColumnKindSpec(pa.string(), SCALARS["str"].description, _or_null(str)),
    "date": ColumnKindSpec(pa.date32(), SCALARS["date"].description),
    "datetime": ColumnKindSpec(None, "a date-time"),
    "time": ColumnKindSpec(pa.time64("us"), "a time with no zone"),
    "uuid": ColumnKindSpec(pa.uuid(), "a UUID"),
    "json": ColumnKindSpec(pa.json_(), "any value"),
    "list": ColumnKindSpec(None, "an array", container=list),
    "map": ColumnKindSpec(None, "an object", container=dict),
    "struct": ColumnKindSpec(None, "an object", container=dict),
}


@dataclass(frozen=True)
class ArrowColumn:
    """How the values at one path in the records are stored. Nested columns form a tree."""

    kind: ColumnKind
    name: str = ""
    # A struct's fields, or the one column for a list's elements or a map's values.
    children: tuple[ArrowColumn, ...] = ()
    # The type to parse each value as, where a hint asked for a conversion, as from an epoch.
    parse_as: Scalar | None = None
    # A decimal's digits after the point.
    scale: int = 0
    # Whether an integer column accepts 3.0. If the columns were guessed, 3.0 must not fit,
    # because inference from all records would have chosen floats.
    accepts_whole_floats: bool = False
    # Whether a timestamp is in UTC. If not, it has no zone.
    utc: bool = False
    # Whether date-times are converted to UTC. That loses their offsets, so it needs a hint.
    converts_offsets: bool = False
    # A date-time from the input with every digit zero, so that reading can restore its format.
    spelling: str | None = None
    # Whether a sample or a JSON Schema forbids null here.
    required: bool = False

    def walk(self) -> Iterator[ArrowColumn]:
        """Yield this column and every column nested in it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def describe(self) -> str:
        """Say which values fit, for an error message."""
        description = COLUMN_KINDS[self.kind].description
        if self.converts_offsets:
            return f"{description} with a zone"
        if self.kind == "datetime":
            return f"{description} in UTC" if self.utc else f"{description} with no zone"
        if self.kind == "decimal":
            return f"{description} that fits decimal({DECIMAL_PRECISION}, {self.scale})"
        return description

    def field(self) -> Any:
        """Return the `pyarrow.Field`."""
        fields = [child.field() for child in self.children]
        if self.kind == "struct":
            type_ = pa.struct(fields)
        elif self.kind == "list":
            type_ = pa.list_(fields[0].with_name("element"))
        elif self.kind == "map":
            type_ = pa.map_(pa.string(), fields[0].with_name("value"))
        elif self.kind == "datetime":
            type_ = pa.timestamp("us", "UTC" if self.utc else None)
        elif self.kind == "decimal":
            type_ = pa.decimal128(DECIMAL_PRECISION, self.scale)
        else:
            type_ = COLUMN_KINDS[self.kind].arrow_type
        metadata = {SPELLING_KEY: self.spelling} if self.spelling else None
        return pa.field(self.name, type_, metadata=metadata)


@dataclass(frozen=True)
class ArrowLayout:
    """The columns of a whole table."""

    # A whole record. Unless `wrapped`, it is a struct whose fields are the table's columns.
    root: ArrowColumn
    # Whether the table has one column that holds whole records, as when they are not objects.
    wrapped: bool
    # Whether a record may fit the columns and still break the given types, such as an enum.
    needs_validation: bool

    def schema(self) -> Any:
        """Return the `pyarrow.Schema`."""
        field = self.root.field()
        fields = [field.with_name(_WRAPPER_NAME)] if self.wrapped else list(field.type)
        metadata = json.dumps({"version": _METADATA_VERSION, "wrapped": self.wrapped})
        return pa.schema(fields, {_METADATA_KEY: metadata})


def is_wrapped(metadata: dict[bytes, bytes] | None, fields: list[Any]) -> bool:
    """Say whether a stored table's records are the values of its only column, and not its rows."""
    try:
        stored = json.loads((metadata or {}).get(_METADATA_KEY, b'{"version":1}'))
        version = int(stored["version"])
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise JsonError('the file\'s "jsonvalue" metadata is damaged') from None
    if version > _METADATA_VERSION:
        raise JsonError(
            f"the file follows version {version} of jsonvalue's conventions for tables",
            hint="a later release of jsonvalue reads it",
        )
    # Other tools may keep the metadata while they change the columns.
    return stored.get("wrapped") is True and [field.name for field in fields] == [_WRAPPER_NAME]
