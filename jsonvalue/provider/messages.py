"""The text of a provider's errors: what was expected, and the hint that would allow the data."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable
from itertools import islice

from jsonvalue.advice import Advice, Option
from jsonvalue.path import Trail, format_path, printable, quote, trail_keys
from jsonvalue.provider.remedies import allowing_hint, hint_paths, is_too_fine
from jsonvalue.schema.model import (
    ArrayOf,
    Embedded,
    MapOf,
    Nullable,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
    UnionOf,
)
from jsonvalue.schema.queries import member_for
from jsonvalue.schema.scalars import SCALARS, is_quoted, unit_of
from jsonvalue.value.scalars import TOO_FINE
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
        case Scalar() if unit := unit_of(type_):
            return unit.description + " in a string" * is_quoted(type_)
        case Scalar(_, "dotnet_date" | "dotnet_offset"):
            return "a date-time such as /Date(1714979289000)/"
        case Scalar(kind, str(wire)) if "%" in wire:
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
        case Embedded():
            return "JSON in a string"
        case Nullable(inner, True):
            return f'{describe_type(inner)}, "" or null'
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
    if not is_too_fine(member_for(type_, type(raw)), raw):
        return advice
    return f"{TOO_FINE}; {advice or 'the json_value of the view that holds it has it as written'}"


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
            if (steps := hint_paths(schema, root, keys[start:]).get(type_)) is not None
        }
        for name, path in paths.items():
            # A path without the name of a root applies to every root that has it.
            key = f"{name}:{path}" if name and len(paths) == 1 else path
            hints = {key: allowing_hint(type_, raw)}
            return Advice("to allow it, infer with ", Option("hints", hints))
    return None
