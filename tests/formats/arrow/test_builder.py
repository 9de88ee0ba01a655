"""Any table's JSON form builds the same table again, and what a column would change is refused."""

import io
import json
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jsonvalue import JsonError, ShapeError, WriterOptions, convert, to_arrow
from jsonvalue.advice import Option

LITERAL = WriterOptions(non_finite="literal")


def with_null(type_, *values):
    return pa.array([values[0], None, *values[1:]], type_)


def from_pandas(values):
    return pa.array(pd.Series(values))


def dictionary(values, index=None, ordered=False):
    indices = pa.array([1, None, 0, 1], index or pa.int32())
    return pa.DictionaryArray.from_arrays(indices, values, ordered=ordered)


NOT_NULL = pa.struct([pa.field("n", pa.int16(), False, {"unit": "kg"}), ("s", pa.large_string())])
ARRAYS = {
    str(array.type)[:60]: array
    for array in [
        pa.nulls(2),
        with_null(pa.bool_(), True, False),
        with_null(pa.int8(), -128, 127),
        with_null(pa.int32(), -(2**31), 2**31 - 1),
        with_null(pa.int64(), -(2**63), 2**63 - 1),
        with_null(pa.uint16(), 0, 65535),
        with_null(pa.uint64(), 2**64 - 1),
        with_null(pa.float32(), 0.1, 1e-45, 3.4028235e38, 123456792.0, 2**-96, float("inf")),
        with_null(pa.float32(), 0.1, 65504).cast(pa.float16()),
        with_null(pa.float64(), 0.1, 5e-324, 1e300, -0.0, float("-inf")),
        with_null(pa.decimal32(5, 2), Decimal("-999.99")),
        with_null(pa.decimal128(10, 2), Decimal("12345678.90"), Decimal(0)),
        with_null(pa.decimal128(38, 18), Decimal("12345678901234567890.123456789012345678"), 0),
        with_null(pa.decimal128(5, -2), Decimal("1.2E+3")),
        with_null(pa.decimal256(76, 0), Decimal(10**76 - 1)),
        with_null(pa.string(), "2024-01-01", "é\0\n"),
        with_null(pa.large_string(), "1"),
        with_null(pa.string_view(), "long enough to stand apart", ""),
        with_null(pa.binary(), b"\xff\0", b""),
        with_null(pa.large_binary(), b"abcd"),
        with_null(pa.binary_view(), b"long enough to stand apart"),
        with_null(pa.binary(3), b"\xff\0a"),
        with_null(pa.date32(), -719162, 2932896, -719163, -800_000, 2932897),
        with_null(pa.date64(), -86_400_000),
        with_null(pa.time32("s"), 86399),
        with_null(pa.time32("ms"), 1),
        with_null(pa.time64("ns"), 86_399_999_999_999, 10),
        with_null(pa.timestamp("s"), -1),
        with_null(pa.timestamp("ms", "+05:30"), 1, 1608822900000000),
        with_null(pa.timestamp("us", "UTC"), -1, 253402300799999999),
        # The hour that daylight saving repeats, and an old offset that has seconds.
        with_null(pa.timestamp("us", "Europe/Oslo"), 1635640200 * 10**6, 1635643800 * 10**6),
        with_null(pa.timestamp("s", "America/New_York"), -3_000_000_000),
        with_null(pa.timestamp("ns", "UTC"), -1, 2**63 - 1, 100),
        with_null(pa.duration("s"), -90_061, 0),
        with_null(pa.duration("ns"), -90_000_000_000_001, 1),
        with_null(pa.month_day_nano_interval(), (1, -2, -500)),
        with_null(pa.uuid(), UUID(int=2**127 + 5).bytes),
        with_null(pa.json_(), '{"a":[0.12345678901234567890,"x"]}', "1.5"),
        with_null(pa.json_(pa.large_string()), "[]"),
        with_null(pa.bool8(), 1, 0),
        with_null(pa.fixed_shape_tensor(pa.int8(), [2, 1]), [1, 2]),
        from_pandas(pd.PeriodIndex(["2024Q1", None, "1900Q4"], freq="Q")),
        from_pandas(pd.interval_range(0, 2)),
        with_null(NOT_NULL, {"n": 1, "s": "a"}, {"n": 2, "s": None}),
        with_null(pa.struct([]), {}),
        with_null(pa.list_(NOT_NULL), [{"n": 1, "s": "a"}, None], []),
        with_null(pa.large_list(pa.binary(1)), [b"a", None], []),
        with_null(pa.list_(pa.float32(), 2), [0.1, None], [1, 2]),
        with_null(pa.list_view(pa.large_string()), ["a", None], [], ["b"]),
        with_null(pa.large_list_view(pa.int8()), [1], [2, 3]),
        with_null(pa.map_(pa.string(), pa.int8()), {"a": 1}, [("a", 1), ("a", 2)], {}, {"b": None}),
        with_null(pa.map_(pa.large_string(), NOT_NULL, True), {"a": {"n": 1}}),
        with_null(pa.map_(pa.int32(), pa.bool_()), {-1: True}),
        with_null(pa.map_(pa.int64(), pa.null()), {7: None}),
        with_null(pa.map_(pa.bool_(), pa.date32()), {True: 1}),
        with_null(pa.map_(pa.float64(), pa.int8()), {1e-7: 1}),
        with_null(pa.map_(pa.date32(), pa.int8()), {1: 1}),
        with_null(pa.map_(pa.list_(pa.int8()), pa.int8()), [([1], 2)], []),
        dictionary(pa.array(["a", "b"]), pa.int8(), ordered=True),
        dictionary(pa.array(["a", "b"], pa.string_view()), pa.uint32()),
        dictionary(pa.array([Decimal("1.5"), Decimal("2.5")])),
        dictionary(pa.array([[1], [2, 3]])),
        pa.ListArray.from_arrays([0, 3, 4], dictionary(pa.array(["a", "b"]))),
        pa.RunEndEncodedArray.from_arrays([2, 3], ["a", None]),
        pa.UnionArray.from_sparse(
            pa.array([0, 1, 1], pa.int8()), [pa.array([1, 2, 3]), pa.array(["a", "b", None])]
        ),
        pa.UnionArray.from_dense(
            pa.array([1, 0], pa.int8()),
            pa.array([0, 0], pa.int32()),
            [pa.array([1]), pa.array([{"a": 1}])],
        ),
    ]
}


def json_form(source):
    out = io.BytesIO()
    convert(source, out, to_format="jsonl", writer=LITERAL)
    return out.getvalue()


def built(text, schema, **options):
    table = to_arrow(text, sample=schema, from_format="jsonl", **options).read_all()
    table.validate(full=True)
    return table


@pytest.mark.parametrize("name", ARRAYS)
def test_each_type_is_built_from_its_json_form(name):
    array = ARRAYS[name]
    nested = pa.StructArray.from_arrays([array], ["inner"])
    table = pa.table({"x": array, "nested": nested}, metadata={"owner": "sales"})
    again = built(json_form(table), table.schema)
    assert again.schema.equals(table.schema, check_metadata=True)
    assert again.equals(table) or again.to_pylist() == table.to_pylist()


@pytest.mark.parametrize("name", ARRAYS)
def test_each_type_is_carried_past_a_filter(name):
    array = ARRAYS[name]
    table = pa.table({"x": array, "n": range(len(array))})
    found = to_arrow(table, where="@.n != 0").read_all()
    assert found.equals(table.slice(1)) or found.to_pylist() == table.slice(1).to_pylist()
    assert found.schema == table.schema


def test_every_type_comes_back_from_workers(tmp_path):
    table = pa.table({f"c{number}": array[:2] for number, array in enumerate(ARRAYS.values())})
    table = table.append_column("pad", pa.array(["x" * 1_200_000] * 2))
    paths = [tmp_path / "a.jsonl", tmp_path / "b.jsonl"]
    for path in paths:
        path.write_bytes(json_form(table))
    found = to_arrow(paths, sample=table.schema, jobs=2).read_all()
    assert (found.schema, found.num_rows) == (table.schema, 4)
    assert json_form(found.slice(2)) == json_form(table)


def test_every_real_file_is_built_from_its_json_form(corpus):
    paths = sorted((corpus / "parquet").glob("*.parquet"))
    assert paths
    for path in paths:
        table, text = pq.read_table(path), json_form(path)
        again = built(text, table.schema)
        assert again.schema == table.schema
        assert (again.schema.metadata or {}) == (table.schema.metadata or {})
        # NaN equals nothing.
        assert again.equals(table) or "nans" in path.name
        assert json_form(again) == text, path.name


@pytest.mark.parametrize(
    ("type_", "text", "hint"),
    [
        (pa.int32(), "2147483648", "int"),
        (pa.uint8(), "-1", "int"),
        (pa.int64(), "1.5", "float"),
        (pa.int64(), "9223372036854775808", "Decimal"),
        (pa.int64(), '"12"', "int"),
        (pa.int64(), '"n/a"', "json"),
        (pa.int64(), "true", "json"),
        (pa.bool_(), "1", "json"),
        (pa.float32(), "0.123456789", "float"),
        (pa.float32(), "16777217", "float"),
        (pa.float32(), "1e39", "float"),
        (pa.float32(), "1e-50", "float"),
        (pa.float16(), "0.1", "float"),
        (pa.float64(), "9007199254740993", "Decimal"),
        (pa.decimal128(10, 2), "0.125", "Decimal"),
        (pa.decimal128(10, 2), "100000000", "Decimal"),
        (pa.decimal128(38, 2), "0.125", "float"),
        (pa.decimal128(38, 2), "1.0000000000000000000000001", "json"),
        (pa.string(), "7", "str"),
        (pa.string(), "[7]", "json"),
        (pa.binary(), '"not base64!"', "str"),
        (pa.binary(2), '"YQ=="', "str"),
        (pa.uuid(), '"1234"', "str"),
        (pa.date32(), '"2023-02-29"', "str"),
        (pa.time32("s"), '"10:00:00.5"', "time"),
        (pa.time64("us"), '"10:00:00Z"', "str"),
        (pa.timestamp("ms"), '"2024-01-01T00:00:00.0001"', "str"),
        (pa.timestamp("us"), '"2024-01-01T00:00:00Z"', "str"),
        (pa.timestamp("us", "UTC"), '"2024-01-01T00:00:00+01:00"', "datetime"),
        (pa.timestamp("ns", "UTC"), '"2300-01-01T00:00:00Z"', "str"),
        (pa.timestamp("ns", "UTC"), '"2024-01-01T00:00:00.0000000001Z"', "str"),
        (pa.duration("s"), '"PT0.5S"', "str"),
        (pa.list_(pa.int8(), 2), "[1]", "json"),
        (pa.map_(pa.string(), pa.int8()), "[]", "json"),
        (pa.map_(pa.int8(), pa.int8()), '{"a":1}', "json"),
        (pa.map_(pa.int8(), pa.int8()), '{"300":1}', "json"),
        (pa.struct({"a": pa.int8()}), '"a"', "json"),
    ],
    ids=str,
)
def test_a_value_that_its_column_would_change_is_refused_with_a_hint_that_works(type_, text, hint):
    schema = pa.schema({"n": pa.int8(), "s": pa.list_(pa.struct({"x": type_}))})
    bad = f'{{"n":2,"s":[{{}},{{"x":{text}}}]}}'.encode()
    lines, rejects = b'{"n":1}\n%b\n{"n":3}\n' % bad, []
    kept = built(lines, schema, on_error=lambda *reject: rejects.append(reject))
    [(error, raw)] = rejects
    assert (kept["n"].to_pylist(), raw, type(error)) == ([1, 3], bad, ShapeError)
    assert error.path.startswith("$[1].s[1].x")
    assert Option("hints", {"$.s[*].x": hint}) in error.hint.parts
    out = io.BytesIO()
    convert(lines, out, to_format="arrow", sample=schema, hints={"$.s[*].x": hint})
    assert pa.ipc.open_file(out).read_all()["n"].to_pylist() == [1, 2, 3]


def test_the_whole_message():
    with pytest.raises(ShapeError) as caught:
        built(b'{"qty":0.5}', pa.schema({"qty": pa.int32()}))
    assert str(caught.value) == (
        "expected an integer that fits 32 bits, found the number 0.5 at $[0].qty; "
        'the column $.qty is int32, which hints={"$.qty": "float"} changes'
    )


@pytest.mark.parametrize("text", [b"{}", b'{"n":null}'])
def test_a_column_that_holds_no_null_needs_a_value(text):
    schema = pa.schema([pa.field("n", pa.int64(), nullable=False)])
    with pytest.raises(ShapeError, match='"optional"') as caught:
        built(text, schema)
    assert caught.value.path == "$[0].n"
    assert built(text, schema, hints={"n": "optional"}).to_pylist() == [{"n": None}]


def test_rows_stay_in_order_whichever_code_builds_them():
    # The accelerator leaves a repeated key to Python.
    lines = [b'{"n":0,"n":%d}' % n if n % 3 else b'{"n":%d}' % n for n in range(50)]
    assert built(b"\n".join(lines), pa.schema({"n": pa.int8()}))["n"].to_pylist() == [*range(50)]


def test_narrow_dictionary_indexes_refuse_too_many_values(tmp_path):
    schema, rejects = pa.schema({"c": pa.dictionary(pa.int8(), pa.string())}), []
    records = [{"c": f"kind {n}"} for n in (*range(130), 0)]
    out = tmp_path / "out.parquet"
    convert(records, out, sample=schema, on_error=lambda error, raw: rejects.append(str(error)))
    assert pq.read_table(out).to_pylist() == records[:127] + records[:1]
    assert ["at most 127" in each and '"str"' in each for each in rejects] == [True] * 3


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("name", ["out.arrow", "out.arrows", "out.parquet"])
def test_dictionaries_may_differ_between_batches(tmp_path, name, ordered):
    parts = [dictionary(pa.array(names), ordered=ordered) for names in (["a", "b"], ["c", "a"])]
    big = pa.array(["x" * 600_000] * 8)
    table = pa.table({"c": pa.chunked_array(parts), "pad": big})
    convert(table, tmp_path / name)
    assert to_arrow(tmp_path / name).read_all().to_pylist() == table.to_pylist()


@pytest.mark.parametrize("name", ["out.arrow", "out.parquet"])
def test_tables_whose_categories_are_too_many_together(tmp_path, name):
    frames = [pd.DataFrame({"c": pd.Categorical(f"{k}{n}" for n in range(100))}) for k in "ab"]
    with pytest.raises(JsonError, match=r'hints=\{"\$.c": "str"\}'):
        convert(frames, tmp_path / name)
    convert(frames, tmp_path / name, hints={"$.c": "str"})
    assert to_arrow(tmp_path / name).read_all()["c"].to_pylist() == [*frames[0].c, *frames[1].c]


def test_a_type_that_parquet_lacks_is_an_error_that_names_arrow(tmp_path):
    table = pa.table({"x": with_null(pa.month_day_nano_interval(), (1, 2, 3))})
    with pytest.raises(JsonError, match='to_format="arrow"'):
        convert(table, tmp_path / "out.parquet")


def test_hints_for_epochs_keep_every_digit():
    records = [{"us": 1714979289123456, "ns": 1714979289123456789}]
    table = to_arrow(records, hints={"us": "epoch_us", "ns": "epoch_ns"}).read_all()
    assert table.schema.types == [pa.timestamp("us", "UTC"), pa.timestamp("ns", "UTC")]
    assert table["us"][0].as_py() == datetime(2024, 5, 6, 7, 8, 9, 123456, UTC)
    assert table["ns"][0].value == records[0]["ns"]


def test_long_strings_before_many_numbers_in_a_json_column(cli, tmp_path, monkeypatch):
    """orjson would write past its buffer for some of these lengths."""
    monkeypatch.setenv("PYTHONMALLOC", "debug")
    values = [["x" * 1000] * size + [0.1234567890123456] * 1000 for size in range(1, 300, 7)]
    column = pa.array(map(json.dumps, values), pa.json_())
    pq.write_table(pa.table({"v": column}), tmp_path / "in.parquet")
    done = cli("convert", tmp_path / "in.parquet", "--to", "jsonl")
    assert [json.loads(line)["v"] for line in done.stdout.splitlines()] == values
    sample = ("--sample", tmp_path / "in.parquet")
    cli("convert", "--from", "jsonl", "-o", tmp_path / "out.parquet", *sample, stdin=done.stdout)
    assert list(map(json.loads, pq.read_table(tmp_path / "out.parquet")["v"].to_pylist())) == values
