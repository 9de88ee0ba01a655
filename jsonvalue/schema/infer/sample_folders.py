"""Folders as samples: each JSON file in a folder, or in its subfolders, is one."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable
from typing import TypeVar

from jsonvalue.errors import SourceError
from jsonvalue.io.folders import list_folder, passed_over_note
from jsonvalue.path import printable

S = TypeVar("S")

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".jsonc", ".geojson")


def with_folders_listed(
    samples: Iterable[S], on_note: Callable[[str], object] = warnings.warn
) -> list[S | str]:
    """Replace each folder by its files' names. `on_note` is told of any file that is left out."""
    listed: list[S | str] = []
    for sample in samples:
        if is_inline_json(sample) or not (
            isinstance(sample, str | os.PathLike) and os.path.isdir(sample)
        ):
            listed.append(sample)
            continue
        # With "./" before it, a name such as [2024] is not taken for JSON text.
        folder = os.fsdecode(sample)
        folder = os.path.join(os.curdir, folder) if is_inline_json(folder) else folder
        try:
            files, passed_over = list_folder(folder, _SUFFIXES)
        except OSError as error:
            raise SourceError(f"cannot list {printable(folder)}: {error.strerror}") from error
        if not files:
            reason = f"the folder {printable(folder)} has no samples"
            raise SourceError(reason, hint=f"a sample's name ends in {', '.join(_SUFFIXES)}")
        if passed_over:
            on_note(passed_over_note(passed_over))
        listed += files
    return listed


def is_inline_json(sample: object) -> bool:
    return isinstance(sample, str) and sample.lstrip("\ufeff \t\r\n").startswith(("{", "["))
