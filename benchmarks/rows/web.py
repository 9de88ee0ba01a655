"""Starlette and FastAPI, called with no server between, so that our own cost shows."""

# The formatter would give each argument of a row a line of its own.
# fmt: off

import asyncio
from functools import cache

import orjson

from benchmarks import peers
from benchmarks.harness import row
from benchmarks.inputs import RECORDS
from benchmarks.rows.documents import as_json
from benchmarks.rows.records import adrain, decoded, wait


def _ours():
    return peers.jsonvalue__integrations__starlette


def _request(chunks, media_type=b"application/json"):
    """Return the scope and the `receive` of a POST."""
    messages = [{"type": "http.request", "body": chunk, "more_body": True} for chunk in chunks]
    messages[-1]["more_body"] = False

    async def receive():
        # After its body, a client that stays connected sends nothing.
        return messages.pop(0) if messages else await asyncio.Future()

    scope = {"type": "http", "method": "POST", "path": "/", "query_string": b""}
    return scope | {
        "headers": [(b"content-type", media_type)],
        "asgi": {"spec_version": "2.4"},
    }, receive


def _answer(app, body=b""):
    parts = []

    async def send(message):
        assert message.get("status", 200) == 200
        parts.append(message.get("body", b""))

    wait(app(*_request([body]), send))
    return b"".join(parts)


async def _lines(records):
    for record in records:
        yield orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)


def _upload(r):
    return peers.fastapi.Request(*_request(r.chunks, b"application/x-ndjson"))


def _post(r):
    return peers.fastapi.Request(*_request([r.data]))


row("`JsonResponse` of dicts", RECORDS, lambda r: _answer(_ours().JsonResponse(r.plain)),
    {"a Response of orjson's": lambda r: _answer(peers.fastapi.Response(orjson.dumps(r.plain)))},
    fresh="plain", also="JsonResponse.__call__")
row("`JsonLinesResponse` of dicts", RECORDS, lambda r: _answer(_ours().JsonLinesResponse(r.plain)),
    {
        "a StreamingResponse of orjson's": lambda r: _answer(
            peers.fastapi.responses.StreamingResponse(_lines(r.plain))
        )
    },
    fresh="plain", also="JsonLinesResponse.__call__")
row("`read_body` to dataclasses", RECORDS,
    lambda r: wait(_ours().read_body(_post(r), r.codec, max_bytes=None)),
    {"msgspec": lambda r: r.dataclass_decoder.decode(wait(_post(r).body()))})
row("`stream_body` to dataclasses", RECORDS,
    lambda r: wait(adrain(_ours().stream_body(_upload(r), r.codec))),
    {"msgspec": lambda r: wait(adrain(decoded(_upload(r).stream(), r.dataclass_line_decoder)))})


@cache
def _app(r, ours, takes):
    async def returning() -> r.dataclass:
        return r.instance

    async def taking(records: r.dataclass) -> int:
        return len(records)

    app = peers.fastapi.FastAPI()
    if ours:
        app.router.route_class = peers.jsonvalue__integrations__fastapi.JsonRoute
    app.post("/")(taking if takes else returning)
    return app


row("a `JsonRoute` that returns dataclasses", RECORDS, lambda r: _answer(_app(r, True, False)),
    {"FastAPI": lambda r: _answer(_app(r, False, False))}, same=as_json,
    also="JsonRoute.get_route_handler", chart="Return dataclasses from a route")
row("a `JsonRoute` that takes dataclasses", RECORDS, lambda r: _answer(_app(r, True, True), r.data),
    {"FastAPI": lambda r: _answer(_app(r, False, True), r.data)})
