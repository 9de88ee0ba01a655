"""`Rename` and `Converter`, which users put inside `Annotated`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Rename:
    """`Annotated[int, Rename("ID")]` gives a member this key, whatever the naming."""

    key: str

    def __post_init__(self) -> None:
        if type(self.key) is not str:
            raise TypeError(f"a key is a str, not {type(self.key).__name__}")


@dataclass(frozen=True, kw_only=True)
class Converter:
    """`Annotated[Path, Converter(encode=str, decode=Path, wire=str)]` converts a value your way.

    `wire` is the type that `encode` returns and `decode` is given. Both may be called more than
    once for one value.
    """

    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]
    wire: Any = Any

    def __post_init__(self) -> None:
        if not (callable(self.encode) and callable(self.decode)):
            raise TypeError("encode and decode must be functions of one value")
