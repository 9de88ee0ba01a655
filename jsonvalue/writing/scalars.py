"""One value for the streaming encoder: what it is written as, and the text of a scalar."""

from __future__ import annotations

import enum
import json
import math
from collections.abc import AsyncIterable
from decimal import Decimal
from typing import Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import WriteError
from jsonvalue.options import WriterOptions
from jsonvalue.path import Trail, format_trail
from jsonvalue.value.callbacks import call_back
from jsonvalue.value.from_python import (
    MAX_CONVERSIONS,
    UNKNOWN,
    check_decimal,
    check_int,
    from_other_library,
    to_json_compatible,
    unknown_type,
)
from jsonvalue.value.libraries import UnknownToMsgspec
from jsonvalue.value.tree import SCALARS, Wrapper
from jsonvalue.writing.layout import encode_string, escape_text
from jsonvalue.writing.orjson_gate import encode_plain_tree

_RESOLVED = (SCALARS - {Decimal}) | {dict, list, tuple}


def resolve(value: Any, at: Trail, options: WriterOptions, awaits: bool) -> tuple[Any, Any]:
    """Return the object that is written in the end, and its form.

    The form is a scalar, a dict, a list, a tuple, a wrapper, an iterator, or, if `awaits`, an
    asynchronous iterable.
    """
    if type(value) is UnknownToMsgspec:
        value = value.value
    for _ in range(MAX_CONVERSIONS):
        if type(value) in _RESOLVED or isinstance(value, Wrapper):
            return value, value
        asynchronous = isinstance(value, AsyncIterable)
        form = value if asynchronous and awaits else to_json_compatible(value, at, options.naming)
        if form is not UNKNOWN:
            return value, form
        if asynchronous:
            raise unknown_type(value, at, "write it with aserialize_stream or aiter_chunks")
        if isinstance(value, enum.Enum):
            value = value.value
            continue
        value = _converted(value, at, options)
    raise unknown_type(value, at, "default keeps returning values that have no JSON form")


def _converted(value: object, at: Trail, options: WriterOptions) -> Any:
    refusal = None
    if options.default is not None:
        try:
            if (result := call_back(options.default, value)) is not value:
                return result
        except TypeError as error:
            # This is how `default` declines a value in stdlib json and in orjson too.
            refusal = error
    if (result := from_other_library(value, at, options.naming)) is not UNKNOWN:
        return result
    if options.default is None:
        raise unknown_type(value, at, "convert it first, or give WriterOptions a default")
    if refusal is None:
        return value
    raise unknown_type(value, at, "default does not convert it") from refusal


def scalar_text(value: Any, at: Trail, options: WriterOptions) -> bytes:
    if type(value) is str:
        return escape_text(encode_string(value), options)
    if type(value) is int:
        # Decimal prints an integer of any length, whatever sys.set_int_max_str_digits says.
        return str(Decimal(check_int(value, at))).encode()
    if type(value) is Decimal:
        return str(check_decimal(value, at)).encode()
    if not isinstance(value, float) or math.isfinite(value):
        return encode_plain_tree(value)
    if options.non_finite == "error":
        raise WriteError(
            f"JSON has no {json.dumps(value)}",
            format_trail(at),
            hint=Advice(
                "use ",
                Option("non_finite", "null"),
                " to write null, or ",
                Option("non_finite", "literal"),
                " to keep it",
            ),
        )
    return b"null" if options.non_finite == "null" else json.dumps(value).encode()
