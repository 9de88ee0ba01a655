"""`TypedRecords` for `async for`. It is apart, so that only its users import asyncio."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic

from jsonvalue.provider.envelope import Root, T
from jsonvalue.reading.asynchronous import AsyncBatches, AsyncRecords
from jsonvalue.reading.record_push import RecordPushReader
from jsonvalue.reading.records import Expand


class AsyncTypedRecords(AsyncRecords[T], Generic[T, Root]):
    """What `Provider.astream` returns: typed records for `async for`, with the typed `root`."""

    def __init__(
        self,
        batches: AsyncBatches,
        expand: Expand[T],
        read_envelope: Callable[[RecordPushReader], Root],
    ) -> None:
        super().__init__(batches, expand)
        self._read_envelope = read_envelope

    @property
    def root(self) -> Root:
        """The `envelope` as the provider's root type. It is whole once the records have ended."""
        return self._read_envelope(self._batches.reader)
