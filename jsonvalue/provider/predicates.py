"""Generated functions that say quickly whether a tree is wholly of a type."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jsonvalue.classes.source import CodeNamespace, indented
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
)
from jsonvalue.schema.queries import ANY, member_for, members_of
from jsonvalue.schema.scalars import PLAIN_KINDS, scalar_reader
from jsonvalue.value.tree import Tree

Fits = Callable[[Tree], bool]


class Fitting:
    """The functions of one schema, each compiled at its first call. They may overflow the stack.

    With `drift`, a tree fits only if it also holds nothing that the schema has not seen.
    """

    def __init__(self, schema: Schema, drift: bool) -> None:
        self._schema = schema
        self._drift = drift
        self._unit = CodeNamespace(scalar_fits=_scalar_fits)
        self._names: dict[Type, str] = {}

    def function(self, shape: Type) -> Fits:
        fits: Fits = self._unit.names[self._name(shape)]
        return fits

    def _name(self, shape: Type) -> str:
        if shape not in self._names:
            compiled: list[Fits] = []

            def first_call(value: Tree) -> bool:
                if not compiled:
                    compiled.append(self._unit.define("fits", "value", self._body(shape)))
                    self._unit.names[name] = compiled[0]
                return compiled[0](value)

            name = self._names[shape] = self._unit.constant(first_call, "fits")
        return self._names[shape]

    def _body(self, shape: Type) -> list[str]:
        match shape:
            case ArrayOf(item):
                body = ["for item in value:", *indented(self._require(item))]
                return [*_unless("type(value) is list"), *body, "return True"]
            case MapOf(item):
                body = ["for item in value.values():", *indented(self._require(item))]
                return [*_unless("type(value) is dict"), *body, "return True"]
            case TupleOf(items):
                body = _unless(f"type(value) is list and len(value) == {len(items)}")
                for place, item in enumerate(items):
                    body += [f"item = value[{place}]", *self._require(item)]
                return [*body, "return True"]
            case Ref(name):
                return [*_unless("type(value) is dict"), *self._record(self._schema.record(name))]
        return [f"return {self._test(shape, 'value')}"]

    def _record(self, record: Record) -> list[str]:
        lines = []
        if record.cases:
            cases = {tag: self._name(Ref(case)) for tag, case in record.cases}
            lines += [
                f"tag = value.get({record.tag!a})",
                f"if type(tag) is str and tag in {(table := self._unit.constant(cases, 'cases'))}:",
                f"    return globals()[{table}[tag]](value)",
            ]
            if self._drift:
                lines += _unless("tag is None")
        fields = [line for field in record.fields for line in self._field(field)]
        if fields:
            lines += ["try:", *indented(fields), "except KeyError:", "    return False"]
        if not self._drift:
            return [*lines, "return True"]
        if not any(field.optional for field in record.fields):
            return [*lines, f"return len(value) == {len(record.fields)}"]
        keys = self._unit.constant(frozenset(field.key for field in record.fields), "keys")
        return [*lines, f"return {keys}.issuperset(value)"]

    def _field(self, field: Field) -> list[str]:
        key, check = ascii(field.key), self._require(field.type)
        if not field.optional:
            return [f"item = value[{key}]", *check]
        if self._drift:
            return [f"if {key} in value:", *indented([f"item = value[{key}]", *check])]
        return [f"item = value.get({key})", "if item is not None:", *indented(check)]

    def _require(self, shape: Type) -> list[str]:
        return _unless(self._test(shape, "item"))

    def _test(self, shape: Type, value: str) -> str:
        tests = [f"{value} is None"] if isinstance(shape, Nullable) else []
        for member in members_of(shape):
            if member == ANY:
                return "True"
            if not isinstance(member, Scalar):
                tests.append(f"{self._name(member)}({value})")
                continue
            if member.kind in PLAIN_KINDS and member == Scalar(member.kind):
                tests.append(f"type({value}) is {member.kind}")
                if member.kind == "float":
                    tests.append(f"type({value}) is int")
                if member.kind in ("bool", "str"):
                    continue
            read = self._unit.constant(scalar_reader(member), "read")
            test = f"scalar_fits({read}, {value})"
            if member.wire == "quoted" and member_for(shape, int) != member:
                test = f"type({value}) is str and {test}"
            tests.append(test)
        return " or ".join(tests)


def _unless(test: str) -> list[str]:
    return [f"if not ({test}):", "    return False"]


def _scalar_fits(read: Callable[[Tree], Any], raw: Tree) -> bool:
    try:
        read(raw)
    except ValueError:
        return False
    return True
