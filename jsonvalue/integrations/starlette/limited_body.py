"""A request's bytes: of the right media type, decompressed, and held to a size."""

from __future__ import annotations

import re
from collections.abc import AsyncGenerator, Collection, Iterator
from contextlib import aclosing, contextmanager

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from jsonvalue.integrations.starlette.receiver import SharedReceiver
from jsonvalue.io.compression import Decompressor, is_compressed
from jsonvalue.io.raw_errors import TransportError

_PIECE_SIZE = 64 * 1024
_MAGIC_SIZE = 16
_BYTES_PER_BRACKET = 6
_JSON_TYPE = re.compile(r"application/(.+\+)?json(-seq)?")
_JSON_LINES_TYPE = re.compile(r"application/(x-)?(jsonl|jsonlines|ndjson)")


def check_limit(name: str, limit: int | None) -> None:
    if limit is not None and (type(limit) is not int or limit < 1):
        raise ValueError(f"{name} must be None or a whole number of 1 or more, not {limit!r}")


def count_brackets(text: bytes) -> int:
    return text.count(b"[") + text.count(b"{")


def check_brackets(count: int, max_bytes: int | None) -> None:
    """Building half a million lists, and collecting them, holds the GIL for a third of a second."""
    if max_bytes is not None and count > (limit := max(max_bytes, 1 << 20) // _BYTES_PER_BRACKET):
        raise HTTPException(413, f"there are more than {limit:,} arrays and objects")


class LimitedBody:
    """`max_bytes` limits the bytes before and after decompression."""

    def __init__(
        self, request: Request, max_bytes: int | None, media_types: Collection[str]
    ) -> None:
        check_limit("max_bytes", max_bytes)
        self._request = request
        self._max_bytes = max_bytes
        declared = request.headers.get("content-length", "")
        if declared.isdecimal():
            # Unlike int, float takes any number of digits.
            self._check_size(float(declared))
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        self.is_lines = bool(_JSON_LINES_TYPE.fullmatch(media_type))
        if not (self.is_lines or _JSON_TYPE.fullmatch(media_type)):
            # A page on another site can post a form or plain text with the user's cookies.
            others = [media_types] if isinstance(media_types, str) else media_types
            if {media_type, "*/*"}.isdisjoint(map(str.lower, others)):
                raise HTTPException(415, "the Content-Type must be application/json")
        self._receiver = SharedReceiver.of(request.scope)
        self._receiver.claim_body()
        self._decompressor, self._unpacked_size, self._head = Decompressor(_PIECE_SIZE), 0, b""

    async def read_all(self) -> bytes:
        """Return the bytes as they were sent. The application can still read them afterwards."""
        with self._counting():
            data = await self._request.body()
        self._check_size(len(data))
        return data

    async def chunks(self) -> AsyncGenerator[bytes, None]:
        """Yield the bytes as they were sent."""
        size = 0
        with self._counting():
            async with aclosing(self._request.stream()) as chunks:
                async for chunk in chunks:
                    # Counted here too, because a cached body does not pass through `receive`.
                    size += len(chunk)
                    self._check_size(size)
                    if chunk:
                        yield chunk

    def release(self) -> None:
        self._receiver.release_body()

    def unpack(self, chunk: bytes, final: bool) -> Iterator[bytes]:
        """Yield the decompressed pieces of the next chunk."""
        try:
            for piece in self._decompressor.feed(chunk, final):
                self._unpacked_size += len(piece)
                self._check_size(self._unpacked_size)
                if len(self._head) < _MAGIC_SIZE:
                    self._head += piece[:_MAGIC_SIZE]
                    # The reader would decompress a second layer without any size limit.
                    if is_compressed(self._head):
                        raise HTTPException(400, "the body is compressed twice")
                yield piece
        except TransportError as error:
            raise HTTPException(400, error.reason) from None
        except ImportError as error:
            reason = f"this server cannot unpack {self._decompressor.name}"
            raise HTTPException(415, reason) from error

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
            self.release()

    def _check_size(self, size: float) -> None:
        if self._max_bytes is not None and size > self._max_bytes:
            raise HTTPException(413, f"the body is larger than {self._max_bytes:,} bytes")
