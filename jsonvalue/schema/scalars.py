"""Scalars to and from their wire forms. Each function raises ValueError rather than round."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any

from jsonvalue.schema.model import Scalar, ScalarKind
from jsonvalue.value import scalars
from jsonvalue.value.tree import NUMBERS, Tree

Reader = Callable[[Tree], Any]


SCALARS = ("bool", "int", "float", "decimal", "str", "date", "datetime", "time", "uuid")


EPOCHS = ("epoch_s", "epoch_ms")
NUMBER_KINDS = ("int", "float", "decimal")
PLAIN_KINDS = ("bool", "int", "float", "str")

_STRINGS = frozenset((str,))
_PLAIN_DIGITS = 100
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_MICROS_IN = {"epoch_s": 1_000_000, "epoch_ms": 1_000}


_READERS: dict[str, Reader] = {
    "bool": bool,
    "int": scalars.exact_int,
    "float": scalars.float_or_int,
    "decimal": scalars.exact_decimal,
    "str": str,
    "date": scalars.parse_date,
    "datetime": scalars.parse_datetime,
    "time": scalars.parse_time,
    "uuid": scalars.parse_uuid,
}


def wire_types(scalar: Scalar) -> frozenset[type]:
    """Return the types that a tree may hold where this scalar is."""
    if scalar.wire == "quoted":
        return NUMBERS | _STRINGS
    if scalar.kind in NUMBER_KINDS or scalar.wire in _MICROS_IN:
        return NUMBERS
    return frozenset((bool,)) if scalar.kind == "bool" else _STRINGS


def is_respelled(scalar: Scalar) -> bool:
    """Say whether the Python value, written by itself, may differ from the JSON that it was."""
    return scalar.wire is not None or scalar.kind in ("datetime", "time", "uuid")


def converter_of(scalar: Scalar) -> Reader:
    """Return the function that reads a value which is known to be of one of the `wire_types`."""
    if scalar.wire == "quoted":
        return partial(_read_quoted, _READERS[scalar.kind])
    if scalar.wire in _MICROS_IN:
        return partial(_read_epoch, _MICROS_IN[scalar.wire])
    if scalar.wire and "%" in scalar.wire:
        return partial(_read_formatted, scalar.kind, scalar.wire)
    return _READERS[scalar.kind]


@lru_cache(maxsize=1024)
def scalar_reader(scalar: Scalar) -> Reader:
    """Return the function that reads any tree as this scalar."""
    kinds, convert = wire_types(scalar), converter_of(scalar)
    choices = None if scalar.choices is None else frozenset(scalar.choices)

    def read(raw: Tree) -> Any:
        if type(raw) not in kinds:
            raise ValueError("another kind of JSON")
        if choices is not None and (float(raw) if type(raw) is Decimal else raw) not in choices:
            raise ValueError("not one of the choices")
        return convert(raw)

    return read


def _read_quoted(convert: Reader, raw: Tree) -> Any:
    return convert(scalars.unquote(raw) if type(raw) is str else raw)


def _read_epoch(unit: int, raw: Tree) -> datetime:
    number = scalars.exact_decimal(raw)
    # A Fraction of 1e999999999 would take all the memory there is.
    if not number.is_finite() or (number and abs(number.adjusted()) > 30):
        raise ValueError("out of range")
    micros = raw * unit if type(raw) is int else Fraction(number) * unit
    if micros.denominator != 1:
        raise ValueError("finer than a microsecond")
    try:
        return _EPOCH + int(micros) * _MICROSECOND
    except OverflowError:
        raise ValueError("out of range") from None


def _read_formatted(kind: str, pattern: str, raw: str) -> date | time:
    moment = parse_formatted(pattern, raw)
    return moment.date() if kind == "date" else moment.timetz() if kind == "time" else moment


def is_value_of(scalar: Scalar, value: object) -> bool:
    """Say whether `value` is of the Python type that this scalar is read as."""
    if scalar.kind == "uuid":
        from uuid import UUID

        return isinstance(value, UUID)
    if isinstance(value, bool):
        return scalar.kind == "bool"
    if isinstance(value, datetime):
        return scalar.kind == "datetime"
    return isinstance(value, _PYTHON_TYPES.get(scalar.kind, ()))


_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "int": (int,),
    "float": (int, float, Decimal),
    "decimal": (int, float, Decimal),
    "str": (str,),
    "date": (date,),
    "time": (time,),
}


def spell(scalar: Scalar, value: Any) -> Any:
    """Return a value that passes `is_value_of` in its wire form, which reads back as equal."""
    wire = scalar.wire
    if wire == "quoted":
        number = scalars.exact_decimal(value)
        # Decimal would write 0.00000001 as 1E-8, which few that quote their amounts would take.
        spelled: Any = format(number, "f" if abs(number.adjusted()) < _PLAIN_DIGITS else "")
    elif wire in _MICROS_IN:
        spelled = _spell_epoch(_MICROS_IN[wire], value)
    elif wire and "%" in wire:
        spelled = value.strftime(wire)
    elif isinstance(value, date | time):
        spelled = value.isoformat()
        if wire == "z" and spelled.endswith("+00:00"):
            spelled = spelled.removesuffix("+00:00") + "Z"
    else:
        return str(value) if scalar.kind == "uuid" else value
    read = converter_of(scalar)(spelled)
    # Python never finds a time in a repeated hour equal to one in another zone.
    same = read == value or (isinstance(value, datetime) and _same_instant(read, value))
    if not same and scalar.kind not in NUMBER_KINDS:
        raise ValueError("the wire form does not hold all of the value")
    return spelled


def _same_instant(left: datetime, right: datetime) -> bool:
    return left.utcoffset() is not None and right.utcoffset() is not None and not left - right


def _spell_epoch(unit: int, moment: datetime) -> int | Decimal:
    if moment.utcoffset() is None:
        raise ValueError("a naive date-time is no instant")
    micros = (moment - _EPOCH) // _MICROSECOND
    if micros % unit == 0:
        return micros // unit
    return Decimal(f"{micros}e-{len(str(unit)) - 1}")


def parse_formatted(pattern: str, text: str) -> datetime:
    """Read a date format. Of the zones that `%Z` may name, only UTC and GMT have a sure offset."""
    moment = datetime.strptime(text, pattern)
    if moment.tzinfo is not None or "%Z" not in pattern.replace("%%", ""):
        return moment
    # strptime drops the name, and takes those of this machine's zone too.
    if not re.search("UTC|GMT", text, re.IGNORECASE):
        raise ValueError("a zone's name is no offset")
    return moment.replace(tzinfo=UTC)


def is_date_format(text: str) -> bool:
    try:
        datetime.strptime(datetime(2004, 2, 3, tzinfo=UTC).strftime(text), text)
    except (ValueError, re.error):
        return False
    return True


def kind_of_format(date_format: str) -> ScalarKind:
    """Return the least type that holds all of a date format."""
    directives = set(re.findall("%(.)", date_format))
    if directives.isdisjoint("HIMSfpXczZ"):
        return "date"
    return "time" if directives.isdisjoint("YymbBdjxcGUWV") else "datetime"
