"""A hint names a value by its path in the input's records, or by its path in the rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from jsonvalue.path import WILDCARD, Step
from jsonvalue.pipeline.reshaping.picks import Pick
from jsonvalue.pipeline.reshaping.resolver import NameResolver

if TYPE_CHECKING:
    from jsonvalue.schema.hints import Hint, Hints

_Path = tuple[Step, ...]


def as_mapping(hints: Iterable[Hint]) -> Hints:
    found: dict[Any, list[Any]] = {}
    for hint in hints:
        found.setdefault(hint.path, []).extend(hint.texts)
    return found


def hints_for_input(hints: Iterable[Hint], resolver: NameResolver) -> Iterator[Hint]:
    """Yield them as the CSV reader needs them, which knows no new names."""
    picks = [pick for column in resolver.columns for pick in column.picks]
    for hint in hints:
        steps = hint.steps
        moved = [(*old, *steps[len(new) :]) for old, new in picks if steps[: len(new)] == new]
        yield from (replace(hint, steps=each) for each in moved or [steps])


def hints_for_rows(
    hints: Iterable[Hint], resolver: NameResolver, notes: list[str]
) -> Iterator[Hint]:
    for hint in hints:
        steps = _exploded(hint.steps, resolver)
        is_exploded = steps in resolver.arrays or steps in resolver.mappings
        if hint.words & {"array", "tuple", "map"} and steps == hint.steps and is_exploded:
            continue
        paths = list(_picked(steps, resolver.picks)) if resolver.columns else [steps]
        if not paths:
            notes.append(f"the hint for {hint.path} has no effect, since no column has that value")
        yield from (replace(hint, steps=path) for path in paths)


def _exploded(steps: _Path, resolver: NameResolver) -> _Path:
    """An element stands in the place of its array, and a mapping's value under `value`."""
    for keys in resolver.stages:
        head, rest = steps[: len(keys)], steps[len(keys) :]
        if head == keys and rest[:1] == (WILDCARD,):
            if keys in resolver.mappings:
                steps = (*head, "value", *rest[1:])
            elif keys in resolver.arrays or keys in resolver.targets:
                steps = (*head, *rest[1:])
    return steps


def _picked(steps: _Path, picks: Sequence[Pick]) -> Iterator[_Path]:
    if not steps or any(_overlaps(steps, target) for _, target in picks):
        yield steps
        # A column's own name wins over the path that another column was taken from.
        if any(source != target == steps[: len(target)] for source, target in picks):
            return
    for source, target in picks:
        if source != target and len(steps) >= len(source) and _overlaps(steps, source):
            yield (*target, *steps[len(source) :])


def _overlaps(steps: _Path, path: _Path) -> bool:
    """Say whether one path leads into the other."""
    return all(step in (WILDCARD, key) for step, key in zip(steps, path, strict=False))
