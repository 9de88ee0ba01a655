"""Noticing that an input file changes while a job reads it."""

from __future__ import annotations

import os

from jsonvalue.errors import JsonError


class Snapshot:
    """A file's identity, size and time of modification, taken before it is first read."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._before = os.stat(path)

    def check(self, *, read_twice: bool, reopened: bool) -> None:
        """Raise if what has been read so far may be a mix of two versions, or only part of one.

        A file that is read once may grow. If it is also opened once, its name may move.
        """
        before = self._before
        try:
            now = os.stat(self._path)
        except FileNotFoundError:
            now = None
        if now is None or not os.path.samestat(before, now):
            changed = read_twice or reopened
        elif now.st_size == before.st_size:
            changed = now.st_mtime_ns != before.st_mtime_ns and (read_twice or reopened)
        else:
            changed = read_twice or now.st_size < before.st_size
        if changed:
            hint = "if another program is writing to it, read a copy"
            raise JsonError("the input changed while it was being read", hint=hint) from None
