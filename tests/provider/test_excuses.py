"""A hint overrules `type`, `enum`, `const` and `required` at its path, and nothing else."""

import pytest

from jsonvalue import JsonValue, Provider

SCHEMA = {
    "type": "object",
    "properties": {
        "id": {"type": "integer"},
        "state": {"type": "string", "enum": ["on", "off"], "maxLength": 4},
        "size": {"oneOf": [{"type": "integer"}, {"type": "number", "minimum": 5}]},
        "name": {"type": "string"},
        "parts": {"type": "array", "items": {"$ref": "#"}, "uniqueItems": True},
    },
    "patternProperties": {"^x": {"type": "string"}},
    "required": ["id", "state"],
    "if": {"properties": {"state": {"const": "off"}}},
    "then": {"required": ["name"]},
}
HINTS = {"id": "optional", "state": "open", "size": JsonValue}


@pytest.mark.parametrize(
    ("value", "paths"),
    [
        ({"state": "idle"}, []),
        ({"state": "\ud800"}, []),
        ({"state": "on", "size": {"cm": [1]}, "parts": [{"state": "idle", "size": "XL"}]}, []),
        ({"state": "asleep"}, ["$.state"]),
        ({"state": "off"}, ["$.name"]),
        ({"state": "idle", "size": 7}, ["$.size"]),
        ({"state": "idle", "parts": [{"state": "idle"}] * 2}, ["$.parts"]),
        ({"state": "idle", "name": None}, ["$.name"]),
        ({"state": "idle", "x1": 5}, ["$.x1"]),
        ({}, ["$.state", "$.name"]),
    ],
)
def test_only_what_a_hint_allows_is_excused(value, paths):
    found = Provider.from_schema(SCHEMA, hints=HINTS).validate(value, full=True)
    assert [each.path for each in found] == paths
