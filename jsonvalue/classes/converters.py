"""The declared type under a `Converter`. It needs no JSON form, so only its classes count."""

from __future__ import annotations

import typing
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from jsonvalue.classes.constraints import package_of
from jsonvalue.classes.markers import Converter
from jsonvalue.classes.scopes import Reference, Scope, Undefined, is_alias, qualifier_of
from jsonvalue.classes.shapes import Custom, Rules, Shape, with_article


def classes_of(annotation: Any, scope: Scope, notes: list[Any]) -> list[Any]:
    """Return the class of each case, and add qualifiers and marks of constraints to `notes`."""
    origin = get_origin(annotation) or annotation
    inner = get_args(annotation)
    if isinstance(annotation, Reference):
        inner = (scope.evaluate(annotation, forgiving=True),)
    elif isinstance(annotation, typing.NewType):
        inner = (annotation.__supertype__,)
    elif is_alias(origin):
        inner, scope = (origin.__value__,), Scope(origin)
    elif qualifier := qualifier_of(annotation):
        notes.append(qualifier)
    elif origin is typing.Annotated:
        notes += [mark for mark in inner[1:] if package_of(mark)]
        inner = inner[:1]
    elif origin is typing.Literal:
        inner = tuple(map(type, inner))
    elif origin not in (typing.Union, UnionType):
        notes += _nested_marks(annotation)
        return [NoneType if origin is None else origin]
    return [kind for case in inner for kind in classes_of(case, scope, notes)]


def _nested_marks(annotation: Any) -> list[Any]:
    arguments = get_args(annotation)
    marks = (
        [mark for mark in getattr(annotation, "__metadata__", ()) if package_of(mark)]
        if arguments
        else []
    )
    return marks + [mark for argument in arguments for mark in _nested_marks(argument)]


def custom_for(mark: Converter, wire: Shape, declared: list[Any], rules: Rules) -> Custom:
    if rules.reading:
        return Custom(wire.label, wire.admits, wire, mark.decode, rules)
    kinds = [kind for kind in dict.fromkeys(declared) if kind is not NoneType]

    def admits(found: type) -> bool:
        """Tell its values from the other cases of a union, as far as their classes do."""
        if Any in kinds or object in kinds:
            return True
        try:
            return found is not NoneType and (Undefined in kinds or issubclass(found, tuple(kinds)))
        except TypeError:
            return True

    label = " or ".join(with_article(getattr(kind, "__name__", "value")) for kind in kinds)
    return Custom(label, admits, wire, mark.encode, rules)
