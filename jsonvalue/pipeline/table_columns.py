"""The type of a job's records: from a pass over all of them, or from a provider."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import JsonError
from jsonvalue.formats.base import FormatReader, RecordType
from jsonvalue.formats.columns import unused_name
from jsonvalue.formats.settings import ReadSettings
from jsonvalue.options import ReaderOptions
from jsonvalue.path import WILDCARD, JsonPath, PointerKey, parse_path, settle_pointer
from jsonvalue.pipeline.runner import Pipeline
from jsonvalue.schema.hints import Hint, Hints
from jsonvalue.schema.infer.evidence import ColumnStats, Evidence, column_stats
from jsonvalue.schema.infer.inference import infer_schema
from jsonvalue.schema.infer.samples import reader_for_hints
from jsonvalue.schema.model import AnyType, Schema

if TYPE_CHECKING:
    from jsonvalue.provider import Provider

# Evidence keeps this many keys of an object. Past that, it may pool the rest as a mapping's.
_KEYS_ALWAYS_KEPT = 256
# A table with more keys than that gets a column for each only if this many cells hold, on average,
# at least one value.
_SPARSEST = 16

# A lone record with this many keys is more likely an object keyed by id.
_KEYS_LIKE_IDS = 200


def with_types(
    settings: ReadSettings, provider: Provider[Any] | None
) -> tuple[ReadSettings, RecordType | None]:
    """Return the settings for reading a provider's type, and that type.

    Without a provider, return those for inferring: a hint for a Decimal needs exact fractions.
    """
    if provider is None:
        options = reader_for_hints(settings.options, Evidence(settings.hints))
        return replace(settings, options=options), None
    from jsonvalue.provider.core import Provider, reader_options_of, typed_path

    if not isinstance(provider, Provider):
        raise TypeError(f"provider must be a Provider, not {type(provider).__name__}")
    if settings.hints:
        raise JsonError("a provider's types are fixed", hint="give the hints to from_sample")
    path, own_options = typed_path(provider, settings.at), reader_options_of(provider)
    options = own_options if settings.options == ReaderOptions() else settings.options
    if own_options.numbers == "decimal":
        options = replace(options, numbers="decimal")
    schema = Schema(path.type, provider.schema.records)
    settings = replace(
        settings, schema=schema, at=path.at, null_is_empty=path.nullable, options=options
    )
    return settings, RecordType(schema, _sample_stats(provider, path.at), is_complete=False)


def _sample_stats(provider: Provider[Any], at: JsonPath | None) -> ColumnStats | None:
    """Return the statistics of the records in a provider's samples."""
    from jsonvalue.provider.core import settings_of

    known = settings_of(provider)
    if known.evidence is None:
        return None
    stats = column_stats(known.evidence)
    if known.is_records:
        return stats
    steps = settle_pointer(parse_path(at or ()), stats.keys.__contains__)
    for step in steps:
        if type(step) is PointerKey:
            step = step.step_in(bool(stats.arrays))
        if isinstance(step, str):
            stats = stats.field(step)
        else:
            stats = stats.elements() if stats.arrays else stats.values()
    return stats.elements() if stats.arrays and steps[-1:] != (WILDCARD,) else stats


def schema_pass(pipeline: Pipeline, evidence: Evidence | None = None) -> RecordType:
    """Infer from all records. `evidence` is theirs, if it has been gathered already."""
    settings = pipeline.settings
    found = infer_from_all(partial(evidence_pass, pipeline), settings, evidence)
    stats = None if _has_root_hint(settings) else found.stats
    if stats and stats.count == 1 and len(stats.keys) >= _KEYS_LIKE_IDS:
        note = Advice(
            "there is one record, with many keys; if those are ids, ",
            Option("key_column", "id"),
            " gives a row for each member",
        )
        pipeline.notes.append(note)
    elif stats and _has_pooled_keys(stats):
        note = Advice(
            "the records have so many different keys that each is kept whole, in one column; ",
            Option("hints", {"$": "record"}),
            " gives every key a column",
        )
        pipeline.notes.append(note)
    return found


def infer_from_all(
    gather: Callable[[Hints | None], Evidence],
    settings: ReadSettings,
    evidence: Evidence | None = None,
) -> RecordType:
    """`gather` makes a pass under some hints. A very wide table needs a second one."""
    evidence = evidence or gather(settings.hints)
    stats = column_stats(evidence)
    if _has_pooled_keys(stats) and not _has_root_hint(settings):
        most_columns = _SPARSEST * stats.values().count // stats.count
        if most_columns > _KEYS_ALWAYS_KEPT:
            hints: Any = {**(settings.hints or {}), (): "record"}
            wide = gather(hints)
            stats = column_stats(wide)
            if len(stats.keys) <= most_columns and not _has_pooled_keys(stats):
                evidence = wide
    return infer_record_type(evidence, settings)


def evidence_pass(pipeline: Pipeline, hints: Hints | None, tasks: slice = slice(None)) -> Evidence:
    parts = pipeline.early_pass(partial(evidence_in, hints), tasks, long_spans=True)
    evidence = next(parts, None) or Evidence(hints)
    for part in parts:
        evidence.merge(part)
    return evidence


def _has_pooled_keys(stats: ColumnStats) -> bool:
    """Say whether evidence pooled some keys. If it did, even a made-up key has values."""
    return stats.field(unused_name("", set(stats.keys))).count > 0


def _has_root_hint(settings: ReadSettings) -> bool:
    return not all(map(parse_path, settings.hints or ()))


def evidence_in(hints: Hints | None, reader: FormatReader) -> Iterator[Evidence]:
    evidence = Evidence(hints)
    for batch in reader.indexed_batches():
        evidence.add_batch(batch)
    yield evidence


def infer_record_type(evidence: Evidence, settings: ReadSettings) -> RecordType:
    """Infer a record's type. Its own keys are fields, even where they look like data."""
    stats = column_stats(evidence)
    if not evidence.count:
        return RecordType(Schema(AnyType()), stats, is_complete=True)
    if not stats.keys or _has_pooled_keys(stats) or not all(hint.steps for hint in evidence.hints):
        return RecordType(_inferred(evidence, settings), stats, is_complete=True)
    as_record = Hint((), frozenset({"record"}))
    try:
        return RecordType(_inferred(evidence, settings, as_record), stats, is_complete=True)
    except JsonError:
        # Inference may take the record for a recursive type and merge it with a nested mapping,
        # against the hint. Retry with the nested fields as JSON.
        hinted = {hint.steps[0] for hint in evidence.hints}
        if WILDCARD in hinted:
            raise
        fields = {key: stats.field(key) for key in stats.keys if key not in hinted}
        nested = [key for key, field in fields.items() if field.arrays or field.values().count]
        as_json = [Hint((key,), frozenset({"json"})) for key in nested]
    return RecordType(_inferred(evidence, settings, as_record, *as_json), stats, is_complete=True)


def _inferred(evidence: Evidence, settings: ReadSettings, *more: Hint) -> Schema:
    hints, evidence.hints = evidence.hints, (*more, *evidence.hints)
    try:
        return infer_schema(
            evidence, infer_formats=settings.infer_formats, numbers=settings.options.numbers
        )
    finally:
        evidence.hints = hints
