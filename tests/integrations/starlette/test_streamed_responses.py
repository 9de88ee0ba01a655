"""What becomes of the iterator behind a response."""

import asyncio
import contextvars
import sqlite3
import threading
import tracemalloc
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import count, repeat

import anyio
import pytest
from starlette.background import BackgroundTask
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware

from jsonvalue import WriterOptions
from jsonvalue.integrations.starlette import JsonLinesResponse, JsonResponse

BOTH = pytest.mark.parametrize("kind", [JsonResponse, JsonLinesResponse])
GET = b"GET / HTTP/1.1\r\nHost: test\r\n\r\n"
PATIENCE = 30


@dataclass
class Page:
    rows: Iterable[object]


def endless(log):
    try:
        yield from count()
    finally:
        log.append("closed")


async def endless_async(log):
    try:
        for number in count():
            yield number
    finally:
        await anyio.sleep(0)
        log.append("closed")


async def idle(log):
    try:
        yield 1
        await anyio.sleep_forever()
    finally:
        await anyio.sleep(0.001)
        log.append("closed")


class Cursor:
    def __init__(self, log):
        self.close = lambda: log.append("closed")

    def __iter__(self):
        return self

    def __next__(self):
        return 1


def under_map(log):
    return map(str, endless(log))


def nested(log):
    return [{"rows": endless_async(log)}]


@BOTH
@pytest.mark.parametrize("producer", [endless, endless_async, idle, Cursor, nested])
def test_a_client_that_leaves_closes_the_producer(site, kind, producer):
    log = []
    # Held here, so that nothing is closed merely by being dropped.
    value = producer(log)
    site.route(lambda _: kind(value, background=BackgroundTask(log.append, "task")))
    with site.connect(GET) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 200")
    assert (site.outcome(), log) == ([], ["closed", "task"])


@BOTH
def test_a_generator_under_a_map_is_let_go(site, kind):
    log = []
    site.serve(kind(under_map(log)))
    with site.connect(GET) as connection:
        connection.recv(100)
    assert (site.outcome(), log) == ([], ["closed"])


@pytest.mark.parametrize("size", [10, 3_000_000])
def test_leaving_is_noticed_behind_a_body_that_nobody_reads(site, size):
    log = []
    site.route(lambda _: JsonResponse(idle(log)))
    head = b"POST / HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n" % size
    with site.connect(head + b" " * size) as connection:
        connection.recv(100)
    assert (site.outcome(), log) == ([], ["closed"])


@pytest.mark.parametrize("layers", [0, 1])
def test_a_client_may_leave_before_the_first_record(site, layers):
    waiting = threading.Event()

    async def never():
        waiting.set()
        yield await anyio.sleep_forever()

    between = Middleware(BaseHTTPMiddleware, dispatch=lambda request, then: then(request))
    site.route(lambda _: JsonResponse(never()), middleware=[between] * layers)
    with site.connect(GET):
        assert waiting.wait(PATIENCE)
    assert site.outcome() == []


@BOTH
@pytest.mark.parametrize("producer", [endless, endless_async])
def test_head_stops_at_the_first_chunk(site, kind, producer):
    log = []
    site.route(lambda _: kind(producer(log)))
    with site.connect(GET.replace(b"GET", b"HEAD")) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 200")
        assert (site.outcome(), log) == ([], ["closed"])


@BOTH
@pytest.mark.parametrize("producer", [endless, endless_async])
def test_a_send_that_raises_closes_the_producer_as_in_asgi_2_4(site, kind, producer):
    log, sent = [], []

    async def newer_server(scope, receive, send):
        async def strict_send(message):
            if len(sent) == 3:
                raise BrokenPipeError
            sent.append(message["type"])

        scope = {**scope, "asgi": {"version": "3.0", "spec_version": "2.4"}}
        await kind(producer(log))(scope, anyio.sleep_forever, strict_send)
        await JsonResponse(log)(scope, receive, send)

    assert site.serve(newer_server).get("/").json() == ["closed"]
    assert sent == ["http.response.start", "http.response.body", "http.response.body"]


@pytest.mark.parametrize("producer", [endless, endless_async])
def test_a_cancelled_request_closes_the_producer(producer):
    log = []
    value = producer(log)

    async def main():
        sending = asyncio.Event()

        async def send(message):
            sending.set()
            await anyio.sleep_forever()

        task = asyncio.create_task(JsonResponse(value)({"type": "http"}, anyio.sleep_forever, send))
        await sending.wait()
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled(), log.copy()

    assert asyncio.run(main()) == (True, ["closed"])


def test_a_websocket_can_be_refused_with_a_stream():
    sent = []

    async def send(message):
        sent.append(message)

    asyncio.run(JsonResponse(iter([1]), 403)({"type": "websocket"}, None, send))
    assert (sent[0]["type"], sent[0]["status"]) == ("websocket.http.response.start", 403)
    assert {message["type"] for message in sent[1:]} == {"websocket.http.response.body"}
    assert b"".join(message["body"] for message in sent[1:]) == b"[1]"


@BOTH
@pytest.mark.parametrize("place", ["top", "in a list", "in a dataclass", "in an async record"])
def test_a_blocking_iterator_leaves_the_loop_free(site, kind, place):
    blocked, released = threading.Event(), threading.Event()

    def blocking():
        blocked.set()
        yield released.wait(PATIENCE)

    async def records():
        yield {"rows": blocking()}

    async def endpoint(request):
        if request.method == "POST":
            released.set()
            return JsonResponse(None)
        values = {
            "top": blocking(),
            "in a list": [blocking()],
            "in a dataclass": [Page(blocking())],
        }
        return kind(values.get(place, records()))

    client = site.route(endpoint)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(client.get, "/")
        assert blocked.wait(PATIENCE)
        client.post("/")
        assert b"true" in slow.result().content


def test_a_producer_that_is_blocked_when_the_client_leaves_is_closed_once_it_returns(site):
    log, blocked, released = [], threading.Event(), threading.Event()

    def blocking():
        yield 0
        blocked.set()
        released.wait(PATIENCE)
        yield from endless(log)

    async def app(scope, receive, send):
        async def watched():
            message = await receive()
            if message["type"] == "http.disconnect":
                asyncio.get_running_loop().call_later(0.02, released.set)
            return message

        await JsonResponse(blocking())(scope, watched, send)

    site.serve(app)
    with site.connect(GET):
        assert blocked.wait(PATIENCE)
    assert (site.outcome(), log) == ([], ["closed"])


def test_a_generator_keeps_one_thread_and_sees_the_context_of_its_request(site):
    user = contextvars.ContextVar("user")
    query = "with n(i) as (select 1 union all select i + 1 from n limit 200) select i, ? from n"

    def rows():
        with closing(sqlite3.connect(":memory:")) as database:
            yield from database.execute(query, [user.get()])

    async def endpoint(request):
        user.set(request.query_params["user"])
        return JsonResponse(rows(), options=WriterOptions(flush_every=5))

    client = site.route(endpoint)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda name: client.get("/", params={"user": name}).json(), "abcd")
    assert list(answers) == [[[i, name] for i in range(1, 201)] for name in "abcd"]


def test_each_record_arrives_before_the_next_is_made(site):
    seen = threading.Semaphore(0)

    def feed():
        for number in range(3):
            yield number
            assert seen.acquire(timeout=PATIENCE)

    client = site.route(lambda _: JsonLinesResponse(feed(), options=WriterOptions(flush_every=1)))
    with client.stream("GET", "/") as answer:
        assert [(line, seen.release())[0] for line in answer.iter_lines()] == ["0", "1", "2"]


@BOTH
@pytest.mark.parametrize("shape", [list, iter, lambda rows: [Page(list(rows))]])
def test_memory_does_not_grow_with_the_body(site, kind, shape):
    records = shape(repeat({"text": "a" * 10_000}, 4000))
    client = site.route(lambda _: kind(records))
    tracemalloc.start()
    try:
        with client.stream("GET", "/") as answer:
            size = sum(map(len, answer.iter_raw()))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert size > 40_000_000
    assert peak < 8_000_000
