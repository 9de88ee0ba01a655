"""Finding every difference between a tree and a spec, where reading stops at the first."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from jsonvalue.classes.interpreter import Interpreter
from jsonvalue.classes.runtime import with_exact_keys
from jsonvalue.classes.specs import (
    ArraySpec,
    Convert,
    ConverterSpec,
    LeafSpec,
    MapSpec,
    RawMismatch,
    RecordSpec,
    TupleSpec,
    TypeSpec,
    UnionSpec,
)
from jsonvalue.errors import UNKNOWN_KEY, ShapeError
from jsonvalue.path import Key, Trail, format_trail, parse_path, trail_keys
from jsonvalue.value.tree import CONTAINERS, Tree, describe, describe_missing_key


class _Failure(NamedTuple):
    error: ShapeError
    # From the value at hand to the place of the error.
    steps: Sequence[Any]

    def inside(self, step: Key | None) -> _Failure | None:
        is_inside = len(self.steps) > 1 and self.steps[0] == step
        return _Failure(self.error, self.steps[1:]) if is_inside else None


class _Part(NamedTuple):
    spec: TypeSpec
    raw: Tree
    at: Trail
    # What an error's path calls it, if it is inside the value.
    step: Key | None


def first_failure(read: Convert, raw: Tree, at: Trail = None) -> _Failure | None:
    try:
        read(raw, at)
    except ShapeError as error:
        return _failure(error, at)
    return None


def _failure(error: ShapeError, at: Trail) -> _Failure:
    return _Failure(error, parse_path(error.path)[len(trail_keys(at)) :])


def mismatches(
    spec: TypeSpec,
    readers: Interpreter,
    raw: Tree,
    wants_drift: bool,
    at: Trail = None,
    fits: bool = False,
    failure: _Failure | None = None,
) -> Iterator[RawMismatch]:
    """Yield them in the order of the data, with an object's missing keys first.

    `fits` says that the value is known to read, so that only drift can be found. `failure` is an
    error inside it that is known. With these, no value is read again at every level above it.
    """
    if isinstance(spec, UnionSpec):
        try:
            spec = spec.cases[spec.choose(raw, at)]
        except ShapeError as error:
            failure = _failure(error, at)
    if not (fits or failure):
        failure = first_failure(readers[spec], raw, at)
    if not (failure or wants_drift):
        return
    # A class or a constraint judges a value only once all of its parts are right.
    unexplained, drift = failure, []
    for part in _parts(spec, raw, at):
        if isinstance(part, RawMismatch):
            inner: Iterable[RawMismatch] = [part]
        elif not failure and type(part.raw) not in CONTAINERS:
            # Only an object has drift.
            continue
        else:
            is_same = part.raw is raw and failure and failure.steps
            known = failure if is_same else failure and failure.inside(part.step)
            inner = mismatches(
                part.spec, readers, part.raw, wants_drift, part.at, not failure, known
            )
        for found in inner:
            if found.kind == "drift" and not wants_drift:
                continue
            if unexplained and found.kind == "drift":
                drift.append(found)
                continue
            yield from drift
            yield found
            unexplained, drift = None, []
    if unexplained:
        cause = unexplained.error
        is_missing = cause.actual.startswith("no such key")
        kind = "missing" if is_missing else "invalid" if _has_right_type(spec, raw) else "type"
        yield RawMismatch(cause.path, kind, cause.expected, cause.actual, cause.hint)
        yield from drift


def _has_right_type(spec: TypeSpec, raw: Tree) -> bool:
    match spec:
        case LeafSpec(unconstrained=LeafSpec() as plain):
            return plain.can_convert(raw)
        case TupleSpec():
            return type(raw) is list and spec.min_length <= len(raw) <= len(spec.items)
    return not isinstance(spec, LeafSpec | UnionSpec) and spec.accepts(type(raw))


def _parts(spec: TypeSpec, raw: Any, at: Trail) -> Iterator[_Part | RawMismatch]:
    match spec:
        case LeafSpec() if spec.mismatches and spec.accepts(type(raw)):
            yield from spec.mismatches(raw, at)
        case ConverterSpec():
            yield _Part(spec.wire, raw, at, None)
        case ArraySpec() if type(raw) is list:
            yield from (_Part(spec.item, item, (at, n), n) for n, item in enumerate(raw))
        case TupleSpec() if _has_right_type(spec, raw):
            yield from (_Part(spec.items[n], item, (at, n), n) for n, item in enumerate(raw))
        case MapSpec() if type(raw) is dict:
            for key, item in raw.items():
                yield _Part(spec.key, key, (at, key), None)
                yield _Part(spec.item, item, (at, key), key)
        case RecordSpec() if type(raw) is dict:
            yield from _members(spec, raw, at)


def _members(record: RecordSpec, raw: dict[str, Tree], at: Trail) -> Iterator[_Part | RawMismatch]:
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
            yield _Part(record.by_input_key[key].spec, raw[given], (at, given), key)
        else:
            kind = "invalid" if record.rules.refuses_unknown_keys else "drift"
            yield RawMismatch(format_trail((at, given)), kind, UNKNOWN_KEY, describe(raw[given]))
