import dataclasses
import math
from dataclasses import dataclass, make_dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Annotated, Generic, Literal, NamedTuple, NewType, NotRequired, TypedDict, TypeVar
from uuid import uuid1, uuid4

import annotated_types as at
import pydantic
import pytest
from msgspec import Meta
from pydantic import Field, StringConstraints

from jsonvalue import Converter, ReaderOptions, ShapeError, WriterOptions, serialize

T = TypeVar("T")
Positive = Annotated[int, at.Gt(0)]
NAIVE, AWARE = datetime(2024, 1, 2), datetime(2024, 1, 2, tzinfo=UTC)
AS_TEXT = Converter(encode=str, decode=PurePosixPath, wire=str)


def holder(kind):
    return make_dataclass("Holder", [("n", kind)])


@pytest.mark.parametrize(
    ("kind", "mark", "good", "bad"),
    [
        (int, at.Gt(0), 1, 0),
        (int | None, at.Ge(0), None, -1),
        (int | float, at.Lt(0), -0.5, 0.5),
        (date, at.Le(date(2024, 1, 1)), date(2024, 1, 1), date(2024, 1, 2)),
        (int, at.Interval(gt=0, le=5), 5, 6),
        (float, at.Gt(0), 0.5, math.nan),
        (float, at.MultipleOf(0.1), 0.3, 0.35),
        (int, Meta(multiple_of=3), 9, 10),
        (Decimal, at.Ge(0.1), Decimal("0.1"), Decimal("0.09")),
        (Decimal, at.MultipleOf(7), Decimal(14), Decimal("1e999999")),
        (str, at.Len(1, 2), "é", ""),
        (bytes, at.MaxLen(2), b"ab", b"abc"),
        (list[int], at.MinLen(1), [1], []),
        (list[int] | None, Meta(max_length=0), [], [1]),
        (dict[str, int], Field(max_length=1), {"a": 1}, {"a": 1, "b": 2}),
        (str, at.Predicate(str.islower), "a", "A"),
        (str, at.Predicate(at.Not(str.islower)), "A", "a"),
        (Literal[1, 2], at.Lt(2), 1, 2),
        (datetime, at.Timezone(...), AWARE, NAIVE),
        (datetime, at.Timezone(None), NAIVE, AWARE),
        (datetime, Meta(tz=False), NAIVE, AWARE),
        (str, Meta(pattern="^a", title="t"), "ab", "ba"),
        (int, Field(ge=0, description="d"), 0, -1),
        (float, Field(allow_inf_nan=False), 1.5, math.inf),
        (str, StringConstraints(pattern="b$", min_length=2, to_lower=False), "ab", "b"),
        (str, StringConstraints(pattern="b$"), "ab", "ba"),
        (Decimal, Field(max_digits=3, decimal_places=1), Decimal("12.50"), Decimal("1.25")),
        (Decimal, Field(max_digits=3, decimal_places=1), Decimal(0), Decimal(100)),
        (pydantic.PositiveInt, "a remark", 1, 0),
        (pydantic.conlist(int, min_length=1), at.Unit("m"), [1], []),
        (pydantic.UUID4, at.doc("d"), uuid4(), uuid1()),
    ],
    ids=range(31),
)
def test_a_constraint_is_enforced_in_both_directions(codec_for, kind, mark, good, bad):
    cls, writer = holder(Annotated[kind, mark]), WriterOptions(non_finite="literal")
    codec = codec_for(cls, writer=writer)
    assert codec.decode(codec.encode(cls(good))) == cls(good)
    text = serialize(cls(bad), writer)
    for convert, value in ((codec.decode, text), (codec.encode, cls(bad))):
        with pytest.raises(ShapeError, match=" that is ") as caught:
            convert(value)
        assert caught.value.path == "$.n"


class Pair(NamedTuple):
    n: Positive


class Keyed(TypedDict):
    n: NotRequired[Positive]


@dataclass
class Chain(Generic[T]):
    n: T
    rest: "Chain[Annotated[int, at.Gt(0)]] | None" = None


@dataclass
class WithField:
    n: int = Field(gt=0)


@pytest.mark.parametrize(
    ("kind", "data", "path"),
    [
        (Positive, -1, "$"),
        (list[Positive], [1] * 30 + [-1], "$[30]"),
        (tuple[str, Positive | None], ["a", -1], "$[1]"),
        (dict[str, Positive], {"a": -1}, "$.a"),
        (Pair, [-1], "$[0]"),
        (Keyed, {"n": -1}, "$.n"),
        (Chain[int], {"n": -1, "rest": {"n": -1}}, "$.rest.n"),
        (WithField, {"n": -1}, "$.n"),
    ],
)
def test_a_constraint_counts_wherever_it_stands(codec_for, kind, data, path):
    with pytest.raises(ShapeError) as caught:
        codec_for(kind).decode(data)
    expected = f"expected an integer that is greater than 0, found the number -1 at {path}"
    assert str(caught.value) == expected


def test_a_constraint_on_keys(codec_for):
    codec = codec_for(dict[Positive, int])
    assert codec.decode('{"1": 2}') == {1: 2}
    with pytest.raises(ShapeError, match="greater than 0 as the key"):
        codec.decode('{"0": 2}')


def test_a_constraint_helps_to_choose_the_case_of_a_union(codec_for):
    numbers = codec_for(Positive | float)
    assert [type(numbers.decode(text)) for text in ("1", "-1")] == [int, float]
    arrays = codec_for(Annotated[tuple[int, ...], at.MaxLen(1)] | list[int])
    assert [arrays.decode(text) for text in ("[1]", "[1,2]")] == [(1,), [1, 2]]
    assert arrays.encode([1, 2]) == b"[1,2]"


def test_a_constraint_on_a_union_of_classes(codec_for):
    codec = codec_for(Annotated[Keyed | Pair | None, at.Predicate(len)])
    assert [codec.decode(text) for text in ('{"n":1}', "[1]", "null")] == [{"n": 1}, (1,), None]
    with pytest.raises(ShapeError, match="accepted by len"):
        codec.decode("{}")


def test_a_constraint_beside_a_converter_sees_the_converted_value(codec_for):
    codec = codec_for(Annotated[PurePosixPath, AS_TEXT, at.Predicate(PurePosixPath.is_absolute)])
    assert codec.encode(codec.decode('"/a"')) == b'"/a"'
    with pytest.raises(ShapeError, match="accepted by is_absolute"):
        codec.decode('"a"')


@pytest.mark.parametrize("text", ['"3"', "3.0"])
def test_a_strict_integer_is_read_only_from_an_integer(codec_for, text):
    codec = codec_for(pydantic.StrictInt, reader=ReaderOptions.WEB)
    assert codec.decode("3") == 3
    with pytest.raises(ShapeError):
        codec.decode(text)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Annotated[int, pydantic.AfterValidator(abs)], "AfterValidator cannot be enforced"),
        (Annotated[str, StringConstraints(to_lower=True)], "to_lower cannot be enforced"),
        (Annotated[datetime, at.Timezone("Europe/Paris")], "Timezone cannot be enforced"),
        (Annotated[str, Field(pattern=r"\p{L}")], "cannot read the pattern"),
        (Annotated[Positive | None, AS_TEXT], "under a Converter"),
        (Annotated[list[Positive], AS_TEXT], "under a Converter"),
        (Annotated[list[NewType("Id", Positive)], AS_TEXT], "under a Converter"),
        (Annotated[Keyed, at.MinLen(1)] | WithField, "belongs on the whole union"),
    ],
)
def test_a_constraint_that_cannot_be_enforced_is_refused(codec_for, kind, message):
    with pytest.raises(TypeError, match=rf"Holder\.n: .*{message}"):
        codec_for(holder(kind))
    assert serialize(holder(kind)(None)) == '{"n":null}'


def test_a_stream_refuses_a_constraint_on_its_whole_array(codec_for):
    with pytest.raises(TypeError, match="whole array"):
        codec_for(Annotated[list[int], at.MinLen(1)]).stream(b"[]")


def test_a_pydantic_dataclass_checks_its_own(codec_for):
    @pydantic.dataclasses.dataclass
    class Item:
        code: Annotated[str, StringConstraints(strip_whitespace=True, max_length=1)]
        n: Annotated[int, at.Gt(0), Meta(lt=5)]

    codec = codec_for(Item)
    assert dataclasses.astuple(codec.decode({"code": " a ", "n": 1})) == ("a", 1)
    for n in (0, 5):
        with pytest.raises(ShapeError, match=r"(greater|less) than"):
            codec.decode({"code": "a", "n": n})
