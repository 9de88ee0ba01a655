"""A view class as a pydantic type. This is imported only when pydantic asks for one."""

from __future__ import annotations

import sys
from dataclasses import replace
from functools import partial
from types import FrameType
from typing import Any
from urllib.parse import unquote

from pydantic import PydanticSchemaGenerationError, ValidationError
from pydantic_core import (
    InitErrorDetails,
    PydanticCustomError,
    PydanticSerializationUnexpectedValue,
    SchemaSerializer,
    core_schema,
)

from jsonvalue.path import Key, trail_keys
from jsonvalue.provider.validation import Finding, Mismatch
from jsonvalue.schema.json_schema import export_schema
from jsonvalue.schema.model import ArrayOf, Ref, Schema
from jsonvalue.value.from_python import tree_from_python
from jsonvalue.value.pydantic_hooks import for_json_mode
from jsonvalue.value.tagged_unions import with_cases_joined
from jsonvalue.value.tree import tree_to_python

# The key in a core schema's metadata that holds the class, if it is a view's.
VIEW_MARK = "jsonvalue_view"
_ANY_SERIALIZER = SchemaSerializer(core_schema.any_schema())
_DEFINITIONS = "#/$defs/"


def core_schema_of(cls: Any, handler: Any) -> core_schema.CoreSchema:
    if cls._record.base:
        cls = _joined_in_union(cls)

    def validate(value: object) -> Any:
        return _validate(cls, value)

    # In a union, pydantic starts an error's location with this name.
    validate.__name__ = cls.__name__
    # Under arbitrary_types_allowed, model_dump() hands an object over as it is.
    try:
        handler(cls)
    except PydanticSchemaGenerationError:
        when_used: core_schema.WhenUsed = "always"
    else:
        when_used = "json"
    return core_schema.no_info_plain_validator_function(
        validate,
        serialization=core_schema.plain_serializer_function_ser_schema(
            partial(_dump, cls), info_arg=True, when_used=when_used
        ),
        metadata={
            VIEW_MARK: cls,
            "pydantic_js_annotation_functions": [partial(_json_schema, cls)],
        },
    )


def _joined_in_union(case: Any) -> Any:
    """Return the base class if pydantic is building a union of all its cases, and else the case.

    pydantic has no hook for a union, so this looks at the caller, and leaves it only one choice.
    """
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_name != "_union_schema":
        frame = frame.f_back
    caller = frame.f_locals if frame else {}
    if caller.get("arg") is not case or case in with_cases_joined(tuple(caller["args"])):
        return case
    base, choices = case.__base__, caller["choices"]
    choices[:] = [each for each in choices if each.get("metadata", {}).get(VIEW_MARK) is not base]
    return base


def _validate(cls: Any, value: object) -> Any:
    raw = tree_from_python(value)
    findings = cls._binding.validator.findings(cls._type, raw, None, drift=False)
    if details := list(map(_detail, findings)):
        raise ValidationError.from_exception_data(cls.__name__, details)
    return value if isinstance(value, cls) else cls._binding.read(cls._type, raw, None)


def _detail(finding: Finding) -> InitErrorDetails:
    location, value = tuple(trail_keys(finding.at)), tree_to_python(finding.raw)
    return error_details(finding.to_mismatch(), location, value)


def error_details(mismatch: Mismatch, location: tuple[Key, ...], value: object) -> InitErrorDetails:
    wrong_type = PydanticCustomError(
        "value_error" if mismatch.kind == "invalid" else "type_mismatch",
        "Expected {expected}, found {actual}",
        {"expected": mismatch.expected, "actual": mismatch.actual},
    )
    return InitErrorDetails(
        type="missing" if mismatch.kind == "missing" else wrong_type, loc=location, input=value
    )


def _dump(cls: Any, value: object, info: core_schema.SerializationInfo[Any]) -> Any:
    if not isinstance(value, cls):
        # This lets a union go on to its next case.
        raise PydanticSerializationUnexpectedValue(f"Expected {cls.__name__}")
    plain = tree_to_python(value._raw)
    if info.include is not None or info.exclude is not None:
        schema = cls._binding.schema
        include, exclude = _by_key(info.include, schema), _by_key(info.exclude, schema)
        plain = _ANY_SERIALIZER.to_python(plain, include=include, exclude=exclude)
    return for_json_mode(plain) if info.mode_is_json() else plain


def _by_key(selection: Any, schema: Schema) -> Any:
    """Let `include` or `exclude` name a member by its attribute, as for a model, or by its key."""
    if not isinstance(selection, set | dict):
        return selection
    given = selection if isinstance(selection, dict) else dict.fromkeys(selection, True)
    by_name = {name: _by_key(inner, schema) for name, inner in given.items()}
    fields = (field for record in schema.records for field in record.fields)
    return {field.key: by_name[field.name] for field in fields if field.name in by_name} | by_name


def _json_schema(cls: Any, _: object, handler: Any) -> dict[str, Any]:
    """Hand pydantic each class that the view reaches as a definition, and refer to the view's."""
    schema = cls._binding.schema
    names = [name for name in (cls._record.base, cls._record.name) if name]
    # Under an array, no record stands at the top, and all are definitions.
    exported = export_schema(replace(schema, root=ArrayOf(Ref(names[0])), roots=()))["$defs"]

    def core_ref(name: str) -> str:
        return f"{cls.__module__}.{name}:{id(schema)}"

    def link(name: str) -> str:
        return str(handler(core_schema.definition_reference_schema(core_ref(name)))["$ref"])

    linked: dict[str, Any] = {}
    pending = list(names)
    while pending:
        if (name := pending.pop()) not in linked:
            linked[name] = {"title": name, **_linked(exported[name], exported, link, pending)}
    definitions: list[Any] = [
        core_schema.any_schema(
            ref=core_ref(name),
            metadata={"pydantic_js_functions": [lambda schema, handler, own=own: own]},
        )
        for name, own in linked.items()
    ]
    handler(core_schema.definitions_schema(core_schema.any_schema(), definitions))
    references = [{"$ref": link(name)} for name in names]
    return references[0] if len(references) == 1 else {"allOf": references}


def _linked(part: Any, exported: dict[str, Any], link: Any, reached: list[str]) -> Any:
    """Copy a part of a schema with pydantic's references for ours, and note what it reaches."""
    if isinstance(part, dict):
        return {key: _linked(item, exported, link, reached) for key, item in part.items()}
    if isinstance(part, list):
        return [_linked(item, exported, link, reached) for item in part]
    if isinstance(part, str) and part.startswith(_DEFINITIONS):
        name = unquote(part.removeprefix(_DEFINITIONS))
        if name in exported:
            reached.append(name)
            return link(name)
    return part
