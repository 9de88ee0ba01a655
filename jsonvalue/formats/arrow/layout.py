"""From the type of a record to columns that hold each of its values exactly."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from jsonvalue.formats.arrow.columns import Column, Layout
from jsonvalue.formats.csv.names import is_encodable
from jsonvalue.schema.infer.evidence import ColumnStats
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    MapOf,
    Nullable,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
    UnionOf,
)

# Arrow's interfaces stop at 64 levels, and a list or a map may count twice. The lower depths are
# for types that multiply, as records that hold one another do.
_DEPTHS = (24, 12, 6, 4, 3, 2)
_MOST_NESTED_COLUMNS = 10_000
# The digits after the point, where later records may have more than were seen.
_OPEN_SCALE = 18

_JSON = Column("json")


class _TooWide(Exception):
    pass


def layout_of(schema: Schema, facts: ColumnStats | None, *, complete: bool) -> Layout:
    """`complete` says that the facts are those of all records, and not of a sample."""
    for depth in _DEPTHS:
        try:
            return _Planner(schema, complete, depth).layout(facts)
        except _TooWide:
            continue
    return _Planner(schema, complete, 1).layout(facts)


class _Planner:
    def __init__(self, schema: Schema, complete: bool, depth: int) -> None:
        self._schema = schema
        self._complete = complete
        self._depth = depth
        self._room = _MOST_NESTED_COLUMNS
        # Whether the types say more than the columns do.
        self._finer = False

    def layout(self, facts: ColumnStats | None) -> Layout:
        root = self._schema.root
        record = self._column([root], facts, frozenset(), 0)
        wrapped = record.kind != "struct" or isinstance(root, Nullable)
        return Layout(record, wrapped, self._complete or not self._finer)

    def _column(
        self, types: Sequence[Type], facts: ColumnStats | None, within: frozenset[Type], depth: int
    ) -> Column:
        """There are several `types` where the cases of a union, or a tuple's places, meet."""
        self._room -= depth > 1
        if self._room < 0:
            raise _TooWide
        if self._complete and facts and facts.blank and AnyType() in map(_not_null, types):
            return _JSON if "json" in facts.hinted else Column("null")
        members = list(dict.fromkeys(m for type_ in types for m in _alternatives(type_)))
        column = self._of_members(members, facts, within, depth)
        nullable = any(isinstance(type_, Nullable) for type_ in types)
        return replace(column, required=not (self._complete or nullable))

    def _of_members(
        self, members: list[Type], facts: ColumnStats | None, within: frozenset[Type], depth: int
    ) -> Column:
        scalars = [member for member in members if isinstance(member, Scalar)]
        if members and len(scalars) == len(members):
            return self._leaf(scalars, facts)
        if not members or depth >= self._depth or not within.isdisjoint(members):
            return _JSON
        refs = [member for member in members if isinstance(member, Ref)]
        if len(refs) == len(members):
            return self._struct(refs, facts, within.union(refs), depth)
        values = [member.value for member in members if isinstance(member, MapOf)]
        if len(values) == len(members):
            item = self._column(values, facts and facts.values(), within, depth + 1)
            return _JSON if item.kind in ("json", "null") else Column("map", children=(item,))
        items: list[Type] = []
        for member in members:
            if not isinstance(member, ArrayOf | TupleOf):
                return _JSON
            self._finer |= isinstance(member, TupleOf)
            items += member.items if isinstance(member, TupleOf) else (member.item,)
        item = self._column(items, facts and facts.elements(), within, depth + 1)
        return _JSON if item.kind == "json" else Column("list", children=(item,))

    def _struct(
        self, refs: list[Ref], facts: ColumnStats | None, within: frozenset[Type], depth: int
    ) -> Column:
        records = [self._schema.record(ref.name) for ref in refs]
        records += [self._schema.record(case) for base in records for _, case in base.cases]
        self._finer |= len(records) > 1
        # First in the order seen, which a tagged union's types do not keep.
        types: dict[str, list[Type]] = {key: [] for key in (facts.keys if facts else ())}
        for field in (field for record in records for field in record.fields):
            type_ = Nullable(_not_null(field.type)) if field.optional else field.type
            types.setdefault(field.key, []).append(type_)
        # Arrow's C interface ends a name at a NUL.
        if any("\0" in key for key in types):
            return _JSON
        children = [
            replace(self._column(found, facts and facts.field(key), within, depth + 1), name=key)
            for key, found in types.items()
            # A key with a lone surrogate gets no column, so that its record is refused.
            if found and is_encodable(key)
        ]
        return Column("struct", children=tuple(children)) if children else _JSON

    def _leaf(self, scalars: list[Scalar], facts: ColumnStats | None) -> Column:
        self._finer |= len(scalars) > 1 or scalars[0].choices is not None
        kinds = {scalar.kind for scalar in scalars}
        wires = {scalar.wire for scalar in scalars} - {None, "z"}
        if wires:
            return self._hinted(scalars, facts)
        if kinds == {"bool"}:
            return Column("bool")
        if kinds <= {"int", "float", "decimal"}:
            return self._number(kinds, facts)
        if not kinds.isdisjoint(("bool", "int", "float", "decimal")):
            return _JSON
        if kinds == {"date"}:
            return Column("date")
        if facts and len(kinds) == 1 and kinds <= facts.hinted and (asked := self._asked(facts)):
            return asked
        if kinds == {"datetime"} and (column := _timestamp(scalars, facts)):
            return column
        self._finer |= kinds != {"str"}
        return Column("str")

    def _asked(self, facts: ColumnStats) -> Column | None:
        """Return the column for a hinted type that stays text when it is only guessed."""
        is_zoned = facts.utc or facts.offsets
        # Later records may be in zones of which an empty sample tells nothing.
        is_sure = self._complete or not facts.blank
        if "uuid" in facts.hinted:
            return Column("uuid", wire=Scalar("uuid"))
        if "time" in facts.hinted and is_sure and not is_zoned:
            return Column("time", wire=Scalar("time"))
        if "datetime" in facts.hinted and is_sure and not facts.naive:
            spelling = None if facts.offsets else _spelling(facts)
            return Column("datetime", utc=True, converts_offsets=True, spelling=spelling)
        return None

    def _number(self, kinds: Collection[str], facts: ColumnStats | None) -> Column:
        if "decimal" not in kinds and "float" in kinds:
            return _JSON if facts and facts.past_2_53 else Column("float")
        if facts and facts.past_int64:
            return _JSON
        if "decimal" not in kinds:
            fractions = facts is not None and (facts.floats or facts.decimals)
            return Column("int", takes_whole_fractions=fractions or not self._complete)
        # Without facts, nothing says that a decimal128 has room.
        if facts is None or facts.floats or facts.scale is None:
            return _JSON
        return Column("decimal", scale=facts.scale if self._complete else _OPEN_SCALE)

    def _hinted(self, scalars: list[Scalar], facts: ColumnStats | None) -> Column:
        """A quoted number, an epoch or a date format becomes what the hint says that it is."""
        self._finer = True
        scalar = replace(max(scalars, key=lambda scalar: scalar.wire or ""), choices=None)
        kind, wire = scalar.kind, scalar.wire or ""
        forms = {(other.kind, other.wire) for other in scalars}
        if forms - {(kind, wire), (kind, None if wire == "quoted" else wire)}:
            return _JSON
        if kind == "datetime":
            return Column(kind, wire=scalar, utc="%" not in wire or "%z" in wire.lower())
        if kind == "int" or kind == "float" or kind == "decimal" or kind == "date":
            wide = facts and (facts.past_int64 or (kind == "float" and facts.past_2_53))
            return _JSON if wide else Column(kind, wire=scalar, scale=_OPEN_SCALE)
        is_zoned = "%z" in wire.lower()
        return Column("time", wire=scalar) if kind == "time" and not is_zoned else Column("str")


def _timestamp(scalars: list[Scalar], facts: ColumnStats | None) -> Column | None:
    """A timestamp has no offset of its own, so only times all in UTC, or all naive, become one."""
    if facts is None or facts.blank:
        in_utc = all(scalar.wire == "z" for scalar in scalars)
        return Column("datetime", utc=True) if in_utc else None
    if facts.offsets or facts.utc == facts.naive:
        return None
    return Column("datetime", utc=facts.utc, spelling=_spelling(facts))


def _spelling(facts: ColumnStats) -> str | None:
    return re.sub(r"\d", "0", facts.example) if isinstance(facts.example, str) else None


def _not_null(type_: Type) -> Type:
    return type_.inner if isinstance(type_, Nullable) else type_


def _alternatives(type_: Type) -> tuple[Type, ...]:
    inner = _not_null(type_)
    return inner.members if isinstance(inner, UnionOf) else (inner,)
