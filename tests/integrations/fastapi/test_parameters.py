"""A `JsonRoute` reads a body by the annotation and the keys that it writes."""

import importlib.util
import typing
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal

import attrs
import jsonschema
import pydantic
import pytest
from fastapi import APIRouter, Body, Depends, FastAPI
from fastapi.routing import APIRoute
from fastapi.testclient import TestClient
from typing_extensions import TypedDict

from jsonvalue import Converter, JsonValue, Omit, Provider, ReaderOptions, Rename, WriterOptions
from jsonvalue.integrations.fastapi import JsonRoute
from jsonvalue.value.absent import ABSENT, Absent


class CamelRoute(JsonRoute):
    options = WriterOptions.WEB


@dataclass
class Line:
    product_code: Annotated[str, Rename("sku")]
    item_count: Annotated[int, pydantic.Field(gt=0)] = 1
    unit_price: Decimal = Decimal("0.10")


def echoing(annotation, route_class=CamelRoute, **settings):
    def echo(body):
        return body

    echo.__annotations__ = {"body": annotation, "return": annotation}
    router, app = APIRouter(route_class=route_class), FastAPI()
    router.post("/", **settings)(echo)
    app.include_router(router)
    return TestClient(app, headers={"content-type": "application/json"})


def errors_of(answer):
    assert answer.status_code == 422
    return [(each["type"], *each["loc"]) for each in answer.json()["detail"]]


def request_schema(client):
    document = client.get("/openapi.json").json()
    schema = document["paths"]["/"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    return {**schema, "components": document["components"]}


def test_a_client_can_send_back_what_it_received():
    client = echoing(Line)
    text = '{"sku":"A","itemCount":3,"unitPrice":12345678901234567.890}'
    assert client.post("/", content=text).text == text
    schemas = request_schema(client)["components"]["schemas"]
    for name in schemas.keys() - {"ValidationError", "HTTPValidationError"}:
        assert list(schemas[name]["properties"]) == ["sku", "itemCount", "unitPrice"]
        assert schemas[name]["properties"]["itemCount"]["exclusiveMinimum"] == 0


@pytest.mark.parametrize(
    "settings", [{"response_model": Line}, {"response_model_exclude_none": True}], ids=str
)
def test_the_keys_are_the_same_where_fastapi_writes(settings):
    line = {"sku": "A", "itemCount": 3, "unitPrice": "1.5"}
    assert echoing(Line, **settings).post("/", json=line).json() == line


def test_the_keys_are_the_same_in_a_class_that_only_pydantic_can_read():
    @dataclass
    class Link:
        home_page: pydantic.HttpUrl
        click_count: int = 0

    client, link = echoing(Link), {"homePage": "https://example.com/", "clickCount": 3}
    assert client.post("/", json=link).json() == link
    assert errors_of(client.post("/", json={"homePage": "x"})) == [
        ("url_parsing", "body", "homePage")
    ]


def test_a_422_lists_every_mismatch():
    client = echoing(list[Line])
    answer = client.post("/", json=[{"sku": "A"}, {"itemCount": 0, "unitPrice": [], "new": 1}])
    assert errors_of(answer) == [
        ("missing", "body", 1, "sku"),
        ("value_error", "body", 1, "itemCount"),
        ("type_mismatch", "body", 1, "unitPrice"),
    ]
    assert answer.json()["detail"][1]["input"] == 0
    assert len(errors_of(client.post("/", json=[1] * 2000))) == 1000


def test_a_member_under_its_python_name_is_not_taken_for_absent():
    answer = echoing(Line).post("/", json={"sku": "item_count", "item_count": 3})
    assert errors_of(answer) == [("value_error", "body", "item_count")]
    assert 'the key "itemCount"' in answer.json()["detail"][0]["msg"]
    assert echoing(Line).post("/", json={"sku": "item_count"}).status_code == 200


def test_what_is_no_json_object_is_refused_as_by_fastapi():
    ours, theirs = echoing(Line), echoing(Line, APIRoute)
    for content in ["", "{"]:
        assert ours.post("/", content=content).json() == theirs.post("/", content=content).json()
    form = ours.post("/", content='{"sku":"A"}', headers={"content-type": "text/plain"})
    assert errors_of(form) == [("json_type", "body")]
    assert errors_of(ours.post("/", json='{"sku":"A"}')) == [("type_mismatch", "body")]


def test_several_bodies_and_those_of_dependencies():
    app = FastAPI()
    app.router.route_class = CamelRoute

    def count(gift: Line):
        return gift.item_count

    @dataclass
    class Paging:
        page_size: int = 10

    @app.post("/")
    def order(
        lines: list[Line],
        gifts: Annotated[int, Depends(count)],
        paging: Annotated[Paging, Depends()],
        note: Annotated[str, Body()] = "",
        spare: Annotated[Line | None, Body(alias="spareLine")] = None,
    ):
        return [lines[0].unit_price, gifts, paging.page_size, note, spare]

    client = TestClient(app, headers={"content-type": "application/json"})
    text = '{"lines":[{"sku":"A","unitPrice":1.10}],"gift":{"sku":"B","itemCount":2},"note":"n"}'
    assert client.post("/?page_size=5", content=text).text == '[1.10,2,5,"n",null]'
    assert errors_of(client.post("/", json={"lines": [{}], "gift": 1, "spareLine": {}})) == [
        ("type_mismatch", "body", "gift"),
        ("missing", "body", "lines", 0, "sku"),
        ("missing", "body", "spareLine", "sku"),
    ]
    body = {"lines": [{"sku": "A"}], "gift": {"sku": "B"}}
    jsonschema.validate(body, request_schema(client))


def test_a_client_sets_only_what_it_could_in_fastapi():
    class Profile(TypedDict):
        name: str

    @dataclass
    class Signup:
        profile: Profile
        password: Annotated[str, Omit, Rename("secret")]
        is_admin: bool = field(init=False, default=False)

    app, seen = FastAPI(), []
    app.router.route_class = JsonRoute

    @app.post("/")
    def sign_up(signup: Signup) -> Signup:
        seen.append((signup.profile, signup.password, signup.is_admin))
        return signup

    body = {"profile": {"name": "Ada", "role": "admin"}, "secret": "x", "is_admin": True}
    client = TestClient(app)
    assert client.post("/", json=body).json() == {"profile": {"name": "Ada"}, "is_admin": False}
    assert seen == [({"name": "Ada"}, "x", False)]
    jsonschema.validate(body, request_schema(client))


class Money:
    def __init__(self, text):
        self.text = text


@attrs.define
class Tag:
    tag_name: str


class Standard(typing.TypedDict):
    tag_name: str


@dataclass
class Unusual:
    raw_data: bytes
    the_share: Annotated[Fraction, Converter(encode=float, decode=Fraction, wire=float)]
    the_price: Annotated[Money, Converter(encode=lambda m: m.text, decode=Money, wire=str)]
    any_node: JsonValue
    the_tag: Tag


UNUSUAL = {"rawData": "/w==", "theShare": 0.5, "thePrice": "1", "anyNode": []}


@dataclass
class Patch:
    nick_name: str | Absent | None = ABSENT


@dataclass
class Cat:
    pet_type: Literal["cat"]


@dataclass
class Dog:
    pet_type: Literal["dog"]
    can_sit: bool


@dataclass
class Tree:
    sub_trees: list["Tree"]
    the_owner: pydantic.create_model("Owner", first_name=(str, ...), pet=(Cat, ...)) | None


@pytest.mark.parametrize(
    ("annotation", "body"),
    [
        (Unusual, {**UNUSUAL, "theTag": {"tagName": "a"}}),
        (Tag, {"tagName": "a"}),
        (Standard, {"tagName": "a"}),
        (JsonValue, {"any_key": [1]}),
        (dict[str, Any], {"any_key": [1]}),
        (list[Patch], [{}, {"nickName": None}, {"nickName": "a"}]),
        (Annotated[Cat | Dog, pydantic.Field(discriminator="pet_type")], {"petType": "cat"}),
        (Annotated[Cat | Dog, Body(discriminator="pet_type")], {"petType": "cat"}),
        (Tree, {"subTrees": [], "theOwner": {"first_name": "A", "pet": {"pet_type": "cat"}}}),
    ],
)
def test_each_kind_of_type_comes_back_and_is_documented(annotation, body):
    client = echoing(annotation)
    assert client.post("/", json=body).json() == body
    jsonschema.validate(body, request_schema(client))
    assert "ABSENT" not in client.get("/openapi.json").text


def test_a_subclass_sets_the_reader_s_options():
    class Strict(CamelRoute):
        reader_options = ReaderOptions(unknown_keys="error")

    body = {"sku": "A", "itemCount": "2", "new": 1}
    assert echoing(Line).post("/", json=body).json()["itemCount"] == 2
    assert errors_of(echoing(Line, Strict).post("/", json=body)) == [
        ("type_mismatch", "body", "itemCount"),
        ("value_error", "body", "new"),
    ]


@pytest.mark.parametrize("route_class", [APIRoute, JsonRoute])
def test_the_alias_of_a_union_is_judged_as_load_judges(tmp_path, route_class):
    samples = [{"type": "leaf", "size": 1}, {"type": "fork", "left": "a"}] * 2
    nodes = Provider.from_sample(
        samples, sample_is_list=True, hints={"$": "tag:type"}, root_name="Node"
    )
    (path := tmp_path / "nodes.py").write_text(nodes.to_python())
    spec = importlib.util.spec_from_file_location("nodes", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    client = echoing(module.AnyNode, route_class)
    for body in [*samples, {"type": "unseen", "more": 1}]:
        assert client.post("/", json=body).json() == body
    wrong = {"type": "leaf", "size": "big"}
    assert errors_of(client.post("/", json=wrong)) == [("type_mismatch", "body", "size")]
    assert echoing(module.Leaf, route_class).post("/", json=samples[1]).status_code == 422
    assert "0x" not in echoing(module.Leaf | int, route_class).post("/", json=wrong).text
