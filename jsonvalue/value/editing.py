"""Editing: a `Draft` copies the containers on the paths that change, and shares all the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final
from weakref import WeakValueDictionary

from jsonvalue.errors import JsonError
from jsonvalue.path import Key, PointerKey, Step, Trail, format_trail
from jsonvalue.value.navigate import matching_keys, may_match_nothing, step_error
from jsonvalue.value.tree import CONTAINERS, Part, Tree, Wrapper, opened, tree_of

REMOVE: Final = object()


@dataclass
class _Original:
    """An indexed container that has been opened. Its copies keep it alive."""

    node: Wrapper


# Each access makes a new node, so without this the copies of one container would share no member.
_originals: WeakValueDictionary[int, _Original] = WeakValueDictionary()


class Draft:
    """A value that is being changed. Each container is copied once, however many edits it gets.

    A place in it is a parent and a key. The whole value is at `holder[0]`.
    """

    def __init__(self, root: Part, at: Trail) -> None:
        self.holder: list[Part] = [root]
        self.at = at
        # By id. Only this draft holds them, so it may change them.
        self._copies: dict[int, Any] = {}

    def open(self, parent: Any, key: Key, at: Trail) -> Any:
        """Return the dict or list at a place, ready to be changed. A scalar comes as it is."""
        part, original = parent[key], None
        if isinstance(part, Wrapper) and (wide_id := part._wide_id):
            original = _originals.setdefault(wide_id, _Original(part))
        members = opened(original.node if original else part)
        if type(members) in CONTAINERS and id(members) not in self._copies:
            members = parent[key] = members.copy()
            self._copies[id(members)] = members
            if isinstance(part, Wrapper):
                node = parent[key] = object.__new__(type(part))
                node._fill(members, at, original)
        return members

    def open_all(self, steps: Sequence[Step]) -> list[tuple[Any, Trail]]:
        """Open each value that `steps` lead to, and return it with its trail."""
        found = [(self.open(self.holder, 0, self.at), self.at)]
        for step in steps:
            found = [
                (self.open(members, key, (at, key)), (at, key))
                for members, at in found
                for key in keys_to_edit(members, step, at, adds=False)
            ]
        return found

    def release(self, part: Part) -> Tree:
        """Return a part as a tree, which later edits leave alone."""
        pending = [part]
        while pending:
            inner = pending.pop()
            if isinstance(inner, Wrapper) and not inner._is_indexed:
                inner = inner._parts
            if self._copies.pop(id(inner), None):
                pending += inner.values() if type(inner) is dict else inner
        return tree_of(part)

    def edit(self, steps: Sequence[Step], new: Tree) -> None:
        """Put `new` at each place that `steps` lead to, or with REMOVE take out what is there."""
        if not steps:
            if new is REMOVE:
                raise JsonError("the root cannot be removed", format_trail(self.at))
            self.holder[0] = new
            return
        for members, at in self.open_all(steps[:-1]):
            # Backwards, so that removing an element does not move the ones still to come.
            for key in reversed(keys_to_edit(members, steps[-1], at, adds=new is not REMOVE)):
                if new is REMOVE:
                    del members[key]
                else:
                    members[key] = new


def keys_to_edit(members: Any, step: Step, at: Trail, adds: bool) -> list[Key]:
    """Return the keys that a step selects. With `adds`, a key may be new, and `-` appends."""
    if adds and type(members) is dict and isinstance(step, str):
        return [str(step)]
    if adds and type(members) is list and type(step) is PointerKey and step == "-":
        members.append(None)
        return [len(members) - 1]
    keys = list(matching_keys(members, step))
    if not keys and not may_match_nothing(members, step):
        raise step_error(members, step, at)
    return keys
