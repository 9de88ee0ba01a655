"""Restoring what pandas stores only in a table's metadata: a RangeIndex, and some column types."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Container
from typing import Any

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import as_extension, extension_of
from jsonvalue.path import quote

# pyarrow's name for the column of an index that is unnamed, or is named like another column.
_UNNAMED_INDEX = "__index_level_0__"
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
_DAMAGED_NOTE = (
    "the file's pandas metadata is damaged, so an index or a column's type may be missing"
)


class PandasMetadata:
    """A table's fields with its pandas metadata applied, or unchanged if it has none."""

    def __init__(self, schema: Any, count_rows: Callable[[], int] | None) -> None:
        """A RangeIndex becomes a column. A stream has no `count_rows`."""
        self.fields, self.metadata = list(schema), schema.metadata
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
        except _DAMAGE:
            self.notes.append(_DAMAGED_NOTE)
            return
        self.fields = [
            self._with_pandas_type(field, types.get(field.name, "")) for field in self.fields
        ]
        # Only an index of one level is stored as a range.
        for name, index in ranges[:1]:
            self._add_index(name, index, count_rows, metadata)
        if metadata.get("attributes") or schema.metadata.get(b"PANDAS_ATTRS", b"{}") != b"{}":
            self.notes.append("the pandas attrs of the table belong to no row, and were left out")

    def arrays(self, batch: Any, start: int) -> list[Any]:
        """Return an array for each of `fields`, for a batch whose first row is row `start`."""
        columns: list[Any] = batch.columns
        if self._index is None:
            return columns
        if start + batch.num_rows > len(self._index):
            self.check_index(start + batch.num_rows)
        return [*columns, pa.array(self._index[start : start + batch.num_rows], pa.int64())]

    def check_index(self, rows: int) -> None:
        """Only the end of a stream shows whether its index was for these rows."""
        if self._index is not None and len(self._index) != rows:
            raise JsonError(
                f"the table's pandas metadata has an index for {len(self._index):,} other rows",
                hint="remove it with replace_schema_metadata()",
            )

    def _add_index(
        self, name: str | None, index: range, count_rows: Callable[[], int] | None, stored: Any
    ) -> None:
        # The default index only numbers the rows.
        if name is None and (index.start, index.step) == (0, 1):
            return
        # A tool that filters or joins tables may keep metadata that no longer applies.
        if count_rows and len(index) != (rows := count_rows()):
            self.notes.append(
                f"the pandas index{'' if name is None else ' ' + quote(name, 40)} was left out: "
                f"it is for {len(index):,} rows, and the file has {rows:,}"
            )
            return
        is_taken = name is None or any(field.name == name for field in self.fields)
        key = _UNNAMED_INDEX if is_taken else name
        self._index = index
        self.fields.append(pa.field(key, pa.int64()))
        types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
        columns = [*stored["columns"], {"name": name, "field_name": key, **types}]
        text = json.dumps({**stored, "index_columns": [key], "columns": columns})
        self.metadata = {**self.metadata, b"pandas": text.encode()}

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


def for_columns(text: bytes, names: Container[str]) -> bytes | None:
    """Return pandas metadata less what it says of other columns, or None if it is damaged."""
    try:
        stored = json.loads(text)
        stored["columns"] = [each for each in stored["columns"] if _field_name(each) in names]
        indexes = stored["index_columns"]
        stored["index_columns"] = [each for each in indexes if type(each) is str and each in names]
    except _DAMAGE:
        return None
    return json.dumps(stored).encode()


def _field_name(column: dict[str, Any]) -> str:
    return str(column.get("field_name", column["name"]))


def _parse_range_index(index: dict[str, Any]) -> tuple[str | None, range]:
    values = range(index["start"], index["stop"], index["step"])
    ends = (values[0], values[-1]) if len(values) else ()
    if index["kind"] != "range" or not all(-(2**63) <= end < 2**63 for end in ends):
        raise ValueError("not a range of 64-bit integers")
    # `encode` raises ValueError for a lone surrogate, which pyarrow cannot have in a name.
    return None if index["name"] is None else str(index["name"]).encode().decode(), values
