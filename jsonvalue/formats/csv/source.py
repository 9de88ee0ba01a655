"""A CSV file as decoded lines, each of which knows its place."""

from __future__ import annotations

import codecs
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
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
_USUAL_LINE = 4096
_undecoded = re.compile("[\udc80-\udcff]").search
_line_breaks = re.compile(r"\r\n?|\n").finditer
_line: Any = re.compile(r"[^\r\n]*+\r?\n?").match


class Row(NamedTuple):
    """A quoted cell still has its quotes. A row with a flaw has no cells."""

    cells: list[str]
    text: str
    line: int
    offset: int
    codec: str
    flaw: RawError | None = None

    @property
    def raw(self) -> bytes:
        return self.text.rstrip("\r\n").encode(errors="surrogateescape")

    @property
    def start(self) -> Position:
        return Position(self.offset, self.line, 1)

    def start_of(self, number: int) -> int:
        """Return the index in the text of a cell, or of the row's end if it has no such cell."""
        if number >= len(self.cells):
            return len(self.text.rstrip("\r\n"))
        index = 0
        for cell in self.cells[:number]:
            index = max(self.text.find(cell, index), index) + len(cell) + 1
        return index

    def error(self, flaw: RawError, path: str) -> JsonError:
        before = self.text[: flaw.index or 0]
        starts = [0, *(found.end() for found in _line_breaks(before))]
        offset = self.offset + _size(before, self.codec)
        line, column = self.line + len(starts) - 1, len(before) - starts[-1] + 1
        return flaw.located(Position(offset, line, column), path)


def _size(text: str, codec: str) -> int:
    return len(text.encode(codec, "surrogateescape" if codec == "utf-8" else "replace"))


class Lines:
    """Yields each line as a row that is not yet cut into cells."""

    def __init__(self, texts: Iterator[str], start: Position, codec: str, limit: int) -> None:
        self.offset, self.number, _ = start
        self.codec = codec
        self.limit = limit
        # Lines that were given back, and come first.
        self.again: deque[Row] = deque()
        # Gives a second reader of the same lines, from their start.
        self.reopen: Callable[[], Lines] | None = None
        # Rows before this offset share one search for a closing quote, which a span would repeat.
        self.shared_until = 0
        self._in_long_line, self._last_character = False, ""
        self._texts = texts
        self._text, self._index = "", 0
        self._interruption: TransportError | None = None

    @property
    def position(self) -> Position:
        return Position(self.offset, self.number, 1)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        if self.again:
            return self.again.popleft()
        if self._in_long_line:
            self._finish_long_line()
        codec, limit, flaw = self.codec, self.limit, None
        index = self._index
        text = self._text[index : self._text.find("\n", index, index + _USUAL_LINE) + 1]
        # Spelled out, since the search for either line break takes three times as long.
        if text and len(text) <= limit and ("\r" not in text or text.find("\r") == len(text) - 2):
            self._index += len(text)
        elif not (text := self._readline()):
            raise StopIteration
        if text.isascii() and codec == "utf-8":
            size = len(text)
        else:
            size = _size(text, codec)
            if bad := _undecoded(text):
                flaw = not_utf8(ord(bad[0]) - 0xDC00, bad.start())
        if size > limit and _size(text.rstrip("\r\n"), codec) > limit:
            # The rest is read only if reading goes on.
            flaw, self._in_long_line = too_large(limit, 0), text[-1] != "\n"
            self._last_character = text[-1]
        line = tuple.__new__(Row, ([], text, self.number, self.offset, codec, flaw))
        self.number += 1
        self.offset += size
        return line

    def peek(self, size: int) -> str:
        """Return the next characters, or nothing if lines were given back."""
        if self._in_long_line:
            self._finish_long_line()
        if len(self._text) - self._index < size:
            self._fill(size)
        return "" if self.again else self._text[self._index : self._index + size]

    def take(self, text: str) -> Lines | None:
        """Pass over peeked lines that end in line feeds, and return them, unless one has a flaw."""
        try:
            data = text.encode()
        except UnicodeEncodeError:
            return None
        size = len(data) if self.codec == "utf-8" else _size(text, self.codec)
        if size > self.limit:
            return None
        taken = Lines(iter([text]), self.position, self.codec, self.limit)
        self._index += len(text)
        self.number += text.count("\n")
        self.offset += size
        return taken

    def skip(self, size: int = _READ_SIZE, until: str | None = None) -> None:
        """Pass over whole lines in so many characters and before `until`, but leave the last."""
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
            passed = text[start : end + 1 + (text[end : end + 2] == "\r\n")]
            self._index += len(passed)
            self.number += passed.count("\n") + passed.count("\r") - passed.count("\r\n")
            self.offset += _size(passed, self.codec)

    def _finish_long_line(self) -> None:
        self._in_long_line, rest = False, self._last_character
        while rest[-1:] not in "\r\n":
            rest = self._readline()
            self.offset += _size(rest, self.codec)
        # The limit may fall between the two characters of a line break.
        if rest[-1:] == "\r" and self._next_character() == "\n":
            self._index += 1
            self.offset += _size("\n", self.codec)

    def _next_character(self) -> str:
        if self._index == len(self._text):
            self._fill(1)
        return self._text[self._index : self._index + 1]

    def _readline(self) -> str:
        """Return a line, or as much of one as shows that it is too large."""
        most = self.limit + 2
        while True:
            text: str = _line(self._text, self._index, self._index + most)[0]
            if self._index + len(text) < len(self._text) or text[-1:] == "\n" or len(text) == most:
                break
            if not self._fill(min(2 * len(text) + 1, most)):
                if self._interruption:
                    raise self._interruption.located(self.position, "$")
                break
        self._index += len(text)
        return text

    def _fill(self, size: int) -> bool:
        """Have `size` characters ready, or all that are left. Say whether any were added."""
        parts = [self._text[self._index :]]
        before = ready = len(parts[0])
        try:
            while ready < size and (text := next(self._texts, None)) is not None:
                parts.append(text)
                ready += len(text)
        except TransportError as interruption:
            # It is raised at the line that it cuts short.
            self._interruption = interruption
        self._text, self._index = "".join(parts), 0
        return ready > before


@contextmanager
def open_lines(
    path: str, options: ReaderOptions, watch: Callable[[int], object] | None = None
) -> Iterator[Lines]:
    with ExitStack() as stack:
        lines = _open(stack, path, options, watch)
        # Without a byte order mark, a NUL in the first name of a UTF-8 file looks like UTF-16.
        is_guess = options.encoding is None and lines.codec != "utf-8" and not lines.offset
        if is_guess and not any(_line_breaks(lines.peek(_READ_SIZE))):
            as_utf8 = replace(options, encoding="utf-8")
            if "\n" in (narrow := _open(stack, path, as_utf8, watch)).peek(_READ_SIZE):
                lines, options = narrow, as_utf8
        lines.reopen = partial(_open, stack, path, options, None)
        yield lines


def _open(
    stack: ExitStack, path: str, options: ReaderOptions, watch: Callable[[int], object] | None
) -> Lines:
    source = SourceReader(path, options, on_progress=watch)
    transcoder = Transcoder(options.encoding)
    chunks = stack.enter_context(source.opened())
    unpacker = Decompressor(options.buffer_size, options.max_record_bytes)
    texts = _decoded(utf8_chunks(chunks, unpacker, transcoder))
    lines = Lines(texts, Position(0, 1, 1), "", options.max_record_bytes)
    # The first bytes tell the encoding.
    lines.peek(1)
    lines.codec, lines.offset = transcoder.codec, transcoder.mark_size
    return lines


@contextmanager
def open_lines_at(path: str, options: ReaderOptions, start: Position) -> Iterator[Lines]:
    """Start at a line of a plain UTF-8 file."""
    with ExitStack() as stack:

        def reopen() -> Lines:
            data = LocalFile(path).read_range(start.offset, os.path.getsize(path), _READ_SIZE)
            texts = _decoded(stack.enter_context(closing(data)))
            return Lines(texts, start, "utf-8", options.max_record_bytes)

        lines = reopen()
        lines.reopen = reopen
        yield lines


def _decoded(data: Iterator[bytes]) -> Iterator[str]:
    return codecs.iterdecode(data, "utf-8", "surrogateescape")


def too_large(limit: int, index: int) -> RawError:
    reason = f"a row is larger than {limit:,} bytes"
    return RawError(
        reason,
        index,
        hint=Advice("look for a stray quote, or raise ", Option("max_record_bytes")),
        kind=LimitError,
    )
