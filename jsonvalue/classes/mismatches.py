"""Finding every difference between a tree and a spec, where reading stops at the first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from jsonvalue.classes.interpreter import interpreter
from jsonvalue.classes.runtime import with_exact_keys
from jsonvalue.classes.specs import (
    ArraySpec,
    ConversionRules,
    ConverterSpec,
    LeafSpec,
    MapSpec,
    RawMismatch,
    RecordSpec,
    TupleSpec,
    TypeSpec,
    UnionSpec,
)
from jsonvalue.errors import ShapeError
from jsonvalue.path import Trail, format_trail
from jsonvalue.value.tree import Tree, describe, describe_missing_key


def mismatches(
    spec: TypeSpec, rules: ConversionRules, raw: Tree, at: Trail = None, fits: bool = False
) -> list[RawMismatch]:
    """List them in the order of the data, with an object's missing keys first.

    `fits` says that the value is known to read, so that only drift can be found.
    """
    failure = None
    try:
        if isinstance(spec, UnionSpec):
            return mismatches(spec.cases[spec.choose(raw, at)], rules, raw, at, fits)
        if not fits:
            interpreter(spec, rules)(raw, at)
    except ShapeError as error:
        failure = error
    if isinstance(spec, LeafSpec) and spec.mismatches and spec.accepts(type(raw)):
        found = list(spec.mismatches(raw, at))
    else:
        found = []
        for part in _parts(spec, raw, at):
            if isinstance(part, RawMismatch):
                found.append(part)
            else:
                found += mismatches(part[0], rules, part[1], part[2], failure is None)
    # A class or a constraint judges a value only once all of its parts are right.
    if failure and all(each.kind == "drift" for each in found):
        is_missing = failure.actual.startswith("no such key")
        kind = "missing" if is_missing else "invalid" if _has_right_type(spec, raw) else "type"
        found.insert(
            0, RawMismatch(failure.path, kind, failure.expected, failure.actual, failure.hint)
        )
    return found


def _has_right_type(spec: TypeSpec, raw: Tree) -> bool:
    match spec:
        case LeafSpec(unconstrained=LeafSpec() as plain):
            return plain.can_convert(raw)
        case TupleSpec():
            return type(raw) is list and spec.min_length <= len(raw) <= len(spec.items)
    return not isinstance(spec, LeafSpec | UnionSpec) and spec.accepts(type(raw))


def _parts(
    spec: TypeSpec, raw: Any, at: Trail
) -> Iterator[tuple[TypeSpec, Tree, Trail] | RawMismatch]:
    match spec:
        case ConverterSpec():
            yield spec.wire, raw, at
        case ArraySpec() if type(raw) is list:
            yield from ((spec.item, item, (at, index)) for index, item in enumerate(raw))
        case TupleSpec() if _has_right_type(spec, raw):
            yield from ((spec.items[index], item, (at, index)) for index, item in enumerate(raw))
        case MapSpec() if type(raw) is dict:
            for key, item in raw.items():
                yield spec.key, key, (at, key)
                yield spec.item, item, (at, key)
        case RecordSpec() if type(raw) is dict:
            yield from _members(spec, raw, at)


def _members(
    record: RecordSpec, raw: dict[str, Tree], at: Trail
) -> Iterator[tuple[TypeSpec, Tree, Trail] | RawMismatch]:
    try:
        known = with_exact_keys(record, raw, at) if record.by_folded_key else raw
    except ShapeError:
        return
    for key, member in record.by_input_key.items():
        if member.required and key not in known:
            path = format_trail((at, key))
            yield RawMismatch(path, "missing", member.spec.label, describe_missing_key(raw))
    for given, key in zip(raw, known, strict=True):
        if key in record.by_input_key:
            yield record.by_input_key[key].spec, raw[given], (at, given)
        else:
            yield RawMismatch(
                format_trail((at, given)), "drift", "no such key", describe(raw[given])
            )
