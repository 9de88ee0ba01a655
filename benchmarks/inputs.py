"""The benchmarks' inputs: seeded, invented records, and public files found in place."""

import os
import random
from collections.abc import Callable, Iterable, Iterator
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

import orjson

DATA = Path(__file__).parent / "data"
NO_CORPUS = "skipped: set JSONVALUE_TEST_DATA to a folder that holds corpus/"

_LINES = (b"", b"\n", b"\n")
_NAMES = ["Ada Marsh", "Björn Lind", "Chidi Eze", "Dana Roy", "Émile Roux", "Farah Aziz", "Gus Lee"]
_CITIES = [("Leeds", "GB"), ("Malmö", "SE"), ("Lagos", "NG"), ("Austin", "US"), ("Lyon", "FR")]
_NOTES = [None, None, None, "Leave at the door", 'Gift: write "from all of us", please']


def corpus(name: str) -> Path | None:
    folder = os.environ.get("JSONVALUE_TEST_DATA")
    path = Path(folder, "corpus", name) if folder else None
    return path if path and path.exists() else None


def orders(seed: int = 1) -> Iterator[dict[str, Any]]:
    """Endless order-like records of about 430 bytes."""
    rng = random.Random(seed)
    for number in count(1):
        items = [
            {
                "sku": f"SKU-{rng.randrange(100_000):05}",
                "qty": rng.randint(1, 9),
                "price": rng.randrange(100, 20_000) / 100,
            }
            for _ in range(rng.randint(1, 5))
        ]
        customer = rng.randrange(50_000)
        city, country = rng.choice(_CITIES)
        day = f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        yield {
            "id": number,
            "status": rng.choice(["paid", "paid", "pending", "refunded"]),
            "created_at": f"{day}T{rng.randrange(24):02}:{rng.randrange(60):02}:00Z",
            "customer": {
                "id": customer,
                "name": rng.choice(_NAMES),
                "email": f"customer{customer}@example.com",
                "address": {"city": city, "country": country},
            },
            "items": items,
            "total": round(sum(item["qty"] * item["price"] for item in items), 2),
            "gift": rng.random() < 0.1,
            "tags": rng.sample(["web", "app", "promo", "repeat"], rng.randint(0, 2)),
            "note": rng.choice(_NOTES),
        }


def some_orders(number: int) -> list[dict[str, Any]]:
    """Orders as a parser gives them: no two share a string value."""
    return orjson.loads(orjson.dumps(list(islice(orders(), number))))


def records_file(
    name: str,
    records: Iterable[Any],
    megabytes: int = 60,
    frame: tuple[bytes, bytes, bytes] = (b"[", b",", b"]"),
    dump: Callable[[Any], bytes] = orjson.dumps,
) -> Path:
    """Write records inside `frame` (start, separator, end) up to a size, unless already written."""
    path = DATA / f"{megabytes}mb-{name}"
    if not path.exists():
        DATA.mkdir(exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.part")
        lead, separator, end = frame
        with partial.open("wb") as out:
            size = 0
            for record in records:
                size += out.write(lead + dump(record))
                lead = separator
                if size >= megabytes * 1_000_000:
                    break
            out.write(end)
        partial.rename(path)
    return path


def orders_array(megabytes: int = 60) -> Path:
    return records_file("orders.json", orders(), megabytes)


def orders_lines(megabytes: int = 60) -> Path:
    return records_file("orders.jsonl", orders(), megabytes, _LINES)


def webhooks_lines(megabytes: int = 60) -> Path | None:
    """GitHub's example payloads, repeated: wide, sparse and of many shapes."""
    if not (folder := corpus("webhooks/payloads")):
        return None
    payloads = [orjson.loads(path.read_bytes()) for path in sorted(folder.rglob("*.json"))]
    return records_file("webhooks.jsonl", cycle(payloads), megabytes, _LINES)


def statuses_lines(megabytes: int = 60) -> Path | None:
    """The statuses of twitter.json, repeated: deep, and mostly not ASCII."""
    if not (path := corpus("twitter.json")):
        return None
    statuses = orjson.loads(path.read_bytes())["statuses"]
    return records_file("statuses.jsonl", cycle(statuses), megabytes, _LINES)


# Each takes a size in megabytes, and gives None if it needs the corpus and that is not there.
JSON_LINES: dict[str, Callable[[int], Path | None]] = {
    "orders": orders_lines,
    "webhooks": webhooks_lines,
    "statuses": statuses_lines,
}
