"""`JsonRoute` beside FastAPI's own route: it never sends what that one leaves out."""

import contextlib
import dataclasses
import threading
import typing
from collections import OrderedDict, defaultdict, deque
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, NotRequired, TypeVar

import attrs
import msgspec
import pydantic
import pytest
import sqlalchemy
from fastapi import APIRouter, Depends, FastAPI, Response
from fastapi.exceptions import FastAPIError
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, StreamingResponse
from fastapi.routing import APIRoute
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field, PlainSerializer, PydanticUserError, SecretStr
from pydantic_core import core_schema
from typing_extensions import TypeAliasType, TypedDict

from jsonvalue import Converter, JsonValue, Omit, Provider
from jsonvalue.integrations.fastapi import JsonRoute
from jsonvalue.integrations.starlette import JsonLinesResponse, JsonResponse

pytestmark = pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")

SECRET = "hunter2"
T = TypeVar("T")


class User(BaseModel):
    name: str


class StoredUser(User):
    password: str


@dataclass
class Account:
    name: str


@dataclass
class StoredAccount(Account):
    password: str


class Row(TypedDict):
    name: str


@pydantic.dataclasses.dataclass
class Login:
    name: str
    password: str = Field(exclude=True)


@dataclass
class Excluding:
    name: str
    password: Annotated[str, Field(exclude=True)]


@dataclass
class ExcludingByMetadata:
    name: str
    password: str = field(metadata={"exclude": True})


@dataclass
class Masking:
    name: str
    password: str

    @pydantic.field_serializer("password")
    def mask(self, password):
        return "***"


@dataclass
class Custom:
    name: str
    password: str

    @classmethod
    def __get_pydantic_core_schema__(cls, source, handler):
        write = core_schema.plain_serializer_function_ser_schema(lambda value: value.name)
        return core_schema.any_schema(serialization=write)


ROW = {"name": "Ada", "password": SECRET}
# A type, and a value of which FastAPI hides the secret under that type.
HIDING = {
    "model": (User, StoredUser(**ROW)),
    "model given a dict": (User, ROW),
    "dataclass": (Account, StoredAccount(**ROW)),
    "dataclass given a dict": (Account, ROW),
    "TypedDict": (Row, ROW),
    "TypedDict or any dict": (Row | dict[str, int], ROW),
    "pydantic dataclass": (Login, Login(**ROW)),
    "pydantic dataclass as Any": (Any, Login(**ROW)),
    "excluded field": (Excluding, Excluding(**ROW)),
    "excluded by metadata": (ExcludingByMetadata, ExcludingByMetadata(**ROW)),
    "field serializer": (Masking, Masking(**ROW)),
    "core schema": (Custom, Custom(**ROW)),
    "secret": (SecretStr, SECRET),
    "serializer": (Annotated[str, PlainSerializer(len)], SECRET),
    "validator": (Annotated[str, pydantic.AfterValidator(lambda text: text[0])], SECRET),
}


@dataclass
class Box(Generic[T]):
    item: T


class GenericPage(TypedDict, Generic[T]):
    users: list[T]


class Tree(TypedDict, Generic[T]):
    item: NotRequired[T]
    children: "list[Tree[T]]"


def holders(inner, value):
    """Yield each way for an annotation to hold another, with a value to match."""

    class Page(TypedDict):
        users: list[inner]

    class Pair(NamedTuple):
        number: int
        item: inner

    plain = dataclasses.make_dataclass("Plain", [("item", inner)])
    yield inner, value
    yield Page, {"users": [value]}
    yield Pair, Pair(1, value)
    yield plain, plain(value)
    yield Box[inner], Box(value)
    yield GenericPage[inner], {"users": [value]}
    yield Tree[inner], {"children": [{"item": value, "children": []}]}
    yield TypeAliasType("Alias", list[inner]), [value]
    yield TypeAliasType("Alias", list[T], type_params=(T,))[inner], [value]
    yield NewType("New", plain), plain(value)
    yield Annotated[list[inner], "a remark"], [value]
    yield list[inner] | None, [value]
    yield int | dict[str, inner], {"a": value}
    yield tuple[int, inner], (1, value)
    yield tuple[inner, ...], (value,)
    yield Sequence[inner], [value]
    yield Iterable[inner], [value]
    yield deque[inner], deque([value])
    yield Mapping[str, inner], {"a": value}
    yield OrderedDict[str, inner], OrderedDict(a=value)
    yield defaultdict[str, list[inner]], defaultdict(list, a=[value])
    yield dict[str, Iterable[inner]], {"a": [value]}
    yield TypeVar("Either", list[inner], int), [value]


def returning(annotation, value):
    def endpoint():
        return value() if callable(value) else value

    endpoint.__annotations__ = {"return": annotation}
    return endpoint


def yielding(item_type, *records, asynchronous=False):
    def blocking() -> Iterator[item_type]:
        yield from records

    async def waiting() -> AsyncIterator[item_type]:
        for record in records:
            yield record

    return waiting if asynchronous else blocking


def app_of(route_class, endpoints, *, app=None, outer=None, include=None, **settings):
    router = APIRouter(route_class=route_class)
    for number, endpoint in enumerate(endpoints):
        router.get(f"/{number}", **settings)(endpoint)
    middle, main = APIRouter(**outer or {}), FastAPI(**app or {})
    middle.include_router(router, **include or {})
    main.include_router(middle)
    return main


def answers(site, route_class, endpoints, **settings):
    client = site.serve(app_of(route_class, endpoints, **settings))
    found = [client.get(f"/{number}") for number in range(len(endpoints))]
    return [(a.status_code, a.headers.get("content-type"), a.text) for a in found]


def same_answers(site, *endpoints, **settings):
    """Return FastAPI's own answers, having checked that JsonRoute's are the same."""
    theirs = answers(site, APIRoute, endpoints, **settings)
    assert answers(site, JsonRoute, endpoints, **settings) == theirs
    return theirs


def assert_hidden(found):
    assert [answer for answer in found if answer[0] != 200 or SECRET in answer[2]] == []


@pytest.mark.parametrize("name", HIDING)
def test_wherever_a_type_stands_it_hides_what_fastapi_hides(site, name):
    cases = list(holders(*HIDING[name]))
    endpoints = [returning(*case) for case in cases]
    found = answers(site, JsonRoute, endpoints)
    for ours, theirs in zip(found, answers(site, APIRoute, endpoints), strict=True):
        assert ours == theirs or (SECRET in theirs[2] and ours[0] == 200 and SECRET not in ours[2])
    # FastAPI does not validate the fields of a dataclass instance, so it hides less in those.
    pairs = zip(cases, found, strict=True)
    assert_hidden([answer for (_, value), answer in pairs if not dataclasses.is_dataclass(value)])


class Forward(TypedDict):
    users: "list[Later]"


class Later(User):
    pass


def test_forward_references_bounds_and_lazy_members(site):
    found = same_answers(
        site,
        returning(Forward, {"users": [ROW]}),
        returning("list[Forward]", [{"users": [ROW]}]),
        returning(list[TypeVar("Bound", bound=User)], [ROW]),
        returning(list[TypeVar("Bound", bound=Row)], [ROW]),
        returning(dict[str, Iterable[Account]], lambda: {"a": iter([StoredAccount(**ROW)])}),
        returning(list[Row], lambda: iter([{"name": "Bo"}, ROW])),
        returning(dict[str, Any], {"a": [Box({"b": (Login(**ROW),)})]}),
    )
    assert_hidden(found)


@pytest.mark.parametrize("annotation", [list[str], dict[str, int], list[Account], GenericPage[str]])
def test_members_where_the_annotation_has_no_room_for_them_are_an_error(site, annotation):
    values = [[StoredUser(**ROW)], {"users": [ROW]}, Box(ROW)]
    found = same_answers(site, *(returning(annotation, value) for value in values))
    assert {status for status, _, _ in found} == {500}


def test_a_value_that_holds_itself_is_an_error(site):
    loop = []
    loop += [loop, loop]
    assert same_answers(site, returning(list[Any], loop))[0][0] == 500


@pytest.mark.parametrize(
    "settings",
    [
        {"response_model": dict[str, User]},
        {"response_model_include": {"user": {"name"}}},
        {"response_model_include": set()},
        {"response_model_exclude": {"user": {"password"}}},
        {"response_model_exclude_unset": True},
        {"response_model_exclude_defaults": True},
        {"response_model_exclude_none": True},
        {"response_model_by_alias": False},
        {"response_model": None},
    ],
    ids=str,
)
def test_the_options_of_response_model(site, settings):
    class Aliased(BaseModel):
        name: str = Field(serialization_alias="userName")
        password: str = SECRET
        note: None = None

    endpoint = returning(dict[str, Any], {"user": Aliased(name="Ada")})
    assert same_answers(site, endpoint, **settings)[0][0] == 200


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("name", HIDING)
def test_each_record_of_a_stream_is_filtered(site, name, asynchronous):
    inner, value = HIDING[name]
    [(_, _, text)] = answers(site, APIRoute, [returning(list[inner], [value])])
    endpoints = [yielding(list[inner], [value], [value], asynchronous=asynchronous)]
    for response_class, body in [
        (JsonLinesResponse, f"{text}\n{text}\n"),
        (JsonResponse, f"[{text},{text}]"),
    ]:
        assert answers(site, JsonRoute, endpoints, response_class=response_class)[0][2] == body
    assert_hidden(same_answers(site, *endpoints))


def test_a_filtered_stream_is_closed_when_the_client_leaves(site):
    closed = threading.Event()

    class Endless(Iterator):
        close = closed.set

        def __next__(self):
            return ROW

    site.serve(app_of(JsonRoute, [returning(Iterator[Row], Endless)]))
    with site.connect(b"GET /0 HTTP/1.1\r\nHost: here\r\n\r\n") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 200")
    assert (site.outcome(), closed.is_set()) == ([], True)


@pytest.mark.parametrize("name", ["model", "pydantic dataclass", "excluded field", "secret"])
def test_beside_a_type_that_pydantic_does_not_know_a_secret_is_hidden_or_refused(site, name):
    inner, value = HIDING[name]

    class Page(typing.TypedDict):
        users: list[inner]

    node, endpoints = JsonValue.of(1), []
    cases = [(tuple[JsonValue, holder], (node, held)) for holder, held in holders(inner, value)]
    cases += [(dict[str, Iterator[inner]], {"a": [value]}), (Page, {"users": [value]})]
    cases += [(tuple[JsonValue, Masking], (node, Masking(**ROW)))]
    for case in cases:
        with contextlib.suppress(FastAPIError, PydanticUserError):
            JsonRoute("/", endpoint := returning(*case))
            endpoints.append(endpoint)
    assert_no_leak(answers(site, JsonRoute, endpoints))


@dataclass
class Price:
    amount: Decimal
    unit: Literal["EUR"] = "EUR"


def test_a_value_with_nothing_to_hide_is_written_by_jsonvalue(site):
    price = Price(Decimal("0.10"))
    orders = Provider.from_sample('{"amount":0.10}', hints={"amount": Decimal})
    view = orders.load('{"amount":0.10}')
    cases = [each for each in holders(Price, price) if not isinstance(each[1], tuple)]
    cases += [
        (Price | Account, price),
        (tuple[tuple[()], Price], ((), price)),
        (dict[str, Any], lambda: {"prices": iter([price])}),
        (dict[str, Iterator[Price]], lambda: {"prices": iter([price])}),
        (tuple[JsonValue, Price], (JsonValue.of(1), price)),
        (list[Any], [view]),
        (type(view), view),
    ]
    found = answers(site, JsonRoute, [returning(*case) for case in cases])
    ours = [text for _, _, text in found if '"amount":0.10' in text]
    assert ours == [text for _, _, text in found]


def test_status_and_headers_hold_when_fastapi_answers_one_request(site):
    def endpoint(response: Response, secret: bool = False) -> Account:
        response.headers["x-n"] = "1"
        return StoredAccount(**ROW) if secret else Account("Ada")

    client = site.serve(app_of(JsonRoute, [endpoint], status_code=201))
    for answer in (client.get("/0"), client.get("/0?secret=1")):
        assert (answer.status_code, answer.headers["x-n"]) == (201, "1")
        assert answer.text == '{"name":"Ada"}'


@pytest.mark.parametrize("place", ["app", "outer", "include"])
@pytest.mark.parametrize("response_class", [HTMLResponse, PlainTextResponse, JSONResponse])
def test_a_default_response_class_from_outside_the_router(site, place, response_class):
    settings = {place: {"default_response_class": response_class}}
    endpoints = [lambda: "<p>", returning(str, "<p>"), returning(Decimal, Decimal("0.10"))]
    assert same_answers(site, *endpoints, **settings)[0][1].startswith(response_class.media_type)
    ours, theirs = (app_of(kind, endpoints[:2], **settings) for kind in (JsonRoute, APIRoute))
    assert ours.openapi() == theirs.openapi()


def test_a_default_response_class_for_streams_or_of_our_own(site):
    def under(default, endpoint, **settings):
        app = {"default_response_class": default}
        return answers(site, JsonRoute, [endpoint], app=app, **settings)[0][2]

    assert under(JsonLinesResponse, lambda: [Decimal("0.10"), 2]) == "0.10\n2\n"
    assert under(JsonResponse, yielding(Decimal, Decimal("0.10"))) == "[0.10]"
    assert under(StreamingResponse, lambda: iter(["a"]), response_class=JsonResponse) == '["a"]'
    assert under(StreamingResponse, lambda: StreamingResponse(iter("ab"))) == "ab"


def test_one_router_under_two_defaults_keeps_its_dependencies(site):
    def mark(response: Response, section: str):
        response.headers["x-section"] = section

    router, app = APIRouter(route_class=JsonRoute), FastAPI()
    router.get("/page")(lambda: "<p>")
    app.include_router(router)
    app.include_router(
        router,
        prefix="/{section}",
        default_response_class=HTMLResponse,
        dependencies=[Depends(mark)],
    )
    client = site.serve(app)
    page = client.get("/news/page")
    assert (client.get("/page").text, page.text) == ('"<p>"', "<p>")
    assert page.headers["x-section"] == "news"


@dataclass
class Person:
    full_name: str
    password: Annotated[str, Omit] = SECRET


class Parcel(BaseModel):
    content: Any


@dataclass
class Team:
    the_lead: Person
    motto: str = ""
    note: Any = None


def assert_no_leak(found):
    assert [answer for answer in found if SECRET in answer[2]] == []


@pytest.mark.parametrize(
    "settings",
    [{}, {"response_model_exclude_none": True}, {"response_class": JSONResponse}],
    ids=str,
)
def test_an_omitted_member_is_left_out_or_an_error_whoever_writes(site, settings):
    ada = Person("Ada")
    left_out = [lambda: ada, lambda: {"a": [Box(ada)]}, returning(Person, ada)]
    found = answers(site, JsonRoute, left_out, **settings)
    assert_hidden(found)
    unsure = [
        returning(dict[str, Any], {"a": ada, "b": Login(**ROW)}),
        returning(Parcel, Parcel(content=[ada])),
        returning(tuple[Parcel, Person], (Parcel(content=ada), ada)),
        returning(Team, Team(ada, note=ada)),
        returning(Team, Team(ada, motto=ada)),
        returning(tuple[Masking, Any], (Masking(**ROW), ada)),
        lambda: Parcel(content=ada),
    ]
    assert_no_leak(answers(site, JsonRoute, unsure, **settings))


def test_a_model_may_still_be_filled_from_an_object_with_an_omitted_member(site):
    class Public(BaseModel):
        full_name: str

    found = answers(site, JsonRoute, [lambda: Person("Ada")], response_model=Public)
    assert found[0][2] == '{"full_name":"Ada"}'


def test_server_sent_events_leave_out_an_omitted_member(site):
    def plain():
        yield Person("Ada")

    async def events():
        yield ServerSentEvent(data=Person("Ada"), event="joined")

    endpoints = [plain, events, yielding(Person, Person("Ada"))]
    found = answers(site, JsonRoute, endpoints, response_class=EventSourceResponse)
    assert_hidden(found)
    assert all("Ada" in text for _, _, text in found)


def test_objects_where_a_scalar_is_declared_are_an_error(site):
    with sqlalchemy.create_engine("sqlite://").connect() as connection:
        rows = connection.execute(sqlalchemy.text(f"select 'Ada' a, '{SECRET}' b")).all()
    struct = msgspec.defstruct("Stored", ["name", "password"])(**ROW)
    instance = attrs.make_class("Stored", ["name", "password"])(**ROW)
    cases = [(list[str], rows), (str, struct), (list[int], [instance]), (Account, Account(struct))]
    found = same_answers(site, *(returning(*case) for case in cases))
    assert {status for status, _, _ in found} == {500}


def test_a_type_that_pydantic_refuses_still_sends_only_what_it_names(site):
    class Standard(typing.TypedDict):
        name: str

    @dataclass
    class Noted:
        note: JsonValue

    @dataclass
    class StoredNoted(Noted):
        password: str

    endpoints = [
        returning(Standard, ROW),
        returning(Noted, StoredNoted(JsonValue.of(1), SECRET)),
        returning(dict[str, Iterator[Row]], lambda: {"rows": iter([ROW])}),
    ]
    texts = [text for _, _, text in answers(site, JsonRoute, endpoints)]
    assert texts == ['{"name":"Ada"}', '{"note":1}', '{"rows":[{"name":"Ada"}]}']


def test_a_value_of_another_type_goes_out_as_fastapi_would_convert_it(site):
    endpoints = [
        returning(list[Price], [{"amount": "0.10", "cost": 1}]),
        returning(list[int], lambda: iter([1, "2"])),
        returning(dict[str, list[int]], lambda: {"a": iter([1, 2]), "b": ["3"]}),
        returning(Account, Account(5)),
    ]
    assert [text for _, _, text in answers(site, JsonRoute, endpoints)] == [
        '[{"amount":0.10,"unit":"EUR"}]',
        "[1,2]",
        '{"a":[1,2],"b":[3]}',
        '{"name":5}',
    ]


def test_a_converter_holds_where_pydantic_writes(site):
    @dataclass
    class Card:
        number: Annotated[str, Converter(encode=lambda text: text[-1:], decode=str, wire=str)]
        owner: str

    endpoints = [returning(Card, Card(SECRET, 5))]
    for settings in ({}, {"response_model_exclude_none": True}):
        assert answers(site, JsonRoute, endpoints, **settings)[0][2] == '{"number":"2","owner":5}'


def test_a_plain_route_writes_views_and_nodes(site):
    page = Provider.from_sample('{"_sales":[[1,2]],"none":[1]}').load(
        '{"_sales":[[1,2]],"none":[]}'
    )
    exact = Provider.from_sample("[1.5]", hints={"$[*]": Decimal}).load("[0.12345678901234567890]")
    value = [page, page.none, page["_sales"], page["_sales"][0][0]]
    endpoints = [lambda: value, returning(list[Any], value), lambda: exact]
    text = '[{"_sales":[[1,2]],"none":[]},[],[[1,2]],1]'
    found = answers(site, APIRoute, endpoints)
    assert [(status, sent) for status, _, sent in found[:2]] == [(200, text)] * 2
    assert found[2][0] == 500


def test_omit_holds_under_a_name_that_is_defined_after_the_route(site, monkeypatch):
    @dataclass
    class Page:
        owner: "DefinedLater"  # noqa: F821

    @dataclass
    class Owner:
        name: str
        password: Annotated[str, Omit]

    found = []
    for owner in (Account("Ada"), Owner("Ada", SECRET)):
        with monkeypatch.context() as patch:
            app = app_of(JsonRoute, [returning(Page, Page(owner))])
            patch.setitem(globals(), "DefinedLater", type(owner))
            found.append(site.serve(app).get("/0").text)
    assert found == ['{"owner":{"name":"Ada"}}', "Internal Server Error"]
    assert "marked Omit" in str(site.outcome()[0])
