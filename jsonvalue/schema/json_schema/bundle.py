"""Translates a schema, with all that it refers to, into one JSON Schema 2020-12 for a validator.

The validator then has no reference to resolve outside it, and no older draft or OpenAPI to know.
Annotations, `format` among them, are left out.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from jsonvalue.schema.json_schema.dialects import is_one_way
from jsonvalue.schema.json_schema.discriminators import Discriminators, Subtypes, is_integer_tag
from jsonvalue.schema.json_schema.document import SchemaDocument, Subschema
from jsonvalue.schema.json_schema.keywords import (
    ASSERTIONS,
    FIRST_DRAFT,
    SCHEMA_LISTS,
    SCHEMA_MAPS,
    SUBSCHEMAS,
)
from jsonvalue.schema.json_schema.references import is_metaschema
from jsonvalue.value.tree import Tree

DEFINITIONS = "#/$defs/"
# What lies deeper becomes a definition, so that the bundle is shallow whatever the schema is.
_MAX_DEPTH = 20


class _Context(NamedTuple):
    """What a subschema's meaning depends on, apart from its text."""

    # The outermost `$dynamicAnchor` of each name on the way here.
    anchors: dict[str, Tree]
    # The readOnly and writeOnly properties of the object that it describes.
    one_way: frozenset[str] = frozenset()
    # The keys of the discriminators that have already chosen that object's type.
    settled: frozenset[str] = frozenset()
    depth: int = 0


class Bundler:
    def __init__(self, document: SchemaDocument) -> None:
        self._document = document
        self._discriminators = Discriminators(document)
        self._numbers: dict[object, int] = {}
        self._pending: list[tuple[Tree, _Context]] = []
        # The subschema that each one in the bundle was made from, by id.
        self.origins: dict[int, Subschema] = {}

    def definitions(self, schema: Tree) -> dict[str, Tree]:
        """Return the bundle's `$defs`. The schema itself is under "0"."""
        self._reference(schema, _Context({}))
        found = {}
        for number, (target, context) in enumerate(self._pending):
            self._document.check_growth(number)
            found[str(number)] = self._translate(target, context)
        return found

    def _reference(self, target: Tree, context: _Context) -> Subschema:
        anchors = frozenset((name, id(schema)) for name, schema in context.anchors.items())
        number = self._numbers.setdefault(
            (id(target), anchors, context.one_way, context.settled), len(self._pending)
        )
        if number == len(self._pending):
            self._pending.append((target, context._replace(depth=0)))
        return {"$ref": f"{DEFINITIONS}{number}"}

    def _translate(self, schema: Tree, context: _Context) -> Tree:
        if type(schema) is not dict:
            return schema
        if context.depth > _MAX_DEPTH:
            return self._reference(schema, context)
        resource = self._document.resource_of(schema)
        inner = _Context(resource.dynamic_anchors | context.anchors, depth=context.depth + 1)
        dialect, respelled = self._document.dialect_of(schema), self._document.keywords(schema)
        own = {
            word: value
            for word, value in respelled.items()
            if word not in schema or FIRST_DRAFT.get(word, 0) <= (dialect.draft or 2020)
        }
        one_way = context.one_way
        if dialect.has_one_way_properties and ("required" in own or "allOf" in own):
            one_way |= self._one_way_keys(schema)
        subtypes = self._discriminators.subtypes(schema, context.settled)
        here = inner._replace(one_way=one_way, settled=subtypes.settled)
        out = {keyword: value for keyword, value in own.items() if keyword in ASSERTIONS}
        for keyword, value in own.items():
            if keyword in SUBSCHEMAS:
                out[keyword] = self._translate(value, inner)
            elif keyword in SCHEMA_LISTS and (
                members := self._document.get(respelled, keyword, list)
            ):
                shared = here if keyword == "allOf" else inner
                out[keyword] = [self._translate(member, shared) for member in members]
            elif keyword in SCHEMA_MAPS:
                named = self._document.get(respelled, keyword, dict)
                out[keyword] = {key: self._translate(one, inner) for key, one in named.items()}
        if type(required := out.pop("required", None)) is list:
            keys = (key for key in required if type(key) is str and key not in one_way)
            out["required"] = list(dict.fromkeys(keys))
        if more := [*self._references(schema, here), *self._cases(subtypes, here)]:
            out = {**out, "allOf": [*more, *out.get("allOf", ())]} if out or more[1:] else more[0]
        self.origins[id(out)] = schema
        return {"anyOf": [{"type": "null"}, out]} if dialect.allows_null(schema) else out

    def _references(self, schema: Subschema, context: _Context) -> Iterator[Subschema]:
        for keyword in ("$ref", "$dynamicRef", "$recursiveRef"):
            if keyword not in schema:
                continue
            reference = self._document.get(schema, keyword, str)
            target, _ = self._document.follow(reference, schema)
            anchor = reference.partition("#")[2]
            if target is True and is_metaschema(reference):
                yield {"$ref": reference}
                continue
            if keyword != "$ref" and anchor in self._document.resource_of(target).dynamic_anchors:
                target = context.anchors.get(anchor, target)
            yield self._reference(target, context)

    def _cases(self, subtypes: Subtypes, context: _Context) -> Iterator[Subschema]:
        """An object must also fit the subtype that its tag names."""
        for text, schema, _ in subtypes.cases:
            tags = [text, int(text)] if is_integer_tag(text) else [text]
            has_tag = {"properties": {subtypes.key: {"enum": tags}}, "required": [subtypes.key]}
            yield {"if": {"type": "object", **has_tag}, "then": self._reference(schema, context)}

    def _one_way_keys(self, schema: Subschema) -> frozenset[str]:
        """Return the keys that OpenAPI requires only in responses, or only in requests."""
        return frozenset(
            key
            for part in self._document.parts(schema)
            for key, value in self._document.get(part, "properties", dict).items()
            if any(map(is_one_way, self._document.parts(value)))
        )
