"""The envelope: the values around the records, such as a cursor, kept while they are small."""

from __future__ import annotations

from typing import Any, Final

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import LimitError
from jsonvalue.path import Key
from jsonvalue.reading.frames import Frame, Run
from jsonvalue.value.tree import Tree

# Marks the place of records that were taken out of a tree.
TAKEN: Final = object()

_BUDGET = 1024 * 1024
_VALUE_COST = 16


class Envelope:
    """What is left of the latest top-level value once its records are taken out."""

    def __init__(self, wanted: bool) -> None:
        self.is_wanted = wanted
        self.restart()

    def restart(self) -> None:
        self._left = _BUDGET if self.is_wanted else -1
        self.top: dict[Key, Tree] = {}

    @property
    def is_kept(self) -> bool:
        return self._left >= 0

    def give_up(self) -> None:
        self._left = -1

    def put(self, container: Any, key: Key, tree: Tree) -> None:
        """Add a member to a container of the envelope, unless the envelope is full."""
        pending = [key, tree]
        while pending and self._left >= 0:
            item = pending.pop()
            self._left -= _VALUE_COST + (len(item) if type(item) is str else 0)
            if type(item) is dict:
                pending += item
                pending += item.values()
            elif type(item) is list:
                pending += item
        if self._left < 0:
            return
        if type(container) is dict:
            container[key] = tree
        else:
            container.append(tree)

    def snapshot(self) -> Tree:
        from jsonvalue.value.from_python import tree_from_python

        if not self.is_kept:
            raise LimitError(
                f"the values around the records are too large to keep (over {_BUDGET:,} bytes)",
                hint=Advice(
                    "read the one that you need in a pass of its own, with ", Option("at", ...)
                ),
            )
        # A copy, because reading may go on and add to it.
        return tree_from_python(self.top.get(0, {}))


class EnvelopeFrame(Frame):
    """A container off the path. It adds its members to the envelope until that is full."""

    def __init__(self, parent: Frame, is_object: bool, envelope: Envelope, holder: Any) -> None:
        super().__init__(parent.plan, parent, is_object)
        self.envelope = envelope
        self.kept: Any = {} if is_object else []
        envelope.put(holder, parent.key if parent.depth else 0, self.kept)

    def drop_long_string(self) -> bool:
        self.envelope.give_up()
        return True

    def take_run(self, run: Run) -> None:
        if self.envelope.is_kept:
            for key, tree in zip(self.keys_in(run), run.trees(), strict=False):
                self.envelope.put(self.kept, key, tree)

    def take_scalar(self, text: bytes, value: Tree) -> None:
        self.envelope.put(self.kept, self.key, value)

    def open(self, is_object: bool) -> Frame:
        return EnvelopeFrame(self, is_object, self.envelope, self.kept)
