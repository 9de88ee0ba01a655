"""What a table's columns come from: a first pass over all records, or types that were given."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonvalue.errors import JsonError, ShapeError
from jsonvalue.formats.csv_names import unused
from jsonvalue.formats.feed import Feed
from jsonvalue.formats.job import Job
from jsonvalue.formats.pieces import Piece
from jsonvalue.path import WILDCARD, JsonPath, Trail, parse_path, quote
from jsonvalue.reading.batches import Batch
from jsonvalue.schema.hints import Hint
from jsonvalue.schema.infer.evidence import ColumnStats, Evidence, column_stats
from jsonvalue.schema.infer.inference import infer_schema
from jsonvalue.schema.infer.samples import reader_for_hints
from jsonvalue.schema.model import AnyType, Nullable, Schema
from jsonvalue.value.tree import Tree

if TYPE_CHECKING:
    from jsonvalue.provider import Provider
    from jsonvalue.provider.validation import Validator

FROM_ALL_RECORDS = "without a sample or a schema, the columns come from all records"
# Evidence always keeps this many keys. Past them, a table must fill one cell in so many.
_FEWEST_LOST_KEYS = 256
_SPARSEST = 16


class Survey(NamedTuple):
    """The type of one record. There are `facts` only if it was inferred from all of them."""

    schema: Schema
    facts: ColumnStats | None


def with_provider(job: Job, provider: Provider[Any]) -> Job:
    """Return the job with the provider's type of one record, its place, and its reader."""
    from jsonvalue.provider.core import Provider, reader_options_of, typed_path

    if not isinstance(provider, Provider):
        raise TypeError(f"provider must be a Provider, not {type(provider).__name__}")
    if job.hints:
        raise JsonError("a provider's types are fixed", hint="give the hints to from_sample")
    selection = typed_path(provider, job.at)
    reader = reader_options_of(provider) if job.reader == Job().reader else job.reader
    if reader_options_of(provider).numbers == "decimal":
        reader = replace(reader, numbers="decimal")
    return replace(
        job,
        schema=Schema(selection.type, provider.schema.records),
        sample_facts=_sample_facts(provider, selection.at),
        at=selection.at,
        null_is_empty=selection.nullable,
        reader=reader,
    )


def _sample_facts(provider: Provider[Any], at: JsonPath | None) -> ColumnStats | None:
    """Find the facts about the records in the samples that a provider was inferred from."""
    from jsonvalue.provider.core import settings_of

    origin = settings_of(provider)
    if origin.evidence is None:
        return None
    facts = column_stats(origin.evidence)
    if origin.is_records:
        return facts
    steps = parse_path(at or ())
    for step in steps:
        if isinstance(step, str):
            facts = facts.field(step)
        else:
            facts = facts.elements() if facts.arrays else facts.values()
    return facts.elements() if facts.arrays and steps[-1:] != (WILDCARD,) else facts


def survey(feed: Feed, evidence: Evidence | None = None) -> Survey:
    """Make the first pass, unless types or its evidence are given. It may change `job.reader`."""
    if feed.job.schema is not None:
        schema, feed.job = feed.job.schema, replace(feed.job, sample_facts=None)
        return Survey(schema, None)
    job = for_inference(feed.job)
    found = survey_by(partial(_first_pass, feed), job, evidence)
    feed.job = job
    if found.facts and _has_lost_keys(found.facts) and not _has_root_hint(job):
        feed.result.notes.append(
            "the records have so many different keys that each is kept whole, in one column; "
            "--hint '$=record' gives every key a column"
        )
    return found


def survey_by(
    gather: Callable[[Job], Evidence], job: Job, evidence: Evidence | None = None
) -> Survey:
    """Infer from the evidence of all records. A very wide table has it gathered twice."""
    evidence = evidence or gather(job)
    facts = column_stats(evidence)
    if _has_lost_keys(facts) and not _has_root_hint(job):
        room = _SPARSEST * facts.values().count // facts.count
        if room > _FEWEST_LOST_KEYS:
            hints: Any = {**(job.hints or {}), (): "record"}
            wide = gather(replace(job, hints=hints))
            facts = column_stats(wide)
            if len(facts.keys) <= room and not _has_lost_keys(facts):
                evidence = wide
    return conclude(evidence, job)


def _first_pass(feed: Feed, job: Job) -> Evidence:
    feed.job = job
    return evidence_of(feed)


def evidence_of(feed: Feed, start: int = 0, stop: int = sys.maxsize) -> Evidence:
    """Make a pass over the pieces with these numbers."""
    evidence = Evidence(feed.job.hints)
    for part in feed.map(partial(_evidence_among, range(start, stop)), final=False):
        evidence.merge(part)
    return evidence


def _evidence_among(numbers: range, piece: Piece) -> Iterable[Evidence]:
    return evidence_in(piece) if piece.number in numbers else ()


def _has_lost_keys(facts: ColumnStats) -> bool:
    """Where evidence has given up keys that were too many, any key at all leads to values."""
    return facts.field(unused("", set(facts.keys))).count > 0


def _has_root_hint(job: Job) -> bool:
    return not all(map(parse_path, job.hints or ()))


def for_inference(job: Job) -> Job:
    """Check the hints, and read exactly if one of them asks for a Decimal."""
    return replace(job, reader=reader_for_hints(job.reader, Evidence(job.hints)))


def evidence_in(piece: Piece) -> Iterator[Evidence]:
    """The work of a first pass."""
    evidence = Evidence(piece.job.hints)
    for batch in piece.batches():
        evidence.add(batch.values)
    yield evidence


def conclude(evidence: Evidence, job: Job) -> Survey:
    """Infer a record's type. Its own keys are fields, even where they look like data."""
    facts = column_stats(evidence)
    if not evidence.count:
        return Survey(Schema(AnyType()), facts)
    if not facts.keys or _has_lost_keys(facts) or not all(hint.steps for hint in evidence.hints):
        return Survey(_inferred(evidence, job), facts)
    as_record = Hint((), frozenset({"record"}))
    try:
        return Survey(_inferred(evidence, job, as_record), facts)
    except JsonError:
        # A record that seems to hold itself may be joined with a mapping further down.
        hinted = {hint.steps[0] for hint in evidence.hints}
        if WILDCARD in hinted:
            raise
        fields = {key: facts.field(key) for key in facts.keys if key not in hinted}
        nested = [key for key, field in fields.items() if field.arrays or field.values().count]
        as_json = [Hint((key,), frozenset({"json"})) for key in nested]
    return Survey(_inferred(evidence, job, as_record, *as_json), facts)


def _inferred(evidence: Evidence, job: Job, *more: Hint) -> Schema:
    hints, evidence.hints = evidence.hints, (*more, *evidence.hints)
    try:
        return infer_schema(evidence, infer_formats=job.infer_formats, numbers=job.reader.numbers)
    finally:
        evidence.hints = hints


def fitting_batches(piece: Piece) -> Iterator[Batch]:
    """Yield a piece's records, and reject in its turn each that is not of the types given."""
    batches = piece.batches(keep_raw=piece.on_error is not None)
    if piece.job.schema is None:
        yield from batches
        return
    validator = _validator(piece.job.schema)
    fits = validator.predicate(piece.job.schema.root, drift=True)
    for batch in batches:
        if all(map(fits, batch.values)):
            yield batch
        else:
            yield from sift(piece, batch, partial(_misfit, validator))


def sift(
    piece: Piece, batch: Batch, flaw: Callable[[Tree, Trail], JsonError | None], start: int = 0
) -> Iterator[Batch]:
    """Yield the stretches of a batch that have no flaw, and reject the records between them."""
    trails = list(batch.trails())
    for index in range(start, len(trails)):
        error = flaw(batch.values[index], trails[index])
        if error is not None:
            if start < index:
                yield _stretch(batch, trails, start, index)
            piece.reject(error, batch.raw(index) if piece.on_error else b"")
            start = index + 1
    if start < len(trails):
        yield _stretch(batch, trails, start, len(trails))


def _stretch(batch: Batch, trails: list[Trail], start: int, end: int) -> Batch:
    return Batch(
        batch.values[start:end], lambda: iter(trails[start:end]), lambda at: batch.raw(start + at)
    )


@lru_cache(maxsize=4)
def _validator(schema: Schema) -> Validator:
    from jsonvalue.provider.validation import Validator

    return Validator(schema)


def _misfit(validator: Validator, tree: Tree, trail: Trail) -> JsonError | None:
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
