"""`peers.duckdb` imports DuckDB on first use, so the rows can be listed with no peer installed."""

from importlib import import_module


def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    # Later uses find a plain attribute, and so cost a timed peer nothing.
    module = globals()[name] = import_module(name.replace("__", "."))
    return module
