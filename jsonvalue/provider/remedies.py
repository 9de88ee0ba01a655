"""The hint under which a value that does not fit its type could be read, and its path."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from jsonvalue.path import WILDCARD, Step
from jsonvalue.schema.model import Embedded, MapOf, Ref, Scalar, Schema, Type
from jsonvalue.schema.queries import children, member_for, members_of
from jsonvalue.schema.scalars import TRUNCATABLE_KINDS, is_quoted, scalar_reader
from jsonvalue.value.nodes import JsonValue
from jsonvalue.value.tree import Tree


def allowing_hint(type_: Type, raw: Tree) -> str | type:
    """Return the hint that keeps the most of the type."""
    if raw is None:
        return "optional"
    if raw == "":
        return "empty_is_null"
    member = member_for(type_, type(raw))
    if not isinstance(member, Scalar) or len(members_of(type_)) > 1:
        return JsonValue
    if is_too_fine(member, raw):
        return "truncate"
    is_iso = member.kind == "datetime" and member.wire in (None, "z")
    if is_iso and _reads(Scalar("datetime", "dotnet_date"), raw):
        return "dotnet_date"
    if type(raw) is str:
        # A quoted number reads bare ones too, which `str` would not.
        return JsonValue if is_quoted(member) else str
    if member.kind in ("int", "float") and member.wire is None:
        if type(raw) is Decimal:
            return Decimal
        return int if type(raw) is int and member.kind == "int" else float
    return JsonValue


def is_new_choice(type_: Type, raw: Tree) -> bool:
    """Say whether an enum that refused a value has others of its kind."""
    member = member_for(type_, type(raw))
    if not isinstance(member, Scalar) or member.choices is None or member.enum:
        return False
    return _reads(replace(member, choices=None), raw)


def is_too_fine(member: Type | None, raw: Tree) -> bool:
    """Say whether a time or a duration that was refused can be read by truncating it."""
    if not isinstance(member, Scalar) or member.kind not in TRUNCATABLE_KINDS:
        return False
    return _reads(replace(member, truncate=True), raw)


def _reads(scalar: Scalar, raw: Tree) -> bool:
    try:
        scalar_reader(scalar)(raw)
    except ValueError:
        return False
    return True


def hint_paths(schema: Schema, root: Type, keys: Sequence[Step]) -> dict[Type, tuple[Step, ...]]:
    """Return each type that the data may have at `keys`, and the path that a hint needs for it."""
    paths = _with_contents({root: ()})
    # Use the outermost path of a recursive type, since the sample may not nest as deep.
    first_paths: dict[Type, tuple[Step, ...]] = {}
    for key in keys:
        next_paths: dict[Type, tuple[Step, ...]] = {}
        for type_, path in paths.items():
            for member in members_of(type_):
                start = first_paths.setdefault(member, path) if isinstance(member, Ref) else path
                for step, child in children(schema, member):
                    if step == key or (step is WILDCARD and _holds(member, key)):
                        next_paths.setdefault(child, (*start, step))
        paths = _with_contents(next_paths)
    return paths


def _holds(collection: Type, key: Step) -> bool:
    return isinstance(collection, MapOf) == isinstance(key, str)


def _with_contents(paths: dict[Type, tuple[Step, ...]]) -> dict[Type, tuple[Step, ...]]:
    """Add the types of embedded JSON, which has the path of its string."""
    return paths | {
        member.inner: path
        for type_, path in paths.items()
        for member in members_of(type_)
        if isinstance(member, Embedded)
    }
