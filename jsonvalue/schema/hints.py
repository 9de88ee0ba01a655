"""Hints: what the user says about a path, in place of a guess."""

from __future__ import annotations

import types
import typing
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from jsonvalue.errors import JsonError
from jsonvalue.path import WILDCARD, JsonPath, Step, format_path, parse_path, quote
from jsonvalue.schema.scalars import EPOCHS, NUMBER_KINDS, SCALARS, is_date_format
from jsonvalue.value.nodes import Json

Hints: TypeAlias = Mapping[JsonPath, Any] | Mapping[str, Any]


# Each accepted spelling of a hint, in lower case, and the word that `Hint.words` has for it.
_WORDS = {word: word for word in (*SCALARS, *EPOCHS, "json", "optional", "map", "record")} | {
    "array": "array",
    "tuple": "tuple",
    "list": "array",
    "dict": "map",
    "sequence": "array",
    "mapping": "map",
    "jsonvalue": "json",
    "any": "json",
    "nonetype": "optional",
    "none": "optional",
}
# A class counts as a hint only if it comes from one of these packages.
_HOMES = {"collections", "typing", "jsonvalue", *(spec.module for spec in SCALARS.values())}
_CHOICES = (
    "a hint is str, int, float, bool, Decimal, date, datetime, time, UUID, JsonValue, map, record, "
    "array, tuple, optional, tag:KEY, epoch_s, epoch_ms, or a date format such as %d/%m/%Y"
)


@dataclass(frozen=True)
class Hint:
    """All that is said of one path. `words` are lower-case type names and the fixed words."""

    steps: tuple[Step, ...]
    words: frozenset[str]
    tag: str | None = None
    date_format: str | None = None

    @property
    def path(self) -> str:
        return format_path(self.steps)

    @property
    def for_elements(self) -> str:
        return f"write {format_path((*self.steps, WILDCARD))} for their elements"

    def misfit(self, reason: str, advice: str | None = None) -> JsonError:
        return JsonError(f"a hint does not fit the sample: {reason}", self.path, hint=advice)


def parse_hints(hints: Hints | None) -> tuple[Hint, ...]:
    """Check hints, and gather those that spell the same path."""
    if hints is None:
        return ()
    if not isinstance(hints, Mapping):
        raise TypeError(f"hints must map paths to types, not {hints!r}")
    gathered: dict[tuple[Step, ...], set[str]] = {}
    for path, given in hints.items():
        for steps, text in _texts(parse_path(path), given):
            gathered.setdefault(steps, set()).add(text)
    parsed = [combine(steps, texts) for steps, texts in gathered.items()]
    return tuple(sorted(parsed, key=lambda hint: hint.path))


def _texts(steps: tuple[Step, ...], given: object) -> Iterator[tuple[tuple[Step, ...], str]]:
    """Yield each thing that a hint says, with its path: `list[int]` speaks of the elements too."""
    origin, arguments = typing.get_origin(given), typing.get_args(given)
    if isinstance(given, str) and (given.startswith("tag:") or "%" in given):
        yield steps, given
    elif origin in (types.UnionType, typing.Union):
        # A union spreads Json out into its cases.
        others = [part for part in arguments if part not in typing.get_args(Json)]
        is_json = len(arguments) - len(others) == len(typing.get_args(Json))
        yield from _texts(steps, ["json", *others] if is_json else arguments)
    elif isinstance(given, str) and "|" in given:
        yield from _texts(steps, [part.strip() for part in given.split("|")])
    elif isinstance(given, list | tuple | set | frozenset) and given:
        for part in given:
            yield from _texts(steps, part)
    else:
        word = _word(steps, given)
        if word == "tuple" and arguments[-1:] == (...,):
            word, arguments = "array", arguments[:1]
        yield steps, word
        if word == "tuple":
            for position, argument in enumerate(arguments):
                yield from _texts((*steps, position), argument)
        elif arguments:
            yield from _texts((*steps, WILDCARD), arguments[-1])


def _word(steps: tuple[Step, ...], given: object) -> str:
    kind = types.NoneType if given is None else typing.get_origin(given) or given
    # By name, so that uuid is not imported for the sake of a comparison.
    known = isinstance(kind, type) and kind.__module__.partition(".")[0] in _HOMES
    name = kind.__name__ if isinstance(kind, type) and known else kind
    if not isinstance(name, str) or name.lower() not in _WORDS:
        shown = quote(given) if isinstance(given, str) else repr(given)
        raise JsonError(f"unknown hint {shown}", format_path(steps), hint=_CHOICES)
    return _WORDS[name.lower()]


def combine(steps: tuple[Step, ...], texts: Iterable[str]) -> Hint:
    """Make one hint of several, unless they contradict one another."""
    given = set(texts)
    tags = {text for text in given if text.startswith("tag:")}
    formats = {text for text in given - tags if "%" in text}
    words = given - tags - formats
    moments = words & {"date", "datetime", "time"}
    epochs = words & {*EPOCHS}
    rivals = [
        tags | (words & {"map"}),
        words & {"map", "record"},
        words & {"array", "tuple"},
        (words & {*NUMBER_KINDS}) | epochs,
        (words & {"str", "uuid"}) | formats,
        (words & {"str", "uuid"}) | moments,
        epochs | (moments - {"datetime"}) if epochs else set(),
        given - {"optional"} if "json" in words else set(),
    ]
    for rival in rivals:
        if len(rival) > 1:
            names = " and ".join(map(quote, sorted(rival)))
            raise JsonError(f"the hints {names} contradict each other", format_path(steps))
    date_format = formats.pop() if formats else None
    if date_format is not None and not is_date_format(date_format):
        reason = f"{quote(date_format)} is not a date format"
        raise JsonError(reason, format_path(steps), hint="use the directives of strptime")
    tag = tags.pop().removeprefix("tag:") if tags else None
    return Hint(steps, frozenset(words), tag, date_format)


def joined(hints: Iterable[Hint]) -> Hint | None:
    """Combine the hints whose paths lead to one place."""
    found = sorted(hints, key=lambda hint: hint.path)
    if len(found) < 2:
        return found[0] if found else None
    texts = [word for hint in found for word in hint.words]
    texts += [f"tag:{hint.tag}" for hint in found if hint.tag is not None]
    texts += [hint.date_format for hint in found if hint.date_format]
    return combine(found[0].steps, texts)
