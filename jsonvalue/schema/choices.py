"""The hints that list the allowed values: a `Literal` or an enum class, or either as text."""

from __future__ import annotations

import json
import math
import typing
from enum import Enum
from typing import Any, NamedTuple

from jsonvalue.schema.model import Scalar, ScalarKind
from jsonvalue.schema.scalars import enum_class, enum_name

_KINDS: dict[type, ScalarKind] = {bool: "bool", int: "int", float: "float", str: "str"}


class Choices(NamedTuple):
    """A scalar with `choices` for each kind of JSON among the values, and whether null is one."""

    scalars: tuple[Scalar, ...]
    has_null: bool

    def __str__(self) -> str:
        """The hint as the command line spells it."""
        if enum := next((scalar.enum for scalar in self.scalars), None):
            return f"enum:{enum_name(enum)}"
        values: list[Any] = [value for scalar in self.scalars for value in scalar.choices or ()]
        return f"Literal{json.dumps(values + [None] * self.has_null, ensure_ascii=False)}"


def choices_in(given: object) -> Choices | None:
    """Return None for any other kind of hint. Raise ValueError for a malformed one."""
    if isinstance(given, str) and given.startswith("enum:"):
        given = enum_class(given.removeprefix("enum:"))
    if isinstance(given, type) and issubclass(given, Enum):
        return _choices([member.value for member in given], given)
    if isinstance(given, str) and given.startswith("Literal["):
        return _choices(_parse_list(given.removeprefix("Literal")), None)
    if typing.get_origin(given) is typing.Literal:
        return _choices(typing.get_args(given), None)
    return None


def _parse_list(text: str) -> list[object]:
    import ast

    for parse in (json.loads, ast.literal_eval):
        try:
            if type(values := parse(text)) is list:
                return values
        except (ValueError, SyntaxError, TypeError):
            continue
    raise ValueError('a Literal lists its values as JSON does: Literal["paid", "open", 3]')


def _choices(values: typing.Sequence[Any], enum: type[Enum] | None) -> Choices:
    has_floats = any(type(value) is float for value in values)
    by_kind: dict[ScalarKind, list[Any]] = {}
    for value in values:
        if value is None and enum is None:
            continue
        if type(value) not in _KINDS or (type(value) is float and not math.isfinite(value)):
            raise ValueError(f"{value!r} is not a JSON string, number or boolean")
        kind = "float" if has_floats and type(value) is int else _KINDS[type(value)]
        by_kind.setdefault(kind, []).append(value)
    if not by_kind:
        raise ValueError("it lists no values")
    scalars = [
        Scalar(kind, choices=tuple(dict.fromkeys(own)), enum=enum) for kind, own in by_kind.items()
    ]
    return Choices(tuple(scalars), None in values)
