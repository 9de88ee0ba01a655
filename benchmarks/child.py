"""Run a case in a child process, since the accelerator is chosen once, at import."""

import functools
import os
import subprocess
import sys
from collections.abc import Callable, Iterator

from benchmarks.harness import ACCELERATED

Case = Callable[[], Iterator[str]]

_PRINT_ROWS = """
import importlib, sys
for line in getattr(importlib.import_module(sys.argv[1]), sys.argv[2])():
    print(line, flush=True)
"""


def without_accelerator(case: Case) -> Case:
    """Decorate a module-level case that yields only rows."""

    @functools.wraps(case)
    def rows() -> Iterator[str]:
        if os.environ.get("JSONVALUE_NO_SPEEDUPS") == "1":
            assert not ACCELERATED
            yield from case()
            return
        command = [sys.executable, "-c", _PRINT_ROWS, case.__module__, case.__name__]
        env = os.environ | {"JSONVALUE_NO_SPEEDUPS": "1", "PYTHONIOENCODING": "utf-8"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=env, encoding="utf-8") as child:
            yield from (line.rstrip("\n") for line in child.stdout)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, case.__name__)

    return rows
