"""The provider that a command's samples or --schema describe."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from jsonvalue.cli.files import source_of
from jsonvalue.cli.flags import Command, Decorator, checked_path, with_flags
from jsonvalue.cli.sampling import Sampling
from jsonvalue.errors import JsonError
from jsonvalue.formats.job import JSON_FORMATS, format_of
from jsonvalue.io.names import is_url, public_url
from jsonvalue.options import ReaderOptions
from jsonvalue.path import printable

if TYPE_CHECKING:
    from jsonvalue.provider import Provider


def schema_flags(command: Command) -> Command:
    """Give a command `schema` and `schema_at`."""
    flags: list[Decorator] = [
        click.option("--schema", metavar="FILE", help="Take the types from this JSON Schema."),
        click.option(
            "--schema-at",
            metavar="PATH",
            callback=checked_path,
            help="Where the schema is in that file, as for an OpenAPI component.",
        ),
    ]
    return with_flags(command, flags)


def provider_from(
    samples: Sequence[str],
    schema: str | None,
    schema_at: str | None,
    sampling: Sampling,
    reader: ReaderOptions,
) -> Provider[Any]:
    # Late, since `convert` seldom needs it and its start-up counts.
    from jsonvalue.provider import Provider

    if bool(samples) == (schema is not None):
        raise click.UsageError("give either --sample or --schema")
    if schema is None:
        if schema_at is not None:
            raise click.UsageError("--schema-at needs --schema")
        for name in samples:
            if format_of(name) not in JSON_FORMATS:
                shown = public_url(name) if is_url(name) else printable(name)
                raise click.UsageError(
                    f"a sample is JSON, and {shown} is a table; "
                    "jsonvalue infer --json-schema turns it into a file for --schema"
                )
        return Provider.from_sample(*map(source_of, samples), reader=reader, **sampling.keywords())
    if sampling.hints or sampling.sample_is_list or not sampling.infer_formats:
        raise click.UsageError("--hint, --sample-is-list and --no-infer-formats need samples")
    if sampling.optional != "inferred":
        raise click.UsageError("--optional needs samples")
    source = source_of(schema)
    try:
        return Provider.from_schema(source, schema_at, root_name=sampling.root_name, reader=reader)
    except JsonError as error:
        # Here the `at` of from_schema is --schema-at, since --at is for the data.
        error.hint = error.hint and error.hint.replace(" at=...", " schema_at=...")
        raise
