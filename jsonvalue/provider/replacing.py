"""`replace`: a changed copy of a view, with each new value checked as the type at its place."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from jsonvalue.errors import JsonError, PathNotFoundError, ShapeError
from jsonvalue.path import JsonPath, Key, Step, Trail, format_trail, quote
from jsonvalue.provider.encoding import encode
from jsonvalue.provider.messages import describe_type, did_you_mean, no_field_message
from jsonvalue.provider.views import TypedView, View, ViewBinding
from jsonvalue.schema.embedded import embedded_text, parse_embedded
from jsonvalue.schema.model import ArrayOf, Embedded, Field, MapOf, Ref, TupleOf, Type
from jsonvalue.schema.queries import ANY, case_of, member_for
from jsonvalue.speedups import RecordBase
from jsonvalue.value.absent import ABSENT
from jsonvalue.value.editing import Draft, keys_to_edit
from jsonvalue.value.navigate import parse_path_in
from jsonvalue.value.nodes import JsonValue, node_of, read_node
from jsonvalue.value.tree import Tree, describe, too_deep

V = TypeVar("V")

# Unbound, since looking up a method on a view is slow.
_new, _open, _fill = object.__new__, RecordBase._open, RecordBase._fill


def replace(view: V, changes: Mapping[Any, object] | None = None, /, **fields: object) -> V:
    """Return a changed copy of a view, which shares the rest and keeps unknown fields and order.

    `changes` maps paths to values, and `fields` are the view's own attributes. `None` writes null
    in any field, and `ABSENT` removes a key or an element.
    """
    source: Any = view
    # Every View is a RecordBase, which has no metaclass and so is quicker to test for.
    if changes is not None or not isinstance(view, RecordBase):
        return _replace_paths(view, changes, fields)
    setters = source._setters
    if setters.tag_name in fields:
        return _replace_paths(view, None, fields)
    members, at = _open(source, read_node).copy(), source._at
    for name in fields:
        setters[name](members, fields[name], at)
    changed: Any = _new(type(view))
    _fill(changed, members, at)
    return changed  # type: ignore[no-any-return]


def _replace_paths(view: V, changes: object, fields: dict[str, object]) -> V:
    if not isinstance(view, TypedView):
        advice = "; its method set makes a changed copy" if isinstance(view, JsonValue) else ""
        kind = type(view).__name__
        raise TypeError(f"replace takes a typed view or collection, not {kind}{advice}")
    if not isinstance(changes, Mapping | None):
        raise TypeError(f"changes must map paths to values, not be a {type(changes).__name__}")
    binding, type_, at = view._binding, view._widest_type, view._at
    draft = Draft(view._read_as(read_node), at)
    try:
        for path, value in [*_field_edits(view, type_, fields), *(changes or {}).items()]:
            steps = parse_path_in(draft.holder[0], path, at, adds=True)
            if not steps:
                raise JsonError("a change needs a path into the value", format_trail(at))
            # Under a wildcard the value is used several times, which would exhaust an iterator.
            kept = list(value) if isinstance(value, Iterator) else value
            _edit(binding, type_, draft, (draft.holder, 0, at), steps, kept)
    except RecursionError:
        raise too_deep("change", format_trail(at)) from None
    changed: V = node_of(draft)._read_as(binding.reader(type_))
    return changed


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
        if values[name] is not ABSENT or view._has_key(keys[name])
    ]


def _edit(
    binding: ViewBinding,
    type_: Type,
    draft: Draft,
    place: tuple[Any, Key, Trail],
    steps: Sequence[Step],
    value: object,
) -> None:
    """Put `value` at `steps` below a place of the draft, encoded as the type that belongs there."""
    parent, own_key, at = place
    members = draft.open(*place)
    member = member_for(type_, type(members)) or ANY
    if isinstance(member, Embedded) and members:
        try:
            contents = Draft(parse_embedded(members), at)
        except ValueError:
            raise ShapeError(describe_type(type_), describe(members), format_trail(at)) from None
        _edit(binding, member.inner, contents, (contents.holder, 0, at), steps, value)
        parent[own_key] = embedded_text(contents.holder[0])
        return
    step, rest = steps[0], steps[1:]
    fields: dict[Key, Field] = {}
    if isinstance(member, Ref):
        case = case_of(binding.schema, member.name, members)
        setters = binding.class_of(Ref(case.name))._setters
        fields = setters.fields_by_key
        if isinstance(step, str):
            step = _key_for(step, member, setters.fields_by_key, members, at)
    is_tuple = isinstance(member, TupleOf)
    # Backwards, so that removing an element does not move the ones still to come.
    for key in reversed(keys_to_edit(members, step, at, adds=not (rest or is_tuple))):
        field = fields.get(key)
        inner = field.type if field else _element_type(member, key)
        is_there = type(members) is list or key in members
        if rest:
            _edit(binding, inner, draft, (members, key, (at, key)), rest, value)
        elif field:
            setters[field.name](members, value, at)
        elif value is ABSENT and not is_tuple:
            if is_there:
                del members[key]
        else:
            old = members[key] if is_there else None
            members[key] = encode(binding, inner, value, (at, key), old)


def _key_for(step: str, type_: Ref, fields: dict[str, Field], members: Tree, at: Trail) -> str:
    """Return the key for a step, which may be an attribute's name. A record gets no unknown key."""
    if step in fields or step in members:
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
