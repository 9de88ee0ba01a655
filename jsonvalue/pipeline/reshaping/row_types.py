"""The type of the rows, from a provider's type of the records that they are made from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from jsonvalue.formats.base import RecordType
from jsonvalue.formats.csv.conventions import Keys
from jsonvalue.path import Key
from jsonvalue.pipeline.reshaping.picks import Steps, Template
from jsonvalue.schema.infer.evidence import ColumnStats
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
    TupleOf,
    Type,
    UnionOf,
)
from jsonvalue.schema.naming import field_names
from jsonvalue.schema.queries import container_of, members_of, schema_of
from jsonvalue.schema.scalars import wire_types

_Fields = dict[str, Field]


class TypeAndStats(NamedTuple):
    """The type at one path, and what the samples showed there."""

    type: Type
    stats: ColumnStats | None = None


class _RowStats(ColumnStats):
    """The statistics of objects whose members have been moved there from elsewhere."""

    def __init__(self, like: ColumnStats, members: Mapping[str, ColumnStats | None]) -> None:
        vars(self).update(vars(like), blank=False, arrays=False, hinted=set())
        self._members = members

    @property
    def keys(self) -> list[str]:
        return list(self._members)

    def field(self, key: str) -> ColumnStats:
        return self._members.get(key) or self._of([])


class RowTypes:
    """Each method that reshapes does to `root` what the step does to a record."""

    def __init__(self, record_type: RecordType) -> None:
        self.root = TypeAndStats(record_type.schema.root, record_type.stats)
        self._records = {record.name: record for record in record_type.schema.records}

    def record_type(self) -> RecordType:
        schema = Schema(self.root.type, tuple(self._records.values()))
        return RecordType(schema_of(schema, schema.root), self.root.stats, is_complete=False)

    def at(self, steps: Steps, by_name: bool = False) -> TypeAndStats | None:
        """`by_name` takes only the keys that a record declares, and not any key of a mapping."""
        found = self.root
        for step in steps:
            types = [self._member(each, step, by_name) for each in members_of(found.type)]
            if not any(types):
                return None
            type_ = self._merged(filter(None, types))
            may_lack = None in types or isinstance(found.type, Nullable)
            stats = found.stats and (
                found.stats.field(step) if isinstance(step, str) else found.stats.elements()
            )
            found = TypeAndStats(_nullable(type_) if may_lack else type_, stats)
        return found

    def keys_at(self, steps: Steps) -> list[str]:
        found = self.at(steps, by_name=True)
        return list(self._fields(found.type)) if found else []

    def add(self, first: Mapping[str, Type], last: Mapping[str, Type]) -> None:
        """Add members. One that the records have already keeps its own type."""

        def with_added(fields: _Fields) -> _Fields:
            added = _fields_of({**first, **last})
            return {key: fields.get(key) or added[key] for key in (*first, *fields, *last)}

        type_, stats = self.root
        members = members_of(type_)
        if not any(isinstance(each, MapOf | AnyType) for each in members):
            others = [each for each in members if not isinstance(each, Ref)]
            objects = [self._changed(each, with_added) for each in members if each not in others]
            if others or isinstance(type_, Nullable):
                value = _nullable(self._merged(others or [AnyType()]))
                objects.append(self._record({**first, "value": value, **last}))
            type_ = self._merged(objects)
        else:
            type_ = MapOf(AnyType())
        if stats:
            own = {key: stats.field(key) for key in stats.keys}
            stats = _RowStats(stats, dict.fromkeys(first) | own)
        self.root = TypeAndStats(type_, stats)

    def explode(self, keys: Keys, is_mapping: bool) -> None:
        change = partial(self._exploded, is_mapping)
        stats = self.root.stats and _exploded_stats(self.root.stats, keys, is_mapping)
        self.root = TypeAndStats(self._changed_at(self.root.type, keys, change), stats)

    def project(self, template: Template) -> None:
        self.root = self._projected(template)

    def _projected(self, template: Template) -> TypeAndStats:
        found = {
            slot.key: self._projected(slot.inner) if slot.source is None else self.at(slot.source)
            for slot in template
        }
        members = {key: member for key, member in found.items() if member}
        stats = {key: member.stats for key, member in members.items()}
        return TypeAndStats(
            self._record({key: member.type for key, member in members.items()}),
            self.root.stats and _RowStats(self.root.stats, stats),
        )

    def _exploded(self, is_mapping: bool, type_: Type) -> Type:
        types: list[Type] = []
        for each in members_of(type_):
            if isinstance(each, ArrayOf | TupleOf):
                types += each.items if isinstance(each, TupleOf) else [each.item]
            elif isinstance(each, MapOf | Ref) and is_mapping:
                own = [field.type for field in self._fields(each).values()]
                value = each.value if isinstance(each, MapOf) else self._merged(own)
                types.append(self._record({"key": Scalar("str"), "value": value}))
            else:
                types.append(each)
        return _nullable(self._merged(types))

    def _changed_at(self, type_: Type, keys: Keys, change: Callable[[Type], Type]) -> Type:
        if not keys:
            return change(type_)
        inner = partial(self._changed_at, keys=keys[1:], change=change)

        def with_changed(fields: _Fields) -> _Fields:
            own = fields.get(keys[0])
            return fields | {own.key: replace(own, type=inner(own.type))} if own else fields

        members = [
            MapOf(self._merged([each.value, inner(each.value)]))
            if isinstance(each, MapOf)
            else self._changed(each, with_changed)
            for each in members_of(type_)
        ]
        merged = self._merged(members)
        return _nullable(merged) if isinstance(type_, Nullable) else merged

    def _changed(self, type_: Type, change: Callable[[_Fields], _Fields]) -> Type:
        """Copy a record type and its cases, since other paths may have that type too."""
        if not isinstance(type_, Ref):
            return type_

        def copy(name: str, base: str | None) -> str:
            old = self._records[name]
            fields = change({field.key: field for field in old.fields})
            new = self._add(replace(old, fields=tuple(fields.values()), base=base))
            cases = tuple((tag, copy(case, new)) for tag, case in old.cases)
            self._records[new] = replace(self._records[new], cases=cases)
            return new

        return Ref(copy(type_.name, self._records[type_.name].base))

    def _member(self, type_: Type, step: Key, by_name: bool) -> Type | None:
        if isinstance(step, int):
            if isinstance(type_, TupleOf):
                return type_.items[step] if -len(type_.items) <= step < len(type_.items) else None
            if isinstance(type_, ArrayOf):
                return _nullable(type_.item)
        elif isinstance(type_, Ref):
            field = self._fields(type_).get(step)
            if field is not None:
                return _nullable(field.type) if field.optional else field.type
        elif isinstance(type_, MapOf) and not by_name:
            return _nullable(type_.value)
        return Nullable(type_) if isinstance(type_, AnyType) and not by_name else None

    def _fields(self, *types: Type) -> _Fields:
        """Return the fields of all the records among these types, and of their cases."""
        refs = [each for type_ in types for each in members_of(type_) if isinstance(each, Ref)]
        bases = [self._records[ref.name] for ref in refs]
        records = bases + [self._records[name] for base in bases for _, name in base.cases]
        found: dict[str, list[Field]] = {}
        for record in records:
            for field in record.fields:
                found.setdefault(field.key, []).append(field)
        return {
            key: replace(
                fields[0],
                type=self._merged(field.type for field in fields),
                optional=len(fields) < len(records) or any(field.optional for field in fields),
            )
            for key, fields in found.items()
        }

    def _merged(self, types: Iterable[Type]) -> Type:
        """Return a type that takes the values of all these."""
        given = list(dict.fromkeys(types))
        if len(given) == 1:
            return given[0]
        by_kind: dict[object, list[Type]] = {}
        for each in dict.fromkeys(each for type_ in given for each in members_of(type_)):
            by_kind.setdefault(_kind_of(each), []).append(each)
        members = tuple(self._merged_alike(alike) for alike in by_kind.values())
        merged = UnionOf(members) if len(members) > 1 else members[0] if members else AnyType()
        merged = AnyType() if AnyType() in members else merged
        return _nullable(merged) if any(isinstance(t, Nullable) for t in given) else merged

    def _merged_alike(self, types: list[Type]) -> Type:
        if len(types) == 1:
            return types[0]
        scalars = [each for each in types if isinstance(each, Scalar)]
        if not scalars:
            return ArrayOf(AnyType()) if container_of(types[0]) is list else MapOf(AnyType())
        kinds = {scalar.kind for scalar in scalars}
        if len({(scalar.kind, scalar.wire) for scalar in scalars}) == 1:
            return Scalar(scalars[0].kind, scalars[0].wire)
        if _kind_of(scalars[0]) is str:
            return Scalar("str")
        return Scalar("decimal" if "decimal" in kinds else "float")

    def _record(self, types: Mapping[str, Type]) -> Ref:
        return Ref(self._add(Record("Row", tuple(_fields_of(types).values()))))

    def _add(self, record: Record) -> str:
        name = f"{record.name}_{len(self._records)}"
        while name in self._records:
            name += "_"
        names = field_names(field.key for field in record.fields)
        fields = tuple(replace(field, name=names[field.key]) for field in record.fields)
        self._records[name] = replace(record, name=name, fields=fields)
        return name


def _exploded_stats(stats: ColumnStats, keys: Keys, is_mapping: bool) -> ColumnStats:
    if keys:
        members = {key: stats.field(key) for key in stats.keys}
        members[keys[0]] = _exploded_stats(stats.field(keys[0]), keys[1:], is_mapping)
        return _RowStats(stats, members)
    if is_mapping:
        return _RowStats(stats, {"key": None, "value": stats.values()})
    return stats.elements() if stats.arrays else stats


def _fields_of(types: Mapping[str, Type]) -> _Fields:
    return {key: Field(key, "", type_, isinstance(type_, Nullable)) for key, type_ in types.items()}


def _kind_of(type_: Type) -> object:
    if isinstance(type_, Scalar):
        return str if str in wire_types(type_) else bool if type_.kind == "bool" else float
    return None if isinstance(type_, AnyType) else container_of(type_)


def _nullable(type_: Type) -> Type:
    return type_ if isinstance(type_, Nullable) else Nullable(type_)
