"""`$ref`, `allOf`, `anyOf` and `oneOf` multiplied out: a value fits one of some alternatives."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from jsonvalue.schema.json_schema.document import REMARKS, Document, too_many_combinations
from jsonvalue.value.tree import NonFinite, Tree, describe, equal

Part = dict[str, Any]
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
# A schema with only these says nothing beyond an alternative's `types` and `values`.
_EXPANDED = REMARKS | {"$ref", "allOf", "anyOf", "oneOf", "type", "enum", "const", "nullable"}


@dataclass(frozen=True)
class Alternative:
    """Schemas that all hold. `types` and `values` are None where they allow any.

    `name` is that of the `$ref` by which it was chosen, and `tag` the discriminator of that choice.
    """

    parts: tuple[Part, ...] = ()
    types: frozenset[str] | None = None
    values: list[Tree] | None = None
    name: str | None = None
    tag: str | None = None

    def kinds(self) -> frozenset[str] | None:
        """Return the JSON types allowed. Without `type`, the other keywords tell what is meant."""
        if self.values is not None:
            return frozenset(map(self.type_of, self.values))
        if self.types is not None:
            return self.types - {"integer"} if "number" in self.types else self.types
        meant = {"object": OBJECT_KEYWORDS, "array": ARRAY_KEYWORDS}
        return frozenset(name for name, words in meant.items() if self.having(words)) or None

    def type_of(self, value: Tree) -> str:
        name = _TYPE_OF[type(value)]
        if self.types is None or name not in ("integer", "number"):
            return name
        return "number" if "number" in self.types else "integer"

    def having(self, keywords: Iterable[str]) -> list[Part]:
        return [part for part in self.parts if not part.keys().isdisjoint(keywords)]


NULL = Alternative(types=frozenset(("null",)))


def identity(alternatives: Iterable[Alternative], keywords: Sequence[str]) -> Identity:
    """Alternatives that are made of the same parts are the same, however they were reached."""
    return frozenset(frozenset(map(id, one.having(keywords))) for one in alternatives)


def distinct(alternatives: Iterable[Alternative]) -> list[Alternative]:
    """Keep one of those that were reached in several ways, or each level would double them."""
    found: dict[object, Alternative] = {}
    for one in alternatives:
        values = None if one.values is None else tuple(map(id, one.values))
        found.setdefault((tuple(map(id, one.parts)), one.types, values, one.name, one.tag), one)
    return list(found.values())


class Expander:
    def __init__(self, document: Document) -> None:
        self.document = document
        # The names that `$ref`s gave to objects.
        self.names: dict[Identity, str] = {}
        self._tag_parts: dict[tuple[str, str | None], Part] = {}
        self._steps = 0
        # Each schema's alternatives, by its id. The schema is kept so that the id stays its own.
        self._expanded: dict[int, tuple[Part, list[Alternative]]] = {}
        self._cycles = 0
        # The schemas expanded since the latest outermost one.
        self._visits = 0

    def all_of(self, schemas: Iterable[Tree], holder: Tree) -> list[Alternative]:
        found = [Alternative()]
        for schema in schemas:
            found = self._product(found, self._expand(schema, holder, ()))
        return found

    def _expand(self, schema: Tree, holder: Tree, around: tuple[int, ...]) -> list[Alternative]:
        self._spend(1)
        if type(schema) is bool:
            return [Alternative()] if schema else []
        if id(schema) in around:
            self._cycles += 1
            return [Alternative()]
        if id(schema) in self._expanded:
            _, found = self._expanded[id(schema)]
            self._spend(len(found))
            return found
        if type(schema) is not dict:
            raise self.document.flaw(f"{describe(schema)} is not a JSON Schema", holder)
        get, inside = self.document.get, (*around, id(schema))
        self._visits = self._visits + 1 if around else 1
        self.document.check_growth(self._visits)
        cycles, found = self._cycles, self._own(schema)
        if "$ref" in schema:
            found = self._product(self._follow(get(schema, "$ref", str), schema, inside), found)
        for member in get(schema, "allOf", list):
            found = self._product(found, self._expand(member, schema, inside))
        for members in self._choices(schema):
            found = self._product(found, self._choose(schema, members, inside))
        found = distinct([*found, NULL] if schema.get("nullable") is True else found)
        self.document.check_growth(len(found))
        # What a schema in a cycle expands to depends on where the cycle was entered.
        if cycles == self._cycles:
            self._expanded[id(schema)] = schema, found
        return found

    def _own(self, schema: Part) -> list[Alternative]:
        types = None
        if "type" in schema:
            names = schema["type"] if type(schema["type"]) is list else [schema["type"]]
            for name in names:
                if name not in _TYPE_NAMES:
                    raise self.document.flaw(f"{describe(name)} is not a JSON Schema type", schema)
            types = frozenset(names)
        values = self.document.get(schema, "enum", list) if "enum" in schema else None
        values = [schema["const"]] if "const" in schema else values
        parts = () if schema.keys() <= _EXPANDED else (schema,)
        return _both(Alternative(parts, types), Alternative(values=values))

    def _follow(self, reference: str, holder: Part, around: tuple[int, ...]) -> list[Alternative]:
        target, name = self.document.follow(reference, holder)
        found = self._expand(target, holder, around)
        objects = [one for one in found if "object" in (one.kinds() or ())]
        if name and objects and id(target) not in around:
            self.names.setdefault(identity(objects, OBJECT_KEYWORDS), name)
        if len(objects) != 1 or objects[0].tag is not None:
            return found
        return [replace(one, name=name) for one in found]

    def _choices(self, schema: Part) -> list[list[Tree]]:
        get = self.document.get
        listed = [get(schema, word, list) for word in ("anyOf", "oneOf") if word in schema]
        mapping = self._discriminator(schema)[1]
        if mapping and not listed:
            return [[{"$ref": reference} for reference in dict.fromkeys(mapping.values())]]
        return listed

    def _discriminator(self, schema: Part) -> tuple[str | None, dict[str, str]]:
        discriminator = schema.get("discriminator")
        if type(discriminator) is not dict or "propertyName" not in discriminator:
            return None, {}
        get = self.document.get
        mapping = get(discriminator, "mapping", dict)
        references = {value: get(mapping, value, str) for value in mapping}
        return get(discriminator, "propertyName", str), {
            value: name if "#" in name or "/" in name else f"#/components/schemas/{name}"
            for value, name in references.items()
        }

    def _choose(
        self, schema: Part, members: list[Tree], around: tuple[int, ...]
    ) -> list[Alternative]:
        references = [member.get("$ref") if type(member) is dict else None for member in members]
        targets = [
            id(self.document.follow(text, schema)[0]) if type(text) is str else None
            for text in references
        ]
        if any(target in around[:-1] for target in targets):
            # A case that inherits from its union has made the choice already.
            self._cycles += 1
            return [Alternative()]
        tag, mapping = self._discriminator(schema)
        values: dict[int, list[str]] = {}
        for value, reference in mapping.items():
            values.setdefault(id(self.document.follow(reference, schema)[0]), []).append(value)
        found = []
        for member, target in zip(members, targets, strict=True):
            if tag is None:
                found += self._expand(member, schema, around)
            elif not _is_unseen_case(member, tag):
                cases = self._expand(member, schema, around)
                found += self._tagged(cases, tag, values.get(target or 0, []))
        return found

    def _tagged(self, cases: list[Alternative], tag: str, values: list[str]) -> list[Alternative]:
        """Say in plain keywords what a discriminator means for a case."""
        found = []
        for case in cases:
            if "object" not in (case.kinds() or ("object",)):
                found.append(case)
                continue
            own = self.under(case, tag)
            implied = None if own and all(one.values for one in own) else case.name
            chosen: Sequence[str | None] = values
            for value in chosen or [implied]:
                const = {} if value is None else {"const": value}
                part = {"properties": {tag: const}, "required": [tag]}
                part = self._tag_parts.setdefault((tag, value), part)
                found.append(replace(case, parts=(*case.parts, part), tag=tag))
        return found

    def is_implied(self, part: Part) -> bool:
        return any(part is implied for implied in self._tag_parts.values())

    def under(self, owner: Alternative, key: str) -> list[Alternative]:
        get = self.document.get
        holders = [part for part in owner.parts if key in get(part, "properties", dict)]
        schemas = (part["properties"][key] for part in holders)
        return self.all_of(schemas, holders[0]["properties"] if holders else None)

    def _product(self, left: list[Alternative], right: list[Alternative]) -> list[Alternative]:
        if len(left) > 1 and len(left) * len(right) > _MAX_ALTERNATIVES:
            # To leave a condition out only allows more.
            return left
        self._spend(len(left) * len(right))
        return [both for one in left for other in right for both in _both(one, other)]

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise too_many_combinations()


def _is_unseen_case(member: Tree, tag: str) -> bool:
    """Recognise the member for "any other tag", which the base of a union stands for."""
    properties = member.get("properties") if type(member) is dict and len(member) == 1 else None
    schema = properties.get(tag) if type(properties) is dict and len(properties) == 1 else None
    return type(schema) is dict and "not" in schema


def _both(one: Alternative, other: Alternative) -> list[Alternative]:
    """Return the alternative in which both hold, or none if no value fits both."""
    types = one.types if other.types is None else other.types
    if one.types is not None and other.types is not None:
        types = _with_integer(one.types) & _with_integer(other.types)
    values = one.values if other.values is None else other.values
    if one.values is not None and other.values is not None:
        values = [v for v in one.values if any(equal(v, allowed) for allowed in other.values)]
    if values is not None and types is not None:
        allowed = _with_integer(types)
        values = [value for value in values if _TYPE_OF[type(value)] in allowed]
    if (types is not None and not types) or (values is not None and not values):
        return []
    known = set(map(id, one.parts))
    parts = (*one.parts, *(part for part in other.parts if id(part) not in known))
    return [Alternative(parts, types, values, other.name or one.name, other.tag or one.tag)]


def _with_integer(types: frozenset[str]) -> frozenset[str]:
    return types | {"integer"} if "number" in types else types
