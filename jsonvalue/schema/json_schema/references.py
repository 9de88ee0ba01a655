"""Finds what a `$ref` names, by `$id`, anchor, pointer or relative path. It fetches nothing."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urljoin

from jsonvalue.errors import JsonError
from jsonvalue.path import Key, pointer_keys, quote
from jsonvalue.schema.json_schema.files import SchemaFiles, path_of
from jsonvalue.schema.json_schema.keywords import SCHEMA_MAPS
from jsonvalue.value.navigate import select
from jsonvalue.value.tree import CONTAINERS, Tree

# The keywords whose keys are names, and whose values are schemas.
_NAMED = frozenset((*SCHEMA_MAPS, "$defs", "definitions", "schemas", "responses"))
# An `$id` under these is data.
_DATA = frozenset(("enum", "const", "default", "example", "examples"))
_DRAFT = r"https?://json-schema\.org/(?:draft-0([3467])|draft/(2019|2020)-\d\d)/"
_METASCHEMA = re.compile(rf"{_DRAFT}(?:schema|meta/[a-z-]+)(?:#.*)?")
_NOTHING = object()


class Unresolved(JsonError):
    """A `$ref` that cannot be followed. `SchemaDocument` says where it stands."""


@dataclass(eq=False)
class Resource:
    """A file, or a schema in one that has its own `$id`. References start from its `uri`.

    `draft` is 3 to 7, 2019 or 2020, or None if no `$schema` says.
    """

    uri: str
    file: str
    root: Tree
    draft: int | None
    anchors: dict[str, Tree] = field(default_factory=dict)
    dynamic_anchors: dict[str, Tree] = field(default_factory=dict)


def is_metaschema(reference: str) -> bool:
    """Say whether this names a schema of schemas, which every validator has built in."""
    return _METASCHEMA.fullmatch(reference) is not None


class Resolver:
    def __init__(self, files: SchemaFiles) -> None:
        self._files = files
        self._by_uri: dict[str, Resource] = {}
        # Many folders of schemas use relative `$id`s as if they were absolute.
        self._by_written_id: dict[str, Resource] = {}
        self._enclosing: dict[int, Resource] = {}
        self._found: dict[tuple[str, Resource], tuple[Tree, str | None]] = {}
        # Holding these stops their ids from being reused.
        self._adopted: list[Tree] = []
        for uri in list(files.trees):
            self._add_file(uri)

    @property
    def size(self) -> int:
        """How many objects the files have."""
        return len(self._enclosing) - len(self._adopted)

    def adopt(self, part: dict[str, Any], holder: Tree) -> dict[str, Any]:
        """Treat an object that is in no file as if it were in `holder`."""
        self._enclosing[id(part)] = self.resource_of(holder)
        self._adopted.append(part)
        return part

    def resource_of(self, part: Tree) -> Resource:
        """Return the resource that an object is in."""
        return self._enclosing.get(id(part)) or self._by_uri[self._files.given[0]]

    def resolve(self, reference: str, start: Resource) -> tuple[Tree, str | None]:
        """Return the schema that a reference names, and the name that it has there."""
        if (reference, start) not in self._found:
            self._found[reference, start] = self._resolve(reference, start)
        return self._found[reference, start]

    def _resolve(self, reference: str, start: Resource) -> tuple[Tree, str | None]:
        address, _, fragment = reference.partition("#")
        resource = self._resource_at(address, start) if address else start
        if resource is None and is_metaschema(reference):
            return True, None
        if resource is None:
            raise self._outside(reference, start)
        target, name = resource.root, stem_of(address) or None
        fragment = unquote(fragment)
        if fragment and not fragment.startswith("/"):
            target, name = resource.anchors.get(fragment, _NOTHING), fragment
        for name in pointer_keys(fragment) if fragment.startswith("/") else ():
            if type(target) is dict and name not in target and type(target.get("$ref")) is str:
                # An API in several files may have a `$ref` in place of its `components.schemas`.
                target, _ = self.resolve(target["$ref"], self.resource_of(target))
            is_index = type(target) is list and name.isdecimal() and len(name) < 10
            key: Key = int(name) if is_index else name
            found = select(target, (key,), None) if type(target) in CONTAINERS else []
            target = found[0][0] if found else _NOTHING
        if target is _NOTHING:
            raise Unresolved(f"the $ref {quote(reference, 80)} names nothing")
        return target, name

    def _resource_at(self, address: str, start: Resource) -> Resource | None:
        uri = _joined(start.uri, address)
        if uri in self._by_uri:
            return self._by_uri[uri]
        # A file's `$id` is often a URL, while its references mean the files beside it.
        for candidate in (uri, _joined(start.file, address)) if self._files.folders else ():
            path = path_of(candidate)
            if path and self._files.allows(path) and path.is_file():
                return self._add_file(self._files.read(path))
        if not is_metaschema(address):
            for file in self._files.read_neighbours():
                self._add_file(file)
        return self._by_uri.get(uri) or self._by_written_id.get(address)

    def _outside(self, reference: str, start: Resource) -> Unresolved:
        shown = f"the $ref {quote(reference, 80)}"
        if not self._files.folders:
            advice = "no URL is fetched for a $ref; to use other files, give the schema by its path"
            return Unresolved(f"{shown} leads outside the document", hint=advice)
        path = path_of(_joined(start.file, reference.partition("#")[0]))
        if path is None:
            advice = "no URL is fetched for a $ref: save that schema in the folder, with its $id"
            return Unresolved(f"{shown} is the $id of no schema in the folder", hint=advice)
        if self._files.allows(path):
            return Unresolved(f"{shown} names no file")
        advice = "give a folder that holds all the files, in place of one file"
        return Unresolved(f"{shown} leads outside the schema's folder", hint=advice)

    def _add_file(self, uri: str) -> Resource:
        if uri in self._by_uri and self._by_uri[uri].file == uri:
            return self._by_uri[uri]
        tree = self._files.trees[uri]
        whole = self._by_uri[uri] = Resource(uri, uri, tree, None)
        # Each container, its resource, and its key. The key is "" for a schema under a name.
        pending: list[tuple[Tree, Resource, str]] = [(tree, whole, "")]
        while pending:
            value, resource, role = pending.pop()
            if type(value) is list:
                pending += [(item, resource, role) for item in value if type(item) in CONTAINERS]
            elif type(value) is dict:
                if role not in _DATA and role not in _NAMED:
                    resource = self._identify(value, resource)
                self._enclosing[id(value)] = resource
                pending += [
                    (item, resource, role if role in _DATA else "" if role in _NAMED else key)
                    for key, item in value.items()
                    if type(item) in CONTAINERS
                ]
        return whole

    def _identify(self, schema: dict[str, Any], resource: Resource) -> Resource:
        """Note a schema's `$id` and anchors, and return the resource that it is in."""
        draft = resource.draft
        if type(dialect := schema.get("$schema")) is str and (found := re.match(_DRAFT, dialect)):
            draft = int(found[1] or found[2])
        name = schema.get("id" if draft in (3, 4) else "$id")
        is_top = schema is resource.root
        if is_top:
            resource.draft = draft
        # Up to draft 7, whatever stands beside a `$ref` is ignored.
        if type(name) is str and (is_top or "$ref" not in schema or (draft or 2020) > 7):
            address, _, anchor = name.partition("#")
            if address:
                uri = _joined(resource.uri, address)
                resource = resource if is_top else Resource(uri, resource.file, schema, draft)
                resource.uri = uri
                self._by_uri.setdefault(uri, resource)
                self._by_written_id.setdefault(address, resource)
            resource.anchors.setdefault(anchor, schema)
        if type(name := schema.get("$anchor")) is str:
            resource.anchors[name] = schema
        if type(name := schema.get("$dynamicAnchor")) is str:
            resource.anchors[name] = resource.dynamic_anchors[name] = schema
        if schema.get("$recursiveAnchor") is True and schema is resource.root:
            resource.dynamic_anchors[""] = schema
        return resource


def stem_of(address: str) -> str:
    """Return the name of the schema in a file: "common/user.schema.json" gives "user"."""
    return unquote(address.rpartition("/")[2]).partition(".")[0]


def _joined(base: str, address: str) -> str:
    try:
        return urljoin(base, address)
    except ValueError:
        return address
