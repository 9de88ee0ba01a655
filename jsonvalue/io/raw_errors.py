"""Errors in the input whose line, column and path are still to be worked out."""

from __future__ import annotations

from typing import NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, LimitError, ParseError


class Position(NamedTuple):
    offset: int
    line: int
    column: int


START = Position(0, 1, 1)


class RawError(Exception):
    """`located` makes the public error, of class `kind`.

    `index` is an index into the reader's buffer; None means the start of the current token.
    """

    def __init__(
        self,
        reason: str,
        index: int | None = None,
        *,
        hint: str | None = None,
        truncated: bool = False,
        kind: type[JsonError] = ParseError,
    ) -> None:
        self.reason = reason
        self.index = index
        self.hint = hint
        self.truncated = truncated
        self.kind = kind

    def located(self, position: Position, path: str) -> JsonError:
        offset, line, column = position
        error = self.kind(
            self.reason, path, hint=self.hint, line=line, column=column, offset=offset
        )
        if isinstance(error, ParseError):
            error.truncated = self.truncated
        return error


class TransportError(RawError):
    """An error below the level of JSON: in the connection, the compression or the encoding."""


def too_large(limit: int, what: str = "a record") -> RawError:
    return RawError(
        f"{what} is larger than {limit:,} bytes",
        hint=Advice(
            "raise ",
            Option("max_record_bytes"),
            ", or select smaller records with ",
            Option("at", ...),
        ),
        kind=LimitError,
    )
