"""All the hints under which data that failed a check would pass."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from jsonvalue.path import WILDCARD, Step, parse_path
from jsonvalue.provider.remedies import hint_paths
from jsonvalue.schema.hint_paths import format_hint_path
from jsonvalue.schema.hints import NULL_WORDS, SCALAR_WORDS, Hint
from jsonvalue.schema.model import ArrayOf, Embedded, MapOf, Ref, Schema, TupleOf, Type
from jsonvalue.schema.queries import members_of, schema_of
from jsonvalue.schema.scalars import SCALARS

Steps = tuple[Step, ...]

# The hints that replace a type, widest first. "truncate" and "dotnet_date" add to one.
_REPLACING = ("JsonValue", "str", "Decimal", "float", "int")
_SPELLINGS = {"json": "JsonValue"} | {kind: spec.name for kind, spec in SCALARS.items()}


class Remedy(NamedTuple):
    """The hint that one value needs, with its path in the record and the type that refused it."""

    path: str
    type: Type
    hint: str


class PassingHints(NamedTuple):
    # The hints that were given, changed where need be, and the new ones.
    hints: dict[str, list[str]]
    # False if they take apart a tagged union or a recursive class, so that other types change too.
    is_complete: bool

    def flag_values(self) -> list[str]:
        """Return each `PATH=TYPE`. A tag's key and a date format may hold a bar, so stand alone."""
        values = []
        for path, texts in self.hints.items():
            words = [text for text in texts if text.isidentifier()]
            alone = [text for text in texts if text not in words]
            values += [f"{path}={text}" for text in filter(None, ["|".join(words), *alone])]
        return values


def passing_hints(
    schema: Schema, given: Sequence[Hint], record_path: Steps, remedies: Iterable[Remedy]
) -> PassingHints:
    """`schema` was inferred under the hints `given`, and has the records at `record_path`."""
    old = {hint.steps: hint for hint in given}
    needed: dict[Steps, set[str]] = {}
    # The paths at which a string turned out to hold no JSON.
    not_embedded: set[Steps] = set()
    is_complete = True
    for path, type_, hint in remedies:
        keys = (*record_path, *parse_path(path))
        paths = hint_paths(schema, schema.root, keys)
        if type_ not in paths:
            is_complete = False
            continue
        steps = paths[type_]
        if (mixed := _mixed_parent(schema, steps)) is not None:
            needed.setdefault(mixed, set()).add("JsonValue")
            continue
        here = [other for other in paths if paths[other] == steps]
        contents = [m.inner for other in here for m in members_of(other) if type(m) is Embedded]
        if type_ in contents:
            # A hint about null would be taken for one about the string.
            hint = "JsonValue"
        elif hint not in NULL_WORDS:
            if contents:
                not_embedded.add(steps)
            # A hint reaches all the cases of a union, and the samples of each must fit it.
            if len({members_of(other) for other in here}) > 1:
                hint = "JsonValue"
        needed.setdefault(steps, set()).add(hint)
        if _is_tag(schema, keys):
            # A `tag:` hint is on the objects, or on their array.
            for holder in {steps[:-1], steps[:-2]} & old.keys():
                if old[holder].tag == steps[-1]:
                    old[holder] = replace(old[holder], tag=None)
            is_complete = False
    hints = {
        steps: _combined(old.get(steps), needed.get(steps, set()), steps in not_embedded)
        for steps in (*old, *needed)
    }
    untyped = [steps for steps, texts in hints.items() if "JsonValue" in texts]
    kept = {
        format_hint_path(steps): texts
        for steps, texts in hints.items()
        if texts and not any(_is_below(steps, outer) for outer in untyped)
    }
    is_complete &= not any(_hides_recursion(schema, steps) for steps in untyped)
    return PassingHints(dict(sorted(kept.items())), is_complete)


def _mixed_parent(schema: Schema, steps: Steps) -> Steps | None:
    """Return the start of a path after which its wildcard would reach more than was meant."""
    for size, step in enumerate(steps):
        holders = hint_paths(schema, schema.root, steps[:size]) if step is WILDCARD else {}
        kinds = {type(member) for type_ in holders for member in members_of(type_)}
        if len(kinds & {ArrayOf, MapOf, TupleOf, Ref}) > 1:
            return steps[:size]
    return None


def _hides_recursion(schema: Schema, steps: Steps) -> bool:
    """Say whether a recursive class would lose some of its samples if this path had no type."""
    return any(
        record in schema_of(schema, field.type).records
        for type_ in hint_paths(schema, schema.root, steps)
        for record in schema_of(schema, type_).records
        for field in record.fields
    )


def _is_tag(schema: Schema, keys: Steps) -> bool:
    holders = hint_paths(schema, schema.root, keys[:-1]) if keys else {}
    refs = [member for type_ in holders for member in members_of(type_) if type(member) is Ref]
    return any(schema.record(ref.name).tag == keys[-1] for ref in refs)


def _combined(given: Hint | None, needed: set[str], drops_embedded: bool) -> list[str]:
    """Return the hints for one path: those that are needed, and the given ones that still hold."""
    texts = {_SPELLINGS.get(str(text), str(text)) for text in given.texts} if given else set()
    texts |= needed
    if given and given.choices and given.choices.has_null:
        texts.add("optional")
    widest = next((word for word in _REPLACING if word in needed), None)
    if widest is not None:
        outer = NULL_WORDS if drops_embedded else NULL_WORDS | {"embedded"}
        texts = texts & outer | {widest}
    return sorted(
        texts, key=lambda text: (text in NULL_WORDS, text.lower() not in SCALAR_WORDS, text)
    )


def _is_below(steps: Steps, outer: Steps) -> bool:
    return len(steps) > len(outer) and all(
        above is WILDCARD or above == step for above, step in zip(outer, steps, strict=False)
    )
