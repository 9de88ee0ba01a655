"""Validation of types that came from a JSON Schema, which allows more than those types say."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from jsonvalue.path import Trail
from jsonvalue.provider.remedies import is_new_choice, is_too_fine
from jsonvalue.provider.validation import Finding, Validator
from jsonvalue.schema.leeway import Leeway
from jsonvalue.schema.model import Record, Scalar, Schema, Type
from jsonvalue.schema.queries import member_for
from jsonvalue.schema.scalars import CLOCK_KINDS
from jsonvalue.value.tree import Tree


def for_rfc_3339(type_: Type, raw: Tree) -> Scalar | None:
    """If `raw` is a time that RFC 3339 allows and Python lacks, return a scalar that reads it."""
    member = member_for(type_, type(raw))
    if isinstance(member, Scalar) and member.kind in CLOCK_KINDS and member.wire in (None, "z"):
        return replace(member, truncate=True) if is_too_fine(member, raw) else None
    return None


class LenientValidator(Validator):
    """Its predicates are as strict as any. What they refuse is then given the leeway."""

    def __init__(self, schema: Schema, leeway: Leeway) -> None:
        super().__init__(schema)
        self._leeway = leeway

    def __reduce__(self) -> tuple[Any, ...]:
        return LenientValidator, (self.schema, self._leeway), {"_is_closed": self._is_closed}

    def remedy(self, found: Finding) -> str:
        is_new = found.kind == "type" and is_new_choice(found.type, found.raw)
        return "open" if is_new else super().remedy(found)

    def _check_value(
        self, type_: Type, raw: Tree, at: Trail, pattern: Any, drift: bool
    ) -> Iterator[Any]:
        if self._leeway.allows_kind(type_, raw) or for_rfc_3339(type_, raw):
            return iter(())
        return super()._check_value(type_, raw, at, pattern, drift)

    def _check_members(
        self, record: Record, raw: Tree, at: Trail, pattern: Any, drift: bool
    ) -> Iterator[Any]:
        for part in super()._check_members(record, raw, at, pattern, drift):
            if isinstance(part, Finding) or not self._is_free(record, raw, *part[:3]):
                yield part

    def _is_free(self, record: Record, owner: Tree, type_: Type, value: Tree, at: Any) -> bool:
        if not self._leeway.is_free(record.name, at[1], owner):
            return False
        return not self.fits(type_, value)
