"""Reading one whole document."""

from __future__ import annotations

import re
from typing import cast

from jsonvalue.errors import ParseError
from jsonvalue.io.encoding import to_utf8
from jsonvalue.io.sources import Source, SourceReader, is_source
from jsonvalue.options import ReaderOptions
from jsonvalue.reading.plan import DEFAULT_PLAN, ReadPlan, read_plan
from jsonvalue.value.from_python import index_from_python, tree_from_python
from jsonvalue.value.nodes import Json, read_node
from jsonvalue.value.tree import Tree, Wrapper

_OTHER_CALLS = "; deserialize takes text, deserialize_bytes bytes, and deserialize_stream a file"
_FILE_NAME = r"https?://\S+|[^\s{\[\"][^\n{}\"]*(?:\.[A-Za-z]\w{0,9}|[/\\][\w.-]+)"


def deserialize(text: str, options: ReaderOptions | None = None) -> Json:
    """Read the JSON document in `text`."""
    plan = DEFAULT_PLAN if options is None else read_plan(options)
    raw = plan.try_lazy(text) if type(text) is str else NotImplemented
    return read_node(load_text(plan, text, lazy=True) if raw is NotImplemented else raw, None)


def deserialize_bytes(
    data: bytes | bytearray | memoryview, options: ReaderOptions | None = None
) -> Json:
    """Read the JSON document in `data`, in UTF-8, -16, -32 or the encoding of the options."""
    plan = DEFAULT_PLAN if options is None else read_plan(options)
    raw = plan.try_lazy(data) if type(data) is bytes else NotImplemented
    return read_node(load_bytes(plan, data, lazy=True) if raw is NotImplemented else raw, None)


def deserialize_stream(source: Source, options: ReaderOptions | None = None) -> Json:
    """Read one JSON document from a file, a URL or chunks."""
    return read_node(read_tree(source, options, lazy=True), None)


def load_text(plan: ReadPlan, text: str, lazy: bool = False) -> Tree:
    if not isinstance(text, str):
        raise TypeError(f"expected JSON text as a str, not {type(text).__name__}{_OTHER_CALLS}")
    return _load(plan, str.__str__(text), lazy)


def load_bytes(plan: ReadPlan, data: object, lazy: bool = False) -> Tree:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError(f"expected JSON as bytes, not {type(data).__name__}{_OTHER_CALLS}")
    # A copy unless it is bytes, so that the caller cannot change it under an index.
    return _load(plan, bytes(data), lazy)


def load_checked(plan: ReadPlan, text: bytes, lazy: bool) -> Tree:
    """Read UTF-8 that the ijson reader has already accepted."""
    value = plan.try_utf8(text, lazy)
    return _fallback(plan, text.decode(errors="replace")) if value is NotImplemented else value


def _load(plan: ReadPlan, document: str | bytes, lazy: bool) -> Tree:
    try:
        value = plan.try_utf8(to_utf8(document, plan.options.encoding), lazy)
    except UnicodeError:
        value = NotImplemented
    return _fallback(plan, document) if value is NotImplemented else value


def _fallback(plan: ReadPlan, document: str | bytes) -> Tree:
    # Imported late, so that clean text in memory never waits for ijson to load.
    from jsonvalue.reading.document_push import read_by_events

    return read_by_events(document, plan)


def read_tree(source: Source, options: ReaderOptions | None = None, lazy: bool = False) -> Tree:
    from jsonvalue.reading.document_push import DocumentPushReader

    plan = read_plan(options)
    reader = SourceReader(source, plan.options)
    # Nothing is returned before the end, so waiting for more input delays nobody.
    stream = reader.info()._replace(never_blocks=True)
    (tree,) = DocumentPushReader(plan, stream, lazy).read_source(reader)
    return tree


def tree_of(data: object, options: ReaderOptions, for_files: str, lazy: bool = False) -> Tree:
    """Read JSON text, bytes, a node, plain data, a `Path` or an open file.

    `for_files` is the hint for a string that is not JSON and looks like a file name.
    """
    if isinstance(data, str):
        try:
            return load_text(read_plan(options), data, lazy)
        except ParseError as error:
            # The string may be untrusted, so it is never opened as a file.
            if len(data) < 1000 and re.fullmatch(_FILE_NAME, data):
                error.hint = for_files
            raise
    if isinstance(data, bytes | bytearray | memoryview):
        return load_bytes(read_plan(options), data, lazy)
    if not isinstance(data, Wrapper) and is_source(data):
        return read_tree(cast("Source", data), options, lazy)
    return index_from_python(data) if lazy else tree_from_python(data)
