"""What counts as a sample, and what evidence tells besides types."""

import gzip
import io
import json
import math
from decimal import Decimal

import pytest

from jsonvalue import JsonError, JsonValue, PathNotFoundError, Provider
from jsonvalue.schema.infer.evidence import Evidence, column_stats
from tests.schema.sketch import inferred

PAGE = {"page": 1, "rows": [{"a": 1}, {"a": 2, "b": "x"}]}
FORMS = [
    lambda data: data,
    JsonValue.of,
    lambda data: "\n " + json.dumps(data),
    lambda data: gzip.compress(json.dumps(data).encode()),
    lambda data: io.StringIO(json.dumps(data)),
]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_sample_gives_the_same(form):
    row = "a: int, b?: str"
    assert inferred(form(PAGE)) == {"$": "Root", "Root": "page: int, rows: [Row]", "Row": row}
    assert inferred(form(PAGE["rows"])) == {"$": "[Item]", "Item": row}
    assert inferred(form(PAGE["rows"] * 50)) == {"$": "[Item]", "Item": row}
    assert inferred(form(PAGE["rows"]), sample_is_list=True) == {"$": "Root", "Root": row}
    for at in ("$.rows", "rows[*]"):
        assert inferred(form(PAGE), at=at) == {"$": "Row", "Row": row}
    assert inferred(form([])) == {"$": "[any]"}
    with pytest.raises(PathNotFoundError, match="rows"):
        inferred(form(PAGE), at="$.row")
    with pytest.raises(JsonError, match="no records"):
        inferred(form({"rows": []}), at="$.rows")


def test_several_samples_all_count():
    assert inferred({"a": 1}, '{"a": null, "b": 2}')["Root"] == "a: int|null, b?: int"
    assert inferred([{"a": 1}] * 30, "[]", [{"b": 1}])["Item"] == "a?: int, b?: int"


def test_beside_json_lines_the_elements_of_an_array_are_records():
    provider = Provider.from_sample('[{"a":1}]', '{"b":1}\n{"b":2}\n')
    assert [field.key for field in provider.schema.record("Root").fields] == ["b", "a"]
    assert provider.sample().a == 1


def test_a_large_root_array_is_streamed_and_its_last_element_counts(tmp_path):
    path = tmp_path / "rows.json"
    path.write_text(json.dumps([{"a": "x" * 1000}] * 5000 + [{"a": None}]))
    provider = Provider.from_sample(path)
    assert inferred(path) == {"$": "[Item]", "Item": "a: str|null"}
    assert len(provider.sample()) == 5001


def test_fields_are_in_the_order_first_seen_across_tags():
    records = [{"type": "x", "a": 1}, {"type": "y", "b": 1}, {"type": "x", "c": 1}, {"d": 1}]
    assert inferred(records)["Item"] == "type?: str, a?: int, b?: int, c?: int, d?: int"


def test_bad_arguments_are_refused_before_anything_is_read():
    with pytest.raises(TypeError, match="at least one sample"):
        Provider.from_sample()
    with pytest.raises(ValueError, match="optional must be"):
        Provider.from_sample("missing.json", optional="some")


def test_evidence_under_other_hints_is_not_merged():
    with pytest.raises(JsonError, match="other hints"):
        Evidence().merge(Evidence({"a": int}))


def facts(*values):
    evidence = Evidence()
    for number, value in enumerate(values):
        evidence.add([{"type": str(number), "rows": [{"v": value}]}])
    return column_stats(evidence).field("rows").elements().field("v")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([2**53, -(2**53)], set()),
        ([2**53 + 1, 0.5], {"floats", "past_2_53"}),
        ([2**63 - 1, -(2**63)], {"past_2_53"}),
        ([2**63], {"past_2_53", "past_int64"}),
        ([JsonValue.of(math.nan)._raw, None], {"floats"}),
        ([None], {"blank"}),
        (["2024-01-02T03:04:05"], {"naive"}),
        (["2024-01-02T03:04:05Z", "2024-01-02T03:04:05+00:00"], {"utc"}),
        (["2024-01-02T03:04:05Z", "2024-01-02T03:04:05-08:00"], {"utc", "offsets"}),
        (["2024-01-02T03:04:05Z", "soon"], set()),
    ],
)
def test_column_stats_tell_what_a_table_could_not_hold(values, expected):
    found = vars(facts(*values))
    assert {name for name, value in found.items() if value is True} == expected


@pytest.mark.parametrize(
    ("texts", "scale"), [(["1.5", "2.250"], 3), (["1e3"], 0), (["1e-19"], None), (["1e20"], None)]
)
def test_column_stats_give_the_scale_of_decimals(texts, scale):
    assert facts(*map(Decimal, texts)).scale == scale


def test_an_error_says_which_of_several_samples_has_it():
    with pytest.raises(JsonError, match=r"^sample 2: expected a value"):
        Provider.from_sample('{"a": 1}', '{"a": }')


def test_a_shared_class_shows_examples_from_where_it_is_drawn():
    sample = {"shipping": {"city": "Oslo", "zip": ""}, "billing": {"city": "Rome", "zip": "1"}}
    tree = Provider.from_sample(sample).describe()
    assert "Oslo" in tree and "Rome" not in tree and '"1"' not in tree


def test_the_tree_shows_what_each_case_has_under_a_shared_key():
    events = [{"type": "push", "data": {"ref": "main"}}, {"type": "star", "data": {"stars": 4}}]
    tree = Provider.from_sample(*events).describe()
    assert '"main"' in tree and "stars" in tree


def test_a_folder_named_like_clutter_is_read(tmp_path):
    for name in ("license", "user"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1.json").write_text(f'{{"{name}": 1}}')
    assert inferred(tmp_path)["Root"] == "license?: int, user?: int"
