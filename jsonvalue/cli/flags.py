"""Flags that several commands share."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import click

from jsonvalue.cli.base import section
from jsonvalue.errors import JsonError
from jsonvalue.io.names import FORMATS
from jsonvalue.options import ReaderOptions
from jsonvalue.path import parse_path

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]

FORMAT = click.Choice(FORMATS, case_sensitive=False)
TABS = ("tab", "\\t", "\t")


def count(text: str) -> int:
    """A click type for a whole number above 0."""
    with suppress(ValueError):
        if int(text) > 0:
            return int(text)
    raise click.BadParameter(f"give a whole number above 0, not {text!r}")


def checked_path(ctx: click.Context, param: click.Parameter, path: str | None) -> str | None:
    """A click callback that makes a malformed path a usage error."""
    if path is not None:
        try:
            parse_path(path)
        except JsonError as error:
            raise click.BadParameter(f"{error.reason}; {error.hint}") from None
    return path


def with_flags(command: Callback, flags: Sequence[Decorator]) -> Callback:
    for flag in reversed(flags):
        command = flag(command)
    return command


def take_fields(values: dict[str, Any], base: Any) -> Any:
    """Return the dataclass `base` with the flags that set its fields. They leave `values`."""
    names = [field.name for field in dataclasses.fields(base) if field.name in values]
    given = {name: value for name in names if (value := values.pop(name)) is not None}
    try:
        return dataclasses.replace(base, **given)
    except ValueError as error:
        raise click.UsageError(str(error)) from None


def delimiter_flag(help_text: str = "Of CSV input.  [default: detected]") -> Decorator:
    return section("CSV and TSV")(
        "--delimiter",
        metavar="CHAR|tab",
        callback=lambda ctx, param, text: "\t" if text in TABS else text,
        help=help_text,
    )


def csv_input_flags(command: Callback) -> Callback:
    """Each flag is named as the field of ReadSettings that it sets."""
    option = section("CSV and TSV")
    flags = [
        option(
            "--decimal-mark",
            type=click.Choice([".", ","]),
            help="Of CSV input.  [default: detected]",
        ),
        option(
            "--pad-rows", is_flag=True, help="Read cells missing from the end of a CSV row as null."
        ),
        option(
            "--no-header",
            "header",
            flag_value=False,
            default=True,
            help="The input's first row is data; the keys are column_1, column_2, ...",
        ),
        option(
            "--null",
            metavar="TEXT",
            multiple=True,
            help="Read a cell of this text, such as NA, as null. May be repeated.",
        ),
        option(
            "--no-quoting",
            "quoting",
            flag_value=False,
            default=True,
            help="Quotes in the input are ordinary characters.",
        ),
    ]
    return with_flags(command, flags)


_reading = section("Reading JSON")


def _allow(name: str, what: str) -> Decorator:
    return _reading(
        f"--allow-{name}/--no-allow-{name}", default=None, help=f"Accept {what}.  [default: yes]"
    )


_READER_FLAGS = [
    _reading("--strict", is_flag=True, help="Accept only RFC 8259 JSON, in UTF-8."),
    _allow("comments", "// and /* */ comments"),
    _allow("trailing-commas", "a comma before ] or }"),
    _allow("nan", "NaN and Infinity"),
    _reading(
        "--numbers",
        type=click.Choice(["float", "decimal"]),
        help="How fractions are read where values are built.  [default: float]",
    ),
    _reading(
        "--duplicate-keys",
        type=click.Choice(["last", "first", "error"]),
        help="Which value of a repeated key counts.  [default: last]",
    ),
    _reading("--encoding", metavar="CODEC", help="The input's encoding.  [default: detected]"),
    _reading(
        "--framing",
        type=click.Choice(["auto", "lines", "values", "sse"]),
        help="Make each line, top-level value or server-sent event a record.  [default: auto]",
    ),
    _reading("--max-depth", type=count, metavar="N", help="Deepest nesting.  [default: 1024]"),
    _reading(
        "--max-record-bytes", type=count, metavar="N", help="Largest record.  [default: 256 MiB]"
    ),
    _reading(
        "--buffer-size", type=count, metavar="N", help="Bytes to read at a time.  [default: 65536]"
    ),
    _reading(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="How long a URL may be silent.  [default: 30]",
    ),
    _reading(
        "--engine", type=click.Choice(["auto", "ijson"]), help="ijson turns the fast paths off."
    ),
]


def reader_flags(command: Callback) -> Callback:
    """Give a command the flags of the reader's options, passed to it as `reader`."""

    @functools.wraps(command)
    def run(*, strict: bool, **values: Any) -> None:
        reader = take_fields(values, ReaderOptions.STRICT if strict else ReaderOptions())
        command(reader=reader, **values)

    return with_flags(run, _READER_FLAGS)
