"""The types that tables declare: merged, changed by hints, grown, and their metadata."""

import io
import json
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from jsonvalue import JsonError, convert, to_arrow


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(*tables):
    names = [f"{number}.parquet" for number in range(len(tables))]
    for table, name in zip(tables, names, strict=True):
        pq.write_table(table, name)
    return names


def test_tables_with_different_columns_are_one_table():
    first = pa.table({"n": pa.array([1], pa.int32()), "s": [{"a": 1}], "later": [None]})
    second = pa.table({"new": [b"\xff"], "n": [2**40], "s": [{"b": "x"}], "later": [[0.5]]})
    table = to_arrow(stored(first, second)).read_all()
    assert table.schema == pa.schema(
        {
            "n": pa.int64(),
            "s": pa.struct({"a": pa.int64(), "b": pa.string()}),
            "later": pa.list_(pa.float64()),
            "new": pa.binary(),
        }
    )
    assert table.to_pylist() == [
        {"n": 1, "s": {"a": 1, "b": None}, "later": None, "new": None},
        {"n": 2**40, "s": {"a": None, "b": "x"}, "later": [0.5], "new": b"\xff"},
    ]


def test_a_value_that_the_merged_type_would_round_is_a_bad_record():
    names = stored(pa.table({"n": [1, 2**53 + 1, 3], "s": [*"abc"]}), pa.table({"n": [0.5]}))
    rejects = []
    table = to_arrow(names, on_error=lambda error, raw: rejects.append(raw)).read_all()
    assert table.to_pydict() == {"n": [1, 3, 0.5], "s": ["a", "c", None]}
    assert rejects == [b'{"n":9007199254740993,"s":"b"}']


@pytest.mark.parametrize(
    ("other", "hint", "values"), [("x", "str", ["1", "x"]), ([2], "json", ["1", "[2]"])]
)
def test_columns_with_no_common_type_are_json_and_the_others_keep_theirs(other, hint, values):
    names = stored(pa.table({"n": [1], "b": [b"a"]}), pa.table({"n": [other]}))
    with pytest.warns(UserWarning, match=f'JSON column.*"{hint}"'):
        table = to_arrow(names).read_all()
    assert table.to_pydict() == {"n": ["1", json.dumps(other)], "b": [b"a", None]}
    assert to_arrow(names, hints={"n": hint}).read_all()["n"].to_pylist() == values


def test_hints_make_a_map_of_a_sample_s_struct_and_json_of_its_strings():
    sample = pa.table({"m": [{"a": 1, "b": 0.5}], "s": ["a"]}).schema
    hints = {"m": "map", "s": "int|str"}
    table = to_arrow([{"m": {"c": 2}, "s": 1}], sample=sample, hints=hints).read_all()
    assert table.schema.types == [pa.map_(pa.string(), pa.float64()), pa.json_()]
    assert table.to_pylist() == [{"m": [("c", 2.0)], "s": "1"}]


def test_a_large_frame_is_written_in_full_row_groups():
    convert(pa.table({"n": pa.arange(0, 3_000_000)}), "out.parquet")
    assert pq.read_metadata("out.parquet").num_row_groups == 3


def test_binary_is_text_under_the_hint_str():
    [name] = stored(
        pa.table({"name": ["é".encode(), b"\xff"], "s": [[b"a"], None], "b": [b"a"] * 2})
    )
    hints, out, rejects = {"name": str, "$.s[*]": str}, io.BytesIO(), []
    options = {"hints": hints, "on_error": lambda error, raw: rejects.append(error.path)}
    convert(name, out, to_format="jsonl", **options)
    assert out.getvalue().decode() == '{"name":"é","s":["a"],"b":"YQ=="}\n'
    assert to_arrow(name, **options).read_all().to_pylist() == [
        {"name": "é", "s": ["a"], "b": b"a"}
    ]
    assert rejects == ["$[1].name"] * 2


def test_a_parquet_interval_stays_readable():
    duckdb.sql("copy (select 1 as n, [interval '1 month 3 seconds'] as s) to 'in.parquet'")
    convert("in.parquet", "out.parquet")
    assert duckdb.sql("from 'out.parquet'").fetchall() == [(1, ["P1M0DT3S"])]


def test_grown_files_are_read_together():
    days = [
        [{"id": 1, "late": None, "user": {"name": "a"}, "tags": []}],
        [{"fee": 0.5, "id": 2, "late": "x", "user": {"age": 3}, "tags": [{"k": 1}]}],
    ]
    convert(days[0], "0.parquet")
    notes = convert(days[1], "1.parquet", sample="0.parquet", new_keys="add").notes
    assert notes == [
        "the column $.late was null, and is now string",
        "the column $.user.age is new, and is int64",
        "the column $.tags[*] was null, and is now struct",
        "the column $.fee is new, and is double",
    ]
    rows = [
        {"id": 1, "late": None, "user": {"name": "a", "age": None}, "tags": [], "fee": None},
        {"id": 2, "late": "x", "user": {"name": None, "age": 3}, "tags": [{"k": 1}], "fee": 0.5},
    ]
    names, schema = ["0.parquet", "1.parquet"], pq.read_schema("1.parquet")
    assert schema.names == list(rows[0])
    assert ds.dataset(names, schema=schema).to_table().to_pylist() == rows
    assert duckdb.read_parquet(names, union_by_name=True).pl().to_dicts() == rows
    assert pl.concat(map(pl.read_parquet, names), how="diagonal_relaxed").to_dicts() == rows


@pytest.mark.parametrize(
    "index", [None, pd.RangeIndex(10, 13, name="row"), pd.Index([*"xyz"], name="ref")]
)
def test_pandas_reads_what_is_left_of_its_frame(index):
    columns = {"n": pd.array([1, None, 3], "Int32"), "kind": pd.Categorical([*"aba"])}
    frame = pd.DataFrame({**columns, "fee": [Decimal("1.50")] * 3}, index=index)
    frame.to_parquet("in.parquet")
    for source in ("in.parquet", frame):
        convert(source, "out.parquet", where='@.kind == "a"')
        expected = frame[frame["kind"] == "a"]
        expected = expected.reset_index(drop=True) if index is None else expected
        pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected)
    convert("in.parquet", "out.parquet", columns=["kind=n", "fee"])
    assert pd.read_parquet("out.parquet").fillna(0).to_dict("list") == {
        "kind": [1, 0, 3],
        "fee": [Decimal("1.50")] * 3,
    }


def test_metadata_that_restates_the_columns_goes_when_they_change():
    spark = b"org.apache.spark.sql.parquet.row.metadata"
    table = pa.table({"a": [1], "b": [2]}, metadata={spark: "{}", "owner": "sales"})
    assert to_arrow(table, where="@.a == 1").schema.metadata == table.schema.metadata
    assert to_arrow(table, columns=["a"]).schema.metadata == {b"owner": b"sales"}


def test_a_stream_whose_pandas_index_is_for_other_rows_is_an_error():
    table = pa.table(pd.DataFrame({"n": [1, 2, 3]}, index=pd.RangeIndex(10, 13)))
    with pytest.raises(JsonError, match="an index for 3 other rows"):
        to_arrow(table.slice(1)).read_all()
