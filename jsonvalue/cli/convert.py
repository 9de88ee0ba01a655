"""jsonvalue convert: from any format to any other."""

from __future__ import annotations

import re
import sys
import time
from contextlib import nullcontext
from typing import Any

import click

from jsonvalue.advice import Suggestion
from jsonvalue.cli.base import BaseCommand, section
from jsonvalue.cli.files import (
    TerminalOutput,
    check_inputs,
    check_rejects,
    destination_of,
    skip_bad_files_flag,
    source_of,
    split_files,
)
from jsonvalue.cli.flags import (
    FORMAT,
    TABS,
    Callback,
    checked_path,
    csv_input_flags,
    delimiter_flag,
    reader_flags,
    take_fields,
    with_flags,
)
from jsonvalue.cli.messages import counted, print_note
from jsonvalue.cli.progress import job_flags, progress_bar
from jsonvalue.cli.rejects import rejecting
from jsonvalue.cli.samples import new_keys_flag, types_from
from jsonvalue.cli.type_flags import (
    InferenceFlags,
    inference_flags,
    schema_flags,
)
from jsonvalue.formats.settings import (
    CSV_FORMATS,
    JSON_FORMATS,
    PARQUET_CODECS,
    Format,
)
from jsonvalue.io.guards import output_format
from jsonvalue.io.names import shown_name
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import printable
from jsonvalue.pipeline.convert import ConvertResult, run
from jsonvalue.pipeline.usage import job_settings

_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_BRACKETS = rf"""\[(?:{_STRING}|[^][]|\[(?:{_STRING}|[^][]|\[[^][]*+\])*+\])*+\]"""
_QUERY = rf"=(?:{_BRACKETS}|[^,])*+"
_NEWLINES = {"lf": "\n", "crlf": "\r\n"}


def _indent(ctx: click.Context, param: click.Parameter, text: str | None) -> int | str | None:
    if text is None or text in TABS:
        return text and "\t"
    if not (text.isascii() and text.isdigit() and len(text) <= 3):
        raise click.BadParameter("give a number of spaces, or tab")
    return int(text)


def _names(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[str, ...] | None:
    """Read a row of CSV, in which a comma inside the brackets of a query separates nothing."""
    if text is None:
        return None
    import csv

    protected = re.sub(_QUERY, lambda query: query[0].replace(",", "\ue000"), text)
    rows = csv.reader(protected.splitlines(True))
    return tuple(name.replace("\ue000", ",") for row in rows for name in row)


def _writer_flags(command: Callback) -> Callback:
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


def _reshaping_flags(command: Callback) -> Callback:
    option = section("Reshaping, in this order")
    flags = [
        option("--key-column", metavar="NAME", help="Keep the keys of an object keyed by id."),
        option("--file-column", metavar="NAME", help="Keep the name of each record's input."),
        option(
            "--where",
            metavar="EXPR",
            help="Keep the records that a JSONPath filter matches, such as '@.total > 100'.",
        ),
        option(
            "--drop",
            metavar="A,B.C",
            callback=_names,
            help="Leave these members out, as for personal data.",
        ),
        option(
            "--explode",
            metavar="PATH",
            multiple=True,
            callback=lambda ctx, param, paths: [checked_path(ctx, param, path) for path in paths],
            help="Write a row for each element of this array or mapping. May be repeated.",
        ),
        option(
            "--columns",
            metavar="A,B.C,D=E[*].F",
            callback=_names,
            help="Pick, order and rename the columns.",
        ),
        option("--limit", type=click.IntRange(0), metavar="N", help="Stop after N rows."),
    ]
    return with_flags(command, flags)


def _csv_output_flags(command: Callback) -> Callback:
    """Each flag is named as the field of WriteSettings that it sets."""
    option = section("CSV and TSV")
    flags = [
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


@click.command("convert", BaseCommand)
@click.argument("files", nargs=-1, metavar="[IN]... [OUT]", type=click.Path(allow_dash=True))
@click.option(
    "-o", "--output", type=click.Path(allow_dash=True), help="The output; all arguments are inputs."
)
@click.option("--from", "from_format", type=FORMAT, help="The input's format.")
@click.option("--to", "to_format", type=FORMAT, help="The output's format.")
@click.option("--skip-bad", is_flag=True, help="Pass over bad records, where that is safe.")
@click.option("--rejects", type=click.Path(), help="Save bad records here. Implies --skip-bad.")
@skip_bad_files_flag
@job_flags
@_reshaping_flags
@_writer_flags
@section("Writing")(
    "--compression", type=click.Choice(PARQUET_CODECS), help="Parquet's codec.  [default: snappy]"
)
@_csv_output_flags
@csv_input_flags
@click.option(
    "--sample",
    "samples",
    metavar="FILE",
    multiple=True,
    help="Take a table's columns from this JSON, Parquet or Arrow file, and read the input once. "
    "May be repeated.",
)
@new_keys_flag
@schema_flags
@inference_flags
@reader_flags
def command(
    files: tuple[str, ...],
    output: str | None,
    to_format: Format | None,
    skip_bad: bool,
    rejects: str | None,
    quiet: bool,
    samples: tuple[str, ...],
    schema: str | None,
    schema_at: str | None,
    inference: InferenceFlags,
    reader: ReaderOptions,
    **keywords: Any,
) -> None:
    """Convert between JSON, JSON Lines, CSV, TSV, Parquet and Arrow.

    Formats go by suffix, or by --from and --to. IN is a file, which may be compressed, or a folder,
    a quoted glob, a zip or tar file, or a URL; - or nothing means the standard streams. OUT is
    replaced only on success, so it may be IN.

    \b
    Examples:
      jsonvalue convert export.json.gz orders.jsonl --at '$.orders'
      curl -s https://example.com/orders | jsonvalue convert --indent 2
      jsonvalue convert orders.jsonl items.csv --explode items --excel
      jsonvalue convert logs/ slow.csv --where '@.ms > 500' --columns ms,who=user.id
      jsonvalue convert day-*.jsonl -o all.parquet --rejects bad.jsonl
    """
    inputs, output = split_files(files, output)
    check_inputs(*inputs, *samples, schema)
    read = [name for name in (*inputs, *samples, schema) if name != "-"]
    check_rejects(rejects, [*read, output])
    to_terminal = output == "-" and sys.stdout.isatty()
    to_format = output_format(destination_of(output), to_format)
    if to_terminal and to_format not in (*JSON_FORMATS, *CSV_FORMATS):
        raise click.UsageError(f"{to_format} is not for a terminal; name an output file")
    writer = take_fields(
        keywords, WriterOptions(max_depth=reader.max_depth, final_newline=to_terminal)
    )
    provider, tables = types_from(samples, schema, schema_at, inference, reader)
    started = time.monotonic()
    with (
        TerminalOutput() if to_terminal else nullcontext(destination_of(output)) as out,
        rejecting(skip_bad, rejects, quiet) as on_error,
        progress_bar(quiet or to_terminal) as bar,
    ):
        settings = job_settings(
            to_format,
            reader=reader,
            writer=writer,
            provider=provider,
            sample=tables,
            on_error=on_error,
            at=inference.at,
            hints=inference.hints if tables or not provider else None,
            infer_formats=inference.infer_formats,
            **keywords,
        )
        sources = [source_of(name) for name in inputs]
        result = run(
            sources, out, settings, progress=bar, rejects=rejects and destination_of(rejects)
        )
    _report(result, rejects, None if quiet else time.monotonic() - started)


def _report(result: ConvertResult, rejects: str | None, seconds: float | None) -> None:
    """Say how it went. Without `seconds`, say only what may need the user's attention."""
    rows = f" as {counted(result.rows, 'row')}" if result.rows != result.records else ""
    done = counted(result.records, "record") + rows
    parts = [] if seconds is None else [f"{done} in {seconds:.1f} s"]
    if result.rejected:
        saved = f", saved in {shown_name(rejects)}" if rejects not in (None, "-") else ""
        parts.append(f"skipped {counted(result.rejected, 'bad record')}{saved}")
    if result.bad_files:
        parts.append(f"skipped all or part of {counted(len(result.bad_files), 'bad file')}")
    for bad_file in result.bad_files:
        click.echo(f"Skipped: {bad_file}", err=True)
    if result.guarded:
        cells = counted(result.guarded, "cell")
        parts.append(f"{cells} got a leading apostrophe so as not to run as a formula")
    for note in result.notes:
        if seconds is not None or type(note) is not Suggestion:
            print_note(note)
    if parts:
        click.echo(printable("; ".join(parts)), err=True)
