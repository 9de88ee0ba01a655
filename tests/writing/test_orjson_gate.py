"""orjson can write past its buffer. These sweep sizes, since only some end just past it."""

import os
import subprocess
import sys
import tracemalloc
from importlib.metadata import version

import orjson
import pytest


def run_with_guarded_heap(script, folder):
    """The debugging allocator turns a write past the end of a buffer into an abort."""
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"PYTHONMALLOC": "debug"},
        capture_output=True,
        cwd=folder,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr[-2000:]


def buffer_size_for(value):
    tracemalloc.start()
    try:
        orjson.dumps(value)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(version("orjson").startswith("3.11."), reason="it makes room for each value")
@pytest.mark.parametrize(
    ("make", "each", "more"),
    [
        (lambda count: [0] * count, 144, 64),
        (lambda count: "x" * count, 8, 32),
        (lambda count: {"x" * count: 0}, 8, 32),
        (lambda count: orjson.Fragment(b"0" * count), 1, 64),
    ],
    ids=["list", "string", "key", "fragment"],
)
def test_orjson_reserves_what_the_checker_counts_on(make, each, more):
    # The buffer doubles, so a reservation shows in the count at which it first grows.
    first = buffer_size_for(0)
    header = sys.getsizeof(b"")
    assert buffer_size_for(make((first - header - more) // each + 2)) > first


AT_THE_LIMITS = """
import json
from datetime import UTC, datetime
from uuid import UUID
from jsonvalue import deserialize, serialize

def inside(levels, value):
    for _ in range(levels):
        value = [value]
    return value

widest = -1.2345678901234567e-100
moment = datetime(2024, 1, 2, 3, 4, 5, 678901, UTC)
# A control character takes six bytes, which leaves the least of a string's room.
shapes = [["\\0" * size] * 8 + [widest] * 10 for size in (0, 55, 60, 70)]
shapes += [
    inside(levels, {"\\0" * size: value})
    for levels, size in [(0, 0), (1, 0), (5, 2), (1, 7), (13, 6), (13, 13), (40, 1)]
    for value in (widest, moment, UUID(int=1))
]
for size in range(0, 4100, 11):
    filler = deserialize(json.dumps(["x" * size]))
    for shape in shapes:
        assert serialize([filler, shape]).endswith(serialize(shape) + "]")
print("done")
"""


def test_the_least_room_that_the_checker_allows_is_enough(tmp_path):
    run_with_guarded_heap(AT_THE_LIMITS, tmp_path)


EVERY_ROUTE = """
import asyncio, io, json
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec, pydantic
import jsonvalue as jv

@dataclass
class BesideSet:
    v: list[str | float]
    tags: set[int] = field(default_factory=set)

@dataclass
class Converted:
    v: Annotated[list, jv.Converter(encode=list, decode=list)]

class Struct(msgspec.Struct):
    v: list

class Model(pydantic.BaseModel):
    v: list

def written(write):
    out = io.BytesIO()
    write(out)
    return out.getvalue()

def by_record_writer(out, record):
    with jv.RecordWriter(out, lines=True) as writer:
        writer.write(record)

def through(suffix, record):
    Path("in.jsonl").write_text(json.dumps(record) + '\\n{"v":1}\\n{"v":{}}\\n')
    jv.convert("in.jsonl", "table" + suffix)
    jv.convert("table" + suffix, "out.jsonl")
    return Path("out.jsonl").read_text().splitlines()[0]

SORTED, PRETTY = jv.WriterOptions(sort_keys=True), jv.WriterOptions.PRETTY
provider = jv.Provider.from_sample({"v": ["x", 0.5]})
for count in (30, 61, 123, 250):
    for numbers in (300, 1000):
        # Together these end just past a power of two, where orjson's buffer does.
        v = ["x" * 1000] * count + [0.1234567890123456] * numbers
        record, text = {"v": v}, json.dumps({"v": v})
        first_use = make_dataclass("FirstUse", [("v", Any)])
        node = jv.deserialize(text)
        results = [
            jv.serialize(record),
            jv.serialize(first_use(v)),
            jv.serialize(first_use(v), SORTED),
            jv.serialize(BesideSet(v)),
            jv.serialize(Converted(v)),
            jv.serialize(Struct(v)),
            jv.serialize(Model(v=v)),
            jv.serialize({"v": 1j}, jv.WriterOptions(default=lambda _: v)),
            jv.Codec(BesideSet).encode(BesideSet(v)),
            jv.Codec(first_use, writer=SORTED).encode(first_use(v)),
            jv.Codec(first_use, mode="reflect").encode(first_use(v)),
            jv.Codec(Struct).encode(Struct(v)),
            jv.Codec(dict[str, Any]).encode(record),
            jv.serialize(node),
            jv.serialize(node, PRETTY),
            jv.serialize(node.set("w", 1), PRETTY),
            jv.serialize(provider.load(text)),
            str(node),
            str(jv.JsonValue.of(record)),
            b"".join(jv.iter_chunks(record, jv.WriterOptions(buffer_size=1 << 20))),
            written(lambda out: jv.serialize_stream(out, node)),
            written(lambda out: jv.serialize_lines(out, [record])),
            written(lambda out: by_record_writer(out, record)),
            written(lambda out: asyncio.run(jv.aserialize_stream(out, record))),
            through(".json", record),
            through(".csv", record),
            through(".parquet", record),
        ]
        for number, result in enumerate(results):
            assert json.loads(result)["v"] == v, (count, numbers, number)
print("done")
"""


def test_long_strings_before_many_numbers_are_written_by_every_route(tmp_path):
    run_with_guarded_heap(EVERY_ROUTE, tmp_path)
