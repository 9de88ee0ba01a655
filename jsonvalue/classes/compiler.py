"""Compiling a spec to Python functions that read or write its values.

The generated code handles the common case inline. Any other value goes to the same function in
`runtime`, or the same `LeafSpec`, that the interpreter would call.
"""

from __future__ import annotations

import enum
import keyword
import re
from functools import lru_cache
from types import NoneType
from typing import Any, NamedTuple

from jsonvalue.classes import runtime
from jsonvalue.classes.introspection import describe_type
from jsonvalue.classes.source import CodeNamespace, indented
from jsonvalue.classes.specs import (
    ArraySpec,
    ConversionRules,
    Convert,
    ConverterSpec,
    DataclassSpec,
    LeafSpec,
    MapSpec,
    MemberSpec,
    RecordSpec,
    TupleSpec,
    TypedDictSpec,
    TypeSpec,
    UnionSpec,
    is_nullable,
    optional_case,
)
from jsonvalue.classes.subclasses import subclass_spec
from jsonvalue.errors import WriteError
from jsonvalue.options import Naming
from jsonvalue.path import Trail

SourceLines = list[str]

_BUILT_IN = (bool, int, float, str, tuple)
_STEMS = {
    ArraySpec: "array",
    TupleSpec: "tuple",
    MapSpec: "map",
    UnionSpec: "union",
    ConverterSpec: "custom",
}
_RUNTIME_NAMES = """
    UNSET REJECTIONS apply_converter as_list build_collection build_tuple map_entries member_values
    record_input rejection_error rename_keys
"""


class CompiledConverter(NamedTuple):
    convert: Convert
    source: str


@lru_cache(maxsize=1024)
def compiled(spec: TypeSpec, rules: ConversionRules) -> CompiledConverter:
    return _Compiler(rules).compile(spec)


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


class _Compiler:
    """Writes one function for each class, union or nested container under a root spec."""

    def __init__(self, rules: ConversionRules) -> None:
        self._rules, self._reading = rules, rules.reading
        self._namespace = CodeNamespace(
            **{name: getattr(runtime, name) for name in _RUNTIME_NAMES.split()},
            subclass_writer=_subclass_writer,
            set_attribute=object.__setattr__,
            PLAIN=frozenset((str, int, bool, NoneType)),
        )
        self._functions: dict[TypeSpec, str] = {}
        # The specs whose functions have a name but no source yet.
        self._pending: list[TypeSpec] = []

    def compile(self, root: TypeSpec) -> CompiledConverter:
        entry, lines = self._function_name(root), []
        while self._pending:
            spec = self._pending.pop(0)
            lines += [
                f"def {self._functions[spec]}(value, at):",
                *indented(self._body(spec)),
                "",
                "",
            ]
        source = "\n".join(lines[:-1])
        return CompiledConverter(self._namespace.run(entry, source), source)

    def _body(self, spec: TypeSpec) -> SourceLines:
        match spec:
            case DataclassSpec():
                return self._read_dataclass(spec) if self._reading else self._write_dataclass(spec)
            case TypedDictSpec():
                return self._typed_dict(spec)
            case UnionSpec() if optional_case(spec) is None:
                return self._union(spec)
            case MapSpec():
                return self._map(spec)
            case ArraySpec():
                lines = self._array(spec, "value", "at")
            case TupleSpec():
                lines = self._tuple(spec, "value", "at")
            case _:
                lines = self._convert(spec, "value", "at")
        return [*lines, "return value"]

    def _map(self, spec: MapSpec) -> SourceLines:
        all_entries = f"map_entries({self._spec_name(spec)}, value, at, {self._reading})"
        loop = f"for key, text, element in {all_entries}:"
        lines = ["result = {}"]
        if spec.key.fast_type is str:
            loop = "for key, element in value.items():"
            keys = self._namespace.constant({str}, "TEXT")
            key_test = "" if self._reading else f" or not {keys}.issuperset(map(type, value))"
            lines[:0] = [
                f"if type(value) is not dict{key_test}:",
                f"    value = {{key: element for key, _, element in {all_entries}}}",
            ]
        at = "(at, key)" if spec.key.fast_type is str else "(at, text)"
        lines += [
            loop,
            *indented([*self._convert(spec.item, "element", at), "result[key] = element"]),
        ]
        build = "result" if spec.build is dict else f"{self._spec_name(spec)}.build(result)"
        return [*lines, f"return {build}"]

    def _union(self, spec: UnionSpec) -> SourceLines:
        lines = [f"case = {self._spec_name(spec)}.choose(value, at)"]
        for index, case in enumerate(spec.cases):
            convert = [*self._convert(case, "value", "at"), "return value"]
            is_last = index == len(spec.cases) - 1
            lines += convert if is_last else [f"if case == {index}:", *indented(convert)]
        return lines

    def _typed_dict(self, spec: TypedDictSpec) -> SourceLines:
        spec_name = self._spec_name(spec)
        lines = [f"value = rename_keys({spec_name}, value, at)"]
        if all(member.name == member.key for member in spec.members):
            keys = self._namespace.constant(frozenset(spec.by_input_key), "KEYS")
            test = f"type(value) is dict and value.keys() == {keys}"
            lines = [f"value = value.copy() if {test} else rename_keys({spec_name}, value, at)"]
        for name, member in _variables(spec):
            key = repr(member.name if self._reading else member.key)
            convert = self._convert(member.spec, name, _trail(member))
            block = [f"{name} = value[{key}]", *convert, f"value[{key}] = {name}"]
            lines += block if member.required else [f"if {key} in value:", *indented(block)]
            if member.make_default:
                lines += ["else:", f"    value[{key}] = {self._default(member)}"]
        return [*lines, "return value"]

    def _default(self, member: MemberSpec) -> str:
        return f"{self._namespace.constant(member.make_default, 'default')}()"

    def _read_dataclass(self, spec: DataclassSpec) -> SourceLines:
        spec_name, variables = self._spec_name(spec), _variables(spec)
        normalize = f"value = record_input({spec_name}, value, at)"
        slow_test = "type(value) is not dict"
        may_differ_in_case = spec.by_folded_key and not all(m.required for m in spec.members)
        if may_differ_in_case or self._rules.refuses_unknown_keys:
            keys = self._namespace.constant(frozenset(spec.by_input_key), "KEYS")
            slow_test += f" or not {keys}.issuperset(value)"
        lines = [f"if {slow_test}:", f"    {normalize}"]
        fetch = [f"{name} = value[{member.key!r}]" for name, member in variables if member.required]
        if fetch:
            lines += ["try:", *indented(fetch), "except KeyError:", *indented([normalize, *fetch])]
        for name, member in variables:
            convert = self._convert(member.spec, name, _trail(member))
            if not member.required:
                absent = self._default(member) if member.make_default else "UNSET"
                present = indented([f"{name} = value[{member.key!r}]", *convert])
                convert = [
                    f"if {member.key!r} in value:",
                    *present,
                    "else:",
                    f"    {name} = {absent}",
                ]
            lines += convert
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
        return [
            *lines,
            "try:",
            *indented(construct),
            "except REJECTIONS as error:",
            f"    raise rejection_error({spec_name}, value, at, error) from error",
            "return instance",
        ]

    def _write_dataclass(self, spec: DataclassSpec) -> SourceLines:
        spec_name, variables = self._spec_name(spec), _variables(spec)
        lines = [
            f"if type(value) is not {self._class_name(spec.cls)}:",
            f"    return subclass_writer({spec_name}, value, at)(value, at)",
        ]
        targets = ", ".join(name for name, _ in variables)
        fetch = f"[{targets}] = member_values({spec_name}, value, at)"
        if any(member.get for member in spec.members):
            lines.append(fetch)
        elif variables:
            attributes = (f"{name} = {_attribute(member.name)}" for name, member in variables)
            lines += ["try:", *indented(attributes), "except AttributeError:", f"    {fetch}"]
        for name, member in variables:
            convert = self._convert(member.spec, name, _trail(member))
            if member.absent is not None:
                convert = [f"if {name} is not {self._absent(member)}:", *indented(convert)]
            lines += convert
        lines += [
            "result = {",
            *(f"    {member.key!r}: {name}," for name, member in variables),
            "}",
        ]
        for name, member in variables:
            if self._rules.omit_null and is_nullable(member.spec):
                lines += [f"if {name} is None:", f"    del result[{member.key!r}]"]
            if member.absent is not None:
                lines += [
                    f"if {name} is {self._absent(member)}:",
                    f"    del result[{member.key!r}]",
                ]
        return [*lines, "return result"]

    def _absent(self, member: MemberSpec) -> str:
        return self._namespace.constant(member.absent, "ABSENT")

    def _function_name(self, spec: TypeSpec) -> str:
        if spec not in self._functions:
            verb = "read" if self._reading else "write"
            self._functions[spec] = f"{verb}_{_stem(spec)}_{len(self._functions) + 1}"
            self._pending.append(spec)
        return self._functions[spec]

    def _spec_name(self, spec: TypeSpec) -> str:
        return self._namespace.constant(spec, _stem(spec).upper())

    def _class_name(self, cls: type) -> str:
        if cls in _BUILT_IN:
            return cls.__name__
        # Capitalised, so that it cannot clash with a function or a variable.
        stem = _safe_name(cls.__name__)
        return self._namespace.constant(cls, stem[0].upper() + stem[1:])

    def _convert(self, spec: TypeSpec, name: str, at: str) -> SourceLines:
        """Return lines that convert the variable `name` in place. `at` is its trail's source."""
        if isinstance(spec, LeafSpec):
            return self._leaf(spec, name, at)
        if isinstance(spec, UnionSpec) and (case := optional_case(spec)):
            return [f"if {name} is not None:", *indented(self._convert(case, name, at))]
        if isinstance(spec, ConverterSpec):
            call = [f"{name} = apply_converter({self._spec_name(spec)}, {name}, {at})"]
            wire = self._convert(spec.wire, name, at)
            return wire + call if self._reading else call + wire
        if isinstance(spec, ArraySpec) and isinstance(spec.item, LeafSpec):
            return self._array(spec, name, at)
        if isinstance(spec, TupleSpec) and all(isinstance(item, LeafSpec) for item in spec.items):
            return self._tuple(spec, name, at)
        return [f"{name} = {self._function_name(spec)}({name}, {at})"]

    def _leaf(self, leaf: LeafSpec, name: str, at: str) -> SourceLines:
        call = f"{name} = {self._spec_name(leaf)}.convert({name}, {at})"
        if slow_test := self._slow_path_test(leaf, name):
            return [f"if {slow_test}:", f"    {call}"]
        if leaf.fast_type is None:
            return [call]
        test, result = f"type({name}) is {self._class_name(leaf.fast_type)}", f"{name}._value_"
        if leaf.table is not None:
            table = self._namespace.constant(leaf.table, "CHOICES")
            test, result = f"{test} and {name} in {table}", f"{table}[{name}]"
        return [f"if {test}:", f"    {name} = {result}", "else:", f"    {call}"]

    def _slow_path_test(self, spec: TypeSpec, name: str) -> str | None:
        """Return the source of a test for values that need converting, or None if all do."""
        fast_type = spec.fast_type if isinstance(spec, LeafSpec) and spec.table is None else None
        if fast_type is None or issubclass(fast_type, enum.Enum):
            return None
        if fast_type in (object, NoneType):
            return f"type({name}) not in PLAIN" if fast_type is object else f"{name} is not None"
        return f"type({name}) is not {self._class_name(fast_type)}"

    def _array(self, spec: ArraySpec, name: str, at: str) -> SourceLines:
        lines = [
            f"if type({name}) is not list:",
            f"    {name} = as_list({self._spec_name(spec)}, {name}, {at})",
        ]
        # An array of leaves may be inlined inside this loop, so the two use different names.
        variable = "item" if isinstance(spec.item, LeafSpec) else "element"
        convert = self._convert(spec.item, variable, f"({at}, len({variable}s))")
        loop = [f"{variable}s = []", f"for {variable} in {name}:", *indented(convert)]
        loop += [f"    {variable}s.append({variable})", f"{name} = {variable}s"]
        if slow_test := self._slow_path_test(spec.item, "item"):
            loop = [
                f"for item in {name}:",
                f"    if {slow_test}:",
                *indented(indented([*loop, "break"])),
            ]
            if self._reading and spec.build is list:
                loop += ["else:", f"    {name} = {name}.copy()"]
        if spec.build is not list:
            loop.append(f"{name} = build_collection({self._spec_name(spec)}, {name}, {at})")
        return lines + loop

    def _tuple(self, spec: TupleSpec, name: str, at: str) -> SourceLines:
        spec_name, size = self._spec_name(spec), len(spec.items)
        fast_type = "list" if self._reading else self._class_name(spec.cls)
        lines = [
            f"if type({name}) is not {fast_type} or len({name}) != {size}:",
            f"    {name} = as_list({spec_name}, {name}, {at})",
        ]
        variables = [f"{name}_{index}" for index in range(size)]
        if spec.min_length < size:
            lines.append(f"{name} = {name}.copy()")
            for index, (variable, item) in enumerate(zip(variables, spec.items, strict=True)):
                convert = self._convert(item, variable, f"({at}, {index})")
                slot = f"{name}[{index}]"
                block = [f"{variable} = {slot}", *convert, f"{slot} = {variable}"]
                if index >= spec.min_length:
                    block = [f"if len({name}) > {index}:", *indented(block)]
                lines += block
            return [*lines, f"{name} = build_tuple({spec_name}, {name}, {at})"]
        listed = ", ".join(variables)
        lines.append(f"[{listed}] = {name}")
        for index, (variable, item) in enumerate(zip(variables, spec.items, strict=True)):
            lines += self._convert(item, variable, f"({at}, {index})")
        if not self._reading:
            return [*lines, f"{name} = [{listed}]"]
        if spec.cls is tuple:
            return [*lines, f"{name} = ({listed}{',' * (size == 1)})"]
        return [*lines, f"{name} = build_tuple({spec_name}, [{listed}], {at})"]


def _variables(record: RecordSpec) -> list[tuple[str, MemberSpec]]:
    return [
        (f"m{n}_{_safe_name(member.name)}", member) for n, member in enumerate(record.members, 1)
    ]


def _trail(member: MemberSpec) -> str:
    return f"(at, {member.key!r})"


def _attribute(name: str) -> str:
    return f"value.{name}" if _is_identifier(name) else f"getattr(value, {name!r})"


def _is_identifier(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


def _stem(spec: TypeSpec) -> str:
    """Return the readable part of the generated names for a spec."""
    if isinstance(spec, RecordSpec):
        return _safe_name(spec.cls.__name__)
    return _STEMS.get(type(spec)) or _safe_name(re.sub(r"^an? |(?<=^one of).*", "", spec.label))


def _safe_name(text: str) -> str:
    """Reduce a user's text to something that is safe as part of an identifier."""
    return "_".join(re.findall(r"[A-Za-z][A-Za-z0-9]*", text))[:40] or "x"
