import bz2
import gzip
import json
import lzma
import threading
from dataclasses import dataclass
from functools import partial

import anyio
import httpx
import pytest
from fastapi import FastAPI, Request
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware

from jsonvalue import Codec, Provider, ReaderOptions
from jsonvalue.integrations.starlette import (
    JsonLinesResponse,
    JsonResponse,
    read_body,
    stream_body,
)

ONE = b'{"id":1,"tags":["a"]}'
HEAD = b"POST / HTTP/1.1\r\nHost: test\r\nContent-Type: application/json\r\n"
MANY = [{"id": n, "tags": ["a" * 100]} for n in range(20_000)]
LINES = "".join(json.dumps(record) + "\n" for record in MANY).encode()


@dataclass
class Item:
    id: int
    tags: list[str]


@pytest.fixture(params=["provider", "codec"])
def items(request):
    if request.param == "codec":
        return Codec(Item)
    return Provider.from_sample(f"[{ONE.decode()}]", sample_is_list=True)


@pytest.fixture(params=["starlette", "fastapi"])
def post(request, site):
    """Post to an app that answers with what `handle(request)` gives: the status, and the text."""

    def post(handle, content, **settings):
        async def endpoint(request: Request):
            return JsonResponse(await handle(request))

        if request.param == "fastapi":
            app = FastAPI()
            app.post("/")(endpoint)
            client = site.serve(app)
        else:
            client = site.route(endpoint)
        answer = client.post("/", content=content, **settings)
        wrapped = request.param == "fastapi" and answer.is_client_error
        return answer.status_code, answer.json()["detail"] if wrapped else answer.text

    return post


@pytest.fixture(params=["read_body", "stream_body"])
def ids(request, items):
    def with_limit(**limit):
        async def whole(request):
            return [(await read_body(request, items, **limit)).id]

        async def streamed(request):
            return [item.id async for item in stream_body(request, items, **limit)]

        return whole if request.param == "read_body" else streamed

    return with_limit


def test_a_body_is_typed(post, ids):
    assert post(ids(), ONE) == (200, "[1]")
    assert post(ids(), (ONE[n : n + 1] for n in range(len(ONE)))) == (200, "[1]")
    assert post(ids(max_bytes=None), gzip.compress(ONE)) == (200, "[1]")


def test_bad_json_is_400(post, ids):
    for body in [b"", b'{"id":1,', b'{"id":1]', b'{"id":"\xff"}', b"\x1f\x8bnot gzip at all"]:
        assert post(ids(), body)[0] == 400, body
    assert post(ids(), gzip.compress(ONE)[:-4]) == (400, "the gzip data ends too early")
    assert "line 2, column 6" in post(ids(), b'{\n"id":x}')[1]


def test_a_wrong_shape_is_422_with_the_path_though_the_member_is_never_read(post, ids):
    status, detail = post(ids(), b'{"id":1,"tags":["a",5]}')
    assert status == 422
    assert detail.startswith("expected ")
    assert detail.endswith(".tags[1]")
    for body in [b'{"tags":[]}', b"null", b'{"id":"\\ud800","tags":[]}']:
        assert post(ids(), body)[0] == 422, body


def test_too_large_is_413(post, ids):
    refusal = 413, f"the body is larger than {len(ONE)} bytes"
    handle = ids(max_bytes=len(ONE))
    assert post(handle, ONE) == post(handle, iter([ONE])) == (200, "[1]")
    assert post(handle, ONE + b" ") == post(handle, iter([ONE, b" "])) == refusal
    assert post(ids(), b'{"x":' + b"[" * 2000 + b"]" * 2000 + b"}")[0] == 413


@pytest.mark.parametrize(
    "rest",
    [b"Content-Length: 101\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\n65\r\n" + b" " * 101],
)
def test_too_large_is_said_without_waiting_for_the_end(site, ids, rest):
    site.route(ids(max_bytes=100))
    with site.connect(HEAD + rest) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_compression_does_not_get_past_the_limit(post, ids, pack):
    packed = pack(ONE + b" " * 100_000)
    assert len(packed) < 1000
    assert post(ids(max_bytes=200_000), packed) == (200, "[1]")
    assert post(ids(max_bytes=1000), packed) == (413, "the body is larger than 1,000 bytes")
    twice = 400, "the body is compressed twice"
    assert post(ids(max_bytes=1000), gzip.compress(packed)) == twice
    assert post(ids(max_bytes=1000), gzip.compress(packed[:1]) + gzip.compress(packed[1:])) == twice


def test_a_body_that_was_read_before_is_still_held_to_the_limit(post, ids):
    async def handle(request):
        await request.body()
        return await ids(max_bytes=len(ONE))(request)

    assert post(handle, iter([ONE])) == (200, "[1]")
    assert post(handle, iter([ONE, b" "]))[0] == 413


def test_the_bytes_remain_after_read_body(post, items):
    async def handle(request):
        await read_body(request, items)
        return await request.json()

    assert post(handle, ONE) == (200, ONE.decode())


def test_records_at_a_path_and_their_envelope(post, items):
    async def handle(request):
        async with stream_body(request, items, "$.rows") as records:
            return [[item.id async for item in records], records.envelope["next"]]

    assert post(handle, b'{"rows":[%b,%b],"next":7}' % (ONE, ONE)) == (200, "[[1,1],7]")
    assert post(handle, b'{"items":[]}')[0] == 422
    assert post(handle, b'{"rows":[%b,{"id":[],"tags":[]}]}' % ONE)[1].endswith("$.rows[1].id")


def test_rejected_lines_go_to_on_error_and_the_limit_does_not(post, items):
    async def handle(request):
        bad = []
        records = stream_body(
            request, items, max_bytes=100, on_error=lambda error, raw: bad.append(raw.decode())
        )
        return [[item.id async for item in records], bad]

    headers = {"content-type": "application/x-ndjson; charset=utf-8"}
    assert post(handle, ONE + b"\n[\n{}\n" + ONE, headers=headers) == (200, '[[1,1],["[","{}"]]')
    assert post(handle, iter([ONE + b"\n"] * 9), headers=headers)[0] == 413


def test_records_come_while_the_body_is_on_its_way(post, items):
    seen = threading.Semaphore(0)

    def upload():
        for _ in range(3):
            yield ONE + b"\n"
            assert seen.acquire(timeout=30)

    async def handle(request):
        return [seen.release() async for _ in stream_body(request, items)]

    assert post(handle, upload()) == (200, "[null,null,null]")


@pytest.mark.parametrize("layers", [0, 1])
@pytest.mark.parametrize("start", ["in the handler", "in the producer", "after a wait"])
def test_a_response_takes_nothing_from_the_body_that_its_producer_reads(site, items, start, layers):
    async def endpoint(request):
        early = stream_body(request, items) if start == "in the handler" else None

        async def every_thousandth():
            if start != "in the producer":
                await anyio.sleep(0.05)
            number = 0
            async for item in early or stream_body(request, items):
                if not number % 1000:
                    yield item.id
                number += 1

        return JsonLinesResponse(every_thousandth())

    between = Middleware(BaseHTTPMiddleware, dispatch=lambda request, then: then(request))
    answer = site.route(endpoint, middleware=[between] * layers).post("/", content=LINES)
    assert answer.text.split() == [str(n) for n in range(0, len(MANY), 1000)]


def test_a_large_body_that_is_asked_for_too_late_is_an_error(site, items):
    sent = threading.Event()

    async def endpoint(request):
        async def late():
            yield 0
            await anyio.to_thread.run_sync(sent.wait, 30)
            async for item in stream_body(request, items):
                yield item.id

        return JsonLinesResponse(late())

    def upload():
        # More than the sockets hold, so the server has had to take some of it.
        yield from [LINES] * 20
        sent.set()

    with pytest.raises(httpx.TransportError):
        site.route(endpoint).post("/", content=upload())
    assert "the request body was dropped" in str(site.outcome()[0])


def test_a_client_that_leaves_in_mid_upload_ends_an_echo_quietly(site, items):
    async def endpoint(request):
        return JsonLinesResponse(stream_body(request, items))

    site.route(endpoint)
    head = HEAD + b"Content-Length: 999\r\n\r\n"
    with site.connect(head + ONE + b"\n") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 200")
    assert site.outcome() == []


@dataclass
class Line:
    unit_count: int

    def __post_init__(self):
        if self.unit_count < 0:
            raise ValueError("a count cannot be negative")


@pytest.mark.parametrize("streamed", [False, True])
def test_a_codec_brings_its_options_and_its_checks(post, streamed):
    codec = Codec(list[Line], reader=ReaderOptions.WEB)

    async def handle(request):
        if streamed:
            return [line async for line in stream_body(request, codec)]
        return await read_body(request, codec)

    assert post(handle, b'[{"UnitCount":"2"}]') == (200, '[{"unit_count":2}]')
    status, detail = post(handle, b'[{"unitCount":1},{"unitCount":-1}]')
    assert status == 422
    assert detail.endswith("at $[1]; ValueError: a count cannot be negative")


def test_wrong_arguments_are_the_fault_of_the_server(site, items):
    assert site.route(lambda request: stream_body(request, Item)).post("/").status_code == 500
    assert "expected a Provider or a Codec, not <class" in str(site.outcome()[0])
    site.route(lambda request: stream_body(request, items, max_bytes=0)).post("/")
    assert "max_bytes must be None or a whole number" in str(site.outcome()[0])


def test_a_flaw_at_the_end_of_the_largest_body_is_a_400(post):
    provider = Provider.from_sample('{"x":[1,2]}')
    body = b'{"x":[%bx]}' % (b"1," * 524_000)
    status, text = post(lambda request: read_body(request, provider), body)
    assert (status, "$.x[524000]" in text) == (400, True)


def test_only_a_json_content_type_is_taken_unless_others_are_named(site, ids):
    def status(media_type, **settings):
        request = site.route(answering(ids(**settings))).build_request("POST", "/", content=ONE)
        request.headers["content-type"] = media_type
        if not media_type:
            del request.headers["content-type"]
        return site.client.send(request).status_code

    for media_type in ["Application/JSON; charset=utf-8", "application/vnd.api+json"]:
        assert status(media_type) == 200
    for media_type in ["", "text/plain", "text/plain; application/json", "multipart/form-data"]:
        assert status(media_type) == 415
        assert status(media_type, media_types=["*/*"]) == 200
    assert status("text/plain; charset=utf-8", media_types=["text/plain"]) == 200
    assert status("", media_types="text/plain") == 415


def answering(handle):
    async def endpoint(request):
        return JsonResponse(await handle(request))

    return endpoint


PERSON = {
    "type": "object",
    "properties": {
        "age": {"type": "integer", "minimum": 0},
        "scores": {"anyOf": [{"type": "array", "items": {"maximum": 9}}, {"type": "null"}]},
    },
    "additionalProperties": False,
}


def reading(types, streamed, *at, **settings):
    async def handle(request):
        if streamed:
            return [record async for record in stream_body(request, types, *at, **settings)]
        return [await read_body(request, types, **settings)]

    return handle


@pytest.mark.parametrize("streamed", [False, True])
def test_a_schema_is_applied_with_all_its_rules(post, streamed):
    people = Provider.from_schema(PERSON)
    handle = reading(people, streamed)
    assert post(handle, '{"age":5}') == (200, '[{"age":5}]')
    for body, expected, path in [
        ('{"age":-5}', "at least 0", ".age"),
        ('{"age":"5"}', "an integer", ".age"),
        ('{"age":5,"is_admin":true}', "no such key", ".is_admin"),
        ('{"scores":[1,10]}', "at most 9", ".scores[1]"),
        (json.dumps({"scores": [10] * 500}), "a value that passes anyOf or oneOf", ".scores"),
    ]:
        status, detail = post(handle, body)
        assert status == 422 and detail.startswith(f"expected {expected}") and detail.endswith(path)
    assert post(reading(people, streamed, full=False), '{"age":-5}') == (200, '[{"age":-5}]')


@pytest.mark.parametrize("streamed", [False, True])
def test_a_hint_overrules_only_a_schema_s_types(post, streamed):
    handle = reading(Provider.from_schema(PERSON, hints={"age": str}), streamed)
    assert post(handle, '{"age":"five"}') == (200, '[{"age":"five"}]')
    assert post(handle, '{"age":"five","is_admin":true}')[0] == 422


def test_a_stream_applies_the_rules_on_its_array_or_refuses_to(site, post):
    rows = {"type": "array", "items": PERSON, "minItems": 1, "maxItems": 2}
    page = Provider.from_schema({"type": "object", "properties": {"rows": rows}})
    bad = []
    handle = reading(page, True, "$.rows", on_error=lambda error, raw: bad.append(raw))
    assert post(handle, '{"rows":[{"age":-1},{}]}') == (200, "[{}]")
    assert bad == [b'{"age":-1}']
    assert post(handle, '{"rows":[]}')[1].startswith("expected an array of at least 1")
    assert post(handle, '{"rows":[{},{},{}]}')[1].startswith("expected an array of at most 2")
    unique = Provider.from_schema({**rows, "uniqueItems": True})
    assert post(reading(unique, False), "[{},{}]")[0] == 422
    assert post(reading(unique, True), "[{},{}]")[0] == 500
    assert "use read_body" in str(site.outcome()[0])


def test_a_record_has_a_limit_of_its_own(post, items):
    def record(size):
        return b'{"id":1,"tags":["%b"]}\n' % (b"a" * (size - 21))

    async def count(request, **limit):
        return len([item async for item in stream_body(request, items, **limit)])

    assert post(count, record(1 << 20) * 3) == (200, "3")
    assert post(count, record(1_200_000)) == (413, "no record ends within 1,048,576 bytes")
    assert post(partial(count, max_record_bytes=None), record(1_200_000)) == (200, "1")


def test_rejects_have_a_limit_of_their_own(post, items):
    handle = reading(items, True, max_rejects=2, on_error=lambda error, raw: None)
    assert post(handle, b"[{},{}]") == (200, "[]")
    assert post(handle, b"[{},{},{}]") == (413, "over 2 records are bad")


@pytest.mark.parametrize("streamed", [False, True])
def test_a_schema_s_provider_keeps_its_options_and_a_limit_on_depth(post, streamed):
    chain = {"type": "object", "properties": {"next": {"$ref": "#"}}}
    closed = Provider.from_schema(chain, reader=ReaderOptions(unknown_keys="error"))
    assert post(reading(closed, streamed), '{"next":{"other":1}}')[0] == 422
    for depth, status in [(240, 200), (260, 413)]:
        assert post(reading(closed, streamed), '{"next":' * depth + "{}" + "}" * depth)[0] == status


def test_rejects_come_in_order_on_the_event_loop_and_records_go_on_after_an_error(post, items):
    async def handle(request):
        seen, loop = [], threading.get_ident()
        records = stream_body(
            request, items, on_error=lambda *_: seen.append(threading.get_ident() == loop)
        )
        async for item in records:
            seen.append(item.id)
        return seen

    async def persistent(request):
        records = stream_body(request, items)
        with pytest.raises(HTTPException):
            await anext(records)
        return [item.id async for item in records]

    assert post(handle, b"[%b,{},%b]" % (ONE, ONE)) == (200, "[1,true,1]")
    assert post(persistent, b"[{},%b]" % ONE) == (200, "[1]")
