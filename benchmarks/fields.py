"""Load 5,000 records and read every field, against classes written for them."""

import importlib.util
import random
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import UUID

import msgspec
import orjson
import pydantic

from benchmarks import inputs
from benchmarks.harness import Headline, Ratio, Timings, compare, row
from jsonvalue import Provider, ReaderOptions

Fields = Iterator[tuple[object, ...]]

_RECORDS = 5000


class Address(pydantic.BaseModel):
    city: str
    country: str


class Customer(pydantic.BaseModel):
    id: int
    name: str
    email: str
    address: Address


class Item(pydantic.BaseModel):
    sku: str
    qty: int
    price: float


class Order(pydantic.BaseModel):
    id: int
    status: str
    created_at: str
    customer: Customer
    items: list[Item]
    total: float
    gift: bool
    tags: list[str]
    note: str | None


class AddressStruct(msgspec.Struct):
    city: str
    country: str


class CustomerStruct(msgspec.Struct):
    id: int
    name: str
    email: str
    address: AddressStruct


class ItemStruct(msgspec.Struct):
    sku: str
    qty: int
    price: float


class OrderStruct(msgspec.Struct):
    id: int
    status: str
    created_at: str
    customer: CustomerStruct
    items: list[ItemStruct]
    total: float
    gift: bool
    tags: list[str]
    note: str | None


class DatedOrder(OrderStruct):
    id: UUID
    created_at: datetime


class DecimalItem(ItemStruct):
    price: Decimal


class DecimalOrder(OrderStruct):
    items: list[DecimalItem]
    total: Decimal


# msgspec keeps no attribute for the tag, so each class has one for the shared reader.
class Payment(msgspec.Struct, tag="payment"):
    type = "payment"
    id: int
    total: float
    gift: bool


class Shipment(msgspec.Struct, tag="shipment"):
    type = "shipment"
    id: int
    city: str
    country: str


class Signup(msgspec.Struct, tag="signup"):
    type = "signup"
    id: int
    name: str
    email: str


class Basket(msgspec.Struct):
    id: int
    lines: dict[str, ItemStruct]


def read_attributes(orders: Iterable[Any]) -> Fields:
    for o in orders:
        c = o.customer
        a = c.address
        yield o.id, o.status, o.created_at, o.total, o.gift, o.note
        yield c.id, c.name, c.email, a.city, a.country
        for item in o.items:
            yield item.sku, item.qty, item.price
        for tag in o.tags:
            yield (tag,)


def read_keys(orders: Iterable[Any]) -> Fields:
    for o in orders:
        c = o["customer"]
        a = c["address"]
        yield o["id"], o["status"], o["created_at"], o["total"], o["gift"], o["note"]
        yield c["id"], c["name"], c["email"], a["city"], a["country"]
        for item in o["items"]:
            yield item["sku"], item["qty"], item["price"]
        for tag in o["tags"]:
            yield (tag,)


def imported(text: str, name: str) -> ModuleType:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.py")
        path.write_text(text, encoding="utf-8")
        spec = importlib.util.spec_from_file_location(name, path)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return module


def _compare(readers: dict[str, Callable[[], Fields]]) -> Timings:
    # By repr, so that the types must agree too.
    assert len({repr(list(read())) for read in readers.values()}) == 1
    return compare({name: lambda r=read: deque(r(), 0) for name, read in readers.items()}, 16)


def _over_msgspec(
    records: list[Any], struct: Any, read: Callable[..., Fields], **settings
) -> Ratio:
    data = orjson.dumps(records)
    provider, decoder = Provider.from_sample(data, **settings), msgspec.json.Decoder(list[struct])
    readers = {
        "views": lambda: read(provider.load(data)),
        "msgspec": lambda: read(decoder.decode(data)),
    }
    return _compare(readers).ratio("views", "msgspec")


def every_field() -> Iterator[str | Headline]:
    data = orjson.dumps(inputs.some_orders(_RECORDS))
    provider = Provider.from_sample(data, infer_formats=False)
    generated = imported(provider.to_python("msgspec"), "order_structs")
    decoder, models = msgspec.json.Decoder(list[OrderStruct]), pydantic.TypeAdapter(list[Order])
    times = _compare(
        {
            "views": lambda: read_attributes(provider.load(data)),
            "msgspec": lambda: read_attributes(decoder.decode(data)),
            "generated": lambda: read_attributes(generated.load(data)),
            "orjson": lambda: read_keys(orjson.loads(data)),
            "pydantic": lambda: read_attributes(models.validate_json(data)),
        }
    )
    case = "5,000 orders, every field"
    ratio = times.ratio("views", "msgspec")
    yield row(f"{case}: views' time over msgspec Structs'", ratio, at_most=0.9)
    yield Headline("Load and read every typed field", "msgspec", 1 / ratio.value)
    yield row(f"{case}: views' time over orjson's", times.ratio("views", "orjson"), at_most=2)
    speed = times.ratio("pydantic", "views")
    yield row(f"{case}: views' speed over pydantic's", speed, at_least=1.4)
    ahead = times.ratio("orjson", "generated")
    yield row(f"{case}: the msgspec target's speed over orjson's", ahead, at_least=1)


def dates_and_uuids() -> Iterator[str]:
    rng = random.Random(1)
    orders = [
        order | {"id": UUID(int=rng.getrandbits(128), version=4)}
        for order in inputs.some_orders(_RECORDS)
    ]
    ratio = _over_msgspec(orders, DatedOrder, read_attributes)
    case = "5,000 orders, each with a `datetime` and a `UUID`: time over msgspec Structs'"
    yield row(case, ratio, at_most=1.1)


def decimals() -> Iterator[str]:
    settings = {"infer_formats": False, "reader": ReaderOptions(numbers="decimal")}
    ratio = _over_msgspec(inputs.some_orders(_RECORDS), DecimalOrder, read_attributes, **settings)
    yield row('5,000 orders with `numbers="decimal"`: time over msgspec Structs\'', ratio)


def tagged_unions() -> Iterator[str]:
    def event(order: dict[str, Any]) -> Payment | Shipment | Signup:
        number, customer = order["id"], order["customer"]
        if order["status"] == "paid":
            return Payment(number, order["total"], order["gift"])
        if order["status"] == "pending":
            return Shipment(number, **customer["address"])
        return Signup(number, customer["name"], customer["email"])

    def read(events: Iterable[Any]) -> Fields:
        for e in events:
            tag = e.type
            if tag == "payment":
                yield e.id, e.total, e.gift
            elif tag == "shipment":
                yield e.id, e.city, e.country
            else:
                yield e.id, e.name, e.email

    events = msgspec.to_builtins([event(order) for order in inputs.some_orders(_RECORDS)])
    ratio = _over_msgspec(events, Payment | Shipment | Signup, read, hints={"$[*]": "tag:type"})
    yield row("5,000 events in a tagged union of three: time over msgspec Structs'", ratio)


def mappings() -> Iterator[str]:
    def read(baskets: Iterable[Any]) -> Fields:
        for basket in baskets:
            yield (basket.id,)
            for key, item in basket.lines.items():
                yield key, item.sku, item.qty, item.price

    baskets = [
        {"id": order["id"], "lines": {item["sku"]: item for item in order["items"]}}
        for order in inputs.some_orders(_RECORDS)
    ]
    ratio = _over_msgspec(baskets, Basket, read, hints={"$[*].lines": "map"})
    yield row("5,000 baskets, each with a mapping of items: time over msgspec Structs'", ratio)


CASES = [every_field, dates_and_uuids, decimals, tagged_unions, mappings]
