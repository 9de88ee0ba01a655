import asyncio
import gzip
import traceback
from uuid import uuid4

import fsspec
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from jsonvalue import (
    Provider,
    SourceError,
    aiter_records,
    convert,
    iter_records,
    serialize_lines,
    serialize_stream,
)

ROWS = [{"n": 1}, {"n": 2}]


@pytest.fixture(params=["memory", "file"])
def folder(request, tmp_path):
    return f"memory://{uuid4().hex}" if request.param == "memory" else f"file://{tmp_path}"


def stored(folder):
    system, path = fsspec.url_to_fs(folder)
    return {name.rpartition("/")[2]: system.cat_file(name) for name in system.find(path)}


def test_readers_and_writers_take_a_url(folder):
    async def read():
        return [record async for record in aiter_records(url)]

    url = f"{folder}/a.jsonl.gz"
    serialize_lines(url, ROWS)
    assert gzip.decompress(stored(folder)["a.jsonl.gz"]) == b'{"n":1}\n{"n":2}\n'
    assert list(iter_records(url)) == asyncio.run(read()) == ROWS
    assert Provider.from_sample(url).sample().n == 1


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.parquet.zst", "a.arrow", "a.json.xz"])
def test_convert_goes_from_one_url_to_another(folder, name):
    serialize_lines(f"{folder}/in.jsonl", ROWS)
    convert(f"{folder}/in.jsonl", f"{folder}/{name}")
    convert(f"{folder}/{name}", f"{folder}/out.jsonl")
    assert list(iter_records(f"{folder}/out.jsonl")) == ROWS
    if "parquet" in name:
        with fsspec.open(f"{folder}/{name}") as file:
            assert pq.read_table(file).to_pylist() == ROWS


def test_a_failure_leaves_the_old_content_and_nothing_else(folder, failing):
    serialize_stream(f"{folder}/a.json", [0])
    for name in ("a.json", "new.json"):
        with pytest.raises(RuntimeError):
            serialize_stream(f"{folder}/{name}", failing(20_000))
    assert stored(folder) == {"a.json": b"[0]"}


def test_a_missing_file_is_named(folder):
    with pytest.raises(FileNotFoundError, match=r"gone\.json"):
        list(iter_records(f"{folder}/gone.json"))


def test_what_cannot_be_written_is_refused():
    with pytest.raises(ValueError, match="append=True needs a local file"):
        serialize_lines("memory://log.jsonl", ROWS, append=True)
    with pytest.raises(SourceError, match="http and https are only read"):
        serialize_lines("https://example.invalid/a.jsonl", ROWS)


class Refusing(MemoryFileSystem):
    """Its errors quote the whole URL."""

    def _open(self, path, *arguments, **options):
        raise RuntimeError(f"no access to {path}")

    def put_file(self, local, path, **options):
        self._open(path)

    @classmethod
    def _strip_protocol(cls, path):
        return path


@pytest.mark.parametrize(
    "url",
    [
        "memory://ada:hunter2@host/a.json",
        "memory://ada:x/hunter2@host/a.json",
        "refusing://ada:hunter2@host/a.json",
        "refusing://host/a.json?token=hunter2",
        "zip://a.json::refusing://ada:hunter2@host/a.zip",
    ],
)
def test_no_message_shows_a_password(url):
    fsspec.register_implementation("refusing", Refusing, clobber=True)
    attempts = [lambda: list(iter_records(url)), lambda: convert([url, url], "memory://out.csv")]
    if "refusing" in url:
        attempts.append(lambda: serialize_lines(url, ROWS))
    for attempt in attempts:
        with pytest.raises(OSError) as caught:
            attempt()
        assert "hunter2" not in "".join(traceback.format_exception(caught.value))
