"""Responses from uvicorn, in a process of its own on loopback, and FastAPI's routes alone."""

import asyncio
import selectors
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection, HTTPResponse
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import orjson
import uvicorn
from fastapi import FastAPI
from fastapi.routing import APIRoute
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Message

from benchmarks import inputs
from benchmarks.harness import Headline, compare, row, time_over
from jsonvalue import Codec, Provider
from jsonvalue.integrations.fastapi import JsonRoute
from jsonvalue.integrations.starlette import JsonLinesResponse, JsonResponse, read_body

_CONNECTIONS = 8
_BURST = 64
_PATIENCE = 60
_LAST_CHUNK = b"\r\n0\r\n\r\n"
_STREAM_BYTES = 500_000_000

_ORDERS = list(islice(inputs.orders(), 1000))
_BODIES = {"tiny": {"message": "Hello, World!"}, "kilobyte": _ORDERS[:3], "list": _ORDERS}


@dataclass
class _Address:
    city: str
    country: str


@dataclass
class _Customer:
    id: int
    name: str
    email: str
    address: _Address


@dataclass
class _Item:
    sku: str
    qty: int
    price: float


@dataclass
class _Order:
    id: int
    status: str
    created_at: str
    customer: _Customer
    items: list[_Item]
    total: float
    gift: bool
    tags: list[str]
    note: str | None


# The same orders in our own forms. The peers are given dicts, which they write fastest.
_TEXT = orjson.dumps(_ORDERS)
_TYPED = {
    "views": Provider.from_sample(_TEXT).load(_TEXT),
    "dataclasses": Codec(list[_Order]).decode(_TEXT),
}


class _OrjsonResponse(JSONResponse):
    """As Starlette's docs suggest. It holds the body whole, and writes NaN as null."""

    def render(self, content: object) -> bytes:
        return orjson.dumps(content)


_KINDS = {"ours": JsonResponse, "starlette": JSONResponse, "orjson": _OrjsonResponse}


async def _answer(request: Request) -> Response:
    kind = request.path_params["kind"]
    if kind in _TYPED:
        return JsonResponse(_TYPED[kind])
    return _KINDS[kind](_BODIES[request.path_params["body"]])


async def _export(request: Request) -> Response:
    count = _STREAM_BYTES * len(_ORDERS) // len(orjson.dumps(_ORDERS)) + len(_ORDERS)
    records = islice(cycle(_ORDERS), count)

    async def arriving() -> AsyncIterator[object]:
        for record in records:
            yield record

    if request.path_params["source"] == "async":
        return JsonLinesResponse(arriving())
    return JsonResponse({"orders": records})


def _serve(descriptor: int) -> None:
    app = Starlette(routes=[Route("/body/{body}/{kind}", _answer), Route("/all/{source}", _export)])
    config = uvicorn.Config(app, log_level="warning", timeout_keep_alive=_PATIENCE)
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])


@contextmanager
def _server() -> Iterator[tuple[int, int]]:
    """Give the port and the process id."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        command = [sys.executable, "-m", "benchmarks.web", str(listener.fileno())]
        root = Path(__file__).parent.parent
        with subprocess.Popen(command, pass_fds=[listener.fileno()], cwd=root) as process:
            try:
                yield listener.getsockname()[1], process.pid
            finally:
                process.kill()


@contextmanager
def _get(port: int, path: str) -> Iterator[HTTPResponse]:
    connection = HTTPConnection("127.0.0.1", port, timeout=_PATIENCE)
    try:
        connection.request("GET", path)
        with connection.getresponse() as response:
            assert response.status == 200, path
            yield response
    finally:
        connection.close()


def _burst(selector: selectors.BaseSelector, path: str, body: bytes, waits: list[float]) -> None:
    """Keep every connection busy for `_BURST` requests.

    It looks only at a response's size and end: a full client would be slower than the server.
    """
    request = f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    endings = (_LAST_CHUNK, body[-len(_LAST_CHUNK) :])
    pending: dict[socket.socket, tuple[float, int, bytes, bool | None]] = {}
    room = bytearray(1 << 20)
    left = _BURST

    def ask(connection: socket.socket) -> None:
        nonlocal left
        if left:
            left -= 1
            pending[connection] = time.perf_counter(), 0, b"", None
            connection.sendall(request)

    for key in selector.get_map().values():
        ask(key.data)
    while pending:
        ready = selector.select(_PATIENCE)
        assert ready, "the server does not answer"
        for key, _ in ready:
            start, size, tail, chunked = pending.pop(key.data)
            got = key.data.recv_into(room)
            assert got, "the server closed a connection"
            if chunked is None:
                assert room.startswith(b"HTTP/1.1 200")
                head = room[: room.index(b"\r\n\r\n", 0, got) + 4]
                size, chunked = -len(head), b"chunked" in head
            size += got
            tail = (tail + room[max(got - len(_LAST_CHUNK), 0) : got])[-len(_LAST_CHUNK) :]
            if size >= len(body) and tail == endings[not chunked]:
                waits.append(time.perf_counter() - start)
                ask(key.data)
            else:
                pending[key.data] = start, size, tail, chunked


def _load(name: str, title: str, at_least: float | None = None) -> Iterator[str | Headline]:
    body = orjson.dumps(_BODIES[name])
    typed = [*_TYPED] if name == "list" else []
    waits: dict[str, list[float]] = {kind: [] for kind in [*_KINDS, *typed]}
    with _server() as (port, _), selectors.DefaultSelector() as selector, ExitStack() as stack:
        for kind in waits:
            with _get(port, f"/body/{name}/{kind}") as response:
                assert response.read() == body, kind
        for _ in range(_CONNECTIONS):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            selector.register(connection, selectors.EVENT_READ, connection)
        bursts = {
            kind: partial(_burst, selector, f"/body/{name}/{kind}", body, waits[kind])
            for kind in waits
        }
        timings = compare(bursts, 16)
    speed = timings.ratio("starlette", "ours")
    yield row(f"{title}: requests a second over JSONResponse's", speed, at_least=at_least)
    case = f"{title}: the same over a bare orjson response's"
    yield row(case, timings.ratio("orjson", "ours"), at_least=0.7 if typed else None)
    for kind in typed:
        yield row(f"{case}, from {kind}", timings.ratio("orjson", kind), at_least=1)
    for kind, label in (("ours", "JsonResponse"), ("starlette", "JSONResponse")):
        p99 = statistics.quantiles(waits[kind], n=100)[-1]
        figures = f"{_BURST / timings.median(kind):,.0f} a second, p99 {p99 * 1000:.1f} ms"
        yield row(f"{title}: {label}, {_CONNECTIONS} connections", figures)
    if name == "list":
        yield Headline("Serve a list of 1,000", "Starlette", speed.value)


def tiny_response() -> Iterator[str | Headline]:
    # Level, to within what two runs of one contender differ by.
    return _load("tiny", "A tiny body", at_least=0.95)


def kilobyte_response() -> Iterator[str | Headline]:
    return _load("kilobyte", "A body of 1 KB")


def list_response() -> Iterator[str | Headline]:
    return _load("list", "A list of 1,000 orders", at_least=2)


def _call(loop: asyncio.AbstractEventLoop, app: FastAPI, body: bytes) -> bytes:
    """Post to an app with no server between, so that the framework's own cost shows."""
    parts = []

    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    async def send(message: Message) -> None:
        assert message.get("status", 200) == 200
        parts.append(message.get("body", b""))

    headers = [(b"content-type", b"application/json")]
    scope = {"type": "http", "method": "POST", "path": "/", "query_string": b"", "headers": headers}
    loop.run_until_complete(app(scope, receive, send))
    return b"".join(parts)


def _app(route_class: type[APIRoute], endpoint: Callable[..., object]) -> FastAPI:
    app = FastAPI()
    app.router.add_api_route("/", endpoint, methods=["POST"], route_class_override=route_class)
    return app


def _returning(annotation: object, value: object) -> Callable[..., object]:
    async def endpoint():
        return value

    endpoint.__annotations__ = {"return": annotation} if annotation else {}
    return endpoint


async def _count_parameter(orders: list[_Order]) -> int:
    return len(orders)


def _counting_body(types: Codec[Any] | Provider[Any]) -> Callable[..., object]:
    async def endpoint(request: Request) -> int:
        return len(await read_body(request, types))

    return endpoint


def fastapi_routes() -> Iterator[str]:
    provider = Provider.from_sample(_TEXT)
    with closing(asyncio.new_event_loop()) as loop:
        for count in (1, 1000):
            text = orjson.dumps(_ORDERS[:count])
            typed, views = _TYPED["dataclasses"][:count], provider.load(text)
            classes, dicts = (
                _returning(list[_Order], typed),
                _returning(list[dict], _ORDERS[:count]),
            )
            unannotated = _returning(None, typed)
            # Each of ours, and the endpoint that FastAPI's own route is given.
            jobs = {
                "return dataclasses": (classes, classes),
                "return dicts": (dicts, dicts),
                "return views": (_returning(list[type(views[0])], views), classes),
                "return dataclasses, with no annotation": (unannotated, unannotated),
                "take dataclasses": (_count_parameter, _count_parameter),
                "read_body, dataclasses": (_counting_body(Codec(list[_Order])), _count_parameter),
                "read_body, views": (_counting_body(provider), _count_parameter),
            }
            for job, (ours, theirs) in jobs.items():
                ours, theirs = (
                    partial(_call, loop, _app(*each), text)
                    for each in ((JsonRoute, ours), (APIRoute, theirs))
                )
                assert ours() == theirs(), job
                case = f"JsonRoute, {count:,} orders, {job}: time over a plain route's"
                yield row(case, time_over(ours, theirs), at_most=0.5)


def _memory_mb(pid: int, figure: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{figure}:")[2].split()[0]) * 1024 / 1e6


def streamed_memory() -> Iterator[str]:
    for source, title in (("plain", "an iterator"), ("async", "an async iterator, as lines")):
        case = f"A 500 MB response from {title}: growth of the server"
        if sys.platform != "linux":
            yield row(case, "skipped: needs Linux")
            continue
        with _server() as (port, pid):
            with _get(port, "/body/tiny/ours") as response:
                response.read()
            before = _memory_mb(pid, "VmRSS")
            with _get(port, f"/all/{source}") as response:
                # A server that did not wait for its client would fill up meanwhile.
                time.sleep(1)
                size = sum(map(len, iter(partial(response.read, 1 << 20), b"")))
            assert size >= _STREAM_BYTES
            growth = _memory_mb(pid, "VmHWM") - before
        yield row(case, growth, at_most=20, unit=" MB")


CASES = [tiny_response, kilobyte_response, list_response, fastapi_routes, streamed_memory]

if __name__ == "__main__":
    _serve(int(sys.argv[1]))
