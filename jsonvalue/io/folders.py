"""Finding the data files of a folder or a glob pattern, in the same order on every machine.

One walk serves local folders, URLs and archives, each as a `Storage`. `glob` and fsspec's `glob`
cannot: the first follows links in circles, both take a real name such as `a[1]` for a pattern,
and neither tells what it left out.
"""

from __future__ import annotations

import fnmatch
import os
import re
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from jsonvalue.io.names import format_of, path_suffix
from jsonvalue.io.storage import LocalStorage, Storage
from jsonvalue.io.table_folders import Table, table_around, table_in
from jsonvalue.path import printable

# Files that file managers, Git, Spark and Hadoop leave in a folder, and its documentation.
_is_clutter = re.compile(
    r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|\.git(ignore|keep|attributes)?"
    r"|_SUCCESS|_(common_)?metadata|_(started|committed)_\w+|\..*\.crc|.*_\$folder\$"
    r"|\.jsonvalue-\w+\.tmp|(README|LICEN[CS]E)\.(md|txt|rst)|(?-i:README|LICEN[CS]E)",
    re.IGNORECASE,
).fullmatch
_CLUTTER_FOLDERS = ("__MACOSX", ".git")
_NAMES_SHOWN = 5
_numbers = re.compile("0*([0-9]+)")

has_wildcard = re.compile(r"[*?]|\[.+\]").search


class Listing(NamedTuple):
    files: list[str]
    # What may be data and is not among the files. The user must be told: see `passed_over_note`.
    passed_over: list[str]


def list_folder(folder: str, suffixes: Collection[str] | None = None) -> Listing:
    """Return the data files in a local folder and its subfolders."""
    storage = LocalStorage()
    files, passed_over = walk(storage, as_folder(folder.replace(os.sep, "/")), (), suffixes)
    listing = Listing([], passed_over)
    for path in files:
        (listing.files if storage.file(path) else listing.passed_over).append(path)
    return listing


def as_folder(path: str) -> str:
    return path if path.endswith("/") or not path else f"{path}/"


def split_pattern(storage: Storage, pattern: str) -> tuple[str, list[str]]:
    """Return the folder where matching starts, and the steps below it.

    A folder that really has a name such as `data[1]` is taken as it is.
    """
    *folders, last = pattern.rstrip("/").split("/")
    root = ""
    while folders and (not has_wildcard(folders[0]) or storage.is_folder(root + folders[0])):
        root += f"{folders.pop(0)}/"
    steps = [step for step in (*folders, last) if step not in ("", ".")]
    return root, [*steps, "*"] if last == "**" else steps


def walk(
    storage: Storage, root: str, steps: Sequence[str], suffixes: Collection[str] | None
) -> Listing:
    """Return the files under `root` that match the steps of a pattern. `**` goes to any depth.

    A folder that matches, as `root` does if there are no steps, stands for its data files: those
    with one of `suffixes` under any compression's, or all if that is None.
    Links are followed, and a file that two names lead to is listed once.
    """
    search = _Search(storage, steps, suffixes)
    search.enter(
        root, as_folder(storage.real(root)), search.reached([0]), table_around(storage, root)
    )
    return search.finish()


class _Pending(NamedTuple):
    path: str
    # The path with its links followed.
    real: str
    # The indexes of the steps that the folder's entries may match. None for a file.
    indexes: frozenset[int] | None
    table: Table | None


class _Search:
    def __init__(
        self, storage: Storage, steps: Sequence[str], suffixes: Collection[str] | None
    ) -> None:
        self._storage, self._steps, self._suffixes = storage, steps, suffixes
        # The index past the last step means "inside a folder that matched".
        self._inside = len(steps)
        self._files: list[str] = []
        self._passed_over: list[str] = []
        self._seen: set[object] = set()
        self._folders: deque[_Pending] = deque()
        # Links wait until last, so that a file is known by its own name where it has one.
        self._links: deque[_Pending] = deque()

    def finish(self) -> Listing:
        while self._folders or self._links:
            path, real, indexes, table = (self._folders or self._links).popleft()
            if indexes is None:
                self._add(path, real)
            elif (real, indexes) in self._seen:
                self._passed_over.append(path)
            else:
                self.enter(f"{path}/", real, indexes, table)
        return Listing(in_order(self._files), in_order(self._passed_over))

    def enter(self, folder: str, real: str, indexes: frozenset[int], table: Table | None) -> None:
        self._seen.add((real, indexes))
        is_deep = any(index == self._inside or self._steps[index] == "**" for index in indexes)
        try:
            entries = sorted(self._storage.entries(folder, is_deep))
        except PermissionError:
            # A wildcard may lead to a folder such as lost+found, which was not meant.
            if is_deep or 0 in indexes:
                raise
            return self._passed_over.append(folder)
        table = table_in(self._storage, folder, entries) or table
        for name, is_folder, is_link in entries:
            path = folder + name
            below = self._indexes_in(name, path, indexes) if is_folder else None
            if not (below if is_folder else self._takes(name, path, indexes)):
                continue
            # A pattern may still ask for a table's other files, such as its log.
            if (
                table
                and not is_folder
                and (self._inside in indexes or format_of(name) == "parquet")
            ):
                raise table.refusal(self._storage)
            if is_link:
                target = self._storage.real(path)
                target = as_folder(target) if is_folder else target
                self._links.append(_Pending(path, target, below, table))
            elif is_folder:
                self._folders.append(_Pending(path, f"{real}{name}/", below, table))
            else:
                self._add(path, real + name)

    def reached(self, indexes: Iterable[int]) -> frozenset[int]:
        """Add the step after each `**`, which may stand for no folder at all."""
        found = set(indexes)
        for index, step in enumerate(self._steps):
            if step == "**" and index in found:
                found.add(index + 1)
        return frozenset(found)

    def _add(self, path: str, real: str) -> None:
        (self._passed_over if real in self._seen else self._files).append(path)
        self._seen.add(real)

    def _indexes_in(self, name: str, path: str, indexes: frozenset[int]) -> frozenset[int]:
        """Return the steps that apply inside a subfolder. None do if it is not to be entered."""
        below, is_hidden = [], False
        for index in indexes:
            step = "**" if index == self._inside else self._steps[index]
            if fnmatch.fnmatch(name, step):
                if _is_hidden(name) and name[0] != step[0]:
                    is_hidden = True
                else:
                    below.append(index if step == "**" else index + 1)
        if is_hidden and not below and name not in _CLUTTER_FOLDERS:
            self._passed_over.append(path)
        return self.reached(below)

    def _takes(self, name: str, path: str, indexes: frozenset[int]) -> bool:
        last = self._steps[-1] if self._inside - 1 in indexes else ""
        if last and fnmatch.fnmatch(name, last):
            if name == last:
                return True
            # As in a shell, a wildcard matches a leading underscore, and no leading dot.
            is_data = not name.startswith(".") or last.startswith(".")
        elif self._inside in indexes:
            is_data = self._suffixes is None or path_suffix(name) in self._suffixes
            is_data = is_data and not _is_hidden(name)
        else:
            return False
        if _is_clutter(name):
            return False
        if not is_data:
            self._passed_over.append(path)
        return is_data


def _is_hidden(name: str) -> bool:
    # As in Spark and Arrow, which keep logs and unfinished output under such names.
    if name.startswith("_"):
        return "=" not in name
    # An archive's member may have the steps . and .. in its name.
    return name.startswith(".") and name not in (".", "..")


def in_order(paths: Iterable[str]) -> list[str]:
    """Sort paths step by step, and digits as numbers, so that page-2 comes before page-10."""

    @cache
    def folder_key(folder: str) -> str:
        return "".join(map(_step_key, folder.split("/")[:-1]))

    def key(path: str) -> str:
        start = path.rfind("/") + 1
        return folder_key(path[:start]) + _step_key(path[start:])

    return sorted(paths, key=key)


def _step_key(step: str) -> str:
    """Put each number's length before it. A str takes far less memory than a list of pieces."""
    numbered = _numbers.sub(lambda number: f"\1{chr(len(number[1]))}{number[1]}", step)
    return f"{numbered}\0{step}\0"


def passed_over_note(names: list[str]) -> str:
    shown = ", ".join(map(printable, names[:_NAMES_SHOWN]))
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return f"not read, as hidden, repeated or of no known format: {shown}{more}"
