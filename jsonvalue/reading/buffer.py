"""The input that is still to be parsed, and the line and column of any byte in it."""

from __future__ import annotations

from jsonvalue.io.raw_errors import Position
from jsonvalue.io.sources import Reread

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class InputBuffer:
    """UTF-8 in `data`, of which everything before `pos` has been read."""

    def __init__(self, start: Position, codec: str = "utf-8", reread: Reread | None = None) -> None:
        """With `reread`, lines and columns are counted only when a position is asked for."""
        self.data = bytearray()
        self.pos = 0
        # How many bytes of UTF-8 came before `data`.
        self.base_offset = 0
        self.codec = codec
        self._reread = reread
        self._counted = start
        self._uncounted = 0
        self._kept: bytearray | None = None

    def compact(self) -> None:
        """Drop what has been read. Indexes into `data` move."""
        if self.pos:
            if self._reread:
                self._uncounted += self.pos
            else:
                self._counted = self.position(self.pos)
            if self._kept is not None:
                self._kept += self.data[: self.pos]
            del self.data[: self.pos]
            self.base_offset += self.pos
            self.pos = 0

    def position(self, index: int) -> Position:
        """Return where `data[index]` is in the source. A column counts characters."""
        if self._reread and self._uncounted:
            start, size, self._uncounted = self._counted.offset, self._uncounted, 0
            for text in self._reread(start, start + size):
                self._counted = position_after(self._counted, text)
        return position_after(self._counted, self.data[:index], self.codec)

    def stop_rereading(self) -> None:
        """Count lines as they pass from now on, which is cheaper if many positions are needed."""
        self.position(0)
        self._reread = None

    def text(self, start: int, end: int) -> bytes:
        with memoryview(self.data) as view:
            return bytes(view[start:end])

    def start_keeping(self) -> None:
        """Keep a copy of everything from `pos` on."""
        self.compact()
        self._kept = bytearray()

    def stop_keeping(self) -> bytes:
        """Return what was read since `start_keeping`, or nothing if it was not called."""
        kept, self._kept = self._kept, None
        return b"" if kept is None else bytes(kept + self.data[: self.pos])


def position_after(start: Position, text: bytes | bytearray, codec: str = "utf-8") -> Position:
    """`text` is UTF-8, and `codec` is what it was in the source."""
    offset, line, column = start
    line_start = text.rfind(b"\n") + 1
    if line_start:
        line, column = line + _count_lines(text), 1
    last = text[line_start:] if line_start else text
    column += len(last if last.isascii() else last.translate(None, _CONTINUATION_BYTES))
    size = len(text if codec == "utf-8" else text.decode(errors="ignore").encode(codec, "replace"))
    return Position(offset + size, line, column)


def _count_lines(text: bytes | bytearray) -> int:
    # replace leaps from one line feed to the next, which beats count where lines are long.
    if text.count(b"\n", -1024) < 8:
        return len(text) - len(text.replace(b"\n", b""))
    return text.count(b"\n")
