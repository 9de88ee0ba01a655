from decimal import Decimal

import jsonschema
import pytest

from jsonvalue import JsonError, LimitError, PathNotFoundError, Provider, serialize
from tests.schema.json_schema.documents import INT, STR, api, record, ref
from tests.schema.sketch import sketch


def imported(schema, at=None, **settings):
    found = Provider.from_schema(schema, at, **settings)
    assert Provider.from_schema(found.to_json_schema()).schema == found.schema
    return sketch(found.schema)


def test_the_exported_text():
    sample = [{"on": "2024-01-02", "n": None, "kids": []}, {"on": "2024-01-03", "n": 1}]
    assert Provider.from_sample(sample, sample_is_list=True).to_json_schema() == {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Root",
        "type": "object",
        "properties": {
            "on": {"type": "string", "format": "date"},
            "n": {"type": ["integer", "null"]},
            "kids": {"type": "array", "items": {}},
        },
        "required": ["on", "n"],
    }


def test_an_exported_union_checks_its_cases_and_allows_an_unseen_tag():
    sample = [{"kind": "move", "dx": 1}, {"kind": "скажи", "row": [["a", 1], ["b", 2]]}]
    exported = Provider.from_sample(sample).to_json_schema()
    jsonschema.Draft202012Validator.check_schema(exported)
    valid = jsonschema.Draft202012Validator(exported).is_valid
    assert valid([*sample, {"kind": "jump"}])
    for wrong in ({"kind": "move"}, {"dx": 1}, {"kind": "скажи", "row": [["a"]]}):
        assert not valid([wrong])


def test_a_union_of_one_case_survives_a_round_trip():
    provider = Provider.from_sample({"step": {"kind": "move"}}, hints={"step": "tag:kind"})
    assert Provider.from_schema(provider.to_json_schema()).schema == provider.schema


def test_wire_forms_survive_a_round_trip():
    sample = {"a": "1", "b": 1.5, "c": 1, "d": "31/12/2024", "e": "2024-01-02T03:04:05Z", "f": {}}
    hints = {"a": int, "b": Decimal, "c": "epoch_ms", "d": "%d/%m/%Y", "f": "record"}
    provider = Provider.from_sample(sample, hints=hints)
    jsonschema.validate(sample, provider.to_json_schema())
    assert Provider.from_schema(provider.to_json_schema()).schema == provider.schema


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({}, "any"),
        ({"type": "null"}, "any|null"),
        ({"type": ["string", "integer", "number", "null"]}, "float|str|null"),
        ({"type": "string", "nullable": True, "format": "date-time"}, "datetime|null"),
        ({"type": "string", "format": "email"}, "str"),
        ({"type": "string", "x-jsonvalue": {"kind": "money", "wire": "new"}}, "str"),
        ({"enum": ["a", 1, None]}, "int[1]|str['a']|null"),
        ({"type": "number", "enum": [1, 2.5]}, "float[1, 2.5]"),
        ({"oneOf": [{"const": "a"}, {"const": "b"}]}, "str['a', 'b']"),
        ({"anyOf": [STR | {"format": "date"}, STR | {"enum": [""]}]}, "str"),
        ({"anyOf": [INT, {}]}, "any"),
        ({"allOf": [{"type": ["number", "string"]}, INT]}, "int"),
        ({"allOf": [{"enum": [1, 2]}, {"enum": [2, 3]}]}, "int[2]"),
        ({"allOf": [INT], "nullable": True}, "int|null"),
        ({"type": "array"}, "[any]"),
        ({"anyOf": [{"items": INT}, {"items": STR}]}, "[int|str]"),
        ({"prefixItems": [STR, INT], "minItems": 2, "items": False}, "(str, int)"),
        ({"items": [STR, INT], "minItems": 2, "maxItems": 2}, "(str, int)"),
        ({"prefixItems": [STR], "items": INT}, "[int|str]"),
        ({"type": "object"}, "{any}"),
        ({"additionalProperties": INT}, "{int}"),
        ({"patternProperties": {"^a": INT, "^b": STR}}, "{any}"),
        ({"patternProperties": {"^a": INT, "^b": STR}, "additionalProperties": False}, "{int|str}"),
        ({"anyOf": [INT, {"type": "array", "items": {"$ref": "#"}}]}, "int|[any]"),
        ({"$ref": "#n", "$defs": {"a": INT | {"$anchor": "n"}}}, "int"),
        ({"$ref": "n.json", "$defs": {"a": INT | {"$id": "n.json"}}}, "int"),
        ({"$ref": "#/definitions/a~1b%20c", "definitions": {"a/b c": INT}}, "int"),
        ({"$ref": "#"}, "any"),
    ],
)
def test_types(schema, expected):
    assert imported(schema) == {"$": expected}


def test_all_of_adds_fields_and_any_of_makes_them_optional():
    document = api(
        base=record(id=INT),
        user={"allOf": [ref("base"), record(friend={"anyOf": [ref("user"), ref("gone")]})]},
        gone=record(id=STR, deleted={"type": "boolean"}),
    )
    assert imported(document, "$.components.schemas.user") == {
        "$": "User",
        "User": "id: int, friend: Friend",
        "Friend": "id: int|str, friend?: Friend, deleted?: bool",
    }


def test_constants_make_a_tagged_union():
    cat = record(pet={"const": "cat"}, name=STR, lives=INT)
    dog = record(pet={"enum": ["dog"]}, name=STR, breed=STR)
    assert imported({"title": "Pet", "oneOf": [cat, dog]}) == {
        "$": "Pet",
        "Pet by pet": "pet: str, name: str",
        "Cat(Pet)": "lives: int",
        "Dog(Pet)": "breed: str",
    }


@pytest.mark.parametrize(
    ("choice", "tags"),
    [
        ({"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {}}, ["Cat", "Dog"]),
        ({"discriminator": {"mapping": {"c": "Cat", "d": ref("Dog")["$ref"]}}}, ["c", "d"]),
    ],
)
def test_a_discriminator_whose_cases_inherit_from_it(choice, tags):
    choice["discriminator"]["propertyName"] = "pet"
    document = api(
        Pet=record(pet=STR, name=STR) | choice,
        Cat={"allOf": [ref("Pet"), record(lives=INT)]},
        Dog={"allOf": [ref("Pet"), record(breed=STR)]},
    )
    assert imported(document, "#/components/schemas/Pet") == {
        "$": "Pet",
        "Pet by pet": "pet: str, name: str",
        "Cat(Pet)": "lives: int",
        "Dog(Pet)": "breed: str",
    }
    provider = Provider.from_schema(document, "components.schemas.Pet")
    assert provider.load({"pet": tags[0], "name": "Tom", "lives": 9}).lives == 9
    assert imported(document, "components.schemas.Cat")["Cat"] == "pet: str, name: str, lives: int"


def test_names_come_from_the_user_then_definitions_titles_and_keys():
    document = record(a={"$ref": "#/$defs/line_item"}, b=record(n=INT) | {"title": "Box"})
    document["properties"] |= {"users": {"items": record(m=INT)}, "never": False}
    document |= {"title": "my order", "$defs": {"line_item": record(k=INT)}}
    assert imported(document)["MyOrder"] == "a: LineItem, b: Box, users?: [User]"
    assert imported(document, root_name="Sale")["$"] == "Sale"


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (record(a={"$ref": "#/$defs/x"}), 'the $ref "#/$defs/x" names nothing at $.properties.a'),
        (record(a={"$ref": "other.json#/x"}), "leads outside the document at $.properties.a"),
        (record(a={"type": "int"}), '"int" is not a JSON Schema type at $.properties.a'),
        (record(a=3), "the number 3 is not a JSON Schema at $.properties"),
        ({"properties": []}, "properties must be an object, not an empty array at $"),
        ({"anyOf": {}}, "anyOf must be an array"),
        ({"orders": []}, "to infer types from data, give it as a sample"),
    ],
)
def test_a_bad_schema_is_an_error_that_says_where(schema, message):
    with pytest.raises(JsonError) as caught:
        Provider.from_schema(schema)
    assert message in str(caught.value)


def test_a_missing_component_lists_those_that_are_there():
    with pytest.raises(PathNotFoundError, match='"user"'):
        Provider.from_schema(api(user=INT), "$.components.schemas.usr")


def test_a_chain_of_references_too_long_to_follow_is_a_limit_error():
    document = api(**{f"s{n}": ref(f"s{n + 1}") for n in range(2000)}, s2000=INT)
    with pytest.raises(LimitError):
        Provider.from_schema(document, "components.schemas.s0")


@pytest.mark.parametrize("wrap", [lambda inner: {"allOf": [inner]}, lambda inner: record(a=inner)])
def test_a_schema_400_levels_deep_is_imported(wrap):
    schema = INT
    for _ in range(199):
        schema = wrap(schema)
    assert "int" in str(imported(schema))


def test_a_time_without_an_offset_does_not_claim_to_be_rfc_3339():
    provider = Provider.from_sample(
        {"at": "2024-03-01T09:30:00", "opens": "09:30", "utc": "2024-03-01T09:30:00Z"}
    )
    schema = provider.to_json_schema()
    formats = [field.get("format") for field in schema["properties"].values()]
    assert formats == [None, None, "date-time"]
    assert Provider.from_schema(schema).schema == provider.schema


def test_an_enum_past_a_floats_range_is_left_out():
    provider = Provider.from_schema('{"enum": [1.5, 1e400]}')
    assert serialize(provider.to_json_schema()).endswith('"type":"number"}')


def test_a_property_that_responses_leave_out_is_optional():
    schema = {"properties": {"password": STR | {"writeOnly": True}}, "required": ["password"]}
    assert Provider.from_schema(schema).load("{}", validate=True).password is None


def test_a_wire_form_that_its_kind_would_cut_short_is_ignored():
    schema = STR | {"x-jsonvalue": {"kind": "date", "wire": "%Y-%m-%d %H"}}
    assert Provider.from_schema(schema).load('"2020-01-01 05"') == "2020-01-01 05"
