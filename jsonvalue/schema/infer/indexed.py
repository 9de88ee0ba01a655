"""The accelerator's twin of `StatsCollector`, which reads values from the index and builds none."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from jsonvalue.errors import JsonError
from jsonvalue.reading.plan import read_plan
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.infer.flags import BOOL, NUMBER, STRING
from jsonvalue.schema.infer.stats import (
    EXAMPLE_LENGTH,
    MAX_TAG_LENGTH,
    MAX_TUPLE_LENGTH,
    PathStats,
    StatsCollector,
)
from jsonvalue.schema.naming import TAG_ENDINGS, TAG_KEYS, is_data_key, tag_rank
from jsonvalue.speedups import ACCELERATED, count_fitting
from jsonvalue.value.tree import Tree

if TYPE_CHECKING:
    from jsonvalue.speedups._native import Collector, Document

_FLAG_BITS = 64


def index_collector(hints: Sequence[Hint]) -> Collector | None:
    """Return None if the hints need more of each value than the accelerator looks at."""
    from jsonvalue.speedups._native import Collector

    twin = StatsCollector(hints)
    checks = twin.hint_checks
    string_checks, number_checks = checks.bits_for(STRING), checks.bits_for(NUMBER)
    if not checks.only_tests or checks.bits_for(BOOL):
        return None
    if (string_checks | number_checks) >> _FLAG_BITS:
        return None
    # A hinted tag comes before all others.
    rows = [(key, False, tag_rank(key) - len(TAG_KEYS) - 1) for key in twin.tags]
    rows += [(key, False, tag_rank(key)) for key in TAG_KEYS]
    rows += [(ending, True, tag_rank(f"a{ending}")) for ending in TAG_ENDINGS]
    return Collector(
        tag_table=tuple((key.encode(errors="surrogatepass"), *rest) for key, *rest in rows),
        is_data_key=is_data_key,
        flags_of=partial(_flags_of, twin),
        string_checks=string_checks,
        number_checks=number_checks,
        max_labels=twin.max_labels,
        max_keys=twin.max_keys,
        max_data_keys=twin.max_data_keys,
        max_tuple_length=MAX_TUPLE_LENGTH,
        max_tag_length=MAX_TAG_LENGTH,
        example_length=EXAMPLE_LENGTH,
    )


def run_of(trees: list[Tree]) -> Document | None:
    """Index trees, if that changes none. To write and collect them is quicker than to walk them."""
    from jsonvalue.writing.documents import serialize_bytes

    # Text does not tell a Decimal from a float.
    if not (ACCELERATED and 0 < len(trees) == count_fitting(trees, sys.maxsize, _refuse)):
        return None
    try:
        return read_plan(None).index_elements(serialize_bytes(trees), len(trees))
    except JsonError:
        return None


def _refuse(value: object) -> Any:
    return NotImplemented


def _flags_of(twin: StatsCollector, scalars: list[Tree], known: int) -> int:
    twin.collect_level(stats := PathStats(flags=known, values=scalars, varies=True))
    return stats.flags
