"""The operations that add columns: from a record's key, its file, its folders or a query."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError
from jsonvalue.formats.batch import Batch
from jsonvalue.formats.json_text import split, text_at
from jsonvalue.formats.runs import ABSENT, OBJECT, run_of, texts_of
from jsonvalue.path import WILDCARD, Trail, quote, trail_keys
from jsonvalue.pipeline.reshaping.names import Keys, Pick, leading_keys, template_keeping
from jsonvalue.pipeline.reshaping.operations import Context, Operation, Path, as_objects, project
from jsonvalue.writing.layout import encode_string

if TYPE_CHECKING:
    from jsonvalue.pipeline.reshaping.types import RowTypes


@dataclass(frozen=True)
class AddColumn(Operation):
    """Puts the name of each record's input first or, with `at`, its key."""

    name: str
    # The path of the records, whose last wildcard matches the key.
    at: Path | None = None

    def apply(self, batch: Batch, context: Context) -> Iterator[Batch]:
        records, places, _ = batch.origins
        values: list[str | None] = [partition.name for partition in records.partitions]
        option = Option("file_column" if self.at is None else "key_column")
        if self.at is not None:
            values = list(map(partial(_key_in, self.at), records.trails()))
        batch = batch._replace(run=as_objects(batch.run, context.plan))
        label, members, kept = encode_string(self.name) + b":", [], []
        for row, kind in enumerate(batch.run.kinds_at((self.name,))):
            if kind != ABSENT:
                reason = f"the record already has the column {quote(self.name, 40)}"
                hint = Advice("give ", option, " another name")
            elif (value := values[places[row]]) is None:
                reason = "the record has no key, since the path's last * matched an array's element"
                hint = Advice(option, " is for an object keyed by id")
            else:
                members.append(label + encode_string(value))
                kept.append(row)
                continue
            context.reject(batch, row, (), JsonError(reason, hint=hint))
        if kept:
            yield _with_members(batch.take(kept), members, context, at_end=False)

    def retype(self, types: RowTypes) -> None:
        types.add({self.name: "str"}, {})

    def column_before(self, name: str) -> str | None:
        return None if name == self.name else name

    @property
    def reads(self) -> Sequence[Keys]:
        return [(self.name,)]


@dataclass(frozen=True)
class AddFolderColumns(Operation):
    """A record that has such a member keeps its own, as when DuckDB writes both."""

    # Each column's name, and the kind of its values, such as "int".
    kinds: tuple[tuple[str, str], ...]

    def apply(self, batch: Batch, context: Context) -> Iterator[Batch]:
        records, places, _ = batch.origins
        if not any(partition.folder_columns for partition in records.partitions):
            yield batch
            return
        batch = batch._replace(run=as_objects(batch.run, context.plan))
        owned = {name: batch.run.kinds_at((name,)) for name, _ in self.kinds}
        members = [
            b",".join(
                member
                for name, member in records.partitions[place].folder_columns
                if owned[name][row] == ABSENT
            )
            for row, place in enumerate(places)
        ]
        yield _with_members(batch, members, context, at_end=True)

    def retype(self, types: RowTypes) -> None:
        types.add({}, dict(self.kinds))

    def column_before(self, name: str) -> str | None:
        return None if name in dict(self.kinds) else name

    @property
    def reads(self) -> Sequence[Keys]:
        return [(name,) for name, _ in self.kinds]


@dataclass(frozen=True)
class AddMatches(Operation):
    """Adds the list of a query's matches, for `Project` to pick."""

    pick: Pick

    def apply(self, batch: Batch, context: Context) -> Iterator[Batch]:
        from jsonvalue.value.query import compile_query

        find, run = compile_query(self.pick.query).find, batch.run
        if all(self.reads):
            run = project(run, template_keeping(self.reads), context.plan)
        label, members = encode_string(self._key) + b":", []
        for text, tree in zip(texts_of(run), run.trees(), strict=True):
            cached_split = cache(split)
            found: Any = [text_at(text, trail_keys(at), cached_split) for _, at in find(tree)]
            members.append(b"%b[%b]" % (label, b",".join(found)))
        batch = batch._replace(run=as_objects(batch.run, context.plan))
        yield _with_members(batch, members, context, at_end=True)

    @property
    def _key(self) -> str:
        return str(self.pick.as_copy.source[0])

    def retype(self, types: RowTypes) -> None:
        types.add_list(self._key, self.pick.matched_path)

    @property
    def reads(self) -> Sequence[Keys]:
        # A filter in the query may look at the whole record, as `$`.
        return [() if "$" in self.pick.query[1:] else leading_keys(self.pick.source)]


def _with_members(batch: Batch, members: list[bytes], context: Context, at_end: bool) -> Batch:
    """Add to each row, which is an object, the text of some members."""
    texts = []
    for new, text in zip(members, texts_of(batch.run), strict=True):
        assert text[0] == OBJECT
        own = text[1:-1].strip()
        comma = b"," if new and own else b""
        texts.append(b"{%b%b%b}" % ((own, comma, new) if at_end else (new, comma, own)))
    return batch._replace(run=run_of(texts, context.plan))


def _key_in(path: Path, trail: Trail) -> str | None:
    """Return the key that the last wildcard of the path matched in an object."""
    if trail and path[-1] is WILDCARD and type(trail[1]) is str:
        return trail[1]
    keys = trail_keys(trail)
    # The trail may end with the record's place in an array, which the path need not name.
    for found in (keys[-len(path) :], keys[-len(path) - 1 : -1]):
        pairs = list(zip(path, found, strict=False))
        if len(pairs) == len(path) and all(step in (WILDCARD, key) for step, key in pairs):
            matched = [key for step, key in pairs if step is WILDCARD and type(key) is str]
            if matched:
                return matched[-1]
    return None
