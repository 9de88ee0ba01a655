"""Streaming a large file that is one object around one long array, for `check`.

No path is given for that array, so it is found by where the first megabytes end.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from typing import Any, cast

from jsonvalue.errors import LimitError
from jsonvalue.formats.json.wrappers import read_head_of_object
from jsonvalue.io.sources import Source, read_head
from jsonvalue.options import ReaderOptions
from jsonvalue.reading.batches import Batch
from jsonvalue.reading.records import Batches
from jsonvalue.schema.infer.samples import is_large_file
from jsonvalue.value.tree import Tree

KeyPath = tuple[str, ...]
OnProgress = Callable[[int], object] | None

_HEAD_SIZE = 2 * 1024 * 1024


def find_large_array(source: Source, reader: ReaderOptions) -> KeyPath | None:
    """Return the keys of the long array, if the source is a large file that is mostly that."""
    if reader.framing != "auto" or reader.duplicate_keys != "last" or not is_large_file(source):
        return None
    tree, keys = read_head_of_object(read_head(source, reader, _HEAD_SIZE) or ""), []
    while type(tree) is dict and tree:
        key, tree = tree.popitem()
        keys.append(key)
    return tuple(keys) if type(tree) is list else None


def stream_large_array(
    source: Source,
    keys: KeyPath,
    reader: ReaderOptions,
    take: Callable[[Batch], object],
    on_progress: OnProgress,
) -> Tree | None:
    """Pass the array's elements to `take`, and return the document with that array empty.

    Return None if the rest of the document is large too, or if the keys match more than one array.
    """
    before: list[str] | None = None
    count = 0
    with closing(Batches(source, keys, reader, on_progress=on_progress)) as batches:
        for batch in batches:
            if cast(Any, next(batch.trails()))[1] != count:
                return None
            if before is None:
                if (found := _envelope_and_parent(batches, keys)) is None:
                    return None
                before = list(found[1])
            count += len(batch.values)
            take(batch)
        found = _envelope_and_parent(batches, keys)
        if before is None or found is None or batches.top_level != "document":
            return None
    document, parent = found
    if list(parent)[: len(before)] != before or keys[-1] in parent:
        return None
    # Put the array back at its position among the keys, which sets the order of the fields.
    after = {key: parent.pop(key) for key in list(parent)[len(before) :]}
    parent |= {keys[-1]: [], **after}
    return document


def _envelope_and_parent(batches: Batches, keys: KeyPath) -> tuple[Tree, dict[str, Tree]] | None:
    """Return the document read so far without the array, and the array's parent object."""
    try:
        document = parent = batches.reader.selector.envelope.snapshot()
    except LimitError:
        return None
    for key in keys[:-1]:
        parent = parent.get(key) if type(parent) is dict else None
    return (document, parent) if type(parent) is dict else None
