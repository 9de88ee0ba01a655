import math
from decimal import Decimal

import pytest

from jsonvalue import Provider, ReaderOptions
from tests.schema.sketch import inferred, of_records, type_of

UUID = "0a1b2c3d-0000-4000-8000-00000000002A"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 1], "int"),
        ([1, 10**30], "int"),
        ([1, 2.0], "float"),
        ([2**53, 0.5, math.nan], "float"),
        ([2**53 + 1, 0.5], "decimal"),
        ([-(10**400), 0.5], "decimal"),
        ([Decimal("1.10"), 2], "decimal"),
        ([True, 1], "bool|int"),
        (["a", 1, None, [2]], "int|str|[int]|null"),
        ([None], "any|null"),
        ([[]], "[any]"),
        ([{}], "{any}"),
        ([None, [], [4]], "[int]|null"),
        ([[1, None]], "[int|null]"),
    ],
)
def test_kinds(values, expected):
    assert type_of(*values) == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("2.00", "float"), ("1e2", "float"), ("2", "int"), ("1e400", "decimal")]
)
def test_numbers_go_by_spelling(text, expected):
    assert inferred(f'{{"fee":{text}}}')["Root"] == f"fee: {expected}"


def test_an_exact_reader_makes_fractions_decimal():
    exact = ReaderOptions(numbers="decimal")
    assert inferred('{"a":1.5,"b":2}', reader=exact)["Root"] == "a: decimal, b: int"


def test_one_late_record_counts(tmp_path):
    path = tmp_path / "lines.jsonl"
    path.write_text('{"qty":3}\n' * 30_000 + '{"qty":0.4,"refund":5}\n')
    assert inferred(path)["Root"] == "qty: float, refund?: int"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["2024-02-29"], "date"),
        (["2021-03-04T09:00:00+05:30"], "datetime"),
        (["2021-03-04T09:00:00Z", "2021-03-04T09:00:00.120Z"], "datetime<z>"),
        (["2021-03-04 09:00:00", "2021-03-04T09:00:00.123456000"], "datetime"),
        (["09:00", "17:30:15.5"], "time"),
        (["09:00:00Z"], "time<z>"),
        ([UUID, UUID.lower(), None], "uuid|null"),
    ],
)
def test_formats(values, expected):
    assert type_of(*values) == expected
    assert type_of(*values, infer_formats=False) in ("str", "str|null")


@pytest.mark.parametrize(
    "values",
    [
        *([text] for text in ("9007199254740993", "00420", "yes", "10-11-12", "20240102", "")),
        [UUID.replace("-", "")],
        ["2021-03-04T09:00:00.123456789Z"],
        ["2021-03-04", "0000-00-00", "2021-03-05"],
        ["2021-03-04T09:00:00Z", "2021-02-30T09:00:00Z"],
        ["2021-03-04T09:00:00Z", "2021-03-04T24:00:00Z"],
        ["2021-03-04T09:00:00Z", "2016-12-31T23:59:60Z"],
        ["2021-03-04T09:00:00Z", "2021-03-04T09:00:0\ud800Z"],
        ["2021-03-04", "2021-03-04T09:00:00Z"],
        ["2021-03-04", ""],
        ["2021-03-04\n"],
        [f"{UUID}\n{UUID}"],
        ["２０２１-03-04"],
        ["09:00-17:00"],
        ["09:00:00-17:00:00"],
    ],
)
def test_strings_that_python_would_not_hold_exactly_stay_strings(values):
    assert type_of(*values) == "str"


def test_optional_and_nullable_are_kept_apart():
    records = [{"a": 1, "b": None, "c": None, "d": 1}, {"b": 2, "d": 1}]
    assert of_records(records)["Root"] == "a?: int, b: int|null, c?: any|null, d: int"


def test_optional_all_allows_null_and_absence_in_every_field():
    found = inferred({"a": 1, "b": [{"c": "x"}]}, optional="all")
    assert found == {"$": "Root", "Root": "a?: int|null, b?: [B]|null", "B": "c?: str|null"}


def test_a_tiny_float_reads_although_another_field_needs_decimals():
    text = '{"a": [1e-400], "b": [0.5, 9007199254740993]}'
    provider = Provider.from_sample(text)
    doc = provider.load(text, validate=True)
    assert (doc.a[0], doc.b[1]) == (0.0, 9007199254740993)


def test_a_field_is_untyped_only_for_want_of_values():
    sample = {"a": None, "b": [], "c": {}, "d": None, "e": [], "f": 1}
    provider = Provider.from_sample(sample, hints={"d": "Any", "e[*]": int})
    assert [f.key for f in provider.schema.record("Root").fields if f.untyped] == ["a", "b", "c"]
