"""Detecting the encoding, and turning any input into UTF-8."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterator

from jsonvalue.advice import Advice, Option
from jsonvalue.io.raw_errors import TransportError

BYTE_ORDER_MARK = codecs.BOM_UTF8
ENCODING_HINT = Advice(
    "name the encoding that the file was saved in, such as ", Option("encoding", "cp1252")
)


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def is_encodable(text: str) -> bool:
    """Say whether text can be written as UTF-8, which has no form for a lone surrogate."""
    return text.isascii() or not re.search("[\ud800-\udfff]", text)


def _detect(head: bytes) -> tuple[str, int]:
    # Padded, since the library takes any input of one or three bytes for UTF-8.
    codec: str = json.detect_encoding(head[:4].ljust(4))
    if codec in ("utf-16", "utf-32"):
        # These names mean a byte order mark. A decoder that starts past it must be told the order.
        codec += "-le" if head.startswith(codecs.BOM_UTF16_LE) else "-be"
        return codec, len("\ufeff".encode(codec))
    return ("utf-8", len(BYTE_ORDER_MARK)) if codec == "utf-8-sig" else (codec, 0)


def choose_codec(head: bytes, encoding: str | None) -> tuple[str, int]:
    """Return the codec for input that starts with `head`, and the size of its byte order mark."""
    detected, mark = _detect(head)
    if encoding is None:
        return detected, mark
    named = codecs.lookup(encoding).name.removesuffix("-sig")
    # UTF-8's own mark starts no JSON in any other encoding, so it outranks the name.
    if detected.startswith(named) or head.startswith(codecs.BOM_UTF8):
        return detected, mark
    return f"{named}-le" if named in ("utf-16", "utf-32") else named, 0


def to_utf8(document: str | bytes, encoding: str | None) -> bytes:
    if isinstance(document, str):
        return document.encode().removeprefix(BYTE_ORDER_MARK)
    codec, mark = choose_codec(document[:4], encoding)
    return document[mark:] if codec == "utf-8" else document[mark:].decode(codec).encode()


class Transcoder:
    """Turns chunks of text or bytes into UTF-8. UTF-8 passes unchecked: the parsers check it."""

    def __init__(self, encoding: str | None) -> None:
        self._encoding = encoding
        self._head = b""
        self._decoder: codecs.IncrementalDecoder | None = None
        self.codec = ""
        self.mark_size = 0

    def feed(self, chunk: str | bytes, final: bool = False) -> Iterator[bytes]:
        if isinstance(chunk, str):
            # A lone surrogate becomes invalid UTF-8, which the parser reports with its position.
            chunk, self._encoding = chunk.encode(errors="surrogatepass"), "utf-8"
        if not self.codec:
            head = self._head = self._head + chunk
            plain = len(head) >= 2 and 0 < head[0] < 128 and head[1] != 0
            if len(head) < 4 and not plain and not final:
                return
            self.codec, self.mark_size = choose_codec(head, self._encoding)
            if self.codec != "utf-8":
                self._decoder = codecs.getincrementaldecoder(self.codec)()
            chunk, self._head = head[self.mark_size :], b""
        if self._decoder is None:
            yield chunk
            return
        try:
            yield self._decoder.decode(chunk, final).encode(errors="surrogatepass")
        except UnicodeDecodeError as error:
            yield error.object[: error.start].decode(self.codec, "ignore").encode(errors="ignore")
            if final:
                raise TransportError("the input ends inside a character", truncated=True) from None
            raise TransportError(
                f"the input is not valid {self.codec}", hint=ENCODING_HINT
            ) from None
