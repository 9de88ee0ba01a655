"""What a value that is read on demand could get wrong, and one that is built at once could not."""

import gc
import json
import sys
import time
from itertools import islice

import pytest

from jsonvalue import (
    JsonArray,
    JsonObject,
    JsonString,
    PathNotFoundError,
    Provider,
    ReaderOptions,
    ShapeError,
    WriterOptions,
    deserialize,
    deserialize_bytes,
    iter_records,
    serialize,
)

# The accelerator changes its way of searching at 16, 64 and 256 members.
SIZES = [0, 14, 15, 62, 63, 254, 255, 1000]


def filler(count):
    return "".join(f'"k{number}":[{number}],' for number in range(count))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("again", ['"id"', r'"\u0069d"'])
def test_a_repeated_key_has_its_first_place_and_its_last_value(size, again):
    text = f'{{"id":1,{filler(size)}{again}:2}}'
    node, view = deserialize(text), Provider.from_sample({"id": 0}).load(text)
    # Many times, because a large object gets a table only after some searches.
    assert [(node["id"], view.id) for _ in range(10)] == [(2, 2)] * 10
    assert len(node) == size + 1 and list(node) == list(json.loads(text))
    assert serialize(node) == serialize(view) == json.dumps(json.loads(text), separators=(",", ":"))


@pytest.mark.parametrize("size", [0, 100, 300])
@pytest.mark.parametrize("key", ["é", "a/b", 'a"\n', "😀", "\ud800", "\0", "é" * 300], ids=len)
def test_a_key_is_found_however_it_is_spelled(size, key):
    provider = Provider.from_sample({key: 0})
    (field,) = set(dir(provider.sample())) - {"json_value"}
    for spelling in (json.dumps(key).replace("/", "\\/"), serialize(key)):
        text = f"{{{filler(size)}{spelling}:7}}"
        node = deserialize(text)
        assert node[key] == getattr(provider.load(text), field) == 7
        assert key + "x" not in node and key[:-1] not in node


def test_a_key_is_not_found_by_the_text_of_its_escape():
    assert r"\n" not in deserialize(r'{"\n":1}') and r"\u0061" not in deserialize(r'{"\u0061":1}')


def test_the_last_of_a_repeated_tag_chooses_the_case(samples):
    provider = Provider.from_sample(samples / "events.jsonl")
    cases = {type(event): event for event in provider.stream(samples / "events.jsonl")}
    first, last = (serialize(event) for event in islice(cases.values(), 2))
    assert type(provider.load(f"{first[:-1]},{last[1:]}")) is type(provider.load(last))
    assert type(provider.load(first)) is not type(provider.load(last))


@pytest.mark.parametrize(
    ("text", "written", "as_decimal"),
    [
        ("12.50", "12.5", "12.50"),
        ("1E2", "100.0", "1E+2"),
        ("-0", "0", "0"),
        ("0.10000000000000001", "0.1", "0.10000000000000001"),
        ("1e400", "1E+400", "1E+400"),
        (r'"\u00e9\/\u000A"', r'"é/\n"', r'"é/\n"'),
    ],
)
def test_a_value_is_written_in_the_writers_spelling(text, written, as_decimal):
    for numbers, expected in [("float", written), ("decimal", as_decimal)]:
        options = ReaderOptions(numbers=numbers)
        node = deserialize(f"[{text}]", options)
        assert (serialize(node), serialize(node[0])) == (f"[{expected}]", expected)
        records = iter_records(f"[[{text}],[{text}]]".encode(), None, options)
        assert serialize(records) == f"[[{expected}],[{expected}]]"


@pytest.mark.parametrize("wrap", [lambda data: data, memoryview], ids=["bytearray", "memoryview"])
@pytest.mark.parametrize(
    "load",
    [
        deserialize_bytes,
        lambda data: Provider.from_sample({"rows": [{"name": "a"}]}).load(data),
        lambda data: list(iter_records(data, "$"))[-1],
        lambda data: list(iter_records(iter([data]), "$"))[-1],
    ],
    ids=["node", "view", "record", "record from chunks"],
)
def test_changing_the_callers_buffer_afterwards_changes_nothing(load, wrap):
    text = '{"rows":[{"name":"Ada"}]}'
    data = bytearray(text.encode())
    value = load(wrap(data))
    data[:] = b"0" * len(data)
    # This raises BufferError if the buffer is still borrowed.
    data.clear()
    assert value["rows"][0]["name"] == "Ada" and serialize(value) == text


def test_changing_the_result_of_to_python_changes_nothing():
    node = deserialize('{"a":[1]}')
    assert node == {"a": [1]}
    node.to_python()["a"].append(2)
    assert node == {"a": [1]} and serialize(node) == '{"a":[1]}'


def test_a_view_outlives_its_provider_its_iterator_and_later_loads():
    def text(name):
        return json.dumps([{"id": id, "user": {"name": name}} for id in range(50)]).encode()

    provider = Provider.from_sample(text("a"), reader=ReaderOptions(max_depth=77))
    loaded, rest = provider.load(text("Ada"))[30].user, iter(provider.load(text("Eve")))
    stream = provider.stream(text("Bob"))
    streamed = next(islice(stream, 30, None)).user
    for _ in range(20):
        assert provider.load(text("Zed"))[30].user.name == "Zed"
        assert len(list(provider.stream(text("Zed")))) == 50
    del provider, stream
    # Other options push the provider's own out of every cache.
    for depth in range(2000, 2200):
        deserialize("[]", ReaderOptions(max_depth=depth))
    gc.collect()
    assert (loaded.name, streamed.name, next(rest).user.name) == ("Ada", "Bob", "Eve")


@pytest.mark.parametrize("size", SIZES)
def test_an_error_has_the_path_of_the_value(size):
    rows = ",".join(['{"n":[1]}'] * size + [f'{{{filler(size)}"n":[0],"\\u006e":[1,"x"]}}'])
    text = f'{{{filler(size)}"a b":[{rows},{{}}]}}'
    provider = Provider.from_sample({"a b": [{"n": [1]}]})
    streamed = list(provider.stream(text.encode(), '$["a b"]'))
    for read, end in [
        (lambda: deserialize(text)["a b"][-2]["n"][-1].as_int(), f"[{size}].n[1]"),
        (lambda: deserialize(text)["a b"][-1]["n"], f"[{size + 1}].n"),
        (lambda: list(provider.load(text).a_b[size].n), f"[{size}].n[1]"),
        (lambda: provider.load(text).a_b[-1].n, f"[{size + 1}].n"),
        (lambda: streamed[size].n[1], f"[{size}].n[1]"),
    ]:
        with pytest.raises((ShapeError, PathNotFoundError)) as caught:
            read()
        assert caught.value.path == f'$["a b"]{end}'


def test_look_ups_in_a_loop_do_not_search_from_the_start():
    count = 200_000
    node = deserialize(f'{{"rows":{[[0]] * count},"by_key":{{{filler(count)}"end":0}}}}')
    # These take milliseconds. Searching would take over a minute, and is stopped at ten seconds.
    deadline = time.monotonic() + 10
    for place in range(count - 20_000, count):
        assert node["by_key"][f"k{place}"][0].as_int() == place and len(node["rows"][place]) == 1
        assert time.monotonic() < deadline


@pytest.mark.parametrize("depth", [1000, 1001, 1024, 1025, 1500])
def test_nesting_around_the_depth_of_the_index_is_read_and_written(depth):
    text = "[" * depth + "1.50" + "]" * depth
    node = deserialize(text, ReaderOptions(max_depth=depth))
    assert serialize(node, WriterOptions(max_depth=depth)) == text.replace("1.50", "1.5")
    tree = node.to_python()
    for _ in range(depth):
        node, (tree,) = node[0], tree
    assert node == tree == 1.5


@pytest.mark.parametrize("use", [len, list, serialize, lambda value: value[0], hash])
def test_a_value_that_was_never_initialised_raises(use):
    view = Provider.from_sample({"rows": [1]}).sample()
    for kind in (JsonArray, JsonObject, JsonString, type(view), type(view.rows)):
        with pytest.raises((AttributeError, TypeError, ValueError)):
            use(object.__new__(kind))


def test_a_loaded_value_cannot_be_initialised_again():
    node, view = deserialize("[1]"), Provider.from_sample({"id": 1}).load('{"id":2}')
    elements = iter(node)
    node.__init__([5, 6])
    with pytest.raises(TypeError, match="cannot be changed"):
        view.__init__(id=3)
    assert list(elements) == [1] and view.id == 2


def test_a_field_refuses_an_object_of_another_class():
    field = type(Provider.from_sample({"id": 1}).sample()).id
    with pytest.raises((TypeError, AttributeError)):
        field.__get__(sys)


def test_fields_that_are_read_in_turn_keep_their_own_values():
    keys = ["a" * size + end for size in range(20) for end in "bc"]
    data = {key: {"a" * len(key): len(key), key: key} for key in keys}
    view = Provider.from_sample(data, hints={"$": "record"}).load(
        serialize(dict(reversed(data.items())))
    )
    for key in [*keys, *sorted(keys * 2)]:
        assert getattr(getattr(view, key), key) == key
