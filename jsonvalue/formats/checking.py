"""Checking files against a provider's types, by one process or by several."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from jsonvalue.formats.feed import Feed, Progress, renumbered
from jsonvalue.formats.job import Job
from jsonvalue.formats.pieces import Piece
from jsonvalue.io.sources import Source
from jsonvalue.path import WILDCARD, format_path
from jsonvalue.provider import Provider
from jsonvalue.provider.core import TypedPath, reader_options_of, settings_of, typed_path
from jsonvalue.provider.validation import MismatchReport, Validator
from jsonvalue.reading.batches import Batch
from jsonvalue.schema.infer.samples import find_large_array, stream_large_array
from jsonvalue.schema.model import ArrayOf, Ref, Schema, Type
from jsonvalue.schema.queries import member_for


def check(
    provider: Provider[object],
    sources: Sequence[Source],
    job: Job,
    *,
    jobs: int | None = 1,
    progress: Progress | None = None,
) -> tuple[MismatchReport, list[str]]:
    """Check every record, in constant memory. Return the tally, and the notes on the inputs."""
    reader, root, at = reader_options_of(provider), provider.schema.root, job.at
    unlike = member_for(root, list) is not None and not isinstance(root, ArrayOf)
    if unlike and at is None and not settings_of(provider).is_records:
        # A tuple, or a union with an array in it, is checked whole.
        selection = TypedPath(None, root)
        reader = replace(reader, framing="values") if reader.framing == "auto" else reader
    else:
        selection = typed_path(provider, at)
    schema = Schema(selection.type, provider.schema.records)
    job = replace(
        job, at=selection.at, reader=reader, schema=schema, null_is_empty=selection.nullable
    )
    work = partial(_tally_of, Validator(provider.schema), selection.type)
    total = MismatchReport()
    with Feed(sources, job, jobs=jobs, on_error=total.add_syntax_error, progress=progress) as feed:
        for tally in feed.map(work):
            assert feed.piece is not None
            for group in tally.groups:
                group.first_input = feed.piece.origin.label
                if feed.piece.span and job.at is None:
                    group.first_path = renumbered(group.first_path, feed.records_before)
            total.merge(tally)
    return total, feed.result.notes


def _tally_of(validator: Validator, shape: Type, piece: Piece) -> Iterator[MismatchReport]:
    tally = _tally_of_bulk(validator, shape, piece)
    if tally is None:
        tally = MismatchReport()
        for batch in piece.batches():
            tally.add(validator, shape, batch)
        if _is_unselected_json(piece) and piece.outcome.layout != "array" and tally.records == 1:
            # The reader numbers top-level values, since it cannot know that one is the last.
            for group in tally.groups:
                group.first_path = group.first_path.replace("$[0]", "$", 1)
    yield tally


def _is_unselected_json(piece: Piece) -> bool:
    return piece.origin.format == "json" and not piece.span and piece.job.at is None


def _tally_of_bulk(validator: Validator, shape: Type, piece: Piece) -> MismatchReport | None:
    """Check a large object around one long array without holding it, if the piece is one."""
    source, reader = piece.origin.source, piece.job.reader
    keys = find_large_array(source, reader) if _is_unselected_json(piece) else None
    item = keys and _item_at(validator.schema, shape, keys)
    if not keys or not item:
        return None
    tally = MismatchReport()
    take = partial(tally.add, validator, item, within=format_path((*keys, WILDCARD)))
    document = stream_large_array(source, keys, reader, take, piece.advance)
    if document is None:
        return None
    tally.add(validator, shape, Batch([document], partial(iter, [None]), lambda index: b""))
    tally.records, tally.failed = 1, min(tally.failed, 1)
    return tally


def _item_at(schema: Schema, shape: Type, keys: Sequence[str]) -> Type | None:
    """Return the type of the elements under some keys, if no tag has a say in it."""
    for key in keys:
        holder = member_for(shape, dict)
        if not isinstance(holder, Ref):
            return None
        fields = [field for field in schema.record(holder.name).fields if field.key == key]
        if not fields:
            return None
        shape = fields[0].type
    array = member_for(shape, list)
    return array.item if isinstance(array, ArrayOf) else None
