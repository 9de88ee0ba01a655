"""Loading and writing the three usual public files, whole, against other libraries."""

import json
from collections.abc import Iterator
from functools import partial

import msgspec
import orjson
import ssrjson

from benchmarks.harness import Headline, Prepared, compare, row
from benchmarks.inputs import NO_CORPUS, corpus
from benchmarks.roundtrip import compact
from jsonvalue import deserialize_bytes, serialize_bytes

_FILES = ("twitter.json", "citm_catalog.json", "canada.json")
# Each library's way from bytes to a value, and back.
_LIBRARIES = {
    "jsonvalue": (deserialize_bytes, serialize_bytes),
    "orjson": (orjson.loads, orjson.dumps),
    "msgspec": (msgspec.json.Decoder().decode, msgspec.json.Encoder().encode),
    "ssrjson": (ssrjson.loads, ssrjson.dumps_to_bytes),
    "json": (json.loads, lambda value: compact(value).encode()),
}


def _against_peers(job, contender, headline=None) -> Iterator[str | Headline]:
    for name in _FILES:
        case, path = job.format(name), corpus(name)
        if path is None:
            yield row(case, NO_CORPUS)
            continue
        data = path.read_bytes()
        for library, (load, write) in _LIBRARIES.items():
            assert json.loads(write(load(data))) == json.loads(data), library
        timings = compare({key: contender(data, *ways) for key, ways in _LIBRARIES.items()})
        for peer in list(_LIBRARIES)[1:]:
            yield row(f"{case}: time over {peer}'s", timings.ratio("jsonvalue", peer))
        if headline and name == "twitter.json":
            speed = timings.ratio("ssrjson", "jsonvalue").value
            yield Headline(headline.format(name), "ssrjson", speed)


def loads() -> Iterator[str | Headline]:
    """Not the same work: the accelerator checks and indexes the text, and the peers build dicts."""
    job = "Load {} and read nothing (only the peers must build values)"
    return _against_peers(job, lambda data, load, write: partial(load, data))


def loads_to_python() -> Iterator[str | Headline]:
    def contender(data, load, write):
        build = (
            (lambda: load(data).to_python()) if load is deserialize_bytes else lambda: load(data)
        )
        assert build() == json.loads(data)
        return build

    return _against_peers("Load {} and `to_python()`", contender, "Load {} into dicts")


def writes() -> Iterator[str | Headline]:
    """Each call writes a value just loaded, since a str keeps its UTF-8 once it is written."""
    job = "Write {} as loaded (the accelerator copies its text)"
    return _against_peers(job, lambda data, load, write: Prepared(partial(load, data), write))


CASES = [loads, loads_to_python, writes]
