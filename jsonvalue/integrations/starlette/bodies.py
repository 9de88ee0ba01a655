"""Reading a request's body as typed data, with the right HTTP status for each error."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import TYPE_CHECKING, Any, Self, TypeVar

from anyio.lowlevel import checkpoint
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from jsonvalue.errors import JsonError, LimitError, PathNotFoundError, ShapeError, without_hint
from jsonvalue.integrations.starlette.receiver import SharedReceiver
from jsonvalue.io.compression import Decompressor, is_compressed
from jsonvalue.io.raw_errors import TransportError
from jsonvalue.path import JsonPath
from jsonvalue.provider import Provider

if TYPE_CHECKING:
    from jsonvalue.codec import Codec
    from jsonvalue.reading.asynchronous import AsyncRecords
    from jsonvalue.reading.batches import OnError
    from jsonvalue.value.nodes import Json

T = TypeVar("T")
_PIECE_SIZE = 64 * 1024
_MAGIC_SIZE = 16
_JSON_LINES_TYPES = ("application/jsonl", "application/x-ndjson", "application/ndjson")


async def read_body(
    request: Request, types: Provider[T] | Codec[T], /, *, max_bytes: int | None = 1 << 20
) -> T:
    """Return the body as a provider's or a codec's type, checked in full.

    Raises `HTTPException`: 400 for bad JSON, 413 past `max_bytes`, 422 for a wrong shape.
    """
    _check_types(types)
    data = await _LimitedBody(request, max_bytes).read_all()
    try:
        return (
            types.load(data, validate=True) if isinstance(types, Provider) else types.decode(data)
        )
    except JsonError as error:
        raise _http_error(error) from error


def stream_body(
    request: Request,
    types: Provider[Any] | Codec[Any],
    /,
    at: JsonPath | None = None,
    *,
    max_bytes: int | None = 64 << 20,
    on_error: OnError | None = None,
) -> BodyRecords:
    """Yield the body's records to `async for` as they arrive. It raises what `read_body` does."""
    _check_types(types)
    body = _LimitedBody(request, max_bytes)
    if isinstance(types, Provider):
        return BodyRecords(body, types.astream(body, at, validate=True, on_error=on_error))
    return BodyRecords(body, types.astream(body, at, on_error=on_error))


class BodyRecords:
    """An async iterator of a request's records."""

    def __init__(self, body: _LimitedBody, records: AsyncRecords[Any]) -> None:
        self._body = body
        self._records = records

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        try:
            return await self._records.__anext__()
        except JsonError as error:
            raise _http_error(error) from error

    @property
    def envelope(self) -> Json:
        """The document without its records, as far as it has been read."""
        try:
            return self._records.envelope
        except LimitError as error:
            raise _http_error(error) from error

    async def aclose(self) -> None:
        """Stop reading the body."""
        await self._records.aclose()
        await self._body.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self.aclose()


def _check_types(types: object) -> None:
    if not isinstance(types, Provider):
        from jsonvalue.codec import Codec

        if not isinstance(types, Codec):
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


class _LimitedBody:
    """A request's decompressed bytes. `max_bytes` limits them before and after decompression."""

    def __init__(self, request: Request, max_bytes: int | None) -> None:
        if max_bytes is not None and (type(max_bytes) is not int or max_bytes < 1):
            raise ValueError(
                f"max_bytes must be None or a whole number of 1 or more, not {max_bytes!r}"
            )
        self._request = request
        self._max_bytes = max_bytes
        declared = request.headers.get("content-length", "")
        if declared.isdecimal():
            # Unlike int, float takes any number of digits.
            self._check_size(float(declared))
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        # Readers recognise JSON Lines by a source's file name.
        self.name = "body.jsonl" if media_type in _JSON_LINES_TYPES else "body.json"
        self._receiver = SharedReceiver.of(request.scope)
        self._receiver.claim_body()
        self._pieces = self._decompressed(self._raw_chunks())

    def __aiter__(self) -> AsyncGenerator[bytes, None]:
        return self._pieces

    async def aclose(self) -> None:
        await self._pieces.aclose()
        self._receiver.release_body()

    async def read_all(self) -> bytes:
        # body() caches the bytes, so the application can still read them afterwards.
        with self._counting():
            data = await self._request.body()
        self._check_size(len(data))
        return b"".join([piece async for piece in self]) if is_compressed(data) else data

    @contextmanager
    def _counting(self) -> Iterator[None]:
        """Wrap the request's `receive` to count bytes. Starlette has no public way to do that."""
        request, receive, size = self._request, self._request.receive, 0

        async def counted() -> Message:
            nonlocal size
            message = await self._receiver.receive(receive)
            size += len(message.get("body", b""))
            self._check_size(size)
            return message

        request._receive = counted
        try:
            yield
        finally:
            request._receive = receive
            self._receiver.release_body()

    async def _raw_chunks(self) -> AsyncGenerator[bytes, None]:
        size = 0
        with self._counting():
            async with aclosing(self._request.stream()) as chunks:
                async for chunk in chunks:
                    # Counted here too, because a cached body does not pass through `receive`.
                    size += len(chunk)
                    self._check_size(size)
                    if chunk:
                        yield chunk

    async def _decompressed(
        self, chunks: AsyncGenerator[bytes, None]
    ) -> AsyncGenerator[bytes, None]:
        decompressor, size, head, final = Decompressor(_PIECE_SIZE), 0, b"", False
        async with aclosing(chunks):
            while not final:
                chunk = await anext(chunks, b"")
                final = not chunk
                for piece in _decompress(decompressor, chunk, final):
                    size += len(piece)
                    self._check_size(size)
                    # The reader would decompress a second layer without any size limit.
                    if len(head) < _MAGIC_SIZE and is_compressed(
                        head := head + piece[:_MAGIC_SIZE]
                    ):
                        raise HTTPException(400, "the body is compressed twice")
                    yield piece
                    # One chunk can decompress to many pieces without an await, so let others run.
                    await checkpoint()

    def _check_size(self, size: float) -> None:
        if self._max_bytes is not None and size > self._max_bytes:
            raise HTTPException(413, f"the body is larger than {self._max_bytes:,} bytes")


def _decompress(decompressor: Decompressor, chunk: bytes, final: bool) -> Iterator[bytes]:
    try:
        yield from decompressor.feed(chunk, final)
    except TransportError as error:
        raise HTTPException(400, error.reason) from None
    except ImportError as error:
        raise HTTPException(415, f"this server cannot unpack {decompressor.name}") from error
