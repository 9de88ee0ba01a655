"""`to_arrow`, as the libraries that take a RecordBatchReader see it."""

import gc
import glob
import os
import tempfile
from datetime import UTC, datetime

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from jsonvalue import ParseError, Provider, to_arrow

TEXT = b"""{"rows": [
  {"id": 1, "at": "2024-03-01T09:30:00Z", "who": {"name": "Ada"}, "code": 7},
  {"id": 2, "at": null, "who": {"name": "Gus"}, "code": "7"}
]}"""
ROWS = [
    (1, datetime(2024, 3, 1, 9, 30, tzinfo=UTC), {"name": "Ada"}, "7"),
    (2, None, {"name": "Gus"}, '"7"'),
]


def test_polars_pandas_and_duckdb_take_the_reader():
    reader = to_arrow(TEXT, at="$.rows")
    assert isinstance(reader, pa.RecordBatchReader)
    assert duckdb.connect().from_arrow(reader).fetchall() == ROWS
    assert pl.DataFrame(to_arrow(TEXT, "$.rows")).rows() == ROWS
    frame = pd.DataFrame.from_arrow(to_arrow(TEXT, "$.rows"))
    assert (list(frame.id), list(frame.code)) == ([1, 2], ["7", '"7"'])


@pytest.mark.parametrize(("last", "type_"), [("2", pa.int64()), ("2.5", pa.float64())])
def test_a_long_file_has_the_types_of_all_its_records(tmp_path, last, type_):
    (tmp_path / "in.jsonl").write_text('{"n":1}\n' * 300_000 + f'{{"n":{last}}}')
    table = to_arrow(tmp_path / "in.jsonl").read_all()
    assert (table.schema.types, len(table)) == ([type_], 300_001)
    assert table["n"][-1].as_py() == float(last)


def test_bad_input_raises_at_once_or_with_a_provider_when_it_is_reached():
    with pytest.raises(ParseError):
        to_arrow(b'{"n":1} oops')
    reader = to_arrow(b'{"n":1} oops', provider=Provider.from_sample('{"n":1}'))
    with pytest.raises(ParseError):
        reader.read_all()


def test_the_copy_of_a_pipe_goes_with_a_reader_that_is_never_read(tmp_path, monkeypatch):
    def copies():
        # On Linux a copy has no name, and shows only among the open files.
        held = map(os.path.realpath, glob.glob("/proc/self/fd/*"))
        return [*tmp_path.iterdir(), *(path for path in held if path.startswith(str(tmp_path)))]

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    reader = to_arrow(iter([b'{"n":1}']))
    assert copies()
    del reader
    gc.collect()
    assert not copies()
