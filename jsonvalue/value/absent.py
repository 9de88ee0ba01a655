"""`ABSENT`, the value of a member whose key is not there."""

from __future__ import annotations

import enum
import sys
from typing import Final

from jsonvalue.value.libraries import derives_from


class Absent(enum.Enum):
    """The type of `ABSENT`. Declare `str | Absent | None` to tell an absent key from null."""

    ABSENT = "ABSENT"

    def __repr__(self) -> str:
        return "ABSENT"


ABSENT: Final = Absent.ABSENT


def absent_value_of(cls: object) -> object | None:
    """Return `ABSENT` or msgspec's `UNSET` if this is its type."""
    if cls is Absent:
        return ABSENT
    is_unset = isinstance(cls, type) and derives_from(cls, "msgspec", "UnsetType")
    return sys.modules["msgspec"].UNSET if is_unset else None
