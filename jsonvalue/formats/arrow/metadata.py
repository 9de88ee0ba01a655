"""The metadata that still holds for a table whose columns have changed."""

from __future__ import annotations

from typing import Any

from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import TableType, is_wrapped, schema_of
from jsonvalue.formats.arrow.pandas_metadata import for_columns

# These restate the columns, and their programs would trust them over the file's own schema.
_RESTATING_KEYS = (
    b"org.apache.spark.sql.parquet.row.metadata",
    b"parquet.avro.schema",
    b"avro.schema",
    b"parquet.proto.",
    b"iceberg.schema",
    b"huggingface",
)


def with_root(source: Any, root: Any) -> Any:
    """Return the `pyarrow.Schema` for a record's field, with metadata from `source` or None."""
    schema = schema_of(root)
    if source is None or is_wrapped(source) != is_wrapped(schema):
        return schema
    if TableType(source).root.type == root.type:
        return pa.schema(list(schema), source.metadata)
    stored = source.metadata or {}
    kept = {key: text for key, text in stored.items() if not key.startswith(_RESTATING_KEYS)}
    unchanged = {field.name for field in schema if field in source}
    if (pandas := kept.pop(b"pandas", None)) and (pandas := for_columns(pandas, unchanged)):
        kept[b"pandas"] = pandas
    return pa.schema(list(schema), kept)
