"""Reading a request's body as typed data, with the right HTTP status for each error.

A body is unpacked, parsed and checked in a worker thread, so that the server goes on answering.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any, Self, TypeVar

import anyio.to_thread
from anyio.lowlevel import checkpoint
from starlette.exceptions import HTTPException
from starlette.requests import Request

from jsonvalue.codec import Codec
from jsonvalue.errors import JsonError, LimitError, PathNotFoundError, ShapeError, without_hint
from jsonvalue.integrations.starlette.limited_body import (
    LimitedBody,
    check_brackets,
    check_limit,
    count_brackets,
)
from jsonvalue.integrations.starlette.record_feed import Problem, RecordFeed
from jsonvalue.io.compression import is_compressed
from jsonvalue.provider import Provider
from jsonvalue.provider.rule_checks import checked_loader, record_check

if TYPE_CHECKING:
    from jsonvalue.path import JsonPath
    from jsonvalue.reading.batches import OnError
    from jsonvalue.value.nodes import Json

T = TypeVar("T")
# Going to a thread takes longer than reading a body of this size.
_SMALL_BODY = 2048
# A piece may hold 30,000 records, and handing them over awaits nothing.
_RECORDS_PER_TURN = 256


async def read_body(
    request: Request,
    types: Provider[T] | Codec[T],
    /,
    *,
    max_bytes: int | None = 1 << 20,
    media_types: Collection[str] = (),
    full: bool = True,
) -> T:
    """Return the body as a provider's or a codec's type, checked in full.

    Raises `HTTPException`: 400 for bad JSON, 413 past `max_bytes`, 415 for a Content-Type that is
    neither JSON's nor in `media_types`, and 422 for a wrong shape or, if `full`, a broken rule.
    """
    _check_types(types)
    read = types.decode if isinstance(types, Codec) else checked_loader(types, full)
    body = LimitedBody(request, max_bytes, media_types)
    data = await body.read_all()

    def read_large() -> T:
        text = b"".join(body.unpack(data, True))
        check_brackets(count_brackets(text), max_bytes)
        return read(text)

    try:
        if len(data) <= _SMALL_BODY and not is_compressed(data):
            return read(data)
        return await anyio.to_thread.run_sync(read_large)
    except JsonError as error:
        raise _http_error(error) from error


def stream_body(
    request: Request,
    types: Provider[Any] | Codec[Any],
    /,
    at: JsonPath | None = None,
    *,
    max_bytes: int | None = 64 << 20,
    max_record_bytes: int | None = 1 << 20,
    max_rejects: int | None = 100_000,
    media_types: Collection[str] = (),
    full: bool = True,
    on_error: OnError | None = None,
) -> BodyRecords:
    """Yield the body's records to `async for` as they arrive. It raises what `read_body` does."""
    _check_types(types)
    check_limit("max_record_bytes", max_record_bytes)
    check_limit("max_rejects", max_rejects)
    check = record_check(types, at) if full and isinstance(types, Provider) else None
    body = LimitedBody(request, max_bytes, media_types)
    return BodyRecords(
        body, RecordFeed(body, types, at, check, max_record_bytes, on_error), max_rejects
    )


class BodyRecords:
    """An async iterator of a request's records. No thread waits for a slow client."""

    def __init__(self, body: LimitedBody, feed: RecordFeed, max_rejects: int | None) -> None:
        self._body, self._chunks, self._feed = body, body.chunks(), feed
        self._max_rejects, self._rejects, self._is_reading = max_rejects, 0, False
        # The reading of the current chunk.
        self._turns: Iterator[bool] | None = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        feed = self._feed
        while not self._is_reading:
            if feed.ready:
                if not len(feed.ready) % _RECORDS_PER_TURN:
                    await checkpoint()
                if type(item := feed.ready.popleft()) is not Problem:
                    return item
                if feed.on_error and item.raw is not None:
                    self._rejects += 1
                    if self._max_rejects and self._rejects > self._max_rejects:
                        await self.aclose()
                        raise HTTPException(413, f"over {self._max_rejects:,} records are bad")
                    feed.on_error(item.error, item.raw)
                elif isinstance(item.error, JsonError):
                    raise _http_error(item.error) from item.error
                else:
                    raise item.error
            elif feed.has_ended:
                await self.aclose()
                raise StopAsyncIteration
            else:
                self._is_reading = True
                turns = self._turns or feed.read(await anext(self._chunks, b""))
                self._turns = turns if await anyio.to_thread.run_sync(next, turns, False) else None
                self._is_reading = False
        raise RuntimeError("reading was interrupted, and cannot go on; records may remain")

    @property
    def envelope(self) -> Json:
        """The document without its records, as far as it has been read."""
        try:
            return self._feed.records.envelope
        except LimitError as error:
            raise _http_error(error) from error

    async def aclose(self) -> None:
        """Stop reading the body."""
        self._feed.has_ended = True
        self._feed.ready.clear()
        await self._chunks.aclose()
        self._body.release()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self.aclose()


def _check_types(types: object) -> None:
    if not isinstance(types, Provider | Codec):
        raise TypeError(f"expected a Provider or a Codec, not {types!r}")


def _http_error(error: JsonError) -> HTTPException:
    if isinstance(error, ShapeError | PathNotFoundError):
        status = 422
    else:
        status = 413 if isinstance(error, LimitError) else 400
    # Hints are meant for the server's developer, except one that holds a class's own ValueError.
    shows_hint = status == 422 and isinstance(error.__cause__, ValueError)
    detail = str(error) if shows_hint else without_hint(error)
    return HTTPException(status, detail.encode(errors="backslashreplace").decode())
