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
