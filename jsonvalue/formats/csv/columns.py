"""Choosing the columns of CSV output from the type of the records."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from jsonvalue.errors import JsonError, PathNotFoundError
from jsonvalue.formats.base import RecordType
from jsonvalue.formats.csv.names import Keys, can_name, is_encodable, keys_of, name_of, unused
from jsonvalue.path import WILDCARD, JsonPath, format_path, parse_path, quote
from jsonvalue.schema.infer import flags
from jsonvalue.schema.infer.evidence import ColumnStats
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    MapOf,
    Nullable,
    Ref,
    Scalar,
    Schema,
    TupleOf,
    Type,
    UnionOf,
)
from jsonvalue.schema.scalars import json_type
from jsonvalue.value.tree import list_keys

# A spreadsheet's limit. An object that would take the table past it is written as JSON text.
_MAX_COLUMNS = 16_384
_MAX_DEPTH = 32


class CsvColumn(NamedTuple):
    name: str
    # The path to its value. It is empty for the column that holds unflattened records whole.
    keys: Keys
    # Whether it may hold both text and other values, so that quotes must tell them apart.
    mixed: bool


class CsvLayout(NamedTuple):
    columns: list[CsvColumn]
    # The keys that each flattened object may have.
    objects: dict[Keys, frozenset[str]]
    # The arrays that give a row for each element, outermost first.
    exploded: list[Keys]


@dataclass
class _ColumnNode:
    """One path in the records. A node with no members becomes a column."""

    keys: Keys
    # There are several if it is a union, or if the cases of a tagged union differ here.
    types: list[Type]
    stats: ColumnStats | None
    # The record types around it, so that a recursive type is flattened only once.
    within: frozenset[Ref] = frozenset()
    members: list[_ColumnNode] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.simplify_types()

    def simplify_types(self) -> None:
        """Split unions into their members, and drop the types that no value has."""
        self.types = _alternatives(self.types)
        # Inference gives "any" to a value that was always null, here or in one case of a union.
        if self.stats is not None and (self.stats.blank or len(self.types) > 1):
            self.types = [] if self.stats.blank else [t for t in self.types if t != AnyType()]

    @property
    def kinds(self) -> int:
        kinds = 0
        for type_ in self.types:
            kinds |= _kinds(type_)
        return kinds


def plan_columns(
    found: RecordType, explode: JsonPath | None, names: Sequence[str] | None
) -> CsvLayout:
    stats = found.stats if found.is_complete else None
    target = None if explode is None else _explode_keys(explode)
    if names is not None and not (names and all(map(is_encodable, names))):
        raise JsonError("the columns to write must be one or more names, in valid Unicode")
    if stats is not None and not stats.count:
        return CsvLayout([CsvColumn(name, keys_of(name), False) for name in names or ()], {}, [])
    root = _ColumnNode((), [found.schema.root], stats)
    objects, exploded = _flatten(found.schema, root, target)
    leaves = list(_leaves(root))
    if target is not None and target not in exploded:
        hint = _explode_hint(target, leaves, exploded)
        raise PathNotFoundError("there is no array to explode", format_path(target), hint=hint)
    columns = [CsvColumn(name_of(p.keys), p.keys, _is_mixed(p.kinds)) for p in leaves if p.keys]
    if not root.members or root.kinds & ~flags.OBJECT:
        name = unused("value", objects.get((), ()))
        kinds = root.kinds & ~flags.OBJECT if root.members else root.kinds
        columns.append(CsvColumn(name, (), _is_mixed(kinds)))
    if names is not None:
        open_ended = {p.keys for p in leaves if p.kinds & flags.OBJECT}
        picked = [column for name in names for column in _pick(name, columns, open_ended)]
        columns = list(dict.fromkeys(picked))
    return CsvLayout(columns, objects, exploded)


def kinds_at(schema: Schema, keys: Keys) -> int:
    """Return the kinds of value that the types allow under these keys, or 0 if they know none."""
    node = _ColumnNode((), [schema.root], None)
    for key in keys:
        types = [type_.value for type_ in node.types if isinstance(type_, MapOf)]
        types += _fields(schema, node.types).get(key, ())
        node = _ColumnNode((*node.keys, key), types, None)
    return node.kinds


def _explode_keys(path: JsonPath) -> Keys:
    steps = parse_path(path)
    twice = any(one is other is WILDCARD for one, other in pairwise(steps))
    if twice or any(type(step) is int for step in steps):
        hint = "name an array by its keys, as in orders[*].items"
        raise JsonError(
            "only the arrays under a key can be exploded", format_path(steps), hint=hint
        )
    return tuple(step for step in steps if isinstance(step, str))


def _explode_hint(target: Keys, leaves: list[_ColumnNode], exploded: list[Keys]) -> str:
    for node in leaves:
        if node.kinds == flags.OBJECT and node.keys == target[: len(node.keys)] != target:
            return f'{format_path(node.keys)} is JSON text; the hint "record" gives it columns'
    arrays = exploded + [node.keys for node in leaves if node.kinds & flags.ARRAY]
    known = ", ".join(map(format_path, arrays[:20]))
    return f"the columns that hold arrays are {known}" if known else "no column holds arrays"


def _flatten(
    schema: Schema, root: _ColumnNode, target: Keys | None
) -> tuple[dict[Keys, frozenset[str]], list[Keys]]:
    """Give nodes their members breadth first, so that the column limit cuts the deepest ones."""
    objects, exploded, width = {}, [], 1
    pending = deque([root])
    while pending:
        node = pending.popleft()
        on_path = target is not None and target[: len(node.keys)] == node.keys
        # A value that is always null may be an array that this input happens to lack.
        if on_path and (node.kinds & flags.ARRAY or (node.keys == target and not node.kinds)):
            exploded.append(node.keys)
            _enter_arrays(node)
        members = _members(schema, node)
        if node is root:
            members = [member for member in members if is_encodable(member.keys[0])]
        elif not (
            node.kinds == flags.OBJECT
            and (on_path or node.within.isdisjoint(node.types))
            and (on_path or width + len(members) <= _MAX_COLUMNS)
            and len(node.keys) < _MAX_DEPTH
            and all(can_name(member.keys) for member in members)
        ):
            continue
        if members:
            node.members = members
            objects[node.keys] = frozenset(member.keys[-1] for member in members)
            width += len(members) - 1
            pending += members
    return objects, exploded


def _enter_arrays(node: _ColumnNode) -> None:
    """Make the node describe its arrays' elements. Any other value counts as one element."""
    items: list[Type] = []
    for type_ in node.types:
        if isinstance(type_, TupleOf):
            items += type_.items
        else:
            items.append(type_.item if isinstance(type_, ArrayOf) else type_)
    # The stats of elements cannot be merged with those of other values, so use only the types.
    if node.stats is not None and not node.kinds & ~flags.ARRAY:
        node.stats = node.stats.elements()
    else:
        node.stats = None
    node.types = items
    node.simplify_types()


def _members(schema: Schema, node: _ColumnNode) -> list[_ColumnNode]:
    refs = [type_ for type_ in node.types if isinstance(type_, Ref)]
    # An object that is always empty in one case of a union is inferred as a mapping.
    untyped = [t for t in node.types if isinstance(t, MapOf | AnyType)]
    if not refs or (untyped and node.stats is None):
        return []
    fields = _fields(schema, node.types)
    stats, within = node.stats, node.within.union(refs)
    keys = list(fields) if stats is None else stats.keys
    if not all(key in fields for key in keys):
        return []
    return [
        _ColumnNode((*node.keys, key), fields[key], stats and stats.field(key), within)
        for key in keys
    ]


def _fields(schema: Schema, types: list[Type]) -> dict[str, list[Type]]:
    fields: dict[str, list[Type]] = {}
    for base in (schema.record(type_.name) for type_ in types if isinstance(type_, Ref)):
        for record in (base, *(schema.record(name) for _, name in base.cases)):
            for member in record.fields:
                fields.setdefault(member.key, []).append(member.type)
    return fields


def _alternatives(types: list[Type]) -> list[Type]:
    found: list[Type] = []
    for type_ in types:
        type_ = type_.inner if isinstance(type_, Nullable) else type_
        found += type_.members if isinstance(type_, UnionOf) else [type_]
    return list(dict.fromkeys(found))


def _kinds(type_: Type) -> int:
    if isinstance(type_, Scalar):
        if json_type(type_) in ("integer", "number"):
            return flags.NUMBER
        return flags.BOOL if type_.kind == "bool" else flags.STRING
    if isinstance(type_, ArrayOf | TupleOf):
        return flags.ARRAY
    return flags.ANY_KIND if isinstance(type_, AnyType) else flags.OBJECT


def _is_mixed(kinds: int) -> bool:
    return bool(kinds & flags.STRING and kinds & ~flags.STRING)


def _leaves(root: _ColumnNode) -> Iterator[_ColumnNode]:
    pending = [root]
    while pending:
        node = pending.pop()
        pending += reversed(node.members)
        if not node.members:
            yield node


def _pick(name: str, columns: list[CsvColumn], open_ended: set[Keys]) -> list[CsvColumn]:
    """A name is that of a column, of an object with columns, or of a key inside JSON text."""
    for text in dict.fromkeys((name, name.strip())):
        keys = keys_of(text)
        found = (
            [column for column in columns if column.name == text]
            or [column for column in columns if column.keys[: len(keys)] == keys]
            or [column for column in columns if ".".join(column.keys) == text and column.keys]
        )
        if found:
            return found
    if any(keys[:depth] in open_ended for depth in range(len(keys))):
        return [CsvColumn(name_of(keys), keys, True)]
    from difflib import get_close_matches

    names = [column.name for column in columns]
    close = get_close_matches(name, names, 1)
    known = list_keys(names).replace("the key", "the column", 1)
    hint = f"did you mean {quote(close[0])}?" if close else f"the table has {known}"
    raise PathNotFoundError(f"there is no column {quote(name, 60)}", format_path(keys), hint=hint)
