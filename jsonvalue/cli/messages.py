"""The library's messages, worded for the command line, where options are flags."""

from __future__ import annotations

import shlex

import click

from jsonvalue.advice import Option, joined, worded
from jsonvalue.errors import JsonError, without_hint
from jsonvalue.io.names import public_url
from jsonvalue.path import printable

_FLAG_NAMES = {"from_format": "from", "to_format": "to", "hints": "hint"}


def with_flags_named(message: str) -> str:
    """Return a message of the library's, with each option in it as a flag."""
    return worded(message, _as_flag)


def error_message(error: JsonError) -> str:
    parts = [without_hint(error), error.hint or "", *getattr(error, "__notes__", ())]
    return printable(with_flags_named(joined(filter(None, parts))))


def os_message(error: OSError) -> str:
    name, reason = error.filename, error.strerror or error
    if isinstance(error, FileNotFoundError) and str(name).lstrip().startswith(("{", "[")):
        reason = "no such file; JSON text goes to stdin"
    if "://" in str(name):
        name = public_url(str(name))
    return printable(f"{name}: {reason}" if name else str(reason))


def print_note(note: str) -> None:
    click.echo(printable(f"Note: {with_flags_named(note)}"), err=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _as_flag(option: Option) -> str:
    name, value, scope = option
    if (name, value) == ("full", False):
        return "--types-only"
    flag = "-".join(filter(None, [scope, _FLAG_NAMES.get(name, name.replace("_", "-"))]))
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    if isinstance(value, dict):
        texts = [f"{key}={getattr(item, '__name__', item)}" for key, item in value.items()]
    else:
        texts = ["..." if value is ... else str(value)]
    return " ".join(f"--{flag} {shlex.quote(text)}" for text in texts)
