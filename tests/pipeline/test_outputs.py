"""What the name of an output decides, and which files it may replace."""

import gzip
import io

import duckdb
import fsspec
import pyarrow.parquet as pq
import pytest

from jsonvalue import convert

DATA = b'[{"a":1}]'


def test_a_database_is_not_replaced_unless_the_format_is_given(cli, tmp_path):
    path = tmp_path / "wh.duckdb"
    with duckdb.connect(path) as database:
        database.sql("create table t as select 1")
    before = path.read_bytes()
    with pytest.raises(ValueError, match=r"is not text.*to_format="):
        convert(DATA, path)
    for arguments in ("convert -", "convert --rejects", "codegen -o"):
        done = cli(*arguments.split(), path.name, stdin=DATA)
        assert done.returncode == 2 and b"wh.duckdb exists and is not text" in done.stderr
    assert path.read_bytes() == before
    assert cli("convert", "-", path, "--to", "json", stdin=DATA).returncode == 0
    assert path.read_bytes() == DATA


@pytest.mark.parametrize(
    ("name", "old"),
    [
        ("data", b"\0" * 100),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
        ("a.svgz", gzip.compress(b"<svg/>")),
        ("a.db.gz", gzip.compress(b"SQLite format 3\0")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_nor_is_any_other_binary_file(tmp_path, name, old):
    (tmp_path / name).write_bytes(old)
    with pytest.raises(ValueError, match="is not text"):
        convert(DATA, tmp_path / name)
    assert (tmp_path / name).read_bytes() == old


@pytest.mark.parametrize(
    "old", [b"", b"caf\xe9\r\n", "[1]".encode("utf-16"), b"\x1e[1]\n", b"x" * 200_000], ids=len
)
@pytest.mark.parametrize("name", ["a.geojson", "a.geojson.gz"])
def test_text_is_replaced(tmp_path, name, old):
    (tmp_path / name).write_bytes(gzip.compress(old) if name.endswith(".gz") else old)
    convert(DATA, tmp_path / name)
    convert(tmp_path / name, out := io.BytesIO())
    assert out.getvalue() == DATA


@pytest.mark.parametrize(("suffix", "codec"), [("zst", "ZSTD"), ("GZ", "GZIP")])
@pytest.mark.parametrize("count", [1, 100_000])
def test_a_compression_suffix_chooses_the_codec_inside_parquet(tmp_path, suffix, codec, count):
    path = tmp_path / f"x.parquet.{suffix}"
    path.write_text("old")
    convert(b'{"a":1}\n' * count, path, from_format="jsonl")
    assert duckdb.sql(f"select sum(a) from read_parquet('{path}')").fetchall() == [(count,)]
    assert pq.read_metadata(path).row_group(0).column(0).compression == codec
    assert convert(path, io.BytesIO()).records == count


@pytest.mark.parametrize("protocol", ["memory", "file"])
def test_a_file_of_fsspec_goes_by_its_path(tmp_path, protocol):
    url = f"{protocol}://{tmp_path}/y.parquet"
    with fsspec.open(url, "wb") as file:
        convert(DATA, file)
    with fsspec.open(url) as file:
        assert pq.read_table(file).to_pylist() == [{"a": 1}]
    with fsspec.open(url) as file:
        convert(file, out := io.BytesIO())
    assert out.getvalue() == DATA
