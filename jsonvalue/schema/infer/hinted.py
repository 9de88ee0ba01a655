"""From a hint to the scalar types that it asks for, for sampled values or for a declared type."""

from __future__ import annotations

from dataclasses import replace

from jsonvalue.path import quote
from jsonvalue.schema.hints import NULL_WORDS, Hint
from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.flags import BOOL, NOT_OF_FORMAT, NUMBER, STRING
from jsonvalue.schema.infer.hint_checks import EMPTY_STRING, NOT_JSON, HintChecks, kinds_of
from jsonvalue.schema.model import AnyType, Embedded, Scalar, ScalarKind, Type
from jsonvalue.schema.queries import container_of, members_of, nullable, with_members
from jsonvalue.schema.scalars import (
    NUMBER_KINDS,
    TIME_UNITS,
    TRUNCATABLE_KINDS,
    kind_of_format,
)
from jsonvalue.schema.times import DURATION_SPELLINGS

_TEXT_KINDS: tuple[ScalarKind, ...] = ("str", "timedelta", *NOT_OF_FORMAT)
_NO_CHECKS = HintChecks(())


def hinted_type(hint: Hint, declared: Type) -> Type:
    """Return a declared type, such as a JSON Schema's, as a hint for its own path changes it.

    Hints about structure, such as "map", are left to the caller.
    """
    members = {_kinds_of(member): member for member in members_of(declared)}
    is_any, seen = members.pop(0, None), sum(members)
    if "embedded" in hint.words:
        check_embedded(hint, seen)
        members = {STRING: Embedded(AnyType())}
    elif "json" in hint.words:
        members = {}
    else:
        for kinds, member in members.items():
            if (
                isinstance(member, Scalar)
                and member.kind in TRUNCATABLE_KINDS
                and not hint.is_scalar
            ):
                members[kinds] = replace(member, truncate=member.truncate or hint.truncates)
                hint = replace(hint, words=hint.words - {"truncate"})
        # Where any value is allowed, a number may as well be in a string.
        could_be = seen | (STRING | NUMBER if is_any and hint.is_scalar else 0)
        members |= hinted_scalars(hint, could_be, _NO_CHECKS)
    return with_null(hint, with_members(declared, [members[kinds] for kinds in sorted(members)]))


def with_null(hint: Hint | None, type_: Type) -> Type:
    """Let a type be null too, if the hint says so."""
    if hint and (hint.words & NULL_WORDS or (hint.choices and hint.choices.has_null)):
        return nullable(type_, "empty_is_null" in hint.words)
    return type_


def _kinds_of(member: Type) -> int:
    if isinstance(member, Scalar):
        return kinds_of(member)
    return 0 if isinstance(member, AnyType) else flags.OF_TYPE[container_of(member)]


def check_embedded(hint: Hint, seen: int) -> None:
    """Raise unless every value is a string of JSON, or null."""
    if others := seen & flags.ANY_KIND & ~STRING:
        advice = hint.elements_advice if seen & flags.ARRAY else None
        found = flags.describe_kinds(others)
        raise hint.conflict(f"it is for strings, and the sample has {found}", advice)
    if seen & NOT_JSON:
        raise hint.conflict("some string is not JSON")
    if seen & EMPTY_STRING and "empty_is_null" not in hint.words:
        raise hint.conflict("some string is empty", 'add the hint "empty_is_null"')


def hinted_scalars(hint: Hint, seen: int, checks: HintChecks) -> dict[int, Scalar]:
    """Return the hinted type for each kind of scalar, or raise if a value contradicts the hint.

    `seen` are the flags from `HintChecks.seen_under`.
    """
    words = hint.words
    number = next((word for word in NUMBER_KINDS if word in words), None)
    text = next((word for word in _TEXT_KINDS if word in words), None)
    unit = next((word for word in TIME_UNITS if word in words), None)
    if "dotnet_date" in words or (hint.truncates and not (text or unit or hint.date_format)):
        is_time = seen & flags.NOT_DATETIME and not seen & flags.NOT_TIME
        text = "time" if is_time and "dotnet_date" not in words else "datetime"
    found = _hinted_choices(hint, seen, checks)
    if "bool" in words:
        found[BOOL] = Scalar("bool")
    if unit:
        found |= _hinted_count(hint, unit, seen, checks, not (text or hint.date_format))
        if text == TIME_UNITS[unit].kind and not seen & STRING:
            text = None
    if hint.date_format:
        found[STRING] = _hinted_format(hint, hint.date_format, text, seen, checks)
    elif text:
        found[STRING] = _hinted_text(hint, text, seen, checks)
    if number:
        found |= _hinted_number(hint, number, seen, checks, STRING not in found)
    # A `str` hint on other kinds makes a union. Any other hint that fits no value is an error.
    if found and seen & flags.ANY_KIND and not seen & sum(found) and "str" not in words:
        stem = "duration" if text == "timedelta" else "epoch"
        advice = f'for numbers, use "{stem}_s" or "{stem}_ms"' if text and seen & NUMBER else None
        if seen & flags.ARRAY:
            advice = hint.elements_advice
        raise hint.conflict(f"the sample has {flags.describe_kinds(seen)}", advice)
    return {
        kinds: replace(scalar, truncate=hint.truncates and scalar.kind in TRUNCATABLE_KINDS)
        for kinds, scalar in found.items()
    }


def _hinted_choices(hint: Hint, seen: int, checks: HintChecks) -> dict[int, Scalar]:
    if hint.choices is None:
        return {}
    found = {kinds_of(scalar): scalar for scalar in hint.choices.scalars}
    has_others = checks is not _NO_CHECKS and seen & flags.ANY_KIND & ~sum(found)
    if has_others or any(checks.failed(scalar, kinds, seen) for kinds, scalar in found.items()):
        advice = hint.elements_advice if seen & flags.ARRAY else None
        raise hint.conflict(f"some value is not in {hint.choices}", advice)
    return found


def _hinted_count(
    hint: Hint, unit: str, seen: int, checks: HintChecks, takes_strings: bool
) -> dict[int, Scalar]:
    kind, found = TIME_UNITS[unit].kind, {}
    if checks.failed(unit, NUMBER, seen):
        advice = None if hint.truncates else 'check the unit, or add "truncate" for finer times'
        raise hint.conflict(f"some number is not a time in whole microseconds as {unit}", advice)
    if takes_strings and seen & STRING:
        if checks.failed(unit, STRING, seen):
            reason = f"some string is not a time in whole microseconds as {unit}"
            raise hint.conflict(reason, f"to read other strings as a {kind}, add that hint")
        found[STRING] = Scalar(kind, f"quoted_{unit}")
    if seen & NUMBER or not found:
        found[NUMBER] = Scalar(kind, unit)
    return found


def _hinted_format(
    hint: Hint, date_format: str, kind: ScalarKind | None, seen: int, checks: HintChecks
) -> Scalar:
    if checks.failed(date_format, STRING, seen):
        raise hint.conflict(f"some string is not of the form {quote(date_format)}")
    if kind not in (None, "datetime", kind_of_format(date_format)):
        raise hint.conflict(f"a {kind} cannot hold all of {quote(date_format)}", "use datetime")
    return Scalar(kind or kind_of_format(date_format), date_format)


def _hinted_text(hint: Hint, kind: ScalarKind, seen: int, checks: HintChecks) -> Scalar:
    def all_are(name: str) -> bool:
        return (
            checks is not _NO_CHECKS
            and bool(seen & STRING)
            and not checks.failed(name, STRING, seen)
        )

    is_other = seen & NOT_OF_FORMAT.get(kind, 0)
    if kind == "datetime" and (is_other or "dotnet_date" in hint.words):
        may_be_dotnet = bool(hint.words & {"datetime", "dotnet_date"})
        if may_be_dotnet and not checks.failed("dotnet_date", STRING, seen):
            return Scalar(kind, "dotnet_offset" if all_are("dotnet_offset") else "dotnet_date")
        is_other = True
    if checks.failed(kind, STRING, seen) if kind in ("time", "timedelta") else is_other:
        reason = f"some string is not a {kind} that Python holds exactly"
        raise hint.conflict(reason, _text_advice(kind))
    if kind == "timedelta":
        return Scalar(kind, next(filter(all_are, DURATION_SPELLINGS), None))
    return flags.format_scalar(kind, 0 if is_other else seen)


def _text_advice(kind: ScalarKind) -> str | None:
    cause = (
        "years and months have no fixed length"
        if kind == "timedelta"
        else 'give its format, such as "%d/%m/%Y"'
    )
    if kind in TRUNCATABLE_KINDS:
        return f'{cause}; add "truncate" for digits past the microsecond'
    return None if kind == "uuid" else cause


def _hinted_number(
    hint: Hint, kind: ScalarKind, seen: int, checks: HintChecks, takes_strings: bool
) -> dict[int, Scalar]:
    found = {}
    if checks.failed(kind, NUMBER, seen):
        raise hint.conflict("some number is not whole", "use float or Decimal")
    if kind == "float" and seen & flags.PAST_FLOAT:
        raise hint.conflict("some number is out of a float's range", "use Decimal")
    if takes_strings and seen & STRING:
        if checks.failed(kind, STRING, seen):
            name = "an int" if kind == "int" else f"a {kind}"
            raise hint.conflict(f"some string does not spell {name}")
        found[STRING] = Scalar(kind, "quoted")
    if seen & NUMBER or not found:
        found[NUMBER] = Scalar(kind)
    return found
