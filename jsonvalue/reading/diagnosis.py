"""Saying what input that is not JSON looks like."""

from __future__ import annotations

import re

from jsonvalue.advice import Advice, Option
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
    (
        rb"\xff\xfe|\xfe\xff|\x00",
        Advice("this looks like UTF-16 or -32; name it, as in ", Option("encoding", "utf-16")),
    ),
    (rb"HTTP/\d", "this looks like an HTTP response with its headers"),
    (rb"[\w$.]+\(", "this looks like a function call, and not like data"),
    (rb"(?:---|[\w-]+:)\s", "this looks like YAML"),
    (
        rb"[\w .-]+(?:[,;\t][\w .-]+)+[\r\n]",
        Advice("this looks like CSV, which convert reads with ", Option("from_format", "csv")),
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
    (rb"\x00", Advice("if this is UTF-16 or -32, name it, as in ", Option("encoding", "utf-16"))),
)

_SERVER_EVENTS = rb'retry: ?\d|:[\s\w]|(?:id:.*\s+)?(?:event: ?\S|data: ?[\[{"\d])'
_SERVER_EVENTS_HINT = Advice(
    "this looks like server-sent events; read them as records with ", Option("framing", "sse")
)

_DROP_TO_BRACE = "if each line has such a prefix, as in a log, sed 's/^[^{]*//' drops it"
_DROP_TO_BRACKET = "if each line has such a prefix, as in a log, sed 's/^[^[]*//' drops it"
_NUMBERS = rb"(?:-?[0-9][-+.0-9eE]*+[ \t]++)++"
# What stands before JSON on its line, and how to drop it. The group is the prefix.
_PREFIXES = (
    (
        rb"(\)\]\}',?|(?:for ?\(;;\)|while ?\((?:1|true)\));)",
        "it guards against script inclusion, and sed '1s/^[^[{]*//' drops it",
    ),
    (
        rb"((?:(?:var|let|const|export) +)*+[A-Za-z_$][\w$.\[\]'\"]*+ *=)\s*[\[{]",
        "this is a JavaScript assignment, and sed '1s/^[^=]*=//; $s/;[[:space:]]*$//' drops it",
    ),
    (
        rb"(export default)\s*[\[{]",
        "this is a JavaScript module, and sed '1s/^[^[{]*//; $s/;[[:space:]]*$//' drops it",
    ),
    (
        rb"((?:/\*\*/ *)?(?:typeof [^(\n]*&& *)?[\w$.]++ ?\()\s*[\[{]",
        "this is a function call (JSONP), and sed '1s/^[^(]*(//; $s/)[^)]*$//' drops it",
    ),
    (rb'([^{\[\n"<][^{\[\n]*+)\[ *(?:\{ *"|")', _DROP_TO_BRACKET),
    (rb'((?:\[[^{\[\]\n",]*+\]|[^{\[\n"<])[^{\n]*+)\{ *"', _DROP_TO_BRACE),
)


def prefix_hint(line: bytes, error_at: int, line_number: int) -> str | None:
    """Say what stands before the JSON on a line, if that holds the error, and how to drop it."""
    # Binary data, a record separator and a code fence have hints of their own.
    if re.match(rb"[^{]*?(?:[\x00-\x08\x1e]|```)", line):
        return None
    for pattern, remedy in _PREFIXES:
        match = re.match(pattern, line)
        if match and error_at < match.end(1) and (prefix := match[1]).strip():
            return _stands_before(prefix, remedy.replace("sed '1s", f"sed '{line_number}s"))
    return None


def number_prefix_hint(line: bytes) -> str | None:
    """Do the same for numbers, such as a log's time, which are themselves JSON."""
    match = re.match(rb"%b[\[{]" % _NUMBERS, line)
    if match is None:
        return None
    remedy = _DROP_TO_BRACE if match[0].endswith(b"{") else _DROP_TO_BRACKET
    return _stands_before(match[0][:-1], remedy)


def _stands_before(prefix: bytes, remedy: str) -> str:
    return f"{quote(prefix.strip().decode(errors='replace'), 60)} stands before the JSON; {remedy}"


def unexpected(
    token: bytes, ahead: bytes, expected: str, at_start: bool, hint: str | None = None
) -> RawError:
    """Describe a token that cannot stand here. `ahead` is the text from the token on."""
    looks = (*_AT_START, *_ANYWHERE) if at_start else _ANYWHERE
    if at_start and re.match(_SERVER_EVENTS, ahead):
        hint = _SERVER_EVENTS_HINT
    hint = hint or next((look for pattern, look in looks if re.match(pattern, ahead)), None)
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
