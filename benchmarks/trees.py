"""Jobs that need a whole Python tree, where lazy values save nothing.

The rows have no targets: they are compared with the same rows on the previous release.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import getitem

import orjson

from benchmarks import inputs
from benchmarks.harness import row, time_over
from jsonvalue import Provider, deserialize_bytes, replace, serialize_bytes

Keys = tuple[str | int, ...]
Pair = tuple[Callable[[], object], Callable[[], object]]

_ORDERS = "5,000 orders"
# For each document, the keys that lead to the string that is replaced.
_EDITS: dict[str, Keys] = {
    _ORDERS: ("orders", 2500, "customer", "name"),
    "stripe-openapi.json": ("info", "title"),
    "twitter.json": ("statuses", 50, "text"),
    "citm_catalog.json": ("performances", 50, "venueCode"),
    "canada.json": ("features", 0, "properties", "name"),
}


def _document(name: str) -> bytes | None:
    if name == _ORDERS:
        return orjson.dumps({"orders": inputs.some_orders(5000)})
    path = inputs.corpus(name)
    return path and path.read_bytes()


def _over_orjson(job: str, contenders: Callable[[bytes, Keys], Pair]) -> Iterator[str]:
    for name, keys in _EDITS.items():
        case, data = f"{name}: {job}, time over orjson's", _document(name)
        if data is None:
            yield row(case, inputs.NO_CORPUS)
            continue
        ours, theirs = contenders(data, keys)
        assert ours() == theirs(), name
        yield row(case, time_over(ours, theirs, 16))


def to_python() -> Iterator[str]:
    def contenders(data: bytes, keys: Keys) -> Pair:
        return lambda: deserialize_bytes(data).to_python(), lambda: orjson.loads(data)

    return _over_orjson("load and `to_python()`", contenders)


def replace_and_write() -> Iterator[str]:
    def contenders(data: bytes, keys: Keys) -> Pair:
        provider = Provider.from_sample(data)
        path = "$" + "".join(f"[{key!r}]" for key in keys)
        *parents, last = keys

        def theirs() -> bytes:
            document = orjson.loads(data)
            reduce(getitem, parents, document)[last] = "changed"
            return orjson.dumps(document)

        return lambda: serialize_bytes(replace(provider.load(data), {path: "changed"})), theirs

    return _over_orjson("load, one `replace` and a write", contenders)


CASES = [to_python, replace_and_write]
