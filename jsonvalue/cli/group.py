"""jsonvalue: the group that holds the commands."""

from __future__ import annotations

import gc
from importlib import import_module
from typing import Any

import click

from jsonvalue import __version__
from jsonvalue.cli.failures import failures_reported
from jsonvalue.io.names import shown_name
from jsonvalue.speedups import STATUS

_COMMANDS = ("convert", "infer", "codegen", "check")


class _Commands(click.Group):
    """Loads only the command that runs, since start-up is much of a short job's time."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"jsonvalue.cli.{cmd_name}").command
        # Modules are never freed, so spare the garbage collector from scanning them.
        gc.freeze()
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            ctx.fail(
                f"{shown_name(args[0])!r} is not a command; the commands are {', '.join(_COMMANDS)}"
            )
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with failures_reported():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(f"{__version__}, {STATUS}", prog_name="jsonvalue")
def group() -> None:
    """Convert JSON of any size, and infer, generate and check its types.

    \b
    Examples:
      jsonvalue convert export.json.gz orders.jsonl --at '$.orders'
      jsonvalue infer export.json
      jsonvalue convert --help

    \b
    Shell completion (for zsh or fish, use zsh_source or fish_source):
      eval "$(_JSONVALUE_COMPLETE=bash_source jsonvalue)"
    """
