"""Each property that a schema declares is a field."""

import pytest

from jsonvalue import Provider, convert
from tests.schema.json_schema.documents import INT, STR, api, record, ref
from tests.schema.sketch import sketch

IS_CARD = {"properties": {"kind": {"const": "card"}}}
BRANCHES = {"if": IS_CARD, "then": record(number=STR), "else": record(iban=STR)}


@pytest.mark.parametrize(
    ("schema", "fields"),
    [
        (record(tier=STR | {"enum": [1, 2]}), "tier: any"),
        ({"allOf": [record(a=INT), record(a=STR)]}, "a: any"),
        (record(kind=STR) | BRANCHES, "kind: str, number?: str, iban?: str"),
        ({"type": "object", "allOf": [BRANCHES]}, "number?: str, iban?: str, kind?: any"),
        (
            record(kind=STR) | {"if": IS_CARD, "then": record(n=INT), "else": record(n=STR)},
            "kind: str, n?: int|str",
        ),
        (
            record(kind=STR) | {"if": IS_CARD, "else": BRANCHES | {"then": {"$ref": "#"}}},
            "kind: str, iban?: str",
        ),
        (record(a=INT) | {"dependentSchemas": {"a": record(b=INT)}}, "a: int, b?: int"),
        (record(a=INT) | {"dependencies": {"a": record(b=INT), "b": ["a"]}}, "a: int, b?: int"),
    ],
)
def test_fields(schema, fields):
    assert sketch(Provider.from_schema(schema).schema)["Root"] == fields


def test_a_contradiction_is_read_and_full_validation_reports_it():
    provider = Provider.from_schema(record(tier=STR | {"enum": [1, 2]}))
    assert provider.load({"tier": "1"}).tier == "1"
    assert [one.path for one in provider.validate({"tier": "1"}, full=True)] == ["$.tier"]


def test_a_forbidden_property_is_no_field_and_full_validation_refuses_it():
    provider = Provider.from_schema({"properties": {"f": False, "ok": STR}})
    assert sketch(provider.schema)["Root"] == "ok?: str"
    faults = provider.validate({"f": None, "ok": "a"}, full=True)
    assert [(one.kind, one.path) for one in faults] == [("invalid", "$.f")]


def test_a_branch_adds_fields_at_any_depth():
    then = record(card=record(cvc=INT), rows={"items": record(b=INT)})
    schema = record(kind=STR, card=record(n=INT), rows={"items": record(a=INT)})
    found = sketch(Provider.from_schema(schema | {"if": IS_CARD, "then": then}).schema)
    assert (found["Card"], found["Row"]) == ("n: int, cvc?: int", "a: int, b?: int")


def test_a_branch_makes_a_class_only_if_it_adds_a_field():
    limit = {"if": IS_CARD, "then": record(n={"minimum": 1})}
    holder = record(a={"allOf": [ref("Base"), limit]}, b={"allOf": [ref("Base"), BRANCHES]})
    found = sketch(Provider.from_schema(api(Base=record(kind=STR, n=INT), H=holder)).schema)
    assert (found["H"], found["Base"]) == ("a: Base, b: B", "kind: str, n: int")


def test_a_branch_that_does_not_apply_refuses_nothing(tmp_path):
    provider = Provider.from_schema(record(kind=STR) | BRANCHES)
    other = {"kind": "bank", "iban": "x", "number": 5}
    assert provider.validate(other, full=True) == [] and provider.load(other).number == 5
    convert([{"kind": "card", "number": "4"}], tmp_path / "out.csv", provider=provider)
    assert (tmp_path / "out.csv").read_text().splitlines()[0] == "kind,number,iban"


def test_choices_that_are_too_many_to_combine_keep_their_properties():
    choices = [{"anyOf": [record(**{f"{key}{n}": INT}) for n in range(50)]} for key in "ab"]
    assert len(Provider.from_schema({"allOf": choices}).schema.record("Root").fields) == 100
