"""Checking documents and records by all the rules of a provider's JSON Schema."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypeVar

from jsonvalue.errors import ShapeError
from jsonvalue.path import WILDCARD, JsonPath, Step, Trail, parse_path
from jsonvalue.provider.core import (
    Provider,
    settings_of,
    typed_path,
    validator_of,
)
from jsonvalue.provider.first_violation import FirstViolationRules
from jsonvalue.provider.full_validation import FullValidator
from jsonvalue.schema.json_schema.rules import Rules
from jsonvalue.schema.model import AnyType, Schema, Type
from jsonvalue.schema.queries import member_for, members_of, record_type, types_at
from jsonvalue.value.tree import Tree

T = TypeVar("T")


@dataclass(frozen=True)
class RuleCheck:
    """Call it on a tree. It raises a ShapeError for the first thing that is wrong, and pickles."""

    validator: FullValidator
    type: Type

    @staticmethod
    def of(full: FullValidator, type_: Type) -> RuleCheck:
        if full.declared is None:
            # Under hints the first violation may be excused, so all are needed.
            rules = full.rules
            first = FirstViolationRules(rules.definitions, rules.top, rules.is_exact, rules.sizes)
            full = FullValidator(full.types, first)
        return RuleCheck(full, type_)

    def __call__(self, raw: Tree, at: Trail) -> None:
        # The types come first, since their findings are made one at a time.
        found = next(self.validator.types.findings(self.type, raw, at, drift=False), None)
        if found is None and not self.validator.obeys_rules(raw):
            found = next(self.validator.findings(self.type, raw, at, drift=False), None)
        if found is not None:
            mismatch = found.to_mismatch()
            raise ShapeError(mismatch.expected, mismatch.actual, mismatch.path)


# Compiling the rules takes longer than checking a request.
@lru_cache(maxsize=256)
def document_check(provider: Provider[Any]) -> RuleCheck | None:
    """Return None if there are only types: from samples, or in a generated module."""
    if settings_of(provider).imported is None:
        return None
    full = validator_of(provider, full=True)
    assert isinstance(full, FullValidator)
    if provider._is_closed:
        full = FullValidator(full.types.closed, full.rules, full.declared)
    return RuleCheck.of(full, provider.schema.root)


@lru_cache(maxsize=256)
def record_check(provider: Provider[Any], at: JsonPath | None) -> RuleCheck | None:
    """Like `document_check`, for each record that `provider.stream(source, at)` reads."""
    if (whole := document_check(provider)) is None:
        return None
    each = for_records(whole.validator, whole.type, parse_path(at or ()))
    return RuleCheck.of(each, typed_path(provider, at).type)


def checked_loader(provider: Provider[T], full: bool) -> Callable[[bytes], T]:
    """Return a `load` that validates, and with `full` applies any other rules too."""
    if not full or (check := document_check(provider)) is None:
        return partial(provider.load, validate=True)

    def load(data: bytes) -> T:
        check(tree := provider._tree_of(data), None)
        value: T = provider._reader(check.type)(tree, None)
        return value

    return load


def for_records(whole: FullValidator, root: Type, steps: Sequence[Step]) -> FullValidator:
    """Return the validator of the records that are read at a path in a value of type `root`."""
    schema, rules = Schema(root, whole.schema.records), whole.rules
    if not types_at(schema, steps):
        # The schema describes only the record.
        steps = ()
    for count, step in enumerate(steps):
        rules = _inside(rules, step, types_at(schema, steps[:count]))
    found = types_at(schema, steps)
    if (not steps or steps[-1] is not WILDCARD) and _may_be(list, found):
        elements = rules.inside(WILDCARD, is_array=True)
        members = [member for type_ in found for member in members_of(type_)]
        only_arrays = all(member_for(m, list) and not isinstance(m, AnyType) for m in members)
        rules = elements if only_arrays else elements.either(rules)
    declared = whole.declared
    if declared is not None:
        plain = Schema(declared[1], declared[0].schema.records)
        declared = (declared[0], record_type(plain, steps)) if types_at(plain, steps) else None
    return FullValidator(whole.types, rules, declared)


def _inside(rules: Rules, step: Step, holders: list[Type]) -> Rules:
    if step is not WILDCARD:
        return rules.inside(step, is_array=isinstance(step, int))
    found = [rules.inside(step, kind is list) for kind in (list, dict) if _may_be(kind, holders)]
    return found[0].either(found[1]) if len(found) > 1 else found[0]


def _may_be(kind: type, types: list[Type]) -> bool:
    return any(member_for(type_, kind) for type_ in types)
