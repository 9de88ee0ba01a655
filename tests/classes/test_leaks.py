"""What is marked as not to be written stays out, wherever its object stands."""

import sys
import textwrap
import types
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Annotated, Any, Generic, NamedTuple, TypedDict, TypeVar

import msgspec
import pydantic
import pytest
from pydantic import Field, PlainSerializer
from sqlalchemy import orm

from jsonvalue import (
    Codec,
    JsonError,
    JsonValue,
    Omit,
    WriteError,
    WriterOptions,
    iter_chunks,
    serialize,
)

T = TypeVar("T")
SECRET = "hunter2"


def by_codec(value, **settings):
    return Codec(type(value), **settings).encode(value).decode()


@pytest.fixture(
    params=[
        serialize,
        lambda value: serialize([value, value])[1:-1].replace(f",{serialize(value)}", ""),
        lambda value: serialize(value, WriterOptions(sort_keys=False, default=refuse)),
        lambda value: b"".join(iter_chunks(value, WriterOptions(buffer_size=1))).decode(),
        lambda value: serialize(JsonValue.of(value)),
        by_codec,
        lambda value: by_codec(value, mode="reflect"),
    ],
    ids=["whole", "list", "default", "pieces", "node", "codec", "reflect"],
)
def write(request):
    return request.param


def refuse(value):
    raise TypeError


@dataclass
class User:
    name: str = "ada"
    password: Annotated[str, Omit] = SECRET


@dataclass
class Excluded:
    name: str = "ada"
    password: Annotated[str, Field(exclude=True)] = SECRET


class Session(TypedDict):
    token: Annotated[str, Omit]


def model(annotation, **config):
    return pydantic.create_model("Model", value=(annotation, None), __config__=config)


def struct(annotation):
    return msgspec.defstruct("Struct", [("value", annotation)])


class Page(pydantic.BaseModel, Generic[T]):
    value: T


class Computed(pydantic.BaseModel):
    @pydantic.computed_field
    @cached_property
    def user(self) -> Any:
        return User()


class Wrapping(pydantic.BaseModel):
    value: int = 0
    _user: User = User()

    @pydantic.field_serializer("value")
    def wrap(self, value):
        return {"user": self._user}


@pydantic.dataclasses.dataclass
class Holder:
    value: Any


@pytest.mark.parametrize("user", [User(), Excluded()], ids=["Omit", "exclude"])
@pytest.mark.parametrize(
    "hide",
    [
        lambda user: model(Any)(value=user),
        lambda user: model(dict)(value={"a": [user]}),
        lambda user: model(list[model(Any)]).model_validate({"value": [{"value": user}]}),
        lambda user: model(int, extra="allow")(other=user),
        lambda user: model(Iterable[Any])(value=iter([user])),
        lambda user: model(Holder)(value=Holder(user)),
        lambda user: model(int).model_construct(value=user),
        lambda user: model(Page)(value=Page[type(user)](value=user)),
        lambda user: Computed(),
        lambda user: Wrapping(),
        lambda user: struct(Any)(user),
        lambda user: struct(int)({"a": (user,)}),
        lambda user: struct(Any)(Holder(user)),
    ],
)
def test_another_library_is_not_handed_a_marked_object(write, hide, user):
    with pytest.raises(JsonError) as caught, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        write(hide(user))
    assert SECRET not in str(caught.value)
    assert "Omit" in str(caught.value)


def test_a_model_still_writes_what_is_safe(write):
    assert write(model(Excluded)(value=Excluded())) == '{"value":{"name":"ada"}}'
    assert write(model(Any)(value=[Page[int](value=1), {"a": 1}])) == (
        '{"value":[{"value":1},{"a":1}]}'
    )


@pytest.mark.parametrize(("argument", "value"), [(User, User()), (Session, {"token": SECRET})])
def test_a_generic_struct_is_judged_with_its_arguments(argument, value):
    class Box(msgspec.Struct, Generic[T]):
        value: T

    with pytest.raises(JsonError, match="marked Omit"):
        Codec(Box[argument]).encode(Box(value))


@pytest.fixture
def postponed(monkeypatch):
    def load(source):
        module = types.ModuleType("postponed")
        monkeypatch.setitem(sys.modules, "postponed", module)
        head = "from __future__ import annotations\nimport msgspec\nfrom dataclasses import *\n"
        exec(head + textwrap.dedent(source), vars(module))
        return module.Row

    return load


@pytest.mark.parametrize(
    ("source", "value", "message"),
    [
        (
            """
            from jsonvalue import Omit
            class Row(msgspec.Struct):
                a: Annotated[str, Omit]
                b: Unknown = None
            """,
            SECRET,
            "marked Omit",
        ),
        ("class Row(msgspec.Struct): a: Secret", SECRET, "'Secret' is undefined"),
        ("@dataclass\nclass Row: a: Secret", SECRET, "'Secret' is undefined"),
        ("@dataclass\nclass Row: a: Secret | Other | None", SECRET, "Row.a cannot be read"),
        ("@dataclass\nclass Row: a: Annotated[str, Omit]", SECRET, "'Omit' is undefined"),
        ("@dataclass\nclass Row: a: Mapped[Annotated[str, Omit]]", SECRET, "cannot be read"),
        ("@dataclass\nclass Row: a: list[Session]", [{"token": SECRET}], "'Session' is undefined"),
    ],
)
def test_an_annotation_that_cannot_be_read_is_an_error(postponed, source, value, message):
    with pytest.raises(WriteError, match=message):
        serialize(postponed(source)(value))


def test_an_undefined_name_that_is_the_values_own_class_hides_nothing(postponed):
    row = postponed("@dataclass\nclass Row: a: dt.date; b: Sequence[Id]; c: int | User; d: Other")
    assert serialize(row(date(2024, 1, 2), [1], User(), None)) == (
        '{"a":"2024-01-02","b":[1],"c":{"name":"ada"},"d":null}'
    )
    with pytest.raises(TypeError, match="import it at run time, not under TYPE_CHECKING"):
        Codec(row)


def test_sqlalchemys_mapped_is_looked_into(write):
    class Base(orm.MappedAsDataclass, orm.DeclarativeBase):
        pass

    class Account(Base):
        __tablename__ = "account"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        password: orm.Mapped[Annotated[str, Omit]]

    assert write(Account(1, SECRET)) == '{"id":1}'


def test_a_mark_that_has_no_effect_where_it_stands_is_an_error():
    class Pair(NamedTuple):
        password: Annotated[str, Omit]

    @dataclass
    class Items(Mapping):
        password: Annotated[str, Omit]
        __getitem__ = __iter__ = __len__ = None

    @dataclass
    class Listed:
        passwords: list[Annotated[str, Omit]]

    @dataclass
    class Foreign:
        sessions: types.MappingProxyType[str, Session]

    for value in (Pair(SECRET), Items(SECRET), Listed([SECRET]), Foreign({"a": {"token": SECRET}})):
        with pytest.raises(WriteError, match="Omit"):
            serialize([value])


@pytest.mark.parametrize("make", [dataclass, pydantic.dataclasses.dataclass])
def test_pydantics_marks_hold_on_a_dataclass(write, make):
    @make
    class Card:
        number: int
        pins: list[Annotated[int, PlainSerializer(lambda pin: "****")]]
        code: Annotated[str, Field(exclude=True)]
        note: Annotated[str, Field(exclude_if=lambda note: note == SECRET)]
        word: str = Field("", exclude=True)

        @pydantic.field_serializer("number")
        def mask(self, number):
            return f"...{number % 100}"

    assert write(Card(123456, [1], SECRET, SECRET, SECRET)) == '{"number":"...56","pins":["****"]}'
    assert write(Card(1, [], SECRET, "a", SECRET)) == '{"number":"...1","pins":[],"note":"a"}'


def test_a_model_serializer_on_a_dataclass_is_an_error(write):
    @pydantic.dataclasses.dataclass
    class Card:
        number: str

        @pydantic.model_serializer
        def mask(self):
            return "****"

    with pytest.raises(WriteError, match="model_serializer"):
        write(Card(SECRET))


def test_a_member_is_written_as_the_model_that_it_declares(write):
    class Public(pydantic.BaseModel):
        name: str = "ada"

    class Private(Public):
        password: str = SECRET

    @dataclass
    class Reply:
        one: Public
        many: list[Public | int] = field(default_factory=list)
        maybe: Public | None = None

    assert write(Reply(Private(), [Private(), 1], Private())) == (
        '{"one":{"name":"ada"},"many":[{"name":"ada"},1],"maybe":{"name":"ada"}}'
    )


def test_a_constraint_beside_a_serializer_is_still_checked(codec_for):
    codec = codec_for(list[Annotated[int | None, Field(gt=0), PlainSerializer(str)]])
    assert codec.encode([1, None]) == b'["1","None"]'
    with pytest.raises(JsonError, match="greater than 0"):
        codec.encode([0])
