"""Accessors without the accelerator, for classes made at run time and those in generated modules.

Each accessor has the usual case of its type written out, and leaves the rest to `Binding.read`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from jsonvalue.classes.source import CodeNamespace, indented
from jsonvalue.path import Trail
from jsonvalue.provider.places import members_of
from jsonvalue.provider.scalars import PLAIN_KINDS, converter_of, wire_types
from jsonvalue.schema.model import ArrayOf, Field, MapOf, Nullable, Ref, Scalar, Type
from jsonvalue.value.tree import Tree

if TYPE_CHECKING:
    from jsonvalue.provider.binding import Binding
    from jsonvalue.provider.views import View

Read = Callable[[Tree, Trail], Any]


def refuse_change(view: View, *value: object) -> NoReturn:
    raise AttributeError(f"{type(view).__name__} is read-only; replace() makes a changed copy")


def read_only(field: Field, getter: Callable[[Any], Any]) -> property:
    return property(getter, refuse_change, refuse_change, f"The member {field.key!r}.")


def field_descriptor(binding: Binding, view_class: type[View], field: Field) -> object:
    unit = _unit(binding, field.type)
    key = ascii(field.key)
    if field.optional:
        fetch = [f"value = self._raw.get({key})", "if value is None:", "    return None"]
    else:
        fetch = [
            "try:",
            f"    value = self._raw[{key}]",
            "except KeyError:",
            f"    raise missing(shape, self._raw, (self._at, {key})) from None",
        ]
    body = _reading(binding, unit, field.type, f"(self._at, {key})")
    name = f"{view_class._record.name}.{field.name}"
    return read_only(field, unit.define(name, "self", [*fetch, *body]))


def value_reader(binding: Binding, shape: Type) -> Read:
    unit = _unit(binding, shape)
    return unit.define("read", "value, at", _reading(binding, unit, shape, "at"))


def _unit(binding: Binding, shape: Type) -> CodeNamespace:
    return CodeNamespace(
        new=object.__new__, read=binding.read, missing=binding.missing, shape=shape
    )


def _reading(binding: Binding, unit: CodeNamespace, shape: Type, at: str) -> list[str]:
    """Write the statements that read `value`."""
    lines = ["if value is None:", "    return None"] if isinstance(shape, Nullable) else []
    for member in members_of(shape):
        if isinstance(member, Scalar):
            lines += _scalar(unit, member)
        elif isinstance(member, ArrayOf | MapOf | Ref):
            lines += [
                f"if type(value) is {'list' if isinstance(member, ArrayOf) else 'dict'}:",
                *indented(_new_view(binding, unit, member)),
                "    view._raw = value",
                f"    view._at = {at}",
                "    return view",
            ]
    return [*lines, f"return read(shape, value, {at})"]


def _scalar(unit: CodeNamespace, scalar: Scalar) -> list[str]:
    if scalar.choices is not None or scalar.wire == "quoted":
        return []
    if scalar.kind in PLAIN_KINDS:
        return [f"if type(value) is {scalar.kind}:", "    return value"]
    return [
        f"if type(value) in {unit.constant(wire_types(scalar), 'kinds')}:",
        "    try:",
        f"        result = {unit.constant(converter_of(scalar), scalar.kind)}(value)",
        "    except ValueError:",
        "        pass",
        "    else:",
        "        return result",
    ]


def _new_view(binding: Binding, unit: CodeNamespace, shape: ArrayOf | MapOf | Ref) -> list[str]:
    name = unit.constant(binding.class_of(shape), "View")
    record = binding.schema.record(shape.name) if isinstance(shape, Ref) else None
    if record is None or not record.cases:
        return [f"view = new({name})"]
    cases = {tag: binding.class_of(Ref(case)) for tag, case in record.cases}
    return [
        f"tag = value.get({record.tag!a})",
        f"view = new({unit.constant(cases, 'cases')}.get(tag, {name}) "
        f"if type(tag) is str else {name})",
    ]
