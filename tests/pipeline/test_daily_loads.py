"""Loads whose data changes from day to day, each with the day before as its sample."""

import gzip
import io
import json
import re
import shlex
from datetime import date, datetime

import duckdb
import polars
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from jsonvalue import ShapeError, convert, serialize_lines, to_arrow
from jsonvalue.pipeline import table_columns

MONDAY = [{"id": 1, "c": None, "user": {"name": "a"}, "tags": [{"k": 1}]}]
TUESDAY = [{"z": 1.5, "id": 2, "c": "A", "user": {"age": 3}, "tags": [{"v": "x"}]}]


@pytest.fixture(autouse=True)
def monday(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    convert(MONDAY, "monday.parquet")


def test_new_columns_follow_the_old_and_each_change_is_said():
    result = convert(TUESDAY, "tuesday.parquet", sample="monday.parquet", new_keys="add")
    user, tags = {"name": None, "age": 3}, [{"k": None, "v": "x"}]
    found = pq.read_table("tuesday.parquet").to_pylist()
    assert json.dumps(found) == json.dumps(
        [{"id": 2, "c": "A", "user": user, "tags": tags, "z": 1.5}]
    )
    assert sorted(note.split()[2] for note in result.notes) == [
        "$.c",
        "$.tags[*].v",
        "$.user.age",
        "$.z",
    ]


def test_a_dropped_key_goes_from_each_element_and_each_repeat_of_its_parent():
    today = b'{"id":2,"user":{"name":"a","age":1},"user":{"age":2},"tags":[{"k":1},{"v":1,"k":2}]}'
    convert(today, out := io.BytesIO(), to_format="jsonl", sample="monday.parquet", new_keys="drop")
    assert out.getvalue() == b'{"id":2,"user":{"name":"a"},"user":{},"tags":[{"k":1},{"k":2}]}\n'


@pytest.mark.parametrize("sample", ["monday.parquet", json.dumps(MONDAY[0]).encode()])
def test_csv_grows_at_its_end(sample):
    out = io.BytesIO()
    convert(
        [{"z": 1, "user": {"name": "b", "age": 3}, "id": 2, "tags": []}],
        out,
        to_format="csv",
        sample=sample,
        new_keys="add",
    )
    assert out.getvalue().replace(b'"', b"").split() == [
        b"id,c,user.name,tags,z,user.age",
        b"2,,b,[],1,3",
    ]


def test_a_load_that_adds_nothing_takes_one_pass_even_with_bad_records(monkeypatch):
    monkeypatch.delattr(table_columns, "infer_at_paths")
    errors = []
    keywords = {"sample": "monday.parquet", "new_keys": "add"}
    result = convert(
        [{"id": 2}, {"id": 1.5}], "t.parquet", on_error=lambda e, _: errors.append(e), **keywords
    )
    assert (result.records, result.notes) == (1, [])
    assert 'hints={"$.id": "float"}' in str(errors[0])


@pytest.mark.parametrize("target", ["jsonl", "csv", "parquet"])
def test_drop_counts_what_it_left_out_and_error_is_the_default(target):
    today = [{"id": 2, "z": 1, "user": {"age": 3}}, {"id": 3, "z": 2}]
    result = convert(today, f"t.{target}", sample="monday.parquet", new_keys="drop")
    assert result.notes == ['new_keys="drop" left out 3 values: $.z (2), $.user.age (1)']
    assert not {"z", "age"} & set(str(to_arrow(f"t.{target}").schema).replace(":", " ").split())
    with pytest.raises(ShapeError, match=r'\$\[0\]\.z; new_keys="add"'):
        convert(today, f"t.{target}", sample="monday.parquet")


def test_a_name_that_the_sample_has_may_be_absent_today():
    steps = {"columns": ["id", "user.name"], "hints": {"user.name": str}, "where": '@.c != "x"'}
    assert convert([{"id": 2}], "t.parquet", sample="monday.parquet", **steps).notes == []
    assert pq.read_table("t.parquet").to_pylist() == [{"id": 2, "user": {"name": None}}]


@pytest.mark.parametrize("record", [{"c": "A"}, {"id": 1.5}, {"new": 1}, {"id": 3}, {"id": "x"}])
@pytest.mark.parametrize("new_keys", ["error", "add"])
def test_check_and_convert_agree_and_the_advice_works(cli, record, new_keys):
    serialize_lines("today.jsonl", [record])
    flags = ["--sample", "monday.parquet", "--new-keys", new_keys]
    checked = cli("check", "today.jsonl", *flags)
    assert checked.returncode == cli("convert", "today.jsonl", "t.parquet", *flags).returncode
    if record.get("id", 3) != 3:
        flags += shlex.split(checked.stdout.decode().splitlines()[-1])
        assert cli("convert", "today.jsonl", "t.parquet", *flags).returncode == 0


def test_str_makes_a_mixed_column_text():
    titles = b'{"title":"a"}\n{"title":1.50}\n'
    assert 'hints={"$.title": "str"}' in convert(titles, "t.parquet").notes[0].replace(
        ": str", ': "str"'
    )
    for sample in (None, titles, "t.parquet"):
        convert(titles, "text.parquet", hints={"title": str}, sample=sample)
        assert pq.read_table("text.parquet").to_pydict() == {"title": ["a", "1.50"]}


def records_in(corpus, kind):
    if kind == "bulk":
        files = sorted(corpus.glob("fhir/bulk/*"))
        return [
            json.loads(line)
            for path in files
            for line in gzip.decompress(path.read_bytes()).splitlines()[:60]
        ]
    folder = corpus / ("fhir/examples" if kind == "examples" else "webhooks/payloads")
    return [json.loads(path.read_bytes()) for path in sorted(folder.rglob("*.json"))[::4]]


def comparable(value):
    """A table cannot tell an absent key from a null, nor keep how a time was spelled."""
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return list(map(comparable, value))
    try:
        return (datetime if "T" in value else date).fromisoformat(value)
    except (TypeError, ValueError):
        return value


def load(days, hints):
    """Load each day with the day before as its sample. Return the errors of the bad records."""
    errors, sample = [], pa.schema([])
    for number, day in enumerate(days):
        serialize_lines("day.jsonl", day)
        keywords = {"sample": sample, "new_keys": "add", "hints": hints}
        sample = f"days/{number}.parquet"
        result = convert("day.jsonl", sample, on_error=lambda e, _: errors.append(e), **keywords)
        assert result.records + result.rejected == len(day)
    return errors


@pytest.mark.parametrize("kind", ["bulk", "examples", "webhooks"])
def test_five_days_of_real_records_are_one_table(corpus, tmp_path, kind):
    records, hints = records_in(corpus, kind), {}
    size = len(records) // 4 + 1
    days = [records[start : start + size] for start in range(0, len(records), size)]
    days.insert(2, [])
    (tmp_path / "days").mkdir()
    # Where a key changes its type from one day to another, take the errors' advice.
    while errors := load(days, hints):
        advised = dict(re.search(r'hints=\{"(.*)": "(.*)"\}', str(e)).groups() for e in errors)
        assert not advised.items() <= hints.items()
        hints |= advised
    assert bool(hints) == (kind != "bulk")
    by_duckdb = duckdb.sql("from read_parquet('days/*', union_by_name=true)").to_arrow_table()
    by_polars = polars.scan_parquet(
        "days/*",
        schema=polars.read_parquet_schema("days/4.parquet"),
        missing_columns="insert",
        cast_options=polars.ScanCastOptions(missing_struct_fields="insert"),
    ).collect()
    by_pyarrow = ds.dataset("days", pq.read_schema("days/4.parquet")).to_table()
    assert len(by_duckdb) == len(by_polars) == len(records)
    key = "id" if kind != "webhooks" else "action"
    expected = [record.get(key) for record in records]
    assert by_duckdb[key].to_pylist() == by_polars[key].to_list() == expected
    for source in (by_pyarrow, "days"):
        convert(source, "back.json")
        assert comparable(json.loads((tmp_path / "back.json").read_bytes())) == comparable(records)
