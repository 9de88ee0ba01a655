import asyncio
import bz2
import gzip
import io
import json
import lzma
import os
import pickle
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from jsonvalue import (
    Codec,
    LimitError,
    ParseError,
    Provider,
    ReaderOptions,
    RecordReader,
    SourceError,
    aiter_records,
    deserialize_bytes,
    deserialize_stream,
    iter_records,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ROWS = [{"n": n, "t": "é"} for n in range(3000)]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS).encode()
packers = pytest.mark.parametrize(
    "pack",
    [gzip.compress, bz2.compress, lzma.compress, zstd.compress],
    ids=["gzip", "bzip2", "xz", "zstd"],
)


def read(source, **options):
    return list(iter_records(source, options=ReaderOptions(**options), plain=True))


class ShortReads:
    def __init__(self, data):
        self.file = io.BytesIO(data)

    def read(self, size):
        return self.file.read(min(size, 101))


def test_every_kind_of_source(tmp_path):
    path = tmp_path / "rows.json"
    path.write_bytes(LINES)
    text = LINES.decode()
    with (
        path.open("rb") as binary,
        path.open("rb", buffering=0) as raw,
        path.open(encoding="utf-8") as lines,
    ):
        sources = [
            path,
            str(path),
            binary,
            raw,
            lines,
            memoryview(LINES),
            io.StringIO(text),
            ShortReads(LINES),
            iter(text.splitlines(True)),
            iter([b"", LINES[:16], b"", LINES[16:]]),
        ]
        for source in sources:
            assert read(source) == ROWS
        assert not (binary.closed or raw.closed or lines.closed)


def test_a_text_file_is_read_in_its_own_encoding_from_where_it_stands(tmp_path):
    path = tmp_path / "rows.txt"
    path.write_text('"é"\n"ü"\n', encoding="cp1252")
    with path.open(encoding="cp1252") as fresh, path.open(encoding="cp1252") as begun:
        begun.readline()
        assert (read(fresh), read(begun)) == (["é", "ü"], ["ü"])


def test_what_is_no_source_is_refused_at_once(tmp_path):
    with pytest.raises(TypeError, match="not list"):
        iter_records([b"[1]"])
    with pytest.raises(FileNotFoundError):
        iter_records(tmp_path / "absent.json")
    with pytest.raises(FileNotFoundError, match="pass JSON text as bytes"):
        iter_records("[1, 2]")
    with pytest.raises(TypeError, match="not dict"):
        read(iter([{"n": 1}]))


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts descriptors through /proc")
def test_leaving_early_closes_the_file(tmp_path):
    (tmp_path / "rows.jsonl").write_bytes(LINES)
    with iter_records(tmp_path / "rows.jsonl") as records:
        next(records)
        during = len(os.listdir("/proc/self/fd"))
    assert len(os.listdir("/proc/self/fd")) < during


@packers
def test_compression_is_told_by_content_in_any_number_of_members(pack):
    packed = pack(LINES[:1000]) + pack(b"") + pack(LINES[1000:])
    assert read(packed) == read(ShortReads(packed)) == ROWS
    assert read(bytes([byte]) for byte in pack(b"[1]")) == [1]
    assert deserialize_stream(pack('["é"]'.encode("utf-16"))) == ["é"]


@packers
def test_truncated_compression_is_never_a_success(pack):
    found = []
    with pytest.raises(ParseError) as caught:
        found.extend(iter_records(pack(LINES) + pack(LINES)[:-1], plain=True, on_error=print))
    assert caught.value.truncated and found[: len(ROWS)] == ROWS


@packers
def test_damaged_compression_is_a_parse_error(pack):
    with pytest.raises(ParseError, match="damaged"):
        read(pack(LINES) + b"trailing rubbish")


def test_bytes_in_memory_are_not_unpacked():
    with pytest.raises(ParseError, match="looks compressed"):
        deserialize_bytes(gzip.compress(b"[1]"))


def test_records_before_a_failing_source_are_delivered():
    def chunks():
        yield b"[1,2,"
        raise ConnectionResetError

    found = []
    with pytest.raises(ConnectionResetError):
        found.extend(iter_records(chunks()))
    assert found == [1, 2]


@pytest.mark.parametrize("mode", ["rb", "r", "raw", "non-blocking"])
@pytest.mark.parametrize(
    ("first", "rest"), [(b'[{"n":1}', b',{"n":2}]'), (b'{"n":1}\n', b'{"n":2}')]
)
def test_a_record_from_a_slow_pipe_arrives_at_once(mode, first, rest):
    reading, writing = os.pipe()
    os.set_blocking(reading, mode != "non-blocking")
    with (
        open(reading, "r" if mode == "r" else "rb", 0 if mode == "raw" else -1) as pipe,
        ThreadPoolExecutor(1) as pool,
    ):
        records = iter_records(pipe, plain=True)
        with open(writing, "wb", 0) as sender:
            sender.write(first)
            assert pool.submit(next, records).result(20) == {"n": 1}
            later = pool.submit(list, records)
            with pytest.raises(TimeoutError):
                later.result(0.05)
            sender.write(rest)
        assert later.result(20) == [{"n": 2}]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.partition("?")[0]
        status = {"/missing": 404, "/moved": 302}.get(name, 200)
        body = {"/arrays.jsonl": b"[1]\n[2]\n", "/rows.gz": gzip.compress(LINES)}.get(name, LINES)
        body = body if status == 200 else b""
        self.send_response(status)
        self.send_header("Location", "/rows.gz")
        if name == "/cut-chunked":
            self.send_header("Transfer-Encoding", "chunked")
            body = b"%x\r\n%b\r\n" % (len(body), body)
        else:
            self.send_header("Content-Length", len(body) + (name in ("/cut", "/silent")))
        self.end_headers()
        self.wfile.write(body)
        if name == "/silent":
            self.server.done.wait(20)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.done = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.done.set()
        server.shutdown()


def test_a_url_is_a_source(server):
    assert read(f"{server}/rows") == read(f"{server}/moved") == ROWS
    assert read(f"{server}/arrays.jsonl?page=1") == [[1], [2]]


def test_a_bad_status_is_named_without_the_query(server):
    with pytest.raises(SourceError) as caught:
        read(f"{server}/missing?token=secret")
    assert str(caught.value) == f"{server}/missing answered HTTP 404 Not Found"
    assert caught.value.status == 404 and isinstance(caught.value, OSError)


def test_a_silent_server_times_out(server):
    with pytest.raises(SourceError, match="timed out"):
        read(f"{server}/silent", timeout=0.3)


@pytest.mark.parametrize("name", ["cut", "cut-chunked"])
def test_a_body_that_stops_between_two_lines_is_truncated(server, name):
    with pytest.raises(ParseError) as caught:
        read(f"{server}/{name}")
    assert caught.value.truncated


def test_async_sources(tmp_path, server):
    async def chunks():
        packed = gzip.compress(LINES)
        for start in range(0, len(packed), 999):
            yield packed[start : start + 999]

    async def main():
        reader = asyncio.StreamReader()
        reader.feed_data(LINES)
        reader.feed_eof()
        (tmp_path / "rows.json").write_bytes(LINES)
        sources = [chunks(), reader, tmp_path / "rows.json", f"{server}/rows"]
        return [[row async for row in aiter_records(source, plain=True)] for source in sources]

    assert asyncio.run(main()) == [ROWS] * 4


def test_async_records_arrive_at_once_with_their_envelope_and_errors():
    async def main():
        reader = asyncio.StreamReader()
        async with aiter_records(reader, "rows") as records:
            reader.feed_data(b'{"count":2,"rows":[{"n":1}')
            assert await asyncio.wait_for(anext(records), 20) == {"n": 1}
            assert records.envelope == {"count": 2}
            reader.feed_eof()
            with pytest.raises(ParseError, match="ends inside an array"):
                await anext(records)

    asyncio.run(main())


def test_a_timeout_does_not_pass_for_the_end_of_the_records():
    async def main():
        reader = asyncio.StreamReader()
        reader.feed_data(b"[1,")
        records = aiter_records(reader)
        assert await anext(records) == 1
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(records), 0.01)
        reader.feed_data(b"2]")
        with pytest.raises(RuntimeError, match="cancelled"):
            await anext(records)

    asyncio.run(main())


def test_a_second_thread_is_refused_an_iterator_that_is_reading():
    waiting, refused = threading.Event(), threading.Event()

    def chunks():
        waiting.set()
        refused.wait(20)
        yield b"[1]"

    records = iter_records(chunks())
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(next, records)
        waiting.wait(20)
        with pytest.raises(ValueError, match="already executing"):
            next(records)
        refused.set()
        assert first.result() == 1


def test_a_source_error_can_cross_processes():
    error = pickle.loads(pickle.dumps(SourceError("gone", status=404, hint="look again")))
    assert (type(error), str(error), error.status) == (SourceError, "gone; look again", 404)


@pytest.mark.parametrize(
    "read",
    [iter_records, Provider.from_sample, Provider.from_sample("{}").load, Codec(dict).decode],
)
def test_a_response_object_is_refused_with_advice(read):
    response = httpx.Response(200, content=b"{}")
    with pytest.raises(TypeError, match=r"pass its \.content"):
        read(response)
    read(response.content)


@pytest.mark.parametrize("first", range(0x50, 0x60))
def test_zstd_may_start_with_any_skippable_frame(first):
    packed = bytes([first]) + b"\x2a\x4d\x18\x03\0\0\0abc" + zstd.compress(b"[1]")
    assert read(packed) == read(bytes([byte]) for byte in packed) == [1]


def test_a_short_array_is_not_held_back_as_a_skippable_frame():
    assert RecordReader(plain=True).feed(b"[1,") == [1]


def long_zstd(data):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 20})
    packed = bytearray(packer.compress(data) + packer.flush())
    # The window that `zstd --long=31` declares for a pipe.
    packed[5] = (31 - 10) << 3
    return bytes(packed)


def long_xz(data):
    """Declare a dictionary of 1 GiB in the block's header. To compress with one takes 10 GiB."""
    packed = bytearray(lzma.compress(data))
    packed[16] = 36
    packed[20:24] = zlib.crc32(packed[12:20]).to_bytes(4, "little")
    return bytes(packed)


@pytest.mark.parametrize("pack", [long_zstd, long_xz])
def test_a_large_window_is_a_limit_that_an_option_raises(pack):
    with pytest.raises(LimitError, match=r"window .* 512 MiB .* max_record_bytes=2147483648"):
        read(pack(LINES))
    assert read(pack(LINES), max_record_bytes=2147483648) == ROWS
    assert read(ShortReads(pack(LINES)), max_record_bytes=10**30) == ROWS


@pytest.mark.parametrize(("name", "data"), [("a.jsonl.zst", b'{"n":1}'), ("a.csv.zst", b"n\n1")])
def test_the_command_names_the_flag_for_a_large_window(cli, tmp_path, name, data):
    (tmp_path / name).write_bytes(long_zstd(data))
    assert b"--max-record-bytes 2147483648" in cli("convert", name).stderr
    done = cli("convert", name, "--to", "jsonl", "--max-record-bytes", 2147483648)
    assert done.stdout == b'{"n":1}\n'


def test_zstd_that_needs_a_dictionary_is_not_called_damaged():
    trained = zstd.train_dict(LINES.splitlines(), 2000)
    with pytest.raises(ParseError, match="needs the dictionary file"):
        read(zstd.compress(LINES, zstd_dict=trained))
