"""The columns that go from a table to a table as they are, and never become JSON."""

from __future__ import annotations

from array import array as typed_array
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.builder import TableBuilder
from jsonvalue.formats.arrow.columns import TableType
from jsonvalue.formats.arrow.rows import RowEncoder
from jsonvalue.formats.batch import Origins, RejectedRow
from jsonvalue.options import ReaderOptions, WriterOptions


def carried_table(origins: Origins) -> Any:
    """Return the carried columns with a row for each of the origins."""
    batch, places = origins.records.table, origins.places
    if isinstance(places, range):
        return batch.slice(places.start, len(places))
    # Given a list, pyarrow would import pandas, which takes longer than many jobs do.
    buffers = [None, pa.py_buffer(typed_array("q", places))]
    try:
        return batch.take(pa.Array.from_buffers(pa.int64(), len(places), buffers))
    except pa.ArrowNotImplementedError:
        # `take` lacks some types, such as string views, but slicing works for all.
        return pa.concat_batches([batch.slice(place, 1) for place in places])


def carried_arrays(
    source: Any, table: TableType, names: Mapping[str, str], options: WriterOptions
) -> tuple[dict[str, Any], list[RejectedRow]]:
    """Return an array for each output column in `names`, which also has its name in `source`.

    The arrays are of no use if any row is rejected.
    """
    arrays: dict[str, Any] = {}
    rejected: list[RejectedRow] = []
    for name, source_name in names.items():
        field, index = table.schema.field(name), source.schema.get_field_index(source_name)
        array = source.column(index) if index >= 0 else pa.nulls(source.num_rows)
        if array.type == field.type:
            arrays[name] = array
        elif pa.types.is_null(array.type):
            arrays[name] = pa.nulls(len(array), field.type)
        else:
            stored = source.schema.field(index).with_name(name)
            converts = frozenset(steps for steps in table.converts_offsets if steps[:1] == (name,))
            encoder, builder = _converter(stored, field, converts, options)
            arrays[name] = _through_json(array, name, encoder, builder, rejected)
    return arrays, sorted({each.row: each for each in reversed(rejected)}.values())


@lru_cache(maxsize=256)
def _converter(
    stored: Any, wanted: Any, converts_offsets: Any, options: WriterOptions
) -> tuple[RowEncoder, TableBuilder]:
    table = TableType(pa.schema([wanted]), converts_offsets)
    return RowEncoder([stored], ReaderOptions()), TableBuilder(table, options)


def _through_json(
    array: Any, name: str, encoder: RowEncoder, builder: TableBuilder, rejected: list[RejectedRow]
) -> Any:
    """Give a column the type that it has in other files. `cast` could round it, or lose the row."""
    parts = []
    for start, run in encoder.runs(pa.RecordBatch.from_arrays([array], [name])):
        if isinstance(run, RejectedRow):
            rejected.append(run)
            continue
        batches, misfits = builder.build(run, from_table=True)
        parts += [batch.column(0) for batch in batches]
        rejected += [each._replace(row=start + each.row) for each in misfits]
    return pa.concat_arrays(parts) if parts else None
