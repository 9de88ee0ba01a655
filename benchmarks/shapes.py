"""Files of records in several shapes, and where each reader finds the records."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, cycle
from pathlib import Path
from typing import Any

import orjson

from benchmarks import inputs


@dataclass(frozen=True)
class Shape:
    """`at` is our path to the records and `prefix` is ijson's. A missing file has no `path`."""

    name: str
    path: Path | None
    at: str | None = None
    prefix: str = "item"
    lines: bool = False


def array(megabytes: int) -> Shape:
    return Shape("an array of orders", inputs.orders_array(megabytes))


def lines(megabytes: int) -> Shape:
    return Shape("JSON Lines", inputs.orders_lines(megabytes), prefix="", lines=True)


def wildcard(megabytes: int) -> Shape:
    frame = (b'{"orders":[', b",", b'],"rows":[1]}')
    path = inputs.records_file("sibling.json", inputs.orders(), megabytes, frame)
    name = "a wildcard in the middle of the path"
    return Shape(name, path, "$.orders[*].items", "orders.item.items.item")


def layouts(megabytes: int) -> Iterator[Shape]:
    def indented(order: object) -> bytes:
        return orjson.dumps(order, option=orjson.OPT_INDENT_2).replace(b"\n", b"\n  ")

    frame = (b"[\n  ", b",\n  ", b"\n]")
    path = inputs.records_file("indented.json", inputs.orders(), megabytes, frame, indented)
    yield Shape("indented", path)
    frame = (b'{"meta":{"page":1},"data":{"orders":[', b",", b']},"next":"b3Jk"}')
    path = inputs.records_file("nested.json", inputs.orders(), megabytes, frame)
    yield Shape("nested under a key", path, "$.data.orders", "data.orders.item")
    yield lines(megabytes)
    rng = random.Random(1)
    shuffled = (dict(rng.sample(list(order.items()), len(order))) for order in inputs.orders())
    yield Shape("keys in varying order", inputs.records_file("shuffled.json", shuffled, megabytes))


def _features(pick_size: Callable[[random.Random], int]) -> Iterator[dict[str, Any]]:
    rng = random.Random(1)
    for number in count():
        size = pick_size(rng)
        ring = [
            [round(rng.uniform(-180, 180), 6), round(rng.uniform(-90, 90), 6)] for _ in range(size)
        ]
        yield {
            "type": "Feature",
            "properties": {"name": f"Parcel {number}", "area": rng.randrange(10**6)},
            "geometry": {"type": "Polygon", "coordinates": [ring]},
        }


def contents(megabytes: int) -> Iterator[Shape]:
    frame = (b'{"type":"FeatureCollection","features":[', b",", b"]}")
    for name, case, pick_size in [
        ("parcels", "5 to 40 points each", lambda rng: rng.randint(5, 40)),
        (
            "regions",
            "a few of thousands of points",
            lambda rng: int(min(4 * rng.paretovariate(0.9), 5000)),
        ),
    ]:
        path = inputs.records_file(f"{name}.geojson", _features(pick_size), megabytes, frame)
        yield Shape(f"GeoJSON features, {case}", path, "$.features", "features.item")
    where = ("$.statuses", "statuses.item")
    if twitter := inputs.corpus("twitter.json"):
        statuses = cycle(orjson.loads(twitter.read_bytes())["statuses"])
        path = inputs.records_file(
            "statuses.json", statuses, megabytes, (b'{"statuses":[', b",", b"]}")
        )
        yield Shape("statuses of twitter.json, repeated", path, *where)
    yield Shape("statuses of twitter.json itself", twitter, *where)
    rng = random.Random(1)
    numbers = (rng.randrange(10**6) if n % 2 else round(rng.random() * 1000, 3) for n in count())
    yield Shape("bare numbers", inputs.records_file("numbers.json", numbers, megabytes))
