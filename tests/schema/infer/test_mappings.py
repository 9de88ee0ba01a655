import pickle
import random
import uuid
from itertools import product

import pytest

from jsonvalue.schema.infer.evidence import Evidence
from tests.schema.sketch import inferred, of_records, type_of

NAMES = ["".join(letters) for letters in product("bdkmrs", "aeiou", "lntv", "aio")]


@pytest.mark.parametrize(
    "keys",
    [
        ["138586341"],
        ["2024-01-01", "2024-01-02"],
        ["2024-01-01T00:00:00Z"],
        ["1.0.0", "2.0.0-rc.1", "v3.1"],
        [str(uuid.UUID(int=7))],
        ["9f86d081884c7d65", "cus_NffrFeUfNV2Hib", "U0123456"],
        ["ada@example.com"],
        ["text/plain", "image/png"],
        ["1", "2", "3", "4", "latest"],
        NAMES[:70],
        [name[:3].upper() for name in NAMES[:90]],
    ],
)
def test_keys_that_are_data_make_a_mapping(keys):
    assert type_of(dict.fromkeys(keys, 1)) == "{int}"


@pytest.mark.parametrize(
    "keys",
    [["200", "default"], ["+1", "-1"], ["/v1/fees"], ["sha256", "md5"], NAMES[:30]],
)
def test_other_keys_are_fields(keys):
    assert type_of(dict.fromkeys(keys, 1)) == "V"


def test_many_names_with_like_objects_under_them_are_a_mapping():
    found = inferred({"users": {name: {"age": 1, "city": "x"} for name in NAMES[:12]}})
    assert found == {"$": "Root", "Root": "users: {User}", "User": "age: int, city: str"}


def test_a_few_of_many_names_in_each_object_are_a_mapping():
    rng = random.Random(1)
    for count in (10, 2000):
        assert (
            type_of(*(dict.fromkeys(rng.sample(NAMES, 3), "^1") for _ in range(count))) == "{str}"
        )


@pytest.mark.parametrize(
    "records",
    [
        [{f"field_{n}": n for n in range(3000)}] * 2,
        [{name: [1, "x", None][n % 3] for n, name in enumerate(NAMES)}],
        [{f"{name}_count": 1 for name in NAMES}],
        [{"country": "x"} | {str(year): 1.5 for year in range(1960, 2024)}] * 3,
        [{"id": "x"} | dict.fromkeys(NAMES[n % 10 :: 10], "x") for n in range(100)],
    ],
)
def test_a_wide_record_stays_a_record(records):
    assert of_records(records)["$"] == "Root"


@pytest.mark.parametrize("key", ["{}", "name {} x"])
def test_evidence_stays_small_when_keys_never_repeat(key):
    evidence = Evidence()
    for start in range(0, 12_000, 200):
        numbers = range(start, start + 200)
        evidence.add([{"type": str(n), "m": {key.format(n): {"a": n}}} for n in numbers])
    assert len(pickle.dumps(evidence)) < 1000


def test_a_mapping_too_large_to_remember_keeps_every_value_type():
    values = [{f"name {n}": {"a": n}} for n in range(5000)] + [{"last": {"a": 0.5, "b": 1}}]
    assert of_records(values) == {"$": "{Item}", "Item": "a: float, b?: int"}


@pytest.mark.parametrize("times", [1, 2])
def test_a_mapping_is_told_by_its_keys_and_values_and_not_by_how_often_it_is_seen(times):
    users = {f"{name}_id": {"age": 1, "name": "x"} for name in NAMES[:10]}
    assert type_of(*[users] * times) == type_of(*[{"a/b": {"age": 1}}] * times) == "{V}"
    assert type_of(*[dict.fromkeys(NAMES[:70], "x")] * times) == "{str}"
    assert type_of(*[dict.fromkeys(NAMES[:70]) | {"a": {}}] * times) == "V"


def test_wide_rows_of_one_kind_are_records():
    rows = [dict.fromkeys(NAMES[:70], "x")] * 2
    assert (of_records(rows)["$"], inferred(rows)["$"]) == ("Root", "[Item]")
