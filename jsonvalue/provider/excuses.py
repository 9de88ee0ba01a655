"""Letting hints overrule a JSON Schema's `type`, `enum`, `const` and `required`.

The values that only a hint allows are marked, and those keywords are made to pass over a mark.
Dropping their errors afterwards would not serve: the first real error may be the millionth.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any

from jsonvalue.path import Trail
from jsonvalue.provider.validation import Finding
from jsonvalue.schema.json_schema.bundle import DEFINITIONS
from jsonvalue.schema.json_schema.keywords import SCHEMA_LISTS, SCHEMA_MAPS, SUBSCHEMAS
from jsonvalue.schema.json_schema.rules import Rules
from jsonvalue.value.tree import Tree

# Our keyword. It fails for a marked value or, if it is given a key, where that may be missing.
UNMARKED = "x-unmarked"
_WHOLE_VALUE = (None,)
_WAIVABLE = ("type", "enum", "const", "required")
# These ask about the value as it is.
_QUESTIONS = ("if", "not", "contains")


class Marked(Enum):
    """jsonschema-rs judges an Enum by its value, and gives our keyword the object itself."""

    excused: tuple[str | None, ...]

    @classmethod
    def of(cls, value: Tree, excused: tuple[str | None, ...]) -> Marked:
        mark = object.__new__(cls)
        mark._value_, mark.excused = value, excused
        return mark


class _Unmarked:
    def __init__(self, schema: object, key: str | None, place: object) -> None:
        self._key = key

    def validate(self, instance: object) -> None:
        if type(instance) is Marked and self._key in instance.excused:
            raise ValueError("a hint allows this")


def validator_for(rules: Rules) -> Any:
    """Return `rules.validator`, but with our keyword."""
    from jsonschema_rs import Draft202012Validator

    bundle = {"$defs": rules.definitions, "allOf": [rules.top]}
    return Draft202012Validator(
        bundle, validate_formats=False, offline=True, keywords={UNMARKED: _Unmarked}
    )


def marked(raw: Tree, without_hints: Iterable[Finding], with_hints: Iterable[Finding]) -> Tree:
    """Copy a tree, with a mark wherever the types find something only without the hints."""
    remaining = {found.at for found in with_hints}
    excused: dict[Trail, tuple[Any, ...]] = {}
    for found in without_hints:
        if found.at in remaining:
            continue
        if found.kind == "missing" and found.at:
            owner, key = found.at
            excused[owner] = (*excused.get(owner, ()), key)
        else:
            excused[found.at] = _WHOLE_VALUE
    # Only the containers around a mark are copied.
    for at in list(excused):
        while at and at[0] not in excused:
            excused[at := at[0]] = ()

    def copy(value: Tree, at: Trail) -> Tree:
        if (keys := excused.pop(at, None)) is None:
            return value
        if type(value) is list:
            value = [copy(item, (at, index)) for index, item in enumerate(value)]
        elif type(value) is dict:
            value = {key: copy(item, (at, key)) for key, item in value.items()}
        return Marked.of(value, keys) if keys else value

    return copy(raw, None)


def excusing(rules: Rules) -> Rules:
    """Return the rules for a `marked` tree."""
    definitions = dict(rules.definitions)

    def shared(schema: Tree) -> Tree:
        definitions[name := f"choice{len(definitions)}"] = schema
        return {"$ref": DEFINITIONS + name}

    def relax(schema: Tree) -> Tree:
        if type(schema) is not dict:
            return schema
        copy = map_subschemas(relax, schema) | {k: schema[k] for k in _QUESTIONS if k in schema}
        if copy.get("$ref", "").startswith(DEFINITIONS):
            copy["$ref"] += "-excusing"
        parts = []
        if waivable := {word: copy.pop(word) for word in _WAIVABLE if word in copy}:
            types = {word: rule for word, rule in waivable.items() if word != "required"}
            each = [(None, types), *((k, {"required": [k]}) for k in waivable.get("required", ()))]
            unless_marked = [{"if": {UNMARKED: key}, "then": rule} for key, rule in each]
            # Our keyword is slow, so it is asked only after a failure.
            parts.append({"if": waivable, "else": {"allOf": unless_marked}})
        if "oneOf" in copy:
            # A marked value may fit several alternatives, and that is no fault.
            exact, loose = list(map(shared, schema["oneOf"])), list(map(shared, copy.pop("oneOf")))
            some = {"if": {"anyOf": loose}, "else": {"oneOf": loose}}
            parts.append({"if": {"anyOf": exact}, "then": {"oneOf": exact}, "else": some})
        return copy | {"allOf": parts + copy.get("allOf", [])} if parts else copy

    for name, each in rules.definitions.items():
        definitions[f"{name}-excusing"] = relax(each)
    return Rules(definitions, relax(rules.top))


def map_subschemas(change: Callable[[Tree], Tree], schema: dict[str, Tree]) -> dict[str, Tree]:
    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in SUBSCHEMAS:
            copy[keyword] = change(value)
        elif keyword in SCHEMA_LISTS:
            copy[keyword] = list(map(change, value))
        elif keyword in SCHEMA_MAPS:
            copy[keyword] = {key: change(each) for key, each in value.items()}
    return copy
