"""Records before they have names, and the steps that make a schema of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from jsonvalue.path import quote
from jsonvalue.schema import naming
from jsonvalue.schema.model import (
    Field,
    Record,
    Schema,
    Type,
)
from jsonvalue.schema.queries import refs_in, with_refs

# Arrays, tuples and mappings nest this deep in one field. What lies deeper is any JSON, since
# Python can neither compare nor parse a type that is nested hundreds of levels.
MAX_NESTING = 24

_LONGEST_PREFIX = 32
_FARTHEST_MARK = 6


# Each key's type, and whether it may be absent.
Fields = dict[str, tuple[Type, bool]]


@dataclass(eq=False)
class Draft:
    """A record to be. Until it is named, a `Ref` to it holds its `id`.

    `wish` is the name that it would like. If that is taken, the name of its `parent` is added. A
    `fixed` wish was given by someone, and goes before all others.
    """

    id: str
    wish: str
    parent: Draft | None
    fixed: bool = False
    fields: Fields = field(default_factory=dict)
    tag: str | None = None
    cases: dict[str, Draft] = field(default_factory=dict)
    base: Draft | None = None
    depth: int = 0


@dataclass(frozen=True)
class Site:
    """Where a type stands: under `key` of `owner`, inside the collections marked by `around`."""

    key: str | None = None
    owner: Draft | None = None
    around: tuple[Hashable, ...] = ()

    def inside(self, mark: Hashable) -> Site:
        return Site(self.key, self.owner, (*self.around, mark))

    def has_room(self, mark: Hashable) -> bool:
        """Only a record can hold itself, since only a record has a name."""
        return len(self.around) < MAX_NESTING and mark not in self.around

    def wish(self) -> str:
        """Name a record that stands here."""
        if self.key is None:
            return "Item" if self.around else "Root"
        return naming.pascal(naming.singular(self.key) if self.around else self.key) or "Field"


class Drafts:
    """Drafts in the order made: a parent before its children, and never by the order of keys."""

    def __init__(self) -> None:
        self.by_id: dict[str, Draft] = {}

    def new(self, wish: str, parent: Draft | None, *, fixed: bool = False) -> Draft:
        draft = Draft(str(len(self.by_id)), wish, parent, fixed)
        draft.depth = parent.depth + 1 if parent else 0
        self.by_id[draft.id] = draft
        return draft

    def new_case(self, base: Draft, value: str, wish: str = "") -> Draft:
        case = base.cases[value] = self.new(wish or naming.pascal(value), base)
        case.base = base
        return case

    def share(self) -> dict[str, Draft]:
        """Map each id to the first draft of the same shape, which takes a name that suits all."""
        drafts = list(self.by_id.values())
        outlines = {draft.id: _outline(draft) for draft in drafts}
        numbers: dict[object, int] = {}
        kinds = {id_: numbers.setdefault(own, len(numbers)) for id_, (own, _) in outlines.items()}
        # Split drafts that look alike until those that are left also refer to the same kinds.
        count = 0
        while len(numbers) > count:
            count, numbers = len(numbers), {}
            kinds = {
                id_: numbers.setdefault((kinds[id_], *map(kinds.get, refs)), len(numbers))
                for id_, (_, refs) in outlines.items()
            }
        twins: dict[int, list[Draft]] = {}
        for draft in drafts:
            twins.setdefault(kinds[draft.id], []).append(draft)
        for first, *others in twins.values():
            if others and not first.fixed and first.base is None:
                first.wish = _common_wish([first, *others])
        return {draft.id: twins[kinds[draft.id]][0] for draft in drafts}

    def finish(
        self, root: Type, same: dict[str, Draft] | None = None
    ) -> tuple[Schema, dict[str, str]]:
        """Return the schema, and the name that each id ends up with."""
        same = same or self.by_id
        own = _class_names(
            [draft for draft in self.by_id.values() if same[draft.id] is draft], same
        )
        names = {id_: own[draft.id] for id_, draft in same.items()}
        order = list(dict.fromkeys(same[id_] for id_ in refs_in(root)))
        listed = set(order)
        records = []
        for draft in order:
            family = [draft, *(same[case.id] for case in draft.cases.values())]
            attributes = naming.field_names({key for member in family for key in member.fields})
            records += [_record(member, attributes, names) for member in family]
            types = (type_ for member in family for type_, _ in member.fields.values())
            for id_ in (id_ for type_ in types for id_ in refs_in(type_)):
                if same[id_] not in listed:
                    listed.add(same[id_])
                    order.append(same[id_])
        return Schema(with_refs(root, names.__getitem__), tuple(records)), names


def root_class_name(root_name: str) -> str:
    """Check the name that the user gives to the root. Words, as in "line item", are joined."""
    if not isinstance(root_name, str):
        raise TypeError(f"root_name must be a string, not {root_name!r}")
    name = root_name if naming.is_class_name(root_name) else naming.pascal(root_name)
    if not naming.is_class_name(name) or root_name in naming.RESERVED:
        raise ValueError(
            f"root_name {quote(root_name)} cannot name a class: it must start with a letter that "
            "has a capital, and not be a name that Python or the generated module uses"
        )
    return name


def _outline(draft: Draft) -> tuple[object, list[str]]:
    """Return a draft's shape without the drafts that it refers to, and those in a fixed order."""
    fields = sorted(draft.fields.items())
    refs = [id_ for _, (type_, _) in fields for id_ in refs_in(type_)]
    refs += [case.id for case in draft.cases.values()]
    blank = tuple((key, with_refs(type_, lambda _: ""), opt) for key, (type_, opt) in fields)
    value = None
    if draft.base is not None:
        refs.append(draft.base.id)
        value = next(value for value, case in draft.base.cases.items() if case is draft)
    return (blank, draft.tag, tuple(draft.cases), value), refs


def _common_wish(drafts: list[Draft]) -> str:
    """BillingAddress and ShippingAddress are an Address; the Small and Large of Sizes, a Size."""
    backwards = zip(*(reversed(naming.words_of(draft.wish)) for draft in drafts), strict=False)
    ending = ""
    for words in backwards:
        if len(set(words)) > 1:
            break
        ending = f"{words[0]} {ending}"
    name = naming.pascal(ending)
    if naming.is_class_name(name):
        return name
    wish, votes = Counter(draft.wish for draft in drafts).most_common(1)[0]
    parent = drafts[0].parent
    if votes == 1 and parent and all(draft.parent is parent for draft in drafts):
        one = naming.pascal(naming.singular(parent.wish))
        return one if len(one) < len(parent.wish) else wish
    return wish


def _class_names(drafts: list[Draft], same: dict[str, Draft]) -> dict[str, str]:
    rivals: dict[str, list[Draft]] = {}
    for draft in sorted(drafts, key=lambda draft: (not draft.fixed, draft.depth)):
        rivals.setdefault(draft.wish, []).append(draft)
    # A name that several want goes to the outermost, and to none if they are level in two records.
    names = {
        first.id: wish
        for wish, (first, *others) in rivals.items()
        if naming.is_class_name(wish)
        and (
            first.fixed
            or not others
            or first.depth < others[0].depth
            or first.parent is others[0].parent
        )
    }
    taken = set(names.values())
    numbering = naming.Numbering(taken)
    marks = {draft.id: mark for group in rivals.values() for draft, mark in _marks(group)}
    for draft in drafts:
        if draft.id not in names:
            if draft.base is not None:
                name = _case_name(draft.wish, names[draft.base.id])
            else:
                parent = names[same[draft.parent.id].id] if draft.parent else ""
                name = _qualified(draft.wish, marks.get(draft.id, ""))
                if (name in taken or draft.id not in marks) and len(parent) <= _LONGEST_PREFIX:
                    name = _qualified(draft.wish, parent)
            names[draft.id] = name = numbering.free(name) if name in taken else name
            taken.add(name)
    return names


def _marks(rivals: list[Draft]) -> Iterator[tuple[Draft, str]]:
    """Yield each rival with the wish of the nearest record around it that tells it apart."""
    around = {draft: draft.parent for draft in rivals}
    unmarked = set(rivals)
    for _ in range(_FARTHEST_MARK):
        wishes = Counter(outer.wish for outer in around.values() if outer)
        for draft, outer in around.items():
            if draft in unmarked and outer and wishes[outer.wish] == 1:
                unmarked.remove(draft)
                if naming.is_class_name(outer.wish):
                    yield draft, outer.wish
        around = {draft: outer.parent for draft, outer in around.items() if outer}


def _qualified(wish: str, prefix: str) -> str:
    joined = prefix + ("Data" if prefix and prefix.endswith(wish) else wish)
    return _first_valid(joined, wish + "Type", "Type" + wish)


def _case_name(wish: str, base: str) -> str:
    return _first_valid(wish + base, base + wish) if wish else _first_valid(base + "Case")


def _first_valid(*names: str) -> str:
    return next(filter(naming.is_class_name, names), "Item")


def _record(draft: Draft, attributes: dict[str, str], names: dict[str, str]) -> Record:
    fields = tuple(
        Field(key, attributes[key], with_refs(type_, names.__getitem__), optional)
        for key, (type_, optional) in draft.fields.items()
    )
    cases = tuple((value, names[case.id]) for value, case in draft.cases.items())
    base = names[draft.base.id] if draft.base else None
    return Record(names[draft.id], fields, draft.tag, cases, base)
