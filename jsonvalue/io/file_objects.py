"""Reading and writing a file object, which may be short, non-blocking, or take only text."""

from __future__ import annotations

import codecs
import errno
import io
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, Self

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import WriteError
from jsonvalue.io.encoding import ENCODING_HINT
from jsonvalue.io.names import shown_name
from jsonvalue.io.raw_errors import TransportError
from jsonvalue.path import quote


def read_chunks(file: Any, size: int) -> Iterator[Any]:
    read = _short_read_method(file)
    while True:
        try:
            chunk = read(size)
            if chunk is None or (not chunk and _is_non_blocking(file)):
                _wait_until_ready(file, to_write=False)
                chunk = read(size)
        except EOFError as error:
            raise TransportError(f"the input ends too early ({error})", truncated=True) from None
        except UnicodeDecodeError as error:
            reason = f"the text from here on is not all valid {error.encoding}"
            raise TransportError(reason, hint=ENCODING_HINT) from None
        if chunk:
            yield chunk
        elif chunk is not None:
            break
    # http.client takes a connection that drops before Content-Length for the end.
    client = sys.modules.get("http.client")
    if client and isinstance(file, client.HTTPResponse) and file.length:
        raise cut_body()


def cut_body() -> TransportError:
    return TransportError("the connection closed before the whole body arrived", truncated=True)


def _short_read_method(file: Any) -> Callable[[int], Any]:
    """Return the method that gives what has arrived without waiting for more."""
    read1 = getattr(type(file), "read1", io.BufferedIOBase.read1)
    if read1 is not io.BufferedIOBase.read1:
        return file.read1  # type: ignore[no-any-return]
    if isinstance(file, io.TextIOWrapper) and not file.seekable():
        return file.readline
    return file.read  # type: ignore[no-any-return]


def _is_non_blocking(file: Any) -> bool:
    """A buffered reader of a non-blocking pipe gives b"" both for "not yet" and for the end."""
    raw = getattr(file, "raw", None)
    return isinstance(raw, io.FileIO) and os.name == "posix" and not os.get_blocking(raw.fileno())


class FileWriter:
    """A caller's file object, given UTF-8 bytes. A `with` block flushes it, and leaves it open."""

    def __init__(self, file: Any) -> None:
        self._file = file
        # Wrappers such as NamedTemporaryFile show what they take only by refusing a write.
        self._takes_text = True if isinstance(file, io.TextIOBase) else None
        self._undecoded = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if failure is None:
            self.flush()

    def write(self, data: bytes) -> None:
        if not data:
            return
        if not self._takes_text:
            try:
                write_all(self._file, data)
            except TypeError:
                if self._takes_text is False:
                    raise
                self._takes_text = True
            else:
                self._takes_text = False
                return
        self._write_text(data)

    def flush(self) -> None:
        while hasattr(self._file, "flush"):
            try:
                self._file.flush()
            except BlockingIOError:
                _wait_until_ready(self._file)
            except OSError as error:
                _add_name(error, self._file)
                raise
            else:
                return

    def _write_text(self, data: bytes) -> None:
        file = self._file
        data = self._undecoded + data
        text, used = codecs.utf_8_decode(data, "strict", False)
        self._undecoded = data[used:]
        try:
            if _drops_text(file):
                self.flush()
                write_all(file.buffer, text.encode(file.encoding, file.errors))
            else:
                file.write(text)
        except UnicodeEncodeError as error:
            raise unencodable(error) from None


def unencodable(error: UnicodeEncodeError) -> WriteError:
    return WriteError(
        f"the text file's encoding cannot hold {quote(error.object[error.start])}",
        hint=Advice("open it as binary or as UTF-8, or use ", Option("escape", "ascii")),
    )


def _drops_text(file: Any) -> bool:
    """Say whether this is Python's text layer over a file that may take only part of a write."""
    try:
        return isinstance(file, io.TextIOWrapper) and not os.get_blocking(file.fileno())
    except (OSError, AttributeError):
        return False


def write_all(file: Any, data: bytes) -> None:
    rest: bytes | memoryview = data
    while rest:
        try:
            taken = file.write(rest)
        except BlockingIOError as error:
            taken = getattr(error, "characters_written", 0)
            _wait_until_ready(file)
        except OSError as error:
            _add_name(error, file)
            raise
        else:
            if not taken and isinstance(file, io.RawIOBase):
                taken = 0
                _wait_until_ready(file)
            elif type(taken) is not int:
                return  # A write that returns no count has taken it all.
            elif taken <= 0:
                raise OSError(errno.EIO, "the file object took none of the bytes")
        rest = memoryview(rest)[taken:] if taken < len(rest) else b""


def _add_name(error: OSError, file: object) -> None:
    """The system's errors in writing, such as "File too large", name no file."""
    if error.errno and error.filename is None and (name := shown_name(file)):
        error.filename = name


def _wait_until_ready(file: Any, to_write: bool = True) -> None:
    import selectors

    try:
        with selectors.DefaultSelector() as selector:
            selector.register(
                file.fileno(), selectors.EVENT_WRITE if to_write else selectors.EVENT_READ
            )
            selector.select()
    except (OSError, AttributeError, ValueError):
        time.sleep(0.001)
