"""Building, changing, checking and walking typed values, on small and large documents."""

import io
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import reduce
from operator import getitem
from typing import Any

import msgspec
import orjson
import pydantic

from benchmarks import fields, inputs
from benchmarks.harness import row, time_over
from jsonvalue import (
    JsonArray,
    JsonObject,
    JsonString,
    Provider,
    deserialize_bytes,
    replace,
    serialize_bytes,
    serialize_lines,
)

# For each document, the keys that lead to the string that is changed.
_EDITS: dict[str, tuple[str | int, ...]] = {
    "one order": ("customer", "name"),
    "5,000 orders": ("orders", 2500, "customer", "name"),
    "webhooks/payloads/issues/opened.payload.json": ("issue", "title"),
    "twitter.json": ("statuses", 50, "text"),
    "citm_catalog.json": ("performances", 50, "venueCode"),
}


def _documents() -> Iterator[tuple[str, bytes]]:
    yield "one order", orjson.dumps(inputs.some_orders(1)[0])
    yield "5,000 orders", orjson.dumps({"orders": inputs.some_orders(5000)})
    for name in list(_EDITS)[2:]:
        if path := inputs.corpus(name):
            yield name, orjson.dumps(orjson.loads(path.read_bytes()))


def _peers(provider: Provider[Any]) -> tuple[msgspec.json.Decoder, pydantic.TypeAdapter]:
    """Return msgspec's decoder and pydantic's validator of the provider's types."""
    module = fields.imported(provider.to_python("msgspec"), "peer_structs")
    # Both peers take Any where the module has JsonValue.
    module.JsonValue = Any
    models: dict[type, Any] = {}

    def model(info: Any) -> Any:
        kinds = msgspec.inspect
        match info:
            case kinds.StructType() if info.cls not in models:
                models[info.cls] = Any
                members = {
                    f"f{number}": (
                        model(one.type),
                        pydantic.Field(... if one.required else None, alias=one.encode_name),
                    )
                    for number, one in enumerate(info.fields)
                }
                models[info.cls] = pydantic.create_model(info.cls.__name__, **members)
            case kinds.UnionType():
                return reduce(lambda a, b: a | b, map(model, info.types))
            case kinds.ListType() | kinds.CollectionType():
                return list[model(info.item_type)]
            case kinds.DictType():
                return dict[str, model(info.value_type)]
        scalars = {"Str": str, "Int": int, "Float": float, "Bool": bool, "DateTime": datetime}
        scalar = (scalars | {"None": type(None)}).get(type(info).__name__[:-4], Any)
        return models.get(getattr(info, "cls", None), scalar)

    root = module.Root
    return msgspec.json.Decoder(root), pydantic.TypeAdapter(model(msgspec.inspect.type_info(root)))


def _row(case: str, ours: Callable[[], object], theirs: Callable[[], object], target: float) -> str:
    return row(case, time_over(ours, theirs), at_most=target)


def _edit_rows(name: str, data: bytes) -> Iterator[str]:
    provider, keys = Provider.from_sample(data), _EDITS[name]

    def theirs() -> bytes:
        document = orjson.loads(data)
        reduce(getitem, keys[:-1], document)[keys[-1]] = "changed"
        return orjson.dumps(document)

    edits = {
        "set": lambda: serialize_bytes(deserialize_bytes(data).set(keys, "changed")),
        "replace": lambda: serialize_bytes(replace(provider.load(data), {keys: "changed"})),
    }
    for job, ours in edits.items():
        assert ours() == theirs()
        case = f"{name}: load, `{job}` one value, write; over orjson"
        yield row(case, time_over(ours, theirs), at_most=0.4 if len(data) > 100_000 else None)


def edits() -> Iterator[str]:
    for document in _documents():
        yield from _edit_rows(*document)


def _check_rows(name: str, data: bytes) -> Iterator[str]:
    provider, plain, again = Provider.from_sample(data), orjson.loads(data), bytes(bytearray(data))
    load, (decoder, models) = provider.load, _peers(provider)

    def checked() -> object:
        return load(data, validate=True)

    case = f"{name}: `load(validate=True)`; over"
    yield _row(f"{case} msgspec", checked, lambda: decoder.decode(data), 2.2)
    yield _row(f"{case} pydantic", checked, lambda: models.validate_json(data), 0.5)
    case = f"{name}: `load` of a dict; over pydantic"
    yield _row(case, lambda: load(plain), lambda: models.validate_python(plain), 1)
    yield _row(
        f"{name}: load two and compare; over msgspec",
        lambda: load(data) == load(again),
        lambda: decoder.decode(data) == decoder.decode(again),
        1,
    )


def checks() -> Iterator[str]:
    for document in _documents():
        yield from _check_rows(*document)


class _DatedOrder(fields.Order):
    created_at: datetime


def constructors() -> Iterator[str]:
    def item(kind: Any) -> Callable[[], object]:
        return lambda: kind(sku="a", qty=1, price=1.5)

    def order(kind: Any, customer: Any, items: list[Any]) -> Callable[[], object]:
        rest = {"status": "paid", "total": 3.0, "gift": False, "tags": ["web"], "note": None}
        return lambda: kind(id=1, created_at=now, customer=customer, items=items, **rest)

    samples, now = inputs.some_orders(100), datetime.now(UTC)
    provider = Provider.from_sample(samples, sample_is_list=True, root_name="Order")
    types, customer = provider.types, samples[0]["customer"]
    yield _row("a constructor of scalars; over pydantic", item(types.Item), item(fields.Item), 0.5)
    ours = order(types.Order, types.Customer(**customer), [item(types.Item)()] * 3)
    theirs = order(_DatedOrder, fields.Customer(**customer), [item(fields.Item)()] * 3)
    yield _row("a constructor with a time, objects and lists; over pydantic", ours, theirs, 0.5)


def _stream_rows(name: str, records: list[Any], keys: tuple[str, str, str]) -> Iterator[str]:
    data = b"".join(orjson.dumps(record) + b"\n" for record in records)
    provider, change = Provider.from_sample(records, sample_is_list=True), {keys[0]: "changed"}

    def ours() -> bytes:
        serialize_lines(out := io.BytesIO(), (replace(r, **change) for r in provider.stream(data)))
        return out.getvalue()

    def theirs() -> bytes:
        out = io.BytesIO()
        for line in io.BytesIO(data):
            record = orjson.loads(line)
            record[keys[0]] = "changed"
            out.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
        return out.getvalue()

    assert ours() == theirs()
    yield _row(f"{name}: stream, `replace` a field, write; over an orjson loop", ours, theirs, 1.5)
    decoder = msgspec.json.Decoder(msgspec.defstruct("Three", keys))
    read = eval(f"lambda records: [(r.{keys[0]}, r.{keys[1]}, r.{keys[2]}) for r in records]")
    assert read(provider.stream(data)) == read(decoder.decode_lines(data))
    yield _row(
        f"{name}: three fields of JSON Lines; over msgspec's `decode_lines`",
        lambda: read(provider.stream(data)),
        lambda: read(decoder.decode_lines(data)),
        1,
    )


def streams() -> Iterator[str]:
    orders = inputs.some_orders(5000)
    yield from _stream_rows("orders", orders, ("status", "id", "total"))
    items = [item for order in orders for item in order["items"]]
    yield from _stream_rows("records of 45 bytes", items, ("sku", "qty", "price"))
    if path := inputs.corpus("twitter.json"):
        statuses = orjson.loads(path.read_bytes())["statuses"] * 5
        yield from _stream_rows("statuses", statuses, ("text", "id", "retweet_count"))


def small_records() -> Iterator[str]:
    items = [item for order in inputs.some_orders(5000) for item in order["items"]]
    data, provider = orjson.dumps(items), Provider.from_sample(items)
    decoder = msgspec.json.Decoder(list[fields.ItemStruct])

    def read(records: Any) -> list[object]:
        return [(item.sku, item.qty, item.price) for item in records]

    assert read(provider.load(data)) == read(decoder.decode(data))
    case = "records of 45 bytes: every field; over msgspec"
    yield _row(case, lambda: read(provider.load(data)), lambda: read(decoder.decode(data)), 0.7)


def _characters_in_nodes(node: object) -> int:
    match node:
        case JsonObject():
            return sum(_characters_in_nodes(member) for member in node.values())
        case JsonArray():
            return sum(_characters_in_nodes(element) for element in node)
        case JsonString(text):
            return len(text)
    return 0


def _characters_in_plain(value: object) -> int:
    match value:
        case dict():
            return sum(_characters_in_plain(member) for member in value.values())
        case list():
            return sum(_characters_in_plain(element) for element in value)
        case str(text):
            return len(text)
    return 0


def walks() -> Iterator[str]:
    for name, data in _documents():
        ours = lambda data=data: _characters_in_nodes(deserialize_bytes(data))  # noqa: E731
        theirs = lambda data=data: _characters_in_plain(orjson.loads(data))  # noqa: E731
        assert ours() == theirs()
        yield _row(f"{name}: a walk with `match`; over the same on orjson's", ours, theirs, 2)


CASES = [edits, checks, constructors, streams, small_records, walks]
