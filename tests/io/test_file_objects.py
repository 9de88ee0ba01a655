import codecs
import gzip
import io
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from jsonvalue import WriteError, WriterOptions, iter_records, serialize_bytes, serialize_stream

VALUE = [{"n": number, "name": "Émile 😀"} for number in range(10_000)]
EXPECTED = serialize_bytes(VALUE)


def test_a_raw_file_that_takes_a_little_at_a_time_gets_everything():
    class Trickle(io.RawIOBase):
        data = b""
        calls = 0

        def write(self, data):
            self.calls += 1
            if self.calls % 50 == 0:
                return None
            self.data += data[:1000]
            return min(len(data), 1000)

    out = Trickle()
    assert serialize_stream(out, VALUE) == len(EXPECTED)
    assert out.data == EXPECTED


@pytest.mark.parametrize(
    "opener",
    [
        lambda end: open(end, "wb", buffering=0),  # noqa: SIM115
        lambda end: open(end, "wb"),  # noqa: SIM115
        lambda end: open(end, "w", encoding="utf-8"),  # noqa: SIM115
        lambda end: io.TextIOWrapper(io.FileIO(end, "w"), "utf-8", write_through=True),
    ],
    ids=["raw", "buffered", "text", "unbuffered text"],
)
def test_a_pipe_that_would_block_gets_everything(opener):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with open(reading, "rb", buffering=0) as source, ThreadPoolExecutor(1) as pool:
        received = pool.submit(lambda: b"".join(iter(lambda: source.read(512), b"")))
        with opener(writing) as out:
            serialize_stream(out, VALUE)
        assert received.result() == EXPECTED


def test_an_object_with_only_a_write_method_will_do():
    class Collector(list):
        write = list.append

    out = Collector()
    serialize_stream(out, VALUE)
    assert b"".join(out) == EXPECTED


def test_an_object_that_takes_nothing_is_an_error():
    class Stuck:
        def write(self, data):
            return 0

    with pytest.raises(OSError, match="took none"):
        serialize_stream(Stuck(), VALUE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_text_file_is_flushed_and_left_open(tmp_path, encoding):
    with open(tmp_path / "out.json", "w", encoding=encoding) as out:
        assert serialize_stream(out, VALUE) == len(EXPECTED)
        assert (tmp_path / "out.json").read_text(encoding) == EXPECTED.decode()
        assert not out.closed


def test_wrappers_of_text_files_are_given_text():
    with tempfile.NamedTemporaryFile("w+", encoding="utf-8") as out:
        serialize_stream(out, VALUE)
        out.seek(0)
        assert out.read() == EXPECTED.decode()
    raw = io.BytesIO()
    serialize_stream(codecs.getwriter("utf-8")(raw), VALUE)
    assert raw.getvalue() == EXPECTED


def test_a_narrow_encoding_is_an_error_that_names_the_way_out():
    out = io.TextIOWrapper(io.BytesIO(), "ascii")
    with pytest.raises(WriteError, match=r'cannot hold "é".*escape="ascii"'):
        serialize_stream(out, ["é"])
    serialize_stream(out, ["é"], WriterOptions(escape="ascii"))
    assert out.buffer.getvalue() == rb'["\u00e9"]'


def test_an_open_file_that_is_also_path_like_is_written_as_a_file(tmp_path):
    class Located(io.BytesIO):
        def __fspath__(self):
            return str(tmp_path / "out.json")

    out = Located()
    serialize_stream(out, [1])
    assert (out.getvalue(), os.listdir(tmp_path)) == (b"[1]", [])


def test_swapped_arguments_are_refused():
    with pytest.raises(TypeError, match="out must be a file name or a file object, not list"):
        serialize_stream([1], io.BytesIO())


@pytest.mark.parametrize("opener", [open, gzip.open])
@pytest.mark.parametrize("mode", ["rb", "rt"])
def test_an_error_is_located_from_where_the_file_stood(tmp_path, opener, mode):
    with opener(tmp_path / "log", "wb") as file:
        file.write(b"a\nheader\n" + '{"name":"Émile"}\n'.encode() * 20_000 + b'{"a" 1}\n{"b":2}\n')
    errors = []
    with opener(tmp_path / "log", mode, **({"encoding": "utf-8"} if "t" in mode else {})) as file:
        file.read(len("a\nheader\n"))
        records = list(iter_records(file, on_error=lambda error, raw: errors.append(error)))
    assert (len(records), records[-1]) == (20_001, {"b": 2})
    assert [(error.line, error.column, error.offset) for error in errors] == [(20_001, 6, 360_005)]
