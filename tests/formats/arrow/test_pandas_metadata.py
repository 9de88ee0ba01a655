"""Indexes and column types that pandas keeps in a file's metadata."""

import io
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jsonvalue import JsonError, convert

FRAME = pd.DataFrame({"id": [1, 2, 3], "v": [4, 5, 6]})


def read(path):
    out = io.BytesIO()
    notes = convert(path, out, to_format="jsonl").notes
    return [json.loads(line) for line in out.getvalue().splitlines()], notes


@pytest.fixture(params=["in.parquet", "in.arrow", "in.arrows"])
def saved(request, tmp_path):
    def save(data):
        table = data if isinstance(data, pa.Table) else pa.Table.from_pandas(data)
        path = tmp_path / request.param
        if path.suffix == ".parquet":
            pq.write_table(table, path, row_group_size=3000)
            return path
        new = pa.ipc.new_file if path.suffix == ".arrow" else pa.ipc.new_stream
        with new(path, table.schema) as writer:
            writer.write_table(table, 3000)
        return path

    return save


@pytest.mark.parametrize(
    ("index", "members"),
    [
        (pd.RangeIndex(3), {}),
        (pd.RangeIndex(3, name="n"), {"n": [0, 1, 2]}),
        (pd.RangeIndex(10, 1, -3, name="n"), {"n": [10, 7, 4]}),
        (pd.RangeIndex(2020, 2023), {"__index_level_0__": [2020, 2021, 2022]}),
        (pd.RangeIndex(7, 10, name="v"), {"__index_level_0__": [7, 8, 9]}),
        (pd.Index([7, 1, 2], name="n"), {"n": [7, 1, 2]}),
        (pd.CategoricalIndex(list("aba"), name="n"), {"n": list("aba")}),
        (pd.to_timedelta([0, 1, 2], "D").rename("n"), {"n": ["PT0S", "P1D", "P2D"]}),
        (
            pd.MultiIndex.from_arrays(
                [pd.RangeIndex(3), pd.period_range("2024", periods=3, freq="Y")], names=["a", None]
            ),
            {"a": [0, 1, 2], "__index_level_1__": ["2024", "2025", "2026"]},
        ),
    ],
)
def test_every_kind_of_index(saved, index, members):
    expected = FRAME.assign(**members).to_dict("records")
    assert read(saved(FRAME.set_axis(index))) == (expected, [])


def test_ids_that_became_a_range_are_kept_through_every_batch(saved):
    frame = pd.DataFrame({"v": range(7000), "id": range(1, 7001)})
    assert read(saved(frame.set_index("id"))) == (frame.to_dict("records"), [])


def test_a_range_for_another_number_of_rows_gets_a_note(saved):
    table = pa.Table.from_pandas(FRAME.set_axis(pd.RangeIndex(1, 4, name="n")))
    note = 'the pandas index "n" was left out: it is for 3 rows, and the file has 2'
    assert read(saved(table.slice(1))) == (FRAME[1:].to_dict("records"), [note])
    assert read(saved(pa.Table.from_pandas(FRAME).slice(1)))[1] == []


@pytest.mark.filterwarnings("ignore:.*(BDay|PeriodDtype)")
@pytest.mark.parametrize(
    "frequency",
    "Y Y-MAR Q Q-JAN M 3M W W-MON W-THU W-SAT B D 2D h min 15min s ms us ns".split(),  # noqa: SIM905
)
def test_periods_are_spelled_as_pandas_spells_them(saved, frequency):
    starts = ["2024-01-31 09:08:07.123456789", "1969-12-29 23:59:59.5", "1700-03-04"]
    periods = [pd.Period(start, frequency) + step for start in starts for step in range(8)]
    frame = pd.DataFrame({"p": pd.PeriodIndex([*periods, None], freq=frequency)})
    assert read(saved(frame)) == ([{"p": text} for text in [*map(str, periods), None]], [])


def test_periods_and_intervals_where_pandas_is_not_imported(saved, cli):
    frame = pd.DataFrame(
        {
            "p": pd.PeriodIndex(["2024-01", None], freq="M"),
            "i": pd.arrays.IntervalArray.from_tuples([(0.5, 1), None], closed="left"),
        }
    )
    text = '{"p":"2024-01","i":{"left":0.5,"right":1.0,"closed":"left"}}\n{"p":null,"i":null}\n'
    path = saved(frame)
    assert read(path) == ([json.loads(line) for line in text.splitlines()], [])
    assert cli("convert", path, "--to", "jsonl").stdout.decode() == text


def described(values, numpy_type):
    """A table as fastparquet writes one, with the type only in the pandas metadata."""
    metadata = {"index_columns": [], "columns": [{"name": "c", "numpy_type": numpy_type}]}
    return pa.table({"c": values}, metadata={"pandas": json.dumps(metadata)})


def test_types_that_only_the_pandas_metadata_names(saved):
    assert read(saved(described([648], "period[M]"))) == ([{"c": "2024-01"}], [])
    assert read(saved(described([54], "period[A-DEC]"))) == ([{"c": "2024"}], [])
    for numpy_type, name in [("period[?]", "pandas.period"), ("timedelta64[ns]",) * 2]:
        records, (note,) = read(saved(described([648], numpy_type)))
        assert records == [{"c": 648}]
        assert note.endswith(f'type "{name}", and was read as it is stored')
    with pytest.raises(JsonError, match=r"its year is out of range at \$\[0\].c"):
        read(saved(described([10**6], "period[M]")))


def test_attrs_get_a_note(tmp_path):
    frame = FRAME.copy()
    frame.attrs["unit"] = "kg"
    frame.to_parquet(tmp_path / "in.parquet")
    assert "attrs" in read(tmp_path / "in.parquet")[1][0]


@pytest.mark.parametrize(
    "index",
    ["7", '{"kind":"other"}']
    + [
        f'{{"kind":"range","name":"n","start":{start},"stop":{stop},"step":{step}}}'
        for start, stop, step in [(0, 1, 0), (0.5, 1, 1), (0, 10**30, 1), (2**63, 2**63 + 1, 1)]
    ],
)
def test_damaged_metadata_gets_a_note(saved, index):
    metadata = {"pandas": f'{{"columns":[],"index_columns":[{index}]}}'}
    records, (note,) = read(saved(pa.table({"c": [1]}, metadata=metadata)))
    assert (records, "pandas metadata is damaged" in note) == ([{"c": 1}], True)
