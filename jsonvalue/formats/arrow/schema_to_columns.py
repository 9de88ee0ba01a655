"""Choosing Arrow columns for the type of a record, so that every value is stored exactly.

Where no Arrow type holds all the values at a path, they go into a column of JSON text.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from jsonvalue.formats.arrow.columns import ArrowColumn, ArrowLayout
from jsonvalue.formats.base import RecordType
from jsonvalue.formats.columns import PathTypes
from jsonvalue.io.encoding import is_encodable
from jsonvalue.path import WILDCARD, Step
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.infer.evidence import ColumnStats
from jsonvalue.schema.model import AnyType, ArrayOf, MapOf, Record, Ref, Scalar, TupleOf
from jsonvalue.schema.scalars import EPOCHS, NUMBER_KINDS, STRING_KINDS, kind_of_format

# Arrow's interfaces allow 64 levels, and a list or a map may count as two. The lower limits are
# tried in turn when a type expands to too many columns, as records that hold one another do.
_DEPTH_LIMITS = (24, 12, 6, 4, 3, 2)
_MAX_NESTED_COLUMNS = 10_000
# The scale of a decimal column where later records may have more digits than the sample had.
_DEFAULT_SCALE = 18

_JSON = ArrowColumn("json")

# The kind of column that a hint asks for, where the two have different names.
_KIND_FOR_HINT = {
    **dict.fromkeys(EPOCHS, "datetime"),
    "array": "list",
    "tuple": "list",
    "record": "struct",
}
_REASONS_FOR_STRINGS = {
    "datetime": "a timestamp column needs a zone on every value or on none",
    "time": "a time column holds no zone",
}
_NO_COMMON_TYPE = "no other column holds every value there exactly"


class _TooManyColumns(Exception):
    pass


class _ArrowPathTypes(PathTypes):
    @cached_property
    def records(self) -> list[Record]:
        """A struct has the fields of all record types here before those of any union's cases."""
        bases = [self.schema.record(ref.name) for ref in self.refs]
        return bases + [self.schema.record(case) for base in bases for _, case in base.cases]


def choose_layout(record_type: RecordType) -> ArrowLayout:
    root = _ArrowPathTypes.of_record(record_type.schema, record_type.stats)
    for max_depth in _DEPTH_LIMITS:
        try:
            return _ColumnChooser(record_type.is_complete, max_depth).layout(root)
        except _TooManyColumns:
            continue
    return _ColumnChooser(record_type.is_complete, 1).layout(root)


class _ColumnChooser:
    """One attempt at a layout. What is nested deeper than `max_depth` becomes JSON text."""

    def __init__(self, saw_all_records: bool, max_depth: int) -> None:
        self._saw_all_records = saw_all_records
        self._max_depth = max_depth
        self._nested_columns = 0
        # Whether the types forbid some value that the columns would accept.
        self._types_are_stricter = False

    def layout(self, types: PathTypes) -> ArrowLayout:
        root = self._column(types, 0)
        return ArrowLayout(
            root,
            wrapped=root.kind != "struct" or types.is_nullable,
            needs_validation=self._types_are_stricter and not self._saw_all_records,
        )

    def _column(self, types: PathTypes, depth: int) -> ArrowColumn:
        self._nested_columns += depth > 1
        if self._nested_columns > _MAX_NESTED_COLUMNS:
            raise _TooManyColumns
        stats = types.stats
        # Inference gives the type "any" to a path that was only ever null.
        if self._saw_all_records and stats and stats.blank and AnyType() in types.alternatives:
            return _JSON if "json" in stats.hinted else ArrowColumn("null")
        column = self._column_for_alternatives(types, depth)
        return replace(column, required=not (self._saw_all_records or types.is_nullable))

    def _column_for_alternatives(self, types: PathTypes, depth: int) -> ArrowColumn:
        alternatives = types.alternatives
        scalars = [type_ for type_ in alternatives if isinstance(type_, Scalar)]
        if alternatives and len(scalars) == len(alternatives):
            return self._scalar(scalars, types.stats)
        if not alternatives or depth >= self._max_depth or types.is_recursive:
            return _JSON
        if all(isinstance(type_, Ref) for type_ in alternatives):
            return self._struct(types, depth)
        if all(isinstance(type_, MapOf) for type_ in alternatives):
            value = self._column(types.map_values(), depth + 1)
            if value.kind in ("json", "null"):
                return _JSON
            return ArrowColumn("map", children=(value,))
        self._types_are_stricter |= any(isinstance(type_, TupleOf) for type_ in alternatives)
        if all(isinstance(type_, ArrayOf | TupleOf) for type_ in alternatives):
            element = self._column(types.elements(), depth + 1)
            return _JSON if element.kind == "json" else ArrowColumn("list", children=(element,))
        return _JSON

    def _struct(self, types: PathTypes, depth: int) -> ArrowColumn:
        self._types_are_stricter |= len(types.records) > 1
        # The statistics have the keys in the order seen, which a tagged union's types do not keep.
        keys = dict.fromkeys([*(types.stats.keys if types.stats else ()), *types.field_types])
        # Arrow's C interface ends a name at a NUL.
        if any("\0" in key for key in keys):
            return _JSON
        children = [
            replace(self._column(types.field(key), depth + 1), name=key)
            for key in keys
            # A key with a lone surrogate gets no column, so that its record is rejected.
            if key in types.field_types and is_encodable(key)
        ]
        return ArrowColumn("struct", children=tuple(children)) if children else _JSON

    def _scalar(self, scalars: list[Scalar], stats: ColumnStats | None) -> ArrowColumn:
        self._types_are_stricter |= len(scalars) > 1 or scalars[0].choices is not None
        kinds = {scalar.kind for scalar in scalars}
        if any(scalar.wire not in (None, "z") for scalar in scalars):
            return self._converted_scalar(scalars, stats)
        if kinds == {"bool"}:
            return ArrowColumn("bool")
        if kinds.issubset(NUMBER_KINDS):
            return self._number(kinds, stats)
        if not kinds.issubset(STRING_KINDS):
            return _JSON
        if kinds == {"date"}:
            return ArrowColumn("date")
        is_hinted = stats and len(kinds) == 1 and kinds <= stats.hinted
        if stats and is_hinted and (column := self._hinted_string(stats)):
            return column
        if kinds == {"datetime"} and (column := _timestamp(scalars, stats)):
            return column
        self._types_are_stricter |= kinds != {"str"}
        return ArrowColumn("str")

    def _hinted_string(self, stats: ColumnStats) -> ArrowColumn | None:
        """Return the column for UUIDs, times or offset date-times. Unhinted, they stay strings."""
        has_zone = stats.utc or stats.offsets
        # A sample without values here says nothing about the zones in later records.
        knows_zones = self._saw_all_records or not stats.blank
        if "uuid" in stats.hinted:
            return ArrowColumn("uuid", parse_as=Scalar("uuid"))
        if "time" in stats.hinted and knows_zones and not has_zone:
            return ArrowColumn("time", parse_as=Scalar("time"))
        if "datetime" in stats.hinted and knows_zones and not stats.naive:
            spelling = None if stats.offsets else _spelling(stats)
            return ArrowColumn("datetime", utc=True, converts_offsets=True, spelling=spelling)
        return None

    def _number(self, kinds: Collection[str], stats: ColumnStats | None) -> ArrowColumn:
        if "decimal" not in kinds and "float" in kinds:
            return _JSON if stats and stats.past_2_53 else ArrowColumn("float")
        if stats and stats.past_int64:
            return _JSON
        if "decimal" not in kinds:
            saw_floats = stats is not None and (stats.floats or stats.decimals)
            return ArrowColumn("int", accepts_whole_floats=saw_floats or not self._saw_all_records)
        # Only statistics can show that the numbers fit a decimal128.
        if stats is None or stats.floats or stats.scale is None:
            return _JSON
        scale = stats.scale if self._saw_all_records else _DEFAULT_SCALE
        return ArrowColumn("decimal", scale=scale)

    def _converted_scalar(self, scalars: list[Scalar], stats: ColumnStats | None) -> ArrowColumn:
        """Return the column for quoted numbers, epochs, or dates in a `strftime` format."""
        self._types_are_stricter = True
        scalar = replace(max(scalars, key=lambda scalar: scalar.wire or ""), choices=None)
        kind, wire = scalar.kind, scalar.wire or ""
        # All must be written alike, except that bare numbers may stand among quoted ones.
        forms = {(other.kind, other.wire) for other in scalars}
        if forms - {(kind, wire), (kind, None if wire == "quoted" else wire)}:
            return _JSON
        has_zone = "%z" in wire.lower()
        if kind == "datetime":
            return ArrowColumn(kind, parse_as=scalar, utc="%" not in wire or has_zone)
        if kind in NUMBER_KINDS or kind == "date":
            too_large = stats and (stats.past_int64 or (kind == "float" and stats.past_2_53))
            return _JSON if too_large else ArrowColumn(kind, parse_as=scalar, scale=_DEFAULT_SCALE)
        if kind == "time" and not has_zone:
            return ArrowColumn("time", parse_as=scalar)
        return ArrowColumn("str")


def _timestamp(scalars: list[Scalar], stats: ColumnStats | None) -> ArrowColumn | None:
    """Arrow stores no offset per value, so the date-times must be all in UTC or all naive."""
    if stats is None or stats.blank:
        in_utc = all(scalar.wire == "z" for scalar in scalars)
        return ArrowColumn("datetime", utc=True) if in_utc else None
    if stats.offsets or stats.utc == stats.naive:
        return None
    return ArrowColumn("datetime", utc=stats.utc, spelling=_spelling(stats))


def _spelling(stats: ColumnStats) -> str | None:
    return re.sub(r"\d", "0", stats.example) if isinstance(stats.example, str) else None


def unmet_hint_notes(layout: ArrowLayout, hints: Sequence[Hint]) -> Iterator[str]:
    """Yield a note for each hint whose values did not get the kind of column that it asks for."""
    for hint in hints:
        wanted = {_KIND_FOR_HINT.get(word, word) for word in hint.words - {"optional"}}
        if hint.date_format:
            wanted.add(kind_of_format(hint.date_format))
        found = {column.kind for column in _columns_at(layout.root, hint.steps)}
        if wanted and (unwanted := found - wanted):
            column, reason = "a JSON column", _NO_COMMON_TYPE
            if "str" in unwanted:
                column, reason = "a string column", _REASONS_FOR_STRINGS.get(min(wanted), reason)
            yield f"the values at {hint.path} are kept in {column}, despite their hint: {reason}"


def _columns_at(column: ArrowColumn, steps: Sequence[Step]) -> Iterator[ArrowColumn]:
    """Yield the columns at a path, and any JSON column that the path leads into."""
    if not steps or column.kind == "json":
        yield column
        return
    for child in column.children:
        if column.kind != "struct" or steps[0] in (WILDCARD, child.name):
            yield from _columns_at(child, steps[1:])
