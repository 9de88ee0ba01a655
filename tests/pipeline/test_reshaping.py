"""Keys, files, where, explode, columns, limit and hints, for every input and output."""

import io
import itertools
import json
import tracemalloc
from datetime import UTC, datetime

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jsonvalue import (
    JsonError,
    PathNotFoundError,
    Provider,
    ReaderOptions,
    ShapeError,
    convert,
    to_arrow,
)

FORMATS = ["json", "jsonl", "csv", "tsv", "parquet", "arrow"]
ORDERS = [
    {
        "id": 1,
        "status": "paid",
        "by": {"name": "Ada"},
        "box": [4, 5],
        "items": [{"q": 1}, {"q": 2}],
    },
    {"id": 2, "status": "open", "by": {"name": "Gus"}, "box": [6, 7], "items": [{"q": 3}]},
    {"id": 3, "status": "paid", "by": {"name": "Ida"}, "box": [8, 9], "items": [{"q": 4}]},
]


def lines_of(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def text(source, to_format="jsonl", **keywords):
    out = io.BytesIO()
    convert(source, out, to_format=to_format, **keywords)
    return out.getvalue().decode()


def rows(source, **keywords):
    return list(map(json.loads, text(source, **keywords).splitlines()))


@pytest.mark.parametrize(("source", "target"), [*itertools.product(FORMATS, FORMATS)])
def test_each_step_works_between_any_two_formats(tmp_path, source, target):
    given_file, made = tmp_path / f"in.{source}", tmp_path / f"out.{target}"
    convert(iter(ORDERS), given_file)
    result = convert(
        given_file,
        made,
        file_column="file",
        where='@.status == "paid" && @.id < 9',
        explode="items",
        columns=["qty=items.q", "id", "by.name", "x=box[0]", "file"],
    )
    shared = {"file": str(given_file)}
    assert rows(made) == [
        {"qty": 1, "id": 1, "by": {"name": "Ada"}, "x": 4, **shared},
        {"qty": 2, "id": 1, "by": {"name": "Ada"}, "x": 4, **shared},
        {"qty": 4, "id": 3, "by": {"name": "Ida"}, "x": 8, **shared},
    ]
    assert result.rows == 3


def test_to_arrow_takes_the_same_steps():
    reader = to_arrow(iter(ORDERS), where="@.id != 2", explode="items", columns=["q=items.q"])
    assert reader.read_all().to_pydict() == {"q": [1, 2, 4]}


def test_the_keys_of_an_object_keyed_by_id_are_kept_and_can_be_filtered():
    users = b'{"users": {"u1": {"age": 30}, "u2": {"age": 40}, "u3": 7}}'
    assert rows(users, at="$.users", key_column="id") == [
        {"id": "u1", "age": 30},
        {"id": "u2", "age": 40},
        {"id": "u3", "value": 7},
    ]
    assert rows(users, at="$.users.*", key_column="id", where='@.id == "u2"') == [
        {"id": "u2", "age": 40}
    ]


def test_an_added_column_never_replaces_a_member():
    with pytest.raises(JsonError, match='already has the column "id"'):
        rows(b'{"a": {"id": 1}}', key_column="id")


def test_arrays_and_mappings_explode_and_an_empty_one_keeps_its_row():
    records = [{"a": [1, 2], "m": {"x": 1, "y": 2}}, {"a": [], "m": {}}]
    assert rows(lines_of(records), explode="a", columns=["a"]) == [{"a": 1}, {"a": 2}, {"a": None}]
    assert text(lines_of(records), "csv", explode=["a", "m"]).split() == [
        "a,m.key,m.value",
        *("1,x,1", "1,y,2", "2,x,1", "2,y,2"),
        '"","",""',
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_an_empty_array_may_stand_for_an_empty_mapping(order):
    records = lines_of([{"id": 1, "m": {"x": 1}}, {"id": 2, "m": []}][::order])
    assert text(records, "csv", explode="m").split() == [
        "id,m.key,m.value",
        *["1,x,1", "2,,"][::order],
    ]


def test_a_bad_record_past_the_limit_does_not_count():
    records = b'{"u1": {"a": 1}}\n{"u2": {"id": 2}}\n'
    assert rows(records, key_column="id", limit=1) == [{"id": "u1", "a": 1}]


def test_a_hint_that_meets_no_value_gets_a_note():
    def notes(path):
        return convert(b'{"t": 1}', io.BytesIO(), hints={path: "epoch_ms"}).notes

    assert notes("$.t") == []
    assert notes("$.tt") == ["the hint for $.tt has no effect: no record has that value"]


def test_a_column_that_really_has_the_name_wins():
    record = lines_of([{"a.b": 1, "a": {"b": 2}, "x=a": 3, "box[0]": 4, "box": [5]}])
    assert rows(record, columns=["a.b", "x=a", "box[0]"]) == [{"a.b": 1, "x=a": 3, "box[0]": 4}]


@pytest.mark.parametrize("target", ["csv", "parquet"])
def test_what_is_not_picked_is_not_checked_against_a_sample(tmp_path, target):
    provider = Provider.from_sample('{"id": 1, "other": 1}')
    made = tmp_path / f"out.{target}"
    convert(b'{"id": 2, "other": "text", "new": 1}', made, provider=provider, columns=["id"])
    assert rows(made) == [{"id": 2}]


def test_parquet_does_not_read_the_other_columns(tmp_path):
    path = tmp_path / "in.parquet"
    convert(iter({"id": n, "text": f"text {n}"} for n in range(100)), path)
    column = pq.read_metadata(path).row_group(0).column(1)
    start = column.dictionary_page_offset or column.data_page_offset
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * column.total_compressed_size)
    assert rows(path, columns=["id"], where="@.id > 98") == [{"id": 99}]
    with pytest.raises(ValueError, match="Parquet"):
        rows(path)


@pytest.mark.parametrize("engine", ["auto", "ijson"])
def test_json_keeps_the_spelling_of_all_that_is_not_changed(engine):
    line = b'{"n":1.50,"s":"\\u00e9","at":1714979289000,"xs":[1E2,-0.0]}'
    changed = text(
        line,
        where="@.n == 1.5",
        explode="xs",
        hints={"$.at": "epoch_ms"},
        reader=ReaderOptions(engine=engine),
    )
    start = '{"n":1.50,"s":"\\u00e9","at":"2024-05-06T07:08:09Z","xs":'
    assert changed.replace("+00:00", "Z").split() == [start + "1E2}", start + "-0.0}"]


@pytest.mark.parametrize(
    ("source", "target"), [*itertools.product(FORMATS, ["jsonl", "csv", "arrow"])]
)
def test_a_hint_converts_for_every_input_and_output(tmp_path, source, target):
    given_file, made = tmp_path / f"in.{source}", tmp_path / f"out.{target}"
    convert(iter([{"at": 1714979289, "price": "12", "day": "06/05/2024"}]), given_file)
    hints = {"$.at": "epoch_s", "$.price": int, "$.day": "%d/%m/%Y"}
    convert(given_file, made, hints=hints, columns=["when=at", "price", "day"])
    [row] = rows(made)
    assert datetime.fromisoformat(row["when"]) == datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC)
    assert (row["price"], row["day"]) == (12, "2024-05-06")


def test_a_value_that_a_hint_cannot_convert_is_a_bad_record():
    data, rejected = b'{"at": 1}\n{"at": "soon"}\n', []
    with pytest.raises(ShapeError, match=r"\$\[1\]\.at"):
        rows(data, hints={"$.at": "epoch_s"})
    kept = rows(data, hints={"$.at": "epoch_s"}, on_error=lambda error, raw: rejected.append(raw))
    assert (len(kept), rejected) == (1, [b'{"at": "soon"}'])


@pytest.mark.parametrize("target", ["jsonl", "csv"])
def test_a_limit_stops_reading(target):
    endless = (b'{"n": %d, "xs": [1, 2]}\n' % n for n in itertools.count())
    found = text(endless, target, where="@.n >= 5", explode="xs", columns=["n"], limit=3)
    assert [line.strip('{"n:}') for line in found.split()[-3:]] == ["5", "5", "6"]
    assert len(found.split()) == 3 + (target == "csv")


def test_a_name_that_no_record_has_is_an_error_with_advice():
    with pytest.raises(PathNotFoundError, match=r'no column "stauts".*did you mean "status"'):
        rows(lines_of(ORDERS), columns=["stauts"])
    with pytest.raises(PathNotFoundError, match=r"no array to explode.*\$\.box, \$\.items"):
        rows(lines_of(ORDERS), explode="lines")


def test_a_column_that_first_appears_late_is_found():
    records = [{"id": n} for n in range(5000)] + [{"id": 0, "late": {"x": 1}}]
    assert text(lines_of(records), "csv", columns=["id", "late.x"]).split()[-1] == "0,1"


@pytest.mark.parametrize("where", ["@.a = 1", "@.a ==", "$.a == 1", "@.a][0", "match(@.a, '(')"])
def test_a_bad_filter_is_a_usage_error(cli, where):
    done = cli("convert", "--where", where, stdin=b"{}")
    assert done.returncode == 2 and b"cannot read the filter" in done.stderr


@pytest.mark.parametrize("target", ["jsonl", "csv", "parquet"])
def test_a_filter_that_matches_nothing_gets_a_note(target):
    def notes(line):
        return " ".join(convert(line, io.BytesIO(), to_format=target, where="@.n > 1").notes)

    assert "no record matched the filter" in notes(b'{"n": 1}')
    assert notes(b'{"n": 2}') == ""


def test_partition_folders_give_columns_that_the_steps_see(tmp_path):
    for year in (2023, 2024):
        (folder := tmp_path / "logs" / f"year={year}").mkdir(parents=True)
        (folder / "part.jsonl").write_bytes(b'{"n": 1}\n')
    assert rows(tmp_path / "logs", where="@.year > 2023", columns=["year", "n"]) == [
        {"year": 2024, "n": 1}
    ]


@pytest.mark.parametrize("target", ["jsonl", "csv", "parquet"])
def test_several_jobs_give_what_one_does(tmp_path, target):
    source = tmp_path / "in.jsonl"
    source.write_bytes(lines_of({**ORDERS[n % 3], "id": n} for n in range(30_000)))
    steps = {"where": '@.status == "paid"', "explode": "items", "columns": ["id", "q=items.q"]}
    for limit in (None, 20_001):
        outputs = [tmp_path / f"{jobs}.{target}" for jobs in (1, 2)]
        results = [convert(source, o, jobs=int(o.stem), limit=limit, **steps) for o in outputs]
        assert results[0].rows == results[1].rows == (limit or 30_000)
        assert text(outputs[0]) == text(outputs[1])


def test_exploding_takes_constant_memory(tmp_path):
    record = {"text": "x" * 2000, "a": list(range(100)), "b": list(range(200))}
    tracemalloc.start()
    convert(lines_of([record]), tmp_path / "out.jsonl", explode=["a", "b"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (tmp_path / "out.jsonl").stat().st_size > 40e6 > 2 * peak


def test_one_command_makes_a_row_for_each_price(cli, corpus, tmp_path):
    source, prices = corpus / "in-network-rates.json", "negotiated_rates.negotiated_prices"
    flags = ["--explode", prices, "--columns", f"billing_code,rate={prices}.negotiated_rate"]
    assert cli("convert", source, "rates.parquet", "--at", "in_network", *flags).returncode == 0
    assert pq.read_table(tmp_path / "rates.parquet").to_pylist() == [
        {"billing_code": service["billing_code"], "rate": price["negotiated_rate"]}
        for service in json.loads(source.read_bytes())["in_network"]
        for rate in service["negotiated_rates"]
        for price in rate["negotiated_prices"]
    ]


SCALARS = st.sampled_from([None, True, 0, 1, 1.5, "1", "é", 2**70])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=5,
)
RECORDS = st.lists(st.dictionaries(st.sampled_from("abc"), VALUES), min_size=1, max_size=5)


@settings(max_examples=200)
@given(
    RECORDS,
    st.lists(st.sampled_from(["a", "a.b", "b"]), max_size=2, unique=True),
    st.lists(st.sampled_from(["a", "x=a.b", "y=b[0]", "c.a"]), max_size=3, unique=True),
    st.sampled_from(["jsonl", "csv"]),
)
def test_the_fast_path_and_ijson_agree(records, explode, columns, target):
    def outcome(engine):
        steps = {"explode": explode, "columns": columns or None}
        try:
            return text(lines_of(records), target, reader=ReaderOptions(engine=engine), **steps)
        except ValueError as error:
            return str(error)

    assert outcome("auto") == outcome("ijson")
