"""A JSON Schema or OpenAPI document, in one file or several: its schemas, and errors in them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, LimitError
from jsonvalue.path import JsonPath, Trail, format_trail, parse_path, quote
from jsonvalue.schema.json_schema.dialects import IGNORED, Dialect, in_2020_terms, openapi_version
from jsonvalue.schema.json_schema.files import SchemaFiles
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
        self._dialects: dict[Resource, Dialect] = {}
        # What `keywords` returned for each id, and the schema behind each copy that it made.
        self._respelled: dict[int, Subschema] = {}
        self._originals: dict[int, Subschema] = {}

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
                found = found or select(parent := self.resolved(parent)[0], (step,), trail)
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

    def has_key(self, key: str) -> bool:
        return not self._files.is_collection and type(self._tree) is dict and key in self._tree

    def apis(self) -> list[Subschema]:
        """Return the given documents that are Swagger or OpenAPI."""
        return [
            tree for uri in self._files.given if openapi_version(tree := self._files.trees[uri])
        ]

    def components(self) -> list[tuple[str, Tree]]:
        """Return the named schemas of a folder, or of a document that only collects them."""
        if not self._files.is_collection:
            return self._components_of(self._tree)
        found = self._named_in(self._files.given, self._components_of)
        uses = Counter(pascal_case(name) for name, _, _ in found)
        return [
            (name if uses[pascal_case(name)] == 1 else _qualified(name, path), schema)
            for name, path, schema in found
        ]

    def definitions(self) -> list[tuple[str, Tree]]:
        """Return every schema that has a name, in all the files that have been read."""
        found = self._named_in(
            [*self._files.trees], lambda tree: [*self._definitions_of(tree).items()]
        )
        return [(name, schema) for name, _, schema in found]

    def _named_in(
        self, uris: list[str], named_in: Callable[[Tree], list[tuple[str, Tree]]]
    ) -> list[tuple[str, str, Tree]]:
        """Return the name, the file and the schema of what files collect, or are."""
        trees = [(self._files.name_of(uri), self._files.trees[uri]) for uri in uris]
        found = [(name, path, schema) for path, tree in trees for name, schema in named_in(tree)]
        listed = {id(schema) for _, _, schema in found}
        return found + [
            (_file_name(path, tree), path, tree)
            for path, tree in trees
            if id(tree) not in listed and _is_schema_file(tree)
        ]

    def _components_of(self, tree: Tree) -> list[tuple[str, Tree]]:
        is_schema = type(tree) is dict and not CONSTRAINTS.isdisjoint(tree)
        schemas = {} if is_schema else self._definitions_of(tree)
        for name, one in schemas.items():
            if type(one) not in (dict, bool):
                reason = f"{quote(name, 40)} is {describe(one)}, and not a JSON Schema"
                raise self.error(reason, schemas)
        return [(name, self._named(name, one)) for name, one in schemas.items()]

    def _definitions_of(self, tree: Tree) -> dict[str, Tree]:
        for steps in ((EXTENSION, "roots"), *_DEFINITIONS):
            schemas = tree
            for step in steps:
                schemas = self.resolved(schemas.get(step))[0] if type(schemas) is dict else None
            if type(schemas) is dict and schemas:
                return schemas
        return {}

    def _named(self, name: str, schema: Tree) -> Tree:
        """Return the definition that a component only stands for, if that has the same name."""
        if type(schema) is dict and schema.keys() == {"$ref"}:
            # A broken reference is reported when the component is used.
            with suppress(JsonError):
                target, own = self.follow(self.get(schema, "$ref", str), schema)
                if own and pascal_case(own) == pascal_case(name):
                    return target
        return schema

    def _not_a_schema_advice(self, part: Tree) -> str:
        if part is self._tree and self.apis():
            return Advice("this API has no components or JSON bodies, so name a schema with ", AT)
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

    def resolved(self, part: Tree) -> tuple[Tree, str | None]:
        """Follow any `$ref`s that stand in for a part of an API, and return its name too."""
        name, seen = None, set()
        while type(part) is dict and type(part.get("$ref")) is str:
            if id(part) in seen:
                raise self.error("the $ref leads back to itself", part)
            seen.add(id(part))
            part, name = self.follow(part["$ref"], part)
        return part, name

    def dialect_of(self, part: Tree) -> Dialect:
        """A file that says nothing of its dialect has that of the API."""
        resource = self.resource_of(part)
        if resource not in self._dialects:
            documents = [self._files.trees[resource.file], *([] if resource.draft else self.apis())]
            version = next(filter(None, map(openapi_version, documents)), None)
            self._dialects[resource] = Dialect(resource.draft, version)
        return self._dialects[resource]

    def keywords(self, schema: Subschema) -> Subschema:
        """Return a schema as 2020-12 spells it, and the same object each time."""
        if id(schema) not in self._respelled:
            own = self._respelled[id(schema)] = in_2020_terms(schema, self.dialect_of(schema))
            if own is not schema:
                for made in filter(None, (own, own.get(IGNORED))):
                    self._originals[id(self._resolver.adopt(made, schema))] = schema
        return self._respelled[id(schema)]

    def parts(self, schema: Tree) -> Iterator[Subschema]:
        """Yield a schema, and those that `$ref` and `allOf` add to it."""
        pending, seen = [schema], set()
        for part in pending:
            if type(part) is dict and id(part) not in seen:
                seen.add(id(part))
                yield part
                pending += self.get(self.keywords(part), "allOf", list)
                if type(reference := part.get("$ref")) is str:
                    pending.append(self.follow(reference, part)[0])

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
        while id(part) in self._originals:
            part = self._originals[id(part)]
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
