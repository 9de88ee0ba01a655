"""File arguments, where - means a standard stream."""

from __future__ import annotations

import io
import os
import sys
from typing import Any, BinaryIO

import click

from jsonvalue.path import printable


class TerminalOutput(io.BufferedIOBase):
    """Stdout as a terminal. After a failure it ends the line, so the message starts a new one."""

    _in_line = False

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if data:
            self._in_line = data[-1:] != b"\n"
        written = sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return written

    def __exit__(self, failure: object, *details: object) -> None:
        if failure and self._in_line:
            self.write(b"\n")


def source_of(name: str) -> str | BinaryIO:
    return sys.stdin.buffer if name == "-" else name


def destination_of(name: str) -> str | BinaryIO:
    return sys.stdout.buffer if name == "-" else name


def or_stdin(names: tuple[str, ...]) -> tuple[str, ...]:
    """Without a name, read a pipe. Waiting for a terminal would look like a hang."""
    if not names and sys.stdin.isatty():
        raise click.UsageError("name an input, or pipe one in; - reads what you type")
    return names or ("-",)


def check_inputs(*names: str | None) -> None:
    if names.count("-") > 1:
        raise click.UsageError("only one input can come from stdin")
    for name in names:
        if name and name != "-" and os.path.isdir(name):
            raise click.UsageError(f"{printable(name)} is a folder; name the files in it")


def same_file(one: str, other: str) -> bool:
    try:
        return os.path.samefile(one, other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
