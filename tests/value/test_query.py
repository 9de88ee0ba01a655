import json
from decimal import Decimal

import pytest

from jsonvalue import JsonError, JsonValue, ReaderOptions, ShapeError, deserialize, iter_records
from jsonvalue.path import WILDCARD
from jsonvalue.value.query import NOTHING, Filter


def test_the_compliance_suite(suites):
    cases = json.loads((suites / "jsonpath-cts.json").read_bytes())["tests"]
    assert len(cases) > 700
    for case in cases:
        if "document" in case:
            found = deserialize(json.dumps(case["document"])).select(case["selector"])
            assert JsonValue.of(found) in JsonValue.of(case.get("results") or [case["result"]]), (
                case
            )
        elif not is_a_plain_path(case["selector"]):
            with pytest.raises(JsonError, match="cannot read the path"):
                JsonValue.of({}).select(case["selector"])


def is_a_plain_path(text):
    """Plain paths allow more than the RFC does, such as a dash in a name."""
    try:
        list(iter_records(b"{}", text))
    except JsonError as error:
        return "cannot read the path" not in str(error)
    return True


def test_a_match_knows_its_path():
    [node] = deserialize('{"a": [{"b": [1, "x"]}]}')["a"].select("$..[?@ == 'x']")
    with pytest.raises(ShapeError, match=r"at \$\.a\[0\]\.b\[1\]"):
        node.as_int()


def test_a_filter_compares_numbers_exactly():
    ids = deserialize("[9007199254740992, 9007199254740993, 1, true]")
    assert ids.select("[?@ == 9007199254740993]") == [9007199254740993]
    assert ids.select("[?@ == 1]") == [1]
    prices = deserialize("[0.1, 0.2]", ReaderOptions(numbers="decimal"))
    assert len(prices.select("[?@ == 0.1]")) == 1


def test_a_string_is_not_read_as_json():
    assert JsonValue.of('{"a": 1}').select("$..a") == []


def test_descendants_are_found_at_any_depth_that_can_be_loaded():
    assert deserialize("[" * 350 + '{"a":1}' + "]" * 350).select("$..a") == [1]


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("$[?@]", '[0, "", false, null]', [0, "", False, None]),
        ("$[?@.a == @.b].i", '[{"a":[1],"b":[true],"i":0},{"a":[1],"b":[1.0],"i":1}]', [1]),
        ("$[?count(@) == 1]", '[5, "ab", []]', [5, "ab", []]),
        ("$[?value(@) == 5]", "[5, 6]", [5]),
        ("$.a[0:2]", '{"a": "xyz"}', []),
        ("$..[0]", '{"0": 1, "a": "xyz"}', []),
        ("$[?@.名前 == 1]..a名", '[{"名前": 1, "a名": 2}]', [2]),
        ("$[?@ == 0e1 || @ == 1e400]", "[0, 1, 1e400]", [0, Decimal("1e400")]),
        ("$[?@ > 0.1]", "[0.1, 0.2, NaN, true, 1]", [0.2, 1]),
        ("$[?@[?@ == $[0][0]]]", "[[1], [2], [2, 1]]", [[1], [2, 1]]),
        ("$[?count(@[?@ == 1, ?@ > 0]) == 2]", "[[1], [2]]", [[1]]),
        ("$[?search(@.a, @.b)].a", r'[{"a": "1", "b": "\\d"}, {"a": "2", "b": "2"}]', ["2"]),
    ],
)
def test_what_the_libraries_get_wrong(query, text, expected):
    assert JsonValue.of(deserialize(text).select(query)) == JsonValue.of(expected)


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("@.id in [1,2]", 'no "in", so compare each value: @.id == 1 || @.id == 2'),
        ("@.a and @.b", 'write && for "and"'),
        ("@.a = 1", "write == to compare"),
        ("@.a <> 1", "write != for <>"),
        ("@.a == True", "in lower case"),
        ("@.a == paid", "a string needs quotes"),
        ("@.first-name == 1", '@["first-name"]'),
        ("!@.a == 1", "write !(@.a == 1)"),
        ("@.a == 1 == 2", "a test cannot be compared"),
        ("length(@) && @.b", "must be compared"),
        ("@.a == -01", "invalid number"),
        ("@.a == 1e99999999999999999999", "too large"),
        ("(" * 2000 + "@" + ")" * 2000, "nested too deeply"),
        (r"search(@.a, '\\d+')", r"I-Regexp (RFC 9485), which has no \d: write [0-9]"),
        (r"search(@.a, '\d+')", r"I-Regexp (RFC 9485), which has no \d: write [0-9]"),
        (r"search(@.a, 'a\.b')", "write two backslashes"),
        ("match(@.a, '(?i)paid')", "has no flags such as (?i): write both cases"),
    ],
    ids=lambda text: text[:24],
)
def test_a_wrong_filter_says_how_to_write_it(expression, advice):
    with pytest.raises(JsonError, match="cannot read the path") as caught:
        JsonValue.of([]).select(f"$[?{expression}]")
    assert advice in str(caught.value)


def test_a_filter_lists_what_it_does_with_each_path():
    found = Filter("1 < @.a[0] && !@.b || search(@.c, 'x') && @.d.e[?@.f == 2] && @.a == @.g")
    assert found.reads == (("a", 0), ("b",), ("c",), ("d", "e"), ("a",), ("g",))
    assert found.tested == (("b",),)
    assert found.compared == (
        (("a", 0), ">", 1),
        (("c",), "search", NOTHING),
        (("d", "e", WILDCARD, "f"), "==", 2),
        (("a",), "==", NOTHING),
        (("g",), "==", NOTHING),
    )


def test_in_a_table_a_null_does_not_exist():
    rows = [{"a": 0}, {"a": None}, {}]
    assert Filter("@.a").test(rows) == [True, True, False]
    assert Filter("@.a", null_is_absent=True).test(rows) == [True, False, False]
    assert Filter("@.a == null", null_is_absent=True).test(rows) == [False, True, False]
