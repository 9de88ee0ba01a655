"""The columns of a table, and the metadata that says how they convert back.

The metadata is a stored format, described in docs/parquet.md. Every release reads every version.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow.extra import pa
from jsonvalue.schema.model import Scalar, ScalarKind

VERSION = 1
SPELLING_KEY = b"jsonvalue.spelling"
# The one column of a table whose records are not its rows' members.
WRAPPER = "value"
DECIMAL_DIGITS = 38

_TABLE_KEY = b"jsonvalue"

Kind: TypeAlias = ScalarKind | Literal["null", "json", "list", "map", "struct"]

_PLAIN = {
    "null": pa.null(),
    "bool": pa.bool_(),
    "int": pa.int64(),
    "float": pa.float64(),
    "str": pa.string(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "uuid": pa.uuid(),
    "json": pa.json_(),
}


@dataclass(frozen=True)
class Column:
    """The values at one place in the records."""

    kind: Kind
    name: str = ""
    # A struct's fields, or the one column of a list's or a map's items.
    children: tuple[Column, ...] = ()
    # How a leaf is spelled in JSON, where a hint gave it a spelling of its own.
    wire: Scalar | None = None
    scale: int = 0
    # Whether 3.0 is an integer here. Under a guess it is a sign that the column is of floats.
    takes_whole_fractions: bool = False
    utc: bool = False
    # Whether a date-time with any offset is converted to UTC. Only a hint allows that loss.
    converts_offsets: bool = False
    # A date-time as the input spells it, with every digit a zero.
    spelling: str | None = None
    # Whether types that were given refuse null here.
    required: bool = False

    def walk(self) -> Iterator[Column]:
        yield self
        for child in self.children:
            yield from child.walk()

    def field(self, *, as_text: bool = False) -> Any:
        """`as_text` leaves dates and date-times as the strings that they are in JSON."""
        fields = [child.field(as_text=as_text) for child in self.children]
        if self.kind == "struct":
            type_ = pa.struct(fields)
        elif self.kind == "list":
            type_ = pa.list_(fields[0].with_name("element"))
        elif self.kind == "map":
            type_ = pa.map_(pa.string(), fields[0].with_name("value"))
        elif as_text and self.kind in ("date", "datetime"):
            return pa.field(self.name, pa.string())
        elif self.kind == "datetime":
            type_ = pa.timestamp("us", "UTC" if self.utc else None)
        elif self.kind == "decimal":
            type_ = pa.decimal128(DECIMAL_DIGITS, self.scale)
        else:
            type_ = _PLAIN[self.kind]
        metadata = {SPELLING_KEY: self.spelling} if self.spelling else None
        return pa.field(self.name, type_, metadata=metadata)


@dataclass(frozen=True)
class Layout:
    """`record` is a struct whose fields are the table's columns, or else the only column."""

    record: Column
    wrapped: bool
    # Whether a record that fits the columns is sure to be of the types that they came from.
    suffices: bool

    def schema(self) -> Any:
        field = self.record.field()
        fields = [field.with_name(WRAPPER)] if self.wrapped else list(field.type)
        mark = json.dumps({"version": VERSION, "wrapped": self.wrapped})
        return pa.schema(fields, {_TABLE_KEY: mark})


def is_wrapped(metadata: dict[bytes, bytes] | None, fields: list[Any]) -> bool:
    """Say whether each record is the value in a table's only column, and not its row."""
    try:
        mark = json.loads((metadata or {}).get(_TABLE_KEY, b'{"version":1}'))
        version = int(mark["version"])
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise JsonError('the file\'s "jsonvalue" metadata is damaged') from None
    if version > VERSION:
        raise JsonError(
            f"the file follows version {version} of jsonvalue's conventions for tables",
            hint="a later release of jsonvalue reads it",
        )
    # Other tools may keep the metadata while they change the columns.
    return mark.get("wrapped") is True and [field.name for field in fields] == [WRAPPER]
