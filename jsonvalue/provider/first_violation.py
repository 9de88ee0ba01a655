"""Finding a value's first violation of a JSON Schema, at a cost in proportion to the value.

Left to itself, jsonschema-rs holds the GIL until it is done, and collects every error of every
alternative: seconds and hundreds of megabytes for a request of 1 MiB.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, reduce
from operator import getitem
from types import SimpleNamespace
from typing import Any

from jsonvalue.schema.json_schema.keywords import SCHEMA_LISTS, SCHEMA_MAPS, SUBSCHEMAS
from jsonvalue.schema.json_schema.rules import Rules
from jsonvalue.value.tree import Tree

_PAUSE = "x-pause"
# The largest value for which it is said why each alternative fails.
_MAX_EXPLAINED_DEPTH = 4
_MAX_EXPLAINED_WIDTH = 200


class FirstViolationRules(Rules):
    """Rules whose validator reports one error."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), super().__reduce__()[1]

    @cached_property
    def validator(self) -> Any:
        return _Validator(Rules(self.definitions, self.top))


class _Validator:
    def __init__(self, rules: Rules) -> None:
        from jsonschema_rs import Draft202012Validator

        definitions = {name: _bounded(each) for name, each in rules.definitions.items()}
        self._rules = rules
        self._bounded = Draft202012Validator(
            {"$defs": definitions, "allOf": [_bounded(rules.top)]},
            validate_formats=False,
            offline=True,
            keywords={_PAUSE: _Pause},
        )
        self.is_valid = self._bounded.is_valid

    def iter_errors(self, raw: Tree) -> Iterator[Any]:
        from jsonschema_rs import ValidationError

        try:
            self._bounded.validate(raw)
        except ValidationError as error:
            if error.schema_path[-1:] != ["else"]:
                yield error
            elif _is_small(reduce(getitem, error.instance_path, raw)):
                try:
                    self._rules.validator.validate(raw)
                except ValidationError as explained:
                    yield explained
            else:
                kind = SimpleNamespace(name="anyOf or oneOf", value=None)
                yield SimpleNamespace(instance_path=error.instance_path, kind=kind)


class _Pause:
    """A keyword that checks nothing. Calling into Python lets other threads run."""

    def __init__(self, *place: object) -> None:
        pass

    def validate(self, instance: object) -> None:
        pass


def _bounded(schema: Tree) -> Tree:
    """Copy a schema. Alternatives go under `if`, where the library collects no errors."""
    if type(schema) is not dict:
        return schema
    copy = {**schema, _PAUSE: True}
    for keyword, value in schema.items():
        if keyword in SUBSCHEMAS:
            copy[keyword] = _bounded(value)
        elif keyword in SCHEMA_LISTS:
            copy[keyword] = list(map(_bounded, value))
        elif keyword in SCHEMA_MAPS:
            copy[keyword] = {key: _bounded(each) for key, each in value.items()}
    for keyword in ("anyOf", "oneOf"):
        if keyword in copy:
            copy.setdefault("allOf", []).append({"if": {keyword: copy.pop(keyword)}, "else": False})
    return copy


def _is_small(raw: Tree) -> bool:
    level = [raw]
    for _ in range(_MAX_EXPLAINED_DEPTH):
        containers = (each for each in level if type(each) in (list, dict))
        level = [
            one for each in containers for one in (each if type(each) is list else each.values())
        ]
        if len(level) > _MAX_EXPLAINED_WIDTH:
            return False
    return not level
