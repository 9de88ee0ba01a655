"""Endless and very large input, read by a process that may not grow past a cap."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_AS")

PRELUDE = """
import io, resource, sys, zlib
from itertools import chain, repeat
from jsonvalue import *

def gzipped(chunks):
    packer = zlib.compressobj(1, wbits=31)
    return (packer.compress(chunk) for chunk in chunks)

class Discard:
    def write(self, data):
        return len(data)

size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 40_000_000,) * 2)
ROWS = b'{"id":1,"tags":["a","b"],"text":"%b"},' % (b"x" * 600) * 100
try:
    print(eval(sys.argv[1]))
except LimitError as error:
    print(error)
"""


def capped(expression, **variables):
    command, env = [sys.executable, "-c", PRELUDE, expression], os.environ | variables
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("start", "endless", "framing", "named"),
    [
        (b"", b"[", "auto", "max_depth"),
        (b"", b'{"a":', "auto", "max_depth"),
        (b"[", b"1", "auto", "4,300 digits"),
        (b'["', b"a", "auto", "max_record_bytes"),
        (b"[[", b"1,", "auto", "max_record_bytes"),
        (b"[{", b" ", "auto", "max_record_bytes"),
        (b"[/*", b"a", "auto", "max_record_bytes"),
        (b"[", b"1,", "lines", "max_record_bytes"),
    ],
)
def test_an_endless_compressed_input_meets_a_limit(start, endless, framing, named):
    source = f"gzipped(chain([{start}], repeat({endless} * 1_000_000)))"
    options = f"ReaderOptions(max_record_bytes=2_000_000, framing={framing!r})"
    assert named in capped(f"list(iter_records({source}, None, {options}))")


@pytest.mark.parametrize("variables", [{}, {"JSONVALUE_NO_SPEEDUPS": "1"}], ids=["as built", "off"])
@pytest.mark.parametrize(
    "call",
    ["list(iter_records(%s, None, %s))", "convert(%s, Discard(), to_format='csv', reader=%s)"],
)
def test_an_endless_record_is_not_built_before_its_limit(call, variables):
    # As lists, the text up to the limit would take twice the memory that the cap leaves.
    source = """gzipped(chain([b'[{"a":['], repeat(b'[],' * 100_000, 100)))"""
    options = "ReaderOptions(max_record_bytes=4_000_000)"
    assert "max_record_bytes" in capped(call % (source, options), **variables)


def test_deep_input_is_a_limit_even_when_recursion_is_not():
    assert "max_depth" in capped(
        "sys.setrecursionlimit(10**7) or deserialize('[' * 10**6, ReaderOptions(numbers='decimal'))"
    )


@pytest.mark.parametrize(
    ("start", "body", "end"), [("[", "ROWS", "0]"), ('"', "b'x' * 64_000", '"')]
)
def test_a_sibling_larger_than_memory_is_passed_over(start, body, end):
    source = f"chain([b'{{\"big\":{start}'], repeat({body}, 1500), [b'{end},\"rows\":[7]}}'])"
    assert capped(f"list(iter_records({source}, 'rows', plain=True))") == "[7]\n"


@pytest.mark.parametrize(
    "settings",
    [
        "at='a.rows', to_format='jsonl'",
        "writer=WriterOptions(indent=2, sort_keys=True)",
        "on_error=print",
    ],
)
def test_convert_copies_more_than_memory(settings):
    source = "chain([b'{\"a\":{\"rows\":['], repeat(ROWS, 1500), [b'0]}}'])"
    assert "rejected=0" in capped(f"convert({source}, Discard(), {settings})")


def test_a_window_of_2_gib_is_refused_before_it_is_allocated():
    assert "max_record_bytes" in capped(r"list(iter_records(b'(\xb5/\xfd\0\xa8\x09\0\0001'))")
