"""Keys and converters, in a codec and wherever a writer meets a dataclass."""

from __future__ import annotations

import asyncio
import enum
import io
import json
from collections import ChainMap, defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass, make_dataclass
from datetime import date
from decimal import Decimal
from ipaddress import IPv4Address
from pathlib import PurePosixPath
from typing import Annotated, Any, Final, Generic, NotRequired, TypedDict, TypeVar

import pytest
from typing_extensions import TypeAliasType

from jsonvalue import (
    Codec,
    Converter,
    JsonValue,
    ReaderOptions,
    Rename,
    ShapeError,
    WriteError,
    WriterOptions,
    aiter_chunks,
    iter_chunks,
    serialize_bytes,
    serialize_lines,
)

AS_TEXT = Converter(encode=str, decode=PurePosixPath, wire=str)
IN_CENTS = Converter(encode=lambda c: Decimal(c) / 100, decode=lambda d: int(d * 100), wire=Decimal)


class Place(TypedDict):
    zip_code: str
    floor_number: NotRequired[Annotated[int, Rename("№")]]


@dataclass
class Badge:
    badge_name: str


@dataclass
class User:
    user_id: int
    _etag: bytes
    from_: Annotated[date, Rename("Since")]
    home_dir: Annotated[PurePosixPath | None, AS_TEXT]
    home_place: Place
    by_name: dict[str, Badge]
    any_value: Any = None


USER = User(
    1,
    b"a",
    date(2024, 1, 2),
    PurePosixPath("/a"),
    {"zip_code": "1", "floor_number": 2},
    {"snake_key": Badge("b")},
    {"other_key": [Badge("c")]},
)
CAMEL = (
    '{"userId":1,"_etag":"YQ==","Since":"2024-01-02","homeDir":"/a",'
    '"homePlace":{"zipCode":"1","№":2},"byName":{"snake_key":{"badgeName":"b"}},'
    '"anyValue":{"other_key":[{"badgeName":"c"}]}}'
).encode()


@pytest.mark.parametrize(
    ("naming", "keys"),
    [
        (None, "address_line_1 HTTPStatus from_ _private_id"),
        ("camel", "addressLine1 httpStatus from _privateId"),
        ("pascal", "AddressLine1 HttpStatus From _PrivateId"),
        ("snake", "address_line_1 http_status from _private_id"),
        ("kebab", "address-line-1 http-status from _private-id"),
    ],
)
def test_each_naming(codec_for, naming, keys):
    names = ["address_line_1", "HTTPStatus", "from_", "_private_id"]
    kind = make_dataclass("Named", [(name, int) for name in names])
    codec = codec_for(kind, writer=WriterOptions(naming=naming))
    text = codec.encode(kind(1, 2, 3, 4))
    assert list(json.loads(text)) == keys.split()
    assert codec.decode(text) == kind(1, 2, 3, 4)


def test_naming_applies_to_members_and_never_to_the_keys_of_dicts(codec_for):
    codec = codec_for(User, ReaderOptions.WEB, WriterOptions.WEB)
    assert codec.encode(USER) == CAMEL
    assert vars(codec.decode(CAMEL)) == vars(USER) | {"any_value": json.loads(CAMEL)["anyValue"]}


def test_the_two_sides_may_name_differently(codec_for):
    codec = codec_for(Badge, ReaderOptions(), WriterOptions.WEB)
    assert codec.encode(codec.decode('{"badge_name":"a"}')) == b'{"badgeName":"a"}'
    with pytest.raises(ShapeError, match='a Rename could match "badgeName"'):
        codec.decode('{"badgeName":"a"}')


def lines(value, options):
    out = io.BytesIO()
    serialize_lines(out, [value], options)
    return out.getvalue().rstrip()


@pytest.mark.parametrize(
    "write",
    [
        serialize_bytes,
        lines,
        lambda value, options: serialize_bytes({"k": (value,)}, options)[6:-2],
        lambda value, options: serialize_bytes(iter([value] * 2), options)[-len(CAMEL) - 1 : -1],
        lambda value, options: b"".join(iter_chunks([value] * 999, options))[-len(CAMEL) - 1 : -1],
        lambda value, options: serialize_bytes(value, WriterOptions(naming="camel", max_depth=9)),
    ],
    ids=["whole", "lines", "nested", "iterator", "long array", "fallback"],
)
def test_every_writer_spells_a_dataclass_as_its_codec_does(write):
    assert write(USER, WriterOptions.WEB) == CAMEL


def test_a_node_is_made_as_the_dataclass_is_written():
    assert serialize_bytes(JsonValue.of(USER)) == Codec(User).encode(USER)


def test_writers_take_values_that_the_annotations_do_not_allow():
    @dataclass
    class Loose:
        the_count: int
        the_ratio: Annotated[range, Rename("r")]
        the_data: bytes
        the_hook: complex

    text = serialize_bytes(Loose([Badge("a")], 0.5, None, 1j), WriterOptions(default=str))
    assert text == b'{"the_count":[{"badge_name":"a"}],"r":0.5,"the_data":null,"the_hook":"1j"}'


def test_an_iterator_in_a_dataclass_is_converted_as_it_is_written():
    @dataclass
    class Feed:
        all_places: Iterator[Place] | None
        later: AsyncIterator[bytes] | None = None

    def endless():
        while True:
            yield {"zip_code": "1"}

    first = next(iter_chunks(Feed(endless()), WriterOptions.WEB))
    assert first.startswith(b'{"allPlaces":[{"zipCode":"1"}')

    async def blobs():
        yield b"a"

    async def collect():
        return b"".join([chunk async for chunk in aiter_chunks(Feed(None, blobs()))])

    assert asyncio.run(collect()) == b'{"all_places":null,"later":["YQ=="]}'


def test_a_converter_never_meets_an_iterator_twice():
    @dataclass
    class Drained:
        items: Annotated[Any, Converter(encode=list, decode=iter)]
        count: int

    assert serialize_bytes(Drained(iter("ab"), "many")) == b'{"items":["a","b"],"count":"many"}'


def test_a_converter_never_meets_a_nested_iterator_twice():
    @dataclass
    class Drained:
        rows: Annotated[Any, Converter(encode=lambda rows: [*map(list, rows)], decode=list)]
        level: float

    text = serialize_bytes(Drained([iter([1])], float("nan")), WriterOptions(non_finite="null"))
    assert text == b'{"rows":[[1]],"level":null}'


@pytest.mark.parametrize("count", [2, 500])
def test_a_converted_array_is_not_taken_for_an_iterator(count):
    kind = make_dataclass("Blobs", [("blobs", tuple[bytes, ...])])
    # An iterator would be flushed after each of its records.
    chunks = iter_chunks(kind((b"a",) * count), WriterOptions(flush_every=1, max_depth=9))
    assert list(chunks) == [b'{"blobs":[%b]}' % b",".join([b'"YQ=="'] * count)]


def test_case_and_quoted_numbers(codec_for):
    @dataclass
    class Row:
        row_id: int
        unit_price: float = 0.0
        text: str = ""

    codec = codec_for(list[Row], ReaderOptions.WEB)
    text = '[{"ROWID":"9007199254740993","UnitPrice":"1.5","text":"7"},{"RowId":1,"rowId":2}]'
    assert codec.decode(text) == [Row(2**53 + 1, 1.5, "7"), Row(2)]
    for text, message in {
        '[{"RowID":"1.5"}]': r'found the string "1.5" at \$\[0\]\.RowID$',
        '[{"rowId":" 1"}]': "expected an integer",
        '[{"rowId":1,"text":7}]': "expected a string",
        '[{"ROWID":1,"RowId":2}]': 'one key for "rowId", found the keys "ROWID", "RowId"',
    }.items():
        with pytest.raises(ShapeError, match=message):
            codec.decode(text)


def test_omit_null_and_layout(codec_for):
    kind = make_dataclass("Sparse", [("b", int | None), ("a", dict[str, int | None]), ("c", Any)])
    options = WriterOptions(omit_null=True, sort_keys=True, indent=1, final_newline=True)
    codec = codec_for(kind, writer=options)
    text = codec.encode(kind(None, {"x": None}, [None]))
    assert text == b'{\n "a": {},\n "c": [\n  null\n ]\n}\n'
    assert codec.decode(text) == kind(None, {}, [None])


def test_two_members_with_one_key_are_an_error(codec_for):
    kind = make_dataclass("Twins", [("user_id", int), ("userId", int)])
    assert codec_for(kind).decode('{"user_id":1,"userId":2}') == kind(1, 2)
    both = r'Twins\.user_id and Twins\.userId both have the key "userId"'
    with pytest.raises(TypeError, match=both):
        codec_for(kind, writer=WriterOptions.WEB)
    with pytest.raises(WriteError, match=both + r" at \$\.k\[0\]"):
        serialize_bytes({"k": [kind(1, 2)]}, WriterOptions.WEB)
    with pytest.raises(TypeError, match="when case does not count"):
        codec_for(
            make_dataclass("Cased", [("a", int), ("A", int)]), ReaderOptions(case_insensitive=True)
        )


def test_an_undeclared_key_cannot_take_a_members_place(codec_for):
    codec = codec_for(Place, writer=WriterOptions.WEB)
    with pytest.raises(ShapeError, match='expected the key "№", found the key "floor_number"'):
        codec.decode('{"zipCode":"1","floor_number":"x"}')
    with pytest.raises(ShapeError, match='expected the key "zip_code", found the key "zipCode"'):
        codec.encode({"zip_code": "1", "zipCode": "2"})


def test_a_converter_works_on_its_wire_type(codec_for):
    codec = codec_for(dict[str, list[Annotated[int, IN_CENTS]]])
    assert codec.encode({"a": [1999]}) == b'{"a":[19.99]}'
    assert codec.decode('{"a":[19.99]}') == {"a": [1999]}
    with pytest.raises(ShapeError, match=r"expected a decimal number, found true at \$\.a\[0\]"):
        codec.decode('{"a":[true]}')


def test_converters_apply_to_keys_and_in_unions(codec_for):
    path = Annotated[PurePosixPath, AS_TEXT]
    codec = codec_for(dict[path, path | int])
    value = {PurePosixPath("a"): PurePosixPath("b"), PurePosixPath("c"): 1}
    assert codec.encode(value) == b'{"a":"b","c":1}'
    assert codec.decode(b'{"a":"b","c":1}') == value


def test_a_converters_objection_gets_a_path(codec_for):
    codec = codec_for(list[Annotated[int, Converter(encode=hex, decode=lambda t: int(t, 16))]])
    with pytest.raises(ShapeError, match=r"at \$\[1\]; ValueError: invalid literal"):
        codec.decode('["0xff","z"]')
    with pytest.raises(ShapeError, match=r"at \$\[0\]; TypeError"):
        codec.encode(["a"])


@pytest.mark.parametrize(
    "inner",
    [
        "PurePosixPath | None",
        "Missing | None",
        Annotated[PurePosixPath, "a note"] | None,
        Final[PurePosixPath | None],
        TypeAliasType("Folder", PurePosixPath | None),
    ],
    ids=repr,
)
def test_none_goes_around_a_converter_however_the_type_allows_it(codec_for, inner):
    kind = make_dataclass("Saved", [("x", Annotated[inner, AS_TEXT])])
    kind.__module__ = __name__
    codec = codec_for(list[kind])
    value = [kind(None), kind(PurePosixPath("a"))]
    assert codec.encode(value) == serialize_bytes(value) == b'[{"x":null},{"x":"a"}]'
    assert codec.decode(codec.encode(value)) == value


def test_a_none_that_the_type_does_not_allow_never_reaches_a_converter(codec_for):
    kind = make_dataclass("Saved", [("x", Annotated[PurePosixPath, AS_TEXT])])
    with pytest.raises(ShapeError, match=r"^expected a PurePosixPath, found null at \$\.x$"):
        codec_for(kind).encode(kind(None))
    assert serialize_bytes(kind(None)) == b'{"x":null}'


def test_a_value_that_a_converter_refuses_goes_to_the_next_case(codec_for):
    address = Annotated[IPv4Address, Converter(encode=str, decode=IPv4Address, wire=str)]
    codec = codec_for(list[str | address])
    value = ["a name", IPv4Address("192.0.2.1")]
    assert codec.decode(codec.encode(value)) == value


@pytest.mark.parametrize("options", [WriterOptions.WEB, WriterOptions(naming="camel", max_depth=9)])
def test_writers_convert_the_values_of_any_dict(options):
    @dataclass
    class Tables:
        a: defaultdict[str, Place]
        b: dict[int | str, bytes]
        c: Mapping[bytes, int]

    value = Tables(defaultdict(dict, k={"zip_code": "1"}), {1: b"a"}, ChainMap({b"a": 1, "b": 2}))
    text = b'{"a":{"k":{"zipCode":"1"}},"b":{"1":"YQ=="},"c":{"YQ==":1,"b":2}}'
    assert serialize_bytes(value, options) == text


T = TypeVar("T")


@dataclass
class Priced(Generic[T]):
    price: T


@dataclass
class OnSale(Priced[T]):
    is_new: bool


def test_an_instance_of_a_subclass_takes_the_declared_type_arguments(codec_for):
    kind = make_dataclass("Shelf", [("x", Priced[Annotated[int, IN_CENTS]])])
    value, text = kind(OnSale(1999, True)), b'{"x":{"price":19.99,"is_new":true}}'
    assert codec_for(kind).encode(value) == text
    assert serialize_bytes(value) == serialize_bytes(value, WriterOptions(max_depth=9)) == text


def test_naming_reaches_a_dataclass_inside_an_enum():
    prize = enum.Enum("Prize", {"FIRST": Badge("a")})
    value = make_dataclass("Won", [("x", prize)])(prize.FIRST)
    assert serialize_bytes(value, WriterOptions.WEB) == b'{"x":{"badgeName":"a"}}'


def test_a_rename_outside_a_member_is_refused(codec_for):
    with pytest.raises(TypeError, match="Rename belongs on a member"):
        codec_for(list[Annotated[int, Rename("a")]])


@pytest.mark.parametrize("other", [None, int | None])
def test_none_bypasses_a_converter_of_any_value(codec_for, other):
    kind = Annotated[Any, Converter(encode=str, decode=str)] | other
    row = make_dataclass("Row", [("values", list[kind])])
    value, codec = row([None, 1.5]), codec_for(row)
    assert codec.encode(value) == serialize_bytes(value) == b'{"values":[null,"1.5"]}'
    assert JsonValue.of(value) == {"values": [None, "1.5"]}
    assert codec.decode(codec.encode(value)) == row([None, "1.5"])
