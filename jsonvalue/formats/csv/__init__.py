"""CSV and TSV. Start at `reader` or `writer`."""
