"""Decides the structure at each path: mapping, record, tagged union, tuple, array or recursion.

A hint decides first, then a `precedent`, then a guess. Hints that do not fit are reported.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter

from jsonvalue.errors import PathNotFoundError
from jsonvalue.path import (
    WILDCARD,
    PointerKey,
    Step,
    format_path,
    literal_key,
    pointer_hint,
    quote,
    settle_pointer,
)
from jsonvalue.schema.hint_paths import AnyDepth, format_hint_path
from jsonvalue.schema.hints import Hint, merge_hints
from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.graph import ObjectGroup, TypeGraph, TypeNode
from jsonvalue.schema.infer.mappings import is_mapping
from jsonvalue.schema.infer.precedent import Precedent
from jsonvalue.schema.infer.recursion import Route, is_recursion
from jsonvalue.schema.infer.stats import (
    MAX_HINTED_KEYS,
    MAX_LABELS,
    MAX_TUPLE_LENGTH,
    VARIABLE_LENGTH,
)
from jsonvalue.schema.infer.unions import find_likely_tag, find_tag, is_tuple, join_members
from jsonvalue.schema.model import Schema
from jsonvalue.schema.naming import field_name, is_data_key
from jsonvalue.value.tree import list_keys

# The records that contain a node, outermost first, each with the route from it to the node.
Ancestors = tuple[tuple[ObjectGroup, Route], ...]

_MAX_ROUTE_LENGTH = 8


def infer_structure(graph: TypeGraph, hints: Sequence[Hint], earlier: Schema | None = None) -> None:
    """Decide the structure under the graph's one root."""
    graph.root.hint_cursors = frozenset((hint, 0) for hint in hints)
    precedent = Precedent(graph, earlier)
    precedent.start_at(graph.root)
    check_hints(hints, decide_structure(graph, [graph.root], precedent))


def decide_structure(
    graph: TypeGraph, roots: Sequence[TypeNode], precedent: Precedent
) -> list[TypeNode]:
    """Walk until nothing changes, since a join can invalidate a guess. Return all the nodes."""
    while True:
        changes = graph.changes
        graph.walks += 1
        nodes = _walk(graph, roots, graph.walks, precedent)
        _join_namesakes(graph, nodes)
        precedent.join_classes(nodes)
        if graph.changes == changes:
            return nodes


def _join_namesakes(graph: TypeGraph, nodes: list[TypeNode]) -> None:
    """Join the objects that were given the same class name."""
    by_name: dict[str, ObjectGroup] = {}
    for node in nodes:
        if node.group and (name := node.group.find().given_name()):
            graph.join_groups(by_name.setdefault(name, node.group), node.group)


def check_hints(hints: Iterable[Hint], nodes: list[TypeNode]) -> None:
    """Raise if a hint matches no node, or does not fit the structure there."""
    for hint in hints:
        if not hint.may_be_absent:
            _check_matched(hint, nodes)
    for node in nodes:
        if own := hint_at(node):
            _check_structure(node, own)


def hint_at(node: TypeNode) -> Hint | None:
    """Return the merged hints whose paths end at this node, less any for embedded JSON there."""
    if not node.hint_cursors:
        return None
    arrived = (hint for hint, matched in node.hint_cursors if matched == len(hint.steps))
    hint = merge_hints(hint for hint in arrived if not _is_for_elements(node, hint))
    return hint.outer if hint and "embedded" in hint.words else hint


def _is_for_elements(node: TypeNode, hint: Hint) -> bool:
    """Say whether this is a `tag:` or `class:` hint on arrays, which is for their elements."""
    return hint.is_for_class and not hint.words and node.group is None and node.arrays > 0


def _walk(
    graph: TypeGraph, roots: Sequence[TypeNode], walk: int, precedent: Precedent
) -> list[TypeNode]:
    """Decide the structure of each node, top down. Return the nodes visited."""
    # Keys are taken in sorted order, so that no guess depends on the order of the samples.
    seen: list[TypeNode] = []
    # Each node comes with its parent's ancestors, and the steps from that parent to it.
    pending: list[tuple[TypeNode, Ancestors, Route]] = [(root, (), ()) for root in reversed(roots)]
    while pending:
        node, ancestors, steps = pending.pop()
        node = graph.expand(node)
        if node.last_walk == walk:
            continue
        node.last_walk = walk
        seen.append(node)
        if not (node.arrays or node.group or node.hint_cursors or node.earlier):
            # Most nodes hold only scalars, which have no structure.
            continue
        hint = hint_at(node)
        if hint and "json" in hint.words:
            continue
        if hint and "embedded" in hint.words:
            pending.append((_enter_contents(graph, node), ancestors, steps))
            precedent.pass_on(node)
            continue
        ancestors = tuple(
            [(above, route + steps) for above, route in ancestors if len(route) < _MAX_ROUTE_LENGTH]
        )
        if hint and not node.flags & flags.ANY_KIND:
            graph.assume_collection(node, hint.words)
        if node.arrays and not _keeps_positions(graph, node, hint, precedent):
            graph.make_array(node)
            node = node.find()
        for element in node.elements:
            element.find().is_row = True
        group = node.objects()
        if group is not None:
            group.is_row |= node.is_row
            if hint and hint not in group.hints:
                group.hints |= {hint}
                graph.changes += 1
            if node.hint_cursors:
                _follow_hint_paths(graph, node, group)
            precedent.enter(node, group)
            if group.last_walk != walk:
                _classify_objects(graph, group, ancestors, precedent)
        node = node.find()
        precedent.pass_on(node)
        if node.hint_cursors:
            _advance_hints(graph, node)
        below: list[tuple[TypeNode, Ancestors, Route]]
        below = [(element, ancestors, (None,)) for element in node.elements]
        if group is not None and (group := group.find()).last_walk != walk:
            group.last_walk = walk
            if group.values is not None:
                below.append((group.values, ancestors, (None,)))
            ancestors += ((group, ()),)
            below += [(child, ancestors, (key,)) for key, child in _fields(group)]
        pending += reversed(below)
    return seen


def _follow_hint_paths(graph: TypeGraph, node: TypeNode, group: ObjectGroup) -> None:
    """Let the objects on the way to a hint be what its path takes them for."""
    group.stays_apart |= graph.keeps_hinted_apart
    keys = group.summary().members
    paths = (
        hint.steps[matched:] if matched else settle_pointer(hint.steps, keys.__contains__)
        for hint, matched in node.hint_cursors
    )
    steps = [path[0] for path in paths if path]
    named = (step for step in steps if isinstance(step, str) and type(step) is not AnyDepth)
    group.has_hinted_field |= any(str(key) in keys and not is_data_key(key) for key in named)
    if not keys and WILDCARD in steps:
        graph.make_mapping(group)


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


def _fields(group: ObjectGroup) -> list[tuple[str, TypeNode]]:
    labels = sorted(group.by_label, key=lambda label: [(k, type(v) is int, v) for k, v in label])
    members = (group.by_label[label].members for label in labels)
    found = [(key, member.node) for case in members for key, member in case.items()]
    return sorted(found, key=itemgetter(0))


def _keeps_positions(
    graph: TypeGraph, node: TypeNode, hint: Hint | None, precedent: Precedent
) -> bool:
    if hint and hint.words & {"array", "tuple"}:
        return "tuple" in hint.words
    was_tuple = precedent.is_tuple(node)
    return is_tuple(graph, node) if was_tuple is None else was_tuple


def _classify_objects(
    graph: TypeGraph, group: ObjectGroup, ancestors: Ancestors, precedent: Precedent
) -> None:
    """Make a group a mapping, a repeat of an ancestor, a tagged union or a plain record."""
    if group.values is not None:
        return
    hint = merge_hints(group.hints)
    words = hint.words if hint else frozenset()
    tag = hint.tag if hint else None
    guessing = "record" not in words and tag is None
    name = group.given_name()
    may_be_mapping = guessing and not name and not group.has_hinted_field
    if "map" in words or (may_be_mapping and _is_mapping(graph, group, precedent)):
        graph.make_mapping(group)
        return
    for ancestor, route in ancestors if "record" not in words else ():
        ancestor = ancestor.find()
        if (
            ancestor is not group
            and ancestor.values is None
            and not (ancestor.stays_apart or group.stays_apart)
            and (name is None or name == ancestor.given_name())
            and is_recursion(graph, ancestor, route, group)
        ):
            ancestor.recursive_keys |= {route[0] or ""}
            graph.join_groups(ancestor, group)
            return
    tags = [*group.tags(str), *group.tags(int)]
    if guessing:
        tags = [key for key in tags if not _hinted_as_non_tag(group, key)]
        sure = find_tag(graph, group, tags)
        earlier = precedent.tag(group, tags)
        group.tag = earlier or sure or find_likely_tag(group, tags)
        # A number is often just a category.
        group.base_has_all_keys = (earlier or sure) not in group.tags(str)
    else:
        group.tag, group.base_has_all_keys = tag if tag in tags else None, False
    group.base_keys = precedent.base_keys(group)
    for key in sorted(group.base_keys):
        graph.join(group.nodes(key))
    join_members(graph, group)


def _is_mapping(graph: TypeGraph, group: ObjectGroup, precedent: Precedent) -> bool:
    was_mapping = precedent.is_mapping(group)
    return is_mapping(graph, group) if was_mapping is None else was_mapping


def _hinted_as_non_tag(group: ObjectGroup, key: str) -> bool:
    """Say whether a hint makes a key anything but a required string or integer, as a tag is."""
    hints = map(hint_at, group.nodes(key))
    plain = {"str" if key in group.tags(str) else "int"}
    return any(h and (h.words - plain or h.date_format or h.choices) for h in hints)


def _children(node: TypeNode, step: Step) -> list[TypeNode]:
    group = node.group.find() if node.group else ObjectGroup()
    if step is WILDCARD:
        values = [] if group.values is None else [group.values]
        return [*node.elements, *values, *(child for _, child in _fields(group))]
    if type(step) is PointerKey:
        step = step.step_in(bool(node.arrays))
    if isinstance(step, str):
        return group.nodes(str(step))
    return [node.elements[step]] if -node.length <= step < node.length else []


def _advance_hints(graph: TypeGraph, node: TypeNode) -> None:
    """Pass each hint on to the children that the next step of its path selects."""
    for hint, matched in node.hint_cursors:
        if matched == 0 and literal_key(hint.steps):
            hint = replace(hint, steps=settle_pointer(hint.steps, partial(_children, node)))
        if matched < len(hint.steps):
            children, cursor = _children(node, hint.steps[matched]), (hint, matched + 1)
        else:
            children = list(node.elements) if _is_for_elements(node, hint) else []
            cursor = hint, matched
        passed = [(child, cursor) for child in children]
        if matched < len(hint.steps) and type(hint.steps[matched]) is AnyDepth:
            passed += [(child, (hint, matched)) for child in _children(node, WILDCARD)]
        for child, cursor in passed:
            child = child.find()
            if cursor not in child.hint_cursors:
                child.hint_cursors |= {cursor}
                # Only an expanded node needs another walk. Any other sees the hint when first
                # visited.
                graph.changes += child.expanded


def _check_matched(hint: Hint, nodes: list[TypeNode]) -> None:
    """Raise if a hint's path matches no node, with advice from the deepest node that it reached."""
    literal = replace(hint, steps=settle_pointer(hint.steps, lambda key: True))
    if literal != hint and any(own == literal for node in nodes for own, _ in node.hint_cursors):
        hint = literal
    reached = [
        (matched, node) for node in nodes for own, matched in node.hint_cursors if own == hint
    ]
    # Embedded JSON comes after its string, and is where the path went on.
    matched, node = max(reversed(reached), key=lambda pair: pair[0])
    if matched == len(hint.steps):
        return
    here = format_hint_path(hint.steps[:matched])
    every = format_hint_path((*hint.steps[:matched], WILDCARD))
    group = node.objects()
    own = hint_at(node)
    if type(hint.steps[matched]) is AnyDepth:
        advice = f"no class in {here} has the key {quote(str(hint.steps[matched]))}"
    elif own and "json" in own.words:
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
    group = node.objects()
    if node.flags & flags.ANY_KIND:
        if group is None and (hint.words & {"map", "record"} or hint.is_for_class):
            advice = hint.elements_advice if node.arrays else None
            raise hint.conflict(f"it is for objects, and the sample has {found}", advice)
        if not node.arrays and hint.words & {"array", "tuple"}:
            raise hint.conflict(f"it is for arrays, and the sample has {found}")
    if "tuple" in hint.words and node.length in (VARIABLE_LENGTH, 0):
        raise hint.conflict(f"a tuple needs arrays of one length, from 1 to {MAX_TUPLE_LENGTH}")
    if hint.class_name and group and group.values is not None:
        raise hint.conflict("the objects have too many keys for a class", 'hint "record" too')
    if "record" in hint.words and group and group.values is not None:
        raise hint.conflict(f"a record has at most {MAX_HINTED_KEYS:,} fields")
    if hint.tag is not None and (group is None or group.tag != hint.tag):
        raise hint.conflict(
            f"a tag needs a short string under {quote(hint.tag)} in every object, "
            f"or an integer in every one, with at most {MAX_LABELS} different values"
        )
