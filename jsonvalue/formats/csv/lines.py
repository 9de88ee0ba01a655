"""A CSV file's lines as UTF-8, with their positions in the file."""

from __future__ import annotations

import os
import re
import string
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import LimitError
from jsonvalue.formats.csv.conventions import SPACES
from jsonvalue.io.compression import Decompressor
from jsonvalue.io.encoding import Transcoder
from jsonvalue.io.files import LocalFile
from jsonvalue.io.raw_errors import Position, RawError, TransportError
from jsonvalue.io.sources import OnProgress, SourceReader, utf8_chunks
from jsonvalue.options import ReaderOptions

BLOCK_SIZE = 64 * 1024
# It is quicker to pass this many one by one than to count those of a block.
_FEW_LINES = 32
# The bytes that an empty row may have, whatever its delimiter.
_NO_CONTENT = (SPACES + string.punctuation).encode()

_match_to_line_break: Any = re.compile(rb"[^\r\n]*+").match
_match_line_break: Any = re.compile(rb"\r?\n?").match


def count_line_breaks(data: bytes) -> int:
    returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return data.count(b"\n") + returns


def stored_size(data: bytes, codec: str) -> int:
    """Return how many bytes some UTF-8 took in the file's own encoding."""
    if codec == "utf-8":
        return len(data)
    return len(data.decode(errors="replace").encode(codec, "replace"))


def row_too_large(limit: int, index: int) -> RawError:
    hint = Advice("look for a stray quote, or raise ", Option("max_record_bytes"))
    return RawError(f"a row is larger than {limit:,} bytes", index, hint=hint, kind=LimitError)


class Lines:
    """A cursor that only moves forward. A line ends in LF, CR LF or CR."""

    def __init__(
        self, open_chunks: Callable[[], Iterator[bytes]], start: Position, codec: str, limit: int
    ) -> None:
        """`limit` is the most bytes in a row."""
        self._open_chunks, self._start = open_chunks, start
        self.codec, self.limit = codec, limit
        self.offset, self.line, _ = start
        # The bytes of UTF-8 since the start. `offset` counts in the file's own encoding.
        self.passed = 0
        self._chunks = open_chunks()
        self._data, self._index, self._last_line = b"", 0, 0
        self._interruption: TransportError | None = None

    def close(self) -> None:
        if isinstance(self._chunks, Generator):
            self._chunks.close()

    def reopened(self) -> Lines:
        return Lines(self._open_chunks, self._start, self.codec, self.limit)

    @property
    def position(self) -> Position:
        return Position(self.offset, self.line, 1)

    def peek_line(self) -> bytes:
        """Return the next line with its line break, or enough of it to pass the limit."""
        while True:
            data, index = self._data, self._index
            end = _match_to_line_break(data, index, min(len(data), index + self.limit + 1)).end()
            # A line feed may yet follow a carriage return.
            if end + 2 <= len(data) or not self._fill(2 * (end - index) + 2):
                break
        if self._interruption and end == len(data):
            raise self._interruption.located(self.position, "$")
        return data[index : _match_line_break(data, end).end()]

    def peek_block(self) -> tuple[bytes, int, int]:
        """Return a buffer, and a range of whole lines that starts at the cursor and may be empty.

        It never includes the file's last line of content, which may be a row of totals.
        """
        if len(self._data) - self._index < BLOCK_SIZE:
            self._fill(2 * BLOCK_SIZE)
        return self._data, self._index, max(self._index, self._last_line)

    def advance(self, data: bytes, line_breaks: int | None = None) -> None:
        """Move past bytes that were peeked."""
        self._index += len(data)
        self.passed += len(data)
        self.offset += stored_size(data, self.codec)
        self.line += count_line_breaks(data) if line_breaks is None else line_breaks

    def skip_to(self, line: int) -> None:
        while self.line + _FEW_LINES < line:
            data, start, stop = self.peek_block()
            if start == stop or self.line + count_line_breaks(data[start:stop]) > line:
                break
            self.advance(data[start:stop])
        while self.line < line and (data := self.peek_line()):
            self.advance(data)

    def catch_up(self, other: Lines) -> None:
        """Move to another cursor over the same lines, unless this one is ahead of it."""
        while self.passed < other.passed and (self._index < len(self._data) or self._fill(1)):
            step = min(other.passed - self.passed, len(self._data) - self._index)
            self._index, self.passed = self._index + step, self.passed + step
            self.offset, self.line = other.offset, other.line

    def _fill(self, size: int) -> bool:
        """Buffer `size` bytes ahead, or all that are left. Say whether any were added."""
        parts, ready = [], len(self._data) - self._index
        try:
            while ready < size and (chunk := next(self._chunks, None)) is not None:
                parts.append(chunk)
                ready += len(chunk)
        except TransportError as error:
            # It is raised at the line that it cuts short.
            self._interruption = error
        if not any(parts):
            return False
        data = self._data = b"".join([self._data[self._index :], *parts])
        end = len(data.rstrip(_NO_CONTENT))
        self._index, self._last_line = 0, max(data.rfind(mark, 0, end) for mark in b"\r\n") + 1
        return True


class CsvFile:
    """A local file, which may be compressed and in any encoding."""

    def __init__(self, path: str, options: ReaderOptions) -> None:
        self._path = path
        self._read_head(options)
        # Without a byte order mark, a NUL in the first name of a UTF-8 file looks like UTF-16.
        is_guess = options.encoding is None and self._codec != "utf-8" and not self._start.offset
        if is_guess and not count_line_breaks(self.head):
            self._read_head(replace(options, encoding="utf-8"))
            if b"\n" not in self.head:
                self._read_head(options)

    def _read_head(self, options: ReaderOptions) -> None:
        self._options, self._is_all_in_head = options, False
        transcoder, head = Transcoder(options.encoding), bytearray()
        with suppress(TransportError):
            for chunk in self._chunks(transcoder, None):
                head += chunk
                if len(head) >= BLOCK_SIZE:
                    break
            else:
                self._is_all_in_head = True
        self.head = bytes(head)
        self._codec, self._start = transcoder.codec or "utf-8", Position(transcoder.mark_size, 1, 1)

    def _chunks(self, transcoder: Transcoder, on_progress: OnProgress | None) -> Iterator[bytes]:
        options = self._options
        decompressor = Decompressor(options.buffer_size, options.max_record_bytes)
        with SourceReader(self._path, options, on_progress=on_progress).opened() as chunks:
            yield from utf8_chunks(chunks, decompressor, transcoder)

    def lines(self, on_progress: OnProgress | None = None) -> Lines:
        def open_chunks() -> Iterator[bytes]:
            if self._is_all_in_head:
                return iter([self.head])
            return self._chunks(Transcoder(self._options.encoding), next(reports, None))

        # Only the first cursor reports progress, and none that is reopened from it.
        reports = iter([on_progress])
        return Lines(open_chunks, self._start, self._codec, self._options.max_record_bytes)


def lines_at(path: str, start: Position, limit: int) -> Lines:
    """Start at a given line of an uncompressed UTF-8 file."""
    file, size = LocalFile(path), os.path.getsize(path)
    return Lines(lambda: file.read_range(start.offset, size, BLOCK_SIZE), start, "utf-8", limit)
