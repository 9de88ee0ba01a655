"""Guesses whether objects are a tagged union, and whether values are too unlike to share a type.

No guess goes by how often something was seen, so that repeating a sample changes nothing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain, permutations
from operator import and_, or_

from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.graph import (
    ObjectGroup,
    ObjectSummary,
    TypeGraph,
    TypeNode,
    sum_summaries,
)
from jsonvalue.schema.infer.mappings import is_mapping
from jsonvalue.schema.infer.stats import MAX_LABELS, TagLabel
from jsonvalue.schema.naming import is_data_key

# Limits how deep `differ` compares. Entering an array costs 1, and entering an object 3.
_COMPARISON_BUDGET = 9


def find_tag(graph: TypeGraph, group: ObjectGroup, keys: Iterable[str]) -> str | None:
    """Return the first of `keys` whose value plainly determines the structure of these objects."""
    for tag, cases in _cases_by_tag(group, keys):
        if (
            tag in group.sure_tags
            or _have_own_keys(cases)
            or _predict_a_key(cases)
            or any(differ(graph, s) for s in _nodes_by_key(group.by_tag(tag).values()).values())
        ):
            group.sure_tags |= {tag}
            return tag
    return None


def find_likely_tag(group: ObjectGroup, keys: Iterable[str]) -> str | None:
    """Return the first of `keys` with cases that only add keys, which may be merely optional."""
    # A "contentType" of "image/png" is a value, and not the name of a case.
    named = (
        key for key in keys if not any(type(v) is str and is_data_key(v) for v in group.by_tag(key))
    )
    return next((tag for tag, cases in _cases_by_tag(group, named) if _add_keys(cases)), None)


def _cases_by_tag(
    group: ObjectGroup, keys: Iterable[str]
) -> Iterator[tuple[str, list[ObjectSummary]]]:
    for tag in keys if len(group.by_label) > 1 else ():
        if 2 <= len(group.by_tag(tag)) <= MAX_LABELS:
            yield tag, list(group.cases(tag).values())


def _own_keys(cases: list[ObjectSummary]) -> list[set[str]]:
    """For each case, return the keys that no other has."""
    holders = Counter(key for case in cases for key in case.members)
    return [{key for key in case.members if holders[key] == 1} for case in cases]


def _have_own_keys(cases: list[ObjectSummary]) -> bool:
    """Say whether most cases have keys of their own, or each requires one that others lack."""
    pairs = zip(cases, _own_keys(cases), strict=True)
    owners = sum(len(own) > 2 or not own.isdisjoint(case.required()) for case, own in pairs)
    if owners >= 2 and owners * 2 >= len(cases):
        return True
    # If keys were merely optional, what some cases require would be among the keys of others.
    keys_had: dict[frozenset[str], set[str]] = {}
    for case in cases:
        keys_had.setdefault(case.required(), set()).update(case.members)
    return len(keys_had) > 1 and not any(a <= keys_had[b] for a, b in permutations(keys_had, 2))


def _add_keys(cases: list[ObjectSummary]) -> bool:
    # Among many cases, one is bound to be the only one with some optional key.
    if len(cases) > 4 * len({frozenset(case.members) for case in cases}):
        return False
    pairs = zip(cases, _own_keys(cases), strict=True)
    return any(len(own) * 4 >= len(case.members) for case, own in pairs)


def _predict_a_key(cases: list[ObjectSummary]) -> bool:
    """Say whether some cases always have a key and the others never do, hardly by chance."""
    holders = Counter(key for case in cases for key in case.members)
    always = Counter(key for case in cases for key in case.required())
    varied = [case for case in cases if case.varies]
    return len(varied) * 3 >= len(cases) * 2 and any(
        len({key in case.members for case in varied}) == 2
        for key, count in always.items()
        if count == holders[key] < len(cases)
    )


def would_lose_a_tag(sides: Iterable[Iterable[ObjectGroup]]) -> bool:
    """Say whether the objects of one side are a union, on a key that another side never has."""
    groups = [group for group in map(_together, sides) if group.by_label]
    return any(
        any(tag not in other.summary().members for other in groups) and _have_own_keys(cases)
        for group in groups
        for tag, cases in _cases_by_tag(group, group.tags())
    )


def _together(groups: Iterable[ObjectGroup]) -> ObjectGroup:
    """Return the objects of several groups as one, for reading only."""
    distinct = list(dict.fromkeys(groups))
    if len(distinct) == 1:
        return distinct[0]
    parts: dict[TagLabel, list[ObjectSummary]] = {}
    for label, summary in chain.from_iterable(group.by_label.items() for group in distinct):
        parts.setdefault(label, []).append(summary)
    return ObjectGroup(by_label={label: sum_summaries(own) for label, own in parts.items()})


def join_members(graph: TypeGraph, group: ObjectGroup) -> None:
    """Give each key one type, except where the cases of a tagged union disagree about it."""
    if len(group.by_label) < 2:
        return
    parts = (
        [list(group.by_label.values())] if group.tag is None else group.by_tag(group.tag).values()
    )
    cases = [sum_summaries(part) for part in parts]
    for key, sides in _nodes_by_key(parts).items():
        for nodes in sides:
            graph.join(nodes)
        nodes = [side[0] for side in sides]
        if len(sides) < 2 or differ(graph, sides):
            continue
        expanded = [graph.expand(node) for node in nodes]
        if (
            group.base_has_all_keys
            or is_shared_key(key, cases)
            or any(n.arrays or not n.flags & flags.ANY_KIND for n in expanded)
        ):
            graph.join(nodes)
            continue
        # Each case keeps its own formats and nullability, but similar objects share a class.
        groups = [node.group for node in expanded if node.group is not None]
        for other in groups[1:]:
            graph.join_groups(groups[0], other)


def is_shared_key(key: str, cases: Sequence[ObjectSummary]) -> bool:
    """Say whether a key belongs to the union's base: all cases have it, or most optionally."""
    always = [case.members[key].present == case.count for case in cases if key in case.members]
    return len(always) == len(cases) or (len(always) * 2 > len(cases) and not any(always))


def _nodes_by_key(sides: Iterable[list[ObjectSummary]]) -> dict[str, list[list[TypeNode]]]:
    """For each key in sorted order, list its nodes in each of the `sides` that has the key."""
    found: dict[str, dict[int, list[TypeNode]]] = {}
    for number, side in enumerate(sides):
        for case in side:
            for key, member in case.members.items():
                found.setdefault(key, {}).setdefault(number, []).append(member.node)
    return {key: list(found[key].values()) for key in sorted(found)}


def is_tuple(graph: TypeGraph, node: TypeNode) -> bool:
    """Say whether arrays of one length have a kind of value for each position."""
    if node.length < 2:
        return False
    kinds = {graph.kinds(element) for element in node.elements}
    if len(kinds - {0}) < 2 and flags.ARRAY not in kinds:
        return False
    # [1, "a"] may well be a list of a union until [2, "b"] is seen, but [header, rows] rarely is.
    is_pattern = (node.length == 2 and kinds <= {flags.ARRAY, flags.OBJECT}) or any(
        graph.expand(element).varies for element in node.elements
    )
    return is_pattern and differ(graph, [[element] for element in node.elements], by_keys=False)


def differ(
    graph: TypeGraph,
    sides: Sequence[Sequence[TypeNode]],
    budget: int = _COMPARISON_BUDGET,
    *,
    by_keys: bool = True,
) -> bool:
    """Say whether `sides`, which are lists of nodes to compare, are too unlike to be one type."""
    if budget <= 0 or len(sides) < 2 or len({node.find() for side in sides for node in side}) < 2:
        return False
    expanded = [[graph.expand(node) for node in side] for side in sides]
    kinds = (reduce(or_, (node.flags for node in side), 0) for side in expanded)
    if not reduce(and_, (flags.json_kinds(own) or flags.ANY_KIND for own in kinds)):
        return True
    elements = [[element for node in side for element in node.elements] for side in expanded]
    if differ(graph, [side for side in elements if side], budget - 1, by_keys=by_keys):
        return True
    groups = [[node.group.find() for node in side if node.group] for side in expanded]
    return by_keys and _objects_differ(graph, [side for side in groups if side], budget)


def _objects_differ(graph: TypeGraph, sides: list[list[ObjectGroup]], budget: int) -> bool:
    groups = dict.fromkeys(chain(*sides))
    if len(sides) < 2 or len(groups) < 2:
        return False
    records = [group for group in groups if group.values is None and not is_mapping(graph, group)]
    if len(records) < len(groups):
        # Beside other mappings, an object with few keys may be a small mapping too. If their keys
        # are ids or dates and it has required names, it is a record.
        by_data = any(group.keyed_by_data() for group in groups.keys() - records)
        return by_data and any(group.summary().required() for group in records)
    parts = [[case for group in set(side) for case in group.by_label.values()] for side in sides]
    together = _together(groups)
    if any(len(together.by_tag(tag)) > 1 for tag in together.tags()):
        # These objects have a tag of their own, so they become a nested union.
        return False
    if would_lose_a_tag(sides):
        return True
    cases = [case for case in map(sum_summaries, parts) if case.members]
    if len(cases) < 2:
        return False
    # Sides are sorted by tag, so ties break the same way.
    key_sets = Counter(frozenset(case.members) for case in cases)
    commonest = max(cases, key=lambda case: key_sets[frozenset(case.members)])
    for case in cases:
        if len(case.unmatched(commonest)) * 3 >= len(case.members.keys() | commonest.members):
            return True
    return any(differ(graph, nodes, budget - 3) for nodes in _nodes_by_key(parts).values())
