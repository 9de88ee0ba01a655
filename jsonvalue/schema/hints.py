"""Hints: the types that the user gives for paths, which override inference."""

from __future__ import annotations

import re
import types
import typing
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from jsonvalue.errors import JsonError
from jsonvalue.path import WILDCARD, JsonPath, Step, quote, settle_pointer
from jsonvalue.schema.choices import Choices, choices_in
from jsonvalue.schema.hint_paths import AnyDepth, format_hint_path, parse_hint_path
from jsonvalue.schema.naming import is_class_name
from jsonvalue.schema.scalars import NUMBER_KINDS, SCALARS, TIME_UNITS, is_date_format
from jsonvalue.value.nodes import Json

Hints: TypeAlias = Mapping[JsonPath, Any] | Mapping[str, Any]


# The words that choose a scalar type.
SCALAR_WORDS = frozenset((*SCALARS, *TIME_UNITS, "dotnet_date"))
NULL_WORDS = frozenset(("optional", "empty_is_null"))
# The words for the string itself, where the others are for the JSON that it holds.
_OUTER_WORDS = NULL_WORDS | {"embedded"}
_KEYWORDS = (*_OUTER_WORDS, "truncate", "open", "json", "map", "record")
# Each accepted spelling of a hint, in lower case, and the word that `Hint.words` has for it.
_WORDS = {word: word for word in (*SCALAR_WORDS, *_KEYWORDS)} | {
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
    "a hint is str, int, float, bool, Decimal, date, datetime, time, timedelta, UUID, JsonValue, "
    "map, record, array, tuple, optional, tag:KEY, class:NAME, epoch_s, epoch_ms, epoch_us, "
    "epoch_ns, duration_s, duration_ms, dotnet_date, truncate, empty_is_null, embedded, "
    "Literal[...], enum:MODULE:CLASS, open, or a date format such as %d/%m/%Y"
)
# One hint of several that are joined by bars. A bar in a Literal's string does not count.
_ALTERNATIVE = re.compile(r"""\s*Literal\[(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^\]"'])*\]\s*|[^|]+""")


@dataclass(frozen=True)
class Hint:
    """All the hints for one path. `words` has type names and keywords, such as "int" or "map"."""

    steps: tuple[Step, ...]
    words: frozenset[str]
    tag: str | None = None
    date_format: str | None = None
    choices: Choices | None = None
    class_name: str | None = None
    # Whether it is no error if its path matches nothing, as on a day whose data lacks a column.
    may_be_absent: bool = False

    @property
    def is_for_class(self) -> bool:
        """Whether it names a class or its tag. On an array, that is for the elements."""
        return self.tag is not None or self.class_name is not None

    @property
    def is_scalar(self) -> bool:
        """Whether it chooses a scalar type."""
        return bool(self.words & SCALAR_WORDS or self.date_format or self.choices)

    @property
    def truncates(self) -> bool:
        return "truncate" in self.words

    @property
    def outer(self) -> Hint:
        """The part of an "embedded" hint that is for the string."""
        return Hint(self.steps, self.words & _OUTER_WORDS)

    @property
    def inner(self) -> Hint:
        """The part of an "embedded" hint that is for the JSON in the string."""
        return replace(self, words=self.words - _OUTER_WORDS)

    @property
    def texts(self) -> list[str | Choices]:
        """Each of the hints that this one was merged from."""
        others = [None if self.tag is None else f"tag:{self.tag}", self.date_format, self.choices]
        others.append(self.class_name and f"class:{self.class_name}")
        return [*sorted(self.words), *filter(None, others)]

    @property
    def path(self) -> str:
        return format_hint_path(self.steps)

    @property
    def elements_advice(self) -> str:
        return f"write {format_hint_path((*self.steps, WILDCARD))} for their elements"

    def below(self, step: Step) -> Iterator[Hint]:
        """Yield what is left of this hint for the value under a key, an index or `[*]`."""
        steps = settle_pointer(self.steps, lambda key: key == step)
        if steps and type(steps[0]) is AnyDepth:
            yield self
            steps = (str(steps[0]), *steps[1:])
        if steps and steps[0] in (WILDCARD, step):
            yield replace(self, steps=steps[1:])

    def selects(self, steps: Iterable[Step]) -> bool:
        """Say whether this hint is for the value at a path."""
        hints = {self}
        for step in steps:
            hints = {rest for hint in hints for rest in hint.below(step)}
        return any(not hint.steps for hint in hints)

    def conflict(self, reason: str, advice: str | None = None) -> JsonError:
        """Return the error for a sample that contradicts this hint."""
        return JsonError(f"a hint does not fit the sample: {reason}", self.path, hint=advice)


def parse_hints(hints: Hints | None) -> tuple[Hint, ...]:
    """Check the user's hints, and merge those for the same path."""
    if hints is None:
        return ()
    if not isinstance(hints, Mapping):
        raise TypeError(f"hints must map paths to types, not {hints!r}")
    by_path: dict[tuple[Step, ...], set[str | Choices]] = {}
    for path, given in hints.items():
        for steps, text in _flatten(parse_hint_path(path), given):
            by_path.setdefault(steps, set()).add(text)
    parsed = [_build_hint(steps, texts) for steps, texts in by_path.items()]
    return tuple(sorted(parsed, key=lambda hint: hint.path))


def _flatten(
    steps: tuple[Step, ...], given: object
) -> Iterator[tuple[tuple[Step, ...], str | Choices]]:
    """Yield a hint as (path, text) pairs: `list[int]` is "array" here, and "int" inside."""
    origin, arguments = typing.get_origin(given), typing.get_args(given)
    parts = [part.strip() for part in _ALTERNATIVE.findall(given)] if isinstance(given, str) else []
    has_literal = any(part.startswith("Literal[") for part in parts)
    if isinstance(given, str) and (given.startswith("tag:") or ("%" in given and not has_literal)):
        yield steps, given
    elif len(parts) > 1:
        yield from _flatten(steps, parts)
    elif isinstance(given, str) and given.startswith("class:"):
        if not is_class_name(name := given.removeprefix("class:")):
            advice = "start it with a capital, and avoid the names of Python's own types"
            raise JsonError(
                f"{quote(name)} cannot name a class", format_hint_path(steps), hint=advice
            )
        yield steps, given
    elif choices := _choices_for(steps, given):
        yield steps, choices
    elif origin in (types.UnionType, typing.Union):
        # `Json | None` is flattened into the six node classes and None, so find `Json` again.
        others = [part for part in arguments if part not in typing.get_args(Json)]
        is_json = len(arguments) - len(others) == len(typing.get_args(Json))
        yield from _flatten(steps, ["json", *others] if is_json else arguments)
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


def _choices_for(steps: tuple[Step, ...], given: object) -> Choices | None:
    try:
        return given if isinstance(given, Choices) else choices_in(given)
    except ValueError as error:
        raise JsonError(f"the hint is not usable: {error}", format_hint_path(steps)) from None


def _word_for(steps: tuple[Step, ...], given: object) -> str:
    kind = types.NoneType if given is None else typing.get_origin(given) or given
    # Compare by name, to avoid importing uuid.
    known = isinstance(kind, type) and kind.__module__.partition(".")[0] in _HINT_PACKAGES
    name = kind.__name__ if isinstance(kind, type) and known else kind
    if not isinstance(name, str) or name.lower() not in _WORDS:
        shown = quote(given) if isinstance(given, str) else repr(given)
        raise JsonError(f"unknown hint {shown}", format_hint_path(steps), hint=_ALL_HINTS_ADVICE)
    return _WORDS[name.lower()]


def _build_hint(steps: tuple[Step, ...], texts: Iterable[str | Choices]) -> Hint:
    """Make one `Hint` of the texts for a path, or raise if they contradict each other."""
    texts = set(texts)
    listed = {str(text): text for text in texts if isinstance(text, Choices)}
    given = {text for text in texts if isinstance(text, str)}
    tags = {text for text in given if text.startswith("tag:")}
    formats = {text for text in given - tags if "%" in text}
    classes = {text for text in given if text.startswith("class:")}
    words = given - tags - formats - classes
    temporal = words & {"date", "datetime", "time", "timedelta"}
    units = words & {*TIME_UNITS}
    dotnet, truncate = words & {"dotnet_date"}, words & {"truncate"}
    can_truncate = units or dotnet or formats or temporal - {"date"}
    exclusive_sets = [
        tags | (words & {"map"}),
        classes | (words & {"map"}),
        words & {"map", "record"},
        words & {"array", "tuple"},
        (words & {*NUMBER_KINDS}) | units,
        (words & {"str", "uuid", "timedelta"}) | formats | dotnet,
        (words & {"str", "uuid"}) | temporal,
        units | (temporal - {TIME_UNITS[unit].kind for unit in units}) if units else set(),
        dotnet | (temporal - {"datetime"}),
        truncate | (words & {"str", "uuid", "date"}) if truncate and not can_truncate else set(),
        (given - _OUTER_WORDS) | {*listed} if "json" in words or listed else set(),
    ]
    for exclusive in exclusive_sets:
        if len(exclusive) > 1:
            names = " and ".join(map(quote, sorted(exclusive)))
            raise JsonError(f"the hints {names} contradict each other", format_hint_path(steps))
    date_format = formats.pop() if formats else None
    if date_format is not None and not is_date_format(date_format):
        reason = f"{quote(date_format)} is not a date format"
        raise JsonError(reason, format_hint_path(steps), hint="use the directives of strptime")
    tag = tags.pop().removeprefix("tag:") if tags else None
    class_name = classes.pop().removeprefix("class:") if classes else None
    choices = next(iter(listed.values()), None)
    return Hint(steps, frozenset(words), tag, date_format, choices, class_name)


def merge_hints(hints: Iterable[Hint]) -> Hint | None:
    """Merge hints whose different paths, such as `$.a` and `$[*]`, reach the same values."""
    found = sorted(hints, key=lambda hint: hint.path)
    if len(found) < 2:
        return found[0] if found else None
    return _build_hint(found[0].steps, [text for hint in found for text in hint.texts])
