"""For any annotation and value, a `JsonRoute` sends no member that a plain route withholds."""

import dataclasses
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Annotated, Any, NamedTuple, Union

import anyio
import pydantic
import pytest
from fastapi import FastAPI
from fastapi.routing import APIRoute
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from typing_extensions import TypedDict

from jsonvalue.integrations.fastapi import JsonRoute

pytestmark = pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
NAMES = count()
DEPTH = 3


@dataclass
class Account:
    name: str


@dataclass
class Member(Account):
    email: str


@dataclass
class Admin(Member):
    password: str


@dataclass
class Excluding:
    name: str
    password: Annotated[str, pydantic.Field(exclude=True)]


class Row(TypedDict):
    name: str


class Contact(TypedDict, total=False):
    name: str
    email: str


class User(pydantic.BaseModel):
    name: str


class StoredUser(User):
    password: str


@dataclass
class Owned:
    owner: User


FULL = {"name": "n", "email": "e", "password": "p"}
DICTS = [{"name": "n"}, {"name": "n", "email": "e"}, FULL]
ACCOUNTS = [Account("n"), Member("n", "e"), Admin(**FULL)]
USERS = [User(name="n"), StoredUser(**FULL)]
ANYTHING = [*DICTS, *ACCOUNTS, *USERS, Excluding("n", "p"), "text", 1, None, [FULL]]
# Each annotation, with the values that are likely to be returned under it.
LEAVES = [
    (Account, ACCOUNTS + DICTS),
    (Member, ACCOUNTS[1:] + DICTS[1:]),
    (Admin, ACCOUNTS[2:]),
    (Excluding, [Excluding("n", "p"), FULL]),
    (Row, DICTS),
    (Contact, DICTS),
    (User, USERS + DICTS + ACCOUNTS),
    (dict[str, str], DICTS),
    (Any, ANYTHING),
    (str, ["text"]),
    (int, [1, "1"]),
]


@st.composite
def typed_values(draw, depth=DEPTH):
    """Draw an annotation and a value, which mostly fits."""
    if not depth or not draw(st.integers(0, 3)):
        annotation, values = draw(st.sampled_from(LEAVES))
        return annotation, draw(st.sampled_from(values if draw(st.integers(0, 9)) else ANYTHING))
    inner, value = draw(typed_values(depth - 1))
    name = f"Holder{next(NAMES)}"
    match draw(st.sampled_from(["array", "map", "union", "union", "class", "dict", "tuple"])):
        case "array":
            # In a union, FastAPI uses up an `Iterable` and sends an empty array.
            kind = draw(st.sampled_from([list, Sequence, Iterable][: 2 + (depth == DEPTH)]))
            return kind[inner], draw(st.sampled_from([list, tuple]))([value])
        case "map":
            return draw(st.sampled_from([dict, Mapping]))[str, inner], {"key": value}
        case "union":
            other, _ = draw(typed_values(depth - 1))
            return Union[tuple(draw(st.permutations([inner, other, None])))], value  # noqa: UP007
        case "class":
            cls = dataclasses.make_dataclass(name, [("item", inner)])
            wider = dataclasses.make_dataclass("Wider", [("more", str)], bases=(cls,))
            values = [cls(value), wider(value, "m"), {"item": value, "more": "m"}]
            return cls, draw(st.sampled_from(values))
        case "dict":
            more = draw(st.sampled_from([{}, {"more": "m"}]))
            return TypedDict(name, {"item": inner}), {"item": value, **more}
    return NamedTuple(name, [("number", int), ("item", inner)]), (1, value)


def members_sent(route_class, annotation, value):
    """Return the path of each member in the response, or None if the route fails."""

    async def endpoint():
        return value

    async def send(message):
        body.extend(message.get("body", b""))

    endpoint.__annotations__ = {"return": annotation}
    app, body = FastAPI(openapi_url=None), bytearray()
    app.router.add_api_route("/", endpoint, route_class_override=route_class)
    scope = {"type": "http", "method": "GET", "path": "/", "headers": [], "query_string": b""}
    try:
        anyio.run(app, scope, anyio.sleep_forever, send)
    except Exception:
        return None
    return set(paths_in(json.loads(body), ()))


def paths_in(value, path):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, key)
            yield from paths_in(item, (*path, key))


@settings(
    max_examples=200, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(typed_values())
@example((Account | Any, FULL))
@example((Owned, Owned(Admin(**FULL))))
def test_no_member_goes_out_that_a_plain_route_withholds(typed_value):
    plain, ours = (members_sent(route, *typed_value) for route in (APIRoute, JsonRoute))
    assert (ours or set()) <= (plain or set())


def test_the_comparison_sees_members_and_failures():
    for route in (APIRoute, JsonRoute):
        assert members_sent(route, list[Account], [Admin(**FULL)]) == {(0,), (0, "name")}
        assert members_sent(route, list[str], [FULL]) is None
