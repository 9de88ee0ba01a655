"""Puts each member that all cases of a tagged union have on its base, so an unseen case has it too.

Type checkers let code read whatever the cases share, at any depth. So where a member's type differs
among them, the base gets a type that covers them all, and each case keeps its own.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from jsonvalue.schema import naming
from jsonvalue.schema.model import (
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
    Type,
)
from jsonvalue.schema.queries import (
    ANY,
    cases_of,
    container_of,
    members_of,
    parts_of,
    schema_of,
    union_of,
)
from jsonvalue.schema.scalars import json_type, widest_scalar

# Past these, a member is any JSON. Recursive classes can be combined in very many ways.
_MAX_DEPTH = 48
_MAX_COVERS = 10_000
_KINDS = ("boolean", "number", "string", "list", "dict")
_KIND_OF_CONTAINER: dict[type, str] = {str: "string", list: "list", dict: "dict"}


def with_common_members(schema: Schema, reserved: Collection[str] = ()) -> Schema:
    """Return the schema with fuller bases, and the classes that those need at its end."""
    covers = _Covers(schema, reserved)
    records = [covers.full_base(record) if record.cases else record for record in schema.records]
    bases = {record.name: record for record in records if record.cases}
    records = [_base_fields_first(r, bases[r.base]) if r.base else r for r in records]
    return replace(schema, records=(*records, *covers.made))


def without_common_members(schema: Schema) -> Schema:
    """Undo `with_common_members`, which importing an exported schema does again."""
    records = {record.name: record for record in schema.records}
    covers: list[Type] = []
    for base in (record for record in schema.records if record.cases):
        cases = [{field.key: field for field in records[name].fields} for _, name in base.cases]
        added = [
            field
            for field in base.fields
            if field.key != base.tag
            and all(field.key in case for case in cases)
            and any(case[field.key].type != field.type for case in cases)
        ]
        covers += (field.type for field in added)
        records[base.name] = replace(base, fields=tuple(f for f in base.fields if f not in added))
    if not covers:
        return schema
    roots = TupleOf((schema.root, *(root for _, root in schema.roots)))
    return replace(schema, records=schema_of(Schema(ANY, tuple(records.values())), roots).records)


def _base_fields_first(case: Record, base: Record) -> Record:
    positions = {field.key: position for position, field in enumerate(base.fields)}
    fields = sorted(case.fields, key=lambda field: positions.get(field.key, len(positions)))
    return replace(case, fields=tuple(fields))


class _Covers:
    """Makes the types that cover others. `made` has the new classes."""

    def __init__(self, schema: Schema, reserved: Collection[str]) -> None:
        self._schema = schema
        self._taken = {*reserved, *(record.name for record in schema.records)}
        self._numberer = naming.NameNumberer(self._taken)
        # None stands for a cover that is being made, until it turns out to contain itself.
        self._by_refs: dict[frozenset[Ref], Type | None] = {}
        self._by_fields: dict[tuple[Field, ...], Ref] = {}
        self.made: list[Record] = []

    def full_base(self, base: Record) -> Record:
        if len(cases_of(self._schema, base)) < 2:
            return base
        common = self._common_fields([Ref(base.name)])
        # In an order that an exported schema gives again.
        common.sort(key=lambda fields: (len({f.type for f in fields}) > 1, len(set(fields)) > 1))
        return replace(base, fields=tuple(self._field(fields, base.name, 0) for fields in common))

    def _common_fields(self, refs: Iterable[Ref]) -> list[list[Field]]:
        """List the fields of each key that all the classes have. A union stands for its cases."""
        records = (self._schema.record(ref.name) for ref in refs)
        classes = {one.name: one for r in records for one in cases_of(self._schema, r) or [r]}
        by_key: dict[str, list[Field]] = {}
        for record in classes.values():
            for field in record.fields:
                by_key.setdefault(field.key, []).append(field)
        return [fields for fields in by_key.values() if len(fields) == len(classes)]

    def _field(self, fields: Sequence[Field], owner: str, depth: int) -> Field:
        type_ = self._cover([field.type for field in fields], fields[0].key, owner, depth)
        optional, untyped = any(f.optional for f in fields), all(f.untyped for f in fields)
        return replace(fields[0], type=type_, optional=optional, untyped=untyped, any_tag=False)

    def _cover(self, types: Sequence[Type], key: str, owner: str, depth: int) -> Type:
        if len(set(types)) == 1:
            return types[0]
        members = dict.fromkeys(chain.from_iterable(map(members_of, types)))
        type_: Type = ANY
        if members and ANY not in members and depth < _MAX_DEPTH:
            kinds = ([member for member in members if _kind(member) == kind] for kind in _KINDS)
            found = [self._cover_alike(alike, key, owner, depth + 1) for alike in kinds if alike]
            type_ = union_of(found)
        nullable = [one for one in types if isinstance(one, Nullable)]
        return Nullable(type_, any(one.empty_is_null for one in nullable)) if nullable else type_

    def _cover_alike(self, members: list[Any], key: str, owner: str, depth: int) -> Type:
        """Cover types that are all for one kind of JSON."""
        classes = set(map(type, members))
        if classes == {Embedded}:
            return Embedded(self._cover([member.inner for member in members], key, owner, depth))
        if Embedded in classes:
            return Scalar("str")
        if len(members) == 1:
            return members[0]  # type: ignore[no-any-return]
        if classes == {Scalar}:
            # Choices are dropped, as an unseen tag may bring more.
            return widest_scalar(members)
        if classes == {Ref} and len(self._by_refs) < _MAX_COVERS:
            return self._cover_classes(members, key, owner, depth)
        if Ref in classes:
            return MapOf(ANY)
        key, parts = naming.singular(key), list(map(parts_of, members))
        if classes == {TupleOf} and len(set(map(len, parts))) == 1:
            positions = zip(*parts, strict=True)
            return TupleOf(tuple(self._cover(types, key, owner, depth) for types in positions))
        inner = self._cover(list(chain(*parts)), key, owner, depth)
        return MapOf(inner) if MapOf in classes else ArrayOf(inner)

    def _cover_classes(self, refs: list[Ref], key: str, owner: str, depth: int) -> Type:
        """Return a class of the members that all have, so that code for it works on each."""
        covered = frozenset(refs)
        if covered in self._by_refs:
            cover = self._by_refs[covered] = self._by_refs[covered] or self._new_name(key, owner)
            return cover
        self._by_refs[covered] = None
        fields = tuple(self._field(f, owner, depth) for f in self._common_fields(refs))
        cover = (
            self._by_refs[covered] or self._known_cover(refs, fields) or self._new_name(key, owner)
        )
        if isinstance(cover, Ref) and cover not in refs and cover != self._by_fields.get(fields):
            names = naming.field_names(field.key for field in fields)
            self.made.append(
                Record(cover.name, tuple(replace(f, name=names[f.key]) for f in fields))
            )
            self._by_fields[fields] = cover
        self._by_refs[covered] = cover
        return cover

    def _known_cover(self, refs: list[Ref], fields: tuple[Field, ...]) -> Type | None:
        for ref in refs:
            record = self._schema.record(ref.name)
            if set(record.fields) == set(fields) and not (record.cases or record.base):
                return ref
        return self._by_fields.get(fields) if fields else MapOf(ANY)

    def _new_name(self, key: str, owner: str) -> Ref:
        own = naming.pascal_case(key)
        free = (n for n in (own, owner + own) if naming.is_class_name(n) and n not in self._taken)
        name = next(free, None) or self._numberer.next_free(owner + own)
        self._taken.add(name)
        return Ref(name)


def _kind(member: Type) -> str:
    if isinstance(member, Scalar):
        return json_type(member).replace("integer", "number")
    return _KIND_OF_CONTAINER[container_of(member)]
