"""Expands `$ref`, `allOf`, `anyOf` and `oneOf` into a flat list of alternatives.

This is disjunctive normal form: a value must match one alternative, and so all of its subschemas.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple

from jsonvalue.schema.json_schema.document import SchemaDocument, Subschema, too_many_combinations
from jsonvalue.schema.json_schema.keywords import ANNOTATIONS
from jsonvalue.schema.model import Tag
from jsonvalue.value.tree import NonFinite, Tree, describe, equal

Identity = frozenset[frozenset[int]]

OBJECT_KEYWORDS = ("properties", "required", "additionalProperties", "patternProperties")
ARRAY_KEYWORDS = ("items", "prefixItems")

_TYPE_NAMES = ("null", "boolean", "integer", "number", "string", "array", "object")
_TYPE_OF = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    **dict.fromkeys((float, Decimal, NonFinite), "number"),
    str: "string",
    list: "array",
    dict: "object",
}
_MAX_ALTERNATIVES = 2000
_MAX_STEPS = 2_000_000
# A schema with only these keywords is fully described by `Alternative.types` and `values`.
_EXPANDED_KEYWORDS = ANNOTATIONS | {
    "$ref",
    "allOf",
    "anyOf",
    "oneOf",
    "type",
    "enum",
    "const",
    "nullable",
}


class NamedEnum(NamedTuple):
    """A definition that lists its values. `schema_id` tells apart two that have one name."""

    name: str
    schema_id: int
    size: int


@dataclass(frozen=True)
class Alternative:
    """Subschemas that must all hold. `types` and `values` are None where any is allowed.

    `name` and `enum` come from the `$ref` that led here, and `tag` is the discriminator's key, if
    there was one.
    """

    parts: tuple[Subschema, ...] = ()
    types: frozenset[str] | None = None
    values: list[Tree] | None = None
    name: str | None = None
    tag: str | None = None
    enum: NamedEnum | None = None

    def kinds(self) -> frozenset[str] | None:
        """Return the JSON types allowed. Without `type`, guess them from the other keywords."""
        if self.values is not None:
            return frozenset(map(self.type_of, self.values))
        if self.types is not None:
            return self.types - {"integer"} if "number" in self.types else self.types
        implied_by = {"object": OBJECT_KEYWORDS, "array": ARRAY_KEYWORDS}
        return (
            frozenset(name for name, words in implied_by.items() if self.parts_with(words)) or None
        )

    def type_of(self, value: Tree) -> str:
        name = _TYPE_OF[type(value)]
        if self.types is None or name not in ("integer", "number"):
            return name
        return "number" if "number" in self.types else "integer"

    def parts_with(self, keywords: Iterable[str]) -> list[Subschema]:
        return [part for part in self.parts if not part.keys().isdisjoint(keywords)]


NULL = Alternative(types=frozenset(("null",)))


def identity(alternatives: Iterable[Alternative], keywords: Sequence[str]) -> Identity:
    """Return a key that is equal for alternatives with the same subschemas, however reached."""
    return frozenset(frozenset(map(id, one.parts_with(keywords))) for one in alternatives)


def distinct(alternatives: Iterable[Alternative]) -> list[Alternative]:
    """Drop duplicates, which would otherwise double in number at each level of nesting."""
    found: dict[object, Alternative] = {}
    for one in alternatives:
        values = None if one.values is None else tuple(map(id, one.values))
        found.setdefault((tuple(map(id, one.parts)), one.types, values, one.name, one.tag), one)
    return list(found.values())


class AlternativeExpander:
    def __init__(self, document: SchemaDocument) -> None:
        self.document = document
        # The name and the definition of the objects that `$ref`s led to.
        self.definitions: dict[Identity, tuple[str, Tree]] = {}
        # Names that replace those in `$ref`s, by the id of the definition.
        self.given_names: dict[int, str] = {}
        self._tag_parts: dict[tuple[str, Tag | None], Subschema] = {}
        self._steps = 0
        # Each schema's alternatives, by its id. Holding the schema stops the id from being reused.
        self._expanded: dict[int, tuple[Subschema, list[Alternative]]] = {}
        self._cycles = 0
        # How many schemas the current top-level expansion has visited.
        self._visits = 0

    def all_of(self, schemas: Iterable[Tree], holder: Tree) -> list[Alternative]:
        """Return the alternatives that satisfy all of `schemas`. Errors point at `holder`."""
        found = [Alternative()]
        for schema in schemas:
            found = self._product(found, self._expand(schema, holder, ()))
        return found

    def _expand(self, schema: Tree, holder: Tree, ancestors: tuple[int, ...]) -> list[Alternative]:
        self._count_steps(1)
        if type(schema) is bool:
            return [Alternative()] if schema else []
        if id(schema) in ancestors:
            self._cycles += 1
            return [Alternative()]
        if id(schema) in self._expanded:
            _, found = self._expanded[id(schema)]
            self._count_steps(len(found))
            return found
        if type(schema) is not dict:
            raise self.document.error(f"{describe(schema)} is not a JSON Schema", holder)
        get, inside = self.document.get, (*ancestors, id(schema))
        self._visits = self._visits + 1 if ancestors else 1
        self.document.check_growth(self._visits)
        cycles, found = self._cycles, self._own_keywords(schema)
        if "$ref" in schema:
            found = self._product(self._follow(get(schema, "$ref", str), schema, inside), found)
        for member in get(schema, "allOf", list):
            found = self._product(found, self._expand(member, schema, inside))
        for members in self._choices(schema):
            found = self._product(found, self._expand_choice(schema, members, inside))
        found = distinct([*found, NULL] if schema.get("nullable") is True else found)
        self.document.check_growth(len(found))
        # What a schema in a cycle expands to depends on where the cycle was entered.
        if cycles == self._cycles:
            self._expanded[id(schema)] = schema, found
        return found

    def _own_keywords(self, schema: Subschema) -> list[Alternative]:
        types = None
        if "type" in schema:
            names = schema["type"] if type(schema["type"]) is list else [schema["type"]]
            for name in names:
                if name not in _TYPE_NAMES:
                    raise self.document.error(f"{describe(name)} is not a JSON Schema type", schema)
            types = frozenset(names)
        values = self.document.get(schema, "enum", list) if "enum" in schema else None
        values = [schema["const"]] if "const" in schema else values
        parts = () if schema.keys() <= _EXPANDED_KEYWORDS else (schema,)
        return _intersect(Alternative(parts, types), Alternative(values=values))

    def _follow(
        self, reference: str, holder: Subschema, ancestors: tuple[int, ...]
    ) -> list[Alternative]:
        return self.definition(*self.document.follow(reference, holder), holder, ancestors)

    def definition(
        self, target: Tree, name: str | None, holder: Tree, ancestors: tuple[int, ...] = ()
    ) -> list[Alternative]:
        """Return the alternatives of a schema that has a name of its own."""
        name = self.given_names.get(id(target), name)
        found = self._expand(target, holder, ancestors)
        listed = [one for one in found if one.kinds() != NULL.types]
        if name and listed and all(one.values for one in listed):
            values = {repr(value) for one in listed for value in one.values or ()} - {"None"}
            enum = listed[0].enum
            if enum is None or enum.size != len(values):
                enum = NamedEnum(name, id(target), len(values))
            return [replace(one, enum=enum) for one in found]
        objects = [one for one in found if "object" in (one.kinds() or ())]
        if name and objects and id(target) not in ancestors:
            self.definitions.setdefault(identity(objects, OBJECT_KEYWORDS), (name, target))
        if len(objects) != 1 or objects[0].tag is not None:
            return found
        return [replace(one, name=name) for one in found]

    def _choices(self, schema: Subschema) -> list[list[Tree]]:
        get = self.document.get
        listed = [get(schema, word, list) for word in ("anyOf", "oneOf") if word in schema]
        references = dict.fromkeys(self.document.discriminator(schema)[1].values())
        if references and not listed:
            return [[self.document.reference_from(schema, text) for text in references]]
        return listed

    def _expand_choice(
        self, schema: Subschema, members: list[Tree], ancestors: tuple[int, ...]
    ) -> list[Alternative]:
        references = [member.get("$ref") if type(member) is dict else None for member in members]
        targets = [
            id(self.document.follow(text, member)[0]) if type(text) is str else None
            for text, member in zip(references, members, strict=True)
        ]
        if any(target in ancestors[:-1] for target in targets):
            # This union was reached from one of its own cases, so the choice is already made.
            self._cycles += 1
            return [Alternative()]
        tag, mapping = self.document.discriminator(schema)
        values: dict[int, list[str]] = {}
        for value, reference in mapping.items():
            values.setdefault(id(self.document.follow(reference, schema)[0]), []).append(value)
        found = []
        for member, target in zip(members, targets, strict=True):
            if tag is None:
                found += self._expand(member, schema, ancestors)
            elif not _is_other_tag_case(member, tag):
                cases = self._expand(member, schema, ancestors)
                found += self._tagged(cases, tag, values.get(target or 0, []))
        return found

    def _tagged(self, cases: list[Alternative], tag: str, values: list[str]) -> list[Alternative]:
        """Add to each case a subschema that requires its tag, as the discriminator implies."""
        found = []
        for case in cases:
            if "object" not in (case.kinds() or ("object",)):
                found.append(case)
                continue
            own = self.property_alternatives(case, tag)
            implied = None if own and all(one.values for one in own) else case.name
            chosen: Sequence[Tag | None] = [_tag_value(text, own) for text in values]
            for value in chosen or [implied]:
                const = {} if value is None else {"const": value}
                part = {"properties": {tag: const}, "required": [tag]}
                part = self._tag_parts.setdefault((tag, value), part)
                found.append(replace(case, parts=(*case.parts, part), tag=tag))
        return found

    def is_implied(self, part: Subschema) -> bool:
        """Say whether `_tagged` made this subschema, so that it is not in the document."""
        return any(part is implied for implied in self._tag_parts.values())

    def property_alternatives(self, owner: Alternative, key: str) -> list[Alternative]:
        """Return the alternatives for the value under one key of an object."""
        holders = self.declaring(owner, key)
        schemas = (part["properties"][key] for part in holders)
        return self.all_of(schemas, holders[0]["properties"] if holders else None)

    def declaring(self, owner: Alternative, key: str) -> list[Subschema]:
        """Return the subschemas of an object that have a key among their `properties`."""
        return [part for part in owner.parts if key in self.document.get(part, "properties", dict)]

    def _product(self, left: list[Alternative], right: list[Alternative]) -> list[Alternative]:
        if len(left) > 1 and len(left) * len(right) > _MAX_ALTERNATIVES:
            # Too many combinations. Dropping `right` is safe, since it only allows more values.
            return left
        self._count_steps(len(left) * len(right))
        return [merged for one in left for other in right for merged in _intersect(one, other)]

    def _count_steps(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise too_many_combinations()


def _tag_value(text: str, allowed: list[Alternative]) -> Tag:
    """Return the tag that a key of a discriminator's mapping stands for, which may be a number."""
    kinds = {kind for one in allowed for kind in one.kinds() or ("string",)}
    is_number = re.fullmatch("-?[0-9]{1,100}", text) and kinds and "string" not in kinds
    return int(text) if is_number else text


def _is_other_tag_case(member: Tree, tag: str) -> bool:
    """Recognise the "any other tag" member that the exporter writes for a union's base."""
    properties = member.get("properties") if type(member) is dict and len(member) == 1 else None
    schema = properties.get(tag) if type(properties) is dict and len(properties) == 1 else None
    return type(schema) is dict and "not" in schema


def _intersect(one: Alternative, other: Alternative) -> list[Alternative]:
    """Return the alternative in which both hold, or none if no value fits both."""
    types = one.types if other.types is None else other.types
    if one.types is not None and other.types is not None:
        types = _with_integer(one.types) & _with_integer(other.types)
    values = one.values if other.values is None else other.values
    if one.values is not None and other.values is not None:
        values = [v for v in one.values if any(equal(v, allowed) for allowed in other.values)]
    if values is not None and types is not None:
        allowed = _with_integer(types)
        values = [value for value in values if _has_type(value, allowed)]
    if (types is not None and not types) or (values is not None and not values):
        return []
    known = set(map(id, one.parts))
    parts = (*one.parts, *(part for part in other.parts if id(part) not in known))
    names = other.name or one.name, other.tag or one.tag, other.enum or one.enum
    return [Alternative(parts, types, values, *names)]


def _has_type(value: Tree, names: frozenset[str]) -> bool:
    is_whole = type(value) is float and value.is_integer()
    return _TYPE_OF[type(value)] in names or (is_whole and "integer" in names)


def _with_integer(types: frozenset[str]) -> frozenset[str]:
    return types | {"integer"} if "number" in types else types
