"""Writing: streams against one whole dump, generators against hand-written loops."""

import dataclasses
import io
import json
import tempfile
import tracemalloc
from datetime import datetime
from decimal import Decimal
from functools import partial
from pathlib import Path

import msgspec
import orjson

from benchmarks import inputs
from benchmarks.harness import Headline, Prepared, compare, row, time_over
from jsonvalue import (
    JsonValue,
    Provider,
    WriterOptions,
    deserialize_bytes,
    serialize,
    serialize_bytes,
    serialize_lines,
    serialize_stream,
)

_OVER_UNCHECKED = "the same, time over an unchecked `orjson.dumps` loop"


def small_record(number):
    """About 125 bytes."""
    return {
        "id": number,
        "name": f"Customer {number}",
        "active": number % 3 > 0,
        "score": number / 8,
        "address": {"city": "Leeds", "zip": "LS1 4AP"},
        "tags": ["a", "b"],
    }


def peak_allocation_mb(run):
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def written(write):
    out = io.BytesIO()
    write(out)
    return out.getvalue()


def to_file(contenders, rounds=8):
    """Time functions that write to an open file, once they agree on what they write."""
    first, *others = (orjson.loads(written(write)) for write in contenders.values())
    assert all(other == first for other in others)
    del first, others
    with tempfile.TemporaryFile() as out:

        def from_the_start(write):
            return lambda: (out.seek(0), write(out), out.flush())

        return compare({name: from_the_start(write) for name, write in contenders.items()}, rounds)


def loaded_tree():
    data = inputs.orders_array().read_bytes()
    tree, plain = deserialize_bytes(data), orjson.loads(data)
    times = to_file(
        {
            "ours": lambda out: serialize_stream(out, tree),
            "plain": lambda out: serialize_stream(out, plain),
            "orjson": lambda out: out.write(orjson.dumps(plain)),
        }
    )
    case = "`serialize_stream` of a loaded 60 MB tree"
    yield row(
        f"{case}, time over one `orjson.dumps` and write",
        times.ratio("ours", "orjson"),
        at_most=1.4,
    )
    with tempfile.TemporaryFile() as out:
        extra = peak_allocation_mb(lambda: serialize_stream(out, tree))
    yield row(f"{case}, extra memory", extra, at_most=5, unit=" MB")
    yield row("the same as plain dicts, which are checked first", times.ratio("plain", "orjson"))


def array_loop(out, records, dump):
    lead = b"["
    for record in records:
        out.write(lead + dump(record))
        lead = b","
    out.write(b"]")


def stdlib_loop(out, records, **settings):
    text = io.TextIOWrapper(out, encoding="utf-8")
    lead = "["
    for record in records:
        text.write(lead + json.dumps(record, **settings))
        lead = ","
    text.write("]")
    text.detach()


def generator_of_dicts():
    orders = inputs.some_orders(20_000)
    times = to_file(
        {
            "ours": lambda out: serialize_stream(out, (order for order in orders)),
            "json": lambda out: stdlib_loop(out, (order for order in orders)),
            "orjson": lambda out: array_loop(out, (order for order in orders), orjson.dumps),
        }
    )
    case = "`serialize_stream` from a generator of dicts with some nulls"
    yield row(f"{case}, speed over a `json.dumps` loop", times.ratio("json", "ours"), at_least=4)
    yield Headline("Write records from a generator", "json", times.ratio("json", "ours").value)
    yield row(_OVER_UNCHECKED, times.ratio("ours", "orjson"), at_most=1.35)


def lines():
    orders = inputs.some_orders(20_000)

    def stdlib_lines(out, records):
        for record in records:
            out.write(json.dumps(record).encode() + b"\n")

    def orjson_lines(out, records):
        for record in records:
            out.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))

    def from_generator(write):
        return lambda: written(lambda out: write(out, (order for order in orders)))

    writers = {"ours": serialize_lines, "json": stdlib_lines, "orjson": orjson_lines}
    contenders = {name: from_generator(write) for name, write in writers.items()}
    first, *others = (list(map(orjson.loads, run().splitlines())) for run in contenders.values())
    assert all(other == first for other in others)
    del first, others
    times = compare(contenders)
    case = "`serialize_lines` from a generator of dicts, to memory, speed over a `json.dumps` loop"
    yield row(case, times.ratio("json", "ours"))
    yield row(_OVER_UNCHECKED, times.ratio("ours", "orjson"), at_most=1.35)


def list_of_dicts():
    data = orjson.dumps(inputs.some_orders(20_000))
    parse = partial(orjson.loads, data)
    assert serialize_bytes(parse()) == data
    # Parsed anew for each call, since a str keeps its UTF-8 once it is written.
    ratio = time_over(Prepared(parse, serialize_bytes), Prepared(parse, orjson.dumps))
    case = "`serialize_bytes` of a list of dicts, time over one unchecked `orjson.dumps`"
    yield row(case, ratio, at_most=1.8)
    yield Headline("Write a list of dicts", "orjson", 1 / ratio.value)


def generator_of_nodes():
    orders = inputs.some_orders(20_000)
    nodes = list(JsonValue.of(orders))
    times = to_file(
        {
            "ours": lambda out: serialize_stream(out, (node for node in nodes)),
            "orjson": lambda out: array_loop(out, (order for order in orders), orjson.dumps),
        }
    )
    case = "`serialize_stream` from a generator of nodes, time over an `orjson.dumps` loop"
    yield row(case, times.ratio("ours", "orjson"))


@dataclasses.dataclass
class Payment:
    id: int
    payer: str
    at: datetime
    total: float
    note: str | None


def other_types():
    orders = inputs.some_orders(5000)
    payments = [
        Payment(
            o["id"],
            o["customer"]["name"],
            datetime(2024, 1, 1 + o["id"] % 28),
            o["total"],
            o["note"],
        )
        for o in orders
    ]
    times = to_file(
        {
            "ours": lambda out: serialize_stream(out, iter(payments)),
            "msgspec": lambda out: array_loop(out, payments, msgspec.json.encode),
        }
    )
    yield row(
        "dataclasses with a datetime, time over a msgspec loop", times.ratio("ours", "msgspec")
    )

    tagged = [order | {"file": Path("scans", str(order["id"]))} for order in orders]
    times = to_file(
        {
            "ours": lambda out: serialize_stream(out, iter(tagged), WriterOptions(default=str)),
            "json": lambda out: stdlib_loop(out, tagged, default=str),
        }
    )
    yield row(
        "records that need `default`, speed over a `json.dumps` loop", times.ratio("json", "ours")
    )

    exact = [order | {"total": Decimal(str(order["total"]))} for order in orders]
    times = to_file(
        {
            "ours": lambda out: serialize_stream(out, iter(exact)),
            "json": lambda out: stdlib_loop(out, exact, default=float),
        }
    )
    yield row(
        "records with a `Decimal`, speed over a `json.dumps` loop", times.ratio("json", "ours")
    )


def round_trip(case, data, read):
    load = Provider.from_sample(data).load

    def after_reading(write):
        def run():
            document = load(data)
            read(document)
            return write(document)

        return run

    with tempfile.TemporaryFile() as file:
        writes = {
            "whole": serialize_bytes,
            "streamed": lambda doc: written(lambda out: serialize_stream(out, doc)),
            "whole to file": lambda doc: (file.seek(0), file.write(serialize_bytes(doc))),
            "streamed to file": lambda doc: (file.seek(0), serialize_stream(file, doc)),
        }
        trips = {name: after_reading(write) for name, write in writes.items()}
        trips["streamed to file"]()
        file.seek(0)
        assert file.read() == trips["streamed"]() == trips["whole"]()
        times = compare(trips, rounds=32)
        document = load(data)
        pair = ("streamed to file", "whole")
        peaks = [peak_allocation_mb(trips[name]) for name in pair]
        write_peaks = [peak_allocation_mb(partial(writes[name], document)) for name in pair]
    label = f"{case}: load, read, `serialize_stream`, time over the same with `serialize_bytes`"
    yield row(f"{label}, both to memory", times.ratio("streamed", "whole"), at_most=1.15)
    to_files = times.ratio("streamed to file", "whole to file")
    yield row("the same, both to a file", to_files, at_most=1.15)
    yield row("the same, only the stream to a file", times.ratio("streamed to file", "whole"))
    yield row("peak allocation, streamed and whole", "{:.2f} and {:.2f} MB".format(*peaks))
    yield row("the same for the writing alone", "{:.2f} and {:.2f} MB".format(*write_peaks))


def round_trips():
    data = orjson.dumps({"rows": [small_record(number) for number in range(1000)]})
    yield from round_trip("1,000 records", data, lambda doc: doc.rows[500].address.city)
    stripe = inputs.corpus("stripe-openapi.json")
    if stripe is None:
        yield row("stripe-openapi.json", inputs.NO_CORPUS)
        return
    yield from round_trip(
        "stripe-openapi.json",
        stripe.read_bytes(),
        lambda doc: doc["paths"]["/v1/application_fees"]["get"]["operationId"],
    )


def small_documents():
    plain = small_record(500)
    node = JsonValue.of(plain)
    contenders = {
        "node": lambda: serialize(node),
        "plain": lambda: serialize(plain),
        "orjson": lambda: orjson.dumps(plain).decode(),
        "json": lambda: json.dumps(plain, separators=(",", ":")),
    }
    assert len({run() for run in contenders.values()}) == 1
    times = compare(contenders)
    added = (times.median("node") - times.median("orjson")) * 1e9
    yield row("`serialize` of a 125-byte node, time added to `orjson.dumps`", added, unit=" ns")
    yield row("the same as a plain dict, speed over `json.dumps`", times.ratio("json", "plain"))


def options():
    tree = JsonValue.of({"rows": [small_record(number) for number in range(1000)]})
    shared = WriterOptions(sort_keys=True)
    contenders = {
        "fresh": lambda: serialize_bytes(tree, WriterOptions(sort_keys=True)),
        "shared": lambda: serialize_bytes(tree, shared),
    }
    assert len({run() for run in contenders.values()}) == 1
    times = compare(contenders)
    yield row(
        "1,000 records, options made anew over shared options", times.ratio("fresh", "shared")
    )

    orders = JsonValue.of(inputs.some_orders(2000))
    for name, value in [("indent", 2), ("indent", 4), ("omit_null", True), ("escape", "ascii")]:
        chosen = WriterOptions(**{name: value})
        times = compare(
            {
                "chosen": lambda chosen=chosen: serialize_bytes(orders, chosen),
                "default": lambda: serialize_bytes(orders),
            }
        )
        yield row(f"`{name}={value!r}`, time over the defaults", times.ratio("chosen", "default"))


CASES = [
    loaded_tree,
    generator_of_dicts,
    lines,
    list_of_dicts,
    generator_of_nodes,
    other_types,
    round_trips,
    small_documents,
    options,
]
