"""The response classes, and the sending of a streamed body."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, ClassVar

import anyio
from anyio.lowlevel import checkpoint
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

from jsonvalue.integrations.starlette.receiver import SharedReceiver
from jsonvalue.io.threads import WorkerThread, under_asyncio
from jsonvalue.options import WriterOptions
from jsonvalue.writing.plan import WritePlan, write_plan
from jsonvalue.writing.response_encoder import ResponseEncoder, short_text
from jsonvalue.writing.stream_encoder import END, AwaitItem

_STATUSES_WITHOUT_BODY = frozenset((*range(100, 200), 204, 205, 304))
# nginx's status for a request whose client disconnected.
_CLIENT_CLOSED_REQUEST = 499


class _EncodedResponse(Response):
    """Encodes a small value at once, and streams any other when it is sent."""

    _lines: ClassVar[bool]
    _streams = False

    def __init__(
        self,
        content: object,
        status_code: int = 200,
        headers: Mapping[str, str] | None = None,
        media_type: str | None = None,
        background: BackgroundTask | None = None,
        *,
        options: WriterOptions | None = None,
    ) -> None:
        self.status_code = status_code
        if media_type is not None:
            self.media_type = media_type
        self.background = background
        plan = write_plan(options)
        if status_code in _STATUSES_WITHOUT_BODY:
            self.body = b""
        elif not self._lines and (body := short_text(plan, content)):
            self.body = body
        else:
            encoder = ResponseEncoder(plan, content, self._lines)
            body = encoder.whole()
            if body is None:
                self._streams = True
                self._first_encoder: ResponseEncoder | None = encoder
                # Kept to encode it anew, since a response can be mounted as an app and sent again.
                self._plan_and_content: tuple[WritePlan, object] | None = plan, content
            else:
                self.body = body
        self.init_headers(headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._streams:
            return await super().__call__(scope, receive, send)
        encoder, self._first_encoder = self._first_encoder, None
        is_resend = encoder is None
        if encoder is None:
            if self._plan_and_content is None:
                raise _already_sent()
            encoder = ResponseEncoder(*self._plan_and_content, self._lines)
        start = {"status": self.status_code, "headers": self.raw_headers}
        try:
            await _BodySender(encoder, start, scope, send, self._lines, is_resend).run(receive)
        finally:
            if encoder.met_iterator:
                self._plan_and_content = None
        if self.background is not None:
            await self.background()


# FastAPI describes the body in OpenAPI only for a subclass of JSONResponse.
class JsonResponse(_EncodedResponse, JSONResponse):
    """Answers with anything that `aiter_chunks` takes.

    Text of up to about 1 MiB goes in one piece, with Content-Length. More than that, or a value
    with an iterator in it, is streamed. A small `options.buffer_size` lowers the limit.
    """

    media_type = "application/json"
    _lines = False


class JsonLinesResponse(_EncodedResponse):
    """Like `JsonResponse`, with a line for each record of an iterable or an asynchronous one."""

    media_type = "application/jsonl"
    _lines = True


class _Disconnected(Exception):
    """The client has disconnected."""


def _already_sent() -> RuntimeError:
    return RuntimeError("a response with an iterator in it can be sent only once")


class _BodySender:
    """Streams one body to one client. The status is not sent until the first chunk is ready."""

    def __init__(
        self,
        encoder: ResponseEncoder,
        start: Message,
        scope: Scope,
        send: Send,
        lines: bool,
        is_resend: bool,
    ) -> None:
        self._encoder = encoder
        self._start = start
        self._scope = scope
        self._send = send
        self._lines = lines
        self._is_resend = is_resend
        # A WebSocket handshake can be refused with a response.
        self._message_prefix = (
            "http.response" if scope["type"] == "http" else "websocket.http.response"
        )
        self._receiver = SharedReceiver.of(scope)
        self._thread = WorkerThread()
        # It interrupts the sending, for as long as there is any to interrupt.
        self._cancel: Callable[[], object] | None = None
        self._started = self._cancelled = False
        self._failure: Exception | None = None

    async def run(self, receive: Receive) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                if self._scope["type"] == "http":
                    tasks.start_soon(self._watch_for_disconnect, receive)
                await self._send_until_cancelled()
                tasks.cancel_scope.cancel()
            if self._failure is not None:
                await self._send_partial_body()
                raise self._failure
            if not self._started:
                # The client is gone, but middleware raises if no response is sent at all.
                self._start = {"status": _CLIENT_CLOSED_REQUEST, "headers": []}
                with suppress(_Disconnected):
                    await self._send_chunk(b"", more=False)
        finally:
            self._failure = None
            await self._close()

    async def _watch_for_disconnect(self, receive: Receive) -> None:
        """Before ASGI 2.4 `send` hides a disconnect, and an idle stream never calls it anyway."""
        try:
            await self._receiver.wait_for_disconnect(receive)
        except Exception as error:
            self._failure = error
        self._cancelled = True
        if self._cancel:
            self._cancel()

    async def _send_until_cancelled(self) -> None:
        """Under asyncio, cancel only once.

        An anyio scope would cancel every later `await` too, such as one in a generator's `finally`
        that releases a database connection.
        """
        if under_asyncio():
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as timeout:
                    await self._try_to_send(partial(timeout.reschedule, 0))
        else:
            with anyio.CancelScope() as scope:
                await self._try_to_send(scope.cancel)

    async def _try_to_send(self, cancel: Callable[[], object]) -> None:
        self._cancel = cancel
        try:
            await self._send_all()
        except (_Disconnected, ClientDisconnect):
            pass
        except Exception as error:
            # It is raised later: exception handlers would miss one in an ExceptionGroup.
            self._failure = error
        finally:
            self._cancel = None

    async def _send_all(self) -> None:
        encoder, buffer = self._encoder, self._encoder.buffer
        only_headers = self._scope.get("method") == "HEAD"
        # The first chunk may have been written when the response was made.
        chunk_ready = len(buffer.data) >= buffer.limit
        while not self._cancelled:
            if chunk_ready:
                await self._send_chunk(buffer.take(), more=True)
                if only_headers:
                    return await self._send_chunk(b"", more=False)
                # Encoding data in memory never awaits, so let other tasks run.
                await checkpoint()
                buffer.mark_sent()
            step = (
                await self._thread.call(encoder.advance) if encoder.blocking else encoder.advance()
            )
            chunk_ready = False
            if type(step) is AwaitItem:
                step.item = await anext(step.source, END)
            elif step is END:
                return await self._send_chunk(buffer.take(), more=False)
            elif step is not None:
                chunk_ready = bool(buffer.data)
            elif self._is_resend:
                # An earlier send of this response owns the iterators, and closes them.
                encoder.unfinished.clear()
                raise _already_sent()

    async def _send_chunk(self, chunk: bytes, more: bool) -> None:
        try:
            if not self._started:
                self._started = True
                self._receiver.response_started()
                await self._send({"type": f"{self._message_prefix}.start", **self._start})
            if not more:
                # A server reports the end of the response as a disconnect.
                self._cancel = None
            await self._send(
                {"type": f"{self._message_prefix}.body", "body": chunk, "more_body": more}
            )
        except OSError:
            raise _Disconnected from None

    async def _send_partial_body(self) -> None:
        """Send the records from before a failure. The server will then drop the connection."""
        if self._started and not self._cancelled:
            # HTTP/1.0 and some middleware hide the drop, and whole lines would look complete.
            unfinished_line = b"{" if self._lines else b""
            with suppress(Exception):
                await self._send_chunk(self._encoder.buffer.take() + unfinished_line, more=True)

    async def _close(self) -> None:
        encoder = self._encoder
        with anyio.CancelScope(shield=True):
            async with AsyncExitStack() as stack:
                stack.callback(self._thread.close)
                await self._thread.wait_until_idle()
                stack.callback(encoder.drop)
                for source in encoder.unfinished:
                    stack.push_async_callback(self._close_source, source)

    async def _close_source(self, source: Any) -> None:
        if type(source) is not AwaitItem:
            if hasattr(source, "close"):
                await self._thread.call(source.close)
        elif hasattr(source.source, "aclose"):
            await source.source.aclose()
