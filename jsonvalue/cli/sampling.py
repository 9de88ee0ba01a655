"""The flags of the commands that infer types from samples."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, fields
from typing import Any, Literal

import click

from jsonvalue.cli.flags import Command, Decorator, checked_path, with_flags
from jsonvalue.cli.sections import section
from jsonvalue.errors import JsonError
from jsonvalue.path import printable, quote


@dataclass(frozen=True)
class Sampling:
    at: str | None = None
    sample_is_list: bool = False
    root_name: str | None = None
    hints: dict[str, list[str]] | None = None
    infer_formats: bool = True
    optional: Literal["inferred", "all"] = "inferred"

    def keywords(self) -> dict[str, Any]:
        """Return the flags as arguments for `Provider.from_sample`."""
        return dict(vars(self))


def _read_hints(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[str]] | None:
    hints: dict[str, list[str]] = {}
    for text in given:
        path, hint = _split_hint(text)
        hints.setdefault(path, []).append(hint)
    if hints:
        from jsonvalue.schema.hints import parse_hints

        try:
            parse_hints(hints)
        except JsonError as error:
            raise click.BadParameter(printable(str(error))) from None
    return hints or None


def _split_hint(text: str) -> tuple[str, str]:
    """Cut at the first = that is outside quotes: a key or a date format may hold another."""
    match = re.fullmatch(r"""((?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^="'])+)=(.+)""", text, re.S)
    if match is None:
        raise click.BadParameter(f"{quote(text)} is not PATH=TYPE, such as '$.total=Decimal'")
    return match[1], match[2]


def _checked_name(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    if name is not None:
        from jsonvalue.schema.drafts import root_class_name

        try:
            root_class_name(name)
        except ValueError as error:
            raise click.BadParameter(str(error).removeprefix("root_name ")) from None
    return name


_inferring = section("Inferring types")

_FLAGS: list[Decorator] = [
    click.option(
        "--at",
        metavar="PATH",
        callback=checked_path,
        help="Where the records are, such as '$.orders'.",
    ),
    _inferring(
        "--sample-is-list", is_flag=True, help="Take each element of a root array as a sample."
    ),
    _inferring(
        "--root-name", metavar="NAME", callback=_checked_name, help="The outermost class's name."
    ),
    _inferring(
        "--hint",
        "hints",
        metavar="PATH=TYPE",
        multiple=True,
        callback=_read_hints,
        help="Overrule a guess; may be repeated. TYPE is str, int, float, bool, Decimal, date, "
        "datetime, time, UUID, JsonValue, map, record, array, tuple, optional, tag:KEY, epoch_s, "
        "epoch_ms or a date format.",
    ),
    _inferring(
        "--infer-formats/--no-infer-formats",
        default=True,
        help="Give ISO dates, times and UUIDs their types.  [default: yes]",
    ),
    _inferring(
        "--optional",
        type=click.Choice(["inferred", "all"]),
        default="inferred",
        help="With all, any field may be absent or null.  [default: inferred]",
    ),
]


def sampling_flags(command: Command) -> Command:
    """Give a command the flags that steer inference, passed to it as `sampling`."""

    @functools.wraps(command)
    def run(**values: Any) -> None:
        sampling = Sampling(**{field.name: values.pop(field.name) for field in fields(Sampling)})
        command(sampling=sampling, **values)

    return with_flags(run, _FLAGS)
