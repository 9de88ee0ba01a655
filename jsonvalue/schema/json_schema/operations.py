"""The JSON bodies of an API's requests and responses, named after their operations."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple

from jsonvalue.schema.json_schema.document import SchemaDocument, Subschema
from jsonvalue.schema.naming import pascal_case
from jsonvalue.value.tree import Tree

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_may_be_json = re.compile(r"[^;]*json|(?:\*|application)/\*", re.I).match

# Given what is being read, returns a context that may report a fault in it and go on.
Guard = Callable[[str], AbstractContextManager[object]]


class Body(NamedTuple):
    """`shared_name` is that of the request or response, if operations share it by a `$ref`."""

    name: str
    schema: Tree
    shared_name: str | None


def bodies_of(document: SchemaDocument, guard: Guard) -> list[Body]:
    finder = _BodyFinder(document, guard)
    for api in document.apis():
        for section in ("paths", "webhooks", "x-webhooks"):
            with guard(section):
                for path, item in finder.members(api, section):
                    finder.add_path(api, path, item)
    return finder.bodies


class _BodyFinder:
    def __init__(self, document: SchemaDocument, guard: Guard) -> None:
        self._document, self._guard = document, guard
        self._callbacks: set[int] = set()
        self.bodies: list[Body] = []

    def members(self, holder: Subschema, key: str) -> Iterator[tuple[str, Tree]]:
        """Yield the members of the object under a key, less its extensions."""
        found = self._object(holder.get(key)).items()
        return ((name, member) for name, member in found if not name.startswith("x-"))

    def _object(self, part: Tree) -> Subschema:
        found, _ = self._document.resolved(part)
        return found if type(found) is dict else {}

    def add_path(self, api: Subschema, path: str, item: Tree) -> None:
        with self._guard(path):
            item = self._object(item)
            for method in filter(_METHODS.__contains__, item):
                operation = self._object(item[method])
                given = operation.get("operationId")
                name = pascal_case(given) if type(given) is str else ""
                self._add_operation(api, name or pascal_case(f"{method} {path}"), item, operation)

    def _add_operation(
        self, api: Subschema, name: str, item: Subschema, operation: Subschema
    ) -> None:
        with self._guard(f"{name}Request"):
            # In Swagger 2 the body is a parameter, which the operation may have from its path.
            parameters = [*self._list(operation, "parameters"), *self._list(item, "parameters")]
            requests = (one for one in parameters if self._object(one).get("in") == "body")
            request = operation.get("requestBody") or ("swagger" in api and next(requests, None))
            self._add(f"{name}Request", request, operation.get("consumes", api.get("consumes")))
        responses = sorted(self.members(operation, "responses"), key=lambda pair: pair[0])
        # The first success that has a body is the response. So is a default that stands for it.
        plain = [status for status, _ in responses if status.startswith("2")] or ["default"]
        for status, response in responses:
            suffix = "Default" if status == "default" else status.upper()
            own = f"{name}Response{'' if status in plain else suffix}"
            with self._guard(own):
                is_added = self._add(own, response, operation.get("produces", api.get("produces")))
                plain = [] if is_added and status in plain else plain
        for event, callback in self.members(operation, "callbacks"):
            if id(callback) not in self._callbacks:
                self._callbacks.add(id(callback))
                for inner in self._object(callback).values():
                    self.add_path(api, f"{name} {event}", inner)

    def _list(self, holder: Subschema, key: str) -> list[Tree]:
        return found if type(found := holder.get(key)) is list else []

    def _add(self, name: str, message: Tree, media_types: Tree) -> bool:
        """Add the body of a request or a response, and say whether it has one that is JSON."""
        message, shared_name = self._document.resolved(message)
        message = self._object(message)
        # Swagger 2 has one schema for all of an operation's media types.
        listed = media_types if type(media_types) is list and media_types else ["*/*"]
        content = self._object(message.get("content")) or dict.fromkeys(map(str, listed), message)
        for media_type in sorted(content, key=lambda text: not text.startswith("application/json")):
            schema = self._object(content[media_type]).get("schema")
            if _may_be_json(media_type) and type(schema) is dict and not _is_file(schema):
                self.bodies.append(Body(name, schema, shared_name))
                return True
        return False


def _is_file(schema: Subschema) -> bool:
    return schema.get("type") == "file" or schema.get("format") in ("binary", "file")
