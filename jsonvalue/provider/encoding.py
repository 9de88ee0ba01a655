"""From Python values to checked trees, in the schema's wire forms."""

from __future__ import annotations

import enum
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, time
from typing import Any

from jsonvalue.errors import ShapeError
from jsonvalue.path import Trail, format_trail
from jsonvalue.provider.messages import describe_type
from jsonvalue.provider.views import View, ViewBinding
from jsonvalue.schema.embedded import embedded_text
from jsonvalue.schema.model import (
    ArrayOf,
    Embedded,
    Field,
    MapOf,
    Nullable,
    Record,
    Ref,
    Scalar,
    TupleOf,
    Type,
)
from jsonvalue.schema.queries import ANY, case_of, member_for, members_of, takes_empty
from jsonvalue.schema.scalars import CLOCK_KINDS, is_value_of, scalar_reader, to_wire
from jsonvalue.value.absent import ABSENT
from jsonvalue.value.from_python import ARRAY_LIKE, colliding_keys, key_text, tree_from_python
from jsonvalue.value.nodes import JsonString
from jsonvalue.value.tree import SCALARS, Part, Tree, Wrapper, opened

_split_time = re.compile(
    r"(?:(?P<day>.{10})(?P<separator>[T ]))?(?P<minute>\d\d:\d\d)"
    r"(?P<second>:\d\d)?(?:\.(?P<fraction>\d+))?(?P<zone>.*)"
).fullmatch


def encode(binding: ViewBinding, type_: Type, value: Any, at: Trail, old: Part = None) -> Tree:
    """Return the tree that reads as `value`. It shares no container with the caller's data.

    `old` is what the value replaces, whose spelling it follows.
    """
    if value is None and takes_empty(type_):
        return ""
    embedded = members_of(type_)[0]
    if isinstance(embedded, Embedded) and _is_for_contents(type_, value):
        return embedded_text(encode(binding, embedded.inner, value, at))
    if isinstance(value, View) and value._binding is binding:
        names = (value._record.name, value._record.base)
        if any(isinstance(member, Ref) and member.name in names for member in members_of(type_)):
            return value._raw
    if isinstance(value, Wrapper) or value is None:
        return _checked(binding, type_, tree_from_python(value), at)
    if value is ABSENT:
        raise ShapeError(describe_type(type_), "ABSENT", format_trail(at))
    if hasattr(type(value), "_members_by_key"):
        # A generated Struct.
        value = value._members_by_key()
    is_object = isinstance(value, Mapping)
    if not is_object and not isinstance(value, ARRAY_LIKE):
        return _encode_scalar(binding, type_, value, at, old)
    tree: Any
    old = opened(old)
    # Plain loops, since a comprehension would use a second stack frame for each level.
    match member := member_for(type_, dict if is_object else list):
        case ArrayOf() | TupleOf():
            elements = list(value)
            if isinstance(member, TupleOf) and len(member.items) != len(elements):
                return _checked(binding, type_, tree_from_python(elements, at), at)
            tree, old = [], old if type(old) is list and old else [None]
            for index, element in enumerate(elements):
                item = member.item if isinstance(member, ArrayOf) else member.items[index]
                tree.append(encode(binding, item, element, (at, index), old[index % len(old)]))
        case MapOf() | Ref():
            fields: dict[str, Field] = {}
            if isinstance(member, Ref):
                # The base goes first, since the tag may be given by its attribute's name.
                value = _with_json_keys(binding.schema.record(member.name), value)
                case = case_of(binding.schema, member.name, value)
                value = value if case.name == member.name else _with_json_keys(case, value)
                fields = {field.key: field for field in case.fields}
            tree, old = {}, old if type(old) is dict else {}
            for given, element in value.items():
                key = key_text(given, at)
                if key in tree:
                    raise colliding_keys(key, at)
                field = fields.get(key)
                if element is None and field and field.optional:
                    tree[key] = null_of(field)
                elif element is not ABSENT:
                    item = field.type if field else ANY
                    item = member.value if isinstance(member, MapOf) else item
                    tree[key] = encode(binding, item, element, (at, key), old.get(key))
            for key, required in fields.items():
                if not required.optional and key not in tree:
                    raise binding.missing(required.type, tree, (at, key))
        case _:
            tree = _checked(binding, type_, tree_from_python(value, at), at)
    return tree


def null_of(field: Field) -> Tree:
    return "" if takes_empty(field.type) else None


def _is_for_contents(type_: Type, value: object) -> bool:
    """Say whether a value is what embedded JSON holds. A string is the JSON text itself."""
    if value is None:
        return not isinstance(type_, Nullable)
    return value is not ABSENT and not isinstance(value, str | JsonString)


def _with_json_keys(record: Record, members: Mapping[Any, object]) -> Mapping[Any, object]:
    """Rename the members that are given by attribute name to their JSON keys."""
    # If both the name and the key are given, the name is kept as an unknown key.
    keys = {f.name: f.key for f in record.fields if f.name in members and f.key not in members}
    for field in record.fields if keys else ():
        keys.pop(field.key, None)
    return {keys.get(given, given): item for given, item in members.items()} if keys else members


def _encode_scalar(binding: ViewBinding, type_: Type, value: Any, at: Trail, old: Part) -> Tree:
    if isinstance(value, enum.Enum):
        value = value.value
    for scalar in members_of(type_):
        if isinstance(scalar, Scalar) and is_value_of(scalar, value):
            written = _spelled(binding, scalar, value, at, old)
            return _checked(binding, type_, tree_from_python(written, at), at)
    tree = tree_from_python(value, at)
    # A string in the wire form is accepted, but a date, say, is not turned into a `str` field.
    if type(tree) is str and not isinstance(value, str) and member_for(type_, str) != ANY:
        raise ShapeError(describe_type(type_), f"a {type(value).__name__}", format_trail(at))
    member = member_for(type_, type(_checked(binding, type_, tree, at)))
    if isinstance(member, Scalar) and member.kind == "int" and type(tree) is not str:
        return to_wire(member, int(tree))
    if isinstance(member, Scalar) and member.kind in CLOCK_KINDS and member.wire in (None, "z"):
        _check_zone(binding, member, _value_of(member, tree), at, _value_of(member, old))
    return tree


def _spelled(binding: ViewBinding, scalar: Scalar, value: Any, at: Trail, old: Part) -> Any:
    """Return a value's wire form, as near to `old` as can be."""
    previous = _value_of(scalar, old)
    # `==` would overlook another offset, or a Decimal's trailing zeros.
    if previous is not None and previous == value and str(previous) == str(value):
        return old
    try:
        written = to_wire(scalar, value)
    except (ValueError, OverflowError):
        actual = f"{value!r}, which that form cannot hold"
        raise ShapeError(describe_type(scalar), actual, format_trail(at)) from None
    if scalar.kind not in CLOCK_KINDS or scalar.wire not in (None, "z"):
        return written
    _check_zone(binding, scalar, value, at, previous)
    return written if previous is None else _in_form_of(old, written)


def _value_of(scalar: Scalar, part: Part) -> Any:
    """Return None unless the part is of that type."""
    with suppress(ValueError):
        return scalar_reader(scalar)(part) if type(part) in SCALARS else None
    return None


def _check_zone(binding: ViewBinding, scalar: Scalar, value: Any, at: Trail, previous: Any) -> None:
    if _is_naive(value) and binding.needs_zones and not (scalar.naive or _is_naive(previous)):
        expected = f"{describe_type(scalar)} with a time zone, as in the samples"
        raise ShapeError(expected, repr(value), format_trail(at), hint="give it a tzinfo")


def _is_naive(value: object) -> bool:
    return isinstance(value, datetime | time) and value.utcoffset() is None


def _in_form_of(model: str, iso: str) -> str:
    """Respell an ISO date-time or time like another, without dropping any digit that counts."""
    old, new = _split_time(model), _split_time(iso)
    if not (old and new):
        return iso
    fraction = (new["fraction"] or "").rstrip("0").ljust(len(old["fraction"] or ""), "0")
    text = f"{new['day']}{old['separator']}{new['minute']}" if new["day"] else new["minute"]
    if old["second"] or fraction or new["second"] != ":00":
        text += new["second"] + f".{fraction}" * bool(fraction)
    zone = new["zone"]
    if zone in ("Z", "+00:00") and old["zone"] in ("Z", "+00", "+0000", "+00:00"):
        return text + old["zone"]
    if len(zone) == len("+01:00") and len(old["zone"]) in (len("+01"), len("+0100")):
        is_hour = len(old["zone"]) == len("+01") and zone.endswith(":00")
        zone = zone[:3] if is_hour else zone.replace(":", "")
    return text + zone


def _checked(binding: ViewBinding, type_: Type, tree: Tree, at: Trail) -> Tree:
    binding.check(type_, tree, at)
    return tree
