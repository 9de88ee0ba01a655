"""Sending a streamed body, until it ends, it fails or the client leaves."""

from __future__ import annotations

from contextlib import AsyncExitStack, suppress
from typing import Any

import anyio
from anyio.lowlevel import checkpoint
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from jsonvalue.integrations.starlette.inbox import Inbox
from jsonvalue.integrations.starlette.waiting import Interruption, OwnThread
from jsonvalue.writing.response_encoder import ResponseEncoder
from jsonvalue.writing.stream_encoder import END, AwaitItem

# As nginx logs it.
_CLIENT_LEFT = 499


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
        self._thread = OwnThread()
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
                stack.callback(self._thread.release)
                await self._thread.settle()
                stack.callback(walk.drop)
                for source in walk.unfinished:
                    stack.push_async_callback(self._close_source, source)

    async def _close_source(self, source: Any) -> None:
        if type(source) is not AwaitItem:
            if hasattr(source, "close"):
                await self._thread.call(source.close)
        elif hasattr(source.source, "aclose"):
            await source.source.aclose()
