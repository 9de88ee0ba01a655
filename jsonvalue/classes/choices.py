"""Enums and Literals: leaves with a fixed set of values."""

from __future__ import annotations

import enum
import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from jsonvalue.classes.leaves import CHOICE, anything, subclass_of
from jsonvalue.classes.shapes import Leaf, Rules, with_article
from jsonvalue.errors import JsonError
from jsonvalue.path import Trail, printable
from jsonvalue.value import scalars
from jsonvalue.value.from_python import tree_from_python
from jsonvalue.value.tree import CONTAINERS, NUMBERS, Tree, equal, with_floats

_SHOWN = 12


def enum_leaf(kind: type[enum.Enum], rules: Rules) -> Leaf:
    members = list(kind.__members__.values())
    if not members:
        raise TypeError(f"{kind.__name__} has no members; declare the enums that derive from it")
    if rules.reading:
        return _reader(members, rules, kind)
    kinds = {*map(type, _trees(members))}
    if rules.tentative and kinds & CONTAINERS:
        # A dataclass in a value needs the writer's naming.
        return anything(rules)
    # Generated code reads `_value_`, which is faster, and the same unless `value` is overridden.
    simple = all(type(m.value) in (str, int) and m.value is m._value_ for m in members)
    return Leaf(
        with_article(kind.__name__),
        subclass_of(kind),
        tree_from_python,
        kind if simple else None,
        rank=lambda _: CHOICE,
        needs_decimals=Decimal in kinds,
    )


def literal_leaf(values: Sequence[Any], rules: Rules) -> Leaf:
    if rules.reading:
        return _reader(values, rules, None)
    trees = _trees(values)
    allowed = {(type(value), value): tree for value, tree in zip(values, trees, strict=True)}

    def write(value: Any, at: Trail) -> Tree:
        if (type(value), value) not in allowed:
            raise ValueError("not one of the choices")
        return allowed[type(value), value]

    admits = {*map(type, values)}.__contains__
    usual, table = _usual(values, trees)
    return Leaf(_label(trees), admits, write, usual, table, lambda _: CHOICE, trees)


def _reader(values: Sequence[Any], rules: Rules, kind: type[enum.Enum] | None) -> Leaf:
    trees = _trees(values)
    kinds = {*map(type, trees)}
    quoted = rules.numbers_from_strings and bool(kinds & NUMBERS)
    kinds |= (NUMBERS if kinds & NUMBERS else set()) | ({str} if quoted else set())
    usual, table = _usual(trees, values)

    def read(raw: Tree, at: Trail) -> Any:
        if type(raw) is usual and raw in table:
            return table[raw]
        rounded = with_floats(raw)
        for tree, value in zip(trees, values, strict=True):
            if equal(tree, raw) or equal(tree, rounded):
                return value
        if quoted and type(raw) is str:
            return read(scalars.unquote(raw), at)
        if kind is None or type(raw) not in (str, int):
            raise ValueError("not one of the choices")
        # Flags combine, and `_missing_` may know other spellings.
        try:
            return kind(raw)
        except (LookupError, TypeError):
            raise ValueError("not one of the choices") from None

    label = _label(trees)
    if kind and issubclass(kind, enum.Flag):
        label = f"{with_article(kind.__name__)} as a number"
    return Leaf(label, kinds.__contains__, read, usual, table, lambda _: CHOICE, trees)


def _usual(inputs: Sequence[Any], outputs: Sequence[Any]) -> tuple[type, dict[Any, Any]]:
    """A table for one class alone, since to a dict `True` is 1."""
    usual = str if str in map(type, inputs) else int
    pairs = zip(inputs, outputs, strict=True)
    return usual, {given: result for given, result in pairs if type(given) is usual}


def _trees(values: Sequence[Any]) -> list[Tree]:
    try:
        return [tree_from_python(value) for value in values]
    except JsonError as error:
        raise TypeError(f"among its choices, {error.reason}") from None


def _label(trees: list[Tree]) -> str:
    texts = list(dict.fromkeys(json.dumps(tree, ensure_ascii=False, default=str) for tree in trees))
    shown = printable(", ".join(texts[:_SHOWN])) + (", ..." if len(texts) > _SHOWN else "")
    return shown if len(texts) == 1 else f"one of {shown}"
