"""Typed JSON, written by `jsonvalue codegen` with the views target. Do not edit."""

# jsonvalue: layout 3
# fmt: off
# mypy: disable-error-code="assignment, override"
# pyright: reportIncompatibleVariableOverride=false
# pyright: reportIncompatibleMethodOverride=false

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Literal, Self, TypeAlias
from uuid import UUID

from jsonvalue import Absent, Provider
from jsonvalue.provider import v1


class Root(v1.View):
    type: str
    id: UUID
    at: datetime
    user: int

    if TYPE_CHECKING:
        def __init__(self, *, type: str, id: UUID, at: datetime, user: int) -> None: ...
        def __replace__(
            self, *, type: str | Absent | None = ..., id: UUID | Absent | None = ...,
            at: datetime | Absent | None = ..., user: int | Absent | None = ...,
        ) -> Self: ...


class PageView(Root):
    type: Literal["page_view"] = "page_view"
    url: str
    referrer: str | None

    if TYPE_CHECKING:
        def __init__(
            self, *, type: Literal["page_view"] = "page_view", id: UUID, at: datetime,
            user: int, url: str, referrer: str | None,
        ) -> None: ...
        def __replace__(
            self, *, type: str | Absent | None = ..., id: UUID | Absent | None = ...,
            at: datetime | Absent | None = ..., user: int | Absent | None = ...,
            url: str | Absent | None = ..., referrer: str | Absent | None = ...,
        ) -> Self: ...


class Purchase(Root):
    type: Literal["purchase"] = "purchase"
    order: int
    total: float

    if TYPE_CHECKING:
        def __init__(
            self, *, type: Literal["purchase"] = "purchase", id: UUID, at: datetime,
            user: int, order: int, total: float,
        ) -> None: ...
        def __replace__(
            self, *, type: str | Absent | None = ..., id: UUID | Absent | None = ...,
            at: datetime | Absent | None = ..., user: int | Absent | None = ...,
            order: int | Absent | None = ..., total: float | Absent | None = ...,
        ) -> Self: ...


class Search(Root):
    type: Literal["search"] = "search"
    query: str
    results: int

    if TYPE_CHECKING:
        def __init__(
            self, *, type: Literal["search"] = "search", id: UUID, at: datetime,
            user: int, query: str, results: int,
        ) -> None: ...
        def __replace__(
            self, *, type: str | Absent | None = ..., id: UUID | Absent | None = ...,
            at: datetime | Absent | None = ..., user: int | Absent | None = ...,
            query: str | Absent | None = ..., results: int | Absent | None = ...,
        ) -> Self: ...


AnyRoot: TypeAlias = PageView | Purchase | Search


_SCHEMA = v1.Schema(v1.Ref("Root"), (
    v1.Record("Root", (
        v1.Field("type", "type", v1.Scalar("str")),
        v1.Field("id", "id", v1.Scalar("uuid")),
        v1.Field("at", "at", v1.Scalar("datetime", wire="z")),
        v1.Field("user", "user", v1.Scalar("int")),
    ), tag="type", cases=(
        ("page_view", "PageView"),
        ("purchase", "Purchase"),
        ("search", "Search"),
    )),
    v1.Record("PageView", (
        v1.Field("type", "type", v1.Scalar("str")),
        v1.Field("id", "id", v1.Scalar("uuid")),
        v1.Field("at", "at", v1.Scalar("datetime", wire="z")),
        v1.Field("user", "user", v1.Scalar("int")),
        v1.Field("url", "url", v1.Scalar("str")),
        v1.Field("referrer", "referrer", v1.Nullable(v1.Scalar("str"))),
    ), base="Root"),
    v1.Record("Purchase", (
        v1.Field("type", "type", v1.Scalar("str")),
        v1.Field("id", "id", v1.Scalar("uuid")),
        v1.Field("at", "at", v1.Scalar("datetime", wire="z")),
        v1.Field("user", "user", v1.Scalar("int")),
        v1.Field("order", "order", v1.Scalar("int")),
        v1.Field("total", "total", v1.Scalar("float")),
    ), base="Root"),
    v1.Record("Search", (
        v1.Field("type", "type", v1.Scalar("str")),
        v1.Field("id", "id", v1.Scalar("uuid")),
        v1.Field("at", "at", v1.Scalar("datetime", wire="z")),
        v1.Field("user", "user", v1.Scalar("int")),
        v1.Field("query", "query", v1.Scalar("str")),
        v1.Field("results", "results", v1.Scalar("int")),
    ), base="Root"),
))


provider: Provider[AnyRoot] = v1.bind_views(globals(), _SCHEMA, is_records=True)


def load(data: object, *, validate: bool = False) -> AnyRoot:
    """Read JSON text, bytes, a JsonValue, plain data, a Path or an open file."""
    return provider.load(data, validate=validate)


def load_file(source: v1.Source, *, validate: bool = False) -> AnyRoot:
    """Read one document from a file name, a Path or a URL."""
    return provider.load_file(source, validate=validate)


def stream(
    source: v1.Source, at: v1.JsonPath | None = None,
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.Records[AnyRoot]:
    """Yield typed records in constant memory."""
    return provider.stream(source, at, validate=validate, on_error=on_error)


def astream(
    source: v1.AsyncSource, at: v1.JsonPath | None = None,
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.AsyncRecords[AnyRoot]:
    """Yield typed records in constant memory."""
    return provider.astream(source, at, validate=validate, on_error=on_error)
