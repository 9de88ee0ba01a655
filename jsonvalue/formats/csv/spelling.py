"""Records whose numbers are kept as they were written, so that no digit is lost to a float.

A spelled tree is a tree in which a number may also be an `orjson.Fragment` of its text.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import msgspec
import orjson

from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import format_trail
from jsonvalue.reading import dialect
from jsonvalue.reading.batches import Batch
from jsonvalue.value.tree import NON_FINITE, Tree, too_deep
from jsonvalue.writing.layout import drop_nulls, encode_string, escape_text
from jsonvalue.writing.scalars import scalar_text

_decode_values = msgspec.json.Decoder(float_hook=orjson.Fragment).decode_lines
# msgspec reads -0 as 0. A false alarm, from inside a string, only costs time.
_minus_zero = re.compile(rb"-0(?![0-9.eE])").search
_REFUSALS = (ValueError, RecursionError)


def _first_wins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, item in pairs:
        members.setdefault(key, item)
    return members


def _integer(text: str) -> object:
    return orjson.Fragment(text) if text == "-0" else dialect.read_integer(text)


_SLOW_DECODERS = {
    first: json.JSONDecoder(
        parse_float=orjson.Fragment,
        parse_int=_integer,
        parse_constant=NON_FINITE.__getitem__,
        object_pairs_hook=_first_wins if first else None,
    ).decode
    for first in (False, True)
}


def read_quickly(text: bytes, options: ReaderOptions) -> list[Tree] | None:
    """Read values that the reader has already passed, or return None if any needs more care."""
    if options.duplicate_keys == "first" or options.engine != "auto":
        return None
    try:
        return None if _minus_zero(text) else _decode_values(text)
    except _REFUSALS:
        return None


def respelled(batch: Batch, options: ReaderOptions) -> list[Tree]:
    """Read a batch's records again from their text."""
    texts = list(map(batch.raw, range(len(batch.values))))
    if (trees := read_quickly(b"\n".join(texts), options)) is not None:
        return trees
    decode = _SLOW_DECODERS[options.duplicate_keys == "first"]
    trees = []
    for text, trail in zip(texts, batch.trails(), strict=True):
        try:
            trees.append(decode(dialect.strip_extensions(text + b"\n", options).decode()))
        except RecursionError:
            raise too_deep("write as CSV", format_trail(trail)) from None
    return trees


def json_lines(trees: Sequence[Tree], writer: WriterOptions) -> str:
    """Return spelled trees as compact JSON, with line feeds between them."""
    sort = orjson.OPT_SORT_KEYS if writer.sort_keys else 0
    try:
        text = b"\n".join(map(partial(orjson.dumps, option=sort) if sort else orjson.dumps, trees))
    except TypeError:
        text = b"\n".join(b"".join(_tokens(tree, writer)) for tree in trees)
    if writer.omit_null:
        text = drop_nulls(text)
    return escape_text(text, writer).decode()


def _tokens(tree: Tree, writer: WriterOptions) -> Iterator[bytes]:
    """For what orjson refuses: big integers, decimals, NaN, lone surrogates and deep nesting."""
    pending = [tree]
    while pending:
        item = pending.pop()
        kind = type(item)
        if kind is bytes:
            yield item
        elif kind is orjson.Fragment:
            yield b"%b" % orjson.dumps(item)
        elif kind is list or kind is tuple:
            inner = [part for element in item for part in (b",", element)]
            pending += reversed([b"[", *inner[1:], b"]"])
        elif kind is dict:
            keys = sorted(item) if writer.sort_keys else item
            inner = [part for key in keys for part in (b",", encode_string(key) + b":", item[key])]
            pending += reversed([b"{", *inner[1:], b"}"])
        else:
            yield scalar_text(item, None, writer)
