"""Finding the records inside a lone object, for a note that says which `at` reads them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from jsonvalue.advice import Advice, Option, Suggestion
from jsonvalue.errors import JsonError
from jsonvalue.path import WILDCARD, Step, format_path
from jsonvalue.value.tree import Tree

# Only this much of a long text is searched for its records.
HEAD_SIZE = 1024 * 1024
# Past this size, a table of one row takes long to make and is hardly ever wanted.
LARGE_WRAPPER = 8 * 1024 * 1024
_DEPTH = 4
# Two like objects are often just a pair of fields, such as `billing` and `shipping`.
_FEWEST_LIKE_OBJECTS = 3
_brackets = re.compile(r'"(?:[^"\\]++|\\.?)*+"?|([][{}])', re.DOTALL).finditer


def wrapper_note(steps: Iterable[Step]) -> Suggestion:
    path = format_path(steps)
    return Suggestion(
        "the input is one object, and so one record; ",
        Option("at", path),
        f" reads those in {path}",
    )


def wrapper_error(steps: Iterable[Step]) -> JsonError:
    path = format_path(steps)
    hint = Advice(
        Option("at", path), f" reads the records in {path}, and ", Option("at", "$"), " the one row"
    )
    return JsonError("the input is one large object, which would be a table of one row", hint=hint)


def find_records(document: Tree) -> tuple[Step, ...] | None:
    """Return the path of the largest array of objects, or object of like objects, in an object."""
    found: list[tuple[int, tuple[Step, ...]]] = []
    pending: list[tuple[tuple[Step, ...], Tree]] = [((), document)]
    while pending:
        steps, tree = pending.pop()
        if type(tree) is list and steps and tree and type(tree[0]) is dict:
            found.append((len(tree), steps))
        elif type(tree) is dict:
            if _holds_like_objects(tree):
                found.append((len(tree), (*steps, WILDCARD)))
            if len(steps) < _DEPTH:
                members = reversed(tree.items())
                pending += [((*steps, k), v) for k, v in members if type(v) in (dict, list)]
    return max(found, key=lambda candidate: candidate[0])[1] if found else None


def find_records_in_text(head: bytes | bytearray) -> tuple[Step, ...] | None:
    """Do the same for the start of one object's text."""
    return find_records(read_head_of_object(head[:HEAD_SIZE].decode(errors="ignore")))


def read_head_of_object(text: str) -> Tree:
    """Read an object that may be cut off anywhere, up to its last bracket. None says it is none."""
    if not text.lstrip().startswith("{"):
        return None
    closers: list[str] = []
    end = 0
    for token in _brackets(text):
        if not token[1]:
            continue
        end = token.end()
        if token[1] in "[{":
            closers.append("]" if token[1] == "[" else "}")
        elif closers:
            closers.pop()
    try:
        # It refuses a second value, since several objects are records already.
        return json.loads(text[:end] + "".join(reversed(closers)))
    except (ValueError, RecursionError):
        return None


def _holds_like_objects(tree: dict[str, Tree]) -> bool:
    """Say whether all members are objects, and most have most of the first one's keys."""
    if len(tree) < _FEWEST_LIKE_OBJECTS or not all(type(v) is dict for v in tree.values()):
        return False
    keys = next(iter(tree.values())).keys()
    alike = sum(2 * len(keys & member.keys()) > len(keys) for member in tree.values())
    return 2 * alike > len(tree)
