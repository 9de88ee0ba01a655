"""What a `discriminator` says: the key that holds the tag, and the schema for each tag."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from jsonvalue.errors import JsonError
from jsonvalue.schema.json_schema.descriptions import class_name
from jsonvalue.schema.json_schema.dialects import is_marked_nullable
from jsonvalue.schema.json_schema.document import SchemaDocument, Subschema
from jsonvalue.schema.json_schema.files import SUFFIXES
from jsonvalue.schema.queries import is_tag
from jsonvalue.value.tree import Tree

# Swagger 2 has no mapping, so its tools let a subtype state its tag with one of these.
_TAG_EXTENSIONS = ("x-discriminator-value", "x-ms-discriminator-value", "x-class")
# The keys of a mapping are strings, even if the tags are numbers.
is_integer_tag = re.compile("-?[0-9]{1,100}").fullmatch


class Case(NamedTuple):
    tag: str
    schema: Tree
    name: str | None


class Subtypes(NamedTuple):
    """The cases that `key` chooses among, if there are any.

    `settled` has the keys that must not choose again in a case, or in what the schema extends.
    """

    key: str
    cases: list[Case]
    settled: frozenset[str]


class Discriminators:
    def __init__(self, document: SchemaDocument) -> None:
        self._document = document
        self._mappings: dict[int, dict[int, list[Case]]] = {}
        self._families: dict[int, list[Case]] = {}

    def key(self, schema: Subschema) -> str | None:
        """Swagger 2 gives the key alone, where OpenAPI 3 has an object."""
        found = self._document.keywords(schema).get("discriminator")
        if type(found) is dict and "propertyName" in found:
            found = self._document.get(found, "propertyName", str)
        return found if type(found) is str else None

    def mapping(self, schema: Subschema) -> dict[int, list[Case]]:
        """Return the cases that a discriminator lists, by the id of their schema."""
        if id(schema) not in self._mappings:
            get, found = self._document.get, schema.get("discriminator")
            mapping = get(found, "mapping", dict) if type(found) is dict else {}
            cases: dict[int, list[Case]] = {}
            for tag in mapping:
                reference = get(mapping, tag, str)
                if not ("#" in reference or "/" in reference or reference.endswith(SUFFIXES)):
                    reference = f"#/components/schemas/{reference}"
                case = Case(tag, *self._document.follow(reference, schema))
                cases.setdefault(id(case.schema), []).append(case)
            self._mappings[id(schema)] = cases
        return self._mappings[id(schema)]

    def subtypes(self, schema: Subschema, settled: frozenset[str]) -> Subtypes:
        """Return what a value of this schema may be, by a discriminator with no `oneOf` beside it.

        The discriminator is the schema's own, or that of a schema which it extends.
        """
        found = Subtypes("", [], settled)
        for base in self._document.parts(schema) if _may_be_in_family(schema) else ():
            key = self.key(base)
            if key is None or key in found.settled or "oneOf" in base or "anyOf" in base:
                continue
            cases = self._family(base, key)
            if base is not schema:
                if not any(case.schema is schema for case in cases):
                    continue
                below = self._extending.get(id(schema), {})
                cases = [case for case in cases if id(case.schema) in below]
            if not found.cases and any(case.schema is not schema for case in cases):
                cases = [self._own_case(c) if c.schema is schema else c for c in cases]
                found = found._replace(key=key, cases=cases)
            found = found._replace(settled=found.settled | {key})
        return found

    def _own_case(self, case: Case) -> Case:
        """Name the case of a value that is of the base type itself, unless a mapping's tag does."""
        is_mapped = id(case.schema) in self.mapping(case.schema)
        return case._replace(name=None if is_mapped else f"Plain{class_name(case.name or '')}")

    def _family(self, base: Subschema, key: str) -> list[Case]:
        """Return the cases of the mapping, and those of the definitions that extend `base`."""
        if id(base) not in self._families:
            mapping = self.mapping(base)
            cases = [case for listed in mapping.values() for case in listed]
            taken = {case.tag for case in cases}
            allowed = self._listed_tags(self._document.parts(base), key)
            implied = [
                Case(tag, schema, name)
                for name, schema in self._extending.get(id(base), {}).values()
                if id(schema) not in mapping
                for tag in self._tags(schema, name, base, key)
                if tag not in taken and (not allowed or tag in allowed)
            ]
            # If the mapping has every subtype, it has said what the base's own tag is, if any.
            is_complete = all(case.schema is base for case in implied)
            self._families[id(base)] = cases if is_complete else cases + implied
        return self._families[id(base)]

    def _tags(self, schema: Subschema, name: str, base: Subschema, key: str) -> list[str]:
        """Return the tags that the document gives a subtype. Its name is the default."""
        parts = list(self._document.parts(schema))
        mappings = (self.mapping(part) for part in parts if self.key(part) == key)
        inherited = set(map(id, self._document.parts(base)))
        types = {str(one.get("type")) for one in self._tag_schemas(parts, key)}
        return (
            [case.tag for mapping in mappings for case in mapping.get(id(schema), ())]
            or [str(schema[word]) for word in _TAG_EXTENSIONS if is_tag(schema.get(word))]
            or self._listed_tags((part for part in parts if id(part) not in inherited), key)
            or ([] if "integer" in types else [name])
        )

    def _tag_schemas(self, parts: Iterable[Subschema], key: str) -> list[Subschema]:
        document = self._document
        declared = (document.get(document.keywords(part), "properties", dict) for part in parts)
        return [one for properties in declared for one in document.parts(properties.get(key))]

    def _listed_tags(self, parts: Iterable[Subschema], key: str) -> list[str]:
        """Return the values of the first `const` or `enum` that these give the key."""
        for one in self._tag_schemas(parts, key):
            values = [one["const"]] if "const" in one else self._document.get(one, "enum", list)
            if values:
                return [str(value) for value in values if is_tag(value)]
        return []

    @cached_property
    def _extending(self) -> dict[int, dict[int, tuple[str, Subschema]]]:
        """For the id of a schema, the definitions that are it or extend it, by their own ids."""
        found: dict[int, dict[int, tuple[str, Subschema]]] = {}
        for name, listed in self._document.definitions():
            # A fault in a definition is reported when that definition is used.
            with suppress(JsonError):
                schema, _ = self._document.resolved(listed) if _is_link(listed) else (listed, None)
                for part in self._document.parts(schema) if _may_be_in_family(schema) else ():
                    found.setdefault(id(part), {}).setdefault(id(schema), (name, schema))
        return found


def _is_link(schema: Tree) -> bool:
    """Say whether a definition only gives a name to a schema in another file."""
    return type(schema) is dict and len(schema) == 1 and str(schema.get("$ref", "#"))[:1] != "#"


def _may_be_in_family(schema: Tree) -> bool:
    """An alias is no subtype, and nor is an `allOf` that is there only to allow null."""
    if type(schema) is not dict or "discriminator" in schema:
        return type(schema) is dict
    if "properties" in schema:
        return "allOf" in schema or "$ref" in schema
    members = schema.get("allOf")
    return type(members) is list and (len(members) > 1 or not is_marked_nullable(schema))
