"""Generated predicates, which say quickly whether a whole tree fits a type."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jsonvalue.classes.source import CodeNamespace, indented
from jsonvalue.schema.embedded import parse_embedded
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
from jsonvalue.schema.queries import ANY, member_for, members_of, takes_empty
from jsonvalue.schema.scalars import PLAIN_KINDS, is_quoted, scalar_reader
from jsonvalue.value.tree import Tree

Predicate = Callable[[Tree], bool]


class PredicateCompiler:
    """The predicates of one schema, each compiled at its first call.

    With `drift`, unknown keys, unknown tags and unexpected nulls also fail. A predicate recurses,
    and so may raise RecursionError.
    """

    def __init__(self, schema: Schema, drift: bool) -> None:
        self._schema = schema
        self._drift = drift
        self._namespace = CodeNamespace(scalar_fits=_scalar_fits, contents_fit=_contents_fit)
        self._names: dict[Type, str] = {}

    def function(self, type_: Type) -> Predicate:
        fits: Predicate = self._namespace.names[self._name(type_)]
        return fits

    def _name(self, type_: Type) -> str:
        """Return the predicate's name in generated code. It is a stub until its first call."""
        if type_ not in self._names:
            compiled: list[Predicate] = []

            def first_call(value: Tree) -> bool:
                if not compiled:
                    compiled.append(self._namespace.define("fits", "value", self._body(type_)))
                    self._namespace.names[name] = compiled[0]
                return compiled[0](value)

            name = self._names[type_] = self._namespace.constant(first_call, "fits")
        return self._names[type_]

    def _body(self, type_: Type) -> list[str]:
        match type_:
            case ArrayOf(item):
                body = ["for item in value:", *indented(self._require(item))]
                return [*_fail_unless("type(value) is list"), *body, "return True"]
            case MapOf(item):
                body = ["for item in value.values():", *indented(self._require(item))]
                return [*_fail_unless("type(value) is dict"), *body, "return True"]
            case TupleOf(items):
                body = _fail_unless(f"type(value) is list and len(value) == {len(items)}")
                for position, item in enumerate(items):
                    body += [f"item = value[{position}]", *self._require(item)]
                return [*body, "return True"]
            case Embedded(inner):
                return [f"return type(value) is str and contents_fit({self._name(inner)}, value)"]
            case Ref(name):
                return [
                    *_fail_unless("type(value) is dict"),
                    *self._record(self._schema.record(name)),
                ]
        return [f"return {self._test(type_, 'value')}"]

    def _record(self, record: Record) -> list[str]:
        lines = []
        if record.cases:
            cases = {tag: self._name(Ref(case)) for tag, case in record.cases}
            table = self._namespace.constant(cases, "cases")
            lines += [
                f"tag = value.get({record.tag!a})",
                f"if (type(tag) is str or type(tag) is int) and tag in {table}:",
                f"    return globals()[{table}[tag]](value)",
            ]
            if self._drift:
                lines += _fail_unless("tag is None")
        elif record.base is not None:
            base = self._schema.record(record.base)
            own = tuple(tag for tag, case in base.cases if case == record.name)
            lines.append(f"tag = value.get({base.tag!a})")
            lines += _fail_unless(f"(type(tag) is str or type(tag) is int) and tag in {own!a}")
        fields = [line for field in record.fields for line in self._field(field)]
        if fields:
            lines += ["try:", *indented(fields), "except KeyError:", "    return False"]
        if not self._drift:
            return [*lines, "return True"]
        if not any(field.optional for field in record.fields):
            return [*lines, f"return len(value) == {len(record.fields)}"]
        keys = self._namespace.constant(frozenset(field.key for field in record.fields), "keys")
        return [*lines, f"return {keys}.issuperset(value)"]

    def _field(self, field: Field) -> list[str]:
        key, check = ascii(field.key), self._require(field.type)
        if not field.optional:
            return [f"item = value[{key}]", *check]
        if self._drift:
            return [f"if {key} in value:", *indented([f"item = value[{key}]", *check])]
        return [f"item = value.get({key})", "if item is not None:", *indented(check)]

    def _require(self, type_: Type) -> list[str]:
        return _fail_unless(self._test(type_, "item"))

    def _test(self, type_: Type, value: str) -> str:
        """Write the expression that tests the variable named `value`."""
        tests = [f"{value} is None"] if isinstance(type_, Nullable) else []
        if takes_empty(type_):
            tests.append(f'{value} == ""')
        for member in members_of(type_):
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
            read = self._namespace.constant(scalar_reader(member), "read")
            test = f"scalar_fits({read}, {value})"
            if is_quoted(member) and member_for(type_, int) != member:
                test = f"type({value}) is str and {test}"
            tests.append(test)
        return " or ".join(tests)


def _fail_unless(test: str) -> list[str]:
    return [f"if not ({test}):", "    return False"]


def _contents_fit(fits: Predicate, text: str) -> bool:
    try:
        contents = parse_embedded(text)
    except ValueError:
        return False
    return fits(contents)


def _scalar_fits(read: Callable[[Tree], Any], raw: Tree) -> bool:
    try:
        read(raw)
    except ValueError:
        return False
    return True
