"""Parquet and Arrow files from other writers, damaged ones, and ours from earlier releases."""

import bz2
import gzip
import io
import json
import lzma
import random
from ast import literal_eval
from base64 import b64encode
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jsonvalue import JsonError, WriteError, WriterOptions, convert

FROZEN = Path(__file__).parent.parent / "frozen"


def text_of(source, **options):
    out = io.BytesIO()
    convert(source, out, to_format="jsonl", **options)
    return out.getvalue().decode()


def records_of(source, **options):
    return [json.loads(line) for line in text_of(source, **options).splitlines()]


def ipc(table, new=pa.ipc.new_file):
    out = io.BytesIO()
    with new(out, table.schema) as writer:
        writer.write_table(table, 5000)
    return out.getvalue()


def parquet(table, **options):
    out = io.BytesIO()
    pq.write_table(table, out, **options)
    return out.getvalue()


@pytest.mark.parametrize("name", ["v1-rows.parquet", "v1-rows.arrow", "v1-values.parquet"])
def test_files_of_the_first_version_stay_readable(name):
    assert text_of(FROZEN / name) == (FROZEN / name).with_suffix(".jsonl").read_text()


@pytest.mark.parametrize("to_format", ["parquet", "arrow"])
@pytest.mark.parametrize("nothing", ["[]", "null"])
def test_a_long_run_of_empty_lists_whose_items_hold_json(to_format, nothing):
    text = '{"lines":[{"code":7},{"code":"7"}]}\n' + f'{{"lines":{nothing}}}\n' * 5000
    out = io.BytesIO()
    convert(text.encode(), out, to_format=to_format)
    assert text_of(out.getvalue(), from_format=to_format) == text


def test_a_later_version_is_refused_and_changed_columns_are_rows():
    def marked(mark):
        return parquet(pa.table({"n": [1]}, metadata={"jsonvalue": mark}))

    with pytest.raises(JsonError, match="a later release"):
        text_of(marked('{"version": 2}'), from_format="parquet")
    with pytest.raises(JsonError, match="metadata is damaged"):
        text_of(marked("[]"), from_format="parquet")
    assert text_of(marked('{"version":1,"wrapped":true}'), from_format="parquet") == '{"n":1}\n'


@pytest.mark.parametrize(
    ("sql", "text"),
    [
        ("12345678901234567890.120::decimal(30,3)", "12345678901234567890.120"),
        ("12::decimal(4,0)", "12"),
        ("18446744073709551615::ubigint", "18446744073709551615"),
        ("0.1::float", "0.1"),
        (r"'\x00\xFF'::blob", '"AP8="'),
        ("'0b7e5a52-6f0c-4d7e-9a51-3c1f0e2d4b68'::uuid", '"0b7e5a52-6f0c-4d7e-9a51-3c1f0e2d4b68"'),
        ("""'{"a": [0.12345678901234567890]}'::json""", '{"a":[0.12345678901234567890]}'),
        ("date '1969-12-31'", '"1969-12-31"'),
        ("time '09:30:00.25'", '"09:30:00.250"'),
        ("timestamptz '2021-03-04 09:00:00+05:30'", '"2021-03-04T03:30:00Z"'),
        ("'1969-12-31 23:59:59.123456789'::timestamp_ns", '"1969-12-31T23:59:59.123456789"'),
        ("{'a': [1], 'b': interval '1 month 2 days 3.5 seconds'}", '{"a":[1],"b":"P1M2DT3.5S"}'),
        ("'b'::enum('a', 'b')", '"b"'),
        ("map {1: 'a', 2: null}", '{"1":"a","2":null}'),
        ("map {date '2021-03-04': [true]}", '{"2021-03-04":[true]}'),
        ("map {[1]: 2}", '[{"key":[1],"value":2}]'),
        ("[{'a': 1}, null, {'a': null}]", '[{"a":1},null,{"a":null}]'),
    ],
)
def test_duckdb_types(tmp_path, sql, text):
    path = tmp_path / "in.parquet"
    duckdb.connect().sql(f"copy (from (values ({sql}), (null)) t(x)) to '{path}'")
    assert text_of(path) == f'{{"x":{text}}}\n{{"x":null}}\n'


@pytest.mark.parametrize("write", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_polars_files(tmp_path, write):
    frame = pl.DataFrame(
        {
            "kind": pl.Series(["a", None], dtype=pl.Categorical),
            "at": pl.Series([datetime(2021, 7, 4, 9), None]).dt.replace_time_zone("Europe/Oslo"),
            "span": pl.Series([-90_000_000_000_001, 0], dtype=pl.Duration("ns")),
            "pair": pl.Series([None, [1, 2]], dtype=pl.Array(pl.Int8, 2)),
            "deep": [[{"s": "é", "b": b"x"}], []],
        }
    )
    path = tmp_path / ("in.parquet" if write == "write_parquet" else "in.arrow")
    getattr(frame, write)(path)
    assert records_of(path) == [
        {
            "kind": "a",
            "at": "2021-07-04T09:00:00+02:00",
            "span": "-P1DT3600.000000001S",
            "pair": None,
            "deep": [{"s": "é", "b": "eA=="}],
        },
        {"kind": None, "at": None, "span": "PT0S", "pair": [1, 2], "deep": []},
    ]


@pytest.mark.parametrize("name", ["in.parquet", "in.feather"])
def test_pandas_files(tmp_path, name):
    moments = pd.to_datetime(["2021-03-04T09:00:00.000000001+05:30"])
    columns = {"at": moments, "kind": pd.Categorical(["a"]), "fee": [Decimal("2.50")]}
    frame = pd.DataFrame(columns, index=pd.Index(["r1"], name="ref"))
    (frame.to_parquet if name == "in.parquet" else frame.to_feather)(tmp_path / name)
    assert text_of(tmp_path / name) == (
        '{"at":"2021-03-04T09:00:00.000000001+05:30","kind":"a","fee":2.50,"ref":"r1"}\n'
    )


def cycle(values, type_=None):
    return pa.array(values * 1500, type_)


ARRAYS = {
    "map": (
        cycle([[("a", 1)], None, [("a", 1), ("a", 2)]], pa.map_(pa.string(), pa.int8())),
        [{"a": 1}, None, [{"key": "a", "value": 1}, {"key": "a", "value": 2}]],
    ),
    "struct": (cycle([{"a": [1]}, None, {"a": None}]), [{"a": [1]}, None, {"a": None}]),
    "empty struct": (cycle([{}, None, {}], pa.struct([])), [{}, None, {}]),
    "list view": (cycle([[1], None, [2, 3]], pa.list_view(pa.int8())), [[1], None, [2, 3]]),
    "half": (cycle([0.5, None, 2.0], pa.float32()).cast(pa.float16()), [0.5, None, 2.0]),
    "date64": (cycle([0, None, 86_400_000], pa.date64()), ["1970-01-01", None, "1970-01-02"]),
    "interval": (
        cycle([(1, -2, -500), None, None], pa.month_day_nano_interval()),
        ["P1M-2DT-0.0000005S", None, None],
    ),
    "sparse union": (
        pa.UnionArray.from_sparse(
            cycle([0, 1, 1], pa.int8()), [cycle([1, 2, 3]), cycle(["a", "b", None])]
        ),
        [1, "b", None],
    ),
    "dense union": (
        pa.UnionArray.from_dense(
            cycle([0, 1, 1], pa.int8()),
            pa.array([n for row in range(1500) for n in (row, 2 * row, 2 * row + 1)], pa.int32()),
            [cycle([1]), cycle(["a", "b"])],
        ),
        [1, "a", "b"],
    ),
    "runs": (
        pa.RunEndEncodedArray.from_arrays(pa.array([4500], pa.int32()), pa.array(["a"])),
        ["a"] * 3,
    ),
}


@pytest.mark.parametrize("name", ARRAYS)
@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_types_in_batches_that_are_read_in_slices(name, new):
    array, values = ARRAYS[name]
    found = records_of(ipc(pa.table({"x": array}), new), from_format="arrow")
    assert found == [{"x": value} for value in values * 1500]


@pytest.mark.parametrize(
    ("moment", "unit", "text"),
    [
        (datetime(9999, 12, 31), "us", "9999-12-31T00:00:00"),
        (datetime(1600, 1, 1), "us", "1600-01-01T00:00:00"),
        (1, "ns", "1970-01-01T00:00:00.000000001"),
        (-1, "ns", "1969-12-31T23:59:59.999999999"),
    ],
)
@pytest.mark.parametrize(
    ("type_of", "holding"),
    [
        (lambda type_: type_, lambda value: value),
        (lambda type_: pa.list_(pa.struct({"t": type_})), lambda value: [{"t": value}]),
        (lambda type_: pa.map_(pa.string(), type_), lambda value: {"k": value}),
    ],
)
def test_old_spark_timestamps_keep_their_year_and_digits(moment, unit, text, type_of, holding):
    column = pa.array([None, holding(moment)], type_of(pa.timestamp(unit)))
    data = parquet(pa.table({"n": [1, 2], "x": column}), use_deprecated_int96_timestamps=True)
    assert [row["x"] for row in records_of(data, from_format="parquet")] == [None, holding(text)]
    notes = convert(data, io.BytesIO(), from_format="parquet").notes
    assert ["to the microsecond" in note for note in notes] == [True] * (unit == "us")


VIEWS = {
    "text": (pa.array(["a", None, "long enough to stand apart"], pa.string_view()), str),
    "bytes": (pa.array([b"a", None, b"c"], pa.binary_view()), lambda v: b64encode(v).decode()),
    "struct": (pa.array([{"s": "a"}, None, {}], pa.struct({"s": pa.string_view()})), dict),
    "list": (pa.array([["a"], None, []], pa.list_(pa.string_view())), list),
}


@pytest.mark.parametrize("name", VIEWS)
@pytest.mark.parametrize("encoding", ["dictionary", "runs"])
def test_encoded_views(name, encoding):
    values, as_json = VIEWS[name]
    if encoding == "runs":
        array = pa.RunEndEncodedArray.from_arrays([1, 2500, 6000], values)
    else:
        array = pa.DictionaryArray.from_arrays(cycle([2, None, 1, 0]), values)
    expected = [{"x": None if value is None else as_json(value)} for value in array.to_pylist()]
    assert records_of(ipc(pa.table({"x": array})), from_format="arrow") == expected


def test_an_extension_type_that_is_not_decoded_gets_a_note():
    tensors = pa.array([[1, 2]], pa.list_(pa.int8(), 2))
    tensors = pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(pa.int8(), [2, 1]), tensors)
    unknown = pa.field("u", pa.int8(), metadata={"ARROW:extension:name": "acme.unit"})
    table = pa.table([tensors, [3]], schema=pa.schema([("t", tensors.type), unknown]))
    out = io.BytesIO()
    tensor, unit = convert(ipc(table), out, from_format="arrow", to_format="jsonl").notes
    assert out.getvalue() == b'{"t":[1,2],"u":3}\n'
    assert '"t" is of the extension type "arrow.fixed_shape_tensor"' in tensor
    assert '"u" is of the extension type "acme.unit"' in unit


@pytest.mark.parametrize("value", ["{'a': [1, 2]}", "'text'"])
def test_a_variant_is_an_error_whose_advice_works(tmp_path, value):
    path, query = tmp_path / "in.parquet", f"select 1 as n, {value}::variant"
    duckdb.sql(f"""copy ({query} as "my v") to '{path}'""")
    with pytest.raises(JsonError, match=r'"my v" is of the type VARIANT.*cast it to JSON'):
        text_of(path)
    duckdb.sql(f"copy ({query}::json as v) to '{path}'")
    assert records_of(path) == [{"n": 1, "v": literal_eval(value)}]


def test_a_footer_that_counts_no_rows_gives_way_to_its_row_groups():
    data = parquet(pa.table({"n": range(6)}), row_group_size=2)

    def counting(rows):
        # In Thrift, the count is a field of type i64 that a list of three structs follows.
        assert data.count(b"\x16\x0c\x19\x3c") == 1
        return data.replace(b"\x16\x0c\x19\x3c", b"\x16%c\x19\x3c" % (2 * rows))

    assert records_of(counting(0), from_format="parquet") == [{"n": n} for n in range(6)]
    with pytest.raises(JsonError, match="it has 6 of its 8 rows"):
        text_of(counting(8), from_format="parquet")


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_a_compressed_file_of_padded_members(module):
    data = parquet(pa.table({"n": [1]}))
    packed = module.compress(data[:50]) + bytes(8) + module.compress(data[50:])
    assert text_of(packed, from_format="parquet") == '{"n":1}\n'
    with pytest.raises(JsonError, match="ends too early"):
        text_of(packed[:-9], from_format="parquet")


def test_nan_follows_the_writer():
    data = parquet(pa.table({"x": [1.5, float("nan")]}))
    with pytest.raises(WriteError, match="non_finite") as caught:
        text_of(data, from_format="parquet")
    assert caught.value.path == "$[1].x"
    found = text_of(data, from_format="parquet", writer=WriterOptions(non_finite="null"))
    assert found == '{"x":1.5}\n{"x":null}\n'


@pytest.mark.parametrize(("write", "name"), [(parquet, "parquet"), (ipc, "arrow")])
def test_repeated_column_names_all_survive(write, name):
    data, out = write(pa.table([[1], ["b"], [3]], names=["a", "a", "a_2"])), io.BytesIO()
    result = convert(data, out, from_format=name, to_format="jsonl")
    assert out.getvalue() == b'{"a":1,"a_3":"b","a_2":3}\n'
    assert result.notes == ['the repeated name "a" became "a_3"']


@pytest.mark.parametrize(
    ("array", "reason", "raw"),
    [
        (pa.array([0, 2**31 - 1], pa.date32()), "is infinite", b'{"x":2147483647}'),
        (pa.array(["1", "{"], pa.json_()), "JSON column", b'{"x":"{"}'),
    ],
)
def test_a_value_with_no_json_form_is_an_error_or_a_reject(array, reason, raw):
    data, rejects = parquet(pa.table({"x": array})), []
    with pytest.raises(JsonError, match=reason) as caught:
        text_of(data, from_format="parquet")
    assert caught.value.path == "$[1].x"
    kept = records_of(data, from_format="parquet", on_error=lambda error, raw: rejects.append(raw))
    assert (len(kept), rejects) == (1, [raw])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "expected Parquet, found an empty file"),
        (b'[{"a":1}]', "expected Parquet, found JSON"),
        (b"a,b\n1,2\n", "does not start as Parquet does"),
        (b"\x1f\x8b\x08\x00", "gzip data ends too early"),
    ],
)
def test_other_input_is_named(data, message):
    with pytest.raises(JsonError, match=message):
        text_of(data, from_format="parquet")


@pytest.mark.parametrize("name", ["v1-rows.parquet", "v1-rows.arrow"])
def test_damage_is_a_json_error_and_never_another_exception(name):
    data, form, rng = (FROZEN / name).read_bytes(), name.partition(".")[2], random.Random(1)
    for size in (9, len(data) // 2, len(data) - 1):
        with pytest.raises(JsonError, match="damaged or cut short"):
            text_of(data[:size], from_format=form)
    refused = 0
    for _ in range(200):
        damaged = bytearray(data)
        damaged[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        try:
            text_of(damaged, from_format=form)
        except JsonError:
            refused += 1
    assert refused > 20


def test_a_stream_that_is_cut_or_followed_by_another_is_an_error():
    data = ipc(pa.table({"x": list(range(100))}), pa.ipc.new_stream)
    for damaged in (data[:-100], data + data):
        with pytest.raises(JsonError, match="damaged or cut short"):
            text_of(damaged, from_format="arrow")


def test_one_large_row_group_is_not_held_whole(tmp_path):
    rng = random.Random(1)
    table = pa.table({"x": [rng.randbytes(5000).hex() for _ in range(4000)]})
    pq.write_table(table, tmp_path / "in.parquet", write_batch_size=50)
    del table
    before, held = pa.total_allocated_bytes(), []

    class Watcher:
        def write(self, data):
            held.append(pa.total_allocated_bytes() - before)

    assert convert(tmp_path / "in.parquet", Watcher(), to_format="jsonl").records == 4000
    assert max(held) < 12_000_000
