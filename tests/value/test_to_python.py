"""`to_python` gives plain data, and so lets other libraries write what we can."""

import json
import tracemalloc
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated

import msgspec
import orjson
import pytest

from jsonvalue import JsonValue, Omit, Provider, WriteError, deserialize, serialize
from jsonvalue.value.from_python import to_python


@dataclass
class User:
    born: date
    password: Annotated[str, Omit] = "secret"


def test_the_result_is_plain_and_the_callers_own():
    node = deserialize('{"a": [NaN]}')
    plain = to_python({"user": User(date(2000, 1, 2)), 1: (node, {2}), "n": Decimal("0.10")})
    assert repr(plain) == (
        "{'user': {'born': '2000-01-02'}, '1': [{'a': [nan]}, [2]], 'n': Decimal('0.10')}"
    )
    plain["1"][0]["a"].clear()
    assert len(to_python(node)["a"]) == 1


@pytest.mark.parametrize(
    "value", [Decimal("0.10"), -0.0, 1e22, 5e-324, 10**30, float("inf"), "\ud83d\ude00", 1.0]
)
def test_a_copy_keeps_each_scalar_as_it_is(value):
    for data in ([value], {"a": [value]}, [JsonValue.of([value])]):
        assert ascii(value) in ascii(to_python(data)) == ascii(JsonValue.of(data).to_python())


def test_a_small_copy_takes_little_memory():
    JsonValue.of({"a": 0})
    tracemalloc.start()
    try:
        nodes = [JsonValue.of({"a": number}) for number in range(1000)]
        assert tracemalloc.get_traced_memory()[0] < 1000 * len(nodes)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "dumps",
    [
        lambda value: json.dumps(value, default=to_python),
        lambda value: orjson.dumps(value, default=to_python),
        lambda value: msgspec.json.Encoder(enc_hook=to_python, decimal_format="number").encode(
            value
        ),
    ],
)
def test_it_serves_as_another_librarys_default(dumps):
    view = Provider.from_sample({"total": 1.5}, hints={"total": "decimal"}).load('{"total":19.99}')
    value = [view, deserialize('["a", 1]'), deserialize('"a"'), Decimal(10**18)]
    assert json.loads(dumps(value)) == json.loads(serialize(value))


def test_it_neither_rounds_nor_guesses():
    with pytest.raises(WriteError, match=r"a float would round the number 0\.1234"):
        json.dumps(Decimal("0.12345678901234567890123"), default=to_python)
    with pytest.raises(WriteError, match=r"complex has no JSON form at \$\[0\]"):
        to_python([1j])
