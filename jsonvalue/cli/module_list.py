"""The modules under `[[tool.jsonvalue.module]]` in a TOML file, as arguments for `codegen`."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

import click

from jsonvalue.io.names import is_url
from jsonvalue.path import printable, quote

_TABLE = "[[tool.jsonvalue.module]]"
# Flags that are repeated on the command line, and are tables here.
_TABLES = {"roots": "--root", "hints": "--hint"}
_NOT_KEYS = ("check", "fresh", "config", "root", "hint")


def module_tables(config: str) -> list[dict[str, Any]]:
    try:
        with open(config, "rb") as file:
            found: Any = tomllib.load(file)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise click.UsageError(printable(f"{config} is not TOML: {error}")) from None
    for key in ("tool", "jsonvalue", "module"):
        found = found.get(key) if isinstance(found, dict) else None
    if not (found and isinstance(found, list) and all(isinstance(one, dict) for one in found)):
        raise click.UsageError(f"{printable(config)} has no {_TABLE} table")
    return found


def arguments_for(table: Mapping[str, Any], folder: str, command: click.Command) -> list[str]:
    """Return the command line that a table stands for. Its paths are relative to `folder`."""
    flags = {
        name.removeprefix("--"): flag
        for flag in command.params
        for name in flag.opts
        if isinstance(flag, click.Option) and name.startswith("--") and name[2:] not in _NOT_KEYS
    }
    if "output" not in table:
        raise click.UsageError("output is missing; it names the module to write")
    arguments: list[str] = []
    samples = []
    for given, value in table.items():
        key = given.replace("_", "-")
        if key == "samples":
            samples = [_path(folder, name) for name in _strings(key, value)]
        elif key in _TABLES:
            arguments += _pairs(key, value, folder)
        elif key not in flags:
            close = get_close_matches(key, [*flags, *_TABLES, "samples"], 1)
            advice = f"; did you mean {close[0]}?" if close else ""
            raise click.UsageError(f"{quote(given)} is not a setting of a module{advice}")
        elif flags[key].is_flag:
            if not isinstance(value, bool):
                raise click.UsageError(f"{key} must be true or false")
            arguments += [f"--{key}"] if value else flags[key].secondary_opts
        elif key in ("output", "schema"):
            arguments += (f"--{key}={_path(folder, name)}" for name in _strings(key, value))
        elif type(value) in (str, int, float):
            arguments.append(f"--{key}={value}")
        else:
            raise click.UsageError(f"{key} must be a string or a number")
    if not table.keys() & {"samples", "roots", "schema"}:
        raise click.UsageError("give samples, roots or schema")
    return [*arguments, "--", *samples]


def _pairs(key: str, table: object, folder: str) -> Iterator[str]:
    if not isinstance(table, dict) or (key == "roots" and not table):
        example = 'Order = "orders/"' if key == "roots" else '"$.total" = "Decimal"'
        raise click.UsageError(f"{key} must be a table, such as {{ {example} }}")
    for name, value in table.items():
        for text in _strings(f"{quote(name)} in {key}", value):
            yield f"{_TABLES[key]}={name}={_path(folder, text) if key == 'roots' else text}"


def _strings(key: str, value: object) -> list[str]:
    values: list[Any] = value if isinstance(value, list) else [value]
    if not values or not all(isinstance(one, str) and one for one in values):
        raise click.UsageError(f"{key} must be a string, or a list of them")
    return values


def _path(folder: str, name: str) -> str:
    if name == "-":
        raise click.UsageError("name a file in place of -")
    return name if is_url(name) else os.path.join(folder, name)
