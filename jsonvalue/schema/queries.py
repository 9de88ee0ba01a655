"""Queries on a schema: the type at a path, the member of a union, the case of a tagged union."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from jsonvalue.errors import JsonError, PathNotFoundError
from jsonvalue.path import WILDCARD, PointerKey, Step, format_path, quote, settle_pointer
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    Embedded,
    Field,
    MapOf,
    Nullable,
    Record,
    Ref,
    Scalar,
    Schema,
    Tag,
    TupleOf,
    Type,
    UnionOf,
)
from jsonvalue.schema.scalars import is_quoted, loses_wire_form, wire_types
from jsonvalue.value.tree import Tree

ANY = AnyType()

_PATHS_SHOWN = 8


def members_of(type_: Type) -> tuple[Type, ...]:
    """Return the members of a union, or else the type itself. Null is left out."""
    inner = type_.inner if isinstance(type_, Nullable) else type_
    return inner.members if isinstance(inner, UnionOf) else (inner,)


def union_of(members: Sequence[Type]) -> Type:
    """Return the type that has these members. With none, it is any JSON."""
    return UnionOf(tuple(members)) if len(members) > 1 else (*members, ANY)[0]


def with_members(type_: Type, members: Sequence[Type]) -> Type:
    """Return a type with other members, which allows null as before."""
    inner = union_of(members)
    return replace(type_, inner=inner) if isinstance(type_, Nullable) else inner


def nullable(type_: Type, empty_is_null: bool = False) -> Nullable:
    if isinstance(type_, Nullable):
        return Nullable(type_.inner, type_.empty_is_null or empty_is_null)
    return Nullable(type_, empty_is_null)


def read_type(field: Field) -> Type:
    """Return the type of a field's attribute, which is None if the key is absent."""
    return nullable(field.type) if field.optional else field.type


def member_for(type_: Type, kind: type) -> Type | None:
    """Return the member of a type that reads a tree of this Python type, if there is one."""
    found = None
    for member in members_of(type_):
        if isinstance(member, Scalar):
            if kind in wire_types(member):
                found = member
                # A quoted number also reads a bare one, but only if no other member does.
                if not (member.wire and is_quoted(member)):
                    break
        elif isinstance(member, AnyType) or kind is container_of(member):
            return member
    return found


def container_of(type_: Type) -> type:
    """Return the type in a tree of anything but a scalar."""
    if isinstance(type_, Embedded):
        return str
    return list if isinstance(type_, ArrayOf | TupleOf) else dict


def is_tag(value: object) -> bool:
    """Say whether a value can be a tag. True and 1.0 cannot, although they are equal to 1."""
    return isinstance(value, str | int) and not isinstance(value, bool)


def case_of(schema: Schema, name: str, raw: Tree) -> Record:
    """Return the record that an object is: the case that its tag names, or else `name` itself."""
    record = schema.record(name)
    if record.tag is not None and is_tag(tag := raw.get(record.tag)):
        for value, case in record.cases:
            if value == tag:
                return schema.record(case)
    return record


def cases_of(schema: Schema, record: Record) -> list[Record]:
    """Return the cases of a tagged union, each once. Any other record has none."""
    return [schema.record(name) for name in dict.fromkeys(case for _, case in record.cases)]


def tags_of(schema: Schema, record: Record) -> tuple[str | None, list[Tag]]:
    """Return the tag's key, and the values that it must have, if the record is such a case."""
    if record.base is None or any(field.any_tag for field in record.fields):
        return None, []
    base = schema.record(record.base)
    return base.tag, [value for value, case in base.cases if case == record.name]


def tag_of(schema: Schema, record: Record) -> tuple[str, Tag] | None:
    """Return the key and the value that make an object this case of a tagged union."""
    key, tags = tags_of(schema, record)
    return (key, tags[0]) if key is not None and tags else None


def unmet_tag(schema: Schema, record: Record, raw: Tree) -> tuple[str, Scalar] | None:
    """If the record is a case and the object is not, return the tag's key and what it must be."""
    if record.base is None or case_of(schema, record.base, raw) is record:
        return None
    key, tags = tags_of(schema, record)
    if key is None:
        return None
    return key, Scalar("str" if isinstance(tags[0], str) else "int", choices=tuple(tags))


def show_tag(tag: Tag, limit: int = 100) -> str:
    """Write a tag for a message, as JSON does."""
    return quote(tag, limit) if isinstance(tag, str) else str(tag)


def tag_type(tags: Iterable[Tag]) -> Type:
    """Return the type of the field that holds these tags, or any unseen one."""
    kinds = set(map(type, tags))
    if len(kinds) > 1:
        return UnionOf((Scalar("int"), Scalar("str")))
    return Scalar("int" if int in kinds else "str")


def parts_of(type_: Type) -> tuple[Type, ...]:
    """Return the types directly inside a type."""
    match type_:
        case ArrayOf(inner) | MapOf(inner) | Nullable(inner) | Embedded(inner):
            return (inner,)
        case TupleOf(parts) | UnionOf(parts):
            return parts
    return ()


def with_parts(type_: Type, parts: Sequence[Type]) -> Type:
    """Return a type with these in place of its `parts_of`."""
    match type_:
        case ArrayOf() | MapOf():
            return type(type_)(parts[0])
        case Nullable() | Embedded():
            return replace(type_, inner=parts[0])
        case TupleOf() | UnionOf():
            return type(type_)(tuple(parts))
    return type_


def with_refs(type_: Type, rename: Callable[[str], str]) -> Type:
    """Return the type with the name in each `Ref` replaced."""
    if isinstance(type_, Ref):
        return Ref(rename(type_.name))
    parts = parts_of(type_)
    return with_parts(type_, [with_refs(part, rename) for part in parts]) if parts else type_


def with_classes_renamed(schema: Schema, rename: Callable[[str], str]) -> Schema:
    records = tuple(
        replace(
            record,
            name=rename(record.name),
            fields=tuple(replace(f, type=with_refs(f.type, rename)) for f in record.fields),
            cases=tuple((tag, rename(case)) for tag, case in record.cases),
            base=record.base and rename(record.base),
        )
        for record in schema.records
    )
    roots = tuple((name, with_refs(root, rename)) for name, root in schema.roots)
    return Schema(with_refs(schema.root, rename), records, roots)


def refs_in(type_: Type) -> Iterator[str]:
    """Yield the names of the records that a type refers to directly."""
    return (part.name for part in walk_type(type_) if isinstance(part, Ref))


def walk_type(type_: Type) -> Iterator[Type]:
    """Yield a type and every type within it, without going into records."""
    yield type_
    for part in parts_of(type_):
        yield from walk_type(part)


@lru_cache(maxsize=256)
def is_real_tuple(type_: TupleOf) -> bool:
    """Say whether it is read as a plain `tuple`. One that would lose a wire form is a view."""
    return not any(
        loses_wire_form(part)
        if isinstance(part, Scalar)
        else isinstance(part, Embedded) or takes_empty(part)
        for part in walk_type(type_)
    )


def takes_empty(type_: Type) -> bool:
    """Say whether a type reads the empty string as None."""
    return isinstance(type_, Nullable) and type_.empty_is_null


def is_null(type_: Type, raw: Tree) -> bool:
    """Say whether a type reads a tree as None."""
    return isinstance(type_, Nullable) and (raw is None or (type_.empty_is_null and raw == ""))


def walk_schema(schema: Schema) -> Iterator[Type]:
    """Yield every type in a schema."""
    yield from walk_type(schema.root)
    for _, root in schema.roots:
        yield from walk_type(root)
    for record in schema.records:
        for field in record.fields:
            yield from walk_type(field.type)


def schema_of(schema: Schema, root: Type) -> Schema:
    """Return the schema of one type, with only the records that it reaches."""
    reached: set[str] = set()
    pending = list(refs_in(root))
    while pending:
        record = schema.record(pending.pop())
        if record.name not in reached:
            reached.add(record.name)
            pending += [name for field in record.fields for name in refs_in(field.type)]
            pending += [record.base] if record.base else [case for _, case in record.cases]
    return Schema(root, tuple(record for record in schema.records if record.name in reached))


def children(schema: Schema, type_: Type) -> Iterator[tuple[Step, Type]]:
    """Yield each step that leads into a type, with the type there, for all cases of a union."""
    for member in members_of(type_):
        match member:
            case ArrayOf(inner) | MapOf(inner):
                yield WILDCARD, inner
            case TupleOf(items):
                yield from enumerate(items)
            case Ref(name):
                record = schema.record(name)
                for holder in (record, *cases_of(schema, record)):
                    yield from ((field.key, field.type) for field in holder.fields)


def steps_in_schema(schema: Schema, steps: Sequence[Step]) -> tuple[Step, ...]:
    """Read a JSON Pointer as an ordinary path, if the root has a field that is spelled like it."""
    return settle_pointer(tuple(steps), lambda key: key in dict(children(schema, schema.root)))


def types_at(schema: Schema, steps: Sequence[Step]) -> list[Type]:
    """Return every type that a path may lead to."""
    found = [schema.root]
    for step in steps_in_schema(schema, steps):
        reached: list[Type] = [ANY] if any(ANY in members_of(type_) for type_ in found) else []
        for type_ in found:
            reached += (
                child
                for edge, child in children(schema, type_)
                if step == edge
                or WILDCARD in (step, edge)
                or (type(step) is PointerKey and step.step_in(True) == edge)
            )
        found = list(dict.fromkeys(reached))
    return found


def record_type(schema: Schema, steps: Sequence[Step] | None) -> Type:
    """Return the type of the records that the reader finds at a path."""
    found = types_at(schema, steps or ())
    if not found:
        reason = "the provider has no type"
        raise PathNotFoundError(reason, format_path(steps or ()), hint=_record_paths_advice(schema))
    if not steps or steps[-1] is not WILDCARD:
        found = list(dict.fromkeys(record for type_ in found for record in _records_in(type_)))
    if len(found) > 1:
        reason = "the elements are not all of one type"
        raise JsonError(reason, format_path(steps or ()), hint=_record_paths_advice(schema))
    return found[0]


def _records_in(type_: Type) -> Iterator[Type]:
    """Yield the types that streaming a value of this type gives: an array gives its elements."""
    array = member_for(type_, list)
    if not isinstance(array, ArrayOf | TupleOf):
        yield ANY if array == ANY else type_
        return
    items = parts_of(array) or (ANY,)
    yield from items
    known = {member for item in items for member in members_of(item)}
    yield from (other for other in members_of(type_) if other != array and other not in known)


def streamable_paths(schema: Schema, limit: int) -> list[tuple[str, Type]]:
    """Return the nearest paths that name an array or a mapping, each with its records' type."""
    found: list[tuple[str, Type]] = []
    pending: deque[tuple[tuple[Step, ...], Type]] = deque([((), schema.root)])
    seen: set[Ref] = set()
    # Bound the search, since a large schema has too many paths to list.
    for _ in range(limit * 50):
        if not pending or len(found) >= limit:
            break
        steps, type_ = pending.popleft()
        members = members_of(type_)
        only = members[0] if len(members) == 1 else None
        if isinstance(only, ArrayOf | MapOf) and len(types_at(schema, steps)) == 1:
            # After a wildcard, a path yields the array itself, so its elements need another.
            needs_no_wildcard = isinstance(only, ArrayOf) and steps[-1:] != (WILDCARD,)
            path = steps if needs_no_wildcard else (*steps, WILDCARD)
            found.append((format_path(path), parts_of(only)[0]))
        names = {member for member in members if isinstance(member, Ref)}
        if not names & seen:
            seen |= names
            next_steps = dict.fromkeys(children(schema, type_))
            pending.extend(((*steps, step), child) for step, child in next_steps)
    return found


def _record_paths_advice(schema: Schema) -> str:
    paths = [path for path, _ in streamable_paths(schema, _PATHS_SHOWN)]
    if not paths:
        return "it has no array of like elements, so load the document whole"
    return f"it has records at {', '.join(paths)}"


def needs_decimals(schema: Schema) -> bool:
    """Say whether numbers must be parsed as Decimals for this schema to lose no digit."""
    return any(
        isinstance(type_, Scalar) and type_.kind == "decimal" and type_.wire is None
        for type_ in walk_schema(schema)
    )
