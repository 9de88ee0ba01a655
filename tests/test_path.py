import pytest
from hypothesis import given
from hypothesis import strategies as st

from jsonvalue import JsonError, JsonValue, Provider, ShapeError, iter_records, replace

DOC = JsonValue.of({"a": [{"b": 1}, {"b": 2}, {}], "v1.2": 3, "it's": 4, "*": 5, "content-type": 6})


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("$.a[*].b", [1, 2]),
        ("a.*.b", [1, 2]),
        ('$["a"][ 1 ]["b"]', [2]),
        ("a[-3].b", [1]),
        ('["v1.2"]', [3]),
        (r"$['it\'s']", [4]),
        ('$["*"]', [5]),
        ("content-type", [6]),
        (("*",), [5]),
        (("a", 0, "b"), [1]),
        ("a[7]", []),
        ("a.b", []),
    ],
)
def test_selecting(path, found):
    assert DOC.select(path) == found


@pytest.mark.parametrize("path", ["", "a[", "a[01]", "a[?@.b ==]", '$["\\x"]', "$a", "a b", "/a b"])
def test_a_malformed_path_is_refused(path):
    with pytest.raises(JsonError, match="cannot read the path"):
        DOC.select(path)


@pytest.mark.parametrize("path", ["$..b", "a[:2].b", "a[?@.b].b", "..b", "['a'][0,1].b"])
def test_only_select_takes_a_query(path):
    assert DOC.select(path) == [1, 2]
    for use in (DOC.remove, lambda path: iter_records(b"{}", path)):
        with pytest.raises(JsonError, match="cannot read the path"):
            list(use(path))


@given(st.text(st.characters(exclude_categories=["Cs"])))
def test_an_error_prints_a_path_that_leads_back(key):
    doc = JsonValue.of({key: [True]})
    with pytest.raises(ShapeError) as caught:
        doc[key][0].as_int()
    assert caught.value.path.isprintable()
    assert doc.select(caught.value.path) == [True]


NESTED = {"a": {"b": 1}}


@pytest.mark.parametrize(
    "use",
    [
        lambda path: JsonValue.of(NESTED).set(path, 2),
        lambda path: JsonValue.of(NESTED).remove(path),
        lambda path: JsonValue.of(NESTED).select(path),
        lambda path: replace(Provider.from_sample(NESTED).sample(), {path: 2}),
        lambda path: replace(Provider.from_sample(NESTED, hints={"$": "map"}).sample(), {path: {}}),
        lambda path: list(iter_records(b'{"a":{"b":1}}', path)),
        lambda path: Provider.from_sample(NESTED, at=path),
        lambda path: Provider.from_sample(NESTED, hints={path: str}),
        lambda path: Provider.from_schema(NESTED, path),
    ],
)
def test_a_pointer_without_its_hash_is_refused_with_both_of_its_meanings(use):
    with pytest.raises(JsonError) as caught:
        use("/a/b")
    assert caught.value.hint == (
        'a slash does not separate keys: write $.a.b to follow them, or $["/a/b"] for one key of '
        "that name"
    )


@pytest.mark.parametrize(
    ("data", "path", "meant"),
    [
        (NESTED, "a/b", "$.a.b"),
        (NESTED, "/new", "$.new"),
        (NESTED, "/a/*/c", "$.a[*].c"),
        ({"a": [{"7": 1}], "/": 1}, "/a/0/7", '$.a[0]["7"]'),
        ({"x/y": {}}, "/x~1y/z", '$["x/y"].z'),
        ([[1]], "/0/0", "$[0][0]"),
    ],
)
def test_the_error_for_a_pointer_spells_the_path_that_was_meant(data, path, meant):
    with pytest.raises(JsonError) as caught:
        JsonValue.of(data).set(path, 2)
    assert f"write {meant} to follow" in caught.value.hint


def test_a_key_may_hold_slashes():
    doc = JsonValue.of(NESTED | {"/a/b": 1})
    assert doc.select("/a/b") == [1] and doc.remove("/a/b") == NESTED
    assert doc.set("/a/b", 2) == NESTED | {"/a/b": 2}
    assert doc.set("/pets", 2)["/pets"] == doc.set("text/html", 2)["text/html"] == 2
    for path in ('$["/a/b"]', ("/a/b",)):
        assert JsonValue.of(NESTED).set(path, 1) == doc
    assert JsonValue.of(NESTED).select("/pets") == []
