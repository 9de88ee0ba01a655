"""The paths of hints: ordinary paths, in which `..name` also stands for that key at any depth."""

from __future__ import annotations

import re
from collections.abc import Iterable

from jsonvalue.errors import JsonError
from jsonvalue.path import JsonPath, Step, format_path, is_pointer, parse_path, quote

# Quoted keys are matched so that the dots inside them are passed over.
_QUOTED_OR_TWO_DOTS = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\.\.""", re.S)


class AnyDepth(str):
    """The step `..name`. It is not equal to the plain key, which `str` gives."""

    def __eq__(self, other: object) -> bool:
        return type(other) is AnyDepth and str(self) == str(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def parse_hint_path(path: JsonPath) -> tuple[Step, ...]:
    if not isinstance(path, str) or is_pointer(path):
        return parse_path(path)
    cuts = [found.start() for found in _QUOTED_OR_TWO_DOTS.finditer(path) if found[0] == ".."]
    if not cuts:
        return parse_path(path)
    steps = parse_path(path[: cuts[0]] or "$")
    for start, end in zip(cuts, [*cuts[1:], len(path)], strict=True):
        key, *rest = parse_path(path[start + 1 : end]) if end > start + 2 else (None,)
        if not isinstance(key, str):
            reason = f"cannot read the path {quote(path)} from character {start + 1}"
            raise JsonError(reason, hint="two dots are followed by a key, as in $..name")
        steps += (AnyDepth(key), *rest)
    return steps


def format_hint_path(steps: Iterable[Step]) -> str:
    """Print steps so that `parse_hint_path` reads them back."""
    texts = ((step, format_path([step])[1:]) for step in steps)
    return "$" + "".join(
        ".." + text.removeprefix(".") if type(step) is AnyDepth else text for step, text in texts
    )
