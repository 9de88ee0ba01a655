"""Evidence from inputs of any format, gathered by one process or by several."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from jsonvalue.formats.feed import Feed
from jsonvalue.formats.pieces import Piece
from jsonvalue.schema.infer.samples import SampleCollector, reader_for_hints


def gather(feed: Feed, sample_is_list: bool) -> SampleCollector:
    """Take the inputs as samples, as `Provider.from_sample` would."""
    job = feed.job
    is_records = job.at is not None or sample_is_list
    gathered = SampleCollector(job.hints, is_records)
    feed.job = replace(job, reader=reader_for_hints(job.reader, gathered.values))
    for part in feed.map(partial(_gather_piece, is_records)):
        gathered.merge(part)
    return gathered


def _gather_piece(is_records: bool, piece: Piece) -> Iterator[SampleCollector]:
    gathered = SampleCollector(piece.job.hints, is_records)
    may_be_bulk = piece.origin.format == "json" and not piece.span
    if not (
        may_be_bulk
        and gathered.read_large_document(piece.origin.source, piece.job.reader, piece.advance)
    ):
        gathered.read(piece.batches(), lambda: piece.outcome.layout)
    yield gathered
