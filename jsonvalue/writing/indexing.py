"""Checking and copying a caller's data at the accelerator's speed: it is written, and read back."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from jsonvalue.options import WriterOptions
from jsonvalue.reading.plan import DEFAULT_PLAN
from jsonvalue.value.tree import SCALARS, Wrapper
from jsonvalue.writing.fast_encoder import COPY_BELOW, FastEncoder
from jsonvalue.writing.orjson_gate import PLAIN_DEPTH

# A Decimal would come back as a float, and a node may hold one.
_encode = FastEncoder(WriterOptions(), declines=(Decimal, Wrapper)).encode


def load_python_data(data: object, *, lazy: bool) -> Any:
    """Return an index of the data or, if not `lazy`, its tree.

    NotImplemented leaves it to `tree_from_python`, which also words the errors.
    """
    if type(data) in SCALARS or not (DEFAULT_PLAN.indexes and (text := _encode(data, PLAIN_DEPTH))):
        return NotImplemented
    if not lazy:
        return DEFAULT_PLAN.try_tree(text)
    # The index keeps its text, so a short one is copied out of orjson's large buffer.
    return DEFAULT_PLAN.try_lazy(b"%b" % text if len(text) < COPY_BELOW else text)
