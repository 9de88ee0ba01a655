"""What hints and given types say of a CSV column, whose cells alone cannot tell 10115 from text."""

from __future__ import annotations

from jsonvalue.errors import PathNotFoundError
from jsonvalue.formats.csv.columns import kinds_at
from jsonvalue.formats.csv.names import Keys, name_of
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.path import WILDCARD
from jsonvalue.schema.hints import Hint, parse_hints
from jsonvalue.schema.infer import flags
from jsonvalue.schema.scalars import STRING_KINDS
from jsonvalue.value.tree import list_keys

_TEXTS = frozenset(STRING_KINDS)


def wants_text(settings: ReadSettings, paths: dict[int, Keys]) -> dict[int, bool]:
    """Say for each column whether it is all text or has none, where either was asked for."""
    if settings.schema is None:
        hints = list(filter(_means_text, parse_hints(settings.hints)))
        return {n: True for n, keys in paths.items() if any(_names(hint, keys) for hint in hints)}
    kinds = {number: kinds_at(settings.schema, keys) for number, keys in paths.items()}
    return {
        number: kind == flags.STRING
        for number, kind in kinds.items()
        if kind == flags.STRING or (kind and not kind & flags.STRING)
    }


def check_columns_exist(settings: ReadSettings, paths: dict[int, Keys]) -> None:
    """Refuse a hint that names no column. Inference does so too, but JSON output has none."""
    for hint in parse_hints(settings.hints):
        if not any(_names(hint, keys) for keys in paths.values()):
            known = list_keys(list(map(name_of, paths.values()))).replace(
                "the key", "the column", 1
            )
            raise PathNotFoundError(
                "a hint names no column", hint.path, hint=f"the table has {known}"
            )


def _means_text(hint: Hint) -> bool:
    words = hint.words - {"optional"}
    return words <= _TEXTS and bool(words or hint.date_format)


def _names(hint: Hint, keys: Keys) -> bool:
    return len(hint.steps) == len(keys) and all(
        step is WILDCARD or step == key for step, key in zip(hint.steps, keys, strict=True)
    )
