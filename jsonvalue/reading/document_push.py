"""The push core for one whole document."""

from __future__ import annotations

import io

from jsonvalue.io.raw_errors import RawError
from jsonvalue.reading.event_reader import EventReader, EventRules
from jsonvalue.reading.frames import BuildFrame, Frame, SkipFrame
from jsonvalue.reading.plan import ReadPlan
from jsonvalue.reading.push import EMPTY_INPUT, PushReader
from jsonvalue.value.tree import Tree

# A longer text is checked as it arrives, so that a wrong or endless input fails early.
_UNCHECKED_SIZE = 16 * 1024 * 1024
_PIECE_SIZE = 64 * 1024


class _Root(SkipFrame):
    tree: Tree = None

    def drop_long_string(self) -> bool:
        return False

    def take_scalar(self, text: bytes, value: Tree) -> None:
        self._keep(value)

    def open(self, is_object: bool) -> Frame:
        return BuildFrame(self, is_object, self._keep)

    def _keep(self, tree: Tree) -> None:
        self.tree = tree


class DocumentPushReader(PushReader):
    """Yields the document once the input has ended: as a tree or, if `lazy`, perhaps an index.

    The text is gathered for the scanner to take whole. The walker builds what that declines, and a
    long text of which only a tree is wanted.
    """

    def __init__(self, plan: ReadPlan, lazy: bool = False, gathers: bool = True) -> None:
        super().__init__(plan, [])
        self._lazy = lazy and plan.indexes
        self._root = _Root(plan, None, False)
        self._text = io.BytesIO() if gathers and plan.fast else None
        self._checked = 0

    def _read(self, data: bytes, patient: bool, final: bool) -> None:
        if self._text is None:
            return self._build(data, patient, final)
        self._text.write(data)
        if final:
            value = self.plan.try_utf8(self._text.getvalue(), self._lazy)
            if value is not NotImplemented:
                return self._out.append(value)
        elif patient and self._text.tell() < _UNCHECKED_SIZE:
            self._reader = self._reader or self._walker(SkipFrame(self.plan, None, False))
            return None
        elif self._lazy:
            return self._check(self._text, patient)
        text, self._text, self._reader = self._text, None, None
        text.seek(0)
        while piece := text.read(_PIECE_SIZE):
            self._build(piece, True, False)
        self._build(b"", patient, final)

    def _check(self, text: io.BytesIO, patient: bool) -> None:
        walker = self._reader = self._reader or self._walker(SkipFrame(self.plan, None, False))
        text.seek(self._checked)
        while piece := text.read(_PIECE_SIZE):
            walker.feed(piece, patient=True)
        walker.feed(b"", patient=patient)
        self._checked = text.tell()

    def _build(self, data: bytes, patient: bool, final: bool) -> None:
        if not isinstance(self._reader, EventReader):
            self._reader = self._walker(self._root)
        walker = self._reader
        walker.feed(data, patient=patient, final=final)
        if final and not walker.values:
            raise walker.place(RawError(EMPTY_INPUT, len(walker.buffer.data), truncated=True))
        if final:
            self._out.append(self._root.tree)

    def _walker(self, root: Frame) -> EventReader:
        second = RawError(
            "another value follows the document",
            hint="read JSON Lines and concatenated values with iter_records, or with stream",
        )
        return EventReader(root, self._new_buffer(), EventRules(one_value=second))


def read_by_events(document: str | bytes, plan: ReadPlan) -> Tree:
    """Read text or bytes that the scanner has declined."""
    core = DocumentPushReader(plan, gathers=False)
    # Bytes in memory may come from a stranger, and a few of them can unpack to gigabytes.
    core.patient, core.unpacker = True, None
    (tree,) = core.read_all([document])
    return tree
