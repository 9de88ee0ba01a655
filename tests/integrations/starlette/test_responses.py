import asyncio
import json
import subprocess
import sys
from dataclasses import dataclass
from decimal import Decimal
from io import BytesIO

import httpx
import pytest
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.gzip import GZipMiddleware

from jsonvalue import JsonValue, WriteError, WriterOptions, serialize_bytes, serialize_lines
from jsonvalue.integrations.starlette import JsonLinesResponse, JsonResponse

BOTH = pytest.mark.parametrize("kind", [JsonResponse, JsonLinesResponse])
ROWS = [{"id": n, "name": f"é{n}", "gap": None} for n in range(6000)]
OPTIONS = [
    None,
    WriterOptions(indent=2, sort_keys=True, final_newline=True),
    WriterOptions(omit_null=True, escape="ascii", newline="\r\n"),
    WriterOptions(flush_every=7),
    WriterOptions(buffer_size=100),
]


@dataclass
class Point:
    x: int
    price: Decimal


async def arriving(records):
    for record in records:
        await asyncio.sleep(0)
        yield record


def lines_of(records, options=None):
    out = BytesIO()
    serialize_lines(out, records, options)
    return out.getvalue()


def test_a_raw_asgi_handler_answers_in_one_piece(site):
    async def app(scope, receive, send):
        await JsonResponse({"at": Point(2**70, Decimal("0.10"))})(scope, receive, send)

    answer = site.serve(app).get("/")
    assert answer.content == b'{"at":{"x":1180591620717411303424,"price":0.10}}'
    assert answer.headers["content-length"] == str(len(answer.content))
    assert answer.headers["content-type"] == "application/json"


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("count", [0, 2, 3000])
@pytest.mark.parametrize("shape", [list, tuple, JsonValue.of, iter, arriving])
def test_the_bytes_are_those_of_the_other_writers(site, shape, count, options):
    rows = ROWS[:count]
    answer = site.route(lambda _: JsonResponse(shape(rows), options=options)).get("/")
    assert answer.content == serialize_bytes(rows, options)
    answer = site.route(lambda _: JsonLinesResponse(shape(rows), options=options)).get("/")
    assert answer.content == lines_of(rows, options)
    assert answer.headers["content-type"] == "application/jsonl"


@pytest.mark.parametrize("outer", [list, iter, arriving])
@pytest.mark.parametrize("inner", [iter, arriving])
def test_iterators_of_both_kinds_nest(site, outer, inner):
    def value(outer, inner):
        return outer([{"a": inner([1, iter([2]), 3]), "b": inner([])} for _ in range(3)])

    answer = site.route(lambda _: JsonResponse(value(outer, inner))).get("/")
    assert answer.content == serialize_bytes(value(list, list))
    answer = site.route(lambda _: JsonLinesResponse(value(outer, inner))).get("/")
    assert answer.content == lines_of(value(list, list))


@pytest.mark.parametrize("flush_every", [None, 1])
@pytest.mark.parametrize("count", [3, 300])
def test_the_buffer_decides_between_one_piece_and_a_stream(site, count, flush_every):
    value = ["a" * 20] * count
    size = len(serialize_bytes(value))
    for buffer_size, length in [(size, str(size)), (size - 2, None)]:
        options = WriterOptions(buffer_size=buffer_size, flush_every=flush_every)
        answer = site.serve(JsonResponse(value, options=options)).get("/")
        assert (answer.headers.get("content-length"), answer.json()) == (length, value)


@pytest.mark.parametrize(("count", "is_whole"), [(20_000, True), (50_000, False)])
def test_a_body_of_up_to_a_mebibyte_goes_in_one_piece(site, count, is_whole):
    value = ["a" * 20] * count
    answer = site.serve(JsonResponse(value)).get("/")
    assert ("content-length" in answer.headers, answer.json()) == (is_whole, value)


@BOTH
def test_a_small_body_is_there_at_once_and_an_iterator_is_left_alone(kind):
    assert json.loads(kind([ROWS[0]]).body) in (ROWS[0], [ROWS[0]])
    rows = iter(ROWS)
    assert "content-length" not in kind([{"rows": rows}]).headers
    assert next(rows) is ROWS[0]


@pytest.mark.parametrize("records", [{"a": 1}, "ab", b"ab", 5, JsonValue.of({"a": 1})])
def test_lines_need_records(records):
    with pytest.raises(TypeError, match="records must be an iterable of records, not a"):
        JsonLinesResponse(records)


@BOTH
@pytest.mark.parametrize("shape", [list, iter])
def test_status_headers_cookies_and_background(site, kind, shape):
    done = []

    def endpoint(request):
        task = BackgroundTask(done.append, "task")
        response = kind(shape([1]), 201, {"X-One": "1"}, "application/geo+json", task)
        response.headers["X-Two"] = "2"
        response.set_cookie("three", "3")
        return response

    answer = site.route(endpoint).get("/")
    assert answer.status_code == 201
    names = ("x-one", "x-two", "content-type")
    assert [answer.headers[name] for name in names] == ["1", "2", "application/geo+json"]
    assert answer.cookies["three"] == "3"
    assert (site.outcome(), done) == ([], ["task"])


@BOTH
@pytest.mark.parametrize("status", [204, 304])
@pytest.mark.parametrize("shape", [list, iter])
def test_a_status_without_a_body_gets_none(site, kind, status, shape):
    answer = site.route(lambda _: kind(shape(ROWS), status)).get("/")
    assert (answer.status_code, answer.content) == (status, b"")
    assert "content-length" not in answer.headers
    assert site.outcome() == []


def test_head_has_the_length_of_get(site):
    answer = site.route(lambda _: JsonResponse([1, 2])).head("/")
    assert (answer.headers["content-length"], answer.content) == ("5", b"")


def test_a_response_in_memory_can_be_sent_again_and_one_with_an_iterator_cannot(site):
    client = site.serve(JsonResponse(ROWS))
    assert [client.get("/").json() for _ in range(2)] == [ROWS, ROWS]
    client = site.serve(JsonResponse(iter([1])))
    assert [client.get("/").status_code for _ in range(2)] == [200, 500]
    assert "can be sent only once" in str(site.failures[0])


def failing(count, error):
    yield from ROWS[:count]
    raise error


async def failing_later(count, error):
    for row in ROWS[:count]:
        yield row
    raise error


@BOTH
@pytest.mark.parametrize("producer", [failing, failing_later])
class TestFailures:
    def test_before_the_first_byte_is_a_500(self, site, kind, producer):
        error = KeyError("no table")
        answer = site.route(lambda _: kind(producer(0, error))).get("/")
        assert (answer.status_code, answer.text) == (500, "Internal Server Error")
        assert site.outcome() == [error]

    def test_before_the_first_byte_reaches_the_handlers(self, site, kind, producer):
        answer = site.route(lambda _: kind(producer(0, HTTPException(404, "gone")))).get("/")
        assert (answer.status_code, answer.text) == (404, "gone")

    # The producer's own OSError or TimeoutError must not be taken for a disconnect.
    @pytest.mark.parametrize("failure", [KeyError, ConnectionResetError, TimeoutError])
    def test_in_mid_stream_breaks_the_connection(self, site, kind, producer, failure):
        done, task = [], BackgroundTask(lambda: done.append(1))
        client = site.route(lambda _: kind(producer(5, failure("lost")), background=task))
        with pytest.raises(httpx.RemoteProtocolError):
            client.get("/")
        assert [repr(error) for error in site.outcome()] == [repr(failure("lost"))]
        assert done == []

    def test_leaves_broken_json_even_where_the_drop_is_hidden(self, site, kind, producer):
        hides = Middleware(BaseHTTPMiddleware, dispatch=lambda request, then: then(request))
        site.route(lambda _: kind(producer(5, KeyError())), middleware=[hides])
        with site.connect(b"GET / HTTP/1.0\r\n\r\n") as connection:
            body = connection.makefile("rb").read().partition(b"\r\n\r\n")[2]
        lines = kind is JsonLinesResponse
        assert body == (lines_of(ROWS[:5]) + b"{" if lines else serialize_bytes(ROWS[:5])[:-1])


@BOTH
def test_a_value_with_no_json_form_is_named(site, kind):
    assert site.route(lambda _: kind([{"a": float("nan")}])).get("/").status_code == 500
    assert [(type(error), error.path) for error in site.outcome()] == [(WriteError, "$[0].a")]
    with pytest.raises(httpx.RemoteProtocolError):
        site.route(lambda _: kind([*ROWS, object()])).get("/")
    assert [error.path for error in site.outcome()] == ["$[6000]"]


def test_gzip_middleware_packs_a_stream(site):
    client = site.route(lambda _: JsonResponse(iter(ROWS)), middleware=[Middleware(GZipMiddleware)])
    answer = client.get("/")
    assert (answer.headers["content-encoding"], answer.json()) == ("gzip", ROWS)


@pytest.mark.parametrize(
    ("module", "advice"), [("starlette", 'the extra "web"'), ("fastapi", "pip install fastapi")]
)
def test_a_missing_package_is_named(module, advice):
    code = f"import sys; sys.modules['{module}'] = None; import jsonvalue.integrations.{module}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].startswith("ImportError: ")
    assert advice in done.stderr.splitlines()[-1]
