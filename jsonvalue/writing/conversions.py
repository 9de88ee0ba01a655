"""Conversions that the checker applies to values that orjson must not get as they are.

Each conversion takes one step: it returns a value to check in its place or, as bytes, its text.
"""

from __future__ import annotations

import dataclasses
import enum
import json
from collections import OrderedDict
from collections.abc import AsyncIterable, Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, NoReturn, cast

from jsonvalue.options import MAX_DIGITS, WriterOptions
from jsonvalue.path import Trail
from jsonvalue.speedups.guards import Declined
from jsonvalue.value import foreign, handover, libraries
from jsonvalue.value.absent import Absent
from jsonvalue.value.annotations import field_names
from jsonvalue.value.callbacks import call_back, is_inside_callback
from jsonvalue.value.from_python import (
    ARRAY_LIKE,
    check_int,
    is_plain_attrs_class,
    is_plain_dataclass,
    to_json_compatible,
    with_text_keys,
)
from jsonvalue.value.omission import has_own_mark
from jsonvalue.value.scalars import is_uuid_type
from jsonvalue.value.tree import Wrapper
from jsonvalue.writing.layout import encode_string

Conversion = Callable[[Any], Any]

_STREAMED = (AsyncIterable, *ARRAY_LIKE)
_SCALAR_BASES = (date, time, timedelta, str, int, float, Decimal)


def conversion_for(options: WriterOptions, kind: type[Any]) -> Conversion:
    """Dataclasses that have a generated converter are not converted here."""
    exact: dict[type, Conversion] = {
        float: partial(_non_finite, options.non_finite),
        int: _wide_integer,
        str: encode_string,
        dict: partial(with_text_keys, at=None),
        Decimal: _decimal,
        Absent: _decline,
        libraries.UnknownToMsgspec: lambda marked: _not_text(marked.value),
    }
    if kind in exact:
        return exact[kind]
    if issubclass(kind, Wrapper):
        return lambda wrapper: wrapper._parts
    if kind in (date, datetime, time):
        isoformat: Conversion = kind.isoformat
        return isoformat
    if issubclass(kind, enum.Enum):
        return lambda member: _not_text(member.value)
    if issubclass(kind, _SCALAR_BASES):
        return to_json_compatible
    if is_uuid_type(kind):
        return str
    if dataclasses.is_dataclass(kind) or (issubclass(kind, tuple) and has_own_mark(kind)):
        return _decline
    if copy := _container_copier(kind):
        return copy
    if issubclass(kind, (Mapping, *_STREAMED)):
        return _decline
    known = foreign.conversion_of(kind)
    # `default` may use up an unsized iterable, such as a cursor, and the fast path may call it in
    # vain. A pydantic model has that shape too, but iterates over its own fields.
    if hasattr(kind, "__iter__") and not (hasattr(kind, "__len__") or hasattr(kind, "model_dump")):
        return _decline
    convert = _decline if known is None else partial(_convert_foreign, known)
    if libraries.is_pydantic_model(kind) and handover.may_stream(cast(type, kind)):
        convert = partial(_unless_consuming, convert)
    return convert if options.default is None else partial(_call_default, options.default, convert)


def _convert_foreign(convert: Conversion, value: object) -> object:
    """A large numpy array comes as a view, which the checker declines, and so is streamed."""
    return _not_text(convert(value))


def _unless_consuming(convert: Conversion, model: object) -> object:
    """pydantic would use up an iterator, and a second attempt would find it empty."""
    return _decline(model) if handover.holds_iterator(model) else convert(model)


def _container_copier(kind: type[Any]) -> Conversion | None:
    """Return what copies a container that can be read twice, with no code of the caller's."""
    if issubclass(kind, dict) and kind.items in (dict.items, OrderedDict.items):
        return lambda value: dict(value.items())
    if kind in (set, frozenset) or (issubclass(kind, tuple) and kind.__iter__ is tuple.__iter__):
        return list
    return None


def _non_finite(mode: str, number: float) -> bytes | None:
    if mode == "error":
        raise Declined
    return None if mode == "null" else b"NaN" if number != number else json.dumps(number).encode()


def _wide_integer(number: int) -> bytes:
    try:
        return b"%d" % check_int(number, None)
    except ValueError:
        # Past our limit, or past a lower one that the application has set.
        raise Declined from None


def _decimal(number: Decimal) -> object:
    if not number.is_finite():
        return to_json_compatible(number)
    text = str(number)
    return text.encode() if len(text) <= MAX_DIGITS else _decline(number)


def _call_default(default: Conversion, otherwise: Conversion, value: object) -> object:
    # A proxy may stand for a type that we know.
    if value.__class__ is not type(value) or is_inside_callback():
        raise Declined
    try:
        result = call_back(default, value)
    except TypeError:
        return otherwise(value)
    return otherwise(value) if result is value else _not_text(result)


def _not_text(value: object) -> object:
    """A caller's bytes must not pass for JSON text."""
    return _decline(value) if type(value) is bytes else value


def _decline(value: object) -> NoReturn:
    raise Declined


def class_writer(options: WriterOptions, kind: type) -> Callable[[Any, Trail], Any] | None:
    """Return a dataclass's converter. It checks each member against its annotation."""
    # The caller's `default` has the first say about an attrs class.
    is_attrs = options.default is None and is_plain_attrs_class(kind)
    if not (is_attrs or is_plain_dataclass(kind)) or issubclass(kind, _STREAMED):
        return None
    from jsonvalue.classes.compiler import lenient_writer

    return lenient_writer(kind, options.naming, options.omit_null)


def contents_of(value: Any) -> Any:
    """Return a plain value that is about as large, or NotImplemented if it must be streamed."""
    return _contents_getter(type(value))(value)  # type: ignore[arg-type]


@lru_cache(maxsize=1024)
def _contents_getter(kind: type[Any]) -> Conversion:
    if issubclass(kind, Wrapper):
        return lambda wrapper: wrapper._parts
    if kind is libraries.UnknownToMsgspec:
        return lambda marked: marked.value
    if issubclass(kind, (enum.Enum, *_SCALAR_BASES)):
        return lambda scalar: None
    if libraries.is_pydantic_model(kind):
        return libraries.model_values
    if is_plain_dataclass(kind) or is_plain_attrs_class(kind) or libraries.is_struct(kind):
        names = field_names(kind)
        return lambda instance: [getattr(instance, name, None) for name in names]
    if libraries.is_numpy_array(kind):
        # Each element counts as a number.
        return lambda array: [0.5] * array.size if array.size < 2**16 else NotImplemented
    if copy := _container_copier(kind):
        return lambda container: copy(container) if len(container) < 2**16 else NotImplemented
    is_streamed = issubclass(kind, (Mapping, *_STREAMED))
    return lambda value: NotImplemented if is_streamed else None
