"""The walk that makes the guesses about structure, and follows the hints that overrule them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import count

from jsonvalue.errors import PathNotFoundError
from jsonvalue.path import WILDCARD, Step, format_path, pointer_hint, quote
from jsonvalue.schema.hints import Hint, joined
from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.graph import Graph, Group, Node
from jsonvalue.schema.infer.heuristics import (
    Route,
    find_tag,
    is_mapping,
    is_tuple,
    join_members,
    repeats,
)
from jsonvalue.schema.infer.stats import MAX_HINTED_KEYS, MAX_LABELS, MAX_TUPLE, VARIED
from jsonvalue.schema.naming import field_name
from jsonvalue.value.tree import list_keys

# The records that hold a node, outermost first, each with the route from it.
Holders = tuple[tuple[Group, Route], ...]

_LONGEST_ROUTE = 8


def settle_shapes(graph: Graph, hints: Sequence[Hint]) -> None:
    """Guess until nothing changes: a fold brings evidence to nodes that were judged without it."""
    graph.root.guides = frozenset((hint, 0) for hint in hints)
    for visit in count(1):
        changes = graph.changes
        nodes = _walk(graph, visit)
        if graph.changes == changes:
            break
    for hint in hints:
        _check_matched(hint, nodes)
    for node in nodes:
        if own := hint_at(node):
            _check_structure(node, own)


def hint_at(node: Node) -> Hint | None:
    arrived = (hint for hint, done in node.guides if done == len(hint.steps))
    return joined(hint for hint in arrived if not _is_for_elements(node, hint))


def _is_for_elements(node: Node, hint: Hint) -> bool:
    """A tag that is given for arrays can only be that of their elements."""
    return hint.tag is not None and not hint.words and node.group is None and node.arrays > 0


def _walk(graph: Graph, visit: int) -> list[Node]:
    # Keys are taken in sorted order, so that no guess depends on the order of the samples.
    seen: list[Node] = []
    pending: list[tuple[Node, Holders]] = [(graph.root, ())]
    while pending:
        node, holders = pending.pop()
        node = graph.open(node)
        if node.visit == visit:
            continue
        node.visit = visit
        seen.append(node)
        hint = hint_at(node) if node.guides else None
        if hint and "json" in hint.words:
            continue
        if hint and not node.flags & flags.KINDS:
            graph.suppose(node, hint.words)
        if node.arrays and not _keeps_positions(graph, node, hint):
            graph.make_array(node)
            node = node.find()
        group = node.group and node.group.find()
        if group is not None:
            if hint and hint not in group.hints:
                group.hints.add(hint)
                graph.changes += 1
            if group.visit != visit:
                _judge(graph, group, holders)
        node = node.find()
        if node.guides:
            _pass_guides(graph, node)
        below = [(element, _step(holders, None)) for element in node.elements]
        if group is not None and (group := group.find()).visit != visit:
            group.visit = visit
            if group.values is not None:
                below.append((group.values, _step(holders, None)))
            holders += ((group, ()),)
            below += [(child, _step(holders, key)) for key, child in _fields(group)]
        pending += reversed(below)
    return seen


def _fields(group: Group) -> Iterator[tuple[str, Node]]:
    cases = [group.cases[label] for label in sorted(group.cases)]
    for key in sorted({key for case in cases for key in case.members}):
        yield from ((key, case.members[key].node) for case in cases if key in case.members)


def _step(holders: Holders, step: str | None) -> Holders:
    return tuple((group, (*route, step)) for group, route in holders if len(route) < _LONGEST_ROUTE)


def _keeps_positions(graph: Graph, node: Node, hint: Hint | None) -> bool:
    if hint and hint.words & {"array", "tuple"}:
        return "tuple" in hint.words
    return is_tuple(graph, node)


def _judge(graph: Graph, group: Group, holders: Holders) -> None:
    if group.values is not None:
        return
    hint = joined(group.hints)
    words = hint.words if hint else frozenset()
    tag = hint.tag if hint else None
    guessing = "record" not in words and tag is None
    if "map" in words or (guessing and is_mapping(graph, group)):
        graph.make_mapping(group)
        return
    for holder, route in holders if "record" not in words else ():
        holder = holder.find()
        if holder is not group and holder.values is None and repeats(graph, holder, route, group):
            holder.links.add(route[0] or "")
            graph.fold(holder, group)
            return
    if guessing:
        group.tag = find_tag(graph, group, (k for k in group.tags() if not _is_retyped(group, k)))
    else:
        group.tag = tag if tag in group.tags() else None
    join_members(graph, group)


def _is_retyped(group: Group, key: str) -> bool:
    """A tag is a required string, so a hint that says anything else of a key rules it out."""
    hints = (hint_at(node) for node in group.nodes(key) if node.guides)
    return any(hint and (hint.words - {"str"} or hint.date_format) for hint in hints)


def _children(node: Node, step: Step) -> list[Node]:
    group = node.group.find() if node.group else Group()
    if step is WILDCARD:
        values = [] if group.values is None else [group.values]
        return [*node.elements, *values, *(child for _, child in _fields(group))]
    if isinstance(step, str):
        return group.nodes(step)
    return [node.elements[step]] if -node.length <= step < node.length else []


def _pass_guides(graph: Graph, node: Node) -> None:
    for hint, done in node.guides:
        if done < len(hint.steps):
            children, guide = _children(node, hint.steps[done]), (hint, done + 1)
        else:
            children, guide = node.elements if _is_for_elements(node, hint) else [], (hint, done)
        for child in children:
            child = child.find()
            if guide not in child.guides:
                child.guides |= {guide}
                # A node that is not opened yet will see its hints when its turn comes.
                graph.changes += child.opened


def _check_matched(hint: Hint, nodes: list[Node]) -> None:
    reached = [(done, node) for node in nodes for own, done in node.guides if own == hint]
    done, node = max(reached, key=lambda pair: pair[0])
    if done == len(hint.steps):
        return
    here = format_path(hint.steps[:done])
    every = format_path((*hint.steps[:done], WILDCARD))
    group = node.group and node.group.find()
    own = hint_at(node)
    if own and "json" in own.words:
        advice = f"another hint makes {here} a JsonValue"
    elif group and group.values is None:
        advice = _near_miss(hint.steps, done, group.whole().members)
    elif group:
        advice = f'{here} is a mapping: write {every} for its values, or hint it as "record"'
    elif node.arrays:
        advice = f"{here} is an array: write {every} for its elements"
    else:
        advice = f"{here} holds {flags.name_kinds(node.flags)}"
    if done == 0 and hint.steps:
        advice = pointer_hint(hint.steps[0]) or advice
    raise PathNotFoundError("a hint matches nothing in the sample", hint.path, hint=advice)


def _near_miss(steps: tuple[Step, ...], done: int, keys: Collection[str]) -> str:
    """Advise on a path whose step after the first `done` is none of these keys."""
    for key in keys:
        if field_name(key) == steps[done]:
            mended = format_path((*steps[:done], key, *steps[done + 1 :]))
            return f"a path has the keys as JSON spells them: {mended}"
    for start in range(1, len(steps)) if not done else ():
        if steps[start] in keys:
            return f"a path starts at the sample or the record: {format_path(steps[start:])}"
    return f"{format_path(steps[:done])} has {list_keys(keys)}"


def _check_structure(node: Node, hint: Hint) -> None:
    found = flags.name_kinds(node.flags)
    group = node.group and node.group.find()
    if node.flags & flags.KINDS:
        if group is None and (hint.words & {"map", "record"} or hint.tag is not None):
            advice = hint.for_elements if node.arrays else None
            raise hint.misfit(f"it is for objects, and the sample has {found}", advice)
        if not node.arrays and hint.words & {"array", "tuple"}:
            raise hint.misfit(f"it is for arrays, and the sample has {found}")
    if "tuple" in hint.words and node.length in (VARIED, 0):
        raise hint.misfit(f"a tuple needs arrays of one length, from 1 to {MAX_TUPLE}")
    if "record" in hint.words and group and group.values is not None:
        raise hint.misfit(f"a record has at most {MAX_HINTED_KEYS:,} fields")
    if hint.tag is not None and (group is None or group.tag != hint.tag):
        raise hint.misfit(
            f"a tag needs a short string under {quote(hint.tag)} in every object, "
            f"with at most {MAX_LABELS} different values"
        )
