"""The exceptions. Each says where the trouble is, why, and what would help."""

from __future__ import annotations

import json
from operator import attrgetter
from typing import TYPE_CHECKING, Any

# What a mismatch says was expected, where an object has a key that its type lacks.
UNKNOWN_KEY = "no such key"


class JsonError(ValueError):
    """The base of every error about data.

    `path` is where the trouble is, such as `$.rows[3].id`. `line`, `column` (both from 1) and
    `offset` (bytes, from 0) are set when it was found in text.
    """

    def __init__(
        self,
        reason: str,
        path: str = "$",
        *,
        hint: str | None = None,
        line: int | None = None,
        column: int | None = None,
        offset: int | None = None,
    ) -> None:
        Exception.__init__(self, reason)
        self.reason = reason
        self.path = path
        # It may be Advice, which the command words with its own flags.
        self.hint = hint
        self.line = line
        self.column = column
        self.offset = offset

    def __str__(self) -> str:
        return f"{without_hint(self)}; {self.hint}" if self.hint else without_hint(self)

    def _located_reason(self) -> str:
        # A path of a thousand steps would bury the reason.
        place = self.path if len(self.path) <= 300 else f"{self.path[:100]} ... {self.path[-60:]}"
        if self.line is not None:
            column = "" if self.column is None else f", column {self.column}"
            place = f"line {self.line}{column} ({place})"
        return f"{self.reason} at {place}"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self.args), self.__dict__


def without_hint(error: JsonError) -> str:
    """Return an error's message, less its hint. It is a function so as to stay out of the API."""
    return error._located_reason()


def _restore(kind: type[JsonError], args: tuple[Any, ...]) -> JsonError:
    # OSError has a layout of its own, which only its own __new__ may make.
    error: JsonError = (OSError if issubclass(kind, OSError) else ValueError).__new__(kind)
    error.args = args
    return error


class ParseError(JsonError, json.JSONDecodeError):
    """The input is not JSON. `truncated` is true when it ends too early."""

    line: int
    column: int
    offset: int

    def __init__(
        self,
        reason: str,
        path: str = "$",
        *,
        line: int,
        column: int,
        offset: int,
        truncated: bool = False,
        hint: str | None = None,
    ) -> None:
        JsonError.__init__(self, reason, path, hint=hint, line=line, column=column, offset=offset)
        self.truncated = truncated

    # What handlers of json.JSONDecodeError read. A stream has no whole document to offer.
    if not TYPE_CHECKING:
        doc = ""
        msg = property(attrgetter("reason"))
        pos = property(attrgetter("offset"))
        lineno = property(attrgetter("line"))
        colno = property(attrgetter("column"))


class LimitError(JsonError):
    """The data is past a limit on depth, size or digits."""


class ShapeError(JsonError):
    """A value is not of the kind that was asked for."""

    def __init__(
        self, expected: str, actual: str, path: str = "$", *, hint: str | None = None
    ) -> None:
        super().__init__(f"expected {expected}, found {actual}", path, hint=hint)
        self.expected = expected
        self.actual = actual


class PathNotFoundError(JsonError, KeyError, IndexError):
    """A key, an index or a path matches nothing."""


class WriteError(JsonError):
    """A value cannot be written."""


class SourceError(JsonError, OSError):
    """A URL could not be read. `status` is the HTTP status, if the server gave one."""

    def __init__(self, reason: str, *, status: int | None = None, hint: str | None = None) -> None:
        JsonError.__init__(self, reason, hint=hint)
        self.status = status

    def _located_reason(self) -> str:
        return self.reason
