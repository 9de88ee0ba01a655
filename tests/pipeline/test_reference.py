"""Any combination of formats and operations gives the rows of a plain reference."""

import json
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from jsonvalue import convert, serialize_lines

ITEM = st.fixed_dictionaries({"q": st.integers(0, 3), "sku": st.sampled_from(["a", "é"])})
ORDER = st.fixed_dictionaries(
    {
        "id": st.integers(0, 9),
        "price": st.sampled_from(["1", "20", "n/a"]),
        "by": st.fixed_dictionaries({"name": st.sampled_from(["Ada", "=1"]), "pin": st.just(7)}),
        "items": st.lists(ITEM, max_size=3),
    },
    optional={"coupon": st.just("A")},
)
# Each name is in this one, so that none is taken for a misspelling.
FIRST = {"id": 9, "price": "3", "by": {"name": "Ada", "pin": 7}, "coupon": "A"}
FIRST["items"] = [{"q": 3, "sku": "a"}]
FILTERS = {
    None: lambda record: True,
    "@.id > 4": lambda record: record["id"] > 4,
    '@.coupon && @.by.name != "x"': lambda record: "coupon" in record,
    "@.items[?@.q >= 2]": lambda record: any(item["q"] >= 2 for item in record["items"]),
}
COLUMNS = {
    "id": lambda row: {"id": row["id"]},
    "items": lambda row: {"items": row["items"]},
    "who=by.name": lambda row: {"who": row["by"]["name"]},
    "skus=$..sku": lambda row: {"skus": [item["sku"] for item in as_list(row["items"])]},
}


def as_list(items):
    return items if isinstance(items, list) else [items] if items else []


def reference(records, where, drop, explode, columns, hints, limit):
    """Return the rows, and the ids of the bad records."""
    rows, bad = [], []
    for record in filter(FILTERS[where], records):
        if len(rows) >= (limit or 10**9):
            break
        if hints and record["price"] == "n/a":
            bad.append(record["id"])
            continue
        record = record | ({"price": int(record["price"])} if hints else {})
        record = record | ({"by": {"name": record["by"]["name"]}} if drop else {})
        made = [record | {"items": item} for item in record["items"] or [None]]
        rows += made if explode else [record]
    if columns:
        picks = [COLUMNS[name] for name in columns[1:]]
        rows = [{"price": r["price"]} | dict(p for f in picks for p in f(r).items()) for r in rows]
    return rows[:limit], bad


def without_nulls(value):
    """A table cannot tell an absent key from a null."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


FORMATS = st.sampled_from(["json", "jsonl", "jsonl.gz", "csv", "parquet", "arrow"])
STEPS = st.fixed_dictionaries(
    {
        "where": st.sampled_from(list(FILTERS)),
        "drop": st.sampled_from([None, ["by.pin"]]),
        "explode": st.sampled_from([None, "items"]),
        "columns": st.none()
        | st.lists(st.sampled_from(list(COLUMNS)), unique=True).map(lambda more: ["price", *more]),
        "hints": st.sampled_from([None, {"price": int}]),
        "limit": st.none() | st.integers(1, 6),
    }
)


@settings(max_examples=150)
@given(st.lists(st.lists(ORDER, max_size=4), min_size=1, max_size=3), FORMATS, FORMATS, STEPS)
def test_rows_and_rejects_are_those_of_the_reference(files, source, target, steps):
    files = [[FIRST, *records] for records in files]
    rejects = []
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "in")).mkdir()
        for number, records in enumerate(files):
            convert(records, folder / f"{number}.{source}")
        out = Path(name, f"out.{target}")
        result = convert(folder, out, on_error=lambda error, raw: rejects.append(raw), **steps)
        convert(out, Path(name, "back.jsonl"))
        found = list(map(json.loads, Path(name, "back.jsonl").read_bytes().splitlines()))
    rows, bad = reference([record for records in files for record in records], **steps)
    assert without_nulls(found) == without_nulls(rows)
    assert (result.rows, result.rejected) == (len(rows), len(bad))
    if source.startswith("json"):
        assert [json.loads(raw)["id"] for raw in rejects] == bad


@settings(max_examples=5)
@given(st.lists(ORDER, min_size=5, max_size=9), st.sampled_from(["jsonl", "csv", "arrow"]), STEPS)
def test_workers_give_the_same(records, target, steps):
    records = [record | {"coupon": "A" * 3000} for record in [FIRST, *records]] * 150
    steps, rejects = steps | {"limit": None}, []
    with tempfile.TemporaryDirectory() as name:
        serialize_lines(source := Path(name, "in.jsonl"), records)
        out = Path(name, f"out.{target}")
        convert(source, out, jobs=2, on_error=lambda error, raw: rejects.append(raw), **steps)
        convert(out, Path(name, "back.jsonl"))
        found = list(map(json.loads, Path(name, "back.jsonl").read_bytes().splitlines()))
    rows, bad = reference(records, **steps)
    assert without_nulls(found) == without_nulls(rows)
    assert [json.loads(raw)["id"] for raw in rejects] == bad
