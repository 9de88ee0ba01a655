"""Reading records against ijson.items, and how time and memory grow with the input."""

import random
import sys
from collections import deque
from itertools import count, cycle, zip_longest

import ijson

from benchmarks import inputs, shapes
from benchmarks.harness import Headline, Ratio, compare, peak_mb, row, run, time_over
from jsonvalue import iter_records

_FILTER = """
import sys
from jsonvalue import iter_records, serialize_stream
paid = (order for order in iter_records(sys.argv[1], plain=True) if order["status"] == "paid")
serialize_stream(sys.stdout.buffer, {"orders": paid})
"""


def _drain(records):
    deque(records, maxlen=0)


def _speed(shape, options=None):
    """Our speed over that of `ijson.items`."""

    def ours():
        return iter_records(shape.path, shape.at, options, plain=True)

    def theirs(file):
        return ijson.items(file, shape.prefix, use_float=True, multiple_values=shape.lines)

    def theirs_alone():
        with shape.path.open("rb") as file:
            _drain(theirs(file))

    with shape.path.open("rb") as file:
        assert all(a == b for a, b in zip_longest(ours(), theirs(file)))
    return time_over(theirs_alone, lambda: _drain(ours()))


def against_ijson(chosen, at_least, options=None):
    for shape in chosen:
        case = f"{shape.name}: speed over ijson.items"
        if shape.path is None:
            yield row(case, inputs.NO_CORPUS)
        else:
            yield row(case, _speed(shape, options), at_least=at_least)


def orders():
    speed = _speed(shapes.array(60))
    yield row("60 MB array of orders: speed over ijson.items", speed, at_least=3)
    yield Headline("Stream a large array as dicts", "ijson", speed.value)


def layouts():
    return against_ijson(shapes.layouts(20), 2.3)


def contents():
    return against_ijson(shapes.contents(20), 2.3)


def selections():
    wildcard = shapes.wildcard(20)
    path = wildcard.path
    timings = compare(
        {at: lambda at=at: _drain(iter_records(path, at, plain=True)) for at in ("rows", "orders")},
        rounds=4,
    )
    yield row(
        "time to pass over a sibling, over the time to read it", timings.ratio("rows", "orders")
    )
    yield from against_ijson([wildcard], 2.3)


def _bracket_records():
    """Records that hold their own first key at other depths and in strings, and stray brackets."""
    rng = random.Random(1)
    for number in count():
        kids = [{"id": kid, "text": rng.choice(["]", "}", "[{", ',{"id":'])} for kid in range(6)]
        yield {"id": number, "text": rng.choice(["]]},{", "[[{", "}"]), "kids": kids}


def brackets_in_strings():
    case = "brackets in strings, and the first key at every depth"
    small, large = (inputs.records_file("brackets.json", _bracket_records(), n) for n in (2, 20))
    speed = _speed(shapes.Shape(case, large))
    yield row(f"{case}: time over ijson.items", Ratio(1 / speed.value, speed.spread), at_most=3)
    yield _growth(f"{case}, 20 MB over 2 MB", small, large)


def _growth(case, small, large):
    timings = compare(
        {
            path.name: lambda path=path: _drain(iter_records(path, plain=True))
            for path in (small, large)
        },
        rounds=4,
    )
    return row(f"{case}: time", timings.ratio(large.name, small.name), at_most=13)


def long_string():
    frame = (b'["', b"", b'"]')
    line = b'A line of a long log, with a \\"quote\\" and a break.\\n' * 1000
    paths = [
        inputs.records_file("string.json", cycle([line]), size, frame, bytes) for size in (10, 100)
    ]
    yield _growth("one string, 100 MB over 10 MB", *paths)


def gigabyte():
    small, large = (
        [sys.executable, "-c", _FILTER, inputs.orders_array(size)] for size in (100, 1000)
    )
    yield row("read, filter and write 1 GB: peak memory", peak_mb(large), at_most=60, unit=" MB")
    timings = compare({"small": lambda: run(small), "large": lambda: run(large)}, rounds=2)
    yield row(
        "read, filter and write, 1 GB over 100 MB: time",
        timings.ratio("large", "small"),
        at_most=13,
    )


CASES = [orders, layouts, contents, selections, brackets_in_strings, long_string, gigabyte]
