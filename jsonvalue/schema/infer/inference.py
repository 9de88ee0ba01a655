"""From evidence to a schema: infers the structure, then chooses the type of each node."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from jsonvalue.schema.drafts import (
    MAX_NESTING,
    DraftFields,
    RecordDraft,
    SchemaBuilder,
    TypeContext,
    root_class_name,
)
from jsonvalue.schema.hints import Hint, merge_hints
from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.evidence import Evidence
from jsonvalue.schema.infer.flags import BOOL, NOT_OF_FORMAT, NUMBER, STRING
from jsonvalue.schema.infer.graph import (
    ObjectGroup,
    ObjectSummary,
    TypeGraph,
    TypeNode,
    sum_summaries,
)
from jsonvalue.schema.infer.heuristics import is_shared_key
from jsonvalue.schema.infer.hinted import check_embedded, hinted_scalars, with_null
from jsonvalue.schema.infer.stats import VARIABLE_LENGTH
from jsonvalue.schema.infer.structure import hint_at, infer_structure
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    Embedded,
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
from jsonvalue.value.tree import Tree

OptionalMode = Literal["inferred", "all"]


@dataclass
class RecordUsage:
    """How many objects had a record's type, how many of them had each key, and example values."""

    count: int
    present: dict[str, int]
    examples: dict[str, Tree]


@dataclass(frozen=True)
class InferredSchema:
    schema: Schema
    usage: dict[str, RecordUsage]


def infer_schema(
    evidence: Evidence,
    *,
    root_name: str | None = None,
    infer_formats: bool = True,
    optional: OptionalMode = "inferred",
    numbers: str = "float",
    root_array: bool = False,
) -> Schema:
    """Return the types of the samples or, with `root_array`, of an array of them."""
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
    optional: OptionalMode = "inferred",
    numbers: str = "float",
) -> InferredSchema:
    """Return the schema, with usage figures for each of its records."""
    check_options(root_name, optional)
    graph = TypeGraph(*evidence.uncollected_copy())
    infer_structure(graph, evidence.hints)
    if numbers == "float" and not any("decimal" in hint.words for hint in evidence.hints):
        numbers = "as read"
    builder = _TypeBuilder(graph, infer_formats, optional == "all", numbers)
    return builder.build(root_name and root_class_name(root_name))


def check_options(root_name: str | None, optional: str) -> None:
    if optional not in ("inferred", "all"):
        raise ValueError(f"optional must be 'inferred' or 'all', not {optional!r}")
    if root_name is not None:
        root_class_name(root_name)


class _TypeBuilder:
    """Builds types from a graph whose structure is decided, outermost record first."""

    def __init__(
        self, graph: TypeGraph, infer_formats: bool, all_optional: bool, fraction_mode: str
    ) -> None:
        self._graph = graph
        self._infer_formats, self._all_optional = infer_formats, all_optional
        self._fraction_mode = fraction_mode
        self._drafts = SchemaBuilder()
        self._by_group: dict[ObjectGroup, RecordDraft] = {}
        self._pending: deque[tuple[ObjectGroup, RecordDraft]] = deque()
        self._summaries: dict[str, ObjectSummary] = {}

    def build(self, root_name: str | None) -> InferredSchema:
        root = self._type(self._graph.root, TypeContext())
        if self._pending:
            first = self._pending[0][1]
            first.preferred_name, first.name_is_given = root_name or first.preferred_name, True
        while self._pending:
            self._fill(*self._pending.popleft())
        schema, names = self._drafts.finish(root, self._drafts.find_duplicates())
        usage: dict[str, RecordUsage] = {}
        for id_, summary in self._summaries.items():
            used = usage.setdefault(names[id_], RecordUsage(0, {}, {}))
            used.count += summary.count
            for key, member in summary.members.items():
                used.present[key] = used.present.get(key, 0) + member.present
                if used.examples.get(key) is None:
                    used.examples[key] = _example(member.node)
        return InferredSchema(schema, usage)

    def _type(self, node: TypeNode, context: TypeContext) -> Type:
        node = node.find()
        hint = hint_at(node) if node.hint_cursors else None
        type_ = self._non_null_type(node, hint, context)
        return with_null(hint, Nullable(type_) if node.flags & flags.NULL else type_)

    def _non_null_type(self, node: TypeNode, hint: Hint | None, context: TypeContext) -> Type:
        words = hint.words if hint else frozenset()
        checks = self._graph.collector.hint_checks
        seen = checks.seen_under(words, node.flags) if hint else node.flags
        if not context.can_nest(node) or "json" in words:
            return AnyType()
        if hint and "embedded" in words:
            check_embedded(hint, seen)
            return Embedded(self._type(node.contents or TypeNode(), context))
        scalars = guess_scalars(
            seen, infer_formats=self._infer_formats, fraction_mode=self._fraction_mode
        )
        if hint:
            scalars |= hinted_scalars(hint, seen, checks)
        members: list[Type] = [scalars[kind] for kind in sorted(scalars)]
        inside = context.inside(node)
        if node.length == VARIABLE_LENGTH:
            members.append(ArrayOf(self._type(node.elements[0], inside)))
        elif node.arrays:
            members.append(self._tuple(node.elements, inside))
        elif "array" in words:
            members.append(ArrayOf(AnyType()))
        group = node.group and node.group.find()
        if group is not None and group.values is not None:
            members.append(MapOf(self._type(group.values, inside)))
        elif group is not None and _is_record(group):
            members.append(Ref(self._draft(group, context).id))
        elif group is not None or words & {"map", "record"}:
            members.append(MapOf(AnyType()))
        return UnionOf(tuple(members)) if len(members) > 1 else (*members, AnyType())[0]

    def _tuple(self, positions: list[TypeNode], context: TypeContext) -> TupleOf:
        contexts = [context] * len(positions)
        if len(positions) == 2 and positions[1].find().arrays:
            contexts[0] = replace(context, key=f"{context.key or ''} header")
        return TupleOf(tuple(map(self._type, positions, contexts)))

    def _draft(self, group: ObjectGroup, context: TypeContext) -> RecordDraft:
        if group not in self._by_group:
            self._by_group[group] = draft = self._drafts.new(
                context.preferred_name(), context.owner
            )
            self._pending.append((group, draft))
        return self._by_group[group]

    def _fill(self, group: ObjectGroup, draft: RecordDraft) -> None:
        overall = self._summaries[draft.id] = group.summary()
        if group.tag is None:
            draft.fields = self._fields(overall, overall.members.keys(), draft)
            return
        draft.tag = group.tag
        cases = {value: sum_summaries(parts) for value, parts in group.by_tag(group.tag).items()}
        shared = [
            key
            for key in overall.members
            if len(group.nodes(key)) == 1 and is_shared_key(key, list(cases.values()))
        ]
        draft.fields = self._fields(overall, shared, draft)
        draft.fields[group.tag] = Scalar("str"), False
        for value, summary in cases.items():
            own = self._drafts.new_case(draft, value)
            self._summaries[own.id] = summary
            own.fields = draft.fields | self._fields(summary, summary.members.keys() - shared, own)

    def _fields(
        self, summary: ObjectSummary, keys: Collection[str], draft: RecordDraft
    ) -> DraftFields:
        fields = {key: self._field(summary, key, draft) for key in sorted(keys)}
        return {
            key: fields[key]
            for key in sorted(keys, key=lambda key: summary.members[key].first_seen)
        }

    def _field(self, summary: ObjectSummary, key: str, draft: RecordDraft) -> tuple[Type, bool]:
        member = summary.members[key]
        node = member.node.find()
        type_ = self._type(node, TypeContext(key, draft))
        hint = hint_at(node) if node.hint_cursors else None
        if self._all_optional or (hint and "optional" in hint.words):
            return type_ if isinstance(type_, Nullable) else Nullable(type_), True
        return type_, member.present < summary.count


def _is_record(group: ObjectGroup) -> bool:
    """Say whether objects get a class. Unless hinted, always empty ones are a mapping."""
    hint = merge_hints(group.hints)
    return any(summary.members for summary in group.by_label.values()) or bool(
        hint and "record" in hint.words
    )


def _example(node: TypeNode) -> Tree:
    """Return a scalar that was seen at a node, or in the collections there."""
    for _ in range(MAX_NESTING):
        node = node.find()
        values = node.group.find().values if node.group else None
        inner = node.elements[0] if node.elements else values
        if node.example is not None or inner is None:
            break
        node = inner
    return node.example


def guess_scalars(seen: int, *, infer_formats: bool, fraction_mode: str) -> dict[int, Scalar]:
    """Return a type for each kind of scalar among the flags `seen`.

    `fraction_mode` is "decimal" to make every fraction a Decimal, "float" if Decimals were parsed
    only for a hint at another path, and "as read" if a Decimal in the sample is meant as one.
    """
    found = {}
    if seen & BOOL:
        found[BOOL] = Scalar("bool")
    if seen & NUMBER:
        found[NUMBER] = Scalar(_number_kind(seen, fraction_mode))
    if seen & STRING:
        kinds = [kind for kind, bit in NOT_OF_FORMAT.items() if infer_formats and not seen & bit]
        found[STRING] = flags.format_scalar(kinds[0], seen) if kinds else Scalar("str")
    return found


def _number_kind(seen: int, fraction_mode: str) -> ScalarKind:
    if not seen & (flags.FLOAT | flags.DECIMAL):
        return "int"
    exact = fraction_mode == "decimal" or (fraction_mode == "as read" and seen & flags.DECIMAL)
    # A float would round the integer, or could not hold the number at all.
    return "decimal" if exact or seen & (flags.PAST_2_53 | flags.PAST_FLOAT) else "float"
