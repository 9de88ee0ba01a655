"""Paths: a subset of JSONPath (RFC 9535) and JSON Pointers, parsed to steps and printed back."""

from __future__ import annotations

import enum
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any, Final, TypeAlias

from jsonvalue.errors import JsonError


class Wildcard(enum.Enum):
    ALL = "*"


WILDCARD: Final = Wildcard.ALL

Key: TypeAlias = str | int
Step: TypeAlias = Key | Wildcard
JsonPath: TypeAlias = str | tuple[Key, ...]

# A value's path as a linked list: None at the root, else (the parent's trail, key). Extending it
# costs one small tuple, and it is turned into text only for an error.
Trail: TypeAlias = tuple[Any, Key] | None

_STEP = re.compile(
    r"""\.(?P<name>[^\s.\[\]*"'?()]+)
      | (?P<all>\.\*|\.?\[\s*\*\s*\])
      | \.?\[\s*(?: (?P<index>0|-?[1-9][0-9]{0,17})
                  | "(?P<double>(?:[^"\\]|\\.)*+)"
                  | '(?P<single>(?:[^'\\]|\\.)*+)' )\s*\]""",
    re.VERBOSE | re.DOTALL,
)
_SINGLE_TO_DOUBLE = {"\\'": "'", '"': '\\"'}


class PointerKey(str):
    """A step of a JSON Pointer such as `#/a/0`. It is a key, unless the data says otherwise.

    In an array, digits are an index. And the data may have a key that is spelled like the whole
    pointer, which then wins: see `settle_pointer`.
    """

    # The text of the pointer that this is a step of.
    pointer: str

    def step_in(self, is_array: bool) -> Key:
        return int(self) if is_array and is_index(self) else str(self)


def is_pointer(path: object) -> bool:
    return isinstance(path, str) and path.startswith("#/")


@lru_cache(maxsize=512)
def is_query(path: str) -> bool:
    """Say whether text is more than a list of steps, as a filter or a slice is."""
    try:
        parse_path(path)
    except JsonError:
        return not path.startswith("/")
    return False


def literal_key(steps: tuple[Step, ...]) -> str | None:
    """Return the key of the root which, if it exists, means that these steps are no pointer."""
    if not steps or type(steps[0]) is not PointerKey:
        return None
    return str(_literal_steps(steps[0].pointer)[0])


def settle_pointer(steps: tuple[Step, ...], root_has: Callable[[str], object]) -> tuple[Step, ...]:
    """Read a pointer's text as an ordinary path, if the root has its `literal_key`."""
    first = steps[0] if steps else None
    if type(first) is not PointerKey:
        return steps
    literal = _literal_steps(first.pointer)
    return (
        (*literal, *steps[len(_parse_pointer(first.pointer)) :])
        if root_has(str(literal[0]))
        else steps
    )


def selects(path: tuple[Step, ...], steps: tuple[Step, ...]) -> bool:
    """Say whether a path, which may have wildcards, leads to the place that `steps` name."""
    path = settle_pointer(path, lambda key: steps[:1] == (key,))
    return len(path) == len(steps) and all(
        wanted is WILDCARD or wanted == step for wanted, step in zip(path, steps, strict=True)
    )


def _literal_steps(pointer: str) -> tuple[Step, ...]:
    with suppress(JsonError):
        return _parse_text(pointer)
    return (pointer,)


@lru_cache(maxsize=512)
def _parse_pointer(pointer: str) -> tuple[PointerKey, ...]:
    from urllib.parse import unquote

    steps = tuple(map(PointerKey, pointer_keys(unquote(pointer))))
    for step in steps:
        step.pointer = pointer
    return steps


def parse_path(path: JsonPath) -> tuple[Step, ...]:
    """Return the steps of a path given as text or as a tuple of keys and indexes."""
    if isinstance(path, str):
        return _parse_pointer(path) if is_pointer(path) else _parse_text(path)
    if isinstance(path, tuple) and all(
        isinstance(step, str | int | Wildcard) and not isinstance(step, bool) for step in path
    ):
        return path
    raise TypeError(f"a path is a string or a tuple of keys and indexes, not {path!r}")


@lru_cache(maxsize=512)
def _parse_text(path: str) -> tuple[Step, ...]:
    text = path.removeprefix("$") if path.startswith(("$", ".", "[")) else "." + path
    steps: list[Step] = []
    at = 0
    while at < len(text):
        match = _STEP.match(text, at)
        step = _read_step(match) if match else None
        if match is None or step is None:
            column = max(at + len(path) - len(text), 0) + 1
            syntax = 'a path here is made of .name, ["any key"], [3] and [*]'
            raise JsonError(
                f"cannot read the path {quote(path)} from character {column}",
                format_path(steps),
                hint=pointer_hint(path) or syntax,
            )
        steps.append(step)
        at = match.end()
    return tuple(steps)


def _read_step(match: re.Match[str]) -> Step | None:
    if match["name"]:
        return match["name"]
    if match["all"]:
        return WILDCARD
    if match["index"]:
        return int(match["index"])
    body = match["double"]
    if body is None:
        body = re.sub(r'\\.|"', lambda m: _SINGLE_TO_DOUBLE.get(m[0], m[0]), match["single"])
    try:
        return str(json.loads(f'"{body}"', strict=False))
    except ValueError:
        return None


def pointer_keys(text: str) -> list[str]:
    """Split text at its slashes, as a JSON Pointer (RFC 6901) is."""
    parts = re.sub("^#?/", "", text).split("/")
    return [part.replace("~1", "/").replace("~0", "~") for part in parts]


def pointer_hint(step: Step, meant: Iterable[Step] | None = None) -> str | None:
    """For a key that looks like a JSON Pointer without its `#`, return a hint with both readings.

    `meant` gives the pointer's steps, if the caller has worked them out.
    """
    if meant is None:
        if not (isinstance(step, str) and step.startswith("/")) or type(step) is PointerKey:
            return None
        meant = [
            WILDCARD if key == "*" else int(key) if is_index(key) else key
            for key in pointer_keys(step)
        ]
    return (
        f"a slash does not separate keys: write {format_path(meant)} to follow them, "
        f"or {format_path([step])} for one key of that name"
    )


def is_index(text: str) -> bool:
    return re.fullmatch("0|[1-9][0-9]{0,17}", text) is not None


def format_path(steps: Iterable[Step]) -> str:
    """Print steps so that `parse_path` reads them back."""
    return "$" + "".join(map(_format_step, steps))


def _format_step(step: Step) -> str:
    if step is WILDCARD:
        return "[*]"
    if isinstance(step, int):
        return f"[{step}]"
    return f".{step}" if step.isidentifier() and step.isprintable() else f"[{quote(step)}]"


def trail_keys(trail: Trail) -> list[Key]:
    """Return the keys of a trail, from the root down."""
    keys: list[Key] = []
    while trail is not None:
        trail, key = trail
        keys.append(key)
    return keys[::-1]


def format_trail(trail: Trail) -> str:
    return format_path(trail_keys(trail))


def quote(text: str, limit: int | None = None) -> str:
    """Quote a user's text as a JSON string, escaping whatever a terminal could act on."""
    if limit is not None and len(text) > limit:
        return quote(text[:limit]) + "..."
    return printable(json.dumps(text, ensure_ascii=False))


def printable(text: str) -> str:
    """Escape control characters, and the like, as JSON does."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
