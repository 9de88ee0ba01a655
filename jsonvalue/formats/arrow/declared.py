"""The types that a table declares, as an input or as a sample, and how they grow."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import (
    LIST_TYPES,
    Steps,
    TableType,
    children_of,
    extension_of,
    map_children,
    map_columns,
    type_name,
)
from jsonvalue.formats.arrow.hinted import hinted_field
from jsonvalue.formats.arrow.metadata import with_root
from jsonvalue.formats.arrow.notes import MIXED, MIXED_SCALARS, Fallback, fallback_notes
from jsonvalue.formats.arrow.schema_to_columns import choose_table
from jsonvalue.formats.base import RecordType
from jsonvalue.path import WILDCARD, Step, format_path
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.infer.evidence import ColumnStats
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    Field,
    MapOf,
    Nullable,
    Record,
    Ref,
    Scalar,
    ScalarKind,
    Schema,
    Type,
)
from jsonvalue.schema.naming import field_names

# Any other type that is not nested is text in JSON.
_SCALAR_KINDS: dict[ScalarKind, Any] = {
    "int": pa.types.is_integer,
    "float": pa.types.is_floating,
    "bool": pa.types.is_boolean,
    "decimal": pa.types.is_decimal,
    "date": pa.types.is_date,
    "datetime": pa.types.is_timestamp,
    "time": pa.types.is_time,
}
_EXTENSION_TYPES: dict[str, Type] = {
    "arrow.uuid": Scalar("uuid"),
    "arrow.bool8": Scalar("bool"),
    "pandas.period": Scalar("str"),
}


class DeclaredStats(ColumnStats):
    """Stands where the statistics of a column's values would, and has its `pyarrow.Field`."""

    count = 0
    example = scale = None
    floats = decimals = past_2_53 = past_int64 = naive = utc = offsets = False

    def __init__(self, declared: Any, hints: Sequence[Hint] = ()) -> None:
        """`declared` is None where the table has no column. The hints' paths start here."""
        self.declared, self._hints = declared, hints
        self.hinted = {word for hint in hints if not hint.steps for word in hint.words}
        self.blank = declared is None or pa.types.is_null(declared.type)
        self.arrays = declared is not None and isinstance(declared.type, LIST_TYPES)

    @cached_property
    def _children(self) -> dict[Step, Any]:
        return {} if self.declared is None else dict(children_of(self.declared))

    @property
    def keys(self) -> list[str]:
        return [step for step in self._children if isinstance(step, str)]

    @property
    def has_pooled_keys(self) -> bool:
        return False

    def field(self, key: str) -> DeclaredStats:
        return self._child(key) if key in self._children else self.values()

    def values(self) -> DeclaredStats:
        return DeclaredStats(None) if self.arrays else self._child(WILDCARD)

    def elements(self, index: int | None = None) -> DeclaredStats:
        return self._child(WILDCARD) if self.arrays else DeclaredStats(None)

    def hinted_datetimes(self) -> Iterator[Steps]:
        """Yield the paths from here that have the hint `datetime`."""
        if "datetime" in self.hinted:
            yield ()
        for step in self._children if self._hints else ():
            yield from ((step, *rest) for rest in self._child(step).hinted_datetimes())

    def _child(self, step: Step) -> DeclaredStats:
        hints = [rest for hint in self._hints for rest in hint.below(step)]
        return DeclaredStats(self._children.get(step), hints)


def declared_type(schemas: Sequence[Any], hints: Sequence[Hint], notes: list[str]) -> RecordType:
    """Return the type of the records of some tables, with the columns that hints change."""
    distinct = list({schema.serialize().to_pybytes(): schema for schema in schemas}.values())
    roots = [TableType(schema).root for schema in distinct]
    roots = [map_columns(root, partial(_hinted, hints)) for root in roots] if hints else roots
    # A table of no records, or of no columns, says nothing.
    blank = (pa.null(), pa.struct([]))
    first, *others = [number for number, root in enumerate(roots) if root.type not in blank] or [0]
    root, fallbacks = roots[first], dict[Steps, Fallback]()
    for number in others:
        root = _merged(root, roots[number], (), fallbacks)
    notes += [note for note in fallback_notes(fallbacks) if note not in notes]
    table = with_root(distinct[first], root)
    root, records = TableType(table).root, list[Record]()
    schema = Schema(_type_of(root, records), tuple(records))
    return RecordType(schema, DeclaredStats(root, hints), is_complete=False, table=table)


def decimal_paths(schema: Any) -> Iterator[Steps]:
    columns = TableType(schema).columns()
    return (steps for steps, field in columns if pa.types.is_decimal(field.type))


def with_columns(schema: Any, columns: Mapping[Steps, Any]) -> tuple[Any, list[str]]:
    """Return the schema with a column of each `RecordType` or Arrow type, and what that changed.

    A new column comes last in its struct. DuckDB, Polars and pyarrow read the files from before
    and after together if columns are only added, or have their type of null replaced.
    """
    changes: list[str] = []
    by_parent: dict[Steps, list[Steps]] = {}
    for steps in columns:
        by_parent.setdefault(steps[:-1], []).append(steps)

    def chosen(steps: Steps, old: Any) -> Any:
        given, notes = columns[steps], list[str]()
        if isinstance(given, RecordType):
            table, notes, _ = choose_table(given, steps)
            field = table.root.with_nullable(bool(steps) or table.wrapped)
        else:
            field = pa.field("", given)
        was = "is new, and is" if old is None else f"was {type_name(old.type)}, and is now"
        changes.extend([f"the column {format_path(steps)} {was} {type_name(field.type)}", *notes])
        return field.with_name(str(steps[-1]) if old is None else old.name)

    def changed(steps: Steps, field: Any) -> Any:
        if steps in columns:
            return chosen(steps, field)
        if steps not in by_parent or not pa.types.is_struct(field.type):
            return field
        known = {WILDCARD, *dict(children_of(field))}
        added = [chosen(path, None) for path in by_parent[steps] if path[-1] not in known]
        return field.with_type(pa.struct([*field.type, *added]))

    return with_root(schema, map_columns(TableType(schema).root, changed)), changes


def _hinted(hints: Sequence[Hint], steps: Steps, field: Any) -> Any:
    for hint in hints:
        if hint.selects(steps):
            field = hinted_field(_as_map(field) if "map" in hint.words else field, hint.words)
    return field


def _as_map(field: Any) -> Any:
    if not pa.types.is_struct(field.type):
        return field
    value = pa.field("value", pa.null())
    for child in field.type:
        value = _merged(value, child, (), {})
    return field.with_type(pa.map_(pa.string(), value))


def _merged(left: Any, right: Any, steps: Steps, fallbacks: dict[Steps, Fallback]) -> Any:
    """Return a field that holds the values of both. A struct has the keys of either."""
    left = left.with_nullable(left.nullable or right.nullable)
    if left.type == right.type or pa.types.is_null(right.type):
        return left
    if pa.types.is_null(left.type):
        return right.with_name(left.name).with_nullable(True)
    ours, theirs = dict(children_of(left)), dict(children_of(right))
    both_lists = isinstance(left.type, LIST_TYPES) and isinstance(right.type, LIST_TYPES)
    if ours and theirs and (both_lists or left.type.id == right.type.id):

        def with_theirs(step: Step, child: Any) -> Any:
            if step not in theirs:
                return child.with_nullable(True)
            return _merged(child, theirs[step], (*steps, step), fallbacks)

        left = map_children(left, with_theirs)
        if pa.types.is_struct(left.type):
            added = [child.with_nullable(True) for key, child in theirs.items() if key not in ours]
            return left.with_type(pa.struct([*left.type, *added]))
        right = map_children(right, lambda step, child: children_of(left)[0][1])
    plain = [
        pa.schema([("", each.value_type if pa.types.is_dictionary(each) else each)])
        for each in (left.type, right.type)
    ]
    try:
        return left.with_type(pa.unify_schemas(plain, promote_options="permissive").field(0).type)
    except pa.ArrowException:
        is_nested = any(pa.types.is_nested(each.type) for each in (left, right))
        fallbacks.setdefault(steps, MIXED if is_nested else MIXED_SCALARS)
        return pa.field(left.name, pa.json_())


def _type_of(field: Any, records: list[Record]) -> Type:
    """Return the type of a column's values in JSON, and add its record types to `records`."""
    type_ = field.type
    found: Type = AnyType()
    while isinstance(type_, pa.DictionaryType | pa.RunEndEncodedType):
        type_ = type_.value_type
    children = {step: _type_of(each, records) for step, each in children_of(field.with_type(type_))}
    if extension := extension_of(field):
        found = _EXTENSION_TYPES.get(extension.name, found)
    elif pa.types.is_struct(type_):
        types = {str(key): child for key, child in children.items()}
        names = field_names(types)
        fields = (Field(k, names[k], each, type(each) is Nullable) for k, each in types.items())
        records.append(Record(f"Row{len(records) + 1}", tuple(fields)))
        found = Ref(records[-1].name)
    elif children:
        found = (MapOf if pa.types.is_map(type_) else ArrayOf)(children[WILDCARD])
    elif not (pa.types.is_null(type_) or pa.types.is_union(type_)):
        kinds = (kind for kind, is_kind in _SCALAR_KINDS.items() if is_kind(type_))
        kind: ScalarKind = next(kinds, "str")
        is_naive = kind == "time" or (kind == "datetime" and type_.tz is None)
        found = Scalar(kind, naive=is_naive)
    return Nullable(found) if field.nullable else found
