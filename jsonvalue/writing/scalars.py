"""The text of one scalar, for the streaming encoder, or the error that says why it has none."""

from __future__ import annotations

import json
import math
from decimal import Decimal
from typing import Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import WriteError
from jsonvalue.options import WriterOptions
from jsonvalue.path import Trail, format_trail
from jsonvalue.value.from_python import check_decimal, check_int
from jsonvalue.writing.layout import encode_string, escape_text
from jsonvalue.writing.orjson_gate import encode_plain_tree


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
