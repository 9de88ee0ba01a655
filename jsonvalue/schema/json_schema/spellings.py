"""How scalars are spelled in JSON Schema, in both directions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, cast

from jsonvalue.schema.model import Scalar, ScalarKind
from jsonvalue.schema.scalars import EPOCHS, SCALARS, is_date_format, kind_of_format

# Holds the kind and wire form where the standard keywords cannot say them.
EXTENSION = "x-jsonvalue"

_TYPES = {"bool": "boolean", "int": "integer", "float": "number", "decimal": "number"}
_FORMATS = {"date": "date", "datetime": "date-time", "time": "time", "uuid": "uuid"}
_KINDS = {"boolean": "bool", "integer": "int", "number": "float", "string": "str"}
_KINDS_BY_FORMAT = {("string", name): kind for kind, name in _FORMATS.items()} | {
    ("number", "decimal"): "decimal"
}


def json_type(scalar: Scalar) -> str:
    if scalar.wire in EPOCHS:
        return "number"
    return "string" if scalar.wire == "quoted" else _TYPES.get(scalar.kind, "string")


def write_scalar(scalar: Scalar) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": json_type(scalar)}
    # Those formats are RFC 3339's, which demand an offset.
    if scalar.kind in _FORMATS and scalar.wire in (None, "z") and not scalar.naive:
        schema["format"] = _FORMATS[scalar.kind]
    elif scalar.kind == "decimal" and scalar.wire is None:
        schema["format"] = "decimal"
    if scalar.choices is not None:
        schema["enum"] = list(scalar.choices)
    if unusual := {name: said for name in ("wire", "naive") if (said := getattr(scalar, name))}:
        schema[EXTENSION] = {"kind": scalar.kind, **unusual}
    return schema


def read_scalar(name: str, parts: Sequence[dict[str, Any]], values: list[Any] | None) -> Scalar:
    """Return the scalar of the JSON type `name` that all of `parts` describe."""
    kind, wire, naive = _KINDS[name], None, False
    for part in parts:
        if isinstance(part.get("format"), str):
            kind = _KINDS_BY_FORMAT.get((name, part["format"]), kind)
    for part in parts:
        extended = _extended(part.get(EXTENSION))
        if extended is not None and json_type(extended) == name:
            kind, wire, naive = extended.kind, extended.wire, extended.naive
    listed = [float(value) if type(value) is Decimal else value for value in values or ()]
    # Infinity is no constant that JSON or a module could spell. To leave the list out allows more.
    finite = all(math.isfinite(value) for value in listed if isinstance(value, float))
    choices = tuple(dict.fromkeys(listed)) if values is not None and finite else None
    return Scalar(cast(ScalarKind, kind), wire, choices, naive)


def _extended(extension: object) -> Scalar | None:
    """What this release does not understand is passed over, and leaves the plain JSON type."""
    if not isinstance(extension, dict):
        return None
    kind, wire = extension.get("kind"), extension.get("wire")
    if kind in ("datetime", "time") and wire in (None, "z") and extension.get("naive") is True:
        return Scalar(kind, wire, naive=True)
    if kind not in SCALARS or not isinstance(wire, str):
        return None
    if wire == "quoted":
        known = kind in ("int", "float", "decimal")
    elif wire == "z":
        known = kind in ("datetime", "time")
    elif wire in EPOCHS:
        known = kind == "datetime"
    else:
        known = kind in ("datetime", kind_of_format(wire)) and "%" in wire and is_date_format(wire)
    return Scalar(kind, wire) if known else None


def either(scalars: Sequence[Scalar]) -> Scalar:
    """Return one scalar that reads whatever any of these does. They are of one kind of JSON."""
    forms = {(scalar.kind, scalar.wire) for scalar in scalars}
    kind, wire = scalars[0].kind, scalars[0].wire
    if len(forms) > 1:
        numeric: ScalarKind = "decimal" if ("decimal", None) in forms else "float"
        kind, wire = "str" if json_type(scalars[0]) == "string" else numeric, None
    naive = len(forms) == 1 and any(scalar.naive for scalar in scalars)
    if any(scalar.choices is None for scalar in scalars):
        return Scalar(kind, wire, naive=naive)
    choices = dict.fromkeys(choice for scalar in scalars for choice in scalar.choices or ())
    return Scalar(kind, wire, tuple(choices), naive)
