"""A JSON Schema or OpenAPI document, in one file or several: its schemas, and errors in them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, LimitError
from jsonvalue.path import JsonPath, Trail, format_trail, parse_path, quote
from jsonvalue.schema.json_schema.files import SUFFIXES, SchemaFiles
from jsonvalue.schema.json_schema.keywords import ANNOTATIONS, CONSTRAINTS, EXTENSION, OTHERS
from jsonvalue.schema.json_schema.references import Resolver, Resource, Unresolved, stem_of
from jsonvalue.schema.naming import pascal_case
from jsonvalue.value.navigate import select, step_error
from jsonvalue.value.tree import CONTAINERS, Tree, describe

Subschema = dict[str, Any]

_KIND_NAMES: dict[type, str] = {dict: "an object", list: "an array", str: "a string"}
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
    def __init__(self, files: SchemaFiles) -> None:
        self._files = files
        self._tree = files.trees[files.given[0]]
        self._resolver = Resolver(files)

    def __reduce__(self) -> tuple[Any, ...]:
        return SchemaDocument, (self._files,)

    def schema_at(self, at: JsonPath | None) -> tuple[Tree, str | None]:
        """Return the schema at a path or a `#/...` pointer, and the key that it is under."""
        if self._files.is_collection:
            schema, name = self._in_collection(at)
        elif isinstance(at, str) and at.startswith("#"):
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
        if type(schema) is dict and not _is_schema(schema):
            raise self.error(
                f"{describe(schema)} is not a JSON Schema",
                schema,
                self._not_a_schema_advice(schema),
            )
        return schema, name

    def _in_collection(self, at: JsonPath | None) -> tuple[Tree, str | None]:
        """Among several files, `at` is a file's name, and may go on with a pointer."""
        if at is None:
            raise JsonError("none of the files is a JSON Schema")
        by_name = {self._files.name_of(uri): uri for uri in self._files.given}
        name, _, pointer = at.partition("#") if isinstance(at, str) else ("", "", "")
        if name not in by_name:
            advice = ", ".join(map(quote, list(by_name)[:10])) + " and more" * (len(by_name) > 10)
            raise JsonError(
                f"no schema file is named {quote(str(at))}", hint=f"name one of {advice}"
            )
        schema, own = self.follow(f"#{pointer}", self._files.trees[by_name[name]])
        return schema, own or _file_name(name, schema)

    def components(self) -> list[tuple[str, Tree]]:
        """Return the named schemas of a folder, or of a document that only collects them."""
        if not self._files.is_collection:
            return self._components_of(self._tree)
        found: list[tuple[str, str, Tree]] = []
        for uri in self._files.given:
            tree, path = self._files.trees[uri], self._files.name_of(uri)
            found += [(name, path, schema) for name, schema in self._components_of(tree)]
        listed = {id(schema) for _, _, schema in found}
        for uri in self._files.given:
            tree, path = self._files.trees[uri], self._files.name_of(uri)
            if id(tree) not in listed and _is_schema_file(tree):
                found.append((_file_name(path, tree), path, tree))
        uses = Counter(pascal_case(name) for name, _, _ in found)
        return [
            (name if uses[pascal_case(name)] == 1 else _qualified(name, path), schema)
            for name, path, schema in found
        ]

    def _components_of(self, tree: Tree) -> list[tuple[str, Tree]]:
        if type(tree) is not dict or not CONSTRAINTS.isdisjoint(tree):
            return []
        for steps in ((EXTENSION, "roots"), *_DEFINITIONS):
            for schemas, _ in select(tree, steps, None):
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
        if part is self._tree and not part.keys().isdisjoint(("openapi", "swagger")):
            return Advice("this API has no components, so name one schema with ", AT)
        if part is self._tree:
            return "to infer types from data, give it as a sample"
        return Advice("name one schema with ", AT, ", or leave that out to take them all")

    def follow(self, reference: str, holder: Tree) -> tuple[Tree, str | None]:
        """Return what a `$ref` in `holder` names, and the name that it has there."""
        try:
            return self._resolver.resolve(reference, self.resource_of(holder))
        except Unresolved as error:
            raise self.error(error.reason, holder, error.hint) from None

    def resource_of(self, part: Tree) -> Resource:
        return self._resolver.resource_of(part)

    def reference_from(self, holder: Subschema, reference: str) -> Subschema:
        """Return a new subschema with a `$ref`, which means what it would mean in `holder`."""
        self.follow(reference, holder)
        return self._resolver.adopt({"$ref": reference}, holder)

    def follows_openapi(self, part: Tree) -> bool:
        """Say whether `readOnly` is meant as in OpenAPI, as it is unless a `$schema` says not."""
        resource = self.resource_of(part)
        whole = self._files.trees[resource.file]
        return resource.draft is None or (type(whole) is dict and "openapi" in whole)

    def discriminator(self, schema: Subschema) -> tuple[str | None, dict[str, str]]:
        """Return the key that holds the tag, and the reference for each tag that is mapped."""
        discriminator = schema.get("discriminator")
        if type(discriminator) is not dict or "propertyName" not in discriminator:
            return None, {}
        mapping = self.get(discriminator, "mapping", dict)
        names = {value: self.get(mapping, value, str) for value in mapping}
        return self.get(discriminator, "propertyName", str), {
            value: name
            if "#" in name or "/" in name or name.endswith(SUFFIXES)
            else f"#/components/schemas/{name}"
            for value, name in names.items()
        }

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
        for uri, tree in self._files.trees.items():
            for value, trail in _containers(tree):
                if value is part:
                    located = self._files.with_name(uri, reason)
                    return JsonError(located, format_trail(trail), hint=advice)
        return JsonError(reason, hint=advice)

    def check_growth(self, parts: int) -> None:
        """Raise if a schema has expanded to far more parts than the document has."""
        if parts > _BASE_EXPANSION_LIMIT + 10 * self._resolver.size:
            raise too_many_combinations()


def _is_schema(part: Subschema) -> bool:
    """Unknown keywords are allowed, but an object that has nothing else is more likely data."""
    unknown = [key for key in part.keys() - ANNOTATIONS - OTHERS if not key.startswith("x-")]
    return not unknown or "$schema" in part or not CONSTRAINTS.isdisjoint(part)


def _is_schema_file(tree: Tree) -> bool:
    """A folder may also hold examples, and parts of an API such as paths and parameters."""
    if type(tree) is not dict or CONSTRAINTS.isdisjoint(tree):
        return False
    keywords = tree.keys() & (CONSTRAINTS | ANNOTATIONS | OTHERS)
    has_structure = not keywords.isdisjoint(("$schema", "$id", "properties", "allOf", "oneOf"))
    others = {key for key in tree.keys() - keywords if not key.startswith("x-")}
    return has_structure or others <= {"xml", "externalDocs"}


def _file_name(path: str, schema: Tree) -> str:
    """Name a file's schema by its title, if that is one word, or else by the file."""
    title = schema.get("title") if type(schema) is dict else None
    return title if type(title) is str and title.isidentifier() else stem_of(path)


def _qualified(name: str, path: str) -> str:
    """Tell apart schemas of one name: that of issues/opened.json is "issues opened"."""
    folders, stem = path.split("/")[:-1], stem_of(path)
    return " ".join([*folders, *([stem] if pascal_case(stem) != pascal_case(name) else []), name])


def _containers(tree: Tree) -> Iterator[tuple[Tree, Trail]]:
    pending: list[tuple[Tree, Trail]] = [(tree, None)]
    for value, trail in pending:
        if type(value) in CONTAINERS:
            yield value, trail
            items = value.items() if type(value) is dict else enumerate(value)
            pending += [(item, (trail, key)) for key, item in items]
