"""The graph that inference works on: places, joined wherever they are to have one type.

A join only ever widens a type. So whatever is guessed, every sample fits the result.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from jsonvalue.schema.hints import Hint
from jsonvalue.schema.infer.stats import VARIED, Intake, Label, Place, union_of
from jsonvalue.schema.naming import is_data
from jsonvalue.value.tree import Tree

# A hint, and how many steps of its path lead here.
Guide = tuple[Hint, int]


class Node:
    """One or more places. Their evidence waits in `inbox` until the node is opened."""

    __slots__ = (
        "arrays",
        "elements",
        "example",
        "flags",
        "group",
        "guides",
        "inbox",
        "joined",
        "length",
        "opened",
        "visit",
    )

    def __init__(self) -> None:
        self.joined: Node | None = None
        self.inbox: list[Place] = []
        self.opened = False
        # The last walk that came by this node, or by any that it stands for.
        self.visit = 0
        self.flags = self.arrays = self.length = 0
        self.example: Tree = None
        self.elements: list[Node] = []
        self.group: Group | None = None
        self.guides: frozenset[Guide] = frozenset()

    def find(self) -> Node:
        node = self
        while node.joined is not None:
            node = node.joined
        if node is not self:
            self.joined = node
        return node


@dataclass(slots=True)
class Member:
    node: Node
    present: int
    first: int


@dataclass(slots=True)
class Case:
    """Some objects: how many, and their members."""

    count: int
    members: dict[str, Member]

    def required(self) -> set[str]:
        return {key for key, member in self.members.items() if member.present == self.count}


class Group:
    """The objects of a node, by label. Once they are taken for a mapping, only `values` is kept."""

    __slots__ = ("cases", "data_keys", "hints", "joined", "links", "tag", "values", "visit")

    def __init__(self) -> None:
        self.joined: Group | None = None
        self.visit = 0
        self.cases: dict[Label, Case] = {}
        self.values: Node | None = None
        # Whether all keys that were forgotten were spelled as data, or were past counting.
        self.data_keys = True
        self.tag: str | None = None
        # The keys through which the type holds itself.
        self.links: set[str] = set()
        self.hints: set[Hint] = set()

    def find(self) -> Group:
        group = self
        while group.joined is not None:
            group = group.joined
        if group is not self:
            self.joined = group
        return group

    def whole(self) -> Case:
        return total(self.cases.values())

    def keyed_by_data(self) -> bool:
        if self.values is not None:
            return self.data_keys
        return all(is_data(key) for case in self.cases.values() for key in case.members)

    def nodes(self, key: str) -> list[Node]:
        """Return the distinct nodes under a key."""
        found = (case.members[key] for case in self.cases.values() if key in case.members)
        return list(dict.fromkeys(member.node.find() for member in found))

    def tags(self) -> list[str]:
        """Return the keys that label every object, the likeliest tag first."""
        labels = [dict(label) for label in self.cases]
        return [key for key in labels[0] if all(key in label for label in labels)] if labels else []

    def by_tag(self, tag: str) -> dict[str, list[Case]]:
        cases: dict[str, list[Case]] = {}
        for label, case in self.cases.items():
            cases.setdefault(dict(label)[tag], []).append(case)
        return dict(sorted(cases.items()))


def total(cases: Iterable[Case]) -> Case:
    """Add cases up, for reading. Of the nodes under a key, the result names just one."""
    parts = list(cases)
    if len(parts) == 1:
        return parts[0]
    members: dict[str, Member] = {}
    for case in parts:
        for key, member in case.members.items():
            known = members.get(key)
            if known is None:
                members[key] = Member(member.node, member.present, member.first)
            else:
                known.present += member.present
                known.first = min(known.first, member.first)
    return Case(sum(case.count for case in parts), members)


class Graph:
    """The operations on nodes. `changes` grows whenever one may alter an earlier guess."""

    def __init__(self, root: Place, intake: Intake) -> None:
        self.changes = 0
        self.intake = intake
        self.root = Node()
        self.root.inbox.append(root)
        self._pairs: list[tuple[Node, Node]] = []
        self._stale: list[Node] = []

    def open(self, node: Node) -> Node:
        """Return the node that stands for this one, with its own level of evidence taken in."""
        node = node.find()
        if not node.opened:
            self._take_inbox(node)
        return node

    def join(self, nodes: Sequence[Node]) -> None:
        self._pairs += [(nodes[0], node) for node in nodes[1:]]
        self._flow()

    def fold(self, group: Group, other: Group) -> None:
        self._join_groups(group, other)
        self._flow()

    def make_mapping(self, group: Group) -> None:
        self._forget_keys(group)
        self._flow()

    def make_array(self, node: Node) -> None:
        self._forget_positions(node)
        self._flow()

    def suppose(self, node: Node, words: Collection[str]) -> None:
        """Give a node that holds no value its hinted collection, for the hints that go inside."""
        if "array" in words and not node.arrays:
            node.arrays = 1
            self._forget_positions(node)
        if "map" in words and node.group is None:
            node.group = Group()

    def _flow(self) -> None:
        # In rounds, so that nothing depends on the order in which joins were asked for.
        while self._pairs or self._stale:
            while self._pairs:
                self._join_nodes(*self._pairs.pop())
            stale, self._stale = self._stale, []
            for node in stale:
                if node.find().inbox:
                    self._take_inbox(node.find())

    def _take_inbox(self, node: Node) -> None:
        """Turn one level of evidence into a node, and add that to this one."""
        place = union_of(node.inbox)
        self.intake.settle(place)
        new = Node() if node.opened else node
        node.inbox, new.opened = [], True
        new.flags, new.example = place.flags, place.example
        new.arrays, new.length = place.arrays, place.length
        new.elements = [_holding(element) for element in place.elements]
        if place.shapes:
            group = new.group = Group()
            for label, shape in place.shapes.items():
                members = {
                    key: Member(_holding(field), _count(field), field.first)
                    for key, field in shape.fields.items()
                }
                group.cases[label] = Case(shape.count, members)
            rests = [shape.rest for shape in place.shapes.values() if shape.rest is not None]
            if rests:
                fields = (part for shape in place.shapes.values() for part in shape.children())
                group.cases, group.values = {}, _holding(union_of(fields))
        if new is not node:
            self._pairs.append((node, new))

    def _join_nodes(self, node: Node, other: Node) -> None:
        node, other = node.find(), other.find()
        if node is other:
            return
        if other.opened and not node.opened:
            node, other = other, node
        self.changes += 1
        other.joined = node
        node.visit = max(node.visit, other.visit)
        node.guides |= other.guides
        node.inbox += other.inbox
        if node.opened and other.inbox:
            self._stale.append(node)
        node.flags |= other.flags
        if node.example is None:
            node.example = other.example
        if other.arrays:
            self._join_arrays(node, other)
        if other.group is not None:
            if node.group is None:
                node.group = other.group
            else:
                self._join_groups(node.group, other.group)

    def _join_arrays(self, node: Node, other: Node) -> None:
        if not node.arrays:
            node.length, node.elements = other.length, other.elements
        elif node.length == other.length:
            self._pairs += zip(node.elements, other.elements, strict=True)
        else:
            self._forget_positions(node)
            self._pairs += [(node.elements[0], element) for element in other.elements]
        node.arrays += other.arrays

    def _join_groups(self, group: Group, other: Group) -> None:
        group, other = group.find(), other.find()
        if group is other:
            return
        self.changes += 1
        other.joined = group
        group.visit = max(group.visit, other.visit)
        group.links |= other.links
        group.hints |= other.hints
        if group.values is not None or other.values is not None:
            self._pairs.append((self._forget_keys(group), self._forget_keys(other)))
            group.data_keys = group.data_keys and other.data_keys
            return
        for label, case in other.cases.items():
            known = group.cases.setdefault(label, case)
            if known is case:
                continue
            known.count += case.count
            for key, member in case.members.items():
                mine = known.members.setdefault(key, member)
                if mine is not member:
                    mine.present += member.present
                    mine.first = min(mine.first, member.first)
                    self._pairs.append((mine.node, member.node))

    def _forget_keys(self, group: Group) -> Node:
        if group.values is None:
            self.changes += 1
            group.data_keys = group.keyed_by_data()
            values = group.values = Node()
            for case in group.cases.values():
                self._pairs += [(values, member.node) for member in reversed(case.members.values())]
            group.cases, group.tag = {}, None
        return group.values

    def _forget_positions(self, node: Node) -> None:
        if node.length != VARIED:
            element = Node()
            self._pairs += [(element, position) for position in reversed(node.elements)]
            node.length, node.elements = VARIED, [element]


def _holding(place: Place) -> Node:
    node = Node()
    node.inbox.append(place)
    return node


def _count(place: Place) -> int:
    """Count the values of a place that is not settled yet."""
    waiting = sum(map(_count, place.parts)) if place.parts else 0
    return place.count + len(place.values or ()) + waiting
