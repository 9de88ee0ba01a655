"""Nothing keeps more memory or references than it needs, whether it succeeds or fails."""

import gc
import io
import sys
import tracemalloc
import weakref
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Any, Literal
from uuid import UUID

import pytest

from jsonvalue import (
    Codec,
    JsonError,
    Provider,
    ReaderOptions,
    WriterOptions,
    convert,
    deserialize,
    deserialize_bytes,
    iter_chunks,
    iter_entries,
    iter_records,
    serialize,
)

ROW = (
    '{"id":1000,"price":12.50,"name":"Zoë\\n","\\u0074ags":["one","two"],"none":null,"ok":true,'
    '"day":"2024-01-15","key":"123e4567-e89b-12d3-a456-426614174000","pair":[300,"text"]}'
)
ROWS = f"[{ROW},{ROW},{ROW}]".encode()
WRONG = b'[{"id":"no","day":"2024-19-39","key":"no","tags":[5000],"pair":["no",300]}]'
RARE = b'{"b":[1e400,18446744073709551617,NaN,0.12345678901234567],"a":"\\ud800","a":[1.10]}'
WIDE = f"{{{','.join(f'{key!r}:[1]' for key in map(str, range(70)))}}}".replace("'", '"')
PROVIDER = Provider.from_sample(ROWS)
FIELDS = ["id", "price", "name", "tags", "none", "ok", "day", "key", "pair"]
STYLED = WriterOptions(indent=1, sort_keys=True, escape="ascii", non_finite="null", omit_null=True)
IN_PIECES = WriterOptions(buffer_size=40)
WITH_DEFAULT = WriterOptions(default=lambda value: [str(1 / value.real)])
UNIQUE = ReaderOptions(duplicate_keys="error")
SHARED = ["shared", 1.5]
CYCLE = [SHARED]
CYCLE.append((CYCLE,))
ROUNDS = 100


@dataclass
class Point:
    x: float

    def __post_init__(self):
        if self.x < 0:
            raise ValueError("negative")


@dataclass
class Row:
    id: int
    price: Decimal
    name: Literal["Zoë\n"]
    tags: tuple[str, ...]
    none: Point | None
    day: date
    key: UUID
    pair: tuple[int, Any]
    more: dict[str, Point] = field(default_factory=lambda: {"a": Point(0.1 + 0.2)})


ROW_CODEC = Codec(list[Row])


def fails(job, *arguments, error=JsonError):
    try:
        job(*arguments)
    except error:
        return
    raise AssertionError("it did not fail")


def read_fields(rows):
    return [[repr(getattr(row, name)) for name in FIELDS] for row in rows]


def read_wrong_fields():
    row = PROVIDER.load(WRONG)[0]
    for name in ("id", "day", "key", "name"):
        fails(getattr, row, name)
    fails(list, row.tags)
    fails(getattr, row, "absent", error=AttributeError)


def use_tables():
    node = deserialize(WIDE)
    assert len(node) == 70 and all(node["69"] for _ in range(8))
    fails(node["69"][0].as_str)


JOBS = {
    "nodes": lambda: [row["name"].as_str() for row in deserialize(ROWS.decode())],
    "fields": lambda: read_fields(PROVIDER.load(ROWS)),
    "fields of a tree": lambda: read_fields(PROVIDER.load(ROWS, validate=True)),
    "wrong fields": read_wrong_fields,
    "tables": use_tables,
    "trees": lambda: [deserialize_bytes(data).to_python() for data in (ROWS, RARE)],
    "decimals": lambda: str(deserialize_bytes(RARE, ReaderOptions(numbers="decimal"))),
    "broken text": lambda: fails(deserialize_bytes, b'[["text"],1.5,?]'),
    "repeated key": lambda: fails(deserialize_bytes, b'{"key":1,"key":2}', UNIQUE),
    "stream": lambda: read_fields(PROVIDER.stream(ROWS)),
    "stream left early": lambda: next(iter_records(ROWS, "[*].tags")),
    "entries": lambda: list(iter_entries(RARE[:-12] + b"}", "$", plain=True)),
    "unique entries": lambda: list(iter_entries(WIDE.encode(), "$", UNIQUE)),
    "broken stream": lambda: fails(list, iter_records(ROWS[:-1] + b"?")),
    "convert": lambda: convert(ROWS, io.BytesIO(), to_format="jsonl", writer=STYLED),
    "copy": lambda: serialize(deserialize_bytes(RARE), STYLED),
    "copy in pieces": lambda: list(iter_chunks(deserialize_bytes(ROWS), IN_PIECES)),
    "refused copy": lambda: fails(serialize, deserialize_bytes(RARE)),
    "check": lambda: serialize([{1: SHARED}, 2**70, Decimal(1), Point(1.5), deserialize("[]"), 1]),
    "default": lambda: serialize({"a": SHARED, "b": [2 + 1j]}, WITH_DEFAULT),
    "default that raises": lambda: fails(
        serialize, {"a": [SHARED, 1j]}, WITH_DEFAULT, error=(ZeroDivisionError, JsonError)
    ),
    "NaN": lambda: fails(serialize, {"a": SHARED, "b": [2**70, float("nan")]}),
    "classes": lambda: ROW_CODEC.encode(ROW_CODEC.decode(ROWS.replace(b"\\u0074", b"t"))),
    "classes by the fallback": lambda: ROW_CODEC.decode(ROWS),
    "wrong classes": lambda: fails(Codec(list[Point]).decode, b'[{"x":1},{"x":"no"}]'),
    "rejected class": lambda: fails(Codec(list[Point]).decode, b'[{"x":1},{"x":-1}]'),
    "classes with NaN": lambda: fails(serialize, [Point(1.5), Point(float("nan"))]),
    "cycle": lambda: fails(serialize, CYCLE, IN_PIECES),
}


@contextmanager
def tracing():
    # Leaving out what other tests have made keeps the collections short.
    gc.freeze()
    tracemalloc.start()
    try:
        yield
    finally:
        tracemalloc.stop()
        gc.unfreeze()


def memory_in_use():
    gc.collect()
    # Python's cache of attributes holds names, and a reference to None in each empty slot.
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    return tracemalloc.get_traced_memory()[0]


def usage_after(job):
    for _ in range(ROUNDS):
        job()
    node, view = deserialize("[]"), PROVIDER.sample()[0]
    watched = [None, True, False, NotImplemented, ROWS, RARE, SHARED, type(node), type(view)]
    return memory_in_use(), list(map(sys.getrefcount, watched))


@pytest.mark.parametrize("name", JOBS)
def test_a_loop_keeps_nothing(name):
    with tracing():
        (size, counts), (later_size, later_counts) = [usage_after(JOBS[name]) for _ in range(2)]
    # The smallest object has 16 bytes.
    assert later_size - size < 16 * ROUNDS
    assert later_counts[1:] == pytest.approx(counts[1:], abs=ROUNDS / 2)
    # ijson gains references to None, which does no harm. Losing them would crash Python 3.11.
    assert later_counts[0] > counts[0] - ROUNDS / 2


@pytest.mark.parametrize("layout", ["array", "lines", "wildcard"])
@pytest.mark.parametrize("typed", [False, True], ids=["nodes", "views"])
def test_one_kept_record_in_a_thousand_keeps_a_thousandth_of_the_memory(layout, typed):
    row = b'{"id":1,"text":"%b"}' % (b"x" * 400)
    data, at = {
        "array": (b"[%b]" % b",".join([row] * 10_000), None),
        "lines": (b"\n".join([row] * 10_000), None),
        "wildcard": (b"[%b]" % b",".join([b'{"r":[%b]}' % row] * 10_000), "[*].r"),
    }[layout]
    read = (
        Provider.from_sample(b"[%b]" % row, sample_is_list=True).stream if typed else iter_records
    )
    assert len(list(read(data, at))) == 10_000
    with tracing():
        kept = list(islice(read(data, at), 500, None, 1000))
        held = memory_in_use()
    # Four times the records' text, for their objects. One chunk alone would be 64 KB.
    assert len(kept) == 10 and held < 4 * len(data) / 1000


def test_a_cycle_through_a_view_and_an_iterator_is_collected():
    class Key(str):
        pass

    # A value's path holds the key by which it was found.
    key = Key("rows")
    rows = deserialize("{}").set("rows", [1])[key]
    key.cycle = rows, iter(rows)
    alive = weakref.ref(key)
    del key, rows
    gc.collect()
    assert alive() is None


def test_records_between_bad_lines_keep_no_spare_room():
    def peak(data):
        tracemalloc.start()
        try:
            assert len(list(iter_records(data, on_error=lambda error, raw: None))) == 1000
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(b'{"a":1}\n' * 1000)
    assert peak(b'{"a":1}\n{"a":\n' * 1000) < 3 * 2**20
