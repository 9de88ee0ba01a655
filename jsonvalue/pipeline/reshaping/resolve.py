"""Finding out what the paths to explode and the names of columns mean, from records or a type."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.errors import JsonError, PathNotFoundError
from jsonvalue.formats.json.wrappers import find_records, wrapper_note
from jsonvalue.formats.runs import Run
from jsonvalue.path import format_path
from jsonvalue.pipeline.reshaping.added_columns import AddMatches
from jsonvalue.pipeline.reshaping.names import NAMES_SHOWN, Column, Keys, Pick, check_targets
from jsonvalue.pipeline.reshaping.operations import (
    Explode,
    LateArray,
    Operation,
    Project,
    Prune,
    has,
)
from jsonvalue.value.tree import Tree

if TYPE_CHECKING:
    from jsonvalue.pipeline.reshaping.types import RowTypes

# Names are resolved from at least this many records, in case a later one gives a better meaning.
FEWEST_OBSERVED = 1000
_ROWS_FOR_ADVICE = 100
_MOST_LEVELS = 8


class Names(NamedTuple):
    """What the user asked to explode and to pick."""

    targets: Sequence[Keys]
    columns: Sequence[Column]
    # Whether the output is a table, which has each column in every row.
    to_table: bool

    @property
    def stages(self) -> list[Keys]:
        """Arrays on the way to a target are exploded too, outermost first."""
        return list(dict.fromkeys(k[:n] for k in self.targets for n in range(len(k) + 1)))


class FirstRecords(NamedTuple):
    # Given operations and the paths that are needed, it yields their rows from the input's start,
    # with the number of records so far and the names that the operations have met.
    read: Callable[
        [Sequence[Operation], Sequence[Keys] | None],
        Generator[tuple[Run, int, set[Any]], None, None],
    ]
    # How many records may be read, if not all.
    most: int | None
    # Whether a name may be absent from all records, since a sample has it.
    may_lack: bool
    # Whether a lone record may be an object around those that were meant.
    may_be_wrapper: bool


def resolve(names: Names, source: FirstRecords | RowTypes) -> list[Operation]:
    """Return the operations that explode and pick. A type is changed to that of their rows."""
    if isinstance(source, FirstRecords):
        return _from_records(names, source)
    explodes = [op for keys in names.stages if (op := _explode_type(source, keys, names))]
    picks = [_pick_by_type(source, column) for column in names.columns]
    picking = _picking(names, picks, (), frozenset())
    for operation in picking:
        operation.retype(source)
    return [*_pruning(names), *explodes, *picking]


def is_settled_by(names: Names, types: RowTypes) -> bool:
    """Say whether a type shows what the names mean. It does not inside JSON or a mapping."""
    paths = [column.usual.source for column in names.columns]
    if any(types.at(path) and not types.at(path, by_name=True) for path in paths):
        return False
    return not any(object in types.containers_at(keys) for keys in names.targets)


def _explode_type(types: RowTypes, keys: Keys, names: Names) -> Explode | None:
    containers = types.containers_at(keys)
    is_array = bool(containers & {list, object})
    if not is_array and keys not in names.targets:
        return None
    if not containers:
        raise _nothing_to_explode(keys, types.columns())
    operation = Explode(keys, takes_mappings=not is_array, has_mappings=not is_array)
    operation.retype(types)
    return operation


def _pick_by_type(types: RowTypes, column: Column) -> Pick:
    pick = column.better_than(None, partial(types.at, by_name=True)) or column.usual
    if not types.at(pick.source) and (pick.source != ("value",) or types.keys_at(())):
        raise column.not_found(path for path, _ in types.columns())
    return pick


def _pruning(names: Names) -> list[Operation]:
    picks = [pick for column in names.columns for pick in column.picks]
    paths = [*(pick.source for pick in picks), *names.targets]
    if not (names.targets and picks and all(paths)) or any(pick.query for pick in picks):
        return []
    return [Prune(tuple(dict.fromkeys(path[0] for path in paths if type(path[0]) is str)))]


def _picking(
    names: Names, picks: Sequence[Pick], columns: Sequence[Column], unseen: frozenset[str]
) -> list[Operation]:
    check_targets(picks)
    queries = {pick.query: AddMatches(pick) for pick in picks if pick.query}
    project = Project(tuple(picks), names.to_table, tuple(columns), unseen)
    return [*queries.values(), project] if picks else []


def _from_records(names: Names, first: FirstRecords) -> list[Operation]:
    found: list[Pick | None] = []
    met: set[Any] = set()
    arrays: set[Keys] = set()
    records, is_whole = 0, False
    picks = [pick for column in names.columns for pick in column.picks]
    needed = [*Project(tuple(picks)).reads, *names.targets]

    def explodes() -> list[Operation]:
        arrays.update(keys for keys in names.targets if (keys, "elements") in met)
        mappings = set(names.targets) - arrays
        unseen = {keys for keys in mappings if (keys, "seen") not in met}
        return [
            Explode(
                keys,
                keys in mappings,
                keys in mappings and (keys, "mapping") in met,
                keys in unseen and not first.may_lack,
            )
            for keys in names.stages
        ]

    while True:
        found = [None] * len(names.columns)
        try:
            with closing(first.read([*_pruning(names), *explodes()], needed)) as runs:
                for run, records, met in runs:
                    found = list(map(partial(_best_pick, run), names.columns, found))
                    seen = all(found) and all(
                        keys in arrays or (keys, "elements") in met for keys in names.targets
                    )
                    if records >= (FEWEST_OBSERVED if seen else records + 1) or (
                        first.most and records >= first.most
                    ):
                        break
                else:
                    is_whole = True
        except LateArray as late:
            # Its objects are elements after all, which may change what the names mean.
            arrays.add(late.keys)
            continue
        except JsonError:
            # The pass that follows reports it, after the records before it.
            pass
        break
    operations = explodes()
    missing = [column for column, pick in zip(names.columns, found, strict=True) if not pick]
    if is_whole and records and not first.may_lack:
        _refuse_missing(operations, missing, first)
    chosen = [pick or column.usual for column, pick in zip(names.columns, found, strict=True)]
    unseen = frozenset(() if first.may_lack else (column.name for column in missing))
    return [*_pruning(names), *operations, *_picking(names, chosen, names.columns, unseen)]


def _best_pick(run: Run, column: Column, so_far: Pick | None) -> Pick | None:
    def exists(steps: Any) -> bool:
        # A record that is no object is the column `value`.
        return has(run, steps) or (steps == ("value",) and bool(run.kinds_at(()).strip(b"{")))

    return column.better_than(so_far, exists) or so_far


def _refuse_missing(explodes: list[Operation], missing: list[Column], first: FirstRecords) -> None:
    unseen = [op.keys for op in explodes if isinstance(op, Explode) and op.is_expected]
    if not (unseen or missing):
        return

    def first_rows(operations: Sequence[Operation], count: int) -> list[Tree]:
        with closing(first.read(operations, None)) as runs:
            return list(islice((tree for run, _, _ in runs for tree in run.trees()), count))

    rows = first_rows(explodes, _ROWS_FOR_ADVICE)
    columns = [column for row in rows for column in _columns_in(row)]
    if unseen:
        error = _nothing_to_explode(unseen[0], columns)
    else:
        error = missing[0].not_found(path for path, _ in columns)
    records = first_rows((), 2) if first.may_be_wrapper else []
    if len(records) == 1 and (steps := find_records(records[0])):
        error.add_note(wrapper_note(steps))
    raise error


def _columns_in(tree: Tree, keys: Keys = ()) -> Iterator[tuple[Keys, bool]]:
    """Yield the path of each column that a row gives, and whether it holds an array."""
    if type(tree) is dict and tree and len(keys) < _MOST_LEVELS:
        for key, member in tree.items():
            yield from _columns_in(member, (*keys, key))
    else:
        yield keys or ("value",), type(tree) is list


def _nothing_to_explode(keys: Keys, columns: Iterable[tuple[Keys, bool]]) -> PathNotFoundError:
    arrays = dict.fromkeys(path for path, is_array in columns if is_array)
    known = ", ".join(map(format_path, islice(arrays, NAMES_SHOWN)))
    hint = f"the columns that hold arrays are {known}" if known else "no column holds arrays"
    return PathNotFoundError("there is no array to explode", format_path(keys), hint=hint)
