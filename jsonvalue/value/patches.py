"""`diff`, `patch` and `merge_patch`: JSON Patch (RFC 6902) and JSON Merge Patch (RFC 7396).

A result shares all that is unchanged with its input, which stays as it was.
"""

from __future__ import annotations

import re
from functools import partial
from typing import Any, TypeVar, overload

from jsonvalue.errors import JsonError, PathNotFoundError, ShapeError
from jsonvalue.path import Key, Trail, format_trail, is_index, pointer_keys, quote, trail_keys
from jsonvalue.value.absent import ABSENT
from jsonvalue.value.editing import REMOVE, Draft
from jsonvalue.value.from_python import tree_from_python
from jsonvalue.value.navigate import matching_keys, step_error, trail_after
from jsonvalue.value.nodes import Json, JsonArray, JsonValue, node_of, read_node, wrap
from jsonvalue.value.tree import Part, Tree, TypedWrapper, Wrapper, describe, equal, opened

V = TypeVar("V", bound=TypedWrapper)

_POINTER = re.compile("(?:/(?:[^~/]|~[01])*+)*+")
_OPERATIONS = ("add", "remove", "replace", "move", "copy", "test")
_looks_like_json = re.compile(r"\ufeff?\s*[{\[]").match
# A trail, and what each of two trees has there, which may be ABSENT.
_Pair = tuple[Trail, Tree, Tree]


def diff(a: object, b: object, /) -> JsonArray:
    """Return the JSON Patch that turns `a` into `b`. Each is a node, a view or plain data."""
    operations = []
    for at, old, new in differences(_argument(a), _argument(b), by_spelling=True):
        name = "add" if old is ABSENT else "remove" if new is ABSENT else "replace"
        keys = (str(key).replace("~", "~0").replace("/", "~1") for key in trail_keys(at))
        operation = {"op": name, "path": "".join(f"/{key}" for key in keys)}
        operations.append(operation if new is ABSENT else operation | {"value": new})
    return wrap(operations).as_array()


def differences(a: Tree, b: Tree, *, by_spelling: bool) -> list[_Pair]:
    """Return the places where two trees differ, in an order in which a patch can apply them."""
    same = partial(equal, by_spelling=by_spelling)
    found: list[_Pair] = []
    pending: list[_Pair] = [(None, a, b)]
    while pending:
        at, old, new = pending.pop()
        if old is new:
            continue
        if type(old) is dict and type(new) is dict:
            found += [((at, key), old[key], ABSENT) for key in old if key not in new]
            found += [((at, key), ABSENT, new[key]) for key in new if key not in old]
            pending += [((at, key), old[key], new[key]) for key in reversed(new) if key in old]
        elif type(old) is list and type(new) is list:
            # With the common end set aside, one insertion or removal is one difference.
            old_end, new_end = len(old), len(new)
            while 0 != old_end != new_end != 0 and same(old[old_end - 1], new[new_end - 1]):
                old_end, new_end = old_end - 1, new_end - 1
            found += [((at, i), old[i], ABSENT) for i in reversed(range(new_end, old_end))]
            found += [((at, i), ABSENT, new[i]) for i in range(old_end, new_end)]
            pending += [((at, i), old[i], new[i]) for i in reversed(range(min(old_end, new_end)))]
        elif not same(old, new):
            found.append((at, old, new))
    return found


@overload
def patch(value: V, operations: object, /) -> V: ...
@overload
def patch(value: JsonValue | dict[Any, Any] | list[Any], operations: object, /) -> Json: ...
@overload
def patch(value: object, operations: object, /) -> Any: ...
def patch(value: object, operations: object, /) -> Any:
    """Return `value` with a JSON Patch applied. A view gives a checked view, all else a node."""
    draft, steps = _draft_of(value), _argument(operations)
    if type(steps) is not list:
        hint = "merge_patch takes an object of changes" if type(steps) is dict else None
        raise ShapeError("an array of operations", describe(steps), "$", hint=hint)
    for number, operation in enumerate(steps):
        try:
            _apply(draft, operation)
        except JsonError as error:
            error.reason = f"operation {number} of the patch: {error.reason}"
            raise
    return _like(value, draft)


def _apply(draft: Draft, operation: Tree) -> None:
    name = _member(operation, "op")
    if name not in _OPERATIONS:
        raise JsonError(f'"op" is {describe(name)}', hint=f"it is one of {', '.join(_OPERATIONS)}")
    path = _pointer(operation, "path")
    if name == "add":
        _add(draft, path, _member(operation, "value"))
        return
    source = _pointer(operation, "from") if name in ("move", "copy") else path
    keys, found = _find(draft, source)
    if name == "copy":
        _add(draft, path, draft.release(found))
    elif name == "move" and path != source:
        if path[: len(source)] == source:
            raise JsonError("a value cannot move into itself", _path_text(draft, keys))
        draft.edit(keys, REMOVE)
        _add(draft, path, draft.release(found))
    elif name in ("remove", "replace"):
        draft.edit(keys, REMOVE if name == "remove" else _member(operation, "value"))
    elif name == "test":
        expected = _member(operation, "value")
        # A patch may have been parsed with floats where its target has Decimals.
        if not equal(found, expected, by_spelling=True):
            reason = f"the test is for {describe(expected)}, not {describe(opened(found))}"
            raise JsonError(reason, _path_text(draft, keys))


def _member(operation: Tree, key: str) -> Tree:
    if type(operation) is not dict or key not in operation:
        raise JsonError(f'{describe(operation)} has no "{key}"')
    return operation[key]


def _pointer(operation: Tree, key: str) -> list[str]:
    text = _member(operation, key)
    if type(text) is not str or not _POINTER.fullmatch(text):
        raise JsonError(f'"{key}" is {describe(text)}', hint='it is a JSON Pointer, such as "/a/0"')
    return pointer_keys(text) if text else []


def _find(draft: Draft, path: list[str]) -> tuple[list[Key], Part]:
    """Return the keys and indexes of a pointer, and the value there."""
    keys: list[Key] = []
    part = draft.holder[0]
    for text in path:
        members = opened(part)
        key = int(text) if type(members) is list and is_index(text) else text
        if not matching_keys(members, key):
            raise step_error(members, key, trail_after(draft.at, keys))
        keys.append(key)
        part = members[key]
    return keys, part


def _path_text(draft: Draft, keys: list[Key]) -> str:
    return format_trail(trail_after(draft.at, keys))


def _add(draft: Draft, path: list[str], new: Tree) -> None:
    keys, parent = _find(draft, path[:-1])
    members = opened(parent)
    if not path or type(members) is not list:
        draft.edit([*keys, *path[-1:]], new)
        return
    last = path[-1]
    if last != "-" and not (is_index(last) and int(last) <= len(members)):
        reason = f"no place {quote(last, 40)} in {describe(members)}"
        raise PathNotFoundError(reason, _path_text(draft, keys))
    ((members, _),) = draft.open_all(keys)
    members.insert(len(members) if last == "-" else int(last), new)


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
    draft = _draft_of(value)
    pending: list[tuple[Any, Key, Trail, Tree]] = [(draft.holder, 0, draft.at, _argument(changes))]
    while pending:
        parent, key, at, change = pending.pop()
        if type(change) is not dict:
            parent[key] = change
            continue
        if type(opened(parent[key])) is not dict:
            parent[key] = {}
        members = draft.open(parent, key, at)
        for name, inner in change.items():
            if inner is None:
                members.pop(name, None)
            else:
                members.setdefault(name)
                pending.append((members, name, (at, name), inner))
    return _like(value, draft)


def _argument(value: object) -> Tree:
    """Refuse JSON text, which would be taken for one string."""
    if isinstance(value, bytes) or (isinstance(value, str) and _looks_like_json(value)):
        hint = "parse it first, with deserialize; or pass a JsonString, if one string is meant"
        raise ShapeError("a node, a view or plain data", "JSON text", "$", hint=hint)
    return tree_from_python(value)


def _draft_of(value: object) -> Draft:
    if isinstance(value, Wrapper):
        return Draft(value._read_as(read_node), value._at)
    return Draft(_argument(value), None)


def _like(value: object, draft: Draft) -> Any:
    node = node_of(draft)
    return value._with_node(node) if isinstance(value, TypedWrapper) else node
