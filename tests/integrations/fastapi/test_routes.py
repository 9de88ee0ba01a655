from __future__ import annotations

import functools
import threading
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

import pytest
from fastapi import APIRouter, BackgroundTasks, Depends, FastAPI, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from pydantic import BaseModel, Field

from jsonvalue import JsonValue, WriterOptions
from jsonvalue.integrations.fastapi import JsonRoute
from jsonvalue.integrations.starlette import JsonLinesResponse, JsonResponse


@dataclass
class Price:
    amount: Decimal


@dataclass
class Count:
    number: int


class User(BaseModel):
    name: str = Field(serialization_alias="userName")


PRICE = Price(Decimal("0.10"))
# FastAPI's encoder would write 0.1, and pydantic "0.10".
TEXT = '{"amount":0.10}'


def tenant(response: Response, name: str = "main") -> str:
    response.set_cookie("tenant", name)
    return name


@pytest.fixture(params=["on the app", "in a router"])
def api(request, site):
    """A router to put routes on. Its `client()` then serves them."""
    app = FastAPI()
    router = app.router if request.param == "on the app" else APIRouter()
    router.route_class = JsonRoute

    def client():
        if router is not app.router:
            app.include_router(router)
        return site.serve(app)

    router.client, router.main = client, app
    return router


def test_a_plain_value_skips_the_encoder(api, monkeypatch):
    monkeypatch.delattr("fastapi.routing.jsonable_encoder")

    def passing(function):
        @functools.wraps(function)
        async def decorated(**arguments):
            return await function(**arguments)

        return decorated

    async def waits(n: int = 0) -> Price:
        return PRICE

    class Handler:
        async def __call__(self):
            return PRICE

    endpoints = [lambda: PRICE, waits, passing(waits), functools.partial(waits, n=1), Handler()]
    for number, endpoint in enumerate(endpoints):
        api.get(f"/{number}")(endpoint)
    client = api.client()
    assert [client.get(f"/{number}").text for number in range(5)] == [TEXT] * 5


def test_a_function_that_blocks_stays_off_the_loop(api):
    api.get("/plain")(lambda: threading.get_ident())

    @api.get("/loop")
    async def loop():
        return threading.get_ident()

    client = api.client()
    assert client.get("/plain").json() != client.get("/loop").json()


@pytest.mark.parametrize("shape", [list, iter])
def test_parameters_dependencies_status_headers_and_tasks(api, site, shape):
    done = []

    @api.post("/{n}", status_code=201)
    def make(
        n: int,
        user: User,
        name: Annotated[str, Depends(tenant)],
        response: Response,
        tasks: BackgroundTasks,
    ):
        response.headers["x-n"] = str(n)
        response.set_cookie("n", str(n))
        if n == 2:
            response.status_code = 202
        tasks.add_task(done.append, n)
        return shape([name, user])

    client = api.client()
    answer = client.post("/1?name=north", json={"name": "Ada"})
    assert (answer.status_code, answer.json()) == (201, ["north", {"userName": "Ada"}])
    assert (answer.headers["x-n"], dict(answer.cookies)) == ("1", {"tenant": "north", "n": "1"})
    assert (site.outcome(), done) == ([], [1])
    assert client.post("/x", json={"name": "Ada"}).status_code == 422
    api.main.dependency_overrides[tenant] = lambda: "other"
    answer = client.post("/2", json={"name": "Ada"})
    assert (answer.status_code, answer.json()[0]) == (202, "other")


def test_responses_and_routes_of_other_kinds_are_left_alone(api):
    api.get("/own")(lambda: PlainTextResponse("own", 418))
    api.get("/page", response_class=HTMLResponse)(lambda: "<p>")
    api.get("/none", status_code=204)(lambda: None)
    client = api.client()
    answers = [client.get(path) for path in ("/own", "/page", "/none")]
    assert [(a.status_code, a.text) for a in answers] == [(418, "own"), (200, "<p>"), (204, "")]


def test_a_response_model_still_keeps_secrets(api):
    row = {"name": "Ada", "password": "secret"}
    api.get("/declared", response_model=list[User])(lambda: [row])

    @api.get("/annotated")
    def annotated() -> list[User] | None:
        return [row]

    @api.get("/excluded", response_model_exclude={"password"})
    def excluded() -> dict[str, str]:
        return row

    client = api.client()
    assert client.get("/declared").json() == [{"userName": "Ada"}]
    assert client.get("/annotated").json() == [{"userName": "Ada"}]
    assert client.get("/excluded").json() == {"name": "Ada"}


def test_an_endpoint_that_yields_is_streamed(api):
    @api.get("/lines")
    def lines(name: Annotated[str, Depends(tenant)]) -> Iterator[Price]:
        yield from [PRICE, PRICE]

    @api.get("/array", response_class=JsonResponse)
    async def array() -> AsyncIterator[Price]:
        yield PRICE

    api.get("/returned", response_class=JsonLinesResponse)(lambda: [PRICE])
    client = api.client()
    answer = client.get("/lines")
    assert (answer.text, answer.cookies["tenant"]) == (f"{TEXT}\n{TEXT}\n", "main")
    assert client.get("/array").text == f"[{TEXT}]"
    assert client.get("/returned").text == f"{TEXT}\n"


def test_a_subclass_sets_the_options(api, site):
    class Sorted(JsonRoute):
        options = WriterOptions(sort_keys=True, default=lambda number: [number.real, number.imag])

    api.get("/unknown")(lambda: {"z": 1j})
    api.route_class = Sorted
    api.get("/")(lambda: {"z": 1j, "a": User(name="Ada")})
    client = api.client()
    assert client.get("/unknown").status_code == 500
    assert [error.path for error in site.outcome()] == ["$.z"]
    assert client.get("/").text == '{"a":{"userName":"Ada"},"z":[0.0,1.0]}'


def test_the_openapi_page_is_what_fastapi_would_write(api):
    def price(n: int, name: Annotated[str, Depends(tenant)], response: Response) -> list[Count]:
        """The prices."""

    api.get("/{n}", status_code=201)(price)
    plain = FastAPI()
    plain.get("/{n}", status_code=201)(price)
    client = api.client()
    assert client.get("/openapi.json").json() == plain.openapi()
    assert client.get("/docs").status_code == 200


def test_a_response_or_an_unknown_class_in_the_annotation(api):
    class Named(JsonRoute):
        options = WriterOptions(default=lambda thread: thread.name)

    api.route_class = Named

    @api.get("/either")
    def either(own: bool = False) -> Price | Response:
        return PlainTextResponse("own") if own else PRICE

    @api.get("/threads")
    def threads() -> list[threading.Thread]:
        return [threading.Thread(name="a")]

    client = api.client()
    texts = [client.get(path).text for path in ("/either", "/either?own=1", "/threads")]
    assert texts == [TEXT, "own", '["a"]']


def test_annotations_that_pydantic_does_not_know(api):
    @api.get("/node")
    def node() -> JsonValue:
        return JsonValue.of([1])

    @api.get("/lazy")
    def lazy() -> Iterator[Price]:
        return iter([PRICE])

    client = api.client()
    assert (client.get("/node").text, client.get("/lazy").text) == ("[1]", f"[{TEXT}]")
    described = client.get("/openapi.json").json()["paths"]["/lazy"]["get"]["responses"]["200"]
    assert described["content"]["application/json"]["schema"]["type"] == "array"
