"""Generated Structs as specs, from which the accelerator writes them as it does dataclasses.

Only the usual types are described. A value of any other goes to `to_tree`, as all do without it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from types import NoneType
from typing import Any

from jsonvalue.classes.leaves import literal_leaf, subclass_of
from jsonvalue.classes.specs import (
    ArraySpec,
    ConversionRules,
    DataclassSpec,
    LeafSpec,
    MapSpec,
    MemberSpec,
    TupleSpec,
    TypeSpec,
    UnionSpec,
)
from jsonvalue.path import Trail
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
)
from jsonvalue.schema.queries import cases_of, tags_of
from jsonvalue.schema.scalars import SCALARS, to_wire
from jsonvalue.value.nodes import JsonValue
from jsonvalue.value.tree import Tree

_RULES = ConversionRules(reading=False)
_ANYTHING = subclass_of(object)


def struct_specs(
    schema: Schema, classes: Mapping[str, Any], to_tree: Callable[[Type, Any, Trail], Tree]
) -> dict[str, DataclassSpec]:
    """Return the spec of each record, by its name."""
    records = {
        record.name: DataclassSpec(record.name, _ANYTHING, classes[record.name], _RULES)
        for record in schema.records
    }
    null = LeafSpec("null", _ANYTHING, lambda value, at: value, NoneType)
    leaves: dict[Type, LeafSpec] = {}

    def leaf(type_: Type) -> LeafSpec:
        if type_ not in leaves:
            leaves[type_] = _with_fast_path(LeafSpec("", _ANYTHING, partial(to_tree, type_)), type_)
        return leaves[type_]

    def describe(type_: Type) -> TypeSpec:
        container: ArraySpec | MapSpec
        match type_:
            case Ref(name) if cases := cases_of(schema, schema.record(name)):
                return _by_class([records[case.name] for case in cases], leaf(type_))
            case Ref(name):
                return records[name]
            case Nullable(inner, False):
                return UnionSpec("", _ANYTHING, [describe(inner), null])
            case TupleOf(items):
                return TupleSpec("", _ANYTHING, tuple, len(items), list(map(describe, items)))
            case ArrayOf(item):
                container = ArraySpec("", _ANYTHING, list)
            case MapOf(item):
                container = MapSpec("", _ANYTHING, dict, leaf(Scalar("str")))
            case _:
                return leaf(type_)
        container.item = describe(item)
        return container

    for record in schema.records:
        # A union's base class has no tag value of its own, so its tag field matches no literal.
        tag, tags = (record.tag, []) if record.cases else tags_of(schema, record)
        for field in record.fields:
            spec = literal_leaf(tags, _RULES) if field.key == tag else describe(field.type)
            member = MemberSpec(field.name, field.key, spec, required=not field.optional)
            records[record.name].members.append(member)
    return records


def _by_class(cases: list[DataclassSpec], other: LeafSpec) -> UnionSpec:
    union = UnionSpec("", _ANYTHING, [*cases, other])
    numbers = {case.cls: number for number, case in enumerate(cases)}
    union.choose = lambda value, at: numbers.get(type(value), len(cases))
    return union


def _with_fast_path(leaf: LeafSpec, type_: Type) -> LeafSpec:
    match type_:
        case AnyType():
            return replace(leaf, node_class=JsonValue)
        case Scalar("str", None, tuple(choices), enum=None):
            return replace(leaf, fast_type=str, table={choice: choice for choice in choices})
        case Scalar("bool" | "int" | "float" | "str" | "date" | "uuid" as kind, None, None):
            return replace(leaf, fast_type=SCALARS[kind].python_type)
        case Scalar("datetime", None | "z" as wire, None):
            suffix = b"Z" if wire else b"+00:00"

            def write(value: Any, at: Trail) -> Tree:
                # For a time outside UTC. `to_wire` checks it, in half the general path's time.
                return (
                    to_wire(type_, value) if type(value) is datetime else leaf.function(value, at)
                )

            return replace(leaf, function=write, fast_type=datetime, utc_suffix=suffix)
    return leaf
