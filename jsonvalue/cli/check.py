"""jsonvalue check: stream a file against a sample or a schema."""

from __future__ import annotations

import dataclasses
import shlex
import sys
from collections.abc import Iterator
from typing import Any

import click

from jsonvalue.cli.base import BaseCommand
from jsonvalue.cli.files import check_inputs, or_stdin, skip_bad_files_flag, source_of
from jsonvalue.cli.flags import FORMAT, csv_input_flags, delimiter_flag, reader_flags
from jsonvalue.cli.messages import counted, with_flags_named
from jsonvalue.cli.progress import job_flags, progress_bar
from jsonvalue.cli.rejects import first_look_flags, print_job_notes, rejecting
from jsonvalue.cli.samples import new_keys_flag, types_from
from jsonvalue.cli.type_flags import (
    InferenceFlags,
    inference_flags,
    schema_flags,
)
from jsonvalue.errors import JsonError
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import printable
from jsonvalue.pipeline.check import check, hints_to_pass
from jsonvalue.pipeline.usage import NewKeys, job_settings
from jsonvalue.provider.passing_hints import PassingHints
from jsonvalue.provider.validation import MismatchReport
from jsonvalue.writing.documents import serialize_stream


@click.command("check", BaseCommand, short_help="Check data against a sample or a JSON Schema.")
@click.argument("data", nargs=-1)
@click.option(
    "--sample",
    "samples",
    metavar="FILE",
    multiple=True,
    help="Take the types from this sample. May be repeated.",
)
@new_keys_flag
@schema_flags
@click.option(
    "--types-only", is_flag=True, help="Ignore the schema's other rules, such as minimum."
)
@click.option("--json", "as_json", is_flag=True, help="Write the report as JSON.")
@click.option("--from", "from_format", type=FORMAT, help="The data's format.  [default: by suffix]")
@first_look_flags
@skip_bad_files_flag
@job_flags
@inference_flags
@delimiter_flag()
@csv_input_flags
@reader_flags
def command(
    data: tuple[str, ...],
    samples: tuple[str, ...],
    schema: str | None,
    schema_at: str | None,
    types_only: bool,
    as_json: bool,
    new_keys: NewKeys,
    skip_bad: bool,
    quiet: bool,
    inference: InferenceFlags,
    reader: ReaderOptions,
    **keywords: Any,
) -> None:
    """Check DATA against a sample or a JSON Schema, and count what differs by path.

    Exits 1 on a mismatch. Drift, such as a field that the sample lacked, is reported and passes.
    With a Parquet or Arrow sample, exactly the records that convert would reject fail.
    --at names the records in DATA and in the samples. The last line has the hints that would let
    the data pass. All the rules of a schema apply, unless --types-only is given.

    \b
    Examples:
      jsonvalue check export.jsonl.gz --sample first-page.jsonl
      jsonvalue check export.json --at '$.orders' --schema order.schema.json --json
    """
    data = or_stdin(data)
    check_inputs(*data, *samples, schema)
    if types_only and schema is None:
        raise click.UsageError("--types-only needs --schema")
    if not (samples or schema):
        raise click.UsageError("give either --sample or --schema")
    try:
        provider, tables = types_from(samples, schema, schema_at, inference, reader)
    except JsonError as error:
        error.add_note(f"this is in the {'schema' if schema else 'sample'}, and not in the data")
        raise
    if new_keys != "error" and not tables:
        raise click.UsageError(
            "--new-keys needs a Parquet or Arrow sample; other new keys are drift"
        )
    sources, passing = [source_of(name) for name in data], None
    with rejecting(skip_bad, None, quiet) as rejects, progress_bar(quiet) as bar:
        keywords.update(reader=reader, on_error=rejects, at=inference.at)
        if tables:
            from jsonvalue.pipeline.check_table import check_table

            keywords.update(hints=inference.hints, infer_formats=inference.infer_formats)
            settings = job_settings(
                "arrow", provider=provider, sample=tables, new_keys=new_keys, **keywords
            )
            report, passing, job = check_table(sources, settings, bar)
        else:
            assert provider is not None
            settings = job_settings(None, **keywords)
            report, job = check(provider, sources, settings, full=not types_only, progress=bar)
            if report.remedies:
                passing = hints_to_pass(provider, inference.at, inference.hints, report)
    print_job_notes(job, rejects)
    for group in report.groups:
        if group.kind == "syntax":
            group.first_actual = with_flags_named(group.first_actual)
    if as_json:
        serialize_stream(sys.stdout.buffer, _as_data(report, passing), _REPORT)
    else:
        for line in _as_lines(report, quiet):
            click.echo(printable(line))
        for line in _advice(report, passing, bool(schema)) if passing and not quiet else ():
            click.echo(printable(line))
    sys.stdout.flush()
    if report.failed:
        sys.exit(1)


_REPORT = WriterOptions(indent=2, final_newline=True, escape="ascii")


def _as_data(report: MismatchReport, passing: PassingHints | None) -> dict[str, object]:
    groups = [dataclasses.asdict(group) for group in report.groups]
    return {
        "ok": not report.failed,
        "records": report.records,
        "failed": report.failed,
        "mismatches": [group for group in groups if group["kind"] != "drift"],
        "drift": [group for group in groups if group["kind"] == "drift"],
        "other_drift": report.other_drift,
        "hints": passing.hints if passing else None,
    }


def _as_lines(report: MismatchReport, quiet: bool) -> Iterator[str]:
    groups = report.groups
    width = max((len(f"{group.count:,}") for group in groups), default=0)
    for group in groups:
        yield f"{group.count:>{width},}  {group.kind:<7}  {group.path}: expected {group.expected}"
        file = f" in {group.first_input}" if group.first_input else ""
        yield f"{'':>{width + 11}}first at {group.first_path}{file}: {group.first_actual}"
    if report.other_drift:
        yield f"and drift {report.other_drift:,} more times, at other paths"
    if quiet:
        return
    records = counted(report.records, "record")
    yield f"{report.failed:,} of {records} failed" if report.failed else f"{records} passed"


def _advice(report: MismatchReport, passing: PassingHints, is_schema: bool) -> Iterator[str]:
    has_bad_lines = any(group.kind == "syntax" for group in report.groups)
    passes = "every line that is JSON passes" if has_bad_lines else "the data passes"
    if is_schema:
        # No hint lifts a rule such as minimum.
        passes = "the types fit"
    if passing.is_complete:
        yield f"With these hints, and no others, {passes}:"
    else:
        yield "These hints allow all that was found, but change other types too, so check again:"
    yield " ".join(f"--hint {shlex.quote(value)}" for value in passing.flag_values())
