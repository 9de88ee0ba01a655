"""Sources: files, URLs, bytes, file objects and iterators, each as a stream of chunks."""

from __future__ import annotations

import codecs
import io
import os
import re
import stat
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple, Protocol, TypeAlias

from jsonvalue.errors import JsonError
from jsonvalue.io.compression import Decompressor, is_compressed
from jsonvalue.io.encoding import Transcoder, is_utf8, to_utf8
from jsonvalue.io.file_objects import read_chunks
from jsonvalue.io.files import FileVersion, StoredFile
from jsonvalue.io.names import LINES_SUFFIXES, is_http, is_url, public_url, suffix_of
from jsonvalue.io.raw_errors import START, Position, TransportError
from jsonvalue.options import ReaderOptions


class Readable(Protocol):
    def read(self, size: int, /) -> bytes | str | None: ...


Source: TypeAlias = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | Readable | Iterator[bytes | str]
)

# It is told how many bytes of a source have been read so far.
OnProgress = Callable[[int], object]
# It gives a source's bytes between two offsets once more.
Reread = Callable[[int, int], Iterable[bytes]]

_BYTES = (bytes, bytearray, memoryview)
_REREAD_SIZE = 1024 * 1024
# A read sets aside all that it is asked for, however little there is.
_LARGEST_READ = 64 * 1024 * 1024
_LINES_TYPE = r"(application|text)/(.+\+|x-)?(ndjson|jsonl|json-?lines)"


def is_source(source: object) -> bool:
    if isinstance(source, (str, os.PathLike, Iterator, *_BYTES)):
        return True
    # A response counts, so that it gets SourceReader's advice and is not taken for plain data.
    return hasattr(source, "read") or _is_response(source)


def _is_response(source: object) -> bool:
    """Recognise one from requests or httpx. Asking it for `content` would download that."""
    return hasattr(type(source), "content") and hasattr(source, "status_code")


def _is_plain_file(file: Any) -> bool:
    """A wrapper such as `GzipFile` may be slow to go back in, or unable to."""
    return type(file.raw if type(file) is io.BufferedReader else file) in (io.FileIO, io.BytesIO)


class StreamInfo(NamedTuple):
    """What a reader may assume about the chunks that it is given."""

    encoding: str | None
    # True if the next chunk is always there at once, as from a regular file.
    never_blocks: bool = False
    may_be_compressed: bool = True
    # Where the first chunk stands in its file, and whether the chunks are only part of that file.
    start: Position = START
    is_partial: bool = False
    reread: Reread | None = None
    # Whether the name or the media type says JSON Lines. Call it after the first chunk.
    says_lines: Callable[[], bool] = lambda: False
    # The most to parse at a time, if that is not the usual.
    chunk_size: int | None = None
    # A pipe ends when its writer does, where a connection may stay open.
    is_pipe: bool = False


class SourceReader:
    """A source, checked at once and opened when its chunks are first asked for."""

    def __init__(
        self,
        source: Source,
        options: ReaderOptions,
        *,
        as_text: bool = False,
        is_lines: bool | None = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        """With `as_text`, a text file gives text, and so `encoding` does not apply to it.

        `is_lines` overrules what the name and the media type say about JSON Lines.
        """
        if not is_source(source):
            raise TypeError(
                "a source is a file name, a URL, bytes, a file object or an iterator of chunks, "
                f"not {type(source).__name__}"
            )
        if _is_response(source):
            raise TypeError(
                "a response is not a source; pass its .content, or to stream it, "
                "its .iter_bytes() or .iter_content(65536)"
            )
        if is_lines is None and suffix_of(source) in LINES_SUFFIXES:
            is_lines = True
        self._is_lines = is_lines
        # Whether a URL's media type is that of JSON Lines. It is known by the first chunk.
        self.served_as_lines = False
        self.encoding = options.encoding
        # The size of the source as stored, if it is known.
        self.size: int | None = None
        self._on_progress = on_progress
        self._options = options
        self._source: Any = source if as_text else self._binary_layer(source)
        status = None
        if isinstance(source, _BYTES):
            self.size = memoryview(source).nbytes
        elif isinstance(source, str | os.PathLike) and not is_url(source):
            status = _stat(source)
        elif hasattr(source, "fileno"):
            with suppress(OSError, ValueError, TypeError):
                status = os.fstat(source.fileno())
        if status and stat.S_ISREG(status.st_mode):
            self.size = status.st_size
        self._is_pipe = status is not None and stat.S_ISFIFO(status.st_mode)
        self.never_blocks = self.size is not None or type(source) in (io.BytesIO, io.StringIO)
        is_plain = not hasattr(source, "read") or _is_plain_file(self._source)
        self._can_reread = self.never_blocks and is_plain
        # The file that this reader has opened, and where the input starts in the caller's file.
        self._file: io.FileIO | None = None
        self._start = 0

    def info(self) -> StreamInfo:
        return StreamInfo(
            self.encoding,
            self.never_blocks,
            reread=self._reread if self._can_reread else None,
            says_lines=lambda: self.served_as_lines if self._is_lines is None else self._is_lines,
            is_pipe=self._is_pipe,
        )

    @contextmanager
    def opened(self) -> Iterator[Iterator[bytes | str]]:
        """Give the bytes as they are stored, or text. What this opens, it closes."""
        try:
            with closing(self._chunks()) as chunks:
                yield chunks
        finally:
            if self._file:
                self._file.close()

    def _chunks(self) -> Generator[bytes | str, None, None]:
        position = 0
        for chunk in self._open():
            if not isinstance(chunk, (str, *_BYTES)):
                raise TypeError(f"a source's chunks are bytes or text, not {type(chunk).__name__}")
            position += len(chunk)
            if self._on_progress:
                self._on_progress(position)
            yield chunk

    def _reread(self, start: int, end: int) -> Iterator[bytes]:
        """Use the file that is open, since its name may have moved to another."""
        file = self._file or self._source
        for at in range(start, end, _REREAD_SIZE):
            size = min(_REREAD_SIZE, end - at)
            if isinstance(file, _BYTES):
                yield bytes(memoryview(file).cast("B")[at : at + size])
            else:
                resume = file.tell()
                file.seek(self._start + at)
                chunk = file.read(size)
                file.seek(resume)
                yield chunk

    def _open(self) -> Iterator[bytes | str]:
        source, size = self._source, min(self._options.buffer_size, _LARGEST_READ)
        if is_http(source):
            from jsonvalue.io.urls import download

            yield from download(source, self._options, self._note_type)
        elif is_url(source):
            from jsonvalue.io.remote import remote_file

            yield from remote_file(source).chunks(size)
        elif isinstance(source, str | os.PathLike):
            self._file = io.FileIO(source)
            yield from read_chunks(self._file, size)
        elif isinstance(source, _BYTES):
            view = memoryview(source).cast("B")
            for start in range(0, len(view), size):
                yield bytes(view[start : start + size])
        elif hasattr(source, "read"):
            self._start = source.tell() if self._can_reread else 0
            yield from read_chunks(source, size)
        else:
            # Not `yield from`, which would close the caller's generator along with ours.
            for chunk in source:  # noqa: UP028
                yield chunk

    def _note_type(self, media_type: str) -> None:
        self.served_as_lines = re.fullmatch(_LINES_TYPE, media_type) is not None

    def _binary_layer(self, source: Source) -> Source:
        """Read an untouched text file as bytes: its own read waits for a full buffer."""
        exact = ("strict", "surrogateescape")
        if type(source) is not io.TextIOWrapper or source.errors not in exact:
            return source
        try:
            # This changes nothing, and is refused once the wrapper has read ahead.
            source.reconfigure(encoding=source.encoding, errors=source.errors)
        except io.UnsupportedOperation:
            return source
        # The wrapper closes its buffer when it is collected.
        self._wrapper = source
        self.encoding = self.encoding or (None if is_utf8(source.encoding) else source.encoding)
        binary: Readable = source.buffer
        return binary


def utf8_chunks(
    chunks: Iterator[Any], decompressor: Decompressor, transcoder: Transcoder
) -> Iterator[bytes]:
    for data in decompressor.decompress_all(chunks):
        yield from transcoder.feed(data)
    yield from transcoder.feed(b"", final=True)


def read_head(source: Source, options: ReaderOptions, size: int) -> str | None:
    """Return up to `size` characters from the start of a source, or None if it is no text."""
    decompressor = Decompressor(options.buffer_size, options.max_record_bytes)
    head = ""
    with SourceReader(source, options).opened() as chunks:
        data = utf8_chunks(chunks, decompressor, Transcoder(options.encoding))
        try:
            for text in codecs.iterdecode(data, "utf-8", "surrogateescape"):
                head += text
                if len(head) >= size:
                    break
        except TransportError:
            return head or None
    return head[:size]


def read_small(
    file: StoredFile, options: ReaderOptions, limit: int
) -> tuple[bytes, FileVersion] | None:
    """Return a whole file as UTF-8, and its version.

    None leaves it to a `SourceReader`: it is over `limit` bytes, or has an error to be located.
    """
    try:
        if (whole := file.read_whole(limit)) is None:
            return None
        data, version = whole
        if is_compressed(data):
            unpacked = bytearray()
            for piece in Decompressor(limit, options.max_record_bytes).decompress_all([data]):
                unpacked += piece
                if len(unpacked) > limit:
                    return None
            data = bytes(unpacked)
        return to_utf8(data, options.encoding), version
    except (JsonError, TransportError, UnicodeError):
        return None


def _stat(name: str | os.PathLike[str]) -> os.stat_result:
    try:
        return os.stat(name)
    except OSError as error:
        if isinstance(name, str) and name.lstrip().startswith(("{", "[")):
            raise FileNotFoundError(
                error.errno, "a str source is a file name; pass JSON text as bytes", name[:40]
            ) from None
        if isinstance(name, str) and "://" in name:
            raise OSError(error.errno, error.strerror, public_url(name)) from None
        raise
