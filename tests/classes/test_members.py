"""Absent keys, unknown keys, pydantic's `Field`, `InitVar`, and mappings that are no dict."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import InitVar, dataclass, field
from datetime import UTC, datetime, time, timedelta
from fractions import Fraction
from threading import Event
from typing import Annotated, Any, ClassVar, TypedDict

import msgspec
import pydantic
import pytest
from pydantic import Field

from jsonvalue import (
    Codec,
    Converter,
    JsonValue,
    Provider,
    ReaderOptions,
    ShapeError,
    WriteError,
    serialize,
)
from jsonvalue.value.absent import ABSENT, Absent

EXACT_KEYS = ReaderOptions(unknown_keys="error")


@dataclass
class Patch:
    size: Annotated[int | Absent, msgspec.Meta(gt=0)]
    name: str | Absent | None = ABSENT
    tags: list[str] | msgspec.UnsetType = msgspec.UNSET
    share: Annotated[Fraction | Absent, Converter(encode=str, decode=Fraction)] = ABSENT


@dataclass
class Rename:
    name: "str | Absent | None" = ABSENT


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("{}", Patch(ABSENT)),
        ('{"name":null}', Patch(ABSENT, None)),
        (
            '{"size":1,"name":"ABSENT","tags":[],"share":"1/3"}',
            Patch(1, "ABSENT", [], Fraction(1, 3)),
        ),
        ("{}", Rename()),
        ('{"name":null}', Rename(None)),
    ],
)
def test_an_absent_key_is_not_null(codec_for, text, value):
    codec = codec_for(type(value))
    assert codec.decode(text) == value
    assert codec.encode(value).decode() == text == serialize(JsonValue.of(value))
    assert serialize([value, value]) == f"[{text},{text}]"


def test_absent_is_never_written_as_a_value(codec_for):
    with pytest.raises(WriteError, match=r"ABSENT has no JSON form at \$.a\[0\]"):
        serialize({"a": [ABSENT]})
    with pytest.raises(TypeError, match="Absent belongs in the union of a member"):
        codec_for(list[int | Absent])
    with pytest.raises(TypeError, match="NotRequired stands for Absent"):
        codec_for(TypedDict("Keyed", {"a": int | Absent}))


@dataclass
class Point:
    x: int
    y: int = 0


class Keyed(TypedDict):
    x: int


class Model(pydantic.BaseModel):
    x: int


class Struct(msgspec.Struct, forbid_unknown_fields=True):
    x: int


VIEW = type(Provider.from_sample({"x": 1}).load('{"x":1}'))


@pytest.mark.parametrize("kind", [Point, Point | Rename | None, Keyed, Model, Struct, VIEW])
def test_unknown_keys_are_refused_on_request(codec_for, kind):
    codec = codec_for(list[kind], EXACT_KEYS)
    assert len(codec.decode('[{"x":1}]')) == 1
    for data in ('[{"x":1},{"x":1,"z":2}]', [{"x": 1}, {"x": 1, "z": 2}]):
        with pytest.raises(ShapeError, match=r"\$\[1\](\.z|.*`z`)"):
            codec.decode(data)
        assert [found.kind for found in codec.validate(data)] == ["invalid"]


def test_a_struct_that_would_ignore_unknown_keys_is_refused():
    with pytest.raises(TypeError, match="forbid_unknown_fields"):
        Codec(msgspec.defstruct("Loose", ["x"]), EXACT_KEYS)


def test_times_are_cut_to_the_microsecond_on_request(codec_for):
    kind = tuple[datetime, datetime, time, timedelta, timedelta]
    text = """["2024-01-02T03:04:05.1234567Z", "2024-01-02T03:04:05.999999999Z",
        "03:04:05.1234567", "00:00:01.1234567", "P0.1234567D"]"""
    assert codec_for(kind, ReaderOptions(truncate_times=True)).decode(text) == (
        datetime(2024, 1, 2, 3, 4, 5, 123456, UTC),
        datetime(2024, 1, 2, 3, 4, 5, 999999, UTC),
        time(3, 4, 5, 123456),
        timedelta(seconds=1, microseconds=123456),
        timedelta(microseconds=1234567 * 8640),
    )
    with pytest.raises(ShapeError, match="set truncate_times"):
        codec_for(kind).decode(text)


def test_pydantics_field_means_the_same_on_a_plain_dataclass(codec_for):
    @dataclass
    class Line:
        user_id: int = Field(alias="userId")
        qty: int = Field(default=1, gt=0)
        tags: list[str] = Field(default_factory=list)  # noqa: RUF009
        note: Annotated[str | None, Field(alias="Note")] = None

    codec = codec_for(Line)
    for text in ('{"userId":7}', '{"userId":7,"qty":2,"tags":["a"],"Note":"b"}'):
        line = codec.decode(text)
        assert line == pydantic.TypeAdapter(Line).validate_json(text)
        assert codec.decode(codec.encode(line)) == line == codec.decode(serialize(line))
    with pytest.raises(ShapeError, match=r"no such key .* at \$.userId"):
        codec.decode('{"user_id":7}')

    @dataclass
    class Either:
        a: int = Field(validation_alias=pydantic.AliasChoices("b", "c"))

    with pytest.raises(TypeError, match="only a str can be an alias"):
        codec_for(Either)


def test_an_init_var_is_read_and_not_written(codec_for):
    @dataclass
    class Scaled:
        unit: ClassVar[str] = "m"
        size: int
        scale: InitVar[int] = 1
        event: InitVar[Event | None] = None
        tags: list[str] = field(default_factory=list)

        def __post_init__(self, scale, event):
            self.size *= scale

    codec = codec_for(Scaled)
    assert [codec.decode(text).size for text in ('{"size":2}', '{"size":2,"scale":5}')] == [2, 10]
    assert codec.encode(Scaled(2, 5)) == b'{"size":10,"tags":[]}'
    with pytest.raises(ShapeError, match=r"at \$.event"):
        codec.decode('{"size":2,"event":1}')


def test_other_mappings_round_trip(codec_for):
    @dataclass
    class Headers(Mapping):
        pairs: dict[str, str]

        def __getitem__(self, key):
            return self.pairs[key]

        def __iter__(self):
            return iter(self.pairs)

        def __len__(self):
            return len(self.pairs)

    codec = codec_for(
        tuple[Headers, Counter[int], defaultdict[str, list[int]], defaultdict[str, Any]]
    )
    value = Headers({"a": "b"}), Counter([1, 1]), defaultdict(list, a=[1]), defaultdict(None)
    back = codec.decode(codec.encode(value))
    assert back == value
    assert [*map(type, back)] == [*map(type, value)]
    assert (back[1][5], back[2]["new"]) == (0, [])


class PatchModel(pydantic.BaseModel):
    name: str | Absent | None = ABSENT
    inner: Rename | None = None


@pytest.mark.parametrize(
    "value",
    [
        PatchModel(),
        PatchModel(name="a", inner=Rename()),
        msgspec.defstruct("Outer", ["name"])(ABSENT),
        msgspec.defstruct("Outer", ["inner"])([Rename()]),
    ],
)
def test_no_other_library_gets_to_write_absent_as_a_string(value):
    for write in (serialize, JsonValue.of, lambda value: Codec(type(value)).encode(value)):
        with pytest.raises((WriteError, ShapeError), match="would write ABSENT as a string"):
            write(value)
    assert serialize(PatchModel(name=None)) == '{"name":null,"inner":null}'
