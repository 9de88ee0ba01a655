"""The columns that folders named `key=value` stand for, as Hive, Spark and DuckDB write them."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.files import LocalFile
from jsonvalue.io.remote import RemoteFile
from jsonvalue.writing.layout import encode_string

if TYPE_CHECKING:
    from jsonvalue.pipeline.finding import InputFile

Folders = tuple[str, ...]

_NULL = "__HIVE_DEFAULT_PARTITION__"
_is_integer = re.compile("0|-?[1-9][0-9]{0,17}").fullmatch
_is_fraction = re.compile(r"-?[0-9]+\.[0-9]+").fullmatch


class FolderColumns(NamedTuple):
    # The kind of each column's values: "int", "float", "bool" or "str".
    kinds: dict[str, str]
    # For the files in some folders: each column's key, and the member's text.
    members: dict[Folders, tuple[tuple[str, bytes], ...]]


def folder_columns(files: Sequence[InputFile], settings: ReadSettings) -> FolderColumns:
    """A key has one type in all the folders of a table, whichever of them are read."""
    examples = {file.folders: file for file in files}
    rows = {folders: dict(map(_decoded, folders)) for folders in examples}
    texts: dict[str, set[str | None]] = {key: set() for row in rows.values() for key in row}
    if not texts:
        return FolderColumns({}, {(): ()})
    patterns = {_pattern_of(file): file for file in examples.values() if file.folders}
    siblings = (step for each in patterns.items() for step in _steps_matching(*each))
    for key, text in map(_decoded, {*siblings, *(step for steps in rows for step in steps)}):
        texts.get(key, set()).add(text)
    as_text = _keys_wanted_as_text(texts, settings)
    kinds = {key: "str" if key in as_text else _kind_of(found) for key, found in texts.items()}

    def member(key: str, text: str | None) -> tuple[str, bytes]:
        is_text = text is not None and kinds[key] == "str"
        value = encode_string(text or "") if is_text else (text or "null").encode()
        return key, encode_string(key) + b":" + value

    members = {
        folders: tuple(member(*each) for each in row.items()) for folders, row in rows.items()
    }
    return FolderColumns(kinds, members)


def _pattern_of(file: InputFile) -> str:
    """Return the glob pattern of the file's folder, and of those that differ only in values."""
    steps = getattr(file.source, "path", "").replace("\\", "/").split("/")[:-1]
    while steps and steps[-1] not in file.folders:
        steps.pop()
    return "/".join(
        glob.escape(step.partition("=")[0]) + "=*" if step in file.folders else glob.escape(step)
        for step in steps
    )


def _steps_matching(pattern: str, file: InputFile) -> list[str]:
    paths: list[str] = []
    # Credentials may allow reading one folder and nothing else.
    with suppress(OSError):
        if pattern and isinstance(file.source, LocalFile):
            paths = glob.glob(pattern)
        elif pattern and isinstance(file.source, RemoteFile):
            with file.source.errors_reported():
                paths = file.source.system.glob(pattern)
    wild = [at for at, step in enumerate(pattern.split("/")) if step.endswith("=*")]
    found = (path.replace("\\", "/").split("/") for path in paths)
    return [steps[at] for steps in found for at in wild if at < len(steps)]


def _decoded(step: str) -> tuple[str, str | None]:
    key, _, value = step.partition("=")
    return _unquoted(key), None if value == _NULL else _unquoted(value)


def _unquoted(text: str) -> str:
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        # Then the % was meant as it is.
        return text


def _kind_of(texts: set[str | None]) -> str:
    """All stay text unless each can be spelled again from its value."""
    kinds = {_kind_of_text(text) for text in texts if text is not None}
    return "float" if kinds == {"int", "float"} else kinds.pop() if len(kinds) == 1 else "str"


def _kind_of_text(text: str) -> str:
    if _is_integer(text):
        return "int"
    if _is_fraction(text) and repr(float(text)) == text:
        return "float"
    return "bool" if text in ("true", "false") else "str"


def _keys_wanted_as_text(keys: Iterable[str], settings: ReadSettings) -> set[str]:
    """Like the cells of CSV, the folders alone cannot show that month=10 is text."""
    from jsonvalue.formats.csv.requested_types import requested_as_text

    wanted = requested_as_text(settings, [(key,) for key in keys])
    return {path[0] for path, is_text in wanted.items() if is_text}
