"""The response classes, and the sending of a streamed body."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Mapping
from concurrent.futures import Future
from contextlib import AsyncExitStack, suppress
from typing import Any, ClassVar

import anyio
import anyio.to_thread
from anyio.lowlevel import checkpoint
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

from jsonvalue.integrations.starlette.inbox import Inbox
from jsonvalue.io.threads import WorkerThread, await_in_asyncio, under_asyncio
from jsonvalue.options import WriterOptions
from jsonvalue.writing.plan import WritePlan, write_plan
from jsonvalue.writing.response_encoder import ResponseEncoder, short_text
from jsonvalue.writing.stream_encoder import END, AwaitItem

_WITHOUT_BODY = frozenset((*range(100, 200), 204, 205, 304))
# As nginx logs it.
_CLIENT_LEFT = 499


class _Encoded(Response):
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
        if status_code in _WITHOUT_BODY:
            self.body = b""
        elif not self._lines and (body := short_text(plan, content)):
            self.body = body
        else:
            walk = ResponseEncoder(plan, content, self._lines)
            body = walk.whole()
            if body is None:
                self._streams = True
                self._begun: ResponseEncoder | None = walk
                # A response can serve as an app, and be sent many times.
                self._again: tuple[WritePlan, object] | None = plan, content
            else:
                self.body = body
        self.init_headers(headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._streams:
            return await super().__call__(scope, receive, send)
        walk, self._begun = self._begun, None
        repeated = walk is None
        if walk is None:
            if self._again is None:
                raise spent()
            walk = ResponseEncoder(*self._again, self._lines)
        start = {"status": self.status_code, "headers": self.raw_headers}
        try:
            await Delivery(walk, start, scope, send, self._lines, repeated).run(receive)
        finally:
            if walk.met_iterator:
                self._again = None
        if self.background is not None:
            await self.background()


# FastAPI describes the body in OpenAPI only for a subclass of JSONResponse.
class JsonResponse(_Encoded, JSONResponse):
    """Answers with anything that `aiter_chunks` takes.

    Text that fits `options.buffer_size` goes in one piece, with Content-Length. More than that,
    or a value with an iterator in it, is streamed.
    """

    media_type = "application/json"
    _lines = False


class JsonLinesResponse(_Encoded):
    """Like `JsonResponse`, with a line for each record of an iterable or an asynchronous one."""

    media_type = "application/jsonl"
    _lines = True


class _Gone(Exception):
    """The client has left."""


def spent() -> RuntimeError:
    return RuntimeError("a response with an iterator in it can be sent only once")


class Delivery:
    """One walk on its way to one client. The status waits for the first chunk."""

    def __init__(
        self,
        walk: ResponseEncoder,
        start: Message,
        scope: Scope,
        send: Send,
        lines: bool,
        repeated: bool,
    ) -> None:
        self._walk = walk
        self._start = start
        self._scope = scope
        self._send = send
        self._lines = lines
        self._repeated = repeated
        # A WebSocket handshake can be refused with a response.
        self._kind = "http.response" if scope["type"] == "http" else "websocket.http.response"
        self._inbox = Inbox.of(scope)
        self._thread = WorkerThread(_await_in_any_loop)
        self._interruption = Interruption()
        self._started = False
        self._failure: Exception | None = None

    async def run(self, receive: Receive) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                if self._scope["type"] == "http":
                    tasks.start_soon(self._listen, receive)
                # Kept and raised later, since a handler would not know it inside a group.
                try:
                    async with self._interruption:
                        await self._send_all()
                except (_Gone, ClientDisconnect):
                    pass
                except Exception as error:
                    self._failure = error
                tasks.cancel_scope.cancel()
            if self._failure is not None:
                await self._break_off()
                raise self._failure
            if not self._started:
                # Nobody hears it, but middleware takes no response at all for a bug.
                self._start = {"status": _CLIENT_LEFT, "headers": []}
                with suppress(_Gone):
                    await self._send_chunk(b"", more=False)
        finally:
            self._failure = None
            await self._close()

    async def _listen(self, receive: Receive) -> None:
        """Before ASGI 2.4 `send` drops chunks in silence, and an idle producer never calls it."""
        try:
            await self._inbox.departure(receive)
        except Exception as error:
            self._failure = error
        self._interruption.trigger()

    async def _send_all(self) -> None:
        walk, buffer = self._walk, self._walk.buffer
        only_headers = self._scope.get("method") == "HEAD"
        # The first chunk may have been written when the response was made.
        due = len(buffer.data) >= buffer.limit
        while not self._interruption.triggered:
            if due:
                await self._send_chunk(buffer.take(), more=True)
                if only_headers:
                    return await self._send_chunk(b"", more=False)
                # Data in memory never waits, and would keep every other task from running.
                await checkpoint()
                buffer.mark_sent()
            step = await self._thread.call(walk.advance) if walk.blocking else walk.advance()
            due = False
            if type(step) is AwaitItem:
                step.item = await anext(step.source, END)
            elif step is END:
                return await self._send_chunk(buffer.take(), more=False)
            elif step is not None:
                due = bool(buffer.data)
            elif self._repeated:
                # They are another delivery's to close.
                walk.unfinished.clear()
                raise spent()

    async def _send_chunk(self, chunk: bytes, more: bool) -> None:
        try:
            if not self._started:
                self._started = True
                self._inbox.response_started()
                await self._send({"type": f"{self._kind}.start", **self._start})
            if not more:
                # A server reports the end of the response as a disconnect.
                self._interruption.disarm()
            await self._send({"type": f"{self._kind}.body", "body": chunk, "more_body": more})
        except OSError:
            raise _Gone from None

    async def _break_off(self) -> None:
        """Pass on the records from before a failure. The server will then drop the connection."""
        if self._started and not self._interruption.triggered:
            # HTTP/1.0 and some middleware hide the drop, and whole lines would look complete.
            unfinished_line = b"{" if self._lines else b""
            with suppress(Exception):
                await self._send_chunk(self._walk.buffer.take() + unfinished_line, more=True)

    async def _close(self) -> None:
        walk = self._walk
        with anyio.CancelScope(shield=True):
            async with AsyncExitStack() as stack:
                stack.callback(self._thread.close)
                await self._thread.wait_until_idle()
                stack.callback(walk.drop)
                for source in walk.unfinished:
                    stack.push_async_callback(self._close_source, source)

    async def _close_source(self, source: Any) -> None:
        if type(source) is not AwaitItem:
            if hasattr(source, "close"):
                await self._thread.call(source.close)
        elif hasattr(source.source, "aclose"):
            await source.source.aclose()


def _await_in_any_loop(future: Future[Any]) -> Awaitable[Any]:
    if under_asyncio():
        return await_in_asyncio(future)
    return anyio.to_thread.run_sync(future.result, limiter=anyio.CapacityLimiter(1))


class Interruption:
    """A block that another task can end.

    Under asyncio it is cancelled once. anyio would cancel every later `await` as well, such as the
    one in a generator's `finally` that gives a connection back.
    """

    def __init__(self) -> None:
        self.triggered = False
        self._armed = False

    async def __aenter__(self) -> None:
        self._block: asyncio.Timeout | anyio.CancelScope
        if under_asyncio():
            self._block = await asyncio.timeout(None).__aenter__()
        else:
            self._block = anyio.CancelScope().__enter__()
        self._armed = True

    async def __aexit__(self, *failure: Any) -> bool:
        self._armed = False
        if isinstance(self._block, anyio.CancelScope):
            return bool(self._block.__exit__(*failure))
        try:
            await self._block.__aexit__(*failure)
        except TimeoutError:
            return True
        return False

    def trigger(self) -> None:
        self.triggered = True
        if not self._armed:
            return
        if isinstance(self._block, anyio.CancelScope):
            self._block.cancel()
        else:
            self._block.reschedule(0)

    def disarm(self) -> None:
        self._armed = False
