"""Options that act on JSON text: indentation, escapes, sorted keys and dropped nulls."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from json.encoder import encode_basestring, encode_basestring_ascii
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from jsonvalue.options import WriterOptions
from jsonvalue.speedups import ACCELERATED

if TYPE_CHECKING or ACCELERATED:
    from jsonvalue.speedups import _native

_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_TOKEN = rb"%b|\[\]|\{\}|[][{},:]|[^][{},:\s]++|\n" % _STRING
_UP_TO_SPACE = rb'((?:[^" \t\r\n]++|%b)*+)[ \t\r\n]*+' % _STRING
_STRING_OR_NON_FINITE = rb"(%b)|NaN|-?Infinity" % _STRING
_NOT_ASCII = "[^\x00-\x7e]+"
_HTML_ESCAPES = [(mark.encode(), b"\\u%04x" % ord(mark)) for mark in "<>&'\u2028\u2029"]


def new_copier(
    options: WriterOptions, respell_numbers: Callable[[bytes], bytes] | None
) -> _native.Copier:
    """Return the accelerator's writer of indexed values. The caller applies `escape`."""
    return _native.Copier(
        indent=None if options.indent is None else _unit(options),
        newline=options.newline.encode(),
        sort_keys=options.sort_keys,
        omit_null=options.omit_null,
        non_finite=options.non_finite,
        respell_numbers=respell_numbers,
    )


def encode_string(text: str) -> bytes:
    """Return a minimal JSON string. A lone surrogate, which UTF-8 cannot hold, is an escape."""
    return encode_basestring(text).encode(errors="backslashreplace")


def escape_text(text: bytes, options: WriterOptions) -> bytes:
    """Apply `escape` to JSON text, or to any piece of it that is cut between characters."""
    is_html = options.escape == "html"
    if options.escape == "minimal" or (not is_html and text.isascii() and 0x7F not in text):
        return text
    if ACCELERATED:
        return _native.escape(text, is_html)
    if not is_html:
        return re.sub(_NOT_ASCII, _escape_run, text.decode()).encode()
    for mark, escape in _HTML_ESCAPES:
        text = text.replace(mark, escape)
    return text


def _escape_run(run: re.Match[str]) -> str:
    return encode_basestring_ascii(run[0])[1:-1]


def line_break(options: WriterOptions, depth: int) -> bytes:
    """Return what starts a line inside `depth` containers: nothing, if the text is compact."""
    if options.indent is None:
        return b""
    return options.newline.encode() + _unit(options) * depth


def _unit(options: WriterOptions) -> bytes:
    return b" " * options.indent if isinstance(options.indent, int) else b"\t"


# Each function below takes valid JSON text, and all but the first take it compact. Those that
# keep it compact also take several values, with a line feed between each two.


def drop_spaces(text: bytes) -> bytes:
    return b"".join(re.findall(_UP_TO_SPACE, text))


def nullify_non_finite(compact: bytes) -> bytes:
    if b"NaN" not in compact and b"Infinity" not in compact:
        return compact
    return re.sub(_STRING_OR_NON_FINITE, lambda match: match[1] or b"null", compact)


def rearrange_members(compact: bytes, sort_keys: bool, omit_null: bool) -> bytes:
    """Sort each object's members, or keep only the last of each key and then drop the nulls.

    Keys get their minimal escapes, and so do all strings when sorting.
    """
    # The tokens of the current member, the innermost object's finished members, and those around.
    tokens: list[bytes] = []
    members: list[tuple[str, bytes]] | None = None
    outer: list[tuple[list[bytes], Any]] = []
    for token in re.findall(_TOKEN, compact):
        if token in (b"[", b"{"):
            outer.append((tokens, members))
            tokens, members = [], [] if token == b"{" else None
        elif members is not None and token in (b",", b"}"):
            members.append((json.loads(tokens[0]), b"".join(tokens[2:])))
            tokens = []
            if token == b"}":
                if omit_null:
                    members = [pair for pair in dict(members).items() if pair[1] != b"null"]
                if sort_keys:
                    members.sort(key=itemgetter(0))
                ordered = b",".join(encode_string(key) + b":" + text for key, text in members)
                tokens, members = outer.pop()
                tokens.append(b"{%b}" % ordered)
        elif token == b"]":
            elements = b"".join(tokens)
            tokens, members = outer.pop()
            tokens.append(b"[%b]" % elements)
        else:
            respells = sort_keys and b"\\" in token
            tokens.append(encode_string(json.loads(token)) if respells else token)
    return b"".join(tokens)


def indent_text(compact: bytes, options: WriterOptions, depth: int) -> bytes:
    """Lay out one value as if it stood `depth` containers deep."""
    if options.indent is None:
        return compact
    newline, unit = options.newline.encode(), _unit(options)
    text = bytearray()
    for token in re.findall(_TOKEN, compact):
        if token in (b"[", b"{"):
            depth += 1
            token += newline + unit * depth
        elif token in (b"]", b"}"):
            depth -= 1
            token = newline + unit * depth + token
        elif token == b",":
            token += newline + unit * depth
        elif token == b":":
            token = b": "
        text += token
    return bytes(text)
