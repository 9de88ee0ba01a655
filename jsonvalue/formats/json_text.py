"""Taking JSON text apart one level at a time, and putting it together with nothing respelled."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, Self

from jsonvalue.path import Key
from jsonvalue.reading.dialect import STRING
from jsonvalue.writing.layout import encode_string

_VALUE = rb"([\[{]|%b|[^\s,\]}]++)" % STRING
_member = re.compile(rb"[\s,]*+(%b)\s*+:\s*+%b" % (STRING, _VALUE)).match
_element = re.compile(rb"[\s,]*+()%b" % _VALUE).match
_next_bracket = re.compile(rb'(?:[^"\[\]{}]++|%b|)*+([\[{])?' % STRING).match


class SpelledKey(str):
    """A key that was written with escapes."""

    text: bytes

    def __new__(cls, text: bytes) -> Self:
        key = super().__new__(cls, json.loads(text))
        key.text = text
        return key


class ShadowedKey:
    """A key that a later member repeats. It equals no other, so its member is only copied."""

    def __init__(self, key: str) -> None:
        self.key = key


def key_of(key: Any) -> Any:
    return key.key if isinstance(key, ShadowedKey) else key


def split(value: Any) -> Any:
    """Turn the valid text of a container into a dict or a list of texts. Leave all else alone."""
    if type(value) is not bytes or value[0] not in b"[{":
        return value
    is_object, at = value[0] == ord("{"), 1
    keys, texts = [], []
    while match := (_member if is_object else _element)(value, at):
        start, at = match.span(2)
        if value[start] in b"[{":
            at = _end_of_container(value, at)
        keys.append(match[1])
        texts.append(value[start:at])
    if not is_object:
        return texts
    names = [SpelledKey(key) if b"\\" in key else key[1:-1].decode() for key in keys]
    members: dict[Any, bytes] = dict(zip(names, texts, strict=True))
    if len(members) == len(names):
        return members
    last = {name: place for place, name in enumerate(names)}
    return {
        name if last[name] == place else ShadowedKey(name): text
        for place, (name, text) in enumerate(zip(names, texts, strict=True))
    }


def _end_of_container(text: bytes, at: int) -> int:
    depth = 1
    while depth:
        match = _next_bracket(text, at)
        assert match
        at, depth = (match.end(), depth + 1) if match[1] else (match.end() + 1, depth - 1)
    return at


@lru_cache(maxsize=4096)
def _label(key: str) -> bytes:
    return encode_string(key) + b":"


def replace_member(text: bytes, key: str, old: bytes, new: bytes) -> bytes | None:
    """Change a member that `text` is known to have, at any depth, without taking it apart.

    Return None if another member looks the same, or if the key may be spelled in another way.
    """
    ends = [found.end() for found in _find_labels(key)(text) if text.startswith(old, found.end())]
    if len(ends) != 1 or b"\\u" in text or b"\\/" in text:
        return None
    return text[: ends[0]] + new + text[ends[0] + len(old) :]


@lru_cache(maxsize=256)
def _find_labels(key: str) -> Callable[[bytes], Iterable[re.Match[bytes]]]:
    return re.compile(re.escape(encode_string(key)) + rb"\s*:\s*").finditer


def join(value: Any) -> bytes:
    """Undo `split`, at any number of levels. None is null, and a str is a key."""
    if type(value) is bytes:
        return value
    if type(value) is dict:
        members = [
            (_label(key) if type(key) is str else join(key) + b":")
            + (item if type(item) is bytes else join(item))
            for key, item in value.items()
        ]
        return b"{%b}" % b",".join(members)
    if type(value) is list:
        return b"[%b]" % b",".join(map(join, value))
    if type(value) is ShadowedKey:
        return join(value.key)
    if type(value) is SpelledKey:
        return value.text
    return b"null" if value is None else encode_string(value)


def text_at(
    text: bytes, steps: Iterable[Key], cached_split: Callable[[bytes], Any]
) -> bytes | None:
    for step in steps:
        members: Any = cached_split(text)
        if isinstance(members, bytes) or isinstance(step, str) != (type(members) is dict):
            return None
        try:
            text = members[step]
        except LookupError:
            return None
    return text
