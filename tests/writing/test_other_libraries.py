"""Every writer takes numpy's and pandas' values, models, paths and database rows."""

import io
import json
import sqlite3
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Annotated, Any

import attrs
import msgspec
import numpy as np
import pandas as pd
import pydantic
import pytest
import sqlalchemy

from jsonvalue import (
    JsonValue,
    RecordWriter,
    Rename,
    WriteError,
    WriterOptions,
    convert,
    iter_chunks,
    serialize,
    serialize_lines,
)


class Model(pydantic.BaseModel):
    user_id: int = pydantic.Field(alias="userId")
    at: datetime
    token: str = pydantic.Field("secret", exclude=True)


class Struct(msgspec.Struct, rename="camel", tag="sale", omit_defaults=True):
    unit_price: Any
    note: str = ""


@attrs.define
class Attrs:
    item_id: Any
    _key: Annotated[bytes, Rename("key")] = b"hi"


@dataclass
class Box:
    content: int


def sqlite_row(query):
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    row = connection.execute(query).fetchone()
    connection.close()
    return row


def sqlalchemy_row(query):
    engine = sqlalchemy.create_engine("sqlite://")
    with engine.connect() as connection:
        row = connection.execute(sqlalchemy.text(query)).one()
    engine.dispose()
    return row


MODEL = Model(userId=1, at=datetime(2024, 5, 6, tzinfo=UTC))
CASES = [
    (np.int8(-3), "-3"),
    (np.uint64(2**64 - 1), "18446744073709551615"),
    (np.bool_(True), "true"),
    (np.float16(0.1), "0.1"),
    (np.float32(0.1), "0.1"),
    (np.float64(0.1), "0.1"),
    (np.longdouble(0.5), "0.5"),
    (np.str_("é"), '"é"'),
    (np.datetime64("2024-05"), '"2024-05"'),
    (np.datetime64("2024-05-06"), '"2024-05-06"'),
    (np.datetime64("2024-05-06T07"), '"2024-05-06T07:00:00"'),
    (np.datetime64("2024-05-06T07:08:09.5", "ns"), '"2024-05-06T07:08:09.500000"'),
    (np.datetime64("2024-05-06T07:08:09.000000001"), '"2024-05-06T07:08:09.000000001"'),
    (np.datetime64("12024-05-06"), '"12024-05-06"'),
    (np.datetime64("NaT", "s"), "null"),
    (np.timedelta64(90, "m"), '"PT5400S"'),
    (np.timedelta64(0, "s"), '"PT0S"'),
    (np.timedelta64(-1, "ns"), '"-PT0.000000001S"'),
    (np.timedelta64(3, "M"), '"P3M"'),
    (np.timedelta64("NaT", "s"), "null"),
    (np.array(7), "7"),
    (np.empty((2, 0)), "[[],[]]"),
    (np.arange(4).reshape(2, 2).T, "[[0,2],[1,3]]"),
    (np.array([[0.1, 1.5]], np.float32), "[[0.1,1.5]]"),
    (np.array([0.1], ">f4"), "[0.1]"),
    (np.array(["2024-05-06", "NaT"], "M8[ns]"), '["2024-05-06T00:00:00",null]'),
    (np.array([{"a": np.int32(1)}, None], object), '[{"a":1},null]'),
    (np.array([(1, 0.1)], [("id", "i4"), ("x", "f4")]), '[{"id":1,"x":0.1}]'),
    (np.ma.masked_array([1, 2], [False, True]), "[1,null]"),
    (np.ma.masked_array([0.1, 2], [False, True], np.float32), "[0.1,null]"),
    ([pd.NA, pd.NaT], "[null,null]"),
    (
        {np.int64(1): 1, np.float32(0.1): 2, np.datetime64("2024-05-06"): 3, PurePosixPath("a"): 4},
        '{"1":1,"0.1":2,"2024-05-06":3,"a":4}',
    ),
    (PurePosixPath("a/b.txt"), '"a/b.txt"'),
    (MODEL, '{"userId":1,"at":"2024-05-06T00:00:00Z"}'),
    (pydantic.RootModel[list[int]]([1]), "[1]"),
    (Struct(np.float32(0.1)), '{"type":"sale","unitPrice":0.1}'),
    (Struct({np.int8(1): JsonValue.of([2])}), '{"type":"sale","unitPrice":{"1":[2]}}'),
    (Attrs(Attrs(1)), '{"item_id":{"item_id":1,"key":"aGk="},"key":"aGk="}'),
    (Box(np.int64(1)), '{"content":1}'),
    (sqlite_row("select 1 as id, 'a' as name"), '{"id":1,"name":"a"}'),
    (sqlalchemy_row("select 1 as id, null as name"), '{"id":1,"name":null}'),
]


def refuse(value):
    raise TypeError


@pytest.mark.parametrize(("value", "text"), CASES, ids=[text for _, text in CASES])
def test_every_writer_gives_the_same_text(value, text):
    assert serialize(value) == serialize(JsonValue.of(value)) == text
    assert serialize(value, WriterOptions(default=refuse)) == text
    assert serialize({"a": iter([value]), "b": [value]}) == f'{{"a":[{text}],"b":[{text}]}}'
    assert b"".join(iter_chunks([value], WriterOptions(buffer_size=1))).decode() == f"[{text}]"
    lines, array = io.BytesIO(), io.BytesIO()
    serialize_lines(lines, [value] * 2)
    with RecordWriter(array) as writer:
        writer.write(value)
    assert lines.getvalue().decode() == f"{text}\n" * 2
    assert array.getvalue().decode() == f"[{text}]"


@pytest.mark.parametrize(
    "value",
    [np.int64(1), np.arange(2), pd.NA, PurePosixPath("a"), Attrs(1), Struct(1), MODEL],
    ids=lambda value: type(value).__name__,
)
def test_the_callers_default_wins(value):
    options = WriterOptions(default=lambda value: "mine")
    assert serialize([value, Box(value)], options) == '["mine",{"content":"mine"}]'
    assert serialize(iter([value]), options) == '["mine"]'


def test_naming_is_for_attrs_classes_and_not_for_models():
    assert serialize(Attrs(1), WriterOptions.WEB) == '{"itemId":1,"key":"aGk="}'
    assert "unitPrice" in serialize(Struct(1), WriterOptions(naming="kebab"))


@pytest.mark.parametrize("dtype", ["i8", "f4"])
@pytest.mark.parametrize("shape", [(140_000,), (2, 70_000), (700, 200)])
def test_a_large_array_is_written_in_parts(shape, dtype):
    array = np.arange(140_000, dtype=dtype).reshape(shape)
    chunks = list(iter_chunks({"a": array}))
    assert json.loads(b"".join(chunks)) == {"a": array.tolist()}
    assert max(map(len, chunks)) < 300_000


def test_a_float32_reads_back_as_itself():
    numbers = np.random.default_rng(1).integers(0, 0x7F000000, 2000, np.uint32).view(np.float32)
    assert (np.array(json.loads(serialize(numbers)), np.float32) == numbers).all()


def test_nan_in_an_array_follows_non_finite():
    array = np.array([1, np.nan], np.float32)
    with pytest.raises(WriteError, match=r"JSON has no NaN at \$.a\[1\]"):
        serialize({"a": array})
    assert serialize(array, WriterOptions(non_finite="null")) == "[1.0,null]"


def test_an_iterator_in_a_model_is_not_lost_to_a_second_attempt():
    class Lazy(pydantic.BaseModel):
        numbers: Iterable[int]

    value = [Lazy(numbers=iter([1, 2])), Struct(iter([3])), iter([4])]
    assert serialize(value) == '[{"numbers":[1,2]},{"type":"sale","unitPrice":[3]},[4]]'


class WithUnit(np.ndarray):
    pass


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.complex64(1), r"complex64 has no JSON form at \$.a"),
        (np.array([b"x"]), r"bytes_ has no JSON form at \$.a\[0\]"),
        (np.arange(2).view(WithUnit), r"WithUnit has no JSON form at \$.a"),
        (np.timedelta64(1, "ps"), r"at \$.a; a duration needs a unit"),
        ({np.int64(1): 1, "1": 2}, r'two keys are both spelled "1" at \$.a'),
        (Struct(object()), r"object has no JSON form at \$.a.unitPrice"),
        (pydantic.RootModel[Any](object()), r"cannot be written at \$.a; Unable to serialize"),
        (sqlite_row("select 1 as id, 2 as id"), r'at \$.a; two columns are named "id"'),
        (sqlalchemy_row("select 1 as id, 2 as id"), r'at \$.a; two columns are named "id"'),
    ],
)
@pytest.mark.parametrize("write", [serialize, JsonValue.of])
def test_what_cannot_be_written_has_its_path(write, value, message):
    with pytest.raises(WriteError, match=message):
        write({"a": value})


def test_a_cursor_is_a_source_of_records(tmp_path):
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    convert(connection.execute("select 1 as id union select 2"), tmp_path / "ids.csv")
    connection.close()
    assert (tmp_path / "ids.csv").read_text().split() == ["id", "1", "2"]


def test_no_library_is_imported_for_this():
    program = """
import sys, dataclasses, jsonvalue
Point = dataclasses.make_dataclass("Point", [("x", int)])
jsonvalue.Codec(Point).validate("{}")
jsonvalue.serialize([Point(1), object()], jsonvalue.WriterOptions(default=repr))
print({"numpy", "pandas", "pydantic", "attr", "sqlite3", "sqlalchemy"} & {*sys.modules})
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr
