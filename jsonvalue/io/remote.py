"""Reading and writing the URLs of fsspec, such as s3://bucket/key. For http, see `urls`."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, BinaryIO
from urllib.parse import unquote

from jsonvalue.errors import JsonError, SourceError
from jsonvalue.io.files import FileVersion, StoredFile, open_temporary, temporary_path
from jsonvalue.io.names import is_url, public_url, shown_name
from jsonvalue.io.storage import Entry, Storage, entries_by_folder
from jsonvalue.path import printable

# What file systems call these in `info`. Other items, such as an access time, change on a read.
_IDENTITY_KEYS = ("ino", "ETag", "etag", "generation")
_MODIFIED_KEYS = ("mtime", "LastModified", "last_modified", "modificationTime", "modify", "created")


@dataclass(frozen=True, repr=False)
class RemoteFile(StoredFile):
    system: Any
    path: str
    # The URL that led to it, whose secrets must stay out of messages.
    url: str
    # How messages call it.
    name: str

    is_cheap = False

    @property
    def is_shared(self) -> bool:
        return "memory://" not in self.url

    @property
    def ends_as_folder(self) -> bool:
        """fsspec drops the slash from the path."""
        return self.url.partition("://")[2].partition("::")[0].endswith("/")

    def open(self) -> BinaryIO:
        with self.errors_reported():
            file: BinaryIO = self.system.open(self.path, "rb")
        return file

    def version(self) -> FileVersion:
        with self.errors_reported():
            self.system.invalidate_cache(self.path)
            info = self.system.info(self.path)
            if info["type"] == "directory":
                raise IsADirectoryError
        identity, modified = (
            next((info[key] for key in keys if key in info), None)
            for keys in (_IDENTITY_KEYS, _MODIFIED_KEYS)
        )
        return FileVersion(identity, info.get("size") or 0, modified)

    def identity(self) -> object:
        return self.system, self.path

    def chunks(self, size: int) -> Generator[bytes, None, None]:
        with self.errors_reported():
            yield from super().chunks(size)

    @contextmanager
    def errors_reported(self, verb: str = "read") -> Iterator[None]:
        """Each file system has errors of its own, whose messages may quote a password."""
        try:
            yield
        except (JsonError, MemoryError, ImportError):
            raise
        except (FileNotFoundError, IsADirectoryError) as error:
            number = errno.ENOENT if isinstance(error, FileNotFoundError) else errno.EISDIR
            raise OSError(number, os.strerror(number), self.name) from None
        except Exception as error:
            cause = _without_secrets(str(error) or type(error).__name__, self.url)
            raise SourceError(f"{self.name} could not be {verb}: {printable(cause)}") from None

    def local_path(self) -> str | None:
        """Return the path that a URL such as file:///data/a.json stands for."""
        from fsspec.implementations.local import LocalFileSystem

        if type(self.system) is not LocalFileSystem:
            return None
        return os.path.join(self.path, "") if self.ends_as_folder else self.path

    @contextmanager
    def replacing(self) -> Iterator[BinaryIO]:
        """Give a local file that is uploaded on success, since few stores can undo a write."""
        with self.errors_reported("written"):
            # An object store would take a folder's name for an object, or put one inside it.
            with suppress(PermissionError):
                if self.system.isdir(self.path):
                    raise IsADirectoryError
            if self.ends_as_folder:
                raise FileNotFoundError
            # An object store replaces a file in one step, but SFTP and the like write over it.
            # Uploading under another name and renaming would reset the file's permissions, and
            # some servers refuse it.
            overwrites_in_place = not self.system.async_impl and self.system.isfile(self.path)
        with temporary_path() as path:
            with open_temporary(path) as draft:
                yield draft
            try:
                with self.errors_reported("written"):
                    self.system.put_file(path, self.path)
            except SourceError as error:
                if overwrites_in_place:
                    copy = _save_private_copy(path)
                    error.hint = f"it may be cut short, so its new content is kept in {copy}"
                raise


class RemoteStorage(Storage):
    """The file system of a URL."""

    def __init__(self, given: RemoteFile) -> None:
        self._given = given
        self._folders: dict[str, list[Entry]] = {}
        self._sizes: dict[str, int | None] = {}

    def entries(self, folder: str, deep: bool) -> Sequence[Entry]:
        if folder in self._folders:
            return self._folders[folder]
        system = self._given.system
        with self._at(folder).errors_reported():
            # An object store lists a whole tree in one request. Elsewhere `find` walks, and
            # leaves out in silence the folders that it cannot list.
            if deep and system.async_impl:
                found = system.find(folder, detail=True).values()
            else:
                deep, found = False, system.ls(folder, detail=True)
        # Object stores mark a folder with an empty object whose name ends in a slash.
        infos = {info["name"]: info for info in found if info["name"] != folder}
        folders = {path.rstrip("/") for path, info in infos.items() if info["type"] == "directory"}
        files = [
            path for path, info in infos.items() if info["type"] != "directory" and path[-1] != "/"
        ]
        self._sizes.update((path, infos[path].get("size")) for path in files)
        if deep:
            tree = entries_by_folder(files)
            self._folders.update(item for item in tree.items() if item[0].startswith(folder))
        else:
            self._folders[folder] = [
                Entry(path.rpartition("/")[2], is_folder)
                for paths, is_folder in ((files, False), (folders, True))
                for path in paths
            ]
        return self._folders.get(folder, ())

    def is_folder(self, path: str) -> bool:
        with self._given.errors_reported():
            return bool(self._given.system.isdir(path))

    def file(self, path: str) -> tuple[RemoteFile, int | None]:
        return self._at(path), self._sizes.get(path)

    def shown(self, path: str) -> str:
        """Spell a path as the URL does, which may have a host and a chain that the path lacks."""
        scheme, _, rest = self._given.url.partition("://")
        first, link, others = rest.partition("::")
        steps, shared = first.rstrip("/").split("/"), self._given.path.rstrip("/")
        while shared and not path.startswith(f"{shared}/"):
            steps, shared = steps[:-1], shared.rpartition("/")[0]
        root = "/".join(steps)
        below = path.removeprefix(shared).lstrip("/")
        prefix = public_url(f"{scheme}://{root}/" if root else f"{scheme}://")
        return f"{prefix}{below}{link}{public_url(others)}"

    def _at(self, path: str) -> RemoteFile:
        return replace(self._given, path=path, name=self.shown(path))


def remote_file(url: str, storage_options: dict[str, Any] | None = None) -> RemoteFile:
    """Return the file at a URL or a local path. `storage_options` are fsspec's."""
    try:
        import fsspec
    except ModuleNotFoundError as error:
        raise ImportError(
            f'{public_url(url)} needs the extra "remote": in a clone, run pip install ".[remote]"'
        ) from error
    scheme = url.partition("://")[0].rpartition("::")[2]
    if is_url(url) and scheme not in (*fsspec.available_protocols(), *fsspec.registry):
        reason = "no such file, and fsspec knows no such scheme"
        raise FileNotFoundError(errno.ENOENT, reason, public_url(url))
    with RemoteFile(None, "", url, shown_name(url)).errors_reported("opened"):
        system, path = fsspec.url_to_fs(url, **storage_options or {})
        # fsspec keeps listings for the life of the process, and reads a file to its listed size.
        system.invalidate_cache()
    return RemoteFile(system, path, url, shown_name(url))


def _save_private_copy(path: str) -> str:
    """Copy a temporary file to one that stays, and that only this user can read."""
    import shutil
    import tempfile

    descriptor, copy = tempfile.mkstemp(prefix="jsonvalue-unsent-")
    os.close(descriptor)
    return shutil.copyfile(path, copy)


def _without_secrets(message: str, url: str) -> str:
    logins = re.findall("://(.*?)@", url) + re.findall("://(.*)@", url)
    # A password with an unescaped / or @ in it may be quoted in pieces, as a port or a host.
    pieces = [re.split("[/?#@:]", login.partition(":")[2]) for login in logins]
    secrets = {*logins, *(piece for login in pieces for piece in login), url.partition("?")[2]}
    for secret in sorted(filter(None, {*secrets, *map(unquote, secrets)}), key=len, reverse=True):
        message = message.replace(secret, "...")
    return message
