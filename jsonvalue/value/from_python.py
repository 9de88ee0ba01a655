"""What Python objects mean as JSON, and copying a caller's data into a tree."""

from __future__ import annotations

import dataclasses
import enum
import json
import math
from collections import Counter, deque
from collections.abc import AsyncIterable, Callable, Iterator, Mapping, MappingView, Set
from decimal import Decimal
from functools import cache
from typing import Any, Final

from jsonvalue.errors import LimitError, WriteError
from jsonvalue.options import MAX_DIGITS, Naming, WriterOptions
from jsonvalue.path import Trail, format_trail, printable, quote
from jsonvalue.value.absent import ABSENT
from jsonvalue.value.callbacks import call_back
from jsonvalue.value.libraries import UnknownToMsgspec, is_attrs_class
from jsonvalue.value.omission import has_own_mark
from jsonvalue.value.scalars import SCALAR_CLASSES, is_uuid_type, to_json_scalar
from jsonvalue.value.tree import (
    SCALARS,
    Tree,
    Wrapper,
    describe,
    non_finite,
    too_deep,
    tree_of,
    tree_to_python,
)

# What `to_json_compatible` returns for a value with no JSON form.
UNKNOWN: Final = object()
# The types that are written as arrays, and can be iterated twice.
IN_MEMORY: Final = (list, tuple, range, deque, Set, MappingView)
ARRAY_LIKE: Final = (*IN_MEMORY, Iterator)
INT_LIMIT: Final = 10**MAX_DIGITS
# How often a value may be converted to another before it is given up on.
_MAX_CONVERSIONS = 100

_NOT_BY_FIELDS = (enum.Enum, Wrapper, Mapping, *SCALAR_CLASSES)
_STR_ONLY = frozenset((str,))
_NEEDS_NO_CHECK = frozenset((str, bool, type(None)))
_RESOLVED = (SCALARS - {Decimal}) | {dict, list, tuple}


def to_json_compatible(value: object, at: Trail = None, naming: Naming | None = None) -> Any:
    """Convert the outermost level of a Python object, or return UNKNOWN.

    The result is a scalar of an exact type, a node or a view, a new `dict` whose contents are
    untouched, or an iterator that stands for an array.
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
        return value
    if isinstance(value, SCALAR_CLASSES):
        return to_json_scalar(value)
    cls: Any = type(value)
    if isinstance(value, Mapping | tuple) and has_own_mark(cls):
        reason = f"{printable(cls.__name__)} is written by its items, which would pass over Omit"
        raise WriteError(reason, format_trail(at), hint="make it a plain dataclass")
    if isinstance(value, Mapping):
        return to_dict(value, at)
    if is_plain_dataclass(cls):
        return _members_of(value, at, naming)
    if isinstance(value, ARRAY_LIKE):
        return iter(value)  # type: ignore[arg-type]
    return str(value) if is_uuid_type(cls) else UNKNOWN


def resolve(
    value: Any, at: Trail, options: WriterOptions | None = None, awaits: bool = False
) -> tuple[Any, Any]:
    """Return the object that is written in the end, and its form.

    The form is a scalar, a dict, a list, a tuple, a wrapper, an iterator, or, if `awaits`, an
    asynchronous iterable. A value without one is an error given `options`, and else UNKNOWN.
    """
    naming = options.naming if options else None
    for _ in range(_MAX_CONVERSIONS):
        if type(value) in _RESOLVED or (awaits and isinstance(value, AsyncIterable)):
            return value, value
        if (form := to_json_compatible(value, at, naming)) is not UNKNOWN:
            return value, form
        if isinstance(value, enum.Enum | UnknownToMsgspec):
            value = value.value
        elif options:
            value = _converted(value, at, options)
        elif (value := _from_other_library(value, at, None)) is UNKNOWN:
            break
    if options:
        raise _unknown_type(value, at, "default keeps returning values that have no JSON form")
    return value, UNKNOWN


def _converted(value: object, at: Trail, options: WriterOptions) -> Any:
    if isinstance(value, AsyncIterable):
        raise _unknown_type(value, at, "write it with aserialize_stream or aiter_chunks")
    refusal = None
    if options.default is not None:
        try:
            if (result := call_back(options.default, value)) is not value:
                return result
        except TypeError as error:
            # This is how `default` declines a value in stdlib json and in orjson too.
            refusal = error
    if (result := _from_other_library(value, at, options.naming)) is not UNKNOWN:
        return result
    if options.default is None:
        raise _unknown_type(value, at, "convert it first, or give WriterOptions a default")
    if refusal is None:
        return value
    raise _unknown_type(value, at, "default does not convert it") from refusal


def _from_other_library(value: object, at: Trail, naming: Naming | None) -> Any:
    """Take one step from another library's object towards JSON, or return UNKNOWN."""
    from jsonvalue.value import foreign

    cls: Any = type(value)
    if convert := foreign.conversion_of(cls):
        return foreign.converted(convert, value, at)
    return _members_of(value, at, naming) if is_attrs_class(cls) else UNKNOWN


def _members_of(value: object, at: Trail, naming: Naming | None) -> dict[str, Any]:
    from jsonvalue.classes.interpreter import members_of

    return members_of(value, at, naming)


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
    plain = key if type(key) is str else tree_of(resolve(key, at)[1])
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


def _unknown_type(value: object, at: Trail, hint: str | None = None) -> WriteError:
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
    plain = _loader()(value, lazy=False)
    return tree_to_python(tree_from_python(value)) if plain is NotImplemented else plain


def _without_decimal(number: Decimal) -> int | float:
    if number.as_tuple().exponent == 0:
        return int(check_decimal(number, None))
    if Decimal(repr(nearest := float(number))) == number:
        return nearest
    raise WriteError(f"a float would round {describe(number)}", hint="write it with serialize")


@cache
def _loader() -> Callable[..., Any]:
    """Return `load_python_data`. It is imported late, since its module imports this one."""
    from jsonvalue.writing.indexing import load_python_data

    return load_python_data


def index_from_python(value: object) -> Tree:
    """Like `tree_from_python`, but it may return an index, which is much quicker to make."""
    index = _loader()(value, lazy=True)
    return tree_from_python(value) if index is NotImplemented else index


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
    plain = value if cls in _RESOLVED else resolve(value, at)[1]
    if plain is UNKNOWN:
        raise _unknown_type(value.value if cls is UnknownToMsgspec else value, at)
    if isinstance(plain, Wrapper):
        return plain._raw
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
