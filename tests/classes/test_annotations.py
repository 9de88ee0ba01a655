"""How annotations are found: postponed, lazy, local, inherited and from other libraries."""

import importlib.util
import sys
import textwrap
import typing
from dataclasses import dataclass, field, make_dataclass
from datetime import date
from fractions import Fraction
from typing import Generic, TypeVar

import numpy
import pydantic
import pytest
import typing_extensions

from jsonvalue import ShapeError, WriteError, serialize

T = TypeVar("T")
DAY = date(2024, 1, 2)
IMPORTS = """
from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from typing import *
from jsonvalue import Converter, Rename
"""


def since(*version):
    return pytest.mark.skipif(sys.version_info < version, reason="this Python is too old for it")


@pytest.fixture
def module_of(tmp_path, monkeypatch):
    def load(source, postponed=False):
        path = tmp_path / "models.py"
        future = "from __future__ import annotations" if postponed else ""
        path.write_text(future + IMPORTS + textwrap.dedent(source))
        spec = importlib.util.spec_from_file_location("models", path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "models", module)
        spec.loader.exec_module(module)
        return module

    return load


def test_a_lambda_in_a_postponed_annotation_sees_its_module(codec_for, module_of):
    source = """
        @dataclass
        class Share:
            part: Annotated[Fraction, Converter(encode=str, decode=lambda text: Fraction(text))]
    """
    kind = module_of(source, postponed=True).Share
    assert codec_for(kind).decode('{"part":"1/3"}') == kind(Fraction(1, 3))


def test_names_in_the_body_of_a_class(codec_for, module_of):
    source = """
        @dataclass
        class Diary:
            Days = list[date]
            days: Days
            date: date = None
    """
    kind = module_of(source, postponed=True).Diary
    assert codec_for(kind).decode('{"days":["2024-01-02"],"date":"2024-01-02"}') == kind([DAY], DAY)


def test_a_rename_outlasts_names_that_only_a_type_checker_knows(module_of):
    source = """
        @dataclass
        class Row:
            size: Annotated[numpy.ndarray[int] | None, Rename("#")]
    """
    assert serialize(module_of(source, postponed=True).Row(numpy.array([1]))) == '{"#":[1]}'


def test_a_local_class_never_takes_its_names_from_another_call(codec_for):
    def make(earlier=None):
        @dataclass
        class Inner:
            x: int

        @dataclass
        class Outer:
            inner: "Inner"

        if earlier:
            with pytest.raises(TypeError, match="name 'Inner' is not defined"):
                codec_for(earlier)
            assert codec_for(Outer).decode('{"inner":{"x":1}}') == Outer(Inner(1))
        return Outer

    make(make())


def test_a_long_chain_of_classes(codec_for):
    kind = make_dataclass("Last", [("x", int)])
    for _ in range(300):
        kind = make_dataclass("Link", [("rest", list[kind] | None)])
    assert codec_for(kind).decode('{"rest":[]}') == kind([])
    assert serialize(kind(None)) == '{"rest":null}'


@dataclass
class Growing(Generic[T]):
    left: "Growing[list[T]] | None" = None
    right: "Growing[set[T]] | None" = None


def test_a_generic_that_grows_without_end(codec_for):
    with pytest.raises(TypeError, match="Growing contains itself with endlessly many type"):
        codec_for(Growing[int])
    assert serialize(Growing()) == '{"left":null,"right":null}'


@pytest.mark.parametrize("library", [typing, typing_extensions], ids=lambda m: m.__name__)
def test_a_typed_dict_inherits_type_arguments(codec_for, library):
    class Page(library.TypedDict, Generic[T], total=False):
        item: T

    class DatePage(Page[date]):
        pass

    class LastPage(DatePage):
        size: "typing_extensions.ReadOnly[typing.NotRequired[int]]"

    if library is typing and sys.version_info < (3, 12):
        with pytest.raises(TypeError, match=r"^LastPage\.item: Python 3\.11 forgets"):
            codec_for(LastPage)
    else:
        assert codec_for(LastPage).decode('{"item":"2024-01-02"}') == {"item": DAY}


def test_a_pydantic_dataclass_keeps_its_defaults_and_checks(codec_for):
    @pydantic.dataclasses.dataclass
    class Stock:
        count: int = pydantic.Field(gt=0)
        shelf: int = pydantic.Field(default=3)
        tags: list[str] = pydantic.Field(default_factory=list)
        rank: int = field(default=4)

    codec = codec_for(Stock)
    assert codec.encode(codec.decode('{"count":1}')) == b'{"count":1,"shelf":3,"tags":[],"rank":4}'
    with pytest.raises(ShapeError, match=r"found no such key .* at \$\.count"):
        codec.decode("{}")
    with pytest.raises(ShapeError, match="greater than 0"):
        codec.decode('{"count":0}')


def test_a_pydantic_alias_never_drops_a_value(codec_for):
    def aliased(**config):
        @pydantic.dataclasses.dataclass(config=config)
        class Stock:
            shelf: int = pydantic.Field(default=3, alias="Shelf")

        return Stock

    with pytest.raises(TypeError, match=r"^Stock\.shelf has an alias"):
        codec_for(aliased())
    assert codec_for(aliased(validate_by_name=True)).decode('{"shelf":1}').shelf == 1


@since(3, 12)
@pytest.mark.parametrize("postponed", [False, True])
def test_type_statements_and_parameters(codec_for, module_of, postponed):
    source = """
        type Many[T] = T | list[Many[T]]
        type Broken = list[Missing]

        @dataclass
        class Cell[V]:
            value: Many[V]

        @dataclass(slots=True)
        class Dated[V: date](Cell[list[V]]):
            pass

        @dataclass
        class Faulty:
            value: Broken
    """
    models = module_of(source, postponed)
    text = '{"value":["YQ==",["Yg=="]]}'
    assert codec_for(models.Cell[bytes]).decode(text) == models.Cell([b"a", [b"b"]])
    assert codec_for(models.Dated).decode('{"value":["2024-01-02"]}') == models.Dated([DAY])
    with pytest.raises(TypeError, match=r"^Faulty\.value: name 'Missing' is not defined"):
        codec_for(models.Faulty)
    with pytest.raises(WriteError, match=r"the annotation of Faulty\.value cannot be read"):
        serialize(models.Faulty([1]))


@since(3, 14)
def test_lazy_annotations_of_a_function_that_has_returned(codec_for, module_of):
    source = """
        def make():
            @dataclass(slots=True)
            class Early:
                one: Annotated[Late, Rename("#")]
                either: bytes | Late
                keyed: Sub
                pair: Pair

            class Keyed[T](TypedDict):
                late: list[Late] | T

            class Sub(Keyed[date]):
                more: NotRequired[Sub]

            class Pair(NamedTuple):
                late: Late | None

            @dataclass
            class Late:
                early: Early | None

            return Early, Late, Pair
    """
    early, late, pair = module_of(source).make()
    value = early(late(None), b"a", {"late": DAY, "more": {"late": [late(None)]}}, pair(late(None)))
    assert repr(codec_for(early).decode(serialize(value))) == repr(value)


@since(3, 14)
def test_lazy_annotations_with_undefined_names(codec_for, module_of):
    source = """
        class Keyed(TypedDict):
            data: bytes
            other: Missing

        @dataclass
        class Row:
            keyed: Keyed
            data: Annotated[bytes | Missing, Rename("#")]
    """
    models = module_of(source)
    row = models.Row({"data": b"a", "other": None}, b"a")
    assert serialize(row) == '{"keyed":{"data":"YQ==","other":null},"#":"YQ=="}'
    with pytest.raises(TypeError, match=r"^Keyed\.other: .* name 'Missing' is not defined"):
        codec_for(models.Keyed)
