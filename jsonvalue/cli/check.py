"""jsonvalue check: stream a file against a sample or a schema."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterator
from typing import Any

import click

from jsonvalue.cli.files import check_inputs, or_stdin, source_of
from jsonvalue.cli.flags import FORMAT, csv_input_flags, delimiter_flag, reader_flags
from jsonvalue.cli.progress import job_flags, progress_bar
from jsonvalue.cli.providing import provider_from, schema_flags
from jsonvalue.cli.sampling import Sampling, sampling_flags
from jsonvalue.cli.sections import Sectioned
from jsonvalue.cli.wording import counted, print_note, with_flag_names
from jsonvalue.errors import JsonError
from jsonvalue.formats.checking import check
from jsonvalue.formats.job import Format, Job, check_csv_settings, format_of
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import printable
from jsonvalue.provider.validation import MismatchReport
from jsonvalue.writing.documents import serialize_stream


@click.command("check", Sectioned, short_help="Check data against a sample or a JSON Schema.")
@click.argument("data", nargs=-1)
@click.option(
    "--sample",
    "samples",
    metavar="FILE",
    multiple=True,
    help="Take the types from this sample. May be repeated.",
)
@schema_flags
@click.option("--json", "as_json", is_flag=True, help="Write the report as JSON.")
@click.option("--from", "from_format", type=FORMAT, help="The data's format.  [default: by suffix]")
@job_flags
@sampling_flags
@delimiter_flag()
@csv_input_flags
@reader_flags
def command(
    data: tuple[str, ...],
    samples: tuple[str, ...],
    schema: str | None,
    schema_at: str | None,
    as_json: bool,
    from_format: Format | None,
    jobs: int | None,
    quiet: bool,
    sampling: Sampling,
    reader: ReaderOptions,
    **csv: Any,
) -> None:
    """Check DATA against a sample or a JSON Schema, and count what differs by path.

    Exits 1 on a mismatch. Drift, such as a field that the sample lacked, is reported and passes.
    --at names the records in DATA and in the samples.

    \b
    Examples:
      jsonvalue check export.jsonl.gz --sample first-page.jsonl
      jsonvalue check export.json --at '$.orders' --schema order.schema.json --json
    """
    data = or_stdin(data)
    check_inputs(*data, *samples, schema)
    job = Job(from_format=from_format, at=sampling.at, **csv)
    check_csv_settings(job, [from_format or format_of(name) for name in data])
    try:
        provider = provider_from(samples, schema, schema_at, sampling, reader)
    except JsonError as error:
        error.add_note(f"this is in the {'schema' if schema else 'sample'}, and not in the data")
        raise
    with progress_bar(quiet) as bar:
        sources = [source_of(name) for name in data]
        tally, notes = check(provider, sources, job, jobs=jobs, progress=bar)
    for note in notes:
        print_note(note)
    for group in tally.groups:
        if group.kind == "syntax":
            group.first_actual = with_flag_names(group.first_actual)
    if as_json:
        serialize_stream(sys.stdout.buffer, _as_data(tally), _REPORT)
    else:
        for line in _as_lines(tally, quiet):
            click.echo(printable(line))
    sys.stdout.flush()
    if tally.failed:
        sys.exit(1)


_REPORT = WriterOptions(indent=2, final_newline=True, escape="ascii")


def _as_data(tally: MismatchReport) -> dict[str, object]:
    groups = [dataclasses.asdict(group) for group in tally.groups]
    return {
        "ok": not tally.failed,
        "records": tally.records,
        "failed": tally.failed,
        "mismatches": [group for group in groups if group["kind"] != "drift"],
        "drift": [group for group in groups if group["kind"] == "drift"],
        "other_drift": tally.other_drift,
    }


def _as_lines(tally: MismatchReport, quiet: bool) -> Iterator[str]:
    groups = tally.groups
    width = max((len(f"{group.count:,}") for group in groups), default=0)
    for group in groups:
        yield f"{group.count:>{width},}  {group.kind:<7}  {group.path}: expected {group.expected}"
        file = f" in {group.first_input}" if group.first_input else ""
        yield f"{'':>{width + 11}}first at {group.first_path}{file}: {group.first_actual}"
    if tally.other_drift:
        yield f"and drift {tally.other_drift:,} more times, at other paths"
    if quiet:
        return
    records = counted(tally.records, "record")
    yield f"{tally.failed:,} of {records} failed" if tally.failed else f"{records} passed"
