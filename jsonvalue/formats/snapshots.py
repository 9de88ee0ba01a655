"""Noticing that an input file changes while a job reads it."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import NamedTuple

from jsonvalue.errors import JsonError


class FileVersion(NamedTuple):
    # What differs once another file has taken the name.
    identity: object
    size: int
    modified: object


def local_version(path: str) -> FileVersion:
    status = os.stat(path)
    return FileVersion((status.st_dev, status.st_ino), status.st_size, status.st_mtime_ns)


def input_changed() -> JsonError:
    hint = "if another program is writing to it, read a copy"
    return JsonError("the input changed while it was being read", hint=hint)


class Snapshot:
    """A file's version, taken before it is first read."""

    def __init__(self, version: Callable[[], FileVersion]) -> None:
        self._version = version
        self._before = version()

    def check(self, *, read_twice: bool, reopened: bool) -> None:
        """Raise if what has been read so far may be a mix of two versions, or only part of one.

        A file that is read once may grow. If it is also opened once, its name may move.
        """
        before = self._before
        try:
            now = self._version()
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
