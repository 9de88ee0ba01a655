"""The text of a provider's errors: what was expected, and the hint that would allow the data."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from itertools import islice

from jsonvalue.advice import Advice, Option
from jsonvalue.path import WILDCARD, Key, Step, Trail, format_path, printable, quote, trail_keys
from jsonvalue.schema.model import (
    ArrayOf,
    MapOf,
    Nullable,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
    UnionOf,
)
from jsonvalue.schema.queries import children, member_for, members_of
from jsonvalue.schema.scalars import CLOCK_KINDS, EPOCHS, SCALARS, scalar_reader
from jsonvalue.value.nodes import JsonValue
from jsonvalue.value.scalars import TOO_FINE, is_too_fine
from jsonvalue.value.tree import Tree

_CHOICES_SHOWN = 10


def describe_type(type_: Type) -> str:
    """Describe a type as it follows "expected" in a message."""
    match type_:
        case Scalar(_, _, tuple(choices)):
            shown = printable(json.dumps(choices[:_CHOICES_SHOWN], ensure_ascii=False)[1:-1])
            more = " and more" if len(choices) > _CHOICES_SHOWN else ""
            return f"one of {shown}{more}" if len(choices) > 1 else shown
        case Scalar(kind, "quoted"):
            return f"{SCALARS[kind].description} in a string"
        case Scalar(_, str(wire)) if wire in EPOCHS:
            return EPOCHS[wire].description
        case Scalar(kind, str(wire)) if wire != "z":
            return f"a {kind} in the format {quote(wire)}"
        case Scalar(kind):
            return SCALARS[kind].description
        case ArrayOf():
            return "an array"
        case TupleOf(items):
            return f"an array of {len(items)}"
        case MapOf():
            return "an object"
        case Ref(name):
            return f"an object ({name})"
        case UnionOf(members):
            return " or ".join(map(describe_type, members))
        case Nullable(inner):
            return f"{describe_type(inner)} or null"
    return "any value"


def did_you_mean(name: str, names: Iterable[str]) -> str:
    """Return "; did you mean ...?" with the closest of `names`, or "" if none is close."""
    from difflib import get_close_matches

    folded = {known.casefold().replace("_", ""): known for known in names}
    close = get_close_matches(name.casefold().replace("_", ""), folded, 1)
    return f"; did you mean {folded[close[0]]!r}?" if close else ""


def no_field_message(owner: str, name: str, names: Collection[str]) -> str:
    """Say that a class lacks a field, and which it has: the nearest, or else the first few."""
    message, close = f"{owner} has no field {name!r}", did_you_mean(name, names)
    if close or not names:
        return message + close
    return f"{message}; it has {list_names(names)}"


def list_names(names: Collection[str]) -> str:
    more = " and more" if len(names) > _CHOICES_SHOWN else ""
    return printable(", ".join(islice(names, _CHOICES_SHOWN))) + more


def wrong_document_hint(schema: Schema, parent: Tree, at: Trail) -> str | None:
    """Return advice if the root has none of its fields, and so is another kind of document."""
    if len(trail_keys(at)) == 1 and isinstance(schema.root, Ref):
        fields = schema.record(schema.root.name).fields
        if parent and len(fields) > 1 and not any(field.key in parent for field in fields):
            return (
                f"this has no field of {schema.root.name}, so it may be an error response, "
                "or hold records for stream to read"
            )
    return None


def mismatch_hint(schema: Schema, type_: Type, raw: Tree, at: Trail, inferred: bool) -> str | None:
    """Return advice on a mismatch: its cause, if that is not obvious, and how to read the value."""
    advice = _allowing_hint(schema, type_, raw, at) if inferred else None
    if not _is_too_fine(member_for(type_, type(raw)), raw):
        return advice
    return f"{TOO_FINE}; {advice or 'the json_value of the view that holds it has it as written'}"


def _is_too_fine(member: Type | None, raw: Tree) -> bool:
    """Say whether a time was refused only for being finer than a microsecond."""
    if not isinstance(member, Scalar) or member.kind not in CLOCK_KINDS:
        return False
    read = scalar_reader(member)
    if member.wire not in EPOCHS:
        return is_too_fine(raw, read)
    try:
        # If the whole part can be read, the fraction was the cause, and not the range.
        return isinstance(raw, float | Decimal) and abs(float(raw)) < 1e20 and bool(read(int(raw)))
    except (ValueError, ArithmeticError):
        return False


def _allowing_hint(schema: Schema, type_: Type, raw: Tree, at: Trail) -> str | None:
    """Return the hint under which `raw` could be read where `type_` was inferred."""
    keys = trail_keys(at)
    if not keys and type(raw) is list and isinstance(type_, Ref):
        return "stream reads each element of an array as one of these"
    # A streamed record's path starts in its document, and a hint's path at the record.
    for start in range(len(keys) + 1):
        paths = {
            name: format_path(steps)
            for name, root in schema.roots or (("", schema.root),)
            if (steps := _hint_path(schema, root, keys[start:], type_)) is not None
        }
        for name, path in paths.items():
            # A path without the name of a root applies to every root that has it.
            key = f"{name}:{path}" if name and len(paths) == 1 else path
            hints = {key: _allowing_type(type_, raw)}
            return Advice("to allow it, infer with ", Option("hints", hints))
    return None


def _hint_path(
    schema: Schema, root: Type, keys: Sequence[Key], target: Type
) -> tuple[Step, ...] | None:
    """Return the path that a hint needs to reach `target`, which the data has at `keys`."""
    paths: dict[Type, tuple[Step, ...]] = {root: ()}
    # Use the outermost path of a recursive type, since the sample may not nest as deep.
    first_paths: dict[Type, tuple[Step, ...]] = {}
    for key in keys:
        next_paths: dict[Type, tuple[Step, ...]] = {}
        for type_, path in paths.items():
            named = [member for member in members_of(type_) if isinstance(member, Ref)]
            start = first_paths.setdefault(named[0], path) if named else path
            for step, child in children(schema, type_):
                if step is WILDCARD or step == key:
                    next_paths.setdefault(child, (*start, step))
        paths = next_paths
    return paths.get(target)


def _allowing_type(type_: Type, raw: Tree) -> str | type:
    if raw is None:
        return "optional"
    member = member_for(type_, type(raw))
    if isinstance(member, Scalar) and len(members_of(type_)) == 1:
        if type(raw) is str:
            return str
        if member.kind in ("int", "float") and member.wire is None:
            return Decimal if type(raw) is Decimal else float
    return JsonValue
