"""`Omit`, and keeping other libraries, which do not know it, from writing such a member."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NoReturn, get_args, get_origin, get_type_hints


@dataclass(frozen=True)
class Omit:
    """`Annotated[str, Omit]` leaves a member out when writing. It is still read."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: Any) -> Any:
        return {
            **handler(source),
            "serialization": {"type": "function-plain", "function": refuse_to_write},
        }


def is_omit(marker: object) -> bool:
    return marker is Omit or isinstance(marker, Omit)


def refuse_to_write(value: object) -> NoReturn:
    raise ValueError("pydantic would write a member that is marked Omit; add Field(exclude=True)")


@lru_cache(maxsize=1024)
def declares_omit(cls: type) -> bool:
    """Look in the annotations of a class, and of each class that those name."""
    pending: list[Any] = [cls]
    seen = set()
    while pending:
        part = pending.pop()
        if is_omit(part):
            return True
        pending += get_args(part)
        part = get_origin(part) or part
        if isinstance(part, type) and part not in seen:
            seen.add(part)
            pending += _annotations_of(part)
    return False


def _annotations_of(cls: type) -> list[Any]:
    try:
        return [*get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True).values()]
    except (NameError, TypeError, AttributeError):
        return [*getattr(cls, "__annotations__", {}).values()]
