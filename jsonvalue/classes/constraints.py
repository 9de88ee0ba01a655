"""The constraints that annotated_types, msgspec and pydantic put inside `Annotated`.

They are recognised by the names of their classes and attributes, so none of those is imported.
"""

from __future__ import annotations

import dataclasses
import decimal
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from jsonvalue.options import MAX_DIGITS
from jsonvalue.path import printable

_PACKAGES = ("annotated_types", "msgspec", "pydantic")
# Marks and settings that say nothing about which values are valid.
_REMARKS = re.compile(
    r"Unit|Doc\w*|Discriminator|Tag|Examples|WithJsonSchema|FailFast|InstanceOf|SkipValidation"
    r"|SerializeAsAny|\w+Serializer|_OnErrorOmit"
    r"|title|description|examples|extra|extra_json_schema|union_mode|fail_fast"
    r"|coerce_numbers_to_str"
)
_META_SETTINGS = "gt ge lt le multiple_of pattern min_length max_length tz"
# Wide enough that nothing which can be read is rounded.
_EXACT = decimal.Context(prec=2 * MAX_DIGITS, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)


class Constraint(NamedTuple):
    """`name` is the libraries' keyword, such as `gt`, or else that of a mark's class."""

    name: str
    bound: Any = None

    @property
    def is_supported(self) -> bool:
        return self.name in _CHECKS

    @property
    def words(self) -> str:
        shown = getattr(self.bound, "pattern", None) or getattr(self.bound, "__name__", self.bound)
        return printable(_CHECKS[self.name][0].format(shown))

    def holds(self, value: Any) -> bool:
        try:
            return bool(_CHECKS[self.name][1](value, self.bound))
        # Such as a bound on a string, or a comparison of a naive time with an aware one.
        except (TypeError, ValueError, ArithmeticError, AttributeError):
            return False


def package_of(mark: object) -> str | None:
    homes = (kind.__module__.partition(".")[0] for kind in type(mark).__mro__)
    return next((home for home in homes if home in _PACKAGES), None)


def is_pydantic_field(mark: object) -> bool:
    return package_of(mark) == "pydantic" and isinstance(getattr(mark, "metadata", None), list)


def constraints_in(marks: Iterable[Any]) -> tuple[Constraint, ...]:
    """Return what the marks demand, including what is not supported."""
    found = [one for mark in _ungrouped(marks) for one in _constraints_of(mark)]
    bounds = dict(found)
    if "max_digits" in bounds and "decimal_places" in bounds:
        found.append(Constraint("whole_digits", bounds["max_digits"] - bounds["decimal_places"]))
    return tuple(found)


def _ungrouped(marks: Iterable[Any]) -> Iterator[Any]:
    for mark in marks:
        if is_pydantic_field(mark):
            yield from _ungrouped(mark.metadata)
        elif getattr(mark, "__is_annotated_types_grouped_metadata__", False) is True:
            yield from _ungrouped(mark)
        elif package_of(mark):
            yield mark


def _constraints_of(mark: Any) -> Iterator[Constraint]:
    kind = next(k for k in type(mark).__mro__ if k.__module__.partition(".")[0] in _PACKAGES)
    if _REMARKS.fullmatch(kind.__name__):
        return
    if kind.__name__ == "Predicate":
        yield Constraint("predicate", mark.func)
    elif kind.__name__ == "Timezone":
        # A parsed time has an offset, and never a named zone.
        yield Constraint({None: "naive", ...: "aware"}.get(mark.tz, "Timezone"))
    elif (settings := _settings_of(mark, kind)) is None:
        yield Constraint(type(mark).__name__)
    else:
        for name, bound in settings.items():
            if bound is not None and not _REMARKS.fullmatch(name):
                yield from _setting(name, bound)


def _settings_of(mark: Any, kind: type) -> dict[str, Any] | None:
    """Return the keywords of a mark, or None for one that runs code, as a validator does."""
    if kind.__name__ == "Meta":
        return {name: getattr(mark, name) for name in _META_SETTINGS.split()}
    if hasattr(mark, "__get_pydantic_core_schema__") and kind.__name__ != "UuidVersion":
        return None
    if dataclasses.is_dataclass(mark):
        return {field.name: getattr(mark, field.name) for field in dataclasses.fields(mark)}
    return getattr(mark, "__dict__", None)


def _setting(name: str, bound: Any) -> Iterator[Constraint]:
    if name == "tz":
        yield Constraint("aware" if bound else "naive")
    elif name == "allow_inf_nan":
        yield from () if bound else (Constraint("finite"),)
    elif name == "pattern":
        try:
            yield Constraint(name, re.compile(bound))
        except re.error as error:
            raise TypeError(f"Python's re cannot read the pattern {bound!r}: {error}") from None
    elif bound is not False:
        yield Constraint(name, bound)


def _decimal(number: Any) -> Any:
    """A float means what it prints as, so that 0.3 is a multiple of 0.1."""
    return Decimal(float.__repr__(number)) if isinstance(number, float) else number


def _compare(relation: Callable[[Any, Any], Any], value: Any, bound: Any) -> Any:
    if isinstance(value, Decimal) or isinstance(bound, Decimal):
        value, bound = _decimal(value), _decimal(bound)
    return relation(value, bound)


def _is_multiple(value: Any, step: Any) -> bool:
    if isinstance(value, float | Decimal) or isinstance(step, float | Decimal):
        return not _EXACT.remainder(_decimal(value), _decimal(step))
    return not operator.mod(value, step)


def _digits(number: Any) -> tuple[int, int]:
    """Count the digits before and after the point, without the zeros at either end."""
    _, digits, exponent = _EXACT.normalize(_decimal(number)).as_tuple()
    return max(len(digits) + int(exponent), 0) if number else 0, max(-int(exponent), 0)


_CHECKS: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "gt": ("greater than {}", partial(_compare, operator.gt)),
    "ge": ("at least {}", partial(_compare, operator.ge)),
    "lt": ("less than {}", partial(_compare, operator.lt)),
    "le": ("at most {}", partial(_compare, operator.le)),
    "multiple_of": ("a multiple of {}", _is_multiple),
    "finite": ("finite", lambda value, _: _EXACT.is_finite(_decimal(value))),
    "max_digits": ("at most {} digits long", lambda value, most: sum(_digits(value)) <= most),
    "whole_digits": (
        "at most {} digits long before the point",
        lambda value, most: _digits(value)[0] <= most,
    ),
    "decimal_places": (
        "at most {} digits long after the point",
        lambda value, most: _digits(value)[1] <= most,
    ),
    "min_length": ("of length {} or more", lambda value, least: len(value) >= least),
    "max_length": ("of length {} or less", lambda value, most: len(value) <= most),
    "pattern": ("a match for {}", lambda value, pattern: pattern.search(value)),
    "ascii_only": ("ASCII", lambda value, _: value.isascii()),
    "aware": ("given with an offset", lambda value, _: value.utcoffset() is not None),
    "naive": ("given without an offset", lambda value, _: value.utcoffset() is None),
    "uuid_version": ("of version {}", lambda value, version: value.version == version),
    "predicate": ("accepted by {}", lambda value, test: test(value)),
    # It is about the JSON, which the leaf of a number sees to.
    "strict": ("written as such", lambda value, _: True),
}
