"""Validation by the whole of a JSON Schema, where `validation` judges types alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from threading import current_thread, main_thread
from typing import Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, LimitError
from jsonvalue.path import WILDCARD, Trail, trail_keys
from jsonvalue.provider.excuses import excusing, marked, validator_for
from jsonvalue.provider.lenient import LenientValidator
from jsonvalue.provider.predicates import Predicate
from jsonvalue.provider.roots import Selection
from jsonvalue.provider.validation import Finding, Kind, Validator
from jsonvalue.provider.violations import TOO_DEEP, Path, Violation, violations
from jsonvalue.schema.json_schema.importer import Imported
from jsonvalue.schema.json_schema.rules import Rules, rules_of
from jsonvalue.schema.model import Ref, Type
from jsonvalue.schema.queries import ANY, case_of, children, member_for
from jsonvalue.value.tree import Tree, deeper_than

_KINDS: dict[str, Kind] = {"required": "missing", "type": "type"}
_MAX_DEPTH_IN_THREAD = 250


class FullValidator(Validator):
    """Judges values of one type by its rules, and by the type too, so that what passes is read.

    With hints, `declared` has the validator and the type that there would be without them.
    """

    def __init__(
        self, types: Validator, rules: Rules, declared: tuple[Validator, Type] | None = None
    ) -> None:
        self.schema = types.schema
        self.types, self.rules, self.declared = types, rules, declared

    def __reduce__(self) -> tuple[Any, ...]:
        return FullValidator, (self.types, self.rules, self.declared)

    def predicate(self, type_: Type, *, drift: bool) -> Predicate:
        has_type = self.types.predicate(type_, drift=drift)
        return lambda raw: has_type(raw) and self.obeys_rules(raw)

    def findings(self, type_: Type, raw: Tree, at: Trail, *, drift: bool) -> Iterator[Finding]:
        """Yield the mismatches of types, then the other broken rules, and then any drift."""
        typed = list(self.types.findings(type_, raw, at, drift=drift))
        if self.obeys_rules(raw):
            yield from typed
            return
        mismatches = [found for found in typed if found.kind != "drift"]
        yield from mismatches
        reported = {_path_of(found, at) for found in mismatches}
        broken = {one[:3]: one for one in self._violations(type_, raw)}
        for one in broken.values():
            if one.path not in reported:
                yield self._finding(one, type_, raw, at)
        reported.update(one.path for one in broken.values())
        yield from (f for f in typed if f.kind == "drift" and _path_of(f, at) not in reported)

    def remedy(self, found: Finding) -> str:
        return self.types.remedy(found)

    def obeys_rules(self, raw: Tree) -> bool:
        """False may also mean that the library cannot take the value as it is."""
        # The library recurses, and a thread's stack may be as small as 256 KiB.
        if current_thread() is not main_thread() and deeper_than(raw, _MAX_DEPTH_IN_THREAD):
            raise LimitError(
                f"in a thread, a schema's rules are checked to a depth of {_MAX_DEPTH_IN_THREAD}, "
                "and the value is nested more deeply"
            )
        try:
            return bool(self._exact.is_valid(raw))
        except ValueError:
            return False

    @cached_property
    def _exact(self) -> Any:
        return self.rules.validator

    @cached_property
    def _excusing(self) -> Any:
        return validator_for(excusing(self.rules))

    def _violations(self, type_: Type, raw: Tree) -> list[Violation]:
        if self.declared is None:
            return violations(self._exact, raw)
        validator, declared = self.declared
        without_hints = validator.findings(declared, raw, None, drift=True)
        try:
            raw = marked(raw, without_hints, self.types.findings(type_, raw, None, drift=True))
        except RecursionError:
            return [TOO_DEEP]
        return violations(self._excusing, raw)

    def _finding(self, violation: Violation, type_: Type, raw: Tree, at: Trail) -> Finding:
        pattern: Any = None
        for key in violation.path:
            member, is_missing = member_for(type_, type(raw)) or ANY, False
            if isinstance(member, Ref):
                fields = case_of(self.schema, member.name, raw).fields
                inside: dict[Any, Type] = {field.key: field.type for field in fields}
            else:
                inside = dict(children(self.schema, member))
            if type(raw) is dict and key not in raw:
                is_missing = True
            else:
                raw = raw[key]
            # Keys that are data share a group, so that the report does not grow with them.
            step = key if key in inside or is_missing else WILDCARD
            type_, at, pattern = inside.get(step, ANY), (at, key), (pattern, step)
            if is_missing:
                break
        kind = _KINDS.get(violation.keyword, "invalid")
        return Finding(kind, ANY, raw, at, pattern, violation.expected)


def full_validator(imported: Imported | None, selection: Selection | None) -> FullValidator:
    """Return the validator for a provider's root, or for what `of` selected."""
    advice = Advice("judge types alone with ", Option("full", False))
    if imported is None:
        reason = "this provider has the types of a JSON Schema, but not the schema itself"
        raise JsonError(reason, hint=Advice("use Provider.from_schema, or ", advice))
    name, is_class = selection or (next(iter(imported.roots)), False)
    declared = imported.declared or imported.schema
    roots = dict(declared.roots) or {"": declared.root}
    if name in roots and (not is_class or roots[name] == Ref(name)):
        type_, schema = roots[name], imported.roots[name]
    elif roots.get("") == Ref(name):
        type_, schema = Ref(name), imported.roots[""]
    elif name in imported.classes:
        type_, schema = Ref(name), imported.classes[name]
    else:
        reason = f"the class {name} has no definition of its own in the schema"
        raise JsonError(reason, hint=Advice("validate what holds it, or ", advice))
    # The rules refuse what this wider leeway lets through wrongly.
    leeway = replace(imported.leeway, untyped=imported.untyped_somewhere)
    return FullValidator(
        LenientValidator(imported.schema, leeway),
        rules_of(imported.document, schema),
        (LenientValidator(declared, leeway), type_) if imported.declared else None,
    )


def _path_of(found: Finding, start: Trail) -> Path:
    return tuple(trail_keys(found.at)[len(trail_keys(start)) :])
