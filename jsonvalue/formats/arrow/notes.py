"""The notes on a table's columns: those that fall back to text, and names that others confuse."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import Steps, TableType
from jsonvalue.path import format_path

_PATHS_SHOWN = 3


class Fallback(NamedTuple):
    """Why some values are kept as strings or as JSON text, and the hint that helps."""

    reason: str
    hint: str = "json"
    effect: str = "says that this is meant"
    is_text: bool = False


MIXED_SCALARS = Fallback("they are of several types", "str", "makes them text")
LONG_NUMBERS = Fallback("no number column is sure to hold them exactly", "str", "makes them text")
MIXED = Fallback("they are of several types")
NESTED = Fallback("they nest too deeply, or within themselves")
EMPTY = Fallback("they are objects that hold no values")
NUL_IN_KEY = Fallback("a key in them has a NUL character")
OFFSETS = Fallback("a timestamp column holds no offsets", "datetime", "converts them to UTC", True)
NANOSECONDS = Fallback("they are finer than a microsecond", "truncate", "makes timestamps", True)
SOME_ZONES = Fallback(
    "a timestamp column needs a zone on every value or on none", "str", is_text=True
)
ZONED_TIMES = Fallback("a time column holds no zone", "str", is_text=True)


def fallback_notes(fallbacks: Mapping[Steps, Fallback]) -> Iterator[str]:
    """Yield one note for each reason, since real logs may have hundreds of such columns."""
    for why in dict.fromkeys(fallbacks.values()):
        paths = [format_path(steps) for steps, each in fallbacks.items() if each is why]
        column = "a string column" if why.is_text else "a JSON column"
        yield Advice(
            f"the values at {_listed(paths)} are kept in {column}, as {why.reason}; ",
            Option("hints", {paths[0]: why.hint}),
            f" {why.effect}",
        )


def case_notes(table: TableType, start: Steps = ()) -> Iterator[str]:
    pairs = []
    for steps, field in table.columns():
        first_keys: dict[bytes, str] = {}
        for key in field.type.names if pa.types.is_struct(field.type) else ():
            # DuckDB ignores the case of ASCII letters only.
            if (first := first_keys.setdefault(key.encode().lower(), key)) != key:
                pairs.append(" and ".join(format_path((*start, *steps, k)) for k in (first, key)))
    if pairs:
        yield Advice(
            "some keys differ only in case, so DuckDB may read one for the other: ",
            f"{_listed(pairs)}; ",
            Option("columns"),
            " renames a key, and ",
            Option("drop"),
            " leaves it out",
        )


def _listed(texts: Sequence[str]) -> str:
    more = len(texts) - _PATHS_SHOWN
    return ", ".join(texts[:_PATHS_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
