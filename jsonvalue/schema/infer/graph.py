"""The graph that inference works on: a union-find structure over the paths that share a type.

Joining nodes only ever widens a type, so every sample fits the result, whatever is guessed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from jsonvalue.schema.hints import Hint, merge_hints
from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.stats import (
    VARIABLE_LENGTH,
    ObjectStats,
    PathStats,
    StatsCollector,
    TagLabel,
    combined_stats,
    examples_differ,
)
from jsonvalue.schema.model import Tag, Type
from jsonvalue.schema.naming import is_data_key
from jsonvalue.schema.usage import Lengths, widened
from jsonvalue.value.tree import Tree

# A hint, and how many steps of its path have been matched on the way to a node.
HintCursor = tuple[Hint, int]


@dataclass(slots=True, eq=False, repr=False)
class _Joinable:
    joined_to: Self | None = None
    # The number of the last walk that visited it, or anything joined with it.
    last_walk: int = 0
    # Whether the values are records, or the elements of an array.
    is_row: bool = False
    # The types that these paths have in a precedent.
    earlier: frozenset[Type] = frozenset()

    def find(self) -> Self:
        """Return the one that represents this one and all that were joined with it."""
        found = self
        while found.joined_to is not None:
            found = found.joined_to
        if found is not self:
            self.joined_to = found
        return found

    def take_over(self, other: Self) -> None:
        other.joined_to = self
        self.last_walk = max(self.last_walk, other.last_walk)
        self.earlier |= other.earlier


@dataclass(slots=True, eq=False, repr=False)
class TypeNode(_Joinable):
    """One or more paths that have one type. `TypeGraph.expand` fills in what `PathStats` has."""

    pending_stats: list[PathStats] = field(default_factory=list)
    expanded: bool = False
    flags: int = 0
    arrays: int = 0
    length: int = 0
    example: Tree = None
    varies: bool = False
    array_lengths: Lengths = None
    object_lengths: Lengths = None
    elements: Sequence[TypeNode] = ()
    group: ObjectGroup | None = None
    # The JSON inside the strings, if any hint is "embedded".
    contents: TypeNode | None = None
    hint_cursors: frozenset[HintCursor] = frozenset()

    def objects(self) -> ObjectGroup | None:
        """Return the representative of the objects at this node, if there are any."""
        return self.group and self.group.find()


@dataclass(slots=True)
class MemberSummary:
    """One key: its values, how many objects have it, and its order among the keys."""

    node: TypeNode
    present: int
    first_seen: int


@dataclass(slots=True)
class ObjectSummary:
    """A number of objects, a summary of each of their keys, and at how many paths they are."""

    count: int
    members: dict[str, MemberSummary]
    # Whether they are known to be more than copies of one object.
    varies: bool = False
    paths: int = 1
    _required: frozenset[str] | None = None

    def required(self) -> frozenset[str]:
        if self._required is None:
            members = self.members.items()
            self._required = frozenset(key for key, one in members if one.present == self.count)
        return self._required

    def unmatched(self, other: ObjectSummary) -> frozenset[str]:
        """Return the keys that one of the two always has, and the other never has."""
        return self.required().difference(other.members) | other.required().difference(self.members)


@dataclass(slots=True, eq=False, repr=False)
class ObjectGroup(_Joinable):
    """The objects at a node, by label. For a mapping, only the node of its `values` is kept."""

    by_label: dict[TagLabel, ObjectSummary] = field(default_factory=dict)
    # The most keys that one object had.
    most_keys: int = 0
    values: TypeNode | None = None
    # For a mapping: whether its keys all looked like data, or were too many to keep.
    data_keys: bool = True
    tag: str | None = None
    # The keys that were plainly tags. Joining other objects does not put them in doubt.
    sure_tags: frozenset[str] = frozenset()
    # The keys under which the type contains itself.
    recursive_keys: frozenset[str] = frozenset()
    hints: frozenset[Hint] = frozenset()
    # Whether a hint's path names one of the keys, and whether it rules out recursion.
    has_hinted_field: bool = False
    stays_apart: bool = False
    # The class name of the named root that these objects are.
    root_name: str | None = None
    # Where a tag is in doubt, no case hides its keys from the others.
    base_has_all_keys: bool = False
    # The keys that other roots show to be optional.
    optional_keys: frozenset[str] = frozenset()
    # The keys that a precedent keeps on a union's base.
    base_keys: Collection[str] = ()
    # What `summary` and `tags` found, until `by_label` changes.
    _summary: ObjectSummary | None = None
    _tags: dict[type, list[str]] = field(default_factory=dict)

    def given_name(self) -> str | None:
        """Return the name that a `class:` hint, or else a root, gave to these objects."""
        hint = merge_hints(self.hints)
        return (hint and hint.class_name) or self.root_name

    def summary(self) -> ObjectSummary:
        """Return the summary of all the objects, whatever their labels."""
        if self._summary is None:
            self._summary = sum_summaries(self.by_label.values())
        return self._summary

    def forget_summary(self) -> None:
        self._summary, self._tags = None, {}

    def keyed_by_data(self) -> bool:
        if self.values is not None:
            return self.data_keys
        return all(
            is_data_key(key) for summary in self.by_label.values() for key in summary.members
        )

    def nodes(self, key: str) -> list[TypeNode]:
        """Return the distinct nodes under a key."""
        found = (
            summary.members[key] for summary in self.by_label.values() if key in summary.members
        )
        return list(dict.fromkeys(member.node.find() for member in found))

    def tags(self, kind: type[Tag] = str) -> list[str]:
        """Return the keys that have this kind of value in every label, the likeliest tag first."""
        if kind not in self._tags:
            labels = [[key for key, tag in label if type(tag) is kind] for label in self.by_label]
            first = labels[0] if labels else ()
            self._tags[kind] = [key for key in first if all(key in label for label in labels)]
        return self._tags[kind]

    def by_tag(self, tag: str) -> dict[Tag, list[ObjectSummary]]:
        summaries: dict[Tag, list[ObjectSummary]] = {}
        for label, summary in self.by_label.items():
            summaries.setdefault(dict(label)[tag], []).append(summary)
        return dict(sorted(summaries.items()))

    def cases(self, tag: str) -> dict[Tag, ObjectSummary]:
        """Return the summary of the objects that have each value of a tag."""
        return {value: sum_summaries(parts) for value, parts in self.by_tag(tag).items()}


def sum_summaries(summaries: Iterable[ObjectSummary]) -> ObjectSummary:
    """Add summaries up, for reading only. Each key of the result has just one of its nodes."""
    parts = list(summaries)
    if len(parts) == 1:
        return parts[0]
    members: dict[str, MemberSummary] = {}
    for summary in parts:
        for key, member in summary.members.items():
            known = members.get(key)
            if known is None:
                members[key] = MemberSummary(member.node, member.present, member.first_seen)
            else:
                known.present += member.present
                known.first_seen = min(known.first_seen, member.first_seen)
    return ObjectSummary(sum(summary.count for summary in parts), members, varies=True)


class TypeGraph:
    """Operations on nodes. `changes` counts those that may invalidate an earlier guess."""

    def __init__(self, root: PathStats, collector: StatsCollector) -> None:
        self.changes = self.walks = 0
        self.collector = collector
        # Whether the objects on a hint's path are never taken for a recursive type.
        self.keeps_hinted_apart = False
        self.root = _node_for(root)
        self._pending_joins: list[tuple[TypeNode, TypeNode]] = []
        self._to_collect: list[TypeNode] = []

    def expand(self, node: TypeNode) -> TypeNode:
        """Return the node's representative, with its own level of pending stats collected."""
        node = node.find()
        if not node.expanded:
            self._collect_pending(node)
        return node

    def kinds(self, node: TypeNode) -> int:
        """Return the `json_kinds` at a node. It is much quicker than expanding the node."""
        node = node.find()
        found, pending = node.flags, list(node.pending_stats)
        for stats in pending:
            found |= stats.flags
            for type_ in set(map(type, stats.values or ())):
                found |= flags.OF_TYPE[type_]
            pending += stats.parts or ()
        return flags.json_kinds(found)

    def join(self, nodes: Sequence[TypeNode]) -> None:
        self._pending_joins += [(nodes[0], node) for node in nodes[1:]]
        self._propagate()

    def join_groups(self, group: ObjectGroup, other: ObjectGroup) -> None:
        self._join_groups(group, other)
        self._propagate()

    def make_mapping(self, group: ObjectGroup) -> None:
        self._pool_keys(group)
        self._propagate()

    def make_array(self, node: TypeNode) -> None:
        self._pool_positions(node)
        self._propagate()

    def assume_collection(self, node: TypeNode, words: Collection[str]) -> None:
        """Make a node without values the hinted array or mapping, so that hints inside it match."""
        if "array" in words and not node.arrays:
            node.arrays = 1
            self._pool_positions(node)
        if "map" in words and node.group is None:
            node.group = ObjectGroup()

    def _propagate(self) -> None:
        # In rounds, so that nothing depends on the order in which joins were asked for.
        while self._pending_joins or self._to_collect:
            while self._pending_joins:
                self._join_nodes(*self._pending_joins.pop())
            to_collect, self._to_collect = self._to_collect, []
            for node in to_collect:
                if node.find().pending_stats:
                    self._collect_pending(node.find())

    def _collect_pending(self, node: TypeNode) -> None:
        """Collect one level of a node's pending stats. If it is already expanded, queue a join."""
        stats = combined_stats(node.pending_stats)
        self.collector.collect_level(stats)
        new = TypeNode() if node.expanded else node
        node.pending_stats, new.expanded = [], True
        new.flags, new.example, new.varies = stats.flags, stats.example, stats.varies
        new.arrays, new.length = stats.arrays, stats.length
        new.array_lengths, new.object_lengths = stats.array_lengths, stats.object_lengths
        new.elements = [_node_for(element) for element in stats.elements]
        new.contents = _node_for(stats.contents) if stats.contents else None
        if stats.objects:
            group = new.group = ObjectGroup(most_keys=max(stats.object_lengths or [0]))
            for label, objects in stats.objects.items():
                members = {
                    key: MemberSummary(_node_for(own), _count(own), own.first_seen)
                    for key, own in objects.fields.items()
                }
                varies = bool(label) and objects.count > 1 and self._varies(objects)
                group.by_label[label] = ObjectSummary(objects.count, members, varies)
            if any(objects.pooled for objects in stats.objects.values()):
                fields = (part for objects in stats.objects.values() for part in objects.children())
                group.by_label, group.values = {}, _node_for(combined_stats(fields))
        if new is not node:
            self._pending_joins.append((node, new))

    def _varies(self, objects: ObjectStats) -> bool:
        for stats in objects.fields.values():
            if _count(stats) < objects.count:
                return True
            if not self.kinds(_node_for(stats)) & (flags.ARRAY | flags.OBJECT):
                self.collector.collect_level(copy := combined_stats([stats]))
                if copy.varies:
                    return True
        return False

    def _join_nodes(self, node: TypeNode, other: TypeNode) -> None:
        node, other = node.find(), other.find()
        if node is other:
            return
        if other.expanded and not node.expanded:
            node, other = other, node
        self.changes += 1
        node.take_over(other)
        node.hint_cursors |= other.hint_cursors
        node.pending_stats += other.pending_stats
        if node.expanded and other.pending_stats:
            self._to_collect.append(node)
        node.flags |= other.flags
        node.array_lengths = widened(node.array_lengths, other.array_lengths)
        node.object_lengths = widened(node.object_lengths, other.object_lengths)
        node.varies |= other.varies or examples_differ(node.example, other.example)
        if node.example is None:
            node.example = other.example
        if node.contents and other.contents:
            self._pending_joins.append((node.contents, other.contents))
        node.contents = node.contents or other.contents
        if other.arrays:
            self._join_arrays(node, other)
        if other.group is not None:
            if node.group is None:
                node.group = other.group
            else:
                self._join_groups(node.group, other.group)

    def _join_arrays(self, node: TypeNode, other: TypeNode) -> None:
        if not node.arrays:
            node.length, node.elements = other.length, other.elements
        elif node.length == other.length:
            self._pending_joins += zip(node.elements, other.elements, strict=True)
        else:
            self._pool_positions(node)
            self._pending_joins += [(node.elements[0], element) for element in other.elements]
        node.arrays += other.arrays

    def _join_groups(self, group: ObjectGroup, other: ObjectGroup) -> None:
        group, other = group.find(), other.find()
        if group is other:
            return
        self.changes += 1
        group.take_over(other)
        group.forget_summary()
        group.most_keys = max(group.most_keys, other.most_keys)
        group.sure_tags |= other.sure_tags
        group.stays_apart |= other.stays_apart
        group.has_hinted_field |= other.has_hinted_field
        group.recursive_keys |= other.recursive_keys
        group.hints |= other.hints
        group.optional_keys |= other.optional_keys
        group.root_name = min(filter(None, (group.root_name, other.root_name)), default=None)
        if group.values is not None or other.values is not None:
            self._pending_joins.append((self._pool_keys(group), self._pool_keys(other)))
            group.data_keys = group.data_keys and other.data_keys
            return
        for label, summary in other.by_label.items():
            known = group.by_label.setdefault(label, summary)
            if known is summary:
                continue
            known.count += summary.count
            known.varies = True
            known.paths += summary.paths
            known._required = None
            for key, member in summary.members.items():
                mine = known.members.setdefault(key, member)
                if mine is not member:
                    mine.present += member.present
                    mine.first_seen = min(mine.first_seen, member.first_seen)
                    self._pending_joins.append((mine.node, member.node))

    def _pool_keys(self, group: ObjectGroup) -> TypeNode:
        if group.values is None:
            self.changes += 1
            group.data_keys = group.keyed_by_data()
            values = group.values = TypeNode()
            for summary in group.by_label.values():
                self._pending_joins += [
                    (values, member.node) for member in reversed(summary.members.values())
                ]
            group.by_label, group.tag = {}, None
            group.forget_summary()
        return group.values

    def _pool_positions(self, node: TypeNode) -> None:
        if node.length != VARIABLE_LENGTH:
            element = TypeNode()
            self._pending_joins += [(element, position) for position in reversed(node.elements)]
            node.length, node.elements = VARIABLE_LENGTH, [element]


def _node_for(stats: PathStats) -> TypeNode:
    return TypeNode(pending_stats=[stats])


def _count(stats: PathStats) -> int:
    """Count the values at a path, pending ones included."""
    waiting = sum(map(_count, stats.parts)) if stats.parts else 0
    return stats.count + len(stats.values or ()) + waiting
