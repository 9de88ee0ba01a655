"""The checks and errors that generated code and the interpreter both call while converting."""

from __future__ import annotations

from collections import defaultdict
from types import NoneType
from typing import Any, Final

from jsonvalue.classes.naming import key_for
from jsonvalue.classes.specs import (
    ArraySpec,
    ConstrainedSpec,
    ConverterSpec,
    DataclassSpec,
    MapSpec,
    MemberSpec,
    RecordSpec,
    TupleSpec,
    TypedDictSpec,
    TypeSpec,
)
from jsonvalue.errors import UNKNOWN_KEY, JsonError, LimitError, ShapeError, WriteError
from jsonvalue.path import Trail, format_trail, printable, quote
from jsonvalue.value import foreign
from jsonvalue.value.callbacks import call_back, is_inside_callback
from jsonvalue.value.from_python import colliding_keys, key_text, to_dict
from jsonvalue.value.handover import holds_iterator
from jsonvalue.value.tree import describe, describe_missing_key, list_keys

UNSET: Final = object()
# The exceptions by which a user's class or converter rejects a value. Any other is a bug in it.
REJECTIONS: Final = (ValueError, TypeError)
_CONVERTER_REJECTIONS = (*REJECTIONS, LookupError, ArithmeticError)
_MAX_EQUAL_HASHES = 64


def as_list(spec: ArraySpec | TupleSpec, value: Any, at: Trail) -> list[Any]:
    if not spec.accepts(type(value)):
        raise spec.mismatch(value, at)
    return list(value)


def build_collection(spec: ArraySpec, items: list[Any], at: Trail) -> Any:
    try:
        if spec.build is set or spec.build is frozenset:
            _refuse_equal_hashes(items, at)
        return spec.build(items)
    except TypeError as error:
        expected, hint = "items that a set can hold", printable(str(error))
        raise ShapeError(expected, describe(items), format_trail(at), hint=hint) from error


def _refuse_equal_hashes(items: list[Any], at: Trail) -> None:
    """A set or a dict takes quadratic time on these, and anyone can compute such numbers."""
    if len(items) <= _MAX_EQUAL_HASHES or len(items) - len({*map(hash, items)}) < _MAX_EQUAL_HASHES:
        return
    groups = defaultdict[int, set[Any]](set)
    for item in items:
        group = groups[hash(item)]
        group.add(item)
        if len(group) > _MAX_EQUAL_HASHES:
            reason = f"more than {_MAX_EQUAL_HASHES} different keys or set members have one hash"
            raise LimitError(reason, format_trail(at))


def build_tuple(spec: TupleSpec, items: list[Any], at: Trail) -> Any:
    try:
        return tuple(items) if spec.cls is tuple else spec.cls(*items)
    except REJECTIONS as error:
        raise rejection_error(spec, items, at, error) from error


def member_values(spec: DataclassSpec, value: Any, at: Trail) -> list[Any]:
    """Return the value of each member."""
    found = [getattr(value, member.name, UNSET) for member in spec.members]
    for index, member in enumerate(spec.members):
        if found[index] is UNSET:
            reason = f"{spec.cls.__name__}.{member.name} has not been set"
            raise WriteError(reason, format_trail((at, member.key)))
        if member.get:
            found[index] = foreign.converted(member.get, value, (at, member.key))
    return found


def written_members(spec: DataclassSpec, value: Any, at: Trail) -> dict[str, Any]:
    """Return the values by key, but for those that are absent."""
    pairs = zip(spec.members, member_values(spec, value, at), strict=True)
    return {member.key: item for member, item in pairs if item is None or item is not member.absent}


def as_dict(spec: TypeSpec, value: Any, at: Trail) -> dict[Any, Any]:
    if not spec.accepts(type(value)):
        raise spec.mismatch(value, at)
    return to_dict(value, at)


def with_converted_keys(
    spec: MapSpec, value: Any, at: Trail, reading: bool
) -> tuple[dict[Any, Any], dict[Any, str]]:
    """Return the values by their converted keys, and how JSON spells each of those keys."""
    entries = as_dict(spec, value, at)
    keys = [spec.key.convert(given, (at, given) if reading else at) for given in entries]
    _refuse_equal_hashes(keys, at)
    texts: dict[Any, str] = {}
    for key, given in zip(keys, entries, strict=True):
        if key in texts and not reading:
            raise colliding_keys(key, at)
        if key in texts:
            both = list_keys([texts[key], given])
            raise ShapeError("distinct keys", f"{both}, which read as one", format_trail(at))
        texts[key] = given if reading else key
    return dict(zip(keys, entries.values(), strict=True)), texts


def record_input(record: RecordSpec, value: Any, at: Trail) -> dict[Any, Any]:
    """Return the value as a dict with the record's spelling of keys. Raise if one is missing."""
    found: dict[Any, Any] = value if type(value) is dict else as_dict(record, value, at)
    if record.by_folded_key:
        found = with_exact_keys(record, found, at)
    for key, member in record.by_input_key.items():
        if member.required and key not in found:
            raise _missing_member(record, member, value, at)
    for key in found if record.rules.refuses_unknown_keys else ():
        if key not in record.by_input_key:
            hint = f"{record.cls.__name__} has {list_keys(record.by_input_key)}"
            raise ShapeError(UNKNOWN_KEY, describe(found[key]), format_trail((at, key)), hint=hint)
    return found


def with_exact_keys(record: RecordSpec, value: dict[str, Any], at: Trail) -> dict[str, Any]:
    """Match keys in any case. An exact match wins, and two inexact ones are an error."""
    result: dict[str, Any] = {}
    for key, item in value.items():
        member = record.by_folded_key.get(key.casefold())
        if member is None or member.key in value:
            result[key] = item
        elif member.key in result:
            similar = list_keys([other for other in value if other.casefold() == key.casefold()])
            raise ShapeError(f"one key for {quote(member.key)}", similar, format_trail(at))
        else:
            result[member.key] = item
    return result


def rename_keys(record: TypedDictSpec, value: Any, at: Trail) -> dict[str, Any]:
    """Copy a TypedDict with its output keys, converting only the undeclared members."""
    reading = record.rules.reading
    result: dict[str, Any] = {}
    for key, item in record_input(record, value, at).items():
        if member := record.by_input_key.get(key):
            result[member.name if reading else member.key] = item
            continue
        if key in record.omitted or record.rules.declared_only:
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


def _missing_member(record: RecordSpec, member: MemberSpec, value: Any, at: Trail) -> ShapeError:
    keys = [key for key in value if type(key) is str]
    wanted = key_for(member.name, "snake").replace("_", "")
    similar = [key for key in keys if key_for(key, "snake").replace("_", "") == wanted]
    hint = None
    if similar and record.rules.reading:
        hint = f"naming, case_insensitive or a Rename could match {quote(similar[0], 40)}"
    return ShapeError(
        member.spec.label, describe_missing_key(keys), format_trail((at, member.key)), hint=hint
    )


def apply_converter(spec: ConverterSpec, value: Any, at: Trail) -> Any:
    """Call a converter, after refusing None and, if `lenient`, a call that must not be in vain."""
    # A converter such as `str` would turn None into "None".
    if value is None and not spec.accepts(NoneType):
        raise spec.mismatch(value, at)
    if spec.rules.lenient and (
        is_inside_callback() or (hasattr(value, "__iter__") and holds_iterator(value))
    ):
        raise spec.mismatch(value, at)
    return call_converter(spec, value, at)


def call_converter(spec: ConverterSpec, value: Any, at: Trail) -> Any:
    try:
        return call_back(spec.function, value) if spec.rules.lenient else spec.function(value)
    except _CONVERTER_REJECTIONS as error:
        raise rejection_error(spec, value, at, error) from error


def rejection_error(spec: TypeSpec, value: Any, at: Trail, error: Exception) -> ShapeError:
    reason = error.reason if isinstance(error, JsonError) else str(error)
    if isinstance(spec, ConstrainedSpec):
        return spec.mismatch(value, at)
    hint = f"{type(error).__name__}: {printable(reason[:300])}"
    if isinstance(spec, RecordSpec | TupleSpec):
        expected = f"a valid {spec.cls.__name__}"
        return ShapeError(expected, "one that its class refuses", format_trail(at), hint=hint)
    return spec.mismatch(value, at, hint)
