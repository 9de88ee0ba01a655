"""The checks and the errors that generated and reflecting converters share."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from types import NoneType
from typing import Any, Final

from jsonvalue.classes.naming import key_for
from jsonvalue.classes.shapes import (
    ArrayOf,
    Constrained,
    Custom,
    Instance,
    Keyed,
    MapOf,
    Member,
    Record,
    Shape,
    TupleOf,
)
from jsonvalue.errors import JsonError, ShapeError, WriteError
from jsonvalue.path import Trail, format_trail, printable, quote
from jsonvalue.value.from_python import colliding_keys, key_text, to_dict
from jsonvalue.value.tree import describe, describe_missing_key, list_keys

UNSET: Final = object()
_CONTAINERS = (list, tuple, dict, set, frozenset, deque)
# How a class or a converter says that a value is wrong. Anything else is a fault of its own.
OBJECTIONS: Final = (ValueError, TypeError)
_CONVERTER_OBJECTIONS = (*OBJECTIONS, LookupError, ArithmeticError)


def as_list(shape: ArrayOf | TupleOf, value: Any, at: Trail) -> list[Any]:
    if not shape.admits(type(value)):
        raise shape.mismatch(value, at)
    items = list(value)
    if isinstance(shape, TupleOf) and not shape.least <= len(items) <= len(shape.items):
        raise shape.mismatch(items, at)
    return items


def collected(shape: ArrayOf, items: list[Any], at: Trail) -> Any:
    try:
        return shape.build(items)
    except TypeError as error:
        expected, hint = "items that a set can hold", printable(str(error))
        raise ShapeError(expected, describe(items), format_trail(at), hint=hint) from error


def tupled(shape: TupleOf, items: list[Any], at: Trail) -> Any:
    try:
        return tuple(items) if shape.kind is tuple else shape.kind(*items)
    except OBJECTIONS as error:
        raise objection(shape, items, at, error) from error


def attributes(shape: Instance, value: Any, at: Trail) -> list[Any]:
    """Return the value of each member."""
    found = [getattr(value, member.name, UNSET) for member in shape.members]
    for member, item in zip(shape.members, found, strict=True):
        if item is UNSET:
            reason = f"{shape.kind.__name__}.{member.name} has not been set"
            raise WriteError(reason, format_trail((at, member.key)))
    return found


def as_dict(shape: Shape, value: Any, at: Trail) -> dict[Any, Any]:
    if not shape.admits(type(value)):
        raise shape.mismatch(value, at)
    return to_dict(value, at)


def entries(shape: MapOf, value: Any, at: Trail, reading: bool) -> Iterable[tuple[Any, str, Any]]:
    """Return the converted key, the key in JSON and the value of each entry."""
    found: dict[Any, tuple[Any, str, Any]] = {}
    for given, item in as_dict(shape, value, at).items():
        key = shape.key.convert(given, (at, given) if reading else at)
        if key in found and not reading:
            raise colliding_keys(key, at)
        if key in found:
            both = list_keys([found[key][1], given])
            raise ShapeError("distinct keys", f"{both}, which read as one", format_trail(at))
        found[key] = key, given if reading else key, item
    return found.values()


def settled(record: Record, value: Any, at: Trail) -> dict[Any, Any]:
    """Return an object with each required member, and with keys spelled as they are sought."""
    found: dict[Any, Any] = value if type(value) is dict else as_dict(record, value, at)
    if record.folded:
        found = folded(record, found, at)
    for key, member in record.sought.items():
        if member.required and key not in found:
            raise _missing(record, member, value, at)
    return found


def folded(record: Record, value: dict[str, Any], at: Trail) -> dict[str, Any]:
    """A key that is spelled exactly wins. Of two others, neither is the better guess."""
    result: dict[str, Any] = {}
    for key, item in value.items():
        member = record.folded.get(key.casefold())
        if member is None or member.key in value:
            result[key] = item
        elif member.key in result:
            alike = list_keys([other for other in value if other.casefold() == key.casefold()])
            raise ShapeError(f"one key for {quote(member.key)}", alike, format_trail(at))
        else:
            result[member.key] = item
    return result


def rekeyed(record: Keyed, value: Any, at: Trail) -> dict[str, Any]:
    """Copy a TypedDict under its new keys, and convert all but the declared members."""
    reading = record.rules.reading
    result: dict[str, Any] = {}
    for key, item in settled(record, value, at).items():
        if member := record.sought.get(key):
            result[member.name if reading else member.key] = item
            continue
        key = key_text(key, at)
        for member in record.members:
            if key == (member.name if reading else member.key):
                expected = f"the key {quote(member.key if reading else member.name)}"
                raise ShapeError(expected, f"the key {quote(key)}", format_trail(at))
        if key in result:
            raise colliding_keys(key, at)
        result[key] = record.extra.convert(item, (at, key))
    return result


def _missing(record: Record, member: Member, value: Any, at: Trail) -> ShapeError:
    keys = [key for key in value if type(key) is str]
    wanted = key_for(member.name, "snake").replace("_", "")
    alike = [key for key in keys if key_for(key, "snake").replace("_", "") == wanted]
    hint = None
    if alike and record.rules.reading:
        hint = f"naming, case_insensitive or a Rename could match {quote(alike[0], 40)}"
    return ShapeError(
        member.shape.label, describe_missing_key(keys), format_trail((at, member.key)), hint=hint
    )


def applied(shape: Custom, value: Any, at: Trail) -> Any:
    """Call a converter, unless the value is one that it must not see."""
    # `str` would spell it "None".
    if value is None and not shape.admits(NoneType):
        raise shape.mismatch(value, at)
    if shape.rules.tentative and hasattr(value, "__iter__") and _can_be_used_up(value):
        raise shape.mismatch(value, at)
    return call_converter(shape, value, at)


def _can_be_used_up(value: Any) -> bool:
    """Look for an iterator or a cursor in the value, through Python's own containers."""
    pending, seen = [value], set()
    while pending:
        item = pending.pop()
        if isinstance(item, _CONTAINERS):
            if id(item) not in seen:
                seen.add(id(item))
                pending += item.values() if isinstance(item, dict) else item
        elif hasattr(item, "__iter__") and not hasattr(item, "__len__"):
            return True
    return False


def call_converter(shape: Custom, value: Any, at: Trail) -> Any:
    try:
        return shape.function(value)
    except _CONVERTER_OBJECTIONS as error:
        raise objection(shape, value, at, error) from error


def objection(shape: Shape, value: Any, at: Trail, error: Exception) -> ShapeError:
    reason = error.reason if isinstance(error, JsonError) else str(error)
    if isinstance(shape, Constrained):
        return shape.mismatch(value, at)
    hint = f"{type(error).__name__}: {printable(reason[:300])}"
    if isinstance(shape, Record | TupleOf):
        expected = f"a valid {shape.kind.__name__}"
        return ShapeError(expected, "one that its class refuses", format_trail(at), hint=hint)
    return shape.mismatch(value, at, hint)
