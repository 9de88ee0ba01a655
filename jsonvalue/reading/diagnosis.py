"""Saying what input that is not JSON looks like."""

from __future__ import annotations

import re

from jsonvalue.io.encoding import ENCODING_HINT
from jsonvalue.io.raw_errors import RawError
from jsonvalue.path import quote

_AT_START = (
    (
        rb"(?i)<(?:!doctype html|html|head|body|h1|title)",
        "this looks like HTML, such as an error page",
    ),
    (rb"<", "this looks like HTML or XML"),
    (
        rb"\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd",
        "this looks compressed; deserialize_stream unpacks it",
    ),
    (rb"PK\x03\x04", "this looks like a zip archive or a workbook; unpack or export it first"),
    (rb"PAR1|ARROW1", "this looks like a Parquet or Arrow file"),
    (rb"\xff\xfe|\xfe\xff|\x00", 'this looks like UTF-16 or -32; name it, as in encoding="utf-16"'),
    (rb"HTTP/\d", "this looks like an HTTP response with its headers"),
    (rb"[\w$.]+\(", "this looks like a function call (JSONP) around the data"),
    (rb"(?:---|[\w-]+:)\s", "this looks like YAML"),
    (
        rb"[\w .-]+(?:[,;\t][\w .-]+)+[\r\n]",
        'this looks like CSV, which convert reads with from_format="csv"',
    ),
)
_ANYWHERE = (
    (rb"'", "this looks like a Python literal; JSON strings take double quotes"),
    (rb"(?:True|False|None)\b", "this looks like a Python literal; JSON has true, false and null"),
    (rb"undefined\b", "this looks like JavaScript; JSON has null"),
    (rb"[+-]?(?:nan|inf)\b", "only the spellings NaN, Infinity and -Infinity are read"),
    (rb"\xe2\x80[\x98\x99\x9c\x9d]", "this is a typographic quote; JSON takes straight ones"),
    (rb"\xc2\xa0", "this is a no-break space; JSON takes plain ones"),
    (rb"```", "this looks like a Markdown code fence; take out the lines with ```"),
    (rb"#", "a comment starts with // or /*"),
    (rb"-?0[0-9]+(?![-\w])", "a JSON number has no leading zero"),
    (rb"\x1e", "read RS-separated values with iter_records"),
    (rb"\x00", 'if this is UTF-16 or -32, name it, as in encoding="utf-16"'),
)


def unexpected(token: bytes, ahead: bytes, expected: str, at_start: bool) -> RawError:
    """Describe a token that cannot stand here. `ahead` is the text from the token on."""
    looks = (*_AT_START, *_ANYWHERE) if at_start else _ANYWHERE
    hint = next((look for pattern, look in looks if re.match(pattern, ahead)), None)
    if token[0] >= 0x80:
        found = ahead.decode(errors="replace")[0]
        if found == "\ufffd":
            return not_utf8(token[0], None, hint)
        shown = quote(found)
    elif token.startswith(b'"'):
        shown = "a string"
    else:
        shown = quote(token.decode(), 30)
    if hint is None and "key" in expected and token[:1].isalpha():
        hint = "a JSON key takes double quotes"
    return RawError(f"expected {expected}, found {shown}", hint=hint)


def not_utf8(byte: int, index: int | None, hint: str | None = None) -> RawError:
    return RawError(f"the byte 0x{byte:02x} is not valid UTF-8", index, hint=hint or ENCODING_HINT)
