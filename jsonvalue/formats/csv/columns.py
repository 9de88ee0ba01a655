"""Choosing the columns of CSV output from the type of the records."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from jsonvalue.errors import JsonError, PathNotFoundError
from jsonvalue.formats.base import RecordType
from jsonvalue.formats.columns import PathTypes, is_encodable, unused_name
from jsonvalue.formats.csv.conventions import Keys, can_name, keys_of, name_of
from jsonvalue.path import WILDCARD, JsonPath, format_path, parse_path, quote
from jsonvalue.schema.infer import flags
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    MapOf,
    Scalar,
    Schema,
    TupleOf,
    Type,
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
    types: PathTypes
    members: list[_ColumnNode] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.types = _without_unseen(self.types)

    @property
    def kinds(self) -> int:
        kinds = 0
        for type_ in self.types.alternatives:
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
    root = _ColumnNode((), PathTypes.of_record(found.schema, stats))
    objects, exploded = _flatten(root, target)
    leaves = list(_leaves(root))
    if target is not None and target not in exploded:
        hint = _explode_hint(target, leaves, exploded)
        raise PathNotFoundError("there is no array to explode", format_path(target), hint=hint)
    columns = [CsvColumn(name_of(p.keys), p.keys, _is_mixed(p.kinds)) for p in leaves if p.keys]
    if not root.members or root.kinds & ~flags.OBJECT:
        name = unused_name("value", objects.get((), ()))
        kinds = root.kinds & ~flags.OBJECT if root.members else root.kinds
        columns.append(CsvColumn(name, (), _is_mixed(kinds)))
    if names is not None:
        open_ended = {p.keys for p in leaves if p.kinds & flags.OBJECT}
        picked = [column for name in names for column in _pick(name, columns, open_ended)]
        columns = list(dict.fromkeys(picked))
    return CsvLayout(columns, objects, exploded)


def kinds_at(schema: Schema, keys: Keys) -> int:
    """Return the kinds of value that the types allow under these keys, or 0 if they know none."""
    types = PathTypes.of_record(schema, None)
    for key in keys:
        types = replace(types, declared=types.map_values().declared + types.field(key).declared)
    return _ColumnNode(keys, types).kinds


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
    root: _ColumnNode, target: Keys | None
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
        members = _members(node)
        if node is root:
            members = [member for member in members if is_encodable(member.keys[0])]
        elif not (
            node.kinds == flags.OBJECT
            and (on_path or not node.types.is_recursive)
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
    # The stats of elements cannot be merged with those of other values, so use only the types.
    types = replace(node.types, stats=None) if node.kinds & ~flags.ARRAY else node.types
    node.types = _without_unseen(types.elements())


def _members(node: _ColumnNode) -> list[_ColumnNode]:
    types = node.types
    # An object that is always empty in one case of a union is inferred as a mapping.
    has_untyped = any(isinstance(type_, MapOf | AnyType) for type_ in types.alternatives)
    if not types.refs or (has_untyped and types.stats is None):
        return []
    keys = list(types.field_types) if types.stats is None else types.stats.keys
    if not all(key in types.field_types for key in keys):
        return []
    return [_ColumnNode((*node.keys, key), types.field(key)) for key in keys]


def _without_unseen(types: PathTypes) -> PathTypes:
    """Drop the types that no value has."""
    if types.stats is not None and types.stats.blank:
        return replace(types, declared=())
    # Inference gives "any" to a value that was always null in one case of a union.
    if types.stats is not None and len(types.alternatives) > 1:
        return replace(types, declared=tuple(t for t in types.alternatives if t != AnyType()))
    return types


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
