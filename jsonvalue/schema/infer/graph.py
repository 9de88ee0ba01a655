"""The graph that inference works on: a union-find structure over the paths that share a type.

Joining nodes only ever widens a type, so every sample fits the result, whatever is guessed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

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


class TypeNode:
    """One or more paths that have one type. Its fields are filled in by `TypeGraph.expand`."""

    __slots__ = (
        "array_lengths",
        "arrays",
        "contents",
        "earlier",
        "elements",
        "example",
        "expanded",
        "flags",
        "group",
        "hint_cursors",
        "is_row",
        "joined_to",
        "last_walk",
        "length",
        "object_lengths",
        "pending_stats",
        "varies",
    )

    def __init__(self) -> None:
        self.joined_to: TypeNode | None = None
        self.pending_stats: list[PathStats] = []
        self.expanded = False
        # Whether the values are records, or the elements of an array.
        self.is_row = False
        # The number of the last walk that visited this node, or any node joined with it.
        self.last_walk = 0
        self.flags = self.arrays = self.length = 0
        self.example: Tree = None
        self.varies = False
        self.array_lengths: Lengths = None
        self.object_lengths: Lengths = None
        self.elements: list[TypeNode] = []
        self.group: ObjectGroup | None = None
        # The JSON inside the strings, if any hint is "embedded".
        self.contents: TypeNode | None = None
        self.hint_cursors: frozenset[HintCursor] = frozenset()
        # The types that these paths have in a precedent.
        self.earlier: frozenset[Type] = frozenset()

    def find(self) -> TypeNode:
        """Return the node that represents this one and all that were joined with it."""
        node = self
        while node.joined_to is not None:
            node = node.joined_to
        if node is not self:
            self.joined_to = node
        return node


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


class ObjectGroup:
    """The objects at a node, by label. For a mapping, only the node of its `values` is kept."""

    __slots__ = (
        "_summary",
        "_tags",
        "base_has_all_keys",
        "base_keys",
        "by_label",
        "data_keys",
        "earlier",
        "has_hinted_field",
        "hints",
        "is_row",
        "joined_to",
        "last_walk",
        "most_keys",
        "optional_keys",
        "recursive_keys",
        "root_name",
        "stays_apart",
        "sure_tags",
        "tag",
        "values",
    )

    def __init__(self) -> None:
        self.joined_to: ObjectGroup | None = None
        self.last_walk = 0
        self.by_label: dict[TagLabel, ObjectSummary] = {}
        # What `summary` and `tags` found, until `by_label` changes.
        self._summary: ObjectSummary | None = None
        self._tags: dict[type, list[str]] = {}
        # The most keys that one object had.
        self.most_keys = 0
        self.is_row = False
        self.values: TypeNode | None = None
        # For a mapping: whether its keys all looked like data, or were too many to keep.
        self.data_keys = True
        self.tag: str | None = None
        # The keys that were plainly tags. Joining other objects does not put them in doubt.
        self.sure_tags: set[str] = set()
        # The keys under which the type contains itself.
        self.recursive_keys: set[str] = set()
        self.hints: set[Hint] = set()
        # Whether a hint's path names one of the keys, and whether it rules out recursion.
        self.has_hinted_field = self.stays_apart = False
        # The class name of the named root that these objects are.
        self.root_name: str | None = None
        # Where a tag is in doubt, no case hides its keys from the others.
        self.base_has_all_keys = False
        # The keys that other roots show to be optional.
        self.optional_keys: set[str] = set()
        # What these objects are in a precedent, and the keys that it keeps on a union's base.
        self.earlier: frozenset[Type] = frozenset()
        self.base_keys: Collection[str] = ()

    def find(self) -> ObjectGroup:
        group = self
        while group.joined_to is not None:
            group = group.joined_to
        if group is not self:
            self.joined_to = group
        return group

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
        self.root = TypeNode()
        self.root.pending_stats.append(root)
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
            group = new.group = ObjectGroup()
            group.most_keys = stats.object_lengths[1] if stats.object_lengths else 0
            for label, objects in stats.objects.items():
                members = {
                    key: MemberSummary(_node_for(field), _count(field), field.first_seen)
                    for key, field in objects.fields.items()
                }
                varies = bool(label) and objects.count > 1 and self._varies(objects)
                group.by_label[label] = ObjectSummary(objects.count, members, varies)
            pooled = [
                objects.pooled for objects in stats.objects.values() if objects.pooled is not None
            ]
            if pooled:
                fields = (part for objects in stats.objects.values() for part in objects.children())
                group.by_label, group.values = {}, _node_for(combined_stats(fields))
        if new is not node:
            self._pending_joins.append((node, new))

    def _varies(self, objects: ObjectStats) -> bool:
        for field in objects.fields.values():
            if _count(field) < objects.count:
                return True
            if not self.kinds(_node_for(field)) & (flags.ARRAY | flags.OBJECT):
                self.collector.collect_level(copy := combined_stats([field]))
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
        other.joined_to = node
        node.last_walk = max(node.last_walk, other.last_walk)
        node.hint_cursors |= other.hint_cursors
        node.earlier |= other.earlier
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
        other.joined_to = group
        group.last_walk = max(group.last_walk, other.last_walk)
        group.forget_summary()
        group.most_keys = max(group.most_keys, other.most_keys)
        group.sure_tags |= other.sure_tags
        group.stays_apart |= other.stays_apart
        group.has_hinted_field |= other.has_hinted_field
        group.recursive_keys |= other.recursive_keys
        group.hints |= other.hints
        group.optional_keys |= other.optional_keys
        group.earlier |= other.earlier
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
    node = TypeNode()
    node.pending_stats.append(stats)
    return node


def _count(stats: PathStats) -> int:
    """Count the values at a path, pending ones included."""
    waiting = sum(map(_count, stats.parts)) if stats.parts else 0
    return stats.count + len(stats.values or ()) + waiting
