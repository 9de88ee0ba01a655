"""Threads share documents and providers, whose tables and classes are made at first use."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from threading import Barrier

import pytest

from jsonvalue import Provider, ReaderOptions, WriterOptions, deserialize, iter_chunks, serialize

THREADS = 4
ROWS = [{"id": id, "wide": 2**70 + id, "price": id + 0.25, "tags": ["é"]} for id in range(100)]
TREE = {"rows": ROWS, "by_key": {f"k{id}": [id] for id in range(100)}}
TEXT = json.dumps(TREE)


@pytest.fixture(autouse=True)
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def at_once(job):
    barrier = Barrier(THREADS)

    def run(_):
        barrier.wait()
        return job()

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


@pytest.mark.parametrize("numbers", ["float", "decimal"])
def test_threads_share_a_document(numbers):
    def use():
        ids = [node["rows"][id]["id"].as_int() for id in range(100)]
        keyed = [node["by_key"][f"k{id}"][0].as_int() for id in range(100)]
        pieces = b"".join(iter_chunks(node, WriterOptions(buffer_size=200)))
        return ids, keyed, json.loads(pieces), json.loads(serialize(node)), node == TREE

    for _ in range(5):
        node = deserialize(TEXT, ReaderOptions(numbers=numbers))
        assert at_once(use) == [([*range(100)], [*range(100)], TREE, TREE, True)] * THREADS


def test_threads_share_a_provider_and_its_views():
    def use():
        sources = shared, provider.load(TEXT).rows, provider.stream(TEXT.encode(), "rows")
        return [[(row.id, row.wide, row.price) for row in rows] for rows in sources]

    expected = [(row["id"], row["wide"], Decimal(row["price"])) for row in ROWS]
    for _ in range(5):
        provider = Provider.from_sample({"rows": ROWS[:2]}, hints={"$.rows[*].price": Decimal})
        shared = list(provider.load(TEXT).rows)
        assert at_once(use) == [[expected] * 3] * THREADS
