"""orjson can write past its buffer. This sweeps sizes through each way to answer a request."""

import os
import subprocess
import sys

EVERY_ROUTE = """
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pydantic
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from fastapi.testclient import TestClient

import jsonvalue as jv
from jsonvalue.integrations.fastapi import JsonRoute
from jsonvalue.integrations.starlette import JsonLinesResponse, JsonResponse

@dataclass
class Declared:
    v: list[str | float]

class Model(pydantic.BaseModel):
    v: list

provider = jv.Provider.from_sample({"v": ["x", 0.5]})
View = type(provider.sample())

def bare(): return {"v": v}
def as_dict() -> dict[str, Any]: return {"v": v}
def as_dataclass() -> Declared: return Declared(v)
def converted() -> Declared: return {"v": v}
def as_model() -> Model: return Model(v=v)
def unannounced_model(): return Model(v=v)
def unannounced_dataclass(): return Declared(v)
def view(body: View) -> View: return body
def parameter(body: Declared) -> Declared: return body
def records() -> Iterator[Declared]: yield Declared(v)
def response(): return JsonResponse({"v": v})
def streamed(): return JsonResponse({"v": iter(v)})
def lines(): return JsonLinesResponse([{"v": v}])

app = FastAPI()
app.router.route_class = JsonRoute
endpoints = [
    bare, as_dict, as_dataclass, converted, as_model, unannounced_model, unannounced_dataclass,
    view, parameter, records, response, streamed, lines,
]
for endpoint in endpoints:
    app.post(f"/{endpoint.__name__}")(endpoint)
app.post("/other_class", response_class=JSONResponse)(unannounced_dataclass)
paths = [route.path for route in app.routes if isinstance(route, JsonRoute)]

with TestClient(app) as client:
    for count in (30, 61, 123, 250):
        for numbers in (300, 1000):
            # Together these end just past a power of two, where orjson's buffer does.
            v = ["x" * 1000] * count + [0.1234567890123456] * numbers
            for path in paths:
                assert client.post(path, json={"v": v}).json() == {"v": v}, (count, numbers, path)
print(len(paths))
"""


def test_long_strings_before_many_numbers_are_sent_by_every_route():
    # The debugging allocator turns a write past the end of a buffer into an abort.
    environment = os.environ | {"PYTHONMALLOC": "debug"}
    command = [sys.executable, "-c", EVERY_ROUTE]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "14\n"), done.stderr[-2000:]
