"""Finding a job's inputs: the files in folders, patterns and archives, here or behind a URL."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, SourceError
from jsonvalue.formats.base import Partition
from jsonvalue.formats.registry import SUFFIXES, format_of
from jsonvalue.formats.settings import JSON_FORMATS, ReadSettings
from jsonvalue.io.files import LocalFile, StoredFile, is_file, temporary_path
from jsonvalue.io.folders import choose_files, is_hidden, list_folder, passed_over_note
from jsonvalue.io.names import is_archive, is_http, is_remote, is_url, public_url
from jsonvalue.io.patterns import choose_matches, find_matches, has_wildcard, split_pattern
from jsonvalue.io.remote import RemoteFile, remote_file
from jsonvalue.io.sources import SourceReader
from jsonvalue.options import WriterOptions
from jsonvalue.path import printable
from jsonvalue.pipeline.inputs import Input, Inputs, stored_chunks
from jsonvalue.pipeline.partition_columns import assign_columns, lone_file_note, partition_steps
from jsonvalue.pipeline.python_records import PythonRecords, told_apart
from jsonvalue.reading.batches import OnError

if TYPE_CHECKING:
    from jsonvalue.io.archives import FileSlice


class _Found(NamedTuple):
    # It is safe to show. A stream's may be empty.
    name: str
    source: Any
    size: int | None
    # The `key=value` folders that it lies in, or None if it was named by itself.
    steps: tuple[str, ...] | None = None

    @property
    def full_name(self) -> object:
        """What tells its format. The name of a URL may have lost its suffix with its password."""
        if isinstance(self.source, RemoteFile):
            return self.source.path
        return self.name if isinstance(self.source, StoredFile) else self.source


def find_inputs(
    sources: Sequence[object],
    settings: ReadSettings,
    outputs: Iterable[object] = (),
    writer: WriterOptions | None = None,
    on_error: OnError | None = None,
) -> Inputs:
    """Return the inputs that the sources stand for. No folder or pattern takes in `outputs`.

    `writer` and `on_error` are for Python records.
    """
    finder = _Finder(settings, outputs)
    with finder.cleanup:
        for number, source in enumerate(sources, 1):
            source = told_apart(source, settings, writer or WriterOptions(), on_error)
            finder.add(source, f"input {number}")
        return finder.finish()


class _Finder:
    def __init__(self, settings: ReadSettings, outputs: Iterable[object]) -> None:
        self.cleanup = ExitStack()
        self._settings = settings
        # Where the format is given, names need not show it.
        self._suffixes = None if settings.from_format else SUFFIXES
        self._outputs = {_identity(output) for output in outputs if output is not None} - {None}
        self._inputs: list[Input] = []
        self._steps: list[tuple[str, ...]] = []
        self._passed_over: list[str] = []
        self._notes: list[str] = []
        self._is_listed = False

    def add(self, source: object, fallback_name: str) -> None:
        start, passed_over = len(self._inputs), len(self._passed_over)
        for found in self._files(source):
            if found.steps is not None and self._outputs and self._is_output(found.source):
                self._notes.append(f"{printable(found.name)} is an output, and so is not read")
            elif not (is_archive(found.full_name) and self._add_members(found)):
                self._append(found, fallback_name)
        if len(self._inputs) == start:
            raise self._nothing_found(_name_of(source), self._passed_over[passed_over:])
        formats = {input_.whole.format for input_ in self._inputs[start:]}
        if len(formats) > 1 and not formats.issubset(JSON_FORMATS):
            self._notes.append(
                f"{printable(_name_of(source))} holds several formats, and all are read: "
                + ", ".join(sorted(formats))
            )

    def finish(self) -> Inputs:
        is_several = self._is_listed or len(self._inputs) > 1
        for input_ in self._inputs if is_several else ():
            input_.label = input_.name
        assign_columns(self._inputs, self._steps, self._settings)
        if self._passed_over:
            self._notes.append(passed_over_note(self._passed_over))
        return Inputs(self._inputs, is_several, self._notes, self.cleanup.pop_all())

    def _append(self, found: _Found, fallback_name: str, failure: JsonError | None = None) -> None:
        name, source, size, steps = found
        given = self._settings.from_format
        if isinstance(source, PythonRecords):
            whole = Partition(source.lines, "jsonl", by_name=False)
        else:
            whole = Partition(source, given or format_of(found.full_name), by_name=not given)
        whole = whole._replace(name=name or fallback_name)
        self._inputs.append(Input(whole, size, failure=failure))
        self._steps.append(steps or ())
        note = steps is None and lone_file_note(name)
        if note and not any(type(other) is type(note) for other in self._notes):
            self._notes.append(note)

    def _files(self, source: Any) -> Iterator[_Found]:
        if isinstance(source, PythonRecords):
            yield _Found("", source, None)
        elif is_remote(source):
            remote = remote_file(source)
            path = remote.local_path()
            yield from self._local_files(path) if path else self._remote_files(remote)
        elif _is_path(source):
            yield from self._local_files(os.fsdecode(source))
        else:
            size = SourceReader(source, self._settings.options).size
            yield _Found(_name_of(source), source, size)

    def _local_files(self, name: str) -> Iterator[_Found]:
        if os.path.isdir(name):
            yield from self._folder(name, partition_steps(name))
        elif not os.path.lexists(name) and has_wildcard(name) and (found := self._matching(name)):
            yield from found
        else:
            size = SourceReader(name, self._settings.options).size
            yield _Found(name, LocalFile(name) if is_file(name) else name, size)

    def _folder(self, folder: str, steps: tuple[str, ...]) -> Iterator[_Found]:
        files, passed_over = list_folder(folder, self._suffixes)
        self._is_listed = True
        self._passed_over += passed_over
        for path in files:
            below = path.removeprefix(folder).replace(os.sep, "/").split("/")[:-1]
            yield _local_file(path, (*steps, *below))

    def _matching(self, pattern: str) -> list[_Found]:
        root, steps = split_pattern(pattern)
        names, passed_over = find_matches(root, steps)
        if not names and pattern.lstrip().startswith(("{", "[")):
            # It is probably JSON text, for which opening it has advice.
            return []
        self._is_listed = True
        self._passed_over += [root + name for name in passed_over]
        found: dict[str, _Found] = {}
        for name in names:
            path, folders = root + name, (*partition_steps(root), *name.split("/"))
            if not os.path.isdir(path):
                files: Iterable[_Found] = [_local_file(path, folders[:-1])]
            elif is_hidden(folders[-1]) and folders[-1] != steps[-1]:
                files = []
                self._passed_over.append(path)
            else:
                files = self._folder(path, folders)
            for file in files:
                if found.setdefault(os.path.realpath(file.name), file) is not file:
                    self._passed_over.append(file.name)
        if not found:
            raise FileNotFoundError(errno.ENOENT, "no file matches this pattern", pattern)
        return list(found.values())

    def _remote_files(self, remote: RemoteFile) -> Iterator[_Found]:
        listing = remote.listing()
        if listing is None:
            yield _Found(remote.name, remote, remote.version().size)
            return
        root, steps, files = listing
        names = choose_matches(list(files), steps) if steps else choose_files(files, self._suffixes)
        self._is_listed = True
        self._passed_over += [files[name][0].name for name in names.passed_over]
        for name in names.files:
            file, size = files[name]
            yield _Found(file.name, file, size, (*partition_steps(root), *name.split("/")[:-1]))

    def _add_members(self, found: _Found) -> bool:
        """Return False if the file is no archive, despite its name."""
        from jsonvalue.io.archives import FileSlice, close_archives, open_archive

        name, source, size, steps = found
        self.cleanup.callback(close_archives)
        if isinstance(source, LocalFile):
            file = FileSlice(source.path, 0, size or 0)
        else:
            file = self._store(stored_chunks(source, self._settings.options))
        archive = open_archive(file, self._store, self._settings.options.max_record_bytes)
        if archive is None:
            if not isinstance(source, StoredFile):
                self._append(found._replace(source=file, size=file.size), name)
            return not isinstance(source, StoredFile)
        self._is_listed = True
        # As when it is unpacked, the last member of a name replaces the others.
        members = {member.name: member for member in archive.members if member.file}
        unread = [other.name for other in archive.members if members.get(other.name) is not other]
        files, passed_over = choose_files(members, self._suffixes)
        unread = [*passed_over, *choose_files(unread, None).files]
        self._passed_over += [f"{name}/{member}" for member in unread]
        for member in map(members.__getitem__, files):
            folders = (*(steps or ()), *member.name.split("/")[:-1])
            self._append(_Found(f"{name}/{member.name}", member.file, member.size, folders), "")
        if archive.damage:
            self._append(_Found(name, b"", 0, ()), "", archive.damage)
        return True

    @cached_property
    def _scratch_path(self) -> str:
        """One file holds all that is unpacked, since a process may have only so many open."""
        return self.cleanup.enter_context(temporary_path())

    def _store(self, chunks: Iterable[bytes]) -> FileSlice:
        from jsonvalue.io.archives import FileSlice

        with open(self._scratch_path, "ab") as scratch:
            start = scratch.tell()
            scratch.writelines(chunks)
            return FileSlice(self._scratch_path, start, scratch.tell() - start)

    def _is_output(self, file: Any) -> bool:
        if isinstance(file, LocalFile):
            return _identity(file.path) in self._outputs
        return isinstance(file, RemoteFile) and file.path in self._outputs

    def _nothing_found(self, name: str, passed_over: list[str]) -> JsonError:
        hint = None
        if passed_over:
            hint = Advice(passed_over_note(passed_over))
            if self._suffixes:
                hint = Advice(hint, "; ", Option("from_format", ...), " reads any suffix")
        return SourceError(f"{printable(name)} holds no data files", hint=hint)


def _local_file(path: str, steps: tuple[str, ...]) -> _Found:
    """A broken link fails only when it is read, so that it can be skipped as a bad file."""
    if is_file(path):
        return _Found(path, LocalFile(path), os.path.getsize(path), steps)
    return _Found(path, path, None, steps)


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and not (
        is_http(source) or hasattr(source, "read")
    )


def _name_of(source: object) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    text = os.fsdecode(name) if isinstance(name, str | os.PathLike) else ""
    return public_url(text) if is_url(text) else text


def _identity(output: Any) -> object:
    """Return what tells an existing file from all others, whatever its name."""
    with suppress(OSError, ValueError, AttributeError):
        if is_remote(output):
            remote = remote_file(output)
            if not (output := remote.local_path()):
                return remote.path
        status = os.stat(output if _is_path(output) else output.fileno())
        return status.st_dev, status.st_ino
    return None
