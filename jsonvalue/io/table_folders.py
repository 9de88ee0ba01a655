"""Folders that hold one table: Hive's `key=value` partitions, and Delta Lake, Iceberg and Hudi."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from jsonvalue.errors import SourceError
from jsonvalue.io.storage import Entry, Storage
from jsonvalue.path import printable

_is_iceberg_metadata = re.compile(r"(v\d+|\d+-[\w-]+)(\.gz)?\.metadata\.json(\.gz)?").fullmatch
_TABLE_READERS = {
    "a Delta Lake": "the package deltalake, or DuckDB's delta_scan",
    "an Iceberg": "the package pyiceberg, or DuckDB's iceberg_scan",
    "a Hudi": "the package hudi",
}
is_partition = re.compile("[^=]+=.*", re.DOTALL).fullmatch


class Table(NamedTuple):
    kind: str
    folder: str

    def refusal(self, storage: Storage) -> SourceError:
        return SourceError(
            f"{printable(storage.shown(self.folder).rstrip('/') or '.')} is {self.kind} table, "
            "whose files also hold rows that were deleted or replaced",
            hint=f"read it with {_TABLE_READERS[self.kind]}",
        )


def table_in(storage: Storage, folder: str, entries: Iterable[Entry]) -> Table | None:
    """Recognise a table whose log says which of its Parquet files still count."""
    subfolders = {entry.name for entry in entries if entry.is_folder}
    if "_delta_log" in subfolders:
        return Table("a Delta Lake", folder)
    if ".hoodie" in subfolders:
        return Table("a Hudi", folder)
    if "metadata" in subfolders and _has_iceberg_metadata(storage, folder):
        return Table("an Iceberg", folder)
    return None


def _has_iceberg_metadata(storage: Storage, folder: str) -> bool:
    with suppress(OSError):
        entries = storage.entries(f"{folder}metadata/", False)
        return any(_is_iceberg_metadata(entry.name) for entry in entries)
    return False


def table_around(storage: Storage, folder: str) -> Table | None:
    """Look above a folder such as `sales/data/year=2024`, without listing what may be huge."""
    while (name := folder.rstrip("/").rpartition("/")[2]) == "data" or is_partition(name):
        folder = folder.rstrip("/").removesuffix(name)
        with suppress(OSError):
            markers = ("_delta_log", ".hoodie", "metadata")
            entries = [Entry(marker, storage.is_folder(folder + marker)) for marker in markers]
            if table := table_in(storage, folder, entries):
                return table
    return None


def partition_steps(folder: str) -> tuple[str, ...]:
    """Return the `key=value` steps that end a folder's path. Others above them are no table's."""
    steps = folder.replace(os.sep, "/").rstrip("/").split("/")
    return tuple(takewhile(is_partition, reversed(steps)))[::-1]
