import copy
import math
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from unittest.mock import ANY
from uuid import UUID

import pytest

from jsonvalue import (
    JsonArray,
    JsonBool,
    JsonError,
    JsonNull,
    JsonNumber,
    JsonObject,
    JsonString,
    JsonValue,
    LimitError,
    PathNotFoundError,
    ShapeError,
    WriteError,
    deserialize,
)

of = JsonValue.of


def nested(depth):
    return deserialize("[" * depth + "]" * depth)


def test_each_case_matches_with_its_value():
    match deserialize('{"id":7,"tags":["a",true,null],"more":1}'):
        case JsonObject({"id": JsonNumber(n), "tags": JsonArray([JsonString(s), *rest])}):
            assert (n, s, rest) == (7, "a", [JsonBool(True), JsonNull()])
        case _:
            pytest.fail("no match")
    match of({"a": 1}):
        case JsonObject({"b": _}) | JsonArray() | JsonNumber():
            pytest.fail("matched the wrong case")


@pytest.mark.parametrize(
    ("left", "right", "same"),
    [
        ("[1]", "[1.0]", True),
        ('{"a":1,"b":[{}]}', '{"b":[{}],"a":1}', True),
        ("[NaN]", "[NaN]", True),
        ("[true]", "[1]", False),
        ('{"a":[false]}', '{"a":[0]}', False),
        ('{"a":null}', "{}", False),
        ("[1,2]", "[2,1]", False),
        ("[]", "{}", False),
        ('"1"', "1", False),
    ],
)
def test_equality_is_structural_and_agrees_with_hashing(left, right, same):
    one, other = deserialize(left), deserialize(right)
    assert (one == other, one != other) == (same, not same)
    assert len({one, other}) == (1 if same else 2)


@pytest.mark.parametrize("value", ["paid", "", 0, 2.5, 10**30, Decimal("1.10"), True, False, None])
def test_a_scalar_equals_hashes_and_tests_as_its_python_value(value):
    assert of(value) == value
    assert {value: "found"}[of(value)] == "found"
    assert bool(of(value)) is bool(value)


def test_true_is_not_one():
    assert JsonBool(True) != 1
    assert JsonNumber(1) != True  # noqa: E712
    assert 1 not in of([True])


def test_arrays_are_sequences_and_objects_are_mappings():
    array, members = of([1, "b", None]), of({"a": 1, "b": [2]})
    assert isinstance(array, Sequence) and isinstance(members, Mapping)
    assert (array[-1], array[:2], list(reversed(array))) == (None, of([1, "b"]), [None, "b", 1])
    assert (array.index("b"), array.count(1), array.get(9), len(array)) == (1, 1, None, 3)
    assert dict(members) == {"a": 1, "b": of([2])}
    assert ("a" in members, members.get("z", 5), list(members.values())) == (True, 5, [1, [2]])


def test_an_array_is_searched_by_the_rules_of_equality():
    array = of([True, 1, "1", 1.0, [1], [True], float("nan"), Decimal(1)])
    wanted = [True, 1, of(1), [1], of([True]), of(float("nan")), False, {}]
    assert [array.count(item) for item in wanted] == [1, 3, 3, 1, 1, 1, 0, 0]
    assert [array.index(1), array.index(1, 2), array.index(1, -2), array.index([1], 0, 5)] == [
        *(1, 3, 7, 4)
    ]
    assert (array.count(ANY), array.index(ANY, -1)) == (8, 7)
    for arguments in [(True, 1), (1, 4, -1), ([1], 5)]:
        with pytest.raises(ValueError, match="not in the array"):
            array.index(*arguments)


@pytest.mark.parametrize(
    "use", [len, list, lambda v: v[0], lambda v: v["a"], lambda v: "a" in v, lambda v: v.get("a")]
)
def test_a_scalar_is_no_container(use):
    with pytest.raises(ShapeError) as caught:
        use(of({"rows": ["text"]})["rows"][0])
    assert (caught.value.path, caught.value.actual) == ("$.rows[0]", 'the string "text"')


def test_a_missing_key_lists_the_keys_and_is_a_lookup_error():
    with pytest.raises(PathNotFoundError) as caught:
        of({"a b": [{"rows": 1, "next": 2}]})["a b"][0]["row"]
    assert str(caught.value) == (
        'no key "row" in an object with the keys "rows", "next" at $["a b"][0].row'
    )
    assert isinstance(caught.value, KeyError) and isinstance(caught.value, IndexError)


@pytest.mark.parametrize(
    ("value", "method", "expected"),
    [
        (3.0, "as_int", 3),
        (Decimal("1E+30"), "as_int", 10**30),
        (3, "as_float", 3.0),
        (0.1, "as_decimal", Decimal("0.1")),
        (False, "as_bool", False),
        ("2024-02-29", "as_date", date(2024, 2, 29)),
        (
            "2024-02-29T10:00:00.500000000Z",
            "as_datetime",
            datetime(2024, 2, 29, 10, 0, 0, 500000, UTC),
        ),
        ("23:59", "as_time", time(23, 59)),
        ("-P1DT1.5S", "as_timedelta", -timedelta(days=1, seconds=1.5)),
        ("2.03:00:01", "as_timedelta", timedelta(days=2, hours=3, seconds=1)),
        (str(UUID(int=5)), "as_uuid", UUID(int=5)),
    ],
)
def test_reading_a_scalar(value, method, expected):
    result = getattr(of(value), method)()
    assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("value", "method"),
    [
        (0.4, "as_int"),
        (True, "as_int"),
        ("3", "as_int"),
        (1e23, "as_int"),
        (Decimal("1E+999999"), "as_int"),
        (2**53 + 1, "as_float"),
        (Decimal("1E+400"), "as_float"),
        (1, "as_bool"),
        (None, "as_str"),
        ("2024-02-29T10:00:00", "as_date"),
        ("2024-02-29", "as_datetime"),
        ("2021-03-04T09:00:00.123456789Z", "as_datetime"),
        ("P1M", "as_timedelta"),
        ("PT0.0000001S", "as_timedelta"),
        ("0" * 32, "as_uuid"),
        ({}, "as_array"),
        ([], "as_object"),
    ],
)
def test_reading_never_truncates_or_guesses(value, method):
    with pytest.raises(ShapeError) as caught:
        getattr(of({"x": value})["x"], method)()
    assert caught.value.path == "$.x"


@pytest.mark.parametrize(
    "span", [timedelta(0), timedelta(-3), timedelta(1, 10, 5), timedelta(0, -0.5)]
)
def test_a_duration_comes_back(span):
    assert of(span).as_timedelta() == span


def test_set_and_remove_return_new_trees():
    before = of({"a": [{"n": 1}, {"n": 2}], "z": 0})
    assert str(before.set("a[*].n", [5])) == '{"a":[{"n":[5]},{"n":[5]}],"z":0}'
    assert str(before.set(("a", -1, "new"), None)) == '{"a":[{"n":1},{"n":2,"new":null}],"z":0}'
    assert str(before.remove("$.a[0]").remove("z")) == '{"a":[{"n":2}]}'
    assert before.remove("a[*]")["a"] == []
    assert before.set("$", 1) == 1
    assert str(before) == '{"a":[{"n":1},{"n":2}],"z":0}'


@pytest.mark.parametrize(
    ("path", "kind", "at"),
    [
        ("b.c", PathNotFoundError, "$.b"),
        ("a[1]", PathNotFoundError, "$.a[1]"),
        ("a[0].x", ShapeError, "$.a[0]"),
    ],
)
def test_a_change_needs_its_path(path, kind, at):
    for change in (lambda v: v.set(path, 1), lambda v: v.remove(path)):
        with pytest.raises(kind) as caught:
            change(of({"a": [1]}))
        assert caught.value.path == at


def test_no_caller_can_change_a_tree():
    inner = [1]
    nodes = [of({"a": inner}), JsonObject({"a": inner}), JsonObject().set("a", inner)]
    inner.append(2)
    for node in nodes:
        node.to_python()["a"].append(3)
        assert str(node) == '{"a":[1]}'
    with pytest.raises(AttributeError):
        JsonNumber(1).value = 2
    with pytest.raises(TypeError):
        nodes[0]["a"] = 2
    nodes[0].__init__({})
    assert str(nodes[0]) == '{"a":[1]}'


@pytest.mark.parametrize(
    "make",
    [
        JsonValue,
        lambda: JsonNumber(True),
        lambda: JsonString(1),
        lambda: JsonArray("ab"),
        lambda: JsonObject([]),
    ],
)
def test_a_case_holds_only_its_own_kind(make):
    with pytest.raises(TypeError):
        make()


def test_python_data_is_copied_as_it_would_be_written():
    @dataclass
    class Row:
        _id: int
        day: date

    value = of({1: (Row(7, date(2024, 1, 2)),), None: (n for n in range(2)), "inf": math.inf})
    assert str(value) == '{"1":[{"_id":7,"day":"2024-01-02"}],"null":[0,1],"inf":Infinity}'
    assert type(value.to_python()["inf"]) is float


def test_what_has_no_json_form_is_refused_with_its_path():
    cycle = {"a": []}
    cycle["a"].append(cycle)
    for value, path in [
        (cycle, "$.a[0]"),
        ([{"n": object()}], "$[0].n"),
        ([{1: 0, "1": 0}], "$[0]"),
    ]:
        with pytest.raises(WriteError) as caught:
            of(value)
        assert caught.value.path == path


def test_nodes_and_errors_pickle():
    node = deserialize('{"a":[NaN,1e400,"\\ud800"]}')
    assert pickle.loads(pickle.dumps(node)) == node == copy.deepcopy(node)
    for fail in (lambda: deserialize("[1,"), node.as_int, lambda: node["b"]):
        with pytest.raises(JsonError) as caught:
            fail()
        back = pickle.loads(pickle.dumps(caught.value))
        assert (type(back), str(back), vars(back)) == (
            caught.type,
            str(caught.value),
            vars(caught.value),
        )


def test_repr_is_short_and_cannot_act_on_a_terminal():
    assert repr(of({"a": ["\x1b\x9b"]})) == 'JsonObject({"a":["\\u001b\\u009b"]})'
    assert len(repr(of(list(range(1000))))) < 250


OPERATIONS = [
    hash,
    str,
    repr,
    pickle.dumps,
    lambda v: v == deserialize(str(v)),
    lambda v: of(v.to_python()),
    lambda v: v.set((0,) * (len(str(v)) // 2 - 1), 1),
]


@pytest.mark.parametrize("operation", OPERATIONS)
def test_everything_works_to_400_levels_and_deeper_is_at_worst_a_limit(operation):
    assert operation(nested(400)) is not False
    try:
        operation(nested(1024))
    except LimitError as error:
        assert "400 levels" in str(error)


def test_a_bad_value_given_to_set_is_blamed_where_it_would_stand():
    with pytest.raises(WriteError) as caught:
        deserialize('{"a":[[1]]}')["a"].set("[0][*]", {"x": object()})
    assert caught.value.path == "$.a[0][*].x"
