"""From evidence to a schema."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from jsonvalue.path import quote
from jsonvalue.schema.drafts import MAX_NESTING, Draft, Drafts, Fields, Site, root_class_name
from jsonvalue.schema.hints import Hint, joined
from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.evidence import Evidence
from jsonvalue.schema.infer.flags import BOOL, NUMBER, STRING, Claims
from jsonvalue.schema.infer.graph import Case, Graph, Group, Node, total
from jsonvalue.schema.infer.heuristics import is_common
from jsonvalue.schema.infer.stats import VARIED
from jsonvalue.schema.infer.structure import hint_at, settle_shapes
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    MapOf,
    Nullable,
    Ref,
    Scalar,
    ScalarKind,
    Schema,
    TupleOf,
    Type,
    UnionOf,
)
from jsonvalue.schema.scalars import CLOCK_KINDS, EPOCHS, NUMBER_KINDS, SCALARS, kind_of_format
from jsonvalue.value.tree import Tree

Optional = Literal["inferred", "all"]


@dataclass
class RecordUsage:
    """How many objects a record was seen in, how many had each key, and a value under it."""

    count: int
    present: dict[str, int]
    examples: dict[str, Tree]


@dataclass(frozen=True)
class Inferred:
    schema: Schema
    usage: dict[str, RecordUsage]


def infer_schema(
    evidence: Evidence,
    *,
    root_name: str | None = None,
    infer_formats: bool = True,
    optional: Optional = "inferred",
    numbers: str = "float",
    root_array: bool = False,
) -> Schema:
    """Return the types that the evidence shows, or with `root_array`, those of an array of it."""
    return infer(
        evidence.as_array() if root_array else evidence,
        root_name=root_name,
        infer_formats=infer_formats,
        optional=optional,
        numbers=numbers,
    ).schema


def infer(
    evidence: Evidence,
    *,
    root_name: str | None = None,
    infer_formats: bool = True,
    optional: Optional = "inferred",
    numbers: str = "float",
) -> Inferred:
    """Return the schema, with what the samples held for each of its records."""
    check_options(root_name, optional)
    graph = Graph(*evidence.reading())
    settle_shapes(graph, evidence.hints)
    if numbers == "float" and not any("decimal" in hint.words for hint in evidence.hints):
        numbers = "as read"
    builder = _Builder(graph, infer_formats, optional == "all", numbers)
    return builder.build(root_name and root_class_name(root_name))


def check_options(root_name: str | None, optional: str) -> None:
    if optional not in ("inferred", "all"):
        raise ValueError(f"optional must be 'inferred' or 'all', not {optional!r}")
    if root_name is not None:
        root_class_name(root_name)


class _Builder:
    """Reads types off a settled graph, record by record, outermost first."""

    def __init__(
        self, graph: Graph, infer_formats: bool, all_optional: bool, fractions: str
    ) -> None:
        self._graph = graph
        self._infer_formats, self._all_optional = infer_formats, all_optional
        self._fractions = fractions
        self._drafts = Drafts()
        self._by_group: dict[Group, Draft] = {}
        self._pending: deque[tuple[Group, Draft]] = deque()
        self._seen: dict[str, Case] = {}

    def build(self, root_name: str | None) -> Inferred:
        root = self._type(self._graph.root, Site())
        if self._pending:
            first = self._pending[0][1]
            first.wish, first.fixed = root_name or first.wish, True
        while self._pending:
            self._fill(*self._pending.popleft())
        schema, names = self._drafts.finish(root, self._drafts.share())
        usage: dict[str, RecordUsage] = {}
        for id_, case in self._seen.items():
            used = usage.setdefault(names[id_], RecordUsage(0, {}, {}))
            used.count += case.count
            for key, member in case.members.items():
                used.present[key] = used.present.get(key, 0) + member.present
                if used.examples.get(key) is None:
                    used.examples[key] = _example(member.node)
        return Inferred(schema, usage)

    def _type(self, node: Node, site: Site) -> Type:
        node = node.find()
        hint = hint_at(node) if node.guides else None
        words = hint.words if hint else frozenset()
        seen = node.flags
        if not site.has_room(node) or "json" in words:
            return Nullable(AnyType()) if seen & flags.NULL or "optional" in words else AnyType()
        scalars = guess_scalars(seen, infer_formats=self._infer_formats, fractions=self._fractions)
        if hint:
            scalars |= hinted_scalars(hint, seen, self._graph.intake.claims)
        members: list[Type] = [scalars[kind] for kind in sorted(scalars)]
        inside = site.inside(node)
        if node.length == VARIED:
            members.append(ArrayOf(self._type(node.elements[0], inside)))
        elif node.arrays:
            members.append(self._tuple(node.elements, inside))
        elif "array" in words:
            members.append(ArrayOf(AnyType()))
        group = node.group and node.group.find()
        if group is not None and group.values is not None:
            members.append(MapOf(self._type(group.values, inside)))
        elif group is not None and _is_record(group):
            members.append(Ref(self._draft(group, site).id))
        elif group is not None or words & {"map", "record"}:
            members.append(MapOf(AnyType()))
        type_ = UnionOf(tuple(members)) if len(members) > 1 else (*members, AnyType())[0]
        return Nullable(type_) if seen & flags.NULL or "optional" in words else type_

    def _tuple(self, positions: list[Node], site: Site) -> TupleOf:
        sites = [site] * len(positions)
        if len(positions) == 2 and positions[1].find().arrays:
            sites[0] = replace(site, key=f"{site.key or ''} header")
        return TupleOf(tuple(map(self._type, positions, sites)))

    def _draft(self, group: Group, site: Site) -> Draft:
        if group not in self._by_group:
            self._by_group[group] = draft = self._drafts.new(site.wish(), site.owner)
            self._pending.append((group, draft))
        return self._by_group[group]

    def _fill(self, group: Group, draft: Draft) -> None:
        whole = self._seen[draft.id] = group.whole()
        if group.tag is None:
            draft.fields = self._fields(whole, whole.members.keys(), draft)
            return
        draft.tag = group.tag
        cases = {value: total(parts) for value, parts in group.by_tag(group.tag).items()}
        shared = [
            key
            for key in whole.members
            if len(group.nodes(key)) == 1 and is_common(key, list(cases.values()))
        ]
        draft.fields = self._fields(whole, shared, draft)
        draft.fields[group.tag] = Scalar("str"), False
        for value, case in cases.items():
            own = self._drafts.new_case(draft, value)
            self._seen[own.id] = case
            own.fields = draft.fields | self._fields(case, case.members.keys() - shared, own)

    def _fields(self, case: Case, keys: Collection[str], draft: Draft) -> Fields:
        fields = {key: self._field(case, key, draft) for key in sorted(keys)}
        return {key: fields[key] for key in sorted(keys, key=lambda key: case.members[key].first)}

    def _field(self, case: Case, key: str, draft: Draft) -> tuple[Type, bool]:
        member = case.members[key]
        node = member.node.find()
        type_ = self._type(node, Site(key, draft))
        hint = hint_at(node) if node.guides else None
        if self._all_optional or (hint and "optional" in hint.words):
            return type_ if isinstance(type_, Nullable) else Nullable(type_), True
        return type_, member.present < case.count


def _is_record(group: Group) -> bool:
    """Objects that were only ever empty are a mapping, as `metadata` so often is."""
    hint = joined(group.hints)
    return any(case.members for case in group.cases.values()) or bool(
        hint and "record" in hint.words
    )


def _example(node: Node) -> Tree:
    """Return a scalar that was seen at a node, or in the collections there."""
    for _ in range(MAX_NESTING):
        node = node.find()
        values = node.group.find().values if node.group else None
        inner = node.elements[0] if node.elements else values
        if node.example is not None or inner is None:
            break
        node = inner
    return node.example


_NOT_OF_FORMAT: dict[ScalarKind, int] = {
    "datetime": flags.NOT_DATETIME,
    "date": flags.NOT_DATE,
    "time": flags.NOT_TIME,
    "uuid": flags.NOT_UUID,
}


def guess_scalars(seen: int, *, infer_formats: bool, fractions: str) -> dict[int, Scalar]:
    """Return a type for each kind of scalar that was seen.

    `fractions` is "decimal" when all are to be exact, and "float" when they were read exactly only
    for the sake of a hint elsewhere. It is "as read" when a Decimal in the sample is meant as one.
    """
    found = {}
    if seen & BOOL:
        found[BOOL] = Scalar("bool")
    if seen & NUMBER:
        found[NUMBER] = Scalar(_number_kind(seen, fractions))
    if seen & STRING:
        kinds = [kind for kind, bit in _NOT_OF_FORMAT.items() if infer_formats and not seen & bit]
        found[STRING] = _formatted(kinds[0], seen) if kinds else Scalar("str")
    return found


def _number_kind(seen: int, fractions: str) -> ScalarKind:
    if not seen & (flags.FLOAT | flags.DECIMAL):
        return "int"
    exact = fractions == "decimal" or (fractions == "as read" and seen & flags.DECIMAL)
    # A float would round the integer, or could not hold the number at all.
    return "decimal" if exact or seen & (flags.PAST_2_53 | flags.PAST_FLOAT) else "float"


def _formatted(kind: ScalarKind, seen: int) -> Scalar:
    if kind not in CLOCK_KINDS:
        return Scalar(kind)
    return Scalar(kind, "z" if seen & flags.ZULU else None, naive=bool(seen & flags.NAIVE))


def hinted_scalars(hint: Hint, seen: int, claims: Claims) -> dict[int, Scalar]:
    """Return the hinted type for each kind of scalar. A hint that a value refutes is an error."""
    words = {word for word in (*SCALARS, *EPOCHS) if word in hint.words}
    number = next((word for word in NUMBER_KINDS if word in words), None)
    texts: list[ScalarKind] = ["str", *_NOT_OF_FORMAT]
    text = next((word for word in texts if word in words), None)
    found: dict[int, Scalar] = {}
    if "bool" in words:
        found[BOOL] = Scalar("bool")
    for epoch in words.intersection(EPOCHS):
        if claims.refuted(epoch, NUMBER, seen):
            raise hint.misfit(f"some number is not a time in whole microseconds as {epoch}")
        found[NUMBER] = Scalar("datetime", epoch)
        if text == "datetime" and not seen & STRING:
            text = None
    if hint.date_format:
        if claims.refuted(hint.date_format, STRING, seen):
            raise hint.misfit(f"some string is not of the form {quote(hint.date_format)}")
        kind = text or kind_of_format(hint.date_format)
        _check_holds(hint, kind, hint.date_format)
        found[STRING] = Scalar(kind, hint.date_format)
    elif text:
        found[STRING] = _hinted_text(hint, text, seen, claims)
    if number:
        found |= _hinted_number(hint, number, seen, claims, STRING not in found)
    # `str` beside other kinds makes a union. Any other type that meets no value is a mistake.
    if found and seen & flags.KINDS and not seen & sum(found) and "str" not in words:
        advice = 'for numbers, use "epoch_s" or "epoch_ms"' if text and seen & NUMBER else None
        if seen & flags.ARRAY:
            advice = hint.for_elements
        raise hint.misfit(f"the sample has {flags.name_kinds(seen)}", advice)
    return found


def _hinted_text(hint: Hint, kind: ScalarKind, seen: int, claims: Claims) -> Scalar:
    if claims.refuted(kind, STRING, seen) if kind == "time" else seen & _NOT_OF_FORMAT.get(kind, 0):
        advice = None if kind == "uuid" else 'give its format, such as "%d/%m/%Y"'
        raise hint.misfit(f"some string is not a {kind} that Python holds exactly", advice)
    return _formatted(kind, 0 if seen & _NOT_OF_FORMAT.get(kind, 0) else seen)


def _hinted_number(
    hint: Hint, kind: ScalarKind, seen: int, claims: Claims, takes_strings: bool
) -> dict[int, Scalar]:
    found = {}
    if claims.refuted(kind, NUMBER, seen):
        raise hint.misfit("some number is not whole", "use float or Decimal")
    if kind == "float" and seen & flags.PAST_FLOAT:
        raise hint.misfit("some number is out of a float's range", "use Decimal")
    if takes_strings and seen & STRING:
        if claims.refuted(kind, STRING, seen):
            name = "an int" if kind == "int" else f"a {kind}"
            raise hint.misfit(f"some string does not spell {name}")
        found[STRING] = Scalar(kind, "quoted")
    if seen & NUMBER or not found:
        found[NUMBER] = Scalar(kind)
    return found


def _check_holds(hint: Hint, kind: ScalarKind, date_format: str) -> None:
    if kind not in ("datetime", kind_of_format(date_format)):
        raise hint.misfit(f"a {kind} cannot hold all of {quote(date_format)}", "use datetime")
