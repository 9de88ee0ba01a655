"""Puts a member on the base of a tagged union when its type differs only a little among the cases.

The base gets a type that covers them all, and each case keeps its own. A member that differs
wholly, such as an event's payload, stays off the base: under an unseen tag it could be anything.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from jsonvalue.schema import naming
from jsonvalue.schema.model import (
    ArrayOf,
    Field,
    MapOf,
    Nullable,
    Record,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
    UnionOf,
)
from jsonvalue.schema.queries import container_of, members_of, parts_of
from jsonvalue.schema.scalars import json_type

# How many classes deep a covering class goes. Deeper members that differ are left out of it.
_MAX_DEPTH = 3
_KINDS = ("boolean", "number", "string", "list", "dict")


def with_common_members(schema: Schema, reserved: Collection[str] = ()) -> Schema:
    """Return the schema with fuller bases, and the classes that those need at its end."""
    covers = _Covers(schema, reserved)
    records = [covers.full_base(record) if record.cases else record for record in schema.records]
    bases = {record.name: record for record in records if record.cases}
    records = [_base_fields_first(r, bases[r.base]) if r.base else r for r in records]
    return replace(schema, records=(*records, *covers.made))


def _base_fields_first(case: Record, base: Record) -> Record:
    positions = {field.key: position for position, field in enumerate(base.fields)}
    fields = sorted(case.fields, key=lambda field: positions.get(field.key, len(positions)))
    return replace(case, fields=tuple(fields))


class _Covers:
    """Makes the types that cover others. `made` has the new classes."""

    def __init__(self, schema: Schema, reserved: Collection[str]) -> None:
        self._schema = schema
        self._taken = {*reserved, *(record.name for record in schema.records)}
        self._coverable: dict[tuple[frozenset[Ref], int], list[list[Field]]] = {}
        self._by_fields: dict[tuple[Field, ...], Ref] = {}
        self.made: list[Record] = []

    def full_base(self, base: Record) -> Record:
        cases = list(dict.fromkeys(Ref(name) for _, name in base.cases))
        key_sets = {frozenset(f.key for f in self._schema.record(c.name).fields) for c in cases}
        had = {field.key for field in base.fields}
        added = [
            self._field(fields, base.name, _MAX_DEPTH)
            for fields in (self._common_fields(cases, _MAX_DEPTH) if len(cases) > 1 else ())
            # If the cases have the same keys, a member's kind is the very thing that the tag tells.
            if fields[0].key not in had and (len(key_sets) > 1 or _share_a_kind(fields))
        ]
        return replace(base, fields=(*base.fields, *added))

    def _common_fields(self, refs: Sequence[Ref], depth: int) -> list[list[Field]]:
        """List the fields of each key that all the records have, if one type can cover them."""
        known = frozenset(refs), depth
        if known not in self._coverable:
            by_key: dict[str, list[Field]] = {}
            for ref in refs:
                for field in self._schema.record(ref.name).fields:
                    by_key.setdefault(field.key, []).append(field)
            self._coverable[known] = [
                fields
                for fields in by_key.values()
                if len(fields) == len(refs) and self._can_cover([f.type for f in fields], depth)
            ]
        return self._coverable[known]

    def _can_cover(self, types: Sequence[Type], depth: int) -> bool:
        kinds = _by_kind(types)
        if len(kinds) > 1 and not kinds.keys() <= {*_KINDS}:
            return False
        return all(self._can_cover_alike(members, depth) for members in kinds.values())

    def _can_cover_alike(self, members: list[Any], depth: int) -> bool:
        if len(members) == 1 or all(isinstance(member, Scalar) for member in members):
            return True
        if len({(type(member), len(parts_of(member))) for member in members}) > 1:
            return False
        if isinstance(members[0], Ref):
            fewest = min(len(self._schema.record(ref.name).fields) for ref in members)
            return depth > 0 and len(self._common_fields(members, depth - 1)) * 2 > fewest
        # Arrays of numbers and arrays of arrays, as in GeoJSON, differ by more than a little.
        return isinstance(members[0], ArrayOf | MapOf | TupleOf) and all(
            _kinds_meet(parts) and self._can_cover(parts, depth)
            for parts in zip(*map(parts_of, members), strict=True)
        )

    def _field(self, fields: Sequence[Field], owner: str, depth: int) -> Field:
        type_ = self._cover([field.type for field in fields], fields[0].key, owner, depth)
        optional, untyped = any(f.optional for f in fields), all(f.untyped for f in fields)
        return replace(fields[0], type=type_, optional=optional, untyped=untyped)

    def _cover(self, types: Sequence[Type], key: str, owner: str, depth: int) -> Type:
        if len(set(types)) == 1:
            return types[0]
        kinds = _by_kind(types)
        order = sorted(kinds, key=_KINDS.index) if len(kinds) > 1 else kinds
        members = [self._cover_alike(kinds[kind], key, owner, depth) for kind in order]
        type_ = UnionOf(tuple(members)) if len(members) > 1 else members[0]
        return Nullable(type_) if any(isinstance(one, Nullable) for one in types) else type_

    def _cover_alike(self, members: list[Any], key: str, owner: str, depth: int) -> Type:
        first: Type = members[0]
        if len(members) == 1:
            return first
        if isinstance(first, Scalar):
            return _cover_scalars(members)
        if isinstance(first, Ref):
            return self._cover_records(members, key, owner, depth - 1)
        by_position = zip(*map(parts_of, members), strict=True)
        parts = [self._cover(types, naming.singular(key), owner, depth) for types in by_position]
        return type(first)(*parts) if isinstance(first, ArrayOf | MapOf) else TupleOf(tuple(parts))

    def _cover_records(self, refs: list[Ref], key: str, owner: str, depth: int) -> Ref:
        """Return a class of the members that all have, so that code for it works on each."""
        fields = tuple(self._field(f, owner, depth) for f in self._common_fields(refs, depth))
        for ref in refs:
            record = self._schema.record(ref.name)
            if set(record.fields) == set(fields) and not (record.cases or record.base):
                return ref
        if fields not in self._by_fields:
            names = naming.field_names(field.key for field in fields)
            named = tuple(replace(field, name=names[field.key]) for field in fields)
            self.made.append(Record(self._free_name(key, owner), named))
            self._by_fields[fields] = Ref(self.made[-1].name)
        return self._by_fields[fields]

    def _free_name(self, key: str, owner: str) -> str:
        own = naming.pascal_case(key)
        free = (n for n in (own, owner + own) if naming.is_class_name(n) and n not in self._taken)
        name = next(free, None) or naming.NameNumberer(self._taken).next_free(owner + own)
        self._taken.add(name)
        return name


def _kind(member: Type) -> str:
    if isinstance(member, Scalar):
        return json_type(member).replace("integer", "number")
    is_container = isinstance(member, ArrayOf | TupleOf | MapOf | Ref)
    return container_of(member).__name__ if is_container else "other"


def _by_kind(types: Sequence[Type]) -> dict[str, list[Type]]:
    """Group the distinct members of the types by their kind of JSON."""
    kinds: dict[str, list[Type]] = {}
    for member in dict.fromkeys(member for type_ in types for member in members_of(type_)):
        kinds.setdefault(_kind(member), []).append(member)
    return kinds


def _kinds_meet(types: Sequence[Type]) -> bool:
    return bool(set.intersection(*(set(_by_kind([type_])) for type_ in types)))


def _share_a_kind(fields: Sequence[Field]) -> bool:
    return _kinds_meet([field.type for field in fields])


def _cover_scalars(scalars: list[Scalar]) -> Scalar:
    """Cover scalars of one kind of JSON. Choices are dropped, as an unseen tag may bring more."""
    forms = {(scalar.kind, None if scalar.wire == "z" else scalar.wire) for scalar in scalars}
    if len(forms) == 1:
        return Scalar(scalars[0].kind, scalars[0].wire, naive=any(s.naive for s in scalars))
    if _kind(scalars[0]) == "string":
        return Scalar("str")
    return Scalar("decimal" if ("decimal", None) in forms else "float")
