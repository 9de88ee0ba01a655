"""Compiling a spec to a plan: a table of steps that the accelerator runs.

A plan reads objects straight from an index, or writes them straight to text. It covers the usual
values. The rest, and every error, is left to the converters of `compiler`.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable
from dataclasses import fields
from datetime import date, datetime
from functools import lru_cache, partial
from json.encoder import encode_basestring
from sys import intern
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from jsonvalue.classes.compiler import Compiler, compiled
from jsonvalue.classes.models import ModelSpec
from jsonvalue.classes.runtime import REJECTIONS, build_collection, build_tuple, rejection_error
from jsonvalue.classes.specs import (
    ArraySpec,
    ConstrainedSpec,
    ConversionRules,
    Convert,
    DataclassSpec,
    LeafSpec,
    MapSpec,
    MemberSpec,
    TupleSpec,
    TypedDictSpec,
    TypeSpec,
    UnionSpec,
    is_nullable,
    optional_case,
    reachable,
)
from jsonvalue.classes.unions import CaseChooser
from jsonvalue.errors import ShapeError
from jsonvalue.path import Trail
from jsonvalue.value.scalars import is_uuid_type

if TYPE_CHECKING:
    from jsonvalue.speedups._native import ClassPlan

# Takes a converter, a value, the levels that it may have and a bound on its size, if there is one.
# Returns the text of the converted value, or None to decline.
WriteConverted = Callable[[Convert, Any, int, int | None], bytes | None]


class Kind(enum.StrEnum):
    """The accelerator knows each by its name."""

    OTHER = "OTHER"  # only the fallback
    SCALAR = "SCALAR"  # a value of exactly `cls`, as it is
    CHOICE = "CHOICE"  # a value of exactly `cls`, looked up in `helper`
    ENUM = "ENUM"  # written as its value
    ANY = "ANY"  # plain data; when reading, only a scalar unless `helper` is true
    TEXT = "TEXT"  # read by `helper` from its text
    NODE = "NODE"  # an instance of `cls`, written as it is
    DATE = "DATE"
    DATETIME = "DATETIME"  # when writing, `helper` is the leaf's `utc_suffix`
    UUID = "UUID"
    OPTIONAL = "OPTIONAL"
    UNION = "UNION"  # `helper` gives the case's number: from a tag, or when writing from the value
    ARRAY = "ARRAY"  # read as a list, which `helper` may convert, or as a tuple
    TUPLE = "TUPLE"
    MAP = "MAP"
    DATACLASS = "DATACLASS"  # when reading, `helper` reports a constructor's exception
    TYPED_DICT = "TYPED_DICT"  # when writing, `helper` gives a member's number from its name


class Part(NamedTuple):
    """A member, an item or a case."""

    step: int
    name: str = ""
    key: str = ""
    # When reading, the key in UTF-8. When writing, all that stands before the value.
    text: bytes = b""
    # When reading, what makes the value of an absent key. When writing, the value that is left out.
    absent: Any = None
    # When reading, whether the key may be absent. When writing, whether None is left out.
    may_be_left_out: bool = False


class Step(NamedTuple):
    kind: Kind
    fallback: Any = None
    cls: type = object
    parts: tuple[Part, ...] = ()
    helper: Any = None
    # The last members, which a constructor takes by keyword.
    keywords: tuple[str, ...] = ()
    # When an object with an unknown key goes to the fallback: 1 if a key is absent too, 2 always.
    minds_unknown_keys: int = 0
    # If not None, the members are set with no call of `__init__`, and these methods are called.
    instead_of_init: tuple[str, ...] | None = None


@lru_cache(maxsize=1024)
def reading_plan(root: TypeSpec, rules: ConversionRules) -> Convert:
    """Return a reader that takes an index as well as a tree."""
    from jsonvalue.speedups._native import ClassPlan

    numbers, converters = _numbered(root), compiled(root, rules)
    steps = (
        _reading_step(spec, numbers, rules)._replace(fallback=_fallback(converters, spec))
        for spec in numbers
    )
    return ClassPlan(tuple(steps)).read


def writing_plan(
    root: TypeSpec,
    rules: ConversionRules,
    encode: Callable[[Any, int], bytes | None],
    write_converted: WriteConverted,
    max_depth: int,
) -> ClassPlan | None:
    """Return None for a type with a `Converter` or a model, which may use up an iterator."""
    from jsonvalue.speedups._native import ClassPlan

    numbers, converters, steps = _numbered(root), compiled(root, rules), []
    for spec in numbers:
        if (step := _writing_step(spec, numbers, rules)) is None:
            return None
        steps.append(step._replace(fallback=partial(write_converted, _fallback(converters, spec))))
    return ClassPlan(tuple(steps), encode, max_depth)


def _numbered(root: TypeSpec) -> dict[TypeSpec, int]:
    return {spec: number for number, spec in enumerate(reachable(root, _children))}


def _children(spec: TypeSpec) -> list[TypeSpec]:
    return (
        [spec.planned_as()] if isinstance(spec, LeafSpec) and spec.planned_as else spec.children()
    )


def _fallback(converters: Compiler, spec: TypeSpec) -> Convert:
    """Most fallbacks are never called, so each is compiled at its first call."""
    if isinstance(spec, LeafSpec):
        return spec.convert
    return lambda value, at: converters[spec](value, at)


def _parts(specs: Iterable[TypeSpec], numbers: dict[TypeSpec, int]) -> tuple[Part, ...]:
    return tuple(Part(numbers[spec]) for spec in specs)


def _reading_step(spec: TypeSpec, numbers: dict[TypeSpec, int], rules: ConversionRules) -> Step:
    def members(specs: list[MemberSpec]) -> tuple[Part, ...]:
        return tuple(
            Part(
                numbers[m.spec], intern(m.name), m.key, _utf8(m.key), m.make_default, not m.required
            )
            for m in specs
        )

    match spec:
        case LeafSpec() if spec.from_text:
            return Step(Kind.TEXT, helper=spec.from_text)
        case LeafSpec() if spec.fast_type is object:
            return Step(Kind.ANY, helper=not rules.restores_floats)
        case LeafSpec():
            return _leaf_step(spec, spec.text_class)
        case ArraySpec() if spec.build in (list, tuple):
            cls = list if spec.build is list else tuple
            return Step(Kind.ARRAY, cls=cls, parts=_parts([spec.item], numbers))
        case ArraySpec():
            build = partial(build_collection, spec)
            return Step(Kind.ARRAY, parts=_parts([spec.item], numbers), helper=build)
        case TupleSpec():
            make = None if spec.cls is tuple else partial(build_tuple, spec)
            return Step(Kind.TUPLE, cls=spec.cls, parts=_parts(spec.items, numbers), helper=make)
        case MapSpec() if spec.key.fast_type is str and spec.build is dict:
            return Step(Kind.MAP, parts=_parts([spec.item], numbers))
        case DataclassSpec() if spec.positional + spec.by_keyword == spec.members:
            return Step(
                Kind.DATACLASS,
                cls=spec.cls,
                parts=members(spec.members),
                helper=partial(_reject, spec),
                instead_of_init=_instead_of_init(spec),
                keywords=tuple(intern(member.parameter) for member in spec.by_keyword),
                minds_unknown_keys=2 if rules.refuses_unknown_keys else rules.case_insensitive,
            )
        case TypedDictSpec():
            return Step(Kind.TYPED_DICT, parts=members(spec.members))
        case UnionSpec() if case := optional_case(spec):
            return Step(Kind.OPTIONAL, parts=_parts([case], numbers))
        case UnionSpec() if tag := CaseChooser(spec, rules).tag_table():
            cases = tuple(Part(numbers[case], key=tag[0]) for case in spec.cases)
            return Step(Kind.UNION, parts=cases, helper=tag[1])
    return Step(Kind.OTHER)


def _writing_step(
    spec: TypeSpec, numbers: dict[TypeSpec, int], rules: ConversionRules
) -> Step | None:
    def member(m: MemberSpec, may_be_left_out: bool) -> Part:
        text = encode_basestring(m.key).encode(errors="backslashreplace") + b":"
        return Part(numbers[m.spec], intern(m.name), m.key, text, m.absent, may_be_left_out)

    match spec:
        case ModelSpec():
            return None
        case LeafSpec() if spec.planned_as:
            only = _parts([spec.planned_as()], numbers)
            return Step(Kind.UNION, parts=only, helper=lambda value: 0)
        case LeafSpec() if spec.node_class:
            return Step(Kind.NODE, cls=spec.node_class)
        case LeafSpec():
            step = _leaf_step(spec, spec.fast_type)
            return step._replace(helper=spec.utc_suffix) if step.kind is Kind.DATETIME else step
        case ConstrainedSpec() if isinstance(spec.wire, LeafSpec):
            return Step(Kind.OTHER)
        case ArraySpec():
            return Step(Kind.ARRAY, parts=_parts([spec.item], numbers))
        case TupleSpec():
            return Step(Kind.TUPLE, cls=spec.cls, parts=_parts(spec.items, numbers))
        case MapSpec() if spec.key.fast_type is str:
            return Step(Kind.MAP, parts=_parts([spec.item], numbers))
        case DataclassSpec() if not any(m.get for m in spec.members):
            parts = [
                member(m, not m.required or (rules.omit_null and is_nullable(m.spec)))
                for m in spec.members
            ]
            return Step(Kind.DATACLASS, cls=spec.cls, parts=tuple(parts))
        case TypedDictSpec():
            parts = [member(m, not m.required) for m in spec.members]
            places = {m.name: place for place, m in enumerate(spec.members)}
            return Step(Kind.TYPED_DICT, parts=tuple(parts), helper=places)
        case UnionSpec() if case := optional_case(spec):
            return Step(Kind.OPTIONAL, parts=_parts([case], numbers))
        case UnionSpec():
            choose = partial(_case_number, spec)
            return Step(Kind.UNION, parts=_parts(spec.cases, numbers), helper=choose)
    return None


def _leaf_step(leaf: LeafSpec, text_class: type | None) -> Step:
    """`text_class` is the class of the leaf's values, if they may be dates or UUIDs."""
    cls = leaf.fast_type
    if cls and leaf.table is not None:
        return Step(Kind.CHOICE, cls=cls, helper=dict(leaf.table))
    if text_class is date:
        return Step(Kind.DATE, cls=date, helper=date.fromisoformat)
    if text_class is datetime:
        return Step(Kind.DATETIME, cls=datetime, helper=datetime.fromisoformat)
    if text_class and is_uuid_type(text_class):
        return Step(Kind.UUID, cls=text_class, helper=text_class(int=0))
    if cls is None or cls is object:
        return Step(Kind.ANY if cls else Kind.OTHER)
    return Step(Kind.ENUM if issubclass(cls, enum.Enum) else Kind.SCALAR, cls=cls)


def _utf8(key: str) -> bytes:
    return key.encode(errors="surrogatepass")


def _instead_of_init(spec: DataclassSpec) -> tuple[str, ...] | None:
    """The `__init__` that `dataclass` generates only sets the fields, and calls `__post_init__`."""
    cls: Any = spec.cls
    owner = next(base for base in cls.__mro__ if "__init__" in vars(base))
    code, settings = (
        getattr(cls.__init__, "__code__", None),
        vars(owner).get("__dataclass_params__"),
    )
    if not (code and code.co_qualname.startswith("__create_fn__.") and settings and settings.init):
        return None
    only_sets_fields = (
        cls.__dataclass_fields__ is owner.__dataclass_fields__
        and [field.name for field in fields(cls)] == [member.name for member in spec.members]
        and (settings.frozen or cls.__setattr__ is object.__setattr__)
    )
    return ("__post_init__",) * ("__post_init__" in code.co_names) if only_sets_fields else None


def _reject(spec: DataclassSpec, error: BaseException, at: Trail) -> NoReturn:
    if isinstance(error, REJECTIONS):
        raise rejection_error(spec, None, at, error) from error
    raise error


def _case_number(union: UnionSpec, value: object) -> int:
    try:
        return union.choose(value, None)
    except ShapeError:
        return -1
