"""What differs between two modules, and whether it can break code that reads the data."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from jsonvalue.provider.codegen.annotations import AnnotationWriter, literal
from jsonvalue.provider.codegen.module import Module, kept_settings
from jsonvalue.provider.settings import ProviderSettings
from jsonvalue.schema.model import Field, Nullable, Record, Ref, Scalar, Schema, Type
from jsonvalue.schema.queries import members_of, parts_of, read_type, walk_type, with_refs

# Reader options that never change what is read.
_HARMLESS_OPTIONS = ("buffer_size", "timeout", "engine")


class Change(NamedTuple):
    is_breaking: bool
    text: str

    def __str__(self) -> str:
        return f"{'breaking' if self.is_breaking else 'compatible'}: {self.text}"


def changes_between(old: Module, new: Module) -> list[Change]:
    """Return the changes, the breaking ones first."""
    return sorted(_Comparison(old, new).changes(), key=lambda change: not change.is_breaking)


class _Comparison:
    def __init__(self, old: Module, new: Module) -> None:
        self._old, self._new = old, new
        self._before, self._after = AnnotationWriter(old.schema), AnnotationWriter(new.schema)
        self._classes = {record.name: record.name for record in new.schema.records}
        self._classes |= new.aliases

    def changes(self) -> Iterator[Change]:
        old, new = self._old, self._new
        if old.target != new.target:
            yield Change(True, f"the target is {new.target}, and was {old.target}")
        if old.inferred != new.inferred:
            yield Change(
                False, f"the types now come from {'samples' if new.inferred else 'a schema'}"
            )
        yield from self._roots()
        old_names = [*(record.name for record in old.schema.records), *old.aliases]
        for name in old_names:
            if name not in self._classes:
                yield Change(True, f"the class {name} is gone")
            elif name in new.aliases and new.aliases[name] != old.aliases.get(name):
                yield Change(False, f"{name} is now another name for {new.aliases[name]}")
        for record in old.schema.records:
            if record.name in self._classes:
                yield from self._record(record, new.schema.record(self._classes[record.name]))
        known = set(map(self._classes.get, old_names))
        for record in new.schema.records:
            if record.name not in known:
                kind = f"case of {record.base}" if record.base else "class"
                yield Change(False, f"{record.name} is a new {kind}")
        before, after = (AnnotationWriter(m.schema, m.target).enums.keys() for m in (old, new))
        yield from (Change(True, f"the enum {name} is gone") for name in sorted(before - after))
        yield from (Change(False, f"{name} is a new enum") for name in sorted(after - before))

    def _roots(self) -> Iterator[Change]:
        before, after = _roots_of(self._old), _roots_of(self._new)
        for root, (type_, settings) in before.items():
            if root in after:
                yield from self._type(root, type_, after[root][0])
                yield from _settings(root, settings, after[root][1])
            else:
                yield Change(True, f"{root} is gone")
        yield from (Change(False, f"{root} is new") for root in after if root not in before)

    def _record(self, old: Record, new: Record) -> Iterator[Change]:
        if old.tag != new.tag:
            now = "no longer a union" if new.tag is None else f"now a union by {literal(new.tag)}"
            # A Struct of a case is not an instance of its base.
            yield Change(old.tag is not None or self._new.target != "views", f"{old.name} is {now}")
        elif old.tag is not None:
            cases = dict(new.cases)
            for tag, case in old.cases:
                if case in self._classes and cases.get(tag) != self._classes[case]:
                    yield Change(True, f"the tag {literal(tag)} no longer gives {case}")
            known = {self._classes.get(case) for _, case in old.cases}
            for tag in sorted(cases.keys() - dict(old.cases).keys(), key=str):
                if cases[tag] in known:
                    yield Change(False, f"the tag {literal(tag)} now gives {cases[tag]}")
        # A change that a case inherits is reported once, for its base.
        bases = _base_of(self._old.schema, old), _base_of(self._new.schema, new)
        inherited = set(_field_pairs(*bases))
        for before, after in _field_pairs(old, new):
            if (before, after) not in inherited:
                yield from self._field(old.name, before, after)

    def _field(self, owner: str, old: Field | None, new: Field | None) -> Iterator[Change]:
        if old and new:
            subject = f"{owner}.{old.name}"
            if old.key != new.key:
                keys = f"{literal(new.key)}, and read {literal(old.key)}"
                yield Change(True, f"{subject} reads the key {keys}")
            changed = list(self._type(subject, read_type(old), read_type(new)))
            yield from changed
            if not changed and old.optional != new.optional:
                yield Change(
                    False, f"{subject} {'may be absent' if new.optional else 'is required'}"
                )
            elif not changed and isinstance(old.type, Nullable) != isinstance(new.type, Nullable):
                now = "may be" if isinstance(new.type, Nullable) else "is never"
                yield Change(False, f"{subject} {now} null")
        elif old:
            yield Change(True, f"{owner}.{old.name} is gone")
        elif new:
            yield Change(False, f"{owner}.{new.name} is new, as {self._after.of_field(new)}")

    def _type(self, subject: str, old: Type, new: Type) -> Iterator[Change]:
        renamed = with_refs(old, lambda name: self._classes.get(name, name))
        if renamed == new:
            return
        before, after = self._before.annotation(old), self._after.annotation(new)
        text = f"is {after}, and was {before}"
        gained, lost = _choices(new) - _choices(old), _choices(old) - _choices(new)
        if (gained or lost) and _without_literals(before) == _without_literals(after):
            verbs = [("may now be", gained), ("is never", lost)]
            text = ", and ".join(
                f"{verb} {' or '.join(sorted(some))}" for verb, some in verbs if some
            )
        elif before == after:
            text = f"is still {after}, in another JSON format"
        yield Change(not self._is_within(new, renamed), f"{subject} {text}")

    def _is_within(self, new: Type, old: Type) -> bool:
        """Say whether code that handles every value of `old` handles every value of `new`."""
        if isinstance(new, Nullable) and not isinstance(old, Nullable):
            return False
        return all(
            any(self._is_member_within(one, other) for other in members_of(old))
            for one in members_of(new)
        )

    def _is_member_within(self, new: Type, old: Type) -> bool:
        if isinstance(new, Scalar) and isinstance(old, Scalar):
            is_listed = old.choices is None or bool(new.choices and _choices(new) <= _choices(old))
            # A time without an offset cannot be compared with one that has an offset.
            return new.kind == old.kind and is_listed and new.naive == old.naive
        if isinstance(new, Ref) and isinstance(old, Ref):
            return old.name in (new.name, self._new.schema.record(new.name).base)
        inner, outer = parts_of(new), parts_of(old)
        is_alike = type(new) is type(old) and len(inner) == len(outer)
        return is_alike and all(map(self._is_within, inner, outer))


def _roots_of(module: Module) -> dict[str, tuple[Type, ProviderSettings]]:
    """Return each root's type and settings, by the words for it in a message."""
    own = dict(module.settings.roots)
    return {
        f"the root {literal(name)}": (type_, own.get(name, module.settings))
        for name, type_ in module.schema.roots
    } or {"the result of load": (module.schema.root, module.settings)}


def _settings(root: str, old: ProviderSettings, new: ProviderSettings) -> Iterator[Change]:
    before, after = (
        {"is_records": False, "at": None} | kept_settings(one) | vars(one.reader) | {"reader": None}
        for one in (old, new)
    )
    for name, value in after.items():
        if value != before[name]:
            values = f"{name}={literal(value)}, and was with {literal(before[name])}"
            yield Change(name not in _HARMLESS_OPTIONS, f"{root} is read with {values}")


def _base_of(schema: Schema, record: Record) -> Record:
    return schema.record(record.base) if record.base else Record("", ())


def _field_pairs(old: Record, new: Record) -> list[tuple[Field | None, Field | None]]:
    before, after = ({field.name: field for field in one.fields} for one in (old, new))
    return [(before.get(name), after.get(name)) for name in before | after]


def _choices(type_: Type) -> set[str]:
    scalars = (part for part in walk_type(type_) if isinstance(part, Scalar))
    return {literal(value) for scalar in scalars for value in scalar.choices or ()}


def _without_literals(annotation: str) -> str:
    return re.sub(r"Literal\[.*\]", "Literal", annotation)
