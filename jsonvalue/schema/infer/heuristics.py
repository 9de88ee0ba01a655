"""Whether objects differ by a tag, and whether arrays differ by position."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain, permutations
from math import log

from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.graph import Case, Graph, Group, Node, total
from jsonvalue.schema.infer.stats import MAX_KEYS, MAX_LABELS
from jsonvalue.schema.naming import is_data, is_like_a_field, is_unlike_a_field

# The values under this many keys are looked at. This decides a guess, and never what fits a type.
_LOOKED_AT = 48


def is_mapping(graph: Graph, group: Group) -> bool:
    whole = group.whole()
    keys, size = whole.members.keys(), len(whole.members)
    if size and group.keyed_by_data():
        return True
    if size < 5:
        return False
    values = _Values(graph, group, sorted(keys))
    if _share(is_data, keys) >= 0.8 and values.one_kind:
        return True
    presence = [member.present for member in whole.members.values()]
    seen_once = presence.count(1) / size
    if size > MAX_KEYS and seen_once >= 0.8:
        return True
    if size < 8 or any(len(group.by_tag(tag)) > 1 for tag in group.tags()):
        return False
    odd_keys = _share(is_unlike_a_field, keys) >= 0.8
    if odd_keys and values.alike_records:
        return True
    if whole.count == 1:
        return _lone_mapping(keys, odd_keys, values)
    if sum(presence) > whole.count * size / 3:
        # The same keys come again and again, as in a wide record, or there are only a few objects.
        return seen_once >= 0.9 and values.one_kind
    # Each object has a few of many keys.
    if seen_once >= 0.5:
        return values.one_kind or (seen_once >= 0.8 and size >= 64)
    if size >= 20 and values.alike_records:
        return True
    return size >= 64 and values.one_kind and not whole.required()


def _lone_mapping(keys: Collection[str], odd_keys: bool, values: _Values) -> bool:
    """Judge an object that was seen once, when only its keys' spelling and its values can tell."""
    if not values.one_kind:
        return False
    if values.kinds == flags.OBJECT:
        wordy = _share(lambda key: is_like_a_field(key) and not key[-1].isdigit(), keys) >= 0.5
        return len(keys) >= (64 if wordy else 12) and values.alike_records
    return len(keys) >= (20 if odd_keys else 64 if _share(is_like_a_field, keys) < 0.5 else 512)


def _share(test: Callable[[str], object], keys: Collection[str]) -> float:
    return sum(1 for _ in filter(test, keys)) / len(keys)


class _Values:
    """The values under keys spread evenly over all of them, opened only if asked about."""

    def __init__(self, graph: Graph, group: Group, keys: list[str]) -> None:
        self._graph, self._group = graph, group
        self._keys = keys[:: len(keys) // _LOOKED_AT + 1]

    @cached_property
    def _nodes(self) -> list[Node]:
        return [self._graph.open(node) for key in self._keys for node in self._group.nodes(key)]

    @cached_property
    def kinds(self) -> int:
        kinds = 0
        for node in self._nodes:
            kinds |= flags.json_kinds(node.flags)
        return kinds

    @property
    def one_kind(self) -> bool:
        return self.kinds in (
            flags.BOOL,
            flags.NUMBER,
            flags.STRING,
            flags.ARRAY,
            flags.OBJECT,
        )

    @property
    def alike_records(self) -> bool:
        """Say whether the values are objects, most of whose keys are common among them."""
        groups = [node.group.find() for node in self._nodes if node.group is not None]
        if self.kinds != flags.OBJECT:
            return False
        keys = Counter(
            "0" if is_data(key) else key for group in groups for key in group.whole().members
        )
        common = sum(count for count in keys.values() if count * 3 >= len(groups))
        return common >= 0.6 * keys.total()


# How far down two values are compared. An array costs one step, and an object three.
_REACH = 9


def find_tag(graph: Graph, group: Group, keys: Iterable[str]) -> str | None:
    """Return the first of some keys whose value tells the shape of these objects, if one does."""
    for tag in keys:
        by_tag = group.by_tag(tag)
        if not 2 <= len(by_tag) <= MAX_LABELS:
            continue
        cases = [total(parts) for parts in by_tag.values()]
        if _own_keys(cases) or _rival_keys(cases) or _keys_follow_tag(cases):
            return tag
        if any(differ(graph, sides) for sides in _by_key(by_tag.values()).values()):
            return tag
    return None


def join_members(graph: Graph, group: Group) -> None:
    """Give each key one type, except where the cases of a tagged union disagree about it."""
    if len(group.cases) < 2:
        return
    parts = [list(group.cases.values())] if group.tag is None else group.by_tag(group.tag).values()
    cases = [total(part) for part in parts]
    for key, sides in _by_key(parts).items():
        for nodes in sides:
            graph.join(nodes)
        nodes = [side[0] for side in sides]
        if len(sides) < 2 or differ(graph, sides):
            continue
        opened = [graph.open(node) for node in nodes]
        if is_common(key, cases) or any(n.arrays or not n.flags & flags.KINDS for n in opened):
            graph.join(nodes)
            continue
        # Each case keeps its own formats and nulls, and like objects get one class.
        groups = [node.group for node in opened if node.group is not None]
        for other in groups[1:]:
            graph.fold(groups[0], other)


def is_common(key: str, cases: Sequence[Case]) -> bool:
    """Say whether a key goes with no case in particular: all have it, or it comes and goes."""
    always = [case.members[key].present == case.count for case in cases if key in case.members]
    return len(always) == len(cases) or (len(always) > 1 and not any(always))


def _by_key(sides: Iterable[list[Case]]) -> dict[str, list[list[Node]]]:
    """For each key in sorted order, list the nodes under it on each side that has it."""
    found: dict[str, dict[int, list[Node]]] = {}
    for number, side in enumerate(sides):
        for case in side:
            for key, member in case.members.items():
                found.setdefault(key, {}).setdefault(number, []).append(member.node)
    return {key: list(found[key].values()) for key in sorted(found)}


def _own_keys(cases: list[Case]) -> bool:
    """Say whether most cases always have a key that no other has."""
    holders = Counter(key for case in cases for key in case.members)
    owners = sum(any(holders[key] == 1 for key in case.required()) for case in cases)
    return owners >= 2 and owners * 2 >= len(cases)


def _rival_keys(cases: list[Case]) -> bool:
    """Say whether cases fall into sorts, each of which always has a key that each other lacks.

    Keys that merely come and go would leave one sort with only some of another's.
    """
    sorts: dict[frozenset[str], set[str]] = {}
    for case in cases:
        sorts.setdefault(frozenset(case.required()), set()).update(case.members)
    pairs = permutations(sorts, 2)
    return len(sorts) > 1 and not any(keys <= sorts[other] for keys, other in pairs)


def _keys_follow_tag(cases: list[Case]) -> bool:
    """Say whether the tag predicts that some key is present, better than chance would."""
    whole = total(cases)
    for key, member in whole.members.items():
        if member.present == whole.count:
            continue
        counts = [(case.members[key].present, case.count) for case in cases if key in case.members]
        if len(counts) == len(cases) or sum(n for present, n in counts if present == n) < 2:
            continue
        gain = _entropy(member.present, whole.count) - sum(_entropy(*pair) for pair in counts)
        # Akaike's criterion: each further case must earn its keep.
        if gain >= len(cases) + 0.5:
            return True
    return False


def _entropy(present: int, count: int) -> float:
    return -sum(part * log(part / count) for part in (present, count - present) if part)


def is_tuple(graph: Graph, node: Node) -> bool:
    """Say whether arrays of one length have a kind of value for each position."""
    if node.length < 2 or (node.arrays == 1 and node.length > 2):
        return False
    kinds = {flags.json_kinds(graph.open(element).flags) for element in node.elements}
    if node.arrays == 1 and not kinds <= {flags.ARRAY, flags.OBJECT}:
        # Seen once, [1, "a"] may as well be a list of either. [header, rows] is hardly that.
        return False
    return differ(graph, [[element] for element in node.elements], by_keys=False)


def differ(
    graph: Graph, sides: Sequence[Sequence[Node]], reach: int = _REACH, *, by_keys: bool = True
) -> bool:
    """Say whether the values on each side are of shapes that nobody would call one type."""
    if reach <= 0 or len(sides) < 2 or len({node.find() for side in sides for node in side}) < 2:
        return False
    opened = [[graph.open(node) for node in side] for side in sides]
    common = flags.KINDS
    for side in opened:
        kinds = 0
        for node in side:
            kinds |= flags.json_kinds(node.flags)
        common &= kinds or flags.KINDS
    if not common:
        return True
    elements = [[element for node in side for element in node.elements] for side in opened]
    if differ(graph, [side for side in elements if side], reach - 1, by_keys=by_keys):
        return True
    groups = [[node.group.find() for node in side if node.group] for side in opened]
    return by_keys and _objects_differ(graph, [side for side in groups if side], reach)


def _objects_differ(graph: Graph, sides: list[list[Group]], reach: int) -> bool:
    groups = dict.fromkeys(chain(*sides))
    if len(sides) < 2 or len(groups) < 2:
        return False
    records = [group for group in groups if group.values is None and not is_mapping(graph, group)]
    if len(records) < len(groups):
        # A few names may be a small mapping like the others. Beside ids or dates they are fields.
        by_data = any(group.keyed_by_data() for group in groups.keys() - records)
        return by_data and any(group.whole().required() for group in records)
    parts = [[case for group in set(side) for case in group.cases.values()] for side in sides]
    together = Group()
    together.cases = {label: case for group in groups for label, case in group.cases.items()}
    if any(len(together.by_tag(tag)) > 1 for tag in together.tags()):
        # They have a tag of their own, and make a union where they are.
        return False
    cases = [case for case in map(total, parts) if case.members]
    if len(cases) < 2:
        return False
    # Against the most seen, ties going to the first side. Sides come in the order of their tags.
    usual = max(cases, key=lambda case: case.count)
    for case in cases:
        apart = len(case.required() - usual.members.keys())
        apart += len(usual.required() - case.members.keys())
        if apart * 3 >= len(case.members.keys() | usual.members.keys()):
            return True
    return any(differ(graph, nodes, reach - 3) for nodes in _by_key(parts).values())


# The way from an object down to another: keys, with None for every element or mapped value.
Route = tuple[str | None, ...]

# With this many keys in common, a level is the same type even though it goes no deeper.
_TELLING_KEYS = 10


def repeats(graph: Graph, outer: Group, route: Route, inner: Group) -> bool:
    """Say whether `inner`, found by `route` from `outer`, is `outer` again."""
    above, below = outer.whole(), inner.whole()
    link = route[0]
    shared = above.members.keys() & below.members.keys()
    if not shared or _only_an_envelope(graph, outer, route, inner):
        return False
    goes_on = link in shared or not outer.links.isdisjoint(shared)
    tag = next((tag for tag in outer.tags() if tag in inner.tags()), None)
    if tag is not None:
        mine, theirs = outer.by_tag(tag), inner.by_tag(tag)
        if both := mine.keys() & theirs.keys():
            pairs = [(total(mine[value]), total(theirs[value])) for value in sorted(both)]
            return all(_alike(*pair, link) for pair in pairs) and (
                goes_on or any(len(case.members) > 1 for case, _ in pairs)
            )
        # Cases of one union need have nothing in common but the tag and the way down.
        return goes_on and _leads_on(graph, inner, route, {tag})
    if not _alike(above, below, link):
        return False
    if goes_on:
        if not _leads_on(graph, inner, route, shared):
            return False
    elif not _same_without_link(outer, above, below, link):
        return False
    sides = ([outer.nodes(key), inner.nodes(key)] for key in sorted(shared - {link}))
    clashes = sum(differ(graph, pair, 1, by_keys=False) for pair in sides)
    return clashes * 5 < len(shared)


def _same_without_link(outer: Group, above: Case, below: Case, link: str | None) -> bool:
    shared = len(above.members.keys() & below.members.keys())
    if shared >= _TELLING_KEYS and _apart(above, below, link) * 8 <= shared:
        return True
    # A type that holds itself and requires nothing, as a JSON Schema does, has leaves of any keys.
    return bool(outer.links) and not above.required() and 2 <= shared == len(below.members)


def _apart(above: Case, below: Case, link: str | None) -> int:
    """Count the keys that one level always has, and the other never."""
    keys = (above.required() - below.members.keys()) | (below.required() - above.members.keys())
    return len(keys - {link})


def _alike(above: Case, below: Case, link: str | None) -> bool:
    shared = len(above.members.keys() & below.members.keys())
    fewer = min(len(above.members), len(below.members))
    return shared * 2 >= fewer and _apart(above, below, link) * 2 <= shared


def _only_an_envelope(graph: Graph, outer: Group, route: Route, inner: Group) -> bool:
    """Say whether the two wrap different things, as a page of charges and a page of refunds do."""
    keyed = [depth for depth, step in enumerate(route) if depth and step is not None]
    for depth in keyed:
        above, below = (_objects(_follow(graph, start, route[:depth])) for start in (outer, inner))
        if below.members and route[depth] not in below.members:
            shared = above.members.keys() & below.members.keys()
            return _apart(above, below, route[depth]) * 8 > len(shared) or not shared
    return False


def _leads_on(graph: Graph, inner: Group, route: Route, keys: set[str]) -> bool:
    """Say whether the route, taken again, ends at more of the same or at nothing."""
    nodes: list[Node] = []
    for depth in range(1, len(route) + 1):
        nodes = _follow(graph, inner, route[:depth])
        containers = any(node.flags & (flags.ARRAY | flags.OBJECT) for node in nodes)
        if not containers and any(node.flags & flags.KINDS for node in nodes):
            return False
    # A mapping has no members to compare, but it is not nothing.
    if any(group.values is not None or group.keyed_by_data() for group in _groups(nodes)):
        return False
    ends = _objects(nodes).members
    return not ends or not keys.isdisjoint(ends)


def _follow(graph: Graph, start: Group, route: Route) -> list[Node]:
    groups = [start]
    nodes: list[Node] = []
    for step in route:
        if step is None:
            found = [element for node in nodes for element in node.elements]
            for group in groups:
                found += [m.node for case in group.cases.values() for m in case.members.values()]
                found += [] if group.values is None else [group.values]
        else:
            found = [node for group in groups for node in group.nodes(step)]
        nodes = list({graph.open(node) for node in found})
        groups = list(_groups(nodes))
    return nodes


def _groups(nodes: list[Node]) -> set[Group]:
    return {node.group.find() for node in nodes if node.group is not None}


def _objects(nodes: list[Node]) -> Case:
    return total(case for group in _groups(nodes) for case in group.cases.values())
