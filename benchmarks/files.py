"""Many small files, and gzip in both directions."""

import gzip
import tempfile
import tracemalloc
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import orjson

from benchmarks import inputs
from benchmarks.harness import compare, row, time_over
from jsonvalue import ReaderOptions, serialize_lines
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.io.compression import Decompressor
from jsonvalue.io.sources import read_small
from jsonvalue.pipeline.finding import find_files

_FILES = 5000
_CHUNK_SIZE = ReaderOptions().buffer_size


def small_files() -> Iterator[str]:
    settings = ReadSettings()
    with tempfile.TemporaryDirectory() as folder:
        for number, order in enumerate(inputs.some_orders(_FILES)):
            path = Path(folder, f"day={number // 100}", f"order-{number}.json")
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(orjson.dumps(order))
        tracemalloc.start()
        files = find_files([folder], settings).files
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()

        def read() -> None:
            for file in files:
                assert read_small(file.source, settings.options, _CHUNK_SIZE)

        timings = compare({"find": lambda: find_files([folder], settings), "read": read})
    find, read_ = (timings.median(name) / _FILES * 1e6 for name in ("find", "read"))
    case = f"each of {_FILES:,} one-record files"
    yield row(f"{case}: finding", find, unit=" µs")
    yield row(f"{case}: finding, opening and reading", find + read_, at_most=40, unit=" µs")
    yield row(f"{case}: memory held", held / _FILES, unit=" bytes")


def _record_sets() -> Iterator[tuple[str, list[Any]]]:
    yield "orders", inputs.some_orders(30_000)
    if folder := inputs.corpus("webhooks/payloads"):
        payloads = [orjson.loads(path.read_bytes()) for path in sorted(folder.rglob("*.json"))]
        yield "webhooks", list(islice(cycle(payloads), 2400))
    if path := inputs.corpus("fhir/bulk/MedicationRequest.ndjson.gz"):
        lines = gzip.decompress(path.read_bytes()).splitlines()
        yield "FHIR", list(map(orjson.loads, islice(cycle(lines), 24_000)))
    if path := inputs.corpus("twitter.json"):
        yield "statuses", orjson.loads(path.read_bytes())["statuses"]


def gzip_files() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        for name, records in _record_sets():
            yield from _gzip_rows(name, records, Path(folder))


def _gzip_rows(name: str, records: list[Any], folder: Path) -> Iterator[str]:
    ours, theirs = folder / "ours.jsonl.gz", folder / "theirs.jsonl.gz"

    def write() -> None:
        ours.unlink(missing_ok=True)
        serialize_lines(ours, records)

    def write_by_hand() -> None:
        theirs.unlink(missing_ok=True)
        with gzip.open(theirs, "wb", 6) as out:
            for record in records:
                out.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))

    case = f"{name} to .gz, over orjson with gzip.open at level 6"
    yield row(f"{case}: time", time_over(write, write_by_hand, 4), at_most=0.5)
    assert gzip.decompress(ours.read_bytes()) == gzip.decompress(theirs.read_bytes())
    yield row(f"{case}: size", ours.stat().st_size / theirs.stat().st_size, at_most=1.1)

    def inflate() -> int:
        with theirs.open("rb") as file:
            chunks = iter(lambda: file.read(_CHUNK_SIZE), b"")
            return sum(map(len, Decompressor(_CHUNK_SIZE).decompress_all(chunks)))

    def inflate_with_zlib() -> int:
        with gzip.open(theirs) as file:
            return sum(map(len, iter(lambda: file.read(_CHUNK_SIZE), b"")))

    assert inflate() == inflate_with_zlib()
    yield row(f"inflating {name}, over zlib", time_over(inflate, inflate_with_zlib), at_most=0.5)


CASES = [small_files, gzip_files]
