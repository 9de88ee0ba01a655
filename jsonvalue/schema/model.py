"""The type model: what samples or a JSON Schema say about data. Immutable and hashable."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Literal, TypeAlias

ScalarKind: TypeAlias = Literal[
    "bool", "int", "float", "decimal", "str", "date", "datetime", "time", "timedelta", "uuid"
]


@dataclass(frozen=True)
class AnyType:
    """Any JSON value. It is read as a `JsonValue`."""


@dataclass(frozen=True)
class Scalar:
    """A Python scalar, and how it is written in JSON (its wire form).

    `wire` is None for the usual form. The others are:

    - `"quoted"`: a number in a string
    - `"z"`: an ISO date-time or time whose UTC is `Z`, and not `+00:00`
    - `"epoch_s"`, `"epoch_ms"`, `"epoch_us"`, `"epoch_ns"`: a date-time as a number
    - `"duration_s"`, `"duration_ms"`: a duration as a number
    - one of those six after `quoted_`: that number in a string
    - `"dotnet_date"`: a date-time as `/Date(1714979289000)/`; `"dotnet_offset"`: with `+0000` too
    - `"clock"`, `"seconds"`, `"units"`: a duration as `01:30:00`, `5400s` or `1h30m0s`
    - a `strftime` format, which holds a `%`

    `choices` are the only values allowed, from a JSON Schema `enum`. `naive` says that an ISO
    date-time or time was seen without an offset. `name` is that of a named enum. `enum` is the
    user's class whose members the choices are read as; a generated module has its name, as
    `"module:Class"`. With `truncate`, a time or a duration that is finer than a microsecond is cut
    short and not refused, and so is a leap second.
    """

    kind: ScalarKind
    wire: str | None = None
    choices: tuple[str | int | float | bool, ...] | None = None
    naive: bool = False
    name: str | None = None
    truncate: bool = False
    enum: type[Enum] | str | None = None


@dataclass(frozen=True)
class ArrayOf:
    item: Type


@dataclass(frozen=True)
class TupleOf:
    """An array of fixed length, with a type for each position."""

    items: tuple[Type, ...]


@dataclass(frozen=True)
class MapOf:
    """An object whose keys are data."""

    value: Type


@dataclass(frozen=True)
class UnionOf:
    """Two or more types, each for another kind of JSON: boolean, number, string, array, object."""

    members: tuple[Type, ...]


@dataclass(frozen=True)
class Nullable:
    """`inner` or null. It wraps a whole union, and never holds another `Nullable`.

    With `empty_is_null`, the empty string is read as None too, and None is written as that.
    """

    inner: Type
    empty_is_null: bool = False


@dataclass(frozen=True)
class Embedded:
    """A string that holds JSON text, which is read as `inner`."""

    inner: Type


@dataclass(frozen=True)
class Ref:
    """The `Record` of this name in the schema. Recursive types go through a `Ref`."""

    name: str


Type: TypeAlias = AnyType | Scalar | ArrayOf | TupleOf | MapOf | UnionOf | Nullable | Embedded | Ref

# The value that tells which case of a union an object is.
Tag: TypeAlias = str | int


@dataclass(frozen=True)
class Field:
    """A member: its JSON `key`, its Python `name`, and whether the key may be absent.

    `doc` is a JSON Schema's description and default, as text for people. `untyped` says that the
    `AnyType` in its type stands for what no sample showed: they had only null, `[]` or `{}` there.
    `any_tag` marks the tag of a case that is also used by itself, where it may have another value.
    """

    key: str
    name: str
    type: Type
    optional: bool = False
    doc: str | None = None
    untyped: bool = field(default=False, compare=False)
    any_tag: bool = False


@dataclass(frozen=True)
class Record:
    """An object with known fields.

    The base of a tagged union has the shared fields, the `tag` key, and `cases`: pairs of a tag
    value and a record's name. Each case names its `base` and lists all of its fields, the shared
    ones too, under the same Python names. `in_doubt` says that the samples did not plainly show a
    union.
    """

    name: str
    fields: tuple[Field, ...]
    tag: str | None = None
    cases: tuple[tuple[Tag, str], ...] = ()
    base: str | None = None
    doc: str | None = None
    in_doubt: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Schema:
    """A root type, and every record that it reaches.

    A schema of a whole API has named `roots` that share the records, and its `root` is `AnyType`.
    """

    root: Type
    records: tuple[Record, ...] = ()
    roots: tuple[tuple[str, Type], ...] = ()

    def record(self, name: str) -> Record:
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Record]:
        return {record.name: record for record in self.records}
