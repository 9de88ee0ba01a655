"""Local files and URLs follow the same rules, for the command and for the functions."""

import asyncio
import errno
import io
import json
import os
import resource
from uuid import uuid4

import fsspec
import pytest
from moto.server import ThreadedMotoServer

from jsonvalue import (
    RecordWriter,
    SourceError,
    aserialize_stream,
    convert,
    iter_records,
    serialize_lines,
    serialize_stream,
)
from jsonvalue.integrations.dask import read_records

ROWS = [{"n": 1}]
# A limit on the size of files would cut the ones that Python caches.
NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}
DATABASE = b"\0\1DUCK" * 9
WRITERS = [
    serialize_stream,
    serialize_lines,
    lambda out, rows: RecordWriter(out).close(),
    lambda out, rows: asyncio.run(aserialize_stream(out, rows)),
]


@pytest.fixture(scope="module")
def bucket():
    """S3 as moto plays it on loopback. No real credentials or endpoint can be picked up."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    settings = {"endpoint_url": endpoint, "key": "dummy", "secret": "dummy"}
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": endpoint,
            "FSSPEC_S3": json.dumps(settings),
            "no_proxy": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        patch.setitem(fsspec.config.conf, "s3", settings)
        fsspec.filesystem("s3").mkdir("lake")
        yield "s3://lake"
    server.stop()


class Place:
    def __init__(self, root):
        self.root = root
        # An instance of its own, like another program's, so that no cached listing is shared.
        self.system, self.path = fsspec.url_to_fs(
            root, skip_instance_cache=True, use_listings_cache=False
        )

    def __truediv__(self, name):
        return f"{self.root}/{name}"

    def put(self, files):
        for name, data in files.items():
            path = f"{self.path}/{name}"
            if not self.root.startswith("s3"):
                self.system.makedirs(path.rpartition("/")[0], exist_ok=True)
            self.system.pipe_file(path, data if type(data) is bytes else b'{"n":%d}\n' % data)

    def files(self):
        paths = self.system.find(self.path)
        return {path.removeprefix(f"{self.path}/"): self.system.cat_file(path) for path in paths}


@pytest.fixture(params=["local", "file", "memory", "s3"])
def place(request, tmp_path):
    if request.param == "s3":
        return Place(f"{request.getfixturevalue('bucket')}/{uuid4().hex}")
    roots = {"local": str(tmp_path), "file": f"file://{tmp_path}"}
    return Place(roots.get(request.param, f"memory://{uuid4().hex}"))


# Other processes cannot see memory://.
for_the_command = pytest.mark.parametrize("place", ["local", "s3"], indirect=True)


def read(source, **settings):
    result = convert(source, out := io.BytesIO(), to_format="jsonl", **settings)
    return [json.loads(line)["n"] for line in out.getvalue().splitlines()], result.notes


@for_the_command
def test_the_last_of_three_inputs_is_not_taken_for_the_output(place, cli):
    place.put({"a.jsonl": 1, "b.jsonl": 2, "c.jsonl": 3})
    before = place.files()
    done = cli("convert", *(place / name for name in before))
    assert done.returncode == 2 and b"looks like one more input" in done.stderr
    assert place.files() == before


def test_rejects_do_not_replace_an_input_under_another_name(cli, tmp_path):
    (tmp_path / "a.jsonl").write_text("1")
    done = cli("convert", "a.jsonl", "--rejects", f"file://{tmp_path}/a.jsonl")
    assert done.returncode == 2 and b"a file of its own" in done.stderr


def test_a_binary_file_is_not_taken_for_utf_32(place):
    place.put({"a.mp4": b"\0\0\0\x20ftypisom\0\0\2\0\xff\x91" * 9})
    with pytest.raises(ValueError, match="is not text"):
        convert(ROWS, place / "a.mp4")


def test_a_database_is_not_replaced(place):
    place.put({"wh.duckdb": DATABASE, "notes.txt": b"old"})
    for write in (*WRITERS, lambda out, rows: convert(rows, out)):
        with pytest.raises(ValueError, match=r"wh\.duckdb exists and is not text"):
            write(place / "wh.duckdb", ROWS)
    convert(ROWS, place / "notes.txt")
    assert place.files() == {"wh.duckdb": DATABASE, "notes.txt": b'[{"n":1}]'}


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("x.parquet", r"convert\(records, name\)"),
        ("x.CSV.gz", r"convert\(records, name\)"),
        ("x.xlsx", "excel=True"),
        ("x.zip", "name a .json or .jsonl file"),
    ],
)
def test_a_writer_refuses_the_name_of_another_format(tmp_path, write, name, advice):
    with pytest.raises(ValueError, match=advice):
        write(tmp_path / name, ROWS)
    assert not os.listdir(tmp_path)


def test_lines_are_not_appended_to_a_table(tmp_path):
    convert(ROWS, path := tmp_path / "p.parquet")
    before = path.read_bytes()
    with pytest.raises(ValueError, match="convert"):
        serialize_lines(path, ROWS, append=True)
    assert path.read_bytes() == before


def test_convert_refuses_a_spreadsheet_unless_the_format_is_given(place):
    with pytest.raises(ValueError, match=r"write \.csv with excel=True"):
        convert(ROWS, place / "n.xlsx")
    assert place.files() == {}
    convert(ROWS, place / "n.xlsx", to_format="csv")
    assert list(place.files()) == ["n.xlsx"]


def test_a_folder_is_no_output(place):
    place.put({"w/a.json": 1})
    for name, failure in ("w/", IsADirectoryError), ("w", IsADirectoryError), ("v/", OSError):
        with pytest.raises(failure):
            convert(ROWS, place / name)
    assert list(place.files()) == ["w/a.json"]


@pytest.mark.parametrize(
    ("pattern", "expected", "passed_over"),
    [
        ("m", [1, 2, 10], ["m/_tmp", "m/x/notes.txt"]),
        ("m/", [1, 2, 10], ["m/_tmp", "m/x/notes.txt"]),
        ("m/*", [1, 2, 10], ["m/_tmp", "m/x/notes.txt"]),
        ("m/*/*.jsonl", [2], ["m/_tmp"]),
        ("m/**/*.jsonl", [1, 2, 10], ["m/_tmp"]),
        ("*/_tmp/*", [5], []),
        ("**/x/y", [10], ["m/_tmp"]),
        ("br[1]/*.jsonl", [3], []),
        ("br[1]/a.jsonl", [3], []),
        ("br[12]/a.jsonl", [4], []),
    ],
)
def test_folders_and_patterns(place, pattern, expected, passed_over):
    place.put({"m/a.jsonl": 1, "m/x/2.jsonl": 2, "m/x/y/10.jsonl": 10, "m/x/notes.txt": b"words"})
    place.put({"m/_tmp/a.jsonl": 5, "m/_SUCCESS": b"", "br[1]/a.jsonl": 3, "br1/a.jsonl": 4})
    numbers, notes = read(place / pattern)
    shown = [name for note in notes for name in note.partition(": ")[2].split(", ")]
    root = place.root.removeprefix("file://")
    assert (numbers, shown) == (expected, [f"{root}/{name}" for name in passed_over])


@pytest.mark.parametrize("name", ["gone", "gone/*.json", "m/*.csv"])
def test_what_is_missing_is_named(place, name):
    place.put({"m/a.json": 1})
    with pytest.raises(FileNotFoundError) as caught:
        read(place / name)
    assert caught.value.filename.endswith(name)


def test_the_empty_objects_that_mark_folders_are_not_read(bucket):
    place = Place(f"{bucket}/{uuid4().hex}")
    place.put({"m/x/a.json": 1})
    for name in ("m/", "m/x/", "m/empty/"):
        key = f"{place.path}/{name}".removeprefix("lake/")
        place.system.call_s3("put_object", Bucket="lake", Key=key)
    for source in ("m", "m/*", "m/*/*"):
        assert read(place / source, from_format="json") == ([1], [])


def test_what_another_program_has_written_is_seen(place):
    place.put({"m/a.jsonl": b"", "m/b.jsonl": 2})
    assert read(place / "m")[0] == read(place / "m/*")[0] == [2]
    place.put({"m/a.jsonl": 1, "m/c.jsonl": 3})
    assert list(iter_records(place / "m/a.jsonl")) == ROWS
    assert read(place / "m")[0] == [1, 2, 3]


@pytest.mark.parametrize("source", ["in", "in/*.jsonl"])
def test_an_output_among_the_inputs_loses_no_rows(place, source):
    place.put({"in/a.jsonl": 1, "in/b.jsonl": 2})
    out = place / "in/b.jsonl"
    with pytest.raises(ValueError, match=r"b\.jsonl is an output.*name it as an input too"):
        convert(place / source, out)
    convert([place / source, out], out)
    assert read(out)[0] == [1, 2]


def test_an_open_output_among_the_inputs_is_not_read(tmp_path):
    (tmp_path / "a.jsonl").write_text("1\n")
    for _ in range(2):
        with open(tmp_path / "all.jsonl", "ab") as out:
            assert "is an output, and so is not read" in convert(tmp_path, out).notes[0]
    assert (tmp_path / "all.jsonl").read_text() == "1\n1\n"


@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("Delta Lake", "_delta_log/00000.json"),
        ("Iceberg", "metadata/00001-9c12d441-03fe.metadata.json"),
        ("Hudi", ".hoodie/1.json"),
    ],
)
def test_a_table_with_a_log_is_not_read_as_its_files(place, kind, log):
    convert(ROWS, table := io.BytesIO(), to_format="parquet")
    place.put({"t/data/k=1/a.parquet": table.getvalue(), f"t/{log}": 7})
    for source in ("", "t", "t/**/*.parquet", "t/data/k=1", "t/data/*/*.parquet"):
        with pytest.raises(SourceError, match=f"/t is an? {kind} table.*read it with"):
            read(place / source)
    assert read(place / "t/data/k=1/a.parquet")[0] == [1]
    assert read(place / f"t/{log.partition('/')[0]}/*.json")[0] == [7]


def test_a_folder_named_metadata_makes_no_table(place):
    place.put({"t/data/a.json": 1, "t/metadata/a.metadata.json": 2})
    assert read(place / "t") == ([1, 2], [])


def test_a_replacement_is_synced_before_it_takes_the_name(tmp_path, monkeypatch):
    path, seen = tmp_path / "a.json", []
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", lambda it: seen.append((os.fstat(it), path.read_text())))
    serialize_stream(path, [1, 2])
    [(synced, named)] = seen
    assert (synced.st_ino, synced.st_size, named) == (path.stat().st_ino, 5, "old")


def test_a_failure_to_sync_keeps_the_old_content(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    (path := tmp_path / "a.json").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"a\.json"):
        serialize_stream(path, 1)
    assert (os.listdir(tmp_path), path.read_text()) == (["a.json"], "old")


@pytest.mark.parametrize(
    ("output", "named"),
    [
        ("o.jsonl", "o.jsonl"),
        ("o.parquet", "o.parquet"),
        ("memory://o.jsonl", "(TMPDIR)"),
    ],
)
def test_a_file_that_grows_too_large_is_named(cli, tmp_path, output, named):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    serialize_lines(tmp_path / "in.jsonl", ({"n": n} for n in range(9000)))
    done = cli("convert", "in.jsonl", output, preexec_fn=limit, env=os.environ | NO_BYTECODE)
    assert done.returncode == 1 and f"{named}: File too large" in done.stderr.decode()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs a device that is full")
def test_a_full_disk_names_an_open_file_too():
    with open("/dev/full", "wb", buffering=0) as file:
        for out in ("/dev/full", file):
            with pytest.raises(OSError, match="No space left on device: '/dev/full'"):
                serialize_stream(out, 1)


@pytest.mark.parametrize("url", ["memory://ada:hunter2@host/*.json", "memory://h/*?key=hunter2"])
def test_a_pattern_without_matches_shows_no_password(url):
    for find in (read, read_records):
        with pytest.raises(FileNotFoundError, match="no file matches") as caught:
            find(url)
        assert "hunter2" not in str(caught.value)
