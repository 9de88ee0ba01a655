"""View classes in pydantic and FastAPI, and the keys that a `JsonRoute` documents."""

from collections.abc import Iterator
from dataclasses import dataclass, field, is_dataclass
from decimal import Decimal
from typing import Annotated

import jsonschema
import pydantic
import pytest
from fastapi import FastAPI
from fastapi.routing import APIRoute
from fastapi.testclient import TestClient
from typing_extensions import TypedDict

from jsonvalue import Omit, Provider, Rename, WriterOptions
from jsonvalue.integrations.fastapi import JsonRoute
from providers.orders import Customer, Order

ORDER = {
    "id": 1,
    "status": "paid",
    "created_at": "2024-03-01T09:30:00Z",
    "customer": {"id": 17, "name": "Ada", "email": "ada@example.com"},
    "items": [{"sku": "A", "qty": 2, "price": 12.5}],
    "total": 25.0,
    "note": None,
    "unknown": [1],
}


class CamelRoute(JsonRoute):
    options = WriterOptions.WEB


def app_with(route_class):
    app = FastAPI()
    app.router.route_class = route_class
    return app, TestClient(app)


def assert_documented(client, path, body, method="get"):
    document = client.get("/openapi.json").json()
    [content] = document["paths"][path][method]["responses"]["200"]["content"].values()
    jsonschema.validate(body, {**content["schema"], "components": document["components"]})
    return document["components"]["schemas"]


class Envelope(pydantic.BaseModel):
    orders: list[Order]
    buyer: Customer | int | None = None


def test_a_view_is_a_field_of_a_model():
    envelope = Envelope(orders=[ORDER], buyer=3)
    assert type(envelope.orders[0]) is Order and envelope.orders[0].created_at.year == 2024
    assert envelope.model_dump() == {"orders": [ORDER], "buyer": 3}
    assert Envelope.model_validate_json(envelope.model_dump_json()) == envelope
    assert Envelope(orders=envelope.orders).orders[0] is envelope.orders[0]
    schema = Envelope.model_json_schema()
    assert set(schema["$defs"]) == {"Order", "Customer", "Item"}
    jsonschema.validate(envelope.model_dump(mode="json"), schema)


def test_a_view_is_no_dataclass_to_other_code():
    assert not is_dataclass(Order) and not is_dataclass(Envelope(orders=[ORDER]).orders[0])


def test_under_arbitrary_types_a_dump_still_holds_the_view():
    class Loose(pydantic.BaseModel, arbitrary_types_allowed=True):
        order: Order

    loose = Loose(order=ORDER)
    assert loose.model_dump()["order"] is loose.order
    assert loose.model_dump(mode="json") == {"order": ORDER}


def test_pydantic_never_rounds_a_views_number():
    prices = Provider.from_sample('{"price": 1.5}', hints={"$.price": Decimal})
    adapter = pydantic.TypeAdapter(type(prices.sample()))
    assert adapter.dump_json(prices.load('{"price": 0.10}')) == b'{"price":0.1}'
    with pytest.raises(ValueError, match=r"cannot write 0\.12345678901234567890 exactly"):
        adapter.dump_json(prices.load('{"price": 0.12345678901234567890}'))


@pytest.mark.parametrize("route_class", [APIRoute, JsonRoute, CamelRoute])
def test_a_view_is_a_parameter_and_a_return_type(route_class):
    app, client = app_with(route_class)

    @app.post("/one")
    def one(order: Order) -> Order:
        assert order.items[0].qty == 2
        return order

    @app.post("/many")
    def many(orders: list[Order]) -> list[Customer]:
        return [order.customer for order in orders]

    assert client.post("/one", json=ORDER).json() == ORDER
    assert client.post("/many", json=[ORDER]).json() == [ORDER["customer"]]
    schemas = assert_documented(client, "/one", ORDER, "post")
    assert set(schemas) == {"Order", "Customer", "Item", "ValidationError", "HTTPValidationError"}
    assert schemas["Order"]["properties"]["created_at"]["format"] == "date-time"

    wrong = {**ORDER, "id": "1", "customer": {"id": 1, "name": "A"}, "items": [{"{qty}": 1}]}
    answer = client.post("/many", json=[ORDER, wrong])
    assert answer.status_code == 422
    assert [error["loc"][2:] for error in answer.json()["detail"]] == [
        ["id"],
        ["customer", "email"],
        *(["items", 0, key] for key in ("sku", "qty", "price")),
    ]
    assert 'found the string "1"' in answer.json()["detail"][0]["msg"]


@pytest.mark.parametrize("route_class", [APIRoute, JsonRoute])
def test_include_and_exclude_reach_into_a_view(route_class):
    user = Provider.from_sample('{"id": 1, "home": {"zipCode": "1", "city": "Oslo"}}').sample()
    app, client = app_with(route_class)

    @app.get("/less", response_model_exclude={"home": {"zip_code"}})
    @app.get("/only", response_model_include={"id"})
    def get() -> type(user):
        return user

    assert client.get("/less").json() == {"id": 1, "home": {"city": "Oslo"}}
    assert client.get("/only").json() == {"id": 1}


def test_tagged_and_recursive_views_are_documented():
    samples = [
        {"type": "leaf", "size": 1},
        {"type": "leaf", "size": 2},
        {"type": "fork", "left": "a", "right": "b"},
        {"type": "fork", "left": "c", "right": "d"},
    ]
    nodes = Provider.from_sample(samples, sample_is_list=True, hints={"$": "tag:type"})
    leaf = type(nodes.load(samples[0]))
    schema = {"type": "object", "properties": {"next": {"$ref": "#"}}}
    chain = type(Provider.from_schema(schema, root_name="Chain").load("{}"))
    app, client = app_with(JsonRoute)

    @app.post("/leaf")
    def echo(node: leaf.__base__) -> tuple[leaf, chain]:
        return node, chain(next=chain())

    body = client.post("/leaf", json=samples[0]).json()
    assert body == [samples[0], {"next": {}}]
    schemas = assert_documented(client, "/leaf", body, "post")
    mapping = schemas[leaf.__base__.__name__]["discriminator"]["mapping"]
    assert mapping["leaf"] == f"#/components/schemas/{leaf.__name__}"


class Extras(TypedDict):
    gift_wrap: bool


@dataclass
class Part:
    part_id: Annotated[int, Rename("#")]
    unit_cost: Annotated[int, Omit] = 0
    sub_parts: list["Part"] = field(default_factory=list)
    the_extras: Extras | None = None


@dataclass
class SecretPart(Part):
    secret: str = "x"


class Page(TypedDict):
    all_parts: list[Part]
    page_token: Annotated[str, Omit]


@pytest.mark.parametrize("cls", [Part, SecretPart])
def test_the_schema_shows_the_keys_that_are_written(cls):
    app, client = app_with(CamelRoute)
    part = cls(1, 5, [], {"gift_wrap": True})
    written = {"#": 1, "subParts": [], "theExtras": {"giftWrap": True}}

    @app.get("/part")
    def one() -> Part:
        return part

    @app.get("/page")
    def page() -> Page:
        return {"all_parts": [part], "page_token": "x"}

    @app.get("/lines")
    def lines() -> Iterator[Part]:
        yield part

    assert client.get("/part").json() == client.get("/lines").json() == written
    assert client.get("/page").json() == {"allParts": [written]}
    assert_documented(client, "/page", {"allParts": [written]})
    schemas = assert_documented(client, "/part", written)
    assert {name: list(schema["properties"]) for name, schema in schemas.items()} == {
        "Part": ["#", "subParts", "theExtras"],
        "Extras": ["giftWrap"],
        "Page": ["allParts"],
    }


def test_a_decimal_is_documented_as_it_is_written():
    app, client = app_with(JsonRoute)

    @app.get("/prices")
    def prices() -> list[Decimal]:
        return [Decimal("0.10")]

    assert client.get("/prices").text == "[0.10]"
    document = client.get("/openapi.json").json()
    [content] = document["paths"]["/prices"]["get"]["responses"]["200"]["content"].values()
    jsonschema.validate([0.1], content["schema"])


def test_a_stream_s_records_are_documented():
    app, client = app_with(CamelRoute)

    @app.get("/lines")
    def lines() -> Iterator[Part]:
        yield Part(1)

    document = client.get("/openapi.json").json()
    content = document["paths"]["/lines"]["get"]["responses"]["200"]["content"]
    assert content == {"application/jsonl": {"itemSchema": {"$ref": "#/components/schemas/Part"}}}
    assert "subParts" in document["components"]["schemas"]["Part"]["properties"]


def test_a_route_that_fastapi_writes_has_the_same_keys():
    app, client = app_with(CamelRoute)
    app.get("/part", response_model=Part)(lambda: Part(1))
    assert client.get("/part").json() == {"#": 1, "subParts": [], "theExtras": None}


def test_a_class_may_be_both_read_and_written_by_the_route():
    app, client = app_with(CamelRoute)

    @app.post("/part")
    def echo(part: Part) -> Part:
        return part

    body = client.post("/part", json={"#": 1}).json()
    assert body == {"#": 1, "subParts": [], "theExtras": None}
    assert_documented(client, "/part", body, "post")
