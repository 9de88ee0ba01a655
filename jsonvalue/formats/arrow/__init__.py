"""Parquet and Arrow IPC. Start at `writer` or at `reader`.

Both:

- `columns`: the type of a table, ways to walk it, and the metadata that is stored with it
- `temporal`: dates, times, durations and pandas periods, to and from text
- `pandas_metadata`: the index and column types that pandas stores only in metadata

Choosing the columns:

- `schema_to_columns`: the columns for the type of a record, with `notes` on them
- `declared`: the type of a record for the columns of given tables, and adding columns to those
- `hinted`: the column that a hint asks for, and the hint that a refused value needs
- `metadata`: the metadata that still holds when the columns change

Writing:

- `writer`: `ArrowWriter`, which writes record batches as Parquet or IPC
- `builder`: building record batches of any schema from runs of JSON
- `converters`: whether a value fits its column, and the error if not. `scalars` encodes it
- `encodings`: dictionaries, views and the other layouts that the builder does not make itself
- `carried`: the columns that come straight from an input table

Reading:

- `reader`: `ArrowReader`, which reads a table a few rows at a time. `files` opens it
- `projection`: the Parquet columns that hold the paths that a job needs
- `rows`: record batches as JSON text, by `decoder`, or by the accelerator's `text_plan`

pyarrow is imported here, so that importing any of these without it says what to install.
`pyarrow.compute` is slow to import and seldom needed, so functions import it themselves.
"""

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ModuleNotFoundError as error:
    raise ImportError(
        'Parquet and Arrow need the extra "arrow": in a clone, run pip install ".[arrow]"'
    ) from error

__all__ = ["pa", "pq"]
