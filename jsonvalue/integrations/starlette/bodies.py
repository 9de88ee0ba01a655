"""Reading a request's body as typed data, with the right HTTP status for each error."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import TYPE_CHECKING, Any, Self, TypeVar

from anyio.lowlevel import checkpoint
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from jsonvalue.errors import JsonError, LimitError, PathNotFoundError, ShapeError
from jsonvalue.integrations.starlette.inbox import Inbox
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
_PIECE = 64 * 1024
_HEAD = 16
_LINES_TYPES = ("application/jsonl", "application/x-ndjson", "application/ndjson")


async def read_body(
    request: Request, types: Provider[T] | Codec[T], /, *, max_bytes: int | None = 1 << 20
) -> T:
    """Return the body as a provider's or a codec's type, checked in full.

    Raises `HTTPException`: 400 for bad JSON, 413 past `max_bytes`, 422 for a wrong shape.
    """
    _check_types(types)
    data = await Upload(request, max_bytes).whole()
    try:
        return (
            types.load(data, validate=True) if isinstance(types, Provider) else types.decode(data)
        )
    except JsonError as error:
        raise _refusal(error) from error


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
    upload = Upload(request, max_bytes)
    if isinstance(types, Provider):
        return BodyRecords(upload, types.astream(upload, at, validate=True, on_error=on_error))
    return BodyRecords(upload, types.astream(upload, at, on_error=on_error))


class BodyRecords:
    """An async iterator of a request's records."""

    def __init__(self, upload: Upload, records: AsyncRecords[Any]) -> None:
        self._upload = upload
        self._records = records

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        try:
            return await self._records.__anext__()
        except JsonError as error:
            raise _refusal(error) from error

    @property
    def envelope(self) -> Json:
        """The document without its records, as far as it has been read."""
        try:
            return self._records.envelope
        except LimitError as error:
            raise _refusal(error) from error

    async def aclose(self) -> None:
        """Stop reading the body."""
        await self._records.aclose()
        await self._upload.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self.aclose()


def _check_types(types: object) -> None:
    if not isinstance(types, Provider):
        from jsonvalue.codec import Codec

        if not isinstance(types, Codec):
            raise TypeError(f"expected a Provider or a Codec, not {types!r}")


def _refusal(error: JsonError) -> HTTPException:
    if isinstance(error, ShapeError | PathNotFoundError):
        status = 422
    else:
        status = 413 if isinstance(error, LimitError) else 400
    detail = str(error)
    # A hint is about the server's code, unless it tells why a class's own check refused the value.
    if not (status == 422 and isinstance(error.__cause__, ValueError)):
        detail = detail.removesuffix(f"; {error.hint}")
    return HTTPException(status, detail.encode(errors="backslashreplace").decode())


class Upload:
    """A source for the readers, which they find no compression in."""

    def __init__(self, request: Request, max_bytes: int | None) -> None:
        if max_bytes is not None and (type(max_bytes) is not int or max_bytes < 1):
            raise ValueError(
                f"max_bytes must be None or a whole number of 1 or more, not {max_bytes!r}"
            )
        self._request = request
        self._most = max_bytes
        declared = request.headers.get("content-length", "")
        if declared.isdecimal():
            # float takes any number of digits.
            self._check(float(declared))
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        # The readers take the framing from a source's name.
        self.name = "body.jsonl" if media_type in _LINES_TYPES else "body.json"
        self._inbox = Inbox.of(request.scope)
        self._inbox.claim()
        self._pieces = self._unpacked(self._as_sent())

    def __aiter__(self) -> AsyncGenerator[bytes, None]:
        return self._pieces

    async def aclose(self) -> None:
        await self._pieces.aclose()
        self._inbox.release()

    async def whole(self) -> bytes:
        # Through body(), which keeps the bytes for whoever asks next.
        with self._counting():
            data = await self._request.body()
        self._check(len(data))
        return b"".join([piece async for piece in self]) if is_compressed(data) else data

    @contextmanager
    def _counting(self) -> Iterator[None]:
        """Stand between the request and the server. Starlette has no public way to do that."""
        request, receive, size = self._request, self._request.receive, 0

        async def counted() -> Message:
            nonlocal size
            message = await self._inbox.receive(receive)
            size += len(message.get("body", b""))
            self._check(size)
            return message

        request._receive = counted
        try:
            yield
        finally:
            request._receive = receive
            self._inbox.release()

    async def _as_sent(self) -> AsyncGenerator[bytes, None]:
        size = 0
        with self._counting():
            async with aclosing(self._request.stream()) as chunks:
                async for chunk in chunks:
                    # A body that was read before comes without a message to count.
                    size += len(chunk)
                    self._check(size)
                    if chunk:
                        yield chunk

    async def _unpacked(self, chunks: AsyncGenerator[bytes, None]) -> AsyncGenerator[bytes, None]:
        unpacker, size, head, final = Decompressor(_PIECE), 0, b"", False
        async with aclosing(chunks):
            while not final:
                chunk = await anext(chunks, b"")
                final = not chunk
                for piece in _pieces(unpacker, chunk, final):
                    size += len(piece)
                    self._check(size)
                    # A reader would unpack the second layer, and count none of it.
                    if len(head) < _HEAD and is_compressed(head := head + piece[:_HEAD]):
                        raise HTTPException(400, "the body is compressed twice")
                    yield piece
                    # One chunk can unpack to many pieces, with no wait between them.
                    await checkpoint()

    def _check(self, size: float) -> None:
        if self._most is not None and size > self._most:
            raise HTTPException(413, f"the body is larger than {self._most:,} bytes")


def _pieces(unpacker: Decompressor, chunk: bytes, final: bool) -> Iterator[bytes]:
    try:
        yield from unpacker.feed(chunk, final)
    except TransportError as flaw:
        raise HTTPException(400, flaw.reason) from None
    except ImportError as error:
        raise HTTPException(415, f"this server cannot unpack {unpacker.name}") from error
