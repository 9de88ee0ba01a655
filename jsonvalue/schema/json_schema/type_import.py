"""Makes types and classes from the alternatives of a schema.

Keywords that only narrow a type, such as `minimum`, `pattern` and `not`, are left to `rules`.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from jsonvalue.errors import JsonError
from jsonvalue.schema.drafts import DraftFields, RecordDraft, SchemaBuilder, TypeContext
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
)
from jsonvalue.schema.json_schema.dialects import is_one_way
from jsonvalue.schema.json_schema.document import Subschema
from jsonvalue.schema.json_schema.scalar_import import marked_part, scalar_of
from jsonvalue.schema.model import (
    ArrayOf,
    Embedded,
    MapOf,
    Nullable,
    Ref,
    Scalar,
    Tag,
    TupleOf,
    Type,
)
from jsonvalue.schema.naming import tag_rank
from jsonvalue.schema.queries import is_tag, nullable, tag_type, union_of
from jsonvalue.value.tree import Tree

Alternatives = Sequence[Alternative]

_SCALAR_GROUPS = (("boolean",), ("integer", "number"), ("string",))
# The patterns that every key matches.
_ANY_KEY = frozenset(("", "^", ".*", "^.*", "^.*$", ".", ".+", "^.+$"))


class TypeImporter:
    """A class is a draft from its first use, and gets its fields in `fill_pending`."""

    def __init__(self, expander: AlternativeExpander) -> None:
        self._expander, self._document = expander, expander.document
        self.drafts = SchemaBuilder()
        self.docs: dict[RecordDraft, Docs] = {}
        # The names of roots and enums, which a generated module defines beside its classes.
        self.taken: set[str] = set()
        # The definition of each class that has one, by its draft's id.
        self.definitions: dict[str, Tree] = {}
        # The classes and collections of subschemas that have a `type`, and of those that do not.
        self.typed: set[Type] = set()
        self.untyped: set[Type] = set()
        self.free_keys: set[tuple[str, str, frozenset[str]]] = set()
        self._by_identity: dict[Identity, RecordDraft] = {}
        self._pending: deque[tuple[Alternatives, RecordDraft]] = deque()
        # The cases that may be one class with the definition that they are named after.
        self._subtypes: list[RecordDraft] = []
        self._enums: dict[NamedEnum, Scalar] = {}
        # How many types the field that is being imported has so far.
        self._type_size = 0

    def fill_pending(self) -> None:
        while self._pending:
            self._fill(*self._pending.popleft())

    def join_subtypes(self) -> dict[str, RecordDraft]:
        """Make each subtype's own class the case of its base. Return it by the old case's id."""
        drafts = self.drafts.by_id
        plain = {drafts[id_].preferred_name: drafts[id_] for id_ in self.definitions}
        joined = {}
        # A class has one base, so it goes to the top of its hierarchy.
        for case in sorted(self._subtypes, key=lambda case: -len((case.base or case).cases)):
            own, base = plain.get(case.preferred_name), case.base
            if own and base and base.tag and not own.cases and own.base in (None, base):
                tag = {base.tag: case.fields[base.tag]}
                if base.tag in own.fields and own.fields | tag == case.fields:
                    own.base, own.any_tag_key, joined[case.id] = base, base.tag, own
                    del self.docs[case]
        return joined

    def whole_type(self, alternatives: Alternatives, context: TypeContext) -> Type:
        """Return a type with its classes filled. After an error, no half-made class is reused."""
        known = len(self._by_identity)
        try:
            type_ = self.type_of(alternatives, context)
            self.fill_pending()
        except JsonError:
            self._pending.clear()
            while len(self._by_identity) > known:
                self._by_identity.popitem()
            raise
        return type_

    def reserve(self, name: str) -> None:
        """Keep classes from taking a name, with a draft that nothing refers to."""
        self.drafts.new(name, None, name_is_given=True).depth = -1

    def type_of(self, alternatives: Alternatives, context: TypeContext) -> Type:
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
        (self.untyped if is_untyped else self.typed).update(containers)
        type_ = union_of(members)
        return Nullable(type_) if any(names and "null" in names for _, names in kinds) else type_

    def _extended_type(self, alternatives: Alternatives, context: TypeContext) -> Type | None:
        """Return the type where our own keyword marks an empty string as null, or embedded JSON."""
        others = [one for one in alternatives if not marked_part(one, "empty_is_null")]
        if len(others) < len(alternatives):
            return nullable(self.type_of(others, context), empty_is_null=True)
        others = [one for one in alternatives if one.kinds() != NULL.types]
        part = marked_part(others[0], "embedded") if len(others) == 1 else None
        if part is None or not context.can_nest(id(part)):
            return None
        contents = self._expander.all_of([part.get("contentSchema", True)], part)
        embedded = Embedded(self.type_of(contents, context.inside(id(part))))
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
                self.reserve(name := free_class_name(enum.name, self.taken))
            self._enums[enum] = replace(scalar, name=name)
        named = self._enums[enum]
        return named if replace(named, name=None) == scalar else scalar

    def _array(self, arrays: Alternatives, context: TypeContext) -> Type:
        layouts = [self._array_items(one) for one in arrays]
        sizes = {len(positions) for positions, _, _ in layouts}
        if all(fixed for _, _, fixed in layouts) and len(sizes) == 1:
            columns = zip(*(positions for positions, _, _ in layouts), strict=True)
            return TupleOf(tuple(self.type_of([*chain(*column)], context) for column in columns))
        items = [one for positions, rest, _ in layouts for of in (*positions, rest) for one in of]
        return ArrayOf(self.type_of(items, context))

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
            return MapOf(self.type_of(values, context.inside(collection_id)))
        key = identity(objects, OBJECT_KEYWORDS)
        if key not in self._by_identity:
            name, definition = self._expander.definitions.get(key, (None, None))
            preferred_name = class_name(name or _title(objects)) or context.preferred_name()
            draft = self.drafts.new(preferred_name, context.owner, name_is_given=bool(name))
            self._by_identity[key] = draft
            self.docs[draft] = {None: doc_of([definition]) or _own_doc(objects)}
            if definition is not None:
                self.definitions[draft.id] = definition
            self._pending.append((objects, draft))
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
                    self.free_keys.add((draft.id, key, frozenset(filter(keys.get, keys))))
                else:
                    alternatives += self._map_values(other)
            optional = one_way or not all(keys.get(key) for keys in named)
            fields[key] = self.type_of(alternatives, TypeContext(key, draft)), optional
        return fields

    def _is_one_way(self, part: Subschema) -> bool:
        """In OpenAPI, such a property is required only in responses, or only in requests."""
        if not is_one_way(part):
            return False
        return (
            part.get("writeOnly") is True or self._document.dialect_of(part).has_one_way_properties
        )

    def _document_fields(self, objects: Alternatives, draft: RecordDraft) -> None:
        docs: Docs = {key: doc_of(_declarations(objects, key)) for key in draft.fields}
        # A shared field is the same in each case as in their base.
        shared = self.docs[draft.base] if draft.base else {}
        own = self.docs[draft].get(None) if draft in self.docs else _own_doc(objects)
        self.docs[draft] = {**docs, **shared, None: own}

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
            case = self.drafts.new_case(draft, value, class_name(name or ""))
            case.fields = self._fields(members, case) | tag_field
            cases.append(case)
            if name and all(marked_part(one, "any_tag") for one in members):
                self._subtypes.append(case)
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
