"""What `jsonvalue infer` prints: the tree of types, and the paths that hold records."""

from __future__ import annotations

import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import click

from jsonvalue.path import format_path, printable
from jsonvalue.schema.infer.inference import InferredSchema
from jsonvalue.schema.infer.record_paths import RecordPath
from jsonvalue.schema.outline import (
    ASCII_GUIDES,
    Guides,
    Line,
    Role,
    amount,
    outline,
    plain_text,
    type_text,
)

_PATHS_SHOWN = 10
_STYLES: dict[Role, dict[str, Any]] = {
    "key": {"bold": True},
    "type": {"fg": "cyan"},
    "share": {"fg": "yellow"},
    "example": {"fg": "green"},
    "case": {"italic": True},
    "aside": {"dim": True},
}


def print_outline(
    inferred: InferredSchema, records: int | None, depth: int | None, paths: Sequence[RecordPath]
) -> None:
    encoding, is_terminal = sys.stdout.encoding or "utf-8", sys.stdout.isatty()
    tree = outline(
        inferred.schema,
        inferred.usage,
        records,
        depth=depth,
        width=shutil.get_terminal_size().columns if is_terminal else sys.maxsize,
        guides=Guides() if encoding.lower().startswith("utf") else ASCII_GUIDES,
    )
    spell = _coloured if is_terminal and _has_colours() else plain_text
    text = "".join([spell(line) + "\n" for line in (*tree, *_path_lines(paths))])
    sys.stdout.buffer.write(text.encode(encoding, "backslashreplace"))


def _has_colours() -> bool:
    from rich.console import Console

    console = Console()
    return console.color_system is not None and not console.no_color


def _coloured(line: Line) -> str:
    return "".join([click.style(text, **_STYLES[role]) for text, role in line if text])


def _path_lines(paths: Sequence[RecordPath]) -> Iterator[Line]:
    if not paths:
        return
    yield []
    yield [("Records are at:", "aside")]
    shown = paths[:_PATHS_SHOWN]
    flags = [f"  --at {printable(shlex.quote(format_path(path.steps)))}" for path in shown]
    counts = [f"{path.records:,}" for path in shown]
    for path, flag, count in zip(
        shown, _padded(flags, str.ljust), _padded(counts, str.rjust), strict=True
    ):
        yield [(flag, "key"), (f"  {count} of ", "share"), (type_text(path.type), "type")]
    if more := len(paths) - len(shown):
        yield [(f"  and {amount(more, more, 'smaller path')}", "aside")]


def _padded(texts: list[str], pad: Callable[[str, int], str]) -> Iterable[str]:
    width = max(map(len, texts))
    return (pad(text, width) for text in texts)
