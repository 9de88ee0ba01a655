"""The flags of `convert` that say what to write."""

from __future__ import annotations

import click

from jsonvalue.cli.flags import TABS, Command, checked_path, delimiter_flag, with_flags
from jsonvalue.cli.sections import section

_NEWLINES = {"lf": "\n", "crlf": "\r\n"}


def _indent(ctx: click.Context, param: click.Parameter, text: str | None) -> int | str | None:
    if text is None or text in TABS:
        return text and "\t"
    if not (text.isascii() and text.isdigit() and len(text) <= 3):
        raise click.BadParameter("give a number of spaces, or tab")
    return int(text)


def _columns(
    ctx: click.Context, param: click.Parameter, text: str | None
) -> tuple[str, ...] | None:
    if text is None:
        return None
    import csv

    return tuple(name for row in csv.reader(text.splitlines(True)) for name in row)


def writer_flags(command: Command) -> Command:
    """Each flag is named as the field of WriterOptions that it sets."""
    option = section("Writing")
    flags = [
        option("--indent", metavar="N|tab", callback=_indent, help="Indent JSON output."),
        option(
            "--newline",
            type=click.Choice(list(_NEWLINES), case_sensitive=False),
            callback=lambda ctx, param, name: _NEWLINES.get(name),
            help="How lines end.  [default: lf]",
        ),
        option("--sort-keys", is_flag=True, help="Sort the members of objects."),
        option("--omit-null", is_flag=True, help="Leave out members that are null."),
        option(
            "--final-newline/--no-final-newline",
            default=None,
            help="End JSON output with a line break.  [default: on a terminal]",
        ),
        option(
            "--escape",
            type=click.Choice(["minimal", "ascii", "html"]),
            help="What to escape in strings.  [default: minimal]",
        ),
        option(
            "--non-finite",
            type=click.Choice(["error", "null", "literal"]),
            help="What to write for NaN and Infinity.  [default: error]",
        ),
    ]
    return with_flags(command, flags)


def csv_flags(command: Command) -> Command:
    """Each flag is named as the field of Job that it sets."""
    option = section("CSV and TSV")
    flags = [
        option("--columns", metavar="A,B.C", callback=_columns, help="Pick and order the columns."),
        option(
            "--explode",
            metavar="PATH",
            callback=checked_path,
            help="Write a row for each element of this array.",
        ),
        delimiter_flag("Of CSV output; or, if the output is not CSV, of the input."),
        option(
            "--excel", is_flag=True, help="Start CSV with the byte order mark that Excel needs."
        ),
        option(
            "--formula-guard/--no-formula-guard",
            default=True,
            help="Put an apostrophe before text that a spreadsheet would run.  [default: yes]",
        ),
    ]
    return with_flags(command, flags)
