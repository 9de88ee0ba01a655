"""Which records a stream has, and how its batches become typed values."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from jsonvalue.errors import PathNotFoundError
from jsonvalue.path import WILDCARD, JsonPath, Trail, parse_path
from jsonvalue.provider.accessors import Read
from jsonvalue.provider.binding import Binding
from jsonvalue.provider.places import member_for, record_type, types_at
from jsonvalue.reading.batches import Batch, each_record
from jsonvalue.schema.model import ArrayOf, Nullable, Type
from jsonvalue.value.tree import Tree

if TYPE_CHECKING:
    from jsonvalue.reading.records import Expand, OnError


@dataclass(frozen=True)
class Selection:
    """A path to read, its records' type, and whether their array may be null."""

    at: JsonPath | None
    shape: Type
    nullable: bool = False


def select(binding: Binding, at: JsonPath | None) -> Selection:
    """Find the records at a path of the document that the schema describes."""
    schema = binding.schema
    steps = () if at is None else parse_path(at)
    try:
        shape = record_type(schema, steps)
    except PathNotFoundError:
        # A JSON Schema may describe just the record, and say nothing of what stands around it.
        if binding.inferred or types_at(schema, steps[:1]):
            raise
        return Selection(at, record_type(schema, ()))
    nullable = steps[-1:] != (WILDCARD,) and any(
        isinstance(holder, Nullable) and isinstance(member_for(holder, list), ArrayOf)
        for holder in types_at(schema, steps)
    )
    return Selection(at, shape, nullable)


def expansion(
    binding: Binding,
    shape: Type,
    read: Read,
    read_all: Expand[Any],
    validate: bool,
    on_error: OnError | None,
) -> Expand[Any]:
    """`read_all` does for a whole batch what `read` does for one record."""
    fits = binding.validator.fits(shape, drift=False)

    def read_valid(raw: Tree, at: Trail) -> Any:
        if not fits(raw):
            binding.check(shape, raw, at)
        return read(raw, at)

    def expand(batch: Batch) -> Iterable[Any]:
        if all(map(fits, batch.values)) if validate else on_error is None:
            return read_all(batch)
        return each_record(read_valid if validate else read, on_error, batch)

    return expand
