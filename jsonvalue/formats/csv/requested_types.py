"""The column types that hints or a schema ask for. Cells alone cannot show that 10115 is text."""

from __future__ import annotations

from collections.abc import Iterable

from jsonvalue.formats.csv.conventions import Keys
from jsonvalue.formats.settings import ReadSettings


def requested_as_text(settings: ReadSettings, paths: Iterable[Keys]) -> dict[Keys, bool]:
    """Map a column's path to True if it must be all text, or to False if it may have none."""
    if settings.schema is None and not settings.hints:
        return {}
    # Imported here, so that CSV to JSON starts without loading the inference code.
    from jsonvalue.formats.csv.columns import kinds_at
    from jsonvalue.schema.hints import parse_hints
    from jsonvalue.schema.infer.flags import STRING
    from jsonvalue.schema.scalars import STRING_KINDS

    if settings.schema is not None:
        kinds = {keys: kinds_at(settings.schema, keys) for keys in paths}
        return {
            keys: kind == STRING
            for keys, kind in kinds.items()
            if kind == STRING or (kind and not kind & STRING)
        }
    text_hints = [
        hint
        for hint in parse_hints(settings.hints)
        if (words := hint.words - {"optional"}).issubset(STRING_KINDS)
        and (words or hint.date_format)
    ]
    return {keys: True for keys in paths if any(hint.selects(keys) for hint in text_hints)}
