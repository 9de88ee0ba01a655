"""The base of the commands: it groups help under headings, and refuses conflicting repeats."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any

import click


class _Flag(click.Option):
    def __init__(self, *names: Any, heading: str, **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.heading = heading


def section(heading: str) -> Callable[..., Callable[[Any], Any]]:
    """Return a `click.option` whose flags are listed under `heading`."""
    return partial(click.option, cls=_Flag, heading=heading)


class BaseCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            self._refuse_repeats(ctx, args)
        return super().parse_args(ctx, args)

    def _refuse_repeats(self, ctx: click.Context, args: list[str]) -> None:
        """click keeps only a flag's last value, so parse once as if each flag could be repeated."""
        params = [copy(param) for param in self.params]
        singles = [p for p in params if isinstance(p, click.Option) and not p.multiple]
        for flag in singles:
            flag.multiple = True
        given: dict[Any, Any] = {}
        # The real parse, which follows, reports these errors.
        with suppress(click.UsageError):
            given = click.Command(self.name, params=params).make_parser(ctx).parse_args([*args])[0]
        for flag in singles:
            values = given.get(flag.name)
            if not isinstance(values, list) or len(values) < 2:
                continue
            if len({flag.type.convert(value, flag, ctx) for value in values}) > 1:
                names = "/".join([*flag.opts, *flag.secondary_opts])
                ctx.fail(f"{names} is given more than once, with different values; give one")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for flag in self.get_params(ctx):
            if isinstance(flag, click.Option) and (row := flag.get_help_record(ctx)):
                heading = flag.heading if isinstance(flag, _Flag) else "Options"
                sections.setdefault(heading, []).append(row)
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows, col_max=24)
