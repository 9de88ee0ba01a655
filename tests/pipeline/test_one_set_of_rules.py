"""Hints, bad records, notes and empty results mean the same for every format and every input."""

import io
import json
import sqlite3
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jsonvalue import JsonError, ShapeError, convert, to_arrow

TARGETS = ["jsonl", "csv", "parquet"]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(source, **keywords):
    out = io.BytesIO()
    convert(source, out, to_format="jsonl", **keywords)
    return list(map(json.loads, out.getvalue().splitlines()))


@pytest.mark.parametrize("target", TARGETS)
def test_a_value_that_a_hint_cannot_convert_is_one_bad_record(target):
    rejects = []
    lines = b'{"n":"1"}\n{"n":"n/a"}\n'
    convert(lines, f"o.{target}", hints={"n": int}, on_error=lambda e, raw: rejects.append(e.path))
    assert (rows(f"o.{target}"), rejects) == ([{"n": 1}], ["$[1].n"])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("path", ["items[*].at", "$..at"])
def test_a_hint_converts_inside_an_array(target, path):
    convert(b'{"items":[{"at":1714979289}]}', f"o.{target}", hints={path: "epoch_s"})
    assert rows(f"o.{target}") == [{"items": [{"at": "2024-05-06T07:08:09Z"}]}]


@pytest.mark.parametrize("target", TARGETS)
def test_microseconds_and_nanoseconds_since_1970(target):
    record = {"u": 1714979289000001, "n": 1714979289000000001}
    convert([record], f"o.{target}", hints={"u": "epoch_us", "n": "epoch_ns"})
    times = {"u": "2024-05-06T07:08:09.000001Z", "n": "2024-05-06T07:08:09.000000001Z"}
    assert rows(f"o.{target}") == [times]
    if target == "parquet":
        assert pq.read_schema("o.parquet").field("n").type == pa.timestamp("ns", "UTC")


@pytest.mark.parametrize("target", TARGETS)
def test_odd_records_get_messages(cli, target):
    flags = ["--to", target, "--explode", "a", "--columns", "b"]
    assert b'no column "b"' in cli("convert", *flags, stdin=b'{"a":[1]}\n[1]\n').stderr


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("text", ["1/**/", "1 // c", "/**/1", "// c\n1"])
def test_a_comment_in_embedded_json_stays_out_of_the_output(target, text):
    convert([{"a": text}], f"o.{target}", hints={"a": "embedded"})
    assert rows(f"o.{target}") == [{"a": 1}]
    convert([{"a": text.replace("1", "[1]")}], f"o.{target}", hints={"a": "embedded"})
    assert rows(f"o.{target}") == [{"a": [1]}]
    assert b"/" not in Path(f"o.{target}").read_bytes() or target == "parquet"


def test_inference_passes_over_the_record_that_a_hint_cannot_convert(cli):
    lines = b'{"n":"1"}\n{"n":"n/a"}\n{"n":"2"}\n'
    done = cli("infer", "--hint", "n=int", "--skip-bad", stdin=lines)
    assert (done.returncode, b"$[1].n" in done.stderr, b"int" in done.stdout) == (0, True, True)


@pytest.mark.parametrize("target", TARGETS)
def test_a_nested_pick_may_be_absent_where_the_sample_lacks_it(target):
    lines = b'{"a":1,"b":{"c":{"d":1}}}\n{"a":2}\n'
    assert convert(lines, f"o.{target}", sample=lines, columns=["a", "b.c.d"]).records == 2
    assert rows(f"o.{target}")[0] == {"a": 1, "b": {"c": {"d": 1}}}


@pytest.mark.parametrize("target", TARGETS)
def test_an_exploded_record_is_rejected_whole_and_the_error_has_its_path(target):
    lines = b'{"m":{"a":{"t":1},"b":{"t":"x"}}}\n{"m":{"c":{"t":2}}}\n'
    steps = {"explode": "m", "columns": ["n=m.value.t"], "hints": {"n": int}}
    rejects = []
    result = convert(lines, f"o.{target}", on_error=lambda e, raw: rejects.append(e.path), **steps)
    assert (rows(f"o.{target}"), rejects, result.records) == ([{"n": 2}], ["$[0].m.b.t"], 1)


def test_rejects_of_all_kinds_come_in_the_order_of_the_input():
    lines = [b'{"n":"x"}', b"{oops", b'{"n":1,"f":NaN}', b'{"n":2}', b"nope", b'{"n":"y"}']
    rejects = []
    source = b"\n".join([*lines, b""])
    rows(source, from_format="jsonl", hints={"n": int}, on_error=lambda e, raw: rejects.append(raw))
    assert rejects == [line for line in lines if line != b'{"n":2}']


@pytest.mark.parametrize("source", TARGETS)
@pytest.mark.parametrize("steps", [{"where": "@.id > 5"}, {"limit": 0}])
def test_a_table_of_no_rows_has_the_input_s_columns(source, steps):
    convert([{"id": 1, "name": "a"}], f"in.{source}")
    convert(f"in.{source}", "o.parquet", **steps)
    assert pq.read_schema("o.parquet").types == [pa.int64(), pa.string()]
    convert("o.parquet", "o.csv")
    assert to_arrow("o.csv").schema.names == ["id", "name"]
    assert to_arrow("o.parquet", columns=["n=name"]).schema == pa.schema({"n": pa.string()})


def test_no_records_at_all():
    assert convert([], "o.parquet").records == convert([], "o.json").records == 0
    assert rows("o.parquet") == rows("o.json") == []
    assert to_arrow([], columns=["a", "b"]).schema.names == ["a", "b"]


def test_operations_keep_the_types_of_what_they_do_not_change():
    item = pa.struct({"n": pa.int8(), "raw": pa.binary(), "at": pa.int64()})
    schema = pa.schema({"id": pa.int32(), "p": pa.decimal128(10, 2), "items": pa.list_(item)})
    records = [
        {"id": n, "p": Decimal("1.50"), "items": [{"n": 1, "raw": b"\xff", "at": 0}] * 2}
        for n in (1, 2)
    ]
    pq.write_table(pa.Table.from_pylist(records, schema), "in.parquet")
    steps = {"where": "@.id == 2", "explode": "items", "hints": {"items[*].at": "epoch_s"}}
    found = to_arrow("in.parquet", columns=["price=p", "items", "n=items.n"], **steps).read_all()
    changed = pa.struct({"n": pa.int8(), "raw": pa.binary(), "at": pa.timestamp("us", "UTC")})
    assert found.schema.types == [pa.decimal128(10, 2), changed, pa.int8()]
    item = {"n": 1, "raw": b"\xff", "at": datetime(1970, 1, 1, tzinfo=UTC)}
    assert found.to_pylist() == [{"price": Decimal("1.50"), "items": item, "n": 1}] * 2


def test_a_table_s_text_is_typed_by_what_it_holds():
    table = pa.table({"t": ["06/05/2024 07:08"], "j": ['{"a":1}'], "i": pa.array([1], pa.int8())})
    found = to_arrow(table, hints={"t": "%d/%m/%Y %H:%M", "j": "embedded"}).read_all()
    assert found.to_pylist() == [{"t": datetime(2024, 5, 6, 7, 8), "j": {"a": 1}, "i": 1}]
    assert found.schema.field("i").type == pa.int8()


@dataclass
class Payment:
    amount: Decimal


def test_python_records_keep_their_types():
    amount, zone = Decimal("12345678901234567.89"), timezone(timedelta(hours=2))
    record = {"p": amount, "f": 0.1, "raw": [b"\xff"], "at": datetime(2024, 1, 2, tzinfo=zone)}
    convert([record | {"in": Payment(amount)}], "o.parquet")
    assert pq.read_table("o.parquet").to_pylist() == [record | {"in": {"amount": amount}}]
    assert rows([{"raw": b"\xff"}]) == [{"raw": "/w=="}]
    assert to_arrow([record, {"f": 1}], where="@.f == 1").read_all().to_pylist() == [{"f": 1}]


def test_decimals_stay_exact_beside_json(cli):
    amount = Decimal("12345678901234567.89")
    convert([{"p": amount}], "a.parquet")
    found = to_arrow(["a.parquet", b'{"p":1.5}']).read_all()
    assert found["p"].to_pylist() == [amount, Decimal("1.5")]
    assert b"Decimal" in cli("infer", "a.parquet").stdout


def test_a_cursor_gives_the_columns_of_its_description():
    database = sqlite3.connect(":memory:")
    query = "select 1 as id, x'ff' as raw, 'a' as id"
    found = to_arrow(database.execute(query)).read_all()
    assert found.to_pylist() == [{"id": 1, "raw": b"\xff", "id_2": "a"}]
    assert to_arrow(database.execute(f"{query} limit 0")).schema.names == found.schema.names
    assert to_arrow(database.execute("select '2024-01-02' as t")).schema.types == [pa.string()]
    database.close()
    cursor = duckdb.connect().execute("select 1.25::decimal(9, 2) as p, date '2024-01-02' as d")
    assert to_arrow(cursor).schema.types == [pa.decimal128(38, 2), pa.date32()]


@pytest.mark.parametrize("frame_of", [pa.table, polars.DataFrame, pandas.DataFrame.from_arrow])
def test_a_data_frame_keeps_its_types(frame_of):
    times = pa.array([1, 2], pa.timestamp("ns", "UTC"))
    table = pa.table({"a": pa.array([1, 2], pa.int16()), "t": times})
    convert(frame_of(table), "o.parquet", where="@.a > 1")
    assert pq.read_table("o.parquet").equals(table.slice(1))
    convert(frame_of(table), "o.csv", columns=["a"])
    assert rows("o.csv") == rows(frame_of(table), drop=["t"]) == [{"a": 1}, {"a": 2}]


def test_an_arrow_stream_is_not_read_ahead():
    taken, batch = [], pa.record_batch({"a": range(1000)})
    source = pa.RecordBatchReader.from_batches(
        batch.schema, (taken.append(n) or batch for n in range(999))
    )
    assert to_arrow(source, where="@.a < 5").read_next_batch().num_rows and len(taken) < 500


def test_a_folder_column_has_one_type_whichever_folders_are_named(tmp_path):
    for month in ("01", "10"):
        (folder := tmp_path / "s" / "year=2024" / f"month={month}").mkdir(parents=True)
        (folder / "a.jsonl").write_text('{"id":1,"tags":[{"k":1}]}')
    for name in ("s", "s/year=2024/month=10", "s/*/month=1*/*"):
        assert rows(name)[-1] == {"id": 1, "tags": [{"k": 1}], "year": 2024, "month": "10"}


def test_a_folder_of_lone_objects_gets_no_note(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.json").write_text('{"id":1,"tags":[{"k":1}]}')
    assert convert(".", io.BytesIO(), to_format="csv").notes == []


@pytest.mark.parametrize("target", ["csv", "parquet"])
def test_a_large_object_around_the_records_is_refused_at_once(target):
    text = b'{"items":[%b{}]}' % (b'{"a":"%b"},' % (b"x" * 1000) * 9000)
    with pytest.raises(JsonError, match=r'at="\$\.items" reads .* at="\$" the one row'):
        convert(text, f"o.{target}")
    assert convert(text, f"o.{target}", at="$").records == 1
    assert convert(text + b"\n" + text, f"o.{target}").records == 2


def test_to_arrow_warns_of_what_convert_notes(tmp_path):
    (tmp_path / "a.csv").write_text("1,2\n3,4\n")
    with pytest.warns(UserWarning, match="taken for the header") as caught:
        to_arrow("a.csv").read_all()
    assert [str(each.message) for each in caught] == convert("a.csv", "o.parquet").notes


def test_a_huge_mapping_explodes_in_pieces():
    text = json.dumps({"m": {str(n): n for n in range(150_000)}}).encode()
    assert convert(text, "o.jsonl", explode="m").rows == 150_000
    with pytest.raises(ShapeError, match=r"\$\[0\]\.m\.last"):
        rows(text[:-2] + b',"last":"x"}}', explode="m", hints={"m.value": int})


@pytest.mark.parametrize(
    "line",
    [
        b'{"u":{"t":0},"t":0}',
        b'{"t":0,"t":0,"u":{"t":0}}',
        b'{"u":{"t":0}, "t" : 0}',
        b'{"u":{"t":0},"\\u0074":0}',
    ],
)
def test_a_hint_converts_its_own_member_and_no_other_that_looks_the_same(line):
    assert rows(line, hints={"t": "epoch_s"}) == [{"u": {"t": 0}, "t": "1970-01-01T00:00:00Z"}]


def test_many_small_files_give_what_one_file_does(tmp_path):
    texts = ['{"a":1}', '{"a":1.5} {"a":2}', '[{"a":3}]', '{"a":4,} // note', '\ufeff{"a":5}']
    (tmp_path / "in").mkdir()
    for number in range(500):
        (tmp_path / "in" / f"{number}.json").write_text(texts[number % 5], encoding="utf-8")
    expected = [{"a": a} for a in (1, 1.5, 2, 3, 4, 5)] * 100
    assert rows("in") == to_arrow("in").read_all().to_pylist() == expected
    assert len(list(to_arrow("in"))) == 1
    (tmp_path / "in" / "7.json").write_text('{"a":"x"}')
    with pytest.raises(ShapeError, match=r"7\.json: expected .* at \$\[0\]\.a"):
        rows("in", hints={"a": float})


@pytest.mark.parametrize("columns", [None, ["n"]])
def test_a_table_s_rejected_row_is_handed_over_whole(columns):
    rejects, table = [], pa.table({"id": [1, 2], "n": ["1", "x"]})
    steps = {"hints": {"n": int}, "columns": columns}
    to_arrow(table, on_error=lambda error, raw: rejects.append(raw), **steps).read_all()
    assert rejects == [b'{"id":2,"n":"x"}']


def test_a_table_s_scalars_cannot_be_exploded():
    with pytest.raises(JsonError, match=r"no array to explode at \$\.a\.b"):
        to_arrow(pa.table({"a": [[{"b": 1}]]}), explode="a.b")
