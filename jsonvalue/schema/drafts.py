"""Drafts of records, and how they are merged, named and assembled into a `Schema`.

Both inference and the JSON Schema importer build their schemas this way.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field

from jsonvalue.path import quote
from jsonvalue.schema import naming
from jsonvalue.schema.common_members import with_common_members
from jsonvalue.schema.model import (
    Field,
    Record,
    Schema,
    Tag,
    Type,
)
from jsonvalue.schema.queries import refs_in, with_refs

# Arrays, tuples and mappings nest this deep in one field. What lies deeper is any JSON, since
# Python can neither compare nor parse a type that is nested hundreds of levels.
MAX_NESTING = 24

_MAX_PREFIX_LENGTH = 32
_MAX_PREFIX_DISTANCE = 6


# Each key's type, and whether it may be absent.
DraftFields = dict[str, tuple[Type, bool]]


@dataclass(eq=False)
class RecordDraft:
    """A record that has no name yet. Until it has, a `Ref` to it holds its `id`.

    If its `preferred_name` is taken, an ancestor's name is put before it. `name_is_given` says that
    the name came from the user or from a JSON Schema, and so wins any conflict. Next, the one
    with the most `uses` wins. One with an `identity` is merged only with those that share it.
    """

    id: str
    preferred_name: str
    parent: RecordDraft | None
    name_is_given: bool = False
    fields: DraftFields = field(default_factory=dict)
    tag: str | None = None
    cases: dict[Tag, RecordDraft] = field(default_factory=dict)
    base: RecordDraft | None = None
    depth: int = 0
    uses: int = 0
    identity: str | None = None
    untyped_keys: set[str] = field(default_factory=set)
    in_doubt: bool = False
    any_tag_key: str | None = None


@dataclass(frozen=True)
class TypeContext:
    """Where a type is used: under `key` of `owner`, inside the `enclosing` collections."""

    key: str | None = None
    owner: RecordDraft | None = None
    enclosing: tuple[Hashable, ...] = ()

    def inside(self, collection: Hashable) -> TypeContext:
        return TypeContext(self.key, self.owner, (*self.enclosing, collection))

    def can_nest(self, collection: Hashable) -> bool:
        """Say whether a collection may nest here. Only a record can contain itself."""
        return len(self.enclosing) < MAX_NESTING and collection not in self.enclosing

    def preferred_name(self) -> str:
        """Return the name for a record that is used here."""
        if self.key is None:
            return "Item" if self.enclosing else "Root"
        return (
            naming.pascal_case(naming.singular(self.key) if self.enclosing else self.key) or "Field"
        )


class SchemaBuilder:
    """Collects drafts. Add parents before children, in the same order for any order of keys."""

    def __init__(self) -> None:
        self.by_id: dict[str, RecordDraft] = {}

    def new(
        self, preferred_name: str, parent: RecordDraft | None, *, name_is_given: bool = False
    ) -> RecordDraft:
        draft = RecordDraft(str(len(self.by_id)), preferred_name, parent, name_is_given)
        draft.depth = parent.depth + 1 if parent else 0
        self.by_id[draft.id] = draft
        return draft

    def new_case(self, base: RecordDraft, value: Tag, preferred_name: str = "") -> RecordDraft:
        # A number says little by itself, so its key goes before it: "op": 1 gives Op1.
        words = value if isinstance(value, str) else f"{base.tag} {value}".replace(" -", " minus ")
        case = base.cases[value] = self.new(preferred_name or naming.pascal_case(words), base)
        case.base = base
        return case

    def find_duplicates(self) -> dict[str, RecordDraft]:
        """Map each id to the first draft with the same structure, renamed to suit them all."""
        drafts = list(self.by_id.values())
        signatures = {draft.id: _signature(draft) for draft in drafts}
        numbers: dict[object, int] = {}
        partition = {
            id_: numbers.setdefault(own, len(numbers)) for id_, (own, _) in signatures.items()
        }
        # Partition refinement: split equal signatures until their `Ref`s agree too.
        count = 0
        while len(numbers) > count:
            count, numbers = len(numbers), {}
            partition = {
                id_: numbers.setdefault((partition[id_], *map(partition.get, refs)), len(numbers))
                for id_, (_, refs) in signatures.items()
            }
        duplicates: dict[int, list[RecordDraft]] = {}
        for draft in drafts:
            duplicates.setdefault(partition[draft.id], []).append(draft)
        for first, *others in duplicates.values():
            if others and not first.name_is_given and first.base is None:
                first.preferred_name = _common_name([first, *others])
                first.uses += sum(other.uses for other in others)
        return {draft.id: duplicates[partition[draft.id]][0] for draft in drafts}

    def finish(
        self,
        root: Type,
        canonical: dict[str, RecordDraft] | None = None,
        reserved: Collection[str] = (),
    ) -> tuple[Schema, dict[str, str]]:
        """Return the schema, and each draft's final name by id. `canonical` merges duplicates.

        A name in `reserved` goes only to a record that was given it.
        """
        canonical = canonical or self.by_id
        own = _class_names(
            [draft for draft in self.by_id.values() if canonical[draft.id] is draft],
            canonical,
            reserved,
        )
        names = {id_: own[draft.id] for id_, draft in canonical.items()}
        heads = {id_: canonical[(one.base or one).id] for id_, one in canonical.items()}
        order = list(dict.fromkeys(heads[id_] for id_ in refs_in(root)))
        listed = set(order)
        records = []
        for draft in order:
            family = [draft, *dict.fromkeys(canonical[case.id] for case in draft.cases.values())]
            attributes = naming.field_names({key for member in family for key in member.fields})
            records += [_record(member, attributes, names) for member in family]
            types = (type_ for member in family for type_, _ in member.fields.values())
            for id_ in (id_ for type_ in types for id_ in refs_in(type_)):
                if heads[id_] not in listed:
                    listed.add(heads[id_])
                    order.append(heads[id_])
        schema = Schema(with_refs(root, names.__getitem__), tuple(records))
        return with_common_members(schema, reserved), names


def root_class_name(root_name: str, argument: str = "root_name") -> str:
    """Return the class name for the user's `root_name`: "line item" gives LineItem."""
    if not isinstance(root_name, str):
        raise TypeError(f"{argument} must be a string, not {root_name!r}")
    name = root_name if naming.is_class_name(root_name) else naming.pascal_case(root_name)
    if not naming.is_class_name(name) or root_name in naming.RESERVED:
        raise ValueError(
            f"{argument} {quote(root_name)} cannot name a class: it must start with a letter that "
            "has a capital, and not be a name that Python or the generated module uses"
        )
    return name


def _signature(draft: RecordDraft) -> tuple[object, list[str]]:
    """Return a draft's structure with its `Ref`s blanked, and their ids in a fixed order."""
    fields = sorted(draft.fields.items())
    refs = [id_ for _, (type_, _) in fields for id_ in refs_in(type_)]
    refs += [case.id for case in draft.cases.values()]
    without_refs = tuple(
        (key, with_refs(type_, lambda _: ""), optional) for key, (type_, optional) in fields
    )
    value = None
    if draft.base is not None:
        refs.append(draft.base.id)
        value = next(value for value, case in draft.base.cases.items() if case is draft)
    untyped = frozenset(draft.untyped_keys)
    return (without_refs, draft.tag, tuple(draft.cases), value, draft.identity, untyped), refs


def _common_name(drafts: list[RecordDraft]) -> str:
    """Name duplicates: BillingAddress and ShippingAddress give Address; those in Sizes, Size."""
    name = naming.common_ending(draft.preferred_name for draft in drafts)
    if naming.is_class_name(name):
        return name
    counts: Counter[str] = Counter()
    for draft in drafts:
        counts[draft.preferred_name] += draft.uses or 1
    preferred_name, votes = counts.most_common(1)[0]
    parent = drafts[0].parent
    if votes == 1 and parent and all(draft.parent is parent for draft in drafts):
        one = naming.pascal_case(naming.singular(parent.preferred_name))
        return one if len(one) < len(parent.preferred_name) else preferred_name
    return preferred_name


def _class_names(
    drafts: list[RecordDraft], canonical: dict[str, RecordDraft], reserved: Collection[str]
) -> dict[str, str]:
    """Give each draft a distinct class name, by id."""
    name_conflicts: dict[str, list[RecordDraft]] = {}
    for draft in sorted(
        drafts, key=lambda draft: (not draft.name_is_given, -draft.uses, draft.depth)
    ):
        name_conflicts.setdefault(draft.preferred_name, []).append(draft)
    # The outermost record wins a name. If two with different parents tie, neither gets it.
    names = {
        first.id: preferred_name
        for preferred_name, (first, *others) in name_conflicts.items()
        if naming.is_class_name(preferred_name)
        and (first.name_is_given or preferred_name not in reserved)
        and (
            first.name_is_given
            or not others
            or first.uses > others[0].uses
            or first.depth < others[0].depth
            or first.parent is others[0].parent
        )
    }
    # A root called Release often holds a release, which is then ReleaseData wherever it is used.
    for name in sorted(name_conflicts.keys() & reserved):
        rivals = [draft for draft in name_conflicts[name] if draft.id not in names and draft.uses]
        if rivals and f"{name}Data" not in {*reserved, *name_conflicts}:
            names[rivals[0].id] = f"{name}Data"
    taken = {*reserved, *names.values()}
    numbering = naming.NameNumberer(taken)
    prefixes = {
        draft.id: prefix
        for group in name_conflicts.values()
        for draft, prefix in _distinguishing_prefixes(group)
    }
    for draft in drafts:
        if draft.id not in names:
            if draft.base is not None:
                name = _case_name(draft.preferred_name, names[draft.base.id])
            else:
                parent = names[canonical[draft.parent.id].id] if draft.parent else ""
                name = _qualified(draft.preferred_name, prefixes.get(draft.id, ""))
                needs_parent = name in taken or draft.id not in prefixes
                if needs_parent and len(parent) <= _MAX_PREFIX_LENGTH:
                    name = _qualified(draft.preferred_name, parent)
            names[draft.id] = name = numbering.next_free(name) if name in taken else name
            taken.add(name)
    return names


def _distinguishing_prefixes(
    name_conflicts: list[RecordDraft],
) -> Iterator[tuple[RecordDraft, str]]:
    """For records that want the same name, yield the nearest ancestor's name that differs."""
    ancestors = {draft: draft.parent for draft in name_conflicts}
    unresolved = set(name_conflicts)
    for _ in range(_MAX_PREFIX_DISTANCE):
        name_counts = Counter(
            ancestor.preferred_name for ancestor in ancestors.values() if ancestor
        )
        for draft, ancestor in ancestors.items():
            if draft in unresolved and ancestor and name_counts[ancestor.preferred_name] == 1:
                unresolved.remove(draft)
                if naming.is_class_name(ancestor.preferred_name):
                    yield draft, ancestor.preferred_name
        ancestors = {draft: ancestor.parent for draft, ancestor in ancestors.items() if ancestor}


def _qualified(preferred_name: str, prefix: str) -> str:
    joined = prefix + ("Data" if prefix and prefix.endswith(preferred_name) else preferred_name)
    return _first_valid(joined, preferred_name + "Type", "Type" + preferred_name)


def _case_name(preferred_name: str, base: str) -> str:
    if not preferred_name:
        return _first_valid(base + "Case")
    return _first_valid(preferred_name + base, base + preferred_name)


def _first_valid(*names: str) -> str:
    return next(filter(naming.is_class_name, names), "Item")


def _record(draft: RecordDraft, attributes: dict[str, str], names: dict[str, str]) -> Record:
    fields = tuple(
        Field(
            key,
            attributes[key],
            with_refs(type_, names.__getitem__),
            optional,
            untyped=key in draft.untyped_keys,
            any_tag=key == draft.any_tag_key,
        )
        for key, (type_, optional) in draft.fields.items()
    )
    cases = tuple((value, names[case.id]) for value, case in draft.cases.items())
    base = names[draft.base.id] if draft.base else None
    return Record(names[draft.id], fields, draft.tag, cases, base, in_doubt=draft.in_doubt)
