"""The description of a type, for one direction. Both kinds of converter work from it.

Reading goes from a tree to objects. Writing goes from objects to plain data, which is a tree that
may also hold dates, UUIDs and `Unchecked` values.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from types import NoneType
from typing import Any, TypeAlias

from jsonvalue.errors import ShapeError
from jsonvalue.options import Naming
from jsonvalue.path import Trail, format_trail, printable
from jsonvalue.value.scalars import TOO_FINE, is_too_fine
from jsonvalue.value.tree import SCALARS, describe

Convert: TypeAlias = Callable[[Any, Trail], Any]
Admits: TypeAlias = Callable[[type], bool]


@dataclass(frozen=True, kw_only=True)
class Rules:
    """All that a description depends on, besides the type."""

    reading: bool
    naming: Naming | None = None
    omit_null: bool = False
    case_insensitive: bool = False
    numbers_from_strings: bool = False
    # Fractions were read as Decimals for some member's sake, and untyped ones want their floats.
    restores_floats: bool = False
    # For `serialize`, which takes any dataclass and may start over: no type is refused, and
    # nothing that can be used up is touched.
    tentative: bool = False


@dataclass(eq=False)
class Shape:
    """`label` words it for errors. `admits` says whether a value of some class can be one."""

    label: str
    admits: Admits

    def mismatch(self, value: Any, at: Trail, hint: str | None = None) -> ShapeError:
        kind = type(value)
        if kind in SCALARS or kind is list or (kind is dict and {*map(type, value)} <= {str}):
            actual = describe(value)
        else:
            actual = f"a value of type {printable(kind.__name__)}"
        if hint is None and any(_is_too_fine(case, value) for case in cases_of(self)):
            hint = f"{TOO_FINE}; declare it as str, or give it a Converter"
        return ShapeError(self.label, actual, format_trail(at), hint=hint)

    def parts(self) -> list[Shape]:
        return []


@dataclass(eq=False)
class Leaf(Shape):
    """A value that one function converts. `step` raises ValueError for a wrong one.

    `usual` is a class that generated code handles itself: by `table` if there is one, or else by
    leaving the value as it is. Of a union's cases, the one of the lowest `rank` is tried first.
    """

    step: Convert
    usual: type | None = None
    table: Mapping[Any, Any] | None = None
    rank: Callable[[type], float] = lambda kind: 1
    # The JSON of each value that an enum or a Literal allows.
    choices: list[Any] | None = None
    needs_decimals: bool = False
    # The declared type, and not just the value, decides how it is written.
    respells: bool = False
    # It is a date, a time or a duration.
    temporal: bool = False

    def convert(self, value: Any, at: Trail) -> Any:
        try:
            if self.admits(type(value)):
                return self.step(value, at)
        except ValueError as error:
            if isinstance(error, ShapeError):
                raise
        raise self.mismatch(value, at)


@dataclass(eq=False)
class ArrayOf(Shape):
    """`build` makes the collection from a list."""

    build: Callable[[list[Any]], Any]
    item: Shape = field(init=False)

    def parts(self) -> list[Shape]:
        return [self.item]


@dataclass(eq=False)
class TupleOf(Shape):
    """A tuple, or the NamedTuple `kind`, of which the first `least` items must be there."""

    kind: type
    least: int
    items: list[Shape] = field(default_factory=list)

    def parts(self) -> list[Shape]:
        return self.items


@dataclass(eq=False)
class MapOf(Shape):
    build: Callable[[dict[Any, Any]], Any]
    key: Leaf = field(init=False)
    item: Shape = field(init=False)

    def parts(self) -> list[Shape]:
        return [self.key, self.item]


@dataclass(eq=False)
class Member:
    """`fill` makes the value of one that is absent. Without it, an optional one is left out."""

    name: str
    key: str
    shape: Shape
    required: bool = True
    fill: Callable[[], Any] | None = None


@dataclass(eq=False)
class Record(Shape):
    kind: type
    rules: Rules
    members: list[Member] = field(default_factory=list)
    # Each member under its key when reading, and under its name when writing.
    sought: dict[str, Member] = field(default_factory=dict)
    # The same under case-folded keys, if case does not count.
    folded: dict[str, Member] = field(default_factory=dict)

    def parts(self) -> list[Shape]:
        return [member.shape for member in self.members]


@dataclass(eq=False)
class Instance(Record):
    """A dataclass. Each member is passed by position or by keyword, or is set afterwards."""

    arguments: tuple[Shape, ...] = ()
    positional: list[Member] = field(default_factory=list)
    by_keyword: list[Member] = field(default_factory=list)
    set_later: list[Member] = field(default_factory=list)


@dataclass(eq=False)
class Keyed(Record):
    """A TypedDict. `extra` converts what it does not declare."""

    extra: Leaf = field(init=False)


@dataclass(eq=False)
class OneOf(Shape):
    """`choose` gives the index of a value's case."""

    cases: list[Shape]
    choose: Callable[[Any, Trail], int] = field(init=False)

    def parts(self) -> list[Shape]:
        return self.cases


@dataclass(eq=False)
class Custom(Shape):
    """A `Converter`. `function` comes after `wire` when reading, and before it when writing."""

    wire: Shape
    function: Callable[[Any], Any]
    rules: Rules

    def parts(self) -> list[Shape]:
        return [self.wire]


@dataclass(eq=False)
class Constrained(Custom):
    """A type with constraints, which `function` checks. `sizes` can be checked on JSON too."""

    sizes: tuple[Callable[[Any], bool], ...]


def cases_of(shape: Shape) -> list[Shape]:
    return shape.cases if isinstance(shape, OneOf) else [shape]


def _is_too_fine(shape: Shape, value: Any) -> bool:
    if not (isinstance(shape, Leaf) and shape.temporal and shape.admits(type(value))):
        return False
    return is_too_fine(value, lambda text: shape.step(text, None))


def is_nullable(shape: Shape) -> bool:
    """Say whether `None` is a value of this type."""
    return any(isinstance(c, Leaf) and c.usual in (NoneType, object) for c in cases_of(shape))


def optional_case(union: OneOf) -> Shape | None:
    """Return X if the union is `X | None`."""
    others = [c for c in union.cases if not (isinstance(c, Leaf) and c.usual is NoneType)]
    return others[0] if len(others) == 1 else None


def with_article(name: str) -> str:
    return f"an {name}" if name[:1].lower() in tuple("aeio") else f"a {name}"


def reachable(root: Shape, parts: Callable[[Any], list[Shape]] | None = None) -> Iterator[Shape]:
    """Yield each shape once, however the types recur."""
    seen, pending = {root}, [root]
    while pending:
        shape = pending.pop()
        yield shape
        inner = parts(shape) if parts else shape.parts()
        fresh = [part for part in dict.fromkeys(inner) if part not in seen]
        seen.update(fresh)
        pending += fresh
