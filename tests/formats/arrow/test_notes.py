"""The notes on columns that fall back to text or JSON, and on keys that differ only in case."""

import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jsonvalue import convert
from jsonvalue.advice import Option

UTC = pa.timestamp("us", "UTC")


def written(records, **options):
    out = io.BytesIO()
    notes = convert(records, out, to_format="parquet", **options).notes
    return pq.read_table(out), notes


@pytest.mark.parametrize(
    ("values", "before", "hint", "after"),
    [
        (["Dune", 1984], pa.json_(), "str", pa.string()),
        ([2**64], pa.json_(), "str", pa.string()),
        ([[1], "a"], pa.json_(), "json", pa.json_()),
        ([{}], pa.json_(), "json", pa.json_()),
        (["2024-03-05T10:00:00-05:00"], pa.string(), "datetime", UTC),
        (["2024-03-05T10:00:00.123456789Z"], pa.string(), "truncate", UTC),
        (["2024-03-05T10:00:00Z", "2024-03-05T10:00:00"], pa.string(), "str", pa.string()),
    ],
)
def test_a_fallback_names_the_hint_that_settles_it(values, before, hint, after):
    records = [{"t": value} for value in values]
    table, [note] = written(records)
    assert table.schema.types == [before]
    assert Option("hints", {"$.t": hint}) in note.parts
    table, notes = written(records, hints={"t": hint})
    assert (table.schema.types, notes) == ([after], [])


def test_many_such_columns_share_a_note():
    _, notes = written([dict.fromkeys("abcde", "Dune"), dict.fromkeys("abcde", 1984)])
    assert notes == [
        "the values at $.a, $.b, $.c and 2 more are kept in a JSON column, as they are of "
        'several types; hints={"$.a": "str"} makes them text'
    ]


def test_keys_that_differ_only_in_case():
    _, [note] = written([{"q": [{"maxResults": 1, "MaxResults": 2, "é": 3, "É": 4}]}])
    assert "for the other: $.q[*].maxResults and $.q[*].MaxResults;" in note
