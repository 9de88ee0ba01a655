"""Sharing a request's ASGI messages between the reader of its body and its streamed response.

ASGI delivers both the body and `http.disconnect` through one `receive`. A response that simply
waited for the disconnect would swallow parts of a body that the application is still reading.
"""

from __future__ import annotations

from collections import deque

import anyio
from starlette.types import Message, Receive, Scope

_KEY = "jsonvalue.receiver"
_MAX_BUFFERED_BYTES = 1 << 20
# The bytes that a buffered message is counted as, besides its body.
_MESSAGE_OVERHEAD = 256


class SharedReceiver:
    """Buffers the body messages that arrive while a response waits for a disconnect."""

    def __init__(self) -> None:
        self._receive_lock = anyio.Lock()
        self._buffered: deque[Message] = deque()
        self._buffered_bytes = 0
        self._changed: anyio.Event | None = None
        self._body_claimed = False
        self._responding = False
        self._body_dropped = False

    @staticmethod
    def of(scope: Scope) -> SharedReceiver:
        receiver: SharedReceiver = scope.get(_KEY) or scope.setdefault(_KEY, SharedReceiver())
        return receiver

    def claim_body(self) -> None:
        """Say that the body will be read, so that none of it may be dropped."""
        self._body_claimed = True

    def release_body(self) -> None:
        self._body_claimed = False
        self._notify()

    def response_started(self) -> None:
        self._responding = True
        self._notify()

    async def receive(self, receive: Receive) -> Message:
        """Return the next message for the reader of the body."""
        if self._body_dropped:
            raise RuntimeError(
                "the request body was dropped, as nothing was reading it when the response began; "
                "call stream_body or read_body before the first record"
            )
        if not self._buffered:
            async with self._receive_lock:
                if not self._buffered:
                    return await receive()
        message = self._buffered.popleft()
        self._buffered_bytes -= _size_of(message)
        self._notify()
        return message

    async def wait_for_disconnect(self, receive: Receive) -> None:
        """Return when `http.disconnect` arrives."""
        while True:
            while self._buffered_bytes > _MAX_BUFFERED_BYTES:
                if self._body_claimed or not self._responding:
                    self._changed = anyio.Event()
                    await self._changed.wait()
                else:
                    # Discard the unread body, so that `http.disconnect` can be received.
                    self._buffered.clear()
                    self._buffered_bytes, self._body_dropped = 0, True
            async with self._receive_lock:
                message = await receive()
                self._buffered.append(message)
                self._buffered_bytes += _size_of(message)
            if message["type"] == "http.disconnect":
                return

    def _notify(self) -> None:
        if self._changed is not None:
            self._changed.set()


def _size_of(message: Message) -> int:
    return len(message.get("body", b"")) + _MESSAGE_OVERHEAD
