"""Choosing Arrow columns for the type of a record, so that every value is stored exactly.

Where no Arrow type holds all the values at a path, they go into a column of JSON text.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.formats.arrow import notes, pa
from jsonvalue.formats.arrow.columns import (
    DECIMAL_PRECISION,
    DEFAULT_SCALE,
    NANOSECONDS_HINT,
    SPELLING_KEY,
    Steps,
    TableType,
    is_json,
)
from jsonvalue.formats.arrow.metadata import with_root
from jsonvalue.formats.base import RecordType
from jsonvalue.formats.columns import PathTypes
from jsonvalue.io.encoding import is_encodable
from jsonvalue.path import WILDCARD
from jsonvalue.schema.model import AnyType, ArrayOf, MapOf, Record, Ref, Scalar, TupleOf
from jsonvalue.schema.queries import cases_of
from jsonvalue.schema.scalars import NUMBER_KINDS, STRING_KINDS
from jsonvalue.value.scalars import is_too_fine, parse_datetime

if TYPE_CHECKING:
    from jsonvalue.schema.infer.evidence import ColumnStats

# Arrow's interfaces allow 64 levels, and a list or a map may count as two. The lower limits are
# tried in turn when a type expands to too many columns, as records that hold one another do.
_DEPTH_LIMITS = (24, 12, 6, 4, 3, 2)
_MAX_NESTED_COLUMNS = 10_000


class Choice(NamedTuple):
    table: TableType
    notes: list[str]
    # Whether every row that fits the columns is of the given type too.
    checks_types: bool


class _TooManyColumns(Exception):
    pass


class _ArrowPathTypes(PathTypes):
    @cached_property
    def records(self) -> list[Record]:
        """A struct has the fields of all record types here before those of any union's cases."""
        bases = [self.schema.record(ref.name) for ref in self.refs]
        return bases + [case for base in bases for case in cases_of(self.schema, base)]


def choose_table(record_type: RecordType, steps: Steps = ()) -> Choice:
    """`steps` say where the values are, if they are to become a column of a larger table."""
    for max_depth in _DEPTH_LIMITS:
        with suppress(_TooManyColumns):
            return _ColumnChooser(record_type, max_depth).choose(steps)
    return _ColumnChooser(record_type, 1).choose(steps)


class _ColumnChooser:
    """One attempt. What is nested deeper than `max_depth` becomes JSON text."""

    def __init__(self, record_type: RecordType, max_depth: int) -> None:
        self._record_type, self._saw_all_records = record_type, record_type.is_complete
        self._max_depth = max_depth
        self._nested_columns = 0
        self._converts_offsets: set[Steps] = set()
        self._required: set[Steps] = set()
        self._fallbacks: dict[Steps, notes.Fallback] = {}
        # Whether the types forbid some value that the columns would accept.
        self._types_are_stricter = False
        # Whether some record could fit the columns, and still have made inference choose others.
        self._is_unsettled = False

    def choose(self, steps: Steps) -> Choice:
        schema, stats, is_complete, source, _ = self._record_type
        types = _ArrowPathTypes.of_record(schema, stats)
        root = self._field(types, steps)
        is_rows = pa.types.is_struct(root.type) and not types.is_nullable
        table = TableType(
            with_root(source, root.with_nullable(not is_rows)),
            frozenset(self._converts_offsets),
            frozenset(self._required),
            checks_guess=is_complete and is_rows and not self._is_unsettled,
        )
        said = [*notes.fallback_notes(self._fallbacks), *notes.case_notes(table, steps)]
        return Choice(table, said, checks_types=not self._types_are_stricter)

    def _field(self, types: PathTypes, steps: Steps, may_be_absent: bool = False) -> Any:
        stats: Any = types.stats
        if (declared := getattr(stats, "declared", None)) is not None:
            self._converts_offsets.update((*steps, *rest) for rest in stats.hinted_datetimes())
            return declared.with_nullable(declared.nullable or types.is_nullable)
        self._nested_columns += len(steps) > 1
        if self._nested_columns > _MAX_NESTED_COLUMNS:
            raise _TooManyColumns
        is_any = AnyType() in types.alternatives
        # Inference gives the type "any" to a path that was only ever null.
        if self._saw_all_records and stats and stats.blank and is_any:
            return pa.field("", pa.json_() if "json" in stats.hinted else pa.null())
        if not (self._saw_all_records or types.is_nullable or is_any or may_be_absent):
            self._required.add(steps)
        type_ = self._type(types, steps)
        if type_ is None:
            self._types_are_stricter |= not is_any
            return pa.field("", pa.json_())
        # Reading restores the format of the first date-time.
        is_spelled = pa.types.is_timestamp(type_) and stats and not stats.offsets
        if is_spelled and isinstance(stats.example, str) and re.match(r"\d{4}-", stats.example):
            return pa.field("", type_, metadata={SPELLING_KEY: re.sub(r"\d", "0", stats.example)})
        return pa.field("", type_)

    def _type(self, types: PathTypes, steps: Steps) -> Any:
        """Return None for JSON text."""
        alternatives, stats = types.alternatives, types.stats
        scalars = [type_ for type_ in alternatives if isinstance(type_, Scalar)]
        if alternatives and len(scalars) == len(alternatives):
            return self._scalar(scalars, stats, steps)
        if not alternatives or AnyType() in alternatives:
            self._is_unsettled |= not (stats and "json" in stats.hinted)
            return None
        if len(steps) >= self._max_depth or types.is_recursive:
            return self._fall_back(notes.NESTED, steps, stats, is_final=False)
        if all(isinstance(type_, Ref) for type_ in alternatives):
            return self._struct(types, steps)
        if all(isinstance(type_, MapOf) for type_ in alternatives):
            self._is_unsettled = True
            value = self._field(types.map_values(), (*steps, WILDCARD)).with_name("value")
            if pa.types.is_null(value.type):
                return self._fall_back(notes.EMPTY, steps, stats)
            return None if is_json(value) else pa.map_(pa.string(), value)
        self._types_are_stricter |= any(isinstance(type_, TupleOf) for type_ in alternatives)
        if all(isinstance(type_, ArrayOf | TupleOf) for type_ in alternatives):
            element = self._field(types.elements(), (*steps, WILDCARD)).with_name("element")
            return None if is_json(element) else pa.list_(element)
        only_objects = all(isinstance(type_, Ref | MapOf) for type_ in alternatives)
        return self._fall_back(notes.MIXED, steps, stats, is_final=not only_objects)

    def _fall_back(
        self, why: notes.Fallback, steps: Steps, stats: ColumnStats | None, is_final: bool = True
    ) -> Any:
        """`is_final` says that no further record would give the column another type."""
        self._is_unsettled |= not is_final
        if steps and not (stats and why.is_text and "str" in stats.hinted):
            self._fallbacks[steps] = why
        return pa.string() if why.is_text else None

    def _struct(self, types: PathTypes, steps: Steps) -> Any:
        self._types_are_stricter |= len(types.records) > 1
        # The statistics have the keys in the order seen, which a tagged union's types do not keep.
        keys = dict.fromkeys([*(types.stats.keys if types.stats else ()), *types.field_types])
        # Arrow's C interface ends a name at a NUL.
        if any("\0" in key for key in keys):
            return self._fall_back(notes.NUL_IN_KEY, steps, types.stats)
        known, cases = types.field_types, len(types.records)
        fields = [
            self._field(types.field(key), (*steps, key), len(known[key]) < cases).with_name(key)
            for key in keys
            # A key with a lone surrogate gets no column, so that its record is rejected.
            if key in known and is_encodable(key)
        ]
        if not fields:
            return self._fall_back(notes.EMPTY, steps, types.stats, is_final=False)
        return pa.struct(fields)

    def _scalar(self, scalars: list[Scalar], stats: ColumnStats | None, steps: Steps) -> Any:
        self._types_are_stricter |= len(scalars) > 1 or scalars[0].choices is not None
        kinds, hinted = {scalar.kind for scalar in scalars}, stats.hinted if stats else set()
        if hinted - {"optional"} == {"str"}:
            return pa.string()
        if type_ := self._converted(scalars, steps):
            return type_
        if kinds == {"bool"}:
            return pa.bool_()
        if kinds.issubset(NUMBER_KINDS):
            is_final = "decimal" not in kinds
            number = self._number(kinds, stats)
            return number or self._fall_back(notes.LONG_NUMBERS, steps, stats, is_final)
        if not kinds.issubset(STRING_KINDS):
            return self._fall_back(notes.MIXED_SCALARS, steps, stats)
        if kinds == {"date"}:
            return pa.date32()
        if kinds == {"uuid"} and "uuid" in hinted:
            return pa.uuid()
        if kinds == {"datetime"}:
            return self._timestamp(scalars, stats, steps)
        if kinds == {"time"} and stats and "time" in hinted:
            if not (stats.utc or stats.offsets) and (self._saw_all_records or not stats.blank):
                return pa.time64("us")
            self._fall_back(notes.ZONED_TIMES, steps, stats)
        elif stats and is_too_fine(stats.example, parse_datetime):
            self._fall_back(notes.NANOSECONDS, steps, stats)
        self._types_are_stricter |= kinds != {"str"}
        return pa.string()

    def _converted(self, scalars: list[Scalar], steps: Steps) -> Any:
        """A provider's converted scalar is named for its old spelling, which tells the column."""
        spellings = {each.name for each in scalars if each.name and each.choices is None} - {"z"}
        if len(spellings) != 1 or len({each.kind for each in scalars}) != 1:
            return None
        kind, spelling = scalars[0].kind, spellings.pop()
        is_naive = "%" in spelling and "%z" not in spelling.lower()
        if kind == "datetime":
            self._converts_offsets.add(steps)
            return pa.timestamp(
                "ns" if "epoch_ns" in spelling else "us", None if is_naive else "UTC"
            )
        if kind == "decimal":
            return pa.decimal128(DECIMAL_PRECISION, DEFAULT_SCALE)
        return pa.time64("us") if kind == "time" and is_naive else None

    def _number(self, kinds: Collection[str], stats: ColumnStats | None) -> Any:
        if "decimal" not in kinds and "float" in kinds:
            return None if stats and stats.past_2_53 else pa.float64()
        if stats and stats.past_int64:
            return None
        if "decimal" not in kinds:
            # A hint made integers of 3.0, which a guess would refuse.
            self._is_unsettled |= bool(stats and (stats.floats or stats.decimals))
            return pa.int64()
        self._is_unsettled = True
        # Only statistics can show that the numbers fit a decimal128.
        if stats is None or stats.floats or stats.scale is None:
            return None
        scale = stats.scale if self._saw_all_records else DEFAULT_SCALE
        return pa.decimal128(DECIMAL_PRECISION, scale)

    def _timestamp(self, scalars: list[Scalar], stats: ColumnStats | None, steps: Steps) -> Any:
        """Arrow stores no offset per value, so the date-times must be all in UTC or all naive."""
        if self._saw_all_records and stats and NANOSECONDS_HINT in stats.hinted:
            return pa.timestamp("ns", "UTC")
        naive, utc, offsets = False, all(scalar.wire == "z" for scalar in scalars), False
        is_hinted = bool(stats and "datetime" in stats.hinted)
        if stats and not stats.blank:
            naive, utc, offsets = stats.naive, stats.utc, stats.offsets
        else:
            # A sample without values here says nothing about the zones in later records.
            is_hinted &= self._saw_all_records
        if naive and not (utc or offsets):
            return pa.timestamp("us")
        if is_hinted and not naive:
            self._converts_offsets.add(steps)
        elif naive or offsets or not utc:
            self._types_are_stricter = True
            return self._fall_back(notes.SOME_ZONES if naive else notes.OFFSETS, steps, stats)
        return pa.timestamp("us", "UTC")
