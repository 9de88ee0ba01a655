"""Inference, against genson."""

import json
import random
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import genson
import orjson

from benchmarks import harness, inputs
from benchmarks.harness import JSONVALUE, Headline, compare, peak_mb, row
from jsonvalue import LimitError, Provider

# genson's own command reads the whole file first. A line at a time is its best case.
GENSON = """
import json, sys, genson
builder = genson.SchemaBuilder()
with open(sys.argv[1], "rb") as lines:
    for line in lines:
        builder.add_object(json.loads(line))
print(builder.to_json())
"""


def _against_genson(case, path, at_least=None, most_mb=None, headline=None):
    ours = [*JSONVALUE, "infer", path]
    theirs = [sys.executable, "-c", GENSON, path]
    with tempfile.TemporaryDirectory() as folder:
        head = Path(folder, "head.jsonl")
        with path.open("rb") as lines:
            head.write_bytes(b"".join(lines.readlines(1_000_000)))
        _check_agreement(head)
    contenders = {"ours": lambda: harness.run(ours), "genson": lambda: harness.run(theirs)}
    speed = compare(contenders, rounds=3).ratio("genson", "ours")
    yield row(f"{case}: genson's time over ours", speed, at_least=at_least)
    if headline:
        yield Headline(headline, "genson", speed.value)
    yield row(f"{case}: peak memory", peak_mb(ours), at_most=most_mb, unit=" MB")


def _check_agreement(path):
    """Both find the same keys, and require the same."""
    ours = json.loads(subprocess.check_output([*JSONVALUE, "infer", path, "--json-schema"]))
    theirs = json.loads(subprocess.check_output([sys.executable, "-c", GENSON, path]))
    refs = [case["$ref"] for case in ours.get("oneOf", []) if "$ref" in case]
    cases = [ours["$defs"][ref.split("/")[-1]] for ref in refs]
    assert {key for part in (ours, *cases) for key in part["properties"]} == {*theirs["properties"]}
    assert set(ours["required"]) <= set(theirs["required"])


def exports():
    for name, make in inputs.JSON_LINES.items():
        case = f"infer from 60 MB of {name} as JSON Lines, whole process"
        if (path := make(60)) is None:
            yield row(case, inputs.NO_CORPUS)
        elif name == "orders":
            yield from _against_genson(case, path, 25, most_mb=80, headline="Infer types")
        else:
            yield from _against_genson(case, path, 10)


def keyed_by_id():
    """One object of 61 MB, from a pipe."""
    frame, dump = (b"{", b",", b"}"), lambda order: b'"%d":%b' % (order["id"], orjson.dumps(order))
    path = inputs.records_file("keyed.json", inputs.orders(), 61, frame, dump)
    piped = ["sh", "-c", 'cat "$0" | "$@"', path, *JSONVALUE, "infer"]
    yield row("infer from 61 MB keyed by id, piped: peak memory", peak_mb(piped), unit=" MB")


def _events():
    """Orders in an envelope with 100 tags, and a mapping whose keys never repeat."""
    rng = random.Random(2)
    for order in inputs.orders():
        number = rng.randrange(100)
        seen_by = {f"user-{rng.getrandbits(40)}": rng.random() for _ in range(2)}
        yield {"type": f"event{number}", "order": order, f"extra{number}": 1, "seen_by": seen_by}


def tagged_events():
    path = inputs.records_file("events.jsonl", _events(), 20, (b"", b"\n", b"\n"))
    yield from _against_genson("20 MB with 100 tags and keys that never repeat", path)


def stripe():
    case = "`from_sample` on stripe-openapi.json to the first read: our time over genson's"
    path = inputs.corpus("stripe-openapi.json")
    if path is None:
        yield row(case, inputs.NO_CORPUS)
        return

    def ours():
        return Provider.from_sample(path).sample().paths["/v1/application_fees"].get.operation_id

    def theirs():
        builder = genson.SchemaBuilder()
        builder.add_object(orjson.loads(path.read_bytes()))
        return builder.to_schema()

    assert ours() == "GetApplicationFees"
    assert "/v1/application_fees" in theirs()["properties"]["paths"]["properties"]
    timings = compare({"ours": ours, "genson": theirs})
    yield row(case, timings.ratio("ours", "genson"), at_most=1)


def _forking_schema(keyword, levels):
    """Each level reaches the next in two ways."""
    steps = {f"s{n}": {keyword: [{"$ref": f"#/$defs/s{n + 1}"}] * 2} for n in range(levels)}
    return json.dumps({"$ref": "#/$defs/s0", "$defs": steps | {f"s{levels}": {"type": "integer"}}})


def _import_schema(text):
    try:
        Provider.from_schema(text)
    except LimitError:
        return "refused"
    return "imported"


def forking_schemas():
    for keyword in ("allOf", "oneOf", "prefixItems"):
        runs = {n: partial(_import_schema, _forking_schema(keyword, n)) for n in (30, 300)}
        case = (
            f"a schema that forks by `{keyword}` at each level: "
            f"time for 300 levels ({runs[300]()}) over 30 ({runs[30]()})"
        )
        timings = compare({"small": runs[30], "large": runs[300]})
        yield row(case, timings.ratio("large", "small"), at_most=20)


CASES = [exports, keyed_by_id, tagged_events, stripe, forking_schemas]
