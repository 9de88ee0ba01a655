"""An input that changes during a job gives an error, and never a wrong or a missing record."""

import gzip
import io
import os

import pytest

from jsonvalue import JsonError, convert, to_arrow

ROWS = {"csv": (b"a,b\n", b"1,1.5\n"), "jsonl": (b"", b'{"a":1,"b":1.5}\n')}


def grow(path, data):
    with path.open("ab") as file:
        file.write(b'007,"1,5"\n' if path.suffix == ".csv" else b'{"a":7,"b":2.5}\n')


def cut(path, data):
    os.truncate(path, data.index(b"\n", len(data) // 2) + 1)


def empty(path, data):
    os.truncate(path, 0)


def rewrite(path, data):
    path.write_bytes(data.replace(b"1.5", b"2.5"))


def swap(path, data):
    rewrite(path.with_name("new"), data)
    path.with_name("new").replace(path)


def stored(path, count):
    header, row = ROWS[path.suffix[1:]]
    path.write_bytes(data := header + row * count)
    # Some file systems' clocks are too coarse to tell this write from the next.
    os.utime(path, (0, 0))
    return data


class Changing(io.BytesIO):
    """An output that calls `change` when it is first written to."""

    def __init__(self, change):
        self.changes = [change]

    def write(self, data):
        if data and self.changes:
            self.changes.pop()()
        return super().write(data)


@pytest.mark.parametrize("change", [grow, cut, empty, rewrite, swap])
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_between_the_passes(tmp_path, name, change):
    data = stored(path := tmp_path / name, 10)
    reader = to_arrow(path)
    change(path, data)
    with pytest.raises(Exception, match="the input changed"):
        reader.read_next_batch()
    stored(path, 10)
    with pytest.raises(JsonError, match="the input changed"):
        convert(path, Changing(lambda: change(path, data)), to_format="csv")


@pytest.mark.parametrize("change", [grow, cut])
@pytest.mark.parametrize(("count", "jobs"), [(100_000, 1), (400_000, 1), (400_000, 2)])
def test_during_the_second_pass_over_csv(tmp_path, count, jobs, change):
    data = stored(path := tmp_path / "a.csv", count)
    out, rejects = Changing(lambda: change(path, data)), []
    with pytest.raises(JsonError, match="the input changed"):
        convert(path, out, to_format="jsonl", jobs=jobs, on_error=lambda *bad: rejects.append(bad))
    assert (set(out.getvalue().splitlines()), rejects) == ({b'{"a":1,"b":1.5}'}, [])


def test_a_compressed_file_between_the_passes(tmp_path):
    (path := tmp_path / "a.json.gz").write_bytes(gzip.compress(b'[{"a":1},{"a":2}]'))
    with pytest.raises(JsonError, match="the input changed"):
        convert(path, Changing(lambda: path.write_bytes(b'[{"a":"1"}]')), to_format="csv")


@pytest.mark.parametrize("change", [cut, swap])
def test_lines_that_are_read_once_may_grow_but_not_be_cut_or_replaced(tmp_path, change):
    data = stored(path := tmp_path / "a.jsonl", 200_000)
    assert convert(path, Changing(lambda: grow(path, data))).records == 200_000
    with pytest.raises(JsonError, match="the input changed"):
        convert(path, Changing(lambda: change(path, data)))
