"""`#/a/b` is a JSON Pointer wherever a path is taken, unless a key has that name."""

import io
import json
import pickle

import pytest

from jsonvalue import (
    JsonError,
    PathNotFoundError,
    Provider,
    ReaderOptions,
    convert,
    deserialize,
    iter_entries,
    iter_records,
    replace,
    to_arrow,
)

ROWS = [{"n": 1}, {"n": 2}]
CASES = pytest.mark.parametrize(
    ("data", "pointer"),
    [
        ({"x": 0, "a": {"b": ROWS}}, "#/a/b"),
        ({"a": [{"7": []}, {"7": ROWS}]}, "#/a/1/7"),
        ([{"x/y": {"~ .": ROWS}}], "#/0/x~1y/~0%20."),
        ({"x": 0, "#/a/b": ROWS, "a": {"b": [{"n": 9}]}}, "#/a/b"),
        ({"#/a": {"b": ROWS}}, "#/a.b"),
        ({"#/a b": ROWS}, "#/a b"),
    ],
)


@CASES
def test_nodes(data, pointer):
    node = deserialize(json.dumps(data))
    assert node.select(pointer) == [ROWS]
    assert node.set(pointer, "new").select(pointer) == ["new"]
    assert ROWS not in node.remove(pointer).select(pointer)


@CASES
@pytest.mark.parametrize("buffer_size", [1, 65536])
def test_streams(data, pointer, buffer_size):
    text, options = json.dumps(data).encode(), ReaderOptions(buffer_size=buffer_size)
    assert list(iter_records(text, pointer, options=options)) == ROWS
    assert list(iter_records(text + b"\n" + text, pointer, options=options)) == ROWS * 2


@CASES
def test_providers_and_tables(data, pointer):
    text = json.dumps(data).encode()
    for sample in (data, text):
        assert [row.n for row in Provider.from_sample(sample, at=pointer).stream(text)] == [1, 2]
    whole = Provider.from_sample(data)
    assert [row.n for row in whole.stream(text, pointer)] == [1, 2]
    assert replace(whole.sample(), {pointer: []}).json_value.select(pointer) == [[]]
    for provider in (None, whole):
        assert to_arrow(text, pointer, provider).read_all().to_pylist() == ROWS


@pytest.mark.parametrize(
    ("data", "pointer"),
    [
        ({"a": {"b/c": ROWS, "d": 1}}, "#/a/b~1c"),
        ({"a": 1, "#/a": 2}, "#/a"),
        ({"#/a": {"b": 1}}, "#/a.b"),
    ],
)
def test_hints(data, pointer):
    provider = Provider.from_sample(data, hints={pointer: "json"})
    changed = deserialize(json.dumps(data)).set(pointer, "anything")
    assert not pickle.loads(pickle.dumps(provider)).validate(changed)
    assert Provider.from_sample(data).validate(changed)


@pytest.mark.parametrize("column", ["day", "#/day"])
def test_a_hint_for_a_column(column):
    out = io.BytesIO()
    convert(
        f"{column}\n7\n".encode(), out, from_format="csv", to_format="jsonl", hints={"#/day": str}
    )
    assert json.loads(out.getvalue()) == {column: "7"}


def test_entries():
    assert dict(iter_entries(b'{"a": [{"k": 1}]}', "#/a/0")) == {"k": 1}


def test_a_stream_cannot_take_back_the_records_of_a_pointer():
    with pytest.raises(JsonError, match=r'write \$\.a or \$\["#/a"\]'):
        list(iter_records(b'{"a": [1], "#/a": [2]}', "#/a"))


def test_a_pointer_that_leads_nowhere():
    node = deserialize('{"a": [1]}')
    assert node.select("#/a/1") == node.select("#/b") == []
    with pytest.raises(PathNotFoundError, match=r"at \$\.a\[1\]"):
        node.remove("#/a/1")
    with pytest.raises(PathNotFoundError, match=r"at \$\.b"):
        list(iter_records(b'{"a": [1]}', "#/b/c"))


def test_set_adds_a_plain_key():
    assert [*map(type, deserialize("{}").set("#/a", 1).to_python())] == [str]
    assert deserialize('{"#/a": 1}').set("#/b", 2) == {"#/a": 1, "#/b": 2}


def test_a_hint_through_a_key_like_a_pointer_wins_over_the_guess_of_a_mapping():
    provider = Provider.from_sample({"#/a/b": {"c": 1}}, hints={"#/a/b.c": str})
    assert provider.load('{"#/a/b": {"c": "x"}}').a_b.c == "x"
