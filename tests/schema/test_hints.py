from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

import pytest

from jsonvalue import Json, JsonError, JsonValue, PathNotFoundError, Provider, serialize
from tests.schema.sketch import inferred, of_records, type_of


@pytest.mark.parametrize(
    ("values", "hint", "expected"),
    [
        (["2024-01-02"], str, "str"),
        ([1], float, "float"),
        ([2.0], int, "int"),
        ([1.5], Decimal, "decimal"),
        (["12", "-3"], int, "int<quoted>"),
        (["12", 3], int, "int|int<quoted>"),
        (["1.50"], "Decimal", "decimal<quoted>"),
        (["1e3"], float, "float<quoted>"),
        ([None], UUID, "uuid|null"),
        ([None], bool, "bool|null"),
        (["09:00-05:00"], time, "time"),
        ([1], str, "int|str"),
        ([1], int | str | None, "int|str|null"),
        ([{"a": [1]}], JsonValue, "any"),
        ([1700000000, 1700000000.5], "epoch_s", "datetime<epoch_s>"),
        ([1700000000000], [datetime, "epoch_ms"], "datetime<epoch_ms>"),
        ([1700000000000001], "epoch_us", "datetime<epoch_us>"),
        (["1700000000000001000"], "epoch_ns", "datetime<quoted_epoch_ns>"),
        ([1700000000000000001], "epoch_ns|truncate", "datetime<epoch_ns>"),
        (["31/12/2024"], "%d/%m/%Y", "date<%d/%m/%Y>"),
        (["31/12/2024"], (datetime, "%d/%m/%Y"), "datetime<%d/%m/%Y>"),
        (["0930"], "%H%M", "time<%H%M>"),
        (["31.12.24 09:30"], "%d.%m.%y %H:%M", "datetime<%d.%m.%y %H:%M>"),
        ([{"a": 1, "b": 2.5}], "map", "{float}"),
        ([None], "map", "{any}|null"),
        ([{"1": 1}], "record", "V"),
        ([[1, 2.5]], tuple, "(int, float)"),
        ([["a", 1], ["b", 2]], list, "[int|str]"),
        ([1.5], [Decimal, "optional"], "decimal|null"),
    ],
)
def test_a_hint_overrules_the_guess_and_the_sample_still_reads(values, hint, expected):
    assert type_of(*values, hints={"$.v": hint}) == expected
    records = [{"v": value} for value in values]
    provider = Provider.from_sample(records, sample_is_list=True, hints={"v": hint})
    assert [provider.validate(record) for record in records] == [[]] * len(records)


def test_a_format_can_be_hinted_when_none_are_inferred():
    assert type_of("2024-01-02", hints={"v": date}, infer_formats=False) == "date"


def test_spellings_of_one_path_combine():
    hints = {"$.a[*].n": float, 'a.*["n"]': "optional", ("b",): "optional", "$.c[*]": "optional"}
    found = inferred({"a": [{"n": 1}], "b": 1, "c": [1]}, hints=hints)
    assert found["Root"] == "a: [A], b?: int|null, c: [int|null]"
    assert found["A"] == "n?: float|null"


def test_a_hint_reaches_mappings_tuples_cases_and_recursive_types():
    sample = {
        "by_id": {"1": {"n": 1}},
        "rows": [["a", 1], ["b", 2]],
        "steps": [{"kind": "move", "dx": 1}, {"kind": "say", "text": "hi"}],
        "tree": {"id": 1, "kids": [{"id": 2, "kids": []}]},
    }
    paths = ["by_id.*.n", "rows[*][1]", "steps[*].dx", "tree.kids[*].id"]
    assert "int" not in str(inferred(sample, hints=dict.fromkeys(paths, float)))


def test_a_hint_separates_objects_that_would_share_a_class():
    found = inferred({"a": {"n": 1}, "b": {"n": 1}}, hints={"b.n": float})
    assert (found["A"], found["B"]) == ("n: int", "n: float")


def test_a_decimal_hint_is_exact_and_leaves_other_fractions_floats():
    text = '{"amount":1234567890.123456789012,"rate":0.5}'
    doc = Provider.from_sample(text, hints={"amount": Decimal}).sample()
    assert (doc.amount, type(doc.rate)) == (Decimal("1234567890.123456789012"), float)
    assert serialize(doc) == text


def test_any_key_can_be_the_tag():
    records = [{"status": "ok", "type": "a", "n": 1}, {"status": "failed", "type": "b", "n": 2}]
    assert list(of_records(records, hints={"$": "tag:status"})) == [
        "$",
        "Root by status",
        "Failed(Root)",
        "Ok(Root)",
    ]


def test_a_record_hint_overrides_a_union_recursion_and_the_limit_on_keys():
    moves = [{"kind": "move", "dx": 1}, {"kind": "say", "text": "hi"}]
    assert of_records(moves, hints={"$": "record"})["Root"] == "kind: str, dx?: int, text?: str"
    tree = {"id": 1, "kids": [{"id": 2, "kids": []}]}
    assert inferred(tree, hints={"kids[*]": "record"})["Kid"] == "id: int, kids: [any]"
    assert inferred(dict.fromkeys(map(str, range(5000)), 1), hints={"$": "record"})["$"] == "Root"


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("$.nme", '$ has the keys "name", "rows", "by_id"'),
        ("$.rows.n", "$.rows is an array: write $.rows[*] for its elements"),
        ("$.rows[0].n", "$.rows is an array: write $.rows[*] for its elements"),
        ('$.by_id["1"]', "$.by_id is a mapping: write $.by_id[*] for its values"),
        ("$.name.first", "$.name holds strings"),
    ],
)
def test_a_hint_that_matches_nothing_is_an_error(path, advice):
    with pytest.raises(PathNotFoundError, match="a hint matches nothing") as caught:
        inferred({"name": "x", "rows": [{"n": 1}], "by_id": {"1": 1}}, hints={path: str})
    assert caught.value.path == path
    assert caught.value.hint.startswith(advice)


@pytest.mark.parametrize(
    ("values", "hint", "reason"),
    [
        (["12", "x"], int, "some string does not spell an int"),
        ([1, 0.5], int, "some number is not whole"),
        ([Decimal("1e400")], float, "out of a float's range"),
        (["2021-03-04T09:00:00.123456789Z"], datetime, "not a datetime that Python holds exactly"),
        ([1700000000], datetime, 'for numbers, use "epoch_s" or "epoch_ms"'),
        ([1700000000000], "epoch_s", "not a time in whole microseconds"),
        ([0.1234567], "epoch_s", "not a time in whole microseconds"),
        ([1000, 1001, 2000], "epoch_ns", 'add "truncate"'),
        (["2024-01-02"], "%d/%m/%Y", "not of the form"),
        (["2024 09"], [date, "%Y %H"], "a date cannot hold all of"),
        (["yes"], bool, "the sample has strings"),
        ([[1]], "map", "it is for objects, and the sample has arrays"),
        ([[1], [1, 2]], tuple, "arrays of one length"),
        ([{"k": "a"}, {"n": 1}], "tag:k", 'a short string under "k" in every object'),
        ([1], "integer", 'unknown hint "integer"'),
        ([1], complex, "unknown hint <class 'complex'>"),
        ([1], "%Q", "is not a date format"),
        ([1], [int, float], '"float" and "int" contradict each other'),
        ([{}], ["map", "record"], "contradict each other"),
    ],
)
def test_a_hint_that_cannot_hold_is_an_error(values, hint, reason):
    with pytest.raises(JsonError) as caught:
        type_of(*values, hints={"v": hint})
    assert reason in str(caught.value)
    assert caught.value.path == "$.v"


@pytest.mark.parametrize(
    ("value", "hint", "expected"),
    [
        ([1], list[float], "[float]"),
        ([], Sequence[date | None], "[date|null]"),
        ({"react": "1"}, dict[str, int], "{int<quoted>}"),
        ({"a": [1]}, Mapping[str, list[Decimal]], "{[decimal]}"),
        ([1, "2"], tuple[float, str], "(float, str)"),
        ([1, 2], tuple[float, ...], "[float]"),
        (None, list[float], "[float]|null"),
        (None, dict[str, list[date]], "{[date]}|null"),
        (1, [float, None], "float|null"),
        (1, Json, "any"),
        (1, Json | None, "any|null"),
        (1, Any, "any"),
        (1, "int | str | None", "int|str|null"),
    ],
)
def test_a_hint_may_be_spelled_as_an_annotation(value, hint, expected):
    assert type_of(value, hints={"v": hint}) == expected


def test_a_tag_for_an_array_is_that_of_its_elements():
    steps = [{"t": "move", "dx": 1}, {"t": "say", "text": "hi"}]
    assert inferred(steps, hints={"$": "tag:t"}) == inferred(steps, hints={"$[*]": "tag:t"})
    assert "Move(Item)" in inferred(steps, hints={"$": "tag:t"})


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("$.orders[*].lineItems[*].n", "starts at the sample or the record: $.lineItems[*].n"),
        ("$.line_items[*].n", "as JSON spells them: $.lineItems[*].n"),
        ("$.lineItems", "write $.lineItems[*] for their elements"),
    ],
)
def test_a_hint_that_nearly_matches_is_given_its_right_path(path, advice):
    with pytest.raises(JsonError) as caught:
        inferred({"orders": [{"lineItems": [{"n": 1}]}]}, at="orders", hints={path: float})
    assert str(caught.value).endswith(advice)


@pytest.mark.parametrize(
    ("hint", "field"), [("optional", "type?: str|null"), (int, "type: int<quoted>")]
)
def test_a_hint_on_a_guessed_tag_is_followed(hint, field):
    records = [{"type": "1", "dx": 1}, {"type": "2", "text": "hi"}]
    assert of_records(records, hints={"type": hint})["Root"] == f"{field}, dx?: int, text?: str"


@pytest.mark.parametrize(("hint", "count"), [("epoch_us", -1000001), ("epoch_ns", -1000001000)])
def test_fine_epochs_are_read_and_written_exactly(hint, count):
    provider = Provider.from_sample({"at": count}, hints={"at": hint})
    at = provider.sample().at
    assert at == datetime(1969, 12, 31, 23, 59, 58, 999999, UTC)
    assert serialize(provider.types.Root(at=at)) == f'{{"at":{count}}}'


@pytest.mark.parametrize("path", ["$..n", "..n", '$..["n"]'])
def test_two_dots_reach_a_key_at_any_depth(path):
    sample = {"n": 1, "m": 1, "a": [{"b": {"7": {"n": 2, "x..y": 1}}}]}
    found = inferred(sample, hints={path: float, "$.n": "optional", '$.a..["x..y"]': Decimal})
    assert found["Root"] == "n?: float|null, m: int, a: [A]"
    assert found["B"] == "n: float, x..y: decimal"


@pytest.mark.parametrize(
    ("path", "message"),
    [("$.a..n", 'no class in $.a has the key "n"'), ("$..", "by a key"), ("$..*", "by a key")],
)
def test_two_dots_need_a_key_that_is_there(path, message):
    with pytest.raises(JsonError) as caught:
        inferred({"n": 1, "a": {"m": 1}}, hints={path: float})
    assert message in str(caught.value)


def test_a_hint_wins_over_a_guess_of_recursion():
    tree = {"id": "1", "name": "a", "kids": [{"id": "x", "name": "b", "kids": []}]}
    assert inferred(tree, hints={"id": int})["Root"] == "id: int<quoted>, name: str, kids: [Kid]"
