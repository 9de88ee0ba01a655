import csv
import io
import json
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jsonvalue import (
    JsonValue,
    Provider,
    ReaderOptions,
    convert,
    deserialize_bytes,
    serialize_bytes,
)

FROZEN = Path(__file__).parent.parent / "frozen"
EXACT = ReaderOptions(numbers="decimal")

LOOKALIKES = [
    *("7", "-7", "1.5", "1,5", "1,234.50", "1 234", ".5", "1e3", "00420", "true", "FALSE", "NaN"),
    *("null", "[]", "[1,2]", '{"a":1}', "[x]", "=1", "'=1", "''=1", "'", "'tis", "'[1]", "", " "),
    *("a.b", "a\\.b", "a\\", "No.", "1.2", "value", "column_1", "sep=,x", "# x", "a;b", "\ufeffa"),
]
texts = (
    st.sampled_from(LOOKALIKES)
    | st.text("a1.,;|\t\r\n \"'\\=-[]é", max_size=5)
    | st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=4)
)
numbers = (
    st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.decimals(allow_nan=False, allow_infinity=False)
)
scalars = texts | numbers | st.booleans()
values = st.recursive(
    st.none() | scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


@st.composite
def tables(draw):
    """Records that share keys, with columns of one kind and columns of any."""
    nested = st.builds(dict.fromkeys, st.just(draw(st.lists(texts, max_size=2))), scalars)
    kinds = st.sampled_from([texts, numbers, scalars, values, nested])
    columns = draw(st.dictionaries(texts, kinds, min_size=1, max_size=4))
    optional = {key: st.none() | kind for key, kind in columns.items()}
    record = st.fixed_dictionaries({"row_id": st.integers(0, 9)}, optional=optional)
    return draw(st.lists(record, min_size=1, max_size=5))


def to_csv(records, **settings):
    out = io.BytesIO()
    convert(serialize_bytes(records), out, to_format="csv", **settings)
    return out.getvalue()


def from_csv(table, **settings):
    out = io.BytesIO()
    convert(table, out, from_format="csv", **settings)
    return deserialize_bytes(out.getvalue(), EXACT)


def exact(records):
    return deserialize_bytes(serialize_bytes(records), EXACT)


def normalized(node):
    """Drop what a table cannot keep: null members, and objects that have no others."""

    def pruned(value):
        if not isinstance(value, dict):
            return value
        members = {key: pruned(item) for key, item in value.items()}
        return {key: item for key, item in members.items() if item is not None} or None

    return JsonValue.of([pruned(record) for record in node.to_python()])


@settings(max_examples=150)
@given(tables(), st.sampled_from(",;\t|"), st.booleans())
def test_our_own_csv_converts_back(records, delimiter, excel):
    table = to_csv(records, delimiter=delimiter, excel=excel)
    mark = {"decimal_mark": "."} if delimiter == ";" else {}
    assert normalized(from_csv(table, **mark)) == normalized(exact(records))
    lines = io.StringIO(table.decode("utf-8-sig"), newline="")
    rows = list(csv.reader(lines, delimiter=delimiter, strict=True))
    assert len(rows) == len(records) + 1 and len(set(map(len, rows))) == 1


@settings(max_examples=60)
@given(tables())
def test_both_paths_and_the_number_of_passes_agree(tmp_path_factory, records):
    path = tmp_path_factory.getbasetemp() / "both_paths.jsonl"
    path.write_bytes(b"\n".join(map(serialize_bytes, records)))
    out = io.BytesIO()
    convert(path, out, to_format="csv")
    assert out.getvalue() == to_csv(records)
    one_pass = to_csv(records, provider=Provider.from_sample(path))
    if not one_pass.startswith((b"value\n", b'"value"\n')):
        assert normalized(from_csv(one_pass)) == normalized(exact(records))


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("text", LOOKALIKES)
def test_text_stays_text_as_a_key_and_as_a_cell(text, delimiter):
    for records in (
        [{text: text}],
        [{"v": text, "w": None}, {"v": 1, "w": text}],
        [{"v, w": text, "n": 1}, {"v, w": 1, "n": 2}],
        [{"o": {text: text}, "n": 1}],
    ):
        assert from_csv(to_csv(records, delimiter=delimiter)) == exact(records)


@pytest.mark.parametrize(
    ("number", "cell"),
    [
        *((number, number) for number in ("10e3", "250e12", "1e5", "-30E41", "30E-41")),
        *(("10E3", "10E+3"), ("1234e56", "1234e+56"), ("5E003", "5E+003"), ("0e10", "0e+10")),
    ],
)
def test_a_number_with_an_exponent_stays_a_number(number, cell):
    out = io.BytesIO()
    convert(f'[{{"n":{number}}},{{"n":7}}]'.encode(), out, to_format="csv")
    assert out.getvalue() == f"n\n{cell}\n7\n".encode()
    assert from_csv(out.getvalue()) == exact([{"n": Decimal(number)}, {"n": 7}])


def test_a_record_of_nulls_is_kept():
    for records in ([{"a": None, "b": None}, {"a": "x", "b": 1}], [{"a": 1}, {"a": None}]):
        assert from_csv(to_csv(records)) == exact(records)


@pytest.mark.parametrize("keys", ["b", "ab"])
@pytest.mark.parametrize(
    "values", [["x", None, ["p", "q"]], ["7", {"17": 1}, None], ["x", None, 1], ["", 1]]
)
def test_columns_that_all_mix_text_with_other_values_convert_back(keys, values):
    if len(keys) > 1:
        values = [value if value != "" else "x" for value in values]
    records = [dict.fromkeys(keys, value) for value in values]
    assert from_csv(to_csv(records)) == exact(records)


def test_without_the_guard_apostrophes_are_left_alone():
    records = [{"a": "'=1", "b": "=1"}]
    assert from_csv(to_csv(records, formula_guard=False), formula_guard=False) == exact(records)


def test_the_sample_orders_convert_back(samples):
    orders = json.loads((samples / "orders.json").read_text(), parse_float=Decimal)["orders"]
    assert normalized(from_csv(to_csv(orders))) == normalized(exact(orders))


def test_tweets_convert_back(corpus):
    tweets = json.loads((corpus / "twitter.json").read_text(), parse_float=Decimal)["statuses"]
    assert normalized(from_csv(to_csv(tweets))) == normalized(exact(tweets))


def test_a_file_from_the_first_release_reads_the_same():
    """Never write these two files again: users hold files like them."""
    records = deserialize_bytes((FROZEN / "conventions.json").read_bytes(), EXACT)
    assert from_csv(FROZEN / "conventions.csv") == records


def test_the_conventions_are_still_written_the_same():
    out = io.BytesIO()
    convert(FROZEN / "conventions.json", out, to_format="csv")
    assert out.getvalue() == (FROZEN / "conventions.csv").read_bytes()
