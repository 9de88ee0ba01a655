"""Every component as a root, what a schema says for people, and hints on schemas."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from jsonvalue import JsonError, Provider, ShapeError
from tests.schema.sketch import sketch

INT, STR = {"type": "integer"}, {"type": "string"}
STATUS = {"$ref": "#/components/schemas/status"}
PET = {
    "type": "object",
    "description": "An animal.",
    "required": ["id", "status"],
    "properties": {
        "id": STR | {"description": "Its number."},
        "status": STATUS,
        "born": INT | {"description": "Seconds.", "default": 0},
        "price": {"type": "number", "minimum": 0},
        "place": {"type": "array", "items": {"type": "number"}},
        "stock": {"type": "object", "properties": {"a": INT, "b": INT}},
        "extra": STR,
    },
}
ORDER = {
    "type": "object",
    "properties": {"status": STATUS, "pet": {"$ref": "#/components/schemas/pet"}},
}
SCHEMAS = {"pet": PET, "order": ORDER, "status": STR | {"enum": ["new", "sold"]}}
API = {"openapi": "3.0.3", "components": {"schemas": SCHEMAS}}


@pytest.mark.parametrize(
    ("name", "roots"),
    [("petstore.yaml", 26), ("discord-openapi.json", 1286), ("stripe-openapi.json", 1394)],
)
def test_every_component_and_body_of_a_real_api_is_a_root(corpus, name, roots):
    provider = Provider.from_schema(corpus / name)
    assert len(provider.schema.roots) == roots
    assert provider.of(provider.schema.roots[0][0]).validate("[[]]", full=True) != []
    exported = Provider.from_schema(provider.to_json_schema()).schema
    assert exported.roots == provider.schema.roots
    assert set(exported.records) == set(provider.schema.records)


def test_stripes_fixtures_get_the_verdicts_of_their_schemas(corpus):
    provider = Provider.from_schema(corpus / "stripe-openapi.json").of("Customer")
    customer = json.loads((corpus / "stripe-fixtures.json").read_text())["resources"]["customer"]
    # The fixture's discount is of a later version of the API.
    assert [one.path for one in provider.validate(customer, full=True)] == ["$.discount.coupon"]
    customer["discount"] = None
    assert provider.validate(customer, full=True) == []
    (mismatch,) = provider.validate(customer | {"email": "x" * 5001}, full=True)
    assert (mismatch.path, mismatch.expected) == ("$.email", "a length of at most 5000")


def test_descriptions_defaults_and_the_names_of_enums_go_in_and_out():
    provider = Provider.from_schema(API)
    pet = provider.schema.record("Pet")
    assert (pet.doc, pet.fields[2].doc) == ("An animal.", "Seconds.\n\nDefault: 0")
    assert (provider.types.Pet.__doc__, pet.fields[1].type.name) == ("An animal.", "Status")
    exported = provider.to_json_schema()
    assert exported["$defs"]["Pet"]["properties"]["born"] == PET["properties"]["born"]
    assert exported["$defs"]["Pet"]["properties"]["status"] == {"$ref": "#/$defs/Status"}
    assert Provider.from_schema(exported).schema == provider.schema


def test_hints_change_the_types_of_a_schema():
    hints = {
        "$.id": int,
        "$.status": ["open", "optional"],
        "$.born": "epoch_s",
        "$.price": Decimal,
        "$.place": tuple[float, float],
        "$.stock": "map",
        "$.extra": ["embedded", list[int]],
        "$": "class:Animal",
    }
    provider = Provider.from_schema(API, "components.schemas.pet", hints=hints)
    assert list(sketch(provider.schema)) == ["$", "Animal"]
    text = """{"id":"7", "status":"lost", "born":0, "price":0.10,
               "place":[1,2], "stock":{"z":1}, "extra":"[3]"}"""
    pet = provider.load(text, validate=True)
    assert (pet.id, pet.status, pet.born) == (7, "lost", datetime(1970, 1, 1, tzinfo=UTC))
    assert (pet.price, pet.place, pet.stock["z"], pet.extra[0]) == (Decimal("0.10"), (1, 2), 1, 3)
    assert provider.validate(text, full=True) == provider.validate('{"id":"7"}', full=True) == []
    mismatches = provider.validate('{"id":"x","price":-1}', full=True)
    assert [one.path for one in mismatches] == ["$.id", "$.price"]


def test_open_is_for_one_field_or_for_a_named_enum_everywhere():
    data = {"pet": {"id": "1", "status": "lost"}, "status": "lost"}
    one = Provider.from_schema(API, hints={"Pet:$.status": "open"}).of("Order")
    assert [mismatch.path for mismatch in one.validate(data, full=True)] == ["$.status"]
    for path in ("Status:$", "$.status"):
        orders = Provider.from_schema(API, hints={path: "open"}).of("Order")
        assert orders.validate(data, full=True) == [] and orders.load(data).status == "lost"


def test_a_hint_at_any_depth_changes_each_class_once():
    orders = Provider.from_schema(API, hints={"$..born": "epoch_s", "Order:$..stock.a": float})
    pet = orders.of("Order").load({"pet": {"born": 0, "stock": {"a": 1.5}}}).pet
    assert (pet.born, pet.stock.a) == (datetime(1970, 1, 1, tzinfo=UTC), 1.5)


def test_a_new_value_of_an_enum_names_the_hint_that_allows_it():
    with pytest.raises(ShapeError, match=r'hints=\{"\$.status": "open"\}'):
        Provider.from_schema(API, "components.schemas.pet").load({"id": "1", "status": "x"}).status  # noqa: B018


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ({"$.nothing": int}, "matches nothing in the schema"),
        ({"Cat:$.id": int}, "not a root"),
        ({"Pet:$.born": "uuid"}, "does not fit the schema: the schema has"),
        ({"Pet:$.id": "map"}, "the schema has no object"),
        ({"Pet:$.place": "open"}, r"write \$\.place\[\*\]"),
        ({"Pet:$": "tag:id"}, "no alternatives"),
        ({"Pet:$": "class:Order"}, "another use"),
    ],
)
def test_a_hint_that_does_not_fit_is_an_error(hints, message):
    with pytest.raises(JsonError, match=message):
        Provider.from_schema(API, hints=hints)


@pytest.mark.parametrize(
    "hints",
    [
        {"$.items": "class:Line"},
        {"$.shapes": "tag:type"},
        {"#/pair/0": float},
        {"$.pair[-2]": float},
        {"#/key": float},
    ],
)
def test_a_hint_means_the_same_for_a_schema_as_for_its_sample(hints):
    shapes = [{"type": "a", "x": 1}, {"type": "b", "y": 2}]
    sample = {"items": [{"n": 1}], "shapes": shapes, "pair": [1, "a"], "#/key": 1}
    exported = Provider.from_sample(sample, hints={"$.pair": tuple}).to_json_schema()
    expected = Provider.from_sample(sample, hints={"$.pair": tuple, **hints}).schema
    assert Provider.from_schema(exported, hints=hints).schema == expected
