"""The operations that hold rows to a sample or a schema, and finding what a sample lacks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import UNKNOWN_KEY, ShapeError
from jsonvalue.formats.base import RecordType
from jsonvalue.formats.batch import Batch, Steps
from jsonvalue.formats.columns import PathTypes
from jsonvalue.formats.runs import MAX_STEPS, run_of
from jsonvalue.formats.settings import JSON_FORMATS
from jsonvalue.path import WILDCARD, format_path, format_trail, quote, trail_keys
from jsonvalue.pipeline.reshaping.names import Keys
from jsonvalue.pipeline.reshaping.operations import Context, Operation, Path, without
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.model import AnyType, ArrayOf, MapOf, Nullable, TupleOf, Type
from jsonvalue.value.tree import CONTAINERS, Tree

if TYPE_CHECKING:
    from jsonvalue.provider.validation import Finding, Validator

_NEW_KEY_ADVICE = Advice(
    Option("new_keys", "add"),
    " gives it a column, and ",
    Option("new_keys", "drop"),
    " leaves it out",
)
_TYPE_ADVICE = "without a sample or a schema, the columns come from all records"
# Every record may have other keys, and memory must not grow with them.
_MAX_COUNTED_PATHS = 1000


class _Check(Operation):
    validator: Validator
    type: Type

    def apply(self, batch: Batch, context: Context) -> Iterator[Batch]:
        fits, kept = self.validator.predicate(self.type, drift=self._minds_new_keys), []
        for row, tree in enumerate(self._trees(batch)):
            found = () if fits(tree) else self.validator.findings(self.type, tree, None, drift=True)
            fault = next((each for each in found if self._is_fault(each, batch)), None)
            if fault is None:
                kept.append(row)
                continue
            steps, said = tuple(trail_keys(fault.at)), fault.to_mismatch()
            error = ShapeError(said.expected, said.actual, hint=self._advice(fault))
            if fault.kind == "drift":
                key = f"the key {quote(str(steps[-1]), 40)}"
                error = ShapeError("only known keys", key, hint=_NEW_KEY_ADVICE)
            context.reject(batch, row, steps, error)
        yield batch.take(kept)

    def _advice(self, fault: Finding) -> str:
        if fault.expected_text:
            return _TYPE_ADVICE
        hint = Option("hints", {format_trail(fault.pattern): self.validator.remedy(fault)})
        return Advice("the sample or the schema allows it with ", hint, f"; {_TYPE_ADVICE}")

    @property
    def _minds_new_keys(self) -> bool:
        return False

    def _trees(self, batch: Batch) -> list[Tree]:
        return batch.run.trees()

    def _is_fault(self, found: Finding, batch: Batch) -> bool:
        raise NotImplementedError


@dataclass(frozen=True)
class CheckTypes(_Check):
    """Rejects the rows that are not of the given type."""

    validator: Validator
    type: Type
    refuses_new_keys: bool

    @property
    def _minds_new_keys(self) -> bool:
        return self.refuses_new_keys

    def _is_fault(self, found: Finding, batch: Batch) -> bool:
        # Other drift, a new tag value or a null in an optional field, has a column to go to.
        if found.kind == "drift":
            return self.refuses_new_keys and found.expected_text == UNKNOWN_KEY
        # A table does not tell an absent key from a null.
        return not (found.kind == "missing" and isinstance(found.type, Nullable))


@dataclass(frozen=True)
class CheckRules(_Check):
    """Rejects the records that break a JSON Schema's other rules, such as `minimum`."""

    validator: Validator
    type: Type
    # The members that the job has added, which the schema does not know.
    added: frozenset[str]
    # If set, only what is under these paths is used, and so checked.
    used: Sequence[Keys] | None

    def _trees(self, batch: Batch) -> list[Tree]:
        trees, (records, places, _) = batch.run.trees(), batch.origins
        if not self.added:
            return trees
        are_objects = [kind == ord("{") for kind in records.run.kinds_at(())]
        return [
            {key: value for key, value in tree.items() if key not in self.added}
            if are_objects[place]
            else records.run.tree(place)
            for tree, place in zip(trees, places, strict=True)
        ]

    def _is_fault(self, found: Finding, batch: Batch) -> bool:
        from_table = batch.origins.records.partitions[0].format not in JSON_FORMATS
        # A null cell may stand for an absent key.
        if found.kind == "drift" or (from_table and found.raw is None):
            return False
        keys = tuple(key for key in trail_keys(found.at) if isinstance(key, str))
        return self.used is None or any(
            keys[: len(path)] == path[: len(keys)] for path in self.used
        )


class KnownKeys:
    """The keys that a type has at one path, and below it."""

    def __init__(self, types: PathTypes, path: Path = ()) -> None:
        self._types, self._path = types, path
        is_any = AnyType() in types.alternatives
        # A table's column of only nulls has no place for a value.
        self._is_null = is_any and hasattr(types.stats, "declared") and types.stats.blank  # type: ignore[union-attr]
        self._is_open = is_any or len(path) >= MAX_STEPS

    @classmethod
    def of(cls, row_type: RecordType) -> KnownKeys:
        return cls(PathTypes.of_record(row_type.schema, row_type.stats))

    @cached_property
    def _fields(self) -> dict[str, KnownKeys] | None:
        types = self._types
        if not types.refs:
            return None
        return {key: KnownKeys(types.field(key), (*self._path, key)) for key in types.field_types}

    @cached_property
    def _contents(self) -> dict[type, KnownKeys]:
        """For `list`, what is known of elements, and for `dict` of a mapping's values."""
        types, path = self._types, (*self._path, WILDCARD)
        kinds = set(map(type, types.alternatives))
        found: dict[type, KnownKeys] = {}
        if kinds & {ArrayOf, TupleOf}:
            found[list] = KnownKeys(types.elements(), path)
        if MapOf in kinds:
            found[dict] = KnownKeys(types.map_values(), path)
        return found

    def new_values(self, tree: Tree, steps: Steps = ()) -> Iterator[tuple[Path, Steps, Tree, bool]]:
        """Yield each value that has no place, after its column's path and its own.

        Last comes whether its key is new. If not, its column holds only nulls.
        """
        if self._is_null and tree is not None:
            yield self._path, steps, tree, False
        if self._is_open or type(tree) not in CONTAINERS:
            return
        every = self._contents.get(type(tree))
        if every is None and (type(tree) is list or self._fields is None):
            return
        for key, value in tree.items() if type(tree) is dict else enumerate(tree):
            known = every or self._fields.get(key)  # type: ignore[union-attr, arg-type]
            if known is None:
                yield (*self._path, key), (*steps, key), value, True
            elif known._is_null or type(value) in CONTAINERS:
                yield from known.new_values(value, (*steps, key))

    def has(self, hint: Hint) -> bool:
        """Say whether a hint names a value here, or may name one inside a JSON column."""
        if not hint.steps or self._is_open:
            return True
        inside: list[tuple[Any, KnownKeys]] = [*(self._fields or {}).items()]
        inside += [(WILDCARD, known) for known in self._contents.values()]
        return any(known.has(rest) for step, known in inside for rest in hint.below(step))


@dataclass(frozen=True)
class DropNewKeys(Operation):
    """Leaves out the members that a type lacks, and counts them."""

    known: KnownKeys
    # Whether a value in a column of only nulls goes too, since `check` only counts it.
    drops_first_values: bool = False

    def apply(self, batch: Batch, context: Context) -> Iterator[Batch]:
        run, dropped = batch.run, context.dropped
        changed: dict[int, bytes] = {}
        for row, tree in enumerate(run.trees()):
            found = [
                new for new in self.known.new_values(tree) if new[3] or self.drops_first_values
            ]
            for path, *_ in found:
                name = format_path(path)
                dropped[name if name in dropped or len(dropped) < _MAX_COUNTED_PATHS else ""] += 1
            if found:
                changed[row] = without(run.text(row), [(steps, "") for _, steps, _, _ in found])
        if changed:
            texts = [changed.get(row) or run.text(row) for row in range(len(run))]
            batch = batch._replace(run=run_of(texts, context.plan))
        yield batch
