"""Constructors and `replace`: from Python values to checked trees, in the schema's wire forms."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final, TypeVar

from jsonvalue.errors import JsonError, PathNotFoundError, ShapeError
from jsonvalue.path import WILDCARD, JsonPath, Key, Step, Trail, format_trail, quote
from jsonvalue.provider.messages import describe_type, did_you_mean, no_field_message
from jsonvalue.provider.views import TypedView, View, ViewBinding
from jsonvalue.schema.embedded import embedded_text, parse_embedded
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
from jsonvalue.schema.queries import (
    ANY,
    case_of,
    is_tag,
    member_for,
    members_of,
    show_tag,
    tag_of,
    takes_empty,
)
from jsonvalue.schema.scalars import is_value_of, to_wire
from jsonvalue.value.from_python import ARRAY_LIKE, colliding_keys, key_text, tree_from_python
from jsonvalue.value.navigate import matching_keys, parse_path_in, step_error
from jsonvalue.value.nodes import JsonString
from jsonvalue.value.tree import CONTAINERS, Tree, Wrapper, describe, too_deep

V = TypeVar("V")


class Absent(enum.Enum):
    ABSENT = "ABSENT"

    def __repr__(self) -> str:
        return "ABSENT"


ABSENT: Final = Absent.ABSENT


def construct(binding: ViewBinding, record: Record, arguments: Mapping[str, object]) -> Tree:
    """Return the object for a constructor's keyword arguments."""
    by_name = {field.name: field for field in record.fields}
    for name in arguments:
        if name not in by_name:
            raise TypeError(no_field_message(record.name, name, by_name))
    tag = tag_of(binding.schema, record)
    members: dict[str, object] = {}
    missing = []
    for field in record.fields:
        value = arguments.get(field.name, tag[1] if tag and field.key == tag[0] else ABSENT)
        if value is ABSENT and not field.optional:
            missing.append(field.name)
        elif value is not ABSENT and not (value is None and _omits_none(field)):
            members[field.key] = value
    if missing:
        raise TypeError(f"{record.name} needs a value for {', '.join(missing)}")
    if tag and (members[tag[0]] != tag[1] or not is_tag(members[tag[0]])):
        actual = describe(tree_from_python(members[tag[0]]))
        raise ShapeError(show_tag(tag[1]), actual, format_trail((None, tag[0])))
    case = case_of(binding.schema, record.name, members)
    if case is not record:
        raise TypeError(f"that tag belongs to the class {case.name}, and not to {record.name}")
    try:
        return encode(binding, Ref(record.name), members, None)
    except RecursionError:
        raise too_deep("check") from None


def _omits_none(field: Field) -> bool:
    return field.optional and not isinstance(field.type, Nullable)


def encode(binding: ViewBinding, type_: Type, value: Any, at: Trail) -> Tree:
    """Return the tree that reads as `value`. It shares no container with the caller's data."""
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
    is_object = isinstance(value, Mapping)
    if not is_object and not isinstance(value, ARRAY_LIKE):
        return _encode_scalar(binding, type_, value, at)
    tree: Any
    # Plain loops, since a comprehension would use a second stack frame for each level.
    match member := member_for(type_, dict if is_object else list):
        case ArrayOf() | TupleOf():
            elements = list(value)
            if isinstance(member, TupleOf) and len(member.items) != len(elements):
                return _checked(binding, type_, tree_from_python(elements, at), at)
            tree = []
            for index, element in enumerate(elements):
                item = member.item if isinstance(member, ArrayOf) else member.items[index]
                tree.append(encode(binding, item, element, (at, index)))
        case MapOf() | Ref():
            if isinstance(member, Ref):
                value = _with_json_keys(binding.schema, member.name, value)
            fields = _fields_of(binding, member, value)
            tree = {}
            for given, element in value.items():
                key = key_text(given, at)
                if key in tree:
                    raise colliding_keys(key, at)
                field = fields.get(key)
                if element is None and field and field.optional:
                    tree[key] = _null_of(field)
                elif element is not ABSENT:
                    item = member.value if isinstance(member, MapOf) else ANY
                    tree[key] = encode(binding, field.type if field else item, element, (at, key))
            for key, required in fields.items():
                if not required.optional and key not in tree:
                    raise binding.missing(required.type, tree, (at, key))
        case _:
            tree = _checked(binding, type_, tree_from_python(value, at), at)
    return tree


def _is_for_contents(type_: Type, value: object) -> bool:
    """Say whether a value is what embedded JSON holds. A string is the JSON text itself."""
    if value is None:
        return not isinstance(type_, Nullable)
    return value is not ABSENT and not isinstance(value, str | JsonString)


def _null_of(field: Field) -> Tree:
    return "" if takes_empty(field.type) else None


def _with_json_keys(
    schema: Schema, name: str, members: Mapping[Any, object]
) -> Mapping[Any, object]:
    """Rename the members that are given by attribute name to their JSON keys."""
    # The base goes first, since the tag may be among them.
    members = _names_to_keys(schema.record(name), members)
    case = case_of(schema, name, members)
    return members if case.name == name else _names_to_keys(case, members)


def _names_to_keys(record: Record, members: Mapping[Any, object]) -> Mapping[Any, object]:
    # If both the name and the key are given, the name is kept as an unknown key.
    keys = {f.name: f.key for f in record.fields if f.name in members and f.key not in members}
    for field in record.fields if keys else ():
        keys.pop(field.key, None)
    return {keys.get(given, given): item for given, item in members.items()} if keys else members


def _fields_of(binding: ViewBinding, type_: Type | None, members: Any) -> dict[str, Field]:
    if not isinstance(type_, Ref):
        return {}
    return {field.key: field for field in case_of(binding.schema, type_.name, members).fields}


def _encode_scalar(binding: ViewBinding, type_: Type, value: Any, at: Trail) -> Tree:
    if isinstance(value, enum.Enum):
        value = value.value
    scalars = [member for member in members_of(type_) if isinstance(member, Scalar)]
    for scalar in scalars:
        if is_value_of(scalar, value):
            try:
                written = to_wire(scalar, value)
            except (ValueError, OverflowError):
                actual = f"{value!r}, which that form cannot hold"
                raise ShapeError(describe_type(scalar), actual, format_trail(at)) from None
            return _checked(binding, type_, tree_from_python(written, at), at)
    tree = tree_from_python(value, at)
    # A string in the wire form is accepted, but a date, say, is not turned into a `str` field.
    if type(tree) is str and not isinstance(value, str) and member_for(type_, str) != ANY:
        raise ShapeError(describe_type(type_), f"a {type(value).__name__}", format_trail(at))
    member = member_for(type_, type(_checked(binding, type_, tree, at)))
    if isinstance(member, Scalar) and member.kind == "int" and type(tree) is not str:
        return to_wire(member, int(tree))
    return tree


def _checked(binding: ViewBinding, type_: Type, tree: Tree, at: Trail) -> Tree:
    binding.check(type_, tree, at)
    return tree


def replace(view: V, changes: Mapping[Any, object] | None = None, /, **fields: object) -> V:
    """Return a changed copy of a view, which shares the rest and keeps unknown fields and order.

    `changes` maps paths to values, and `fields` are the view's own attributes. `None` writes null
    in any field, and `ABSENT` removes a key or an element.
    """
    if not isinstance(view, TypedView):
        raise TypeError(f"replace takes a typed view or collection, not {type(view).__name__}")
    if changes is not None and not isinstance(changes, Mapping):
        raise TypeError(f"changes must map paths to values, not be a {type(changes).__name__}")
    changed: V = _replaced(view, changes or {}, fields)
    return changed


def _replaced(
    view: TypedView, changes: Mapping[JsonPath, object], fields: dict[str, object]
) -> Any:
    binding, type_, raw, at = view._binding, view._type, view._raw, view._at
    if isinstance(view, View) and view._record.base is not None:
        type_ = Ref(view._record.base)
    try:
        for path, value in [*_field_edits(view, type_, fields), *changes.items()]:
            steps = parse_path_in(raw, path, at, adds=True)
            if not steps:
                raise JsonError("a change needs a path into the value", format_trail(at))
            # Under a wildcard the value is used several times, which would exhaust an iterator.
            kept = list(value) if isinstance(value, Iterator) else value
            raw = _edit(binding, type_, raw, at, steps, kept)
    except RecursionError:
        raise too_deep("change", format_trail(at)) from None
    return binding.read(type_, raw, at)


def _field_edits(
    view: TypedView, type_: Type, values: dict[str, object]
) -> list[tuple[JsonPath, object]]:
    """Turn the keyword arguments of `replace` into (path, value) pairs."""
    keys: dict[str, str] = {}
    tag = None
    if isinstance(view, View) and isinstance(type_, Ref):
        schema = view._binding.schema
        tag = schema.record(type_.name).tag
        keys = {field.name: field.key for field in view._record.fields}
        new_tag = {key: values[name] for name, key in keys.items() if key == tag and name in values}
        if new_tag:
            keys |= {field.name: field.key for field in case_of(schema, type_.name, new_tag).fields}
    for name in values:
        if name not in keys:
            raise TypeError(no_field_message(type(view).__name__, name, keys))
    # The tag goes first, since it decides the types of the others.
    names = sorted(values, key=lambda name: keys[name] != tag)
    return [
        ((keys[name],), values[name])
        for name in names
        if values[name] is not ABSENT or keys[name] in view._raw
    ]


def _edit(
    binding: ViewBinding, type_: Type, raw: Tree, at: Trail, steps: Sequence[Step], value: object
) -> Tree:
    """Return a copy of `raw` with `value` at `steps`, encoded as the type that belongs there."""
    step, rest = steps[0], steps[1:]
    member = member_for(type_, type(raw)) or ANY
    if isinstance(member, Embedded) and raw:
        try:
            contents = parse_embedded(raw)
        except ValueError:
            raise ShapeError(describe_type(type_), describe(raw), format_trail(at)) from None
        return embedded_text(_edit(binding, member.inner, contents, at, steps, value))
    if type(raw) not in CONTAINERS:
        raise step_error(raw, step, at)
    fields = _fields_of(binding, member, raw)
    keys: list[Key]
    if isinstance(step, str) and type(raw) is dict:
        keys = [_key_for(step, member, fields, raw, at)]
        if rest and keys[0] not in raw:
            raise step_error(raw, keys[0], at)
    else:
        keys = list(matching_keys(raw, step))
        if not keys and step is not WILDCARD:
            raise step_error(raw, step, at)
    copy = raw.copy()
    # Backwards, so that removing an element does not move the ones still to come.
    for key in reversed(keys):
        field = fields.get(key) if isinstance(key, str) else None
        inner = field.type if field else _element_type(member, key)
        if rest:
            copy[key] = _edit(binding, inner, raw[key], (at, key), rest, value)
        elif value is ABSENT and not isinstance(member, TupleOf):
            if type(raw) is list or key in raw:
                del copy[key]
        elif value is None and field:
            copy[key] = _null_of(field)
        else:
            copy[key] = encode(binding, inner, value, (at, key))
    return copy


def _key_for(step: str, type_: Type, fields: dict[str, Field], raw: Tree, at: Trail) -> str:
    """Return the key for a step, which may be an attribute's name. A record gets no unknown key."""
    if not isinstance(type_, Ref) or step in fields or step in raw:
        return step
    for field in fields.values():
        if field.name == step:
            return field.key
    close = did_you_mean(step, fields).removeprefix("; ")
    hint = close or "json_value.set adds a key that the type lacks"
    reason = f"{type_.name} has no field {quote(step, 40)}"
    raise PathNotFoundError(reason, format_trail((at, step)), hint=hint)


def _element_type(type_: Type, key: Key) -> Type:
    match type_:
        case ArrayOf(item) | MapOf(item):
            return item
        case TupleOf(items) if isinstance(key, int) and key < len(items):
            return items[key]
    return ANY
