"""JSON inside a JSON string: reading it, and writing it back."""

from __future__ import annotations

from jsonvalue.options import ReaderOptions
from jsonvalue.reading.documents import load_text
from jsonvalue.reading.plan import read_plan
from jsonvalue.value.nodes import wrap
from jsonvalue.value.tree import Tree

_PLANS = (read_plan(None), read_plan(ReaderOptions(numbers="decimal")))


def parse_embedded(text: str, *, exact: bool = True) -> Tree:
    """Raise ValueError unless the text is JSON. With `exact`, fractions are Decimals."""
    return load_text(_PLANS[exact], text)


def embedded_text(tree: Tree) -> str:
    from jsonvalue.writing.documents import serialize

    return serialize(wrap(tree))
