"""Finding a job's inputs: the files in folders, patterns and archives, here or behind a URL."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, SourceError
from jsonvalue.formats.settings import JSON_FORMATS, ReadSettings
from jsonvalue.io.files import LocalFile, StoredFile, is_file, open_temporary, temporary_path
from jsonvalue.io.folders import as_folder, has_wildcard, passed_over_note, split_pattern, walk
from jsonvalue.io.guards import Outputs
from jsonvalue.io.names import (
    ARCHIVE_SUFFIXES,
    SUFFIX_FORMATS,
    Format,
    format_suffix,
    is_http,
    is_remote,
    path_suffix,
    shown_name,
)
from jsonvalue.io.raw_errors import START, TransportError
from jsonvalue.io.remote import RemoteFile, RemoteStorage, remote_file
from jsonvalue.io.sources import SourceReader
from jsonvalue.io.storage import LocalStorage, Storage
from jsonvalue.io.table_folders import is_partition, partition_steps
from jsonvalue.options import ReaderOptions
from jsonvalue.path import printable

if TYPE_CHECKING:
    from jsonvalue.io.archives import FileSlice


@dataclass(slots=True, eq=False)
class InputFile:
    # Its path, its URL without secrets, `archive.zip/member`, or "input 2".
    name: str
    # A StoredFile, or what the caller gave.
    source: Any
    # In bytes as stored, if that is known.
    size: int | None
    format: Format
    # The `key=value` folders that it lies in.
    folders: tuple[str, ...] = ()
    # Why it cannot be read, as for the rest of a cut archive.
    failure: JsonError | None = None
    # Whether it lies in a temporary copy, which only this machine has, and only until `cleanup`.
    is_temporary: bool = False


class Found(NamedTuple):
    files: list[InputFile]
    # A folder or an archive counts as several, even if it holds one file.
    are_several: bool
    notes: list[str]
    # It removes what was downloaded or unpacked.
    cleanup: ExitStack


def find_files(
    sources: Sequence[object],
    settings: ReadSettings,
    outputs: Iterable[object] = (),
    *,
    storage_options: dict[str, Any] | None = None,
) -> Found:
    """Return the files that the sources stand for. An InputFile stands for itself.

    No folder or pattern takes in one of `outputs`. `storage_options` are fsspec's, for sources.
    """
    finder = _Finder(settings, Outputs(outputs, sources), storage_options)
    with finder.cleanup:
        for number, source in enumerate(sources, 1):
            finder.add(source, f"input {number}")
        return finder.finish()


class _Finder:
    def __init__(
        self, settings: ReadSettings, outputs: Outputs, storage_options: dict[str, Any] | None
    ) -> None:
        self.cleanup = ExitStack()
        self._settings = settings
        self._outputs = outputs
        self._storage_options = storage_options
        self._files: list[InputFile] = []
        self._passed_over: list[str] = []
        self._notes: list[str] = []
        self._copies = 0
        self._is_listed = self._has_lone_file_note = False

    def add(self, source: Any, fallback_name: str) -> None:
        start, passed_over = len(self._files), len(self._passed_over)
        if isinstance(source, InputFile):
            self._files.append(source)
        elif is_remote(source):
            self._add_remote(remote_file(source, self._storage_options))
        elif isinstance(source, str | os.PathLike) and not (
            is_http(source) or hasattr(source, "read")
        ):
            self._add_local(os.fsdecode(source))
        else:
            size = SourceReader(source, self._settings.options).size
            self._add_lone(shown_name(source), source, size, format_suffix(source))
        if len(self._files) == start:
            raise self._nothing_found(shown_name(source), self._passed_over[passed_over:])
        self._files[start].name = self._files[start].name or fallback_name
        formats = {file.format for file in self._files[start:]}
        if len(formats) > 1 and not formats.issubset(JSON_FORMATS):
            self._notes.append(
                f"{printable(shown_name(source))} holds several formats, and all are read: "
                + ", ".join(sorted(formats))
            )

    def finish(self) -> Found:
        notes = [*self._outputs.notes, *self._notes]
        if self._passed_over:
            notes.append(passed_over_note(self._passed_over))
        are_several = self._is_listed or len(self._files) > 1
        return Found(self._files, are_several, notes, self.cleanup.pop_all())

    def _add_local(self, name: str) -> None:
        path = name.replace(os.sep, "/")
        if os.path.isdir(name):
            return self._add_listed(LocalStorage(), as_folder(path), ())
        if has_wildcard(name) and not os.path.lexists(name):
            try:
                return self._add_matches(LocalStorage(), path, name)
            except FileNotFoundError:
                # JSON text in place of a name gets advice from the SourceReader.
                if not name.lstrip().startswith(("{", "[")):
                    raise
        size = SourceReader(name, self._settings.options).size
        self._add_lone(name, LocalFile(name) if is_file(name) else name, size, path_suffix(path))

    def _add_remote(self, remote: RemoteFile) -> None:
        if path := remote.local_path():
            return self._add_local(path)
        storage = RemoteStorage(remote)
        with remote.errors_reported():
            is_lone = not remote.ends_as_folder and remote.system.isfile(remote.path)
        if not is_lone and storage.is_folder(remote.path):
            self._add_listed(storage, as_folder(remote.path), ())
        elif not is_lone and has_wildcard(remote.path):
            self._add_matches(storage, remote.path, remote.name)
        else:
            # The shown name may have lost its suffix with its password.
            self._add_lone(remote.name, remote, remote.version().size, path_suffix(remote.path))

    def _add_lone(self, name: str, source: object, size: int | None, suffix: str) -> None:
        self._add_file(name, source, size, suffix, ())
        if not self._has_lone_file_note and (steps := partition_steps(os.path.dirname(name))):
            self._has_lone_file_note = True
            self._notes.append(
                f"{printable(name)} is named by itself, so {printable('/'.join(steps))} gives no "
                "column; for that, name a folder, or put a pattern in quotes"
            )

    def _add_matches(self, storage: Storage, pattern: str, shown: str) -> None:
        start = len(self._files)
        root, steps = split_pattern(storage, pattern)
        if not root or storage.is_folder(root):
            self._add_listed(storage, root, steps)
        if len(self._files) == start:
            raise FileNotFoundError(errno.ENOENT, "no file matches this pattern", shown)

    def _add_listed(
        self,
        storage: Storage,
        root: str,
        steps: Sequence[str],
        archive_folders: tuple[str, ...] | None = None,
    ) -> None:
        """`archive_folders` is given for an archive: the `key=value` folders that it lies in."""
        # Where the format is given, names need not show it.
        suffixes = None if self._settings.from_format else SUFFIX_FORMATS
        paths, passed_over = walk(storage, root, steps, suffixes)
        self._is_listed = True
        self._passed_over += map(storage.shown, passed_over)
        above = archive_folders or partition_steps(root)
        folders, last_folder = above, None
        for path in paths:
            name = storage.shown(path)
            if not (found := storage.file(path)):
                self._passed_over.append(name)
                continue
            if self._outputs.include(name, *found):
                continue
            if (folder := path[len(root) :].rpartition("/")[0]) != last_folder:
                folders, last_folder = (*above, *filter(is_partition, folder.split("/"))), folder
            suffix = path_suffix(path)
            if archive_folders is None:
                self._add_file(name, *found, suffix, folders)
            else:
                self._files.append(InputFile(name, *found, self._format(suffix), folders))

    def _add_file(
        self, name: str, source: Any, size: int | None, suffix: str, folders: tuple[str, ...]
    ) -> None:
        file = InputFile(name, source, size, self._format(suffix), folders)
        if not (suffix in ARCHIVE_SUFFIXES and self._add_members(file)):
            self._files.append(file)

    def _format(self, suffix: str) -> Format:
        return self._settings.from_format or SUFFIX_FORMATS.get(suffix, "json")

    def _add_members(self, file: InputFile) -> bool:
        """Return False if the file is no archive, despite its name."""
        from jsonvalue.io.archives import FileSlice, close_archives, open_archive

        options, start, copies = self._settings.options, len(self._files), self._copies
        self.cleanup.callback(close_archives)
        if isinstance(file.source, LocalFile):
            whole = FileSlice(file.source.path, 0, file.size or 0)
        else:
            whole = self._store(_stored_bytes(file.source, options))
        archive = open_archive(file.name, whole, self._store, options.max_record_bytes)
        if archive is None:
            if not isinstance(file.source, StoredFile):
                # The stream has been used up.
                file.source, file.size, file.is_temporary = whole, whole.size, True
            return False
        self._add_listed(archive, "", (), file.folders)
        for member in self._files[start:]:
            member.is_temporary = self._copies > copies
        self._passed_over += map(archive.shown, archive.replaced)
        if archive.damage:
            self._files.append(InputFile(file.name, b"", 0, file.format, (), archive.damage))
        return True

    @cached_property
    def _scratch_path(self) -> str:
        """One file holds all that is unpacked, since a process may have only so many open."""
        return self.cleanup.enter_context(temporary_path())

    def _store(self, chunks: Iterable[bytes]) -> FileSlice:
        from jsonvalue.io.archives import FileSlice

        self._copies += 1
        with open_temporary(self._scratch_path, "a") as scratch:
            start = scratch.tell()
            scratch.writelines(chunks)
            return FileSlice(self._scratch_path, start, scratch.tell() - start)

    def _nothing_found(self, name: str, passed_over: list[str]) -> JsonError:
        hint = None
        if passed_over:
            hint = Advice(passed_over_note(passed_over))
            if not self._settings.from_format:
                hint = Advice(hint, "; ", Option("from_format", ...), " reads any suffix")
        return SourceError(f"{printable(name)} holds no data files", hint=hint)


def _stored_bytes(source: Any, options: ReaderOptions) -> Iterator[bytes]:
    if isinstance(source, StoredFile):
        source = source.chunks(options.buffer_size)
    with SourceReader(source, options).opened() as chunks:
        try:
            for chunk in chunks:
                yield chunk.encode(errors="surrogatepass") if isinstance(chunk, str) else chunk
        except TransportError as error:
            raise error.located(START, "$") from None
