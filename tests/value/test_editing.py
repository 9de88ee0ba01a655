"""An edit copies the containers on its path. All else stays shared, and reads as before."""

import copy
import gc
import json
import pickle
import sys
import time
import tracemalloc
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jsonvalue import (
    ABSENT,
    ACCELERATED,
    JsonString,
    JsonValue,
    PathNotFoundError,
    Provider,
    ReaderOptions,
    ShapeError,
    WriterOptions,
    deserialize,
    diff,
    iter_chunks,
    merge_patch,
    patch,
    replace,
    serialize,
)

KEYS = st.sampled_from("abc")
TREES = st.recursive(
    st.sampled_from([None, True, 1, 0.5, "é"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)


def places(tree, keys=()):
    yield keys, tree
    if isinstance(tree, dict | list):
        for key in tree if isinstance(tree, dict) else range(len(tree)):
            yield from places(tree[key], (*keys, key))


def pointer(keys):
    return "".join(f"/{key}" for key in keys)


@given(TREES, st.data())
def test_a_series_of_edits_gives_what_it_gives_on_plain_data(tree, data):
    plain = {"a": tree, "b": [[1], {"c": tree}, [tree]]}
    node = original = deserialize(json.dumps(plain))
    plain = json.loads(json.dumps(plain))
    versions, operations = [(node, json.dumps(plain))], []
    for _ in range(data.draw(st.integers(1, 6))):
        found = dict(places(plain))
        if len(found) == 1:
            break
        keys = data.draw(st.sampled_from(list(found)[1:]))
        source = data.draw(st.sampled_from(list(found)))
        parent, path = found[keys[:-1]], pointer(keys)
        match data.draw(st.sampled_from(["replace", "remove", "copy"])):
            case "replace":
                parent[keys[-1]] = copy.deepcopy(new := data.draw(TREES))
                node = node.set(keys, new)
                operations.append({"op": "replace", "path": path, "value": new})
            case "remove":
                del parent[keys[-1]]
                node = node.remove(keys)
                operations.append({"op": "remove", "path": path})
            case "copy":
                put = parent.insert if isinstance(parent, list) else parent.__setitem__
                put(keys[-1], copy.deepcopy(found[source]))
                operations.append({"op": "copy", "path": path, "from": pointer(source)})
                node = patch(node, operations[-1:])
        versions.append((node, json.dumps(plain)))
    versions.append((patch(original, operations), json.dumps(plain)))
    for version, text in versions:
        expected = json.loads(text)
        assert json.dumps(version.to_python()) == text
        assert version == expected and hash(version) == hash(JsonValue.of(expected))
        assert pickle.loads(pickle.dumps(version)) == deserialize(text) == version
        assert serialize([version]) == serialize([expected])
        for options in (WriterOptions(indent=1, sort_keys=True), WriterOptions(buffer_size=4)):
            assert b"".join(iter_chunks(version, options)).decode() == serialize(expected, options)
        assert all(version.select(keys) == [value] for keys, value in places(expected))


def test_an_error_has_the_path_at_which_a_value_stands_after_the_edit():
    text = '{"rows":[{"n":1},{"n":2},{"n":"x"}],"o":{"n":"y"}}'
    with pytest.raises(ShapeError, match=r"at \$\.rows\[1\]\.n"):
        deserialize(text).remove("rows[0]")["rows"][1]["n"].as_int()
    view = Provider.from_sample('{"rows":[{"n":1}],"o":{"n":1}}').load(text)
    shorter = replace(view, {"rows[0]": ABSENT})
    with pytest.raises(ShapeError, match=r"at \$\.rows\[1\]\.n"):
        [row.n for row in shorter.rows]
    with pytest.raises(ShapeError, match=r"at \$\.o\.n"):
        _ = shorter.o.n


ROWS = serialize({"big": {"x": 0, "rows": [{"id": n, "name": f"row {n}"} for n in range(5000)]}})


@pytest.mark.parametrize(
    ("typed", "edit"),
    [
        (False, lambda big, n: big.set("x", n)),
        (False, lambda big, n: big.remove("x")),
        (False, lambda big, n: patch(big, [{"op": "add", "path": "/x", "value": n}])),
        (False, lambda big, n: merge_patch(big, {"x": n})),
        (True, lambda big, n: replace(big, x=n)),
        (True, lambda big, n: replace(big, {"x": n})),
        (True, lambda big, n: merge_patch(big, {"x": n})),
    ],
)
def test_what_is_not_changed_is_shared(typed, edit):
    doc = Provider.from_sample('{"big":{"x":0,"rows":[{"id":1,"name":"a"}]}}').load(ROWS)
    big = (lambda: doc.big) if typed else (lambda: doc["big"])
    edit(big(), 0)
    gc.collect()
    tracemalloc.start()
    try:
        copies = [edit(big(), n) for n in range(8)]
        assert all(each["rows"][4999]["id"] == 4999 and serialize(each) for each in copies)
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < len(ROWS)


@pytest.mark.parametrize("member", ["text", {"id": 1}])
def test_copies_of_a_wide_object_share_its_members_and_then_let_them_go(member):
    doc = deserialize(serialize({"big": {f"key {n}": member for n in range(5000)}}))
    tracemalloc.start()
    try:
        copies = [doc["big"].set("x", n) for n in range(20)]
        assert tracemalloc.get_traced_memory()[0] < 2 * 20 * sys.getsizeof(copies[0].to_python())
        assert [(each["x"], each["key 9"]) for each in copies] == [(n, member) for n in range(20)]
        del copies
        assert tracemalloc.get_traced_memory()[0] < 100_000
    finally:
        tracemalloc.stop()


def test_a_long_patch_takes_time_in_proportion_to_its_length():
    def seconds(count):
        operations = [{"op": "add", "path": f"/a/k{n}", "value": n} for n in range(count)]
        start = time.process_time()
        assert len(patch(deserialize('{"a":{"b":[]}}'), operations)["a"]) == count + 1
        return time.process_time() - start

    assert seconds(30_000) < 30 * seconds(3000)


def test_a_value_that_is_moved_or_copied_is_then_changed_in_one_place_only():
    operations = [
        {"op": "add", "path": "/a/b/-", "value": 2},
        {"op": "move", "from": "/a", "path": "/m"},
        {"op": "copy", "from": "/m", "path": "/c"},
        {"op": "add", "path": "/c/b/-", "value": 3},
    ]
    changed = patch(deserialize('{"a":{"b":[1],"z":{}}}'), operations)
    assert changed == {"m": {"b": [1, 2], "z": {}}, "c": {"b": [1, 2, 3], "z": {}}}


def test_a_pointer_that_ends_in_a_dash_appends():
    doc = deserialize('{"xs":[1,2],"o":{}}')
    assert doc.set("#/xs/-", 3).set("#/o/-", 4) == {"xs": [1, 2, 3], "o": {"-": 4}}
    assert replace(Provider.from_sample(doc).sample(), {"#/xs/-": 3}).xs == [1, 2, 3]
    with pytest.raises((PathNotFoundError, ShapeError)):
        doc.remove("#/xs/-")


@pytest.mark.parametrize("text", ['{"a":2}', b'{"a":2}', ' \n[{"op":"remove","path":"/a"}]'])
@pytest.mark.parametrize("function", [merge_patch, patch, diff])
def test_json_text_must_be_parsed_first(function, text):
    for arguments in (({"a": 1}, text), (text, [])):
        with pytest.raises(ShapeError, match="parse it first, with deserialize"):
            function(*arguments)


def test_a_string_still_replaces_a_whole_value():
    assert merge_patch({"a": 1}, "bar") == "bar"
    assert merge_patch({"a": 1}, JsonString("[x]")) == "[x]"


def test_a_patch_finds_a_decimal_equal_to_the_float_of_its_spelling():
    view = Provider.from_sample('{"price":19.99}', hints={"price": Decimal}).sample()
    assert patch(view, [{"op": "test", "path": "", "value": {"price": 19.99}}]) == view
    assert patch({"p": 19.99}, [{"op": "test", "path": "/p", "value": Decimal("19.990")}])
    assert diff(view, {"price": 19.99}) == []
    with pytest.raises(ValueError, match=r"for the number 19\.98, not the number 19\.99"):
        patch(view, [{"op": "test", "path": "/price", "value": 19.98}])


def test_equal_text_is_not_equal_data_if_it_was_read_differently():
    exact = deserialize("[0.1]", ReaderOptions(numbers="decimal"))
    assert deserialize("[0.1]") == deserialize("[ 0.1 ]") != exact
    assert deserialize('{"a":1,"b":[NaN]}') == deserialize('{"b":[NaN],"a":1.0}')


@pytest.mark.skipif(not ACCELERATED, reason="without an index, everything is built at once")
def test_comparing_equal_documents_builds_neither():
    left, right = deserialize(ROWS), deserialize(json.dumps(json.loads(ROWS), indent=1))
    tracemalloc.start()
    try:
        assert left == right
        assert tracemalloc.get_traced_memory()[0] < 10_000
    finally:
        tracemalloc.stop()
