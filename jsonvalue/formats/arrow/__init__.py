"""Parquet and Arrow IPC. Start at `reader` or `writer`."""
