"""What older drafts, Swagger 2, OpenAPI 3.0 and Kubernetes spell otherwise than 2020-12 does."""

from __future__ import annotations

from typing import Any, NamedTuple

from jsonvalue.value.tree import Tree

# Holds the keywords that stand beside a `$ref` in a dialect that ignores them.
IGNORED = "x-jsonvalue-ignored"
_NULL_MARKS = ("nullable", "x-nullable")
# These count even there. They only allow more, and real APIs rely on them.
_KEPT_BESIDE_REF = frozenset(("$ref", "readOnly", "writeOnly", *_NULL_MARKS))
_NULL_MARKS_BY_VERSION = {None: _NULL_MARKS, "2.0": ("x-nullable",), "3.0": ("nullable",)}
_BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}


class Dialect(NamedTuple):
    """`draft` is what `$schema` names, and `openapi` a version such as "2.0" or "3.1"."""

    draft: int | None
    openapi: str | None

    @property
    def ignores_beside_ref(self) -> bool:
        return self.draft <= 7 if self.draft else self.openapi in ("2.0", "3.0")

    @property
    def has_one_way_properties(self) -> bool:
        """Whether `readOnly` is meant as in OpenAPI, as it is unless a `$schema` says not."""
        return self.draft is None or self.openapi is not None

    def allows_null(self, schema: dict[str, Any]) -> bool:
        """Say whether a schema is marked as nullable in this version's own way."""
        return is_marked_nullable(schema, _NULL_MARKS_BY_VERSION.get(self.openapi, ()))


def is_marked_nullable(schema: dict[str, Any], marks: tuple[str, ...] = _NULL_MARKS) -> bool:
    return any(schema.get(mark) is True for mark in marks)


def is_one_way(schema: dict[str, Any]) -> bool:
    return schema.get("readOnly") is True or schema.get("writeOnly") is True


def openapi_version(document: Tree) -> str | None:
    """Return None for a document that is not an API. Unquoted in YAML, a version is a number."""
    version = document.get("openapi", document.get("swagger")) if type(document) is dict else None
    return None if version is None else f"{version}.0"[:3]


def in_2020_terms(schema: dict[str, Any], dialect: Dialect) -> dict[str, Any]:
    """Return a respelled copy, or the schema itself if that needs no change."""
    if "$ref" in schema and dialect.ignores_beside_ref and not schema.keys() <= _KEPT_BESIDE_REF:
        kept = {word: value for word, value in schema.items() if word in _KEPT_BESIDE_REF}
        return kept | {IGNORED: {word: schema[word] for word in schema if word not in kept}}
    # The forms of these keywords tell them apart, whatever the dialect.
    own = dict(schema)
    if type(own.get("items")) is list:
        own["prefixItems"] = own.pop("items")
        if "additionalItems" in own:
            own["items"] = own.pop("additionalItems")
    for exclusive, limit in _BOUNDS.items():
        if type(own.get(exclusive)) is bool and own.pop(exclusive) and limit in own:
            own[exclusive] = own.pop(limit)
    if type(own.get("dependencies")) is dict:
        for key, value in own.pop("dependencies").items():
            word = "dependentRequired" if type(value) is list else "dependentSchemas"
            if type(others := own.get(word, {})) is dict:
                own[word] = others | {key: value}
    if own.get("format") == "int-or-string" or own.get("x-kubernetes-int-or-string") is True:
        others = own["type"] if type(own.get("type")) is list else ()
        own["type"] = ["integer", "string", *(["null"] if "null" in others else ())]
    elif own.get("type") == "file":
        own["type"] = "string"
    return schema if own == schema else own
