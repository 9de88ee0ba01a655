"""Scalars, and the values that are passed on whole: `Any`, `JsonValue` and typed views."""

from __future__ import annotations

import binascii
import dataclasses
import math
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from types import NoneType
from typing import Any

from jsonvalue.classes.shapes import Admits, Convert, Leaf, Rules, with_article
from jsonvalue.path import Trail
from jsonvalue.value import scalars
from jsonvalue.value.from_python import Unchecked, is_uuid_type, to_json_compatible
from jsonvalue.value.nodes import NODE_CLASSES, JsonValue, wrap
from jsonvalue.value.tree import (
    NUMBERS,
    SCALARS,
    Tree,
    TypedWrapper,
    non_finite,
    tree_to_python,
    with_floats,
)

# The ranks of a union's cases. A catch-all comes after what is narrower.
CHOICE, EXACT, WIDER, QUOTED, ANYTHING = range(5)

_URL_SAFE = str.maketrans("-_", "+/")


def _parse_base64(text: str) -> bytes:
    padded = text.translate(_URL_SAFE) + "=" * (-len(text) % 4)
    return binascii.a2b_base64(padded, strict_mode=True)


_TEXTS: dict[type, tuple[str, Callable[[str], Any]]] = {
    date: ("a date", scalars.parse_date),
    datetime: ("a date-time", scalars.parse_datetime),
    time: ("a time", scalars.parse_time),
    timedelta: ("a duration", scalars.parse_timedelta),
    bytes: ("bytes as base64", _parse_base64),
    bytearray: ("bytes as base64", lambda text: bytearray(_parse_base64(text))),
}
# Each with its reader, and the other classes that it may be written from.
_NUMBER_LEAVES: dict[type, tuple[str, Callable[[Any], Any], tuple[type, ...]]] = {
    int: ("an integer", scalars.exact_int, ()),
    float: ("a number", scalars.float_or_int, (int,)),
    Decimal: ("a decimal number", scalars.exact_decimal, (int,)),
}
_TEMPORAL = (date, datetime, time, timedelta)
_PLAIN: dict[type, str] = {NoneType: "null", bool: "true or false", str: "a string"}


def leaf_for(kind: type, rules: Rules) -> Leaf | None:
    """Return the leaf for a class, if it is one."""
    if kind in _PLAIN:
        step: Convert = _written if kind is str else _unchanged
        return Leaf(_PLAIN[kind], subclass_of(kind), step, kind, rank=lambda _: WIDER)
    if kind in _NUMBER_LEAVES:
        return _number_reader(kind, rules) if rules.reading else _number_writer(kind)
    if kind in _TEXTS or (is_uuid_type(kind) and kind.__module__ == "uuid"):
        label, parse = _TEXTS.get(kind, ("a UUID", scalars.parse_uuid))
        if rules.reading:
            binary = kind in (bytes, bytearray)
            return Leaf(
                label,
                subclass_of(str),
                lambda text, at: parse(text),
                respells=binary,
                temporal=kind in _TEMPORAL,
            )
        return _text_writer(kind, label)
    if issubclass(kind, JsonValue) or (issubclass(kind, TypedWrapper) and kind._has_type()):
        return _wrapper(kind, rules)
    return None


def subclass_of(*kinds: type, but: tuple[type, ...] = ()) -> Admits:
    return lambda kind: issubclass(kind, kinds) and not issubclass(kind, but)


def anything(rules: Rules) -> Leaf:
    def read(raw: Tree, at: Trail) -> Any:
        return tree_to_python(with_floats(raw) if rules.restores_floats else raw)

    step = read if rules.reading else _write_anything
    return Leaf("any value", subclass_of(object), step, object, rank=lambda _: ANYTHING)


def _write_anything(value: Any, at: Trail) -> Any:
    return _written(value, at) if type(value) in SCALARS else Unchecked(value)


def _unchanged(value: Any, at: Trail) -> Any:
    return value


def _written(value: Any, at: Trail) -> Any:
    plain = value if value is None or type(value) is bool else to_json_compatible(value)
    return non_finite(plain) if type(plain) is float and not math.isfinite(plain) else plain


def _number_reader(kind: type, rules: Rules) -> Leaf:
    label, exact, _ = _NUMBER_LEAVES[kind]
    # Other libraries quote a Decimal, to keep it from the floats of whoever reads it.
    quoted = rules.numbers_from_strings or kind is Decimal
    order = {
        int: (int, Decimal, float),
        float: (float, Decimal, int),
        Decimal: (Decimal, float, int),
    }

    def rank(found: type) -> float:
        if found is str:
            return QUOTED + order[int].index(kind) / 4
        return EXACT + order.get(found, order[float]).index(kind) / 4

    def read(raw: Tree, at: Trail) -> Any:
        return exact(scalars.unquote(raw) if type(raw) is str else raw)

    kinds = NUMBERS | {str} if quoted else NUMBERS
    return Leaf(label, kinds.__contains__, read, kind, rank=rank, needs_decimals=kind is Decimal)


def _number_writer(kind: type) -> Leaf:
    label, _, others = _NUMBER_LEAVES[kind]
    admits = subclass_of(kind, *others, but=(bool,))
    usual = None if kind is Decimal else kind
    return Leaf(label, admits, _written, usual, needs_decimals=kind is Decimal)


def _text_writer(kind: type, label: str) -> Leaf:
    if kind in (bytes, bytearray):
        return Leaf("bytes", subclass_of(bytes, bytearray, memoryview), _base64, respells=True)
    is_kind = subclass_of(kind, but=(datetime,) if kind is date else ())
    return Leaf(
        label,
        lambda found: is_kind(found) and not scalars.is_nat_type(found),
        _written,
        None if kind in (time, timedelta) else kind,
        temporal=kind in _TEMPORAL,
    )


def or_nat(leaf: Leaf) -> Leaf:
    """Return a writer of times that also writes pandas' NaT, as null."""
    return dataclasses.replace(
        leaf,
        admits=lambda kind: leaf.admits(kind) or scalars.is_nat_type(kind),
        step=lambda value, at: None if scalars.is_nat_type(type(value)) else leaf.step(value, at),
    )


def _base64(data: bytes, at: Trail) -> str:
    return binascii.b2a_base64(bytes(data), newline=False).decode()


def _wrapper(kind: Any, rules: Rules) -> Leaf:
    is_view = issubclass(kind, TypedWrapper)
    exact = is_view and kind._needs_decimals()
    label = with_article(kind.__name__)
    if not rules.reading:
        return Leaf(label, subclass_of(kind), lambda value, at: value._raw, needs_decimals=exact)
    make = kind._checked if is_view else wrap
    kinds = (
        {dict} if is_view else {raw for raw, case in NODE_CLASSES.items() if issubclass(case, kind)}
    )

    def read(raw: Tree, at: Trail) -> Any:
        return make(with_floats(raw) if rules.restores_floats and not exact else raw, at)

    rank = EXACT if is_view else ANYTHING
    return Leaf(label, kinds.__contains__, read, rank=lambda _: rank, needs_decimals=exact)
