"""Pools what was seen of the members that most roots have in common.

An API often puts the same objects around each of its payloads, such as `sender` and
`organization`. If one of those comes and goes in several roots, it does in the others too.
"""

from __future__ import annotations

from collections.abc import Iterable

from jsonvalue.schema.infer.graph import ObjectGroup, TypeGraph, TypeNode, sum_summaries


def pool_root_members(graph: TypeGraph, roots: Iterable[TypeNode]) -> None:
    """Set the `optional_keys` of each root's class."""
    found = (node.find().group for node in roots)
    groups = [g for g in dict.fromkeys(g.find() for g in found if g) if g.values is None]
    holders: dict[tuple[str, ObjectGroup], list[ObjectGroup]] = {}
    for group in groups:
        for key in group.summary().members:
            classes = {node.group and node.group.find() for node in group.nodes(key)}
            if len(classes) == 1 and (held := classes.pop()):
                holders.setdefault((key, held), []).append(group)
    for (key, _), having in holders.items():
        varying = [group for group in having if _comes_and_goes(group, key)]
        if len(varying) < 2 or len(having) * 2 <= len(groups):
            continue
        for group in having:
            group.optional_keys.add(key)
            graph.join(group.nodes(key))


def _comes_and_goes(group: ObjectGroup, key: str) -> bool:
    """Say whether some objects lack a key, where no tag explains it."""
    parts = group.by_tag(group.tag).values() if group.tag else [list(group.by_label.values())]
    cases = map(sum_summaries, parts)
    return any(key in case.members and key not in case.required() for case in cases)
