"""For any samples: they can be read, their order does not matter, and export loses nothing."""

import math
import pickle
import random
from collections.abc import Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from uuid import UUID

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jsonvalue import JsonValue, Provider, WriterOptions, deserialize, serialize
from jsonvalue.schema.infer import stats
from jsonvalue.schema.infer.evidence import Evidence
from jsonvalue.schema.infer.inference import infer_schema
from tests.schema.strategies import samples

LITERAL = WriterOptions(non_finite="literal")


def assert_reads_as(schema, value, original):
    if isinstance(value, JsonValue):
        assert value == JsonValue.of(original)
    elif isinstance(value, Mapping):
        assert list(value) == list(original)
        for key, item in value.items():
            assert_reads_as(schema, item, original[key])
    elif isinstance(value, Sequence) and not isinstance(value, str):
        for item, own in zip(value, original, strict=True):
            assert_reads_as(schema, item, own)
    elif isinstance(original, dict):
        fields = schema.record(type(value).__name__).fields
        assert original.keys() <= {field.key for field in fields}
        for field in fields:
            assert_reads_as(schema, getattr(value, field.name), original.get(field.key))
    elif isinstance(value, date | time):
        assert value == type(value).fromisoformat(original)
    elif isinstance(value, UUID):
        assert str(value) == original
    elif isinstance(original, float):
        assert float(value) == original or (math.isnan(value) and math.isnan(original))
    else:
        assert value == original
        assert isinstance(value, bool) == isinstance(original, bool)


@settings(max_examples=150)
@given(samples, st.sampled_from(["inferred", "all"]))
def test_every_field_of_every_sample_reads_and_is_written_back(samples, optional):
    provider = Provider.from_sample(*samples, optional=optional)
    for sample in samples:
        loaded = provider.load(sample)
        assert provider.validate(sample) == []
        assert_reads_as(provider.schema, loaded, sample)
        assert serialize(loaded, LITERAL) == serialize(sample, LITERAL)


def evidence_of(trees):
    evidence = Evidence()
    evidence.add(trees)
    return evidence


def merged(trees, rng):
    """Split at random, gather each part through a pickle, and merge the parts in order."""
    if len(trees) < 2 or rng.random() < 0.2:
        return pickle.loads(pickle.dumps(evidence_of(trees)))
    cut = rng.randrange(1, len(trees))
    evidence = merged(trees[:cut], rng)
    if rng.random() < 0.7:
        evidence.merge(merged(trees[cut:], rng))
    else:
        evidence.add(trees[cut:])
    return evidence


def unordered(schema):
    records = {(r.name, frozenset(r.fields), r.tag, r.cases, r.base) for r in schema.records}
    return schema.root, records


def shuffled(tree, rng):
    if isinstance(tree, dict):
        return {key: shuffled(tree[key], rng) for key in rng.sample(list(tree), len(tree))}
    return [shuffled(item, rng) for item in tree] if isinstance(tree, list) else tree


@pytest.mark.parametrize("limit", [None, 3], ids=["usual limits", "tiny limits"])
@settings(max_examples=120)
@given(samples, st.integers(0, 1000))
def test_evidence_gives_the_same_types_in_any_order_and_grouping(limit, samples, seed):
    rng = random.Random(seed)
    trees = [JsonValue.of(sample)._raw for sample in samples]
    with pytest.MonkeyPatch.context() as patch:
        if limit:
            patch.setattr(stats, "MAX_KEYS", limit + 1)
            patch.setattr(stats, "MAX_LABELS", limit - 1)
            patch.setattr(stats, "_MAX_DATA_KEYS", limit - 2)
        one_pass = infer_schema(evidence_of(trees))
        assert infer_schema(merged(trees, rng)) == one_pass
        mixed = [shuffled(tree, rng) for tree in rng.sample(trees, len(trees))]
        assert unordered(infer_schema(merged(mixed, rng))) == unordered(one_pass)


def test_merging_leaves_the_other_evidence_as_it_was():
    other = evidence_of([{"a": [1]}, {"a": [2]}])
    before = infer_schema(other)
    evidence = Evidence()
    evidence.merge(other)
    evidence.add([{"a": ["x"], "b": 1}, {"a": None}])
    assert infer_schema(evidence) != before == infer_schema(other)
    assert (evidence.count, other.count) == (4, 2)


@settings(max_examples=100)
@given(samples)
def test_the_exported_schema_accepts_the_samples_and_imports_as_the_same(samples):
    provider = Provider.from_sample(*samples)
    exported = provider.to_json_schema()
    validator = jsonschema.Draft202012Validator(exported)
    for sample in samples:
        validator.validate(sample)
    assert Provider.from_schema(serialize(exported)).schema == provider.schema


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner, level: [inner],
        lambda inner, level: {"a": inner},
        lambda inner, level: {f"k{level}": inner},
        lambda inner, level: {str(level): inner},
        lambda inner, level: {"type": f"t{level % 7}", f"k{level % 3}": inner},
        lambda inner, level: [level, inner] if level % 2 else {f"k{level}": inner},
    ],
)
def test_400_levels_are_inferred_pickled_exported_and_read(wrap):
    sample = 1
    for level in range(400):
        sample = wrap(sample, level)
    text = serialize(sample)
    provider = Provider.from_sample(text)
    assert provider.validate(text) == []
    assert serialize(provider.sample()) == text
    assert Provider.from_schema(provider.to_json_schema()).schema == provider.schema
    evidence = pickle.loads(pickle.dumps(evidence_of([deserialize(text).to_python()])))
    assert pickle.loads(pickle.dumps(infer_schema(evidence))) == provider.schema


def test_a_huge_integer_beside_a_fraction_is_read_exactly():
    doc = Provider.from_sample("[9007199254740993, 0.5, 1e400, NaN]").sample()
    assert list(doc[:3]) == [Decimal(9007199254740993), Decimal("0.5"), Decimal("1e400")]
    assert doc[3].is_nan()
