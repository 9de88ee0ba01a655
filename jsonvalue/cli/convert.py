"""jsonvalue convert: from any format to any other."""

from __future__ import annotations

import dataclasses
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import click

from jsonvalue.cli.convert_flags import csv_flags, writer_flags
from jsonvalue.cli.files import Screen, check_inputs, destination_of, or_stdin, same_file, source_of
from jsonvalue.cli.flags import FORMAT, csv_input_flags, reader_flags, take_fields
from jsonvalue.cli.progress import job_flags, progress_bar
from jsonvalue.cli.providing import provider_from, schema_flags
from jsonvalue.cli.sampling import Sampling, sampling_flags
from jsonvalue.cli.sections import Sectioned
from jsonvalue.cli.wording import counted, error_message, print_note
from jsonvalue.errors import JsonError
from jsonvalue.formats.conversion import check_hints, run
from jsonvalue.formats.job import FORMATS, Advice, ConvertResult, Format, Job, format_of
from jsonvalue.formats.outputs import refuse_to_replace_binary
from jsonvalue.io.destinations import open_destination
from jsonvalue.io.names import suffix_of
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import printable
from jsonvalue.reading.batches import OnError

_REJECTS_SHOWN = 5
_SPREADSHEETS = (".ods", ".xls", ".xlsx")
_OTHER_FORMATS = (
    *(".avro", ".db", ".html", ".orc", ".sqlite", ".toml", ".xml", ".yaml", ".yml"),
    *(".7z", ".br", ".lz4", ".tar", ".tgz", ".zip"),
)


@click.command("convert", Sectioned)
@click.argument("files", nargs=-1, metavar="[IN]... [OUT]", type=click.Path(allow_dash=True))
@click.option(
    "-o", "--output", type=click.Path(allow_dash=True), help="The output; all arguments are inputs."
)
@click.option("--from", "from_format", type=FORMAT, help="The input's format.")
@click.option("--to", "to_format", type=FORMAT, help="The output's format.")
@click.option("--skip-bad", is_flag=True, help="Pass over bad records, where that is safe.")
@click.option("--rejects", type=click.Path(), help="Save bad records here. Implies --skip-bad.")
@job_flags
@writer_flags
@csv_flags
@csv_input_flags
@click.option(
    "--sample",
    "samples",
    metavar="FILE",
    multiple=True,
    help="Take a table's columns from this sample, and read the input once. May be repeated.",
)
@schema_flags
@sampling_flags
@reader_flags
def command(
    files: tuple[str, ...],
    output: str | None,
    to_format: Format | None,
    skip_bad: bool,
    rejects: str | None,
    jobs: int | None,
    quiet: bool,
    samples: tuple[str, ...],
    schema: str | None,
    schema_at: str | None,
    sampling: Sampling,
    reader: ReaderOptions,
    **settings: Any,
) -> None:
    """Convert between JSON, JSON Lines, CSV, TSV, Parquet and Arrow.

    Formats go by suffix, or by --from and --to. IN may be compressed, or a URL; - or nothing means
    the standard streams. OUT is replaced only on success, so it may be IN.

    \b
    Examples:
      jsonvalue convert export.json.gz orders.jsonl --at '$.orders'
      curl -s https://example.com/orders | jsonvalue convert --indent 2
      jsonvalue convert orders.jsonl items.csv --explode items --excel
      jsonvalue convert day-*.jsonl -o all.parquet --rejects bad.jsonl
    """
    inputs, output = _split_files(files, output)
    check_inputs(*inputs, *samples, schema)
    if "" in (*inputs, output, rejects):
        raise click.UsageError("a file name is empty")
    read = [name for name in (*inputs, *samples, schema) if name and name != "-"]
    if rejects and any(same_file(rejects, name) for name in (*read, output)):
        raise click.UsageError("--rejects needs a file of its own")
    to_terminal = output == "-" and sys.stdout.isatty()
    # Bad records may hold any bytes, so an earlier run's file need not look like text.
    if rejects and rejects != "-" and suffix_of(rejects) not in ("", ".log", ".txt"):
        refuse_to_replace_binary(rejects, "remove it, or give --rejects another name")
    to_format = to_format or _format_by_name(output)
    if to_terminal and to_format in ("parquet", "arrow"):
        raise click.UsageError(f"{to_format} is not for a terminal; name an output file")
    base = WriterOptions(max_depth=reader.max_depth, final_newline=to_terminal)
    writer = take_fields(settings, base)
    job = Job(to_format=to_format, at=sampling.at, reader=reader, writer=writer, **settings)
    provider = None
    if samples or schema or schema_at:
        check_hints(sampling.hints, [job.from_format or format_of(n) for n in inputs], to_format)
        provider = provider_from(samples, schema, schema_at, sampling, reader)
    elif sampling.sample_is_list or sampling.root_name or sampling.optional != "inferred":
        raise click.UsageError("--sample-is-list, --root-name and --optional need --sample")
    else:
        job = dataclasses.replace(job, hints=sampling.hints, infer_formats=sampling.infer_formats)

    shown: list[str] = []

    def advise(note: str) -> None:
        shown.append(note)
        print_note(note)

    started = time.monotonic()
    sources = [source_of(name) for name in inputs]
    with (
        Screen() if to_terminal else nullcontext(destination_of(output)) as out,
        _rejecting(skip_bad, rejects, quiet) as on_error,
        progress_bar(quiet or to_terminal) as bar,
    ):
        result = run(
            sources,
            out,
            job,
            provider=provider,
            on_error=on_error,
            jobs=jobs,
            progress=bar,
            advise=None if quiet else advise,
        )
    result.notes = [note for note in result.notes if note not in shown]
    _report(result, rejects, None if quiet else time.monotonic() - started)


def _split_files(files: tuple[str, ...], output: str | None) -> tuple[tuple[str, ...], str]:
    if output is not None or len(files) < 2:
        return or_stdin(files), "-" if output is None else output
    *inputs, last = files
    # With `convert *.jsonl` and no output, the last input would be overwritten by the others.
    alike = all(format_of(name) == format_of(last) for name in inputs)
    if len(inputs) > 1 and alike and last != "-" and os.path.isfile(last):
        raise click.UsageError(
            f"{printable(last)} exists and looks like one more input; name the output with -o"
        )
    return tuple(inputs), last


def _format_by_name(output: str) -> Format:
    """An unknown suffix means JSON, unless the name shows that its user expects something else."""
    if output.lower() in FORMATS:
        raise click.UsageError(
            f"{output} would be a file's name; for the format, give --to {output}"
        )
    suffix = suffix_of(output)
    if suffix in _SPREADSHEETS:
        raise click.UsageError(f"cannot write {suffix}; for a spreadsheet, write .csv with --excel")
    if suffix in _OTHER_FORMATS:
        raise click.UsageError(
            f"cannot write {suffix}; the formats are {', '.join(FORMATS)}, "
            "and --to chooses one whatever the name"
        )
    if output != "-":
        refuse_to_replace_binary(output, "--to json replaces it with JSON")
    return format_of(output)


@contextmanager
def _rejecting(skip_bad: bool, name: str | None, quiet: bool) -> Iterator[OnError | None]:
    with ExitStack() as stack:
        file = stack.enter_context(open_destination(destination_of(name))) if name else None
        to_show = 0 if quiet else _REJECTS_SHOWN

        def on_error(error: JsonError, raw: bytes) -> None:
            nonlocal to_show
            if file:
                file.write(raw + b"\n")
                # A full disk must stop the job before its output replaces anything.
                file.flush()
            if to_show:
                to_show -= 1
                print(f"Skipped: {error_message(error)}", file=sys.stderr)

        yield on_error if skip_bad or file else None


def _report(result: ConvertResult, rejects: str | None, seconds: float | None) -> None:
    """Say how it went. Without `seconds`, say only what may need the user's attention."""
    parts = [] if seconds is None else [f"{counted(result.records, 'record')} in {seconds:.1f} s"]
    if result.rejected:
        saved = f", saved in {rejects}" if rejects not in (None, "-") else ""
        parts.append(f"skipped {counted(result.rejected, 'bad record')}{saved}")
    if result.guarded:
        cells = counted(result.guarded, "cell")
        parts.append(f"{cells} got a leading apostrophe so as not to run as a formula")
    for note in result.notes:
        if seconds is not None or type(note) is not Advice:
            print_note(note)
    if parts:
        click.echo(printable("; ".join(parts)), err=True)
