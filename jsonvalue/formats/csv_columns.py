"""The columns that records of a type are written to."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from jsonvalue.errors import JsonError, PathNotFoundError
from jsonvalue.formats.csv_names import Keys, can_name, is_encodable, keys_of, name_of, unused
from jsonvalue.formats.survey import Survey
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

# As many as a spreadsheet shows. An object that would take a table past this stays JSON text.
_MOST_COLUMNS = 16_384
_MOST_LEVELS = 32


class Column(NamedTuple):
    name: str
    # No keys stand for the record itself, where it is not an object that has columns.
    keys: Keys
    # Whether it may hold both text and other values, so that quotes must tell them apart.
    mixed: bool


class Layout(NamedTuple):
    columns: list[Column]
    # The keys that each flattened object may have.
    objects: dict[Keys, frozenset[str]]
    # The arrays that give a row for each element, outermost first.
    exploded: list[Keys]


@dataclass
class _Place:
    keys: Keys
    # Several, where the cases of a tagged union differ.
    types: list[Type]
    facts: ColumnStats | None
    # The records that it lies in. One that holds itself is flattened once.
    within: frozenset[Ref] = frozenset()
    members: list[_Place] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.settle()

    def settle(self) -> None:
        """Leave one type for each kind of value that is really there."""
        self.types = _alternatives(self.types)
        # Inference says "any" of what was only ever null, here or in one case of a union.
        if self.facts is not None and (self.facts.blank or len(self.types) > 1):
            self.types = [] if self.facts.blank else [t for t in self.types if t != AnyType()]

    @property
    def kinds(self) -> int:
        kinds = 0
        for type_ in self.types:
            kinds |= _kinds(type_)
        return kinds


def lay_out(found: Survey, explode: JsonPath | None, names: Sequence[str] | None) -> Layout:
    target = None if explode is None else _explode_keys(explode)
    if names is not None and not (names and all(map(is_encodable, names))):
        raise JsonError("the columns to write must be one or more names, in valid Unicode")
    if found.facts is not None and not found.facts.count:
        return Layout([Column(name, keys_of(name), False) for name in names or ()], {}, [])
    root = _Place((), [found.schema.root], found.facts)
    objects, exploded = _flatten(found.schema, root, target)
    leaves = list(_leaves(root))
    if target is not None and target not in exploded:
        hint = _explode_hint(target, leaves, exploded)
        raise PathNotFoundError("there is no array to explode", format_path(target), hint=hint)
    columns = [Column(name_of(p.keys), p.keys, _is_mixed(p.kinds)) for p in leaves if p.keys]
    if not root.members or root.kinds & ~flags.OBJECT:
        name = unused("value", objects.get((), ()))
        kinds = root.kinds & ~flags.OBJECT if root.members else root.kinds
        columns.append(Column(name, (), _is_mixed(kinds)))
    if names is not None:
        open_ended = {p.keys for p in leaves if p.kinds & flags.OBJECT}
        picked = [column for name in names for column in _pick(name, columns, open_ended)]
        columns = list(dict.fromkeys(picked))
    return Layout(columns, objects, exploded)


def kinds_at(schema: Schema, keys: Keys) -> int:
    """Return the kinds of value that the types allow under these keys, or 0 if they know none."""
    place = _Place((), [schema.root], None)
    for key in keys:
        types = [type_.value for type_ in place.types if isinstance(type_, MapOf)]
        types += _fields(schema, place.types).get(key, ())
        place = _Place((*place.keys, key), types, None)
    return place.kinds


def _explode_keys(path: JsonPath) -> Keys:
    steps = parse_path(path)
    twice = any(one is other is WILDCARD for one, other in pairwise(steps))
    if twice or any(type(step) is int for step in steps):
        hint = "name an array by its keys, as in orders[*].items"
        raise JsonError(
            "only the arrays under a key can be exploded", format_path(steps), hint=hint
        )
    return tuple(step for step in steps if isinstance(step, str))


def _explode_hint(target: Keys, leaves: list[_Place], exploded: list[Keys]) -> str:
    for place in leaves:
        if place.kinds == flags.OBJECT and place.keys == target[: len(place.keys)] != target:
            return f'{format_path(place.keys)} is JSON text; the hint "record" gives it columns'
    arrays = exploded + [place.keys for place in leaves if place.kinds & flags.ARRAY]
    known = ", ".join(map(format_path, arrays[:20]))
    return f"the columns that hold arrays are {known}" if known else "no column holds arrays"


def _flatten(
    schema: Schema, root: _Place, target: Keys | None
) -> tuple[dict[Keys, frozenset[str]], list[Keys]]:
    """Give places their members, level by level, so that the limit spares the outer ones."""
    objects, exploded, width = {}, [], 1
    pending = deque([root])
    while pending:
        place = pending.popleft()
        on_path = target is not None and target[: len(place.keys)] == place.keys
        # A place that is always null may well be an array that this input happens to lack.
        if on_path and (place.kinds & flags.ARRAY or (place.keys == target and not place.kinds)):
            exploded.append(place.keys)
            _enter_arrays(place)
        members = _members(schema, place)
        if place is root:
            members = [member for member in members if is_encodable(member.keys[0])]
        elif not (
            place.kinds == flags.OBJECT
            and (on_path or place.within.isdisjoint(place.types))
            and (on_path or width + len(members) <= _MOST_COLUMNS)
            and len(place.keys) < _MOST_LEVELS
            and all(can_name(member.keys) for member in members)
        ):
            continue
        if members:
            place.members = members
            objects[place.keys] = frozenset(member.keys[-1] for member in members)
            width += len(members) - 1
            pending += members
    return objects, exploded


def _enter_arrays(place: _Place) -> None:
    """A value that is no array counts as the one element of one."""
    items: list[Type] = []
    for type_ in place.types:
        if isinstance(type_, TupleOf):
            items += type_.items
        else:
            items.append(type_.item if isinstance(type_, ArrayOf) else type_)
    # Facts cannot join the elements with their neighbours, so then the types alone speak.
    if place.facts is not None and not place.kinds & ~flags.ARRAY:
        place.facts = place.facts.elements()
    else:
        place.facts = None
    place.types = items
    place.settle()


def _members(schema: Schema, place: _Place) -> list[_Place]:
    refs = [type_ for type_ in place.types if isinstance(type_, Ref)]
    # An object that is only ever empty in one case of a union passes for a mapping.
    vague = [t for t in place.types if isinstance(t, MapOf | AnyType)]
    if not refs or (vague and place.facts is None):
        return []
    fields = _fields(schema, place.types)
    facts, within = place.facts, place.within.union(refs)
    keys = list(fields) if facts is None else facts.keys
    if not all(key in fields for key in keys):
        return []
    return [
        _Place((*place.keys, key), fields[key], facts and facts.field(key), within) for key in keys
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


def _leaves(root: _Place) -> Iterator[_Place]:
    pending = [root]
    while pending:
        place = pending.pop()
        pending += reversed(place.members)
        if not place.members:
            yield place


def _pick(name: str, columns: list[Column], open_ended: set[Keys]) -> list[Column]:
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
        return [Column(name_of(keys), keys, True)]
    from difflib import get_close_matches

    names = [column.name for column in columns]
    close = get_close_matches(name, names, 1)
    known = list_keys(names).replace("the key", "the column", 1)
    hint = f"did you mean {quote(close[0])}?" if close else f"the table has {known}"
    raise PathNotFoundError(f"there is no column {quote(name, 60)}", format_path(keys), hint=hint)
