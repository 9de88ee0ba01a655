"""Checking and copying a caller's data at the accelerator's speed: it is written, and read back."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from jsonvalue.options import WriterOptions
from jsonvalue.reading.plan import DEFAULT_PLAN
from jsonvalue.value.tree import SCALARS, Wrapper
from jsonvalue.writing.fast_encoder import COPY_BELOW, FastEncoder

# The text may be parsed again by a library that recurses on the C stack.
_MAX_DEPTH = 254
# A Decimal would come back as a float. A node may hold one, and needs no copy.
_encode = FastEncoder(WriterOptions(), declines=(Decimal, Wrapper)).encode


def load_python_data(data: object, lazy: bool = True) -> Any:
    """Return an index of the data or, if not `lazy`, its tree.

    NotImplemented leaves it to `tree_from_python`, which also words the errors.
    """
    if type(data) in SCALARS or not (DEFAULT_PLAN.indexes and (text := _encode(data, _MAX_DEPTH))):
        return NotImplemented
    if not lazy:
        return DEFAULT_PLAN.try_tree(text)
    return DEFAULT_PLAN.try_lazy(b"%b" % text if len(text) < COPY_BELOW else text)
