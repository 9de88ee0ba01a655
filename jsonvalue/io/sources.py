"""Sources: files, URLs, bytes, file objects and iterators, each as a stream of chunks."""

from __future__ import annotations

import io
import os
import re
import stat
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any, Protocol, TypeAlias

from jsonvalue.io.encoding import ENCODING_HINT, is_utf8
from jsonvalue.io.names import is_url, public_url, suffix_of
from jsonvalue.io.raw_errors import TransportError
from jsonvalue.options import ReaderOptions


class Readable(Protocol):
    def read(self, size: int, /) -> bytes | str | None: ...


Source: TypeAlias = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | Readable | Iterator[bytes | str]
)

_BYTES = (bytes, bytearray, memoryview)
_REREAD_SIZE = 1024 * 1024
# A read sets aside all that it is asked for, however little there is.
_LARGEST_READ = 64 * 1024 * 1024
_LINES_TYPE = r"(application|text)/(.+\+|x-)?(ndjson|jsonl|json-?lines)"


def is_source(source: object) -> bool:
    if isinstance(source, (str, os.PathLike, Iterator, *_BYTES)):
        return True
    # A response counts, so that it gets Input's advice and is not taken for plain data.
    return hasattr(source, "read") or _is_response(source)


def _is_response(source: object) -> bool:
    """Recognise one from requests or httpx. Asking it for `content` would download that."""
    return hasattr(type(source), "content") and hasattr(source, "status_code")


class SourceReader:
    """A source, checked at once and opened when its chunks are first asked for."""

    def __init__(self, source: Source, options: ReaderOptions, as_text: bool = False) -> None:
        """`as_text` has a text file decode itself, so that `encoding` need not be heeded."""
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
        self.suffix = suffix_of(source)
        # Whether a URL's media type is that of JSON Lines. It is known by the first chunk.
        self.served_as_lines = False
        # False where the caller has named the format.
        self.heeds_type = True
        self.encoding = options.encoding
        # The size of the source as stored, if it is known.
        self.size: int | None = None
        # It is told how much of that has been read.
        self.watch: Callable[[int], object] | None = None
        self._options = options
        self._source: Any = source if as_text else self._under_text(source)
        if isinstance(source, _BYTES):
            self.size = memoryview(source).nbytes
        elif isinstance(source, str | os.PathLike) and not is_url(source):
            self.size = _regular_size(_stat(source))
        elif hasattr(source, "fileno"):
            try:
                self.size = _regular_size(os.fstat(source.fileno()))
            except (OSError, ValueError, TypeError):
                self.size = None
        self.can_reread = self.size is not None and not hasattr(source, "read")
        self._file: io.FileIO | None = None
        self.patient = self.size is not None or type(source) in (io.BytesIO, io.StringIO)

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
            if self.watch:
                self.watch(position)
            yield chunk

    def reread(self, start: int, end: int) -> Iterator[bytes]:
        """Yield again some of what has been read, from the very file even if its name has moved."""
        for at in range(start, end, _REREAD_SIZE):
            size = min(_REREAD_SIZE, end - at)
            if self._file is None:
                yield bytes(memoryview(self._source).cast("B")[at : at + size])
            else:
                resume = self._file.tell()
                self._file.seek(at)
                chunk = self._file.read(size)
                self._file.seek(resume)
                yield chunk

    def _open(self) -> Iterator[bytes | str]:
        source, size = self._source, min(self._options.buffer_size, _LARGEST_READ)
        if is_url(source):
            from jsonvalue.io.urls import download

            yield from download(source, self._options, self._note_type)
        elif isinstance(source, str | os.PathLike):
            self._file = io.FileIO(source)
            yield from _read_file(self._file, size)
        elif isinstance(source, _BYTES):
            view = memoryview(source).cast("B")
            for start in range(0, len(view), size):
                yield bytes(view[start : start + size])
        elif hasattr(source, "read"):
            yield from _read_file(source, size)
        else:
            # Not `yield from`, which would close the caller's generator along with ours.
            for chunk in source:  # noqa: UP028
                yield chunk

    def _note_type(self, media_type: str) -> None:
        self.served_as_lines = self.heeds_type and re.fullmatch(_LINES_TYPE, media_type) is not None

    def _under_text(self, source: Source) -> Source:
        """Read an untouched text file as bytes: its own read waits for a full buffer."""
        if type(source) is not io.TextIOWrapper or source.errors not in (
            "strict",
            "surrogateescape",
        ):
            return source
        try:
            # This changes nothing, and is refused once the wrapper has read ahead.
            source.reconfigure(encoding=source.encoding, errors=source.errors)
        except io.UnsupportedOperation:
            return source
        # The wrapper closes its buffer when it is collected.
        self._wrapper = source
        self.encoding = self.encoding or (None if is_utf8(source.encoding) else source.encoding)
        under: Readable = source.buffer
        return under


def _stat(name: str | os.PathLike[str]) -> os.stat_result:
    try:
        return os.stat(name)
    except OSError as error:
        if isinstance(name, str) and name.lstrip().startswith(("{", "[")):
            raise FileNotFoundError(
                error.errno, "a str source is a file name; pass JSON text as bytes", name[:40]
            ) from None
        if isinstance(name, str) and "://" in name:
            reason = "no such file, and only http and https URLs are read"
            raise FileNotFoundError(error.errno, reason, public_url(name)) from None
        raise


def _regular_size(status: os.stat_result) -> int | None:
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _read_file(file: Any, size: int) -> Iterator[bytes | str]:
    read = _prompt_reader(file)
    while True:
        try:
            chunk = read(size)
            if chunk is None or (not chunk and _never_blocks(file)):
                _wait_for(file)
                chunk = read(size)
        except EOFError as error:
            raise TransportError(f"the input ends too early ({error})", truncated=True) from None
        except UnicodeDecodeError as error:
            reason = f"the text from here on is not all valid {error.encoding}"
            raise TransportError(reason, hint=ENCODING_HINT) from None
        if chunk:
            yield chunk
        elif chunk is not None:
            return check_complete(file)


def check_complete(response: object) -> None:
    """http.client takes a connection that drops before Content-Length for the end."""
    client = sys.modules.get("http.client")
    if client and isinstance(response, client.HTTPResponse) and response.length:
        raise TransportError("the connection closed before the whole body arrived", truncated=True)


def _prompt_reader(file: Any) -> Callable[[int], Any]:
    """Return the method that gives what has arrived without waiting for more."""
    read1 = getattr(type(file), "read1", io.BufferedIOBase.read1)
    if read1 is not io.BufferedIOBase.read1:
        return file.read1  # type: ignore[no-any-return]
    if isinstance(file, io.TextIOWrapper) and not file.seekable():
        return file.readline
    return file.read  # type: ignore[no-any-return]


def _never_blocks(file: Any) -> bool:
    """A buffered reader of a non-blocking pipe gives b"" both for "not yet" and for the end."""
    raw = getattr(file, "raw", None)
    return isinstance(raw, io.FileIO) and os.name == "posix" and not os.get_blocking(raw.fileno())


def _wait_for(file: Any) -> None:
    import select
    import time

    try:
        select.select([file], [], [])
    except (OSError, TypeError, ValueError):
        time.sleep(0.005)
