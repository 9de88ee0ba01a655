"""Reading http and https URLs.

A cut response must be an error. urllib3, and so requests, accepts cut gzip and cut headers, and
http.client needs the checks of `StrictResponse`.
"""

from __future__ import annotations

import base64
import io
import re
import string
from collections.abc import Callable, Iterator
from http.client import HTTPException, HTTPResponse, IncompleteRead, InvalidURL
from typing import Any
from urllib import request
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote_to_bytes, urlsplit

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import SourceError
from jsonvalue.io.compression import Decompressor
from jsonvalue.io.file_objects import cut_body, read_chunks
from jsonvalue.io.names import public_url
from jsonvalue.options import ReaderOptions
from jsonvalue.path import printable

_HEADERS = {"Accept": "application/json, */*", "User-Agent": "jsonvalue"}
_DEFAULT_PORTS = {"http": 80, "https": 443}
# Success, but with only a range of the resource, or its difference from an earlier version.
_PARTIAL_STATUSES = (206, 226)
# Any coding in neither list is ignored: servers also put such things as "utf-8" there.
_CODINGS = ("gzip", "x-gzip", "deflate", "zstd", "bzip2", "x-bzip2", "xz")
_UNSUPPORTED_CODINGS = ("br", "compress", "x-compress", "dcb", "dcz", "aes128gcm")
_MAX_CODINGS = 4


def download(url: str, options: ReaderOptions, on_type: Callable[[str], None]) -> Iterator[bytes]:
    """Yield the body. `on_type` is given its media type before the first chunk."""
    shown = public_url(url)
    try:
        with _opener().open(request.Request(url, None, _HEADERS), timeout=options.timeout) as body:
            if body.status in _PARTIAL_STATUSES:
                raise SourceError(
                    f"{shown} answered HTTP {body.status} with a part, where all was asked for",
                    status=body.status,
                )
            on_type(body.headers.get_content_type())
            chunks = read_chunks(body, options.buffer_size)
            for coding in reversed(_codings(body)):
                decompressor = Decompressor(
                    options.buffer_size, options.max_record_bytes, deflate=coding == "deflate"
                )
                chunks = decompressor.decompress_all(chunks)
            yield from chunks
    except SourceError:
        raise
    except HTTPError as error:
        error.close()
        # urllib quotes the target of a redirect that it refuses.
        reason = re.sub(r"\w+://\S+", lambda target: public_url(target[0]), str(error.reason))
        status = printable(f"HTTP {error.code} {reason}")
        raise SourceError(f"{shown} answered {status}", status=error.code) from None
    except IncompleteRead:
        raise cut_body() from None
    except (InvalidURL, ValueError):
        # Their own messages would show the whole URL, with any password.
        hint = "in a login, write / as %2F, ? as %3F, # as %23 and brackets as %5B and %5D"
        raise SourceError(
            f"{shown} is not a URL that can be requested", hint=hint if "@" in url else None
        ) from None
    except (OSError, HTTPException) as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, TimeoutError):
            raise SourceError(
                f"{shown} timed out: it sent nothing for {options.timeout:g} seconds",
                hint=Advice("a larger ", Option("timeout", ...), " waits longer"),
            ) from None
        raise SourceError(f"{shown} could not be read: {printable(str(cause))}") from None


def _codings(body: StrictResponse) -> list[str]:
    """Return the layers of compression that the server applied, the innermost first."""
    named = body.listed("Content-Encoding") + body.listed("Transfer-Encoding")
    for coding in named:
        if coding in _UNSUPPORTED_CODINGS:
            raise HTTPException(f'its encoding "{coding}" is not supported')
    codings = [coding for coding in named if coding in _CODINGS]
    if len(codings) > _MAX_CODINGS:
        raise HTTPException(f"it is compressed more than {_MAX_CODINGS} times")
    return codings


def _opener() -> request.OpenerDirector:
    opener = request.OpenerDirector()
    # No handler for ftp or file, so that a redirect cannot lead there.
    for handler in (
        _UrlHandler,
        request.ProxyHandler,
        request.UnknownHandler,
        _StrictHandler,
        request.HTTPDefaultErrorHandler,
        request.HTTPRedirectHandler,
        request.HTTPErrorProcessor,
    ):
        opener.add_handler(handler())
    return opener


class _UrlHandler(request.BaseHandler):
    """Makes each URL ASCII, and moves its login to a header that only its own origin gets."""

    # Before the Host header is made from the URL.
    handler_order = 100

    def __init__(self) -> None:
        self._logins: dict[tuple[str, str | None, int], str] = {}

    def http_request(self, outgoing: request.Request) -> request.Request:
        parts = urlsplit(outgoing.full_url)
        login, _, host = parts.netloc.rpartition("@")
        if not host.isascii():
            name, colon, port = host.partition(":")
            host = name.encode("idna").decode() + colon + port
        target = urlsplit(f"//{host}")
        origin = parts.scheme, target.hostname, target.port or _DEFAULT_PORTS[parts.scheme]
        if login:
            pair = _escaped(login if ":" in login else f"{login}:")
            self._logins[origin] = "Basic " + base64.b64encode(unquote_to_bytes(pair)).decode()
        if login or not re.fullmatch("[!-~]*", outgoing.full_url):
            path, query = _escaped(parts.path), _escaped(parts.query)
            outgoing.full_url = parts._replace(netloc=host, path=path, query=query).geturl()
        if origin in self._logins:
            outgoing.add_unredirected_header("Authorization", self._logins[origin])
        return outgoing

    https_request = http_request


def _escaped(text: str) -> str:
    """Percent-encode what a URL cannot hold, and keep the escapes that it has."""
    return quote(text, safe=string.punctuation, errors="surrogateescape")


class _StrictHandler(request.HTTPSHandler, request.HTTPHandler):
    def do_open(self, http_class: Any, req: request.Request, **settings: Any) -> Any:
        def connect(*address: Any, **options: Any) -> Any:
            connection = http_class(*address, **options)
            connection.response_class = StrictResponse
            return connection

        return super().do_open(connect, req, **settings)


_MAX_LINE = 64 * 1024
_MAX_HEADER_LINES = 1000
_is_interim = re.compile(rb"HTTP/\S+\s+1(?!01)\d\d\s").match
_is_field = re.compile(rb"[!-9;-~]+:|[ \t]").match


class StrictResponse(HTTPResponse):
    """A response that notices a cut connection, which http.client often takes for the end."""

    def begin(self) -> None:
        stream = _WholeLines(self.fp.detach())
        try:
            self.fp = io.BufferedReader(io.BytesIO(_read_head(stream)))
            super().begin()
        finally:
            self.fp = stream
        if self.listed("Transfer-Encoding")[-1:] == ["chunked"]:
            # http.client misses it after another coding, and would give chunk sizes as data.
            self.chunked, self.chunk_left, self.length = True, None, None
        elif lengths := set(self.listed("Content-Length")):
            length = lengths.pop()
            if lengths or not re.fullmatch("[0-9]{1,19}", length):
                raise HTTPException("its Content-Length is not one number")
            if self.length is None:
                self.length = int(length)

    def listed(self, header: str) -> list[str]:
        """Return the comma-separated items of a header, in lower case."""
        items = ",".join(self.headers.get_all(header, ())).lower().split(",")
        return [item.strip() for item in items if item.strip()]


class _WholeLines(io.BufferedReader):
    """Refuses a cut line: the chunk size `00ff`, cut to `00`, would end the body."""

    def readline(self, size: int | None = -1, /) -> bytes:
        line = super().readline(size)
        if line and not line.endswith(b"\n") and len(line) != size:
            raise IncompleteRead(line)
        return line


def _read_head(stream: _WholeLines) -> bytes:
    """Return the status line and headers of the final response, past any such as 103."""
    lines: list[bytes] = []
    for _ in range(_MAX_HEADER_LINES):
        try:
            line = stream.readline(_MAX_LINE)
        except IncompleteRead:
            line = b""
        if not line:
            raise HTTPException("the connection closed before the end of the headers")
        if not line.endswith(b"\n"):
            break
        if not lines and not line.lstrip().startswith(b"HTTP/"):
            raise HTTPException("the answer is not HTTP")
        if line in (b"\r\n", b"\n"):
            if not _is_interim(lines[0]):
                return b"".join(lines) + line
            lines.clear()
        # http.client ignores all headers after a malformed one, even Content-Length.
        elif not lines or _is_field(line):
            lines.append(line)
    raise HTTPException("the headers are too long")
