"""The type of a table, and the metadata that says how to convert its rows back to JSON.

The metadata is a stored format, described in docs/parquet.md. Every release must read the
metadata of all earlier ones.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow import pa
from jsonvalue.formats.columns import unused_name
from jsonvalue.path import WILDCARD, Step, printable

# Where a column is in a record. A wildcard stands for a list's elements or a map's values.
Steps: TypeAlias = tuple[Step, ...]

# Arrow's C interface allows 64 levels, of which a map takes two.
MAX_DEPTH = 62
DECIMAL_PRECISION = 38
# The scale of a decimal column where later records may have more digits than the sample had.
DEFAULT_SCALE = 18
# Once values are converted, only those of `epoch_ns` have this hint, beside `datetime`.
NANOSECONDS_HINT = "truncate"
# In a timestamp field's metadata: a date-time from the input with every digit zero.
SPELLING_KEY = b"jsonvalue.spelling"

TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())
# The function that makes each kind of list type.
_LIST_MAKERS = {
    pa.ListType: pa.list_,
    pa.LargeListType: pa.large_list,
    pa.FixedSizeListType: pa.list_,
    pa.ListViewType: pa.list_view,
    pa.LargeListViewType: pa.large_list_view,
}
LIST_TYPES = tuple(_LIST_MAKERS)

_METADATA_KEY = b"jsonvalue"
_METADATA_VERSION = 1
# The name of the only column of a wrapped table.
_WRAPPER_NAME = "value"
# pyarrow leaves these in the metadata of a field whose extension type it does not know.
_NAME_KEY = b"ARROW:extension:name"
_PARAMETERS_KEY = b"ARROW:extension:metadata"


@dataclass(frozen=True)
class TableType:
    """A `pyarrow.Schema`, and the rules for filling it that a schema cannot state."""

    schema: Any
    # The timestamps in UTC that take any offset. That loses the offset, so it needs a hint.
    converts_offsets: frozenset[Steps] = frozenset()
    # Where a provider's types forbid null, though the column would hold it.
    required: frozenset[Steps] = frozenset()
    # Whether the columns were inferred, and refuse every record that would have changed them.
    checks_guess: bool = False

    @property
    def wrapped(self) -> bool:
        """Whether the table has one column that holds whole records, as when they are scalars."""
        return is_wrapped(self.schema)

    @property
    def root(self) -> Any:
        """The `pyarrow.Field` of a whole record."""
        if self.wrapped:
            return self.schema.field(0)
        return pa.field("", pa.struct(self.schema), nullable=False)

    def columns(self) -> Iterator[tuple[Steps, Any]]:
        """Yield the field of the whole record, and every field that is nested in it."""
        pending: list[tuple[Steps, Any]] = [((), self.root)]
        while pending:
            steps, field = pending.pop()
            yield steps, field
            pending += [((*steps, step), child) for step, child in reversed(children_of(field))]


def schema_of(root: Any) -> Any:
    """Return the `pyarrow.Schema` for the field of a whole record."""
    wrapped = root.nullable or not pa.types.is_struct(root.type)
    fields = [root.with_name(_WRAPPER_NAME).with_nullable(True)] if wrapped else list(root.type)
    metadata = json.dumps({"version": _METADATA_VERSION, "wrapped": wrapped})
    return pa.schema(fields, {_METADATA_KEY: metadata})


def is_wrapped(schema: Any) -> bool:
    """Say whether a stored table's records are the values of its only column, and not its rows."""
    try:
        stored = json.loads((schema.metadata or {}).get(_METADATA_KEY, b'{"version":1}'))
        version = int(stored["version"])
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise JsonError('the file\'s "jsonvalue" metadata is damaged') from None
    if version > _METADATA_VERSION:
        raise JsonError(
            f"the file follows version {version} of jsonvalue's conventions for tables",
            hint="a later release of jsonvalue reads it",
        )
    # Other tools may keep the metadata while they change the columns.
    return stored.get("wrapped") is True and schema.names == [_WRAPPER_NAME]


def type_name(type_: Any) -> str:
    """Name a type for a message, without all that is nested in it."""
    name = "JSON" if isinstance(type_, pa.JsonType) else str(type_)
    return printable(name.partition("<")[0] if type_.num_fields else name)


def unique_keys(names: Sequence[str]) -> list[str]:
    """Rename repeated column names, since the keys of an object must differ."""
    keys: dict[str, None] = {}
    taken = set(names)
    for name in names:
        key = unused_name(name, taken) if name in keys else name
        taken.add(key)
        keys[key] = None
    return list(keys)


def children_of(field: Any) -> list[tuple[Step, Any]]:
    """Return a struct's fields by their keys, or the field of a list's or a map's values."""
    type_ = field.type
    if isinstance(type_, pa.StructType):
        return list(zip(unique_keys(type_.names), type_, strict=True))
    if isinstance(type_, pa.MapType):
        return [(WILDCARD, type_.item_field)]
    return [(WILDCARD, type_.value_field)] if isinstance(type_, LIST_TYPES) else []


def map_children(field: Any, change: Callable[[Step, Any], Any]) -> Any:
    """Return a field in which `change` has replaced each of its `children_of`."""
    type_, old = field.type, children_of(field)
    children = [change(*child) for child in old]
    if all(new is child for new, (_, child) in zip(children, old, strict=True)):
        return field
    if isinstance(type_, pa.StructType):
        return field.with_type(pa.struct(children))
    if isinstance(type_, pa.MapType):
        return field.with_type(pa.map_(type_.key_field, children[0], type_.keys_sorted))
    size = [type_.list_size] if isinstance(type_, pa.FixedSizeListType) else []
    return field.with_type(_LIST_MAKERS[type(type_)](children[0], *size))


def map_columns(field: Any, change: Callable[[Steps, Any], Any], steps: Steps = ()) -> Any:
    """Have `change` replace every field that is nested in one, and then that one."""
    field = map_children(field, lambda step, child: map_columns(child, change, (*steps, step)))
    return change(steps, field)


class ArrowExtension(NamedTuple):
    name: str
    parameters: dict[str, Any]
    # The same field, with the type that its values are stored as.
    storage: Any


def extension_of(field: Any) -> ArrowExtension | None:
    """Return a field's extension type, whether or not its library has been imported."""
    type_, metadata = field.type, dict(field.metadata or {})
    name, parameters = metadata.pop(_NAME_KEY, None), metadata.pop(_PARAMETERS_KEY, b"")
    if isinstance(type_, pa.BaseExtensionType):
        if isinstance(type_, pa.ExtensionType):
            parameters = type_.__arrow_ext_serialize__()
        name, type_ = type_.extension_name.encode(), type_.storage_type
    # On a dictionary-encoded field, the name describes the values and not the field itself.
    elif name is None or isinstance(type_, pa.DictionaryType):
        return None
    storage = pa.field(field.name, type_, metadata=metadata)
    try:
        parsed = dict(json.loads(parameters or b"{}"))
    except (ValueError, TypeError, RecursionError):
        parsed = {}
    return ArrowExtension(name.decode(errors="replace"), parsed, storage)


def as_extension(field: Any, name: str, parameters: dict[str, Any]) -> Any:
    return field.with_metadata({_NAME_KEY: name, _PARAMETERS_KEY: json.dumps(parameters)})


def is_json(field: Any) -> bool:
    extension = extension_of(field)
    return bool(
        extension and extension.name == "arrow.json" and extension.storage.type in TEXT_TYPES
    )
