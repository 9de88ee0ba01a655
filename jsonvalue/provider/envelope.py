"""Streams of typed records whose envelope is typed too."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from jsonvalue.errors import JsonError
from jsonvalue.path import WILDCARD, JsonPath, Step, parse_path
from jsonvalue.provider.views import Read
from jsonvalue.reading.record_push import RecordPushReader
from jsonvalue.reading.records import Records
from jsonvalue.schema.model import ArrayOf, MapOf, Ref, Schema, Type
from jsonvalue.schema.queries import case_of, member_for, types_at
from jsonvalue.value.navigate import steps_in
from jsonvalue.value.tree import Tree

T = TypeVar("T")
Root = TypeVar("Root", covariant=True)


class TypedRecords(Records[T], Generic[T, Root]):
    """What `Provider.stream` returns: an iterator of typed records, with the typed `root`."""

    _read_envelope: Callable[[RecordPushReader], Root]

    @property
    def root(self) -> Root:
        """The `envelope` as the provider's root type. It is whole once the records have ended."""
        return self._read_envelope(self._batches.reader)


def typed_envelope(
    schema: Schema, read: Read, is_records: bool, at: JsonPath | None, reader: RecordPushReader
) -> object:
    """Read the envelope as the schema's root, with an empty collection where the records were."""
    steps = parse_path(at or ())
    if is_records or not types_at(schema, steps):
        raise JsonError(
            "the provider has types for the records, and none for the document around them",
            hint="read envelope, or make the provider from whole documents and pass at to stream",
        )
    if steps in ((), (WILDCARD,)):
        raise JsonError("there is no document around these records", hint="pass at to stream")
    tree = reader.selector.envelope.snapshot()
    steps = steps_in(tree, reader.selector.path)
    _put_empty(schema, schema.root, tree, steps[:-1] if steps[-1] is WILDCARD else steps)
    return read(tree, None)


def _put_empty(schema: Schema, type_: Type, tree: Tree, steps: Sequence[Step]) -> None:
    """Fill in the required arrays and mappings that the records were taken from."""
    step, rest = steps[0], steps[1:]
    match member_for(type_, type(tree)):
        case Ref(name):
            fields = case_of(schema, name, tree).fields
            for field in (field for field in fields if step in (field.key, WILDCARD)):
                if rest and field.key in tree:
                    _put_empty(schema, field.type, tree[field.key], rest)
                elif not rest and not field.optional:
                    if isinstance(member_for(field.type, list), ArrayOf):
                        tree.setdefault(field.key, [])
                    elif isinstance(member_for(field.type, dict), MapOf):
                        tree.setdefault(field.key, {})
        case ArrayOf(item) | MapOf(item) if rest:
            for key, child in tree.items() if type(tree) is dict else enumerate(tree):
                if step in (key, WILDCARD):
                    _put_empty(schema, item, child, rest)
