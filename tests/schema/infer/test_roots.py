import json
import pickle

import pytest

from jsonvalue import JsonError, Provider, ShapeError, SourceError
from tests.schema.sketch import sketch

ADA = {"login": "ada", "id": 1, "url": "u", "admin": False, "type": "User"}
ISSUE = {"title": "t", "assignee": ADA}
RELEASE = {"tag": "v1", "author": ADA | {"name": "Ada"}}


def together(roots, **settings):
    classes = sketch(Provider.from_roots(roots, **settings).schema)
    del classes["$"]
    return classes


@pytest.fixture
def api():
    return Provider.from_roots({"Issue": ISSUE, "Release": [RELEASE, RELEASE]})


def test_one_thing_is_one_class_that_pools_what_was_seen(api):
    assert together({"Issue": ISSUE, "Release": RELEASE}) == {
        "Issue": "title: str, assignee: User",
        "Release": "tag: str, author: User",
        "User": "login: str, id: int, url: str, admin: bool, type: str, name?: str",
    }
    assignee, author = api.of("Issue").sample().assignee, api.of("Release").sample().author
    assert type(assignee) is type(author) is api.types.User
    assert (assignee.name, author.name) == (None, "Ada")


def test_a_root_or_a_class_is_selected_by_name_or_by_itself(api):
    assert api.of(api.types.Release).load(RELEASE).tag == "v1"
    assert api.of(api.types.Release).sample().tag == "v1"
    assert api.of("User").load(ADA).login == "ada"
    with pytest.raises(ShapeError):
        api.of("Issue").load(RELEASE, validate=True)


def test_reading_without_choosing_names_the_roots(api):
    for read in (api.load, api.validate, lambda data: list(api.stream(data))):
        with pytest.raises(JsonError, match=r"roots Issue.*Release.*provider\.of\('Issue'\)"):
            read(b"{}")


def test_a_single_root_needs_no_choice():
    assert Provider.from_roots({"Issue": ISSUE}).load(ISSUE).title == "t"


def test_the_roots_survive_a_pickle_and_an_exported_schema(api):
    for copy in (pickle.loads(pickle.dumps(api)), Provider.from_schema(api.to_json_schema())):
        assert copy.of("Release").load(RELEASE, validate=True).author.name == "Ada"


def test_each_root_may_have_its_own_path():
    roots = {"Issue": {"items": [ISSUE]}, "Release": RELEASE}
    issues = Provider.from_roots(roots, at={"Issue": "$.items"}).of("Issue")
    assert [one.title for one in issues.stream(b'{"items": [{"title": "x"}]}')] == ["x"]


def test_a_class_is_named_by_a_constant_or_else_by_its_commonest_key():
    payer, place = {"object": "customer", "id": "c"}, {"lat": 1.5, "lon": 2.5}
    roots = {
        "A": {"payer": payer, "start": place},
        "B": {"owner": payer, "place": place},
        "C": {"place": place},
    }
    assert together(roots).keys() == {"A", "B", "C", "Customer", "Place"}


def test_a_root_keeps_its_name_from_an_object_inside_it():
    assert together({"Release": {"release": {"tag": "v1"}}, "Ping": {"n": 1}}) == {
        "Release": "release: ReleaseData",
        "ReleaseData": "tag: str",
        "Ping": "n: int",
    }


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"id": 1, "name": "a", "color": "red"}, {"id": 1, "name": "a", "size": 3}),
        (ADA, ADA | {"type": "Team", "slug": "s"}),
        (ADA, ADA | {"id": "one"}),
    ],
    ids=["few keys", "another constant", "another type"],
)
def test_things_that_only_look_alike_stay_apart(one, other):
    classes = together({"A": {"x": one}, "B": {"y": other}})
    assert len(classes) == 4
    assert not any("?" in fields or "|" in fields for fields in classes.values())


def test_a_member_that_comes_and_goes_in_several_roots_is_optional_in_all():
    def root(own, *has_org):
        org = {"org": {"id": 1, "slug": "s"}}
        return [{own: 1, "sender": ADA} | (org if has else {}) for has in has_org]

    roots = {"A": root("a", 1, 0), "B": root("b", 1, 0), "C": root("c", 1)}
    classes = together(roots | {"E": root("e", 0)})
    assert classes["C"] == "c: int, sender: User, org?: Org"
    assert classes["E"] == "e: int, sender: User"
    assert together(roots | {"B": root("b", 1)})["C"] == "c: int, sender: User, org: Org"


def test_the_class_hint_names_a_class_and_joins_its_places():
    hints = {"A:$.by": "class:Person", "B:$.to": "class:Person"}
    roots = {"A": {"by": {"id": 1}}, "B": {"to": [{"id": 2, "mail": "m"}]}}
    assert together(roots, hints=hints) == {
        "A": "by: Person",
        "B": "to: [Person]",
        "Person": "id: int, mail?: str",
    }
    hints = {"$.A.by": "class:Person", "$.B.to": "class:Person"}
    one = Provider.from_sample(roots, hints=hints).sample()
    assert type(one.a.by) is type(one.b.to[0])


def test_different_names_keep_equal_objects_apart():
    hints = {"$.x": "class:Buyer", "$.y": "class:Seller"}
    assert together({"A": {"x": ADA}, "B": {"y": ADA}}, hints=hints).keys() == {
        "A",
        "B",
        "Buyer",
        "Seller",
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hints": {"Isue:$.title": str}}, '"Isue", which is not a root'),
        ({"hints": {"Issue:$.tag": str}}, r"Issue:\$\.tag"),
        ({"hints": {"$.title": "class:Title"}}, "it is for objects"),
        ({"hints": {"$.author": "class:not a name"}}, "cannot name a class"),
        ({"at": {"Isue": "$.x"}}, '"Isue", which is not a root'),
        ({"at": {"Issue": "$.x"}}, "root Issue: "),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises((JsonError, ValueError), match=message):
        Provider.from_roots({"Issue": ISSUE, "Release": RELEASE}, **settings)


@pytest.mark.parametrize(
    ("roots", "message"),
    [
        ({}, "at least one root"),
        ({"a b": {}, "AB": {}}, "both name AB"),
        ({"1": {}}, "cannot name"),
    ],
)
def test_roots_need_distinct_class_names(roots, message):
    with pytest.raises(ValueError, match=message):
        Provider.from_roots(roots)


def test_a_folder_stands_for_its_samples(tmp_path):
    with pytest.raises(SourceError, match="has no samples"):
        Provider.from_sample(tmp_path)
    (tmp_path / "more").mkdir()
    (tmp_path / "1.json").write_text('{"a": 1}')
    (tmp_path / "more" / "2.json").write_text('{"a": 2, "b": 3}')
    assert sketch(Provider.from_sample(str(tmp_path)).schema)["Root"] == "a: int, b?: int"
    assert together({"Page": tmp_path}) == {"Page": "a: int, b?: int"}
    (tmp_path / "notes.txt").write_text("x")
    with pytest.warns(UserWarning, match="not read.*notes.txt"):
        assert Provider.from_sample(tmp_path).sample().a == 1


def test_githubs_webhooks_share_one_user_in_any_order(corpus):
    kinds = {kind.name: sorted(kind.iterdir()) for kind in (corpus / "webhooks/payloads").iterdir()}
    api = Provider.from_roots(kinds)
    for kind, payloads in kinds.items():
        for payload in payloads:
            assert api.of(kind).validate(payload) == []
            assert type(api.of(kind).load(payload).sender) is api.types.User
    issue = api.of("issues").load(kinds["issues"][0])
    assert issue.issue.title == json.loads(kinds["issues"][0].read_bytes())["issue"]["title"]
    assert type(issue.issue.assignee) is type(issue.repository.owner) is api.types.User
    backwards = Provider.from_roots({kind: kinds[kind][::-1] for kind in reversed(kinds)})
    assert dir(backwards.types) == dir(api.types)
