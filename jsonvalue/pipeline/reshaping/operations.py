"""The base of all operations, and those that move or remove values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError, PathNotFoundError
from jsonvalue.formats.batch import Batch, Steps
from jsonvalue.formats.json_text import join, key_of, split
from jsonvalue.formats.runs import ABSENT, ARRAY, OBJECT, Run, Template, TextRun, run_of, texts_of
from jsonvalue.path import WILDCARD, Step, format_path, quote
from jsonvalue.pipeline.reshaping.names import (
    Column,
    Keys,
    Pick,
    leading_keys,
    template_keeping,
    template_of,
)
from jsonvalue.reading.plan import ReadPlan

if TYPE_CHECKING:
    from jsonvalue.pipeline.reshaping.types import RowTypes
    from jsonvalue.schema.hints import Hint

Path = tuple[Step, ...]


class Context(NamedTuple):
    """What an operation may use, and report to, while it runs."""

    # How `run_of` reads the texts of new rows.
    plan: ReadPlan
    # Makes a row's record a bad record. The operation then leaves that row out.
    reject: Callable[[Batch, int, Steps, JsonError], object]
    # The names that have been found in the data, for `Operation.unmet`.
    met: set[Any]
    # How often each key was left out because the sample lacks it.
    dropped: Counter[str]


class Element(int):
    """In a path, the element or the member of an exploded container at this position."""


class Operation:
    """One step from records to rows. It never changes, and it pickles.

    Only `apply` is required. The other methods say what that does to types and to paths.
    """

    # Whether it passes on some of its rows as they are, and does nothing else.
    only_chooses: ClassVar[bool] = False
    # Whether the accelerator does most of its work, so that workers help only a very large input.
    is_quick: ClassVar[bool] = False

    def apply(self, batch: Batch, context: Context) -> Iterator[Batch]:
        """Yield the rows that a batch becomes. A batch here may be empty."""
        raise NotImplementedError

    def retype(self, types: RowTypes) -> None:
        """Change the type of the rows, where a sample or a table gave it."""

    def hints_after(self, hint: Hint) -> Iterator[Hint]:
        """Yield a hint with the paths that its values have afterwards."""
        yield hint

    def path_before(self, steps: Steps, elements: list[int | None]) -> Steps:
        """Return where a value was before, for an error.

        `elements` has the row's position in each exploded array. An `Explode` pops its own.
        """
        return steps

    def column_before(self, name: str) -> str | None:
        """Return the column that this one is an unchanged copy of, if there is one."""
        return name

    @property
    def reads(self) -> Sequence[Keys]:
        """The paths that it needs to have read. An empty one is the whole record."""
        return ()

    def unmet(self, met: Set[Any]) -> Iterator[JsonError | str]:
        """After the last row, yield an error or a note for each name that matched nothing."""
        return iter(())


def project(run: Run, template: Template, plan: ReadPlan, fills_absent: bool = False) -> Run:
    projected = run.project(template, fills_absent)
    if projected is NotImplemented:
        return TextRun(texts_of(run), plan).project(template, fills_absent)
    return projected


def has(run: Run, steps: Steps) -> bool:
    return run.kinds_at(steps).count(ABSENT) < len(run)


def as_objects(run: Run, plan: ReadPlan) -> Run:
    """Put each value that is no object under `value`, which is its column in a table."""
    if run.kinds_at(()).count(OBJECT) == len(run):
        return run
    return run_of([t if t[0] == OBJECT else b'{"value":%b}' % t for t in texts_of(run)], plan)


class LateArray(JsonError):
    """An array came at a path whose objects had been taken for mappings."""

    def __init__(self, keys: Keys) -> None:
        super().__init__(
            "an array came after an object that was exploded as a mapping",
            format_path(keys),
            hint="in a whole file, and not a stream, each such object is one element",
        )
        self.keys = keys


@dataclass(frozen=True)
class Explode(Operation):
    """Gives a row for each element at a path.

    An object there is a mapping, unless some record has elements there. It is then one element, as
    in data that was converted from XML. An empty array decides nothing, since PHP writes one for an
    empty mapping.
    """

    keys: Keys
    # Whether no elements have been seen here, so that an object is taken for a mapping.
    takes_mappings: bool = False
    # Whether one has been seen.
    has_mappings: bool = False
    # Whether the first records had nothing here, so that it is an error if no later one has.
    is_expected: bool = False

    # About how many bytes of rows are made at a time. One record may give any number of them.
    PIECE_SIZE = 256 * 1024
    is_quick = True

    def apply(self, batch: Batch, context: Context) -> Iterator[Batch]:
        run, origins = batch
        kinds = run.kinds_at(self.keys)
        objects_too = self.takes_mappings and self._still_takes_mappings(run, kinds, context.met)
        if ARRAY not in kinds and not (objects_too and OBJECT in kinds):
            yield Batch(run, origins._replace(elements=(*origins.elements, [None] * len(run))))
            return
        start, size = (0, 0), self.PIECE_SIZE
        while start[0] < len(run):
            rows, places, elements, start = run.explode(self.keys, objects_too, start, size)
            taken = origins.take(places)
            yield Batch(rows, taken._replace(elements=(*taken.elements, elements)))
            # Each piece lists a mapping's members again, so a huge one gets larger pieces.
            size = max(self.PIECE_SIZE, len(run.text(start[0])) // 8 if start[1] else 0)

    def _still_takes_mappings(self, run: Run, kinds: bytes, met: set[Any]) -> bool:
        if (self.keys, "elements") in met:
            return False
        first = len(run) - len(run.kinds_at((*self.keys, 0)).lstrip(b"-"))
        if OBJECT in kinds[:first]:
            met.add((self.keys, "mapping"))
        if kinds.strip(b"-s"):
            # A value that is always null may be an array that this input happens to lack.
            met.add((self.keys, "seen"))
        if first == len(run):
            return True
        met.add((self.keys, "elements"))
        if (self.keys, "mapping") in met:
            raise LateArray(self.keys)
        return False

    def retype(self, types: RowTypes) -> None:
        types.explode(self.keys, self.takes_mappings)

    def hints_after(self, hint: Hint) -> Iterator[Hint]:
        head, rest = hint.steps[: len(self.keys)], hint.steps[len(self.keys) :]
        if head == self.keys and rest[:1] == (WILDCARD,):
            yield replace(hint, steps=(*head, *["value"] * self.has_mappings, *rest[1:]))
        elif hint.steps != self.keys or not hint.words & {"array", "tuple", "map"}:
            yield hint

    def path_before(self, steps: Steps, elements: list[int | None]) -> Steps:
        element, depth = elements.pop(), len(self.keys)
        if element is None or steps[:depth] != self.keys:
            return steps
        return (*self.keys, Element(element), *steps[depth:])

    def column_before(self, name: str) -> str | None:
        return None if self.keys[:1] in ((), (name,)) else name

    @property
    def reads(self) -> Sequence[Keys]:
        return [self.keys] if self.keys else ()

    def unmet(self, met: Set[Any]) -> Iterator[JsonError | str]:
        if self.is_expected and (self.keys, "seen") not in met:
            yield PathNotFoundError("there is no array to explode", format_path(self.keys))


@dataclass(frozen=True)
class Prune(Operation):
    """Keeps only some members, so that exploded rows do not repeat what no column has."""

    keys: tuple[str, ...]

    is_quick = True

    def apply(self, batch: Batch, context: Context) -> Iterator[Batch]:
        run = batch.run
        if run.kinds_at(()).count(OBJECT) == len(run):
            run = project(run, template_keeping((key,) for key in self.keys), context.plan)
        yield batch._replace(run=run)


@dataclass(frozen=True)
class Project(Operation):
    """Picks, orders and renames columns."""

    picks: tuple[Pick, ...]
    # A table has each column in every row.
    fills_absent: bool = False
    # The names that the picks were resolved from, whose meaning a later record may contradict.
    columns: tuple[Column, ...] = ()
    # Those that the first records lacked.
    unseen: frozenset[str] = frozenset()

    is_quick = True

    @cached_property
    def template(self) -> Template:
        return template_of(tuple(pick.as_copy for pick in self.picks))

    @property
    def _has_value_column(self) -> bool:
        return any(pick.source == ("value",) for pick in self.picks)

    def apply(self, batch: Batch, context: Context) -> Iterator[Batch]:
        run = as_objects(batch.run, context.plan) if self._has_value_column else batch.run
        for column, pick in zip(self.columns, self.picks, strict=False):
            if other := column.better_than(pick, lambda steps: has(run, steps)):
                raise JsonError(
                    f"the column {quote(column.name, 60)} was taken for "
                    f"{format_path(pick.source)}, but a later record has "
                    f"{format_path(other.source)}",
                    hint=Advice("give one of those paths to ", Option("columns")),
                )
            if column.name in self.unseen and has(run, pick.source):
                context.met.add(("column", column.name))
        yield batch._replace(run=project(run, self.template, context.plan, self.fills_absent))

    def retype(self, types: RowTypes) -> None:
        if self._has_value_column:
            types.add({}, {})
        types.project(self.template)

    def hints_after(self, hint: Hint) -> Iterator[Hint]:
        """A hint may name a value by its column, or by where that was taken from."""
        if not hint.steps or any(_overlaps(hint, pick.target) for pick in self.picks):
            yield hint
            # A column's own name wins over the path that another column was taken from.
            if any(p.source != p.target == hint.steps[: len(p.target)] for p in self.picks):
                return
        for pick in self.picks:
            if pick.source != pick.target and (path := pick.matched_path) is not None:
                inside = [WILDCARD] * bool(pick.query)
                for rest in hints_below(hint, path):
                    # `..name` is left as it was, and holds for every column already.
                    if rest != hint or not path:
                        yield replace(rest, steps=(*pick.target, *inside, *rest.steps))

    def path_before(self, steps: Steps, elements: list[int | None]) -> Steps:
        for source, target, query in self.picks:
            if steps[: len(target)] == target:
                return source if query else (*source, *steps[len(target) :])
        return steps

    def column_before(self, name: str) -> str | None:
        for source, target, query in self.picks:
            if target == (name,) and len(source) == 1 and not query:
                return str(source[0])
        return None

    @property
    def reads(self) -> Sequence[Keys]:
        better = (pick for column in self.columns for pick in column.picks)
        return [leading_keys(pick.source) for pick in (*self.picks, *better)]

    def unmet(self, met: Set[Any]) -> Iterator[JsonError | str]:
        for column in self.columns:
            if column.name in self.unseen and ("column", column.name) not in met:
                yield column.not_found()


def hints_after(operations: Iterable[Operation], hint: Hint) -> list[Hint]:
    hints = [hint]
    for operation in operations:
        hints = [after for each in hints for after in operation.hints_after(each)]
    return hints


def hints_below(hint: Hint, steps: Sequence[Step]) -> list[Hint]:
    """Return what is left of a hint for the value at a path."""
    hints = [hint]
    for step in steps:
        hints = [rest for each in hints for rest in each.below(step)]
    return hints


def _overlaps(hint: Hint, keys: Keys) -> bool:
    """Say whether a hint is for a value at this path, inside it or around it."""
    return bool(hints_below(hint, keys)) or any(hint.selects(keys[:n]) for n in range(len(keys)))


# Each path to leave out, with the name that the user gave it.
Dropped = Sequence[tuple[Path, str]]


@dataclass(frozen=True)
class ExpectMembers(Operation):
    """Makes sure that some record has each name to drop. A misspelt one would let data out."""

    paths: Dropped

    def apply(self, batch: Batch, context: Context) -> Iterator[Batch]:
        for row in range(len(batch.run)):
            if not (unmet := [each for each in self.paths if ("drop", each[1]) not in context.met]):
                break
            without(batch.run.text(row), unmet, lambda name: context.met.add(("drop", name)))
        yield batch

    @property
    def reads(self) -> Sequence[Keys]:
        return [leading_keys(path) for path, _ in self.paths]

    def unmet(self, met: Set[Any]) -> Iterator[JsonError | str]:
        for path, name in self.paths:
            if ("drop", name) not in met:
                yield PathNotFoundError(
                    f"cannot drop {quote(name, 60)}, which no record has",
                    format_path(path),
                    hint=Advice("if it is rare, give a ", Option("sample"), " that has it"),
                )


@dataclass(frozen=True)
class Drop(Operation):
    """Leaves members out. A path passes through arrays, so `items.cost` is in every item."""

    paths: Dropped

    def apply(self, batch: Batch, context: Context) -> Iterator[Batch]:
        texts = [without(text, self.paths) for text in texts_of(batch.run)]
        yield batch._replace(run=run_of(texts, context.plan))

    def retype(self, types: RowTypes) -> None:
        for path, _ in self.paths:
            types.drop(path)

    def hints_after(self, hint: Hint) -> Iterator[Hint]:
        keys = tuple(step for step in hint.steps if step is not WILDCARD)
        if not any(keys[: len(path)] == path for path, _ in self.paths):
            yield hint

    def column_before(self, name: str) -> str | None:
        return None if any(path[0] in (name, WILDCARD) for path, _ in self.paths) else name


def without(text: bytes, paths: Dropped, on_found: Callable[[str], object] = str) -> bytes:
    """Remove members, and every repeat of their keys. `on_found` gets the name of each.

    The path ("items", "cost") removes `cost` from every element of the array `items`. A path that
    ends at an index sets that element to null, so that the others keep their places.
    """
    members = split(text)
    if type(members) is bytes:
        return text
    is_array = type(members) is list
    by_first_step: dict[object, list[tuple[Path, str]]] = {}
    for path, name in paths:
        if is_array and isinstance(path[0], str):
            path = (WILDCARD, *path)
        by_first_step.setdefault(path[0], []).append((path[1:], name))
    for_every_member = by_first_step.get(WILDCARD, [])
    for key in range(len(members)) if is_array else list(members):
        if not (rest := for_every_member + by_first_step.get(key_of(key), [])):
            continue
        if inside := [(path, name) for path, name in rest if path]:
            members[key] = without(members[key], inside, on_found)
        for name in [name for path, name in rest if not path]:
            if is_array:
                members[key] = None
            else:
                members.pop(key, None)
            on_found(name)
    return join(members)
