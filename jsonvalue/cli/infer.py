"""jsonvalue infer: show the shape of samples."""

from __future__ import annotations

import gc
import sys
from typing import Any

import click

from jsonvalue.cli.base import BaseCommand
from jsonvalue.cli.doubts import print_doubts
from jsonvalue.cli.files import check_inputs, or_stdin, skip_bad_files_flag, source_of
from jsonvalue.cli.flags import FORMAT, csv_input_flags, delimiter_flag, reader_flags
from jsonvalue.cli.progress import job_flags, progress_bar
from jsonvalue.cli.rejects import first_look_flags, print_job_notes, rejecting
from jsonvalue.cli.type_flags import InferenceFlags, inference_flags
from jsonvalue.options import ReaderOptions, WriterOptions
from jsonvalue.path import WILDCARD, parse_path
from jsonvalue.pipeline.infer import collect_samples
from jsonvalue.pipeline.job import open_job
from jsonvalue.pipeline.usage import job_settings
from jsonvalue.schema.infer.inference import infer
from jsonvalue.schema.infer.samples import record_class_name


@click.command(
    "infer", BaseCommand, short_help="Show the shape of samples, as a tree or a JSON Schema."
)
@click.argument("samples", metavar="[SAMPLE]...", nargs=-1)
@click.option("--json-schema", is_flag=True, help="Write JSON Schema 2020-12, and not a tree.")
@click.option("--depth", type=click.IntRange(0), metavar="N", help="Draw only N levels of fields.")
@click.option(
    "--from",
    "from_format",
    type=FORMAT,
    help="The samples' format.  [default: by suffix]",
)
@inference_flags
@first_look_flags
@skip_bad_files_flag
@job_flags
@delimiter_flag()
@csv_input_flags
@reader_flags
def command(
    samples: tuple[str, ...],
    json_schema: bool,
    depth: int | None,
    inference: InferenceFlags,
    skip_bad: bool,
    quiet: bool,
    reader: ReaderOptions,
    **keywords: Any,
) -> None:
    """Show the types that samples have, how often each field is present, and an example.

    A sample is any input that convert reads, of any size. Every record counts.
    In the tree, ? marks a key that may be absent, and a class is drawn only once.
    The last lines are the paths that hold records, for --at. Notes on stderr
    then give a hint for each field that is untyped, or that makes many classes.

    \b
    Examples:
      jsonvalue infer orders.json
      jsonvalue infer export.json.gz --at '$.orders' --hint '$.total=Decimal'
      jsonvalue infer monday.jsonl tuesday.jsonl --json-schema > events.schema.json
    """
    # Records hold no cycles, and looking for them in each batch takes a tenth of the time.
    gc.set_threshold(100_000)
    check_inputs(*samples)
    if json_schema and depth is not None:
        raise click.UsageError("--depth is for the tree; a JSON Schema is always whole")
    sources = [source_of(name) for name in or_stdin(samples)]
    with rejecting(skip_bad, None, quiet) as rejects, progress_bar(quiet) as bar:
        settings = job_settings(
            None,
            reader=reader,
            on_error=rejects,
            at=inference.at,
            hints=inference.hints,
            **keywords,
        )
        with open_job(sources, settings, progress=bar) as job:
            collected = collect_samples(job, inference.at is not None or inference.sample_is_list)
    print_job_notes(job, rejects)
    evidence = collected.finish(inference.at)
    inferred = infer(
        evidence,
        root_name=inference.root_name or record_class_name(inference.at),
        infer_formats=inference.infer_formats,
        optional=inference.optional,
        numbers=reader.numbers,
        is_records=collected.is_records,
    )
    if json_schema:
        from jsonvalue.schema.json_schema import export_schema
        from jsonvalue.writing.documents import serialize_stream

        layout = WriterOptions(indent=2, final_newline=True)
        serialize_stream(sys.stdout.buffer, export_schema(inferred.schema), layout)
    else:
        from jsonvalue.cli.outline import print_outline
        from jsonvalue.schema.infer.record_paths import record_paths

        records = evidence.count if collected.is_records else None
        root = parse_path(inference.at or ())
        if collected.is_records and collected.met_array and root[-1:] != (WILDCARD,):
            root += (WILDCARD,)
        print_outline(inferred, records, depth, record_paths(inferred.schema, evidence, root))
    sys.stdout.flush()
    print_doubts(inferred.schema, inference.hints)
