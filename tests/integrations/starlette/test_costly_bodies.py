"""No body within the default limits stalls a real uvicorn process, or makes it grow much.

The server is this file, run under a cap on memory and CPU time. It measures the CPU time that
passes between two turns of its event loop, which the load on the machine hardly changes.
"""

import asyncio
import gzip
import os
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import httpx
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
MIB = 1 << 20
# The address sanitizer is slow, reserves terabytes, and holds freed memory back.
SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")


@dataclass
class Node:
    numbers: list[int]
    child: "Node | None" = None


def readers():
    from jsonvalue import Codec, Provider

    operation = {"type": "object", "properties": {"of": {"$ref": "#"}}}
    operations = [{"allOf": [operation], "required": [name]} for name in "abc"]
    positive = {"type": "array", "items": {"type": "integer", "minimum": 1}}
    return {
        "integers": Codec(list[int]),
        "decimals": Codec(list[Decimal | int]),
        "set": Codec(set[int]),
        "keys": Codec(dict[int, int]),
        "nodes": Codec(Node),
        "views": Provider.from_sample('{"numbers":[1]}'),
        "positive": Provider.from_schema({"anyOf": [positive, {"type": "null"}]}),
        "cents": Provider.from_schema({"type": "array", "items": {"multipleOf": 0.01}}),
        "operations": Provider.from_schema({"oneOf": operations}),
    }


def array(item, size=MIB - 100):
    return b"[%b%b]" % ((item + b",") * (size // (len(item) + 1)), item)


def colliding(form):
    return b",".join(form % (n * (2**61 - 1)) for n in range(35_000))


def nested(key, inner, depth):
    return b'{"numbers":[],"%b":' % key * depth + inner + b"}" * depth


# A body, the path that it is posted to, and the status that it gets.
BODIES = {
    "huge exponents": (lambda: array(b"1e4299"), "read/integers", 422),
    "huge exponents, streamed": (lambda: array(b"1e4299"), "stream/integers", 422),
    "huge decimals": (lambda: array(b"1e4299", MIB // 4), "read/decimals", 200),
    "members with one hash": (lambda: b"[%b]" % colliding(b"%d"), "read/set", 413),
    "keys with one hash": (lambda: b"{%b}" % colliding(b'"%d":0'), "read/keys", 413),
    "bad lines": (lambda: b"x\n" * 35_000, "lines/nodes", 200),
    "deep, and wrong at the end": (
        lambda: nested(b"child", b'{"numbers":%b,"x"]}' % array(b"1", MIB - 9999)[:-1], 150),
        "read/nodes",
        422,
    ),
    "many arrays": (lambda: b'{"numbers":%b}' % array(b"[]"), "read/views", 422),
    "one huge record": (lambda: b'{"numbers":%b}' % array(b"[]", 60 * MIB), "stream/views", 413),
    "every element breaks a rule": (lambda: array(b"0"), "read/positive", 422),
    "a slow rule": (lambda: array(b"1e308", MIB // 2), "read/cents", 200),
    "alternatives in alternatives": (lambda: nested(b"of", b"{}", 40), "read/operations", 422),
}


def memory(figure):
    return int(Path("/proc/self/status").read_text().partition(f"{figure}:")[2].split()[0]) * 1024


def serve(descriptor):
    import resource

    import uvicorn
    from starlette.applications import Starlette
    from starlette.exceptions import HTTPException
    from starlette.routing import Route

    from jsonvalue.integrations.starlette import JsonResponse, read_body, stream_body

    resource.setrlimit(resource.RLIMIT_CPU, (300, 300))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (1500 * MIB,) * 2)
    known, start = readers(), memory("VmRSS")

    async def read(request):
        way, types = request.path_params["way"], known[request.path_params["types"]]
        on_error = (lambda error, raw: None) if way == "lines" else None
        try:
            if way == "read":
                await read_body(request, types)
            else:
                async for _ in stream_body(request, types, on_error=on_error):
                    pass
        except HTTPException as error:
            return error.status_code
        return 200

    async def measure(request):
        turns, reading = [time.process_time()], asyncio.create_task(read(request))
        while not reading.done():
            await asyncio.sleep(0.001)
            turns.append(time.process_time())
        held = max(map(float.__sub__, turns[1:], turns))
        return JsonResponse([reading.result(), held, memory("VmHWM") - start])

    app = Starlette(routes=[Route("/{way}/{types}", measure, methods=["POST"])])
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([socket.socket(fileno=descriptor)])


@pytest.fixture(scope="module")
def client():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, __file__, str(listener.fileno())]
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[3])}
        server = subprocess.Popen(command, pass_fds=[listener.fileno()], env=environment)
    with server, httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
        yield client
        server.kill()


@pytest.mark.parametrize("name", BODIES)
def test_a_costly_body_leaves_the_server_free_and_small(client, name):
    make, path, expected = BODIES[name]
    body, limit = gzip.compress(make(), 1), 2 if SANITIZED else 0.2
    headers = {"content-type": "application/jsonl" if "lines" in path else "application/json"}
    # The loop's thread may once be kept waiting by other processes.
    for _ in range(3):
        status, held, growth = client.post(path, content=body, headers=headers).json()
        if held < limit:
            break
    assert status == expected
    assert held < limit
    assert growth < 300e6 or SANITIZED


if __name__ == "__main__":
    serve(int(sys.argv[1]))
