"""The union of all the cases of a tagged view, such as a generated `AnyEvent`, means its base."""

from __future__ import annotations

from typing import Any

from jsonvalue.value.tree import TypedWrapper


def with_cases_joined(members: tuple[Any, ...]) -> tuple[Any, ...]:
    """Put the base class in place of its cases. It chooses by the tag, and takes a new one too."""
    views: list[Any] = [m for m in members if isinstance(m, type) and issubclass(m, TypedWrapper)]
    bases = {}
    for view in views:
        record = vars(base := view.__base__).get("_record")
        names = {each.__name__ for each in views if each.__base__ is base}
        if record and len(names) > 1 and names == {name for _, name in record.cases}:
            bases[id(view)] = base
    return tuple(bases.get(id(member), member) for member in members)
