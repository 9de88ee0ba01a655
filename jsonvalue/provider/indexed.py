"""Types compiled into the accelerator's tables. accessors.py does the same without it.

A table covers the usual cases of its type, and leaves the rest to `Binding.read`.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from jsonvalue.provider.accessors import Read, refuse_change
from jsonvalue.provider.places import ANY, is_real_tuple, member_for
from jsonvalue.provider.scalars import reader_of
from jsonvalue.schema.model import Field, Nullable, Record, Ref, Scalar, TupleOf, Type
from jsonvalue.speedups import _native
from jsonvalue.value.nodes import NODE_CLASSES

if TYPE_CHECKING:
    from jsonvalue.provider.binding import Binding
    from jsonvalue.provider.views import View


def field_descriptor(binding: Binding, view_class: type[View], field: Field) -> object:
    def missing(view: View) -> None:
        raise binding.missing(field.type, view._outline(), (view._at, field.key))

    table, numbers = _fields_of(view_class._record)
    read = binding.reader(field.type)
    absent = None if field.optional else missing
    return _native.Field(
        view_class, table, numbers[field.key], field.key, read, absent, refuse_change
    )


# One table serves all the fields of a class, so that a view is bound once.
@lru_cache(maxsize=4096)
def _fields_of(record: Record) -> tuple[_native.Fields, dict[str, int]]:
    numbers = {field.key: number for number, field in enumerate(record.fields)}
    keys = tuple(field.key.encode(errors="surrogatepass") for field in record.fields)
    return _native.Fields(keys), numbers


def value_reader(binding: Binding, shape: Type) -> Read:
    table: dict[str, Any] = {
        "nullable": isinstance(shape, Nullable),
        "boolean": member_for(shape, bool) == Scalar("bool"),
        "scalar_classes": {
            kind: node for kind, node in NODE_CLASSES.items() if member_for(shape, kind) == ANY
        },
    }
    for kind, describe in _DESCRIBERS.items():
        if member := member_for(shape, kind):
            table |= describe(binding, member)
    return _native.Reader(partial(binding.read, shape), **table)


def _strings(binding: Binding, member: Type) -> dict[str, Any]:
    if not isinstance(member, Scalar):
        return {}
    table: dict[str, Any] = {"read_string": reader_of(member)}
    if member.choices is None and member.wire in (None, "z"):
        table["string"] = member.kind
        if member.kind == "uuid":
            from uuid import UUID

            table["string_model"] = UUID(int=0)
        else:
            table["string_model"] = (date if member.kind == "date" else datetime).fromisoformat
    return table


def _numbers(binding: Binding, member: Type) -> dict[str, Any]:
    if not isinstance(member, Scalar):
        return {}
    is_plain = member.choices is None and member.wire is None
    kind = member.kind if is_plain else ""
    return {"read_number": reader_of(member), "number": kind, "number_model": Decimal}


def _arrays(binding: Binding, member: Type) -> dict[str, Any]:
    if not isinstance(member, TupleOf):
        return {"array_class": NODE_CLASSES[list] if member == ANY else binding.class_of(member)}
    return {"items": tuple(map(binding.reader, member.items))} if is_real_tuple(member) else {}


def _objects(binding: Binding, member: Type) -> dict[str, Any]:
    table = {"object_class": NODE_CLASSES[dict] if member == ANY else binding.class_of(member)}
    if isinstance(member, Ref) and (record := binding.schema.record(member.name)).cases:
        cases = {tag: binding.class_of(Ref(case)) for tag, case in record.cases}
        table |= {"tag": record.tag, "cases": cases}
    return table


_DESCRIBERS: dict[type, Callable[[Binding, Type], dict[str, Any]]] = {
    str: _strings,
    int: _numbers,
    list: _arrays,
    dict: _objects,
}
