import json
import pickle
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from jsonvalue import JsonError, JsonValue, Provider, ShapeError, serialize
from tests.schema.json_schema.documents import INT, STR, record, ref

DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{n}/schema#" for n in (4, 7))
DRAFT_2019, DRAFT_2020 = (
    f"https://json-schema.org/draft/{n}/schema" for n in ("2019-09", "2020-12")
)


def api(**schemas):
    return Provider.from_schema({"openapi": "3.0.3", "components": {"schemas": schemas}})


def found(provider, data):
    provider = provider if isinstance(provider, Provider) else Provider.from_schema(provider)
    mismatches = provider.validate(json.dumps(data), full=True)
    return [f"{one.kind} {one.path}: {one.expected}" for one in mismatches]


AGE = record(age=INT | {"minimum": 0})
PETS = {
    "oneOf": [record(pet={"const": "cat"}, n=INT | {"maximum": 9}), record(pet={"const": "dog"})]
}


@pytest.mark.parametrize(
    ("schema", "data", "expected"),
    [
        (AGE, {"age": -5}, "invalid $.age: at least 0"),
        ({"additionalProperties": INT, "required": ["a"]}, {}, "missing $.a: a value"),
        ({"type": "null"}, 5, "type $: null"),
        (PETS, {"pet": "eel"}, 'invalid $.pet: one of "cat", "dog"'),
        (PETS, {"pet": "cat", "n": 10}, "invalid $.n: at most 9"),
        (AGE | {"additionalProperties": False}, {"age": 1, "x": 2}, "invalid $.x: no such key"),
        ({"properties": {"a": INT}}, {"a": None}, "type $.a: an integer"),
        ({"items": {"pattern": "^a"}}, ["a", "b"], 'invalid $[1]: a match for the pattern "^a"'),
        (
            {"propertyNames": {"maxLength": 1}},
            {"ab": 1},
            "invalid $.ab: as a key, a length of at most 1",
        ),
        (
            {"oneOf": [INT, {"minimum": 0}]},
            1,
            "invalid $: a value that fits only one alternative of oneOf",
        ),
        ({"maxLength": 1}, "\ud800\ud800", "invalid $: a length of at most 1"),
    ],
)
def test_what_types_let_through_fails(schema, data, expected):
    provider = Provider.from_schema(schema)
    assert found(provider, data) == [expected]
    assert {one.kind for one in provider.validate(json.dumps(data))} <= {"drift"}


def test_a_wrong_type_is_reported_once_and_an_allowed_key_not_at_all():
    assert found(AGE, {"age": "x", "new": 1}) == ["type $.age: an integer"]
    assert found({"maxLength": 1}, "\ud800") == []


def test_what_the_library_cannot_take_still_gets_a_verdict():
    provider = Provider.from_schema({"items": {"minimum": 0}})
    assert found(provider, [1, float("nan")]) == ["invalid $[1]: a finite number"]
    deep = json.loads("[" * 350 + "]" * 350)
    assert found({"items": {"$ref": "#"}}, deep) == []
    assert len(found({"maxItems": 0}, deep)) == 1


@pytest.mark.parametrize(
    ("schema", "data"),
    [
        ({"type": "object", "patternProperties": {"^x-": STR}}, {"count": 1}),
        ({"anyOf": [record(a=STR), {"type": "object"}]}, {"a": 1}),
        ({"anyOf": [record(a=STR), record(b=INT)]}, {"a": 1, "b": 2}),
        (record(a={"properties": {"b": INT}}), {"a": 1}),
        (record(a=INT), {"a": 1e20}),
    ],
)
def test_what_a_schema_allows_is_read(schema, data):
    provider, (key, value) = Provider.from_schema(schema), next(iter(data.items()))
    loaded = pickle.loads(pickle.dumps(provider.load(data, validate=True)))
    read = loaded[key] if key == "count" else getattr(loaded, key)
    assert isinstance(read, JsonValue) and read == value
    assert found(provider, data) == []


def test_a_field_keeps_its_type_where_no_other_alternative_fits():
    provider = Provider.from_schema({"anyOf": [record(a=STR), record(b=INT)]})
    assert provider.load({"a": "x", "b": 2}).a == "x"
    with pytest.raises(ShapeError):
        provider.load({"a": 1}).a  # noqa: B018


@pytest.mark.parametrize(
    ("text", "second", "microsecond"),
    [
        ("2016-12-31T23:59:01.1234567Z", 1, 123456),
        ("2016-12-31T23:59:60Z", 59, 999999),
        ("2016-12-31t23:59:01z", 1, 0),
    ],
)
def test_any_rfc_3339_time_is_read_and_written_back_as_it_came(text, second, microsecond):
    provider = Provider.from_schema(record(at=STR | {"format": "date-time"}))
    loaded = provider.load({"at": text}, validate=True)
    assert loaded.at == datetime(2016, 12, 31, 23, 59, second, microsecond, UTC)
    assert text in serialize(loaded) and found(provider, {"at": text}) == []
    assert found(provider, {"at": "soon"}) == ["type $.at: an ISO date-time"]


def test_a_pointer_starts_at_the_nearest_id():
    inner = record(id={"$ref": "#/$defs/id"}) | {"$id": "inner.json", "$defs": {"id": INT}}
    provider = Provider.from_schema(record(inner=inner) | {"$defs": {"id": STR}})
    assert provider.load({"inner": {"id": 1}}).inner.id == 1
    assert found(provider, {"inner": {"id": "1"}}) == ["type $.inner.id: an integer"]


def test_openapi_3_0_is_translated():
    provider = api(
        Id=INT | {"readOnly": True},
        Base={"properties": {"id": ref("Id"), "password": STR | {"writeOnly": True}}},
        User={"allOf": [ref("Base"), {"required": ["id", "password", "name"]}]},
        Size={"type": "number", "minimum": 0, "exclusiveMinimum": True, "nullable": True},
    )
    assert found(provider.of("User"), {"name": "a"}) == []
    assert serialize(provider.types.User(name="a")) == '{"name":"a"}'
    assert found(provider.of(provider.types.User), {}) == ["missing $.name: any value"]
    assert [found(provider.of("Size"), n) for n in (None, 1, 0)] == [
        [],
        [],
        ["invalid $: more than 0"],
    ]


def test_read_only_is_only_a_note_in_plain_json_schema():
    schema = record(id=INT | {"readOnly": True}) | {"$schema": DRAFT_2020}
    assert found(schema, {}) == ["missing $.id: an integer"]


def test_a_discriminator_chooses_the_rules_of_its_case():
    choice = {"discriminator": {"propertyName": "pet", "mapping": {"c": "Cat"}}}
    lives = record(lives=INT | {"maximum": 9})
    pets = api(Pet=record(pet=STR) | choice, Cat={"allOf": [ref("Pet"), lives]}).of("Pet")
    assert found(pets, {"pet": "c", "lives": 9}) == []
    assert found(pets, {"pet": "c", "lives": 10}) == ["invalid $.lives: at most 9"]


@pytest.mark.parametrize(
    ("dialect", "schema", "valid", "invalid"),
    [
        (DRAFT_4, {"maximum": 3, "exclusiveMaximum": True}, 2, 3),
        (DRAFT_4, {"not": {"$ref": "#a"}, "definitions": {"a": INT | {"id": "#a"}}}, "x", 1),
        (DRAFT_7, {"items": [INT], "additionalItems": False}, [1], [1, 2]),
        (DRAFT_7, {"dependencies": {"a": ["b"], "c": {"maxProperties": 1}}}, {"c": 1}, {"a": 1}),
        (DRAFT_7, {"$ref": "#/definitions/a", "maximum": 0, "definitions": {"a": INT}}, 1, "x"),
        (DRAFT_2019, {"maxItems": 1, "items": {"$recursiveRef": "#"}}, [[1]], [[1, 2]]),
        (DRAFT_2020, {"$ref": DRAFT_7}, INT, {"type": 1}),
    ],
)
def test_each_draft_keeps_its_meaning(dialect, schema, valid, invalid):
    provider = Provider.from_schema({"$schema": dialect, **schema})
    assert found(provider, valid) == [] and found(provider, invalid) != []


def test_a_rule_that_is_not_valid_is_an_error_that_says_where():
    provider = Provider.from_schema(record(a=STR | {"pattern": "(?P<"}))
    assert provider.validate({"a": "x"}) == []
    with pytest.raises(JsonError, match=r"not valid: .* at \$\.properties\.a; .*full=False"):
        provider.validate({"a": "x"}, full=True)


def test_a_pickled_provider_keeps_its_rules():
    provider = Provider.from_schema(AGE)
    assert found(provider, {"age": -1}) == found(pickle.loads(pickle.dumps(provider)), {"age": -1})


def test_samples_have_only_types_and_a_module_says_that_it_lacks_the_schema():
    assert found(Provider.from_sample({"a": 1}), {"a": "x", "b": 1}) == ["type $.a: an integer"]
    module = {}
    exec(Provider.from_schema(AGE).to_python(), module)
    with pytest.raises(JsonError, match="not the schema itself"):
        module["provider"].validate({"age": -1}, full=True)


def test_the_libraries_are_imported_only_when_needed():
    program = (
        "import sys, jsonvalue; jsonvalue.Provider.from_schema({'minimum': 1}).validate('0');"
        "print({'jsonschema_rs', 'ruamel.yaml'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"set()"
