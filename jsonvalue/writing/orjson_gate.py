"""The only way to `orjson.dumps`. Lint refuses that name in any other place.

Given the wrong value, orjson writes past its buffer, overflows the stack or turns NaN into null.
So it is handed only to the checker, `speedups.Encoder`, which looks at every value first.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

import orjson

from jsonvalue.speedups import Encoder
from jsonvalue.value.tree import Tree

if TYPE_CHECKING:
    from jsonvalue.speedups._native import ClassPlan, Copier

# Callers parse the text again, with libraries that recurse on the C stack.
PLAIN_DEPTH = 254


def checked_encoder(
    convert: Callable[[Any, int], Any],
    *,
    sort_keys: bool = False,
    has_default: bool = False,
    max_size: int = sys.maxsize,
    copier: Copier | None = None,
    class_plans: dict[type, ClassPlan] | None = None,
    text_classes: dict[type, tzinfo | None] | None = None,
) -> Encoder:
    """Return orjson behind the checker. `speedups/checker.py` explains the arguments."""
    return Encoder(
        dumps=orjson.dumps,  # noqa: TID251
        flags=orjson.OPT_SORT_KEYS if sort_keys else 0,
        fragment=orjson.Fragment,
        convert=convert,
        has_default=has_default,
        max_size=max_size,
        copier=copier,
        class_plans={} if class_plans is None else class_plans,
        text_classes={} if text_classes is None else text_classes,
    )


_encode_plain = checked_encoder(lambda value, depth_left: NotImplemented).encode


def encode_plain_tree(tree: Tree) -> bytes:
    """Return compact text.

    Raise TypeError for a Decimal, NaN, an integer past 64 bits, a lone surrogate or deep nesting.
    """
    if (text := _encode_plain(tree, PLAIN_DEPTH)) is None:
        raise TypeError("the tree holds a value that orjson cannot write")
    return text


def respell_numbers(array: bytes) -> bytes:
    return encode_plain_tree(orjson.loads(array))
