"""Estimating how much text Python values will make, without the accelerator."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

_BYTES_PER_VALUE = 8
_SHORT_SCALARS = frozenset((int, float, bool, type(None)))


def count_fitting(values: Iterable[object], size: int, contents_of: Callable[[Any], Any], /) -> int:
    """Return how many of the first values make about `size` bytes at most. It reads no further.

    `contents_of` gives, for a value of any other type than JSON's, a plain value of like size, or
    NotImplemented if it must be written by itself.
    """
    count = 0
    for value in values:
        pending: list[Any] = [value]
        # Each value is paid for before it is listed, so even a cycle ends the loop.
        for item in pending:
            kind = type(item)
            if kind is str:
                size -= len(item)
            elif kind is dict or kind is list or kind is tuple:
                size -= len(item) * _BYTES_PER_VALUE * (2 if kind is dict else 1)
                if size < 0:
                    return count
                pending += item.values() if kind is dict else item
            elif kind not in _SHORT_SCALARS:
                size -= _BYTES_PER_VALUE
                if size < 0 or (contents := contents_of(item)) is NotImplemented:
                    return count
                pending.append(contents)
        size -= _BYTES_PER_VALUE
        if size < 0:
            break
        count += 1
    return count
