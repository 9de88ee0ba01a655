"""Deep values in a thread with a small stack give a result or a LimitError, and never a crash."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import io, pickle, sys, threading
from dataclasses import dataclass
import jsonvalue as jv

@dataclass
class Link:
    a: "Link | None" = None

def converted(text, to_format, **settings):
    jv.convert(text + b"\\n" + text, io.BytesIO(), to_format=to_format, **settings)

def nested(wrap, depth):
    value = None
    for _ in range(depth):
        value = wrap(value)
    return value

load, styled = jv.deserialize_bytes, jv.WriterOptions(indent=1, sort_keys=True, omit_null=True)
provider = jv.Provider.from_sample({"a": {"a": {"a": None}}})
structs = sys.modules["structs"] = type(sys)("structs")
exec(provider.to_python("msgspec"), vars(structs))
rules = jv.Provider.from_schema({"properties": {"a": {"$ref": "#"}}, "minProperties": 2})
JOBS = {
    "select": lambda: load(text).select("$..a"),
    "build": lambda: load(text, jv.ReaderOptions(numbers="decimal")).to_python(),
    "compare": lambda: load(text) == load(text),
    "pickle": lambda: pickle.dumps(load(text)),
    "copy": lambda: jv.serialize(load(text), styled),
    "write": lambda: jv.serialize(nested(lambda value: {1: value}, depth)),
    "encode": lambda: jv.Codec(Link).encode(nested(Link, depth)),
    "decode": lambda: jv.Codec(Link).decode(text),
    "validate": lambda: provider.validate(text),
    "check": lambda: provider.load(text, validate=True),
    "structs": lambda: structs.load(text),
    "rules": lambda: rules.validate(b'{"b":1,"a":' * depth + b"{}" + b"}" * depth, full=True),
    "infer": lambda: jv.Provider.from_sample(text),
    "json": lambda: converted(text, "json", writer=styled),
    "csv": lambda: converted(text, "csv"),
    "parquet": lambda: converted(text, "parquet", where="@.a"),
}

def run():
    for name, job in JOBS.items():
        print(name, depth, flush=True)
        try:
            job()
        except jv.LimitError:
            assert depth > 400 or name == "rules"

threading.stack_size(256 * 1024)
for depth in (399, 1000):
    text = b'{"a":' * depth + b"null" + b"}" * depth
    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
"""


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer makes frames much larger")
def test_no_operation_overflows_a_stack_of_256_kib():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.returncode, done.stderr, done.stdout.split()[-2:]) == (0, "", ["parquet", "1000"])
