"""Indexing a caller's plain data, as if it had come as text."""

from __future__ import annotations

from typing import Any

from jsonvalue.reading.plan import read_plan
from jsonvalue.value.tree import CONTAINERS
from jsonvalue.writing.orjson_gate import encode_plain_tree

_index = read_plan(None).try_lazy


def index_plain_data(data: object) -> Any:
    """Return an index of a dict or a list that holds only JSON's own types, or NotImplemented.

    Writing the data and indexing that is the quickest way to check and copy it.
    """
    try:
        return _index(encode_plain_tree(data)) if type(data) in CONTAINERS else NotImplemented
    except TypeError:
        return NotImplemented
