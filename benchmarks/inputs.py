"""The inputs: public files, read in place. Nothing is read or made before a row asks for it."""

import gzip
import os
import random
from functools import cached_property as lazy
from itertools import count, cycle, islice
from pathlib import Path

import orjson

import jsonvalue
from benchmarks.classes import Classes

DATA = Path(__file__).parent / "data"


def corpus(name):
    return Path(os.environ["JSONVALUE_TEST_DATA"], "corpus", name)


def parsed(name):
    return orjson.loads(corpus(name).read_bytes())


def json_files(folder):
    return sorted(corpus(folder).rglob("*.json"))


def payloads(folder):
    return [orjson.loads(path.read_bytes()) for path in json_files(folder)]


def bulk(resource):
    text = gzip.decompress(corpus(f"fhir/bulk/{resource}.ndjson.gz").read_bytes())
    return list(map(orjson.loads, text.splitlines()))


def statuses():
    return parsed("twitter.json")["statuses"]


def prices():
    return [price for one in parsed("citm_catalog.json")["performances"] for price in one["prices"]]


def orders():
    """Invented. Unlike a real file that is repeated, they have many different values."""
    rng = random.Random(1)
    for number in count(1):
        customer = rng.randrange(50_000)
        items = [
            {"sku": f"SKU-{rng.randrange(10**5):05}", "price": rng.randrange(20_000) / 100}
            for _ in range(rng.randint(1, 5))
        ]
        yield {
            "id": number,
            "status": rng.choice(["paid", "paid", "pending", "refunded"]),
            "created_at": f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T09:30:00Z",
            "customer": {"id": customer, "email": f"customer{customer}@example.com"},
            "items": items,
            "total": round(sum(item["price"] for item in items), 2),
            "tags": rng.sample(["web", "app", "promo", "repeat"], rng.randint(0, 2)),
            "note": rng.choice([None, None, "Leave at the door", 'Write "for Émile", please']),
        }


def as_lines(records):
    return b"".join(orjson.dumps(record) + b"\n" for record in records)


class Input:
    """`make()` gives the content. `keys` lead to the members that rows read or change."""

    def __init__(self, name, make, *keys, small=False, real=True):
        self.name, self.make, self.keys, self.small, self.real = name, make, keys, small, real


class Document(Input, Classes):
    data = lazy(lambda d: made if type(made := d.make()) is bytes else orjson.dumps(made))
    copy = lazy(lambda d: bytes(bytearray(d.data)))
    text = lazy(lambda d: d.data.decode())
    commented = lazy(lambda d: b"// A comment.\n" + d.data)
    compressed = lazy(lambda d: gzip.compress(d.data, 6))
    plain = lazy(lambda d: orjson.loads(d.data))
    node = lazy(lambda d: jsonvalue.deserialize_bytes(d.data))
    edited = lazy(lambda d: jsonvalue.serialize_bytes(d.node.set(d.keys, "changed")))
    path = lazy(lambda d: "$" + "".join(f"[{key!r}]" for key in d.keys))
    pointer = lazy(lambda d: "".join(f"/{key}" for key in d.keys))


class Records(Document):
    """A list of records. `keys` are three members, of which every record has the first."""

    lines = lazy(lambda r: as_lines(r.plain))
    by_id = lazy(lambda r: orjson.dumps({f"id{n}": one for n, one in enumerate(r.plain)}))
    gzipped = lazy(lambda r: gzip.compress(r.lines, 6))
    chunks = lazy(lambda r: [r.lines[at : at + 65536] for at in range(0, len(r.lines), 65536)])


class File(Input):
    """Records on disk, repeated up to a size. `keys` are three columns; the first holds text."""

    def __init__(self, *arguments, megabytes=30, **keywords):
        super().__init__(*arguments, **keywords)
        self.megabytes = megabytes

    def _saved(self, suffix, write):
        path = DATA / f"{self.name.replace(' ', '-')}-{self.megabytes}{suffix}"
        if not path.exists():
            write(draft := path.with_name(f"draft-{path.name}"))
            draft.rename(path)
        return path

    def _write_lines(self, path):
        with path.open("wb") as out:
            for record in cycle(self.make()) if self.megabytes else self.make():
                out.write(orjson.dumps(record) + b"\n")
                if 0 < self.megabytes * 1e6 <= out.tell():
                    break

    def _write_folder(self, folder):
        for number, record in enumerate(self.records):
            (part := folder / f"{number // 100:02}").mkdir(parents=True, exist_ok=True)
            (part / f"{number:04}.json").write_bytes(orjson.dumps(record))

    def _write_array(self, path):
        path.write_bytes(b"[" + b",".join(self.jsonl.read_bytes().splitlines()) + b"]")

    jsonl = lazy(lambda f: f._saved(".jsonl", f._write_lines))
    json = lazy(lambda f: f._saved(".json", f._write_array))
    csv = lazy(lambda f: f._saved(".csv", lambda path: jsonvalue.convert(f.jsonl, path)))
    parquet = lazy(lambda f: f._saved(".parquet", lambda path: jsonvalue.convert(f.jsonl, path)))
    records = lazy(lambda f: list(islice(cycle(f.make()), 50 if f.small else 5000)))
    folder = lazy(lambda f: f._saved("-files", f._write_folder))
    joined = lazy(lambda f: f._saved("-files.jsonl", lambda p: p.write_bytes(as_lines(f.records))))
    value = lazy(lambda f: next(iter(f.make()))[f.keys[0]])
    tenfold = lazy(lambda f: File(f.name, f.make, *f.keys, megabytes=10 * f.megabytes))


def _stored(name, *keys, small=False):
    return Document(Path(name).name, lambda: corpus(name).read_bytes(), *keys, small=small)


PAYLOADS = [
    Document("one FHIR record", lambda: bulk("Immunization")[0], "location", "display", small=True),
    _stored("webhooks/payloads/issues/opened.payload.json", "issue", "title", small=True),
    _stored("twitter.json", "statuses", 50, "text"),
    _stored("citm_catalog.json", "performances", 50, "venueCode"),
]
DOCUMENTS = [
    *PAYLOADS,
    _stored("stripe-openapi.json", "info", "title"),
    _stored("canada.json", "features", 0, "type"),
]

_FHIR = "status", "id", "resourceType"
RECORDS = [
    Records("ten FHIR records", lambda: bulk("Immunization")[:10], *_FHIR, small=True),
    Records("FHIR requests", lambda: bulk("MedicationRequest"), *_FHIR),
    Records("statuses", statuses, "text", "id", "lang"),
    Records(
        "performances",
        lambda: parsed("citm_catalog.json")["performances"],
        "venueCode",
        "id",
        "eventId",
    ),
]
TINY_RECORDS = [Records("ten prices", lambda: prices()[:10], small=True), Records("prices", prices)]

PATIENTS = File(
    "patients", lambda: bulk("Patient"), "gender", "id", "birthDate", megabytes=0, small=True
)
REQUESTS = File("FHIR requests", lambda: bulk("MedicationRequest"), *_FHIR)
WEBHOOKS = File(
    "webhooks", lambda: payloads("webhooks/payloads"), "action", "sender.login", "repository.id"
)
EXAMPLES = File("FHIR examples", lambda: payloads("fhir/examples"), "resourceType", "id", "status")
ORDERS = File("orders", orders, "status", "id", "total", real=False)
FILES = [PATIENTS, REQUESTS, WEBHOOKS]
