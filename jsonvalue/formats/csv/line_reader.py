"""Reading a CSV file as decoded lines, each with its line number and byte offset."""

from __future__ import annotations

import codecs
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Self

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, LimitError
from jsonvalue.io.compression import Decompressor
from jsonvalue.io.encoding import Transcoder
from jsonvalue.io.files import LocalFile
from jsonvalue.io.raw_errors import Position, RawError, TransportError
from jsonvalue.io.sources import SourceReader, utf8_chunks
from jsonvalue.options import ReaderOptions
from jsonvalue.reading.diagnosis import not_utf8

_READ_SIZE = 64 * 1024
_SHORT_LINE_SIZE = 4096
_find_undecoded_byte = re.compile("[\udc80-\udcff]").search
_line_breaks = re.compile(r"\r\n?|\n").finditer
_match_line: Any = re.compile(r"[^\r\n]*+\r?\n?").match


class CsvRow(NamedTuple):
    """A row, or a line that is not yet split into cells. A quoted cell still has its quotes."""

    cells: list[str]
    text: str
    line: int
    offset: int
    codec: str
    # Why the row is bad. Its cells are then not to be used.
    error: RawError | None = None

    @property
    def raw(self) -> bytes:
        return self.text.rstrip("\r\n").encode(errors="surrogateescape")

    @property
    def start(self) -> Position:
        return Position(self.offset, self.line, 1)

    def cell_index(self, number: int) -> int:
        """Return where a cell starts in `text`, or where the row ends if it has no such cell."""
        if number >= len(self.cells):
            return len(self.text.rstrip("\r\n"))
        index = 0
        for cell in self.cells[:number]:
            index = max(self.text.find(cell, index), index) + len(cell) + 1
        return index

    def locate(self, error: RawError, path: str) -> JsonError:
        """Turn an error at an index into `text` into one with a position in the file."""
        before = self.text[: error.index or 0]
        starts = [0, *(found.end() for found in _line_breaks(before))]
        offset = self.offset + _byte_size(before, self.codec)
        line, column = self.line + len(starts) - 1, len(before) - starts[-1] + 1
        return error.located(Position(offset, line, column), path)


def _byte_size(text: str, codec: str) -> int:
    return len(text.encode(codec, "surrogateescape" if codec == "utf-8" else "replace"))


class CsvLineReader:
    """Yields each line as a `CsvRow` with no cells."""

    def __init__(
        self,
        texts: Iterator[str],
        start: Position,
        codec: str,
        limit: int,
        reopen: Callable[[], CsvLineReader] | None = None,
    ) -> None:
        """`limit` is the most bytes in a row. `reopen` gives a new reader of the same lines."""
        self.offset, self.line_number, _ = start
        self.codec = codec
        self.limit = limit
        self.reopen = reopen
        self._pushed_back: deque[CsvRow] = deque()
        self._shared_search_end = 0
        self._in_long_line, self._last_character = False, ""
        self._texts = texts
        self._text, self._index = "", 0
        self._transport_error: TransportError | None = None

    @property
    def position(self) -> Position:
        return Position(self.offset, self.line_number, 1)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> CsvRow:
        if self._pushed_back:
            return self._pushed_back.popleft()
        if self._in_long_line:
            self._finish_long_line()
        codec, limit, error = self.codec, self.limit, None
        index = self._index
        text = self._text[index : self._text.find("\n", index, index + _SHORT_LINE_SIZE) + 1]
        # The fast path, for LF and CR LF. A search for either CR or LF takes three times as long.
        if text and len(text) <= limit and ("\r" not in text or text.find("\r") == len(text) - 2):
            self._index += len(text)
        elif not (text := self._readline()):
            raise StopIteration
        if text.isascii() and codec == "utf-8":
            size = len(text)
        else:
            size = _byte_size(text, codec)
            if bad := _find_undecoded_byte(text):
                error = not_utf8(ord(bad[0]) - 0xDC00, bad.start())
        if size > limit and _byte_size(text.rstrip("\r\n"), codec) > limit:
            # The rest of the line is skipped only when the next line is asked for.
            error, self._in_long_line = row_too_large(limit, 0), text[-1] != "\n"
            self._last_character = text[-1]
        line = tuple.__new__(CsvRow, ([], text, self.line_number, self.offset, codec, error))
        self.line_number += 1
        self.offset += size
        return line

    def push_back(self, lines: list[CsvRow]) -> None:
        """Yield these lines again, before any others."""
        self._pushed_back.extendleft(reversed(lines))

    def note_shared_search(self, end: int) -> None:
        """Record that the rows before the offset `end` share one search for a closing quote."""
        self._shared_search_end = end

    def may_start_span(self, offset: int) -> bool:
        """A span must not start among rows that share a search, since it would repeat it."""
        return offset >= self._shared_search_end

    def peek(self, size: int) -> str:
        """Return the next characters, or nothing if lines were pushed back."""
        if self._in_long_line:
            self._finish_long_line()
        if len(self._text) - self._index < size:
            self._fill(size)
        return "" if self._pushed_back else self._text[self._index : self._index + size]

    def consume(self, text: str) -> CsvLineReader | None:
        """Move past peeked lines that end in line feeds, and return a reader of just those.

        Return None, and do not move, if they are badly encoded or larger than the limit.
        """
        try:
            data = text.encode()
        except UnicodeEncodeError:
            return None
        size = len(data) if self.codec == "utf-8" else _byte_size(text, self.codec)
        if size > self.limit:
            return None
        taken = CsvLineReader(iter([text]), self.position, self.codec, self.limit)
        self._index += len(text)
        self.line_number += text.count("\n")
        self.offset += size
        return taken

    def skip(self, size: int = _READ_SIZE, until: str | None = None) -> None:
        """Skip the lines in the next `size` characters before any `until`, but for the last."""
        if size <= 0 or self._in_long_line:
            return
        size = min(size, _READ_SIZE)
        if len(self._text) - self._index < size:
            self._fill(size)
        text, start = self._text, self._index
        end = start + size
        if until and (found := text.find(until, start, end)) >= 0:
            end = found
        for _ in range(2):
            end = max(start, text.rfind("\n", start, end), text.rfind("\r", start, end))
            end -= end > start and text[end - 1 : end + 1] == "\r\n"
        if end > start:
            skipped = text[start : end + 1 + (text[end : end + 2] == "\r\n")]
            self._index += len(skipped)
            self.line_number += skipped.count("\n") + skipped.count("\r") - skipped.count("\r\n")
            self.offset += _byte_size(skipped, self.codec)

    def _finish_long_line(self) -> None:
        self._in_long_line, rest = False, self._last_character
        while rest[-1:] not in "\r\n":
            rest = self._readline()
            self.offset += _byte_size(rest, self.codec)
        # The limit may fall between the two characters of a line break.
        if rest[-1:] == "\r" and self._next_character() == "\n":
            self._index += 1
            self.offset += _byte_size("\n", self.codec)

    def _next_character(self) -> str:
        if self._index == len(self._text):
            self._fill(1)
        return self._text[self._index : self._index + 1]

    def _readline(self) -> str:
        """Return a line, or enough of it to show that it is too large."""
        max_size = self.limit + 2
        while True:
            text: str = _match_line(self._text, self._index, self._index + max_size)[0]
            if (
                self._index + len(text) < len(self._text)
                or text[-1:] == "\n"
                or len(text) == max_size
            ):
                break
            if not self._fill(min(2 * len(text) + 1, max_size)):
                if self._transport_error:
                    raise self._transport_error.located(self.position, "$")
                break
        self._index += len(text)
        return text

    def _fill(self, size: int) -> bool:
        """Buffer `size` characters, or all that are left. Say whether any were added."""
        parts = [self._text[self._index :]]
        before = ready = len(parts[0])
        try:
            while ready < size and (text := next(self._texts, None)) is not None:
                parts.append(text)
                ready += len(text)
        except TransportError as error:
            # Raise it later, at the line that it cuts short.
            self._transport_error = error
        self._text, self._index = "".join(parts), 0
        return ready > before


@contextmanager
def open_lines(
    path: str, options: ReaderOptions, on_progress: Callable[[int], object] | None = None
) -> Iterator[CsvLineReader]:
    with ExitStack() as stack:
        lines = _open(stack, path, options, on_progress)
        # Without a byte order mark, a NUL in the first name of a UTF-8 file looks like UTF-16.
        is_guess = options.encoding is None and lines.codec != "utf-8" and not lines.offset
        if is_guess and not any(_line_breaks(lines.peek(_READ_SIZE))):
            as_utf8 = replace(options, encoding="utf-8")
            if "\n" in (utf8_lines := _open(stack, path, as_utf8, on_progress)).peek(_READ_SIZE):
                lines = utf8_lines
        yield lines


def _open(
    stack: ExitStack, path: str, options: ReaderOptions, on_progress: Callable[[int], object] | None
) -> CsvLineReader:
    source = SourceReader(path, options, on_progress=on_progress)
    transcoder = Transcoder(options.encoding)
    chunks = stack.enter_context(source.opened())
    decompressor = Decompressor(options.buffer_size, options.max_record_bytes)
    texts = _decoded(utf8_chunks(chunks, decompressor, transcoder))
    # The transcoder knows the encoding only once it has seen the first bytes.
    try:
        texts = chain([next(texts, "")], texts)
    except TransportError as error:
        texts = _raise_when_read(error)
    start = Position(transcoder.mark_size, 1, 1)
    reopen = partial(_open, stack, path, options, None)
    return CsvLineReader(texts, start, transcoder.codec, options.max_record_bytes, reopen)


def _raise_when_read(error: TransportError) -> Iterator[str]:
    yield from ()
    raise error


@contextmanager
def open_lines_at(path: str, options: ReaderOptions, start: Position) -> Iterator[CsvLineReader]:
    """Start at a given line of an uncompressed UTF-8 file."""
    with ExitStack() as stack:

        def reopen() -> CsvLineReader:
            data = LocalFile(path).read_range(start.offset, os.path.getsize(path), _READ_SIZE)
            texts = _decoded(stack.enter_context(closing(data)))
            return CsvLineReader(texts, start, "utf-8", options.max_record_bytes, reopen)

        yield reopen()


def _decoded(data: Iterator[bytes]) -> Iterator[str]:
    return codecs.iterdecode(data, "utf-8", "surrogateescape")


def row_too_large(limit: int, index: int) -> RawError:
    reason = f"a row is larger than {limit:,} bytes"
    return RawError(
        reason,
        index,
        hint=Advice("look for a stray quote, or raise ", Option("max_record_bytes")),
        kind=LimitError,
    )
