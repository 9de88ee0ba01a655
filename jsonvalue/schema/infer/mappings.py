"""Guesses whether the keys of objects are data, as in a mapping, or the names of fields.

Like every guess, it goes by what was seen and never by how often, so that repeating a sample
changes nothing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection
from math import inf
from typing import NamedTuple

from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.graph import ObjectGroup, TypeGraph
from jsonvalue.schema.naming import is_data_key, looks_like_field, looks_like_path_or_code

# How many keys' values are compared. This affects the guess, but all values still fit the type.
_SAMPLED_KEYS = 48


class _KeysNeeded(NamedTuple):
    """How many keys make a mapping. Objects are sparse if each has only some of the keys."""

    similar_objects: float
    one_kind: float
    sparse_one_kind: float
    sparse: float


# By how the keys are spelled: "USD" or "a.b"; "ada"; "created_at" or "createdAt".
_FOR_CODES = _KeysNeeded(8, 20, 8, 64)
_FOR_WORDS = _KeysNeeded(10, 64, 12, 64)
_FOR_FIELDS = _KeysNeeded(10, inf, 64, 512)


def is_mapping(graph: TypeGraph, group: ObjectGroup) -> bool:
    keys, required = group.summary().members.keys(), group.summary().required()
    data_keys = set(filter(is_data_key, keys))
    are_data = len(data_keys) * 2 >= len(keys) > 0
    if are_data and required <= data_keys:
        return True
    # No field is named like a URL or a file, so one such key is enough. "#/a" has just one name.
    has_path = any("/" in key.removeprefix("#/") for key in keys)
    if len(keys) < 5 and not has_path:
        return False
    kind, alike = _common_kind(graph, group, required)
    if kind and are_data and len(required - data_keys) * 4 <= len(data_keys):
        return True
    needed = _keys_needed(keys)
    # How many times more keys there are than any one object has.
    spread = 0 if required else len(keys) / max(group.most_keys, 1)
    if len(keys) >= needed.sparse and spread >= 4:
        return True
    if kind == flags.OBJECT:
        is_sparse = spread >= 3 and alike >= 5
        are_enough = has_path or is_sparse or alike >= needed.similar_objects
        return are_enough and _similarity(graph, group) >= (0.3 if is_sparse else 0.6)
    if alike >= needed.sparse_one_kind and spread >= 1.5:
        return True
    # Wide rows with one kind of value are a table.
    return alike >= needed.one_kind and not group.is_row


def _keys_needed(keys: Collection[str]) -> _KeysNeeded:
    def share(test: Callable[[str], object]) -> float:
        return sum(1 for _ in filter(test, keys)) / len(keys)

    if share(looks_like_path_or_code) >= 0.7:
        return _FOR_CODES
    return _FOR_FIELDS if share(looks_like_field) >= 0.5 else _FOR_WORDS


def _common_kind(
    graph: TypeGraph, group: ObjectGroup, required: Collection[str]
) -> tuple[int, int]:
    """Return the one kind of JSON under all keys but a few optional ones, and how many have it."""
    kinds = dict.fromkeys(group.summary().members, 0)
    for summary in group.by_label.values():
        for key, member in summary.members.items():
            kinds[key] |= graph.kinds(member.node)
    counts = Counter(filter(None, kinds.values()))
    for kind in flags.JSON_KINDS:
        is_common = counts[kind] and counts[kind] >= 0.7 * counts.total()
        if is_common and all(kinds[key] & kind or not kinds[key] for key in required):
            return kind, counts[kind]
    return 0, 0


def _similarity(graph: TypeGraph, group: ObjectGroup) -> float:
    """Return the share of keys, in the objects under these keys, that are common among those."""
    keys = sorted(group.summary().members)
    sampled = keys[:: len(keys) // _SAMPLED_KEYS + 1]
    nodes = [graph.expand(node) for key in sampled for node in group.nodes(key)]
    groups = [node.group.find() for node in nodes if node.group is not None]
    inner = Counter(
        "0" if is_data_key(key) else key for own in groups for key in own.summary().members
    )
    least = max(len(groups) / 3, min(len(groups), 2))
    common = sum(count for count in inner.values() if count >= least)
    return common / inner.total() if inner else 1
