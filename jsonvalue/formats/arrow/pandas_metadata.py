"""What pandas keeps only in a table's metadata: an evenly spaced index, and some column types."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

from jsonvalue.formats.arrow.extensions import as_extension, extension_of
from jsonvalue.formats.arrow.extra import pa
from jsonvalue.path import quote

# What pyarrow calls the column of an index that has no name, or that of another column.
_UNNAMED_INDEX = "__index_level_0__"
_DAMAGED = "the file's pandas metadata is damaged, so an index or a column's type may be missing"


class PandasMetadata:
    """The fields of a table with that metadata applied. Any other table's are as they were."""

    def __init__(self, schema: Any, count_rows: Callable[[], int]) -> None:
        self.fields = list(schema)
        self.notes: list[str] = []
        self._index: range | None = None
        text = (schema.metadata or {}).get(b"pandas")
        if text is None:
            return
        try:
            metadata = json.loads(text)
            types = {_field_name(each): str(each["numpy_type"]) for each in metadata["columns"]}
            ranges = [_range(each) for each in metadata["index_columns"] if type(each) is not str]
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            self.notes.append(_DAMAGED)
            return
        self.fields = [self._typed(field, types.get(field.name, "")) for field in self.fields]
        # Only an index of one level is stored as a range.
        for name, index in ranges[:1]:
            self._add_index(name, index, count_rows)
        if metadata.get("attributes") or schema.metadata.get(b"PANDAS_ATTRS", b"{}") != b"{}":
            self.notes.append("the pandas attrs of the table belong to no row, and were left out")

    def columns(self, batch: Any, start: int) -> list[Any]:
        """Return an array for each of `fields`, for a batch whose first row is row `start`."""
        columns: list[Any] = batch.columns
        if self._index is None:
            return columns
        return [*columns, pa.array(self._index[start : start + batch.num_rows], pa.int64())]

    def _add_index(self, name: str | None, index: range, count_rows: Callable[[], int]) -> None:
        if name is None and (index.start, index.step) == (0, 1):
            return
        # A tool that filters or joins tables may keep the metadata of the first.
        if len(index) != (rows := count_rows()):
            self.notes.append(
                f"the pandas index{'' if name is None else ' ' + quote(name, 40)} was left out: "
                f"it is for {len(index):,} rows, and the file has {rows:,}"
            )
            return
        if name is None or any(field.name == name for field in self.fields):
            name = _UNNAMED_INDEX
        self._index = index
        self.fields.append(pa.field(name, pa.int64()))

    def _typed(self, field: Any, numpy_type: str) -> Any:
        """Writers other than pyarrow name these types only here."""
        if extension_of(field):
            return field
        if field.type == pa.int64() and (period := re.fullmatch(r"period\[(.*)\]", numpy_type)):
            return as_extension(field, "pandas.period", {"freq": period[1]})
        is_count = pa.types.is_integer(field.type) or pa.types.is_time(field.type)
        if is_count and numpy_type.startswith(("timedelta64", "datetime64")):
            self.notes.append(
                f"the column {quote(field.name, 40)} is of the pandas type "
                f"{quote(numpy_type, 40)}, and was read as it is stored"
            )
        return field


def _field_name(column: dict[str, Any]) -> str:
    return str(column.get("field_name", column["name"]))


def _range(index: dict[str, Any]) -> tuple[str | None, range]:
    values = range(index["start"], index["stop"], index["step"])
    ends = (values[0], values[-1]) if len(values) else ()
    if index["kind"] != "range" or not all(-(2**63) <= end < 2**63 for end in ends):
        raise ValueError("no range of 64-bit integers")
    # Encoding refuses a lone surrogate, as pyarrow would.
    return None if index["name"] is None else str(index["name"]).encode().decode(), values
