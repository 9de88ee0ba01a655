"""Calling a user's `default` or `Converter`, which may itself call a writer.

The fast path may call one in vain, and the streaming encoder then calls it again. If every nested
writer did so too, the number of calls would grow exponentially. So only the outermost one may.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

_inside = ContextVar("jsonvalue_inside_callback", default=False)

is_inside_callback: Callable[[], bool] = _inside.get


def call_back(function: Callable[[Any], Any], value: object) -> Any:
    token = _inside.set(True)
    try:
        return function(value)
    finally:
        _inside.reset(token)
