"""`diff`, `patch` and `merge_patch`: JSON Patch (RFC 6902) and JSON Merge Patch (RFC 7396).

A result shares all that is unchanged with its input, which stays as it was.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, TypeVar, overload

from jsonvalue.errors import JsonError, PathNotFoundError, ShapeError
from jsonvalue.path import Key, Trail, format_trail, is_index, pointer_keys, quote, trail_keys
from jsonvalue.value.from_python import tree_from_python
from jsonvalue.value.navigate import REMOVE, edit, matching_keys, step_error, trail_after
from jsonvalue.value.nodes import Json, JsonArray, JsonValue, wrap
from jsonvalue.value.tree import Tree, TypedWrapper, Wrapper, describe, equal, too_deep

V = TypeVar("V", bound=TypedWrapper)

_POINTER = re.compile("(?:/(?:[^~/]|~[01])*+)*+")
_OPERATIONS = ("add", "remove", "replace", "move", "copy", "test")


def diff(a: object, b: object, /) -> JsonArray:
    """Return the JSON Patch that turns `a` into `b`. Each is a node, a view or plain data."""
    operations: list[Tree] = []
    pending = [(tree_from_python(a), tree_from_python(b), None)]
    while pending:
        pending += reversed(list(_compare(*pending.pop(), operations)))
    return wrap(operations).as_array()


def _compare(old: Tree, new: Tree, at: Trail, operations: list[Tree]) -> Iterator[Any]:
    """Add the operations for one level, and yield the pairs of members that are left to compare."""

    def note(name: str, trail: Trail, *value: Tree) -> None:
        keys = (str(key).replace("~", "~0").replace("/", "~1") for key in trail_keys(trail))
        operation = {"op": name, "path": "".join(f"/{key}" for key in keys)}
        operations.append(operation | {"value": value[0]} if value else operation)

    if old is new:
        return
    if type(old) is dict and type(new) is dict:
        for key in old:
            if key not in new:
                note("remove", (at, key))
        for key, item in new.items():
            if key in old:
                yield old[key], item, (at, key)
            else:
                note("add", (at, key), item)
    elif type(old) is list and type(new) is list:
        # With the common end set aside, one insertion or removal is one operation.
        old_end, new_end = len(old), len(new)
        while (
            old_end != new_end and old_end * new_end and equal(old[old_end - 1], new[new_end - 1])
        ):
            old_end, new_end = old_end - 1, new_end - 1
        for index in reversed(range(new_end, old_end)):
            note("remove", (at, index))
        for index in range(old_end, new_end):
            note("add", (at, index), new[index])
        yield from ((old[i], new[i], (at, i)) for i in range(min(old_end, new_end)))
    elif not equal(old, new):
        note("replace", at, new)


@overload
def patch(value: V, operations: object, /) -> V: ...
@overload
def patch(value: JsonValue | dict[Any, Any] | list[Any], operations: object, /) -> Json: ...
@overload
def patch(value: object, operations: object, /) -> Any: ...
def patch(value: object, operations: object, /) -> Any:
    """Return `value` with a JSON Patch applied. A view gives a checked view, all else a node."""
    tree, at = tree_from_python(value), _trail_of(value)
    steps = tree_from_python(operations)
    if type(steps) is not list:
        hint = "merge_patch takes an object of changes" if type(steps) is dict else None
        raise ShapeError("an array of operations", describe(steps), "$", hint=hint)
    for number, operation in enumerate(steps):
        try:
            tree = _apply(tree, operation, at)
        except JsonError as error:
            error.reason = f"operation {number} of the patch: {error.reason}"
            raise
    return _like(value, tree)


def _apply(tree: Tree, operation: Tree, at: Trail) -> Tree:
    name = _member(operation, "op")
    if name not in _OPERATIONS:
        raise JsonError(f'"op" is {describe(name)}', hint=f"it is one of {', '.join(_OPERATIONS)}")
    path = _pointer(operation, "path")
    if name == "add":
        return _add(tree, path, _member(operation, "value"), at)
    if name in ("move", "copy"):
        source = _pointer(operation, "from")
        keys, found = _find(tree, source, at)
        if name == "copy":
            return _add(tree, path, found, at)
        if path == source:
            return tree
        if path[: len(source)] == source:
            raise JsonError("a value cannot move into itself", format_trail(trail_after(at, keys)))
        return _add(edit(tree, keys, REMOVE, at), path, found, at)
    keys, found = _find(tree, path, at)
    if name != "test":
        return edit(tree, keys, REMOVE if name == "remove" else _member(operation, "value"), at)
    if not equal(found, expected := _member(operation, "value")):
        where = format_trail(trail_after(at, keys))
        raise JsonError(f"the test is for {describe(expected)}, not {describe(found)}", where)
    return tree


def _member(operation: Tree, key: str) -> Tree:
    if type(operation) is not dict or key not in operation:
        raise JsonError(f'{describe(operation)} has no "{key}"')
    return operation[key]


def _pointer(operation: Tree, key: str) -> list[str]:
    text = _member(operation, key)
    if type(text) is not str or not _POINTER.fullmatch(text):
        raise JsonError(f'"{key}" is {describe(text)}', hint='it is a JSON Pointer, such as "/a/0"')
    return pointer_keys(text) if text else []


def _find(tree: Tree, path: list[str], at: Trail) -> tuple[list[Key], Tree]:
    """Return the keys and indexes of a pointer, and the value there."""
    keys: list[Key] = []
    for text in path:
        key = int(text) if type(tree) is list and is_index(text) else text
        if not matching_keys(tree, key):
            raise step_error(tree, key, trail_after(at, keys))
        keys.append(key)
        tree = tree[key]
    return keys, tree


def _add(tree: Tree, path: list[str], new: Tree, at: Trail) -> Tree:
    if not path:
        return new
    keys, parent = _find(tree, path[:-1], at)
    last = path[-1]
    if type(parent) is not list:
        return edit(tree, [*keys, last], new, at)
    if last != "-" and not (is_index(last) and int(last) <= len(parent)):
        reason = f"no place {quote(last, 40)} in {describe(parent)}"
        raise PathNotFoundError(reason, format_trail(trail_after(at, keys)))
    longer = parent.copy()
    longer.insert(len(parent) if last == "-" else int(last), new)
    return edit(tree, keys, longer, at)


@overload
def merge_patch(value: V, changes: object, /) -> V: ...
@overload
def merge_patch(value: JsonValue | dict[Any, Any] | list[Any], changes: object, /) -> Json: ...
@overload
def merge_patch(value: object, changes: object, /) -> Any: ...
def merge_patch(value: object, changes: object, /) -> Any:
    """Return `value` with an object of changes merged in. Null removes a key.

    A view gives a checked view, and all else a node.
    """
    try:
        merged = _merged(tree_from_python(value), tree_from_python(changes))
    except RecursionError:
        raise too_deep("change") from None
    return _like(value, merged)


def _merged(tree: Tree, changes: Tree) -> Tree:
    if type(changes) is not dict:
        return changes
    merged = tree.copy() if type(tree) is dict else {}
    for key, change in changes.items():
        if change is None:
            merged.pop(key, None)
        else:
            merged[key] = _merged(merged.get(key), change)
    return merged


def _trail_of(value: object) -> Trail:
    return value._at if isinstance(value, Wrapper) else None


def _like(value: object, tree: Tree) -> Any:
    return (
        value._with_tree(tree) if isinstance(value, TypedWrapper) else wrap(tree, _trail_of(value))
    )
