"""Replacing a file in one step, and only once its new content is whole."""

from __future__ import annotations

import errno
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from jsonvalue.io.files import BINARY_FLAG, NamedOutput

_OPEN_FILES = "/proc/self/fd"
_ACCESS_LIST = "system.posix_acl_access"


@contextmanager
def atomic_write(name: str, old: os.stat_result | None) -> Iterator[BinaryIO]:
    """Give a file that takes the place of `name`, or of its link's target, on success."""
    target = os.path.realpath(name)
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, f".jsonvalue-{os.urandom(8).hex()}.tmp")
    # A rename would get round the protection of a read-only file.
    if old and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), name)
    mode = 0o600 if old else 0o666
    files: list[BinaryIO] = []
    try:
        with _errors_naming(name):
            nameless = _open_nameless(folder, mode, name)
            files.append(nameless or _create(temporary, mode, name))
        yield files[0]
        with _errors_naming(name):
            if nameless and not _link(nameless, temporary):
                import shutil

                files.append(_create(temporary, mode, name))
                nameless.seek(0)
                shutil.copyfileobj(nameless, files[1])
            files[-1].flush()
            if old:
                _copy_permissions(target, old, files[-1].fileno())
                _sync(files[-1].fileno())
            for file in files:
                file.close()
            os.replace(temporary, target)
    except BaseException:
        for file in files:
            with suppress(OSError):
                file.close()
        with suppress(OSError):
            os.unlink(temporary)
        raise


def _create(path: str, mode: int, name: str) -> BinaryIO:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY_FLAG
    return io.BufferedWriter(NamedOutput(os.open(path, flags, mode), "w", name))


def _open_nameless(folder: str, mode: int, name: str) -> BinaryIO | None:
    """On Linux a file can start without a name, so that even a killed process leaves none."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir(_OPEN_FILES):
        with suppress(OSError):
            descriptor = os.open(folder, os.O_TMPFILE | os.O_RDWR, mode)
            return io.BufferedRandom(NamedOutput(descriptor, "w+", name))
    return None


def _link(nameless: BinaryIO, name: str) -> bool:
    """Give the file a name. Some sandboxes allow no links."""
    nameless.flush()
    try:
        # Only when given a descriptor does Python use linkat, which follows the link.
        os.link(f"{_OPEN_FILES}/{nameless.fileno()}", name, src_dir_fd=nameless.fileno())
    except OSError:
        return False
    return True


def _sync(descriptor: int) -> None:
    """Unless the content is on disk before the rename, a power cut may leave neither version."""
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some file systems cannot sync.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise


def _copy_permissions(target: str, old: os.stat_result, descriptor: int) -> None:
    if os.name != "posix":
        return
    if hasattr(os, "getxattr"):
        with suppress(OSError):
            os.setxattr(descriptor, _ACCESS_LIST, os.getxattr(target, _ACCESS_LIST))
    # Apart, since a user may be allowed to set the group and not the owner.
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    # Some file systems have no modes.
    with suppress(OSError):
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


@contextmanager
def _errors_naming(name: str) -> Iterator[None]:
    """Make an error name the caller's file, and not the temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, name) from None
