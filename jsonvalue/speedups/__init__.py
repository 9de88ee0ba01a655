"""The optional C accelerator, and the Python code that stands in for it.

This file chooses between them, once. `_native.pyi` describes the C module, whose source is in
`src/`; start reading that at `index.h`. Nothing here words an error: what a fast path cannot do
exactly, it declines.
"""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING


def _is_usable() -> bool:
    if os.environ.get("JSONVALUE_NO_SPEEDUPS", "0") not in ("", "0"):
        return False
    try:
        import_module("jsonvalue.speedups._native")
    except ImportError:
        return False
    return True


ACCELERATED = _is_usable()
STATUS = f"{'with' if ACCELERATED else 'without'} the C accelerator"

if TYPE_CHECKING or ACCELERATED:
    from jsonvalue.speedups._native import Array, Encoder, RecordBase, Scanner, Value, count_fitting
else:
    from jsonvalue.speedups.checker import Encoder
    from jsonvalue.speedups.estimate import count_fitting
    from jsonvalue.speedups.scan import Scanner
    from jsonvalue.speedups.value import Array, RecordBase, Value

__all__ = [
    "ACCELERATED",
    "STATUS",
    "Array",
    "Encoder",
    "RecordBase",
    "Scanner",
    "Value",
    "count_fitting",
]
