"""Checking a Python value for orjson, without the accelerator."""

from __future__ import annotations

import re
from collections.abc import Callable
from math import isfinite
from typing import Any

from jsonvalue.speedups.guards import Declined

# orjson writes numbers, booleans, null and closing brackets without making room for them, and can
# overrun its buffer (seen in 3.11 to 3.13). It relies on what it set aside earlier: 144 bytes for
# each element of a list, 8 for each byte of a string plus 32, and 64 after a fragment. So the check
# tracks the room that is sure to be left, and makes a fragment of a scalar that might lack it.
# Deeper values are dumped apart, which bounds the closing brackets in a row.
_LEVELS_PER_DUMP = 16
_ROOM_PER_SCALAR = 25
_ROOM_AFTER_FRAGMENT = 64
_UNRESERVED = frozenset((int, float, bool, type(None)))
_MAX_DEPTH = 1024
_MAX_CONVERSIONS = 100
_CONTAINERS = frozenset((dict, list, tuple))
_find_surrogate = re.compile("[\ud800-\udfff]").search


def _is_plain_scalar(value: Any) -> bool:
    kind = type(value)
    if kind is str:
        return value.isascii() or not _find_surrogate(value)
    if kind is int:
        return bool(-(2**63) <= value < 2**64)
    return isfinite(value) if kind is float else kind is bool or value is None


def _has_plain_keys(members: dict[Any, Any]) -> bool:
    return {str}.issuperset(map(type, members)) and _is_plain_scalar("".join(members))


class Encoder:
    """Hands orjson only what it writes rightly: no NaN, cycle, wide integer or other type.

    `convert(value, depth_left)` is called for each other value, and for a dict with other keys. It
    returns something to check in its place, or as bytes its text, or NotImplemented to decline.
    """

    def __init__(
        self,
        *,
        dumps: Callable[..., bytes],
        flags: int,
        fragment: Callable[[bytes], object],
        convert: Callable[[Any, int], Any],
        has_default: bool,
        max_size: int,
        copier: None,
        class_plans: dict[type, Any],
        text_classes: dict[type, Any],
    ) -> None:
        """Only the accelerator uses the last five arguments.

        It copies a container only to change it, or with `has_default`, since the user's function
        might change one that was checked. It declines more than about `max_size` bytes. `copier`
        and `class_plans` write indexed values and instances. Instances of `text_classes` go to
        orjson as they are; a class that has a `tzinfo` maps to the one zone that may.
        """
        self._dumps, self._flags, self._fragment, self._convert = dumps, flags, fragment, convert

    def encode(self, value: object, depth_left: int, /) -> bytes | None:
        """Return compact text, or None for a value that the streaming encoder must take."""
        try:
            checked = value if _is_plain_scalar(value) else self._check(value, 0, depth_left, None)
        except (Declined, RecursionError):
            return None
        return checked if type(checked) is bytes else self._dumps(checked, None, self._flags)

    def encode_short(self, value: object, depth_left: int, max_size: int, /) -> bytes | None:
        """Encode a value of up to about `max_size` bytes, measuring it while it is checked.

        Return b"" if it is larger, or None if the caller must measure it. Only C gains by this.
        """
        return None

    def _check(self, value: Any, depth: int, depth_left: int, checkpoint: object) -> Any:
        """`checkpoint` is the open container at the last power of two. A cycle soon meets it."""
        if type(value) not in _CONTAINERS:
            value = self._converted(value, depth_left)
            if type(value) not in _CONTAINERS:
                return value
        if depth_left <= 0 or depth >= _MAX_DEPTH or value is checkpoint:
            raise Declined
        checkpoint = checkpoint if depth & (depth - 1) else value
        is_dict = type(value) is dict
        # Another thread, or a conversion, might change the container once it is checked.
        value = dict(value) if is_dict else list(value)
        if is_dict and not _has_plain_keys(value):
            value = self._convert(value, depth_left)
            if type(value) is not dict or not _has_plain_keys(value):
                raise Declined
        room, levels = 64 + 144 * len(value), depth % _LEVELS_PER_DUMP
        for key, item in value.items() if is_dict else enumerate(value):
            checked = item
            if not _is_plain_scalar(item):
                checked, room = self._check(item, depth + 1, depth_left - 1, checkpoint), 0
            if type(checked) in _UNRESERVED:
                room -= _ROOM_PER_SCALAR
                # In an object, it is the key that has made room.
                has_room = (
                    levels < 2 * len(key) + 4 if type(key) is str else room > _LEVELS_PER_DUMP
                )
                if not has_room:
                    checked, room = self._dumps(checked), _ROOM_AFTER_FRAGMENT
            elif type(checked) is str and not is_dict:
                room = max(room - 6 * len(checked) - 3, 2 * len(checked) + 29)
            if checked is not item:
                # orjson's result keeps its whole buffer, which is 4 KB or more. A copy does not.
                value[key] = self._fragment(b"%b" % checked) if type(checked) is bytes else checked
        return self._dumps(value, None, self._flags) if depth and not levels else value

    def _converted(self, value: Any, depth_left: int) -> Any:
        for _ in range(_MAX_CONVERSIONS):
            value = self._convert(value, depth_left)
            if value is NotImplemented:
                break
            if type(value) is bytes or type(value) in _CONTAINERS or _is_plain_scalar(value):
                return value
        raise Declined
