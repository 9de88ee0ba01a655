"""Passing each record of an iterator through a function, and closing the iterator as usual."""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator
from typing import Any


def mapped(function: Callable[[Any], object], value: object) -> object | None:
    """Return an iterator of the same kind as `value`, or None if that is no iterator."""
    if isinstance(value, AsyncIterable):
        return _AsyncMapped(function, aiter(value))
    return _Mapped(function, value) if isinstance(value, Iterator) else None


# Not generators: closing one that has not started would leave the inner iterator open.
class _Mapped(Iterator[object]):
    def __init__(self, function: Callable[[Any], object], records: Iterator[object]) -> None:
        self._function, self._records = function, records

    def __next__(self) -> object:
        return self._function(next(self._records))

    def close(self) -> None:
        if close := getattr(self._records, "close", None):
            close()


class _AsyncMapped(AsyncIterator[object]):
    def __init__(self, function: Callable[[Any], object], records: AsyncIterator[object]) -> None:
        self._function, self._records = function, records

    async def __anext__(self) -> object:
        return self._function(await anext(self._records))

    async def aclose(self) -> None:
        if aclose := getattr(self._records, "aclose", None):
            await aclose()
