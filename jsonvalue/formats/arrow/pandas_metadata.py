"""Restoring what pandas stores only in a table's metadata: a RangeIndex, and some column types."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import as_extension, extension_of
from jsonvalue.path import quote

# pyarrow's name for the column of an index that is unnamed, or is named like another column.
_UNNAMED_INDEX = "__index_level_0__"
_DAMAGED_NOTE = (
    "the file's pandas metadata is damaged, so an index or a column's type may be missing"
)


class PandasMetadata:
    """A table's fields with its pandas metadata applied, or unchanged if it has none."""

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
            ranges = [
                _parse_range_index(each)
                for each in metadata["index_columns"]
                if type(each) is not str
            ]
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            self.notes.append(_DAMAGED_NOTE)
            return
        self.fields = [
            self._with_pandas_type(field, types.get(field.name, "")) for field in self.fields
        ]
        # Only an index of one level is stored as a range.
        for name, index in ranges[:1]:
            self._add_index(name, index, count_rows)
        if metadata.get("attributes") or schema.metadata.get(b"PANDAS_ATTRS", b"{}") != b"{}":
            self.notes.append("the pandas attrs of the table belong to no row, and were left out")

    @property
    def adds_index(self) -> bool:
        return self._index is not None

    def arrays(self, batch: Any, start: int) -> list[Any]:
        """Return an array for each of `fields`, for a batch whose first row is row `start`."""
        columns: list[Any] = batch.columns
        if self._index is None:
            return columns
        return [*columns, pa.array(self._index[start : start + batch.num_rows], pa.int64())]

    def _add_index(self, name: str | None, index: range, count_rows: Callable[[], int]) -> None:
        # The default index only numbers the rows.
        if name is None and (index.start, index.step) == (0, 1):
            return
        # A tool that filters or joins tables may keep metadata that no longer applies.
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

    def _with_pandas_type(self, field: Any, numpy_type: str) -> Any:
        """Mark a period column as one. Writers other than pyarrow record that only in metadata."""
        if extension_of(field):
            return field
        if field.type == pa.int64() and (period := re.fullmatch(r"period\[(.*)\]", numpy_type)):
            return as_extension(field, "pandas.period", {"freq": period[1]})
        is_stored_as_integer = pa.types.is_integer(field.type) or pa.types.is_time(field.type)
        if is_stored_as_integer and numpy_type.startswith(("timedelta64", "datetime64")):
            self.notes.append(
                f"the column {quote(field.name, 40)} is of the pandas type "
                f"{quote(numpy_type, 40)}, and was read as it is stored"
            )
        return field


def _field_name(column: dict[str, Any]) -> str:
    return str(column.get("field_name", column["name"]))


def _parse_range_index(index: dict[str, Any]) -> tuple[str | None, range]:
    values = range(index["start"], index["stop"], index["step"])
    ends = (values[0], values[-1]) if len(values) else ()
    if index["kind"] != "range" or not all(-(2**63) <= end < 2**63 for end in ends):
        raise ValueError("not a range of 64-bit integers")
    # `encode` raises ValueError for a lone surrogate, which pyarrow cannot have in a name.
    return None if index["name"] is None else str(index["name"]).encode().decode(), values
