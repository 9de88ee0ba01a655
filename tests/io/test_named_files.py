import bz2
import gzip
import lzma
import os
import stat
import struct
import subprocess
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from zlib_ng import zlib_ng

from jsonvalue import (
    JsonError,
    WriteError,
    WriterOptions,
    iter_records,
    serialize_lines,
    serialize_stream,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DECOMPRESS = {
    "": bytes,
    ".gz": gzip.decompress,
    ".GZ": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
    ".zst": zstd.decompress,
}
every_suffix = pytest.mark.parametrize("suffix", DECOMPRESS)


@pytest.fixture(params=["nameless draft", "named draft", "no links"])
def drafts(request, monkeypatch):
    if request.param == "named draft":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    if request.param == "no links":
        monkeypatch.setattr(os, "link", Mock(side_effect=PermissionError))


@every_suffix
def test_a_name_is_compressed_by_its_suffix(tmp_path, suffix):
    path = tmp_path / f"out.json{suffix}"
    assert serialize_stream(str(path), iter([1, 2])) == 5
    first = path.read_bytes()
    assert DECOMPRESS[suffix](first) == b"[1,2]"
    serialize_stream(path, iter([1, 2]), WriterOptions(flush_every=1))
    assert path.read_bytes() == first


def records_of(size):
    """Lines of 128 bytes, which refer back across the compressor's blocks."""
    return (f"{n % 150:0125}" for n in range(size // 128))


@pytest.mark.parametrize("size", [0, 2**20, 2**20 + 128, 3 * 2**20 + 4096])
def test_gzip_is_one_member_whatever_its_size(tmp_path, size):
    path = tmp_path / "out.jsonl.gz"
    serialize_lines(path, records_of(size))
    first, member = path.read_bytes(), zlib.decompressobj(31)
    assert member.decompress(first) == "".join(f'"{n}"\n' for n in records_of(size)).encode()
    assert member.eof and not member.unused_data
    serialize_lines(path, records_of(size), WriterOptions(flush_every=999))
    assert path.read_bytes() == first


@pytest.mark.parametrize("resource", ["Immunization", "MedicationRequest", "Patient"])
def test_gzip_of_real_records_is_about_as_small_as_zlibs(tmp_path, corpus, resource):
    path = tmp_path / "out.jsonl.gz"
    serialize_lines(path, iter_records(corpus / f"fhir/bulk/{resource}.ndjson.gz"))
    ours = path.read_bytes()
    assert len(ours) <= 1.1 * len(gzip.compress(gzip.decompress(ours), 6))


def test_gzip_is_written_where_no_thread_can_start(tmp_path, monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", Mock(side_effect=RuntimeError))
    serialize_lines(tmp_path / "out.jsonl.gz", records_of(2**21))
    assert list(iter_records(tmp_path / "out.jsonl.gz", plain=True)) == list(records_of(2**21))


def test_a_failure_in_the_compressor_s_thread_leaves_no_file(tmp_path, monkeypatch):
    def compressobj(*arguments, real=zlib_ng.compressobj, **options):
        if threading.current_thread().name == "jsonvalue":
            raise MemoryError
        return real(*arguments, **options)

    monkeypatch.setattr(zlib_ng, "compressobj", compressobj)
    with pytest.raises(MemoryError):
        serialize_lines(tmp_path / "out.jsonl.gz", records_of(2**21))
    assert not list(tmp_path.iterdir())


def test_gzip_to_a_fifo_stays_whole_across_flushes(tmp_path):
    path, options = tmp_path / "pipe.gz", WriterOptions(flush_every=9000)
    received = through_fifo(path, lambda: serialize_lines(path, records_of(2**21), options))
    assert gzip.decompress(received).decode().split() == [f'"{n}"' for n in records_of(2**21)]


def test_gzip_that_is_cut_or_changed_anywhere_is_an_error():
    whole = gzip.compress(b"".join(b"%d\n" % n**3 for n in range(100)))
    # Bytes 4 to 9 are a time and the like, which no checksum covers.
    changed = [whole[:n] + bytes([whole[n] ^ 1]) + whole[n + 1 :] for n in range(10, len(whole))]
    for data in [whole[:n] for n in range(2, len(whole))] + changed:
        with pytest.raises(JsonError):
            list(iter_records(data))


def test_a_missing_zstd_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, zstd.__name__, None)
    with pytest.raises(ImportError, match=r'pip install "\.\[zstd\]"'):
        serialize_stream(tmp_path / "out.json.zst", 1)
    assert not list(tmp_path.iterdir())


def test_replacing_keeps_permissions_and_follows_a_link(tmp_path, drafts):
    target, link = tmp_path / "target.json", tmp_path / "link.json"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to("target.json")
    serialize_stream(link, [1])
    assert link.is_symlink()
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("[1]", 0o640)
    assert sorted(os.listdir(tmp_path)) == ["link.json", "target.json"]


def test_replacing_keeps_an_access_control_list(tmp_path):
    path = tmp_path / "out.json"
    path.touch()
    # The owner, user 1234, the group, the mask and the others, as Linux stores them.
    entries = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    rules = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, "system.posix_acl_access", rules)
    except (OSError, AttributeError):
        pytest.skip("this file system has no access control lists")
    serialize_stream(path, 1)
    assert os.getxattr(path, "system.posix_acl_access") == rules


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
def test_replacing_keeps_the_owner(tmp_path):
    path = tmp_path / "out.json"
    path.touch()
    os.chown(path, 1234, 5678)
    serialize_stream(path, 1)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


@pytest.mark.skipif(os.getuid() == 0, reason="root may write any file")
def test_a_read_only_file_is_not_replaced(tmp_path):
    path = tmp_path / "out.json"
    path.touch(0o444)
    with pytest.raises(PermissionError):
        serialize_stream(path, 1)


def test_a_new_file_has_the_usual_permissions(tmp_path, drafts):
    (tmp_path / "usual").touch()
    (tmp_path / "link").symlink_to("n" * 255)
    serialize_stream(tmp_path / "link", 1)
    assert (tmp_path / ("n" * 255)).stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_file_can_be_rewritten_from_itself(tmp_path):
    path = tmp_path / "rows.jsonl"
    serialize_lines(path, range(50_000))
    serialize_lines(path, (n for n in iter_records(path, plain=True) if n % 2))
    assert list(map(int, path.read_text().split())) == list(range(1, 50_000, 2))


@pytest.mark.parametrize(
    ("name", "failure"),
    [("none/out.json", FileNotFoundError), ("none/", FileNotFoundError), (".", IsADirectoryError)],
)
def test_a_bad_name_fails_before_any_record_is_taken(tmp_path, name, failure):
    records = iter([1])
    with pytest.raises(failure) as caught:
        serialize_stream(f"{tmp_path}/{name}", records)
    assert (caught.value.filename, list(records)) == (f"{tmp_path}/{name}", [1])


def through_fifo(path, write):
    os.mkfifo(path)
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(path.read_bytes)
        write()
        return received.result()


@every_suffix
def test_a_fifo_is_written_directly(tmp_path, suffix):
    path = tmp_path / f"pipe{suffix}"
    received = through_fifo(path, lambda: serialize_stream(path, iter([1, 2])))
    assert DECOMPRESS[suffix](received) == b"[1,2]"
    assert path.is_fifo()


@pytest.mark.parametrize("suffix", [".gz", ".zst"])
def test_a_failed_compressed_stream_has_no_trailer(tmp_path, suffix, failing):
    path = tmp_path / f"pipe{suffix}"

    def write():
        with pytest.raises(RuntimeError):
            serialize_lines(path, failing(3))

    received = through_fifo(path, write)
    assert received
    with pytest.raises((EOFError, zstd.ZstdError)):
        DECOMPRESS[suffix](received)


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_standard_output_by_name_keeps_its_place_in_a_redirected_file(tmp_path, name):
    script = f"import jsonvalue; print('a'); jsonvalue.serialize_lines({name!r}, [1]); print('b')"
    (tmp_path / "log").write_text("old\n")
    with open(tmp_path / "log", "a") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "old\na\n1\nb\n"


@every_suffix
def test_append_adds_lines_and_keeps_them_after_a_failure(tmp_path, suffix, failing):
    path = tmp_path / f"log.jsonl{suffix}"
    serialize_lines(path, [], append=True)
    assert DECOMPRESS[suffix](path.read_bytes()) == b""
    serialize_lines(path, [1], append=True)
    with pytest.raises(RuntimeError):
        serialize_lines(path, failing(2), append=True)
    with pytest.raises(WriteError):
        serialize_lines(path, [2, [3, object()]], append=True)
    assert DECOMPRESS[suffix](path.read_bytes()) == b'1\n{"n":0}\n{"n":1}\n2\n'


@every_suffix
def test_append_does_not_run_on_from_a_last_line_without_its_end(tmp_path, suffix):
    path = tmp_path / f"log.jsonl{suffix}"
    serialize_stream(path, 1)
    serialize_lines(path, [2, 3], append=True)
    assert DECOMPRESS[suffix](path.read_bytes()) == b"1\n2\n3\n"


@pytest.mark.parametrize("old", [gzip.compress(b"1\n")[:-9], b"1\n", bz2.compress(b"1\n")], ids=len)
def test_append_refuses_a_file_that_is_not_whole_gzip(tmp_path, old):
    path = tmp_path / "log.jsonl.gz"
    path.write_bytes(old)
    with pytest.raises(WriteError, match="damaged"):
        serialize_lines(path, [2], append=True)
    assert path.read_bytes() == old
