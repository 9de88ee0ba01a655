"""A Parquet or Arrow file as the sample."""

import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jsonvalue import JsonError, Provider, ShapeError, convert, to_arrow

MONDAY = [
    {
        "id": 1,
        "total": 2.5,
        "at": "2024-03-01 09:30:00.120+00:00",
        "local": "2024-03-01T09:30:00",
        "day": "2024-03-01",
        "zip": "AB1",
        "user": {"name": "a", "tags": ["x"]},
        "by_id": {str(n): n for n in range(1000, 1040)},
        "mixed": 1,
        "never": None,
    },
    {"mixed": "x"},
]


@pytest.fixture(autouse=True)
def monday(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    convert(MONDAY, "monday.parquet")


@pytest.mark.parametrize("name", ["monday.parquet", "monday.arrow", "memory://monday.parquet"])
def test_the_output_has_the_sample_s_columns(name):
    convert(MONDAY, name)
    today = [{"mixed": 2, "total": 3, "zip": "2024-01-01", "by_id": {"a": 1}, "user": {}}]
    convert(today, "today.parquet", sample=name)
    assert pq.read_schema("today.parquet").equals(pq.read_schema("monday.parquet"), True)
    row = pq.read_table("today.parquet").to_pylist()[0]
    assert (row["id"], row["total"], row["zip"], row["mixed"]) == (None, 3.0, "2024-01-01", "2")
    assert to_arrow(MONDAY, sample=name).read_all().to_pylist() == (
        pq.read_table("monday.parquet").to_pylist()
    )


@pytest.mark.parametrize(
    ("record", "path"),
    [
        ({"new": 1}, "$[1].new"),
        ({"id": 1.5}, "$[1].id"),
        ({"user": {"tags": [1]}}, "$[1].user.tags[0]"),
        ({"at": "2024-03-01T09:30:00+01:00"}, "$[1].at"),
        ({"never": 1}, "$[1].never"),
    ],
)
def test_what_does_not_fit_is_refused(record, path):
    with pytest.raises(ShapeError) as caught:
        convert([{}, record], "today.parquet", sample="monday.parquet")
    assert caught.value.path == path


def test_hints_convert_as_they_did():
    hints = {"t": "epoch_ms", "d": "%d/%m/%Y", "p": Decimal, "q": int, "z": "datetime"}
    records = [{"t": 1700000000000, "d": "02/01/2024", "p": 0.25, "q": "7"}]
    records[0]["z"] = "2024-03-05T10:00:00-05:00"
    convert(records, "first.parquet", hints=hints)
    convert(records, "second.parquet", hints=hints, sample="first.parquet")
    assert pq.read_table("second.parquet").equals(pq.read_table("first.parquet"))
    assert to_arrow([{"p": 1.1}], sample="first.parquet").read_all()["p"][0].as_py() == Decimal(
        "1.1"
    )
    with pytest.raises(ShapeError, match=r"decimal\(38, 2\)"):
        convert([{"p": 0.125}], "second.parquet", sample="first.parquet")
    with pytest.raises(JsonError, match="a hint does not fit"):
        convert(records, "second.parquet", hints={"absent": int}, sample="first.parquet")
    changed = convert(records, "2.parquet", hints=hints | {"q": float}, sample="first.parquet")
    assert changed.notes == ["the column $.q was int64, and is now double"]


def test_records_that_are_not_objects():
    convert(iter([1, None]), "first.parquet")
    convert(iter([None, 2]), "second.parquet", sample="first.parquet")
    assert pq.read_table("second.parquet").to_pydict() == {"value": [None, 2]}


@pytest.mark.parametrize("as_schema", [False, True])
def test_another_program_s_types_are_kept_exactly(as_schema):
    nanoseconds = pa.array([1_700_000_000_123_456_789], pa.timestamp("ns"))
    table = pa.table({"a": pa.array([1], pa.int32()), "t": nanoseconds})
    pq.write_table(table, "other.parquet")
    sample = table.schema if as_schema else "other.parquet"
    assert convert("other.parquet", "today.parquet", sample=sample).notes == []
    assert pq.read_table("today.parquet").equals(table)
    with pytest.raises(ShapeError, match=r'fits 32 bits.*\{"\$.a": "int"\}'):
        convert([{"a": 2**40}], "today.parquet", sample=sample)
    widened = to_arrow([{"a": 2**40}], sample=sample, hints={"a": int})
    assert widened.read_all().to_pylist() == [{"a": 2**40, "t": None}]


def test_samples_of_either_kind_may_be_repeated():
    samples = [
        pa.schema({"a": pa.int32()}),
        b'{"c": 1.5}',
        pa.schema({"b": pa.string()}),
        b'{"d": 1}',
    ]
    table = to_arrow([{"a": 1, "b": "x", "c": 2, "d": 3}], sample=samples).read_all()
    assert table.to_pylist() == [{"a": 1, "b": "x", "c": 2.0, "d": 3}]
    assert table.schema.types == [pa.int32(), pa.string(), pa.float64(), pa.int64()]


def test_what_is_no_such_sample(tmp_path):
    (tmp_path / "cut.parquet").write_bytes(b"PAR1")
    with pytest.raises(JsonError, match=r"cut\.parquet: .*damaged"):
        to_arrow([{}], sample="cut.parquet")
    with pytest.raises(ValueError, match="either"):
        to_arrow([{}], provider=Provider.from_sample({"a": 1}), sample=b'{"a": 1}')


def test_the_commands_take_it(cli, tmp_path):
    (tmp_path / "today.csv").write_text("zip,id\n10115,2\n")
    done = cli("convert", "today.csv", "-o", "monday.parquet", "--sample", "monday.parquet")
    assert done.returncode == 0
    table = pq.read_table("monday.parquet")
    assert (table.column_names, table["zip"].to_pylist()) == (list(MONDAY[0]), ["10115"])
    page = json.dumps({"rows": [{"id": 1}, {"id": "x"}]}).encode()
    done = cli("check", "--at", "$.rows", "--sample", "monday.parquet", stdin=page)
    assert done.returncode == 1 and b"$.rows[1].id" in done.stdout
