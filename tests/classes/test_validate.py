"""`codec.validate` gives every mismatch."""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Literal

import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Meta

from jsonvalue import Codec, Mismatch, ParseError, Provider, ReaderOptions, ShapeError

Point = type(Provider.from_sample('{"x": 1, "y": 2}').sample())


class Owner(pydantic.BaseModel):
    name: str
    age: int = pydantic.Field(ge=0)


@dataclass
class Sale:
    kind: Literal["sale"]
    qty: Annotated[int, Meta(gt=0)]


@dataclass
class Refund:
    kind: Literal["refund"]
    qty: int

    def __post_init__(self):
        if self.qty > 9:
            raise ValueError("too many")


@dataclass
class Day:
    day_of: date
    lines: list[Sale | Refund] = field(default_factory=list)
    counts: dict[int, tuple[int, str]] = field(default_factory=dict)
    owner: Owner | None = None
    place: Point | None = None


def found(data, **options):
    return [(each.path, each.kind) for each in Codec(Day, **options).validate(data)]


def test_valid_data_has_none():
    assert found('{"day_of": "2024-05-06", "lines": [{"kind": "sale", "qty": 1}]}') == []


def test_each_is_found_in_the_order_of_the_data():
    data = {
        "new": 1,
        "lines": [
            {"kind": "sale", "qty": 0},
            {"kind": "sale", "qty": "1"},
            {"kind": "refund", "qty": 10},
            {"kind": "gift"},
            {},
        ],
        "counts": {"one": [1, 2], "2": [1]},
        "owner": {"age": -1},
        "place": {"x": "1", "z": 3},
    }
    assert found(data) == [
        ("$.day_of", "missing"),
        ("$.new", "drift"),
        ("$.lines[0].qty", "invalid"),
        ("$.lines[1].qty", "type"),
        ("$.lines[2]", "invalid"),
        ("$.lines[3].kind", "type"),
        ("$.lines[4].kind", "missing"),
        ("$.counts.one", "type"),
        ("$.counts.one[1]", "type"),
        ('$.counts["2"]', "type"),
        ("$.owner.name", "missing"),
        ("$.owner.age", "invalid"),
        ("$.place.y", "missing"),
        ("$.place.x", "type"),
        ("$.place.z", "drift"),
    ]


def test_a_mismatch_is_that_of_a_provider_and_has_the_classs_message():
    assert Codec(list[int]).validate("[true]") == [Mismatch("$[0]", "type", "an integer", "true")]
    [refused] = Codec(Refund).validate({"kind": "refund", "qty": 10})
    assert "ValueError: too many" in str(refused)


def test_paths_have_the_keys_of_the_input():
    assert found('{"DAYOF": 1}', reader=ReaderOptions.WEB) == [("$.DAYOF", "type")]


def test_a_negative_limit_is_refused_even_for_valid_data():
    with pytest.raises(ValueError, match="limit must be"):
        Codec(int).validate("1", limit=-1)


@pytest.mark.parametrize("mode", ["generated", "reflect"])
def test_drift_is_found_alone_and_hides_no_later_error(mode):
    validate = Codec(list[Sale], mode=mode).validate
    drifting, wrong = {"kind": "sale", "qty": 1, "new": 1}, {"kind": "sale", "qty": 0}
    assert [each.path for each in validate([drifting])] == ["$[0].new"]
    assert [each.path for each in validate([drifting, wrong])] == ["$[0].new", "$[1].qty"]
    assert validate([drifting], limit=5) == []


def test_broken_text_is_an_error():
    with pytest.raises(ParseError):
        found("{")


KEYS = st.sampled_from(["day_of", "lines", "counts", "owner", "place", "kind", "qty", "x", "1"])
VALUES = st.recursive(
    st.sampled_from([None, 0, 1, 10, "sale", "refund", "2024-05-06"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_there_is_one_exactly_when_decode_fails(members):
    data = {"day_of": "2024-05-06", **members}
    paths = [path for path, kind in found(data) if kind != "drift"]
    try:
        Codec(Day).decode(data)
    except ShapeError as error:
        assert error.path in paths
    else:
        assert paths == []
