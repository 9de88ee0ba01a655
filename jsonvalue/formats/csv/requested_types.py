"""The column types that hints or a schema ask for. Cells alone cannot show that 10115 is text.

The reader imports this file only if there are hints or a schema, since it loads the inference code.
"""

from __future__ import annotations

from jsonvalue.errors import PathNotFoundError
from jsonvalue.formats.csv.columns import kinds_at
from jsonvalue.formats.csv.conventions import Keys, name_of
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.path import selects
from jsonvalue.schema.hints import Hint, parse_hints
from jsonvalue.schema.infer import flags
from jsonvalue.schema.scalars import STRING_KINDS
from jsonvalue.value.tree import list_keys

_STRING_HINTS = frozenset(STRING_KINDS)


def requested_as_text(settings: ReadSettings, paths: dict[int, Keys]) -> dict[int, bool]:
    """Map a column's index to True if it must be all text, or to False if it may have none."""
    if settings.schema is None:
        hints = list(filter(_means_text, parse_hints(settings.hints)))
        return {
            n: True for n, keys in paths.items() if any(selects(hint.steps, keys) for hint in hints)
        }
    kinds = {index: kinds_at(settings.schema, keys) for index, keys in paths.items()}
    return {
        index: kind == flags.STRING
        for index, kind in kinds.items()
        if kind == flags.STRING or (kind and not kind & flags.STRING)
    }


def check_columns_exist(settings: ReadSettings, paths: dict[int, Keys]) -> None:
    """Refuse a hint that names no column. Inference would, but it does not run for JSON output."""
    for hint in parse_hints(settings.hints):
        if not any(selects(hint.steps, keys) for keys in paths.values()):
            known = list_keys(list(map(name_of, paths.values()))).replace(
                "the key", "the column", 1
            )
            raise PathNotFoundError(
                "a hint names no column", hint.path, hint=f"the table has {known}"
            )


def _means_text(hint: Hint) -> bool:
    words = hint.words - {"optional"}
    return words <= _STRING_HINTS and bool(words or hint.date_format)
