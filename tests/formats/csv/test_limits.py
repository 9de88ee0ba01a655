"""Damaged and extreme CSV, in a process whose memory and processor time are capped."""

import io
import json
import os
import subprocess
import sys

import pytest

from jsonvalue import LimitError, ReaderOptions, convert

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs limits that are enforced")


@pytest.fixture
def capped(cli, tmp_path):
    import resource

    def run(text, *flags, megabytes=96):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (megabytes * 2**20,) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

        (tmp_path / "in.csv").write_text(text)
        return cli("convert", "in.csv", "--to", "jsonl", "--quiet", *flags, preexec_fn=cap)

    return run


def test_a_stray_quote_does_not_hold_the_rest_of_the_file(capped):
    text = 'a,b\n1,"oops\n' + f"2,{'x' * 10_000}\n" * 8000
    assert b"never closed at line 2, column 3" in capped(text).stderr
    done = capped(text, "--skip-bad", "--columns", "a", "--jobs", "1")
    assert done.stdout == b'{"a":2}\n' * 8000


def test_rows_that_each_reopen_a_quote_take_linear_time(capped):
    done = capped("a,b\n" + '5","6\n1,2\n' * 20_000, "--skip-bad")
    assert (done.stdout.count(b"\n"), done.stderr) == (20_000, b"skipped 20,000 bad records\n")


def test_a_cell_of_many_lines_is_still_read(capped):
    cell = "a line\n" * 5000
    assert json.loads(capped(f'a,b\n1,"{cell}"\n').stdout) == {"a": 1, "b": cell}


@pytest.mark.parametrize("unit", ["xx", "x\n"])
def test_a_large_cell_is_refused_at_the_limit(tmp_path, unit):
    def bytes_read():
        with open("/proc/self/io") as counts:
            return int(counts.readline().split()[1])

    (tmp_path / "in.csv").write_text(f'a,b\n1,"{unit * 15_000_000}"\n')
    before = bytes_read()
    with pytest.raises(LimitError, match="100,000 bytes at line 2"):
        convert(tmp_path / "in.csv", io.BytesIO(), reader=ReaderOptions(max_record_bytes=100_000))
    assert bytes_read() - before < 10_000_000


def test_a_stream_is_not_copied_to_the_end_of_a_large_cell():
    chunks = iter([b"a,b\n1,", *[b"x" * 100_000] * 100])
    with pytest.raises(LimitError, match="1,000 bytes at line 2"):
        convert(
            chunks, io.BytesIO(), from_format="csv", reader=ReaderOptions(max_record_bytes=1000)
        )
    assert len(list(chunks)) > 80


def test_the_columns_have_a_limit_that_can_be_raised(capped):
    text = ",".join(f"c{n}" for n in range(100_000)) + "\n" + ",".join("1" * 100_000)
    message = capped(text).stderr.decode()
    assert "100,000 columns, and the limit is 65,536" in message
    done = capped(text, *message.split()[-4:-2], megabytes=256)
    assert len(json.loads(done.stdout)) == 100_000


_CHILD = """
import io, json, threading
from jsonvalue import convert

def round_trip(text):
    table, back = io.BytesIO(), io.BytesIO()
    convert(text, table, from_format="jsonl", to_format="csv")
    convert(table.getvalue(), back, from_format="csv", to_format="jsonl")
    assert back.getvalue() == text
"""


def run_child(code):
    environment = os.environ | {"PYTHONMALLOC": "debug"}
    done = subprocess.run(
        [sys.executable, "-c", _CHILD + code], env=environment, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_long_strings_before_many_numbers_do_not_overrun_a_buffer():
    run_child("""
for count in (60, 125, 250):
    cell = ["x" * 1000] * count + [0.1234567890123456] * 1000
    round_trip(json.dumps({"v": cell}, separators=(",", ":")).encode() + b"\\n")
""")


def test_a_thousand_levels_fit_a_small_stack():
    run_child("""
def deep():
    round_trip(b'{"a":' + b"[" * 1000 + b"]" * 1000 + b"}\\n")
    round_trip(b'{"a":' * 1000 + b"1" + b"}" * 1000 + b"\\n")
    out = io.BytesIO()
    convert(b"a." * 999 + b"a\\n1\\n1\\n", out, from_format="csv", to_format="jsonl")
    assert out.getvalue() == (b'{"a":' * 1000 + b"1" + b"}" * 1000 + b"\\n") * 2

threading.stack_size(256 * 1024)
threading.Thread(target=deep).start()
""")
