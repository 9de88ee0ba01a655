"""The push reader for one whole document."""

from __future__ import annotations

import io

from jsonvalue.io.raw_errors import RawError
from jsonvalue.io.sources import StreamInfo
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

    The text is gathered for the scanner to take whole. The event reader builds what that declines,
    and a long text of which only a tree is wanted.
    """

    def __init__(
        self, plan: ReadPlan, stream: StreamInfo, lazy: bool = False, gathers: bool = True
    ) -> None:
        super().__init__(plan, stream, [], lazy)
        self._lazy = lazy and plan.indexes
        self._root = _Root(plan, None, False)
        self._text = io.BytesIO() if gathers and plan.fast else None
        self._checked = 0

    def _read(self, data: bytes, never_blocks: bool, final: bool) -> None:
        if self._text is None:
            return self._build(data, never_blocks, final)
        self._text.write(data)
        if final:
            value = self._plan.try_utf8(self._text.getvalue(), self._lazy)
            if value is not NotImplemented:
                return self._out.append(value)
        elif never_blocks and self._text.tell() < _UNCHECKED_SIZE:
            self._reader = self._reader or self._event_reader(SkipFrame(self._plan, None, False))
            return None
        elif self._lazy:
            return self._check(self._text, never_blocks)
        text, self._text, self._reader = self._text, None, None
        text.seek(0)
        while piece := text.read(_PIECE_SIZE):
            self._build(piece, True, False)
        self._build(b"", never_blocks, final)

    def _check(self, text: io.BytesIO, never_blocks: bool) -> None:
        reader = self._reader = self._reader or self._event_reader(
            SkipFrame(self._plan, None, False)
        )
        # A plain file has an end, so its start is enough to show that it is the wrong one.
        is_finite = never_blocks and self._stream.reread and not self._is_compressed
        text.seek(self._checked)
        while not (is_finite and text.tell()) and (piece := text.read(_PIECE_SIZE)):
            reader.feed(piece, never_blocks=True)
        reader.feed(b"", never_blocks=never_blocks)
        self._checked = text.tell()
        text.seek(0, io.SEEK_END)

    def _build(self, data: bytes, never_blocks: bool, final: bool) -> None:
        if not isinstance(self._reader, EventReader):
            self._reader = self._event_reader(self._root)
        reader = self._reader
        reader.feed(data, never_blocks=never_blocks, final=final)
        if final and not reader.values:
            raise reader.locate(RawError(EMPTY_INPUT, len(reader.buffer.data), truncated=True))
        if final:
            self._out.append(self._root.tree)

    def _event_reader(self, root: Frame) -> EventReader:
        second = RawError(
            "another value follows the document",
            hint="read JSON Lines and concatenated values with iter_records, or with stream",
        )
        return EventReader(root, self._new_buffer(), EventRules(one_value=second))


def read_by_events(document: str | bytes, plan: ReadPlan) -> Tree:
    """Read text or bytes that the scanner has declined."""
    # Bytes in memory may be untrusted, and a few of them can decompress to gigabytes.
    stream = StreamInfo(plan.options.encoding, never_blocks=True, may_be_compressed=False)
    (tree,) = DocumentPushReader(plan, stream, gathers=False).read_all([document])
    return tree
