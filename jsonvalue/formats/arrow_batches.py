"""The work that turns a feed's pieces into Arrow batches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from jsonvalue.formats.arrow_building import Builder, Misfit
from jsonvalue.formats.arrow_columns import Layout
from jsonvalue.formats.arrow_extra import pa
from jsonvalue.formats.arrow_lines import has_lane
from jsonvalue.formats.arrow_spans import Build, read_span
from jsonvalue.formats.pieces import Piece
from jsonvalue.formats.survey import fitting_batches, sift

_BATCH_BYTES = 1024 * 1024


def batches_that_fit(layout: Layout, piece: Piece) -> Iterator[Any]:
    """The work of a pass under a guess. It raises Misfit at a record that the guess cannot hold."""
    return _fast_or(layout, piece, partial(_unchecked, Builder(layout, piece.job)))


def batches_in(layout: Layout, piece: Piece) -> Iterator[Any]:
    """The work of the last pass."""
    return _fast_or(layout, piece, partial(_built, Builder(layout, piece.job)))


def _unchecked(builder: Builder, piece: Piece) -> Iterator[Any]:
    for batch in piece.batches():
        yield from builder.batches(batch.values)


def _built(builder: Builder, piece: Piece) -> Iterator[Any]:
    for batch in fitting_batches(piece):
        done = 0
        try:
            for part in builder.batches(batch.values):
                done += part.num_rows
                yield part
        except Misfit:
            for sound in sift(piece, batch, builder.flaw, done):
                yield from builder.batches(sound.values)


def _fast_or(layout: Layout, piece: Piece, build: Build) -> Iterator[Any]:
    # Arrow reads a fraction as a double, whatever `numbers` says; but then so does the column.
    text = piece.lines() if has_lane(layout, piece.job.reader) else None
    batch = None if text is None else read_span(layout, piece, text, build)
    if batch is None:
        yield from map(pa.concat_batches, gathered(build(piece), _BATCH_BYTES))
    else:
        yield batch


def gathered(batches: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """Yield runs of batches that each reach about `size` bytes in memory."""
    run: list[Any] = []
    held = 0
    for batch in batches:
        run.append(batch)
        # A column of nothing but null has rows and no bytes.
        held += max(batch.get_total_buffer_size(), 8 * batch.num_rows)
        if held >= size:
            yield run
            run, held = [], 0
    if run:
        yield run
