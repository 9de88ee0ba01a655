"""The accelerator can be turned off, and the library says whether it is in use."""

import importlib.util
import os
import subprocess
import sys

import pytest

IS_BUILT = importlib.util.find_spec("jsonvalue.speedups._native") is not None
REPORT = """
import sys
{prelude}
import jsonvalue
from jsonvalue.cli import main

print(jsonvalue.serialize(jsonvalue.deserialize("[1.50]")))
print(jsonvalue.ACCELERATED, sys.modules.get("jsonvalue.speedups._native") is not None)
print(jsonvalue.ReaderOptions().explain())
print(jsonvalue.WriterOptions().explain())
sys.argv[1:] = ["--version"]
main()
"""
UNIMPORTABLE = 'sys.modules["jsonvalue.speedups._native"] = None'


@pytest.mark.parametrize(
    ("setting", "prelude", "expected"),
    [("", "", IS_BUILT), ("0", "", IS_BUILT), ("1", "", False), ("", UNIMPORTABLE, False)],
    ids=["empty", "0", "1", "not built"],
)
def test_every_report_follows_the_environment_variable(setting, prelude, expected):
    done = subprocess.run(
        [sys.executable, "-c", REPORT.format(prelude=prelude)],
        env={**os.environ, "JSONVALUE_NO_SPEEDUPS": setting},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    written, flags, *reports = done.stdout.splitlines()
    assert (written, flags) == ("[1.5]", f"{expected} {expected}")
    status = f"{'with' if expected else 'without'} the C accelerator"
    assert [status in report for report in reports] == [True] * 3
