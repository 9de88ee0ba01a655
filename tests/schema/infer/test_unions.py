import random

import pytest

from tests.schema.sketch import inferred, of_records, type_of

MOVES = [{"kind": "move", "dx": 1}, {"kind": "say", "text": "hi"}]


@pytest.mark.parametrize("times", [1, 3])
def test_each_case_has_its_own_required_field(times):
    assert inferred(MOVES * times) == {
        "$": "[Item]",
        "Item by kind": "kind: str",
        "Move(Item)": "dx: int",
        "Say(Item)": "text: str",
    }


@pytest.mark.parametrize("tag", ["type", "object", "@type", "__typename", "cell_type", "eventType"])
def test_tags_are_found_at_any_depth(tag):
    steps = [{tag: "move", "dx": 1}, {tag: "say", "text": "hi"}]
    assert f"Step by {tag}" in inferred({"a": [{"by_id": {"17": {"steps": steps}}}]})


def test_a_payload_that_differs_makes_a_union_even_for_a_case_seen_once():
    push = {"id": 1, "type": "push", "by": {"login": "a"}, "payload": {"id": 1, "ref": "main"}}
    star = {"id": 2, "type": "star", "by": {"login": "b"}, "payload": {"id": 1, "stars": 4}}
    assert of_records([push] * 50 + [star], root_name="Event") == {
        "$": "Event",
        "Event by type": "id: int, type: str, by: By, payload: Payload",
        "Payload": "id: int",
        "Push(Event)": "payload: PushPayload",
        "Star(Event)": "payload: StarPayload",
        "By": "login: str",
        "PushPayload": "id: int, ref: str",
        "StarPayload": "id: int, stars: int",
    }


def test_geometries_differ_by_the_depth_of_their_coordinates():
    ring = [[0.5, 1], [2, 3], [0.5, 1]]
    found = of_records(
        [
            {"type": "Polygon", "coordinates": [ring]},
            {"type": "Polygon", "coordinates": [ring, ring]},
            {"type": "MultiPolygon", "coordinates": [[ring]]},
        ]
    )
    assert found["Polygon(Root)"] == "coordinates: [[[float]]]"
    assert found["MultiPolygon(Root)"] == "coordinates: [[[[float]]]]"


def test_a_mapping_in_one_case_does_not_swallow_a_record_in_another():
    found = of_records([{"type": "all", "data": {"17": 1}}, {"type": "one", "data": {"id": 17}}])
    assert (found["All(Root)"], found["One(Root)"]) == ("data: {int}", "data: Data")


def test_the_tag_is_the_key_that_tells_the_cases_apart():
    records = [
        {"type": kind, "object": name, name: 1} for kind in "ab" for name in ("card", "bank")
    ]
    assert "Root by object" in of_records(records)


def test_a_case_may_only_add_to_another():
    records = [{"type": "text", "id": 1}, {"type": "photo", "id": 1, "url": "x"}] * 3
    assert of_records(records)["Photo(Root)"] == "url: str"


def test_a_key_of_some_cases_keeps_its_own_type_in_each():
    records = [
        {"type": "due", "v": "2024-01-02", "by": {"id": 1}},
        {"type": "note", "v": "x", "by": {"id": 2.5}},
        {"type": "note", "v": None, "by": None},
        {"type": "ping", "n": 1},
    ]
    found = of_records(records)
    assert found["Due(Root)"] == "v: date, by: By"
    assert found["Note(Root)"] == "v: str|null, by: By|null"


def test_a_field_that_is_optional_in_every_case_is_shared():
    records = [*MOVES, *(move | {"note": "x"} for move in MOVES), {"kind": "stop"}]
    assert of_records(records)["Root by kind"] == "kind: str, note?: str"


@pytest.mark.parametrize(("tags", "count"), [(2, 40), (5, 500), (40, 60), (1000, 2000)])
def test_a_tag_that_does_not_affect_the_fields_makes_no_union(tags, count):
    rng = random.Random(1)
    records = [
        {"type": f"t{rng.randrange(tags)}", "n": rng.choice([1, 2.5, None])}
        | {key: 1 for key in ("a", "b") if rng.random() < 0.4}
        for _ in range(count)
    ]
    assert list(of_records(records)) == ["$", "Root"]


@pytest.mark.parametrize("odd", [{"dx": 2}, {"kind": None, "dx": 2}, {"kind": 3, "dx": 2}])
def test_one_object_without_the_tag_makes_one_record(odd):
    assert list(of_records([*MOVES * 3, odd])) == ["$", "Root"]


def test_cases_are_named_validly_whatever_the_tag():
    tags = ["user.created", "user_created", "2fa", "", "None", "root"]
    found = of_records({"type": tag, f"k{n}": 1} for n, tag in enumerate(tags))
    names = [name.removesuffix("(Root)") for name in found if name.endswith("(Root)")]
    assert names == [
        "RootCase",
        "Root2fa",
        "NoneRoot",
        "RootRoot",
        "UserCreated",
        "UserCreatedRoot",
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([[{"page": 1}, [{"n": 1}, {"n": 2}]]], "(VHeader, [V])"),
        ([[["name", "n"], [["a", 1], ["b", 2]]]], "([str], [(str, int)])"),
        ([["a", 1, None], ["b", 2.5, True]], "(str, float, bool|null)"),
        ([["a", 1], ["b", 2, 3]], "[int|str]"),
        ([["a", 1], [2, "b"]], "[int|str]"),
        ([[1, "a"]], "[int|str]"),
        ([[1, 2.5], [3, 4]], "[float]"),
        ([[1, None], [3, None]], "[int|null]"),
        ([[{"a": 1}, {"b": 2}]] * 2, "[V]"),
    ],
)
def test_a_fixed_mixed_array_is_a_tuple(values, expected):
    assert type_of(*values) == expected


def test_a_root_array_may_be_a_tuple():
    assert inferred('[{"page":1},[{"n":1},{"n":2}]]') == {
        "$": "(Header, [Item])",
        "Header": "page: int",
        "Item": "n: int",
    }


def test_one_more_key_among_many_makes_a_case_only_if_different_objects_agree():
    def events(*ids):
        view = [{"type": "view", "id": n, "a": 1, "b": 1, "c": 1} for n in ids]
        return view + [one | {"type": "buy", "amount": 5} for one in view]

    assert list(of_records(events(1, 1, 1))) == ["$", "Root"]
    assert of_records(events(1, 2))["Buy(Root)"] == "amount: int"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (['["a", 1.0, NaN]', '["\\u0061", 1.00, NaN]'], "[float|str]"),
        (['["a", 1]', '["a", 2]'], "(str, int)"),
    ],
)
def test_copies_of_one_array_make_no_tuple(lines, expected):
    text = "".join(f'{{"v": {line}}}\n' for line in lines)
    assert inferred(text)["Root"] == inferred(text * 20)["Root"] == f"v: {expected}"
