"""Hints: the types that the user gives for paths, which override inference."""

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
_HINT_PACKAGES = {"collections", "typing", "jsonvalue", *(spec.module for spec in SCALARS.values())}
_ALL_HINTS_ADVICE = (
    "a hint is str, int, float, bool, Decimal, date, datetime, time, UUID, JsonValue, map, record, "
    "array, tuple, optional, tag:KEY, epoch_s, epoch_ms, or a date format such as %d/%m/%Y"
)


@dataclass(frozen=True)
class Hint:
    """All the hints for one path. `words` has type names and keywords, such as "int" or "map"."""

    steps: tuple[Step, ...]
    words: frozenset[str]
    tag: str | None = None
    date_format: str | None = None

    @property
    def path(self) -> str:
        return format_path(self.steps)

    @property
    def elements_advice(self) -> str:
        return f"write {format_path((*self.steps, WILDCARD))} for their elements"

    def conflict(self, reason: str, advice: str | None = None) -> JsonError:
        """Return the error for a sample that contradicts this hint."""
        return JsonError(f"a hint does not fit the sample: {reason}", self.path, hint=advice)


def parse_hints(hints: Hints | None) -> tuple[Hint, ...]:
    """Check the user's hints, and merge those for the same path."""
    if hints is None:
        return ()
    if not isinstance(hints, Mapping):
        raise TypeError(f"hints must map paths to types, not {hints!r}")
    by_path: dict[tuple[Step, ...], set[str]] = {}
    for path, given in hints.items():
        for steps, text in _flatten(parse_path(path), given):
            by_path.setdefault(steps, set()).add(text)
    parsed = [_build_hint(steps, texts) for steps, texts in by_path.items()]
    return tuple(sorted(parsed, key=lambda hint: hint.path))


def _flatten(steps: tuple[Step, ...], given: object) -> Iterator[tuple[tuple[Step, ...], str]]:
    """Yield a hint as (path, text) pairs: `list[int]` is "array" here, and "int" inside."""
    origin, arguments = typing.get_origin(given), typing.get_args(given)
    if isinstance(given, str) and (given.startswith("tag:") or "%" in given):
        yield steps, given
    elif origin in (types.UnionType, typing.Union):
        # `Json | None` is flattened into the six node classes and None, so find `Json` again.
        others = [part for part in arguments if part not in typing.get_args(Json)]
        is_json = len(arguments) - len(others) == len(typing.get_args(Json))
        yield from _flatten(steps, ["json", *others] if is_json else arguments)
    elif isinstance(given, str) and "|" in given:
        yield from _flatten(steps, [part.strip() for part in given.split("|")])
    elif isinstance(given, list | tuple | set | frozenset) and given:
        for part in given:
            yield from _flatten(steps, part)
    else:
        word = _word_for(steps, given)
        if word == "tuple" and arguments[-1:] == (...,):
            word, arguments = "array", arguments[:1]
        yield steps, word
        if word == "tuple":
            for position, argument in enumerate(arguments):
                yield from _flatten((*steps, position), argument)
        elif arguments:
            yield from _flatten((*steps, WILDCARD), arguments[-1])


def _word_for(steps: tuple[Step, ...], given: object) -> str:
    kind = types.NoneType if given is None else typing.get_origin(given) or given
    # Compare by name, to avoid importing uuid.
    known = isinstance(kind, type) and kind.__module__.partition(".")[0] in _HINT_PACKAGES
    name = kind.__name__ if isinstance(kind, type) and known else kind
    if not isinstance(name, str) or name.lower() not in _WORDS:
        shown = quote(given) if isinstance(given, str) else repr(given)
        raise JsonError(f"unknown hint {shown}", format_path(steps), hint=_ALL_HINTS_ADVICE)
    return _WORDS[name.lower()]


def _build_hint(steps: tuple[Step, ...], texts: Iterable[str]) -> Hint:
    """Make one `Hint` of the texts for a path, or raise if they contradict each other."""
    given = set(texts)
    tags = {text for text in given if text.startswith("tag:")}
    formats = {text for text in given - tags if "%" in text}
    words = given - tags - formats
    temporal = words & {"date", "datetime", "time"}
    epochs = words & {*EPOCHS}
    exclusive_sets = [
        tags | (words & {"map"}),
        words & {"map", "record"},
        words & {"array", "tuple"},
        (words & {*NUMBER_KINDS}) | epochs,
        (words & {"str", "uuid"}) | formats,
        (words & {"str", "uuid"}) | temporal,
        epochs | (temporal - {"datetime"}) if epochs else set(),
        given - {"optional"} if "json" in words else set(),
    ]
    for exclusive in exclusive_sets:
        if len(exclusive) > 1:
            names = " and ".join(map(quote, sorted(exclusive)))
            raise JsonError(f"the hints {names} contradict each other", format_path(steps))
    date_format = formats.pop() if formats else None
    if date_format is not None and not is_date_format(date_format):
        reason = f"{quote(date_format)} is not a date format"
        raise JsonError(reason, format_path(steps), hint="use the directives of strptime")
    tag = tags.pop().removeprefix("tag:") if tags else None
    return Hint(steps, frozenset(words), tag, date_format)


def merge_hints(hints: Iterable[Hint]) -> Hint | None:
    """Merge hints whose different paths, such as `$.a` and `$[*]`, reach the same values."""
    found = sorted(hints, key=lambda hint: hint.path)
    if len(found) < 2:
        return found[0] if found else None
    texts = [word for hint in found for word in hint.words]
    texts += [f"tag:{hint.tag}" for hint in found if hint.tag is not None]
    texts += [hint.date_format for hint in found if hint.date_format]
    return _build_hint(found[0].steps, texts)
