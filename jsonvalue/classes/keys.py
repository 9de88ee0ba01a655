"""The keys of dicts, which JSON holds as text whatever their type."""

from __future__ import annotations

from typing import Any

from jsonvalue.classes.leaves import anything
from jsonvalue.classes.shapes import Custom, Leaf, Rules, Shape
from jsonvalue.classes.steps import applied
from jsonvalue.errors import ShapeError
from jsonvalue.path import Trail
from jsonvalue.value import scalars
from jsonvalue.value.from_python import key_text
from jsonvalue.value.tree import NON_FINITE

_WORDS = {"true": True, "false": False, "null": None, **NON_FINITE}


def key_leaf(shape: Shape, rules: Rules) -> Leaf:
    if isinstance(shape, Custom):
        return _converted(shape, key_leaf(shape.wire, rules))
    if not isinstance(shape, Leaf) or (rules.reading and shape.admits(dict) and not shape.usual):
        if rules.tentative:
            return key_leaf(anything(rules), rules)
        raise TypeError(f"{shape.label} cannot be the key of an object")

    def read(text: str, at: Trail) -> Any:
        try:
            return shape.convert(text, at)
        except ShapeError:
            pass
        try:
            return shape.convert(_WORDS[text] if text in _WORDS else scalars.unquote(text), at)
        except ShapeError:
            raise ValueError("not such a key") from None

    def write(key: Any, at: Trail) -> str:
        try:
            return key_text(key if shape.usual is object else shape.convert(key, at), at)
        except ShapeError:
            raise ValueError("not such a key") from None

    is_text = shape.usual in (str, object) and shape.table is None
    return Leaf(
        f"{shape.label} as the key",
        (lambda kind: True) if rules.reading else shape.admits,
        read if rules.reading else write,
        str if is_text else None,
        respells=shape.respells,
        temporal=shape.temporal and rules.reading,
    )


def _converted(shape: Custom, wire: Leaf) -> Leaf:
    def convert(key: Any, at: Trail) -> Any:
        if shape.rules.reading:
            return applied(shape, wire.convert(key, at), at)
        return wire.convert(applied(shape, key, at), at)

    return Leaf(wire.label, lambda kind: True, convert, respells=True)
