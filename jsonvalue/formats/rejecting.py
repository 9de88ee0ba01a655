"""Rejecting the records that do not fit, and passing on the others in order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from jsonvalue.errors import JsonError, ShapeError
from jsonvalue.formats.base import FormatReader
from jsonvalue.path import Trail, quote
from jsonvalue.reading.batches import Batch, IndexedBatch
from jsonvalue.value.tree import Tree

if TYPE_CHECKING:
    from jsonvalue.provider.validation import Validator
    from jsonvalue.schema.model import Schema

FROM_ALL_RECORDS = "without a sample or a schema, the columns come from all records"


def fitting_batches(reader: FormatReader, keep_spelling: bool = False) -> Iterator[Batch]:
    """Yield a reader's records, less any that are not of the type given in its settings."""
    for batch in reader.batches(reader.on_error is not None, keep_spelling):
        yield from fitting_parts(reader, batch)


def fitting_parts(reader: FormatReader, batch: Batch) -> Iterator[Batch]:
    """Do the same for one of the reader's batches."""
    schema = reader.settings.schema
    if schema is None or all(map(_predicate(schema), batch.values)):
        yield batch
    else:
        yield from reject_each(reader, batch, partial(_mismatch_error, _validator(schema)))


def misfits_in(reader: FormatReader, batch: IndexedBatch) -> list[int]:
    """Return the places of the records that `fitting_parts` might reject."""
    if reader.settings.schema is None:
        return []
    fitting = map(_predicate(reader.settings.schema), batch.run.trees())
    return [place for place, fits in enumerate(fitting) if not fits]


def reject_each(
    reader: FormatReader,
    batch: Batch,
    error_in: Callable[[Tree, Trail], JsonError | None],
    start: int = 0,
) -> Iterator[Batch]:
    """Reject each record for which `error_in` gives an error, and yield the runs between them."""
    trails = list(batch.trails())
    for index in range(start, len(trails)):
        error = error_in(batch.values[index], trails[index])
        if error is not None:
            if start < index:
                yield _slice(batch, trails, start, index)
            reader.reject(error, batch.raw(index) if reader.on_error else b"")
            start = index + 1
    if start < len(trails):
        yield _slice(batch, trails, start, len(trails))


def _slice(batch: Batch, trails: list[Trail], start: int, end: int) -> Batch:
    return Batch(
        batch.values[start:end], lambda: iter(trails[start:end]), lambda at: batch.raw(start + at)
    )


@lru_cache(maxsize=4)
def _validator(schema: Schema) -> Validator:
    from jsonvalue.provider.validation import Validator

    return Validator(schema)


def _predicate(schema: Schema) -> Callable[[Tree], object]:
    return _validator(schema).predicate(schema.root, drift=True)


def _mismatch_error(validator: Validator, tree: Tree, trail: Trail) -> JsonError | None:
    from jsonvalue.schema.model import Nullable

    for found in validator.findings(validator.schema.root, tree, trail, drift=True):
        # A table does not tell an absent key from a null.
        if found.kind == "missing" and isinstance(found.type, Nullable):
            continue
        # Other drift, a new tag value or a null in an optional field, has a column to go to.
        if found.kind != "drift" or found.expected_text == "no such key":
            said = found.to_mismatch()
            if found.kind != "drift":
                return ShapeError(said.expected, said.actual, said.path, hint=FROM_ALL_RECORDS)
            assert found.at is not None
            key = f"the key {quote(str(found.at[1]), 40)}"
            return ShapeError("only known keys", key, said.path, hint=FROM_ALL_RECORDS)
    return None
