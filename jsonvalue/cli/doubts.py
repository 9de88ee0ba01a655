"""The last words of `infer` and `codegen`: what deserves a look, with hints to paste."""

from __future__ import annotations

import shlex

import click

from jsonvalue.path import format_path, printable, quote
from jsonvalue.schema.doubts import find_doubts
from jsonvalue.schema.hints import Hints, parse_hints
from jsonvalue.schema.infer.roots import RootHints
from jsonvalue.schema.model import Schema

_SHOWN = 20


def print_doubts(schema: Schema, hints: Hints | None, listed_module: str | None = None) -> None:
    """For a module that is listed in a TOML file, the hints are written as TOML."""
    roots = dict(schema.roots)
    by_root = RootHints(hints, roots) if roots else None
    seen: set[str] = set()
    rows = []
    for name, root in (roots or {"": schema.root}).items():
        own = by_root.of(name) if by_root else parse_hints(hints)
        for steps, hint, reason in find_doubts(schema, root, own, seen):
            path = f"{name}:" * bool(name) + format_path(steps)
            flag = f"--hint {shlex.quote(f'{path}={hint}')}"
            rows.append((f'{quote(path)} = "{hint}"' if listed_module else flag, reason))
    if not rows:
        return
    where = f" in {listed_module}" if listed_module else ""
    lines = [f"Worth a look{where}, with a hint for each (for str, put the type that you expect):"]
    lines += (f"  {hint}  # {reason}" for hint, reason in rows[:_SHOWN])
    if len(rows) > _SHOWN:
        lines.append(f"  and {len(rows) - _SHOWN:,} more")
    click.echo("\n".join(map(printable, lines)), err=True)
