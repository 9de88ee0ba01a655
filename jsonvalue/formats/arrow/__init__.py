"""Parquet and Arrow IPC. Start at `writer` or at `reader`.

Writing:

- `writer`: `ArrowWriter`, which writes record batches as Parquet or IPC
- `columns`: the description of a table's columns, and the metadata that is stored with them
- `schema_to_columns`: choosing the columns for the type of a record
- `batch_builder`: building record batches from trees, and the error for a value that does not fit
- `array_plan`: the fast path, on which the accelerator fills the arrays from the index

Reading:

- `reader`: `ArrowReader`, which opens a file and reads it a few rows at a time
- `decoder`: converting Arrow arrays to trees
- `text_plan`: the fast path, on which the accelerator writes the arrays as JSON text
- `projection`: the Parquet columns that hold the paths that a job needs
- `temporal`: dates, times, durations and pandas periods as text
- `pandas_metadata`: the index and column types that pandas stores only in metadata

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
