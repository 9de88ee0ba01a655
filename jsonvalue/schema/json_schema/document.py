"""A JSON Schema or OpenAPI document: resolving references in it, and locating errors."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urljoin

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, LimitError
from jsonvalue.path import JsonPath, Key, Trail, format_trail, parse_path, pointer_keys, quote
from jsonvalue.schema.naming import pascal_case
from jsonvalue.value.navigate import select, step_error
from jsonvalue.value.tree import CONTAINERS, Tree, describe

_KEYWORDS = frozenset(
    (
        *("type", "enum", "const", "$ref", "allOf", "anyOf", "oneOf", "not", "if", "required"),
        *("properties", "additionalProperties", "patternProperties", "items", "prefixItems"),
    )
)
_KIND_NAMES: dict[type, str] = {dict: "an object", list: "an array", str: "a string"}
ANNOTATION_KEYWORDS = frozenset(
    ("$schema", "$id", "$comment", "title", "description", "default", "examples")
)
# Our own keyword, for what the standard ones cannot say: a scalar's wire form, a schema's roots.
EXTENSION = "x-jsonvalue"
_DEFINITIONS = (("components", "schemas"), ("$defs",), ("definitions",))
# One schema may expand to this many parts, and to ten more for each container in the document.
_BASE_EXPANSION_LIMIT = 10_000
AT = Option("at", ..., scope="schema")


def too_many_combinations() -> LimitError:
    return LimitError(
        "the schema has too many combinations of anyOf, oneOf, allOf and prefixItems",
        hint=Advice("name a smaller part of it with ", AT),
    )


class SchemaDocument:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def schema_at(self, at: JsonPath | None) -> tuple[Tree, str | None]:
        """Return the schema at a path or a `#/...` pointer, and the key that it is under."""
        if isinstance(at, str) and at.startswith("#"):
            schema, name = self.follow(at, self._tree)
        else:
            found: list[tuple[Tree, Trail]] = [(self._tree, None)]
            for step in parse_path(at or ()):
                parent, trail = found[0]
                found = select(parent, (step,), trail)
                if not found:
                    raise step_error(parent, step, trail)
                if len(found) > 1:
                    raise JsonError("the path must name one schema", format_trail(trail))
            schema, trail = found[0]
            name = trail[1] if trail and isinstance(trail[1], str) else None
        if (
            type(schema) is dict
            and _KEYWORDS.isdisjoint(schema)
            and schema.keys() - ANNOTATION_KEYWORDS
        ):
            raise self.error(
                f"{describe(schema)} is not a JSON Schema",
                schema,
                self._not_a_schema_advice(schema),
            )
        return schema, name

    def components(self) -> list[tuple[str, Tree]]:
        """Return the named schemas of a document that is only a collection of them."""
        if type(self._tree) is not dict or not _KEYWORDS.isdisjoint(self._tree):
            return []
        for steps in ((EXTENSION, "roots"), *_DEFINITIONS):
            for schemas, _ in select(self._tree, steps, None):
                if type(schemas) is dict and schemas:
                    return [(name, self._named(name, one)) for name, one in schemas.items()]
        return []

    def _named(self, name: str, schema: Tree) -> Tree:
        """Return the definition that a component only stands for, if that has the same name."""
        if type(schema) is dict and schema.keys() == {"$ref"}:
            target, own = self.follow(self.get(schema, "$ref", str), schema)
            if own and pascal_case(own) == pascal_case(name):
                return target
        return schema

    def _not_a_schema_advice(self, part: Tree) -> str:
        if part is self._tree:
            return "to infer types from data, give it as a sample"
        return Advice("name one schema with ", AT, ", or leave that out to take them all")

    def follow(self, reference: str, holder: Tree) -> tuple[Tree, str | None]:
        """Return what a `$ref` in `holder` names, and the name that it has there."""
        address, _, fragment = reference.partition("#")
        target, name = self._tree, None
        if address:
            target = self._by_id_or_anchor.get(self._absolute(address))
            if target is None:
                raise self.error(
                    f"the $ref {quote(reference, 80)} leads outside the document",
                    holder,
                    "no file or URL is fetched for a $ref: bundle the schemas into one document",
                )
            name = address.rpartition("/")[2].partition(".")[0]
        fragment = unquote(fragment)
        if fragment and not fragment.startswith("/"):
            target, name = self._by_id_or_anchor.get(f"#{fragment}"), fragment
        for name in pointer_keys(fragment) if fragment.startswith("/") else ():
            is_index = type(target) is list and name.isdecimal() and len(name) < 10
            key: Key = int(name) if is_index else name
            target = next((value for value, _ in select(target, (key,), None)), None)
        if target is None:
            raise self.error(f"the $ref {quote(reference, 80)} names nothing", holder)
        return target, name

    def get(self, schema: dict[str, Any], keyword: str, kind: type) -> Any:
        """Return a keyword's value, or an empty one, having checked its kind."""
        value = schema.get(keyword, kind())
        if type(value) is not kind:
            raise self.error(
                f"{keyword} must be {_KIND_NAMES[kind]}, not {describe(value)}", schema
            )
        return value

    def error(self, reason: str, part: Tree, advice: str | None = None) -> JsonError:
        """Return an error with the path of `part` in the document."""
        trail = next((trail for value, trail in self._containers() if value is part), None)
        return JsonError(reason, format_trail(trail), hint=advice)

    def check_growth(self, parts: int) -> None:
        """Raise if a schema has expanded to far more parts than the document has."""
        if parts > _BASE_EXPANSION_LIMIT and parts > _BASE_EXPANSION_LIMIT + 10 * self._size:
            raise too_many_combinations()

    @cached_property
    def _size(self) -> int:
        return sum(1 for _ in self._containers())

    def _absolute(self, address: str) -> str:
        base = self._tree.get("$id") if type(self._tree) is dict else None
        try:
            return urljoin(base, address) if type(base) is str else address
        except ValueError:
            return address

    @cached_property
    def _by_id_or_anchor(self) -> dict[str, Tree]:
        found = {}
        for value, _ in self._containers():
            if type(value) is dict and type(value.get("$anchor")) is str:
                found["#" + value["$anchor"]] = value
            if type(value) is dict and type(name := value.get("$id")) is str:
                found[name if name[:1] == "#" else self._absolute(name).rstrip("#")] = value
        return found

    def _containers(self) -> Iterator[tuple[Tree, Trail]]:
        pending: list[tuple[Tree, Trail]] = [(self._tree, None)]
        for value, trail in pending:
            if type(value) in CONTAINERS:
                yield value, trail
                items = value.items() if type(value) is dict else enumerate(value)
                pending += [(item, (trail, key)) for key, item in items]
