"""Where schemas come from: data, text, files or a folder, and which files a `$ref` may open."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from jsonvalue.errors import JsonError
from jsonvalue.io.compression import Decompressor
from jsonvalue.io.encoding import Transcoder
from jsonvalue.io.folders import in_order, list_folder
from jsonvalue.io.names import format_suffix, is_url, suffix_of
from jsonvalue.io.raw_errors import RawError
from jsonvalue.io.sources import SourceReader, is_source, read_head, utf8_chunks
from jsonvalue.options import ReaderOptions
from jsonvalue.path import printable
from jsonvalue.reading.documents import load_text, read_tree
from jsonvalue.reading.plan import read_plan
from jsonvalue.value.from_python import tree_from_python
from jsonvalue.value.tree import Tree

_YAML_SUFFIXES = (".yaml", ".yml")
SUFFIXES = (".json", *_YAML_SUFFIXES)
# A file's own `$id` is looked for this far into it, so that large data files are not read.
_HEAD_SIZE = 1 << 16


@dataclass
class SchemaFiles:
    """The documents that have been read, by URI. One that is not a file has the URI ""."""

    trees: dict[str, Tree] = field(default_factory=dict)
    # The documents that the user gave, as opposed to those that a `$ref` led to.
    given: list[str] = field(default_factory=list)
    # A `$ref` may open only the files in these.
    folders: list[Path] = field(default_factory=list)
    is_collection: bool = False

    def allows(self, path: Path) -> bool:
        """Say whether a file is in one of the folders, once links are followed."""
        real = Path(os.path.realpath(path))
        return any(real.is_relative_to(os.path.realpath(folder)) for folder in self.folders)

    def read(self, path: Path) -> str:
        """Read a file, unless it has been read already, and return its URI."""
        uri = path.as_uri()
        if uri not in self.trees:
            try:
                self.trees[uri] = _read_source(path)
            except JsonError as error:
                error.reason = self.with_name(uri, error.reason)
                raise
        return uri

    def read_neighbours(self) -> Iterator[str]:
        """Read the files beside the given ones that may have an `$id`, and yield their URIs."""
        for folder in self.folders:
            for path in (folder / name for name in in_order(os.listdir(folder))):
                if suffix_of(path) in SUFFIXES and path.is_file() and self.allows(path):
                    try:
                        if "$id" in (read_head(str(path), ReaderOptions(), _HEAD_SIZE) or ""):
                            yield self.read(path)
                    except (JsonError, OSError, ImportError):
                        # Nothing says that this file is one of the schemas.
                        continue

    def name_of(self, uri: str) -> str:
        """Return a file's path from its folder."""
        path = path_of(uri) or Path()
        folder = next(filter(path.is_relative_to, self.folders), path.parent)
        return path.relative_to(folder).as_posix()

    def with_name(self, uri: str, reason: str) -> str:
        """Put a file's name in a message, unless it is the one that the user named."""
        is_named = not self.is_collection and self.given in ([], [uri])
        return reason if is_named else f"{printable(self.name_of(uri))}: {reason}"


def read_schemas(source: Any) -> SchemaFiles:
    """Read what `Provider.from_schema` was given."""
    if isinstance(source, str) and source.lstrip().startswith("{"):
        tree = load_text(read_plan(None), source)
    elif isinstance(source, str) and "\n" in source:
        from jsonvalue.schema.json_schema.yaml_reader import read_yaml

        tree = read_yaml(source)
    elif _is_path(source) and (os.path.isfile(source) or os.path.isdir(source)):
        return _read_paths([source], os.path.isdir(source))
    elif isinstance(source, list | tuple) and source and all(map(_is_path, source)):
        return _read_paths(source, is_collection=True)
    else:
        tree = _read_source(source) if is_source(source) else tree_from_python(source)
    return SchemaFiles({"": tree}, [""])


def path_of(uri: str) -> Path | None:
    """Return the path of a file on this machine, or None for any other URI."""
    from urllib.request import url2pathname

    parts = urlsplit(uri)
    path = url2pathname(parts.path)
    is_local = parts.scheme == "file" and not parts.netloc and "\0" not in path
    return Path(os.path.abspath(path)) if is_local and not path.startswith("\\\\") else None


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and not is_url(source)


def _read_paths(names: Any, is_collection: bool) -> SchemaFiles:
    paths = [Path(os.path.abspath(name)) for name in names]
    folders = [path if path.is_dir() else path.parent for path in paths]
    files = SchemaFiles(folders=list(dict.fromkeys(folders)), is_collection=is_collection)
    for path in paths:
        found = [path]
        if path.is_dir():
            found = list(filter(files.allows, map(Path, list_folder(str(path), SUFFIXES).files)))
        if not found:
            raise JsonError(f"the folder {printable(str(path))} has no .json or .yaml file")
        files.given += [uri for uri in map(files.read, found) if uri not in files.given]
    return files


def _read_source(source: Any) -> Tree:
    if format_suffix(source) not in _YAML_SUFFIXES:
        return read_tree(source, None)
    from jsonvalue.schema.json_schema.yaml_reader import read_yaml

    return read_yaml(_text_of(source))


def _text_of(source: Any) -> str:
    options = ReaderOptions()
    decompressor = Decompressor(options.buffer_size, options.max_record_bytes)
    with SourceReader(source, options).opened() as chunks:
        try:
            return b"".join(utf8_chunks(chunks, decompressor, Transcoder(None))).decode()
        except (UnicodeError, RawError) as error:
            raise JsonError(f"the YAML cannot be read: {error}") from None
