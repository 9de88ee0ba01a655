"""Each public function, method and command has a row in the benchmark, or a reason for none."""

import re
import subprocess
import sys
from pathlib import Path

from benchmarks.rows import NO_ROW, ROWS

ROOT = Path(__file__).parent.parent
EXCUSED = {name for names in NO_ROW.values() for name in names.split()}


def public_calls():
    """A constructor goes by the name of its class."""
    prefix = owner = ""
    for line in (ROOT / "tests/public_api.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            prefix = "dask." if line.endswith(".dask") else ""
        elif found := re.match(r"class (\w+)", line):
            owner = found[1]
        elif found := re.match(r"( *)(?:@\w+ )?(?:async )?def (\w+)", line):
            name = f"{owner}.{found[2]}" if found[1] else prefix + found[2]
            yield re.sub(r"\.__(init|new)__", "", name)
        elif line.startswith("jsonvalue "):
            yield line


def names_in_rows():
    for row in ROWS:
        yield from re.findall(r"`(jsonvalue \w+|[\w.]+)", row.job)
        yield from row.also.split()


def test_every_public_call_has_a_row_or_a_reason():
    calls = set(public_calls())
    assert {"serialize", "Codec", "Provider.load", "dask.infer", "jsonvalue check"} <= calls
    assert calls - set(names_in_rows()) - EXCUSED == set()


def test_a_reason_is_for_a_public_call_that_has_no_row():
    assert EXCUSED - set(public_calls()) == set()
    assert EXCUSED & set(names_in_rows()) == set()


def test_no_two_results_would_be_saved_under_one_name():
    keys = [(row.job, given.name) for row in ROWS for given in row.inputs]
    assert len(keys) == len(set(keys))


def test_listing_the_rows_needs_no_peer_and_no_corpus(monkeypatch):
    monkeypatch.delenv("JSONVALUE_TEST_DATA", raising=False)
    code = "import sys, benchmarks.rows; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"dask", "duckdb", "fastapi", "pyarrow", "pydantic", "simdjson"} & set(loaded)
