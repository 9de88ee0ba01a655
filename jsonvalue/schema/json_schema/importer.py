"""Builds a `Schema` from JSON Schema, or from a component of an OpenAPI document.

Keywords that only narrow a type, such as `minimum`, `pattern`, `not` and `if`, are ignored.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

from jsonvalue.path import JsonPath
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
    OBJECT_KEYWORDS,
    Alternative,
    AlternativeExpander,
    Identity,
    Subschema,
    distinct,
    identity,
)
from jsonvalue.schema.json_schema.document import SchemaDocument
from jsonvalue.schema.json_schema.exporter import EXTENSION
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
from jsonvalue.schema.naming import tag_rank
from jsonvalue.schema.scalars import (
    CLOCK_KINDS,
    EPOCHS,
    NUMBER_KINDS,
    SCALARS,
    is_date_format,
    json_type,
    kind_of_format,
)
from jsonvalue.value.tree import Tree, too_deep

Alternatives = Sequence[Alternative]

_SCALAR_GROUPS = (("boolean",), ("integer", "number"), ("string",))
# The kind of scalar for each `type` and `format`.
_KINDS = {(spec.json_type, spec.json_format): kind for kind, spec in SCALARS.items()}


def import_schema(tree: Tree, at: JsonPath | None = None, root_name: str | None = None) -> Schema:
    """Return the types that the schema at `at` describes. A `$ref` may lead anywhere in `tree`."""
    preferred_name = None if root_name is None else root_class_name(root_name)
    try:
        return _Importer(SchemaDocument(tree)).run(at, preferred_name)
    except RecursionError:
        raise too_deep("import") from None


def _class_name(name: str) -> str:
    return name if naming.is_class_name(name) else naming.pascal_case(name)


class _Importer:
    def __init__(self, document: SchemaDocument) -> None:
        self._document = document
        self._expander = AlternativeExpander(document)
        self._drafts = SchemaBuilder()
        self._by_identity: dict[Identity, RecordDraft] = {}
        self._pending: deque[tuple[Alternatives, RecordDraft]] = deque()
        # How many types the field that is being imported has so far.
        self._type_size = 0

    def run(self, at: JsonPath | None, preferred_name: str | None) -> Schema:
        schema, name = self._document.schema_at(at)
        root = self._type(self._expander.all_of([schema], schema), TypeContext())
        if self._pending:
            first = self._pending[0][1]
            name = name or (schema.get("title") if isinstance(root, Ref | Nullable) else None)
            own = _class_name(name) if type(name) is str and _root_is(root, first) else ""
            first.preferred_name = preferred_name or (
                own if naming.is_class_name(own) else first.preferred_name
            )
            first.name_is_given = True
        while self._pending:
            self._fill(*self._pending.popleft())
        return self._drafts.finish(root)[0]

    def _type(self, alternatives: Alternatives, context: TypeContext) -> Type:
        # Only records are shared, so nested tuples that repeat a `$ref` grow exponentially.
        self._type_size = self._type_size + 1 if context.enclosing else 1
        self._document.check_growth(self._type_size)
        alternatives = distinct(alternatives)
        kinds = [(one, one.kinds()) for one in alternatives]
        members: list[Type] = []
        collection_id = identity(alternatives, (*OBJECT_KEYWORDS, *ARRAY_KEYWORDS))
        if all(names is not None for _, names in kinds) and context.can_nest(collection_id):
            for group in _SCALAR_GROUPS:
                named = ((one, name) for one, names in kinds for name in names or ())
                scalars = [_scalar(one, name) for one, name in named if name in group]
                members += [_widest_scalar(scalars)] if scalars else []
            if arrays := [one for one, names in kinds if names and "array" in names]:
                members.append(self._array(arrays, context.inside(collection_id)))
            if objects := [one for one, names in kinds if names and "object" in names]:
                members.append(self._object(objects, context, collection_id))
        type_ = UnionOf(tuple(members)) if len(members) > 1 else (*members, AnyType())[0]
        return Nullable(type_) if any(names and "null" in names for _, names in kinds) else type_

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
            # Before 2020-12, `items` held the positions and `additionalItems` the rest.
            old = type(part.get("items")) is list
            if leading := self._document.get(part, "items" if old else "prefixItems", list):
                size = len(leading)
                rest = all_of([part.get("additionalItems" if old else "items", True)], part)
                if any(other.get("maxItems") == size for other in array.parts):
                    rest = []
                fixed = not rest and any(other.get("minItems") == size for other in array.parts)
                return [all_of([schema], part) for schema in leading], rest, fixed
        schemas = [part["items"] for part in parts if part.get("items", []) != []]
        return [], all_of(schemas, parts[0] if parts else None), False

    def _object(self, objects: Alternatives, context: TypeContext, collection_id: Identity) -> Type:
        if not any(map(self._is_record, objects)):
            values = [one for owner in objects for one in self._map_values(owner)]
            return MapOf(self._type(values, context.inside(collection_id)))
        key = identity(objects, OBJECT_KEYWORDS)
        if key not in self._by_identity:
            name = self._expander.names.get(key)
            preferred_name = _class_name(name or _title(objects)) or context.preferred_name()
            self._by_identity[key] = self._drafts.new(
                preferred_name, context.owner, name_is_given=bool(name)
            )
            self._pending.append((objects, self._by_identity[key]))
        return Ref(self._by_identity[key].id)

    def _is_record(self, owner: Alternative) -> bool:
        if any(self._document.get(part, "properties", dict) for part in owner.parts):
            return True
        keyed = any(
            type(part.get("additionalProperties")) is dict or "patternProperties" in part
            for part in owner.parts
        )
        return not keyed and bool(owner.parts_with(("properties", "required")))

    def _map_values(self, owner: Alternative) -> list[Alternative]:
        all_of = self._expander.all_of
        for part in owner.parts_with(("additionalProperties", "patternProperties")):
            schemas = list(self._document.get(part, "patternProperties", dict).values())
            schemas.append(part.get("additionalProperties", not schemas))
            return [one for schema in schemas for one in all_of([schema], part)]
        return [Alternative()]

    def _declared_keys(self, parts: Sequence[Subschema]) -> dict[str, bool]:
        """Map each key that is named to whether it is required."""
        keys = {
            key: False for part in parts for key in self._document.get(part, "properties", dict)
        }
        for part in parts:
            # Draft 3 has `"required": true` in the property itself.
            required = part["required"] if type(part.get("required")) is list else ()
            keys |= {key: True for key in required if type(key) is str}
        return keys

    def _fields(self, objects: Alternatives, draft: RecordDraft) -> DraftFields:
        named = [self._declared_keys(one.parts) for one in objects]
        fields: DraftFields = {}
        for key in dict.fromkeys(key for keys in named for key in keys):
            owners = [one for one, keys in zip(objects, named, strict=True) if key in keys]
            alternatives = [
                one for own in owners for one in self._expander.property_alternatives(own, key)
            ]
            if alternatives:
                # In OpenAPI, a writeOnly property is required only in requests.
                write_only = any(
                    part.get("writeOnly") is True for one in alternatives for part in one.parts
                )
                optional = write_only or not all(keys.get(key) for keys in named)
                fields[key] = self._type(alternatives, TypeContext(key, draft)), optional
        return fields

    def _fill(self, objects: Alternatives, draft: RecordDraft) -> None:
        tagged = self._find_tag(objects)
        if tagged is None:
            draft.fields = self._fields(objects, draft)
            return
        draft.tag, by_value = tagged
        tag_field: DraftFields = {draft.tag: (Scalar("str"), False)}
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
        for value, members in sorted(by_value.items()):
            names = {one.name for one in members}
            name = names.pop() if len(names) == 1 else None
            case = self._drafts.new_case(draft, value, _class_name(name or ""))
            case.fields = self._fields(members, case) | tag_field
            cases.append(case)
        shared = (declared or cases[0].fields) | tag_field
        draft.fields = {
            key: field
            for key, field in shared.items()
            if all(case.fields.get(key) == field for case in cases)
        }
        for case in cases:
            case.fields = draft.fields | case.fields

    def _find_tag(self, objects: Alternatives) -> tuple[str, dict[str, list[Alternative]]] | None:
        """Find a key that each alternative requires, with strings that tell them apart."""
        stated = objects[0].tag
        if len(objects) < 2 and stated is None:
            return None
        named = [self._declared_keys(one.parts) for one in objects]
        keys = [key for key in named[0] if all(own.get(key) for own in named)]
        for key in sorted(keys, key=lambda key: (key != stated, tag_rank(key) or 99, key)):
            by_value: dict[str, list[Alternative]] = {}
            for owner in objects:
                choices = [one.values for one in self._expander.property_alternatives(owner, key)]
                values = [value for listed in choices for value in listed or [None]]
                if not values or any(type(value) is not str for value in values):
                    break
                for value in dict.fromkeys(values):
                    by_value.setdefault(value, []).append(owner)
            else:
                if key == stated or all(len(of) < len(objects) for of in by_value.values()):
                    return key, by_value
        return None


def _scalar(alternative: Alternative, name: str) -> Scalar:
    values = alternative.values
    own = values and [value for value in values if alternative.type_of(value) == name]
    return _import_scalar(name, alternative.parts, own)


def _title(objects: Alternatives) -> str:
    """Return the objects' title if it is one word, such as RefundList, and so meant as a name."""
    titles = [part.get("title") for one in objects for part in one.parts_with(OBJECT_KEYWORDS)]
    return (
        title if len(titles) == 1 and type(title := titles[0]) is str and " " not in title else ""
    )


def _root_is(root: Type, draft: RecordDraft) -> bool:
    return root in (Ref(draft.id), Nullable(Ref(draft.id)))


def _import_scalar(name: str, parts: Sequence[dict[str, Any]], values: list[Any] | None) -> Scalar:
    """Return the scalar of the JSON type `name` that all of `parts` describe."""
    kind, wire, naive = _KINDS[name, None], None, False
    for part in parts:
        if isinstance(part.get("format"), str):
            kind = _KINDS.get((name, part["format"]), kind)
    for part in parts:
        extended = _from_extension(part.get(EXTENSION))
        if extended is not None and json_type(extended) == name:
            kind, wire, naive = extended.kind, extended.wire, extended.naive
    listed = [float(value) if type(value) is Decimal else value for value in values or ()]
    # Neither JSON nor a generated module can write infinity, so such an enum allows any value.
    finite = all(math.isfinite(value) for value in listed if isinstance(value, float))
    choices = tuple(dict.fromkeys(listed)) if values is not None and finite else None
    return Scalar(kind, wire, choices, naive)


def _from_extension(extension: object) -> Scalar | None:
    """Read an `x-jsonvalue` keyword. Return None for one that this release does not understand."""
    if not isinstance(extension, dict):
        return None
    kind, wire = extension.get("kind"), extension.get("wire")
    if kind in CLOCK_KINDS and wire in (None, "z") and extension.get("naive") is True:
        return Scalar(kind, wire, naive=True)
    if not isinstance(kind, str) or kind not in SCALARS or not isinstance(wire, str):
        return None
    if wire == "quoted":
        known = kind in NUMBER_KINDS
    elif wire == "z":
        known = kind in CLOCK_KINDS
    elif wire in EPOCHS:
        known = kind == "datetime"
    else:
        known = kind in ("datetime", kind_of_format(wire)) and "%" in wire and is_date_format(wire)
    return Scalar(kind, wire) if known else None


def _widest_scalar(scalars: Sequence[Scalar]) -> Scalar:
    """Return one scalar that reads whatever any of these does. All have the same JSON kind."""
    forms = {(scalar.kind, scalar.wire) for scalar in scalars}
    kind, wire = scalars[0].kind, scalars[0].wire
    if len(forms) > 1:
        numeric: ScalarKind = "decimal" if ("decimal", None) in forms else "float"
        kind, wire = "str" if json_type(scalars[0]) == "string" else numeric, None
    naive = len(forms) == 1 and any(scalar.naive for scalar in scalars)
    if any(scalar.choices is None for scalar in scalars):
        return Scalar(kind, wire, naive=naive)
    choices = dict.fromkeys(choice for scalar in scalars for choice in scalar.choices or ())
    return Scalar(kind, wire, tuple(choices), naive)
