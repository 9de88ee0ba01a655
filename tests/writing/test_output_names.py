"""A destination's name says whether it holds one document or JSON Lines."""

import asyncio
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pydantic
import pytest

from jsonvalue import (
    RecordWriter,
    WriterOptions,
    aserialize_stream,
    deserialize,
    serialize_lines,
    serialize_stream,
)


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def asynchronously(*arguments):
    return asyncio.run(aserialize_stream(*arguments))


@pytest.mark.parametrize("write", [serialize_stream, asynchronously])
@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: [{"a": 1}, [2]], '{"a":1}\n[2]\n'),
        (lambda: iter([{"a": 1}, [2]]), '{"a":1}\n[2]\n'),
        (lambda: deserialize('[{"a": 1}, [2]]'), '{"a":1}\n[2]\n'),
        (lambda: np.array([[1], [2]]), "[1]\n[2]\n"),
        (lambda: {"a": iter([1, 2])}, '{"a":[1,2]}\n'),
        (lambda: deserialize('{"a": 1}'), '{"a":1}\n'),
        (lambda: "ab", '"ab"\n'),
        (list, ""),
    ],
)
def test_a_name_for_lines_gets_a_line_for_each_record(write, make, text):
    assert write("x.jsonl", make(), WriterOptions(indent=2, final_newline=True)) == len(text)
    with open("y.NDJSON", "wb") as out:
        write(out, make())
    assert Path("x.jsonl").read_text() == Path("y.NDJSON").read_text() == text


def test_an_asynchronous_source_gives_lines_too():
    async def count(stop):
        for number in range(stop):
            yield {"inner": count(number)} if stop == 2 else number

    asynchronously("x.jsonl", count(2))
    assert Path("x.jsonl").read_text() == '{"inner":[]}\n{"inner":[0]}\n'


def test_a_record_writer_follows_the_name():
    for append in (False, True):
        with RecordWriter("x.jsonl", append=append) as writer:
            writer.write([1])
    assert Path("x.jsonl").read_text() == "[1]\n[1]\n"
    with pytest.raises(ValueError, match="the name says JSON Lines"):
        RecordWriter("x.jsonl", lines=False)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_is_not_taken_for_its_columns(make):
    with pytest.raises(TypeError, match="gives its columns, not its rows"):
        serialize_lines("x.jsonl", make({"a": [1]}))
    assert not Path("x.jsonl").exists()


def test_a_model_is_not_taken_for_its_fields():
    with pytest.raises(TypeError, match="records must be an iterable of records"):
        serialize_lines("x.jsonl", pydantic.create_model("Model", a=(int, 1))())
