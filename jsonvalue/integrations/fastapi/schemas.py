"""An annotation as pydantic sees it, with the keys that `naming`, `Rename` and `Omit` decide."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from types import NoneType
from typing import Any, NewType, cast

from pydantic import PydanticUserError, TypeAdapter
from pydantic_core import core_schema

from jsonvalue.classes.compiler import compiled, lenient_rules
from jsonvalue.classes.introspection import describe_type
from jsonvalue.classes.specs import (
    ConversionRules,
    ConverterSpec,
    MemberSpec,
    RecordSpec,
    cases_of,
    reachable,
)
from jsonvalue.errors import WriteError
from jsonvalue.options import Naming, WriterOptions
from jsonvalue.provider.pydantic_fields import VIEW_MARK
from jsonvalue.value.absent import absent_value_of
from jsonvalue.value.handover import check_for_pydantic
from jsonvalue.writing.documents import serialize_bytes

# These hold the user's own objects, and no schemas.
_OPAQUE = ("default", "metadata", "expected", "members", "config")
_RECORDS = ("dataclass", "typed-dict")
_PYDANTIC_SETTINGS = (
    *("serialization_exclude", "serialization_exclude_if", "serialization_alias"),
    *("validation_alias", "computed_fields", "extras_schema"),
)
# The functions that pydantic uses for a `Sequence` or a `Path`, and the one of `Omit`.
_BUILT_IN_FUNCTIONS = ("pydantic._internal.", "collections", "jsonvalue.")
_WIRE_TYPES: dict[object, str] = {
    NoneType: "none",
    str: "str",
    int: "int",
    float: "float",
    bool: "bool",
}


class PydanticType:
    """pydantic's core schema of an annotation, and what can be told from it."""

    def __init__(self, annotation: Any, naming: Naming | None) -> None:
        self.annotation, self._naming = annotation, naming
        adapter = _adapter(annotation, arbitrary_types=False)
        # Whether a plain route would take the annotation.
        self.is_known = adapter is not None
        self.adapter = adapter or _adapter(annotation, arbitrary_types=True)
        root: Any = self.adapter.core_schema if self.adapter else core_schema.any_schema()
        self._root = root["schema"] if root["type"] == "definitions" else root
        self._definitions = {each["ref"]: each for each in root.get("definitions", ())}
        parts = list(self._parts(into_models=False))
        self._may_hide_omit = any(map(_is_open, self._parts(into_models=True)))
        self.has_records = any(p["type"] in _RECORDS and not _is_model(p) for p in parts)
        self.has_views = any(map(_is_view, parts))
        # Whether only pydantic can follow it: it has pydantic's marks, or nothing but models.
        self.needs_pydantic = any(map(_has_mark, parts)) or (
            any(map(_is_model, parts)) and not self.has_records
        )
        # Whether pydantic alone would show other keys or types. `keyed` finds out.
        self.differs = not self.is_known
        self.keyed()

    def keyed(self) -> Any:
        """Copy the core schema, with our keys in each class that is not inside a model."""
        pending: list[str] = []
        top, copies = self._copy(self._root, pending), dict(self._definitions)
        for ref in pending:
            if self._new_ref(ref) not in copies:
                copies[self._new_ref(ref)] = self._copy(self._definitions[ref], pending)
        return core_schema.definitions_schema(top, list(copies.values()))

    def stand_in(self, read: Callable[[Any], Any] | None = None) -> Any:
        """Return an annotation that has our keys. With `read`, that takes pydantic's place."""

        def schema(source: object, handler: Any) -> Any:
            own = None if self.differs else handler.generate_schema(self.annotation)
            holder: Any = self.keyed() if self.differs else {"schema": own}
            if read is not None:
                holder["schema"] = core_schema.no_info_wrap_validator_function(
                    lambda value, _: read(value), holder["schema"]
                )
            return holder if self.differs else holder["schema"]

        if read is None and not self.differs:
            return self.annotation
        # A class, since pydantic takes new definitions from no other hook.
        return type("StandIn", (), {"__get_pydantic_core_schema__": staticmethod(schema)})

    def _parts(self, into_models: bool) -> Iterator[Any]:
        """Yield each schema that is not inside a view."""
        pending, followed = [self._root], set()
        for part in pending:
            if isinstance(part, list | tuple):
                pending += part
            elif isinstance(part, dict) and not isinstance(part.get("type"), str):
                pending += part.values()
            elif isinstance(part, dict):
                yield part
                if (ref := part.get("schema_ref")) and ref not in followed:
                    followed.add(ref)
                    pending.append(self._definitions[ref])
                elif not _is_view(part) and (into_models or not _is_model(part)):
                    pending += [item for key, item in part.items() if key not in _OPAQUE]

    def _new_ref(self, ref: str) -> str:
        """Change the id after the colon, which is no part of the schema's name in OpenAPI."""
        return re.sub(r":\d+", rf"\g<0>-{self._naming}", ref, count=1)

    def _copy(self, part: Any, pending: list[str]) -> Any:
        if isinstance(part, list | tuple):
            return type(part)(self._copy(item, pending) for item in part)
        if not isinstance(part, dict) or _is_view(part):
            return part
        if not isinstance(kind := part.get("type"), str):
            return {name: self._copy(field, pending) for name, field in part.items()}
        if kind == "is-instance" and not self.is_known:
            return core_schema.any_schema()
        if kind == "any" or _is_model(self._target(part)):
            return _checked_for_omit(part) if self._may_hide_omit else part
        if kind == "union":
            part = {**part, "choices": [c for c in part["choices"] if not self._is_absent(c)]}
        copy = {
            key: item if key in _OPAQUE else self._copy(item, pending) for key, item in part.items()
        }
        copy |= {key: self._new_ref(part[key]) for key in ("ref", "schema_ref") if key in part}
        if (absent := absent_value_of(type(part.get("default")))) is not None:
            # OpenAPI shows a default, but not a factory.
            del copy["default"]
            copy["default_factory"], self.differs = lambda: absent, True
        if "schema_ref" in part:
            pending.append(part["schema_ref"])
        if kind == "tagged-union" and isinstance(name := part["discriminator"], str):
            case = self._target(next(iter(part["choices"].values())))
            tag = (_members(case.get("cls"), lenient_rules(self._naming, False)) or {}).get(name)
            copy["discriminator"] = [[tag.key], [name]] if tag and tag.key != name else name
        elif kind == "decimal" and not self.needs_pydantic:
            copy["metadata"] = {"pydantic_js_functions": [_or_number], **part.get("metadata", {})}
            self.differs = True
        elif kind == "typed-dict":
            self._set_keys(part.get("cls"), copy["fields"])
        elif kind == "dataclass":
            arguments = copy["schema"]
            while arguments["type"] != "dataclass-args":
                arguments = arguments["schema"]
            self._set_keys(part["cls"], {each["name"]: each for each in arguments["fields"]})
        return copy

    def _target(self, part: Any) -> Any:
        return self._definitions.get(part.get("schema_ref"), part)

    def _is_absent(self, choice: Any) -> bool:
        schema = self._target(choice[0] if isinstance(choice, tuple) else choice)
        return absent_value_of(schema.get("cls")) is not None

    def _set_keys(self, cls: Any, fields: dict[str, Any]) -> None:
        rules = lenient_rules(self._naming, omit_null=False)
        written, read = _members(cls, rules), _members(cls, replace(rules, reading=True))
        if written is None:
            return
        keys = {name: member.key for name, member in ((read or {}) | written).items()}
        declared = ConversionRules(reading=False, naming=self._naming, declared_only=True)
        exact = (not self.needs_pydantic and _members(cls, declared)) or {}
        for name, field in fields.items():
            if (key := keys.get(name, name)) != name:
                self.differs = True
                # Where pydantic reads, a member's own name is not passed over in silence.
                field.setdefault(
                    "validation_alias", key if name in keys.values() else [[key], [name]]
                )
                field.setdefault("serialization_alias", key)
            if name not in written and not field.get("init_only"):
                field["serialization_exclude"] = self.differs = True
                _holder(field)["schema"].pop("serialization", None)
            elif name in exact:
                self.differs |= _follow_member(field, exact[name], declared)


def _adapter(annotation: Any, arbitrary_types: bool) -> TypeAdapter[Any] | None:
    # pydantic takes a config for a dataclass only under another type.
    wrapped = cast(Any, NewType)("wrapped", annotation)
    try:
        adapter = TypeAdapter(wrapped, config={"arbitrary_types_allowed": arbitrary_types})
    except PydanticUserError:
        return None
    return adapter if adapter.pydantic_complete else None


def _members(cls: Any, rules: ConversionRules) -> dict[str, MemberSpec] | None:
    try:
        record = describe_type(cls, rules)
    except (TypeError, WriteError):
        return None
    return {m.name: m for m in record.members} if isinstance(record, RecordSpec) else None


def _holder(field: Any) -> Any:
    """Return the part of a field whose "schema" is that of its value."""
    return field["schema"] if field["schema"]["type"] == "default" else field


def _follow_member(field: Any, member: MemberSpec, rules: ConversionRules) -> bool:
    """Have pydantic treat `ABSENT`, a `Converter` and bytes as we do. Say if OpenAPI changes."""
    if member.absent is not None:
        field["serialization_exclude_if"] = lambda value: value is member.absent
    specs = [*reachable(member.spec, lambda s: [] if isinstance(s, RecordSpec) else s.children())]
    has_converter = any(type(spec) is ConverterSpec for spec in specs)
    if not has_converter and not any(getattr(spec, "needs_annotation", False) for spec in specs):
        return False
    holder, convert = _holder(field), compiled(member.spec, rules).convert
    if has_converter:
        wires: list[Any] = [getattr(case, "wire", case) for case in cases_of(member.spec)]
        kinds = [_WIRE_TYPES.get(getattr(wire, "fast_type", None), "any") for wire in wires]
        holder["schema"] = {"type": "union", "choices": [{"type": kind} for kind in kinds]}
    options = WriterOptions(naming=rules.naming)
    write = core_schema.plain_serializer_function_ser_schema(
        lambda value: json.loads(serialize_bytes(convert(value, None), options))
    )
    holder["schema"] = {**holder["schema"], "serialization": write}
    return has_converter


def _or_number(decimal: Any, handler: Any) -> Any:
    """Describe a Decimal, which we write as a number, and pydantic as a string."""
    shown = handler(decimal)
    return shown if "anyOf" in shown else {"anyOf": [{"type": "number"}, shown]}


def _checked_for_omit(part: Any) -> Any:
    """pydantic would write a dataclass under `Any` whole, and a model may have such a field."""

    def write(value: object, handler: Any) -> Any:
        check_for_pydantic(value)
        return handler(value)

    inner = {key: item for key, item in part.items() if key != "ref"}
    checked = core_schema.wrap_serializer_function_ser_schema(write, schema=inner)
    return {**part, "serialization": checked}


def _is_open(part: Any) -> bool:
    """Say whether pydantic may write an object here that the schema does not describe."""
    config = part.get("config", {})
    return (
        part["type"] in ("any", "function-plain", "is-instance")
        or "serialization" in part
        or config.get("extra_fields_behavior") == "allow"
        or bool(config.get("polymorphic_serialization"))
    )


def _is_model(part: Any) -> bool:
    return part["type"] == "model" or hasattr(part.get("cls"), "__pydantic_validator__")


def _is_view(part: Any) -> bool:
    return isinstance(part.get("type"), str) and VIEW_MARK in part.get("metadata", ())


def _has_mark(part: Any) -> bool:
    """Look for a validator, a serializer, an alias, an exclusion or a config."""
    if _is_view(part) or part["type"] == "model":
        return False
    function = part.get("function")
    function = function.func if isinstance(function, partial) else function
    module = getattr(function, "__module__", None) or ""
    return (
        any(map(part.get, _PYDANTIC_SETTINGS))
        or (callable(function) and not module.startswith(_BUILT_IN_FUNCTIONS))
        or not part.get("serialization", {"type": "function"})["type"].startswith("function")
        or not part.get("config", {}).keys() <= {"title"}
        or _is_model(part)
        or hasattr(part.get("cls"), "__get_pydantic_core_schema__")
    )
