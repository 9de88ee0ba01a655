"""Folders, patterns, archives and Python records as inputs."""

import dataclasses
import datetime
import gzip
import io
import json
import os
import re
import tarfile
import uuid
import zipfile
from pathlib import Path

import fsspec
import pyarrow.parquet as pq
import pytest

from jsonvalue import JsonError, Provider, SourceError, convert, to_arrow
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.pipeline.finding import find_files

FORMATS = ["json", "jsonl", "csv", "tsv", "parquet", "arrow"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def encoded(format_, *numbers):
    out = io.BytesIO()
    convert([{"n": n, "s": f"é{n}"} for n in numbers], out, to_format=format_)
    return out.getvalue()


def write(files):
    for name, data in files.items():
        os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
        with open(name, "wb") as file:
            file.write(data)


def pack(name, files):
    if name.endswith(".zip"):
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, data in files.items():
                archive.writestr(member, data)
        return
    with tarfile.open(name, {"tar": "w", "gz": "w:gz", "tgz": "w:gz"}[name.split(".")[-1]]) as tar:
        for member, data in files.items():
            entry = tarfile.TarInfo(member)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))


def stored(kind, files):
    """Store the files, and return the source that stands for them."""
    if kind in ("folder", "pattern", "file://"):
        write({f"in/{name}": data for name, data in files.items()})
        return {"folder": "in", "pattern": "in/**/*.*"}.get(kind, f"file://{os.getcwd()}/in")
    if kind == "memory://":
        root = f"memory://{uuid.uuid4().hex}"
        fsspec.filesystem("memory").pipe({f"{root}/{name}": data for name, data in files.items()})
        return root
    pack(f"in.{kind}", files)
    return f"in.{kind}"


def read(source, **settings):
    out = io.BytesIO()
    result = convert(source, out, to_format="jsonl", **settings)
    return [json.loads(line) for line in out.getvalue().splitlines()], result


def numbers(source, **settings):
    return [record["n"] for record in read(source, **settings)[0]]


KINDS = ["folder", "pattern", "file://", "memory://", "zip", "tar", "tar.gz"]


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_file_is_read_in_natural_order(kind, format_):
    files = {
        f"p10.{format_}": encoded(format_, 3),
        f"sub/p1.{format_}.gz": gzip.compress(encoded(format_, 4)),
        f"p2.{format_}": encoded(format_, 1, 2),
        "_SUCCESS": b"",
        f"__MACOSX/._p2.{format_}": b"\0\5",
    }
    source = stored(kind, files)
    records, result = read(source)
    assert records == [{"n": n, "s": f"é{n}"} for n in (1, 2, 3, 4)]
    assert result.notes == []
    assert to_arrow(source).read_all().to_pylist() == records


@pytest.mark.parametrize("kind", ["folder", "memory://", "zip", "tgz"])
def test_workers_give_the_same_table(kind):
    formats = ["jsonl", "csv", "parquet", "json"]
    source = stored(kind, {f"{n}.{name}": encoded(name, n) for n, name in enumerate(formats)})
    result = convert(source, "out.parquet", jobs=2)
    assert pq.read_table("out.parquet")["n"].to_pylist() == [0, 1, 2, 3]
    assert "several formats" in result.notes[0]


@pytest.mark.parametrize("kind", ["folder", "memory://", "zip", "tar"])
def test_what_is_not_read_is_named(kind):
    source = stored(kind, {"a.json": b'{"n":1}', "b.dat": b'{"n":2}', ".c.json": b'{"n":3}'})
    records, result = read(source)
    assert records == [{"n": 1}]
    assert "b.dat" in result.notes[0] and ".c.json" in result.notes[0]
    assert numbers(source, from_format="json") == [1, 2]


@pytest.mark.parametrize("kind", KINDS)
def test_an_error_names_its_file(kind):
    source = stored(kind, {"a.jsonl": b"1\n", "b.jsonl": b'1\n{"n":x}\n'})
    with pytest.raises(JsonError, match=r"/b\.jsonl") as caught:
        read(source)
    assert caught.value.line == 2


@pytest.mark.parametrize("kind", KINDS)
def test_names_of_clutter_apply_to_files(kind):
    files = {"license/1.json": b'{"n":1}', "README/1.json": b'{"n":2}', "README.md": b"#"}
    records, result = read(stored(kind, files))
    assert (records, result.notes) == ([{"n": 2}, {"n": 1}], [])


def test_a_folder_of_samples_may_hold_one_named_license():
    write({"api/license/1.json": b'{"key":"mit"}', "api/user/1.json": b'{"id":1}'})
    assert Provider.from_sample("api").sample().key == "mit"


@pytest.mark.parametrize("kind", KINDS)
def test_a_delta_table_is_refused(kind):
    files = {"t/a.parquet": encoded("parquet", 1), "t/_delta_log/0.json": b"{}"}
    with pytest.raises(SourceError, match=r"/t is a Delta Lake table.*deltalake"):
        read(stored(kind, files))


def test_nothing_to_read_is_an_error():
    write({"in/a.dat": b"1"})
    with pytest.raises(SourceError, match=r"in holds no data files.*a\.dat"):
        read("in")
    with pytest.raises(FileNotFoundError, match="no file matches"):
        read("in/*.json")


def test_a_real_name_is_no_pattern():
    write({"a[1].json": b'{"n":1}', "a1.json": b'{"n":2}', "d[1]/b.json": b'{"n":3}'})
    assert numbers(["a[1].json", "d[1]/*.json"]) == [1, 3]


def test_a_link_has_the_name_of_its_target_only_if_that_is_not_listed():
    write({"in/b.json": b'{"n":1}', "outside/c.json": b'{"n":2}'})
    os.symlink("b.json", "in/a.json")
    os.symlink("../outside", "in/more")
    os.link("in/b.json", "in/z.json")
    os.mkfifo("in/pipe.json")
    for source in ("in", "in/*"):
        records, result = read(source, file_column="file")
        assert [one["file"] for one in records] == ["in/b.json", "in/more/c.json", "in/z.json"]
        assert result.notes[0].endswith(": in/a.json, in/pipe.json")


def test_a_link_back_to_the_folder_is_read_once():
    write({"in/a.json": b'{"n":1}'})
    os.symlink(".", "in/again")
    assert numbers("in") == numbers("in/**/*.json") == [1]


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_a_member_is_read_however_odd_its_name(kind):
    names = ["/a.json", "a.json", "b//c.json", "b/c.json", "d/./e.json", "f.json", "f.json/g.json"]
    records, result = read(stored(kind, {name: b'{"n":%d}' % n for n, name in enumerate(names)}))
    assert (sorted(one["n"] for one in records), result.notes) == (list(range(7)), [])


@pytest.mark.parametrize("kind", ["folder", "memory://", "zip"])
def test_small_files_are_read_however_they_were_saved(kind):
    text = '{"s":"é"}\r\n'
    files = {f"{codec}.json": text.encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-32-be")}
    files["packed.json"] = gzip.compress(text.encode("utf-16"))
    files["long.json.gz"] = gzip.compress(b" " * 5_000_000 + text.encode())
    assert read(stored(kind, files))[0] == [{"s": "é"}] * 5


@pytest.mark.parametrize("name", ["in.zip", "in.tar", "in.tgz"])
def test_a_member_is_temporary_if_its_archive_had_to_be_copied(name):
    pack(name, {"a.json": b"1"})
    url = f"dir://{name}"
    found = find_files([url, name], ReadSettings(), storage_options={"path": os.getcwd()})
    with found.cleanup:
        assert [file.is_temporary for file in found.files] == [True, name == "in.tgz"]


def test_a_member_s_name_writes_no_file(tmp_path):
    pack("in.tar", {"../escaped.json": b'{"n":1}'})
    assert numbers("in.tar") == [1]
    assert not (tmp_path.parent / "escaped.json").exists()


@pytest.mark.parametrize("name", ["in.zip", "in.tar", "in.tgz"])
def test_a_cut_archive_is_an_error(name, tmp_path):
    pack(
        name,
        {f"{n}.json": json.dumps({"n": n, "s": os.urandom(9000).hex()}).encode() for n in (1, 2)},
    )
    os.truncate(name, os.path.getsize(name) * 2 // 3)
    with pytest.raises(JsonError, match=name):
        convert(name, "out.jsonl")
    assert not (tmp_path / "out.jsonl").exists()
    if name != "in.zip":
        records, result = read(name, skip_bad_files=True)
        assert [record["n"] for record in records] == [1]
        assert [bad.name for bad in result.bad_files] == [name]


def test_a_zip_member_with_a_wrong_checksum_is_an_error(tmp_path):
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.writestr("a.json", '{"n":1}')
    write({"in.zip": (tmp_path / "in.zip").read_bytes().replace(b'"n":1', b'"n":2')})
    with pytest.raises(JsonError, match=r"in\.zip/a\.json.*CRC"):
        read("in.zip")


def many(count):
    return b"".join(b'{"n":%d}\n' % n for n in range(count))


@pytest.mark.parametrize("count", [3, 20_000])
@pytest.mark.parametrize("changed", [b'"n":7}', b'"n":x}'])
@pytest.mark.parametrize("name", ["in.zip", "in.jsonl.gz", "in.tar.gz"])
def test_no_record_is_trusted_after_a_wrong_checksum(name, changed, count):
    data, packed = many(count), io.BytesIO()
    if name == "in.zip":
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("a.jsonl", data)
    else:
        if name == "in.tar.gz":
            pack("in.tar", {"a.jsonl": data})
            data = Path("in.tar").read_bytes()
        packed.write(gzip.compress(data, 0))
    write({name: packed.getvalue().replace(b'"n":1}', changed), "good.json": b'{"n":-1}'})
    records, result = read([name, "good.json"], skip_bad_files=True)
    assert records == [{"n": -1}]
    [bad] = result.bad_files
    assert bad.kept == 0 and re.search("CRC|data check", str(bad))


@pytest.mark.parametrize("ending", [b"stray bytes", gzip.compress(b'{"n":9}')[:11]], ids=len)
def test_what_a_checksum_covers_is_kept(ending):
    write({"in.jsonl.gz": gzip.compress(many(3)) + ending})
    records, result = read("in.jsonl.gz", skip_bad_files=True)
    assert (len(records), result.bad_files[0].kept) == (3, 3)


def test_infer_and_check_take_them_too(cli):
    pack("in.zip", {"a.json": b'{"n":1}', "b.json": b'{"n":"x"}', "c.json": b'{"n'})
    write({"sample.json": b'{"n":1}'})
    done = cli("infer", "in.zip", "--skip-bad-files")
    assert b"int | str" in done.stdout and b"in.zip/c.json" in done.stderr
    done = cli("check", "in.zip", "--sample", "sample.json", "--skip-bad-files")
    assert done.returncode == 1 and b"in.zip/b.json" in done.stdout


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("output", FORMATS)
def test_bad_files_are_named_with_what_was_kept(output, jobs):
    files = {
        "1.json": b'{"rows":[{"n":1}]}',
        "2.json": b'{"rows":[{"n":2},{"n":3},{"n":4',
        "3.json": b"",
        "4.json": b'{"error":"busy"}',
        "5.json.gz": gzip.compress(b'{"rows":[{"n":0}]}')[:12],
        "6.json": b'{"rows":[{"n":5}]}',
    }
    source = stored("folder", files)
    result = convert(source, f"out.{output}", at="$.rows", skip_bad_files=True, jobs=jobs)
    assert numbers(f"out.{output}") == [1, 2, 3, 5] and result.records == 4
    kept = {os.path.basename(bad.name): bad.kept for bad in result.bad_files}
    assert kept == {"2.json": 2, "3.json": 0, "4.json": 0, "5.json.gz": 0}


@pytest.mark.parametrize("kind", ["folder", "zip", "memory://"])
@pytest.mark.parametrize("output", ["jsonl", "csv", "parquet"])
def test_bad_tables_are_skipped(kind, output):
    files = {
        "1.parquet": encoded("parquet", 0)[:-9],
        "2.csv": b'n,s\n1,a\n2,"b',
        "3.arrow": encoded("arrow", 3),
        "4.jsonl": b'{"n":4}\n{"n":5',
    }
    result = convert(stored(kind, files), f"out.{output}", skip_bad_files=True)
    assert numbers(f"out.{output}") == [1, 3, 4]
    assert [bad.kept for bad in result.bad_files] == [0, 1, 1]


def test_bad_records_are_not_bad_files():
    write({"in/a.jsonl": b'{"n":1}\nx\n{"n":2}\n', "in/b.json": b'[{"n":3},{'})
    errors = []
    records, result = read("in", skip_bad_files=True, on_error=lambda *bad: errors.append(bad[1]))
    assert [record["n"] for record in records] == [1, 2, 3]
    assert (errors, [bad.kept for bad in result.bad_files]) == ([b"x"], [1])


def test_the_output_stays_if_every_file_is_bad(tmp_path):
    write({"in/a.json": b'{"a":[1]}', "in/b.json": b'{"a":[2]}', "out.json": b"[0]"})
    with pytest.raises(JsonError, match="every input is bad"):
        convert("in", "out.json", at="$.b", skip_bad_files=True)
    assert (tmp_path / "out.json").read_bytes() == b"[0]"


def test_the_command_and_to_arrow_report_bad_files(cli):
    write({"in/a.json": b'[{"n":1},{"n":2},{'})
    done = cli("convert", "in", "--to", "jsonl", "--skip-bad-files", "--quiet")
    assert (done.returncode, done.stdout) == (0, b'{"n":1}\n{"n":2}\n')
    assert b"a.json" in done.stderr and b"2 records were kept" in done.stderr
    with pytest.warns(UserWarning, match=r"a\.json.*2 records were kept"):
        assert to_arrow("in", skip_bad_files=True).read_all().num_rows == 2


@dataclasses.dataclass
class Reading:
    n: int
    day: datetime.date


@pytest.mark.parametrize("output", FORMATS)
def test_python_records_are_a_source(output):
    convert((Reading(n, datetime.date(2024, 1, n)) for n in (1, 2)), f"out.{output}")
    assert read(f"out.{output}")[0] == [{"n": n, "day": f"2024-01-0{n}"} for n in (1, 2)]


def test_python_records_stream_under_a_provider():
    endless = ({"n": n} for n in range(10**12))
    batch = to_arrow(endless, provider=Provider.from_sample({"n": 1})).read_next_batch()
    assert batch["n"][:2].to_pylist() == [0, 1]


def test_a_python_record_that_is_no_json():
    records = [{"n": 1}, {"n": 1j}, {"n": 3}]
    with pytest.raises(JsonError) as caught:
        read(iter(records))
    assert caught.value.path == "$[1].n"
    found, result = read(records, on_error=lambda error, raw: None)
    assert (found, result.rejected) == ([{"n": 1}, {"n": 3}], 1)


def test_no_records_and_chunks_of_text():
    assert read(iter([]))[0] == []
    assert numbers(iter([b'[{"n"', b":1}]"])) == numbers(iter(['{"n"', ":1}"])) == [1]


@pytest.mark.parametrize("codec", ["zstd", "gzip", "brotli", "none"])
def test_parquet_s_codec(codec):
    convert([{"n": 1}], "out.parquet", compression=codec)
    found = pq.read_metadata("out.parquet").row_group(0).column(0).compression
    assert found == {"none": "UNCOMPRESSED"}.get(codec, codec.upper())


@pytest.mark.parametrize(
    ("name", "codec", "said"),
    [
        ("o.csv", "zstd", "only to Parquet"),
        ("o.parquet.gz", "zstd", "contradicts"),
        ("o.parquet", "rar", "one of"),
    ],
)
def test_a_codec_that_would_be_ignored(name, codec, said):
    with pytest.raises(ValueError, match=said):
        convert([{"n": 1}], name, compression=codec)
