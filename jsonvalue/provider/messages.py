"""The words of a mismatch: what was expected, what was found, and the hint that would allow it."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from itertools import islice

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
from jsonvalue.value.scalars import TOO_FINE, is_too_fine
from jsonvalue.value.tree import Tree

_CHOICES_SHOWN = 10


def expectation(shape: Type) -> str:
    match shape:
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
            return " or ".join(map(expectation, members))
        case Nullable(inner):
            return f"{expectation(inner)} or null"
    return "any value"


def suggestion(name: str, names: Iterable[str]) -> str:
    """Return the end of a message about a name that is not among `names`."""
    from difflib import get_close_matches

    folded = {known.casefold().replace("_", ""): known for known in names}
    close = get_close_matches(name.casefold().replace("_", ""), folded, 1)
    return f"; did you mean {folded[close[0]]!r}?" if close else ""


def no_field(owner: str, name: str, names: Collection[str]) -> str:
    """Say that a class lacks a field, and which it has: the nearest, or else the first few."""
    message, close = f"{owner} has no field {name!r}", suggestion(name, names)
    if close or not names:
        return message + close
    more = " and more" if len(names) > _CHOICES_SHOWN else ""
    return f"{message}; it has {', '.join(islice(names, _CHOICES_SHOWN))}{more}"


def unlike_hint(schema: Schema, parent: Tree, at: Trail) -> str | None:
    """Say so where a document is something else altogether, which no hint should allow."""
    if len(trail_keys(at)) == 1 and isinstance(schema.root, Ref):
        fields = schema.record(schema.root.name).fields
        if parent and len(fields) > 1 and not any(field.key in parent for field in fields):
            return (
                f"this has no field of {schema.root.name}, so it may be an error response, "
                "or hold records for stream to read"
            )
    return None


def mismatch_hint(schema: Schema, shape: Type, raw: Tree, at: Trail, inferred: bool) -> str | None:
    """Say why `raw` is not of its type, where the message does not show it, and what reads it."""
    remedy = _allowing_hint(schema, shape, raw, at) if inferred else None
    if not _is_too_fine(member_for(shape, type(raw)), raw):
        return remedy
    return f"{TOO_FINE}; {remedy or 'the json_value of the view that holds it has it as written'}"


def _is_too_fine(member: Type | None, raw: Tree) -> bool:
    if not isinstance(member, Scalar) or member.kind not in CLOCK_KINDS:
        return False
    read = scalar_reader(member)
    if member.wire not in EPOCHS:
        return is_too_fine(raw, read)
    try:
        # An epoch is refused for its range or for its fraction.
        return isinstance(raw, float | Decimal) and abs(float(raw)) < 1e20 and bool(read(int(raw)))
    except (ValueError, ArithmeticError):
        return False


def _allowing_hint(schema: Schema, shape: Type, raw: Tree, at: Trail) -> str | None:
    """Return the hint under which `raw` could be read where `shape` was inferred."""
    keys = trail_keys(at)
    if not keys and type(raw) is list and isinstance(shape, Ref):
        return "stream reads each element of an array as one of these"
    # A streamed record's path starts in its document, and a hint's path at the record.
    for start in range(len(keys) + 1):
        steps = _route(schema, keys[start:], shape)
        if steps is not None:
            path = format_path(steps)
            spelled = repr(path) if '"' in path else f'"{path}"'
            return f"to allow it, infer with hints={{{spelled}: {_allowing_type(shape, raw)}}}"
    return None


def _route(schema: Schema, keys: Sequence[Key], goal: Type) -> tuple[Step, ...] | None:
    routes: dict[Type, tuple[Step, ...]] = {schema.root: ()}
    # A recursive type is hinted where it first stands: its sample may go no deeper.
    firsts: dict[Type, tuple[Step, ...]] = {}
    for key in keys:
        onward: dict[Type, tuple[Step, ...]] = {}
        for shape, route in routes.items():
            named = [member for member in members_of(shape) if isinstance(member, Ref)]
            start = firsts.setdefault(named[0], route) if named else route
            for step, child in children(schema, shape):
                if step is WILDCARD or step == key:
                    onward.setdefault(child, (*start, step))
        routes = onward
    return routes.get(goal)


def _allowing_type(shape: Type, raw: Tree) -> str:
    if raw is None:
        return '"optional"'
    member = member_for(shape, type(raw))
    if isinstance(member, Scalar) and len(members_of(shape)) == 1:
        if type(raw) is str:
            return "str"
        if member.kind in ("int", "float") and member.wire is None:
            return "Decimal" if type(raw) is Decimal else "float"
    return "JsonValue"
