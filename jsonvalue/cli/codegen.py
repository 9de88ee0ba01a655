"""jsonvalue codegen: write a typed module."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import click
from click.core import ParameterSource

from jsonvalue.cli.base import BaseCommand
from jsonvalue.cli.doubts import print_doubts
from jsonvalue.cli.files import check_inputs, destination_of, or_stdin
from jsonvalue.cli.flags import reader_flags
from jsonvalue.cli.messages import error_message, os_message, print_note
from jsonvalue.cli.module_list import arguments_for, module_tables
from jsonvalue.cli.type_flags import (
    InferenceFlags,
    inference_flags,
    provider_from,
    provider_of_roots,
    root_flag,
    schema_flags,
)
from jsonvalue.errors import JsonError
from jsonvalue.io.destinations import open_destination
from jsonvalue.io.guards import existing_file, refuse_to_replace_binary, same_file
from jsonvalue.io.names import shown_name
from jsonvalue.options import ReaderOptions
from jsonvalue.path import printable
from jsonvalue.provider.codegen.regenerate import StoredModule, given_names
from jsonvalue.provider.core import Provider, Target, module_of
from jsonvalue.schema.model import Schema


@dataclass(frozen=True)
class _Request:
    """What one module is to be made from."""

    samples: tuple[str, ...]
    output: str
    target: Target
    roots: dict[str, list[str]]
    schema: str | None
    schema_at: str | None
    inference: InferenceFlags
    reader: ReaderOptions

    def __post_init__(self) -> None:
        samples, output, schema = self.samples, self.output, self.schema
        if samples and schema is not None:
            raise click.UsageError("give either samples or --schema")
        if self.roots and (samples or schema is not None or self.schema_at):
            raise click.UsageError("with --root, give every sample as --root NAME=PATH")
        inputs = [*samples, schema, *(name for names in self.roots.values() for name in names)]
        check_inputs(*inputs)
        if len(samples) > 1 and samples[-1].endswith(".py") and output == "-":
            raise click.UsageError(
                f"name the module to write with -o: -o {shown_name(samples[-1])}"
            )
        if schema and self.schema_at and self.inference.at:
            raise click.UsageError("with --schema, --at is another name for --schema-at; give one")
        if output != "-" and any(same_file(name, output) for name in inputs if name):
            raise click.UsageError("the output would replace an input")

    def provider(self, earlier: Schema | None) -> Provider[Any]:
        schema, inference = self.schema, self.inference
        if self.roots:
            return provider_of_roots(self.roots, inference, self.reader, earlier)
        samples = or_stdin(self.samples) if schema is None else ()
        component = self.schema_at or inference.at if schema else self.schema_at
        return provider_from(samples, schema, component, inference, self.reader, earlier)


@click.command("codegen", BaseCommand)
@click.argument("samples", metavar="[SAMPLE]...", nargs=-1)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="-",
    help="The module to write. One that is there keeps its names.  [default: stdout]",
)
@click.option(
    "--target",
    type=click.Choice(["views", "msgspec"]),
    default="views",
    show_default=True,
    help="Lazy views that keep everything, or eager msgspec Structs.",
)
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if the output is stale.")
@click.option("--fresh", is_flag=True, help="Keep nothing of the module that is there.")
@click.option(
    "--config", metavar="FILE", help="Make each [[tool.jsonvalue.module]] of this TOML file."
)
@root_flag
@schema_flags
@inference_flags
@reader_flags
def command(check: bool, fresh: bool, config: str | None, **flags: Any) -> None:
    """Write a typed Python module from samples or a JSON Schema.

    The module has a class for each kind of object, a `provider`, and functions such as `load`,
    `load_file` and `stream` whose results a type checker knows. Writing it again keeps its names,
    unions and mappings, and lists each change as compatible or breaking.

    \b
    Examples:
      jsonvalue codegen orders.json -o orders.py
      jsonvalue codegen orders.json -o orders.py --check
      jsonvalue codegen --root Push=pushes/ --root Release=releases/ -o hooks.py
      jsonvalue codegen --schema openapi.yaml -o api.py
      jsonvalue codegen --schema api.json --schema-at components.schemas.user
      jsonvalue codegen --config pyproject.toml
    """
    ctx = click.get_current_context()
    if config is not None:
        _refuse_other_flags(ctx)
        listed = _listed_requests(ctx, config)
        problems = []
        for request in listed:
            with _errors_named(shown_name(request.output)):
                problems.append(_make(request, check, fresh, is_listed=True))
    elif isinstance(ctx.obj, _Listed):
        ctx.obj.append(_Request(**flags))
        return
    else:
        problems = [_make(_Request(**flags), check, fresh)]
    if any(problems):
        found = ", ".join(filter(None, problems))
        raise click.ClickException(f"{printable(found)}; run again without --check")


class _Listed(list[_Request]):
    """As a context's object, it makes the command add its request here and do no more."""


def _refuse_other_flags(ctx: click.Context) -> None:
    for param in ctx.command.params:
        is_given = ctx.get_parameter_source(param.name or "") is ParameterSource.COMMANDLINE
        # click 8.2 counts an empty list of arguments as given.
        is_given = is_given and ctx.params.get(param.name or "") != ()
        if is_given and param.name not in ("check", "fresh", "config"):
            raise click.UsageError(f"with --config, give {param.opts[-1]} in the module's table")


def _listed_requests(ctx: click.Context, config: str) -> list[_Request]:
    """Read each table as a command line, so that a mistake in any is found before one is made."""
    listed = _Listed()
    for number, table in enumerate(module_tables(config), 1):
        with _errors_named(f"{config}, module {number}"):
            arguments = arguments_for(table, os.path.dirname(config), ctx.command)
            with ctx.command.make_context(ctx.info_name, arguments, ctx.parent, obj=listed) as own:
                ctx.command.invoke(own)
            if any(same_file(other.output, listed[-1].output) for other in listed[:-1]):
                raise click.UsageError("an earlier module has the same output")
    return listed


@contextmanager
def _errors_named(place: str) -> Iterator[None]:
    place = printable(place)
    try:
        yield
    except click.UsageError as error:
        raise click.UsageError(f"{place}: {error.format_message()}") from None
    except JsonError as error:
        raise click.ClickException(f"{place}: {error_message(error)}") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise click.ClickException(f"{place}: {os_message(error)}") from None


def _make(request: _Request, check: bool, fresh: bool, is_listed: bool = False) -> str | None:
    """Write or check a module, and print its changes. Return what a check found wrong."""
    output, inference = request.output, request.inference
    shown = shown_name(output)
    prefix = f"{shown}: " if is_listed else ""
    if check and output == "-":
        raise click.UsageError("--check needs -o FILE, the module to compare")
    if not (check or output == "-"):
        refuse_to_replace_binary(output, "name a .py file")
    file = None if output == "-" else existing_file(output)
    stored = StoredModule(b"".join(file.chunks(1 << 20)) if file else b"", shown, fresh=fresh)
    module = module_of(request.provider(stored.precedent), request.target)
    made = stored.replaced_by(module, given_names(inference.root_name, inference.hints))
    if not check:
        with open_destination(destination_of(output)) as out:
            out.write(made.text)
    for change in made.changes:
        click.echo(printable(f"{prefix}{change}"))
    for name in made.names_withheld:
        print_note(f"{prefix}{name} still names the class that it did; --fresh frees the name")
    if module.inferred and not check:
        print_doubts(module.schema, inference.hints, shown if is_listed else None)
    if check and made.is_stale:
        return f"{shown} {'is stale' if file else 'does not exist'}"
    return None
