"""What Python objects are written as, and what is refused, on every path."""

import collections
import dataclasses
import enum
import os
import struct
import subprocess
import sys
import types
import uuid
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import PurePosixPath

import orjson
import pytest

from jsonvalue import (
    JsonValue,
    LimitError,
    WriteError,
    WriterOptions,
    deserialize,
    iter_chunks,
    serialize,
    serialize_bytes,
)

NAN = float("nan")


class Color(enum.Enum):
    RED = "red"
    PAIR = (1, None)
    NOTHING = None
    BROKEN = NAN
    PLACE = PurePosixPath("a/b")


class Level(enum.IntEnum):
    HIGH = 3


class Loud(str):
    def __str__(self):
        return self.upper()


class Measure(float):
    pass


class Reversed(list):
    def __iter__(self):
        return reversed(self)


@dataclasses.dataclass
class Item:
    name: object
    _id: object = 7


@dataclasses.dataclass(slots=True, frozen=True)
class Slim:
    x: object


def with_stray_attribute():
    item = Item("a")
    item.stray = 1
    return item


def reordered():
    members = collections.OrderedDict(a=1, b=2)
    members.move_to_end("a")
    return members


@pytest.fixture(params=["whole", "pieces", "record", "long array"])
def write(request):
    """Write a value by one path. Errors have the path that they would have at the root."""

    def run(value, **settings):
        if request.param == "whole":
            return serialize(value, WriterOptions(**settings))
        if request.param == "pieces":
            return b"".join(iter_chunks(value, WriterOptions(buffer_size=1, **settings))).decode()
        items = [*[0] * 99, value]
        try:
            text = serialize(
                iter(items) if request.param == "record" else items, WriterOptions(**settings)
            )
        except (WriteError, LimitError) as error:
            error.path = error.path.replace("$[99]", "$", 1)
            raise
        return text[1 + 2 * 99 : -1]

    return run


FORMS = [
    (2**64 + 1, "18446744073709551617"),
    (-(10**4299), "-1" + "0" * 4299),
    (Decimal("1234567890.123456789012"), "1234567890.123456789012"),
    (Decimal("1E+400"), "1E+400"),
    ([1e16, 1e-5, -0.0, 2**70], "[1e+16,0.00001,-0.0,1180591620717411303424]"),
    ({"t\udc00": "cut \ud83e"}, r'{"t\udc00":"cut \ud83e"}'),
    (date(2024, 1, 2), '"2024-01-02"'),
    (time(3, 4, 5, 6), '"03:04:05.000006"'),
    (datetime(2024, 1, 2, tzinfo=UTC), '"2024-01-02T00:00:00+00:00"'),
    (
        datetime(2024, 1, 2, tzinfo=timezone(timedelta(seconds=3599))),
        '"2024-01-02T00:00:00+00:59:59"',
    ),
    (timedelta(days=1, seconds=1.5), '"P1DT1.5S"'),
    (uuid.UUID(int=1), '"00000000-0000-0000-0000-000000000001"'),
    ([Color.RED, Color.PAIR, Color.NOTHING, Level.HIGH], '["red",[1,null],null,3]'),
    ([Loud("a"), Measure(1.5), {Loud("k"): 1}], '["a",1.5,{"k":1}]'),
    (with_stray_attribute(), '{"name":"a","_id":7}'),
    (Slim(Slim((1,))), '{"x":{"x":[1]}}'),
    (reordered(), '{"b":2,"a":1}'),
    (Reversed([1, 2]), "[2,1]"),
    (collections.namedtuple("Point", "x y")(1, 2), "[1,2]"),
    (collections.Counter("aab"), '{"a":2,"b":1}'),
    (types.MappingProxyType({"a": range(2)}), '{"a":[0,1]}'),
    ([{1}, frozenset(), collections.deque([2])], "[[1],[],[2]]"),
    ([{"a": 1}.keys(), {"a": 1}.values(), {"a": 1}.items()], '[["a"],[1],[["a",1]]]'),
    ({2: 0, 1.5: 0, True: 0, None: 0, NAN: 0}, '{"2":0,"1.5":0,"true":0,"null":0,"NaN":0}'),
    ({date(2024, 1, 2): 0, Color.RED: 0}, '{"2024-01-02":0,"red":0}'),
    ({"node": JsonValue.of({"a": [Decimal("1.10")]})}, '{"node":{"a":[1.10]}}'),
]


@pytest.mark.parametrize(("value", "text"), FORMS, ids=range(len(FORMS)))
def test_a_value_means_the_same_to_the_writer_and_to_a_tree(write, value, text):
    assert write(value) == text
    assert write(JsonValue.of(value)) == text


@pytest.mark.parametrize("text", ['{"id":18446744073709551617}', r'{"t":"cut \ud83e"}'])
def test_what_orjson_refuses_comes_back_as_it_was_read(text):
    assert serialize(deserialize(text)) == text


def test_sorting_reaches_dataclasses_and_spelled_keys(write):
    value = [Item("a"), {10: 0, 9: 0, "é": 0, "Z": 0}]
    assert write(value, sort_keys=True) == '[{"_id":7,"name":"a"},{"10":0,"9":0,"Z":0,"é":0}]'


def test_omit_null_drops_members_that_would_be_null_and_no_elements(write):
    value = {"a": None, "b": [None, {"c": Color.NOTHING}], "d": JsonValue.of(None), "e": NAN}
    assert write(value, omit_null=True, non_finite="null") == '{"b":[null,{}]}'


def test_html_escapes_leave_nothing_that_ends_a_script(write):
    assert write({"</script>": "<!--&'\u2028é"}, escape="html") == (
        r'{"\u003c/script\u003e":"\u003c!--\u0026\u0027\u2028é"}'
    )


@pytest.mark.parametrize(
    "number",
    [
        NAN,
        -NAN,
        struct.unpack(">d", bytes.fromhex("7ffd0000000007a2"))[0],
        Measure("nan"),
        Decimal("NaN"),
        Color.BROKEN,
        JsonValue.of(NAN),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("hold", [lambda x: {"x": x}, Slim, lambda x: collections.OrderedDict(x=x)])
def test_nan_follows_non_finite_wherever_it_hides(write, number, hold):
    with pytest.raises(WriteError, match=r"JSON has no NaN at \$\.x;"):
        write(hold(number))
    assert write(hold(number), non_finite="null") == '{"x":null}'
    assert write(hold(number), non_finite="literal") == '{"x":NaN}'


@pytest.mark.parametrize("base", [Slim, dataclasses.make_dataclass("Open", ["x"])])
@pytest.mark.parametrize(
    "source",
    [{"x": NAN}, {"x": property(lambda self: NAN)}, {"__getattr__": lambda self, name: NAN}],
    ids=["class default", "property", "getattr"],
)
def test_nan_in_a_field_that_the_instance_does_not_store_is_found(write, base, source):
    members = {"__slots__": (), "__init__": lambda self: None, **source}
    with pytest.raises(WriteError, match=r"JSON has no NaN at \$\.x;"):
        write(type("Reading", (base,), members)())


def test_an_infinity_beside_a_null_names_its_place_and_the_option(write):
    with pytest.raises(WriteError) as caught:
        write({"low": -float("inf"), "note": None})
    assert str(caught.value) == (
        'JSON has no -Infinity at $.low; use non_finite="null" to write null, '
        'or non_finite="literal" to keep it'
    )


@pytest.mark.parametrize("value", [object(), b"raw", 1j, Item, orjson.Fragment(b"oops")], ids=type)
def test_an_unknown_type_is_refused_with_its_path(write, value):
    for attempt in (write, JsonValue.of):
        with pytest.raises(WriteError, match=f"type {type(value).__name__} has no") as caught:
            attempt([{"n": 1}, {"n": value}])
        assert caught.value.path == "$[1].n"
    assert write([value], default=lambda _: "?") == '["?"]'


@pytest.mark.parametrize(
    ("members", "message"),
    [({1: 0, "1": 0}, 'two keys are both spelled "1"'), ({(1, 2): 0}, "a tuple cannot be the key")],
)
def test_keys_that_cannot_be_told_apart_or_spelled_are_refused(write, members, message):
    with pytest.raises(WriteError, match=message) as caught:
        write({"a": members})
    assert caught.value.path == "$.a"


@pytest.mark.parametrize("number", [10**4300, Decimal("0." + "1" * 4301)], ids=type)
def test_a_number_that_could_not_be_read_back_is_refused(write, number):
    for attempt in (write, JsonValue.of):
        with pytest.raises(LimitError, match=r"more than 4,300 digits at \$\.n"):
            attempt({"n": number})


def test_default_is_asked_once_for_each_object_of_an_unknown_type(write):
    asked = []

    def default(value):
        asked.append(value)
        return {"parts": value.parts}

    value = {"a": PurePosixPath("x"), "b": [Color.PLACE, date(2024, 1, 2)]}
    assert write(value, default=default) == (
        '{"a":{"parts":["x"]},"b":[{"parts":["a","b"]},"2024-01-02"]}'
    )
    assert asked == [PurePosixPath("x"), PurePosixPath("a/b")]


def decline(value):
    raise TypeError


@pytest.mark.parametrize(
    ("default", "message"),
    [
        (decline, r"no JSON form at \$\.a; default does not convert it"),
        (lambda value: value, r"no JSON form at \$\.a; default keeps returning"),
        (lambda value: [value], r"circular reference.* at \$\.a\[0\]"),
        (lambda value: NAN, r"JSON has no NaN at \$\.a"),
    ],
)
def test_what_default_returns_is_checked(write, default, message):
    with pytest.raises(WriteError, match=message):
        write({"a": object()}, default=default)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, SystemExit, ValueError, OSError])
def test_an_exception_inside_default_stays_itself(write, failure):
    def default(value):
        raise failure

    with pytest.raises(failure) as caught:
        write({"a": object()}, default=default)
    assert caught.type is failure


@pytest.mark.parametrize(
    ("link", "path"),
    [
        (lambda ring: ring, "$[0]"),
        (lambda ring: (ring, ring), "$[0][0]"),
        (lambda ring: {"up": ring}, "$[0].up"),
        (Slim, "$[0].x"),
        (lambda ring: types.MappingProxyType({"up": ring}), "$[0].up"),
    ],
)
def test_a_cycle_is_refused_with_its_path(write, link, path):
    ring = []
    ring.append(link(ring))
    for attempt in (write, JsonValue.of):
        with pytest.raises(WriteError, match="circular reference") as caught:
            attempt(ring)
        assert caught.value.path == path


def test_a_value_that_appears_twice_is_no_cycle(write):
    shared = [2**64]
    assert write([shared, shared]) == f"[[{2**64}],[{2**64}]]"


def nested(levels, hold):
    value = 1
    for _ in range(levels):
        value = hold(value)
    return value


@pytest.mark.parametrize(
    ("hold", "opening", "closing"),
    [(lambda x: [x], "[", "]"), (lambda x: (x,), "[", "]"), (Slim, '{"x":', "}")],
)
def test_depth_is_bounded_by_max_depth_alone(hold, opening, closing):
    assert serialize(nested(1024, hold)) == opening * 1024 + "1" + closing * 1024
    with pytest.raises(LimitError, match=r"more than 1,024 levels deep at .*; raise max_depth"):
        serialize(nested(1025, hold))


@pytest.mark.parametrize("limit", [2, 254, 255, 256, 300])
def test_max_depth_is_exact_for_trees_and_records(limit):
    options = WriterOptions(max_depth=limit)
    for make in (lambda x: [x], lambda x: iter([0, x]), lambda x: iter([0, JsonValue.of(x)])):
        assert serialize(make(nested(limit - 1, lambda x: [x])), options).count("[") == limit
        with pytest.raises(LimitError):
            serialize(make(nested(limit, lambda x: [x])), options)


def test_values_that_crash_orjson_do_not_crash_us():
    script = """if True:
        import json, sys
        from jsonvalue import JsonError, deserialize, serialize

        def wrapped(value, levels):
            for _ in range(levels):
                value = (value,)
            return value

        # Unchecked, some of these end just past the end of orjson's buffer.
        for size in range(116, 128):
            value = wrapped(1, 300)
            for _ in range(size):
                value = {"k": "x" * 50, "": value}
            assert serialize(iter([0, value])).endswith("]" * 300 + "}" * size + "]")

        # So do these, where what comes first uses up the room that orjson set aside for the rest.
        for size in range(0, 9000, 11):
            node = deserialize(json.dumps(["x" * size]))
            assert serialize([node, *[10**17] * 30]).endswith(",100000000000000000]")
            assert serialize(wrapped(node, 100)).endswith('"]' + "]" * 100)
        for count in range(1, 1800):
            assert serialize(["x" * 300] * count + [10**17] * 200).endswith("0]")

        ring = []
        ring.append((ring,))
        for limit in (1000, 10**7):
            sys.setrecursionlimit(limit)
            for value in (ring, wrapped(1, 3000)):
                try:
                    serialize(iter([0, value]))
                except JsonError as error:
                    print(type(error).__name__)
    """
    # The debugging allocator turns a write past the end of a buffer into an abort.
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"PYTHONMALLOC": "debug"},
        capture_output=True,
    )
    assert (done.returncode, done.stdout.split()) == (0, [b"WriteError", b"LimitError"] * 2)


def test_results_hold_no_more_memory_than_their_length(allocated):
    node = JsonValue.of([1] * 20)
    with allocated() as memory:
        kept = [serialize_bytes(node) for _ in range(1000)]
    assert memory.peak < 200 * len(kept)


@pytest.mark.parametrize("items", [[date(2024, 1, 2)], [[], 1]])
def test_values_that_are_written_apart_hold_little_memory(allocated, items):
    serialize(items)
    with allocated() as memory:
        serialize(items * 1000)
    assert memory.peak < 1000 * 1000


def test_default_may_use_up_an_iterable_that_has_no_length(write):
    class Cursor:
        def __init__(self):
            self.rows = iter([1, 2])

        def __iter__(self):
            yield from self.rows

    value = {"rows": Cursor(), "late": {1: 2}}
    assert write(value, default=list) == '{"rows":[1,2],"late":{"1":2}}'
