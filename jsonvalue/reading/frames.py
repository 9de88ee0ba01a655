"""Frames: one for each open container, which decides what becomes of its members."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from itertools import count
from typing import TYPE_CHECKING, Any, TypeAlias

from jsonvalue.path import Key, Trail
from jsonvalue.reading.plan import ReadPlan
from jsonvalue.value.tree import Tree

if TYPE_CHECKING:
    from jsonvalue.speedups._native import Document

# Whole members that a scan took. `Run` in speedups/scan.py explains its methods.
Run: TypeAlias = "Document"
# The run if there is one, where it ends, and whether the next member is cut off.
Scanned: TypeAlias = "tuple[Run | None, int, bool]"

NO_LIMIT = sys.maxsize


class Frame(ABC):
    """A frame gets its members in runs from the scan, and otherwise one by one from ijson."""

    # Whether `close` needs the container's text.
    keeps_text = False
    # Whether its members may have records inside them, to be delivered before the member ends.
    leads_to_records = False

    def __init__(self, plan: ReadPlan, parent: Frame | None, is_object: bool) -> None:
        self.plan = plan
        self.is_object = is_object
        self.brackets = b"{}" if is_object else b"[]"
        # The root frame, whose members are the top-level values, has depth 0.
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.trail: Trail = None if parent is None else parent.member_trail()
        self.key: Key = "" if is_object else 0
        self.seen: set[str] | None = None
        if is_object and plan.options.duplicate_keys != "last":
            self.seen = set()

    def member_trail(self) -> Trail:
        return (self.trail, self.key) if self.depth else None

    def is_record(self, token: bytes) -> bool:
        """Say whether the member that starts with `token` is a record."""
        return False

    def drop_long_string(self) -> bool:
        """Say whether the current member, a very long string, may be skipped and not built."""
        return False

    def scan(self, data: bytearray, start: int, framing: int, max_record_bytes: int) -> Scanned:
        """Find the members from `start` on that `take_run` can take."""
        return self.plan.scanner.scan(
            data, start, framing, self.depth, NO_LIMIT, seen_keys=self.seen
        )

    def keys_in(self, run: Run) -> Iterable[Key]:
        """Return the keys or indexes of a run that is about to be taken. Indexes never end."""
        return count(self.key) if isinstance(self.key, int) else run.keys()

    def take_key(self, text: bytes, key: str) -> None:
        self.key = key

    @abstractmethod
    def take_run(self, run: Run) -> None: ...

    @abstractmethod
    def take_scalar(self, text: bytes, value: Tree) -> None: ...

    @abstractmethod
    def open(self, is_object: bool) -> Frame: ...

    def close(self, text: bytes) -> None:  # noqa: B027
        """`text` is the container's, if the frame `keeps_text`."""


class BuildFrame(Frame):
    """Builds its container as a tree, and hands it to `done`."""

    def __init__(self, parent: Frame, is_object: bool, done: Callable[[Tree], object]) -> None:
        super().__init__(parent.plan, parent, is_object)
        self._tree: Any = {} if is_object else []
        self._done = done

    def take_run(self, run: Run) -> None:
        if self.is_object:
            self._tree.update(zip(run.keys(), run.trees(), strict=True))
        else:
            self._tree += run.trees()

    def take_scalar(self, text: bytes, value: Tree) -> None:
        self._add(value)

    def open(self, is_object: bool) -> Frame:
        return BuildFrame(self, is_object, self._add)

    def close(self, text: bytes) -> None:
        self._done(self._tree)

    def _add(self, tree: Tree) -> None:
        if self.is_object:
            self._tree[self.key] = tree
        else:
            self._tree.append(tree)


class SkipFrame(Frame):
    """Keeps none of its members. Their syntax is still checked."""

    def drop_long_string(self) -> bool:
        return True

    def take_run(self, run: Run) -> None:
        pass

    def take_scalar(self, text: bytes, value: Tree) -> None:
        pass

    def open(self, is_object: bool) -> Frame:
        return SkipFrame(self.plan, self, is_object)


class TextFrame(SkipFrame):
    """Hands its container's text to `done`.

    A record is built only once it is whole: its objects can take twenty times the memory of its
    text, which is all that `max_record_bytes` bounds.
    """

    keeps_text = True

    def __init__(self, parent: Frame, is_object: bool, done: Callable[[bytes], object]) -> None:
        super().__init__(parent.plan, parent, is_object)
        self._done = done

    def close(self, text: bytes) -> None:
        self._done(text)


def skip_frame_for(frame: Frame) -> Frame:
    """Return a frame that takes the current member of `frame` in its place, and drops it."""
    skipper = SkipFrame(frame.plan, None, frame.is_object)
    skipper.depth, skipper.trail, skipper.key = frame.depth, frame.trail, frame.key
    return skipper
