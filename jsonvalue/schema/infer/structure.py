"""Decides the structure at each path: mapping, record, tagged union, tuple, array or recursion.

A hint decides where there is one, and `heuristics` elsewhere. Hints that do not fit are reported.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import count

from jsonvalue.errors import PathNotFoundError
from jsonvalue.path import WILDCARD, Step, format_path, pointer_hint, quote
from jsonvalue.schema.hints import Hint, merge_hints
from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.graph import ObjectGroup, TypeGraph, TypeNode
from jsonvalue.schema.infer.heuristics import (
    Route,
    find_tag,
    is_mapping,
    is_recursion,
    is_tuple,
    join_members,
)
from jsonvalue.schema.infer.stats import (
    MAX_HINTED_KEYS,
    MAX_LABELS,
    MAX_TUPLE_LENGTH,
    VARIABLE_LENGTH,
)
from jsonvalue.schema.naming import field_name
from jsonvalue.value.tree import list_keys

# The records that contain a node, outermost first, each with the route from it to the node.
Ancestors = tuple[tuple[ObjectGroup, Route], ...]

_MAX_ROUTE_LENGTH = 8


def infer_structure(graph: TypeGraph, hints: Sequence[Hint]) -> None:
    """Walk the graph until nothing changes, since a join can invalidate an earlier guess."""
    graph.root.hint_cursors = frozenset((hint, 0) for hint in hints)
    for walk in count(1):
        changes = graph.changes
        nodes = _walk(graph, walk)
        if graph.changes == changes:
            break
    for hint in hints:
        _check_matched(hint, nodes)
    for node in nodes:
        if own := hint_at(node):
            _check_structure(node, own)


def hint_at(node: TypeNode) -> Hint | None:
    """Return the merged hints whose paths end at this node, less any for embedded JSON there."""
    hint = _merged_hints(node)
    return hint.outer if hint and "embedded" in hint.words else hint


def _merged_hints(node: TypeNode) -> Hint | None:
    arrived = (hint for hint, matched in node.hint_cursors if matched == len(hint.steps))
    return merge_hints(hint for hint in arrived if not _is_for_elements(node, hint))


def _is_for_elements(node: TypeNode, hint: Hint) -> bool:
    """Say whether this is a `tag:` hint on arrays, which applies to their elements."""
    return hint.tag is not None and not hint.words and node.group is None and node.arrays > 0


def _walk(graph: TypeGraph, walk: int) -> list[TypeNode]:
    """Decide the structure of each node, top down. Return the nodes visited."""
    # Keys are taken in sorted order, so that no guess depends on the order of the samples.
    seen: list[TypeNode] = []
    pending: list[tuple[TypeNode, Ancestors]] = [(graph.root, ())]
    while pending:
        node, ancestors = pending.pop()
        node = graph.expand(node)
        if node.last_walk == walk:
            continue
        node.last_walk = walk
        seen.append(node)
        hint = hint_at(node) if node.hint_cursors else None
        if hint and "json" in hint.words:
            continue
        if hint and "embedded" in hint.words:
            pending.append((_enter_contents(graph, node), ancestors))
            continue
        if hint and not node.flags & flags.ANY_KIND:
            graph.assume_collection(node, hint.words)
        if node.arrays and not _keeps_positions(graph, node, hint):
            graph.make_array(node)
            node = node.find()
        group = node.group and node.group.find()
        if group is not None:
            if hint and hint not in group.hints:
                group.hints.add(hint)
                graph.changes += 1
            if group.last_walk != walk:
                _classify_objects(graph, group, ancestors)
        node = node.find()
        if node.hint_cursors:
            _advance_hints(graph, node)
        below = [(element, _extend_routes(ancestors, None)) for element in node.elements]
        if group is not None and (group := group.find()).last_walk != walk:
            group.last_walk = walk
            if group.values is not None:
                below.append((group.values, _extend_routes(ancestors, None)))
            ancestors += ((group, ()),)
            below += [(child, _extend_routes(ancestors, key)) for key, child in _fields(group)]
        pending += reversed(below)
    return seen


def _enter_contents(graph: TypeGraph, node: TypeNode) -> TypeNode:
    """Return the node of the JSON inside a node's strings, having passed it the hints for it."""
    contents = node.contents = (node.contents or TypeNode()).find()
    cursors = {
        (hint.inner if matched == len(hint.steps) else hint, matched)
        for hint, matched in node.hint_cursors
    }
    if not cursors <= contents.hint_cursors:
        contents.hint_cursors |= cursors
        graph.changes += contents.expanded
    return contents


def _fields(group: ObjectGroup) -> Iterator[tuple[str, TypeNode]]:
    cases = [group.by_label[label] for label in sorted(group.by_label)]
    for key in sorted({key for case in cases for key in case.members}):
        yield from ((key, case.members[key].node) for case in cases if key in case.members)


def _extend_routes(ancestors: Ancestors, step: str | None) -> Ancestors:
    return tuple(
        (group, (*route, step)) for group, route in ancestors if len(route) < _MAX_ROUTE_LENGTH
    )


def _keeps_positions(graph: TypeGraph, node: TypeNode, hint: Hint | None) -> bool:
    if hint and hint.words & {"array", "tuple"}:
        return "tuple" in hint.words
    return is_tuple(graph, node)


def _classify_objects(graph: TypeGraph, group: ObjectGroup, ancestors: Ancestors) -> None:
    """Make a group a mapping, a repeat of an ancestor, a tagged union or a plain record."""
    if group.values is not None:
        return
    hint = merge_hints(group.hints)
    words = hint.words if hint else frozenset()
    tag = hint.tag if hint else None
    guessing = "record" not in words and tag is None
    if "map" in words or (guessing and is_mapping(graph, group)):
        graph.make_mapping(group)
        return
    for ancestor, route in ancestors if "record" not in words else ():
        ancestor = ancestor.find()
        if (
            ancestor is not group
            and ancestor.values is None
            and is_recursion(graph, ancestor, route, group)
        ):
            ancestor.recursive_keys.add(route[0] or "")
            graph.join_groups(ancestor, group)
            return
    if guessing:
        group.tag = find_tag(
            graph, group, (k for k in group.tags() if not _hinted_as_non_tag(group, k))
        )
    else:
        group.tag = tag if tag in group.tags() else None
    join_members(graph, group)


def _hinted_as_non_tag(group: ObjectGroup, key: str) -> bool:
    """Say whether a hint makes a key anything but a required string, which a tag must be."""
    hints = (hint_at(node) for node in group.nodes(key) if node.hint_cursors)
    return any(h and (h.words - {"str"} or h.date_format or h.choices) for h in hints)


def _children(node: TypeNode, step: Step) -> list[TypeNode]:
    group = node.group.find() if node.group else ObjectGroup()
    if step is WILDCARD:
        values = [] if group.values is None else [group.values]
        return [*node.elements, *values, *(child for _, child in _fields(group))]
    if isinstance(step, str):
        return group.nodes(step)
    return [node.elements[step]] if -node.length <= step < node.length else []


def _advance_hints(graph: TypeGraph, node: TypeNode) -> None:
    """Pass each hint on to the children that the next step of its path selects."""
    for hint, matched in node.hint_cursors:
        if matched < len(hint.steps):
            children, cursor = _children(node, hint.steps[matched]), (hint, matched + 1)
        else:
            children, cursor = (
                node.elements if _is_for_elements(node, hint) else [],
                (hint, matched),
            )
        for child in children:
            child = child.find()
            if cursor not in child.hint_cursors:
                child.hint_cursors |= {cursor}
                # Only an expanded node needs another walk. Any other sees the hint when first
                # visited.
                graph.changes += child.expanded


def _check_matched(hint: Hint, nodes: list[TypeNode]) -> None:
    """Raise if a hint's path matches no node, with advice from the deepest node that it reached."""
    reached = [
        (matched, node) for node in nodes for own, matched in node.hint_cursors if own == hint
    ]
    # Embedded JSON comes after its string, and is where the path went on.
    matched, node = max(reversed(reached), key=lambda pair: pair[0])
    if matched == len(hint.steps):
        return
    here = format_path(hint.steps[:matched])
    every = format_path((*hint.steps[:matched], WILDCARD))
    group = node.group and node.group.find()
    own = hint_at(node)
    if own and "json" in own.words:
        advice = f"another hint makes {here} a JsonValue"
    elif group and group.values is None:
        advice = _path_advice(hint.steps, matched, group.summary().members)
    elif group:
        advice = f'{here} is a mapping: write {every} for its values, or hint it as "record"'
    elif node.arrays:
        advice = f"{here} is an array: write {every} for its elements"
    else:
        advice = f"{here} holds {flags.describe_kinds(node.flags)}"
        if node.flags & flags.STRING and str(node.example).startswith(("{", "[")):
            advice += '; if they are JSON, hint it as "embedded"'
    if matched == 0 and hint.steps:
        advice = pointer_hint(hint.steps[0]) or advice
    raise PathNotFoundError("a hint matches nothing in the sample", hint.path, hint=advice)


def _path_advice(steps: tuple[Step, ...], matched: int, keys: Collection[str]) -> str:
    """Suggest a correction for a path whose first unmatched step is none of `keys`."""
    for key in keys:
        if field_name(key) == steps[matched]:
            corrected = format_path((*steps[:matched], key, *steps[matched + 1 :]))
            return f"a path has the keys as JSON spells them: {corrected}"
    for start in range(1, len(steps)) if not matched else ():
        if steps[start] in keys:
            return f"a path starts at the sample or the record: {format_path(steps[start:])}"
    return f"{format_path(steps[:matched])} has {list_keys(keys)}"


def _check_structure(node: TypeNode, hint: Hint) -> None:
    found = flags.describe_kinds(node.flags)
    group = node.group and node.group.find()
    if node.flags & flags.ANY_KIND:
        if group is None and (hint.words & {"map", "record"} or hint.tag is not None):
            advice = hint.elements_advice if node.arrays else None
            raise hint.conflict(f"it is for objects, and the sample has {found}", advice)
        if not node.arrays and hint.words & {"array", "tuple"}:
            raise hint.conflict(f"it is for arrays, and the sample has {found}")
    if "tuple" in hint.words and node.length in (VARIABLE_LENGTH, 0):
        raise hint.conflict(f"a tuple needs arrays of one length, from 1 to {MAX_TUPLE_LENGTH}")
    if "record" in hint.words and group and group.values is not None:
        raise hint.conflict(f"a record has at most {MAX_HINTED_KEYS:,} fields")
    if hint.tag is not None and (group is None or group.tag != hint.tag):
        raise hint.conflict(
            f"a tag needs a short string under {quote(hint.tag)} in every object, "
            f"with at most {MAX_LABELS} different values"
        )
