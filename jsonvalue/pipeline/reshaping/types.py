"""The type of the rows, from the type that a provider or a table gives to the records."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from jsonvalue.formats.base import RecordType
from jsonvalue.formats.runs import Template
from jsonvalue.path import WILDCARD, Step
from jsonvalue.pipeline.reshaping.names import Keys
from jsonvalue.schema.infer.evidence import ColumnStats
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
    Type,
    UnionOf,
)
from jsonvalue.schema.naming import field_names
from jsonvalue.schema.queries import (
    children,
    container_of,
    members_of,
    nullable,
    schema_of,
    union_of,
)
from jsonvalue.schema.scalars import wire_types

_Fields = dict[str, Field]

_LEVELS_SHOWN = 3


class TypeAndStats(NamedTuple):
    """The type at one path, and what the samples showed there."""

    type: Type
    stats: ColumnStats | None = None


class _RowStats(ColumnStats):
    """The statistics of objects or arrays whose contents have been moved there from elsewhere."""

    def __init__(self, members: Mapping[Step, ColumnStats | None]) -> None:
        self._members = members
        self.blank, self.arrays, self.hinted = False, WILDCARD in members, set()

    @property
    def keys(self) -> list[str]:
        return [key for key in self._members if isinstance(key, str)]

    def field(self, key: str) -> Any:
        return self._members.get(key)

    def values(self) -> Any:
        return None

    def elements(self, index: int | None = None) -> Any:
        return self._members.get(WILDCARD)


class RowTypes:
    """Each method that reshapes does to `root` what an operation does to a record."""

    def __init__(self, record_type: RecordType) -> None:
        self.root = TypeAndStats(record_type.schema.root, record_type.stats)
        self._given = record_type
        self._records = {record.name: record for record in record_type.schema.records}

    def record_type(self) -> RecordType:
        if self.root == (self._given.schema.root, self._given.stats):
            return self._given
        schema = Schema(self.root.type, tuple(self._records.values()))
        return self._given._replace(schema=schema_of(schema, schema.root), stats=self.root.stats)

    def at(self, steps: Sequence[Step], by_name: bool = False) -> TypeAndStats | None:
        """`by_name` takes only the keys that a record declares, and not any key of a mapping."""
        found = self.root
        for step in steps:
            types = [self._member(each, step, by_name) for each in members_of(found.type)]
            if not any(types):
                return None
            type_ = self._merged(filter(None, types))
            may_lack = None in types or isinstance(found.type, Nullable)
            stats = found.stats
            if stats and isinstance(step, str):
                stats = stats.field(step)
            elif stats:
                stats = stats.elements() if stats.arrays else stats.values()
            found = TypeAndStats(nullable(type_) if may_lack else type_, stats)
        return found

    def has(self, steps: Sequence[Step]) -> bool:
        """Say whether the type declares a path, which may pass through arrays without saying so."""
        if self.at(steps, by_name=True) is not None:
            return True
        inside = ((*steps[:n], WILDCARD, *steps[n:]) for n in range(1, len(steps)))
        return any(self.at(each, by_name=True) for each in inside)

    def containers_at(self, keys: Keys) -> set[type]:
        """Return `list` and `dict` if a value may be one, and `object` if it may be anything."""
        members = members_of(found.type) if (found := self.at(keys)) else ()
        return {
            object if isinstance(each, AnyType) else container_of(each)
            for each in members
            if not isinstance(each, Scalar | Embedded)
        }

    def keys_at(self, steps: Keys) -> list[str]:
        found = self.at(steps, by_name=True)
        return list(self._fields(found.type)) if found else []

    def columns(self, keys: Keys = ()) -> Iterator[tuple[Keys, bool]]:
        """Yield the path of each column, for advice, and whether it holds arrays."""
        inner = self.keys_at(keys) if len(keys) < _LEVELS_SHOWN else []
        for key in inner:
            yield from self.columns((*keys, key))
        if keys and not inner and self.at(keys):
            yield keys, list in self.containers_at(keys)

    def add(self, first: Mapping[str, Any], last: Mapping[str, Any]) -> None:
        """Add scalars of these kinds. A member that the records have already keeps its own type."""
        self._add_members(
            {key: Scalar(kind) for key, kind in first.items()},
            {key: Nullable(Scalar(kind)) for key, kind in last.items()},
        )

    def add_list(self, key: str, steps: Sequence[Step] | None) -> None:
        """Add an array of the values at a path, or of any values."""
        item = (steps is not None and self.at(steps)) or TypeAndStats(AnyType())
        self._add_members({}, {key: ArrayOf(item.type)})
        if stats := self.root.stats:
            added = _RowStats({WILDCARD: item.stats})
            self.root = self.root._replace(stats=_RowStats(_members(stats) | {key: added}))

    def drop(self, path: Sequence[Step]) -> None:
        self.root = TypeAndStats(
            self._without(self.root.type, path), _dropped(self.root.stats, path)
        )

    def _without(self, type_: Type, path: Sequence[Step]) -> Type:
        first, *rest = path

        def change(fields: _Fields) -> _Fields:
            named = {key: field for key, field in fields.items() if first in (key, WILDCARD)}
            if not rest:
                return {key: field for key, field in fields.items() if key not in named}
            return fields | {
                k: replace(f, type=self._without(f.type, rest)) for k, f in named.items()
            }

        match type_:
            case Nullable(inner):
                return replace(type_, inner=self._without(inner, path))
            case UnionOf(members):
                return UnionOf(tuple(self._without(member, path) for member in members))
            case ArrayOf(item):
                return ArrayOf(self._without(item, rest if first is WILDCARD else path))
            case TupleOf(items):
                return self._without(ArrayOf(self._merged(items)), path)
            case MapOf(value) if rest:
                changed = self._without(value, rest)
                return MapOf(changed if first is WILDCARD else self._merged([value, changed]))
        return self._changed(type_, change)

    def _add_members(self, first: Mapping[str, Type], last: Mapping[str, Type]) -> None:
        def with_added(fields: _Fields) -> _Fields:
            added = _fields_of({**first, **last})
            return {key: fields.get(key) or added[key] for key in (*first, *fields, *last)}

        type_, stats = self.root
        members = members_of(type_)
        if not any(isinstance(each, MapOf | AnyType) for each in members):
            others = [each for each in members if not isinstance(each, Ref)]
            objects = [self._changed(each, with_added) for each in members if each not in others]
            if others or isinstance(type_, Nullable):
                value = nullable(self._merged(others or [AnyType()]))
                objects.append(self._record({**first, "value": value, **last}))
            type_ = self._merged(objects)
        else:
            type_ = MapOf(AnyType())
        if stats:
            own: dict[Step, Any] = _members(stats) if stats.keys else {"value": stats}
            stats = _RowStats({**dict.fromkeys(first), **own})
        self.root = TypeAndStats(type_, stats)

    def explode(self, keys: Keys, is_mapping: bool) -> None:
        containers = self.containers_at(keys)
        is_mapping = is_mapping and list not in containers
        if not (list in containers or (is_mapping and dict in containers)):
            return
        change = partial(self._exploded, is_mapping)
        stats = self.root.stats and _exploded_stats(self.root.stats, keys, is_mapping)
        self.root = TypeAndStats(self._changed_at(self.root.type, keys, change), stats)

    def project(self, template: Template) -> None:
        self.root = self._projected(template, is_inner=False)

    def _projected(self, template: Template, is_inner: bool = True) -> TypeAndStats:
        found = {
            slot.key: self._projected(slot.inner) if slot.source is None else self.at(slot.source)
            for slot in template
        }
        members = {key: member for key, member in found.items() if member}
        may_lack = is_inner and all(isinstance(each.type, Nullable) for each in members.values())
        stats: dict[Step, ColumnStats | None] = {
            key: member.stats for key, member in members.items()
        }
        type_ = self._record({key: member.type for key, member in members.items()})
        return TypeAndStats(
            nullable(type_) if may_lack else type_, self.root.stats and _RowStats(stats)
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
        return nullable(self._merged(types))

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
        return nullable(merged) if isinstance(type_, Nullable) else merged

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

    def _member(self, type_: Type, step: Step, by_name: bool) -> Type | None:
        if step is WILDCARD:
            if not isinstance(type_, Scalar | AnyType):
                schema = Schema(type_, tuple(self._records.values()))
                return self._merged(inner for _, inner in children(schema, type_))
        elif isinstance(step, int):
            if isinstance(type_, TupleOf):
                return type_.items[step] if -len(type_.items) <= step < len(type_.items) else None
            if isinstance(type_, ArrayOf):
                return nullable(type_.item)
        elif isinstance(type_, Ref):
            field = self._fields(type_).get(step)
            if field is not None:
                return nullable(field.type) if field.optional else field.type
        elif isinstance(type_, MapOf) and not by_name:
            return nullable(type_.value)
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
        merged = AnyType() if AnyType() in members else union_of(members)
        return nullable(merged) if any(isinstance(t, Nullable) for t in given) else merged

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


def _members(stats: ColumnStats) -> dict[Step, ColumnStats | None]:
    return {key: stats.field(key) for key in stats.keys}


def _exploded_stats(stats: ColumnStats | None, keys: Keys, is_mapping: bool) -> ColumnStats | None:
    if stats is None:
        return None
    if keys:
        inner = _exploded_stats(stats.field(keys[0]), keys[1:], is_mapping)
        return _RowStats(_members(stats) | {keys[0]: inner})
    if is_mapping:
        return _RowStats({"key": None, "value": stats.values()})
    return stats.elements() if stats.arrays else stats


def _dropped(stats: ColumnStats | None, path: Sequence[Step]) -> ColumnStats | None:
    first, *rest = path
    if stats and stats.arrays:
        return _RowStats(
            {WILDCARD: _dropped(stats.elements(), rest if first is WILDCARD else path)}
        )
    if not stats or not stats.keys:
        # A table's own type of a mapping no longer holds, but that of a scalar does.
        return None if stats and rest and first is WILDCARD else stats
    members = _members(stats)
    for key in [key for key in members if first in (key, WILDCARD)]:
        if rest:
            members[key] = _dropped(members[key], rest)
        else:
            del members[key]
    return _RowStats(members)


def _fields_of(types: Mapping[str, Type]) -> _Fields:
    return {key: Field(key, "", type_, isinstance(type_, Nullable)) for key, type_ in types.items()}


def _kind_of(type_: Type) -> object:
    if isinstance(type_, Scalar):
        return str if str in wire_types(type_) else bool if type_.kind == "bool" else float
    return None if isinstance(type_, AnyType) else container_of(type_)
