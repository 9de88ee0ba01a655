"""Where bytes go: a caller's file object, or a URL, or a name to replace or append to."""

from __future__ import annotations

import errno
import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from inspect import CO_COROUTINE
from typing import Any, Protocol, TypeAlias, TypeGuard

from jsonvalue.errors import SourceError
from jsonvalue.io.atomic import atomic_write
from jsonvalue.io.compression import Compression, compression_for
from jsonvalue.io.file_objects import FileWriter, write_all
from jsonvalue.io.file_objects import unencodable as unencodable
from jsonvalue.io.files import NamedOutput
from jsonvalue.io.names import is_http, is_url, public_url

_MOST_LINKS = 40


class Writable(Protocol):
    def write(self, data: Any, /) -> object: ...


class ByteSink(Protocol):
    def write(self, data: bytes, /) -> object: ...
    def flush(self) -> object: ...


Destination: TypeAlias = str | os.PathLike[str] | Writable


def is_name(out: object) -> TypeGuard[str | os.PathLike[str]]:
    # Some open files, such as fsspec's, are path-like too.
    return isinstance(out, str) or (isinstance(out, os.PathLike) and not hasattr(out, "flush"))


def open_destination(
    out: Destination, *, append: bool = False, compress: bool = True
) -> AbstractContextManager[ByteSink]:
    """Open `out` for bytes. A name is compressed by its suffix and replaced only on success.

    With `append`, a named file grows in place, and each write must be whole lines.
    """
    if is_name(out):
        name = os.fsdecode(out)
        compression = compression_for(name) if compress else None
        return (_open_url if is_url(name) else _open_name)(name, append, compression)
    if not hasattr(out, "write"):
        raise TypeError(f"out must be a file name or a file object, not {type(out).__name__}")
    if _is_coroutine(out.write) or _is_coroutine(getattr(out, "drain", None)):
        raise TypeError("out is asynchronous; write to it with aserialize_stream")
    return FileWriter(out)


def _is_coroutine(function: object) -> bool:
    # What inspect.iscoroutinefunction reads, at a fraction of its cost.
    return bool(getattr(getattr(function, "__code__", None), "co_flags", 0) & CO_COROUTINE)


@contextmanager
def _open_url(url: str, append: bool, compression: Compression | None) -> Iterator[ByteSink]:
    from jsonvalue.io.remote import remote_file

    if is_http(url):
        raise SourceError(f"{public_url(url)} cannot be written: http and https are only read")
    remote = remote_file(url)
    if path := remote.local_path():
        with _open_name(path, append, compression) as sink:
            yield sink
    elif append:
        raise ValueError(f"append=True needs a local file, and not {public_url(url)}")
    else:
        with remote.replacing() as file, _compressing(file, compression, live=False) as sink:
            yield sink


@contextmanager
def _open_name(name: str, append: bool, compression: Compression | None) -> Iterator[ByteSink]:
    try:
        old = os.stat(name)
    except FileNotFoundError:
        old = None
        if not os.path.basename(name):
            raise
    if old and stat.S_ISDIR(old.st_mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), name)
    descriptor = _descriptor_named(name) if old else None
    if descriptor is not None or (old and not stat.S_ISREG(old.st_mode)):
        if descriptor == 1 and sys.stdout:
            sys.stdout.flush()
        with (
            NamedOutput(name if descriptor is None else os.dup(descriptor), "w", name) as device,
            _compressing(FileWriter(device), compression, live=True) as sink,
        ):
            yield sink
    elif append:
        with NamedOutput(name, "a", name) as log:
            yield _Appender(log, compression, _ends_mid_line(name, compression))
    else:
        with atomic_write(name, old) as file, _compressing(file, compression, live=False) as sink:
            yield sink


def _descriptor_named(name: str) -> int | None:
    """Find the open file behind a name such as /dev/stdout. The shell may be appending to it."""
    for _ in range(_MOST_LINKS):
        folder, last = os.path.split(name)
        if last.isdecimal() and os.path.realpath(folder) in ("/dev/fd", f"/proc/{os.getpid()}/fd"):
            return int(last)
        if not os.path.islink(name):
            break
        name = os.path.join(folder, os.readlink(name))
    return None


@contextmanager
def _compressing(sink: ByteSink, compression: Compression | None, live: bool) -> Iterator[ByteSink]:
    if compression is None:
        yield sink
    else:
        compressed = _Compressed(sink, compression, live)
        yield compressed
        # Not after a failure: without its trailer, no reader takes the stream for whole.
        compressed.finish()


class _Compressed:
    def __init__(self, sink: ByteSink, compression: Compression, live: bool) -> None:
        self._sink = sink
        self._compression = compression
        self._compressor = compression.start()
        self._live = live

    def write(self, data: bytes) -> None:
        self._sink.write(self._compressor.compress(data))

    def flush(self) -> None:
        # Nobody reads a temporary file, and its bytes should not depend on when it was flushed.
        if self._live:
            self._sink.write(self._compression.sync(self._compressor))

    def finish(self) -> None:
        self._sink.write(self._compressor.flush())


def _ends_mid_line(name: str, compression: Compression | None) -> bool:
    if not os.path.getsize(name) or not os.access(name, os.R_OK):
        return False
    with open(name, "rb") as file:
        if compression:
            return compression.last_byte(file) not in (b"", b"\n")
        file.seek(-1, os.SEEK_END)
        return file.read(1) != b"\n"


class _Appender:
    """Adds each write whole or not at all, so that the file is sound whenever the job stops."""

    def __init__(self, file: io.FileIO, compression: Compression | None, mid_line: bool) -> None:
        self._file = file
        self._compression = compression
        self._mid_line = mid_line
        if compression and not file.tell():
            self._add(compression.compress(b""))

    def write(self, data: bytes) -> None:
        if not data:
            return
        if self._mid_line:
            data = (b"\r\n" if data.endswith(b"\r\n") else b"\n") + data
        self._add(self._compression.compress(data) if self._compression else data)
        self._mid_line = False

    def flush(self) -> None:
        """Nothing is held back."""

    def _add(self, data: bytes) -> None:
        file = self._file
        taken = file.write(data)
        if taken < len(data):
            start = file.tell() - taken
            try:
                write_all(file, data[taken:])
            except BaseException:
                with suppress(OSError):
                    file.truncate(start)
                raise
