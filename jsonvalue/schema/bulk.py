"""A large file that is one object around one long array, read without holding that array.

Its reader has named no path, so the array is found by looking where the file's head ends.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import closing
from itertools import takewhile
from typing import Any, cast

from jsonvalue.errors import JsonError, LimitError
from jsonvalue.io.compression import is_compressed
from jsonvalue.io.raw_errors import TransportError
from jsonvalue.io.sources import Source
from jsonvalue.options import ReaderOptions
from jsonvalue.path import parse_path
from jsonvalue.reading.batches import Batch
from jsonvalue.reading.records import Batches
from jsonvalue.value.tree import Tree

Keys = tuple[str, ...]
Watch = Callable[[int], object] | None

_LARGE = 8 * 1024 * 1024
_HEAD = 2 * 1024 * 1024
_COMPRESSION_RATIO = 8


def find_bulk(source: Source, reader: ReaderOptions) -> Keys | None:
    """Return the keys that lead to the long array, if the source is such a file."""
    if reader.framing != "auto" or reader.duplicate_keys != "last":
        return None
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return None
    size = os.path.getsize(source)
    # On some systems, to open a descriptor's name again is to share its position.
    if size * _COMPRESSION_RATIO < _LARGE or os.path.abspath(source).startswith("/dev/"):
        return None
    with open(source, "rb") as file:
        ratio = _COMPRESSION_RATIO if is_compressed(file.read(16)) else 1
    if size * ratio < _LARGE:
        return None
    steps = parse_path(_path_after(source, reader, _HEAD // ratio))
    keys = cast(Keys, tuple(takewhile(lambda step: isinstance(step, str), steps)))
    return keys if 0 < len(keys) < len(steps) else None


def _path_after(source: Source, reader: ReaderOptions, size: int) -> str:
    """Return where the reader stands after so many bytes, or `$` once it has a whole record."""
    head = Batches(source, None, reader)
    head.core.attach(head.input)
    try:
        with head.input.opened() as chunks:
            for chunk in chunks:
                if any(head.core.feed(chunk)):
                    break
                size -= len(chunk)
                if size <= 0:
                    any(head.core.abort(TransportError("the head ends")))
                    break
    except JsonError as stop:
        return stop.path
    return "$"


def read_around(
    source: Source, keys: Keys, reader: ReaderOptions, take: Callable[[Batch], object], watch: Watch
) -> Tree | None:
    """Hand the array's elements to `take`, and return the document with that array empty.

    Return None if the rest is large too, or the keys lead to more than this array.
    """
    before: list[str] | None = None
    count = 0
    with closing(Batches(source, keys, reader)) as batches:
        batches.input.watch = watch
        for batch in batches:
            if cast(Any, next(batch.trails()))[1] != count:
                return None
            if before is None:
                if (found := _holder(batches, keys)) is None:
                    return None
                before = list(found[1])
            count += len(batch.values)
            take(batch)
        found = _holder(batches, keys)
        if before is None or found is None or batches.layout != "document":
            return None
    document, holder = found
    if list(holder)[: len(before)] != before or keys[-1] in holder:
        return None
    # The array goes back to its place, which is its field's place in a class.
    after = {key: holder.pop(key) for key in list(holder)[len(before) :]}
    holder |= {keys[-1]: [], **after}
    return document


def _holder(batches: Batches, keys: Keys) -> tuple[Tree, dict[str, Tree]] | None:
    """Return what has been read around the array, and the object in it that held the array."""
    try:
        document = holder = batches.core.selection.envelope.snapshot()
    except LimitError:
        return None
    for key in keys[:-1]:
        holder = holder.get(key) if type(holder) is dict else None
    return (document, holder) if type(holder) is dict else None
