"""The rules of a JSON Schema that a value breaks: where, and what was expected there.

jsonschema-rs finds them. Its messages quote whole values, so they are worded again here.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from jsonvalue.errors import UNKNOWN_KEY
from jsonvalue.path import Key, printable
from jsonvalue.provider.excuses import Marked
from jsonvalue.value.tree import NonFinite, Tree

Path = tuple[Key, ...]

_SHOWN = 10
_TYPES = {"null": "null", "integer": "an integer", "array": "an array", "object": "an object"}
_EXPECTED = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "exclusiveMinimum": "more than {}",
    "exclusiveMaximum": "less than {}",
    "multipleOf": "a multiple of {}",
    "minLength": "a length of at least {}",
    "maxLength": "a length of at most {}",
    "pattern": "a match for the pattern {}",
    "minItems": "an array of at least {}",
    "maxItems": "an array of at most {}",
    "minProperties": "an object of at least {} keys",
    "maxProperties": "an object of at most {} keys",
    "uniqueItems": "no repeated elements",
    "contains": "an element that fits contains",
    "minContains": "at least {} elements that fit contains",
    "maxContains": "at most {} elements that fit contains",
    "unevaluatedItems": "no more elements",
    "additionalItems": "no more elements",
    "not": "a value that does not fit the schema under not",
    "falseSchema": "no value",
    "required": "a value",
}


class Violation(NamedTuple):
    """For `required`, the path ends with the missing key. `allowed` lists an enum's values."""

    path: Path
    keyword: str
    expected: str
    allowed: tuple[Tree, ...] = ()


TOO_DEEP = Violation((), "", "a valid value; this one is nested too deeply to say more")


def violations(validator: Any, raw: Tree) -> list[Violation]:
    """Return nothing for a value that jsonschema-rs's `validator` takes."""
    try:
        return _of_errors(validator.iter_errors(raw))
    except ValueError:
        pass
    # The library takes no NaN and no lone surrogate, and cannot report on very deep values.
    not_json: list[Violation] = []
    try:
        plain = _without_surrogates(raw, (), not_json)
        return not_json or _of_errors(validator.iter_errors(plain))
    except (ValueError, RecursionError):
        return [TOO_DEEP]


def expected_by(keyword: str, limit: object) -> str:
    template = _EXPECTED.get(keyword, f"a value that passes {keyword}")
    return template.format(_shown(limit) if "{}" in template else "")


def _without_surrogates(raw: Tree, path: Path, not_json: list[Violation]) -> Tree:
    if type(raw) is Marked:
        return Marked.of(_without_surrogates(raw.value, path, not_json), raw.excused)
    if type(raw) is NonFinite:
        not_json.append(Violation(path, "", "a finite number"))
    if type(raw) is list:
        return [_without_surrogates(one, (*path, n), not_json) for n, one in enumerate(raw)]
    if type(raw) is dict:
        return {_text(k): _without_surrogates(v, (*path, k), not_json) for k, v in raw.items()}
    return _text(raw) if type(raw) is str else raw


def _text(text: str) -> str:
    # Each becomes a private-use character of its own, so that different strings stay different.
    return re.sub("[\ud800-\udfff]", lambda found: chr(ord(found[0]) + 0xF0000), text)


def _of_errors(errors: Iterable[Any]) -> list[Violation]:
    return [one for error in errors for one in _of_error(error)]


def _of_error(error: Any) -> Iterator[Violation]:
    path, kind = tuple(error.instance_path), error.kind
    match keyword := kind.name:
        case "anyOf" | "oneOf":
            if all(kind.context):
                yield from _of_nearest(path, keyword, list(map(_of_errors, kind.context)))
            else:
                yield Violation(path, keyword, "a value that fits only one alternative of oneOf")
        case "required":
            yield Violation((*path, kind.property), keyword, _EXPECTED[keyword])
        case "additionalProperties" | "unevaluatedProperties":
            yield from (Violation((*path, key), keyword, UNKNOWN_KEY) for key in kind.unexpected)
        case "propertyNames":
            for one in _of_error(kind.error):
                yield Violation((*path, kind.error.instance), keyword, f"as a key, {one.expected}")
        case "type":
            names = (_TYPES.get(name, f"a {name}") for name in kind.types)
            yield Violation(path, keyword, " or ".join(names))
        case "enum" | "const":
            yield _not_listed(path, kind.options if keyword == "enum" else [kind.expected_value])
        case _:
            yield Violation(path, keyword, expected_by(keyword, kind.value))


def _of_nearest(path: Path, keyword: str, branches: list[list[Violation]]) -> list[Violation]:
    """No alternative fits. Report on the one that was meant, if its type or its tag shows which."""
    same_type = [of for of in branches if not any(v[:2] == (path, "type") for v in of)]
    if not same_type:
        names = (v.expected for of in branches for v in of if v[:2] == (path, "type"))
        return [Violation(path, "type", " or ".join(dict.fromkeys(names)))]
    tags = [
        {v.path: v.allowed for v in of if v.keyword == "enum" and len(v.path) <= len(path) + 1}
        for of in same_type
    ]
    meant = [of for of, wrong in zip(same_type, tags, strict=True) if not wrong]
    for candidates in (same_type, meant):
        if len(candidates) == 1:
            return candidates[0]
    for tag in tags[0]:
        if all(tag in wrong for wrong in tags):
            return [_not_listed(tag, [value for wrong in tags for value in wrong[tag]])]
    return [Violation(path, keyword, f"a value that fits an alternative of {keyword}")]


def _not_listed(path: Path, allowed: Sequence[Tree]) -> Violation:
    shown = ", ".join(map(_shown, allowed[:_SHOWN])) + " and more" * (len(allowed) > _SHOWN)
    expected = f"one of {shown}" if len(allowed) > 1 else shown or "no value"
    return Violation(path, "enum", expected, tuple(allowed))


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=float)
    return printable(text if len(text) <= 80 else f"{text[:80]}...")
