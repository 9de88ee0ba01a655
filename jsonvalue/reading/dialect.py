"""What JSON's tokens mean, and patterns for finding them."""

from __future__ import annotations

import math
from decimal import Decimal

from jsonvalue.options import MAX_DIGITS
from jsonvalue.value import tree

NON_FINITE = {name.encode(): value for name, value in tree.NON_FINITE.items()}
WHITESPACE = b" \t\r\n"
RECORD_SEPARATOR = b"\x1e"

# Loose patterns, for finding where things end. One that is cut short runs to the end of the text.
STRING = rb'"[^"\\]*+(?:\\.?[^"\\]*+)*+"?'
COMMENT = rb"//[^\r\n]*+[\r\n]|/\*.*?\*/"


def has_too_many_digits(number: str) -> bool:
    return len(number) > MAX_DIGITS and sum(map(str.isdigit, number)) > MAX_DIGITS


def read_number(exact_fractions: bool, text: str) -> int | float | Decimal:
    """Raise ArithmeticError for a number that is past a limit."""
    if has_too_many_digits(text):
        raise OverflowError(text)
    if text.lstrip("-").isdigit():
        return read_integer(text)
    return read_decimal(text) if exact_fractions else read_float(text)


def read_integer(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        # The application lowered sys.set_int_max_str_digits, which Decimal does not heed.
        return int(Decimal(text))


def read_float(text: str) -> float | Decimal:
    number = float(text)
    return read_decimal(text) if math.isinf(number) else number


def read_decimal(text: str) -> Decimal:
    """Raise ArithmeticError for an exponent past Decimal's range, whatever the context traps."""
    number = Decimal(text)
    if number.is_nan():
        raise OverflowError(text)
    return number
