"""File arguments, where - means a standard stream."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable
from typing import Any, BinaryIO

import click

from jsonvalue.io.guards import existing_file, refuse_to_replace_binary, same_file
from jsonvalue.io.names import format_of, shown_name, suffix_of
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


skip_bad_files_flag = click.option(
    "--skip-bad-files",
    is_flag=True,
    help="Go on past a file that is cut, empty or lacks the path, and keep its first records.",
)


def check_inputs(*names: str | None) -> None:
    if names.count("-") > 1:
        raise click.UsageError("only one input can come from stdin")


def split_files(files: tuple[str, ...], output: str | None) -> tuple[tuple[str, ...], str]:
    """Return the inputs and the output of `convert IN... OUT`, or of `convert IN... -o OUT`."""
    if "" in (*files, output):
        raise click.UsageError("a file name is empty")
    if output is not None or len(files) < 2:
        return or_stdin(files), "-" if output is None else output
    *inputs, last = files
    # With `convert *.jsonl` and no output, the last input would be overwritten by the others.
    alike = all(format_of(name) == format_of(last) for name in inputs)
    if len(inputs) > 1 and alike and last != "-" and existing_file(last):
        raise click.UsageError(
            f"{printable(shown_name(last))} exists and looks like one more input; "
            "name the output with -o"
        )
    return tuple(inputs), last


def check_rejects(rejects: str | None, others: Iterable[str | None]) -> None:
    """`others` are the job's output, and all that it reads."""
    if rejects is None:
        return
    if not rejects:
        raise click.UsageError("a file name is empty")
    if any(same_file(rejects, name) for name in others if name):
        raise click.UsageError("--rejects needs a file of its own")
    # Bad records may hold any bytes, so an earlier run's file need not look like text.
    if rejects != "-" and suffix_of(rejects) not in ("", ".log", ".txt"):
        refuse_to_replace_binary(rejects, "remove it, or give --rejects another name")
