"""Heuristics that guess the structure of data where no hint gives it.

- `is_mapping`: whether the keys of objects are data, or the names of fields.
- `find_tag`: whether objects form a tagged union, and on which key.
- `is_tuple`: whether arrays have a type for each position.
- `is_recursion`: whether objects have the same type as objects that contain them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain, permutations
from math import log

from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.graph import (
    ObjectGroup,
    ObjectSummary,
    TypeGraph,
    TypeNode,
    sum_summaries,
)
from jsonvalue.schema.infer.stats import MAX_KEYS, MAX_LABELS
from jsonvalue.schema.naming import is_data_key, looks_like_field, looks_like_path_or_code

# How many keys' values are sampled. This affects the guess, but all values still fit the type.
_SAMPLED_KEYS = 48


def is_mapping(graph: TypeGraph, group: ObjectGroup) -> bool:
    """Say whether the keys of these objects are data, and not the names of fields."""
    overall = group.summary()
    keys, size = overall.members.keys(), len(overall.members)
    if size and group.keyed_by_data():
        return True
    if size < 5:
        return False
    values = _SampledValues(graph, group, sorted(keys))
    if _fraction(is_data_key, keys) >= 0.8 and values.one_kind:
        return True
    presence = [member.present for member in overall.members.values()]
    seen_once = presence.count(1) / size
    if size > MAX_KEYS and seen_once >= 0.8:
        return True
    if size < 8 or any(len(group.by_tag(tag)) > 1 for tag in group.tags()):
        return False
    keys_are_paths = _fraction(looks_like_path_or_code, keys) >= 0.8
    if keys_are_paths and values.are_similar_records:
        return True
    if overall.count == 1:
        return _is_mapping_seen_once(keys, keys_are_paths, values)
    if sum(presence) > overall.count * size / 3:
        # The same keys come again and again, as in a wide record, or there are only a few objects.
        return seen_once >= 0.9 and values.one_kind
    # Each object has a few of many keys.
    if seen_once >= 0.5:
        return values.one_kind or (seen_once >= 0.8 and size >= 64)
    if size >= 20 and values.are_similar_records:
        return True
    return size >= 64 and values.one_kind and not overall.required()


def _is_mapping_seen_once(
    keys: Collection[str], keys_are_paths: bool, values: _SampledValues
) -> bool:
    """Decide for a single object, from only the spelling of its keys and its kinds of value."""
    if not values.one_kind:
        return False
    if values.kinds == flags.OBJECT:
        like_fields = (
            _fraction(lambda key: looks_like_field(key) and not key[-1].isdigit(), keys) >= 0.5
        )
        return len(keys) >= (64 if like_fields else 12) and values.are_similar_records
    return len(keys) >= (
        20 if keys_are_paths else 64 if _fraction(looks_like_field, keys) < 0.5 else 512
    )


def _fraction(test: Callable[[str], object], keys: Collection[str]) -> float:
    return sum(1 for _ in filter(test, keys)) / len(keys)


class _SampledValues:
    """The values under an even sample of the keys. Their nodes are expanded on first use."""

    def __init__(self, graph: TypeGraph, group: ObjectGroup, keys: list[str]) -> None:
        self._graph, self._group = graph, group
        self._keys = keys[:: len(keys) // _SAMPLED_KEYS + 1]

    @cached_property
    def _nodes(self) -> list[TypeNode]:
        return [self._graph.expand(node) for key in self._keys for node in self._group.nodes(key)]

    @cached_property
    def kinds(self) -> int:
        kinds = 0
        for node in self._nodes:
            kinds |= flags.json_kinds(node.flags)
        return kinds

    @property
    def one_kind(self) -> bool:
        return self.kinds in (
            flags.BOOL,
            flags.NUMBER,
            flags.STRING,
            flags.ARRAY,
            flags.OBJECT,
        )

    @property
    def are_similar_records(self) -> bool:
        """Say whether the values are objects, most of whose keys are common among them."""
        groups = [node.group.find() for node in self._nodes if node.group is not None]
        if self.kinds != flags.OBJECT:
            return False
        keys = Counter(
            "0" if is_data_key(key) else key for group in groups for key in group.summary().members
        )
        common = sum(count for count in keys.values() if count * 3 >= len(groups))
        return common >= 0.6 * keys.total()


# Limits how deep `differ` compares. Entering an array costs 1, and entering an object 3.
_COMPARISON_BUDGET = 9


def find_tag(graph: TypeGraph, group: ObjectGroup, keys: Iterable[str]) -> str | None:
    """Return the first of `keys` whose value determines the structure of these objects, if any."""
    for tag in keys:
        by_tag = group.by_tag(tag)
        if not 2 <= len(by_tag) <= MAX_LABELS:
            continue
        cases = [sum_summaries(parts) for parts in by_tag.values()]
        if _have_unique_keys(cases) or _tag_predicts_keys(cases):
            return tag
        # One object that lacks a key of its case must not undo the union.
        if any(_have_exclusive_keys(cases, keys) for keys in (ObjectSummary.required, _usual_keys)):
            return tag
        if any(differ(graph, sides) for sides in _nodes_by_key(by_tag.values()).values()):
            return tag
    return None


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
        if is_shared_key(key, cases) or any(
            n.arrays or not n.flags & flags.ANY_KIND for n in expanded
        ):
            graph.join(nodes)
            continue
        # Each case keeps its own formats and nullability, but similar objects share a class.
        groups = [node.group for node in expanded if node.group is not None]
        for other in groups[1:]:
            graph.join_groups(groups[0], other)


def is_shared_key(key: str, cases: Sequence[ObjectSummary]) -> bool:
    """Say whether a key belongs to the union's base: all cases have it, or several optionally."""
    always = [case.members[key].present == case.count for case in cases if key in case.members]
    return len(always) == len(cases) or (len(always) > 1 and not any(always))


def _nodes_by_key(sides: Iterable[list[ObjectSummary]]) -> dict[str, list[list[TypeNode]]]:
    """For each key in sorted order, list its nodes in each of the `sides` that has the key."""
    found: dict[str, dict[int, list[TypeNode]]] = {}
    for number, side in enumerate(sides):
        for case in side:
            for key, member in case.members.items():
                found.setdefault(key, {}).setdefault(number, []).append(member.node)
    return {key: list(found[key].values()) for key in sorted(found)}


def _have_unique_keys(cases: list[ObjectSummary]) -> bool:
    """Say whether most cases have a key that no other has.

    So that rare keys do not count, one case must always have its key, or each usually.
    """
    holders = Counter(key for case in cases for key in case.members)
    unique = [{key for key in case.members if holders[key] == 1} for case in cases]
    pairs = list(zip(cases, unique, strict=True))
    if not any(keys & case.required() for case, keys in pairs):
        unique = [keys & _usual_keys(case) for case, keys in pairs]
    owners = sum(map(bool, unique))
    return owners >= 2 and owners * 2 >= len(cases)


def _usual_keys(case: ObjectSummary) -> set[str]:
    return {key for key, member in case.members.items() if member.present * 2 >= case.count}


def _have_exclusive_keys(
    cases: list[ObjectSummary], keys_of: Callable[[ObjectSummary], set[str]]
) -> bool:
    """Say whether each set of `keys_of` a case has a key that the cases with any other set lack.

    If keys were merely optional, one set would be contained in the keys of another's cases.
    """
    by_keys_had: dict[frozenset[str], set[str]] = {}
    for case in cases:
        by_keys_had.setdefault(frozenset(keys_of(case)), set()).update(case.members)
    pairs = permutations(by_keys_had, 2)
    return len(by_keys_had) > 1 and not any(keys <= by_keys_had[other] for keys, other in pairs)


def _tag_predicts_keys(cases: list[ObjectSummary]) -> bool:
    """Say whether the tag predicts that some key is present, better than chance would."""
    overall = sum_summaries(cases)
    for key, member in overall.members.items():
        if member.present == overall.count:
            continue
        counts = [(case.members[key].present, case.count) for case in cases if key in case.members]
        if len(counts) == len(cases) or sum(n for present, n in counts if present == n) < 2:
            continue
        gain = _entropy(member.present, overall.count) - sum(_entropy(*pair) for pair in counts)
        # Akaike's information criterion: the gain must outweigh one parameter for each case.
        if gain >= len(cases) + 0.5:
            return True
    return False


def _entropy(present: int, count: int) -> float:
    return -sum(part * log(part / count) for part in (present, count - present) if part)


def is_tuple(graph: TypeGraph, node: TypeNode) -> bool:
    """Say whether arrays of one length have a kind of value for each position."""
    if node.length < 2 or (node.arrays == 1 and node.length > 2):
        return False
    kinds = {flags.json_kinds(graph.expand(element).flags) for element in node.elements}
    if node.arrays == 1 and not kinds <= {flags.ARRAY, flags.OBJECT}:
        # A single [1, "a"] may well be a list of a union, but [header, rows] rarely is.
        return False
    return differ(graph, [[element] for element in node.elements], by_keys=False)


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
    common = flags.ANY_KIND
    for side in expanded:
        kinds = 0
        for node in side:
            kinds |= flags.json_kinds(node.flags)
        common &= kinds or flags.ANY_KIND
    if not common:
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
    together = ObjectGroup()
    together.by_label = {label: case for group in groups for label, case in group.by_label.items()}
    if any(len(together.by_tag(tag)) > 1 for tag in together.tags()):
        # These objects have a tag of their own, so they become a nested union.
        return False
    cases = [case for case in map(sum_summaries, parts) if case.members]
    if len(cases) < 2:
        return False
    # Compare each side with the commonest. Sides are sorted by tag, so ties break the same way.
    commonest = max(cases, key=lambda case: case.count)
    for case in cases:
        differences = len(case.required() - commonest.members.keys())
        differences += len(commonest.required() - case.members.keys())
        if differences * 3 >= len(case.members.keys() | commonest.members.keys()):
            return True
    return any(differ(graph, nodes, budget - 3) for nodes in _nodes_by_key(parts).values())


# The steps from an object down to another: keys, with None for any element or mapped value.
Route = tuple[str | None, ...]

# With this many shared keys, a nested object has the same type even if it nests no further.
_DECISIVE_SHARED_KEYS = 10


def is_recursion(graph: TypeGraph, outer: ObjectGroup, route: Route, inner: ObjectGroup) -> bool:
    """Say whether `inner`, which `route` leads to from `outer`, has the same type as `outer`."""
    above, below = outer.summary(), inner.summary()
    link = route[0]
    shared = above.members.keys() & below.members.keys()
    if not shared or _wrap_different_things(graph, outer, route, inner):
        return False
    has_link = link in shared or not outer.recursive_keys.isdisjoint(shared)
    tag = next((tag for tag in outer.tags() if tag in inner.tags()), None)
    if tag is not None:
        mine, theirs = outer.by_tag(tag), inner.by_tag(tag)
        if both := mine.keys() & theirs.keys():
            pairs = [
                (sum_summaries(mine[value]), sum_summaries(theirs[value]))
                for value in mine
                if value in both
            ]
            return all(_are_similar(*pair, link) for pair in pairs) and (
                has_link or any(len(case.members) > 1 for case, _ in pairs)
            )
        # Cases of one union need share only the tag and the key that leads down.
        return has_link and _route_continues(graph, inner, route, {tag})
    if not _are_similar(above, below, link):
        return False
    if has_link:
        if not _route_continues(graph, inner, route, shared):
            return False
    elif not _same_without_link(outer, above, below, link):
        return False
    sides = ([outer.nodes(key), inner.nodes(key)] for key in sorted(shared - {link}))
    clashes = sum(differ(graph, pair, 1, by_keys=False) for pair in sides)
    return clashes * 5 < len(shared)


def _same_without_link(
    outer: ObjectGroup, above: ObjectSummary, below: ObjectSummary, link: str | None
) -> bool:
    """Say whether inner objects have the outer type, although they lack the key `link`."""
    shared = len(above.members.keys() & below.members.keys())
    if shared >= _DECISIVE_SHARED_KEYS and _count_differences(above, below, link) * 8 <= shared:
        return True
    # If a recursive type requires no keys, as in JSON Schema, a leaf may have any two or more of
    # its keys.
    return bool(outer.recursive_keys) and not above.required() and 2 <= shared == len(below.members)


def _count_differences(above: ObjectSummary, below: ObjectSummary, link: str | None) -> int:
    """Count the keys, other than `link`, that one level always has and the other never has."""
    keys = (above.required() - below.members.keys()) | (below.required() - above.members.keys())
    return len(keys - {link})


def _are_similar(above: ObjectSummary, below: ObjectSummary, link: str | None) -> bool:
    shared = len(above.members.keys() & below.members.keys())
    fewer = min(len(above.members), len(below.members))
    return shared * 2 >= fewer and _count_differences(above, below, link) * 2 <= shared


def _wrap_different_things(
    graph: TypeGraph, outer: ObjectGroup, route: Route, inner: ObjectGroup
) -> bool:
    """Say whether the two wrap different things, as a page of charges and a page of refunds do."""
    keyed = [depth for depth, step in enumerate(route) if depth and step is not None]
    for depth in keyed:
        above, below = (_objects(_follow(graph, start, route[:depth])) for start in (outer, inner))
        if below.members and route[depth] not in below.members:
            shared = above.members.keys() & below.members.keys()
            return _count_differences(above, below, route[depth]) * 8 > len(shared) or not shared
    return False


def _route_continues(graph: TypeGraph, inner: ObjectGroup, route: Route, keys: set[str]) -> bool:
    """Say whether following the route again from `inner` finds similar objects, or no value."""
    nodes: list[TypeNode] = []
    for depth in range(1, len(route) + 1):
        nodes = _follow(graph, inner, route[:depth])
        containers = any(node.flags & (flags.ARRAY | flags.OBJECT) for node in nodes)
        if not containers and any(node.flags & flags.ANY_KIND for node in nodes):
            return False
    # A mapping has no members to compare, but must not count as no value.
    if any(group.values is not None or group.keyed_by_data() for group in _groups(nodes)):
        return False
    ends = _objects(nodes).members
    return not ends or not keys.isdisjoint(ends)


def _follow(graph: TypeGraph, start: ObjectGroup, route: Route) -> list[TypeNode]:
    groups = [start]
    nodes: list[TypeNode] = []
    for step in route:
        if step is None:
            found = [element for node in nodes for element in node.elements]
            for group in groups:
                found += [m.node for case in group.by_label.values() for m in case.members.values()]
                found += [] if group.values is None else [group.values]
        else:
            found = [node for group in groups for node in group.nodes(step)]
        nodes = list({graph.expand(node) for node in found})
        groups = list(_groups(nodes))
    return nodes


def _groups(nodes: list[TypeNode]) -> set[ObjectGroup]:
    return {node.group.find() for node in nodes if node.group is not None}


def _objects(nodes: list[TypeNode]) -> ObjectSummary:
    return sum_summaries(case for group in _groups(nodes) for case in group.by_label.values())
