"""The members of zip and tar files, as files that any process can open.

Nothing is extracted under a member's own name, so a name such as ../x can do no harm.
`tarfile` alone does not serve: it passes over a cut member, and takes a cut header for the end.
"""

from __future__ import annotations

import io
import os
import tarfile
import zipfile
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, BinaryIO, NamedTuple, cast

from jsonvalue.errors import JsonError
from jsonvalue.io.compression import DamagedData, Decompressor, is_compressed
from jsonvalue.io.files import FileVersion, LocalFile, StoredFile
from jsonvalue.io.raw_errors import TransportError
from jsonvalue.io.storage import Entry, Storage, entries_by_folder
from jsonvalue.path import printable

_CHUNK_SIZE = 1024 * 1024
_ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
_TAR_MAGIC_SPAN = slice(257, 262)


class Member(NamedTuple):
    name: str
    # None for a link, a device or a sparse file.
    file: StoredFile | None
    size: int


class Archive(Storage):
    """The members that are whole. `damage` says why there may be more."""

    def __init__(self, name: str, members: list[Member], damage: JsonError | None) -> None:
        self._name = name
        self.damage = damage
        # As when it is unpacked, the last member of a name replaces the others.
        self._members = {member.name: member for member in members}
        self.replaced = [one.name for one in members if self._members[one.name] is not one]
        self._folders = entries_by_folder(self._members)

    def entries(self, folder: str, deep: bool) -> Sequence[Entry]:
        return self._folders.get(folder, ())

    def is_folder(self, path: str) -> bool:
        return f"{path}/" in self._folders

    def file(self, path: str) -> tuple[StoredFile, int] | None:
        _, file, size = self._members[path]
        return (file, size) if file else None

    def shown(self, path: str) -> str:
        return f"{self._name}/{path}"


@dataclass(frozen=True)
class FileSlice(StoredFile):
    """Some consecutive bytes of a local file."""

    path: str
    start: int
    size: int

    def open(self) -> BinaryIO:
        return io.BufferedReader(_SliceReader(self, io.FileIO(self.path)))

    def version(self) -> FileVersion:
        whole = LocalFile(self.path).version()
        return whole._replace(size=min(self.size, whole.size - self.start))


class _SliceReader(io.RawIOBase):
    def __init__(self, part: FileSlice, file: io.FileIO) -> None:
        self._part, self._position = part, 0
        self._file = file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._part.size)[whence], 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._part.start + self._position)
        left = max(self._part.size - self._position, 0)
        count = self._file.readinto(memoryview(buffer)[:left]) or 0
        self._position += count
        return count

    def close(self) -> None:
        self._file.close()
        super().close()


@dataclass(frozen=True)
class _ZipMember(StoredFile):
    archive: _ZipDirectory
    entry: zipfile.ZipInfo

    is_cheap = False

    def open(self) -> BinaryIO:
        if self.entry.flag_bits & 1:
            raise JsonError("the member is encrypted", hint="unpack the zip file first")
        return cast(BinaryIO, _opened_zip(self.archive, os.getpid()).open(self.entry))

    def version(self) -> FileVersion:
        return self.archive.file.version()._replace(size=self.entry.file_size)

    def chunks(self, size: int) -> Generator[bytes, None, None]:
        try:
            yield from super().chunks(size)
        except Exception as error:  # Each codec has a class of its own.
            if isinstance(error, JsonError | MemoryError) or getattr(error, "errno", None):
                raise
            raise JsonError(f"the member cannot be unpacked ({printable(str(error))})") from None


class _ZipDirectory(NamedTuple):
    file: StoredFile
    # So that a file that has since been replaced is opened anew.
    token: bytes


@lru_cache(maxsize=4)
def _opened_zip(archive: _ZipDirectory, process: int) -> zipfile.ZipFile:
    """Read the directory once for all members. A forked process needs a file of its own."""
    return _OwningZipFile(archive.file.open())


class _OwningZipFile(zipfile.ZipFile):
    """Closes the file that it was given when it is collected."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        super().__init__(file)

    def __del__(self) -> None:
        self._file.close()


def close_archives() -> None:
    _opened_zip.cache_clear()


def open_archive(
    name: str, file: FileSlice, store: Callable[[Iterable[bytes]], FileSlice], max_record_bytes: int
) -> Archive | None:
    """List a zip or tar file. Return None if its content is neither.

    A compressed tar file can only be read from its start, so it is unpacked once, by `store`.
    """
    with file.open() as stream:
        head = stream.read(tarfile.BLOCKSIZE)
    if head.startswith(_ZIP_MAGICS):
        return Archive(name, *_list_zip(file))
    failure: TransportError | None = None

    def unpacked() -> Generator[bytes, None, None]:
        nonlocal failure
        try:
            decompressor = Decompressor(_CHUNK_SIZE, max_record_bytes)
            yield from decompressor.decompress_all(file.chunks(_CHUNK_SIZE))
        except TransportError as error:
            failure = error

    if is_compressed(head):
        plain = store(unpacked())
    elif head[_TAR_MAGIC_SPAN] == b"ustar":
        plain = file
    else:
        return None
    # Only a checksum at the end covers the members, so after damage none can be trusted.
    members, damage = ([], None) if isinstance(failure, DamagedData) else _list_tar(plain)
    if failure:
        damage = JsonError(failure.reason, hint=failure.hint)
    return Archive(name, members, damage)


def _list_zip(file: StoredFile) -> tuple[list[Member], JsonError | None]:
    archive = _ZipDirectory(file, os.urandom(8))
    try:
        entries = _opened_zip(archive, os.getpid()).infolist()
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError):
        return [], JsonError("the zip file is damaged or cut short")
    members = []
    for entry in entries:
        # Some Windows programs write backslashes.
        name = entry.filename.replace("\\", "/")
        is_link = entry.external_attr >> 28 == 0xA
        if not name.endswith("/"):
            member = None if is_link else _ZipMember(archive, entry)
            members.append(Member(name, member, entry.file_size))
    return members, None


def _list_tar(file: FileSlice) -> tuple[list[Member], JsonError | None]:
    members: list[Member] = []
    damaged = members, JsonError("the tar file is damaged or cut short")
    with file.open() as stream:
        try:
            with tarfile.TarFile(fileobj=stream) as tar:
                for entry in tar:
                    if entry.offset_data + entry.size > file.size and not entry.issparse():
                        return damaged
                    if not entry.isdir():
                        part = FileSlice(file.path, file.start + entry.offset_data, entry.size)
                        is_plain = entry.isreg() and not entry.issparse()
                        name = entry.name.removeprefix("./")
                        members.append(Member(name, part if is_plain else None, entry.size))
        except tarfile.TarError:
            return damaged
        # tarfile takes a cut or damaged header for the end, which is really marked by zeros.
        stream.seek(tar.offset)
        rest = iter(partial(stream.read, _CHUNK_SIZE), b"")
        if file.size < tar.offset + tarfile.BLOCKSIZE or any(part.strip(b"\0") for part in rest):
            return damaged
    return members, None
