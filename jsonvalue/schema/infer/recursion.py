"""Guesses whether objects have the same type as objects that contain them."""

from __future__ import annotations

from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.graph import (
    ObjectGroup,
    ObjectSummary,
    TypeGraph,
    TypeNode,
    sum_summaries,
)
from jsonvalue.schema.infer.unions import differ, would_lose_a_tag

# The steps from an object down to another: keys, with None for any element or mapped value.
Route = tuple[str | None, ...]

# With this many shared keys, a nested object has the same type even if it nests no further.
_DECISIVE_SHARED_KEYS = 10


def is_recursion(graph: TypeGraph, outer: ObjectGroup, route: Route, inner: ObjectGroup) -> bool:
    """Say whether `inner`, which `route` leads to from `outer`, has the same type as `outer`."""
    tag_kind = str if outer.tag in outer.tags() else int
    if outer.tag is not None and outer.tag not in inner.tags(tag_kind):
        return False
    if not _are_one_type(graph, outer, route, inner):
        return False
    if _wrap_different_things(graph, outer, route, inner) or would_lose_a_tag([[outer], [inner]]):
        return False
    # The cases of a union are joined only with themselves.
    shared = set() if outer.tag else outer.summary().members.keys() & inner.summary().members.keys()
    return not any(
        would_lose_a_tag([_groups_under(graph, outer, key), _groups_under(graph, inner, key)])
        for key in sorted(shared)
    )


def _groups_under(graph: TypeGraph, group: ObjectGroup, key: str) -> set[ObjectGroup]:
    """Return the objects that are under a key, or in the arrays there."""
    nodes = [graph.expand(node) for node in group.nodes(key)]
    return _groups(nodes + [graph.expand(one) for node in nodes for one in node.elements])


def _are_one_type(graph: TypeGraph, outer: ObjectGroup, route: Route, inner: ObjectGroup) -> bool:
    above, below = outer.summary(), inner.summary()
    link = route[0]
    shared = above.members.keys() & below.members.keys()
    if not shared:
        return False
    has_link = link in shared or not outer.recursive_keys.isdisjoint(shared)
    tag = next((tag for tag in outer.tags() if tag in inner.tags()), None)
    if tag is not None:
        mine, theirs = outer.cases(tag), inner.cases(tag)
        if pairs := [(mine[value], theirs[value]) for value in mine if value in theirs]:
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
    if shared >= _DECISIVE_SHARED_KEYS and len(above.unmatched(below) - {link}) * 8 <= shared:
        return True
    # If a recursive type requires no keys, as in JSON Schema, a leaf may have any two or more of
    # its keys.
    return bool(outer.recursive_keys) and not above.required() and 2 <= shared == len(below.members)


def _are_similar(above: ObjectSummary, below: ObjectSummary, link: str | None) -> bool:
    shared = len(above.members.keys() & below.members.keys())
    fewer = min(len(above.members), len(below.members))
    return shared * 2 >= fewer and len(above.unmatched(below) - {link}) * 2 <= shared


def _wrap_different_things(
    graph: TypeGraph, outer: ObjectGroup, route: Route, inner: ObjectGroup
) -> bool:
    """Say whether the two wrap different things, as a page of charges and a page of refunds do."""
    keyed = [depth for depth, step in enumerate(route) if depth and step is not None]
    for depth in keyed:
        above, below = (_objects(_follow(graph, start, route[:depth])) for start in (outer, inner))
        if below.members and route[depth] not in below.members:
            shared = above.members.keys() & below.members.keys()
            return len(above.unmatched(below) - {route[depth]}) * 8 > len(shared) or not shared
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
