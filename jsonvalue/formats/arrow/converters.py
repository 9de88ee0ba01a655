"""Checking a record against a table's columns, value by value, and converting it for pyarrow.

This is the one place that says whether a value fits a column, and why not. Each column also has
the plan by which the accelerator does the same, which declines a record that does not fit.
"""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, LimitError, ShapeError, WriteError
from jsonvalue.formats.arrow import pa
from jsonvalue.formats.arrow.columns import (
    LIST_TYPES,
    MAX_DEPTH,
    Steps,
    TableType,
    children_of,
    extension_of,
    is_json,
    type_name,
)
from jsonvalue.formats.arrow.hinted import hint_for
from jsonvalue.formats.arrow.scalars import ScalarEncoder, scalar_encoder
from jsonvalue.formats.plans import PlanColumn, PlanKind
from jsonvalue.io.encoding import is_encodable
from jsonvalue.options import WriterOptions
from jsonvalue.path import WILDCARD, Trail, format_path, quote
from jsonvalue.value.navigate import walk_tree
from jsonvalue.value.nodes import wrap
from jsonvalue.value.tree import (
    CONTAINERS,
    SCALARS,
    NonFinite,
    Tree,
    describe,
    describe_missing_key,
)

# Our serializer escapes only lone surrogates, so any escaped one in its output is lone.
_has_escaped_surrogate = re.compile(rb"(?<!\\)(?:\\\\)*\\ud[89a-f]", re.IGNORECASE).search
_PLAIN_TYPES = {PlanKind.NULL: pa.null(), PlanKind.BOOL: pa.bool_()}
_ADD = Option("new_keys", "add")


class Misfit(ValueError):
    """A value does not fit. `error` says why, and has no path yet."""

    def __init__(self, at: Trail, error: JsonError) -> None:
        self.at, self.error = at, error


class Column(ABC):
    """The values at one path in the records."""

    description: str
    # The type in which pyarrow takes what `convert` returns. It has bytes for most scalars.
    plain: Any
    # The type that is nearest to the field's own, of those laid out in memory as `plain` is.
    simple: Any
    plan: PlanColumn

    def __init__(self, field: Any, steps: Steps, required: bool) -> None:
        self.field, self.steps, self.required = field, steps, required

    @abstractmethod
    def _convert(self, value: Tree, at: Trail) -> Any: ...

    def convert(self, value: Tree, at: Trail) -> Any:
        """Return a value in the form that pyarrow takes, or raise Misfit."""
        if value is not None:
            return self._convert(value, at)
        if self.required:
            raise self.mismatch(value, at)
        return None

    def simple_field(self) -> Any:
        if self.simple == self.field.type:
            return self.field
        return pa.field(self.field.name, self.simple, self.field.nullable)

    def mismatch(self, value: Tree, at: Trail, found: str | None = None) -> Misfit:
        column, type_ = format_path(self.steps), self.field.type
        if not self.steps:
            advice = None
        elif pa.types.is_null(type_):
            advice = Advice(f"the column {column} has held only nulls; ", _ADD, " gives it a type")
        else:
            hint = "optional" if value is None else hint_for(self.field, value)
            state = "required" if value is None else type_name(type_)
            option = Option("hints", {column: hint})
            advice = Advice(f"the column {column} is {state}, which ", option, " changes")
        return Misfit(at, ShapeError(self.description, found or describe(value), hint=advice))


class _Scalar(Column):
    def __init__(self, field: Any, steps: Steps, required: bool, encoder: ScalarEncoder) -> None:
        super().__init__(field, steps, required)
        self.description, self.encoder = encoder.description, encoder
        kind, width = encoder.kind, encoder.width
        self.plain = _PLAIN_TYPES.get(kind) or pa.binary(width or -1)
        varies = self.plain == pa.binary()
        self.simple = field.type
        if varies and _storage_type(field) not in (pa.string(), pa.binary()):
            is_text = kind in (PlanKind.TEXT, PlanKind.JSON)
            self.simple = pa.string() if is_text else pa.binary()
        convert = None if kind in _PLAIN_TYPES else encoder
        self.plan = PlanColumn(kind, required=required, convert=convert, width=width)

    def _convert(self, value: Tree, at: Trail) -> Any:
        try:
            return self.encoder(value)
        except ValueError as error:
            is_text = type(value) is str or self.encoder.kind == PlanKind.JSON
            if is_text and (lone := next(_lone_surrogates(value, at), None)):
                raise lone from None
            if not isinstance(error, JsonError):
                raise self.mismatch(value, at) from None
            # The writer of a JSON column refuses only NaN and too many levels.
            trails = (trail for item, trail in walk_tree(value, at) if type(item) is NonFinite)
            raise Misfit(at if type(error) is LimitError else next(trails, at), error) from None


class _Struct(Column):
    description = "an object"

    def __init__(
        self,
        field: Any,
        steps: Steps,
        required: bool,
        members: dict[str, Column],
        implied: dict[str, Tree],
    ) -> None:
        """`implied` has the members that the type itself states, and so are not stored."""
        super().__init__(field, steps, required)
        self._members, self._implied = members, implied
        self._required_keys = [key for key, member in members.items() if member.required]
        self.plain = pa.struct([(key, member.plain) for key, member in members.items()])
        self.simple = pa.struct([member.simple_field() for member in members.values()])
        plans = tuple(member.plan._replace(name=key) for key, member in members.items())
        self.plan = PlanColumn(PlanKind.STRUCT, "", plans, required=required)

    def _convert(self, value: Tree, at: Trail) -> Any:
        if type(value) is not dict:
            raise self.mismatch(value, at)
        converted = {}
        for key, item in value.items():
            if member := self._members.get(key):
                converted[key] = member.convert(item, (at, key))
            elif key not in self._implied or self._implied[key] != item:
                raise _new_key(key, (at, key))
        for key in self._required_keys:
            if key not in value:
                raise self._members[key].mismatch(None, (at, key), describe_missing_key(value))
        return converted


class _List(Column):
    def __init__(self, field: Any, steps: Steps, required: bool, element: Column) -> None:
        super().__init__(field, steps, required)
        self._element = element
        self._size: int | None = getattr(_storage_type(field), "list_size", None)
        self.description = "an array" if self._size is None else f"an array of {self._size}"
        self.plain, self.simple = pa.list_(element.plain), pa.list_(element.simple_field())
        width = -1 if self._size is None else self._size
        self.plan = PlanColumn(PlanKind.LIST, "", (element.plan,), required=required, width=width)

    def _convert(self, value: Tree, at: Trail) -> Any:
        if type(value) is not list or self._size not in (None, len(value)):
            raise self.mismatch(value, at)
        return [self._element.convert(item, (at, index)) for index, item in enumerate(value)]


class _Map(Column):
    description = "an object"

    def __init__(self, field: Any, steps: Steps, required: bool, key: Column, item: Column) -> None:
        super().__init__(field, steps, required)
        self._key, self._item = key, item
        self.plain = pa.map_(key.plain, item.plain)
        is_sorted = _storage_type(field).keys_sorted
        self.simple = pa.map_(key.simple_field(), item.simple_field(), is_sorted)
        key_plan = key.plan
        if key_plan.convert:
            key_plan = key_plan._replace(convert=lambda text: self._convert_key(text, None))
        entry = PlanColumn(PlanKind.STRUCT, "", (key_plan, item.plan))
        self.plan = PlanColumn(PlanKind.MAP, "", (entry,), required=required, width=-1)

    def _convert(self, value: Tree, at: Trail) -> Any:
        if type(value) is dict:
            return [
                (self._convert_key(key, (at, key)), self._item.convert(item, (at, key)))
                for key, item in value.items()
            ]
        if not _is_list_of_entries(value):
            raise self.mismatch(value, at)
        return [
            (
                self._key.convert(entry["key"], ((at, index), "key")),
                self._item.convert(entry["value"], ((at, index), "value")),
            )
            for index, entry in enumerate(value)
        ]

    def _convert_key(self, text: str, at: Trail) -> Any:
        key = text
        if isinstance(self._key, _Scalar) and str not in self._key.encoder.takes:
            with suppress(ValueError, RecursionError):
                key = json.loads(text, parse_float=Decimal)
        try:
            return self._key.convert(key, at)
        except Misfit as misfit:
            if isinstance(misfit.error, ShapeError):
                # No hint has a path to the keys alone.
                misfit.error.hint = self.mismatch(text, at).error.hint
            raise


class _Union(Column):
    """It is built as a struct, in which only the first member that fits has the value."""

    def __init__(self, field: Any, steps: Steps, required: bool, members: list[Column]) -> None:
        super().__init__(field, steps, required)
        self._members = {str(number): member for number, member in enumerate(members)}
        self.description = " or ".join(member.description for member in members)
        self.plain = pa.struct([(key, member.plain) for key, member in self._members.items()])
        self.simple = pa.struct([(key, member.simple) for key, member in self._members.items()])
        plans = tuple(member.plan for member in members)
        self.plan = PlanColumn(PlanKind.UNION, "", plans, required=required)

    def convert(self, value: Tree, at: Trail) -> Any:
        # A union has no nulls of its own.
        return super().convert(value, at) or {}

    def _convert(self, value: Tree, at: Trail) -> Any:
        for key, member in self._members.items():
            with suppress(Misfit):
                return {key: member.convert(value, at)}
        raise self.mismatch(value, at)


class ColumnCompiler:
    """Makes the `Column` for each field of one table."""

    def __init__(self, table: TableType, options: WriterOptions) -> None:
        self._table = table
        self._json = ScalarEncoder(
            "any value", SCALARS | CONTAINERS, partial(_json_text, options), 0, PlanKind.JSON
        )
        self.count = 0
        self.has_decimals = self.has_json = False

    def column(self, field: Any, steps: Steps = (), depth: int = 0) -> Column:
        if depth > MAX_DEPTH:
            raise JsonError(f"the column {format_path(steps[:1])} is nested too deeply for Arrow")
        self.count += 1
        type_, required = field.type, not field.nullable or steps in self._table.required
        if isinstance(type_, pa.DictionaryType | pa.RunEndEncodedType):
            column = self.column(field.with_type(type_.value_type), steps, depth + 1)
            if isinstance(type_, pa.DictionaryType) and isinstance(column, _Scalar):
                column = _Scalar(column.field, steps, required, _limited(column.encoder, type_))
            column.field = field
            return column
        if encoder := self._encoder(field, steps):
            return _Scalar(field, steps, required, encoder)
        extension = extension_of(field)
        storage = extension.storage if extension else field
        if extension and (encoder := self._encoder(storage, steps)):
            return _Scalar(field, steps, required, encoder)
        type_, is_map = storage.type, isinstance(storage.type, pa.MapType)
        children = {
            step: self.column(child, (*steps, step), depth + 1 + is_map)
            for step, child in children_of(storage)
        }
        if is_map:
            key = self.column(type_.key_field, steps, depth + 2)
            return _Map(field, steps, required, key, children[WILDCARD])
        if isinstance(type_, LIST_TYPES):
            return _List(field, steps, required, children[WILDCARD])
        if isinstance(type_, pa.UnionType):
            members = [self.column(member, steps, depth + 1) for member in type_]
            return _Union(field, steps, required, members)
        if not isinstance(type_, pa.StructType):
            raise JsonError(f"the column {format_path(steps)} is of a type with no JSON form")
        implied = {}
        if extension and extension.name == "pandas.interval":
            implied["closed"] = extension.parameters.get("closed")
        by_key = {str(key): child for key, child in children.items()}
        return _Struct(field, steps, required, by_key, implied)

    def _encoder(self, field: Any, steps: Steps) -> ScalarEncoder | None:
        if is_json(field):
            self.has_json = True
            return self._json
        self.has_decimals |= pa.types.is_decimal(field.type)
        # Inference from all records would have chosen floats for 3.0, so that refutes a guess.
        return scalar_encoder(
            field,
            converts_offsets=steps in self._table.converts_offsets,
            takes_whole_floats=not self._table.checks_guess,
        )


def _storage_type(field: Any) -> Any:
    return getattr(field.type, "storage_type", field.type)


def _limited(encoder: ScalarEncoder, dictionary: Any) -> ScalarEncoder:
    """Refuse more distinct values than narrow indexes can count, as for a pandas categorical."""
    bits = dictionary.index_type.bit_width
    if bits > 16 or encoder.kind in _PLAIN_TYPES:
        return encoder
    most, seen = 2 ** (bits - pa.types.is_signed_integer(dictionary.index_type)) - 1, set[bytes]()

    def encode(value: Tree) -> Any:
        data = encoder.encode(value)
        if data not in seen and len(seen) == most:
            raise ValueError("too many distinct values")
        seen.add(data)
        return data

    description = f"{encoder.description}, of at most {most:,} different ones"
    return replace(encoder, description=description, encode=encode, kind=PlanKind.BYTES)


def _json_text(options: WriterOptions, value: Tree) -> bytes:
    from jsonvalue.writing.documents import serialize_bytes

    text = serialize_bytes(wrap(value), options)
    if b"\\u" in text and _has_escaped_surrogate(text):
        raise ValueError("a lone surrogate")
    return text


def _is_list_of_entries(value: Tree) -> bool:
    """Say whether it is the JSON form of a map in which a key repeats or is nested."""
    if type(value) is not list:
        return False
    if not all(type(entry) is dict and entry.keys() == {"key", "value"} for entry in value):
        return False
    keys = [entry["key"] for entry in value]
    return not SCALARS.issuperset(map(type, keys)) or len(set(keys)) < len(keys)


def _new_key(key: str, at: Trail) -> Misfit:
    if not is_encodable(key):
        return _lone_surrogate(at)
    advice = Advice(_ADD, " gives it a column, and ", Option("new_keys", "drop"), " leaves it out")
    return Misfit(at, ShapeError("only known keys", f"the key {quote(key, 40)}", hint=advice))


def _lone_surrogates(tree: Tree, at: Trail) -> Iterator[Misfit]:
    for value, trail in walk_tree(tree, at):
        key = trail[1] if trail and trail is not at else None
        if any(type(text) is str and not is_encodable(text) for text in (key, value)):
            yield _lone_surrogate(trail)


def _lone_surrogate(at: Trail) -> Misfit:
    reason = "the text has a lone surrogate, which Parquet and Arrow cannot hold"
    return Misfit(at, WriteError(reason, hint="JSON output keeps it as an escape"))
