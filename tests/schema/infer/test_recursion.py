import pytest

from tests.schema.sketch import inferred

REFUNDS = {"object": "list", "data": [{"id": 2, "reason": "late"}]}


@pytest.mark.parametrize(
    ("sample", "fields"),
    [
        ({"id": 1, "kids": [{"id": 2, "kids": []}]}, "id: int, kids: [Root]"),
        ({"n": 1, "next": {"n": 2.5, "next": None}}, "n: float, next: Root|null"),
        (
            {"n": 1, "kids": [{"n": 2, "kids": [{"n": 3, "x": 1}]}]},
            "n: int, kids?: [Root], x?: int",
        ),
        ({"n": 1, "by_id": {"7": {"n": 2, "by_id": {}}}}, "n: int, by_id: {Root}"),
        (
            {"v": 1, "l": {"v": 2, "l": None, "r": None}, "r": {"v": 3, "l": None}},
            "v: int, l: Root|null, r?: Root|null",
        ),
    ],
)
def test_an_object_that_contains_its_own_kind_is_one_type(sample, fields):
    assert inferred(sample) == {"$": "Root", "Root": fields}


def test_levels_that_end_in_a_mapping_are_only_alike():
    found = inferred(*[{"id": 0, "data": {"id": 0, "data": {"10000": 1, "10001": 1}}}] * 3)
    assert found == {"$": "Root", "Root": "id: int, data: Data", "Data": "id: int, data: {int}"}


def test_recursion_may_pass_through_another_record():
    last = {"text": "c", "replies": {"total": 0, "posts": []}}
    found = inferred({"text": "a", "replies": {"total": 1, "posts": [last]}}, root_name="Post")
    assert found == {
        "$": "Post",
        "Post": "text: str, replies: Replies",
        "Replies": "total: int, posts: [Post]",
    }


def test_a_syntax_tree_is_one_recursive_union():
    one = {"type": "num", "value": 1}
    tree = {"type": "add", "left": one, "right": {"type": "mul", "left": one, "right": one}}
    assert inferred(tree, root_name="Expr") == {
        "$": "Expr",
        "Expr by type": "type: str",
        "Add(Expr)": "left: Expr, right: Expr",
        "Mul(Expr)": "left: Expr, right: Expr",
        "Num(Expr)": "value: int",
    }


@pytest.mark.parametrize(
    "sample",
    [
        {"id": 1, "name": "a", "owner": {"id": 2, "name": "b"}},
        {"data": {"data": {"x": 1}}},
        {"id": 1, "value": {"id": 2, "value": 3}},
        {"id": 1, "name": "a", "items": [{"id": "x", "name": 7, "items": []}]},
        {"page": 1, "total": 2, "items": [{"sku": "x", "price": 7, "items": []}]},
        {"object": "list", "data": [{"id": 1, "paid": True, "refunds": REFUNDS}]},
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": [1, 2]}},
    ],
)
def test_levels_that_are_merely_alike_stay_apart(sample):
    assert not any("Root" in fields for name, fields in inferred(sample).items() if name != "$")
    assert "?" not in str(inferred(sample))


def test_equal_records_share_a_class_named_for_all():
    sample = {
        "billing_address": {"city": "a", "geo": {"lat": 1.5}},
        "shipping_address": {"geo": {"lat": 2.5}, "city": "b"},
        "sizes": {"small": {"w": 1}, "large": {"w": 2}},
        "other": {"city": "c", "geo": {"lat": None}},
    }
    found = inferred(sample)
    assert found["Root"] == (
        "billing_address: Address, shipping_address: Address, sizes: Sizes, other: Other"
    )
    assert found["Sizes"] == "small: Size, large: Size"
    assert (found["Address"], found["Other"]) == (
        "city: str, geo: AddressGeo",
        "city: str, geo: OtherGeo",
    )
