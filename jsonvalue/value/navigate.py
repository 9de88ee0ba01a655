"""Following a path through a tree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, cast

from jsonvalue.errors import JsonError, PathNotFoundError, ShapeError
from jsonvalue.path import (
    WILDCARD,
    JsonPath,
    Key,
    PointerKey,
    Step,
    Trail,
    format_trail,
    is_index,
    is_pointer,
    parse_path,
    pointer_hint,
    pointer_keys,
    quote,
    settle_pointer,
)
from jsonvalue.value.tree import CONTAINERS, Part, Tree, describe, opened


def parse_path_in(part: Part, path: JsonPath, at: Trail, *, adds: bool = False) -> tuple[Step, ...]:
    """Parse a path for `part`, and raise if it looks like a JSON Pointer that lacks its `#`.

    `/a/b` would otherwise be taken for one key. A key that `part` has is never refused, nor is
    one that is written `$["/a/b"]` or in a tuple.
    `adds` says that the last key may be new.
    """
    steps = parse_path(path)
    if not (is_pointer(path) or may_be_pointer(path)):
        return steps
    tree = opened(part)
    if is_pointer(path):
        # Beside keys such as "#/users", a new "#/pets" is a key as well.
        is_new_key = (
            adds
            and type(tree) is dict
            and steps[0] not in tree
            and any(key.startswith("#") for key in tree)
        )
        return steps_in(tree, settle_pointer(steps, lambda _: is_new_key))
    key = steps[0]
    if not isinstance(key, str) or "/" not in key or matching_keys(tree, key):
        return steps
    pointer_steps = _pointer_steps(tree, key)
    first_matches = [opened(value) for value, _ in select(tree, pointer_steps[:1], at)]
    if not key.startswith("/"):
        meant_pointer = any(type(value) in CONTAINERS for value in first_matches)
    else:
        # If there are keys such as "/users", as in OpenAPI, a new "/pets" is a key as well.
        is_new = adds and type(tree) is dict and not any(k.startswith("/") for k in tree)
        meant_pointer = bool(first_matches) or is_new
    if not meant_pointer:
        return steps
    error = step_error(tree, key, at)
    error.hint = pointer_hint(key, pointer_steps)
    raise error


def steps_in(tree: Tree, steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """Return plain keys and indexes for the steps of a pointer, as they apply to `tree`.

    `-` in an array, which is the place past its end, stays a `PointerKey`.
    """
    plain: list[Step] = []
    for step in settle_pointer(steps, partial(matching_keys, tree)):
        if type(step) is PointerKey:
            if step != "-" or type(tree) is not list:
                step = step.step_in(type(tree) is list)
            tree = opened(tree[step]) if matching_keys(tree, step) else None
        plain.append(step)
    return tuple(plain)


def may_be_pointer(path: JsonPath) -> bool:
    return isinstance(path, str) and "/" in path and not path.startswith(("$", ".", "["))


def _pointer_steps(tree: Tree, pointer: str) -> list[Step]:
    """Return a JSON Pointer's steps. Only the tree tells whether digits are an index or a key."""
    steps: list[Step] = []
    for key in pointer_keys(pointer):
        steps.append(int(key) if is_index(key) and type(tree) is not dict else key)
        tree = next((opened(value) for value, _ in select(tree, steps[-1:], None)), None)
    return steps


def matching_keys(tree: Tree, step: Step) -> Iterable[Key]:
    """Return the keys or indexes of `tree` that one step selects."""
    if type(tree) is dict:
        return tree if step is WILDCARD else (step,) if step in tree else ()
    if type(tree) is list:
        if step is WILDCARD:
            return range(len(tree))
        if isinstance(step, int) and -len(tree) <= step < len(tree):
            return (step % len(tree),)
    return ()


def select(
    tree: Tree, steps: Sequence[Step], at: Trail, *, must_match: bool = False
) -> list[tuple[Tree, Trail]]:
    """Return each value that `steps` lead to, with its trail.

    With `must_match`, raise at the first step that matches nothing, unless it is a wildcard over
    an empty array or object.
    """
    found = [(tree, at)]
    for step in steps:
        parents = found
        found = [(v[key], (trail, key)) for v, trail in parents for key in matching_keys(v, step)]
        if not found:
            if must_match and not any(may_match_nothing(parent, step) for parent, _ in parents):
                raise step_error(parents[0][0], step, parents[0][1])
            break
    return found


def walk_tree(tree: Tree, at: Trail) -> Iterator[tuple[Tree, Trail]]:
    """Yield a tree and every value in it, with their trails, in document order."""
    pending = [(tree, at)]
    while pending:
        value, trail = pending.pop()
        yield value, trail
        pending += reversed([(value[key], (trail, key)) for key in matching_keys(value, WILDCARD)])


def may_match_nothing(tree: Tree, step: Step) -> bool:
    return step is WILDCARD and type(tree) in CONTAINERS


def trail_after(at: Trail, steps: Sequence[Step]) -> Trail:
    """Return the trail that `steps` lead to, for a message. It may hold wildcards."""
    trail: Any = at
    for step in steps:
        trail = trail, step
    return cast(Trail, trail)


def step_error(tree: Tree, step: Step, at: Trail) -> JsonError:
    """Return the error that says why `step` matches nothing in `tree`."""
    if step is WILDCARD:
        return ShapeError("an array or an object", describe(tree), format_trail(at))
    if type(tree) is not (dict if isinstance(step, str) else list):
        expected = "an object" if isinstance(step, str) else "an array"
        return ShapeError(expected, describe(tree), format_trail(at), hint=pointer_hint(step))
    wanted = f"key {quote(step, 40)}" if isinstance(step, str) else f"index {step}"
    reason = f"no {wanted} in {describe(tree)}"
    return PathNotFoundError(reason, format_trail((at, step)), hint=pointer_hint(step))
