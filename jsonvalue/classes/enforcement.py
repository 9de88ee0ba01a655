"""Shapes that enforce constraints."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from jsonvalue.classes.constraints import Constraint, constraints_in, package_of
from jsonvalue.classes.shapes import Constrained, Leaf, Rules, Shape
from jsonvalue.path import Trail
from jsonvalue.value.tree import NUMBERS

# What pydantic's strict mode reads a number from.
_STRICT: dict[type | None, Any] = {
    int: lambda kind: kind is int,
    float: lambda kind: kind in NUMBERS,
}


def enforced(marks: Sequence[Any], owner: object, rules: Rules) -> tuple[Constraint, ...]:
    """Return the constraints to check on a member of `owner`, or refuse one that cannot be."""
    if rules.tentative:
        return ()
    found = constraints_in(marks)
    unsupported = [one.name for one in found if not one.is_supported]
    if "__pydantic_fields__" in getattr(owner, "__dict__", ()) and (rules.reading or unsupported):
        # Its constructor checks the rest, perhaps after changing the value.
        return constraints_in(mark for mark in marks if package_of(mark) == "msgspec")
    if unsupported:
        raise TypeError(
            f"the constraint {unsupported[0]} cannot be enforced; "
            "check it in a Converter or in __post_init__"
        )
    return found


def constrain(shape: Shape, constraints: tuple[Constraint, ...], rules: Rules) -> Shape:
    """Return a shape that takes only those values of `shape` for which the constraints hold."""
    admits, shown = shape.admits, [one for one in constraints if one.name != "strict"]
    if len(shown) < len(constraints) and rules.reading and isinstance(shape, Leaf):
        admits = _STRICT.get(shape.usual, admits)
    if not shown and admits is shape.admits:
        return shape
    label = f"{shape.label} that is {' and '.join(one.words for one in shown or constraints)}"

    def checked(value: Any) -> Any:
        for one in shown:
            if not one.holds(value):
                raise ValueError(f"it is not {one.words}")
        return value

    if not isinstance(shape, Leaf):
        sizes = tuple(one.holds for one in shown if one.name.endswith("_length"))
        return Constrained(label, admits, shape, checked, rules, sizes)

    def step(value: Any, at: Trail) -> Any:
        return checked(shape.step(value, at)) if rules.reading else shape.step(checked(value), at)

    # Without `usual`, generated code handles no value by itself.
    return dataclasses.replace(shape, label=label, admits=admits, step=step, usual=None)
