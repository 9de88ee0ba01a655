"""What Python objects mean as JSON, and copying a caller's data into a tree."""

from __future__ import annotations

import dataclasses
import enum
import json
import math
from collections import Counter, deque
from collections.abc import Iterator, Mapping, MappingView, Set
from decimal import Decimal
from typing import Any, Final

from jsonvalue.errors import LimitError, WriteError
from jsonvalue.options import MAX_DIGITS, Naming
from jsonvalue.path import Trail, format_trail, printable, quote
from jsonvalue.value.absent import ABSENT
from jsonvalue.value.libraries import UnknownToMsgspec, is_attrs_class
from jsonvalue.value.omission import has_own_mark
from jsonvalue.value.scalars import SCALAR_CLASSES, is_uuid_type, to_json_scalar
from jsonvalue.value.tree import Tree, Wrapper, describe, non_finite, too_deep, tree_to_python

# What `to_json_compatible` returns for a value with no JSON form.
UNKNOWN: Final = object()
# The types that are written as arrays, and can be iterated twice.
IN_MEMORY: Final = (list, tuple, range, deque, Set, MappingView)
ARRAY_LIKE: Final = (*IN_MEMORY, Iterator)
INT_LIMIT: Final = 10**MAX_DIGITS
# How often a value may be converted to another before it is given up on.
MAX_CONVERSIONS: Final = 100

_NOT_BY_FIELDS = (enum.Enum, Wrapper, Mapping, *SCALAR_CLASSES)
_STR_ONLY = frozenset((str,))
_NEEDS_NO_CHECK = frozenset((str, bool, type(None)))


def to_json_compatible(value: object, at: Trail = None, naming: Naming | None = None) -> Any:
    """Convert the outermost level of a Python object, or return UNKNOWN.

    The result is a scalar of an exact type, a new `dict` whose contents are untouched, or an
    iterator that stands for an array.
    """
    if value is ABSENT:
        raise WriteError(
            "ABSENT has no JSON form",
            format_trail(at),
            hint="it leaves out a member of a dataclass whose type includes Absent",
        )
    if isinstance(value, enum.Enum):
        return to_json_compatible(value.value, at, naming)
    if isinstance(value, Wrapper):
        raw = value._raw
        return iter(raw) if type(raw) is list else raw.copy() if type(raw) is dict else raw
    if isinstance(value, SCALAR_CLASSES):
        return to_json_scalar(value)
    cls: Any = type(value)
    if isinstance(value, Mapping | tuple) and has_own_mark(cls):
        reason = f"{printable(cls.__name__)} is written by its items, which would pass over Omit"
        raise WriteError(reason, format_trail(at), hint="make it a plain dataclass")
    if isinstance(value, Mapping):
        return to_dict(value, at)
    if is_plain_dataclass(cls):
        from jsonvalue.classes.interpreter import members_of

        return members_of(value, at, naming)
    if isinstance(value, ARRAY_LIKE):
        return iter(value)  # type: ignore[arg-type]
    return str(value) if is_uuid_type(cls) else UNKNOWN


def from_other_library(value: object, at: Trail = None, naming: Naming | None = None) -> Any:
    """Take one step from another library's object towards JSON, or return UNKNOWN."""
    from jsonvalue.value import foreign

    cls: Any = type(value)
    if cls is UnknownToMsgspec:
        return value.value  # type: ignore[attr-defined]
    if convert := foreign.conversion_of(cls):
        return foreign.converted(convert, value, at)
    if is_attrs_class(cls):
        from jsonvalue.classes.interpreter import members_of

        return members_of(value, at, naming)
    return UNKNOWN


def _to_json_compatible_or_foreign(value: object, at: Trail) -> Any:
    """Do what `to_json_compatible` does, for other libraries' objects too."""
    for _ in range(MAX_CONVERSIONS):
        if (plain := to_json_compatible(value, at)) is not UNKNOWN:
            return plain
        value = value.value if isinstance(value, enum.Enum) else from_other_library(value, at)
        if value is UNKNOWN:
            break
    return UNKNOWN


def to_dict(mapping: Mapping[Any, Any], at: Trail) -> dict[Any, Any]:
    """Copy a mapping. Raise if it holds a key twice, as a mapping of HTTP headers may."""
    members = dict(mapping.items())
    if len(members) != len(mapping):
        for key, count in Counter(key for key, _ in mapping.items()).items():
            if count > 1:
                raise colliding_keys(key_text(key, at), at)
    return members


def is_plain_dataclass(cls: type) -> bool:
    """Say whether this is a dataclass that is written as its fields, not as a base class."""
    return dataclasses.is_dataclass(cls) and not issubclass(cls, _NOT_BY_FIELDS)


def is_plain_attrs_class(cls: type) -> bool:
    return is_attrs_class(cls) and not issubclass(cls, (*_NOT_BY_FIELDS, *ARRAY_LIKE))


def with_text_keys(members: dict[Any, Any], at: Trail) -> dict[str, Any]:
    """Return `members` itself if its keys are all strings, or else a copy with string keys."""
    if _STR_ONLY.issuperset(map(type, members)):
        return members
    result: dict[str, Any] = {}
    for key, item in members.items():
        name = key_text(key, at)
        if name in result:
            raise colliding_keys(name, at)
        result[name] = item
    return result


def key_text(key: object, at: Trail) -> str:
    """Return a key as a string. Numbers, booleans and None are written as by stdlib json."""
    plain = key if type(key) in _NEEDS_NO_CHECK else _to_json_compatible_or_foreign(key, at)
    if type(plain) is str:
        return plain
    if type(plain) is int:
        return str(Decimal(check_int(plain, at)))
    if type(plain) is Decimal:
        return str(plain)
    if plain is None or isinstance(plain, bool | float):
        return json.dumps(plain)
    raise WriteError(f"a {type(key).__name__} cannot be the key of an object", format_trail(at))


def check_int(number: int, at: Trail) -> int:
    if not -INT_LIMIT < number < INT_LIMIT:
        raise _too_long(at)
    return number


def check_decimal(number: Decimal, at: Trail) -> Decimal:
    if len(str(number)) > MAX_DIGITS and len(number.as_tuple().digits) > MAX_DIGITS:
        raise _too_long(at)
    return number


def _too_long(at: Trail) -> LimitError:
    return LimitError(f"a number has more than {MAX_DIGITS:,} digits", format_trail(at))


def unknown_type(value: object, at: Trail, hint: str | None = None) -> WriteError:
    name = printable(type(value).__name__)
    return WriteError(f"a value of type {name} has no JSON form", format_trail(at), hint=hint)


def colliding_keys(key: str, at: Trail) -> WriteError:
    return WriteError(f"two keys are both spelled {quote(key, 40)}", format_trail(at))


def circular_reference(at: Trail) -> WriteError:
    return WriteError("circular reference: the value contains itself", format_trail(at))


def to_python(value: object) -> Any:
    """Return plain data for anything that `serialize` takes. The caller owns the result.

    It serves as `default=` for json and orjson, and as msgspec's `enc_hook`. Those hand back each
    `Decimal` in the result, which then becomes an int or a float, if one is exactly that number.
    """
    if isinstance(value, Wrapper) and value._is_indexed:
        return value._build_plain()
    if isinstance(value, Decimal) and value.is_finite():
        return _without_decimal(value)
    return tree_to_python(tree_from_python(value))


def _without_decimal(number: Decimal) -> int | float:
    if number.as_tuple().exponent == 0:
        return int(check_decimal(number, None))
    if Decimal(repr(nearest := float(number))) == number:
        return nearest
    raise WriteError(f"a float would round {describe(number)}", hint="write it with serialize")


def tree_from_python(value: object, at: Trail = None) -> Tree:
    """Return a checked tree that shares no container with the caller's data."""
    try:
        return _copy(value, at, set())
    except RecursionError:
        raise too_deep("copy", format_trail(at)) from None


def _copy(value: Any, at: Trail, parents: set[int]) -> Tree:
    cls = type(value)
    if cls in _NEEDS_NO_CHECK:
        return value
    if cls is UnknownToMsgspec:
        return _copy(value.value, at, parents)
    if isinstance(value, Wrapper):
        return value._raw
    plain = value if cls in (int, float, dict, list) else _to_json_compatible_or_foreign(value, at)
    if plain is UNKNOWN:
        raise unknown_type(value, at)
    if isinstance(plain, float):
        return plain if math.isfinite(plain) else non_finite(plain)
    if type(plain) is int:
        return check_int(plain, at)
    if type(plain) is Decimal:
        return check_decimal(plain, at)
    if type(plain) in _NEEDS_NO_CHECK:
        return plain
    if id(value) in parents:
        raise circular_reference(at)
    parents.add(id(value))
    copy: Any
    # No comprehensions: each would use another stack frame for every level of nesting.
    if type(plain) is dict:
        copy = {}
        for name, item in with_text_keys(plain, at).items():
            copy[name] = item if type(item) is str else _copy(item, (at, name), parents)
    else:
        copy = []
        for item in plain:
            copy.append(_copy(item, (at, len(copy)), parents))
    parents.remove(id(value))
    return copy
