"""Choosing the columns of CSV output from the type of the records."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from jsonvalue.formats.base import RecordType
from jsonvalue.formats.columns import PathTypes, unused_name
from jsonvalue.formats.csv.conventions import Keys, can_name, name_of
from jsonvalue.io.encoding import is_encodable
from jsonvalue.schema.infer import flags
from jsonvalue.schema.model import AnyType, ArrayOf, MapOf, Scalar, Schema, TupleOf, Type
from jsonvalue.schema.scalars import json_type

# A spreadsheet's limit. An object that would take the table past it is written as JSON text.
_MAX_COLUMNS = 16_384
_MAX_DEPTH = 32


class CsvColumn(NamedTuple):
    name: str
    # The path to its value. It is empty for the column that holds unflattened records whole.
    keys: Keys
    # Whether it may hold both text and other values, so that quotes must tell them apart.
    is_mixed: bool = True
    # What the rows showed it to hold. Any other value means that they were not all the rows.
    takes_text: bool = True
    takes_others: bool = True


class CsvLayout(NamedTuple):
    columns: list[CsvColumn]
    # The keys that each flattened object may have.
    objects: dict[Keys, frozenset[str]]
    # Whether a row need not be an object.
    has_other_rows: bool = True
    # Whether more rows that these columns take would have given the same columns.
    is_stable: bool = False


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


def plan_columns(found: RecordType, picked: Sequence[Keys] | None) -> CsvLayout:
    """`picked` has the paths of the columns, or of objects with columns, in their order."""
    stats = found.stats if found.is_complete else None
    if stats is not None and not stats.count:
        return CsvLayout([CsvColumn(name_of(keys), keys, False) for keys in picked or ()], {})
    root = _ColumnNode((), PathTypes.of_record(found.schema, stats))
    objects = _flatten(root)
    leaves = _leaves(root)

    def column(name: str, keys: Keys, kinds: int) -> CsvColumn:
        text, others = bool(kinds & flags.STRING), bool(kinds & ~flags.STRING)
        return CsvColumn(name, keys, text and others, text or not stats, others or not stats)

    columns = [column(name_of(leaf.keys), leaf.keys, leaf.kinds) for leaf in leaves if leaf.keys]
    if has_other_rows := bool(not root.members or root.kinds & ~flags.OBJECT):
        kinds = root.kinds & ~flags.OBJECT if root.members else root.kinds
        columns.append(column(unused_name("value", objects.get((), ())), (), kinds))
    if picked:
        columns = list(dict.fromkeys(each for keys in picked for each in _pick(keys, columns)))
    # More rows may show that an object which is JSON text here has fixed keys after all.
    is_stable = bool(root.members) and all(leaf.kinds != flags.OBJECT for leaf in leaves)
    return CsvLayout(columns, objects, has_other_rows or bool(picked), is_stable)


def kinds_at(schema: Schema, keys: Keys) -> int:
    """Return the kinds of value that the types allow under these keys, or 0 if they know none."""
    types = PathTypes.of_record(schema, None)
    for key in keys:
        types = replace(types, declared=types.map_values().declared + types.field(key).declared)
    return _ColumnNode(keys, types).kinds


def _flatten(root: _ColumnNode) -> dict[Keys, frozenset[str]]:
    """Give nodes their members breadth first, so that the column limit cuts the deepest ones."""
    objects, width = {}, 1
    pending = deque([root])
    while pending:
        node = pending.popleft()
        members = _members(node)
        if node is root:
            members = [member for member in members if is_encodable(member.keys[0])]
        elif not (
            node.kinds == flags.OBJECT
            and not node.types.is_recursive
            and width + len(members) <= _MAX_COLUMNS
            and len(node.keys) < _MAX_DEPTH
            and all(can_name(member.keys) for member in members)
        ):
            continue
        if members:
            node.members = members
            objects[node.keys] = frozenset(member.keys[-1] for member in members)
            width += len(members) - 1
            pending += members
    return objects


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


def _leaves(node: _ColumnNode) -> list[_ColumnNode]:
    return [leaf for member in node.members for leaf in _leaves(member)] or [node]


def _pick(keys: Keys, columns: list[CsvColumn]) -> list[CsvColumn]:
    """A path is that of a column, of an object with columns, or of a key inside JSON text."""
    found = [column for column in columns if column.keys[: len(keys)] == keys]
    return found or [CsvColumn(name_of(keys), keys)]
