import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jsonvalue import (
    JsonError,
    JsonValue,
    Provider,
    ShapeError,
    deserialize,
    diff,
    merge_patch,
    patch,
)

TREES = st.recursive(
    st.sampled_from([None, True, 0, 1, "a"]),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["a", "0", "-", "", "~1", "a/b"]), inner, max_size=3)
    ),
    max_leaves=10,
)


def test_the_public_suite(suites):
    cases = json.loads((suites / "json-patch.json").read_bytes())
    cases = [case for case in cases if not case.get("disabled")]
    assert len(cases) > 80
    for case in cases:
        before = deserialize(json.dumps(case["doc"]))
        if "error" in case:
            with pytest.raises(JsonError, match="of the patch"):
                patch(before, case["patch"])
        else:
            assert patch(before, case["patch"]) == case["expected"], case
            assert patch(before, diff(before, case["expected"])) == case["expected"], case
        assert before == case["doc"]


@given(TREES, TREES)
def test_a_diff_turns_one_value_into_the_other(a, b):
    operations = diff(a, b)
    assert patch(a, operations) == b
    assert bool(operations) == (JsonValue.of(a) != b)


def test_an_insertion_is_one_operation():
    assert diff([1, 2, 3], [1, 9, 2, 3]) == [{"op": "add", "path": "/1", "value": 9}]
    assert diff({"a": [1, 2]}, {"a": [2]}) == [{"op": "remove", "path": "/a/0"}]


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (
            {"op": "test", "path": "/a/0", "value": True},
            r"for true, not the number 1 at \$\.a\[0\]",
        ),
        ({"op": "remove", "path": "/a/-1"}, r"at \$\.a"),
        ({"op": "add", "path": "/a/2", "value": 0}, 'no place "2" in an array of 1'),
        ({"op": "move", "from": "/a", "path": "/a/0"}, "into itself"),
        ({"op": "remove", "path": "/~2"}, "JSON Pointer"),
        ({"op": "replace", "path": "/b", "value": 0}, 'no key "b"'),
        ("remove", 'has no "op"'),
    ],
)
def test_an_error_says_which_operation_failed_and_why(operation, message):
    with pytest.raises(JsonError, match=f"operation 1 of the patch: .*{message}"):
        patch({"a": [1]}, [{"op": "test", "path": "", "value": {"a": [1.0]}}, operation])


@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        ({"a": {"b": 1, "c": 2}}, {"a": {"b": None}, "d": 3}, {"a": {"c": 2}, "d": 3}),
        ({"a": [1, 2]}, {"a": [None]}, {"a": [None]}),
        ({"a": None}, {}, {"a": None}),
        ([1], {"a": {"b": None}}, {"a": {}}),
        ({"a": 1}, None, None),
    ],
)
def test_merging(before, changes, after):
    kept = json.dumps(before)
    assert merge_patch(before, changes) == after
    assert json.dumps(before) == kept


def test_a_patched_view_is_a_checked_view():
    order = Provider.from_sample({"id": 1, "day": "2024-05-06"}).load(
        '{"id":1,"day":"2024-05-06","x":1}'
    )
    later = merge_patch(order, {"day": date(2025, 1, 1)})
    assert (type(later), later.day, later["x"], order.day.year) == (
        type(order),
        date(2025, 1, 1),
        1,
        2024,
    )
    assert patch(order, diff(order, later)) == later
    with pytest.raises(ShapeError, match=r"at \$\.id"):
        merge_patch(order, {"id": None})
    with pytest.raises(ShapeError, match=r"at \$\.day"):
        patch(order, [{"op": "replace", "path": "/day", "value": "soon"}])


def test_a_patch_may_change_the_case_of_a_union():
    events = [{"type": "move", "x": 1}, {"type": "say", "text": "hi"}]
    move, say = Provider.from_sample(events, hints={"$[*]": "tag:type"}).sample()
    assert patch(move, diff(move, say)).text == "hi"
