"""A schema drawn as a tree, for `jsonvalue infer` and `Provider.describe`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal, NamedTuple, TypeAlias

from jsonvalue.path import printable, quote
from jsonvalue.schema import model
from jsonvalue.schema.model import Field, Record, Schema
from jsonvalue.schema.queries import refs_in, show_tag
from jsonvalue.schema.scalars import SCALARS, enum_name
from jsonvalue.schema.usage import Lengths, RecordUsage, Usage, ValueUsage

Role: TypeAlias = Literal["key", "type", "share", "example", "case", "aside"]
# A line in pieces, each with the role by which a terminal colours it.
Line: TypeAlias = list[tuple[str, Role]]

_EXAMPLE_LENGTH = 40
_SHORTEST_EXAMPLE = 6
_WIDEST_COLUMN = 36
_GUIDE_WIDTH = 4
_COLUMNS: tuple[Role, ...] = ("key", "type", "share")
_GAP: tuple[str, Role] = ("  ", "aside")


class Guides(NamedTuple):
    fork: str = "├── "
    end: str = "└── "
    through: str = "│   "


ASCII_GUIDES = Guides("+-- ", "`-- ", "|   ")


@dataclass(slots=True)
class _Branch:
    line: Line
    # How many terminal cells of a line are free after the guide lines of the tree.
    cells_left: int
    children: list[_Branch] = field(default_factory=list)

    def add(self, line: Line) -> _Branch:
        self.children.append(_Branch(line, self.cells_left - _GUIDE_WIDTH))
        return self.children[-1]


def outline(
    schema: Schema,
    usage: Usage | None,
    records: int | None = None,
    *,
    title: str = "$",
    depth: int | None = None,
    width: int = sys.maxsize,
    guides: Guides = Guides(),  # noqa: B008
) -> Iterator[Line]:
    """Draw each class once, at the outermost place that has it, down to `depth` levels of fields.

    Without `usage` there are only keys and types. Examples are cut to fit `width`.
    """
    root = _Branch([(title, "key"), _GAP, (type_text(schema.root), "type")], width)
    asides = [] if records is None else [amount(records, records, "record")]
    if usage and (lengths := _lengths_text(schema.root, usage.root)):
        asides.append(lengths)
    if asides:
        root.line += [_GAP, (" of ".join(asides), "aside")]
    drawn: set[str] = set()
    pending = [(root, schema.root, 0)]
    for branch, type_, level in pending:
        held = list(dict.fromkeys(refs_in(type_))) if level != depth else []
        for name in held:
            if name not in drawn:
                drawn.add(name)
                own = branch.add([(name, "type")]) if len(held) > 1 else branch
                fields = _draw(own, schema.record(name), schema, usage.records if usage else {})
                pending += [(*found, level + 1) for found in fields]
    return _lines(root, guides)


def _lines(root: _Branch, guides: Guides) -> Iterator[Line]:
    pending = [(root, "", "")]
    while pending:
        branch, guide, indent = pending.pop()
        yield [(guide, "aside"), *branch.line]
        own, below = indent + guides.end, indent + " " * _GUIDE_WIDTH
        for child in reversed(branch.children):
            pending.append((child, own, below))
            own, below = indent + guides.fork, indent + guides.through


def plain_text(line: Line) -> str:
    return "".join([text for text, _ in line])


def _draw(
    branch: _Branch, record: Record, schema: Schema, usage: Mapping[str, RecordUsage]
) -> Iterator[tuple[_Branch, model.Type]]:
    used = usage.get(record.name)
    yield from _draw_fields(branch, list(record.fields), used)
    shared = {(field.key, field.type) for field in record.fields}
    for value, name in record.cases:
        when = f"when {_key_text(record.tag or '')} is {show_tag(value)}"
        line: Line = [(when, "case"), _GAP, (name, "type")]
        if used and name in usage:
            line += [_GAP, (_percent(usage[name].count, used.count), "share")]
        own = [
            f
            for f in schema.record(name).fields
            if f.key != record.tag and (f.key, f.type) not in shared
        ]
        yield from _draw_fields(branch.add(line), own, usage.get(name))


def _draw_fields(
    branch: _Branch, fields: list[Field], used: RecordUsage | None
) -> Iterator[tuple[_Branch, model.Type]]:
    rows = [[_key_text(f.key) + "?" * f.optional, type_text(f.type)] for f in fields]
    for field_, row in zip(fields, rows, strict=True) if used else ():
        assert used
        row.append(_percent(used.present.get(field_.key, 0), used.count).rjust(4))
    sizes = [list(map(_cell_count, row)) for row in rows]
    widths = [min(max(column), _WIDEST_COLUMN) for column in zip(*sizes, strict=True)]
    cells_left = branch.cells_left - _GUIDE_WIDTH
    if sum(widths) + 4 > cells_left:
        widths = [0] * len(widths)
    for field_, row, own_sizes in zip(fields, rows, sizes, strict=True):
        line: Line = []
        free = cells_left
        for cell, size, width, role in zip(row, own_sizes, widths, _COLUMNS, strict=False):
            line += [(cell, role), (" " * (max(width - size, 0) + 2), "aside")]
            free -= max(width, size) + 2
        seen = used.values.get(field_.key) if used else None
        if seen and (example := _fitted(_values_text(field_.type, seen), free)):
            line.append((example, "example"))
        else:
            line.pop()
        yield branch.add(line), field_.type


def _cell_count(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _fitted(example: str, cells_left: int) -> str:
    if 2 * len(example) <= cells_left or _cell_count(example) <= cells_left:
        return example
    from rich.cells import set_cell_size

    return set_cell_size(example, cells_left - 3) + "..." if cells_left >= _SHORTEST_EXAMPLE else ""


def _values_text(type_: model.Type, seen: ValueUsage) -> str:
    return ", e.g. ".join(filter(None, (_lengths_text(type_, seen), _example_text(seen.example))))


def _lengths_text(type_: model.Type, seen: ValueUsage) -> str:
    lengths: Lengths = None
    match type_:
        case model.Nullable(inner) | model.Embedded(inner):
            return _lengths_text(inner, seen)
        case model.UnionOf(members):
            return " or ".join(filter(None, (_lengths_text(member, seen) for member in members)))
        case model.ArrayOf():
            lengths, noun = seen.array_lengths, "item"
        case model.MapOf():
            lengths, noun = seen.object_lengths, "key"
    return amount(*lengths, noun) if lengths else ""


def amount(least: int, most: int, noun: str) -> str:
    number = f"{most:,}" if least == most else f"{least:,}-{most:,}"
    return f"{number} {noun}{'' if number == '1' else 's'}"


def type_text(type_: model.Type) -> str:
    match type_:
        case model.AnyType():
            return "JsonValue"
        case model.Scalar(kind, wire):
            name = enum_name(type_.enum).partition(":")[2] if type_.enum else SCALARS[kind].name
            return name if wire in (None, "z") else f"{name} ({printable(wire or '')})"
        case model.Ref(name):
            return name
        case model.ArrayOf(item):
            return f"list[{type_text(item)}]"
        case model.MapOf(value):
            return f"dict[str, {type_text(value)}]"
        case model.TupleOf(items):
            return f"tuple[{', '.join(map(type_text, items))}]"
        case model.UnionOf(members):
            return " | ".join(map(type_text, members))
        case model.Embedded(inner):
            return f"{type_text(inner)} (embedded)"
        case model.Nullable(inner):
            return f"{type_text(inner)} | None"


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
