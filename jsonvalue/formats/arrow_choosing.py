"""Choosing a feed's columns: by a guess from its first records, or from a pass over it."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace
from typing import NamedTuple

from jsonvalue.errors import JsonError
from jsonvalue.formats.arrow_columns import Column, Layout
from jsonvalue.formats.arrow_hints import hint_notes
from jsonvalue.formats.arrow_layout import layout_of
from jsonvalue.formats.feed import Feed
from jsonvalue.formats.job import JSON_FORMATS
from jsonvalue.formats.survey import conclude, evidence_of, survey
from jsonvalue.reading.batches import Batch
from jsonvalue.schema.hints import parse_hints
from jsonvalue.schema.infer.evidence import Evidence

# How many of the reader's batches a guess is made from. An input that is no longer needs none.
_GLANCE = 16
# A reject cuts a batch short, so this many of those count as one.
_REJECTS_PER_BATCH = 4


class Guess(NamedTuple):
    layout: Layout
    evidence: Evidence


def surveyed_layout(feed: Feed, evidence: Evidence | None = None) -> Layout:
    """Return the columns of all records, or of the types that were given."""
    sample_facts = feed.job.sample_facts
    schema, facts = survey(feed, evidence)
    layout = layout_of(schema, facts or sample_facts, complete=facts is not None)
    feed.result.notes += hint_notes(layout, parse_hints(feed.job.hints))
    return layout


def guess_layout(feed: Feed) -> Guess | None:
    """Return the columns of the first records, if any record that would change them is a misfit.

    If `batches_that_fit` then reaches the end, they are the columns of all records, after one pass.
    """
    job = feed.job
    if job.schema or job.hints or any(o.format not in JSON_FORMATS for o in feed.origins):
        return None
    feed.spool(everything=True)
    evidence = Evidence()
    batches = _counted_batches(feed)
    with closing(batches), suppress(JsonError):
        for number, batch in batches:
            evidence.add(batch.values)
            if number >= _GLANCE:
                layout = layout_of(*conclude(evidence, job), complete=True)
                # JSON and maps take new shapes without a sign, and decimals new scales.
                kinds = {column.kind for column in layout.record.walk()}
                sure = kinds.isdisjoint(("json", "map", "decimal")) and not layout.wrapped
                return Guess(layout, evidence) if sure else None
    return None


def _counted_batches(feed: Feed) -> Generator[tuple[float, Batch], None, None]:
    """Yield each batch with the number read so far. Rejects are left for a later pass to report."""
    number, step = 0.0, 1.0

    def pass_over(error: JsonError, raw: bytes) -> None:
        nonlocal step
        step = 1 / _REJECTS_PER_BATCH

    for piece in feed.pieces():
        if feed.on_error:
            piece.on_error = pass_over
        for batch in piece.batches():
            number, step = number + step, 1.0
            yield number, batch


def amended_layout(feed: Feed, guess: Guess) -> Layout:
    """Return the columns of all records, after a pass under the guess has met a misfit.

    The pieces that fitted tell nothing of columns that they lack, so those need only the rest.
    """
    fitted = feed.piece.number if feed.piece else 0
    # Only a pass over everything can say which record an error is in.
    with suppress(JsonError):
        if fitted:
            rest = evidence_of(feed, start=fitted)
            guess.evidence.merge(rest)
            layout = layout_of(*conclude(guess.evidence, feed.job), complete=True)
            if not layout.wrapped and _only_adds(guess.layout.record, layout.record):
                return layout
            evidence = evidence_of(feed, stop=fitted)
            evidence.merge(rest)
            return surveyed_layout(feed, evidence)
    return surveyed_layout(feed)


def _only_adds(old: Column, new: Column) -> bool:
    # Only at the top: further down, one more key can turn a struct into a map.
    return _only_fills(old, replace(new, children=new.children[: len(old.children)]))


def _only_fills(old: Column, new: Column) -> bool:
    """Say whether the columns are the same, but for any that had nothing in them."""
    if old.kind == "null":
        return old.name == new.name
    return (
        replace(old, children=()) == replace(new, children=())
        and len(old.children) == len(new.children)
        and all(map(_only_fills, old.children, new.children))
    )
