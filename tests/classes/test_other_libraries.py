"""A codec takes attrs classes, pydantic models and Structs, each by its own library's rules."""

import importlib
import pickle
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Any, Generic, TypeVar

import attrs
import msgspec
import numpy as np
import pandas as pd
import pydantic
import pytest

from jsonvalue import Codec, JsonValue, Provider, ShapeError, WriterOptions, serialize

T = TypeVar("T")


@pytest.fixture(params=["generated", "reflect"])
def codec(request):
    return lambda kind, **options: Codec(kind, mode=request.param, **options)


@attrs.frozen
class Account:
    owner_id: int = attrs.field(validator=attrs.validators.gt(0))
    _pin: str = "0000"
    label: str = attrs.field(default=attrs.Factory(lambda self: f"#{self.owner_id}", True))
    tags: list[str] = attrs.field(factory=list, kw_only=True, alias="labels", converter=sorted)


@attrs.frozen
class Savings(Account):
    parent: "Savings | None" = None


def test_an_attrs_class_is_read_through_its_constructor(codec):
    accounts = codec(Savings, writer=WriterOptions.WEB)
    text = b'{"ownerId":1,"_pin":"7","label":"#1","tags":["a","b"],"parent":null}'
    account = accounts.decode('{"ownerId": 1, "_pin": "7", "tags": ["b", "a"]}')
    assert account == Savings(1, "7", labels=["a", "b"])
    assert accounts.encode(account) == text
    with pytest.raises(ShapeError, match=r"at \$.parent; ValueError: 'owner_id' must be > 0"):
        accounts.decode('{"ownerId": 1, "parent": {"ownerId": 0}}')
    with pytest.raises(ShapeError, match=r"expected a string, found the number 7 at \$._pin"):
        accounts.encode(Savings(1, 7))


class User(pydantic.BaseModel, strict=True):
    user_id: int = pydantic.Field(alias="ID", gt=0)
    joined: datetime | None = None
    scores: dict[str, int | list[int]] = {}

    @pydantic.field_validator("user_id")
    @classmethod
    def doubled(cls, value):
        return 2 * value


class Admin(User):
    password: str


class Item(msgspec.Struct, Generic[T], rename={"unit_price": "unit.price"}, tag=True):
    unit_price: Decimal
    extra: T | msgspec.UnsetType = msgspec.UNSET


class Gift(msgspec.Struct, tag=True):
    files: dict[str, PurePosixPath]
    note: JsonValue


@dataclass
class Order:
    users: list[User]
    line: Item[list[int]] | Gift | None = None
    share: Any = None


def test_a_model_is_validated_as_json_and_written_by_alias(codec):
    users = codec(User)
    user = users.decode('{"ID": 1, "joined": "2024-05-06T07:08:09"}')
    assert (user.user_id, user.joined) == (2, datetime(2024, 5, 6, 7, 8, 9))
    assert users.encode(user) == b'{"ID":2,"joined":"2024-05-06T07:08:09","scores":{}}'
    assert list(pickle.loads(pickle.dumps(users)).stream(b'{"ID":1}\n{"ID":2}'))[1].user_id == 4


def test_a_model_is_written_as_its_declared_class(codec):
    admin = Admin(ID=1, password="x")
    assert b"password" not in codec(User).encode(admin)
    assert b"password" in codec(User | Admin).encode(admin)
    with pytest.raises(ShapeError, match=r"expected a valid User.* at \$\[0\]"):
        codec(list[User]).encode([User.model_construct(user_id="one")])


def test_pydantic_chooses_among_its_models(codec):
    assert type(codec(User | Admin | None).decode('{"ID": 1, "password": "x"}')) is Admin


def test_structs_keep_their_tags_keys_and_digits(codec):
    orders, price = codec(Order), "0.12345678901234567890123"
    order = orders.decode(
        f'{{"users":[],"line":{{"type":"Item","unit.price":{price}}},"share":0.5}}'
    )
    assert order == Order([], Item(Decimal(price)), 0.5) and type(order.share) is float
    assert orders.decode(orders.encode(order)) == order
    gift = Order([], Gift({"a": PurePosixPath("b/c")}, JsonValue.of([1])))
    assert orders.decode(orders.encode(gift)) == gift


@pytest.mark.parametrize(
    ("members", "path", "words"),
    [
        ('"users": [{"ID": 0}]', "$.users[0].ID", "greater than 0"),
        ('"users": [{"user_id": 1}]', "$.users[0].ID", "no such key"),
        ('"users": [{"ID": "1"}]', "$.users[0].ID", "valid integer"),
        ('"users": [{"ID": 1, "scores": {"a": true}}]', "$.users[0].scores.a", "found true"),
        ('"users": [{"ID": 1, "x": "\\ud800"}]', "$.users[0]", "lone surrogate"),
        ('"users": [], "line": {"type": "Item"}', '$.line["unit.price"]', "no such key"),
        ('"users": [], "line": {"type": "Coupon"}', "$.line.type", "Invalid value"),
        (
            '"users": [], "line": {"type": "Item", "unit.price": 1, "extra": [1, "2"]}',
            "$.line.extra[1]",
            "Expected `int`, got `str`",
        ),
        ('"users": [], "line": {"type": "Gift", "files": {"a": 1}}', "$.line.files", "a path"),
    ],
)
def test_a_librarys_refusal_is_a_shape_error_with_the_whole_path(codec, members, path, words):
    with pytest.raises(ShapeError, match=words) as caught:
        codec(Order).decode(f"{{{members}}}")
    assert caught.value.path == path


def test_raw_text_keeps_its_digits(codec):
    holders, text = (
        codec(msgspec.defstruct("Holder", [("r", msgspec.Raw)])),
        b'{"r":[1.10,1234567890123456789.1]}',
    )
    assert holders.encode(holders.decode(text)) == text


def test_models_that_are_no_objects(codec):
    class Pair(msgspec.Struct, array_like=True):
        left: int
        right: int

    numbers = pydantic.RootModel[list[int]]
    both = codec(tuple[Pair, numbers])
    assert both.decode("[[1,2],[3]]") == (Pair(1, 2), numbers([3]))
    assert both.encode((Pair(1, 2), numbers([3]))) == b"[[1,2],[3]]"


def test_a_union_that_msgspec_cannot_tell_apart_is_refused(codec):
    left, right = (msgspec.defstruct(name, [("a", int)]) for name in ("Left", "Right"))
    with pytest.raises(TypeError, match="must be tagged"):
        codec(left | right)


def test_a_generated_struct_keeps_its_wire_forms(codec, tmp_path, monkeypatch):
    text = '{"at":1714979289}'
    provider = Provider.from_sample(text, hints={"$.at": "epoch_s"})
    (tmp_path / "epoch_structs.py").write_text(provider.to_python("msgspec"))
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("epoch_structs")
    struct = codec(module.Root).decode(text)
    assert struct == module.load(text) and struct.at.year == 2024
    assert serialize(struct) == codec(module.Root).encode(struct).decode() == text


@dataclass
class Reading:
    count: int | None
    level: float
    ok: bool | str
    at: datetime | None
    took: timedelta
    samples: list[float]
    file: PurePosixPath


def test_numpy_and_pandas_values_fill_members_of_their_types(codec):
    readings, path = codec(Reading), PurePosixPath("a")
    took, samples = np.timedelta64(1, "s"), np.array([0.1], np.float32)
    at = np.datetime64("2024-05-06T07:08")
    text = readings.encode(Reading(np.int8(1), np.float32(0.1), np.True_, at, took, samples, path))
    expected = Reading(1, 0.1, True, datetime(2024, 5, 6, 7, 8), timedelta(0, 1), [0.1], path)
    assert readings.decode(text) == expected
    missing = Reading(pd.NA, np.int8(1), "", np.datetime64("NaT", "s"), took, [], path)
    assert readings.encode(missing).startswith(b'{"count":null,"level":1,"ok":"","at":null,')
    for wrong in (np.float32(0.5), np.True_, np.complex64(1), np.datetime64("2024")):
        with pytest.raises(ShapeError, match=r"expected an integer.* at \$.count"):
            readings.encode(Reading(wrong, 1, True, None, took, [], path))


@pytest.mark.parametrize("number", ["12345678901234567.89", "1e-400", "0.1234567890123456", "2.5"])
def test_a_models_decimal_does_not_pass_through_a_float(codec, number):
    class Payment(pydantic.BaseModel):
        amount: Decimal
        rate: float
        extra: list[object]

    text = f'[{{"amount":{number},"rate":0.10000000000000001,"extra":[0.30000000000000001]}}]'
    expected = Payment(amount=Decimal(number), rate=0.1, extra=[0.3])
    assert codec(list[Payment]).decode(text) == [expected]
