"""Finds the objects at different places that are plainly one thing, and joins them.

A wrong join costs more than a missed one, since it makes fields optional or gives them the wrong
class. So objects must have nearly the same keys, and nothing inside them may disagree.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property

from jsonvalue.errors import JsonError
from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.graph import ObjectGroup, TypeGraph, TypeNode
from jsonvalue.schema.infer.hint_checks import HintChecks
from jsonvalue.schema.infer.hinted import check_embedded, hinted_scalars
from jsonvalue.schema.infer.places import Places, constant_name
from jsonvalue.schema.infer.structure import hint_at

# How many keys must be shared: with a name in common, without one, and to outweigh any doubt.
_FEW_KEYS, _SEVERAL_KEYS, _MANY_KEYS = 2, 5, 10
_MAX_DEPTH = 6


class _Candidate:
    """A class as it is now, with the names that it goes by."""

    def __init__(self, group: ObjectGroup, keys: Counter[str] | None = None) -> None:
        self.group, self.place_names = group, keys or Counter()
        summary = group.summary()
        self.keys, self.required = summary.members.keys(), summary.required()

    @cached_property
    def names(self) -> set[str]:
        own = self.group.given_name(), constant_name(self.group, self.place_names)
        return {*self.place_names, *filter(None, own)}

    def differences(self, other: _Candidate) -> int:
        """Count the keys that one always has and the other never has."""
        return len(self.required - other.keys) + len(other.required - self.keys)


def pool_alike(graph: TypeGraph, places: Places) -> None:
    """Join each class to the most similar of those before it that is the same thing."""
    checks = graph.collector.hint_checks
    kept: list[_Candidate] = []
    having: dict[str, list[int]] = defaultdict(list)
    # The fullest goes first, so that the abridged forms of a thing are each compared with it.
    for group in sorted(places, key=lambda group: -len(group.summary().members)):
        if group.joined_to is not None or group.values is not None:
            continue
        new = _Candidate(group, places[group])
        shared = Counter(number for key in new.keys for number in having[key])
        for number in sorted(shared, key=lambda number: (-shared[number], number)):
            known = kept[number]
            if shared[number] * 2 >= len(known.keys) and _are_one_thing(known, new, checks):
                graph.join_groups(known.group, group)
                kept[number] = _Candidate(known.group.find(), known.place_names + new.place_names)
                break
        else:
            for key in new.keys:
                having[key].append(len(kept))
            kept.append(new)


def _are_one_thing(one: _Candidate, other: _Candidate, checks: HintChecks) -> bool:
    if one.group.joined_to or one.group.values:
        return False
    shared, differences = len(one.keys & other.keys), one.differences(other)
    if one.names.isdisjoint(other.names):
        is_alike = shared >= _SEVERAL_KEYS and differences * 4 <= shared
    else:
        is_alike = shared >= _FEW_KEYS and differences * 2 <= shared
    if not is_alike:
        return False
    # Two pages look alike if one is empty, whatever they list. Only their key tells.
    may_assume = shared >= _MANY_KEYS or not one.place_names.keys().isdisjoint(other.place_names)
    return _Comparison(checks, may_assume).objects_agree(one, other, _MAX_DEPTH)


class _Comparison:
    """Says whether joining two classes would leave each type inside them as exact as it is.

    With `may_assume`, a collection of which nothing is known can take the other side's type.
    """

    def __init__(self, checks: HintChecks, may_assume: bool) -> None:
        self._checks, self._may_assume = checks, may_assume
        self._begun: set[tuple[ObjectGroup, ObjectGroup]] = set()

    def objects_agree(self, one: _Candidate, other: _Candidate, depth: int) -> bool:
        if len({one.group.given_name(), other.group.given_name()} - {None}) > 1:
            return False
        return _tags_agree(one, other) and all(
            self._values_agree(one.group.nodes(key)[0], other.group.nodes(key)[0], depth - 1)
            for key in sorted(one.keys & other.keys)
            if len(one.group.nodes(key)) == len(other.group.nodes(key)) == 1 or not one.group.tag
        )

    def _values_agree(self, one: TypeNode, other: TypeNode, depth: int) -> bool:
        one, other = one.find(), other.find()
        if one is other or not depth:
            return True
        if not _hints_agree(one, other, self._checks):
            return False
        kinds, other_kinds = flags.json_kinds(one.flags), flags.json_kinds(other.flags)
        if not kinds or not other_kinds:
            return self._may_assume or not (kinds | other_kinds) & (flags.ARRAY | flags.OBJECT)
        if kinds | other_kinds not in (kinds, other_kinds):
            return False
        return self._arrays_agree(one, other, depth) and self._groups_agree(one, other, depth)

    def _arrays_agree(self, one: TypeNode, other: TypeNode, depth: int) -> bool:
        if not one.arrays or not other.arrays:
            return True
        if not all(any(e.find().flags for e in node.elements) for node in (one, other)):
            return self._may_assume
        return one.length == other.length and all(
            self._values_agree(*pair, depth - 1)
            for pair in zip(one.elements, other.elements, strict=True)
        )

    def _groups_agree(self, node: TypeNode, other_node: TypeNode, depth: int) -> bool:
        if node.group is None or other_node.group is None:
            return True
        groups = node.group.find(), other_node.group.find()
        if groups[0] is groups[1] or groups in self._begun:
            return True
        self._begun.add(groups)
        if groups[0].values and groups[1].values:
            return self._values_agree(groups[0].values, groups[1].values, depth - 1)
        one, other = map(_Candidate, groups)
        if groups[0].values or groups[1].values:
            return not one.keys and not other.keys
        if not one.keys or not other.keys:
            # An empty object is most likely a mapping, and would make every field optional.
            return one.keys == other.keys or not (one.required or other.required)
        is_abridged = one.keys <= other.keys or other.keys <= one.keys
        if one.differences(other) > len(one.keys & other.keys) and not (
            is_abridged and self._may_assume
        ):
            return False
        return self.objects_agree(one, other, depth)


def _hints_agree(one: TypeNode, other: TypeNode, checks: HintChecks) -> bool:
    """Say whether two nodes have the same hints, or one's hints fit the values of both."""
    hints = [hint for hint in map(hint_at, (one, other)) if hint]
    if len({frozenset(hint.texts) - {"optional"} for hint in hints} - {frozenset()}) > 1:
        return False
    try:
        for hint in hints:
            seen = checks.seen_under(hint.words, one.flags | other.flags)
            if "embedded" in hint.words:
                check_embedded(hint, seen)
            else:
                hinted_scalars(hint, seen, checks)
    except JsonError:
        return False
    return True


def _tags_agree(one: _Candidate, other: _Candidate) -> bool:
    """Say whether a join keeps each union, and joins no objects that call themselves different."""
    tags = set(one.group.tags()) & set(other.group.tags())
    unions = {one.group.tag, other.group.tag} - {None}
    if len(unions) > 1 or unions - tags - (set(one.group.tags(int)) & set(other.group.tags(int))):
        return False
    if all(one.group.by_tag(tag).keys() & other.group.by_tag(tag).keys() for tag in tags):
        return True
    # A user and a bot are one class if they have just the same fields.
    return not one.differences(other) and len(one.keys & other.keys) >= _MANY_KEYS


def pool_root_members(graph: TypeGraph, roots: Iterable[TypeNode]) -> None:
    """Set the `optional_keys` of each root's class.

    An API often puts the same objects around each of its payloads, such as `sender` and
    `organization`. If one of those comes and goes in several roots, it does in the others too.
    """
    found = dict.fromkeys(node.find().objects() for node in roots)
    groups = [group for group in found if group and group.values is None]
    holders: dict[tuple[str, ObjectGroup], list[ObjectGroup]] = {}
    for group in groups:
        for key in group.summary().members:
            classes = {node.objects() for node in group.nodes(key)}
            if len(classes) == 1 and (held := classes.pop()):
                holders.setdefault((key, held), []).append(group)
    for (key, _), having in holders.items():
        varying = [group for group in having if _comes_and_goes(group, key)]
        if len(varying) < 2 or len(having) * 2 <= len(groups):
            continue
        for group in having:
            group.optional_keys |= {key}
            graph.join(group.nodes(key))


def _comes_and_goes(group: ObjectGroup, key: str) -> bool:
    """Say whether some objects lack a key, where no tag explains it."""
    cases = group.cases(group.tag).values() if group.tag else [group.summary()]
    return any(key in case.members and key not in case.required() for case in cases)
