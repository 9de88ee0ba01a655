"""The constraints that annotated_types, msgspec and pydantic put inside `Annotated`.

They are recognised by the names of their classes and attributes, so none of those is imported.
"""

from __future__ import annotations

import dataclasses
import decimal
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from jsonvalue.classes.specs import ConstrainedSpec, ConversionRules, LeafSpec, TypeSpec
from jsonvalue.options import MAX_DIGITS
from jsonvalue.path import Trail, printable
from jsonvalue.value.omission import is_pydantic_field
from jsonvalue.value.tree import NUMBERS

_PACKAGES = ("annotated_types", "msgspec", "pydantic")
# Markers and settings that do not affect which values are valid.
_IGNORED = re.compile(
    r"Unit|Doc\w*|Discriminator|Tag|Examples|WithJsonSchema|FailFast|InstanceOf|SkipValidation"
    r"|SerializeAsAny|\w+Serializer|_OnErrorOmit"
    r"|title|description|examples|extra|extra_json_schema|union_mode|fail_fast"
    r"|coerce_numbers_to_str"
)
_META_SETTINGS = "gt ge lt le multiple_of pattern min_length max_length tz"
# Enough precision that no number which the reader accepts is rounded.
_EXACT = decimal.Context(prec=2 * MAX_DIGITS, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
# The JSON types that pydantic's strict mode accepts for each type of number.
_STRICT: dict[type | None, Any] = {
    int: lambda cls: cls is int,
    float: lambda cls: cls in NUMBERS,
}


class Constraint(NamedTuple):
    """`name` is the libraries' keyword, such as `gt`, or else the name of the marker's class."""

    name: str
    bound: Any = None

    @property
    def is_supported(self) -> bool:
        return self.name in _CHECKS

    @property
    def description(self) -> str:
        shown = getattr(self.bound, "pattern", None) or getattr(self.bound, "__name__", self.bound)
        return printable(_CHECKS[self.name][0].format(shown))

    def holds(self, value: Any) -> bool:
        try:
            return bool(_CHECKS[self.name][1](value, self.bound))
        # Such as a bound on a string, or a comparison of a naive time with an aware one.
        except (TypeError, ValueError, ArithmeticError, AttributeError):
            return False


def package_of(marker: object) -> str | None:
    """Return the name of the constraint library that a marker comes from, if any."""
    packages = (cls.__module__.partition(".")[0] for cls in type(marker).__mro__)
    return next((package for package in packages if package in _PACKAGES), None)


def constraints_in(markers: Iterable[Any]) -> tuple[Constraint, ...]:
    """Return the constraints that the markers state, including unsupported ones."""
    found = [constraint for marker in _flattened(markers) for constraint in _constraints_of(marker)]
    bounds = dict(found)
    if "max_digits" in bounds and "decimal_places" in bounds:
        found.append(Constraint("whole_digits", bounds["max_digits"] - bounds["decimal_places"]))
    return tuple(found)


def _flattened(markers: Iterable[Any]) -> Iterator[Any]:
    for marker in markers:
        if is_pydantic_field(marker):
            yield from _flattened(marker.metadata)
        elif getattr(marker, "__is_annotated_types_grouped_metadata__", False) is True:
            yield from _flattened(marker)
        elif package_of(marker):
            yield marker


def _constraints_of(marker: Any) -> Iterator[Constraint]:
    cls = next(k for k in type(marker).__mro__ if k.__module__.partition(".")[0] in _PACKAGES)
    if _IGNORED.fullmatch(cls.__name__):
        return
    if cls.__name__ == "Predicate":
        yield Constraint("predicate", marker.func)
    elif cls.__name__ == "Timezone":
        # A parsed time has an offset, and never a named zone.
        yield Constraint({None: "naive", ...: "aware"}.get(marker.tz, "Timezone"))
    elif (settings := _settings_of(marker, cls)) is None:
        yield Constraint(type(marker).__name__)
    else:
        for name, bound in settings.items():
            if bound is not None and not _IGNORED.fullmatch(name):
                yield from _constraints_of_setting(name, bound)


def _settings_of(marker: Any, cls: type) -> dict[str, Any] | None:
    """Return a marker's keywords, or None if it runs code, as a validator does."""
    if cls.__name__ == "Meta":
        return {name: getattr(marker, name) for name in _META_SETTINGS.split()}
    if hasattr(marker, "__get_pydantic_core_schema__") and cls.__name__ != "UuidVersion":
        return None
    if dataclasses.is_dataclass(marker):
        return {field.name: getattr(marker, field.name) for field in dataclasses.fields(marker)}
    return getattr(marker, "__dict__", None)


def _constraints_of_setting(name: str, bound: Any) -> Iterator[Constraint]:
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


def _as_decimal(number: Any) -> Any:
    """A float means what it prints as, so that 0.3 is a multiple of 0.1."""
    return Decimal(float.__repr__(number)) if isinstance(number, float) else number


def _compare(relation: Callable[[Any, Any], Any], value: Any, bound: Any) -> Any:
    if isinstance(value, Decimal) or isinstance(bound, Decimal):
        value, bound = _as_decimal(value), _as_decimal(bound)
    return relation(value, bound)


def _is_multiple(value: Any, step: Any) -> bool:
    if isinstance(value, float | Decimal) or isinstance(step, float | Decimal):
        return not _EXACT.remainder(_as_decimal(value), _as_decimal(step))
    return not operator.mod(value, step)


def _count_digits(number: Any) -> tuple[int, int]:
    """Count the digits before and after the point, without the zeros at either end."""
    _, digits, exponent = _EXACT.normalize(_as_decimal(number)).as_tuple()
    return max(len(digits) + int(exponent), 0) if number else 0, max(-int(exponent), 0)


_CHECKS: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "gt": ("greater than {}", partial(_compare, operator.gt)),
    "ge": ("at least {}", partial(_compare, operator.ge)),
    "lt": ("less than {}", partial(_compare, operator.lt)),
    "le": ("at most {}", partial(_compare, operator.le)),
    "multiple_of": ("a multiple of {}", _is_multiple),
    "finite": ("finite", lambda value, _: _EXACT.is_finite(_as_decimal(value))),
    "max_digits": (
        "at most {} digits long",
        lambda value, limit: sum(_count_digits(value)) <= limit,
    ),
    "whole_digits": (
        "at most {} digits long before the point",
        lambda value, limit: _count_digits(value)[0] <= limit,
    ),
    "decimal_places": (
        "at most {} digits long after the point",
        lambda value, limit: _count_digits(value)[1] <= limit,
    ),
    "min_length": ("of length {} or more", lambda value, limit: len(value) >= limit),
    "max_length": ("of length {} or less", lambda value, limit: len(value) <= limit),
    "pattern": ("a match for {}", lambda value, pattern: pattern.search(value)),
    "ascii_only": ("ASCII", lambda value, _: value.isascii()),
    "aware": ("given with an offset", lambda value, _: value.utcoffset() is not None),
    "naive": ("given without an offset", lambda value, _: value.utcoffset() is None),
    "uuid_version": ("of version {}", lambda value, version: value.version == version),
    "predicate": ("accepted by {}", lambda value, test: test(value)),
    # This restricts the JSON type and not the value, so `constrain` applies it.
    "strict": ("written as such", lambda value, _: True),
}


def constraints_to_enforce(
    markers: Sequence[Any], owner: object, rules: ConversionRules
) -> tuple[Constraint, ...]:
    """Return the constraints to check on a member of `owner`, or raise TypeError."""
    if rules.lenient:
        return ()
    found = constraints_in(markers)
    unsupported = [each.name for each in found if not each.is_supported]
    if "__pydantic_fields__" in getattr(owner, "__dict__", ()) and (rules.reading or unsupported):
        # A pydantic dataclass checks the others in its constructor, perhaps on a changed value.
        return constraints_in(marker for marker in markers if package_of(marker) == "msgspec")
    if unsupported:
        raise TypeError(
            f"the constraint {unsupported[0]} cannot be enforced; "
            "check it in a Converter or in __post_init__"
        )
    return found


def constrain(
    spec: TypeSpec, constraints: tuple[Constraint, ...], rules: ConversionRules
) -> TypeSpec:
    """Return a spec that takes only those values of `spec` for which the constraints hold."""
    accepts, on_value = spec.accepts, [each for each in constraints if each.name != "strict"]
    if len(on_value) < len(constraints) and rules.reading and isinstance(spec, LeafSpec):
        accepts = _STRICT.get(spec.fast_type, accepts)
    if not on_value and accepts is spec.accepts:
        return spec
    label = (
        f"{spec.label} that is {' and '.join(each.description for each in on_value or constraints)}"
    )

    def checked(value: Any) -> Any:
        for each in on_value:
            if not each.holds(value):
                raise ValueError(f"it is not {each.description}")
        return value

    if not isinstance(spec, LeafSpec):
        length_checks = tuple(each.holds for each in on_value if each.name.endswith("_length"))
        return ConstrainedSpec(label, accepts, spec, checked, rules, length_checks)

    def convert(value: Any, at: Trail) -> Any:
        return (
            checked(spec.function(value, at))
            if rules.reading
            else spec.function(checked(value), at)
        )

    # Without a `fast_type` or a `text_class`, no fast path takes a value past the checks.
    return dataclasses.replace(
        spec,
        label=label,
        accepts=accepts,
        function=convert,
        fast_type=None,
        text_class=None,
        unconstrained=spec.unconstrained or spec,
    )
