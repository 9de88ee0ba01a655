"""`Omit` leaves a member out when writing."""

import threading
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated, TypedDict

import attrs
import msgspec
import pydantic
import pytest

from jsonvalue import Codec, JsonValue, Omit, WriteError, WriterOptions, iter_chunks, serialize


class Session(TypedDict):
    name: str
    token: Annotated[str, Omit]


@attrs.define
class Card:
    number: Annotated[str, Omit()]


@dataclass
class Login:
    password: Annotated[str, Omit]
    user_name: str
    balance: "Annotated[Decimal, Omit] | None" = None
    sessions: list[Session] = field(default_factory=list)
    card: Card | None = None


@dataclass
class AdminLogin(Login):
    pass


TEXT = '{"user_name":"ada","sessions":[{"name":"a"}],"card":{}}'


@pytest.mark.parametrize("cls", [Login, AdminLogin])
@pytest.mark.parametrize(
    "write",
    [
        serialize,
        lambda value: serialize(JsonValue.of(value)),
        lambda value: serialize(value, WriterOptions(default=lambda one: one)),
        lambda value: b"".join(iter_chunks(value, WriterOptions(buffer_size=1))).decode(),
        lambda value: Codec(Login).encode(value).decode(),
        lambda value: Codec(Login, mode="reflect").encode(value).decode(),
    ],
)
def test_no_writer_writes_it(write, cls):
    assert write(cls("x", "ada", Decimal(1), [{"name": "a", "token": "x"}], Card("x"))) == TEXT


def test_it_is_still_read_and_exactly():
    balance = "0.12345678901234567890123"
    login = Codec(Login).decode(f'{{"password": "x", "user_name": "ada", "balance": {balance}}}')
    assert login == Login("x", "ada", Decimal(balance))


def test_serialize_does_not_look_at_its_type():
    @dataclass
    class Job:
        name: str
        lock: Annotated[threading.Event, Omit]

    assert serialize(Job("a", threading.Event())) == '{"name":"a"}'


@dataclass
class Secret:
    word: Annotated[str, Omit]


def test_a_library_that_would_write_it_is_stopped():
    own = pydantic.create_model("Own", word=(Annotated[str, Omit], ...))
    around = pydantic.create_model("Around", secret=(Secret | None, ...))
    struct = msgspec.defstruct("Struct", [("secrets", list[Secret])])
    for value in (own(word="x"), around(secret=Secret("x")), struct([Secret("x")])):
        with pytest.raises(WriteError, match="would write a member that is marked Omit"):
            serialize(value)


def test_pydantics_own_marker_works_too():
    class Model(pydantic.BaseModel):
        word: Annotated[str, Omit] = pydantic.Field("x", exclude=True)

    @pydantic.dataclasses.dataclass
    class Plain:
        word: str = pydantic.Field("x", exclude=True)

    assert serialize([Model(), Plain()]) == "[{},{}]"
    assert Codec(Plain).encode(Codec(Plain).decode('{"word": "y"}')) == b"{}"


def test_it_belongs_on_a_member():
    with pytest.raises(TypeError, match="Omit belongs on a member"):
        Codec(list[Annotated[str, Omit]])
