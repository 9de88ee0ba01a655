"""Writes a `Schema` as JSON Schema 2020-12."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from jsonvalue.schema.common_members import without_common_members
from jsonvalue.schema.json_schema.descriptions import keywords_of
from jsonvalue.schema.json_schema.keywords import EXTENSION
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    Embedded,
    Field,
    MapOf,
    Nullable,
    Record,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
    UnionOf,
)
from jsonvalue.schema.queries import cases_of, members_of, tag_of
from jsonvalue.schema.scalars import SCALARS, json_type

DIALECT = "https://json-schema.org/draft/2020-12/schema"


def export_schema(schema: Schema) -> dict[str, Any]:
    """Return plain data. A root record stands at the top, and every other under `$defs`."""
    schema = without_common_members(schema)
    root = schema.root.name if isinstance(schema.root, Ref) else None
    if root and (base := schema.record(root).base) and tag_of(schema, schema.record(root)):
        # A case is written without the fields that it shares, so it needs its base too.
        whole = export_schema(replace(schema, root=AnyType()))
        return {
            "allOf": [{"$ref": _Exporter(schema, None).pointer(n)} for n in (base, root)],
            **whole,
        }
    exporter = _Exporter(schema, root)
    definitions = {record.name: exporter.record(record) for record in schema.records}
    top: dict[str, Any]
    if schema.roots:
        top = {EXTENSION: {"roots": {name: exporter.type(type_) for name, type_ in schema.roots}}}
    elif root is None:
        top = exporter.type(schema.root)
    else:
        top = {"title": root, **definitions.pop(root)}
    definitions |= exporter.enums
    return {"$schema": DIALECT, **top, **({"$defs": definitions} if definitions else {})}


class _Exporter:
    def __init__(self, schema: Schema, root: str | None) -> None:
        self._schema, self._root = schema, root
        self.enums: dict[str, dict[str, Any]] = {}
        self._tag_values = {name: value for base in schema.records for value, name in base.cases}

    def record(self, record: Record) -> dict[str, Any]:
        if record.base is not None and tag_of(self._schema, record):
            return _described(record.doc, self._case(record, self._schema.record(record.base)))
        written = _described(record.doc, self._object(record.fields))
        if record.tag is not None:
            mapping = {value: self.pointer(name) for value, name in record.cases}
            # A tag that no case has is read as the base, so it is valid too.
            other_tag = {"properties": {record.tag: {"not": {"enum": list(mapping)}}}}
            cases = (self._choice(record, case) for case in cases_of(self._schema, record))
            written["oneOf"] = [*cases, other_tag]
            # A discriminator's keys are strings, whatever the tags are.
            by_text = {str(value): pointer for value, pointer in mapping.items()}
            written["discriminator"] = {"propertyName": record.tag, "mapping": by_text}
        return written

    def _choice(self, base: Record, case: Record) -> dict[str, Any]:
        """Refer to a case, and state its tags if its definition allows others."""
        written: dict[str, Any] = {"$ref": self.pointer(case.name)}
        if not tag_of(self._schema, case):
            tags = [tag for tag, name in base.cases if name == case.name]
            written |= {"properties": {base.tag: {"enum": tags}}, EXTENSION: {"any_tag": True}}
        return written

    def _case(self, case: Record, base: Record) -> dict[str, Any]:
        shared = {field for field in base.fields if field.key != base.tag}
        written = self._object(field for field in case.fields if field not in shared)
        written["properties"][base.tag] = {"const": self._tag_values[case.name]}
        return written

    def _object(self, fields: Iterable[Field]) -> dict[str, Any]:
        written: dict[str, Any] = {"type": "object", "properties": {}}
        for field in fields:
            written["properties"][field.key] = _described(field.doc, self.type(field.type))
            if not field.optional:
                written.setdefault("required", []).append(field.key)
        return written

    def type(self, type_: Type) -> dict[str, Any]:
        match type_:
            case AnyType():
                return {}
            case Scalar(name=name):
                written = _export_scalar(type_)
                if name is None or self.enums.setdefault(name, written) != written:
                    return written
                return {"$ref": self.pointer(name)}
            case Ref(name):
                return {"$ref": self.pointer(name)}
            case ArrayOf(item):
                return {"type": "array", "items": self.type(item)}
            case MapOf(value):
                return {"type": "object", "additionalProperties": self.type(value)}
            case TupleOf(items):
                size = {"minItems": len(items), "maxItems": len(items)}
                return {"type": "array", "prefixItems": list(map(self.type, items)), **size}
            case UnionOf(members):
                return _any_of(list(map(self.type, members)))
            case Embedded(inner):
                text = {"type": "string", "contentMediaType": "application/json"}
                return {**text, "contentSchema": self.type(inner), EXTENSION: {"embedded": True}}
            case Nullable(_, empty_is_null):
                empty = [{"const": "", EXTENSION: {"empty_is_null": True}}] * empty_is_null
                return _any_of([*map(self.type, members_of(type_)), *empty, {"type": "null"}])

    def pointer(self, name: str) -> str:
        return "#" if name == self._root else f"#/$defs/{quote(name)}"


def _described(doc: str | None, written: dict[str, Any]) -> dict[str, Any]:
    return written if doc is None else {**keywords_of(doc), **written}


def _any_of(members: list[dict[str, Any]]) -> dict[str, Any]:
    """Use a list of types where that says the same, since it reads better."""
    detailed = [member for member in members if member.keys() != {"type"}]
    if not detailed or (len(members) == 2 and members[1] == {"type": "null"}):
        first = members[0]
        if "type" in first and "enum" not in first:
            return first | {"type": [member["type"] for member in members]}
    return {"anyOf": members}


def _export_scalar(scalar: Scalar) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": json_type(scalar)}
    json_format = SCALARS[scalar.kind].json_format
    # The formats date-time and time mean RFC 3339, which requires an offset.
    if json_format and scalar.wire in (None, "z") and not scalar.naive:
        schema["format"] = json_format
    if scalar.choices is not None:
        schema["enum"] = list(scalar.choices)
    traits = {"wire": scalar.wire, "naive": scalar.naive, "truncate": scalar.truncate}
    if unusual := {name: value for name, value in traits.items() if value}:
        schema[EXTENSION] = {"kind": scalar.kind, **unusual}
    return schema
