"""Hints that convert, such as epoch_ms: each value is rewritten in its type's usual JSON form."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from functools import lru_cache
from typing import Any

from jsonvalue.errors import JsonError, ShapeError
from jsonvalue.formats.batch import Batch
from jsonvalue.formats.json.reader import plain_text
from jsonvalue.formats.json_text import join, key_of, replace_member, split
from jsonvalue.formats.runs import Run, run_of, texts_of
from jsonvalue.path import WILDCARD, Key, Trail, quote, trail_keys
from jsonvalue.pipeline.reshaping.names import Pick, leading_keys, template_of
from jsonvalue.pipeline.reshaping.operations import Context, Operation, project
from jsonvalue.reading import dialect
from jsonvalue.reading.plan import ReadPlan
from jsonvalue.schema import times
from jsonvalue.schema.embedded import parse_embedded
from jsonvalue.schema.hint_paths import AnyDepth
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
from jsonvalue.schema.queries import is_tag, members_of, nullable, takes_empty, union_of
from jsonvalue.schema.scalars import (
    NUMBER_KINDS,
    SCALARS,
    TIME_UNITS,
    json_type,
    kind_of_format,
    scalar_reader,
    unit_of,
)
from jsonvalue.value.scalars import exact_int, unquote
from jsonvalue.writing.layout import encode_string

# The hints that may respell a value. Other hints for scalars only check it.
_CONVERTING = frozenset(
    (*TIME_UNITS, *NUMBER_KINDS, "str", "datetime", "timedelta", "dotnet_date", "truncate")
) | {"embedded", "empty_is_null"}
_QUOTE = ord('"')
_reader_of = lru_cache(maxsize=256)(scalar_reader)


@dataclass(eq=False)
class Conversion:
    """What is done at one path. Those of a recursive type form a cycle."""

    from_text: Scalar | None = None
    from_number: Scalar | None = None
    empty_is_null: bool = False
    # Whether a number or a boolean becomes a string of its spelling.
    to_text: bool = False
    # For the JSON that a string holds.
    embedded: Conversion | None = None
    members: dict[Key, Conversion] = field(default_factory=dict)
    every_member: Conversion | None = None
    tag: str | None = None
    cases: dict[Tag, Conversion] = field(default_factory=dict)
    # Whether a hint names this very path.
    is_hinted: bool = False
    # Whether `members` also applies to every object further down.
    at_any_depth: bool = False


def converts(hint: Hint) -> bool:
    return bool(hint.words & _CONVERTING or hint.date_format) and hint.choices is None


def conversion_of_hint(hint: Hint) -> Conversion | None:
    """Return None if the hint neither converts a value nor checks one."""
    if not (converts(hint) or hint.words & {"date", "time", "uuid"}):
        return None
    found = last = Conversion(empty_is_null="empty_is_null" in hint.words, is_hinted=True)
    if "embedded" in hint.words:
        found.embedded = last = Conversion()
    scalars = _scalars_of(hint)
    last.to_text = scalars == [Scalar("str")]
    _take_scalars(last, (scalar for scalar in scalars if scalar.kind not in ("str", "bool")))
    if (text := last.from_text) and text.kind == "datetime" and not text.wire:
        # As in inference, the hint takes .NET's dates as well as ISO ones.
        last.from_text = replace(text, wire="dotnet_date")
    for step in reversed(hint.steps):
        if step is WILDCARD:
            found = Conversion(every_member=found)
        elif type(step) is AnyDepth:
            found = Conversion(members={str(step): found}, at_any_depth=True)
        else:
            found = Conversion(members={step: found})
    return found


def converted_hint(hint: Hint) -> Hint:
    """Return the hint that holds for the values once they have been converted."""
    if not converts(hint):
        return hint
    words = {"optional"} if "empty_is_null" in hint.words else set()
    words |= hint.words - _CONVERTING - {"date", "time"}
    words |= {"str" if each.kind == "timedelta" else each.kind for each in _scalars_of(hint)}
    if "epoch_ns" in hint.words and not hint.truncates:
        # This lets the nine digits through inference, and chooses a column of nanoseconds.
        words.add("truncate")
    return replace(hint, words=frozenset(words or {"optional"}), date_format=None)


def _scalars_of(hint: Hint) -> list[Scalar]:
    return [one for one in members_of(hinted_type(hint.inner, AnyType())) if type(one) is Scalar]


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

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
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
        return isinstance(type_, Scalar) and (type_.truncate or type_.wire not in (None, "z"))

    def _plain(self, type_: Type) -> Type:
        match type_:
            case Scalar() if self._is_converted(type_):
                is_utc = type_.wire == "z" or (type_.kind == "datetime" and unit_of(type_))
                # The old spelling, kept as the name, shows a table that a hint chose this type.
                return Scalar(
                    type_.kind,
                    "z" if is_utc else None,
                    naive=type_.naive,
                    name=type_.wire,
                    truncate="epoch_ns" in (type_.wire or ""),
                )
            case Embedded(inner):
                return self._plain(inner)
            case Nullable(inner):
                return nullable(self._plain(inner))
            case ArrayOf(item):
                return ArrayOf(self._plain(item))
            case MapOf(value):
                return MapOf(self._plain(value))
            case TupleOf(items):
                return TupleOf(tuple(map(self._plain, items)))
            case UnionOf(members):
                return union_of(list(dict.fromkeys(map(self._plain, members))))
        return type_


@dataclass(frozen=True)
class Convert(Operation):
    conversion: Conversion
    # The hint that it comes from, unless it comes from a provider's types.
    hint: Hint | None = None
    # Whether a note says so if no row has the value. For a table, inference checks the hints.
    is_expected: bool = False
    # Whether it only rejects the rows that cannot be converted, and changes no other.
    checks_only: bool = False

    def apply(self, batch: Batch, context: Context) -> Iterator[Batch]:
        run, converter = batch.run, _Converter(context.plan)
        changed: dict[int, bytes] = {}
        failed = set()
        for row in self._rows_left(run, converter, changed):
            text = run.text(row)
            try:
                if (new := converter.convert(self.conversion, text, None)) is not text:
                    changed[row] = join(new)
            except _Unconvertible as failure:
                context.reject(batch, row, *failure.args)
                failed.add(row)
            except RecursionError:
                context.reject(batch, row, (), JsonError("the record is too deep to convert"))
                failed.add(row)
        if converter.has_met:
            context.met.add(self.hint)
        if changed and not self.checks_only:
            texts = [changed.get(row) or run.text(row) for row in range(len(run))]
            batch = batch._replace(run=run_of(texts, context.plan))
        yield batch.take([row for row in range(len(run)) if row not in failed])

    def _rows_left(
        self, run: Run, converter: _Converter, changed: dict[int, bytes]
    ) -> Iterable[int]:
        """Most hints name one member, and taking whole rows apart takes five times as long."""
        steps = self.hint.steps if self.hint else ()
        if not steps or leading_keys(steps) != steps:
            return range(len(run))
        leaf, rows = self.conversion, []
        for key in leading_keys(steps):
            leaf = leaf.members[key]
        template = template_of((Pick(leading_keys(steps), ("",)),))
        for row, text in enumerate(texts_of(project(run, template, converter.plan))):
            # The text is {} or {"":value}.
            value = text[4:-1]
            with suppress(_Unconvertible, RecursionError):
                if not value or (new := converter.convert(leaf, value, None)) is value:
                    continue
                if row_text := replace_member(run.text(row), key, value, join(new)):
                    changed[row] = row_text
                    continue
            rows.append(row)
        return rows

    def unmet(self, met: Set[Any]) -> Iterator[JsonError | str]:
        if self.hint and self.is_expected and self.hint not in met:
            yield f"the hint for {self.hint.path} has no effect: no record has that value"


class _Unconvertible(Exception):
    """Its arguments are the path in the row, and the error."""


class _Converter:
    """It takes JSON text, and gives the very same object back if nothing changes."""

    def __init__(self, plan: ReadPlan) -> None:
        self.plan = plan
        self.has_met = False

    def convert(self, conversion: Conversion, text: bytes, at: Trail) -> Any:
        self.has_met = self.has_met or conversion.is_hinted
        if text[0] in b"[{":
            goes_in = conversion.members or conversion.every_member
            return self._container(conversion, text, at) if goes_in else text
        if text[0] != _QUOTE:
            if conversion.to_text and text != b"null":
                return b'"%b"' % text
            scalar = None if text[0] in b"tfn" else conversion.from_number
        elif conversion.empty_is_null and text == b'""':
            return b"null"
        elif conversion.embedded:
            return self.convert(conversion.embedded, self._embedded(_scalar(text), at), at)
        else:
            scalar = conversion.from_text
        if scalar is None or (new := _usual_form(scalar, tree := _scalar(text), at)) is tree:
            return text
        return encode_string(new) if type(new) is str else str(new).encode()

    def _container(self, conversion: Conversion, text: bytes, at: Trail) -> Any:
        members = split(text)
        is_object = type(members) is dict
        if is_object and conversion.tag and is_tag(tag := _scalar(members.get(conversion.tag))):
            conversion = conversion.cases.get(tag, conversion)
        is_changed = False
        for key in members if is_object else range(len(members)):
            old = members[key]
            if inner := conversion.members.get(key, conversion.every_member):
                members[key] = self.convert(inner, old, (at, key_of(key)))
            if conversion.at_any_depth and inner is not conversion:
                members[key] = self.convert(conversion, join(members[key]), (at, key_of(key)))
            is_changed = is_changed or members[key] is not old
        return members if is_changed else text

    def _embedded(self, text: str, at: Trail) -> bytes:
        try:
            parse_embedded(text)
            return plain_text(text.encode(), self.plan)
        except ValueError:
            error = ShapeError("a string that holds JSON", quote(text, 40))
            raise _Unconvertible(tuple(trail_keys(at)), error) from None


def _scalar(text: bytes | None) -> Any:
    if text is None or text[0] in b"[{":
        return None
    if text[0] == _QUOTE and b"\\" not in text:
        return text[1:-1].decode()
    is_number = text[-1:].isdigit()
    return dialect.read_number(True, text.decode()) if is_number else json.loads(text)


def _usual_form(scalar: Scalar, tree: Any, at: Trail) -> Any:
    """Return `tree` itself if it is in that form already."""
    unit, whole, nanoseconds = unit_of(scalar), tree, 0
    try:
        if unit and unit.nanoseconds == 1 and not scalar.truncate:
            # Python's own times end at the microsecond.
            count = exact_int(unquote(tree) if type(tree) is str else tree)
            whole, nanoseconds = count - count % 1000, count % 1000
        value = _reader_of(scalar)(whole)
    except (ValueError, ArithmeticError):
        actual = quote(tree, 40) if type(tree) is str else str(tree)[:40]
        error = ShapeError(_description(scalar), actual)
        raise _Unconvertible(tuple(trail_keys(at)), error) from None
    if nanoseconds:
        return f"{value.isoformat(timespec='microseconds')[:26]}{nanoseconds:03}Z"
    if isinstance(value, timedelta):
        return times.format_duration(value, None)
    if not isinstance(value, date | time):
        is_quoted_number = type(tree) is str and scalar.kind in NUMBER_KINDS
        return tree if not is_quoted_number else value if scalar.kind == "int" else unquote(tree)
    is_iso = not (unit or "%" in (scalar.wire or "") or tree.startswith("/"))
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
