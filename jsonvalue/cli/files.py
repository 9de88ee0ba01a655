"""File arguments, where - means a standard stream."""

from __future__ import annotations

import io
import os
import sys
from typing import Any, BinaryIO

import click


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


skip_bad_files_flag = click.option(
    "--skip-bad-files",
    is_flag=True,
    help="Go on past a file that is cut, empty or lacks the path, and keep its first records.",
)


def check_inputs(*names: str | None) -> None:
    if names.count("-") > 1:
        raise click.UsageError("only one input can come from stdin")


def same_file(one: str, other: str) -> bool:
    try:
        return os.path.samefile(one, other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
