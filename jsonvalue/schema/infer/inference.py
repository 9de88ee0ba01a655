"""From evidence to a schema: infers the structure, then chooses the type of each node."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from jsonvalue.path import quote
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
from jsonvalue.schema.infer.flags import BOOL, NUMBER, STRING, HintChecks
from jsonvalue.schema.infer.graph import (
    ObjectGroup,
    ObjectSummary,
    TypeGraph,
    TypeNode,
    sum_summaries,
)
from jsonvalue.schema.infer.heuristics import is_shared_key
from jsonvalue.schema.infer.stats import VARIABLE_LENGTH
from jsonvalue.schema.infer.structure import hint_at, infer_structure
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
        words = hint.words if hint else frozenset()
        seen = node.flags
        if not context.can_nest(node) or "json" in words:
            return Nullable(AnyType()) if seen & flags.NULL or "optional" in words else AnyType()
        scalars = guess_scalars(
            seen, infer_formats=self._infer_formats, fraction_mode=self._fraction_mode
        )
        if hint:
            scalars |= hinted_scalars(hint, seen, self._graph.collector.hint_checks)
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
        type_ = UnionOf(tuple(members)) if len(members) > 1 else (*members, AnyType())[0]
        return Nullable(type_) if seen & flags.NULL or "optional" in words else type_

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


_NOT_OF_FORMAT: dict[ScalarKind, int] = {
    "datetime": flags.NOT_DATETIME,
    "date": flags.NOT_DATE,
    "time": flags.NOT_TIME,
    "uuid": flags.NOT_UUID,
}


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
        kinds = [kind for kind, bit in _NOT_OF_FORMAT.items() if infer_formats and not seen & bit]
        found[STRING] = _format_scalar(kinds[0], seen) if kinds else Scalar("str")
    return found


def _number_kind(seen: int, fraction_mode: str) -> ScalarKind:
    if not seen & (flags.FLOAT | flags.DECIMAL):
        return "int"
    exact = fraction_mode == "decimal" or (fraction_mode == "as read" and seen & flags.DECIMAL)
    # A float would round the integer, or could not hold the number at all.
    return "decimal" if exact or seen & (flags.PAST_2_53 | flags.PAST_FLOAT) else "float"


def _format_scalar(kind: ScalarKind, seen: int) -> Scalar:
    if kind not in CLOCK_KINDS:
        return Scalar(kind)
    return Scalar(kind, "z" if seen & flags.ZULU else None, naive=bool(seen & flags.NAIVE))


def hinted_scalars(hint: Hint, seen: int, hint_checks: HintChecks) -> dict[int, Scalar]:
    """Return the hinted type for each kind of scalar, or raise if a value contradicts the hint."""
    words = {word for word in (*SCALARS, *EPOCHS) if word in hint.words}
    number = next((word for word in NUMBER_KINDS if word in words), None)
    texts: list[ScalarKind] = ["str", *_NOT_OF_FORMAT]
    text = next((word for word in texts if word in words), None)
    found: dict[int, Scalar] = {}
    if "bool" in words:
        found[BOOL] = Scalar("bool")
    for epoch in words.intersection(EPOCHS):
        if hint_checks.failed(epoch, NUMBER, seen):
            raise hint.conflict(f"some number is not a time in whole microseconds as {epoch}")
        found[NUMBER] = Scalar("datetime", epoch)
        if text == "datetime" and not seen & STRING:
            text = None
    if hint.date_format:
        if hint_checks.failed(hint.date_format, STRING, seen):
            raise hint.conflict(f"some string is not of the form {quote(hint.date_format)}")
        kind = text or kind_of_format(hint.date_format)
        _check_format_fits(hint, kind, hint.date_format)
        found[STRING] = Scalar(kind, hint.date_format)
    elif text:
        found[STRING] = _hinted_text(hint, text, seen, hint_checks)
    if number:
        found |= _hinted_number(hint, number, seen, hint_checks, STRING not in found)
    # A `str` hint on other kinds makes a union. Any other hint that fits no value is an error.
    if found and seen & flags.ANY_KIND and not seen & sum(found) and "str" not in words:
        advice = 'for numbers, use "epoch_s" or "epoch_ms"' if text and seen & NUMBER else None
        if seen & flags.ARRAY:
            advice = hint.elements_advice
        raise hint.conflict(f"the sample has {flags.describe_kinds(seen)}", advice)
    return found


def _hinted_text(hint: Hint, kind: ScalarKind, seen: int, hint_checks: HintChecks) -> Scalar:
    if (
        hint_checks.failed(kind, STRING, seen)
        if kind == "time"
        else seen & _NOT_OF_FORMAT.get(kind, 0)
    ):
        advice = None if kind == "uuid" else 'give its format, such as "%d/%m/%Y"'
        raise hint.conflict(f"some string is not a {kind} that Python holds exactly", advice)
    return _format_scalar(kind, 0 if seen & _NOT_OF_FORMAT.get(kind, 0) else seen)


def _hinted_number(
    hint: Hint, kind: ScalarKind, seen: int, hint_checks: HintChecks, takes_strings: bool
) -> dict[int, Scalar]:
    found = {}
    if hint_checks.failed(kind, NUMBER, seen):
        raise hint.conflict("some number is not whole", "use float or Decimal")
    if kind == "float" and seen & flags.PAST_FLOAT:
        raise hint.conflict("some number is out of a float's range", "use Decimal")
    if takes_strings and seen & STRING:
        if hint_checks.failed(kind, STRING, seen):
            name = "an int" if kind == "int" else f"a {kind}"
            raise hint.conflict(f"some string does not spell {name}")
        found[STRING] = Scalar(kind, "quoted")
    if seen & NUMBER or not found:
        found[NUMBER] = Scalar(kind)
    return found


def _check_format_fits(hint: Hint, kind: ScalarKind, date_format: str) -> None:
    if kind not in ("datetime", kind_of_format(date_format)):
        raise hint.conflict(f"a {kind} cannot hold all of {quote(date_format)}", "use datetime")
