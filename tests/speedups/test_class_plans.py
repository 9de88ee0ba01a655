"""What the accelerator must keep when it reads and writes the user's classes by itself."""

import json
from dataclasses import dataclass, field, make_dataclass
from itertools import count
from typing import Any, TypedDict

import orjson
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jsonvalue import (
    Codec,
    JsonValue,
    ReaderOptions,
    ShapeError,
    WriteError,
    WriterOptions,
    serialize,
)


@dataclass
class Box:
    item: Any


@dataclass
class Scalars:
    whole: int
    fraction: float
    text: str


SHORT_DECIMALS = st.builds(
    lambda digits, exponent: float(f"{digits}e{exponent}"),
    st.integers(-(10**16), 10**16) | st.integers(-9999, 9999),
    st.integers(-16, 8),
)


@settings(max_examples=500)
@given(
    st.integers(-(2**63), 2**63 - 1),
    SHORT_DECIMALS | st.floats(allow_nan=False, allow_infinity=False),
    st.text(st.sampled_from('ab "\\\n\x1f\x7fé/😀'), max_size=40) | st.text(),
)
@example(-(2**63), -0.0, "".join(map(chr, range(128))))
@example(0, 99999999999.9999, "\x00" * 500)
@example(10**18, 0.0001, "")
def test_scalars_are_spelled_as_orjson_spells_them(whole, fraction, text):
    value = Scalars(whole, fraction, text)
    assert Codec(Scalars).encode(value) == orjson.dumps(value)


def test_each_object_is_made_once_even_beside_an_unusual_value():
    made = []

    @dataclass
    class Part:
        size: int
        serial: int = field(default_factory=count().__next__)

        def __post_init__(self):
            made.append(self.serial)

    codec = Codec(list[Part], ReaderOptions.WEB)
    codec.decode(r'[{"size":1},{"size":2.0},{"SIZE":3},{"\u0073ize":"4"},{"size":5}]')
    with pytest.raises(ShapeError, match=r"at \$\[1\]\.size"):
        codec.decode('[{"size":1},{"size":[]}]')
    assert made == [0, 1, 2, 3, 4, 5]


def test_the_last_of_a_repeated_key_wins_and_the_first_is_not_checked():
    keyed = TypedDict("keyed", {"a": int, "b": int})  # noqa: UP013
    text = '{"a":"wrong","b":2,"a":1}'
    for kind in (keyed, dict[str, int]):
        assert list(Codec(kind).decode(text).items()) == [("a", 1), ("b", 2)]
    assert Codec(make_dataclass("Made", [("a", int)])).decode(text).a == 1


def test_a_class_with_many_members_in_any_order():
    kind = make_dataclass("Wide", [(f"m{n}", int) for n in range(100)])
    members = {f"m{n}": n for n in reversed(range(100))}
    assert Codec(kind).decode(json.dumps({"other": 1, **members})) == kind(*range(100))


def test_a_metaclass_and_new_are_called():
    calls = []

    class Counting(type):
        def __call__(cls, *arguments):
            calls.append("call")
            return super().__call__(*arguments)

    @dataclass
    class First(metaclass=Counting):
        a: int

    @dataclass
    class Second:
        a: int

        def __new__(cls, a):
            calls.append("new")
            return super().__new__(cls)

    Codec(tuple[First, Second]).decode('[{"a":1},{"a":2}]')
    assert calls == ["call", "new"]


def test_a_node_knows_its_path():
    nodes = Codec(dict[str, list[JsonValue]]).decode('{"a":[1,{"b":2}]}')
    with pytest.raises(ShapeError, match=r"at \$\.a\[1\]\.b"):
        nodes["a"][1]["b"].as_str()


def test_an_iterator_is_whole_after_the_accelerator_has_declined():
    @dataclass
    class Mixed:
        anything: Any
        numbers: list[int]
        last: float

    value = Mixed(iter([1, 2]), iter([3, 4]), float("nan"))
    codec = Codec(Mixed, writer=WriterOptions(non_finite="null"))
    assert codec.encode(value) == b'{"anything":[1,2],"numbers":[3,4],"last":null}'


@pytest.mark.parametrize("wrap", [Box, lambda inner: Box([inner])])
def test_a_fault_under_many_instances_is_found_without_trying_each_level_twice(wrap):
    value = float("nan")
    for _ in range(45):
        value = wrap(value)
    with pytest.raises(WriteError, match="NaN"):
        serialize(value)


def test_a_list_that_is_emptied_while_it_is_written():
    @dataclass
    class Emptying:
        a: int

        def __getattribute__(self, name):
            if name == "a":
                values.clear()
            return super().__getattribute__(name)

    values = [Emptying(n) for n in range(3)]
    assert Codec(list[Emptying]).encode(values) == b'[{"a":0}]'


def test_an_instance_is_made_as_its_own_constructor_would_make_it():
    calls = []

    @dataclass(frozen=True, slots=True)
    class Frozen:
        a: int

        def __post_init__(self):
            calls.append(("post", self.a))

    @dataclass
    class Watched:
        a: int

        def __setattr__(self, name, value):
            calls.append(("set", value))

    @dataclass
    class Written:
        a: int

        def __init__(self, a):
            calls.append(("init", a))

    class Derived(Written):
        def __init__(self, a):
            calls.append(("derived", a))

    Codec(tuple[Frozen, Watched, Written, Derived]).decode('[{"a":1},{"a":2},{"a":3},{"a":4}]')
    assert calls == [("post", 1), ("set", 2), ("init", 3), ("derived", 4)]
