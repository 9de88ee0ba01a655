"""A server that writes files in place, unlike an object store."""

import errno
import io
import tempfile
import threading
from pathlib import Path

import pytest
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.filesystems import AbstractedFS
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from jsonvalue import SourceError, convert, iter_records, serialize_lines

ROWS = [{"n": n} for n in range(1000)]
QUOTA = 1000


class FileWithQuota(io.FileIO):
    def write(self, data):
        if self.tell() + len(data) > QUOTA:
            raise OSError(errno.EDQUOT, "Disk quota exceeded")
        return super().write(data)


class DiskWithQuota(AbstractedFS):
    def open(self, filename, mode):
        return FileWithQuota(filename, mode)


@pytest.fixture
def server(tmp_path):
    """Give the URL of a folder, and the folder itself."""

    class Handler(FTPHandler):
        authorizer, abstracted_fs = DummyAuthorizer(), DiskWithQuota

    def serve():
        while not stop.is_set():
            ftp.ioloop.loop(timeout=0.01, blocking=False)
        ftp.close_all()

    (folder := tmp_path / "served").mkdir()
    Handler.authorizer.add_user("ada", "hunter2", str(folder), perm="elrw")
    ftp, stop = FTPServer(("127.0.0.1", 0), Handler, ioloop=IOLoop()), threading.Event()
    (thread := threading.Thread(target=serve)).start()
    yield f"ftp://ada:hunter2@127.0.0.1:{ftp.address[1]}", folder
    stop.set()
    thread.join()


@pytest.fixture
def temporary_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_a_file_is_written_read_and_converted_in_place(server, temporary_folder):
    url = f"{server[0]}/a.jsonl"
    serialize_lines(url, ROWS[:9])
    convert(url, url, where="@.n > 6")
    assert list(iter_records(url)) == ROWS[7:9]
    assert not list(temporary_folder.iterdir())


def test_an_upload_that_cuts_its_own_input_loses_no_record(server, temporary_folder):
    url, folder = server
    serialize_lines(folder / "a.jsonl", ROWS)
    with pytest.raises(SourceError, match="may be cut short") as caught:
        convert(f"{url}/a.jsonl", f"{url}/a.jsonl")
    assert (folder / "a.jsonl").stat().st_size <= QUOTA
    kept = Path(str(caught.value).rpartition(" kept in ")[2])
    assert list(iter_records(kept)) == ROWS
    assert kept.parent == temporary_folder and kept.stat().st_mode & 0o077 == 0
    assert "hunter2" not in str(caught.value)


def test_a_failed_upload_of_a_new_file_keeps_no_copy(server, temporary_folder):
    with pytest.raises(SourceError, match="could not be written"):
        serialize_lines(f"{server[0]}/new.jsonl", ROWS)
    assert not list(temporary_folder.iterdir())
