"""Finding a value's first violation of a JSON Schema, at a cost in proportion to the value.

Left to itself, jsonschema-rs holds the GIL until it is done, and collects every error of every
alternative: seconds and hundreds of megabytes for a request of 1 MiB.
"""

from __future__ import annotations

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from jsonvalue.provider.excuses import UNMARKED, Marked, map_subschemas, validator_for
from jsonvalue.schema.json_schema.rules import Rules
from jsonvalue.value.tree import Tree

# The largest value for which it is said why each alternative fails.
_MAX_EXPLAINED_DEPTH = 4
_MAX_EXPLAINED_WIDTH = 200


class FirstViolation:
    """A validator whose `iter_errors` gives one error."""

    def __init__(self, rules: Rules) -> None:
        definitions = {name: _bounded(each) for name, each in rules.definitions.items()}
        self._plain = validator_for(rules)
        self._bounded = validator_for(Rules(definitions, _bounded(rules.top)))
        self.is_valid = self._bounded.is_valid

    def iter_errors(self, raw: Tree) -> Iterator[Any]:
        error = _first_error(self._bounded, raw)
        if error and error.schema_path[-1:] == ["else"]:
            if _is_small(error.instance):
                error = _first_error(self._plain, raw)
            else:
                kind = SimpleNamespace(name="anyOf or oneOf", value=None)
                error = SimpleNamespace(instance_path=error.instance_path, kind=kind)
        return iter([error] if error else [])


def _first_error(validator: Any, raw: Tree) -> Any:
    from jsonschema_rs import ValidationError

    try:
        return validator.validate(raw)
    except ValidationError as error:
        return error


def _bounded(schema: Tree) -> Tree:
    """Copy a schema. Alternatives go under `if`, where the library collects no errors."""
    if type(schema) is not dict:
        return schema
    # With False our keyword refuses nothing. Calling into Python lets other threads run.
    copy = {UNMARKED: False, **map_subschemas(_bounded, schema)}
    for keyword in ("anyOf", "oneOf"):
        if keyword in copy:
            copy.setdefault("allOf", []).append({"if": {keyword: copy.pop(keyword)}, "else": False})
    return copy


def _is_small(raw: Tree) -> bool:
    level = [raw]
    for _ in range(_MAX_EXPLAINED_DEPTH):
        values: Iterator[Tree] = (each.value if type(each) is Marked else each for each in level)
        containers = (each for each in values if type(each) in (list, dict))
        level = [
            one for each in containers for one in (each if type(each) is list else each.values())
        ]
        if len(level) > _MAX_EXPLAINED_WIDTH:
            return False
    return not level
