"""Giving a new array the layout that its column asks for, such as a dictionary or a large list.

The builder makes only the simple layouts. `Array.cast` would not do: it lacks many nested types.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import TableType
from jsonvalue.path import format_path


def with_layout(array: Any, type_: Any) -> Any:
    """Return the same values as `type_`. The array must not be a slice."""
    if array.type == type_:
        return array
    if isinstance(type_, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(type_, with_layout(array, type_.storage_type))
    if isinstance(type_, pa.DictionaryType):
        return _as_dictionary(with_layout(array, type_.value_type), type_)
    if isinstance(type_, pa.RunEndEncodedType):
        ends = pa.array(range(1, len(array) + 1), type_.run_end_type)
        return pa.RunEndEncodedArray.from_arrays(ends, with_layout(array, type_.value_type), type_)
    if isinstance(array, pa.ListArray):
        return _as_list(array, type_)
    if not isinstance(array, pa.StructArray):
        return array.cast(type_)
    children = [with_layout(array.field(index), field.type) for index, field in enumerate(type_)]
    if isinstance(type_, pa.UnionType):
        return _as_union(array, children, type_)
    return pa.Array.from_buffers(type_, len(array), array.buffers()[:1], children=children)


def with_growing_dictionaries(batches: Iterable[Any], schema: Any, bits: int) -> Iterator[Any]:
    """Make each dictionary whose indexes have at most `bits` extend that of the batch before.

    An IPC file cannot replace a dictionary. In Parquet, this finds more values than narrow indexes
    can count, which pyarrow would write and then refuse to read.
    """
    table = TableType(schema)
    paths = {
        0 if table.wrapped else schema.get_field_index(steps[0]): format_path(steps)
        for steps, field in table.columns()
        if pa.types.is_dictionary(field.type) and field.type.index_type.bit_width <= bits
    }
    previous: dict[int, list[Any]] = {index: [] for index in paths}
    for batch in batches:
        for index, path in paths.items():
            try:
                chunks = pa.chunked_array([*previous[index], batch.column(index)])
                array = chunks.unify_dictionaries().chunks[-1]
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                advice = Advice(Option("hints", {path: "str"}), " makes it plain text")
                reason = f"one dictionary cannot hold all of the column's values ({error})"
                raise JsonError(reason, path, hint=advice) from None
            batch = batch.set_column(index, schema.field(index), array)
            previous[index] = [array.slice(0, 1)]
        yield batch


def _as_dictionary(values: Any, type_: Any) -> Any:
    try:
        encoded = values.dictionary_encode()
        indices, values = encoded.indices, encoded.dictionary
    except pa.ArrowNotImplementedError:
        # pyarrow cannot compare nested values, so each gets its own entry.
        indices = pa.array(range(len(values)), pa.int64())
    indices = indices.cast(type_.index_type)
    return pa.DictionaryArray.from_arrays(indices, values, ordered=type_.ordered)


def _as_list(array: Any, type_: Any) -> Any:
    items = type_.field(0)
    values = with_layout(array.values, items.type)
    if isinstance(type_, pa.ListViewType | pa.LargeListViewType):
        views = pa.ListViewArray if isinstance(type_, pa.ListViewType) else pa.LargeListViewArray
        sizes = array.value_lengths().fill_null(0)
        return views.from_arrays(array.offsets[:-1], sizes, values, type_, mask=array.is_null())
    simple = type_ if isinstance(type_, pa.MapType) else pa.list_(items)
    lists = pa.Array.from_buffers(simple, len(array), array.buffers()[:2], children=[values])
    return lists if simple == type_ else lists.cast(type_)


def _as_union(structs: Any, children: list[Any], type_: Any) -> Any:
    """In each of the structs one field has the value. A null goes to the first member."""
    members = range(type_.num_fields)
    rows = zip(*(child.is_valid().to_pylist() for child in structs.flatten()), strict=True)
    chosen = [max(members, key=row.__getitem__) for row in rows]
    codes = pa.array([type_.type_codes[member] for member in chosen], pa.int8())
    offsets = [pa.array(range(len(structs)), pa.int32())] if type_.mode == "dense" else []
    buffers = [None, *(each.buffers()[1] for each in (codes, *offsets))]
    return pa.Array.from_buffers(type_, len(structs), buffers, children=children)
