"""Keeps the structure that an earlier schema of the same data had, where no hint says otherwise.

Code is written against that structure. So a mapping stays a mapping, a class a class, and a union
a union; places that shared a class still share one; and a union's base keeps its fields. Each node
carries the types that its paths had, and passes their parts on to its children.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from jsonvalue.schema.drafts import root_class_name
from jsonvalue.schema.infer.flags import ARRAY, OBJECT
from jsonvalue.schema.infer.graph import ObjectGroup, TypeGraph, TypeNode
from jsonvalue.schema.model import ArrayOf, Embedded, MapOf, Record, Ref, Schema, TupleOf, Type
from jsonvalue.schema.queries import ANY, cases_of, members_of

_MAX_ROUNDS = 4


def settled(infer: Callable[..., Schema], earlier: Schema | None) -> Schema:
    """Infer with a precedent, such that inferring again with the result would change nothing."""
    schema = infer(earlier=None)
    if earlier is None or schema == earlier:
        return schema
    for _ in range(_MAX_ROUNDS):
        schema = infer(earlier=earlier)
        if schema == earlier:
            break
        earlier = schema
    return schema


class Precedent:
    """An earlier schema, and what it says about the nodes of a graph."""

    def __init__(self, graph: TypeGraph, schema: Schema | None) -> None:
        self._graph, self._schema = graph, schema or Schema(ANY)

    def start_at(self, node: TypeNode, root: str | None = None) -> None:
        """Give a root its earlier type. A lone root that is now named goes by its class."""
        schema = self._schema
        if root is None or (not schema.roots and schema.root == Ref(root_class_name(root))):
            self._give(node, [schema.root])
        else:
            self._give(node, [type_ for name, type_ in schema.roots if name == root])

    def is_tuple(self, node: TypeNode) -> bool | None:
        """Say whether arrays were tuples, or return None if there is no one answer."""
        if any(isinstance(old, ArrayOf) for old in node.earlier):
            return False
        lengths = {len(old.items) for old in node.earlier if isinstance(old, TupleOf)}
        return True if lengths == {node.length} else None

    def is_mapping(self, group: ObjectGroup) -> bool | None:
        """Say whether objects were a mapping, or return None if there is no one answer."""
        earlier = group.earlier
        if MapOf(ANY) in earlier and self._holds_collections(group):
            # It was a mapping only for being empty. To stay one would join unlike classes.
            earlier -= {MapOf(ANY)}
        answers = {isinstance(old, MapOf) for old in earlier}
        return answers.pop() if len(answers) == 1 else None

    def tag(self, group: ObjectGroup, possible: Iterable[str]) -> str | None:
        tags = {record.tag for record in self._records(group)}
        return next((tag for tag in possible if tag in tags), None)

    def base_keys(self, group: ObjectGroup) -> set[str]:
        """Return the keys that need one type in all the cases, so that they stay on the base."""
        if group.tag is None or not group.earlier:
            return set()
        cases = [case.members for case in group.cases(group.tag).values()]
        keys = set()
        for base in self._records(group):
            own = {field for case in cases_of(self._schema, base) for field in case.fields}
            # The base had only a covering type for these, which it gets again if all have them.
            covered = {field.key for field in own - set(base.fields)}.intersection(*cases)
            keys |= {field.key for field in base.fields} - covered
        return keys

    def enter(self, node: TypeNode, group: ObjectGroup) -> None:
        """Tell the objects at a node what they were."""
        found = {old for old in node.earlier if isinstance(old, MapOf | Ref)}
        if not found <= group.earlier:
            group.earlier |= found
            self._graph.changes += 1

    def pass_on(self, node: TypeNode) -> None:
        """Give the children of a node, whose own structure is decided, their earlier types."""
        for old in node.earlier:
            match old:
                case ArrayOf(item):
                    for element in node.elements:
                        self._give(element, [item])
                case TupleOf(items) if len(items) == node.length:
                    for element, item in zip(node.elements, items, strict=True):
                        self._give(element, [item])
                case Embedded(inner) if node.contents:
                    self._give(node.contents, [inner])
        if (group := node.objects()) and group.earlier:
            self._pass_into(group)

    def join_classes(self, nodes: Iterable[TypeNode]) -> None:
        """Join the objects that had one class, unless hints set them apart."""
        firsts: dict[object, ObjectGroup] = {}
        for node in (node for node in nodes if node.earlier):
            node = node.find()
            group = node.objects()
            if group is None or group.values is not None:
                continue
            for record in self._records(group):
                first = firsts.setdefault((record.name, node.hint_cursors), group).find()
                if len({first.given_name(), group.find().given_name()} - {None}) < 2:
                    self._graph.join_groups(first, group)

    def _pass_into(self, group: ObjectGroup) -> None:
        if group.values is not None:
            self._give(group.values, [old.value for old in group.earlier if isinstance(old, MapOf)])
        for record in self._records(group):
            cases = dict(record.cases)
            for label, summary in group.by_label.items():
                # An unseen tag has no precedent. What it shares with others has theirs.
                name = cases.get(dict(label).get(record.tag, "")) if record.tag else record.name
                for field in self._schema.record(name).fields if name else ():
                    if field.key in summary.members:
                        self._give(summary.members[field.key].node, [field.type])

    def _holds_collections(self, group: ObjectGroup) -> bool:
        nodes = (node for key in group.summary().members for node in group.nodes(key))
        return any(self._graph.expand(node).flags & (ARRAY | OBJECT) for node in nodes)

    def _records(self, group: ObjectGroup) -> list[Record]:
        names = sorted(old.name for old in group.earlier if isinstance(old, Ref))
        return list(map(self._schema.record, names))

    def _give(self, node: TypeNode, types: Iterable[Type]) -> None:
        node = node.find()
        found = {
            member
            for type_ in types
            for member in members_of(type_)
            if isinstance(member, ArrayOf | TupleOf | MapOf | Ref | Embedded)
        }
        if not found <= node.earlier:
            node.earlier |= found
            # A node that no walk has visited sees them in time.
            self._graph.changes += node.last_walk > 0
