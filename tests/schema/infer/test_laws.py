"""Types only get better with each sample: the laws, for generated samples and for real ones."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jsonvalue import JsonError, Provider, serialize
from jsonvalue.schema import MapOf, Ref
from jsonvalue.schema.queries import children, members_of, parts_of
from tests.schema.infer.test_mappings import NAMES
from tests.schema.infer.test_properties import LITERAL, unordered
from tests.schema.sketch import inferred
from tests.schema.strategies import documents, samples

FOLDERS = ["terraform/schemas", "terraform/plans", "fhir/examples", "webhooks/payloads/issues"]


@pytest.fixture(scope="module", params=FOLDERS)
def real(request, corpus):
    """The samples in a folder, and their provider."""
    trees = [json.loads(file.read_bytes()) for file in sorted((corpus / request.param).iterdir())]
    return trees, Provider.from_sample(*trees)


def assert_repeats_and_order_change_nothing(trees, schema, rng):
    more = [*trees, *rng.choices(trees, k=min(len(trees), 3))]
    assert Provider.from_sample(*more).schema == schema
    assert unordered(Provider.from_sample(*rng.sample(more, len(more))).schema) == unordered(schema)


@settings(max_examples=150)
@given(samples, st.integers(0, 99))
def test_repeats_and_order_change_nothing(trees, seed):
    schema = Provider.from_sample(*trees).schema
    assert_repeats_and_order_change_nothing(trees, schema, random.Random(seed))


def test_repeats_and_order_change_nothing_in_real_samples(real):
    assert_repeats_and_order_change_nothing(real[0], real[1].schema, random.Random(1))


@settings(max_examples=100)
@given(samples)
def test_repeated_lines_give_the_types_of_the_records(trees):
    # Enough lines to be streamed, which the accelerator then collects.
    lines = "".join(serialize({"v": tree}, LITERAL) + "\n" for tree in trees)
    assert inferred(lines * 25) == inferred(lines * 2)


def test_repeats_change_nothing_among_roots(corpus):
    kinds = {kind.name: sorted(kind.iterdir()) for kind in (corpus / "webhooks/payloads").iterdir()}
    more = {kind: [*files, *files[:1] * 25] for kind, files in kinds.items()}
    assert Provider.from_roots(more).schema == Provider.from_roots(kinds).schema


def near_copy(tree, rng):
    """Change the values but not the tags, and give some objects one more key."""
    if isinstance(tree, list):
        return [near_copy(item, rng) for item in tree]
    if not isinstance(tree, dict):
        return tree + 1 if type(tree) is int else tree + "x" if type(tree) is str else tree
    copy = {
        key: item if key.lower().endswith(("type", "kind", "action")) else near_copy(item, rng)
        for key, item in tree.items()
    }
    if copy and rng.random() < 0.3:
        key = rng.choice(list(copy))
        if len(str(copy[key])) < 200:
            copy[key + "2"] = copy[key]
    return copy


def mappings_and_unions(schema, depth=8):
    """Return the paths of each, down to the first mapping on the way."""
    found, level = set(), {((), schema.root)}
    for _ in range(depth):
        for path, member in ((path, one) for path, type_ in level for one in members_of(type_)):
            if isinstance(member, MapOf) and parts_of(member) != parts_of(UNTYPED_MAPPING):
                found.add((path, "mapping"))
            elif isinstance(member, Ref) and (tag := schema.record(member.name).tag):
                found.add((path, tag))
        level = {
            ((*path, step), one) for path, type_ in level for step, one in children(schema, type_)
        }
    return found


UNTYPED_MAPPING = Provider.from_sample({}).schema.root


def assert_a_near_copy_undoes_nothing(trees, schema, rng):
    copies = [near_copy(tree, rng) for tree in trees[:: len(trees) // 20 + 2]]
    after = Provider.from_sample(*trees, *copies).schema
    assert mappings_and_unions(schema, 5) <= mappings_and_unions(after, 5)


@settings(max_examples=100)
@given(st.integers(10, 40), st.integers(2, 6), st.integers(0, 999))
def test_a_near_copy_undoes_no_mapping_and_no_union(size, cases, seed):
    rng = random.Random(seed)
    sample = {
        "users": {name: {"age": 1, "name": "x"} for name in rng.sample(NAMES, size)},
        "scores": dict.fromkeys(rng.sample(NAMES, 60 + size), 1),
        "steps": [{"type": name, "id": 1, name: 1} for name in rng.sample(NAMES, cases)],
    }
    schema = Provider.from_sample(sample).schema
    assert len(mappings_and_unions(schema)) == 3
    assert_a_near_copy_undoes_nothing([sample], schema, rng)


def test_a_near_copy_undoes_nothing_in_real_samples(real):
    assert_a_near_copy_undoes_nothing(real[0], real[1].schema, random.Random(1))


@settings(max_examples=150)
@given(st.lists(documents, min_size=1, max_size=4), st.sampled_from(["tag:k", "record", "map"]))
def test_a_hint_that_the_data_allows_wins(trees, hint):
    objects = [{"k": f"k{n % 2}", "a": 1, "b": 1, "kids": [tree]} for n, tree in enumerate(trees)]
    objects.append({"k": "k2", "a": 1, "b": 1, "kids": [{"a": 1, "b": 1, "kids": []}]})
    schema = Provider.from_sample(*objects, hints={"$": hint}).schema
    if hint == "map":
        assert isinstance(schema.root, MapOf)
    else:
        assert schema.record(schema.root.name).tag == ("k" if hint == "tag:k" else None)


def test_a_hint_for_one_key_wins_over_a_guess_of_a_mapping():
    sample = {"users": {name: {"age": 1} for name in NAMES[:12]}}
    assert inferred(sample)["Root"] == "users: {User}"
    assert inferred(sample, hints={"users.bala.age": float})["Bala"] == "age: float"


def test_a_hint_that_the_data_does_not_allow_is_still_refused():
    with pytest.raises(JsonError, match="in every object"):
        Provider.from_sample({"k": "a"}, {"n": 1}, hints={"$": "tag:k"})


def test_recursion_undoes_no_union():
    inner = {"x": 1, "items": []}
    outer = inferred({"type": "a", "x": 1, "items": [inner]}, {"type": "b", "y": 1})
    assert (outer["A(Root)"], outer["B(Root)"]) == ("x: int, items: [Item]", "y: int")
    items = [inner | {"type": "a", "p": 1}, inner | {"type": "b", "q": 1}]
    assert "Item by type" in inferred(inner | {"items": items})


def test_sharing_among_cases_undoes_no_union():
    item = {"id": 1, "name": "a", "size": 2, "url": "u"}
    items = [item | {"kind": "a", "p": 1}, item | {"kind": "b", "q": 1}]
    found = inferred({"type": "x", "x": 1, "items": items}, {"type": "y", "y": 1, "items": [item]})
    assert "XItem by kind" in found


def assert_readable_from(schema, cover, types, seen):
    """Whatever a type checker lets code read from all of `types` can be read from `cover`."""
    if (cover, types) in seen:
        return
    seen.add((cover, types))
    members = [member for type_ in types for member in members_of(type_)]
    if not all(isinstance(member, Ref) for member in members):
        parts = frozenset(part for member in members for part in parts_of(member))
        if len(set(map(type, members))) == 1 and len(inner := parts_of(members_of(cover)[0])) == 1:
            assert_readable_from(schema, inner[0], parts, seen)
        return
    records = [schema.record(member.name) for member in members]
    cases = [schema.record(name) for r in records for _, name in r.cases or [(None, r.name)]]
    fields = [{field.key: field.type for field in case.fields} for case in cases]
    for key in set.intersection(*map(set, fields)):
        own = {field.key: field.type for field in schema.record(members_of(cover)[0].name).fields}
        assert_readable_from(schema, own[key], frozenset(one[key] for one in fields), seen)


def assert_bases_have_what_cases_share(schema):
    for base in (Ref(record.name) for record in schema.records if record.cases):
        assert_readable_from(schema, base, frozenset([base]), set())


@settings(max_examples=150)
@given(documents, documents, documents)
def test_an_unseen_case_has_what_all_cases_share(one, other, shared):
    cases = [
        {"type": tag, tag: 1, "v": {tag: 1, "w": [{"own": own, "shared": shared}]}}
        for tag, own in (("a", one), ("b", other))
    ]
    provider = Provider.from_sample(*cases)
    assert_bases_have_what_cases_share(provider.schema)
    for case in cases:
        unseen = provider.load(case | {"type": "new"}, validate=True)
        assert unseen.v.w[0].shared is not None


def test_an_unseen_case_has_what_all_cases_share_in_real_samples(real):
    assert_bases_have_what_cases_share(real[1].schema)


def test_a_provider_reads_each_of_its_real_samples(real):
    trees, provider = real
    assert [found for tree in trees for found in provider.validate(tree)] == []
