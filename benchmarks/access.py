"""Typed access: streaming, the first read, and generating a module."""

import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import genson
import ijson
import orjson

from benchmarks import inputs
from benchmarks.harness import JSONVALUE, Headline, compare, row, run
from benchmarks.writing import array_loop, to_file
from jsonvalue import Provider, serialize_stream


def _order_provider() -> Provider[Any]:
    return Provider.from_sample(inputs.some_orders(100))


def stream() -> Iterator[str | Headline]:
    path = inputs.orders_array()
    provider = _order_provider()

    def paid(orders: Iterable[Any]) -> float:
        return sum(order["total"] for order in orders if order["status"] == "paid")

    def with_ijson() -> float:
        with path.open("rb") as file:
            return paid(ijson.items(file, "item", use_float=True))

    contenders = {
        "jsonvalue": lambda: sum(o.total for o in provider.stream(path) if o.status == "paid"),
        "ijson": with_ijson,
        "orjson": lambda: paid(orjson.loads(path.read_bytes())),
    }
    assert len({read() for read in contenders.values()}) == 1
    times = compare(contenders)
    case = "Provider.stream, 60 MB, two fields: speed over"
    yield row(f"{case} ijson.items", times.ratio("ijson", "jsonvalue"), at_least=8)
    yield Headline("Stream two typed fields", "ijson", times.ratio("ijson", "jsonvalue").value)
    yield row(f"{case} orjson.loads of the file", times.ratio("orjson", "jsonvalue"), at_least=1)


def stream_filter_write() -> Iterator[str]:
    path, provider = inputs.orders_array(20), _order_provider()

    def ours(out: BinaryIO) -> None:
        serialize_stream(out, (o for o in provider.stream(path) if o.status == "paid"))

    def theirs(out: BinaryIO) -> None:
        with path.open("rb") as file:
            orders = ijson.items(file, "item", use_float=True)
            array_loop(out, (o for o in orders if o["status"] == "paid"), orjson.dumps)

    speed = to_file({"ours": ours, "ijson": theirs}).ratio("ijson", "ours")
    case = "Provider.stream, filter and `serialize_stream`, 20 MB: speed over ijson with orjson"
    yield row(case, speed, at_least=7)


def first_read() -> Iterator[str]:
    case = "Stripe, from_sample through the first read: time over genson's"
    path = inputs.corpus("stripe-openapi.json")
    if path is None:
        yield row(case, inputs.NO_CORPUS)
        return

    def with_genson() -> object:
        builder = genson.SchemaBuilder()
        builder.add_object(orjson.loads(path.read_bytes()))
        return builder.to_schema()

    # A new root name each time, or equal schemas would share the classes already compiled.
    names = (f"Api{number}" for number in count())
    contenders = {
        "jsonvalue": lambda: Provider.from_sample(path, root_name=next(names)).sample().info.title,
        "genson": with_genson,
    }
    assert contenders["jsonvalue"]() == orjson.loads(path.read_bytes())["info"]["title"]
    yield row(case, compare(contenders).ratio("jsonvalue", "genson"), at_most=1)


def codegen() -> Iterator[str]:
    case = "Stripe, codegen"
    path = inputs.corpus("stripe-openapi.json")
    if path is None:
        yield row(case, inputs.NO_CORPUS)
        return
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours.py"), Path(folder, "theirs.py")
        peer = Path(sys.executable).with_name("datamodel-codegen")
        # Once each: the peer takes too long for rounds.
        our_time = _seconds([*JSONVALUE, "codegen", path, "-o", ours])
        their_time = _seconds(
            [peer, "--input", path, "--input-file-type", "json", "--output", theirs]
        )
        classes = [file.read_text("utf-8").count("\nclass ") for file in (ours, theirs)]
    speed = their_time / our_time
    yield row(f"{case}: speed over datamodel-code-generator, one run", speed, at_least=20)
    yield row(
        f"{case}: classes (the peer writes {classes[1]:,})", classes[0], at_most=1499, unit=""
    )


def _seconds(command: list[object]) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


CASES = [stream, stream_filter_write, first_read, codegen]
