"""An application that does the main job with an installed jsonvalue.

Its arguments are "with" or "without", for the accelerator, and the command that installed it.
"""

import csv
import gzip
import importlib.util
import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import cli
import jsonvalue
import providers


def command(*arguments, status=0):
    # The application's modules come first for the command too.
    done = subprocess.run(
        [Path(sys.executable).with_name("jsonvalue"), *arguments],
        env={**os.environ, "PYTHONPATH": "."},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


assert cli.OWNER == providers.OWNER == "application"
assert Path(jsonvalue.__file__).is_relative_to(sys.prefix), jsonvalue.__file__
assert not any(map(importlib.util.find_spec, ["dask", "starlette"]))
has_arrow = "[arrow]" in sys.argv[2]
assert bool(importlib.util.find_spec("pyarrow")) is has_arrow
assert jsonvalue.ACCELERATED is (sys.argv[1] == "with")
assert f"{sys.argv[1]} the C accelerator" in command("--version")
expected = json.loads(Path("orders.json").read_bytes())

orders = jsonvalue.Provider.from_sample("orders.json")
doc = orders.load_file("orders.json")
assert doc.orders[0].customer.name == "Ada Marsh"
assert doc.orders[0].created_at == datetime(2024, 3, 1, 9, 30, tzinfo=UTC)
assert json.loads(jsonvalue.serialize(doc)) == expected

paid = (order for order in orders.stream("orders.json", at="$.orders") if order.status == "paid")
jsonvalue.serialize_stream("paid.json.gz", {"orders": paid})
written = json.loads(gzip.decompress(Path("paid.json.gz").read_bytes()))["orders"]
assert written and written == [order for order in expected["orders"] if order["status"] == "paid"]

command("convert", "paid.json.gz", "paid.jsonl", "--at", "$.orders")
assert list(map(json.loads, Path("paid.jsonl").read_bytes().splitlines())) == written
command("convert", "paid.jsonl", "paid.csv")
rows = csv.DictReader(Path("paid.csv").read_text(encoding="utf-8").splitlines())
assert [row["customer.name"] for row in rows] == [order["customer"]["name"] for order in written]
said = command("convert", "paid.jsonl", "paid.parquet", status=0 if has_arrow else 1)
assert (f"{len(written)} records" if has_arrow else "arrow") in said

assert "created_at" in command("infer", "orders.json")
assert "passed" in command("check", "paid.jsonl", "--sample", "paid.jsonl")
for target in ("views", "msgspec"):
    command("codegen", "orders.json", "--target", target, "-o", f"orders_{target}.py")
    importlib.invalidate_caches()
    generated = importlib.import_module(f"orders_{target}")
    assert generated.provider.load_file("orders.json").orders[0].customer.name == "Ada Marsh"

for path in sorted(Path(os.environ.get("JSONVALUE_TEST_DATA", "."), "corpus").glob("*.json")):
    data = path.read_bytes()
    document = json.loads(data)
    jsonvalue.serialize_stream("copy.json", jsonvalue.Provider.from_sample(path).load(data))
    assert json.loads(Path("copy.json").read_bytes()) == document, path
    command("convert", path, "copy.jsonl")
    lines = list(map(json.loads, Path("copy.jsonl").read_bytes().splitlines()))
    assert lines == (document if isinstance(document, list) else [document]), path
