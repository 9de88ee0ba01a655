"""Reading one whole document."""

from __future__ import annotations

import re
from typing import cast

from jsonvalue.errors import ParseError
from jsonvalue.io.sources import Source, SourceReader, is_source
from jsonvalue.options import ReaderOptions
from jsonvalue.reading.plan import DEFAULT_PLAN, read_plan
from jsonvalue.value.from_python import tree_from_python
from jsonvalue.value.nodes import Json, read_node
from jsonvalue.value.tree import Tree, Wrapper

_FILE_NAME = r"https?://\S+|[^\s{\[\"][^\n{}\"]*(?:\.[A-Za-z]\w{0,9}|[/\\][\w.-]+)"


def deserialize(text: str, options: ReaderOptions | None = None) -> Json:
    """Read the JSON document in `text`."""
    plan = DEFAULT_PLAN if options is None else read_plan(options)
    raw = plan.try_lazy(text) if type(text) is str else NotImplemented
    return read_node(plan.load_text(text, lazy=True) if raw is NotImplemented else raw, None)


def deserialize_bytes(
    data: bytes | bytearray | memoryview, options: ReaderOptions | None = None
) -> Json:
    """Read the JSON document in `data`, in UTF-8, -16, -32 or the encoding of the options."""
    plan = DEFAULT_PLAN if options is None else read_plan(options)
    raw = plan.try_lazy(data) if type(data) is bytes else NotImplemented
    return read_node(plan.load_bytes(data, lazy=True) if raw is NotImplemented else raw, None)


def deserialize_stream(source: Source, options: ReaderOptions | None = None) -> Json:
    """Read one JSON document from a file, a URL or chunks."""
    return read_node(read_tree(source, options, lazy=True), None)


def read_tree(source: Source, options: ReaderOptions | None = None, lazy: bool = False) -> Tree:
    from jsonvalue.reading.document_push import DocumentPushReader

    plan = read_plan(options)
    origin = SourceReader(source, plan.options)
    core = DocumentPushReader(plan, lazy)
    core.attach(origin)
    # Nothing is handed on before the end, so there is no reason to hurry.
    core.patient = True
    with origin.opened() as chunks:
        (tree,) = core.read_all(chunks)
    return tree


def tree_of(data: object, options: ReaderOptions, for_files: str, lazy: bool = False) -> Tree:
    """Read JSON text, bytes, a node, plain data, a `Path` or an open file."""
    if isinstance(data, str):
        try:
            return read_plan(options).load_text(data, lazy)
        except ParseError as error:
            # A string may come from a stranger, so it is never opened. It can still be recognised.
            if len(data) < 1000 and re.fullmatch(_FILE_NAME, data):
                error.hint = for_files
            raise
    if isinstance(data, bytes | bytearray | memoryview):
        return read_plan(options).load_bytes(data, lazy)
    if not isinstance(data, Wrapper) and is_source(data):
        return read_tree(cast("Source", data), options, lazy)
    return tree_from_python(data)
