"""Samples that often trigger each heuristic: few keys, few tags, and the awkward scalars."""

import math
from decimal import Decimal

from hypothesis import strategies as st

_SCALARS = [
    *(None, None, True, 0, 1, -7, 2**53 + 1, -(2**63) - 1, 10**400, 0.5, 2.0, 1e300),
    *(math.nan, -math.inf, Decimal("1e400"), Decimal("1.10"), "", "x", "cut \ud83e", "12"),
    *("2024-01-02", "2024-02-30", "2024-01-02T03:04:05Z", "2024-01-02T03:04:05+05:30"),
    *(
        "2024-01-02T03:04:05.123456789Z",
        "2024-01-02T03:04:05",
        "03:04:05",
        "2024-01-02\n2024-01-03",
    ),
    "0a1b2c3d-0000-0000-0000-00000000002a",
]
_KEYS = ["a", "b", "kids", "next", "A", "kind", "1", "2", "2024-01-02", "", "class", "\ud800"]

scalars = st.sampled_from(_SCALARS)
keys = st.sampled_from(_KEYS)


def _containers(inner):
    objects = st.dictionaries(keys, inner, max_size=4)
    tagged = st.builds(lambda tag, rest: {"type": tag} | rest, st.sampled_from("xyz"), objects)
    trees = st.builds(
        lambda a, kids: {"a": a, "b": 1, "kids": kids}, scalars, st.lists(inner, max_size=2)
    )
    pairs = st.lists(st.tuples(scalars, inner).map(list), max_size=3)
    return objects | tagged | trees | pairs | st.lists(inner | tagged, max_size=4)


documents = _containers(st.recursive(scalars, _containers, max_leaves=10))
samples = st.lists(documents, min_size=1, max_size=6)
