"""Expands `$ref`, `allOf`, `anyOf` and `oneOf` into a flat list of alternatives.

This is disjunctive normal form: a value must match one alternative, and so all of its subschemas.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple

from jsonvalue.schema.json_schema.dialects import IGNORED, is_marked_nullable
from jsonvalue.schema.json_schema.discriminators import Discriminators, Subtypes, is_integer_tag
from jsonvalue.schema.json_schema.document import SchemaDocument, Subschema, too_many_combinations
from jsonvalue.schema.json_schema.keywords import ANNOTATIONS, ASSERTIONS, EXTENSION
from jsonvalue.schema.model import Tag
from jsonvalue.value.tree import NonFinite, Tree, describe, equal

Identity = tuple[frozenset[frozenset[int]], frozenset[int]]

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
    *("$ref", "allOf", "anyOf", "oneOf", "type", "enum", "const", "nullable", IGNORED)
}
# What these hold applies to only some values, or to none.
_CONDITIONAL_KEYWORDS = ("then", "else", IGNORED)
# Marks a case that is one class with its definition, if that is also used by itself.
_ANY_TAG: Subschema = {EXTENSION: {"any_tag": True}}


class NamedEnum(NamedTuple):
    """A definition that lists its values. `schema_id` tells apart two that have one name."""

    name: str
    schema_id: int
    size: int


@dataclass(frozen=True)
class Alternative:
    """Subschemas that must all hold. `types` and `values` are None where any is allowed.

    `name` and `enum` come from the `$ref` that led here, and `tag` is the discriminator's key, if
    there was one. `extras` are subschemas that need not hold, such as a `then`. Their properties
    are optional fields.
    """

    parts: tuple[Subschema, ...] = ()
    types: frozenset[str] | None = None
    values: list[Tree] | None = None
    name: str | None = None
    tag: str | None = None
    enum: NamedEnum | None = None
    extras: tuple[Subschema, ...] = ()

    def kinds(self) -> frozenset[str] | None:
        """Return the JSON types allowed. Without `type`, guess them from the other keywords."""
        if self.values is not None:
            return frozenset(map(self.type_of, self.values))
        if self.types is not None:
            return self.types - {"integer"} if "number" in self.types else self.types
        is_object = self.parts_with(OBJECT_KEYWORDS) or self.has_extra_properties()
        implied = {"object": is_object, "array": self.parts_with(ARRAY_KEYWORDS)}
        return frozenset(filter(implied.get, implied)) or None

    def has_extra_properties(self) -> bool:
        return any(part.get("properties") for part in self.extras)

    def type_of(self, value: Tree) -> str:
        name = _TYPE_OF[type(value)]
        if self.types is None or name not in ("integer", "number"):
            return name
        return "number" if "number" in self.types else "integer"

    def parts_with(self, keywords: Iterable[str]) -> list[Subschema]:
        return [part for part in self.parts if not part.keys().isdisjoint(keywords)]


class _Route(NamedTuple):
    """How a subschema was reached: the ids of those around it, and `Subtypes.settled`."""

    ancestors: tuple[int, ...] = ()
    settled: frozenset[str] = frozenset()


_START = _Route()
NULL = Alternative(types=frozenset(("null",)))


def identity(alternatives: Sequence[Alternative], keywords: Sequence[str]) -> Identity:
    """Return a key that is equal for alternatives with the same subschemas, however reached."""
    own = frozenset(frozenset(map(id, one.parts_with(keywords))) for one in alternatives)
    extras = {id(part): part for one in alternatives for part in one.extras}
    known = declared_keys([part for one in alternatives for part in one.parts] if extras else ())
    return own, frozenset(id_ for id_, part in extras.items() if _may_add_field(part, known))


def _may_add_field(extra: Subschema, known: dict[str, bool]) -> bool:
    """Most extras only put limits on the scalars under known keys, and need no class."""
    if "items" in extra or not declared_keys([extra]).keys() <= known.keys():
        return True
    inner = (schema for schema in _properties(extra).values() if type(schema) is dict)
    return not all(schema.keys() <= ASSERTIONS | ANNOTATIONS for schema in inner)


def declared_keys(parts: Sequence[Subschema]) -> dict[str, bool]:
    """Map each key that is named to whether it is required."""
    keys = {key: False for part in parts for key in _properties(part)}
    for part in parts:
        # Draft 3 has `"required": true` in the property itself.
        required = part["required"] if type(part.get("required")) is list else ()
        keys |= {key: True for key in required if type(key) is str}
    return keys


def declarations(parts: Iterable[Subschema], key: str) -> list[Tree]:
    """Return the schemas that these have for a key among their `properties`."""
    return [part["properties"][key] for part in parts if key in _properties(part)]


def _properties(part: Subschema) -> Subschema:
    """The expander has checked that this is an object."""
    properties: Subschema = part.get("properties", {})
    return properties


def distinct(alternatives: Iterable[Alternative]) -> list[Alternative]:
    """Drop duplicates, which would otherwise double in number at each level of nesting."""
    found: dict[object, Alternative] = {}
    for one in alternatives:
        values = None if one.values is None else tuple(map(id, one.values))
        key = tuple(map(id, one.parts)), one.types, values, one.name, one.tag
        if (first := found.setdefault(key, one)) is not one and one.extras:
            found[key] = replace(first, extras=_joined(first.extras, one.extras))
    return list(found.values())


class AlternativeExpander:
    def __init__(self, document: SchemaDocument) -> None:
        self.document = document
        self._discriminators = Discriminators(document)
        # The name and the definition of the objects that `$ref`s led to.
        self.definitions: dict[Identity, tuple[str, Tree]] = {}
        # Names that replace those in `$ref`s, by the id of the definition.
        self.given_names: dict[int, str] = {}
        self._tag_parts: dict[tuple[str, Tag | None], Subschema] = {}
        self._key_parts: dict[tuple[str, ...], Subschema] = {}
        self._steps = 0
        # Each schema's alternatives, by its id and the keys that were settled.
        self._expanded: dict[tuple[int, frozenset[str]], list[Alternative]] = {}
        self._cycles = 0
        # How many schemas the current top-level expansion has visited.
        self._visits = 0

    def all_of(self, schemas: Iterable[Tree], holder: Tree) -> list[Alternative]:
        """Return the alternatives that satisfy all of `schemas`. Errors point at `holder`."""
        found = [Alternative()]
        for schema in schemas:
            found = self._product(found, self._expand(schema, holder, _START))
        return found

    def _expand(self, schema: Tree, holder: Tree, route: _Route) -> list[Alternative]:
        self._count_steps(1)
        if type(schema) is bool:
            return [Alternative()] if schema else []
        if id(schema) in route.ancestors:
            self._cycles += 1
            return [Alternative()]
        if (found := self._expanded.get((id(schema), route.settled))) is not None:
            self._count_steps(len(found))
            return found
        if type(schema) is not dict:
            raise self.document.error(f"{describe(schema)} is not a JSON Schema", holder)
        self._visits = self._visits + 1 if route.ancestors else 1
        self.document.check_growth(self._visits)
        get, own = self.document.get, self.document.keywords(schema)
        subtypes = self._discriminators.subtypes(schema, route.settled)
        inside = _Route((*route.ancestors, id(schema)), subtypes.settled)
        cycles, found = self._cycles, self._own_keywords(own)
        if "$ref" in own:
            target, name = self.document.follow(get(own, "$ref", str), own)
            found = self._product(self.definition(target, name, own, inside), found)
        for member in get(own, "allOf", list):
            found = self._product(found, self._expand(member, own, inside))
        for word in filter(own.__contains__, ("anyOf", "oneOf")):
            found = self._product(found, self._expand_choice(schema, get(own, word, list), inside))
        found = _with_extras(found, self._conditional(own, inside))
        found = self._expand_subtypes(schema, found, subtypes) if subtypes.cases else found
        # Null is read even where the version has another way to allow it, as the author meant it.
        found = distinct([*found, NULL] if is_marked_nullable(own) else found)
        self.document.check_growth(len(found))
        # What a schema in a cycle expands to depends on where the cycle was entered.
        if cycles == self._cycles:
            self._expanded[id(schema), route.settled] = found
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
        self.document.get(schema, "properties", dict)
        parts = () if schema.keys() <= _EXPANDED_KEYWORDS else (schema,)
        return _intersect(Alternative(parts, types), Alternative(values=values))

    def _conditional(self, schema: Subschema, route: _Route) -> list[Alternative]:
        """Return the alternatives of the subschemas that need not hold."""
        members = [schema[word] for word in _CONDITIONAL_KEYWORDS if word in schema]
        members += self.document.get(schema, "dependentSchemas", dict).values()
        found = [one for member in members for one in self._expand(member, schema, route)]
        for test in self._expand(schema["if"], schema, route) if "if" in schema else ():
            # A test names keys, but says nothing of their types where it fails.
            keys = tuple(declared_keys(test.parts))
            found.append(Alternative((self._key_parts.setdefault(keys, {"required": [*keys]}),)))
        return found

    def definition(
        self, target: Tree, name: str | None, holder: Tree, route: _Route = _START
    ) -> list[Alternative]:
        """Return the alternatives of a schema that has a name of its own."""
        name = self.given_names.get(id(target), name)
        found = self._expand(target, holder, route)
        listed = [one for one in found if one.kinds() != NULL.types]
        if name and listed and all(one.values for one in listed):
            values = {repr(value) for one in listed for value in one.values or ()} - {"None"}
            enum = listed[0].enum
            if enum is None or enum.size != len(values):
                enum = NamedEnum(name, id(target), len(values))
            return [replace(one, enum=enum) for one in found]
        objects = [one for one in found if "object" in (one.kinds() or ())]
        # A base without its subtypes is not what its name stands for.
        if name and objects and not route.settled and id(target) not in route.ancestors:
            self.definitions.setdefault(identity(objects, OBJECT_KEYWORDS), (name, target))
        if len(objects) != 1 or objects[0].tag is not None:
            return found
        return [replace(one, name=name) for one in found]

    def _expand_subtypes(
        self, schema: Subschema, own: list[Alternative], subtypes: Subtypes
    ) -> list[Alternative]:
        found = []
        for tag, subtype, name in subtypes.cases:
            if subtype is schema:
                cases = [replace(one, name=name) for one in own]
            else:
                added = self.definition(subtype, name, schema, _Route((), subtypes.settled))
                cases = self._product(own, added)
            found += self._tagged(cases, subtypes.key, [tag])
        mapped = self._discriminators.mapping(schema)
        if all(id(case.schema) in mapped for case in subtypes.cases):
            return found
        return [replace(one, parts=(*one.parts, _ANY_TAG)) for one in found]

    def _expand_choice(
        self, schema: Subschema, members: list[Tree], route: _Route
    ) -> list[Alternative]:
        references = [member.get("$ref") if type(member) is dict else None for member in members]
        targets = [
            self.document.follow(text, member) if type(text) is str else (None, None)
            for text, member in zip(references, members, strict=True)
        ]
        if any(id(target) in route.ancestors[:-1] for target, _ in targets):
            # This union was reached from one of its own cases, so the choice is already made.
            self._cycles += 1
            return [Alternative()]
        tag = self._discriminators.key(schema)
        if tag is None:
            return [one for member in members for one in self._expand(member, schema, route)]
        mapping, route = (
            self._discriminators.mapping(schema),
            route._replace(settled=route.settled | {tag}),
        )
        names = [name for _, name in targets]
        found = []
        for member, (target, _) in zip(members, targets, strict=True):
            if not _is_other_tag_case(member, tag):
                values = [case.tag for case in mapping.get(id(target), ())]
                found += self._tagged(self._expand(member, schema, route), tag, values, names)
        return found

    def _tagged(
        self, cases: list[Alternative], tag: str, values: list[str], names: Sequence[Tree] = ()
    ) -> list[Alternative]:
        """Add to each case a subschema that requires its tag, as the discriminator implies.

        Without `values`, a case has the tags that it lists, unless it just lists all `names`.
        """
        found = []
        for case in cases:
            if "object" not in (case.kinds() or ("object",)):
                found.append(case)
                continue
            own = self.property_alternatives(case, tag)
            named = [value for one in own for value in one.values or () if value in names]
            lists_names = case.name in named and len(named) > 1
            lists_own = own and all(one.values for one in own) and not lists_names
            implied = None if lists_own else case.name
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
        holders = [part["properties"] for part in owner.parts if key in _properties(part)]
        found = self.all_of((one[key] for one in holders), holders[0] if holders else None)
        if not (extras := declarations(owner.extras, key)):
            return found
        if key in declared_keys(owner.parts):
            return self.with_extra_fields(found, extras)
        return [one for schema in extras for one in self.all_of([schema], owner.extras[0])]

    def with_extra_fields(self, found: list[Alternative], schemas: list[Tree]) -> list[Alternative]:
        """Give the classes and arrays in `found` the properties of schemas that need not hold."""
        extras = [one for schema in schemas for one in self.all_of([schema], schema)]
        return [
            _with_extras([one], extras)[0] if one.parts_with(("properties", "items")) else one
            for one in found
        ]

    def _product(self, left: list[Alternative], right: list[Alternative]) -> list[Alternative]:
        if len(left) > 1 and len(left) * len(right) > _MAX_ALTERNATIVES:
            # Too many combinations. It is safe not to require `right`, which only allows more.
            return _with_extras(left, right, ("properties",))
        self._count_steps(len(left) * len(right))
        return [merged for one in left for other in right for merged in _intersect(one, other)]

    def _count_steps(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise too_many_combinations()


def _tag_value(text: str, allowed: list[Alternative]) -> Tag:
    """Return the tag that a key of a discriminator's mapping stands for, which may be a number."""
    kinds = {kind for one in allowed for kind in one.kinds() or ("string",)}
    is_number = is_integer_tag(text) and kinds and "string" not in kinds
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
    names = other.name or one.name, other.tag or one.tag, other.enum or one.enum
    parts, extras = _joined(one.parts, other.parts), _joined(one.extras, other.extras)
    return [Alternative(parts, types, values, *names, extras)]


def _with_extras(
    found: list[Alternative],
    others: list[Alternative],
    words: Sequence[str] = ("properties", "required", "items"),
) -> list[Alternative]:
    """Add the subschemas of `others` that have one of `words`, as ones that need not hold."""
    extras = {id(part): part for one in others for part in (*one.parts_with(words), *one.extras)}
    if not (added := tuple(extras.values())):
        return found
    return [replace(one, extras=_joined(one.extras, added)) for one in found]


def _joined(first: tuple[Subschema, ...], second: tuple[Subschema, ...]) -> tuple[Subschema, ...]:
    if not (first and second):
        return first or second
    return tuple({id(part): part for part in (*first, *second)}.values())


def _has_type(value: Tree, names: frozenset[str]) -> bool:
    is_whole = type(value) is float and value.is_integer()
    return _TYPE_OF[type(value)] in names or (is_whole and "integer" in names)


def _with_integer(types: frozenset[str]) -> frozenset[str]:
    return types | {"integer"} if "number" in types else types
