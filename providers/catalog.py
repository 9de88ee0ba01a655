"""Typed JSON, written by `jsonvalue codegen` with the views target. Do not edit."""

# jsonvalue: layout 3
# fmt: off

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from jsonvalue import Absent, Provider
from jsonvalue.provider import v1


class Root(v1.View):
    categories: Sequence[Category]
    daily_sales: Mapping[str, DailySale]

    if TYPE_CHECKING:
        def __init__(
            self, *, categories: Sequence[Category | v1.Members],
            daily_sales: Mapping[str, DailySale | v1.Members],
        ) -> None: ...
        def __replace__(
            self, *, categories: Sequence[Category | v1.Members] | Absent | None = ...,
            daily_sales: Mapping[str, DailySale | v1.Members] | Absent | None = ...,
        ) -> Self: ...


class Category(v1.View):
    name: str
    slug: str
    categories: Sequence[Category]

    if TYPE_CHECKING:
        def __init__(
            self, *, name: str, slug: str, categories: Sequence[Category | v1.Members],
        ) -> None: ...
        def __replace__(
            self, *, name: str | Absent | None = ..., slug: str | Absent | None = ...,
            categories: Sequence[Category | v1.Members] | Absent | None = ...,
        ) -> Self: ...


class DailySale(v1.View):
    order_count: int
    revenue: float

    if TYPE_CHECKING:
        def __init__(self, *, order_count: int, revenue: float) -> None: ...
        def __replace__(
            self, *, order_count: int | Absent | None = ...,
            revenue: float | Absent | None = ...,
        ) -> Self: ...


_SCHEMA = v1.Schema(v1.Ref("Root"), (
    v1.Record("Root", (
        v1.Field("categories", "categories", v1.ArrayOf(v1.Ref("Category"))),
        v1.Field("dailySales", "daily_sales", v1.MapOf(v1.Ref("DailySale"))),
    )),
    v1.Record("Category", (
        v1.Field("name", "name", v1.Scalar("str")),
        v1.Field("slug", "slug", v1.Scalar("str")),
        v1.Field("categories", "categories", v1.ArrayOf(v1.Ref("Category"))),
    )),
    v1.Record("DailySale", (
        v1.Field("orderCount", "order_count", v1.Scalar("int")),
        v1.Field("revenue", "revenue", v1.Scalar("float")),
    )),
))


provider: Provider[Root] = v1.bind_views(globals(), _SCHEMA)


def load(data: object, *, validate: bool = False) -> Root:
    """Read JSON text, bytes, a JsonValue, plain data, a Path or an open file."""
    return provider.load(data, validate=validate)


def load_file(source: v1.Source, *, validate: bool = False) -> Root:
    """Read one document from a file name, a Path or a URL."""
    return provider.load_file(source, validate=validate)


@overload
def stream(
    source: v1.Source, at: Literal["$.categories"],
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.TypedRecords[Category, Root]: ...
@overload
def stream(
    source: v1.Source, at: Literal["$.dailySales[*]"],
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.TypedRecords[DailySale, Root]: ...
@overload
def stream(
    source: v1.Source, at: Literal["$.categories[*].categories"],
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.TypedRecords[Category, Root]: ...
@overload
def stream(
    source: v1.Source, at: None = None,
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.TypedRecords[Root, Root]: ...
@overload
def stream(
    source: v1.Source, at: v1.JsonPath,
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.TypedRecords[Any, Root]: ...
def stream(
    source: v1.Source, at: v1.JsonPath | None = None,
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.TypedRecords[Any, Root]:
    """Yield typed records in constant memory."""
    return provider.stream(source, at, validate=validate, on_error=on_error)


@overload
def astream(
    source: v1.AsyncSource, at: Literal["$.categories"],
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.AsyncTypedRecords[Category, Root]: ...
@overload
def astream(
    source: v1.AsyncSource, at: Literal["$.dailySales[*]"],
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.AsyncTypedRecords[DailySale, Root]: ...
@overload
def astream(
    source: v1.AsyncSource, at: Literal["$.categories[*].categories"],
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.AsyncTypedRecords[Category, Root]: ...
@overload
def astream(
    source: v1.AsyncSource, at: None = None,
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.AsyncTypedRecords[Root, Root]: ...
@overload
def astream(
    source: v1.AsyncSource, at: v1.JsonPath,
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.AsyncTypedRecords[Any, Root]: ...
def astream(
    source: v1.AsyncSource, at: v1.JsonPath | None = None,
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.AsyncTypedRecords[Any, Root]:
    """Yield typed records in constant memory."""
    return provider.astream(source, at, validate=validate, on_error=on_error)
