"""An HTTP response that is strict about where it ends. http.client takes many cuts for the end."""

from __future__ import annotations

import io
import re
from http.client import HTTPException, HTTPResponse, IncompleteRead

_MAX_LINE = 64 * 1024
_MAX_HEADER_LINES = 1000
_is_interim = re.compile(rb"HTTP/\S+\s+1(?!01)\d\d\s").match
_is_field = re.compile(rb"[!-9;-~]+:|[ \t]").match


class StrictResponse(HTTPResponse):
    def begin(self) -> None:
        stream = _WholeLines(self.fp.detach())
        try:
            self.fp = io.BufferedReader(io.BytesIO(_read_head(stream)))
            super().begin()
        finally:
            self.fp = stream
        if self.listed("Transfer-Encoding")[-1:] == ["chunked"]:
            # http.client misses it after another coding, and would give chunk sizes as data.
            self.chunked, self.chunk_left, self.length = True, None, None
        elif lengths := set(self.listed("Content-Length")):
            length = lengths.pop()
            if lengths or not re.fullmatch("[0-9]{1,19}", length):
                raise HTTPException("its Content-Length is not one number")
            if self.length is None:
                self.length = int(length)

    def listed(self, header: str) -> list[str]:
        """Return the comma-separated items of a header, in lower case."""
        items = ",".join(self.headers.get_all(header, ())).lower().split(",")
        return [item.strip() for item in items if item.strip()]


class _WholeLines(io.BufferedReader):
    """Refuses a cut line: the chunk size `00ff`, cut to `00`, would end the body."""

    def readline(self, size: int | None = -1, /) -> bytes:
        line = super().readline(size)
        if line and not line.endswith(b"\n") and len(line) != size:
            raise IncompleteRead(line)
        return line


def _read_head(stream: _WholeLines) -> bytes:
    """Return the status line and headers of the final response, past any such as 103."""
    lines: list[bytes] = []
    for _ in range(_MAX_HEADER_LINES):
        try:
            line = stream.readline(_MAX_LINE)
        except IncompleteRead:
            line = b""
        if not line:
            raise HTTPException("the connection closed before the end of the headers")
        if not line.endswith(b"\n"):
            break
        if not lines and not line.lstrip().startswith(b"HTTP/"):
            raise HTTPException("the answer is not HTTP")
        if line in (b"\r\n", b"\n"):
            if not _is_interim(lines[0]):
                return b"".join(lines) + line
            lines.clear()
        # http.client ignores all headers after a malformed one, even Content-Length.
        elif not lines or _is_field(line):
            lines.append(line)
    raise HTTPException("the headers are too long")
