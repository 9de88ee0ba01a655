"""The guards on outputs: what a name may hold, and what may be replaced.

They serve the command and the functions, for file names and URLs alike.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from jsonvalue.advice import Advice, Option, SettingsError
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.destinations import ByteSink, Destination, is_name, open_destination
from jsonvalue.io.files import LocalFile, StoredFile, file_version, is_file
from jsonvalue.io.names import (
    COMPRESSION_SUFFIXES,
    FORMATS,
    Format,
    format_of,
    format_suffix,
    is_http,
    is_remote,
    named_format,
    shown_name,
)
from jsonvalue.io.sources import read_head
from jsonvalue.options import ReaderOptions
from jsonvalue.path import printable

_SPREADSHEETS = (".ods", ".xls", ".xlsx")
_OTHER_FORMATS = (
    *(".avro", ".db", ".html", ".orc", ".sqlite", ".toml", ".xml", ".yaml", ".yml"),
    *(".7z", ".br", ".lz4", ".tar", ".tgz", ".zip"),
)
_HEAD_SIZE = 64 * 1024
# Control characters, but for white space, the escape of colour codes and ASCII's separators.
_has_binary = re.compile(r"[\x00-\x06\x0e-\x19]").search


def output_format(out: Destination, to_format: Format | None) -> Format:
    """Return the format that `convert` writes. `to_format` overrules the name and its guards."""
    if to_format is not None:
        return to_format
    if isinstance(out, str) and out.lower() in FORMATS:
        advice = Option("to_format", out.lower())
        raise SettingsError(Advice(f"{out} would be a file's name; for the format, give ", advice))
    refuse_to_replace_binary(out, Advice(Option("to_format", "json"), " replaces it with JSON"))
    suffix = format_suffix(out)
    if suffix in _SPREADSHEETS:
        reason = f"cannot write {suffix}; for a spreadsheet, write .csv with "
        raise SettingsError(Advice(reason, Option("excel", True)))
    if suffix in _OTHER_FORMATS:
        reason = f"cannot write {suffix}; the formats are {', '.join(FORMATS)}, and "
        raise SettingsError(Advice(reason, Option("to_format"), " chooses one whatever the name"))
    return format_of(out)


def open_json_output(out: Destination, *, append: bool = False) -> AbstractContextManager[ByteSink]:
    """Open `out` for a writer of JSON. A name must not promise another format."""
    return _open_json_name(out, append) if is_name(out) else open_destination(out, append=append)


@contextmanager
def _open_json_name(out: Destination, append: bool) -> Iterator[ByteSink]:
    suffix, advice = format_suffix(out), None
    if format_of(out) not in ("json", "jsonl"):
        advice = "convert(records, name) writes that format"
    elif suffix in _SPREADSHEETS:
        advice = "for a spreadsheet, call convert(records, name, excel=True) with a .csv name"
    elif suffix in _OTHER_FORMATS:
        advice = "name a .json or .jsonl file, or pass an open file"
    if advice:
        name = printable(shown_name(out))
        raise SettingsError(f"cannot write JSON to {name}, whose name says {suffix}; {advice}")
    refuse_to_replace_binary(out, "remove it, or give another name")
    with open_destination(out, append=append) as sink:
        yield sink


def refuse_to_replace_binary(out: Destination, remedy: str) -> None:
    """A file of an unknown suffix that is not text, such as a database, was named by mistake."""
    if not is_name(out) or named_format(out):
        return
    name = os.fsdecode(out)
    if (file := existing_file(name)) and not _is_text(file, name):
        reason = f"{printable(shown_name(name))} exists and is not text, so it is not replaced; "
        raise SettingsError(Advice(reason, remedy))


def _is_text(file: StoredFile, name: str) -> bool:
    with file.open() as stream:
        start = stream.read(16)
    is_packed = is_compressed(start) and not name.lower().endswith(COMPRESSION_SUFFIXES)
    # Many formats start with a length, which would pass for UTF-16 or UTF-32.
    if is_packed or b"\0" in start[:2]:
        return False
    head = read_head(file.chunks(_HEAD_SIZE), ReaderOptions(), _HEAD_SIZE)
    return head is not None and not _has_binary(head)


def existing_file(name: str) -> StoredFile | None:
    """Return the regular file that a name or a URL stands for, if there is one."""
    file = file_named(name)
    if isinstance(file, LocalFile):
        return file if is_file(file.path) else None
    # Credentials may allow writing and nothing else.
    with suppress(OSError):
        return file if file and file.version() else None
    return None


def same_file(one: str, other: str) -> bool:
    """Say whether two names or URLs stand for one file, which need not exist."""
    first, second = file_named(one), file_named(other)
    return first.identity() == second.identity() if first and second else one == other


def file_named(name: str) -> StoredFile | None:
    """Return the file of a name or a URL, which need not exist. An http URL has none."""
    if not is_remote(name):
        return None if is_http(name) else LocalFile(name)
    from jsonvalue.io.remote import remote_file

    remote = remote_file(name)
    return LocalFile(path) if (path := remote.local_path()) else remote


class Outputs:
    """A job's outputs, which no folder or pattern among its `sources` may take in."""

    def __init__(self, outputs: Iterable[Any], sources: Iterable[object]) -> None:
        self.notes: list[str] = []
        self._sources = sources
        # By the identity of each that exists: whether writing it would lose what it holds.
        self._loses_rows: dict[object, bool] = {}
        self._sizes: set[int | None] = set()
        for out in outputs:
            with suppress(OSError, ValueError, AttributeError):
                file = file_named(os.fsdecode(out)) if is_name(out) else out
                if isinstance(file, StoredFile):
                    version = file.version()
                else:
                    file, version = None, file_version(os.fstat(out.fileno()))
                # An open file, or a name such as /dev/stdout, is added to and not replaced.
                is_replaced = is_file(file.path) if isinstance(file, LocalFile) else bool(file)
                identity = file.identity() if file else version.identity
                self._loses_rows[identity] = is_replaced and version.size > 0
                self._sizes.add(version.size)

    def include(self, name: str, file: object, size: int | None) -> bool:
        """Say whether a listed file is an output. Raise if its rows would be lost."""
        # The size spares most files a call to the system.
        if size not in self._sizes or not isinstance(file, StoredFile):
            return False
        if (identity := file.identity()) not in self._loses_rows:
            return False
        named = (file_named(os.fsdecode(source)) for source in self._sources if is_name(source))
        if any(source and source.identity() == identity for source in named):
            return True
        if self._loses_rows[identity]:
            # It may be an earlier run's output, whose rows would be doubled by reading it.
            raise SettingsError(
                f"{printable(name)} is an output, and also lies among the inputs; to keep its "
                "rows, name it as an input too; to replace them, remove it or write elsewhere"
            )
        self.notes.append(f"{printable(name)} is an output, and so is not read")
        return True
