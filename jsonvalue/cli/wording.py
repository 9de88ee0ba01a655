"""The library's messages, worded for the command line, where options are flags."""

from __future__ import annotations

import re

import click

from jsonvalue.errors import JsonError
from jsonvalue.io.names import public_url
from jsonvalue.path import printable

# A string that stands alone is matched too, so that text quoted from the input stays as it is.
_SETTING = r'\b([a-z_]+)=(?:"([^"]*)"|(True|False)|(\.\.\.|\d+))|"(?:[^"\\]|\\.)*"'
_OPTION_NAME = r"\bmax_(?:depth|record_bytes)\b"


def error_message(error: JsonError) -> str:
    message = str(error)
    if error.hint:
        message = message.removesuffix(error.hint) + with_flag_names(error.hint)
    return printable("; ".join([message, *getattr(error, "__notes__", ())]))


def with_flag_names(text: str) -> str:
    text = re.sub(_SETTING, _as_flag, text)
    return re.sub(_OPTION_NAME, lambda name: "--" + name[0].replace("_", "-"), text)


def misuse_message(misuse: ValueError) -> str:
    return re.sub(r"^(?=[a-z]+ applies only)", "--", str(misuse))


def os_message(error: OSError) -> str:
    name, reason = error.filename, error.strerror or error
    if isinstance(error, FileNotFoundError) and str(name).lstrip().startswith(("{", "[")):
        reason = "no such file; JSON text goes to stdin"
    if "://" in str(name):
        name = public_url(str(name))
    return printable(f"{name}: {reason}" if name else str(reason))


def print_note(note: str) -> None:
    click.echo(printable(f"Note: {note}"), err=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _as_flag(setting: re.Match[str]) -> str:
    name, text, switch, other = setting.groups()
    if name is None:
        return setting[0]
    flag = name.removesuffix("_format").replace("_", "-")
    if switch:
        return f"--{flag}" if switch == "True" else f"--no-{flag}"
    value = other or text
    return f"--{flag} {value if re.fullmatch(r'[-.a-zA-Z0-9_]+', value) else repr(value)}"
