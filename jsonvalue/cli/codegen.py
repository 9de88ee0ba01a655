"""jsonvalue codegen: write a typed module."""

from __future__ import annotations

from pathlib import Path

import click

from jsonvalue.cli.base import BaseCommand
from jsonvalue.cli.files import check_inputs, destination_of, or_stdin, same_file
from jsonvalue.cli.flags import reader_flags
from jsonvalue.cli.type_flags import InferenceFlags, inference_flags, provider_from, schema_flags
from jsonvalue.io.destinations import open_destination
from jsonvalue.options import ReaderOptions
from jsonvalue.path import printable
from jsonvalue.pipeline.usage import refuse_to_replace_binary
from jsonvalue.provider.core import Target


@click.command("codegen", BaseCommand)
@click.argument("samples", metavar="[SAMPLE]...", nargs=-1)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="-",
    help="The module to write.  [default: stdout]",
)
@click.option(
    "--target",
    type=click.Choice(["views", "msgspec"]),
    default="views",
    show_default=True,
    help="Lazy views that keep everything, or eager msgspec Structs.",
)
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if the output is stale.")
@schema_flags
@inference_flags
@reader_flags
def command(
    samples: tuple[str, ...],
    output: str,
    target: Target,
    check: bool,
    schema: str | None,
    schema_at: str | None,
    inference: InferenceFlags,
    reader: ReaderOptions,
) -> None:
    """Write a typed Python module from samples or a JSON Schema.

    The module has a class for each kind of object, a `provider`, and functions such as `load`,
    `load_file` and `stream` whose results a type checker knows.

    \b
    Examples:
      jsonvalue codegen orders.json -o orders.py
      jsonvalue codegen orders.json -o orders.py --check
      jsonvalue codegen --schema api.json --schema-at components.schemas.user
    """
    if check and output == "-":
        raise click.UsageError("--check needs -o FILE, the module to compare")
    if schema is None:
        samples = or_stdin(samples)
    elif samples:
        raise click.UsageError("give either samples or --schema")
    check_inputs(*samples, schema)
    if len(samples) > 1 and samples[-1].endswith(".py") and output == "-":
        raise click.UsageError(f"name the module to write with -o: -o {printable(samples[-1])}")
    if schema and schema_at and inference.at:
        raise click.UsageError("with --schema, --at is another name for --schema-at; give one")
    if output != "-" and any(same_file(name, output) for name in (*samples, schema) if name):
        raise click.UsageError("the output would replace an input")
    if not (check or output == "-"):
        refuse_to_replace_binary(output, "name a .py file")
    component = schema_at or inference.at if schema else schema_at
    provider = provider_from(samples, schema, component, inference, reader)
    text = provider.to_python(target).encode()
    if check:
        _compare(Path(output), text)
    else:
        with open_destination(destination_of(output)) as out:
            out.write(text)


def _compare(module: Path, text: bytes) -> None:
    # A checkout on Windows may have changed the line ends.
    if not module.exists() or module.read_bytes().replace(b"\r\n", b"\n") != text:
        state = "is stale" if module.exists() else "does not exist"
        raise click.ClickException(f"{printable(str(module))} {state}; run again without --check")
