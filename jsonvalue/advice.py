"""Messages that name options, so that each caller sees them in its own spelling.

Python callers see `max_depth=5`, and users of the command see `--max-depth 5`.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self


class Option(NamedTuple):
    """A keyword argument. Its value is None to show only the name, and `...` for "some value"."""

    name: str
    value: object = None
    # What it applies to, where a command has two options of one name: "schema" for a schema's `at`.
    scope: str = ""

    def as_keyword(self) -> str:
        return self.name if self.value is None else f"{self.name}={_literal(self.value)}"


class Advice(str):
    """Text and options, in order. As a `str` it is worded for Python."""

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> Self:
        advice = super().__new__(cls, "".join(worded(part, Option.as_keyword) for part in parts))
        advice.parts = parts
        return advice

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.parts


class Suggestion(Advice):
    """A note that only suggests something, where the others say what was changed or skipped."""


class SettingsError(ValueError):
    """Settings that do not go together. The command reports it as a usage error."""


def joined(texts: Iterable[str]) -> Advice:
    """Join messages with semicolons. `str.join` would lose their options."""
    return Advice(*[part for text in texts for part in ("; ", text)][1:])


def worded(part: str | Option, spell: Callable[[Option], str]) -> str:
    """Return a message with its options spelled by `spell`. Plain text stays as it is."""
    if isinstance(part, Option):
        return spell(part)
    if isinstance(part, Advice):
        return "".join(worded(inner, spell) for inner in part.parts)
    return part


def _literal(value: object) -> str:
    if isinstance(value, str):
        text = json.dumps(value, ensure_ascii=False)
        return repr(value) if '"' in value else text
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, type):
        return value.__name__
    return "..." if value is ... else repr(value)
