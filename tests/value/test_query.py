import json

import pytest

from jsonvalue import JsonError, JsonValue, ReaderOptions, ShapeError, deserialize, iter_records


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
