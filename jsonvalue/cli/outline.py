"""A schema drawn as a tree, for `jsonvalue infer`."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from jsonvalue.cli.messages import counted
from jsonvalue.path import printable, quote
from jsonvalue.schema import model
from jsonvalue.schema.infer.inference import RecordUsage
from jsonvalue.schema.model import Field, Record, Schema
from jsonvalue.schema.queries import refs_in, show_tag
from jsonvalue.schema.scalars import SCALARS, enum_name

_EXAMPLE_LENGTH = 40
_SHORTEST_EXAMPLE = 6
_WIDEST_COLUMN = 36
_GUIDE_WIDTH = 4
_STYLES = ("bold", "cyan", "yellow", "green")


class _Branch(NamedTuple):
    tree: Tree
    # How many terminal cells of a line are free after the guide lines of the tree.
    cells_left: int

    def add(self, label: Text) -> _Branch:
        return _Branch(self.tree.add(label), self.cells_left - _GUIDE_WIDTH)


def print_outline(schema: Schema, usage: dict[str, RecordUsage], records: int | None) -> None:
    """Draw each record once, at the outermost place that has it."""
    title = Text.assemble(("$", _STYLES[0]), "  ", (_type_text(schema.root), _STYLES[1]))
    if records is not None:
        title.append(f"  {counted(records, 'record')}", "dim")
    root = Tree(title, guide_style="dim")
    drawn: set[str] = set()
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    pending = [(_Branch(root, width), schema.root)]
    for branch, type_ in pending:
        held = list(dict.fromkeys(refs_in(type_)))
        for name in held:
            if name not in drawn:
                drawn.add(name)
                own = branch.add(Text(name, _STYLES[1])) if len(held) > 1 else branch
                pending += _draw(own, schema.record(name), schema, usage)
    # Wide enough for any depth: rich would crop names and types, where a terminal wraps them.
    console = Console(width=1_000_000)
    with console.capture() as captured:
        console.print(root)
    sys.stdout.buffer.write(captured.get().encode(console.encoding, "backslashreplace"))


def _draw(
    branch: _Branch, record: Record, schema: Schema, usage: dict[str, RecordUsage]
) -> Iterator[tuple[_Branch, model.Type]]:
    used = usage[record.name]
    yield from _draw_fields(branch, list(record.fields), used)
    shared = {field.key for field in record.fields}
    for value, name in record.cases:
        share = _percent(usage[name].count, used.count)
        cells = [f"when {_key_text(record.tag or '')} is {show_tag(value)}", name, share]
        label = Text("  ").join(map(Text, cells, ("italic", *_STYLES[1:])))
        own = [field for field in schema.record(name).fields if field.key not in shared]
        yield from _draw_fields(branch.add(label), own, usage[name])


def _draw_fields(
    branch: _Branch, fields: list[Field], used: RecordUsage
) -> Iterator[tuple[_Branch, model.Type]]:
    rows = [
        (
            _key_text(field.key) + "?" * field.optional,
            _type_text(field.type),
            _percent(used.present[field.key], used.count).rjust(4),
            _example_text(used.examples[field.key]),
        )
        for field in fields
    ]
    widths = [min(max(map(cell_len, cells)), _WIDEST_COLUMN) for cells in zip(*rows, strict=True)]
    cells_left = branch.cells_left - _GUIDE_WIDTH
    if sum(widths[:-1]) + 4 > cells_left:
        widths = [0] * len(widths)
    for field, (*cells, example) in zip(fields, rows, strict=True):
        label = Text()
        for cell, width, style in zip(cells, widths, _STYLES, strict=False):
            label.append(cell, style).append(" " * (max(width - cell_len(cell), 0) + 2))
        label.append(_fitted(example, cells_left - label.cell_len), _STYLES[-1])
        label.rstrip()
        yield branch.add(label), field.type


def _fitted(example: str, cells_left: int) -> str:
    if cell_len(example) <= cells_left:
        return example
    return set_cell_size(example, cells_left - 3) + "..." if cells_left >= _SHORTEST_EXAMPLE else ""


def _type_text(type_: model.Type) -> str:
    match type_:
        case model.AnyType():
            return "JsonValue"
        case model.Scalar(kind, wire):
            name = enum_name(type_.enum).partition(":")[2] if type_.enum else SCALARS[kind].name
            return name if wire in (None, "z") else f"{name} ({printable(wire or '')})"
        case model.Ref(name):
            return name
        case model.ArrayOf(item):
            return f"list[{_type_text(item)}]"
        case model.MapOf(value):
            return f"dict[str, {_type_text(value)}]"
        case model.TupleOf(items):
            return f"tuple[{', '.join(map(_type_text, items))}]"
        case model.UnionOf(members):
            return " | ".join(map(_type_text, members))
        case model.Embedded(inner):
            return f"{_type_text(inner)} (embedded)"
        case model.Nullable(inner):
            return f"{_type_text(inner)} | None"


def _key_text(key: str) -> str:
    return key if key.isidentifier() and key.isprintable() else quote(key, 200)


def _percent(part: int, whole: int) -> str:
    """Round so that 100% means always, and nothing that was seen is 0%."""
    share = 100 * part / whole
    return "<1%" if share < 1 else ">99%" if 99 < share < 100 else f"{share:.0f}%"


def _example_text(example: object) -> str:
    if example is None:
        return ""
    if isinstance(example, str):
        return quote(example, _EXAMPLE_LENGTH)
    if isinstance(example, bool | float):
        return json.dumps(example)
    text = str(Decimal(example) if isinstance(example, int) else example)
    return text if len(text) <= _EXAMPLE_LENGTH else text[:_EXAMPLE_LENGTH] + "..."
