"""Load through a provider, read one nested property, and write compact JSON."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
import orjson
import pydantic
import simdjson
from box import Box

from benchmarks.harness import Headline, compare, row, time_over
from benchmarks.inputs import NO_CORPUS, corpus
from jsonvalue import (
    Provider,
    ReaderOptions,
    WriterOptions,
    deserialize,
    deserialize_bytes,
    serialize,
    serialize_bytes,
)

Read = Callable[[Any], object]
Contenders = dict[str, Callable[[], tuple[object, bytes]]]

STRIPE = "stripe-openapi.json"
# For each public file, one property as read from a view and from dicts.
PROPERTIES: dict[str, tuple[Read, Read]] = {
    STRIPE: (
        lambda v: v.paths["/v1/application_fees"].get.operation_id,
        lambda v: v["paths"]["/v1/application_fees"]["get"]["operationId"],
    ),
    "twitter.json": (lambda v: v.statuses[50].id, lambda v: v["statuses"][50]["id"]),
    "citm_catalog.json": (lambda v: v.performances[50].id, lambda v: v["performances"][50]["id"]),
    "canada.json": (lambda v: v.type, lambda v: v["type"]),
}
PAGE_PROPERTY: tuple[Read, Read] = (
    lambda v: v.users[500].address.city,
    lambda v: v["users"][500]["address"]["city"],
)


def record(number: int) -> dict[str, Any]:
    return {
        "id": number,
        "name": f"Customer {number}",
        "active": number % 3 > 0,
        "score": 40.5 + number % 50,
        "tags": ["web", "promo"],
        "address": {"city": "Leeds", "zip": "LS1 4AP"},
    }


class AddressStruct(msgspec.Struct):
    city: str
    zip: str


class UserStruct(msgspec.Struct):
    id: int
    name: str
    active: bool
    score: float
    tags: list[str]
    address: AddressStruct


class PageStruct(msgspec.Struct):
    users: list[UserStruct]


class AddressModel(pydantic.BaseModel):
    city: str
    zip: str


class UserModel(pydantic.BaseModel):
    id: int
    name: str
    active: bool
    score: float
    tags: list[str]
    address: AddressModel


class PageModel(pydantic.BaseModel):
    users: list[UserModel]


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _check(contenders: Contenders) -> None:
    found, text = contenders["orjson"]()
    for name, run in contenders.items():
        other_found, other_text = run()
        assert (other_found, orjson.loads(other_text)) == (found, orjson.loads(text)), name


def against_orjson(
    case: str, contenders: Contenders, at_most: float, headline: str | None = None
) -> Iterator[str | Headline]:
    _check(contenders)
    ours = time_over(contenders.pop("jsonvalue"), contenders["orjson"], 16)
    yield row(f"{case}: time over orjson's", ours, at_most=at_most)
    if headline:
        yield Headline(headline, "orjson", 1 / ours.value)
    if len(contenders) > 1:
        peers = compare(contenders, rounds=4)
        for name in contenders:
            if name != "orjson":
                yield row(f"{case}: {name} over orjson", peers.ratio(name, "orjson"))


def ours_and_orjson(data: bytes, by_attribute: Read, by_key: Read) -> Contenders:
    provider = Provider.from_sample(data)
    return {
        "jsonvalue": lambda: (by_attribute(v := provider.load(data)), serialize_bytes(v)),
        "orjson": lambda: (by_key(v := orjson.loads(data)), orjson.dumps(v)),
    }


def _other_peers(data: bytes, read: Read, by_key: Read, struct: Any, model: Any) -> Contenders:
    """`read` takes the property from what msgspec and pydantic build."""
    decoder, encoder = msgspec.json.Decoder(struct), msgspec.json.Encoder()
    adapter = pydantic.TypeAdapter(model)
    return {
        "json": lambda: (by_key(v := json.loads(data)), compact(v).encode()),
        "msgspec": lambda: (read(v := decoder.decode(data)), encoder.encode(v)),
        "pydantic": lambda: (read(v := adapter.validate_json(data)), adapter.dump_json(v)),
        "python-box": lambda: (read(v := Box.from_json(data.decode())), v.to_json().encode()),
    }


def one_record() -> Iterator[str | Headline]:
    data = orjson.dumps(record(500))
    reads = (lambda v: v.address.city, lambda v: v["address"]["city"])
    contenders = ours_and_orjson(data, *reads) | _other_peers(data, *reads, UserStruct, UserModel)
    case = f"one record of {len(data)} bytes"
    yield from against_orjson(case, contenders, 0.9, "Typed round trip of one small record")


def page_text() -> str:
    return compact({"users": [record(number) for number in range(1000)]})


def thousand_records() -> Iterator[str | Headline]:
    data = page_text().encode()
    contenders = ours_and_orjson(data, *PAGE_PROPERTY)
    contenders |= _other_peers(data, *PAGE_PROPERTY, PageStruct, PageModel)
    yield from against_orjson("1,000 records", contenders, 0.4, "Typed round trip of 1,000 records")


def public_file(name: str, at_most: float, all_peers: bool = False) -> Iterator[str | Headline]:
    path = corpus(name)
    if path is None:
        yield row(name, NO_CORPUS)
        return
    data = path.read_bytes()
    by_attribute, by_key = PROPERTIES[name]
    contenders = ours_and_orjson(data, by_attribute, by_key)
    if all_peers:
        # Nobody writes classes for such a file by hand, so msgspec and pydantic read it untyped.
        contenders |= _other_peers(data, by_key, by_key, Any, dict[str, Any])
    yield from against_orjson(name, contenders, at_most)


def stripe() -> Iterator[str | Headline]:
    return public_file(STRIPE, 0.4, all_peers=True)


def public_files() -> Iterator[str | Headline]:
    yield from public_file("twitter.json", 0.4)
    yield from public_file("citm_catalog.json", 0.4)
    # Its long floats are not in their shortest form, so they cannot be copied.
    yield from public_file("canada.json", 1.0)


def against_pysimdjson() -> Iterator[str | Headline]:
    path = corpus(STRIPE)
    if path is None:
        yield row(f"{STRIPE}: time over pysimdjson's", NO_CORPUS)
        return
    data = path.read_bytes()
    provider, (nested, _) = Provider.from_sample(data), PROPERTIES[STRIPE]
    # As pysimdjson advises: one parser for all calls, and a pointer for a nested value.
    parser, pointer = simdjson.Parser(), "/paths/~1v1~1application_fees/get/operationId"

    def measure(ours, theirs):
        assert ours() == theirs()
        return time_over(ours, theirs, 16)

    case = f"{STRIPE}, time over pysimdjson's: load and"
    ratio = measure(lambda: provider.load(data).openapi, lambda: parser.parse(data)["openapi"])
    yield row(f"{case} read one top-level property", ratio, at_most=1.6)
    ratio = measure(
        lambda: nested(provider.load(data)), lambda: parser.parse(data).at_pointer(pointer)
    )
    yield row(f"{case} read one nested property", ratio, at_most=1.6)
    yield Headline("Load 4 MB and read one property", "pysimdjson", 1 / ratio.value)
    ratio = measure(
        lambda: deserialize_bytes(data).to_python(), lambda: parser.parse(data, recursive=True)
    )
    yield row(f"{case} build every value with `to_python()`", ratio)


def options_made_anew() -> Iterator[str]:
    text = page_text()
    provider = Provider.from_sample(text)
    shared = WriterOptions(non_finite="null")

    def round_trip(options: WriterOptions) -> tuple[str, str]:
        page = provider.load(text)
        return page.users[500].address.city, serialize(page, options)

    contenders = {
        "anew": lambda: round_trip(WriterOptions(non_finite="null")),
        "shared": lambda: round_trip(shared),
    }
    assert contenders["anew"]() == contenders["shared"]() == ("Leeds", text)
    ratio = compare(contenders, rounds=64).ratio("anew", "shared")
    yield row("1,000 records: options made anew over shared options", ratio, at_most=1.05)

    def untyped(reader: ReaderOptions, writer: WriterOptions) -> tuple[str, str]:
        page = deserialize(text, reader)
        return page["users"][500]["address"]["city"].as_str(), serialize(page, writer)

    reader = ReaderOptions(allow_nan=False)
    contenders = {
        "anew": lambda: untyped(ReaderOptions(allow_nan=False), WriterOptions(non_finite="null")),
        "shared": lambda: untyped(reader, shared),
    }
    assert contenders["anew"]() == contenders["shared"]() == ("Leeds", text)
    ratio = compare(contenders, rounds=64).ratio("anew", "shared")
    yield row("the same through `deserialize`, with reader options too", ratio, at_most=1.05)


CASES = [one_record, thousand_records, stripe, public_files, against_pysimdjson, options_made_anew]
