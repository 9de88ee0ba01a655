"""Where each class is used in a graph, and the names that follow from that."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from jsonvalue.schema import naming
from jsonvalue.schema.infer.graph import ObjectGroup, TypeNode

# For each class, outermost first: the names that its keys suggest, and how often each is used.
Places = dict[ObjectGroup, Counter[str]]

# The value under these keys says what an object is.
_CLASS_KEYS = ("object", "__typename", "@type", "$type", "__type", "_type", "_class")
# Under these it may also be just a property, as in {"type": "home", "number": ...}.
_KIND_KEYS = ("kind", "Kind", "type", "Type")
_VAGUE_NAMES = frozenset(
    ("Data", "DataItem", "From", "To", "Item", "Node", "Object", "Result", "Value")
)


class ClassName(NamedTuple):
    """A class's preferred name. Of several that prefer one, the class with the most `uses` wins."""

    name: str
    uses: int


def find_places(roots: Mapping[str, TypeNode]) -> Places:
    places: Places = {}
    seen: set[tuple[TypeNode, str]] = set()
    # Each node comes with its key, and whether it is in an array or a mapping under that key.
    pending = deque((roots[name], name, False) for name in sorted(roots))
    while pending:
        node, key, is_element = pending.popleft()
        node = node.find()
        group = node.objects()
        inside = list(node.elements)
        if group is not None and group.values is not None:
            inside.append(group.values)
        elif group is not None and group.last_walk:
            if group not in places:
                pending += ((child, own, False) for own, child in _members(group))
            name = naming.pascal_case(naming.singular(key) if is_element else key)
            places.setdefault(group, Counter())[name or "Field"] += 1
        # Only a collection that contains itself could make this loop endless.
        if (node, key) not in seen:
            seen.add((node, key))
            pending += ((child, key, True) for child in inside)
            pending += [(node.contents, key, is_element)] if node.contents else []
    return places


def _members(group: ObjectGroup) -> Iterator[tuple[str, TypeNode]]:
    for key in sorted(group.summary().members):
        yield from ((key, node) for node in group.nodes(key))


def constant_name(group: ObjectGroup, keys: Counter[str]) -> str | None:
    """Return the name that objects give themselves in most places, as "object": "customer"."""
    tags = group.tags()
    for tag in (tag for tag in (*_CLASS_KEYS, *_KIND_KEYS) if tag in tags):
        counts = {value: sum(s.paths for s in parts) for value, parts in group.by_tag(tag).items()}
        value = max(counts, key=counts.__getitem__)
        if tag == group.tag or not isinstance(value, str):
            continue
        name = naming.pascal_case(value)
        if counts[value] * 2 <= sum(counts.values()) or not naming.is_class_name(name):
            continue
        spelled_as_class = name == value and not value.isupper()
        # Keys such as created_by and owned_by give an object's role, and not what it is.
        keys_say_little = len(keys) > 1 or keys.keys() <= _VAGUE_NAMES
        if tag in _CLASS_KEYS or spelled_as_class or (len(counts) == 1 and keys_say_little):
            return name
    return None


def class_names(places: Places) -> dict[ObjectGroup, ClassName]:
    """Name each class for what it is: by a constant, or else by its commonest key."""
    constants = {group: constant_name(group, keys) for group, keys in places.items()}
    claims = Counter(constants.values())
    names = {}
    for group, keys in places.items():
        name, constant = _commonest(keys), constants[group]
        if constant and claims[constant] <= 2:
            name = constant
        elif constant and not name.endswith(constant):
            # It names a wrapper around many things: "object": "list" under refunds is a RefundList.
            name = naming.pascal_case(naming.singular(name)) + constant
        names[group] = ClassName(name, keys.total())
    return names


def _commonest(keys: Counter[str]) -> str:
    ending = naming.common_ending(keys)
    if ending in keys or (naming.is_class_name(ending) and len(keys) > 1):
        return ending
    # In a tie the outermost wins, since it was counted first.
    return min(keys, key=lambda name: (name in _VAGUE_NAMES, -keys[name]))
