import pytest

ASSIGNED, LABELED = {"action": "assigned", "assignee": "u"}, {"action": "labeled", "label": "x"}
OPS = [{"op": 1, "seq": 5}, {"op": 10, "interval": 2.5}]


def test_a_member_that_differs_a_little_is_on_the_base_with_a_type_that_covers_all(infer):
    issue = {"id": 1, "title": "t", "state": "open"}
    provider = infer(
        ASSIGNED | {"issue": issue | {"closed": 5, "due": 1}},
        LABELED | {"issue": issue | {"closed": "never", "votes": 2}},
    )
    event = provider.load({"action": "pinned", "issue": issue | {"closed": "never"}})
    assert type(event) is provider.types.Root
    assert (event.issue.title, event.issue.closed) == ("t", "never")
    labeled = provider.load(LABELED | {"issue": issue | {"closed": "x", "votes": 3}})
    assert labeled.issue.votes == 3


def test_a_union_stays_when_a_sample_lacks_the_member_of_its_case(infer):
    provider = infer(ASSIGNED, LABELED, {"action": "assigned"})
    bare, labeled = provider.load({"action": "assigned"}), provider.load(LABELED)
    assert (type(bare), type(labeled)) == (provider.types.Assigned, provider.types.Labeled)
    assert (bare.assignee, labeled.label) == (None, "x")
    assert [found.path for found in provider.validate({"action": "labeled"})] == ["$.label"]
    # These samples once gave a single class, on which both were optional.
    assert (bare.label, labeled.assignee) == (None, None)


def test_an_integer_is_a_tag(infer):
    provider = infer(*OPS)
    beat, hello = map(provider.load, OPS)
    assert (type(beat), type(hello)) == (provider.types.Op1, provider.types.Op10)
    assert (beat.op, beat.seq, hello.interval, hello.seq) == (1, 5, 2.5, None)


def test_an_unseen_integer_tag_loads_as_the_base(infer):
    provider = infer(*OPS)
    other = provider.load('{"op": 7}', validate=True)
    assert (type(other), other.op) == (provider.types.Root, 7)


@pytest.mark.parametrize("tags", [(True, False), (1, "a"), (1.5, 2.5)])
def test_other_values_are_no_tags(infer, tags):
    provider = infer(*(sample | {"op": tag} for sample, tag in zip(OPS, tags, strict=True)))
    assert dir(provider.types) == ["Root"]


def test_a_hint_makes_any_integer_key_the_tag(infer):
    provider = infer({"code": 200, "body": "b"}, {"code": 404}, hints={"$": "tag:code"})
    assert type(provider.load({"code": 404})) is provider.types.Code404
