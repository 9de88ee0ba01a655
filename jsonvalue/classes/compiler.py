"""Generating a Python function to read or write each dataclass.

It handles the usual values of scalar members inline. Any other value goes to the same function in
`runtime`, or the same converter, that the interpreter would call.
"""

from __future__ import annotations

import keyword
import linecache
import re
from functools import lru_cache
from typing import Any

from jsonvalue.classes import runtime
from jsonvalue.classes.interpreter import Interpreter
from jsonvalue.classes.introspection import describe_type
from jsonvalue.classes.source import CodeNamespace, indented
from jsonvalue.classes.specs import (
    ArraySpec,
    ConversionRules,
    Convert,
    DataclassSpec,
    LeafSpec,
    TypeSpec,
    UnionSpec,
    is_nullable,
    optional_case,
    reachable,
    unchanged_classes,
)
from jsonvalue.classes.subclasses import subclass_spec
from jsonvalue.errors import WriteError
from jsonvalue.options import Naming
from jsonvalue.path import Trail

_RUNTIME_NAMES = "UNSET", "REJECTIONS", "member_values", "record_input", "rejection_error"


class Compiler(Interpreter):
    """An interpreter whose converters of dataclasses are generated."""

    @property
    def source(self) -> str:
        classes = (self[spec] for spec in reachable(self._root) if isinstance(spec, DataclassSpec))
        return "\n\n".join("".join(linecache.getlines(f.__code__.co_filename)) for f in classes)

    def _reader(self, spec: DataclassSpec) -> Convert:
        return _Function(self, spec).reader()

    def _writer(self, spec: DataclassSpec) -> Convert:
        return _Function(self, spec).writer()


compiled = lru_cache(maxsize=1024)(Compiler)


def lenient_rules(naming: Naming | None, omit_null: bool) -> ConversionRules:
    return ConversionRules(reading=False, naming=naming, omit_null=omit_null, lenient=True)


def lenient_writer(cls: type, naming: Naming | None, omit_null: bool) -> Convert | None:
    """Return a dataclass's writer for `serialize`, or None if the fallback must report an error."""
    rules = lenient_rules(naming, omit_null)
    try:
        return compiled(describe_type(cls, rules), rules).convert
    except WriteError:
        return None


def _subclass_writer(base: DataclassSpec, value: Any, at: Trail) -> Convert:
    return _cached_subclass_writer(subclass_spec(base, value, at), base)


# `compiled` has a cache too, but its key includes the rules, which are slow to hash.
@lru_cache(maxsize=1024)
def _cached_subclass_writer(spec: TypeSpec, base: DataclassSpec) -> Convert:
    return compiled(spec, base.rules).convert


class _Function:
    """Writes the function of one dataclass, with a variable for each member."""

    def __init__(self, converters: Compiler, spec: DataclassSpec) -> None:
        self._converters, self._spec = converters, spec
        self._namespace = CodeNamespace(
            **{name: getattr(runtime, name) for name in _RUNTIME_NAMES},
            CLASS=spec,
            converters=converters,
            subclass_writer=_subclass_writer,
            set_attribute=object.__setattr__,
        )
        self._constant = self._namespace.constant
        self._variables = [(f"m{n}_{_safe_name(m.name)}", m) for n, m in enumerate(spec.members, 1)]

    def reader(self) -> Convert:
        spec, variables = self._spec, self._variables
        normalize = "value = record_input(CLASS, value, at)"
        slow_test = "type(value) is not dict"
        may_differ_in_case = spec.by_folded_key and not all(m.required for m in spec.members)
        if may_differ_in_case or spec.rules.refuses_unknown_keys:
            keys = self._constant(frozenset(spec.by_input_key), "KEYS")
            slow_test += f" or not {keys}.issuperset(value)"
        lines = [f"if {slow_test}:", f"    {normalize}"]
        fetch = [f"{name} = value[{member.key!r}]" for name, member in variables if member.required]
        if fetch:
            lines += ["try:", *indented(fetch), "except KeyError:", *indented([normalize, *fetch])]
        for name, member in variables:
            convert = self._convert(member.spec, name, member.key)
            if member.required:
                lines += convert
                continue
            make = member.make_default
            absent = f"{self._constant(make, 'default')}()" if make else "UNSET"
            present = indented([f"{name} = value[{member.key!r}]", *convert])
            lines += [f"if {member.key!r} in value:", *present, "else:", f"    {name} = {absent}"]
        names = {member: name for name, member in variables}
        arguments = [names[member] for member in spec.positional]
        arguments += [
            f"{word}={name}" if _is_identifier(word) else f"**{{{word!r}: {name}}}"
            for word, name in ((m.parameter, names[m]) for m in spec.by_keyword)
        ]
        construct = [f"instance = {self._class_name(spec.cls)}({', '.join(arguments)})"]
        for member in spec.set_later:
            assign = f"set_attribute(instance, {member.name!r}, {names[member]})"
            construct += [f"if {names[member]} is not UNSET:", f"    {assign}"]
        reject = "raise rejection_error(CLASS, value, at, error) from error"
        lines += ["try:", *indented(construct), "except REJECTIONS as error:", f"    {reject}"]
        return self._define("read", [*lines, "return instance"])

    def writer(self) -> Convert:
        spec, variables = self._spec, self._variables
        lines = [
            f"if type(value) is not {self._class_name(spec.cls)}:",
            "    return subclass_writer(CLASS, value, at)(value, at)",
        ]
        fetch = f"[{', '.join(name for name, _ in variables)}] = member_values(CLASS, value, at)"
        if any(member.get for member in spec.members):
            lines.append(fetch)
        elif variables:
            attributes = (f"{name} = {_attribute(member.name)}" for name, member in variables)
            lines += ["try:", *indented(attributes), "except AttributeError:", f"    {fetch}"]
        deletions = []
        for name, member in variables:
            convert = self._convert(member.spec, name, member.key)
            delete = f"    del result[{member.key!r}]"
            if spec.rules.omit_null and is_nullable(member.spec):
                deletions += [f"if {name} is None:", delete]
            if member.absent is not None:
                absent = self._constant(member.absent, "ABSENT")
                convert = [f"if {name} is not {absent}:", *indented(convert)]
                deletions += [f"if {name} is {absent}:", delete]
            lines += convert
        entries = (f"    {member.key!r}: {name}," for name, member in variables)
        lines += ["result = {", *entries, "}", *deletions]
        return self._define("write", [*lines, "return result"])

    def _define(self, verb: str, body: list[str]) -> Convert:
        name = f"{verb}_{_safe_name(self._spec.cls.__name__)}"
        return self._namespace.define(name, "value, at", body)

    def _class_name(self, cls: type) -> str:
        if cls in (bool, int, float, str):
            return cls.__name__
        # Capitalised, so that it cannot clash with a function or a variable.
        stem = _safe_name(cls.__name__)
        return self._constant(cls, stem[0].upper() + stem[1:])

    def _convert(self, spec: TypeSpec, name: str, key: str) -> list[str]:
        """Return lines that convert the variable `name` in place."""
        if isinstance(spec, UnionSpec) and (case := optional_case(spec)):
            return [f"if {name} is not None:", *indented(self._convert(case, name, key))]
        if isinstance(spec, DataclassSpec):
            # Looked up at each call, since that class may refer back to this one.
            function = f"converters[{self._constant(spec, 'CLASS')}]"
        else:
            function = self._constant(self._converters[spec], "convert")
        call = f"{name} = {function}({name}, (at, {key!r}))"
        if isinstance(spec, ArraySpec) and spec.build is list:
            return [
                f"if type({name}) is list and not {name}:",
                f"    {name} = []",
                "else:",
                f"    {call}",
            ]
        if not isinstance(spec, LeafSpec) or spec.fast_type is None:
            return [call]
        if spec.fast_type is object:
            plain = self._constant(unchanged_classes(spec), "PLAIN")
            return [f"if type({name}) not in {plain}:", f"    {call}"]
        cls = self._class_name(spec.fast_type)
        if unchanged_classes(spec):
            return [f"if type({name}) is not {cls}:", f"    {call}"]
        test, result = f"type({name}) is {cls}", f"{name}._value_"
        if spec.table is not None:
            table = self._constant(spec.table, "CHOICES")
            test, result = f"{test} and {name} in {table}", f"{table}[{name}]"
        return [f"if {test}:", f"    {name} = {result}", "else:", f"    {call}"]


def _attribute(name: str) -> str:
    return f"value.{name}" if _is_identifier(name) else f"getattr(value, {name!r})"


def _is_identifier(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


def _safe_name(text: str) -> str:
    """Reduce a user's text to something that is safe as part of an identifier."""
    return "_".join(re.findall(r"[A-Za-z][A-Za-z0-9]*", text))[:40] or "x"
