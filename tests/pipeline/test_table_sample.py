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
    for wrong in ({"q": "epoch_s"}, {"absent": int}):
        with pytest.raises(JsonError, match="a hint does not fit"):
            convert(records, "second.parquet", hints=wrong, sample="first.parquet")


def test_records_that_are_not_objects():
    convert(iter([1, None]), "first.parquet")
    convert(iter([None, 2]), "second.parquet", sample="first.parquet")
    assert pq.read_table("second.parquet").to_pydict() == {"value": [None, 2]}


def test_another_program_s_types_get_a_note():
    pq.write_table(pa.table({"a": pa.array([1], pa.int32()), "b": [[1]]}), "other.parquet")
    result = convert([{"a": 2**40, "b": [2]}], "today.parquet", sample="other.parquet")
    assert result.notes == [
        'some types of other.parquet are not written: "a" (int32 becomes int64)'
    ]
    assert pq.read_table("today.parquet").to_pylist() == [{"a": 2**40, "b": [2]}]


def test_what_is_no_such_sample(tmp_path):
    (tmp_path / "cut.parquet").write_bytes(b"PAR1")
    with pytest.raises(JsonError, match=r"cut\.parquet: .*damaged"):
        to_arrow([{}], sample="cut.parquet")
    with pytest.raises(ValueError, match="one Parquet or Arrow file"):
        to_arrow([{}], sample=b"{}")
    with pytest.raises(ValueError, match="either"):
        to_arrow([{}], provider=Provider.from_sample({"a": 1}), sample="monday.parquet")


def test_the_commands_take_it(cli, tmp_path):
    (tmp_path / "today.csv").write_text("zip,id\n10115,2\n")
    done = cli("convert", "today.csv", "-o", "monday.parquet", "--sample", "monday.parquet")
    assert done.returncode == 0
    table = pq.read_table("monday.parquet")
    assert (table.column_names, table["zip"].to_pylist()) == (list(MONDAY[0]), ["10115"])
    page = json.dumps({"rows": [{"id": 1}, {"id": "x"}]}).encode()
    done = cli("check", "--at", "$.rows", "--sample", "monday.parquet", stdin=page)
    assert done.returncode == 1 and b"$.rows[1].id" in done.stdout
