"""The import of pyarrow, which says how to install it if it is missing."""

try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.json as pj
    import pyarrow.parquet as pq
except ModuleNotFoundError as error:
    raise ImportError(
        'Parquet and Arrow need the extra "arrow": in a clone, run pip install ".[arrow]"'
    ) from error

__all__ = ["pa", "pc", "pj", "pq"]
