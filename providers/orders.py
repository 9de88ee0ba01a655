"""Typed JSON, written by `jsonvalue codegen` with the views target. Do not edit."""

# jsonvalue: layout 3
# fmt: off

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from jsonvalue import Absent, Provider
from jsonvalue.provider import v1


class Root(v1.View):
    shop: str
    exported_at: datetime
    orders: Sequence[Order]
    next_cursor: str

    if TYPE_CHECKING:
        def __init__(
            self, *, shop: str, exported_at: datetime,
            orders: Sequence[Order | v1.Members], next_cursor: str,
        ) -> None: ...
        def __replace__(
            self, *, shop: str | Absent | None = ...,
            exported_at: datetime | Absent | None = ...,
            orders: Sequence[Order | v1.Members] | Absent | None = ...,
            next_cursor: str | Absent | None = ...,
        ) -> Self: ...


class Order(v1.View):
    id: int
    status: str
    created_at: datetime
    customer: Customer
    items: Sequence[Item]
    total: float
    note: str | None
    coupon: str | None = None

    if TYPE_CHECKING:
        def __init__(
            self, *, id: int, status: str, created_at: datetime,
            customer: Customer | v1.Members, items: Sequence[Item | v1.Members],
            total: float, note: str | None, coupon: str | Absent | None = None,
        ) -> None: ...
        def __replace__(
            self, *, id: int | Absent | None = ..., status: str | Absent | None = ...,
            created_at: datetime | Absent | None = ...,
            customer: Customer | v1.Members | Absent | None = ...,
            items: Sequence[Item | v1.Members] | Absent | None = ...,
            total: float | Absent | None = ..., note: str | Absent | None = ...,
            coupon: str | Absent | None = ...,
        ) -> Self: ...


class Customer(v1.View):
    id: int
    name: str
    email: str

    if TYPE_CHECKING:
        def __init__(self, *, id: int, name: str, email: str) -> None: ...
        def __replace__(
            self, *, id: int | Absent | None = ..., name: str | Absent | None = ...,
            email: str | Absent | None = ...,
        ) -> Self: ...


class Item(v1.View):
    sku: str
    qty: int
    price: float

    if TYPE_CHECKING:
        def __init__(self, *, sku: str, qty: int, price: float) -> None: ...
        def __replace__(
            self, *, sku: str | Absent | None = ..., qty: int | Absent | None = ...,
            price: float | Absent | None = ...,
        ) -> Self: ...


_SCHEMA = v1.Schema(v1.Ref("Root"), (
    v1.Record("Root", (
        v1.Field("shop", "shop", v1.Scalar("str")),
        v1.Field("exported_at", "exported_at", v1.Scalar("datetime", wire="z")),
        v1.Field("orders", "orders", v1.ArrayOf(v1.Ref("Order"))),
        v1.Field("next_cursor", "next_cursor", v1.Scalar("str")),
    )),
    v1.Record("Order", (
        v1.Field("id", "id", v1.Scalar("int")),
        v1.Field("status", "status", v1.Scalar("str")),
        v1.Field("created_at", "created_at", v1.Scalar("datetime", wire="z")),
        v1.Field("customer", "customer", v1.Ref("Customer")),
        v1.Field("items", "items", v1.ArrayOf(v1.Ref("Item"))),
        v1.Field("total", "total", v1.Scalar("float")),
        v1.Field("note", "note", v1.Nullable(v1.Scalar("str"))),
        v1.Field("coupon", "coupon", v1.Scalar("str"), optional=True),
    )),
    v1.Record("Customer", (
        v1.Field("id", "id", v1.Scalar("int")),
        v1.Field("name", "name", v1.Scalar("str")),
        v1.Field("email", "email", v1.Scalar("str")),
    )),
    v1.Record("Item", (
        v1.Field("sku", "sku", v1.Scalar("str")),
        v1.Field("qty", "qty", v1.Scalar("int")),
        v1.Field("price", "price", v1.Scalar("float")),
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
    source: v1.Source, at: Literal["$.orders"],
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.TypedRecords[Order, Root]: ...
@overload
def stream(
    source: v1.Source, at: Literal["$.orders[*].items"],
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.TypedRecords[Item, Root]: ...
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
    source: v1.AsyncSource, at: Literal["$.orders"],
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.AsyncTypedRecords[Order, Root]: ...
@overload
def astream(
    source: v1.AsyncSource, at: Literal["$.orders[*].items"],
    *, validate: bool = False, on_error: v1.OnError | None = None,
) -> v1.AsyncTypedRecords[Item, Root]: ...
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
