"""The lines of generated code that convert one variable.

The usual value is handled in line. Any other goes to the function that the interpreter would call.
"""

from __future__ import annotations

import enum
import re
from datetime import UTC, datetime
from types import NoneType
from typing import Any

import msgspec

from jsonvalue.classes import steps
from jsonvalue.classes.shapes import (
    ArrayOf,
    Custom,
    Leaf,
    MapOf,
    OneOf,
    Record,
    Rules,
    Shape,
    TupleOf,
    optional_case,
)
from jsonvalue.classes.source import CodeNamespace, indented

Lines = list[str]

_BUILT_IN = (bool, int, float, str)
_KINDS = {ArrayOf: "array", TupleOf: "tuple", MapOf: "map", OneOf: "union", Custom: "custom"}
_STEPS = """
    UNSET OBJECTIONS applied as_list attributes collected entries objection rekeyed settled tupled
"""
# From this length on, one call into C beats a loop.
_LONG = 24
_INTEGERS = list[int]


def _integers(items: list[Any]) -> list[int] | None:
    """Return a copy of a list that holds only integers. msgspec, like us, refuses True and 1.0."""
    try:
        return msgspec.convert(items, _INTEGERS)
    except msgspec.ValidationError:
        return None


class Emitter:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._reading = rules, rules.reading
        self._unit = CodeNamespace(
            **{name: getattr(steps, name) for name in _STEPS.split()},
            integers=_integers,
            PLAIN=frozenset((str, int, bool, NoneType)),
            UTC=UTC,
        )
        self._functions: dict[Shape, str] = {}
        # The shapes whose functions are named, and not yet written.
        self._pending: list[Shape] = []

    def _function(self, shape: Shape) -> str:
        if shape not in self._functions:
            verb = "read" if self._reading else "write"
            self._functions[shape] = f"{verb}_{_stem(shape)}_{len(self._functions) + 1}"
            self._pending.append(shape)
        return self._functions[shape]

    def _name(self, shape: Shape) -> str:
        return self._unit.constant(shape, _stem(shape).upper())

    def _class(self, kind: type) -> str:
        if kind in _BUILT_IN:
            return kind.__name__
        # A capital keeps it apart from the names of functions and variables.
        stem = safe_name(kind.__name__)
        return self._unit.constant(kind, stem[0].upper() + stem[1:])

    def _convert(self, shape: Shape, name: str, at: str) -> Lines:
        """Convert the variable `name` in place. `at` is evaluated only where it is needed."""
        if isinstance(shape, Leaf):
            return self._leaf(shape, name, at)
        if isinstance(shape, OneOf) and (case := optional_case(shape)):
            return [f"if {name} is not None:", *indented(self._convert(case, name, at))]
        if isinstance(shape, Custom):
            call = [f"{name} = applied({self._name(shape)}, {name}, {at})"]
            wire = self._convert(shape.wire, name, at)
            return wire + call if self._reading else call + wire
        if isinstance(shape, ArrayOf) and isinstance(shape.item, Leaf):
            return self._array(shape, name, at)
        if isinstance(shape, TupleOf) and all(isinstance(item, Leaf) for item in shape.items):
            return self._tuple(shape, name, at)
        return [f"{name} = {self._function(shape)}({name}, {at})"]

    def _leaf(self, leaf: Leaf, name: str, at: str) -> Lines:
        call = f"{name} = {self._name(leaf)}.convert({name}, {at})"
        if unusual := self._unusual(leaf, name):
            return [f"if {unusual}:", f"    {call}"]
        if leaf.usual is None:
            return [call]
        test, result = f"type({name}) is {self._class(leaf.usual)}", f"{name}._value_"
        if leaf.table is not None:
            table = self._unit.constant(leaf.table, "CHOICES")
            test, result = f"{test} and {name} in {table}", f"{table}[{name}]"
        return [f"if {test}:", f"    {name} = {result}", "else:", f"    {call}"]

    def _unusual(self, shape: Shape, name: str) -> str | None:
        """Return the test for a value that needs converting, if the usual one does not."""
        usual = shape.usual if isinstance(shape, Leaf) and shape.table is None else None
        if usual is None or issubclass(usual, enum.Enum):
            return None
        if usual in (object, NoneType):
            return f"type({name}) not in PLAIN" if usual is object else f"{name} is not None"
        test = f"type({name}) is not {self._class(usual)}"
        if usual is float and not self._reading:
            # Only NaN and the infinities leave a difference. orjson would write them as null.
            return f"{test} or {name} - {name}"
        if usual is datetime:
            # orjson misspells an offset with seconds.
            return f"{test} or ({name}.tzinfo is not None and {name}.tzinfo is not UTC)"
        return test

    def _array(self, shape: ArrayOf, name: str, at: str) -> Lines:
        lines = [
            f"if type({name}) is not list:",
            f"    {name} = as_list({self._name(shape)}, {name}, {at})",
        ]
        # What is converted in line inside the loop may need `item` and `items` for itself.
        one = "item" if isinstance(shape.item, Leaf) else "element"
        convert = self._convert(shape.item, one, f"({at}, len({one}s))")
        each = [f"{one}s = []", f"for {one} in {name}:", *indented(convert)]
        each += [f"    {one}s.append({one})", f"{name} = {one}s"]
        if unusual := self._unusual(shape.item, "item"):
            each = [
                f"for item in {name}:",
                f"    if {unusual}:",
                *indented(indented([*each, "break"])),
            ]
            if self._reading and shape.build is list:
                each += ["else:", f"    {name} = {name}.copy()"]
        if isinstance(shape.item, Leaf) and shape.item.usual is int and shape.item.table is None:
            long = f"if len({name}) > {_LONG} and (items := integers({name})):"
            each = [long, f"    {name} = items", "else:", *indented(each)]
        if shape.build is not list:
            each.append(f"{name} = collected({self._name(shape)}, {name}, {at})")
        return lines + each

    def _tuple(self, shape: TupleOf, name: str, at: str) -> Lines:
        me, size = self._name(shape), len(shape.items)
        usual = (
            "list" if self._reading else "tuple" if shape.kind is tuple else self._class(shape.kind)
        )
        lines = [
            f"if type({name}) is not {usual} or len({name}) != {size}:",
            f"    {name} = as_list({me}, {name}, {at})",
        ]
        parts = [f"{name}_{index}" for index in range(size)]
        if shape.least < size:
            lines.append(f"{name} = {name}.copy()")
            for index, (part, item) in enumerate(zip(parts, shape.items, strict=True)):
                convert = self._convert(item, part, f"({at}, {index})")
                place = f"{name}[{index}]"
                step = [f"{part} = {place}", *convert, f"{place} = {part}"]
                lines += (
                    step if index < shape.least else [f"if len({name}) > {index}:", *indented(step)]
                )
            return [*lines, f"{name} = tupled({me}, {name}, {at})"]
        listed = ", ".join(parts)
        lines.append(f"[{listed}] = {name}")
        for index, (part, item) in enumerate(zip(parts, shape.items, strict=True)):
            lines += self._convert(item, part, f"({at}, {index})")
        if not self._reading:
            return [*lines, f"{name} = [{listed}]"]
        if shape.kind is tuple:
            return [*lines, f"{name} = ({listed}{',' * (size == 1)})"]
        return [*lines, f"{name} = tupled({me}, [{listed}], {at})"]


def _stem(shape: Shape) -> str:
    if isinstance(shape, Record):
        return safe_name(shape.kind.__name__)
    return _KINDS.get(type(shape)) or safe_name(re.sub(r"^an? |(?<=^one of).*", "", shape.label))


def safe_name(text: str) -> str:
    """Return a part of an identifier that shows what it can of a user's text."""
    return "_".join(re.findall(r"[A-Za-z][A-Za-z0-9]*", text))[:40] or "x"
