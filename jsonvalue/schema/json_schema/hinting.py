"""Applies the user's hints to the types of a JSON Schema.

A hint changes a field of a class, and so holds wherever that class is used.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from jsonvalue.errors import JsonError
from jsonvalue.path import WILDCARD, PointerKey, Step
from jsonvalue.schema.hint_paths import AnyDepth
from jsonvalue.schema.hints import Hint, Hints, parse_hints
from jsonvalue.schema.infer.hinted import hinted_type
from jsonvalue.schema.infer.roots import RootHints
from jsonvalue.schema.json_schema.importer import Imported, with_roots
from jsonvalue.schema.model import (
    ArrayOf,
    Embedded,
    Field,
    MapOf,
    Nullable,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
    UnionOf,
)
from jsonvalue.schema.queries import (
    ANY,
    member_for,
    members_of,
    parts_of,
    refs_in,
    schema_of,
    steps_in_schema,
    with_classes_renamed,
    with_members,
    with_parts,
)

_PATH_ADVICE = "a path starts at the root, and has [*] for the elements of an array or a mapping"


def with_hints(imported: Imported, hints: Hints | None) -> Imported:
    if not parse_hints(hints):
        return imported
    declared = imported.schema
    roots = dict(declared.roots) or {"": declared.root}
    by_root = RootHints(hints, roots) if declared.roots else None
    hinter = _Hinter(declared)
    unused: dict[Hint, bool] = {}
    for name in roots:
        own = by_root.of(name) if by_root else parse_hints(hints)
        for hint in sorted(own, key=lambda hint: len(hint.steps)):
            roots[name], matched = hinter.apply(hint, own, roots[name])
            unused[hint] = unused.get(hint, True) and not matched
    for hint in filter(unused.__getitem__, unused):
        raise JsonError("a hint matches nothing in the schema", hint.path, hint=_PATH_ADVICE)
    schema, declared = (
        with_classes_renamed(one, hinter.new_name) for one in (hinter.schema(roots), declared)
    )
    return replace(imported.referring_to(hinter.new_name), schema=schema, declared=declared)


class _Hinter:
    def __init__(self, schema: Schema) -> None:
        self._declared = schema
        self._records = {record.name: record for record in schema.records}
        self._taken = {*self._records, *(name for name, _ in schema.roots)}
        self._new_names: dict[str, str] = {}
        # The named enums that were opened at their own root, and so everywhere.
        self._opened: set[str] = set()
        # Several roots may lead to one class, which a hint must change only once.
        self._visited: set[tuple[Hint, str, int]] = set()

    def apply(self, hint: Hint, others: Sequence[Hint], root: Type) -> tuple[Type, bool]:
        """Return the root's new type, and whether the hint's path led anywhere."""
        self._hint, self._others, self._matched = hint, others, False
        steps = steps_in_schema(Schema(root, self._declared.records), hint.steps)
        try:
            return self._follow(root, steps), self._matched
        except JsonError as error:
            # The tests that hints share with inference speak of samples.
            error.reason = error.reason.replace("the sample", "the schema")
            raise

    def new_name(self, name: str) -> str:
        return self._new_names.get(name, name)

    def schema(self, roots: dict[str, Type]) -> Schema:
        records = tuple(
            replace(one, fields=tuple(replace(f, type=self._open(f.type)) for f in one.fields))
            for one in self._records.values()
        )
        whole = schema_of(Schema(ANY, records), self._open(TupleOf(tuple(roots.values()))))
        return with_roots(whole, roots)

    def _open(self, type_: Type) -> Type:
        if isinstance(type_, Scalar) and type_.name in self._opened:
            return _opened(type_)
        return with_parts(type_, [self._open(part) for part in parts_of(type_)])

    def _follow(self, type_: Type, steps: Sequence[Step]) -> Type:
        if not steps:
            self._matched = True
            return self._hinted(type_)
        step, rest = steps[0], steps[1:]
        parts = list(parts_of(type_))
        match type_:
            case _ if type(step) is AnyDepth:
                self._follow_everywhere(list(refs_in(type_)), str(step), rest)
            case Nullable() | UnionOf() | Embedded():
                parts = [self._follow(part, steps) for part in parts]
            case ArrayOf() | MapOf() if step is WILDCARD:
                parts = [self._follow(parts[0], rest)]
            case TupleOf():
                step = step.step_in(is_array=True) if type(step) is PointerKey else step
                for position, part in enumerate(parts):
                    if step in (position, position - len(parts), WILDCARD):
                        parts[position] = self._follow(part, rest)
            case Ref(name) if self._is_first_visit(name, rest):
                for holder in (name, *(case for _, case in self._records[name].cases)):
                    self._follow_fields(holder, step, rest)
        return with_parts(type_, parts)

    def _follow_everywhere(self, names: list[str], key: str, rest: Sequence[Step]) -> None:
        """Follow a key in these classes, and in all that they lead to."""
        for name in names:
            if self._is_first_visit(name, rest):
                record = self._records[name]
                names += [inner for field in record.fields for inner in refs_in(field.type)]
                names += [case for _, case in record.cases]
                self._follow_fields(name, key, rest)

    def _is_first_visit(self, name: str, rest: Sequence[Step]) -> bool:
        visit = self._hint, name, len(rest)
        is_first = visit not in self._visited
        self._visited.add(visit)
        return is_first

    def _follow_fields(self, name: str, step: Step, rest: Sequence[Step]) -> None:
        for position, field in enumerate(self._records[name].fields):
            if step in (field.key, WILDCARD):
                optional = field.optional or (not rest and "optional" in self._hint.words)
                changed = replace(field, type=self._follow(field.type, rest), optional=optional)
                # A recursive class may have been changed on the way down.
                fields: list[Field] = list(self._records[name].fields)
                if changed != field:
                    fields[position] = changed
                self._records[name] = replace(self._records[name], fields=tuple(fields))

    def _hinted(self, type_: Type) -> Type:
        hint = self._hint
        is_only_array = member_for(type_, list) and not member_for(type_, dict)
        if hint.is_for_class and not hint.words and is_only_array:
            return self._follow(type_, [WILDCARD])
        if "embedded" not in hint.words:
            return hinted_type(hint, self._restructured(hint, type_))
        embedded = Embedded(hinted_type(hint.inner, self._restructured(hint, ANY)))
        return with_members(hinted_type(hint.outer, type_), [embedded])

    def _restructured(self, hint: Hint, type_: Type) -> Type:
        members, words = list(members_of(type_)), hint.words
        for kind, wanted in ((dict, {"map", "record"}), (list, {"array", "tuple"})):
            if words & wanted or (kind is dict and hint.is_for_class):
                if (member := member_for(type_, kind)) is None:
                    raise hint.conflict(
                        f"the schema has no {'array' if kind is list else 'object'}"
                    )
                change = self._array if kind is list else self._object
                members[members.index(member)] = change(hint, member)
        if "open" in words:
            if not hint.steps:
                self._opened |= {m.name for m in members if isinstance(m, Scalar) and m.name}
            members = [_opened(m) if isinstance(m, Scalar) else m for m in members]
            if member_for(type_, list) and not any(isinstance(m, Scalar) for m in members):
                raise hint.conflict("the schema has arrays", hint.elements_advice)
        return with_members(type_, members)

    def _object(self, hint: Hint, member: Type) -> Type:
        record = self._records[member.name] if isinstance(member, Ref) else None
        if "map" in hint.words:
            values = [field.type for field in record.fields] if record else parts_of(member)
            return MapOf(_common(values))
        if record is None:
            raise hint.conflict("the schema names no properties, so there is no class")
        if hint.tag not in (None, record.tag):
            raise hint.conflict("the schema has no alternatives that this key tells apart")
        name = hint.class_name
        if name and name not in (record.name, self.new_name(record.name)):
            if name in self._taken or record.name in self._new_names:
                raise hint.conflict(f"{name} or this class has another use")
            self._taken.add(self._new_names.setdefault(record.name, name))
        return member

    def _array(self, hint: Hint, member: Type) -> Type:
        if "array" in hint.words:
            return ArrayOf(_common(parts_of(member)))
        if isinstance(member, TupleOf):
            return member
        inner = [
            one.steps[-1] for one in self._others if one.steps and one.steps[:-1] == hint.steps
        ]
        size = 1 + max((step for step in inner if isinstance(step, int)), default=-1)
        if not size:
            raise hint.conflict("the schema gives no length", "give it as in tuple[float, float]")
        return TupleOf((_common(parts_of(member)),) * size)


def _opened(scalar: Scalar) -> Scalar:
    return replace(scalar, choices=None, name=None)


def _common(types: Sequence[Type]) -> Type:
    return types[0] if len(set(types)) == 1 else ANY
