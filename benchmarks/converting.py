"""`jsonvalue convert` between JSON and JSON Lines, as a whole process."""

import shutil
import sys
import tempfile
from itertools import zip_longest
from pathlib import Path

import orjson

from benchmarks import inputs
from benchmarks.harness import JSONVALUE, Headline, compare, peak_mb, row, run

_DUCKDB = """
import duckdb, sys
source = f"read_json('{sys.argv[1]}', sample_size=-1, timestampformat='none')"
duckdb.sql(f"COPY (SELECT * FROM {source}) TO '{sys.argv[2]}' (FORMAT json)")
"""


def _same_records(one, other):
    with one.open("rb") as left, other.open("rb") as right:
        return all(orjson.loads(a) == orjson.loads(b) for a, b in zip_longest(left, right))


def array_to_lines():
    source = inputs.orders_array()
    with tempfile.TemporaryDirectory() as folder:
        mine, theirs = Path(folder, "ours.jsonl"), Path(folder, "theirs.jsonl")
        ours = [*JSONVALUE, "convert", "--quiet", source, mine]
        yield row("60 MB array to JSON Lines: peak memory", peak_mb(ours), at_most=60, unit=" MB")
        peers = [
            ("jq", 4, ["jq", "-c", ".[]", source], theirs),
            ("jaq", 5, ["jaq", "-c", ".[]", source], theirs),
            ("DuckDB", 2.5, [sys.executable, "-c", _DUCKDB, source, theirs], None),
        ]
        for name, target, command, stdout in peers:
            case = f"60 MB array to JSON Lines: speed over {name}"
            if not shutil.which(command[0]):
                yield row(case, f"skipped: {name} is not on PATH")
                continue
            run(command, stdout)
            assert _same_records(mine, theirs)
            contenders = {"ours": lambda: run(ours), name: lambda c=command, s=stdout: run(c, s)}
            speed = compare(contenders, rounds=4).ratio(name, "ours")
            yield row(case, speed, at_least=target)
            if name == "jaq":
                yield Headline("Array to JSON Lines", name, speed.value)


def _growth(case, small, large):
    peaks = peak_mb(small), peak_mb(large)
    yield row(f"{case}: peak memory", peaks[1], at_most=60, unit=" MB")
    yield row(f"{case}: peak memory over a tenth of the input's", peaks[1] / peaks[0], at_most=1.5)
    timings = compare({"small": lambda: run(small), "large": lambda: run(large)}, rounds=2)
    yield row(
        f"{case}: time over a tenth of the input's", timings.ratio("large", "small"), at_most=13
    )


def ten_times():
    convert = [*JSONVALUE, "convert", "--quiet", "--to", "jsonl"]
    yield from _growth(
        "600 MB array to JSON Lines", *([*convert, inputs.orders_array(n)] for n in (60, 600))
    )


def gigabyte():
    frame = (b'{"shop":"Harbour Books","data":{"orders":[', b",", b"]}}")
    paths = [
        inputs.records_file("object.json", inputs.orders(), size, frame) for size in (100, 1000)
    ]
    convert = [*JSONVALUE, "convert", "--quiet", "--indent", "2"]
    yield from _growth("--indent 2 of a 1 GB object", *([*convert, path] for path in paths))


CASES = [array_to_lines, ten_times, gigabyte]
