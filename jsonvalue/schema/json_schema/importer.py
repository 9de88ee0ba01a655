"""Builds a `Schema` from JSON Schema, or from the components and operations of an API.

Keywords that only narrow a type, such as `minimum`, `pattern` and `not`, are left to `rules`.
"""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain

from jsonvalue.advice import Advice
from jsonvalue.errors import JsonError
from jsonvalue.path import JsonPath, printable
from jsonvalue.schema import naming
from jsonvalue.schema.drafts import (
    DraftFields,
    RecordDraft,
    SchemaBuilder,
    TypeContext,
    root_class_name,
)
from jsonvalue.schema.json_schema.alternatives import (
    ARRAY_KEYWORDS,
    NULL,
    OBJECT_KEYWORDS,
    Alternative,
    AlternativeExpander,
    Identity,
    NamedEnum,
    declarations,
    declared_keys,
    distinct,
    identity,
)
from jsonvalue.schema.json_schema.descriptions import (
    Docs,
    class_name,
    doc_of,
    free_class_name,
    with_docs,
)
from jsonvalue.schema.json_schema.dialects import is_one_way
from jsonvalue.schema.json_schema.document import AT, SchemaDocument, Subschema
from jsonvalue.schema.json_schema.files import read_schemas
from jsonvalue.schema.json_schema.operations import Body, bodies_of
from jsonvalue.schema.json_schema.scalar_import import marked_part, scalar_of
from jsonvalue.schema.leeway import Leeway
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    Embedded,
    MapOf,
    Nullable,
    Ref,
    Scalar,
    Schema,
    Tag,
    TupleOf,
    Type,
    UnionOf,
)
from jsonvalue.schema.naming import tag_rank
from jsonvalue.schema.queries import ANY, is_tag, parts_of, tag_type, with_refs
from jsonvalue.value.tree import Tree, too_deep

Alternatives = Sequence[Alternative]

_SCALAR_GROUPS = (("boolean",), ("integer", "number"), ("string",))


# The patterns that every key matches.
_ANY_KEY = frozenset(("", "^", ".*", "^.*", "^.*$", ".", ".+", "^.+$"))


@dataclass(frozen=True)
class Imported:
    """A document's types, and the subschemas that they came from. Stored pickles hold this.

    The one root of a document has the name "".
    """

    schema: Schema
    leeway: Leeway
    # The types that some subschema leaves untyped. `leeway` has those that all of them do.
    untyped_somewhere: frozenset[Type]
    document: SchemaDocument
    roots: dict[str, Tree]
    classes: dict[str, Tree]
    # The types as the document has them, if hints have changed `schema`.
    declared: Schema | None = None


def import_schema(
    source: object, at: JsonPath | None = None, root_name: str | None = None
) -> Imported:
    """Return the types of the schema at `at`. Without it, components and bodies are roots."""
    preferred_name = None if root_name is None else root_class_name(root_name)
    try:
        return _Importer(SchemaDocument(read_schemas(source))).run(at, preferred_name)
    except RecursionError:
        raise too_deep("import") from None


def with_roots(schema: Schema, names: Iterable[str]) -> Schema:
    """Give names to the roots of a schema whose own root is the tuple of them all."""
    roots = dict(zip(names, parts_of(schema.root), strict=True))
    if "" in roots:
        return Schema(roots[""], schema.records)
    return Schema(ANY, schema.records, tuple(roots.items()))


class _Importer:
    def __init__(self, document: SchemaDocument) -> None:
        self._document = document
        self._expander = AlternativeExpander(document)
        self._drafts = SchemaBuilder()
        self._by_identity: dict[Identity, RecordDraft] = {}
        self._pending: deque[tuple[Alternatives, RecordDraft]] = deque()
        self._docs: dict[RecordDraft, Docs] = {}
        self._enums: dict[NamedEnum, Scalar] = {}
        # The names of roots and enums, which a generated module defines beside its classes.
        self._taken: set[str] = set()
        # How many types the field that is being imported has so far.
        self._type_size = 0
        self._root_schemas: dict[str, Tree] = {}
        self._definitions: dict[str, Tree] = {}
        # The classes and collections of subschemas that have a `type`, and of those that do not.
        self._typed: set[Type] = set()
        self._untyped: set[Type] = set()
        self._free_keys: set[tuple[str, str, frozenset[str]]] = set()

    def run(self, at: JsonPath | None, preferred_name: str | None) -> Imported:
        components = self._document.components() if at is None else []
        roots = self._named_roots(components)
        if at is None and (bodies := bodies_of(self._document, self._skipping_faults)):
            roots |= self._body_roots(bodies, roots)
        if roots and preferred_name:
            raise JsonError(
                "the document has many roots, and each has its name",
                hint=Advice("to rename one, choose it with ", AT),
            )
        roots = roots or {"": self._root(at, preferred_name)}
        schema, names = self._finish(roots)
        docs = {names[draft.id]: own for draft, own in self._docs.items()}
        records = tuple(with_docs(record, docs.get(record.name, {})) for record in schema.records)
        return self._imported(with_roots(Schema(schema.root, records), roots), names)

    def _fill_pending(self) -> None:
        while self._pending:
            self._fill(*self._pending.popleft())

    def _finish(self, roots: dict[str, Type]) -> tuple[Schema, dict[str, str]]:
        self._fill_pending()
        return self._drafts.finish(TupleOf(tuple(roots.values())), reserved=self._taken)

    def _imported(self, schema: Schema, names: dict[str, str]) -> Imported:
        always, somewhere = (
            frozenset(with_refs(type_, names.__getitem__) for type_ in types)
            for types in (self._untyped - self._typed, self._untyped)
        )
        free_keys = frozenset((names[id_], key, keys) for id_, key, keys in self._free_keys)
        classes = {names[id_]: definition for id_, definition in self._definitions.items()}
        leeway = Leeway(always, free_keys, large_floats=True)
        return Imported(schema, leeway, somewhere, self._document, self._root_schemas, classes)

    def _root(self, at: JsonPath | None, preferred_name: str | None) -> Type:
        schema, name = self._root_named(at) or self._document.schema_at(at)
        self._root_schemas = {"": schema}
        root = self._type(self._expander.all_of([schema], schema), TypeContext())
        if self._pending:
            first = self._pending[0][1]
            name = name or (schema.get("title") if isinstance(root, Ref | Nullable) else None)
            own = class_name(name) if type(name) is str and _root_is(root, first) else ""
            first.preferred_name = preferred_name or (
                own if naming.is_class_name(own) else first.preferred_name
            )
            first.name_is_given = True
            self._taken.add(first.preferred_name)
            if _root_is(root, first) and (doc := doc_of([schema])):
                self._docs[first] = {None: doc}
        return root

    def _root_named(self, at: JsonPath | None) -> tuple[Tree, str] | None:
        """Return the schema of the component or the body that `at` names, as in "Pet"."""
        if type(at) is not str or not at.isidentifier() or self._document.has_key(at):
            return None
        for name, schema in self._document.components():
            if at in (name, class_name(name)):
                return schema, name
        for body in bodies_of(self._document, lambda _: suppress(JsonError)):
            if body.name == at:
                return body.schema, self._document.resolved(body.schema)[1] or at
        return None

    def _named_roots(self, components: list[tuple[str, Tree]]) -> dict[str, Type]:
        expander = self._expander
        # A name that is spelled as a class's keeps that spelling.
        order = sorted(
            range(len(components)), key=lambda n: not naming.is_class_name(components[n][0])
        )
        names = {n: free_class_name(components[n][0], self._taken) for n in order}
        schemas = {names[n]: schema for n, (_, schema) in enumerate(components)}
        self._root_schemas = schemas
        expander.given_names = {id(schema): name for name, schema in schemas.items()}
        found = {name: expander.definition(one, name, one) for name, one in schemas.items()}
        roots = {name: self._type(found[name], TypeContext(name)) for name in schemas}
        classes = {
            draft.preferred_name for draft in self._by_identity.values() if draft.name_is_given
        }
        for name in sorted(roots.keys() - classes):
            self._reserve(name)
        return roots

    def _body_roots(self, bodies: list[Body], components: dict[str, Type]) -> dict[str, Type]:
        self._fix_names(components)
        roots: dict[str, Type] = {}
        for wanted, schema, shared_name in bodies:
            with self._skipping_faults(wanted):
                if self._root_schemas.get(wanted) is self._document.resolved(schema)[0]:
                    continue
                name = free_class_name(wanted, self._taken)
                if shared_name is None:
                    self._expander.given_names[id(schema)] = name
                found = self._expander.definition(schema, shared_name, schema)
                type_ = self._type(found, TypeContext(f"{shared_name or name} items"))
                self._fill_pending()
                roots[name], self._root_schemas[name] = type_, schema
        return roots

    def _fix_names(self, roots: dict[str, Type]) -> None:
        """Name the classes so far, so that no class that comes later changes their names."""
        schema, names = self._finish(roots)
        for id_, draft in self._drafts.by_id.items():
            draft.preferred_name, draft.name_is_given, draft.depth = names[id_], True, -1
        self._taken.update(names.values())
        for name in sorted({record.name for record in schema.records} - self._taken):
            self._reserve(name)

    @contextmanager
    def _skipping_faults(self, name: str) -> Iterator[None]:
        """One faulty operation must not keep the rest of a large API from being used."""
        known = len(self._by_identity)
        try:
            yield
        except JsonError as error:
            if not self._document.components():
                raise
            warnings.warn(f"{printable(name)} is left out: {error}", stacklevel=2)
            self._pending.clear()
            while len(self._by_identity) > known:
                self._by_identity.popitem()

    def _reserve(self, name: str) -> None:
        """Keep classes from taking a name, with a draft that nothing refers to."""
        self._drafts.new(name, None, name_is_given=True).depth = -1

    def _type(self, alternatives: Alternatives, context: TypeContext) -> Type:
        # Only records are shared, so nested tuples that repeat a `$ref` grow exponentially.
        self._type_size = self._type_size + 1 if context.enclosing else 1
        self._document.check_growth(self._type_size)
        alternatives = distinct(alternatives)
        if (extended := self._extended_type(alternatives, context)) is not None:
            return extended
        kinds = [(one, one.kinds()) for one in alternatives]
        members: list[Type] = []
        collection_id = identity(alternatives, (*OBJECT_KEYWORDS, *ARRAY_KEYWORDS))
        if all(names is not None for _, names in kinds) and context.can_nest(collection_id):
            for group in _SCALAR_GROUPS:
                named = ((one, name) for one, names in kinds for name in names or ())
                typed = [(one, name) for one, name in named if name in group]
                members += [self._scalar(typed)] if typed else []
            if arrays := [one for one, names in kinds if names and "array" in names]:
                members.append(self._array(arrays, context.inside(collection_id)))
            if objects := [one for one, names in kinds if names and "object" in names]:
                members.append(self._object(objects, context, collection_id))
        is_untyped = any(one.types is None and one.values is None for one in alternatives)
        containers = (member for member in members if not isinstance(member, Scalar))
        (self._untyped if is_untyped else self._typed).update(containers)
        type_ = UnionOf(tuple(members)) if len(members) > 1 else (*members, AnyType())[0]
        return Nullable(type_) if any(names and "null" in names for _, names in kinds) else type_

    def _extended_type(self, alternatives: Alternatives, context: TypeContext) -> Type | None:
        """Return the type where our own keyword marks an empty string as null, or embedded JSON."""
        others = [one for one in alternatives if not marked_part(one, "empty_is_null")]
        if len(others) < len(alternatives):
            type_ = self._type(others, context)
            return Nullable(type_.inner if isinstance(type_, Nullable) else type_, True)
        others = [one for one in alternatives if one.kinds() != NULL.types]
        part = marked_part(others[0], "embedded") if len(others) == 1 else None
        if part is None or not context.can_nest(id(part)):
            return None
        contents = self._expander.all_of([part.get("contentSchema", True)], part)
        embedded = Embedded(self._type(contents, context.inside(id(part))))
        has_null = any("null" in (one.kinds() or ()) for one in alternatives)
        return Nullable(embedded) if has_null else embedded

    def _scalar(self, typed: list[tuple[Alternative, str]]) -> Scalar:
        """Return the scalar, with its name if it has just the values of a named enum."""
        scalar, enums = scalar_of(typed), {one.enum for one, _ in typed}
        enum = enums.pop()
        if enum is None or enums or len(scalar.choices or ()) != enum.size:
            return scalar
        if enum not in self._enums:
            name = self._expander.given_names.get(enum.schema_id)
            if name is None:
                self._reserve(name := free_class_name(enum.name, self._taken))
            self._enums[enum] = replace(scalar, name=name)
        named = self._enums[enum]
        return named if replace(named, name=None) == scalar else scalar

    def _array(self, arrays: Alternatives, context: TypeContext) -> Type:
        layouts = [self._array_items(one) for one in arrays]
        sizes = {len(positions) for positions, _, _ in layouts}
        if all(fixed for _, _, fixed in layouts) and len(sizes) == 1:
            columns = zip(*(positions for positions, _, _ in layouts), strict=True)
            return TupleOf(tuple(self._type([*chain(*column)], context) for column in columns))
        items = [one for positions, rest, _ in layouts for of in (*positions, rest) for one in of]
        return ArrayOf(self._type(items, context))

    def _array_items(
        self, array: Alternative
    ) -> tuple[list[list[Alternative]], list[Alternative], bool]:
        """Return the types of the leading positions, of the rest, and whether it is a tuple."""
        all_of = self._expander.all_of
        parts = array.parts_with(ARRAY_KEYWORDS)
        for part in parts:
            if leading := self._document.get(part, "prefixItems", list):
                size = len(leading)
                rest = all_of([part.get("items", True)], part)
                if any(other.get("maxItems") == size for other in array.parts):
                    rest = []
                fixed = not rest and any(other.get("minItems") == size for other in array.parts)
                return [all_of([schema], part) for schema in leading], rest, fixed
        schemas = [part["items"] for part in parts if "items" in part]
        found = all_of(schemas, parts[0] if parts else None)
        extras = [part["items"] for part in array.extras if "items" in part]
        return [], self._expander.with_extra_fields(found, extras), False

    def _object(self, objects: Alternatives, context: TypeContext, collection_id: Identity) -> Type:
        if not any(map(self._is_record, objects)):
            values = [one for owner in objects for one in self._map_values(owner)]
            return MapOf(self._type(values, context.inside(collection_id)))
        key = identity(objects, OBJECT_KEYWORDS)
        if key not in self._by_identity:
            name, definition = self._expander.definitions.get(key, (None, None))
            preferred_name = class_name(name or _title(objects)) or context.preferred_name()
            self._by_identity[key] = self._drafts.new(
                preferred_name, context.owner, name_is_given=bool(name)
            )
            self._docs[self._by_identity[key]] = {None: doc_of([definition]) or _own_doc(objects)}
            if definition is not None:
                self._definitions[self._by_identity[key].id] = definition
            self._pending.append((objects, self._by_identity[key]))
        return Ref(self._by_identity[key].id)

    def _is_record(self, owner: Alternative) -> bool:
        if any(part.get("properties") for part in owner.parts):
            return True
        keyed = any(
            type(part.get("additionalProperties")) is dict or "patternProperties" in part
            for part in owner.parts
        )
        names_keys = owner.parts_with(("properties", "required")) or owner.has_extra_properties()
        return not keyed and bool(names_keys)

    def _map_values(self, owner: Alternative) -> list[Alternative]:
        all_of = self._expander.all_of
        for part in owner.parts_with(("additionalProperties", "patternProperties")):
            patterns = self._document.get(part, "patternProperties", dict)
            others = part.get("unevaluatedProperties", True) if len(owner.parts) == 1 else True
            schemas = list(patterns.values())
            if _ANY_KEY.isdisjoint(patterns) and not _names_match(part, patterns):
                schemas.append(part.get("additionalProperties", others))
            return [one for schema in schemas for one in all_of([schema], part)]
        return [Alternative()]

    def _fields(self, objects: Alternatives, draft: RecordDraft) -> DraftFields:
        named = [declared_keys(one.parts) for one in objects]
        extra = [declared_keys(one.extras) for one in objects]
        fields: DraftFields = {}
        for key in dict.fromkeys(key for keys in (*named, *extra) for key in keys):
            owners = [
                one
                for one, keys, more in zip(objects, named, extra, strict=True)
                if key in keys or key in more
            ]
            alternatives = [
                one for own in owners for one in self._expander.property_alternatives(own, key)
            ]
            if not alternatives:
                if any(schema is False for schema in _declarations(owners, key)):
                    continue
                # The schema contradicts itself. Data has the key all the same, so it is any JSON.
                alternatives = [Alternative()]
            one_way = any(self._is_one_way(part) for one in alternatives for part in one.parts)
            for other, keys in zip(objects, named, strict=True):
                if key in keys or _is_closed(other):
                    continue
                if self._is_record(other):
                    # Were the field of any type for this, few fields of a union would have one.
                    self._free_keys.add((draft.id, key, frozenset(filter(keys.get, keys))))
                else:
                    alternatives += self._map_values(other)
            optional = one_way or not all(keys.get(key) for keys in named)
            fields[key] = self._type(alternatives, TypeContext(key, draft)), optional
        return fields

    def _is_one_way(self, part: Subschema) -> bool:
        """In OpenAPI, such a property is required only in responses, or only in requests."""
        if not is_one_way(part):
            return False
        return (
            part.get("writeOnly") is True or self._document.dialect_of(part).has_one_way_properties
        )

    def _document_fields(self, objects: Alternatives, draft: RecordDraft) -> None:
        docs = {key: doc_of(_declarations(objects, key)) for key in draft.fields}
        # A shared field is the same in each case as in their base.
        shared = self._docs[draft.base] if draft.base else {}
        own = self._docs[draft].get(None) if draft in self._docs else _own_doc(objects)
        self._docs[draft] = {
            **shared,
            **{k: v for k, v in docs.items() if k not in shared},
            None: own,
        }

    def _fill(self, objects: Alternatives, draft: RecordDraft) -> None:
        tagged = self._find_tag(objects)
        if tagged is None:
            draft.fields = self._fields(objects, draft)
            self._document_fields(objects, draft)
            return
        draft.tag, by_value = tagged
        tag_field: DraftFields = {draft.tag: (tag_type(by_value), False)}
        # The subschemas that all cases share: those beside the oneOf, or in a common parent.
        common = [
            part
            for part in objects[0].parts_with(OBJECT_KEYWORDS)
            if all(any(part is other for other in one.parts) for one in objects)
            and not self._expander.is_implied(part)
            and (len(objects) > 1 or "discriminator" in part)
        ]
        declared = self._fields([Alternative(tuple(common))], draft)
        cases = []
        for value, members in sorted(
            by_value.items(), key=lambda case: (type(case[0]) is str, case[0])
        ):
            names = {one.name for one in members}
            name = names.pop() if len(names) == 1 else None
            case = self._drafts.new_case(draft, value, class_name(name or ""))
            case.fields = self._fields(members, case) | tag_field
            cases.append(case)
        shared = (declared or cases[0].fields) | tag_field
        draft.fields = {
            key: field
            for key, field in shared.items()
            if all(case.fields.get(key) == field for case in cases)
        }
        self._document_fields(objects, draft)
        for value, case in draft.cases.items():
            case.fields = draft.fields | case.fields
            self._document_fields(by_value[value], case)

    def _find_tag(self, objects: Alternatives) -> tuple[str, dict[Tag, list[Alternative]]] | None:
        """Find a key that each alternative requires, with constants that tell them apart."""
        stated = objects[0].tag
        if len(objects) < 2 and stated is None:
            return None
        named = [declared_keys(one.parts) for one in objects]
        keys = [key for key in named[0] if all(own.get(key) for own in named)]
        for key in sorted(keys, key=lambda key: (key != stated, tag_rank(key) or 99, key)):
            by_value: dict[Tag, list[Alternative]] = {}
            for owner in objects:
                choices = [one.values for one in self._expander.property_alternatives(owner, key)]
                values = [value for listed in choices for value in listed or [None]]
                if not values or not all(map(is_tag, values)):
                    break
                for value in dict.fromkeys(values):
                    by_value.setdefault(value, []).append(owner)
            else:
                if key == stated or all(len(of) < len(objects) for of in by_value.values()):
                    return key, by_value
        return None


def _declarations(objects: Alternatives, key: str) -> list[Tree]:
    return declarations((part for one in objects for part in (*one.parts, *one.extras)), key)


def _is_closed(owner: Alternative) -> bool:
    """Say whether an object can have no keys but those of its `properties`."""
    return any(
        part.get("additionalProperties") is False and "patternProperties" not in part
        for part in owner.parts
    )


def _names_match(part: Subschema, patterns: Subschema) -> bool:
    """Say whether `propertyNames` holds every key to one of the patterns."""
    names = part.get("propertyNames")
    return (
        type(names) is dict and type(names.get("pattern")) is str and names["pattern"] in patterns
    )


def _own_doc(objects: Alternatives) -> str | None:
    """Return the description of objects that one subschema describes."""
    parts = [part for one in objects for part in one.parts_with(("description",))]
    return doc_of(parts[-1:]) if len(objects) == 1 else None


def _title(objects: Alternatives) -> str:
    """Return the objects' title if it is one word, such as RefundList, and so meant as a name."""
    titles = [part.get("title") for one in objects for part in one.parts_with(OBJECT_KEYWORDS)]
    return (
        title if len(titles) == 1 and type(title := titles[0]) is str and " " not in title else ""
    )


def _root_is(root: Type, draft: RecordDraft) -> bool:
    return root in (Ref(draft.id), Nullable(Ref(draft.id)))
