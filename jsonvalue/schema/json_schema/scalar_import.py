"""The `Scalar` that a JSON Schema's `type`, `format`, `enum` and `x-jsonvalue` describe."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from jsonvalue.schema.json_schema.alternatives import Alternative
from jsonvalue.schema.json_schema.document import Subschema
from jsonvalue.schema.json_schema.keywords import EXTENSION
from jsonvalue.schema.model import Scalar
from jsonvalue.schema.scalars import (
    CLOCK_KINDS,
    SCALARS,
    TRUNCATABLE_KINDS,
    is_known_wire,
    json_type,
    widest_scalar,
)

# The kind of scalar for each `type` and `format`.
_KINDS = {(spec.json_type, spec.json_format): kind for kind, spec in SCALARS.items()}


def scalar_of(typed: Sequence[tuple[Alternative, str]]) -> Scalar:
    """Return the scalar that reads each alternative's values of the JSON type beside it."""
    scalars = []
    for one, name in typed:
        values = one.values and [value for value in one.values if one.type_of(value) == name]
        scalars.append(_import_scalar(name, one.parts, values))
    widest = widest_scalar(scalars)
    if any(scalar.choices is None for scalar in scalars):
        return widest
    choices = dict.fromkeys(choice for scalar in scalars for choice in scalar.choices or ())
    return replace(widest, choices=tuple(choices))


def marked_part(one: Alternative, mark: str) -> Subschema | None:
    """Return the subschema whose `x-jsonvalue` sets a flag, such as "embedded"."""
    for part in one.parts:
        if isinstance(extension := part.get(EXTENSION), dict) and extension.get(mark) is True:
            return part
    return None


def _import_scalar(name: str, parts: Sequence[dict[str, Any]], values: list[Any] | None) -> Scalar:
    """Return the scalar of the JSON type `name` that all of `parts` describe."""
    kind = _KINDS[name, None]
    for part in parts:
        if isinstance(part.get("format"), str):
            kind = _KINDS.get((name, part["format"]), kind)
    scalar = Scalar(kind)
    for part in parts:
        extended = _from_extension(part.get(EXTENSION))
        if extended is not None and json_type(extended) == name:
            scalar = extended
    listed = [float(value) if type(value) is Decimal else value for value in values or ()]
    listed = list(map(int, listed)) if name == "integer" else listed
    # Neither JSON nor a generated module can write infinity, so such an enum allows any value.
    finite = all(math.isfinite(value) for value in listed if isinstance(value, float))
    choices = tuple(dict.fromkeys(listed)) if values is not None and finite else None
    return replace(scalar, choices=choices)


def _from_extension(extension: object) -> Scalar | None:
    """Read an `x-jsonvalue` keyword. Return None for one that this release does not understand."""
    if not isinstance(extension, dict):
        return None
    kind, wire = extension.get("kind"), extension.get("wire")
    if not isinstance(kind, str) or kind not in SCALARS:
        return None
    naive = kind in CLOCK_KINDS and wire in (None, "z") and extension.get("naive") is True
    truncate = kind in TRUNCATABLE_KINDS and extension.get("truncate") is True
    known = (
        is_known_wire(kind, wire) if isinstance(wire, str) else wire is None and (naive or truncate)
    )
    return Scalar(kind, wire, naive=naive, truncate=truncate) if known else None
