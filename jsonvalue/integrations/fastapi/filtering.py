"""Whether FastAPI would leave anything out of a route's return value.

FastAPI filters a value by the route's return annotation, and applications rely on that to hide
members such as passwords. So jsonvalue writes a value only if the filter would keep all of it.
This is judged from pydantic's core schema. A schema that is not listed here goes to FastAPI.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, MappingView, Set
from dataclasses import InitVar, fields, is_dataclass
from enum import Enum
from itertools import chain
from operator import attrgetter, methodcaller
from typing import (
    Annotated,
    Any,
    ForwardRef,
    Literal,
    TypeAlias,
    get_args,
    get_origin,
    get_type_hints,
)
from uuid import UUID

from pydantic import BaseModel, TypeAdapter

from jsonvalue.integrations.fastapi.keys import with_written_keys, written_keys
from jsonvalue.options import Naming
from jsonvalue.provider.pydantic_fields import VIEW_MARK
from jsonvalue.value.omission import is_omit, refuse_to_write
from jsonvalue.value.scalars import SCALAR_CLASSES
from jsonvalue.value.tree import Wrapper

CoreSchema: TypeAlias = Mapping[str, Any]

_SCALAR_TYPES = (*SCALAR_CLASSES, UUID, Enum, bytes)
_ARRAY_TYPES = (list, tuple, range, deque, Set, MappingView)

_ANY: CoreSchema = {"type": "any"}
# Values of a core schema's "type".
_SCALARS = {"none", "bool", "int", "float", "decimal", "str", "bytes", "literal", "enum"}
_SCALARS |= {"date", "time", "datetime", "timedelta", "uuid"}
_ARRAYS = {"list", "set", "frozenset", "deque", "generator", "tuple"}
_MAPPINGS = {"dict", "ordered-dict", "counter"}
_RECORDS = {"dataclass", "typed-dict"}
_WRAPPERS = {"definitions", "definition-ref", "default", "nullable"}
_FIELDS = {"dataclass-args", "dataclass-field", "typed-dict-field", "named-tuple-field"}
_KNOWN = {"any", "union", "named-tuple"}.union(
    _SCALARS, _ARRAYS, _MAPPINGS, _RECORDS, _WRAPPERS, _FIELDS
)
# The keys under which a core schema holds others.
_CHILD_KEYS = {"schema", "items_schema", "keys_schema", "values_schema", "choices", "fields"}
# Settings that do not change what is sent for a value of the right type.
_HARMLESS = {"type", "ref", "schema_ref", "definitions", "metadata", "strict", "cls", "name"}
_HARMLESS |= {"default", "default_factory", "default_factory_takes_data", "required", "total"}
_HARMLESS |= {"expected", "members", "sub_type", "missing", "microseconds_precision"}
_HARMLESS |= {"dataclass_name", "generic_origin", "collect_init_only", "post_init", "frozen"}
_HARMLESS |= {"slots", "kw_only", "init", "init_only", "variadic_item_index", "extra_behavior"}
# Deeper than a value is likely to be, and well within Python's stack.
_MAX_DEPTH = 100
# The attributes in which an alias, a NewType or a type variable holds its underlying type.
_TYPE_ATTRIBUTES = ("__value__", "__supertype__", "__bound__", "__default__")
_PYDANTIC_ATTRIBUTES = (
    "__pydantic_validator__",
    "__get_pydantic_core_schema__",
    "__pydantic_config__",
)


class ResponseFilter:
    """Predicts and applies FastAPI's filtering for one return annotation."""

    def __init__(self, annotation: Any, naming: Naming | None) -> None:
        """Raise PydanticUserError for an annotation that pydantic does not know."""
        adapter = TypeAdapter(annotation)
        adapter.json_schema(mode="serialization")
        self._root: CoreSchema = adapter.core_schema
        self._definitions = {each["ref"]: each for each in self._root.get("definitions", ())}
        self._has_records: dict[int, bool] = {}
        # Whether the annotation does nothing but name members and their types.
        self.is_plain = all(map(_is_plain, self._walk(self._root)))
        self.is_array = self._unwrap(self._root)["type"] in _ARRAYS - {"tuple"}
        # What FastAPI is given as the response model.
        self.model = (
            with_written_keys(annotation, self._root, naming) if self.is_plain else annotation
        )
        self._adapter = adapter if self.model is annotation else TypeAdapter(self.model)

    def keeps_all(self, value: object) -> bool:
        """Say whether FastAPI is sure to send every member of the value."""
        return self.is_plain and self._keeps(self._root, [value], 0)

    def filter_record(self, record: object) -> object:
        """Return one record of a streamed array, as FastAPI would send it if that differs."""
        if self.keeps_all([record]):
            return record
        valid = self._adapter.validate_python([record], from_attributes=True)
        return next(iter(self._adapter.dump_python(valid, mode="json", by_alias=True)))

    def _walk(self, schema: CoreSchema) -> Iterator[CoreSchema]:
        pending, followed = [schema], set()
        while pending:
            schema = _standard_form(pending.pop())
            yield schema
            if (ref := schema.get("schema_ref")) and ref not in followed:
                followed.add(ref)
                pending.append(self._definitions[ref])
            pending += chain.from_iterable(_schemas_in(schema, key) for key in _CHILD_KEYS)

    def _unwrap(self, schema: CoreSchema) -> CoreSchema:
        while (schema := _standard_form(schema))["type"] in _WRAPPERS:
            schema = schema.get("schema") or self._definitions[schema["schema_ref"]]
        return schema

    def _keeps(self, schema: CoreSchema, values: Iterable[Any], depth: int) -> bool:
        """Check all the values for one schema together, so that most of the loops run in C."""
        values = list(values)
        classes = set(map(type, values))
        for cls in classes:
            if issubclass(cls, _SCALAR_TYPES):
                continue
            same_class = (
                values if len(classes) == 1 else [one for one in values if type(one) is cls]
            )
            # Drop duplicates, or a value that holds itself twice would double at every level.
            same_class = list(dict(zip(map(id, same_class), same_class, strict=True)).values())
            if depth > _MAX_DEPTH or not self._keeps_of_class(schema, cls, same_class, depth + 1):
                return False
        return True

    def _keeps_of_class(self, schema: CoreSchema, cls: type, values: list[Any], depth: int) -> bool:
        schema = self._unwrap(schema)
        if not _is_structure(cls):
            # An iterator cannot be inspected, and pydantic would take no view for a record.
            return not self._contains_records(schema)
        choices = [each for each in self._choices(schema) if _may_take(each, cls)]
        for choice in choices:
            groups = _children_by_schema(choice, cls, values)
            if groups is None or not all(self._keeps(*group, depth) for group in groups):
                return False
        return bool(choices)

    def _choices(self, schema: CoreSchema) -> list[CoreSchema]:
        if schema["type"] != "union":
            return [schema]
        choices = map(self._unwrap, _schemas_in(schema, "choices"))
        return list(chain.from_iterable(map(self._choices, choices)))

    def _contains_records(self, schema: CoreSchema) -> bool:
        if id(schema) not in self._has_records:
            found = any(each["type"] in _RECORDS for each in self._walk(schema))
            self._has_records[id(schema)] = found
        return self._has_records[id(schema)]


def _standard_form(schema: CoreSchema) -> CoreSchema:
    """Unwrap the serializers that pydantic itself adds for `Sequence` and similar types.

    A view is written with all that it holds, as under `Any`.
    """
    if VIEW_MARK in schema.get("metadata", ()):
        return _ANY
    function = schema.get("serialization", {}).get("function")
    if not (getattr(function, "__module__", None) or "").startswith("pydantic._internal."):
        return schema
    inner = schema.get("json_schema") or schema.get("lax_schema", {}).get("schema")
    return inner or schema


def _schemas_in(schema: CoreSchema, key: str) -> list[CoreSchema]:
    found = schema.get(key, [])
    if isinstance(found, dict):
        return list(found.values()) if key == "fields" else [found]
    # A union's choice may come with a label, and a dataclass lists its fields' names.
    found = [each[0] if isinstance(each, tuple) else each for each in found]
    return [each for each in found if isinstance(each, dict)]


def _is_plain(schema: CoreSchema) -> bool:
    settings = {key: schema[key] for key in schema.keys() - _HARMLESS - _CHILD_KEYS}
    return (
        schema["type"] in _KNOWN
        and not hasattr(schema.get("cls"), "__pydantic_validator__")
        and settings.pop("config", {}).keys() <= {"title"}
        and _leaves_value_unchanged(settings.pop("serialization", _ANY))
        and not settings.pop("computed_fields", None)
        and not settings
    )


def _leaves_value_unchanged(serialization: CoreSchema) -> bool:
    """A bound type variable is written as it is, and a member marked `Omit` is never written."""
    return serialization == _ANY or serialization.get("function") is refuse_to_write


def _is_structure(cls: type) -> bool:
    is_container = issubclass(cls, (Mapping, BaseModel, *_ARRAY_TYPES)) or is_dataclass(cls)
    return is_container and not issubclass(cls, Wrapper)


def _may_take(schema: CoreSchema, cls: type) -> bool:
    """Say whether pydantic may choose this schema for a value of this class."""
    name = schema["type"]
    if name == "dataclass":
        return issubclass(cls, (schema["cls"], Mapping))
    if name == "named-tuple":
        return issubclass(cls, (Mapping, *_ARRAY_TYPES))
    if name in _ARRAYS:
        return issubclass(cls, _ARRAY_TYPES)
    return name == "any" or (name not in _SCALARS and issubclass(cls, Mapping))


def _children_by_schema(
    schema: CoreSchema, cls: type, values: list[Any]
) -> list[tuple[CoreSchema, Iterable[Any]]] | None:
    """Pair the values' contents with their schemas, or return None if some may be left out."""
    name = schema["type"]
    if name in _RECORDS:
        members = _members(schema)
        if cls is schema.get("cls") and name == "dataclass":
            return [(member, map(attrgetter(key), values)) for key, member in members.items()]
        if not issubclass(cls, Mapping) or not members.keys() >= set(chain.from_iterable(values)):
            return None
        return [(member, map(methodcaller("get", key), values)) for key, member in members.items()]
    if name == "named-tuple" or (name == "tuple" and "variadic_item_index" not in schema):
        named = [field["schema"] for field in schema.get("fields", ())]
        items = named or _schemas_in(schema, "items_schema")
        if issubclass(cls, Mapping) or set(map(len, values)) != {len(items)}:
            return None
        return list(zip(items, zip(*values, strict=True), strict=True))
    if issubclass(cls, Mapping):
        contents = chain.from_iterable(map(methodcaller("values"), values))
        return [(schema.get("values_schema", _ANY), contents)]
    if issubclass(cls, _ARRAY_TYPES):
        items = _schemas_in(schema, "items_schema") or [_ANY]
        return [(item, chain.from_iterable(values)) for item in items]
    if issubclass(cls, BaseModel):
        # Under `Any`, both we and FastAPI write its `model_dump`.
        return []
    if hasattr(cls, "__pydantic_serializer__"):
        return None
    return [(_ANY, map(attrgetter(field.name), values)) for field in fields(values[0])]


def _members(record: CoreSchema) -> dict[str, CoreSchema]:
    """Leave out those that are marked `Omit`, so that a dict with such a key is filtered."""
    if record["type"] == "typed-dict":
        found = record["fields"]
    else:
        found = {field["name"]: field for field in record["schema"]["fields"]}
    written = written_keys(record, None)
    return {
        name: field["schema"]
        for name, field in found.items()
        if not field.get("init_only") and (written is None or name in written)
    }


def may_use_pydantic(annotation: object) -> bool:
    """Say whether an annotation holds a pydantic model or validator, or an undefined name.

    This is for annotations that pydantic cannot build a schema for.
    """
    pending = [annotation]
    # By id, since metadata may not be hashable. Keeping the values stops ids from being reused.
    seen: dict[int, object] = {}
    while pending:
        part = pending.pop()
        if id(part) in seen:
            continue
        seen[id(part)] = part
        if isinstance(part, str | ForwardRef) or _is_pydantic(part):
            return True
        try:
            pending += _annotation_parts(part)
        except (NameError, AttributeError, TypeError):
            return True
    return False


def _is_pydantic(part: object) -> bool:
    if is_omit(part) or (isinstance(part, type) and issubclass(part, Wrapper)):
        return False
    is_from_pydantic = type(part).__module__.startswith("pydantic")
    return is_from_pydantic or any(hasattr(part, name) for name in _PYDANTIC_ATTRIBUTES)


def _annotation_parts(part: Any) -> list[object]:
    origin, arguments = get_origin(part), get_args(part)
    if origin is Literal:
        return []
    if origin is Annotated:
        return [arguments[0], *filter(_is_pydantic, arguments[1:])]
    if origin is not None:
        return [origin, *arguments]
    if isinstance(part, InitVar):
        return [part.type]
    if isinstance(part, type):
        return _class_parts(part)
    return [
        *getattr(part, "__constraints__", ()),
        *(getattr(part, name, None) for name in _TYPE_ATTRIBUTES),
    ]


def _class_parts(cls: type) -> list[object]:
    is_record = is_dataclass(cls) or issubclass(cls, dict | tuple)
    # Our own generic classes, such as typed views, hold nothing but JSON.
    if not is_record and any(base.__module__.startswith("jsonvalue.") for base in cls.__mro__):
        return []
    found: list[object] = [*getattr(cls, "__orig_bases__", ())]
    # A class that is defined in a function can name itself, though its module does not know it.
    names = {each.__name__: each for each in (cls, *getattr(cls, "__type_params__", ()))}
    try:
        found += get_type_hints(cls, localns=names, include_extras=True).values()
    except NameError:
        if is_record:
            raise
    attributes = [value for base in cls.__mro__ for value in vars(base).values()]
    defaults = [field.default for field in fields(cls)] if is_dataclass(cls) else []
    return found + list(filter(_is_pydantic, attributes + defaults))
