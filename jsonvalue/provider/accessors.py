"""Accessors: the descriptors that read a view's fields, and the functions that read one type.

Without the accelerator they are generated Python. With it, they are tables that its C code follows.
Both handle only the common cases of a type, and fall back on `Binding.read` for the rest.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NoReturn

from jsonvalue.classes.source import CodeNamespace, indented
from jsonvalue.provider.views import Read, View, ViewBinding
from jsonvalue.schema.model import (
    ArrayOf,
    Field,
    MapOf,
    Nullable,
    Record,
    Ref,
    Scalar,
    TupleOf,
    Type,
)
from jsonvalue.schema.queries import ANY, is_real_tuple, member_for, members_of, takes_empty
from jsonvalue.schema.scalars import PLAIN_KINDS, converter_of, is_quoted, scalar_reader, wire_types
from jsonvalue.speedups import ACCELERATED
from jsonvalue.value.nodes import NODE_CLASSES

if TYPE_CHECKING or ACCELERATED:
    from jsonvalue.speedups import _native


def refuse_change(view: View, *value: object) -> NoReturn:
    raise AttributeError(f"{type(view).__name__} is read-only; replace() makes a changed copy")


def read_only(field: Field, getter: Callable[[Any], Any]) -> property:
    return property(getter, refuse_change, refuse_change, f"The member {field.key!r}.")


def _python_field(binding: ViewBinding, view_class: type[View], field: Field) -> object:
    """Generate the property for one field."""
    namespace = _namespace(binding, field.type)
    key = ascii(field.key)
    if field.optional:
        fetch = [f"value = self._raw.get({key})", "if value is None:", "    return None"]
    else:
        fetch = [
            "try:",
            f"    value = self._raw[{key}]",
            "except KeyError:",
            f"    raise missing(type_, self._raw, (self._at, {key})) from None",
        ]
    body = _read_statements(binding, namespace, field.type, f"(self._at, {key})")
    name = f"{view_class._record.name}.{field.name}"
    return read_only(field, namespace.define(name, "self", [*fetch, *body]))


def _python_reader(binding: ViewBinding, type_: Type) -> Read:
    """Generate the function that reads one type."""
    namespace = _namespace(binding, type_)
    return namespace.define("read", "value, at", _read_statements(binding, namespace, type_, "at"))


def _namespace(binding: ViewBinding, type_: Type) -> CodeNamespace:
    return CodeNamespace(
        new=object.__new__, read=binding.read, missing=binding.missing, type_=type_
    )


def _read_statements(
    binding: ViewBinding, namespace: CodeNamespace, type_: Type, at: str
) -> list[str]:
    """Write the statements that read `value`."""
    lines = ["if value is None:", "    return None"] if isinstance(type_, Nullable) else []
    if takes_empty(type_):
        lines += ['if value == "":', "    return None"]
    for member in members_of(type_):
        if isinstance(member, Scalar):
            lines += _scalar_statements(namespace, member)
        elif isinstance(member, ArrayOf | MapOf | Ref) and not _is_case(binding, member):
            lines += [
                f"if type(value) is {'list' if isinstance(member, ArrayOf) else 'dict'}:",
                *indented(_view_statements(binding, namespace, member)),
                "    view._raw = value",
                f"    view._at = {at}",
                "    return view",
            ]
    return [*lines, f"return read(type_, value, {at})"]


def _is_case(binding: ViewBinding, type_: Type) -> bool:
    """Say whether this is one case of a union, whose tag `Binding.read` has to check."""
    return isinstance(type_, Ref) and binding.schema.record(type_.name).base is not None


def _scalar_statements(namespace: CodeNamespace, scalar: Scalar) -> list[str]:
    if scalar.choices is not None or is_quoted(scalar):
        return []
    if scalar.kind in PLAIN_KINDS:
        return [f"if type(value) is {scalar.kind}:", "    return value"]
    return [
        f"if type(value) in {namespace.constant(wire_types(scalar), 'kinds')}:",
        "    try:",
        f"        result = {namespace.constant(converter_of(scalar), scalar.kind)}(value)",
        "    except ValueError:",
        "        pass",
        "    else:",
        "        return result",
    ]


def _view_statements(
    binding: ViewBinding, namespace: CodeNamespace, type_: ArrayOf | MapOf | Ref
) -> list[str]:
    name = namespace.constant(binding.class_of(type_), "View")
    record = binding.schema.record(type_.name) if isinstance(type_, Ref) else None
    if record is None or not record.cases:
        return [f"view = new({name})"]
    cases = {tag: binding.class_of(Ref(case)) for tag, case in record.cases}
    return [
        f"tag = value.get({record.tag!a})",
        f"view = new({namespace.constant(cases, 'cases')}.get(tag, {name}) "
        f"if type(tag) is str or type(tag) is int else {name})",
    ]


def _native_field(binding: ViewBinding, view_class: type[View], field: Field) -> object:
    """Return the accelerator's descriptor for one field."""

    def missing(view: View) -> None:
        raise binding.missing(field.type, view._outline(), (view._at, field.key))

    table, numbers = _field_table(view_class._record)
    read = binding.reader(field.type)
    absent = None if field.optional else missing
    return _native.FieldDescriptor(
        view_class, table, numbers[field.key], field.key, read, absent, refuse_change
    )


# All the fields of a class share one table, so that one pass over an object finds them all.
@lru_cache(maxsize=4096)
def _field_table(record: Record) -> tuple[_native.Fields, dict[str, int]]:
    numbers = {field.key: number for number, field in enumerate(record.fields)}
    keys = tuple(field.key.encode(errors="surrogatepass") for field in record.fields)
    return _native.Fields(keys), numbers


def _native_reader(binding: ViewBinding, type_: Type) -> Read:
    """Return the accelerator's reader for one type, with table entries for each JSON kind."""
    table: dict[str, Any] = {
        "nullable": isinstance(type_, Nullable),
        "boolean": member_for(type_, bool) == Scalar("bool"),
        "scalar_classes": {
            kind: node for kind, node in NODE_CLASSES.items() if member_for(type_, kind) == ANY
        },
    }
    for kind, entries in _ENTRIES_BY_KIND.items():
        if member := member_for(type_, kind):
            table |= entries(binding, member)
    if takes_empty(type_):
        table |= {"string": "", "read_string": partial(_unless_empty, table.get("read_string"))}
    return _native.Reader(partial(binding.read, type_), **table)


def _unless_empty(read: Callable[[str], Any] | None, text: str) -> Any:
    if not text:
        return None
    if read is None:
        raise ValueError("not a scalar")
    return read(text)


def _string_entries(binding: ViewBinding, member: Type) -> dict[str, Any]:
    if not isinstance(member, Scalar):
        return {}
    table: dict[str, Any] = {"read_string": scalar_reader(member)}
    if member.choices is None and member.wire in (None, "z"):
        table["string"] = member.kind
        if member.kind == "uuid":
            from uuid import UUID

            table["string_model"] = UUID(int=0)
        else:
            table["string_model"] = (date if member.kind == "date" else datetime).fromisoformat
    return table


def _number_entries(binding: ViewBinding, member: Type) -> dict[str, Any]:
    if not isinstance(member, Scalar):
        return {}
    is_plain = member.choices is None and member.wire is None
    kind = member.kind if is_plain else ""
    return {"read_number": scalar_reader(member), "number": kind, "number_model": Decimal}


def _array_entries(binding: ViewBinding, member: Type) -> dict[str, Any]:
    if not isinstance(member, TupleOf):
        return {"array_class": NODE_CLASSES[list] if member == ANY else binding.class_of(member)}
    return {"items": tuple(map(binding.reader, member.items))} if is_real_tuple(member) else {}


def _object_entries(binding: ViewBinding, member: Type) -> dict[str, Any]:
    if _is_case(binding, member):
        return {}
    table = {"object_class": NODE_CLASSES[dict] if member == ANY else binding.class_of(member)}
    if isinstance(member, Ref) and (record := binding.schema.record(member.name)).cases:
        cases = {tag: binding.class_of(Ref(case)) for tag, case in record.cases}
        table |= {"tag": record.tag, "cases": cases}
    return table


_ENTRIES_BY_KIND: dict[type, Callable[[ViewBinding, Type], dict[str, Any]]] = {
    str: _string_entries,
    int: _number_entries,
    list: _array_entries,
    dict: _object_entries,
}


field_descriptor = _native_field if ACCELERATED else _python_field
value_reader = _native_reader if ACCELERATED else _python_reader
