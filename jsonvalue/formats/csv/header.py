"""Turning the names in a header into paths of keys."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from jsonvalue.formats.columns import unused_names
from jsonvalue.formats.csv.conventions import Keys, keys_of, text_of, unguarded
from jsonvalue.path import quote


# The files of a folder tend to have one header.
@lru_cache(maxsize=8)
def column_paths(
    names: tuple[str, ...], filled: tuple[bool, ...], all_quoted: bool, formula_guard: bool
) -> tuple[Mapping[int, Keys], Sequence[str]]:
    """Return a unique path for each column that is named or `filled`, and notes on renaming."""
    notes = []
    preferred: dict[int, Keys] = {}
    nameless = set()
    for index, cell in enumerate(names):
        name = text_of(cell)
        if name or (cell == '""' and (not all_quoted or len(names) == 1)):
            preferred[index] = keys_of(unguarded(name) if formula_guard else name)
        elif filled[index] or not (preferred or index + 1 < len(names)):
            preferred[index] = (f"column_{index + 1}",)
            nameless.add(index)
    leaves = set(preferred.values())
    preferred = {index: _avoid_nesting_in_leaf(keys, leaves) for index, keys in preferred.items()}
    taken: dict[Keys, set[str]] = {}
    for keys in preferred.values():
        for depth, key in enumerate(keys):
            taken.setdefault(keys[:depth], set()).add(key)
    parents, assigned = set(taken), set()
    # Each repeated name resumes its numbering, or thousands of repeats would take quadratic time.
    numbered_names: dict[Keys, Iterator[str]] = {}
    paths = {}
    for index, keys in preferred.items():
        if keys in assigned or keys in parents:
            siblings = taken[keys[:-1]]
            key = next(numbered_names.setdefault(keys, unused_names(keys[-1], siblings)))
            siblings.add(key)
            notes.append(f"the repeated name {quote(keys[-1], 40)} became {quote(key, 50)}")
            keys = (*keys[:-1], key)
        elif index in nameless:
            notes.append(f"a column with no name became {quote(keys[0])}")
        assigned.add(keys)
        paths[index] = keys
    return paths, notes


def _avoid_nesting_in_leaf(keys: Keys, leaves: set[Keys]) -> Keys:
    """`cost.tax` cannot go inside a column `cost`, so it stays one key beside it."""
    for depth in range(1, len(keys)):
        if keys[:depth] in leaves:
            return (*keys[: depth - 1], ".".join(keys[depth - 1 :]))
    return keys
