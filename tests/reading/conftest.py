import io
from dataclasses import replace

import pytest

from jsonvalue import ReaderOptions, deserialize_bytes, deserialize_stream, iter_records


def chunked(data, size):
    return (data[start : start + size] for start in range(0, len(data), size))


SOURCES = {
    "bytes": lambda data: data,
    "file object": io.BytesIO,
    "1-byte chunks": lambda data: chunked(data, 1),
    "7-byte chunks": lambda data: chunked(data, 7),
}
STREAMS = [(source, engine) for source in SOURCES for engine in ("auto", "ijson")]


@pytest.fixture(params=[("whole", "auto"), ("whole", "ijson"), *STREAMS], ids=" ".join)
def load(request):
    """Read one document to plain data, with each engine and from each kind of source."""
    source, engine = request.param

    def read(data, options=ReaderOptions(), **fields):  # noqa: B008
        options = replace(options, engine=engine, **fields)
        if source == "whole":
            return deserialize_bytes(data, options).to_python()
        return deserialize_stream(SOURCES[source](data), options).to_python()

    return read


@pytest.fixture(params=STREAMS, ids=" ".join)
def records(request):
    """Iterate plain records, with each engine and from each kind of source."""
    source, engine = request.param

    def read(data, at=None, on_error=None, **fields):
        options = ReaderOptions(engine=engine, **fields)
        return iter_records(SOURCES[source](data), at, options, plain=True, on_error=on_error)

    return read
