"""The scalar types: one table of their kinds, and conversion to and from their wire forms.

A wire form is how a value is written in JSON, such as a date-time as ISO text or as a number (see
`model.Scalar`). Each conversion raises ValueError rather than round.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cached_property, lru_cache, partial
from importlib import import_module
from typing import Any, NamedTuple

from jsonvalue.schema import times
from jsonvalue.schema.model import Scalar, ScalarKind
from jsonvalue.value.scalars import (
    Number,
    exact_decimal,
    exact_int,
    float_or_int,
    parse_date,
    parse_datetime,
    parse_time,
    parse_uuid,
    unquote,
)
from jsonvalue.value.tree import NUMBERS, Tree

ScalarReader = Callable[[Tree], Any]


@dataclass(frozen=True)
class ScalarSpec:
    """One kind of scalar, in its usual wire form."""

    # The Python type, by name, so that `uuid` is imported only by those who use it.
    module: str
    name: str
    # How error messages call it.
    description: str
    # Its `type` and `format` in JSON Schema.
    json_type: str
    json_format: str | None
    # Converts a tree of that JSON type to the Python type, or raises ValueError.
    parse: ScalarReader

    @cached_property
    def python_type(self) -> type:
        found: type = getattr(import_module(self.module), self.name)
        return found


def _read_float(number: Number) -> float:
    """Read 1e-400 as 0.0, as the reader does unless another field makes it parse Decimals."""
    if isinstance(number, Decimal) and number.adjusted() < 0:
        return float(number)
    return float_or_int(number)


SCALARS: dict[ScalarKind, ScalarSpec] = {
    "bool": ScalarSpec("builtins", "bool", "a boolean", "boolean", None, bool),
    "int": ScalarSpec("builtins", "int", "an integer", "integer", None, exact_int),
    "float": ScalarSpec("builtins", "float", "a number", "number", None, _read_float),
    "decimal": ScalarSpec("decimal", "Decimal", "a number", "number", "decimal", exact_decimal),
    "str": ScalarSpec("builtins", "str", "a string", "string", None, str),
    "date": ScalarSpec("datetime", "date", "an ISO date", "string", "date", parse_date),
    "datetime": ScalarSpec(
        "datetime", "datetime", "an ISO date-time", "string", "date-time", parse_datetime
    ),
    "time": ScalarSpec("datetime", "time", "an ISO time", "string", "time", parse_time),
    # JSON Schema's format "duration" allows months, and no fractions, so it is not this type.
    "timedelta": ScalarSpec(
        "datetime", "timedelta", "a duration", "string", "timedelta", times.parse_duration
    ),
    "uuid": ScalarSpec("uuid", "UUID", "a hyphenated UUID", "string", "uuid", parse_uuid),
}


class TimeUnit(NamedTuple):
    kind: ScalarKind
    nanoseconds: int
    description: str


# The wire forms of a date-time or a duration as a number. Each is also the name of a hint.
TIME_UNITS = {
    "epoch_s": TimeUnit("datetime", 10**9, "seconds since 1970"),
    "epoch_ms": TimeUnit("datetime", 10**6, "milliseconds since 1970"),
    "epoch_us": TimeUnit("datetime", 10**3, "microseconds since 1970"),
    "epoch_ns": TimeUnit("datetime", 1, "nanoseconds since 1970"),
    "duration_s": TimeUnit("timedelta", 10**9, "a number of seconds"),
    "duration_ms": TimeUnit("timedelta", 10**6, "a number of milliseconds"),
}
DOTNET_WIRES = ("dotnet_date", "dotnet_offset")

NUMBER_KINDS = tuple(k for k, spec in SCALARS.items() if spec.json_type in ("integer", "number"))
STRING_KINDS = tuple(k for k, spec in SCALARS.items() if spec.json_type == "string")
# The kinds that have a time of day, and so may have an offset.
CLOCK_KINDS = ("datetime", "time")
# The kinds whose text may be finer than a microsecond.
TRUNCATABLE_KINDS = (*CLOCK_KINDS, "timedelta")

_STRING_TYPES = frozenset((str,))
_MAX_PLAIN_DIGITS = 100


def is_quoted(scalar: Scalar) -> bool:
    """Say whether it is written as a number in a string. It then reads a bare number too."""
    return scalar.wire == "quoted" or (scalar.wire not in TIME_UNITS and bool(unit_of(scalar)))


def unit_of(scalar: Scalar) -> TimeUnit | None:
    """Return what the number counts, if this is a date-time or a duration that is a number."""
    return TIME_UNITS.get((scalar.wire or "").removeprefix("quoted_"))


def is_known_wire(kind: ScalarKind, wire: str) -> bool:
    """Say whether a scalar of this kind can have this wire form."""
    if unit := unit_of(Scalar(kind, wire)):
        return kind == unit.kind
    if "%" in wire:
        return kind in ("datetime", kind_of_format(wire)) and is_date_format(wire)
    kinds = {
        "quoted": NUMBER_KINDS,
        "z": CLOCK_KINDS,
        **dict.fromkeys(DOTNET_WIRES, ("datetime",)),
        **dict.fromkeys(times.DURATION_SPELLINGS, ("timedelta",)),
    }
    return kind in kinds.get(wire, ())


def json_type(scalar: Scalar) -> str:
    """Return the JSON Schema `type` of the scalar's wire form."""
    if scalar.wire in TIME_UNITS:
        return "number"
    return "string" if is_quoted(scalar) else SCALARS[scalar.kind].json_type


def wire_types(scalar: Scalar) -> frozenset[type]:
    """Return the types that a tree may hold where this scalar is."""
    if scalar.wire and is_quoted(scalar):
        return NUMBERS | _STRING_TYPES
    if scalar.kind in NUMBER_KINDS or scalar.wire in TIME_UNITS:
        return NUMBERS
    return frozenset((bool,)) if scalar.kind == "bool" else _STRING_TYPES


def loses_wire_form(scalar: Scalar) -> bool:
    """Say whether serializing the Python value alone may give other JSON than it was read from."""
    return scalar.wire is not None or scalar.kind in (*CLOCK_KINDS, "timedelta", "uuid")


def widest_scalar(scalars: Sequence[Scalar]) -> Scalar:
    """Return a scalar without choices that reads all that these do. They are one kind of JSON."""
    forms = {(scalar.kind, None if scalar.wire == "z" else scalar.wire) for scalar in scalars}
    if len(forms) == 1:
        naive, truncate = any(s.naive for s in scalars), any(s.truncate for s in scalars)
        return Scalar(scalars[0].kind, scalars[0].wire, naive=naive, truncate=truncate)
    if json_type(scalars[0]) == "string":
        return Scalar("str")
    return Scalar("decimal" if ("decimal", None) in forms else "float")


def converter_of(scalar: Scalar) -> ScalarReader:
    """Return the function that reads a value which is known to be of one of the `wire_types`."""
    if scalar.enum is not None:
        return partial(_read_member, enum_class(scalar.enum), SCALARS[scalar.kind].parse)
    wire, parse = scalar.wire or "", SCALARS[scalar.kind].parse
    if unit := unit_of(scalar):
        parse = partial(_read_count, unit, scalar.truncate)
    if is_quoted(scalar):
        return partial(_read_quoted, parse)
    if unit:
        return parse
    if scalar.kind == "timedelta":
        return partial(times.parse_duration, truncate=scalar.truncate)
    if "%" in wire:
        parse = partial(_read_formatted, scalar.kind, wire)
    if scalar.truncate:
        respell = times.truncated if "%" in wire else times.truncated_iso
        parse = partial(_read_truncated, parse, respell)
    return partial(_read_dotnet, parse) if wire in DOTNET_WIRES else parse


@lru_cache(maxsize=1024)
def scalar_reader(scalar: Scalar) -> ScalarReader:
    """Return the function that reads any tree as this scalar."""
    kinds, convert = wire_types(scalar), converter_of(scalar)
    choices = None if scalar.choices is None else frozenset(scalar.choices)

    def read(raw: Tree) -> Any:
        if type(raw) not in kinds:
            raise ValueError("the wrong JSON type")
        if choices is not None and (float(raw) if type(raw) is Decimal else raw) not in choices:
            raise ValueError("not one of the choices")
        return convert(raw)

    return read


def _read_quoted(convert: ScalarReader, raw: Tree) -> Any:
    return convert(unquote(raw) if type(raw) is str else raw)


def enum_name(enum: type[Enum] | str) -> str:
    """Return an enum class's name as `module:Class`."""
    return enum if isinstance(enum, str) else f"{enum.__module__}:{enum.__qualname__}"


def enum_class(enum: type[Enum] | str) -> type[Enum]:
    """Return an enum class, importing it if it is given by name."""
    from pkgutil import resolve_name

    try:
        found = resolve_name(enum) if isinstance(enum, str) else enum
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot import the enum {enum}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, Enum)):
        raise ValueError(f"{enum} is not an enum class")
    return found


def _read_member(enum: type[Enum], convert: ScalarReader, raw: Tree) -> Any:
    return enum(convert(raw))


def _read_count(unit: TimeUnit, truncate: bool, raw: Tree) -> datetime | timedelta:
    span = times.span_of(raw, unit.nanoseconds, truncate)
    return times.after_epoch(span) if unit.kind == "datetime" else span


def _read_truncated(parse: ScalarReader, respell: Callable[[str], str], raw: str) -> Any:
    try:
        return parse(raw)
    except ValueError:
        return parse(respell(raw))


def _read_dotnet(parse_iso: ScalarReader, raw: str) -> Any:
    return times.parse_dotnet_date(raw) if raw.startswith("/") else parse_iso(raw)


def _read_formatted(kind: str, pattern: str, raw: str) -> date | time:
    """Parse text by a `strptime` format. Of the zone names that `%Z` matches, allow UTC and GMT."""
    moment = datetime.strptime(raw, pattern)
    if moment.tzinfo is None and "%Z" in pattern.replace("%%", ""):
        # strptime discards the zone's name, and also accepts the names of the local zone.
        if not re.search("UTC|GMT", raw, re.IGNORECASE):
            raise ValueError("the zone's name does not determine an offset")
        moment = moment.replace(tzinfo=UTC)
    return moment.date() if kind == "date" else moment.timetz() if kind == "time" else moment


def is_value_of(scalar: Scalar, value: object) -> bool:
    """Say whether `value` is of the Python type that this scalar is read as."""
    if isinstance(value, bool):
        return scalar.kind == "bool"
    if isinstance(value, datetime):
        return scalar.kind == "datetime"
    if SCALARS[scalar.kind].json_type == "number":
        return isinstance(value, int | float | Decimal)
    return isinstance(value, SCALARS[scalar.kind].python_type)


def to_wire(scalar: Scalar, value: Any) -> Any:
    """Convert a value that passes `is_value_of` to its wire form, which must read back as equal."""
    wire = scalar.wire
    if unit := unit_of(scalar):
        span = times.since_epoch(value) if unit.kind == "datetime" else value
        count = times.count_of(span, unit.nanoseconds)
        written: Any = _quote(count) if is_quoted(scalar) else count
    elif wire == "quoted":
        written = _quote(value)
    elif wire in DOTNET_WIRES:
        written = times.format_dotnet_date(value, always_offset=wire == "dotnet_offset")
    elif scalar.kind == "timedelta":
        written = times.format_duration(value, wire)
    elif wire and "%" in wire:
        written = value.strftime(wire)
    elif isinstance(value, date | time):
        written = value.isoformat()
        if wire == "z" and written.endswith("+00:00"):
            written = written.removesuffix("+00:00") + "Z"
    else:
        return str(value) if scalar.kind == "uuid" else value
    read = converter_of(scalar)(written)
    # In the hour that daylight saving repeats, `==` between two zones is always false.
    same = read == value or (isinstance(value, datetime) and _same_instant(read, value))
    if not same and scalar.kind not in NUMBER_KINDS:
        raise ValueError("the wire form does not hold all of the value")
    return written


def _same_instant(left: datetime, right: datetime) -> bool:
    return left.utcoffset() is not None and right.utcoffset() is not None and not left - right


def _quote(value: Number) -> str:
    number = exact_decimal(value)
    # Avoid exponents such as 1E-8, which few APIs that quote their amounts accept.
    return format(number, "f" if abs(number.adjusted()) < _MAX_PLAIN_DIGITS else "")


def is_date_format(text: str) -> bool:
    try:
        datetime.strptime(datetime(2004, 2, 3, tzinfo=UTC).strftime(text), text)
    except (ValueError, re.error):
        return False
    return True


def kind_of_format(date_format: str) -> ScalarKind:
    """Return the narrowest of date, time and datetime that holds every part of a date format."""
    directives = set(re.findall("%(.)", date_format))
    if directives.isdisjoint("HIMSfpXczZ"):
        return "date"
    return "time" if directives.isdisjoint("YymbBdjxcGUWV") else "datetime"
