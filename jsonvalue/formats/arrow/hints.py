"""Notes on the hints that could not give a table the columns they ask for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from jsonvalue.formats.arrow.columns import Column, Layout
from jsonvalue.path import WILDCARD, Step
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.scalars import kind_of_format

_KIND_OF_WORD = {
    "epoch_s": "datetime",
    "epoch_ms": "datetime",
    "array": "list",
    "tuple": "list",
    "record": "struct",
}
_CAUSES = {
    "datetime": "a timestamp column needs a zone on every value or on none",
    "time": "a time column holds no zone",
}
_NO_COMMON_TYPE = "no other column holds every value there exactly"


def hint_notes(layout: Layout, hints: Sequence[Hint]) -> Iterator[str]:
    for hint in hints:
        wanted = {_KIND_OF_WORD.get(word, word) for word in hint.words - {"optional"}}
        if hint.date_format:
            wanted.add(kind_of_format(hint.date_format))
        found = {column.kind for column in _columns_at(layout.record, hint.steps)}
        if wanted and (unwanted := found - wanted):
            is_text = "str" in unwanted
            cause = _CAUSES.get(min(wanted), _NO_COMMON_TYPE) if is_text else _NO_COMMON_TYPE
            column = "a string column" if is_text else "a JSON column"
            yield f"the values at {hint.path} are kept in {column}, despite their hint: {cause}"


def _columns_at(column: Column, steps: Sequence[Step]) -> Iterator[Column]:
    """Yield the columns that hold the values at a path, be it as part of a JSON text."""
    if not steps or column.kind == "json":
        yield column
        return
    for child in column.children:
        if column.kind != "struct" or steps[0] in (WILDCARD, child.name):
            yield from _columns_at(child, steps[1:])
