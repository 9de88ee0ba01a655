"""For generated types and values, both modes give the same bytes, objects and errors."""

import dataclasses
import enum
import json
import operator
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import reduce
from itertools import repeat
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, TypedDict
from uuid import UUID

from hypothesis import given, settings
from hypothesis import strategies as st

from jsonvalue import (
    Codec,
    Converter,
    JsonError,
    JsonValue,
    ReaderOptions,
    Rename,
    WriterOptions,
    serialize_bytes,
    to_python,
)

Suit = enum.Enum("Suit", {"CLUBS": "clubs", "NINE": 9})
HEX = Annotated[int, Converter(encode=hex, decode=lambda text: int(text, 16), wire=str)]
NAMES = ["a", "user_id", "itemCount", "value", "_x", "at_"]

FLOATS = st.floats(allow_nan=False, allow_infinity=False)
ZONES = st.sampled_from([None, UTC, timezone(timedelta(seconds=-3599))])
PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | FLOATS | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)
WRONG = PLAIN | st.sampled_from(["1", "1.5", "clubs", 1.0, 2**70])

# Each is an annotation and a strategy for its values.
KEYS = [
    (str, st.text(max_size=3)),
    (int, st.integers()),
    (date, st.dates()),
    (UUID, st.uuids()),
    (Suit, st.sampled_from(Suit)),
    (bytes, st.binary(max_size=4)),
    (HEX, st.integers()),
]
LEAVES = [
    *KEYS,
    (float, FLOATS),
    (bool, st.booleans()),
    (Decimal, st.decimals(allow_nan=False, allow_infinity=False, places=22)),
    (datetime, st.datetimes(timezones=ZONES)),
    (time, st.times()),
    (timedelta, st.timedeltas(timedelta(-9999), timedelta(9999))),
    (Literal["a", 1, True], st.sampled_from(["a", 1, True])),
    (Any, PLAIN),
    (JsonValue, PLAIN.filter(lambda value: value is not None).map(JsonValue.of)),
]


@st.composite
def dataclass_types(draw, inner, tag=None):
    members = draw(st.dictionaries(st.sampled_from(NAMES), inner, max_size=3))
    if tag:
        members["kind"] = (Literal[tag], st.just(tag))
    fields = []
    for name, (annotation, values) in members.items():
        style = draw(st.sampled_from(["plain", "renamed", "default", "keyword"]))
        if style == "renamed" and not tag:
            annotation = Annotated[annotation, Rename(f"'{name}\"")]
        field = dataclasses.field(kw_only=style == "keyword")
        if style == "default":
            field = dataclasses.field(default_factory=repeat(draw(values)).__next__, kw_only=True)
        fields.append((name, annotation, field))
    kind = dataclasses.make_dataclass(
        "Made", fields, slots=draw(st.booleans()), frozen=draw(st.booleans())
    )
    return kind, st.builds(kind, **{name: values for name, (_, values) in members.items()})


@st.composite
def composite_types(draw, inner):
    (first, firsts), (second, seconds) = draw(inner), draw(inner)
    key, keys = draw(st.sampled_from(KEYS))
    match draw(st.integers(0, 9)):
        case 0:
            return list[first], st.lists(firsts, max_size=3)
        case 1:
            return tuple[first, ...], st.lists(firsts, max_size=3).map(tuple)
        case 2:
            return tuple[first, second], st.tuples(firsts, seconds)
        case 3:
            return frozenset[key], st.frozensets(keys, max_size=1)
        case 4:
            return dict[key, first], st.dictionaries(keys, firsts, max_size=2)
        case 5:
            return reduce(operator.or_, [Annotated[first, ""], None]), st.none() | firsts
        case 6:
            kind = NamedTuple("Pair", [("a", first), ("b", second)])  # noqa: UP014
            return kind, st.builds(kind, firsts, seconds)
        case 7:
            kind = TypedDict("Keyed", {"user_id": first, "b": NotRequired[second]})  # noqa: UP013
            return kind, st.fixed_dictionaries({"user_id": firsts}, optional={"b": seconds})
        case 8:
            cases = [draw(dataclass_types(inner, tag)) for tag in "xy"]
            cases += [(int, st.integers()), (list[first], st.lists(firsts, max_size=2))]
            return reduce(operator.or_, [c[0] for c in cases]), st.one_of([c[1] for c in cases])
    return draw(dataclass_types(inner))


TYPES = dataclass_types(st.recursive(st.sampled_from(LEAVES), composite_types, max_leaves=5))
NAMINGS = st.sampled_from([None, "camel", "pascal", "snake", "kebab"])


def outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except JsonError as error:
        return type(error), str(error)


def copied_in_python(value):
    """Whatever holds an iterator is copied without the accelerator."""
    return to_python(iter([value]))


def spoil(data, value):
    """Change, drop or respell one part of some plain data."""
    if not isinstance(value, dict | list) or not value or not data.draw(st.integers(0, 5)):
        return data.draw(WRONG)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    action = data.draw(st.integers(0, 4))
    if action == 0:
        del value[key]
    elif action == 1 and isinstance(key, str):
        value[key.upper()] = value.pop(key)
    else:
        value[key] = spoil(data, value[key])
    return value


@settings(max_examples=150)
@given(TYPES, NAMINGS, st.booleans(), st.booleans(), st.data())
def test_both_modes_and_the_writers_agree(described, naming, lenient, omit_null, data):
    kind, values = described
    reader = ReaderOptions(naming=naming, case_insensitive=lenient, numbers_from_strings=lenient)
    writer = WriterOptions(naming=naming, omit_null=omit_null)
    fast, plain = (Codec(kind, reader, writer, mode) for mode in ("generated", "reflect"))
    value = data.draw(values)

    text = fast.encode(value)
    assert text == plain.encode(value) == serialize_bytes(value, writer)
    assert serialize_bytes([value, value], writer) == b"[%b,%b]" % (text, text)
    # Under a limit this low, orjson is not given what a generated converter makes.
    general = dataclasses.replace(writer, max_depth=99)
    assert text == serialize_bytes(value, general)
    assert repr(to_python([value])) == repr(copied_in_python(value))
    assert outcome(fast.decode, text) == outcome(plain.decode, text)
    if not omit_null:
        assert fast.decode(text) == value

    spoilt = json.dumps(spoil(data, json.loads(text)))
    assert outcome(fast.validate, spoilt) == outcome(plain.validate, spoilt)
    assert outcome(fast.decode, spoilt) == outcome(plain.decode, spoilt)
    # The accelerator reads text, and the generated code reads plain data.
    assert outcome(fast.decode, json.loads(spoilt)) == outcome(plain.decode, json.loads(spoilt))
    lines = f"{text.decode()}\n{spoilt}\n".encode()
    assert outcome(list, fast.stream(lines)) == outcome(list, plain.stream(lines))

    for field in dataclasses.fields(value)[-1:]:
        wrong = data.draw(WRONG | st.sampled_from([float("nan"), (1, 2), object(), {1: 2}]))
        object.__setattr__(value, field.name, wrong)
        assert outcome(fast.encode, value) == outcome(plain.encode, value)
        assert outcome(serialize_bytes, value, writer) == outcome(serialize_bytes, value, general)
        assert outcome(to_python, [value]) == outcome(copied_in_python, value)
