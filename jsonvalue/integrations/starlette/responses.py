"""The response classes, which decide between one piece and a stream."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from starlette.background import BackgroundTask
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from jsonvalue.integrations.starlette.sending import Delivery, spent
from jsonvalue.options import WriterOptions
from jsonvalue.writing.plan import WritePlan, write_plan
from jsonvalue.writing.response_encoder import ResponseEncoder, short_text

_WITHOUT_BODY = frozenset((*range(100, 200), 204, 205, 304))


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
