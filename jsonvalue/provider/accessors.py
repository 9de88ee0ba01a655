"""Accessors: the descriptors that read a view's fields, and the functions that read one type.

With the accelerator they are tables that its C code follows, which cover the common cases of a
type. All else goes to `Binding.read`.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NoReturn

from jsonvalue.provider.views import Read, View, ViewBinding
from jsonvalue.schema.model import (
    Field,
    Nullable,
    Record,
    Ref,
    Scalar,
    TupleOf,
    Type,
)
from jsonvalue.schema.queries import ANY, is_real_tuple, member_for, takes_empty
from jsonvalue.schema.scalars import scalar_reader
from jsonvalue.speedups import ACCELERATED
from jsonvalue.value.nodes import NODE_CLASSES

if TYPE_CHECKING or ACCELERATED:
    from jsonvalue.speedups import _native


def refuse_change(view: View, *value: object) -> NoReturn:
    raise AttributeError(f"{type(view).__name__} is read-only; replace() makes a changed copy")


def read_only(field: Field, getter: Callable[[Any], Any]) -> property:
    doc = field.doc or f"The member {field.key!r}."
    return property(getter, refuse_change, refuse_change, doc)


def _python_field(binding: ViewBinding, view_class: type[View], field: Field) -> object:
    """Return the property for one field."""
    key, read = field.key, binding.reader(field.type)

    def get(view: View) -> Any:
        raw = view._raw.get(key)
        if raw is None and field.optional:
            return None
        if raw is None and key not in view._raw:
            raise binding.missing(field.type, view._raw, (view._at, key))
        return read(raw, (view._at, key))

    return read_only(field, get)


def _python_reader(binding: ViewBinding, type_: Type) -> Read:
    return partial(binding.read, type_)


def _is_case(binding: ViewBinding, type_: Type) -> bool:
    """Say whether this is one case of a union, whose tag `Binding.read` has to check."""
    return isinstance(type_, Ref) and binding.schema.record(type_.name).base is not None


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
