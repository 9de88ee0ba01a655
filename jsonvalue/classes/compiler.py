"""Straight-line converters: one function for each class, with its keys worked out ahead."""

from __future__ import annotations

import keyword
from functools import lru_cache
from typing import Any, NamedTuple

from jsonvalue.classes.describing import describe_type
from jsonvalue.classes.emitting import Emitter, Lines, safe_name
from jsonvalue.classes.shapes import (
    ArrayOf,
    Convert,
    Instance,
    Keyed,
    MapOf,
    Member,
    OneOf,
    Record,
    Rules,
    Shape,
    TupleOf,
    is_nullable,
    optional_case,
)
from jsonvalue.classes.source import indented
from jsonvalue.classes.subclasses import shape_of
from jsonvalue.errors import WriteError
from jsonvalue.options import Naming
from jsonvalue.path import Trail


class Compiled(NamedTuple):
    convert: Convert
    source: str


@lru_cache(maxsize=1024)
def compiled(shape: Shape, rules: Rules) -> Compiled:
    return _Generator(rules).compile(shape)


def lenient_writer(kind: type, naming: Naming | None, omit_null: bool) -> Convert | None:
    rules = Rules(reading=False, naming=naming, omit_null=omit_null, tentative=True)
    try:
        return compiled(describe_type(kind, rules), rules).convert
    except WriteError:
        return None


def _subclass_writer(base: Instance, value: Any, at: Trail) -> Convert:
    return _writer_of(shape_of(base, value, at), base)


# Keyed by shapes, which hash much faster than rules.
@lru_cache(maxsize=1024)
def _writer_of(shape: Shape, base: Instance) -> Convert:
    return compiled(shape, base.rules).convert


class _Generator(Emitter):
    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self._unit.names.update(subclass_writer=_subclass_writer, set_attribute=object.__setattr__)

    def compile(self, root: Shape) -> Compiled:
        entry, lines = self._function(root), []
        while self._pending:
            shape = self._pending.pop(0)
            lines += [
                f"def {self._functions[shape]}(value, at):",
                *indented(self._body(shape)),
                "",
                "",
            ]
        source = "\n".join(lines[:-1])
        return Compiled(self._unit.run(entry, source), source)

    def _body(self, shape: Shape) -> Lines:
        match shape:
            case Instance():
                return self._read_instance(shape) if self._reading else self._write_instance(shape)
            case Keyed():
                return self._keyed(shape)
            case OneOf() if optional_case(shape) is None:
                return self._union(shape)
            case MapOf():
                return self._map(shape)
            case ArrayOf():
                lines = self._array(shape, "value", "at")
            case TupleOf():
                lines = self._tuple(shape, "value", "at")
            case _:
                lines = self._convert(shape, "value", "at")
        return [*lines, "return value"]

    def _map(self, shape: MapOf) -> Lines:
        general = f"entries({self._name(shape)}, value, at, {self._reading})"
        loop = f"for key, text, element in {general}:"
        lines = ["result = {}"]
        if shape.key.usual is str:
            loop, keys = "for key, element in value.items():", self._unit.constant({str}, "TEXT")
            odd = "" if self._reading else f" or not {keys}.issuperset(map(type, value))"
            lines[:0] = [
                f"if type(value) is not dict{odd}:",
                f"    value = {{key: element for key, _, element in {general}}}",
            ]
        at = "(at, key)" if shape.key.usual is str else "(at, text)"
        lines += [
            loop,
            *indented([*self._convert(shape.item, "element", at), "result[key] = element"]),
        ]
        build = "result" if shape.build is dict else f"{self._name(shape)}.build(result)"
        return [*lines, f"return {build}"]

    def _union(self, shape: OneOf) -> Lines:
        lines = [f"case = {self._name(shape)}.choose(value, at)"]
        for index, case in enumerate(shape.cases):
            convert = [*self._convert(case, "value", "at"), "return value"]
            is_last = index == len(shape.cases) - 1
            lines += convert if is_last else [f"if case == {index}:", *indented(convert)]
        return lines

    def _keyed(self, shape: Keyed) -> Lines:
        me = self._name(shape)
        lines = [f"value = rekeyed({me}, value, at)"]
        if all(member.name == member.key for member in shape.members):
            keys = self._unit.constant(frozenset(shape.sought), "KEYS")
            usual = f"type(value) is dict and value.keys() == {keys}"
            lines = [f"value = value.copy() if {usual} else rekeyed({me}, value, at)"]
        for name, member in _variables(shape):
            key = repr(member.name if self._reading else member.key)
            convert = self._convert(member.shape, name, _trail(member))
            step = [f"{name} = value[{key}]", *convert, f"value[{key}] = {name}"]
            lines += step if member.required else [f"if {key} in value:", *indented(step)]
            if member.fill:
                lines += ["else:", f"    value[{key}] = {self._fill(member)}"]
        return [*lines, "return value"]

    def _fill(self, member: Member) -> str:
        return f"{self._unit.constant(member.fill, 'default')}()"

    def _read_instance(self, shape: Instance) -> Lines:
        me, variables = self._name(shape), _variables(shape)
        settle = f"value = settled({me}, value, at)"
        odd = "type(value) is not dict"
        if shape.folded and not all(member.required for member in shape.members):
            odd += (
                f" or not {self._unit.constant(frozenset(shape.sought), 'KEYS')}.issuperset(value)"
            )
        lines = [f"if {odd}:", f"    {settle}"]
        fetch = [f"{name} = value[{member.key!r}]" for name, member in variables if member.required]
        if fetch:
            lines += ["try:", *indented(fetch), "except KeyError:", *indented([settle, *fetch])]
        for name, member in variables:
            convert = self._convert(member.shape, name, _trail(member))
            if not member.required:
                absent = self._fill(member) if member.fill else "UNSET"
                present = indented([f"{name} = value[{member.key!r}]", *convert])
                convert = [
                    f"if {member.key!r} in value:",
                    *present,
                    "else:",
                    f"    {name} = {absent}",
                ]
            lines += convert
        names = {member: name for name, member in variables}
        arguments = [names[member] for member in shape.positional]
        arguments += [
            f"{m.name}={names[m]}" if _is_plain(m.name) else f"**{{{m.name!r}: {names[m]}}}"
            for m in shape.by_keyword
        ]
        making = [f"instance = {self._class(shape.kind)}({', '.join(arguments)})"]
        for member in shape.set_later:
            assign = f"set_attribute(instance, {member.name!r}, {names[member]})"
            making += [f"if {names[member]} is not UNSET:", f"    {assign}"]
        return [
            *lines,
            "try:",
            *indented(making),
            "except OBJECTIONS as error:",
            f"    raise objection({me}, value, at, error) from error",
            "return instance",
        ]

    def _write_instance(self, shape: Instance) -> Lines:
        me, variables = self._name(shape), _variables(shape)
        lines = [
            f"if type(value) is not {self._class(shape.kind)}:",
            f"    return subclass_writer({me}, value, at)(value, at)",
        ]
        if variables:
            lines += [
                "try:",
                *(f"    {name} = {_attribute(member.name)}" for name, member in variables),
                "except AttributeError:",
                f"    [{', '.join(name for name, _ in variables)}] = attributes({me}, value, at)",
            ]
        for name, member in variables:
            lines += self._convert(member.shape, name, _trail(member))
        lines += [
            "result = {",
            *(f"    {member.key!r}: {name}," for name, member in variables),
            "}",
        ]
        for name, member in variables:
            if self._rules.omit_null and is_nullable(member.shape):
                lines += [f"if {name} is None:", f"    del result[{member.key!r}]"]
        return [*lines, "return result"]


def _variables(record: Record) -> list[tuple[str, Member]]:
    return [
        (f"m{n}_{safe_name(member.name)}", member) for n, member in enumerate(record.members, 1)
    ]


def _trail(member: Member) -> str:
    return f"(at, {member.key!r})"


def _attribute(name: str) -> str:
    return f"value.{name}" if _is_plain(name) else f"getattr(value, {name!r})"


def _is_plain(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
