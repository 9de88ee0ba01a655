"""Files that can be opened again, by any process, and how to notice that one has changed."""

from __future__ import annotations

import io
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, BinaryIO, ClassVar, NamedTuple

from jsonvalue.errors import JsonError

# Without it, Windows translates line ends.
BINARY_FLAG: int = getattr(os, "O_BINARY", 0)


class FileVersion(NamedTuple):
    # What differs once another file has taken the name.
    identity: object
    size: int
    modified: object


class StoredFile(ABC):
    """It is pickled for workers."""

    __slots__ = ()

    # Whether it takes next to no time to seek in it, and to ask for its version.
    is_cheap: ClassVar[bool] = True

    @property
    def is_shared(self) -> bool:
        """Whether other processes see the same file."""
        return True

    @abstractmethod
    def open(self) -> BinaryIO: ...

    @abstractmethod
    def version(self) -> FileVersion: ...

    def identity(self) -> object:
        """Return what is equal for all the names of this file."""
        return self

    def chunks(self, size: int) -> Generator[bytes, None, None]:
        with self.open() as file:
            while chunk := file.read(size):
                yield chunk

    def read_whole(self, limit: int) -> tuple[bytes, FileVersion] | None:
        """Return the content and its version, unless it is larger than `limit` or is changing."""
        version = self.version()
        if version.size > limit:
            return None
        data = b"".join(self.chunks(version.size + 1))
        return (data, version) if len(data) == version.size else None

    def read_range(self, start: int, end: int, size: int) -> Generator[bytes, None, None]:
        """Yield the bytes between two offsets, at most `size` at a time."""
        with self.open() as file:
            file.seek(start)
            while start < end:
                chunk = file.read(min(size, end - start))
                if not chunk:
                    raise input_changed()
                start += len(chunk)
                yield chunk


@dataclass(slots=True, unsafe_hash=True)
class LocalFile(StoredFile):
    path: str

    def open(self) -> BinaryIO:
        return open(self.path, "rb")

    def version(self) -> FileVersion:
        return file_version(os.stat(self.path))

    def read_whole(self, limit: int) -> tuple[bytes, FileVersion] | None:
        # For a small file, a buffered reader costs more than the reading does.
        descriptor = os.open(self.path, os.O_RDONLY | BINARY_FLAG)
        try:
            version = file_version(os.fstat(descriptor))
            if version.size > limit:
                return None
            data = os.read(descriptor, version.size + 1)
        finally:
            os.close(descriptor)
        return (data, version) if len(data) == version.size else None

    def identity(self) -> object:
        try:
            return self.version().identity
        except OSError:
            return os.path.realpath(self.path)


def file_version(status: os.stat_result) -> FileVersion:
    return FileVersion((status.st_dev, status.st_ino), status.st_size, status.st_mtime_ns)


class NamedOutput(io.FileIO):
    """A file whose errors, such as "No space left on device", name it as `shown`."""

    def __init__(self, file: str | int, mode: str, shown: str) -> None:
        super().__init__(file, mode)
        self._shown = shown

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            error.filename = self._shown
            raise


def open_temporary(path: str, mode: str = "w") -> BinaryIO:
    """Open a `temporary_path` to write. Its errors name the folder, which TMPDIR chooses."""
    import tempfile

    shown = f"a temporary file in {tempfile.gettempdir()} (TMPDIR)"
    return io.BufferedWriter(NamedOutput(path, mode, shown))


def is_file(source: object) -> bool:
    """Say whether a source is a regular file that any process can open again."""
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return False
    # Such names mean another file in another process, unless they have a process's number.
    return not re.match(r"/dev/std|/dev/fd/|/proc/(?![0-9]+/fd/)", os.path.abspath(source))


def input_changed() -> JsonError:
    hint = "if another program is writing to it, read a copy"
    return JsonError("the input changed while it was being read", hint=hint)


class Snapshot:
    """A file's version, taken before it is first read."""

    def __init__(self, file: StoredFile) -> None:
        self._file = file
        self._before = file.version()

    def check(self, *, read_twice: bool, reopened: bool) -> None:
        """Raise if what has been read so far may be a mix of two versions, or only part of one.

        A file that is read once may grow. If it is also opened once, its name may move.
        """
        before = self._before
        try:
            now = self._file.version()
        except FileNotFoundError:
            now = None
        if now is None or now.identity != before.identity:
            changed = read_twice or reopened
        elif now.size == before.size:
            changed = now.modified != before.modified and (read_twice or reopened)
        else:
            changed = read_twice or now.size < before.size
        if changed:
            raise input_changed() from None


@contextmanager
def temporary_path() -> Iterator[str]:
    """Give the path of an empty file, which workers can open too.

    On Linux the file is in no folder, so that even a killed process leaves nothing behind.
    """
    import tempfile

    with tempfile.TemporaryFile(prefix="jsonvalue-") as nameless:
        if path := _descriptor_path(nameless.fileno()):
            yield path
            return
    descriptor, path = tempfile.mkstemp(prefix="jsonvalue-")
    try:
        os.close(descriptor)
        yield path
    finally:
        os.unlink(path)


def _descriptor_path(descriptor: int) -> str | None:
    path = f"/proc/{os.getpid()}/fd/{descriptor}"
    with suppress(OSError), open(path, "rb") as again:
        # A process that has changed its user does not own the folder, and workers are kept out.
        is_ours = os.stat(os.path.dirname(path)).st_uid == os.geteuid() == os.getuid()
        if is_ours and os.path.sameopenfile(descriptor, again.fileno()):
            return path
    return None
