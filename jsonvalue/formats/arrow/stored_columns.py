"""The type of a record, from the columns of a stored table: `schema_to_columns` in reverse."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import (
    SPELLING_KEY,
    ArrowColumn,
    ArrowLayout,
    ColumnKind,
    is_wrapped,
)
from jsonvalue.formats.base import RecordType
from jsonvalue.path import WILDCARD, Step, format_path, quote
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.infer.hinted import hinted_type
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    Field,
    MapOf,
    Nullable,
    Record,
    Ref,
    Scalar,
    Schema,
    Type,
)
from jsonvalue.schema.naming import field_names
from jsonvalue.schema.queries import members_of
from jsonvalue.schema.scalars import NUMBER_KINDS, TIME_UNITS

_Steps = tuple[Step, ...]

_PLAIN_KINDS: dict[ColumnKind, Any] = {
    "null": pa.types.is_null,
    "bool": pa.types.is_boolean,
    "int": pa.types.is_integer,
    "float": pa.types.is_floating,
    "date": pa.types.is_date,
}
# The hints that only agree with a kind of column, where the two have different names.
_WORDS_FOR_KIND = {"list": {"array", "tuple"}, "struct": {"record"}}


def stored_record_type(stored: Any, hints: Sequence[Hint]) -> RecordType:
    """Return the type that fills the columns of a `pyarrow.Schema`. Any value may be null.

    A table does not keep how its values were spelled, as epochs for example: `hints` say that.
    """
    fields = list(stored)
    wrapped = is_wrapped(stored.metadata, fields)
    root = _column(pa.field("", fields[0].type if wrapped else pa.struct(fields)))
    if wrapped and root.kind == "datetime":
        root = replace(_column(fields[0]), name="")
    if not wrapped and root.kind != "struct":
        raise JsonError("the table has no columns, or two of one name")
    builder = _TypeBuilder(hints)
    root, type_ = builder.build(root, ())
    for hint in builder.unused:
        raise hint.conflict("the table has no column there")
    schema = Schema(Nullable(type_) if wrapped else type_, tuple(builder.records))
    layout = ArrowLayout(root, wrapped, needs_validation=True)
    return RecordType(schema, None, is_complete=False, layout=layout)


def changed_columns(stored: Any, layout: ArrowLayout) -> list[str]:
    """Describe each column that will have another type, as one that another program wrote may."""
    return [
        f"{quote(old.name, 40)} ({old.type} becomes {new.type})"
        for old, new in zip(stored, layout.schema(), strict=True)
        if old.type != new.type
    ]


def _column(field: Any) -> ArrowColumn:
    spelling = (field.metadata or {}).get(SPELLING_KEY, b"").decode(errors="replace")
    return replace(_column_for(field.type, spelling or None), name=field.name)


def _column_for(type_: Any, spelling: str | None = None) -> ArrowColumn:
    types = pa.types
    for kind, is_kind in _PLAIN_KINDS.items():
        if is_kind(type_):
            return ArrowColumn(kind, accepts_whole_floats=kind == "int")
    if type_ == pa.uuid():
        return ArrowColumn("uuid", parse_as=Scalar("uuid"))
    if types.is_time(type_):
        return ArrowColumn("time", parse_as=Scalar("time"))
    if types.is_timestamp(type_):
        is_local = type_.tz not in (None, "UTC")
        return ArrowColumn(
            "datetime", utc=bool(type_.tz), converts_offsets=is_local, spelling=spelling
        )
    if types.is_decimal(type_):
        return ArrowColumn("decimal", scale=min(max(type_.scale, 0), 38))
    if isinstance(type_, pa.BaseExtensionType) or types.is_union(type_):
        return ArrowColumn("json")
    if types.is_dictionary(type_) or types.is_run_end_encoded(type_):
        return _column_for(type_.value_type)
    if types.is_struct(type_):
        children = tuple(map(_column, type_))
        has_keys = len({child.name for child in children}) == len(children) > 0
        return ArrowColumn("struct", children=children) if has_keys else ArrowColumn("json")
    if types.is_nested(type_):
        is_map = types.is_map(type_)
        child = replace(_column(type_.item_field if is_map else type_.value_field), name="")
        return ArrowColumn("map" if is_map else "list", children=(child,))
    # Bytes and durations too are text in JSON.
    return ArrowColumn("str")


class _TypeBuilder:
    def __init__(self, hints: Sequence[Hint]) -> None:
        self._hints = hints
        self.unused = list(hints)
        self.records: list[Record] = []

    def build(self, column: ArrowColumn, steps: _Steps) -> tuple[ArrowColumn, Type]:
        """Return the column as the hints change it, and the type of its values other than null."""
        hints = [hint for hint in self._hints if _matches(hint.steps, steps)]
        self.unused = [hint for hint in self.unused if hint not in hints]
        kind = column.kind
        if kind not in ("null", "json", "list", "map", "struct"):
            type_: Type = Scalar(kind)
            for hint in hints:
                column, type_ = _hinted(column, hint)
            return column, type_
        for hint in hints:
            if hint.is_scalar or hint.words - {"optional", kind, *_WORDS_FOR_KIND.get(kind, ())}:
                raise _contradiction(hint, column)
        if not column.children:
            return column, AnyType()
        built = [
            self.build(child, (*steps, child.name if kind == "struct" else WILDCARD))
            for child in column.children
        ]
        column = replace(column, children=tuple(child for child, _ in built))
        types = {child.name: Nullable(type_) for child, type_ in built}
        if kind != "struct":
            return column, (ArrayOf if kind == "list" else MapOf)(types[""])
        names = field_names(types)
        fields = (Field(key, names[key], type_, optional=True) for key, type_ in types.items())
        self.records.append(Record(f"Row{len(self.records) + 1}", tuple(fields)))
        return column, Ref(self.records[-1].name)


def _hinted(column: ArrowColumn, hint: Hint) -> tuple[ArrowColumn, Type]:
    hint = replace(hint, words=hint.words - {"optional"})
    plain = Scalar(column.kind)  # type: ignore[arg-type]
    if hint.words <= {column.kind} and column.kind not in NUMBER_KINDS and not hint.date_format:
        converts = column.converts_offsets or (column.utc and bool(hint.words))
        return replace(column, converts_offsets=converts), plain
    # What the values are in JSON. Numbers may be quoted or bare.
    spelled: Type = AnyType() if hint.words & {*NUMBER_KINDS} else plain
    type_ = hinted_type(hint, Scalar("float") if hint.words & {*TIME_UNITS} else spelled)
    scalars = [member for member in members_of(type_) if isinstance(member, Scalar)]
    if isinstance(type_, Nullable) or {scalar.kind for scalar in scalars} != {column.kind}:
        raise _contradiction(hint, column)
    scalar = max(scalars, key=lambda scalar: scalar.wire or "")
    wire = scalar.wire or ""
    if column.kind == "datetime" and wire and column.utc != ("%" not in wire or "%z" in wire):
        raise _contradiction(hint, column)
    return replace(column, parse_as=scalar) if wire else column, type_


def _contradiction(hint: Hint, column: ArrowColumn) -> JsonError:
    return hint.conflict(f"the column at {format_path(hint.steps)} holds {column.describe()}")


def _matches(pattern: _Steps, steps: _Steps) -> bool:
    return len(pattern) == len(steps) and all(
        wanted is WILDCARD or wanted == step for wanted, step in zip(pattern, steps, strict=True)
    )
