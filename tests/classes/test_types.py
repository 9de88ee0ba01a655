"""What each kind of member is in JSON, and which values it refuses."""

import collections
import enum
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import InitVar, dataclass, field, make_dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import (
    Any,
    ClassVar,
    Final,
    Generic,
    Literal,
    LiteralString,
    NamedTuple,
    NewType,
    NotRequired,
    TypedDict,
    TypeVar,
    Union,
)
from uuid import UUID

import pytest
import typing_extensions

from jsonvalue import (
    Json,
    JsonObject,
    JsonValue,
    LimitError,
    Provider,
    ReaderOptions,
    ShapeError,
    WriteError,
    WriterOptions,
    deserialize,
    serialize_bytes,
)
from providers import orders

T = TypeVar("T")
UserId = NewType("UserId", int)
ID = UUID("12345678-1234-5678-1234-567812345678")
Nest = Union[int, list["Nest"], dict[str, "Nest"]]  # noqa: UP007


class Color(enum.Enum):
    RED = "red"
    ONE = 1
    PAIR = (1, 2)


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Shouted(enum.Enum):
    A = "a"

    @property
    def value(self):
        return self._value_.upper()

    @classmethod
    def _missing_(cls, text):
        return cls[text.upper()]


class Point(NamedTuple):
    x: float
    y: float = 0.5


class Movie(TypedDict):
    title: str
    year: NotRequired[int]


@dataclass
class Box(Generic[T]):
    item: T
    more: "list[Box[T]]" = field(default_factory=list)


@dataclass
class DateBox(Box[date]):
    label: str = ""


class Page(TypedDict, Generic[T]):
    items: list[T]


class DatePage(Page[date]):
    last: bool


@dataclass
class Link:
    next: "Link | None" = None


def holder(annotation):
    return make_dataclass("Holder", [("x", annotation)])


ROUND_TRIPS = [
    (int, 2**70, "1180591620717411303424"),
    (float, 2**53 + 1, "9007199254740993"),
    (float, -0.0, "-0.0"),
    (str, "é\ud800", '"é\\ud800"'),
    (None, None, "null"),
    (Decimal, Decimal("0.10000000000000000000010"), "0.10000000000000000000010"),
    (bytes, b"\xff\x00\xfe", '"/wD+"'),
    (bytearray, bytearray(b"a"), '"YQ=="'),
    (date, date(33, 1, 2), '"0033-01-02"'),
    (datetime, datetime(2024, 1, 2, 3, 4, 5, 60, UTC), '"2024-01-02T03:04:05.000060+00:00"'),
    (
        datetime,
        datetime(2024, 1, 2, tzinfo=timezone(timedelta(seconds=3599))),
        '"2024-01-02T00:00:00+00:59:59"',
    ),
    (time, time(1, 2, 3), '"01:02:03"'),
    (timedelta, timedelta(days=1, seconds=1.5), '"P1DT1.5S"'),
    (UUID, ID, f'"{ID}"'),
    (UserId, 3, "3"),
    (LiteralString, "a", '"a"'),
    (Shouted, Shouted.A, '"A"'),
    (Final[int], 3, "3"),
    (list[Color], [*Color], '["red",1,[1,2]]'),
    (Level, Level.HIGH, "2"),
    (Access, Access.READ | Access.WRITE, "3"),
    (list[Literal[1, True, "a", None, Level.HIGH]], [True, 1, None, Level.HIGH], "[true,1,null,2]"),
    (tuple[int, str], (1, "a"), '[1,"a"]'),
    (tuple[int, ...], (2**70,) * 99, f"[{','.join([str(2**70)] * 99)}]"),
    (tuple[int], (1,), "[1]"),
    (tuple[()], (), "[]"),
    (tuple[date, ...], (date(2024, 1, 2),), '["2024-01-02"]'),
    (tuple, (1, [2]), "[1,[2]]"),
    (set[int], {1}, "[1]"),
    (frozenset[tuple[int, int]], frozenset({(1, 2)}), "[[1,2]]"),
    (collections.deque[int], collections.deque([1]), "[1]"),
    (Sequence[Point], [Point(1.0, 2.0)], "[[1.0,2.0]]"),
    (Mapping[str, bytes], {"a_b": b""}, '{"a_b":""}'),
    (dict[int, bool], {-1: True}, '{"-1":true}'),
    (dict[float, int], {0.1: 1}, '{"0.1":1}'),
    (dict[bool, int], {True: 1}, '{"true":1}'),
    (dict[Level, int], {Level.LOW: 1}, '{"1":1}'),
    (dict[UUID, int], {ID: 1}, f'{{"{ID}":1}}'),
    (dict[date, int], {date(2024, 1, 2): 1}, '{"2024-01-02":1}'),
    (dict, {"a": [1.5, None]}, '{"a":[1.5,null]}'),
    (Any, {"a": [2**70]}, '{"a":[1180591620717411303424]}'),
    (Movie, {"year": 1, "title": "a", "more": [1]}, '{"year":1,"title":"a","more":[1]}'),
    (Box[bytes], Box(b"a", [Box(b"")]), '{"item":"YQ==","more":[{"item":"","more":[]}]}'),
    (Box, Box([1]), '{"item":[1],"more":[]}'),
    (DateBox, DateBox(date(2024, 1, 2)), '{"item":"2024-01-02","more":[],"label":""}'),
    (DatePage, {"items": [date(2024, 1, 2)], "last": True}, '{"items":["2024-01-02"],"last":true}'),
    (Link, Link(Link()), '{"next":{"next":null}}'),
    (JsonValue, JsonValue.of({"a": [1]}), '{"a":[1]}'),
    (Json, JsonValue.of(None), "null"),
    (JsonObject | None, None, "null"),
]


@pytest.mark.parametrize(("annotation", "value", "text"), ROUND_TRIPS, ids=repr)
def test_a_member_has_one_spelling_and_comes_back_as_it_was(codec_for, annotation, value, text):
    kind = holder(annotation)
    codec = codec_for(kind)
    written = codec.encode(kind(value))
    assert written == f'{{"x":{text}}}'.encode() == serialize_bytes(kind(value))
    assert repr(codec.decode(written)) == repr(kind(value))


def test_a_recursive_alias_is_followed(codec_for):
    @dataclass
    class Tree:
        root: Nest

    codec = codec_for(Tree)
    assert codec.decode('{"root":[1,{"a":[2]}]}') == Tree([1, {"a": [2]}])
    with pytest.raises(ShapeError) as caught:
        codec.decode('{"root":[1,{"a":["2"]}]}')
    assert caught.value.path == "$.root[1].a[0]"


@pytest.mark.parametrize(
    ("annotation", "text", "value"),
    [
        (int, "1.0", 1),
        (float, "1", 1.0),
        (Decimal, '"1.10"', Decimal("1.10")),
        (Decimal, "7", Decimal(7)),
        (bytes, '"_wD-YQ"', b"\xff\x00\xfea"),
        (Point, "[1]", Point(1.0, 0.5)),
        (datetime, '"2024-01-02T03:04:05Z"', datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)),
        (Iterable[int], "[1]", [1]),
    ],
    ids=repr,
)
def test_other_exact_spellings_are_read(codec_for, annotation, text, value):
    assert repr(codec_for(annotation).decode(text)) == repr(value)


@pytest.mark.parametrize(
    ("annotation", "text", "message"),
    [
        (int, "1.5", "expected an integer, found the number 1.5 at $.x"),
        (int, "true", "expected an integer, found true at $.x"),
        (int, '"1"', 'expected an integer, found the string "1" at $.x'),
        (int, "1e20", "expected an integer, found the number 1e+20 at $.x"),
        (float, "1e400", "expected a number, found the number 1E+400 at $.x"),
        (bool, "1", "expected true or false, found the number 1 at $.x"),
        (str, "null", "expected a string, found null at $.x"),
        (bytes, '"a b"', 'expected bytes as base64, found the string "a b" at $.x'),
        (date, '"2024-01-02T03:04"', 'expected a date, found the string "2024-01-02T03:04" at $.x'),
        (Level, "true", "expected one of 1, 2, found true at $.x"),
        (Access, "4", "expected an Access as a number, found the number 4 at $.x"),
        (Shouted, '"b"', 'expected "A", found the string "b" at $.x'),
        (Literal["a"], "[]", 'expected "a", found an empty array at $.x'),
        (list[int], "[1,2,true]", "expected an integer, found true at $.x[2]"),
        (list[int], f"[{'1,' * 99}true]", "expected an integer, found true at $.x[99]"),
        (list[str], '"ab"', 'expected an array, found the string "ab" at $.x'),
        (tuple[int, int], "[1,2,3]", "expected an array of 2, found an array of 3 at $.x"),
        (Point, "[]", "expected an array of 1 to 2, found an empty array at $.x"),
        (int | None, '"a"', 'expected an integer, found the string "a" at $.x'),
        (dict[str, int], '{"a b":"1"}', 'expected an integer, found the string "1" at $.x["a b"]'),
        (
            dict[int, int],
            '{"a":1}',
            'expected an integer as the key, found the string "a" at $.x.a',
        ),
        (
            dict[int, int],
            '{"1":1,"01":2}',
            'expected distinct keys, found the keys "1", "01", which read as one at $.x',
        ),
        (
            Movie,
            '{"year":1}',
            'expected a string, found no such key (the object has the key "year") at $.x.title',
        ),
        (JsonObject, "[]", "expected a JsonObject, found an empty array at $.x"),
    ],
    ids=repr,
)
def test_a_wrong_value_says_what_and_where(codec_for, annotation, text, message):
    with pytest.raises(ShapeError) as caught:
        codec_for(holder(annotation)).decode(f'{{"x":{text}}}')
    assert str(caught.value) == message


@pytest.mark.parametrize(
    ("annotation", "value", "path"),
    [
        (int, float("nan"), "$.x"),
        (int, True, "$.x"),
        (str, None, "$.x"),
        (Decimal, 0.1, "$.x"),
        (date, datetime(2024, 1, 2, 3), "$.x"),
        (Level, 1, "$.x"),
        (Literal[1], True, "$.x"),
        (list[str], "ab", "$.x"),
        (list[int], [1, "2"], "$.x[1]"),
        (tuple[int, int], (1, 2, 3), "$.x"),
        (dict[str, int], {1: 1}, "$.x"),
        (Link, {"next": None}, "$.x"),
        (Movie, {}, "$.x.title"),
    ],
    ids=repr,
)
def test_a_value_that_would_not_read_back_is_not_written(codec_for, annotation, value, path):
    kind = holder(annotation)
    with pytest.raises(ShapeError) as caught:
        codec_for(kind).encode(kind(value))
    assert caught.value.path == path


@pytest.mark.parametrize(
    ("annotation", "value"),
    [(list[float], [1.0, float("inf")]), (Any, (1, float("inf"))), (Point, Point(1, float("inf")))],
    ids=repr,
)
def test_non_finite_numbers_follow_the_option(codec_for, annotation, value):
    with pytest.raises(WriteError, match=r"JSON has no Infinity at \$\[1\]"):
        codec_for(annotation).encode(value)
    codec = codec_for(annotation, writer=WriterOptions(non_finite="literal"))
    assert type(codec.decode(codec.encode(value))[1]) is float
    assert codec.encode(value).endswith(b",Infinity]")


def test_a_decimal_member_leaves_the_other_fractions_floats(codec_for):
    kind = make_dataclass("Mixed", [("a", Decimal), ("b", float), ("c", Any), ("d", JsonValue)])
    read = codec_for(kind).decode('{"a":0.1,"b":0.1,"c":[0.1],"d":[0.1]}')
    assert repr(read) == repr(kind(Decimal("0.1"), 0.1, [0.1], JsonValue.of([0.1])))


def test_a_decimal_that_was_not_parsed_here_is_never_rounded(codec_for):
    kind = make_dataclass("Mixed", [("a", Decimal), ("b", Any), ("c", JsonValue)])
    long = Decimal("0.10000000000000000001")
    node = deserialize(f'{{"a":1,"b":[{long}],"c":{long}}}', ReaderOptions(numbers="decimal"))
    for data in (node, node.to_python()):
        read = codec_for(kind).decode(data)
        assert (read.b, read.c.as_decimal()) == ([long], long)


@pytest.mark.parametrize("annotation", [Any, T, Literal["a", None], Literal[None]], ids=repr)
def test_whatever_allows_none_reads_back_after_omit_null(codec_for, annotation):
    kind = holder(annotation)
    codec = codec_for(kind, writer=WriterOptions(omit_null=True))
    assert codec.encode(kind(None)) == b"{}"
    assert codec.decode("{}") == kind(None)


def test_a_default_of_none_allows_null_in_a_named_tuple(codec_for):
    class Span(NamedTuple):
        end: int = None

    assert codec_for(Span).decode(codec_for(Span).encode(Span())) == Span()


def test_a_member_that_was_never_set_is_named(codec_for):
    kind = make_dataclass("Late", [("a", int), ("b", int, field(init=False))], slots=True)
    for write in (codec_for(list[kind]).encode, serialize_bytes, JsonValue.of):
        with pytest.raises(WriteError, match=r"^Late\.b has not been set at \$\[0\]\.b$"):
            write([kind(1)])


def test_a_set_cannot_hold_arrays(codec_for):
    with pytest.raises(ShapeError, match=r"a set can hold, .* at \$\[0\]; .*unhashable type"):
        codec_for(list[set]).decode("[[[]]]")


def test_a_setters_objection_gets_a_path(codec_for):
    kind = make_dataclass("Guarded", [("a", int, field(init=False))])
    kind.a = property(lambda self: 0, lambda self, number: chr(number))
    with pytest.raises(ShapeError, match=r"at \$\[0\]; ValueError"):
        codec_for(list[kind]).decode('[{"a":-1}]')


def test_views_are_checked_and_keep_what_they_do_not_know(codec_for):
    provider = Provider.from_sample('{"id":1,"price":1.5}', hints={"price": "decimal"})
    codec = codec_for(holder(list[provider.types.Root]))
    text = b'{"x":[{"id":1,"price":0.10000000000000000001,"new":true}]}'
    read = codec.decode(text)
    assert read.x[0].price == Decimal("0.10000000000000000001")
    assert codec.encode(read) == text
    with pytest.raises(ShapeError) as caught:
        codec.decode('{"x":[{"id":"1","price":1}]}')
    assert caught.value.path == "$.x[0].id"


def test_a_generated_view_is_a_member(codec_for):
    order = orders.provider.load_file("samples/orders.json").orders[0]
    kind = holder(orders.Order)
    codec = codec_for(kind)
    assert codec.decode(codec.encode(kind(order))) == kind(order)


def test_defaults_keywords_and_post_init(codec_for):
    @dataclass(frozen=True, slots=True)
    class Account:
        limit: ClassVar[int] = 3
        name: str
        note: str | None
        scale: InitVar[int] = 2
        tags: list[str] = field(default_factory=list)
        size: int = field(init=False)
        rank: int = field(default=1, kw_only=True)

        def __post_init__(self, scale):
            if not self.name:
                raise ValueError("a name is needed")
            object.__setattr__(self, "size", len(self.name) * scale)

    codec = codec_for(Account)
    first, second = codec.decode('{"name":"ab"}'), codec.decode('{"name":"ab","unknown":1}')
    assert codec.encode(first) == b'{"name":"ab","note":null,"tags":[],"size":4,"rank":1}'
    assert first == second and first.tags is not second.tags
    assert codec.decode('{"name":"ab","size":9,"rank":2}').size == 9
    with pytest.raises(ShapeError, match=r"at \$\[1\]; ValueError: a name is needed") as caught:
        codec_for(list[Account]).decode('[{"name":"a"},{"name":""}]')
    assert type(caught.value.__cause__) is ValueError


def test_an_instance_of_a_subclass_is_written_whole(codec_for):
    @dataclass
    class Tagged(Link):
        tag: str = "a"

    assert codec_for(Link).encode(Link(Tagged())) == b'{"next":{"next":null,"tag":"a"}}'
    chain = None
    for _ in range(400):
        chain = Tagged(chain)
    assert codec_for(Link).encode(chain) == b'{"next":' * 400 + b"null" + b',"tag":"a"}' * 400


def test_what_is_read_shares_nothing_with_a_node(codec_for):
    node = JsonValue.of({"a": [1], "b": [[1]]})
    read = codec_for(TypedDict("Lists", {"a": list[int], "b": Any})).decode(node)
    read["a"].clear()
    read["b"][0].clear()
    assert node == {"a": [1], "b": [[1]]}


def test_four_hundred_levels_work_and_more_is_a_limit(codec_for):
    codec = codec_for(Link)
    text = b'{"next":' * 400 + b"null" + b"}" * 400
    link = codec.decode(text)
    assert codec.encode(link) == text == serialize_bytes(link)
    with pytest.raises(LimitError):
        codec.decode('{"next":' * 1020 + "null" + "}" * 1020)
    for _ in range(3000):
        link = Link(link)
    with pytest.raises(LimitError):
        codec.encode(link)
    with pytest.raises(LimitError, match="more than 5 levels"):
        codec_for(Link, writer=WriterOptions(max_depth=5)).encode(codec.decode(text))


def test_a_cycle_is_named(codec_for):
    link = Link(Link())
    link.next.next = link
    with pytest.raises(WriteError, match=r"circular reference.* at \$\.next\.next$"):
        codec_for(Link).encode(link)
    items = []
    items.append((items,))
    with pytest.raises(WriteError, match="circular reference"):
        codec_for(Box).encode(Box(items))


@dataclass
class Needy:
    secret: InitVar[str]


@pytest.mark.parametrize(
    ("annotation", "reason"),
    [
        (complex, "complex has no JSON form; give it a Converter in Annotated"),
        (dict[str, list[complex]], "complex has no JSON form"),
        (Callable[[], int], "Callable has no JSON form"),
        (dict[tuple[int, int], int], "an array of 2 cannot be the key of an object"),
        ("Missing", "the annotation 'Missing' cannot be evaluated: name 'Missing' is not defined"),
        (dict[str], "dict[str] needs a type for its keys and one for its values"),
        (tuple[int, *tuple[str, ...]], "*tuple[str, ...] is not a type that JSON can hold"),
        (NotRequired, "typing.NotRequired is not a type that JSON can hold"),
        (enum.Enum, "Enum has no members"),
        (Needy, "Needy cannot be made from its fields alone"),
    ],
    ids=repr,
)
def test_an_unsupported_member_is_named_when_the_codec_is_made(codec_for, annotation, reason):
    with pytest.raises(TypeError) as caught:
        codec_for(list[make_dataclass("Outer", [("inner", holder(annotation))])])
    assert str(caught.value).startswith(f"Holder.x: {reason}")


def test_names_and_keys_never_become_code(codec_for):
    keys = ["'); raise SystemExit #", "class", "a\nb", "", "value", "ﬁ"]
    kind = TypedDict("Odd\n'", dict.fromkeys(keys, int))
    data = dict.fromkeys(keys, 1)
    assert codec_for(kind).decode(json.dumps(data)) == data
    names = ["value", "at", "type", "list", "result", "instance", "error", "é"]
    kind = make_dataclass("int", [(name, list[int]) for name in names], kw_only=True)
    data = {name: [1] for name in names}
    assert json.loads(codec_for(kind).encode(codec_for(kind).decode(data))) == data


def test_a_type_variable_without_an_argument_takes_its_default(codec_for):
    variable = typing_extensions.TypeVar("variable", default=bytes)

    @dataclass
    class Cell(Generic[variable]):
        value: variable

    assert codec_for(Cell).decode('{"value":"YQ=="}') == Cell(b"a")
