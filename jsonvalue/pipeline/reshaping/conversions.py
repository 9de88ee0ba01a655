"""Hints that convert, such as epoch_ms: each value is rewritten in its type's usual JSON form."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from jsonvalue.errors import JsonError, ShapeError
from jsonvalue.path import Key, Trail, format_trail, quote
from jsonvalue.pipeline.reshaping.rows import Rows, ValueRows, rows_of_texts
from jsonvalue.pipeline.reshaping.text import join, plain_text, split
from jsonvalue.reading import dialect
from jsonvalue.reading.plan import ReadPlan
from jsonvalue.schema import times
from jsonvalue.schema.embedded import parse_embedded
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.infer.hinted import hinted_type
from jsonvalue.schema.model import (
    AnyType,
    ArrayOf,
    Embedded,
    MapOf,
    Nullable,
    Ref,
    Scalar,
    Schema,
    Tag,
    TupleOf,
    Type,
    UnionOf,
)
from jsonvalue.schema.queries import is_tag, members_of, takes_empty
from jsonvalue.schema.scalars import (
    NUMBER_KINDS,
    SCALARS,
    TIME_UNITS,
    json_type,
    kind_of_format,
    scalar_reader,
    unit_of,
)
from jsonvalue.value.scalars import unquote
from jsonvalue.value.tree import NUMBERS
from jsonvalue.writing.layout import encode_string

# The Arrow writer converts by the other hints itself, straight to the column's type.
_CONVERTED_BEFORE_ARROW = frozenset(
    ("embedded", "empty_is_null", "truncate", "timedelta", "duration_s", "duration_ms")
)
_CONVERTING = _CONVERTED_BEFORE_ARROW | {*TIME_UNITS, *NUMBER_KINDS, "datetime", "dotnet_date"}


@dataclass(eq=False)
class Conversion:
    """What is done at one path. Those of a recursive type form a cycle."""

    from_text: Scalar | None = None
    from_number: Scalar | None = None
    empty_is_null: bool = False
    # For the JSON that a string holds.
    embedded: Conversion | None = None
    members: dict[Key, Conversion] = field(default_factory=dict)
    every_member: Conversion | None = None
    tag: str | None = None
    cases: dict[Tag, Conversion] = field(default_factory=dict)
    # The path of the hint that it comes from.
    hint: str | None = None


def converts(hint: Hint, to_arrow: bool = False) -> bool:
    if to_arrow:
        return bool(hint.words & _CONVERTED_BEFORE_ARROW)
    return bool(hint.words & _CONVERTING or hint.date_format)


def conversion_of_hint(hint: Hint, to_arrow: bool) -> Conversion:
    found = last = Conversion(empty_is_null="empty_is_null" in hint.words, hint=hint.path)
    if "embedded" in hint.words:
        found.embedded = last = Conversion()
    if converts(hint.inner, to_arrow):
        _take_scalars(last, members_of(hinted_type(hint.inner, AnyType())))
        text = last.from_text
        if text and text.kind == "datetime" and not text.wire:
            # As in inference, the hint takes .NET's dates as well as ISO ones.
            last.from_text = replace(text, wire="dotnet_date")
    for step in reversed(hint.steps):
        is_any = not isinstance(step, str | int)
        found = Conversion(every_member=found) if is_any else Conversion(members={step: found})  # type: ignore[dict-item]
    return found


def converted_hint(hint: Hint, to_arrow: bool) -> Hint:
    """Return the hint that holds for the values once they have been converted."""
    words = {"optional" if word == "empty_is_null" else word for word in hint.words} - {"embedded"}
    if converts(hint.inner, to_arrow):
        scalar = next(
            each
            for each in members_of(hinted_type(hint.inner, AnyType()))
            if isinstance(each, Scalar)
        )
        kind = "str" if scalar.kind == "timedelta" else scalar.kind
        words = words - _CONVERTING - {"date", "time"} | {kind}
        hint = replace(hint, date_format=None)
    return replace(hint, words=frozenset(words or {"optional"}))


def _take_scalars(conversion: Conversion, types: Iterable[Type]) -> None:
    for type_ in types:
        if isinstance(type_, Scalar) and json_type(type_) == "string":
            conversion.from_text = type_
            if type_.wire and "quoted" in type_.wire:
                conversion.from_number = conversion.from_number or type_
        elif isinstance(type_, Scalar):
            conversion.from_number = type_


class TypeConverter:
    """Finds the conversions that a provider's types ask for, and the types that result."""

    def __init__(self, schema: Schema, to_arrow: bool) -> None:
        self._schema, self._to_arrow = schema, to_arrow
        records = tuple(
            replace(
                each, fields=tuple(replace(one, type=self._plain(one.type)) for one in each.fields)
            )
            for each in schema.records
        )
        self.converted = Schema(self._plain(schema.root), records)
        self.changes_any = (self.converted.root, records) != (schema.root, schema.records)

    def conversion(self) -> Conversion:
        records = {record.name: Conversion(tag=record.tag) for record in self._schema.records}
        for record in self._schema.records:
            found = records[record.name]
            found.cases.update((tag, records[name]) for tag, name in record.cases)
            for each in record.fields:
                found.members[each.key] = self._conversion(each.type, records)
        return self._conversion(self._schema.root, records)

    def _conversion(self, type_: Type, records: dict[str, Conversion]) -> Conversion:
        members = members_of(type_)
        shared = next((records[each.name] for each in members if isinstance(each, Ref)), None)
        # The copy shares its dicts with the record's own, which may be filled later.
        found = replace(shared or Conversion(), empty_is_null=takes_empty(type_))
        _take_scalars(found, filter(self._is_converted, members))
        for each in members:
            if isinstance(each, Embedded):
                found.embedded = self._conversion(each.inner, records)
            elif isinstance(each, TupleOf) and not shared:
                found.members = dict(enumerate(self._conversion(t, records) for t in each.items))
            elif isinstance(each, ArrayOf | MapOf):
                inner = each.item if isinstance(each, ArrayOf) else each.value
                found.every_member = self._conversion(inner, records)
        return found

    def _is_converted(self, type_: Type) -> bool:
        if not isinstance(type_, Scalar):
            return False
        is_spelled = type_.wire not in (None, "z")
        is_for_arrow = self._to_arrow and type_.kind != "timedelta"
        return type_.truncate or (is_spelled and not is_for_arrow)

    def _plain(self, type_: Type) -> Type:
        match type_:
            case Scalar() if self._is_converted(type_):
                is_utc = type_.wire == "z" or (type_.kind == "datetime" and unit_of(type_))
                return Scalar(type_.kind, "z" if is_utc else None, naive=type_.naive)
            case Embedded(inner):
                return self._plain(inner)
            case Nullable(inner):
                plain = self._plain(inner)
                return plain if isinstance(plain, Nullable) else Nullable(plain)
            case ArrayOf(item):
                return ArrayOf(self._plain(item))
            case MapOf(value):
                return MapOf(self._plain(value))
            case TupleOf(items):
                return TupleOf(tuple(map(self._plain, items)))
            case UnionOf(members):
                first, *others = dict.fromkeys(map(self._plain, members))
                return UnionOf((first, *others)) if others else first
        return type_


class Converted(NamedTuple):
    rows: Rows
    # For each row that failed, an error whose path starts at the rows.
    errors: dict[int, JsonError]
    # The paths of the hints that met a value.
    hints_met: set[str]


def convert_rows(
    rows: Rows, conversions: Iterable[Conversion], plan: ReadPlan, keep_spelling: bool
) -> Converted:
    """A row that fails is left as it is."""
    is_text = type(rows) is not ValueRows
    values = list(map(rows.text, range(len(rows)))) if is_text else list(rows.trees())
    converter = _Converter(plan, is_text, keep_spelling or plan.options.numbers == "decimal")
    errors: dict[int, JsonError] = {}
    for place, value in enumerate(values):
        try:
            for conversion in conversions:
                value = converter.convert(conversion, value, (None, place))
            values[place] = join(value) if is_text else value
        except JsonError as error:
            errors[place] = error
        except RecursionError:
            errors[place] = JsonError("the record is too deep to convert", f"$[{place}]")
    converted = rows_of_texts(values, plan) if is_text else ValueRows(values)
    return Converted(converted, errors, converter.hints_met)


class _Converter:
    """It takes trees, or else JSON texts and the containers that `split` makes of them."""

    def __init__(self, plan: ReadPlan, is_text: bool, exact: bool) -> None:
        self._plan, self._is_text, self._exact = plan, is_text, exact
        self.hints_met: set[str] = set()

    def convert(self, conversion: Conversion, value: Any, at: Trail) -> Any:
        if type(value) in (dict, list) or (type(value) is bytes and value[0] in b"[{"):
            if conversion.hint and (conversion.embedded or conversion.empty_is_null):
                self.hints_met.add(conversion.hint)
            goes_in = conversion.members or conversion.every_member
            return self._container(conversion, split(value), at) if goes_in else value
        if conversion.hint:
            self.hints_met.add(conversion.hint)
        tree = self._scalar(value)
        if type(tree) is not str:
            scalar = conversion.from_number if type(tree) in NUMBERS else None
        elif not tree and conversion.empty_is_null:
            return b"null" if self._is_text else None
        elif conversion.embedded:
            return self.convert(conversion.embedded, self._embedded(tree, at), at)
        else:
            scalar = conversion.from_text
        new = tree if scalar is None else _usual_form(scalar, tree, at)
        if new is tree:
            return value
        if self._is_text:
            return encode_string(new) if type(new) is str else str(new).encode()
        return float(new) if type(new) is Decimal and not self._exact else new

    def _scalar(self, value: Any) -> Any:
        if type(value) is not bytes or value[0] in b"[{":
            return value
        if value[0] in b'"tfnNI' or value == b"-Infinity":
            is_plain_string = value[0] == ord('"') and b"\\" not in value
            return value[1:-1].decode() if is_plain_string else json.loads(value)
        return dialect.read_number(True, value.decode())

    def _container(self, conversion: Conversion, value: Any, at: Trail) -> Any:
        is_object = type(value) is dict
        if is_object and conversion.tag and is_tag(tag := self._scalar(value.get(conversion.tag))):
            conversion = conversion.cases.get(tag, conversion)
        members, every = conversion.members, conversion.every_member
        keys: Iterable[Any] = value if is_object else range(len(value))
        # Rows share their containers.
        copy = value.copy()
        for key in keys:
            if inner := members.get(key, every):
                copy[key] = self.convert(inner, value[key], (at, key))
        return copy

    def _embedded(self, text: str, at: Trail) -> Any:
        try:
            tree = parse_embedded(text, exact=self._exact)
            if not self._is_text:
                return tree
            return plain_text(text.encode(), self._plan)
        except ValueError:
            raise ShapeError(
                "a string that holds JSON", quote(text, 40), format_trail(at)
            ) from None


def _usual_form(scalar: Scalar, tree: Any, at: Trail) -> Any:
    """Return `tree` itself if it is in that form already."""
    try:
        value = scalar_reader(scalar)(tree)
    except (ValueError, ArithmeticError):
        actual = quote(tree, 40) if type(tree) is str else str(tree)[:40]
        raise ShapeError(_description(scalar), actual, format_trail(at)) from None
    if isinstance(value, timedelta):
        return times.format_duration(value, None)
    if not isinstance(value, date | time):
        return tree if type(tree) is not str else value if scalar.kind == "int" else unquote(tree)
    is_iso = not (unit_of(scalar) or "%" in (scalar.wire or "") or tree.startswith("/"))
    if is_iso:
        return times.truncated_iso(tree) if scalar.truncate else tree
    text = value.isoformat()
    return text.removesuffix("+00:00") + "Z" if text.endswith("+00:00") else text


def _description(scalar: Scalar) -> str:
    if unit := unit_of(scalar):
        return unit.description
    if scalar.wire and "%" in scalar.wire:
        return f"a {kind_of_format(scalar.wire)} of the form {quote(scalar.wire)}"
    return SCALARS[scalar.kind].description
