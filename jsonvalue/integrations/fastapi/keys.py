"""Telling pydantic the keys that jsonvalue writes, which `naming`, `Rename` and `Omit` decide.

FastAPI then shows those keys in OpenAPI, and writes them where it filters a response itself.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from jsonvalue.classes.compiler import lenient_rules
from jsonvalue.classes.introspection import describe_type
from jsonvalue.classes.specs import RecordSpec
from jsonvalue.errors import WriteError
from jsonvalue.options import Naming

# These hold the user's own objects, and no schemas.
_OPAQUE = ("default", "metadata", "expected", "members", "config")


def with_written_keys(annotation: Any, schema: Mapping[str, Any], naming: Naming | None) -> Any:
    """Return a stand-in for the annotation, or itself if no key differs from its member's name.

    `schema` is the annotation's core schema.
    """
    trial = _Rewriter(schema, naming)
    trial.rewritten()

    # A class, since pydantic takes new definitions from no other hook.
    class Written:
        @classmethod
        def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
            return _Rewriter(schema, naming).rewritten()

    return Written if trial.has_changed else annotation


def written_keys(record: Mapping[str, Any], naming: Naming | None) -> dict[str, str] | None:
    """Return the key of each member that is written, for a dataclass's or a TypedDict's schema."""
    try:
        spec = describe_type(record.get("cls"), lenient_rules(naming, omit_null=False))
    except WriteError:
        return None
    return {m.name: m.key for m in spec.members} if isinstance(spec, RecordSpec) else None


class _Rewriter:
    """Copies a core schema, and gives each field the key that jsonvalue writes.

    A TypedDict is renamed only inside a dataclass. Elsewhere it is written as a plain dict.
    """

    def __init__(self, root: Any, naming: Naming | None) -> None:
        self._root, self._naming = root, naming
        self._definitions = {each["ref"]: each for each in root.get("definitions", ())}
        self._pending: list[tuple[str, bool]] = []
        self.has_changed = False

    def rewritten(self) -> Any:
        top = self._copy(self._root["schema"] if self._definitions else self._root, False)
        copies = {}
        while self._pending:
            ref, in_dataclass = self._pending.pop()
            if (new_ref := self._new_ref(ref, in_dataclass)) not in copies:
                copies[new_ref] = self._copy(self._definitions[ref], in_dataclass)
        definitions = list(copies.values())
        return {"type": "definitions", "schema": top, "definitions": definitions} if copies else top

    def _new_ref(self, ref: str, in_dataclass: bool) -> str:
        """Change the id after the colon, which is no part of the schema's name in OpenAPI."""
        return re.sub(r":\d+", rf"\g<0>-{self._naming}-{in_dataclass}", ref, count=1)

    def _copy(self, part: Any, in_dataclass: bool) -> Any:
        if isinstance(part, list | tuple):
            return type(part)(self._copy(item, in_dataclass) for item in part)
        if not isinstance(part, dict):
            return part
        if not isinstance(kind := part.get("type"), str):
            return {name: self._copy(field, in_dataclass) for name, field in part.items()}
        inside = in_dataclass or kind == "dataclass"
        copy = {
            key: item if key in _OPAQUE else self._copy(item, inside) for key, item in part.items()
        }
        if "ref" in part:
            copy["ref"] = self._new_ref(part["ref"], inside)
        if ref := part.get("schema_ref"):
            inside = inside or self._definitions[ref]["type"] == "dataclass"
            copy["schema_ref"] = self._new_ref(ref, inside)
            self._pending.append((ref, inside))
        if kind == "dataclass":
            self._set_keys(copy, {each["name"]: each for each in copy["schema"]["fields"]}, True)
        elif kind == "typed-dict":
            self._set_keys(copy, copy["fields"], in_dataclass)
        return copy

    def _set_keys(self, record: Any, fields: dict[str, Any], renames: bool) -> None:
        keys = written_keys(record, self._naming)
        if keys is None:
            return
        for name, field in fields.items():
            if name not in keys and not field.get("init_only"):
                field["serialization_exclude"] = self.has_changed = True
            elif renames and keys.get(name, name) != name:
                field["serialization_alias"], self.has_changed = keys[name], True
