"""From evidence to a schema: infers the structure, then chooses the type of each node."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from jsonvalue.errors import JsonError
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
from jsonvalue.schema.infer.evidence import Evidence, column_stats
from jsonvalue.schema.infer.flags import BOOL, NOT_OF_FORMAT, NUMBER, STRING
from jsonvalue.schema.infer.graph import (
    ObjectGroup,
    ObjectSummary,
    TypeGraph,
    TypeNode,
)
from jsonvalue.schema.infer.hinted import check_embedded, hinted_scalars, with_null
from jsonvalue.schema.infer.places import ClassName
from jsonvalue.schema.infer.stats import VARIABLE_LENGTH
from jsonvalue.schema.infer.structure import hint_at, infer_structure
from jsonvalue.schema.infer.unions import is_shared_key
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    Embedded,
    MapOf,
    Nullable,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
)
from jsonvalue.schema.naming import is_class_name
from jsonvalue.schema.queries import nullable, refs_in, tag_type, union_of, walk_type
from jsonvalue.schema.usage import RecordUsage, Usage, ValueUsage
from jsonvalue.value.tree import Tree

OptionalMode = Literal["inferred", "all"]

# Every other `AnyType` that is built here stands for values that no sample had.
_ANY_BY_CHOICE = AnyType()


@dataclass(frozen=True)
class InferredSchema:
    schema: Schema
    usage: Usage


def infer_schema(evidence: Evidence, **options: Any) -> Schema:
    """Return the types of records. The options are those of `infer`."""
    return infer(evidence, is_records=True, **options).schema


def infer(
    evidence: Evidence,
    *,
    root_name: str | None = None,
    infer_formats: bool = True,
    optional: OptionalMode = "inferred",
    numbers: str = "float",
    earlier: Schema | None = None,
    root_is_record: bool = False,
    is_records: bool = False,
) -> InferredSchema:
    """Return the schema, with usage figures for each of its records."""
    check_options(root_name, optional)
    hints = (Hint((), frozenset({"record"})),) * root_is_record + evidence.hints

    def attempt(keeps_hinted_apart: bool) -> InferredSchema:
        graph = TypeGraph(*evidence.uncollected_copy())
        graph.keeps_hinted_apart, graph.root.is_row = keeps_hinted_apart, is_records
        infer_structure(graph, hints, earlier)
        builder = TypeBuilder(graph, hints, infer_formats, optional, numbers)
        return builder.build(root_name and root_class_name(root_name))

    try:
        return attempt(False)
    except JsonError:
        # A guess of recursion may have brought other values under a hint, and the hint wins.
        return attempt(True)


def infer_row_schema(
    evidence: Evidence, *, infer_formats: bool = True, numbers: str = "float"
) -> Schema:
    """Return the type of a table's rows. Their own keys are fields, even if they look like data."""
    stats = column_stats(evidence)
    has_root_hint = not all(hint.steps for hint in evidence.hints)
    is_record = bool(stats.keys) and not (stats.has_pooled_keys or has_root_hint)
    return infer(
        evidence, infer_formats=infer_formats, numbers=numbers, root_is_record=is_record
    ).schema


def check_options(root_name: str | None, optional: str) -> None:
    if optional not in ("inferred", "all"):
        raise ValueError(f"optional must be 'inferred' or 'all', not {optional!r}")
    if root_name is not None:
        root_class_name(root_name)


class TypeBuilder:
    """Builds types from a graph whose structure is decided, outermost record first."""

    def __init__(
        self,
        graph: TypeGraph,
        hints: Sequence[Hint],
        infer_formats: bool,
        optional: OptionalMode,
        numbers: str,
    ) -> None:
        self._graph = graph
        self._infer_formats, self._all_optional = infer_formats, optional == "all"
        # Fractions are Decimals where a float would round an integer, or not hold a number at all.
        self._decimal_flags = flags.PAST_2_53 | flags.PAST_FLOAT
        if numbers == "decimal":
            self._decimal_flags |= NUMBER
        elif not any("decimal" in hint.words for hint in hints):
            # No hint at another path made the reader parse Decimals, so each is meant as one.
            self._decimal_flags |= flags.DECIMAL
        self._names: Mapping[ObjectGroup, ClassName] = {}
        self._has_several_roots = False
        self._drafts = SchemaBuilder()
        self._by_group: dict[ObjectGroup, RecordDraft] = {}
        self._pending: deque[tuple[ObjectGroup, RecordDraft]] = deque()
        self._summaries: dict[str, ObjectSummary] = {}

    def build(self, root_name: str | None) -> InferredSchema:
        root = self._type(self._graph.root, TypeContext())
        if self._pending and not (first := self._pending[0][1]).name_is_given:
            first.preferred_name, first.name_is_given = root_name or first.preferred_name, True
        schema, names = self._finish(root)
        usage: dict[str, RecordUsage] = {}
        for id_ in self._in_drawing_order(root):
            summary = self._summaries[id_]
            used = usage.setdefault(names[id_], RecordUsage(0, {}, {}))
            used.count += summary.count
            for key, member in summary.members.items():
                used.note(key, member.present, _value_usage(member.node))
        return InferredSchema(schema, Usage(_value_usage(self._graph.root), usage))

    def _in_drawing_order(self, root: Type) -> Iterator[str]:
        """Yield the drafts' ids, so that a shared class gets examples from where it is drawn."""
        order = list(refs_in(root))
        seen = set()
        for id_ in order:
            draft = self._drafts.by_id[id_]
            for own in (draft, *draft.cases.values()) if id_ not in seen else ():
                seen.add(own.id)
                yield own.id
                order += (ref for type_, _ in own.fields.values() for ref in refs_in(type_))

    def build_roots(
        self, roots: Mapping[str, TypeNode], names: Mapping[ObjectGroup, ClassName]
    ) -> Schema:
        """Return the schema of named roots. `names` has the name that each class prefers."""
        self._names, self._has_several_roots = names, len(roots) > 1
        # Sorted, so that no name depends on the order of the roots.
        order = sorted(roots)
        types = TupleOf(tuple(self._type(roots[name], TypeContext(name)) for name in order))
        schema, _ = self._finish(types, {*roots, *map(root_class_name, roots)})
        assert isinstance(schema.root, TupleOf)
        by_name = dict(zip(order, schema.root.items, strict=True))
        root = schema.root.items[0] if len(roots) == 1 else AnyType()
        return Schema(root, schema.records, tuple((name, by_name[name]) for name in roots))

    def _finish(self, root: Type, reserved: Collection[str] = ()) -> tuple[Schema, dict[str, str]]:
        while self._pending:
            self._fill(*self._pending.popleft())
        return self._drafts.finish(root, self._drafts.find_duplicates(), reserved)

    def _type(self, node: TypeNode, context: TypeContext) -> Type:
        node = node.find()
        hint = hint_at(node)
        type_ = self._non_null_type(node, hint, context)
        return with_null(hint, Nullable(type_) if node.flags & flags.NULL else type_)

    def _non_null_type(self, node: TypeNode, hint: Hint | None, context: TypeContext) -> Type:
        words = hint.words if hint else frozenset()
        checks = self._graph.collector.hint_checks
        seen = checks.seen_under(words, node.flags) if hint else node.flags
        if not context.can_nest(node) or "json" in words:
            return _ANY_BY_CHOICE
        if hint and "embedded" in words:
            check_embedded(hint, seen)
            return Embedded(self._type(node.contents or TypeNode(), context))
        scalars = self._guess_scalars(seen)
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
        group = node.objects()
        if group is not None and group.values is not None:
            members.append(MapOf(self._type(group.values, inside)))
        elif group is not None and _is_record(group):
            members.append(Ref(self._draft(group, context).id))
        elif group is not None or words & {"map", "record"}:
            members.append(MapOf(AnyType()))
        return union_of(members)

    def _guess_scalars(self, seen: int) -> dict[int, Scalar]:
        """Return a type for each kind of scalar among the flags `seen`."""
        found = {BOOL: Scalar("bool")} if seen & BOOL else {}
        if seen & (flags.FLOAT | flags.DECIMAL):
            found[NUMBER] = Scalar("decimal" if seen & self._decimal_flags else "float")
        elif seen & NUMBER:
            found[NUMBER] = Scalar("int")
        if seen & STRING:
            kinds = [kind for kind, bit in NOT_OF_FORMAT.items() if not seen & bit]
            has_format = kinds and self._infer_formats
            found[STRING] = flags.format_scalar(kinds[0], seen) if has_format else Scalar("str")
        return found

    def _tuple(self, positions: Sequence[TypeNode], context: TypeContext) -> TupleOf:
        contexts = [context] * len(positions)
        if len(positions) == 2 and positions[1].find().arrays:
            contexts[0] = replace(context, key=f"{context.key or ''} header")
        return TupleOf(tuple(map(self._type, positions, contexts)))

    def _draft(self, group: ObjectGroup, context: TypeContext) -> RecordDraft:
        if group not in self._by_group:
            name, uses = self._names.get(group) or (context.preferred_name(), 0)
            given = group.given_name()
            draft = self._drafts.new(given or name, context.owner, name_is_given=bool(given))
            draft.uses, draft.identity = uses, given
            self._by_group[group] = draft
            self._pending.append((group, draft))
        return self._by_group[group]

    def _fill(self, group: ObjectGroup, draft: RecordDraft) -> None:
        overall = self._summaries[draft.id] = group.summary()
        if group.tag is None:
            draft.fields = self._fields(overall, overall.members.keys(), draft, group)
            return
        draft.tag, draft.in_doubt = group.tag, group.base_has_all_keys
        cases = group.cases(group.tag)
        shared = [
            key
            for key in overall.members
            if len(group.nodes(key)) == 1
            and (key in group.optional_keys or is_shared_key(key, list(cases.values())))
        ]
        keys = overall.members.keys()
        on_base = keys if group.base_has_all_keys else keys & group.base_keys
        others = [key for key in on_base if len(group.nodes(key)) == 1]
        draft.fields = self._fields(overall, {*shared, *others}, draft, group)
        draft.fields[group.tag] = tag_type(cases), False
        for value, summary in cases.items():
            own = self._drafts.new_case(draft, value)
            if group.root_name and self._has_several_roots and is_class_name(own.preferred_name):
                # Many roots have a case such as "created", so each says whose it is.
                own.preferred_name += draft.preferred_name
            self._summaries[own.id] = summary
            own_keys = summary.members.keys() - shared
            own.untyped_keys = draft.untyped_keys - own_keys
            own.fields = draft.fields | self._fields(summary, own_keys, own, group)

    def _fields(
        self, summary: ObjectSummary, keys: Collection[str], draft: RecordDraft, group: ObjectGroup
    ) -> DraftFields:
        fields = {key: self._field(summary, key, draft) for key in sorted(keys)}
        fields |= {key: (fields[key][0], True) for key in group.optional_keys.intersection(keys)}
        return dict(sorted(fields.items(), key=lambda item: summary.members[item[0]].first_seen))

    def _field(self, summary: ObjectSummary, key: str, draft: RecordDraft) -> tuple[Type, bool]:
        member = summary.members[key]
        node = member.node.find()
        type_ = self._type(node, TypeContext(key, draft))
        if any(type(part) is AnyType and part is not _ANY_BY_CHOICE for part in walk_type(type_)):
            draft.untyped_keys.add(key)
        hint = hint_at(node)
        if self._all_optional or (hint and "optional" in hint.words):
            return nullable(type_), True
        return type_, member.present < summary.count


def _is_record(group: ObjectGroup) -> bool:
    """Say whether objects get a class. Unless hinted, always empty ones are a mapping."""
    hint = merge_hints(group.hints)
    return any(summary.members for summary in group.by_label.values()) or bool(
        hint and ("record" in hint.words or hint.class_name)
    )


def _value_usage(node: TypeNode) -> ValueUsage:
    node = node.find()
    held = node.contents.find() if node.contents else node
    return ValueUsage(_example(node), held.array_lengths, held.object_lengths)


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
