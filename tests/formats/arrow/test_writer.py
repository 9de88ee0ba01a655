"""What is written as Parquet and Arrow, seen through DuckDB, and how it converts back."""

import io
import json
import subprocess
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jsonvalue import (
    JsonError,
    Provider,
    ReaderOptions,
    ShapeError,
    WriteError,
    WriterOptions,
    convert,
)


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def back(table, **options):
    out = io.BytesIO()
    convert(table, out, to_format="jsonl", **options)
    return out.getvalue().decode()


@pytest.fixture
def parquet(tmp_path):
    def write(text, **options):
        (tmp_path / "in.jsonl").write_bytes(text if type(text) is bytes else text.encode())
        convert(tmp_path / "in.jsonl", tmp_path / "out.parquet", **options)
        return tmp_path / "out.parquet"

    return write


def query(path, columns="*"):
    return duckdb.connect().sql(f"select {columns} from read_parquet('{path}')")


def types(path):
    found = query(path)
    return dict(zip(found.columns, map(str, found.types), strict=True))


def test_columns_are_real_structs_lists_maps_dates_and_timestamps(parquet):
    text = (
        '{"id":1,"who":{"name":"Ada","vip":true},"items":[{"price":2.5}],"stock":{"17":3,"42":0},'
        '"day":"2024-02-29","at":"2024-03-01T09:30:00Z","local":"2024-03-01T10:30:00.250"}\n'
    )
    path = parquet(text)
    assert types(path) == {
        "id": "BIGINT",
        "who": 'STRUCT("name" VARCHAR, vip BOOLEAN)',
        "items": "STRUCT(price DOUBLE)[]",
        "stock": "MAP(VARCHAR, BIGINT)",
        "day": "DATE",
        "at": "TIMESTAMP WITH TIME ZONE",
        "local": "TIMESTAMP",
    }
    assert query(path).fetchall() == [
        (
            1,
            {"name": "Ada", "vip": True},
            [{"price": 2.5}],
            {"17": 3, "42": 0},
            date(2024, 2, 29),
            datetime(2024, 3, 1, 9, 30, tzinfo=UTC),
            datetime(2024, 3, 1, 10, 30, 0, 250_000),
        )
    ]
    assert back(path) == text


@pytest.mark.parametrize("count", [30_000, 250_000])
def test_a_late_fraction_and_a_late_field_are_kept(parquet, count):
    path = parquet('{"qty":3}\n' * count + '{"qty":0.4,"refund":5}\n')
    assert types(path) == {"qty": "DOUBLE", "refund": "BIGINT"}
    found = query(path, "count(*), min(qty), count(refund), max(refund)").fetchall()
    assert found == [(count + 1, 0.4, 1, 5)]


@pytest.mark.parametrize(
    ("values", "column"),
    [
        (["7", '"7"'], "JSON"),
        (["{}"], "JSON"),
        (["1", "true"], "JSON"),
        (['[1,"a"]', "[]"], "JSON"),
        (["[1]", '{"a":1}', "null"], "JSON"),
        (["18446744073709551617", "1"], "JSON"),
        (["9007199254740993", "0.5"], "JSON"),
        (["1E+400", "0.5"], "JSON"),
        (["[{}]"], "JSON"),
        (['{"a\\u0000b":1}'], "JSON"),
        (["9223372036854775807", "-9223372036854775808"], "BIGINT"),
        (['"2021-03-04T09:00:00+05:30"', '"2021-03-04T09:00:00Z"'], "VARCHAR"),
        (['"2021-03-04T09:00:00"', '"2021-03-04T09:00:00Z"'], "VARCHAR"),
        (['"2021-03-04T09:00:00.123456789Z"'], "VARCHAR"),
        (['"2021-03-04"', '"0000-00-00"'], "VARCHAR"),
        (['"09:00"'], "VARCHAR"),
        (['"0001-01-01"', '"9999-12-31"'], "DATE"),
        (['"2021-03-04T09:00:00.000Z"', '"2021-03-04T09:00:00.120Z"'], "TIMESTAMP WITH TIME ZONE"),
        (["null", '"2021-03-04 09:00:00+00:00"'], "TIMESTAMP WITH TIME ZONE"),
        (['["0001-01-01 00:00:00.000001"]'], "TIMESTAMP[]"),
        (["[1.5,2.5]", "[3.5,4.5]"], "DOUBLE[]"),
        (["[[1],[]]", "null", "[null,[null]]"], "BIGINT[][]"),
        (['{"1":{"a":1},"2":null}', "null", "{}"], "MAP(VARCHAR, STRUCT(a BIGINT))"),
        (['{"a":1,"b":7}', "null", '{"a":2,"b":"7"}'], "STRUCT(a BIGINT, b JSON)"),
    ],
)
@pytest.mark.parametrize("name", ["out.arrow", "out.arrows", "out.parquet.gz"])
def test_each_column_converts_back_to_the_same_text(parquet, tmp_path, values, column, name):
    text = "".join(f'{{"x":{value}}}\n' for value in values)
    assert types(parquet(text)) == {"x": column}
    convert(tmp_path / "in.jsonl", tmp_path / name)
    assert back(tmp_path / name) == text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "1\n2\n",
        "{}\n{}\n",
        "null\n",
        '[1]\n"a"\n{"a":1}\n',
        '{"a":1}\nnull\n',
        '{"value":1}\n',
        '{"m":{"1":[null,null]}}\n',
        '{"a":null,"b":[],"c":[null]}\n',
        '{"":1,"Tag":2,"tag":3,"a.b":4,"a":{"b":5},"2020":6}\n',
        '{"id":1,"kids":[{"id":2,"kids":[{"id":3,"kids":[]}]}]}\n',
        '{"a":' * 400 + "1" + "}" * 400 + "\n",
        "".join(f'{{"k{n}":[' for n in range(200)) + "1" + "]}" * 200 + "\n",
        "[" * 400 + "]" * 400 + "\n1\n",
    ],
    ids=lambda text: text[:30],
)
def test_any_records_convert_back(parquet, tmp_path, text):
    path = parquet(text, from_format="jsonl")
    assert len(query(path).fetchall()) == text.count("\n")
    assert back(path) == text
    convert(path, tmp_path / "again.arrow")
    assert back(tmp_path / "again.arrow") == text


def test_recursion_is_a_json_column(parquet):
    path = parquet('{"id":1,"kids":[{"id":2,"kids":[{"id":3,"kids":[]}]}]}')
    assert types(path) == {"id": "BIGINT", "kids": "JSON"}


def test_the_cases_of_a_tagged_union_share_one_struct(parquet):
    events = [{"kind": "move", "dx": 1, "by": 1}, {"kind": "say", "text": "hi", "by": "Ada"}]
    path = parquet(lines({"event": event} for event in events * 5))
    assert types(path) == {"event": 'STRUCT(kind VARCHAR, dx BIGINT, "by" JSON, "text" VARCHAR)'}
    kept = back(path, writer=WriterOptions(omit_null=True))
    assert [json.loads(line)["event"] for line in kept.splitlines()] == events * 5


def test_exact_numbers_are_a_decimal_column_where_they_fit(parquet):
    text = '{"a":1234567890.123456789012,"b":0.1234567890123456789012}\n{"a":2,"b":1}\n'
    path = parquet(text, reader=ReaderOptions(numbers="decimal"))
    assert types(path) == {"a": "DECIMAL(38,12)", "b": "JSON"}
    assert back(path) == text.replace('"a":2', '"a":2.000000000000')


def test_hints_choose_the_columns(parquet):
    hints = {"id": int, "at": "epoch_ms", "day": "%d/%m/%Y", "fee": Decimal, "n": int, "s": str}
    text = '{"id":"12","at":1500,"day":"04/03/2021","fee":"2.50","n":3.0,"s":"2021-03-04"}'
    moment = datetime(1970, 1, 1, 0, 0, 1, 500_000, UTC)
    assert query(parquet(text, hints=hints)).fetchall() == [
        (12, moment, date(2021, 3, 4), Decimal("2.5"), 3, "2021-03-04")
    ]


ID = "ABCDEF78-1234-5678-1234-567812345678"
THREE_PM = datetime(2024, 3, 5, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("hint", "value", "column", "cell", "text"),
    [
        (datetime, "2024-03-05T10:00:00-05:00", "TIMESTAMP WITH TIME ZONE", THREE_PM, None),
        (datetime, "2024-03-05 20:30+0530", "TIMESTAMP WITH TIME ZONE", THREE_PM, None),
        (time, "10:30:00.5", "TIME", time(10, 30, 0, 500_000), "10:30:00.500"),
        ("%H.%M", "10.30", "TIME", time(10, 30), "10:30:00"),
        (UUID, ID, "UUID", UUID(ID), ID.lower()),
    ],
)
def test_a_hint_gives_a_column_that_a_guess_would_not(parquet, hint, value, column, cell, text):
    def record(item):
        return {"t": item, "s": {"l": [item, None]}, "m": {"k": item}}

    hints = {"t": hint, "$.s.l[*]": hint, "m": "map", "$.m[*]": hint}
    records = [record(value), {"t": None, "s": None, "m": None}]
    for options in ({"hints": hints}, {"provider": Provider.from_sample(*records, hints=hints)}):
        path = parquet(lines(records), **options)
        assert types(path)["t"] == column
        assert query(path, "t, s.l[1], m['k']").fetchall() == [(cell,) * 3, (None,) * 3]
        assert json.loads(back(path).splitlines()[0]) == record(text or "2024-03-05T15:00:00Z")


@pytest.mark.parametrize(
    ("hint", "value", "type_", "text"),
    [
        ("%d/%m/%Y %H:%M", "05/03/2024 15:00", pa.timestamp("us"), "2024-03-05T15:00:00"),
        ("%d/%m/%Y %H%z", "05/03/2024 16+0100", pa.timestamp("us", "UTC"), "2024-03-05T15:00:00Z"),
        ("dotnet_date", "/Date(0+0200)/", pa.timestamp("us", "UTC"), "1970-01-01T00:00:00Z"),
        ("epoch_ms", 1500, pa.timestamp("us", "UTC"), "1970-01-01T00:00:01.500Z"),
        ("epoch_ns", 1000, pa.timestamp("ns", "UTC"), "1970-01-01T00:00:00.000001Z"),
        (
            "truncate",
            "2024-03-05T15:00:00.0000011",
            pa.timestamp("us"),
            "2024-03-05T15:00:00.000001",
        ),
    ],
)
def test_a_sample_gives_the_columns_that_its_hints_give(parquet, hint, value, type_, text):
    records, hints = [{"t": value}], {"t": hint}
    for options in ({"hints": hints}, {"provider": Provider.from_sample(*records, hints=hints)}):
        path = parquet(lines(records), **options)
        assert pq.read_schema(path).types == [type_]
        assert datetime.fromisoformat(json.loads(back(path))["t"]) == datetime.fromisoformat(text)


def test_a_hinted_timestamp_takes_any_offset_but_needs_one(parquet):
    provider = Provider.from_sample('{"t":"2024-03-05T15:00:00Z"}', hints={"t": datetime})
    records = [{"t": "2024-03-05T15:00:00Z"}, {"t": "2024-03-05T16:00:00+01:00"}]
    assert query(parquet(lines(records), provider=provider)).fetchall() == [(THREE_PM,)] * 2
    with pytest.raises(ShapeError, match="expected a date-time with a zone"):
        parquet('{"t":"2024-03-05T15:00:00"}', provider=provider)


@pytest.mark.parametrize(
    ("hints", "values", "note"),
    [
        ({"t": datetime}, ["2024-03-05T10:00:00Z", "2024-03-05T10:00:00"], "or on none"),
        ({"t": time}, ["10:00:00+01:00"], "a time column holds no zone"),
        ({"t": str}, [10115], None),
        ({"t": float}, [2**53 + 1], "JSON column"),
        ({"t": "map"}, [{"a": 1, "b": "x"}], "JSON column"),
        ({"t": "tuple"}, [[1, "a"]], "JSON column"),
        ({"t.at": "epoch_ms"}, [{"at": None}, "never"], "$.t are kept in a JSON column"),
        ({"t": [int, "optional"]}, ["1"], None),
        ({"t": list[date]}, [["2024-03-05"]], None),
        ({"t": "epoch_s"}, [1], None),
        ({"t": "json"}, [None], None),
    ],
)
def test_a_hint_that_cannot_have_its_column_gets_a_note(hints, values, note):
    out, text = io.BytesIO(), lines({"t": value} for value in values)
    notes = convert(text, out, to_format="parquet", hints=hints).notes
    assert [note in each for each in notes] == ([True] if note else [])
    if note:
        assert lines(map(json.loads, back(out.getvalue(), from_format="parquet").split())) == text


def test_nan_is_a_double_but_needs_an_option_in_a_json_column(parquet):
    literal = WriterOptions(non_finite="literal")
    text = '{"x":NaN}\n{"x":-Infinity}\n'
    assert back(parquet(text), writer=literal) == text
    text += '{"x":"a"}\n'
    with pytest.raises(WriteError, match="non_finite") as caught:
        parquet(text)
    assert caught.value.path == "$[0].x"
    assert back(parquet(text, writer=literal), writer=literal) == text


@pytest.mark.parametrize(
    ("good", "bad", "path"),
    [
        ('{"t":"a"}', r'{"t":"cut \ud83e"}', "$[1].t"),
        ('{"t":["a"]}', r'{"t":["a","\udc00"]}', "$[1].t[1]"),
        (r'{"t":"\\ud83e"}', r'{"t":{"u":["\ud83e"]}}', "$[1].t.u[0]"),
        ('{"t":1}', r'{"t":1,"\ud83e":2}', r'$[1]["\ud83e"]'),
        ('{"t":{"1":1}}', r'{"t":{"\ud83e":2}}', r'$[1].t["\ud83e"]'),
    ],
)
def test_a_lone_surrogate_is_an_error_with_its_path(parquet, good, bad, path):
    text = f"{good}\n{bad}\n{good}\n"
    with pytest.raises(WriteError, match="lone surrogate") as caught:
        parquet(text)
    assert caught.value.path == path
    rejects = []
    table = parquet(text, on_error=lambda error, raw: rejects.append(raw.decode()))
    assert (back(table), rejects) == (f"{good}\n" * 2, [bad])


def test_row_groups_are_of_bounded_size(parquet):
    metadata = pq.read_metadata(parquet(lines([{"text": "x" * 100_000}]) * 400))
    sizes = [metadata.row_group(n).num_rows for n in range(metadata.num_row_groups)]
    assert sum(sizes) == 400
    assert max(sizes) < 200


@pytest.mark.parametrize("to_format", ["parquet", "arrow"])
@pytest.mark.parametrize("last", [3, "late"])
def test_pipes_in_and_out(cli, to_format, last):
    text = b'{"n":1,"pad":"%b"}\n' % (b"x" * 200) * 8000 + lines([{"n": last, "pad": ""}])
    table = cli("convert", "--to", to_format, stdin=text).stdout
    again = cli("convert", "--from", to_format, "--to", "jsonl", stdin=table).stdout
    assert again.splitlines()[:-1] == text.splitlines()[:-1]
    assert json.loads(again.splitlines()[-1]) == {"n": last, "pad": ""}


def test_a_failed_write_keeps_the_old_file(parquet, tmp_path):
    old = parquet('{"t":"a"}').read_bytes()
    with pytest.raises(JsonError):
        parquet('{"t":"a"}\n' * 200_000 + '{"t":oops}\n')
    assert (tmp_path / "out.parquet").read_bytes() == old
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.parquet"]


@pytest.mark.parametrize("name", ["out.parquet", "out.arrow", "out.arrows"])
def test_a_failed_write_to_an_open_file_does_not_look_complete(tmp_path, name):
    text = lines([{"t": "x" * 100_000}]) * 200 + rb'{"t":"\ud83e"}'
    with open(tmp_path / name, "wb") as out, pytest.raises(WriteError):
        convert(text, out)
    assert (tmp_path / name).stat().st_size > 1000
    read = {"out.parquet": pq.ParquetFile, "out.arrow": pa.ipc.open_file}
    with pytest.raises((pa.ArrowInvalid, OSError)):
        list(read.get(name, pa.ipc.open_stream)(str(tmp_path / name)))


def test_a_full_disk_is_reported_as_it_is():
    class Full:
        def write(self, data):
            raise OSError(28, "No space left on device")

    for to_format in ("parquet", "arrow"):
        with pytest.raises(OSError, match="No space left") as caught:
            convert(b'{"a":1}', Full(), to_format=to_format)
        assert caught.value.errno == 28


@pytest.mark.parametrize(
    "call",
    [
        "jsonvalue.convert(endless, io.BytesIO(), to_format='parquet')",
        "jsonvalue.convert(endless, io.BytesIO(), from_format='arrow')",
        "jsonvalue.to_arrow(endless)",
    ],
)
def test_a_missing_extra_says_how_to_install_it_before_reading(call):
    code = "import io, sys, jsonvalue; sys.modules['pyarrow'] = None; endless = iter(sys.exit, 0); "
    done = subprocess.run([sys.executable, "-c", code + call], capture_output=True, text=True)
    assert done.stderr.splitlines()[-1] == (
        'ImportError: Parquet and Arrow need the extra "arrow": '
        'in a clone, run pip install ".[arrow]"'
    )


LEAVES = [
    st.none(),
    st.booleans(),
    st.integers(-5, 5),
    st.integers(-(2**65), 2**65),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(max_size=5),
    st.dates().map(str),
    st.datetimes().map(lambda moment: moment.isoformat(timespec="milliseconds") + "Z"),
]
KEYS = st.sampled_from(["a", "b", "A", "", "kind", "1", "2", "value", "a.b"])
ANYTHING = st.recursive(
    st.one_of(LEAVES),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
# Strategies for values of one shape, without which nearly every column would be JSON.
SHAPES = st.recursive(
    st.sampled_from([*LEAVES, ANYTHING]),
    lambda inner: st.one_of(
        inner.map(lambda shape: st.lists(shape, max_size=3)),
        inner.map(lambda shape: st.none() | shape),
        inner.map(lambda shape: st.dictionaries(st.sampled_from("123"), shape)),
        st.lists(inner, max_size=3).map(lambda shapes: st.tuples(*shapes).map(list)),
        st.dictionaries(KEYS, inner, max_size=4).map(st.fixed_dictionaries),
        st.dictionaries(KEYS, inner).map(lambda some: st.fixed_dictionaries({}, optional=some)),
    ),
    max_leaves=8,
)


def assert_kept(found, original):
    """Equal, but that a key which was absent may have become null."""
    if type(original) is dict:
        assert original.keys() <= found.keys()
        for key, value in found.items():
            assert_kept(value, original.get(key))
    elif type(original) is list:
        assert type(found) is list
        for pair in zip(found, original, strict=True):
            assert_kept(*pair)
    else:
        assert (found, type(found) is bool) == (original, type(original) is bool)


@pytest.mark.parametrize("to_format", ["parquet", "csv"])
@pytest.mark.parametrize("levels", [2, 3])
def test_records_that_seem_to_hold_themselves_but_end_in_a_mapping(to_format, levels):
    records = [{str(10_000 + 300 * n + key): 1 for key in range(300)} for n in range(3)]
    for _ in range(levels):
        records = [{"id": n, "data": inner} for n, inner in enumerate(records)]
    table = io.BytesIO()
    convert(lines(records), table, to_format=to_format)
    text = back(table.getvalue(), from_format=to_format)
    assert list(map(json.loads, text.splitlines())) == records


@pytest.mark.parametrize(
    "keys", [[str(1600 + n) for n in range(400)], [f"gene_{n}" for n in range(4200)]]
)
def test_a_very_wide_table_keeps_its_columns(keys, tmp_path):
    records = [{"name": name, **dict.fromkeys(keys, 1)} for name in "ab"]
    assert convert(lines(records), tmp_path / "wide.csv").notes == []
    convert(tmp_path / "wide.csv", tmp_path / "wide.parquet", hints={keys[0]: str})
    expected = [{**record, keys[0]: "1"} for record in records]
    assert pq.read_table(tmp_path / "wide.parquet").to_pylist() == expected


@pytest.mark.parametrize("width", [1, 40])
def test_records_that_share_no_keys_are_kept_whole_with_a_note(width, tmp_path):
    records = [{str(10_000 + 40 * n + key): 1 for key in range(width)} for n in range(300)]
    (note,) = convert(lines(records), tmp_path / "sparse.parquet").notes
    assert 'hints={"$": "record"}' in note
    assert list(map(json.loads, back(tmp_path / "sparse.parquet").splitlines())) == records


@st.composite
def record_lists(draw):
    return draw(st.lists(draw(SHAPES), max_size=6))


@settings(max_examples=250)
@given(record_lists(), st.sampled_from(["parquet", "arrow"]))
def test_round_trip(records, to_format):
    table = io.BytesIO()
    convert(json.dumps(records).encode(), table, to_format=to_format)
    text = back(table.getvalue(), from_format=to_format)
    assert_kept([json.loads(line) for line in text.split("\n")[:-1]], records)
