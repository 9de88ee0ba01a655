"""What `folders` needs to know of a place that holds files: a disk, a URL or an archive."""

from __future__ import annotations

import os
import stat
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jsonvalue.io.files import LocalFile, StoredFile


class Entry(NamedTuple):
    name: str
    is_folder: bool
    is_link: bool = False


class Storage(ABC):
    """Paths have / between their steps. A folder's path is empty or ends with /."""

    @abstractmethod
    def entries(self, folder: str, deep: bool) -> Sequence[Entry]:
        """`deep` says that the subfolders will be listed too."""

    @abstractmethod
    def is_folder(self, path: str) -> bool: ...

    @abstractmethod
    def file(self, path: str) -> tuple[StoredFile | str, int | None] | None:
        """Return a listed file and its size, or None if it is no regular file."""

    def shown(self, path: str) -> str:
        """Return how messages call a path."""
        return path

    def real(self, path: str) -> str:
        """Return the path with its links followed."""
        return path


class LocalStorage(Storage):
    def entries(self, folder: str, deep: bool) -> Sequence[Entry]:
        with os.scandir(folder or ".") as found:
            return [
                Entry(entry.name, os.path.isdir(entry), True)
                if entry.is_symlink()
                else Entry(entry.name, entry.is_dir())
                for entry in found
            ]

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path or ".")

    def file(self, path: str) -> tuple[StoredFile | str, int | None] | None:
        try:
            status = os.stat(path)
        except OSError:
            # A broken link fails only when it is read, so that it can be skipped as a bad file.
            return path, None
        # Reading a pipe might never end.
        return (LocalFile(path), status.st_size) if stat.S_ISREG(status.st_mode) else None

    def real(self, path: str) -> str:
        return os.path.realpath(path)


def entries_by_folder(paths: Iterable[str]) -> dict[str, list[Entry]]:
    """Sort the paths of files into folders, for a storage that has only a flat list."""
    folders: dict[str, list[Entry]] = defaultdict(list)
    for path in paths:
        is_folder = is_known = False
        while not is_known:
            above, slash, name = path.rpartition("/")
            is_known = above + slash in folders or not slash
            folders[above + slash].append(Entry(name, is_folder))
            path, is_folder = above, True
    return folders
