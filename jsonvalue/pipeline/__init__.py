"""Jobs over files: `convert`, `infer`, `check` and `to_arrow`, and what Dask shares with them.

    inputs -> partitions -> format reader -> format writer | infer | check

Start at `convert`, and then `runner`, which makes each pass in one process or in several.
"""
